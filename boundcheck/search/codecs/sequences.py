"""Lengths, and sequences of values of any sort."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import cache
from typing import Any, cast

import numpy as np
from flint import fmpq

from boundcheck.errors import TooLargeError
from boundcheck.kernel import expressions as e
from boundcheck.kernel import sorts
from boundcheck.kernel.evaluator import Attempt, Evaluator
from boundcheck.kernel.expressions import Expr, Op
from boundcheck.kernel.problem import Problem
from boundcheck.kernel.sorts import Case, Size, Sort, Value
from boundcheck.search.codecs.base import (
    Codec,
    Decoding,
    Draft,
    Freedom,
    Path,
    Picker,
    Reindex,
    Sketch,
    Sources,
    Take,
    with_number,
)
from boundcheck.search.codecs.data import MultisetCodec
from boundcheck.search.codecs.sizes import HABITS, SizeCodec
from boundcheck.search.formulas import operands
from boundcheck.search.genes import Gene
from boundcheck.solvers.arrays import FLOATS, Array
from boundcheck.solvers.oracles import oracles

MOST_ENTRIES = 10_000
_USUAL_ENTRIES = HABITS["steps"].usual


def lengths_in(sort: Sort) -> Iterator[str | int]:
    if isinstance(sort, sorts.Several | sorts.Distribution | sorts.Laws):
        yield sort.length
    if isinstance(sort, sorts.Several):
        yield from lengths_in(sort.entry)


def _is_whole(sort: Sort) -> bool:
    if isinstance(sort, sorts.Scalar):
        return bool(sort.range and sort.range.integer)
    return isinstance(sort, Size)


def _drawing(problem: Problem) -> Iterator[Expr]:
    """The runs and loops that draw from a law."""
    repeating = (
        part for part in problem.parts if isinstance(part, e.Trajectory) or getattr(part, "one_by_one", False)
    )
    return (part for part in repeating if part.forms & {e.Choice, e.Picked, e.Copies})


def _counts_of_draws(problem: Problem) -> Iterator[Expr]:
    """What decides how many draws there are, or how many sides one has."""
    draws = [part for part in problem.parts if isinstance(part, e.Choice | e.Copies)]
    yield from (part.size for part in draws if isinstance(part, e.Copies))
    for part in dict.fromkeys(part for whole in (*draws, *_drawing(problem)) for part in whole.parts()):
        yield from operands(part, Op.RANGE) + operands(part, Op.BINOMIAL)[:1]


def _goes_by_position(problem: Problem) -> bool:
    """Whether a loop takes a given dataset one position at a time. Otherwise a large n costs nothing."""
    loops = (part for part in problem.parts if isinstance(part, e.Loop) and e.Examples in part.body.forms)
    ends = (end for loop in loops for end in operands(loop.over, Op.RANGE))
    return e.Given in problem.forms and any("n" in end.reads or e.Examples in end.forms for end in ends)


class Structure:
    """The whole numbers that decide the shape of a case, and so are the same throughout a batch."""

    def __init__(self, problem: Problem) -> None:
        unknowns = problem.unknowns
        equations = (operands(each.condition, Op.EQUAL) for each in problem.assumptions)
        self.formulas = {
            sides[0].name: sides[1]
            for sides in equations
            if sides and isinstance(sides[0], e.Unknown) and sides[0].name.startswith("(")
        }
        """Lengths that follow from others."""
        named = {each for sort in unknowns.values() for each in lengths_in(sort) if isinstance(each, str)}
        self.lengths = named.union(
            *(formula.reads for name, formula in self.formulas.items() if name in named)
        )
        """These multiply the genes, or the work."""
        self.lengths |= {"n"} if _goes_by_position(problem) else set()
        counts = (*self.formulas.values(), *_counts_of_draws(problem))
        read = {name for count in counts for name in count.reads if _is_whole(unknowns[name])}
        if any(e.Examples in loop.forms for loop in _drawing(problem)):
            read.add("n")
        self.names = (
            self.lengths
            | read
            | {name for name, sort in unknowns.items() if isinstance(sort, Size) and sort.of == "entries"}
        )


class LengthCodec(SizeCodec):
    """A whole variable, or n or T, where it is a length. It goes by the name of the size that it acts as."""

    def __init__(self, name: str, sort: Size | sorts.Scalar, freedom: Freedom, has_genes: bool) -> None:
        most = min(MOST_ENTRIES, freedom.most.get(name, MOST_ENTRIES)) if has_genes else None
        freedom = replace(freedom, most={**freedom.most, name: most}) if most else freedom
        least = int(sort.range.low) if isinstance(sort, sorts.Scalar) and sort.range else 1
        super().__init__(name, Size("steps" if has_genes else "examples", sort.range), freedom, least)
        is_size, self._is_number = isinstance(sort, Size), isinstance(sort, sorts.Scalar)
        own = {"n": "examples", "T": "steps"}.get(name) if is_size else None
        self.of = cast(Any, own or f"length {name}")
        if not sort.range:
            self.high = min(self.high, max(MOST_ENTRIES, self.low))
        if sort.range and sort.range.loose and self.high > MOST_ENTRIES // 2:
            self.high = min(self.high, self.low + _USUAL_ENTRIES)

    def legal(self, draft: Draft, is_known: bool) -> int:
        return int(super().legal(draft, is_known) or 0)

    def record(self, decoding: Decoding) -> Value:
        return self.conformed(decoding.values)

    def conformed(self, case: Case) -> Value:
        number = cast(int, case[self.name])
        return Fraction(number) if self._is_number else int(number)

    def sketch(self, case: Case) -> int:
        return int(cast(int, case[self.name]))

    def smaller(self, draft: Draft, reindex: Reindex) -> Iterator[Draft]:
        size = self.sketch(draft)
        if self.low < 1:
            return iter([{**draft, self.name: size - 1}] if size > self.low else [])
        return super().smaller({**draft, self.name: size}, reindex)

    def drawn(self, pick: Picker, draft: Draft) -> int | None:
        if self.low < 1:
            return pick(range(self.low, self.high + 1, 1 + (self.high - self.low) // 24))
        return super().drawn(pick, draft)

    def nearby(self, draft: Draft, reindex: Reindex, rng: np.random.Generator) -> dict[str, Draft]:
        return {
            f"{change} of {self.name}": new for change, new in super().nearby(draft, reindex, rng).items()
        }


class FormulaLengthCodec(Codec):
    def __init__(self, name: str, formula: Expr) -> None:
        super().__init__(name)
        self._formula, self._reads = formula, sorted(formula.reads)
        self._at = cache(self._evaluated)

    def _evaluated(self, *numbers: int) -> int:
        """Where the formula is no length, its assumption rejects the case."""
        known = dict(zip(self._reads, map(fmpq, numbers), strict=True))
        try:
            value = Evaluator(known, Attempt(oracles())).value(self._formula)
        except TooLargeError:
            return 1
        return int(value) if isinstance(value, fmpq) and 1 <= value <= MOST_ENTRIES else 1

    def legal(self, draft: Draft, is_known: bool) -> int:
        return self._at(*(int(draft[name]) for name in self._reads))

    def drawn(self, pick: Picker, draft: Draft) -> int:
        return self.legal(draft, False)

    def record(self, decoding: Decoding) -> Value:
        return int(decoding.values[self.name])

    def conformed(self, case: Case) -> Value:
        return self.legal(case, True)


class FixedTotalCodec(MultisetCodec):
    """Counts that add up to the draft's n, where n is also a length."""

    def legal(self, draft: Draft, is_known: bool) -> Sketch:
        self._least = self._most = draft[self._sort.total] - bool(self.neighbour)
        return super().legal(draft, is_known)

    def _gene_for(self, draft: Draft) -> Gene:
        """A ladder takes n past its usual limit."""
        return replace(self._gene, high=max(self._gene.high, draft[self._sort.total]))

    def decode(self, decoding: Decoding) -> None:
        total = decoding.values[self._sort.total]
        self._least = self._most = total - bool(self.neighbour)
        super().decode(decoding)
        decoding.values[self._sort.total] = total


class SeveralCodec(Codec):
    """Each entry goes through the entries' codec, which sees it as the whole of the unknown."""

    def __init__(self, name: str, entry: Codec, length: str | int) -> None:
        super().__init__(name)
        self.entry, self._length, self.is_late = entry, length, entry.is_late

    def _count(self, draft: Draft) -> int:
        return int(draft[self._length]) if isinstance(self._length, str) else self._length

    def _each(self, draft: Draft) -> list[dict[str, Any]]:
        return [{**draft, self.name: entry} for entry in draft[self.name]]

    def _with(self, draft: Draft, index: int, changed: Draft) -> dict[str, Any]:
        return {**changed, self.name: with_number(tuple(draft[self.name]), (index,), changed[self.name])}

    def drawn(self, pick: Picker, draft: Draft) -> Sketch:
        # A long sequence goes on as it began.
        return tuple(self.entry.drawn(pick, draft) for _ in range(min(self._count(draft), _USUAL_ENTRIES)))

    def shapes(self) -> Iterator[Sketch]:
        return ((each,) for each in self.entry.shapes())

    def is_dear(self, draft: Draft) -> bool:
        return any(map(self.entry.is_dear, self._each(draft)))

    def upkeep(self, draft: Draft) -> float:
        return sum(map(self.entry.upkeep, self._each(draft)))

    def parts(self, draft: Draft) -> Mapping[str, int]:
        return self.entry.parts(self._each(draft)[0])

    def legal(self, draft: Draft, is_known: bool) -> Sketch:
        given, count = tuple(draft.get(self.name) or (None,)), self._count(draft)
        filled = {**draft, self.name: (*given, *given[-1:] * (count - len(given)))[:count]}
        return tuple(self.entry.legal(each, is_known) for each in self._each(filled))

    def walk(self, draft: Draft, take: Take) -> Sketch:
        return tuple(self.entry.walk(each, take) for each in self._each(draft))

    def decode(self, decoding: Decoding) -> None:
        entries = []
        for sketches in self._each(decoding.sketches):
            self.entry.decode(replace(decoding, sketches=sketches))
            entries.append(decoding.values[self.name])
        is_numeric = decoding.ops is FLOATS and isinstance(entries[0], np.ndarray)
        decoding.values[self.name] = np.array(np.broadcast_arrays(*entries)) if is_numeric else entries

    def record(self, decoding: Decoding) -> Value:
        pairs = zip(self._each(decoding.sketches), self._each(decoding.values), strict=True)
        return tuple(self.entry.record(Decoding(decoding.ops, *pair)) for pair in pairs)

    def effective(self, values: Mapping[str, Any], draft: Draft) -> Array | None:
        found = [
            self.entry.effective(*pair) for pair in zip(self._each(values), self._each(draft), strict=True)
        ]
        if any(each is None for each in found):
            return None
        return np.concatenate([each.reshape(-1, each.shape[-1]) for each in cast(Sequence[Array], found)])

    def sketch(self, case: Case) -> Sketch:
        return tuple(map(self.entry.sketch, self._each(case)))

    def covered(self, values: Mapping[str, Any]) -> Mapping[str, Array | int]:
        return self.entry.covered(values) if isinstance(values[self.name], np.ndarray) else {}

    def reindexed(self, value: Sketch, size: str, sources: Sources) -> Sketch:
        if size == self._length:
            value = [value[min(source or 0, len(value) - 1)] for source in sources]
        return tuple(self.entry.reindexed(each, size, sources) for each in value)

    def smaller(self, draft: Draft, reindex: Reindex) -> Iterator[Draft]:
        for index, each in enumerate(self._each(draft)[:_USUAL_ENTRIES]):
            yield from (self._with(draft, index, less) for less in self.entry.smaller(each, reindex))

    def nearby(self, draft: Draft, reindex: Reindex, rng: np.random.Generator) -> dict[str, Draft]:
        index = int(rng.integers(len(draft[self.name])))
        changes = self.entry.nearby({**draft, self.name: draft[self.name][index]}, reindex, rng)
        return {change: self._with(draft, index, changed) for change, changed in changes.items()}

    def numbers(self, case: Case) -> dict[Path, Any]:
        found = enumerate(map(self.entry.numbers, self._each(case)))
        return {(index, *path): number for index, numbers in found for path, number in numbers.items()}

    def roundings(self, case: Case, path: Path, number: Fraction) -> Iterator[Case]:
        entry = {**case, self.name: cast(Any, case[self.name])[path[0]]}
        return (self._with(case, path[0], each) for each in self.entry.roundings(entry, path[1:], number))
