"""The exact values of expressions. `Missing` may stand for a value of any type, or for one coordinate."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import add
from typing import NamedTuple, TypeAlias, cast

from flint import fmpq

from boundcheck.kernel import limits, reals
from boundcheck.kernel.arithmetic import Vector
from boundcheck.kernel.losses import Domain, Loss
from boundcheck.kernel.privacy import Mechanism, OutputLaw
from boundcheck.kernel.reals import ONE, ZERO, Interval, Missing, Real
from boundcheck.kernel.sorts import OutputTable

OUT_OF_RANGE = reals.undefined("an index out of range")
ExactDomain: TypeAlias = Domain[Real, Vector]


@dataclass(frozen=True, eq=False)
class Member:
    """One loss of the case: the unknown with this name, or its entry at these indices."""

    name: str
    place: tuple[int, ...]
    loss: Loss[Real, Vector]


@dataclass(frozen=True)
class Mixture:
    """A weighted sum of losses."""

    parts: tuple[tuple[Member, Real], ...]

    @property
    def losses(self) -> list[tuple[Loss[Real, Vector], Real]]:
        return [(member.loss, weight) for member, weight in self.parts]

    def value(self, point: Vector) -> Real:
        return reals.settle(reduce(add, (weight * member.loss.value(point) for member, weight in self.parts)))

    def gradient(self, point: Vector) -> Vector:
        """It is also the value of an operator."""
        scaled = ([weight * slope for slope in member.loss.gradient(point)] for member, weight in self.parts)
        return tuple(reals.settle(reduce(add, column)) for column in zip(*scaled, strict=True))


def average(functions: Iterable[Mixture], weights: Sequence[Real]) -> Mixture:
    total = reduce(add, weights)
    shares: dict[Member, Real] = {}
    for function, weight in zip(functions, weights, strict=True):
        for member, own in () if reals.is_false(weight) else function.parts:
            shares[member] = shares.get(member, ZERO) + reals.divide(own * weight, total)
    return Mixture(tuple(shares.items()))


class Group(NamedTuple):
    """Equal entries that stand in a row."""

    value: Exact
    copies: int = 1
    present: Real = ONE
    """The truth of the filter that they passed, which may be undecided or missing."""


@dataclass(frozen=True)
class Grouped:
    """A sequence. A dataset of n entries costs only as much as its distinct losses."""

    groups: Sequence[Group]

    def length(self) -> Real:
        return reduce(add, (group.present * group.copies for group in self.groups), ZERO)

    def at(self, position: int) -> Exact:
        section = self.section(position, position + 1)
        if isinstance(section, Missing):
            return section
        return section.groups[0].value if section.groups else OUT_OF_RANGE

    def section(self, start: int, stop: int) -> Grouped | Missing:
        kept, before = [], 0
        for value, copies, present in self.groups:
            if before >= stop:
                break
            if not reals.is_true(present):
                return present if isinstance(present, Missing) else reals.UNKNOWN
            if (overlap := min(before + copies, stop) - max(before, start)) > 0:
                kept.append(Group(value, overlap))
            before += copies
        return Grouped(kept)


@dataclass(frozen=True)
class Indexed:
    """A sequence whose entries are found when they are read, so that an unread draw is never made.

    It keeps none of them: the same sequence serves every outcome.
    """

    size: int
    entry: Callable[[int], Exact]

    @property
    def groups(self) -> Iterator[Group]:
        limits.require_short_range(self.size - 1)
        return (Group(self.entry(position)) for position in range(self.size))

    def length(self) -> Real:
        return fmpq(self.size)

    def at(self, position: int) -> Exact:
        return self.entry(position) if position < self.size else OUT_OF_RANGE

    def section(self, start: int, stop: int) -> Indexed:
        return Indexed(max(0, min(stop, self.size) - start), lambda position: self.entry(start + position))


def listed(entries: Sequence[Exact]) -> Indexed:
    return Indexed(len(entries), entries.__getitem__)


@dataclass(frozen=True)
class JointLaw:
    outcomes: Sequence[tuple[tuple[Exact, ...], Real]]
    """The symbols of the values on each outcome that may be possible, and its chance."""


@dataclass(frozen=True)
class Means:
    by_value: Mapping[Hashable, tuple[tuple[Real, ...], Exact]]
    """For each symbol of what is known, its numbers and the mean there."""


ExactEntries: TypeAlias = Grouped | Indexed
Exact: TypeAlias = (
    Real
    | Vector
    | Mixture
    | ExactDomain
    | ExactEntries
    | OutputTable
    | JointLaw
    | Means
    | Mechanism
    | OutputLaw
    | str
)


def first_missing(values: Iterable[Exact]) -> Missing | None:
    found = [value for value in values if isinstance(value, Missing)]
    return reduce(add, found) if found else None


def certain_entries(sequence: ExactEntries) -> list[Exact] | Missing:
    groups = [each for each in sequence.groups if not reals.is_false(each.present)]
    if not all(reals.is_true(each.present) for each in groups):
        return first_missing(each.present for each in groups) or reals.UNKNOWN
    limits.require_few_outcomes(sum(each.copies for each in groups))
    entries = [each.value for each in groups for _ in range(each.copies)]
    return first_missing(entries) or entries


def whole(number: Real, otherwise: Missing) -> int | Missing:
    if isinstance(number, fmpq):
        return int(number) if number.q == 1 else otherwise
    if isinstance(number, Interval):
        return otherwise if reals.is_true(reals.less(reals.floor(number), number)) else reals.UNKNOWN
    return number


def on_coordinates(operation: Callable[..., Real], *values: Exact) -> Exact:
    """An operation on numbers, or on the coordinates of points. A number stands for every coordinate."""
    size = next((len(value) for value in values if isinstance(value, tuple)), None)
    if size is None:
        return operation(*values)
    columns = (value if isinstance(value, tuple) else (value,) * size for value in values)
    return tuple(map(operation, *columns))


def choose(truth: Real, if_true: Callable[[], Exact], if_false: Callable[[], Exact]) -> Exact:
    """An undecided condition gives an enclosure of both branches."""
    if isinstance(truth, fmpq):
        return if_true() if truth else if_false()
    if isinstance(truth, Missing):
        return truth
    first, second = if_true(), if_false()
    if isinstance(first, Mixture) and isinstance(second, Mixture):
        scaled = [(member, weight * truth) for member, weight in (*first.parts, *second.parts)]
        return Mixture(tuple(scaled))
    if first_missing((first, second)) or isinstance(first, Grouped | Indexed):
        return reals.UNKNOWN
    return on_coordinates(reals.hull, cast(Real, first), cast(Real, second))
