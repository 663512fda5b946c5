"""The values of formulas, beside arrays: losses and sequences."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from boundcheck.solvers import arrays as ops
from boundcheck.solvers.arrays import Array

Value: TypeAlias = Any
"""An int, an array, a `Risk`, `Items`, a ball, a word or a mechanism: the checker knows which."""


@dataclass(frozen=True)
class Risk:
    """A weighted sum of the case's losses. A part names its loss by index; a weight of None is 1."""

    parts: Sequence[tuple[int | Array, Array | None]]
    choice: tuple[list[int], Array] | None = None
    """If each path has just one loss: each branch's loss, and each path's branch. Picking beats weighting."""


@dataclass(frozen=True)
class Items:
    """A sequence. With `copies`, entry i stands that many times in a row, which may differ between cases
    and outcomes. That is how S has n entries at the cost of a few, and how a filter drops one."""

    values: Sequence[Value]
    copies: Sequence[Array | None] | None = None

    def entries(self) -> Iterator[tuple[Value, Array | None]]:
        return zip(self.values, self.copies or [None] * len(self.values), strict=True)


class Lazy(Sequence[Value]):
    """Entries that are computed when first read, so that an unread draw is never made."""

    def __init__(self, length: int, compute: Callable[[int], Value]) -> None:
        self._length, self._compute = length, compute
        self._known: dict[int, Value] = {}

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, index: Any) -> Value:
        if index >= self._length:
            raise IndexError(index)
        if index not in self._known:
            self._known[index] = self._compute(index)
        return self._known[index]


def as_floats(value: Value) -> Value:
    """An exact number, point or loss on the float backend."""
    if isinstance(value, Risk):
        return Risk(tuple((index, as_floats(weight)) for index, weight in value.parts))
    return ops.to_float(value) if hasattr(value, "dtype") else value
