"""The particular values that a claim singles out for an unknown law: even grids, and written numbers."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from boundcheck.solvers.arrays import Array

_SMALL_DENOMINATORS, _FINEST, _ROUNDING_OF_A_GENE = 2520, 10**7, 2.0**-41
_MOST_GRIDS, _MOST_VALUES, _WIDEST_FOR_FRACTIONS = 10, 2**16, 7


@dataclass(frozen=True)
class Grid:
    values: Array
    """In ascending order."""

    def nearest(self, numbers: Array) -> Array:
        return np.asarray(self.values[np.searchsorted((self.values[1:] + self.values[:-1]) / 2, numbers)])

    def spread(self, count: int) -> list[float]:
        """At most so many, evenly chosen."""
        places = np.linspace(0, len(self.values) - 1, min(count, len(self.values)))
        return [*self.values[np.round(places).astype(int)].tolist()]


def grids_of(literals: Sequence[Fraction], low: float, high: float) -> list[Grid]:
    """Whole and odd numbers, plain fractions, written numbers, and the multiples of each or its inverse."""
    sizes = [abs(each) for each in (*literals, Fraction(2))]
    steps = [
        Fraction(1),
        *(step for each in sizes for step in (Fraction(1, each.denominator), 1 / each, each)),
    ]
    found = []
    for step in dict.fromkeys(steps):
        first, last = math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9)
        if 0 < last - first <= _MOST_VALUES and step.denominator <= _FINEST and abs(last) < 2**40:
            found.append(np.arange(first, last + 1) * float(step.numerator) / step.denominator)
    found[1:1] = [each[each % 2 == 1] for each in found[:1]]
    written = [float(each) for each in literals]
    for numbers in (written, [*written, *(-each for each in written), low, high, -1, 0, 1, 2]):
        found.insert(1, np.unique([each for each in numbers if low <= each <= high]))
    if high - low <= _WIDEST_FOR_FRACTIONS and abs(high) < 2**40:
        parts = (np.arange(math.floor(low * q), math.ceil(high * q) + 1) / q for q in range(6, 11))
        fractions = np.unique(np.concatenate([*parts]))
        found.insert(1, fractions[(low <= fractions) & (fractions <= high)])
    distinct = {tuple(each.tolist()): each for each in found if len(each) > 1}
    return [Grid(each) for each in distinct.values()][:_MOST_GRIDS]


class PlainValues:
    """Genes are binary. One that is as near as it can be to a third or a tenth stands for that fraction."""

    def __init__(self, literals: Sequence[Fraction]) -> None:
        self._denominator = _SMALL_DENOMINATORS
        for part in (part for each in literals for part in (each.denominator, each.numerator)):
            if (finer := math.lcm(self._denominator, part)) <= _FINEST:
                self._denominator = finer

    def floats(self, genes: Array) -> Array:
        plain = np.round(genes * self._denominator) / self._denominator
        return np.where(abs(plain - genes) <= _ROUNDING_OF_A_GENE * abs(genes), plain, genes)

    def exact(self, gene: Fraction) -> Fraction:
        plain = Fraction(round(gene * self._denominator), self._denominator)
        return plain if abs(plain - gene) <= _ROUNDING_OF_A_GENE * abs(gene) else gene
