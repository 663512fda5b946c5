"""Fitting drafts that have lengths, or draws whose number no formula gives."""

import math
import operator
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from boundcheck.kernel import expressions as e
from boundcheck.kernel.problem import Problem
from boundcheck.search.codecs.base import Decoding, Draft
from boundcheck.search.codecs.sequences import MOST_ENTRIES, LengthCodec, lengths_in
from boundcheck.search.codecs.sizes import SizeCodec
from boundcheck.search.fitting import Fitter
from boundcheck.search.genes import Gene
from boundcheck.search.space import Space
from boundcheck.solvers.arrays import FLOATS, NUMBER_AXES, Array
from boundcheck.solvers.batch import Batch
from boundcheck.solvers.floats.census import COUNTLESS, number_of_paths

_MEASURED = {e.Choice, e.Copies, e.Picked, e.Joint}


def fitter_for(space: Space) -> Fitter:
    has_lengths = any(isinstance(codec, LengthCodec) for codec in space.codecs.values())
    return MeasuringFitter(space) if has_lengths or _must_be_measured(space.problem) else Fitter(space)


def _must_be_measured(problem: Problem) -> bool:
    """`Fitter` foresees one point of coins for each update, or for each example in it."""
    sites = {part.site for part in problem.parts if isinstance(part, e.Bernoulli)}
    loops = [part for part in problem.parts if isinstance(part, e.Loop) and part.one_by_one]
    tossing = [loop for loop in loops if e.Bernoulli in loop.forms and e.Trajectory not in loop.forms]
    is_foreseen = len(sites) < 2 and all(
        isinstance(loop.over, e.Examples) and not {*loop.body.parts()} & {*tossing} for loop in tossing
    )
    return bool(problem.forms & _MEASURED) or not is_foreseen


def _plainest(genes: Sequence[Gene], _: Sequence[Any]) -> Array:
    return np.array([gene.suggestions[0] for gene in genes], dtype=float).reshape(-1, *(1,) * NUMBER_AXES)


class MeasuringFitter(Fitter):
    def __init__(self, space: Space) -> None:
        super().__init__(space)
        self._laws = space.laws
        self._lengths = [codec for of, codec in space.sizes.items() if of not in ("losses", "coins")]
        self._measures = _must_be_measured(space.problem)
        # A privacy value is dear, and adds no draw to those of its arguments.
        self._formulas = [
            part
            for part in space.problem.parts
            if isinstance(part, e.Expectation | e.Worst | e.Law | e.Joint | e.OverPairs) and not part.levels
        ] if space.problem.forms & {e.Measure, e.External} else space.problem.roots  # fmt: skip
        self._lists_the_sample = (
            e.Joint in space.problem.forms
            and not self._has_pairs
            and any(
                isinstance(part, e.Examples) and part.in_order and isinstance(part.data, e.Independent)
                for part in space.problem.parts
            )
        )
        self._measured: dict[tuple[int, ...], float] = {}
        self._countless: list[tuple[int, ...]] = []

    def _paths(self, draft: Draft) -> float:
        if not self._measures:
            return super()._paths(draft)
        sizes = (draft.get(codec.name) or 0 for codec in self.space.sizes.values())
        key = (*sizes, *(law.atoms(draft) for law in self._laws), len(self._shared(draft)))
        if key not in self._measured:
            is_above = any(all(map(operator.ge, key, other)) for other in self._countless)
            self._measured[key] = COUNTLESS if is_above else self._census(draft)
            self._countless += [key] * (self._measured[key] >= COUNTLESS and not is_above)
        return self._measured[key]

    def _census(self, draft: Draft) -> float:
        """A census that gives up takes long, so a shorter draft is asked first."""
        space = self.space
        long = (each for each in self._lengths if (draft.get(each.name) or 0) >= 4 * max(each.low, 2))
        if shorter := {each.name: draft[each.name] // 4 for each in long}:
            less = space.legal({**draft, **shorter}, is_known=True)
            if all(less[name] < draft[name] for name in shorter) and self._paths(less) >= COUNTLESS:
                return COUNTLESS
        with np.errstate(all="ignore"):
            decoding = Decoding(FLOATS, space.walk(space.legal(draft, is_known=True), _plainest))
            for codec in sorted(space.codecs.values(), key=lambda codec: codec.is_late):
                codec.decode(decoding)
        return number_of_paths(Batch(1, decoding.values), self._formulas)

    def outcomes(self, draft: Draft) -> float:
        """A sample that is read entry by entry has its counts settled by that."""
        n, losses, paths = self._size(draft, "examples"), self._size(draft, "losses"), self._paths(draft)
        is_read_whole = self._lists_the_sample and n * math.log(losses) <= math.log(paths) + 1e-9
        return paths if is_read_whole else super().outcomes(draft)

    def extremes(self) -> Iterator[Draft]:
        yield from super().extremes()
        small = {codec.name: 2 for codec in self.space.sizes.values()}
        for codec in self._lengths:
            if isinstance(codec, LengthCodec) or "dimension" not in self.space.sizes:
                sizes = [codec.high // 10, codec.high] if codec.high > 1000 else [codec.high]
                yield from ({**small, codec.name: size} for size in sizes)

    def fit(self, draft: Draft, keep_sizes: bool, is_known: bool = False) -> tuple[Draft, bool]:
        draft = dict(draft)
        for sort in self.space.problem.unknowns.values():
            codecs = [each for name in lengths_in(sort) for each in self._lengths if each.name == name]
            while math.prod(min(draft.get(each.name) or 1, each.limit) for each in codecs) > MOST_ENTRIES:
                longest = max(codecs, key=lambda each: (draft.get(each.name) or 1) / each.low)
                draft[longest.name] = max(1, draft[longest.name] // 2)
        return super().fit(draft, keep_sizes, is_known)

    def _sampled(self, draft: Draft, keep_sizes: bool) -> Draft | None:
        return None if self.space.problem.forms & {e.Joint, e.Law} else super()._sampled(draft, keep_sizes)

    def _with_fewer_losses(self, draft: Draft) -> Iterator[Draft]:
        yield from (fewer := list(super()._with_fewer_losses(draft)))
        draft = [draft, *fewer][-1]
        for law in self._laws:
            for atoms in range(law.atoms(draft) - 1, 1, -1):
                yield (draft := law.with_atoms(draft, atoms))

    def _shrunk(self, draft: Draft, only_unlisted: bool = False, held: str = "") -> Draft:
        if not self._measures:
            return super()._shrunk(draft, only_unlisted, held)
        while not self.is_enumerable(draft):
            outcomes = self.outcomes(draft)
            free = [
                each
                for each in self._lengths
                if (draft.get(each.name) or 0) > each.low
                and each.of != held
                and not (only_unlisted and each.listed)
            ]
            free.sort(
                key=lambda each: (each.of == "dimension" and not self._tosses, each.low / draft[each.name])
            )
            options = (self._lowered(draft, codec) for codec in free)
            less = next(
                (each for each in options if outcomes >= COUNTLESS or self.outcomes(each) < outcomes), None
            )
            if less is None:
                break
            draft = less
        return draft

    def _lowered(self, draft: Draft, codec: SizeCodec) -> Draft:
        """By half, unless that is more than it takes."""

        def at(size: int) -> Draft:
            return self.space.legal({**draft, codec.name: max(size, codec.low)}, is_known=True)

        half = at(draft[codec.name] // 2)
        return at(draft[codec.name] * 7 // 8) if self.is_enumerable(half) else half
