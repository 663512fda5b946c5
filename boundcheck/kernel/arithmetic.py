"""What losses and classes ask of numbers and points, so that each is written once.

The kernel runs them on `EXACT`. The solvers run the same code on batches of floats.
"""

from collections.abc import Iterable
from fractions import Fraction
from typing import Protocol, Self, TypeAlias, TypeVar

from boundcheck.kernel.reals import Real

Vector: TypeAlias = tuple[Real, ...]


class Ring(Protocol):
    def __add__(self, other: Self | int, /) -> Self: ...
    def __sub__(self, other: Self | int, /) -> Self: ...
    def __mul__(self, other: Self | int, /) -> Self: ...
    def __neg__(self) -> Self: ...


N = TypeVar("N")
P = TypeVar("P")


class Arithmetic(Protocol[N, P]):
    """N is a number and P a point."""

    def number(self, value: Fraction | int) -> N: ...
    def point(self, coordinates: Iterable[Fraction | int]) -> P: ...
