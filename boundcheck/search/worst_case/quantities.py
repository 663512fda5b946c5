"""The numbers of a program, on floats: a linear part, and multiples of roots and maxima."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from boundcheck.solvers.arrays import Array


@dataclass(frozen=True, eq=False)
class Curved:
    """The root of the product of two quantities, which is concave, or a maximum, which is convex."""

    kind: Literal["root", "largest"]
    arguments: tuple[ConicQuantity, ...]

    def at(self, point: Array) -> float:
        values = [argument.at(point) for argument in self.arguments]
        if self.kind == "root":
            return math.sqrt(max(values[0], 0) * max(values[1], 0))
        return max(values)


@dataclass(frozen=True, eq=False)
class ConicQuantity:
    linear: Array
    """Weights on the packed Gram matrix, on the scalars, and last on the number 1."""
    curved: Mapping[Curved, float] = field(default_factory=dict)

    def at(self, point: Array) -> float:
        return float(self.linear @ point) + sum(
            weight * each.at(point) for each, weight in self.curved.items()
        )

    def __add__(self, other: ConicQuantity | float) -> ConicQuantity:
        if not isinstance(other, ConicQuantity):
            linear = self.linear.copy()
            linear[-1] += other
            return ConicQuantity(linear, self.curved)
        curved = dict(self.curved)
        for each, weight in other.curved.items():
            curved[each] = curved.get(each, 0) + weight
        return ConicQuantity(self.linear + other.linear, curved)

    def __mul__(self, factor: float) -> ConicQuantity:
        return ConicQuantity(
            self.linear * factor, {each: weight * factor for each, weight in self.curved.items()}
        )

    __radd__, __rmul__ = __add__, __mul__

    def __truediv__(self, divisor: float) -> ConicQuantity:
        return self * (1 / divisor)

    def __neg__(self) -> ConicQuantity:
        return self * -1.0

    def __sub__(self, other: ConicQuantity | float) -> ConicQuantity:
        return self + -other

    def __rsub__(self, other: float) -> ConicQuantity:
        return -self + other

    def root(self, other: ConicQuantity) -> ConicQuantity:
        """Of the product. Each factor is scaled to weights near 1, where its cone is well conditioned."""
        first, second = (each.size or 1.0 for each in (self, other))
        root = Curved("root", (self / first, other / second))
        return ConicQuantity(0 * self.linear, {root: math.sqrt(first * second)})

    @property
    def size(self) -> float:
        """Its largest weight, the constant aside."""
        return float(max([abs(self.linear[:-1]).max(initial=0), *map(abs, self.curved.values())]))
