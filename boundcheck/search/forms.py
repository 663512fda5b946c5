"""A form is all that is discrete in a case. A candidate is a form with its genes."""

import copy
import math
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property, partial
from typing import Any

import numpy as np
from flint import ctx

from boundcheck.kernel.arithmetic import EXACT, Arithmetic
from boundcheck.kernel.judge import PRECISIONS
from boundcheck.kernel.sorts import Case
from boundcheck.search.codecs.base import Decoding, Draft, near
from boundcheck.search.fitting import Fitter
from boundcheck.search.genes import Gene, Layout
from boundcheck.search.measuring import fitter_for
from boundcheck.search.space import Space
from boundcheck.search.ties import Ties, ties_of
from boundcheck.solvers.arrays import FLOATS, Array

_MOST_FORMS, _LARGEST_GENE = 512, 10**300


class CaseForm:
    def __init__(self, fitter: Fitter, blank: Draft, sampled: bool, key: str) -> None:
        self.space, self.blank, self.sampled = fitter.space, blank, sampled
        self._fitter, self.salt = fitter, zlib.crc32(key.encode())
        blocks: list[tuple[str, Sequence[Gene]]] = []

        def collect(name: str, genes: Sequence[Gene], given: Sequence[Any]) -> Sequence[float]:
            blocks.append((name, genes))
            return (math.nan,) * len(genes)

        for name, codec in self.space.codecs.items():
            codec.walk(blank, partial(collect, name))
        self.untied = self.layout = Layout(blocks)
        self.ties: Ties | None = None
        self.is_merged = False
        """Whether its outcomes are few only because equal states are merged."""
        self.outcomes = fitter.outcomes(blank)
        self.kinds = self.space.losses.kinds_in(blank) if self.space.losses else []
        self.pieces = self.space.losses.pieces_in(blank) if self.space.losses else 0
        """How many bounds it takes to find the class constants."""
        self.upkeep = sum(codec.upkeep(blank) for codec in self.space.codecs.values())

    def tied(self, ties: Ties | None, is_merged: bool) -> "CaseForm":
        form = copy.copy(self)
        form.ties, form.is_merged = ties, is_merged
        if ties:
            form.layout, form.salt = (
                self.layout.of_rows(ties.leaders),
                zlib.crc32(ties.places.tobytes(), self.salt),
            )
        if is_merged:
            form.outcomes = self._fitter.states(self.blank)
        return form

    def spread(self, genes: Array) -> Array:
        """One gene for each row of the untied layout."""
        return self.ties.spread(genes) if self.ties else genes

    def size(self, of: str) -> int:
        return self.space.size(self.blank, of)

    @cached_property
    def is_plain(self) -> bool:
        """Whether climbing it costs little."""
        return self._fitter.is_plain(self.blank)

    @property
    def is_small(self) -> bool:
        """Whether judging a case takes only a moment."""
        return not self.sampled and self.outcomes * max(1, self.size("steps")) <= 512

    def filled(self, genes: Any) -> Draft:
        blocks = iter(self.untied.blocks)
        return self.space.walk(self.blank, lambda *_: genes[next(blocks)])

    def decoded(self, genes: Any, ops: Arithmetic[Any, Any]) -> Decoding:
        decoding = Decoding(ops, self.filled(genes))
        for codec in sorted(self.space.codecs.values(), key=lambda codec: codec.is_late):
            codec.decode(decoding)
        return decoding

    def on_floats(self, genes: Array) -> Decoding:
        """One case for each column."""
        return self.decoded(self.spread(genes)[:, None, None, None, :], FLOATS)


@dataclass(frozen=True)
class Candidate:
    form: CaseForm
    genes: Array

    @property
    def draft(self) -> Draft:
        return self.form.filled(tuple(self.form.spread(self.genes).tolist()))

    def case(self) -> Case:
        """Not yet moved onto the assumptions. Raises ArithmeticError if the genes give no finite case."""
        with ctx.workprec(PRECISIONS[0]):
            genes = self.form.spread(self.genes).tolist()
            decoding = self.form.decoded(EXACT.point(map(Fraction, genes)), EXACT)
            return {name: codec.record(decoding) for name, codec in self.form.space.codecs.items()}


class Forms:
    """Turns drafts into candidates. Equal forms are one object, for as long as it is remembered."""

    def __init__(self) -> None:
        self._fitters: dict[Space, Fitter] = {}
        self._forms: dict[tuple[Space, str], CaseForm] = {}

    def fitter(self, space: Space) -> Fitter:
        if space not in self._fitters:
            self._fitters[space] = fitter_for(space)
        return self._fitters[space]

    def candidate(
        self, space: Space, draft: Draft, keep_sizes: bool = True, is_known: bool = False
    ) -> Candidate:
        form, genes = self.unfinished(space, draft, keep_sizes, is_known)
        return Candidate(form, form.layout.completed(genes))

    def from_case(self, space: Space, case: Case) -> Candidate:
        return self.candidate(space, space.draft_of(case), is_known=True)

    def tied(self, space: Space, draft: Draft, is_merged: bool) -> Candidate:
        """A legal draft at the sizes that it has, with its equal genes tied."""
        form, genes = self._as_given(space, draft, sampled=False)
        genes = form.layout.completed(genes)
        ties = ties_of(form.layout, genes)
        return Candidate(form.tied(ties, is_merged), genes[ties.leaders] if ties else genes)

    def unfinished(
        self, space: Space, draft: Draft, keep_sizes: bool, is_known: bool = False
    ) -> tuple[CaseForm, Array]:
        """The genes that the draft leaves open are NaN."""
        return self._as_given(space, *self.fitter(space).fit(draft, keep_sizes, is_known))

    def _as_given(self, space: Space, draft: Draft, sampled: bool) -> tuple[CaseForm, Array]:
        fitter, numbers = self.fitter(space), list[float]()

        def collect(genes: Sequence[Gene], given: Sequence[Any]) -> Sequence[float]:
            known = [each if type(each) is float else _float(each) for each in given[: len(genes)]]
            numbers.extend(known + [math.nan] * (len(genes) - len(known)))
            return (math.nan,) * len(genes)

        blank = space.walk(draft, collect)
        key = space, repr((blank, sampled))
        self._forms[key] = (
            self._forms.pop(key) if key in self._forms else CaseForm(fitter, blank, sampled, key[1])
        )
        if len(self._forms) > _MOST_FORMS:
            del self._forms[next(iter(self._forms))]
        return self._forms[key], np.array(numbers)


def _float(number: Any) -> float:
    return float(max(min(near(number), _LARGEST_GENE), -_LARGEST_GENE))
