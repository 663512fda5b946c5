"""What the search needs to know of a sort."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields, is_dataclass, replace
from fractions import Fraction
from typing import Any, ClassVar, TypeAlias, TypeVar

import numpy as np
from hypothesis import strategies as st

from boundcheck.kernel.arithmetic import Arithmetic
from boundcheck.kernel.problem import Problem
from boundcheck.kernel.sorts import Case, Range, Root, Value
from boundcheck.search.genes import Gene
from boundcheck.search.solving import BoundSide, SolvedBound
from boundcheck.solvers.arrays import Array

Sketch: TypeAlias = Any
"""Built like a value of its sort, from genes. A gene that is NaN or left out is still to be chosen."""
Draft: TypeAlias = Mapping[str, Sketch]
Take: TypeAlias = Callable[[Sequence[Gene], Sequence[Any]], Any]
"""From a block of genes, and what a sketch has for them, to the numbers that take their place."""
Sources: TypeAlias = Sequence[int | None]
"""For each new entry the old one that it copies. None is a new axis, on which every point is at 0."""
Reindex: TypeAlias = Callable[[Draft, str, Sources], Draft]
Path: TypeAlias = tuple[Any, ...]
Option = TypeVar("Option")
_INDICES = range(24)


@dataclass(frozen=True)
class Freedom:
    """What is left to the search."""

    problem: Problem
    literals: tuple[Fraction, ...]
    pinned: Mapping[str, Sequence[Value]]
    """Unknowns that take only these values."""
    most: Mapping[str, int]
    """Sizes that go no higher."""


@dataclass
class Decoding:
    """A batch of cases on floats, or one exact case, as it is put together."""

    ops: Arithmetic[Any, Any]
    sketches: Draft
    """With numbers of this arithmetic."""
    values: dict[str, Any] = field(default_factory=dict)
    misses: list[Any] = field(default_factory=list)
    """Factors by which a value is outside its sort. Up to 1 it is inside."""


class Picker:
    """Hypothesis's choice among options, the first being the simplest."""

    def __init__(self, draw: st.DrawFn) -> None:
        # One strategy of small integers: it is quick, and the constants that Hypothesis collects from
        # imported modules do not disturb it.
        self._draw, self._indices = draw, st.sampled_from(_INDICES)

    def __call__(self, options: Sequence[Option]) -> Option:
        return options[self._draw(self._indices) % len(options)] if len(options) > 1 else options[0]


class Codec:
    """One unknown, as the search sees it. The defaults suit a sort with no numbers and no structure."""

    bounds: Range | None = None
    """The range of a variable."""
    is_movable: ClassVar[bool] = False
    """Whether an assumption may be solved for it."""
    is_whole = False
    is_late = False
    """Whether it is decoded after the others, since it reads unknowns that stand behind it."""

    def __init__(self, name: str) -> None:
        self.name = name

    # From Hypothesis to a sketch, and between a sketch and its genes.

    def drawn(self, pick: Picker, draft: Draft) -> Sketch:
        """Its structure. `draft` has the unknowns that stand before it."""
        return None

    def shapes(self) -> Iterator[Sketch]:
        """One sketch of each structure, if they are so few that no search should leave one out."""
        return iter(())

    def is_dear(self, draft: Draft) -> bool:
        """Whether its structure makes a batch cost many times the usual."""
        return False

    def upkeep(self, draft: Draft) -> float:
        """The work on each batch that the evaluator does not count."""
        return 0

    def parts(self, draft: Draft) -> Mapping[str, int]:
        """How many it has, under the name of their ladder."""
        return {}

    def legal(self, draft: Draft, is_known: bool) -> Sketch:
        """Its structure, within the limits. A known case is bound only by the claim's own."""
        return draft.get(self.name)

    def walk(self, draft: Draft, take: Take) -> Sketch:
        """The sketch at its full size, with each block of genes put through `take`."""
        return draft[self.name]

    # From genes to a value, and back.

    def decode(self, decoding: Decoding) -> None:
        decoding.values[self.name] = decoding.sketches[self.name]

    def record(self, decoding: Decoding) -> Value:
        """The exact value as a case holds it."""
        return fractions(decoding.values[self.name], decoding.ops)

    def effective(self, values: Mapping[str, Any], draft: Draft) -> Array | None:
        """The genes that give the same values on floats and need no correction, if they may differ."""
        return None

    def owns(self, case: Case) -> bool:
        return True

    def ordered(self, case: Case, reindex: Reindex) -> Case:
        """The same case, in the order that genes would give it."""
        return case

    def conformed(self, case: Case) -> Value:
        """Its value after others have changed."""
        return case[self.name]

    def sketch(self, case: Case) -> Sketch:
        return case[self.name]

    def covered(self, values: Mapping[str, Any]) -> Mapping[str, Array | int]:
        """The floats whose range a result reports."""
        return {}

    # Onto the edge of an assumption. The arrays hold floats or fractions.

    def accepts(self, solved: SolvedBound) -> bool:
        return True

    def moved(self, values: Mapping[str, Any], wanted: Array, side: BoundSide) -> dict[str, Array]:
        """The values that change when this one comes as near to `wanted` as its sort allows."""
        return {self.name: wanted}

    # Relatives. All but `nearby` and `roundings` work on exact cases and on drafts alike.

    def reindexed(self, value: Sketch, size: str, sources: Sources) -> Sketch:
        """With other entries along this size."""
        return value

    def smaller(self, draft: Draft, reindex: Reindex) -> Iterator[Draft]:
        return iter(())

    def nearby(self, draft: Draft, reindex: Reindex, rng: np.random.Generator) -> dict[str, Draft]:
        """One random change of structure of each kind, by name."""
        return {}

    def numbers(self, case: Case) -> dict[Path, Fraction | Root]:
        """Those that could be rounder."""
        return dict(numbers_of(case[self.name]))

    def roundings(self, case: Case, path: Path, number: Fraction) -> Iterator[Case]:
        """The case with this number in place of one of its own."""
        yield {**case, self.name: with_number(case[self.name], path, number)}


def fractions(value: Any, ops: Arithmetic[Any, Any]) -> Value:
    return tuple(fractions(each, ops) for each in value) if isinstance(value, tuple) else ops.fraction(value)


def entries_at(entries: Sequence[Any], sources: Sources) -> tuple[Any, ...]:
    return tuple(Fraction(0) if source is None else entries[source] for source in sources)


def without(entries: Sequence[Option], index: int) -> tuple[Option, ...]:
    return (*entries[:index], *entries[index + 1 :])


def numbers_of(value: Any, path: Path = ()) -> Iterator[tuple[Path, Fraction | Root]]:
    if isinstance(value, Fraction | Root):
        yield path, value
    elif is_dataclass(value):
        for entry in fields(value):
            yield from numbers_of(getattr(value, entry.name), (*path, entry.name))
    elif isinstance(value, tuple | dict):
        for key, part in value.items() if isinstance(value, dict) else enumerate(value):
            yield from numbers_of(part, (*path, key))


def with_number(value: Any, path: Path, number: Any) -> Any:
    if not path:
        return number
    key, rest = path[0], path[1:]
    if isinstance(value, dict):
        return {**value, key: with_number(value[key], rest, number)}
    if isinstance(value, tuple):
        return (*value[:key], with_number(value[key], rest, number), *value[key + 1 :])
    return replace(value, **{key: with_number(getattr(value, key), rest, number)})


def near(number: Any) -> Any:
    return number.near if isinstance(number, Root) else number
