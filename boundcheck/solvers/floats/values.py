"""The values of expressions on floats. An expression's type says which of them it has."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import repeat
from typing import Any, Generic, TypeAlias, TypeVar

from boundcheck.kernel.expressions import ExprType
from boundcheck.solvers.arrays import Array
from boundcheck.solvers.prox.batch import FloatLoss as FloatLoss
from boundcheck.solvers.prox.floats import FloatDomain as FloatDomain

Numeric: TypeAlias = Array | int
"""Whole numbers that every case shares, such as T and loop indices, stay Python ints."""
_T = TypeVar("_T", covariant=True)


@dataclass(frozen=True)
class FloatMixture:
    """A weighted sum of losses. A weight of None is 1."""

    parts: Sequence[tuple[FloatLoss, Array | None]]
    choice: tuple[list[FloatLoss], Array] | None = None
    """If each path has just one loss: each branch's loss, and each path's branch. Picking beats weighting."""


@dataclass(frozen=True)
class Entries(Generic[_T]):
    """A sequence. With `copies`, entry i stands that many times in a row, which may differ between cases
    and outcomes. That is how S has n entries at the cost of a few, and how a filter drops one."""

    values: Sequence[_T]
    copies: Sequence[Array | None] | None = None
    at: Callable[[Array], _T] | None = None
    """The entries at an array of valid positions, where that is cheaper than reading each."""
    table: Array | None = None
    """All the entries in one array, if they came from one."""

    def __iter__(self) -> Iterator[tuple[_T, Array | None]]:
        return zip(self.values, self.copies or repeat(None), strict=False)


@dataclass(frozen=True)
class FloatLaw:
    """For each row and outcome, the chance and then the numbers shown; and the row of each case."""

    outcomes: Array
    rows: Array


@dataclass(frozen=True)
class FloatJoint:
    """Arrays with a row for each case and a column for each outcome."""

    parts: list[list[Array]]
    """For each value, the numbers that it shows."""
    chances: Array
    restored: Callable[[Array], Array]
    """From such an array, or a column, to one with a number's axes."""
    last_type: ExprType


class Lazy(Sequence[_T]):
    """Entries that are computed when first read, so that an unread draw is never made."""

    def __init__(self, length: int, compute: Callable[[int], _T]) -> None:
        self._length, self._compute = length, compute
        self._known: dict[int, _T] = {}

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, index: Any) -> Any:
        if index >= self._length:
            raise IndexError(index)
        if index not in self._known:
            self._known[index] = self._compute(index)
        return self._known[index]


FloatElement: TypeAlias = "Numeric | FloatMixture | Entries[FloatElement]"
Lookup: TypeAlias = Callable[[Array], Array]
FloatValue: TypeAlias = "FloatElement | FloatDomain | str | FloatLaw | FloatJoint | Lookup"
