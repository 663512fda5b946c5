"""The sorts of unknowns. Each says what is wrong with a value that is not one of its own."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import product
from typing import Literal, TypeAlias, cast

from boundcheck.kernel import text
from boundcheck.kernel.arithmetic import EXACT
from boundcheck.kernel.losses import build_domain
from boundcheck.kernel.terms import Hull, MatrixOperator, Region, TableOperator, Term, Terms, term_fault


@dataclass(frozen=True)
class Root:
    """A number that an assumed equation defines: a solution within a billionth part of `near`."""

    near: Fraction

    @property
    def ends(self) -> tuple[Fraction, Fraction]:
        return self.near - abs(self.near) / 10**9, self.near + abs(self.near) / 10**9


Number: TypeAlias = Fraction | Root
OutputTable: TypeAlias = Mapping[tuple[int, ...] | None, tuple[tuple[Fraction, ...], ...]]
OperatorRecord: TypeAlias = MatrixOperator | TableOperator
Value: TypeAlias = (
    "Number | int | str | Terms | Region | Hull | OperatorRecord | OutputTable | tuple[Value, ...]"
)
Case: TypeAlias = Mapping[str, Value]
Fault: TypeAlias = tuple[str, str]
"""The name at fault, and what is wrong with the remedy."""
Faults: TypeAlias = Iterator[Fault]


@dataclass(frozen=True)
class Range:
    low: Fraction
    high: Fraction
    integer: bool = False
    log: bool = False
    loose: bool = False
    """Two hints for the search: its scale, and whether assumptions narrow it."""

    def __contains__(self, number: Fraction | int) -> bool:
        return self.low <= number <= self.high and not (self.integer and number.denominator != 1)

    def faults(self, name: str, number: Fraction | int) -> Faults:
        if number not in self:
            ends = f"{'the whole numbers ' * self.integer}{text.brief(self.low)} to {text.brief(self.high)}"
            remedy = "Change it, or widen the range under [vars]."
            yield name, f"`{name}` is {text.brief(number)}, outside its range of {ends}. {remedy}"


@dataclass(frozen=True)
class Size:
    """A whole number of at least 1, as an int."""

    of: Literal["dimension", "steps", "examples", "losses", "coins", "entries"]
    range: Range | None = None

    def faults(self, name: str, value: Value, case: Case) -> Faults:
        if not isinstance(value, int) or value < 1:
            yield name, f"`{name}` is not a whole number of at least 1. Make it one."
        elif self.range:
            yield from self.range.faults(name, value)


@dataclass(frozen=True)
class Scalar:
    """A real number, as a Fraction or a Root."""

    range: Range | None = None
    positive: bool = False
    implied: bool = False
    """Whether it stands for the number or formula in a word such as smooth(1), so that nobody gives it."""

    def faults(self, name: str, value: Value, case: Case) -> Faults:
        for number in _ends(cast(Number, value)):
            if self.positive and number <= 0:
                yield name, f"`{name}` is not positive. Make it positive."
            if self.range:
                yield from self.range.faults(name, number)
        if isinstance(value, Root) and (not value.near or (self.range and self.range.integer)):
            yield name, f"`{name}` is a whole number. Write it exactly."


def _ends(number: Number) -> tuple[Fraction, ...]:
    return number.ends if isinstance(number, Root) else (number,)


@dataclass(frozen=True)
class Point:
    """A tuple of numbers."""

    dimension: str
    within: str | None = None

    def faults(self, name: str, value: Value, case: Case) -> Faults:
        point = cast(tuple[Number, ...], value)
        yield from _dimension_faults(name, len(point), case[self.dimension])
        if self.within and not _holds(cast(Region | Hull, case[self.within]), point):
            what = f"the {'domain' if self.within == 'W' else 'set'} {self.within}"
            yield name, f"{what} does not hold `{name}`. Enlarge or move {self.within}."


def _dimension_faults(name: str, length: int, dimension: Value) -> Faults:
    if length != dimension:
        remedy = "Give every point, and every term's `a`, the same length."
        yield name, f"`{name}` has {length} coordinates where the dimension is {dimension}. {remedy}"


def _holds(ball: Region | Hull, point: tuple[Number, ...]) -> bool:
    if isinstance(ball, Hull):
        polytope = build_domain(ball, EXACT)
        return all(polytope.project(each) == each for each in map(EXACT.point, product(*map(_ends, point))))
    farthest = (max(abs(end - c) for end in _ends(x)) for x, c in zip(point, ball.center, strict=True))
    return sum(distance**2 for distance in farthest) <= ball.radius**2


@dataclass(frozen=True)
class Ball:
    """A Region."""

    dimension: str
    holds_origin: bool

    def faults(self, name: str, value: Value, case: Case) -> Faults:
        ball = cast(Region, value)
        yield from _dimension_faults(name, len(ball.center), case[self.dimension])
        if ball.radius <= 0:
            yield name, f"the radius of `{name}` is not positive. Make it positive."
        if self.holds_origin and not _holds(ball, (Fraction(0),) * len(ball.center)):
            yield name, f"the domain {name} does not hold `zero`. Enlarge or move {name}."


@dataclass(frozen=True)
class ClosedSet:
    """Any closed, convex set that is not empty, bounded or not. A case gives a Hull or a Region."""

    dimension: str
    holds_origin: bool = False

    def faults(self, name: str, value: Value, case: Case) -> Faults:
        if isinstance(value, Region):
            yield from Ball(self.dimension, self.holds_origin).faults(name, value, case)
            return
        hull = cast(Hull, value)
        for point in hull.points:
            yield from _dimension_faults(name, len(point), case[self.dimension])
        if self.holds_origin and not _holds(hull, (Fraction(0),) * len(hull.points[0])):
            yield name, f"the domain {name} does not hold `zero`. Enlarge or move {name}."


@dataclass(frozen=True)
class Operator:
    """An OperatorRecord. `membership` checks the class."""

    dimension: str
    classes: Mapping[str, str | None] = field(default_factory=dict)

    def faults(self, name: str, value: Value, case: Case) -> Faults:
        if isinstance(value, TableOperator):
            rows = (*value.points, *value.values)
            if len(value.points) != len(value.values):
                yield (
                    name,
                    f"`{name}` has unequal numbers of points and values. Give one value for each point.",
                )
            # With two words a table can meet every inequality and yet be part of no member.
            if len(self.classes) > 1:
                yield name, f"a table cannot show that `{name}` is in two classes at once. Give a matrix."
        else:
            record = cast(MatrixOperator, value)
            rows = (*record.matrix, record.offset)
            yield from _dimension_faults(name, len(record.matrix), case[self.dimension])
            yield from Function(self.dimension).faults(name, record.gradient, case)
        for row in rows:
            yield from _dimension_faults(name, len(row), case[self.dimension])


@dataclass(frozen=True)
class Risk:
    """What is true of the means of some losses, by each of the unknowns `weights`."""

    weights: tuple[str, ...]
    classes: Mapping[str, str | None]
    parameters: Mapping[str, str]


@dataclass(frozen=True)
class Function:
    """Terms. `membership` checks the class, since that is dear and may fill in constants."""

    dimension: str
    classes: Mapping[str, str | None] = field(default_factory=dict)
    """For each word that is true of it, the unknown that is the word's constant."""
    domain: str | None = None
    parameters: Mapping[str, str] = field(default_factory=dict)
    """For each word that has a second number, the unknown that it is."""
    risk: Risk | None = None

    def faults(self, name: str, value: Value, case: Case) -> Faults:
        for term in cast(tuple[Term, ...], value):
            for a in term.a:
                yield from _dimension_faults(name, len(a), case[self.dimension])
            if fault := term_fault(term):
                yield name, fault


@dataclass(frozen=True)
class Several:
    """A tuple of values of one sort."""

    entry: Sort
    length: str | int

    def faults(self, name: str, value: Value, case: Case) -> Faults:
        entries = cast("tuple[Value, ...]", value)
        yield from _length_faults(name, len(entries), self.length, case)
        for entry in entries:
            yield from self.entry.faults(name, entry, case)


def _length_faults(name: str, found: int, length: str | int, case: Case, remark: str = "") -> Faults:
    wanted = case[length] if isinstance(length, str) else length
    if found != wanted:
        source = f", which is {length}" * isinstance(length, str)
        yield name, f"`{name}` has {found} entries. Give it {wanted}{source}{remark}."


@dataclass(frozen=True)
class Probabilities:
    """A tuple of Fractions that are not negative and add up to 1."""

    length: str

    def faults(self, name: str, value: Value, case: Case) -> Faults:
        chances = cast(tuple[Fraction, ...], value)
        yield from _length_faults(name, len(chances), self.length, case, ": one for each loss")
        yield from _chance_faults(name, chances)


@dataclass(frozen=True)
class Distribution:
    """The same as a `Law`, but a variable of the claim and not its population."""

    length: str | int

    def faults(self, name: str, value: Value, case: Case) -> Faults:
        chances = cast(tuple[Fraction, ...], value)
        yield from _length_faults(name, len(chances), self.length, case)
        yield from _chance_faults(name, chances)


def _chance_faults(name: str, chances: tuple[Fraction, ...]) -> Faults:
    if min(chances) < 0 or sum(chances) != 1:
        yield name, f'`{name}` must be at least 0 and add up to exactly 1. Use fractions such as "1/3".'


FiniteLaw: TypeAlias = tuple[tuple[Fraction, ...], tuple[Fraction, ...], tuple[int, ...]]
"""Its values, their chances, and for each the number of the law that follows it in an adapted sequence."""


@dataclass(frozen=True)
class Laws:
    """A tuple of FiniteLaws: `length` of them, or any number if the sequence is adapted."""

    range: Range | None
    length: str | int
    adapted: bool

    def faults(self, name: str, value: Value, case: Case) -> Faults:
        laws = cast(tuple[FiniteLaw, ...], value)
        if not self.adapted:
            yield from _length_faults(name, len(laws), self.length, case)
        for values, chances, ahead in laws:
            if not len(values) == len(chances) == len(ahead):
                yield name, f"the lists in a law of `{name}` differ in length. Give one entry for each value."
            if self.adapted and not 0 <= min(ahead) <= max(ahead) < len(laws):
                yield name, f"`next` names a law that `{name}` does not have. Count them from 0."
            yield from _chance_faults(name, chances)
            for number in values:
                yield from Scalar(self.range).faults(name, number, case)


@dataclass(frozen=True)
class Multiset:
    """A tuple of ints that are not negative and add up to `total`."""

    length: str
    total: str
    neighbour_of: str | None = None
    """Another multiset, from which this one differs by one move."""

    def faults(self, name: str, value: Value, case: Case) -> Faults:
        counts = cast(tuple[int, ...], value)
        yield from _length_faults(name, len(counts), self.length, case, ": one for each loss")
        if other := self.neighbour_of:
            pairs = zip(cast(tuple[int, ...], case[other]), counts, strict=True)
            if sorted(new - old for old, new in pairs if new != old) != [-1, 1]:
                yield name, f"`{name}` is not a neighbour. Make it `{other}` with exactly one example moved."
        if min(counts) < 0 or sum(counts) != case[self.total]:
            yield name, f"`{name}` must be at least 0 and add up to {self.total}. Correct it."


@dataclass(frozen=True)
class Outputs:
    """An OutputTable: from counts to one point for each value of a coin. None stands for all other counts."""

    point: Point
    coins: str
    length: str | None = None
    total: str | None = None
    """Without data there is one key, the single count 0."""
    needed: tuple[str, ...] | None = None
    """The multisets that are looked up. None is all of them."""

    def faults(self, name: str, value: Value, case: Case) -> Faults:
        table = cast(OutputTable, value)
        length = cast(int, case[self.length]) if self.length else 1
        total = cast(int, case[self.total]) if self.total else 0
        for counts, points in table.items():
            if len(points) != case[self.coins]:
                remedy = "Give each one point for each value of the coin."
                yield name, f"the lists of `{name}` differ in length. {remedy}"
            if counts is not None and (len(counts) != length or sum(counts) != total or min(counts) < 0):
                yield name, f"a key of `{name}` is not a dataset. Give {length} counts that add up to n."
            for point in points:
                yield from self.point.faults(name, point, case)
        if self.needed is None:
            complete = len(table) == math.comb(total + length - 1, length - 1)
        else:
            complete = all(case[other] in table for other in self.needed)
        if not complete and None not in table:
            yield name, f'`{name}` leaves out a dataset. Add it, or "*" for all the others.'


@dataclass(frozen=True)
class Label:
    """One fixed word. It tells the cases of this problem from those of the claim's other problems."""

    word: str

    def faults(self, name: str, value: Value, case: Case) -> Faults:
        if value != self.word:
            yield name, f"`{name}` is not {self.word}. Correct it."


Sort: TypeAlias = (
    Size | Scalar | Point | Ball | ClosedSet | Function | Operator
    | Several | Probabilities | Distribution | Laws | Multiset | Outputs | Label
)  # fmt: skip


def entry_of(sort: Sort) -> Sort:
    return entry_of(sort.entry) if isinstance(sort, Several) else sort


def sort_fault(unknowns: Mapping[str, Sort], case: Case) -> Fault | None:
    """The first thing wrong with the values that the case gives."""
    given = (name for name in unknowns if name in case)
    return next((fault for name in given for fault in unknowns[name].faults(name, case[name], case)), None)
