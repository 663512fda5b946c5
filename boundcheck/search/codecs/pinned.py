"""Losses that the user's data gives."""

from collections.abc import Sequence
from fractions import Fraction
from functools import cached_property
from typing import cast

import numpy as np

from boundcheck.kernel.bounds import TermwiseBounds
from boundcheck.kernel.classes import CLASSES
from boundcheck.kernel.losses import build_loss
from boundcheck.kernel.sorts import Case, Function, Root, Value
from boundcheck.kernel.terms import Terms
from boundcheck.search.codecs.base import (
    Codec,
    Decoding,
    Draft,
    Path,
    Sketch,
    Take,
)
from boundcheck.search.codecs.data import choice_among
from boundcheck.solvers.arrays import FLOATS, PATH_AXIS
from boundcheck.solvers.floats import LossRows, gathered

_LEAST_CONSTANT = Fraction(1, 2**20)


class PinnedLossesCodec(Codec):
    """Given losses of one kind, with the tightest constants: all of them, or the one a gene picks."""

    is_late = True

    def __init__(self, name: str, sort: Function, losses: Sequence[Terms], picks_one: bool) -> None:
        super().__init__(name)
        self._sort, self._terms, self._picks_one = sort, tuple(losses), picks_one
        lengths = [sum(float(entry) ** 2 for entry in loss[0].a[0]) for loss in losses]
        self.favourites = sorted(range(len(losses)), key=lengths.__getitem__, reverse=True)
        """The longest first, since they move the iterates most."""

    @cached_property
    def _rows(self) -> LossRows:
        return LossRows([build_loss(terms, FLOATS) for terms in self._terms])

    def walk(self, draft: Draft, take: Take) -> Sketch:
        return take([choice_among(self.favourites)], draft[self.name] or ()) if self._picks_one else None

    def decode(self, decoding: Decoding) -> None:
        ops, chosen, values = decoding.ops, decoding.sketches[self.name], decoding.values
        if ops is FLOATS:
            stack = self._rows.stack
            assert stack is not None
            stack = gathered(stack, chosen[0].astype(np.int64)) if self._picks_one else stack
            values[self.name], losses = stack if self._picks_one else self._rows, [stack]
        else:
            values[self.name] = self._terms[int(chosen[0])] if self._picks_one else self._terms
            losses = [
                build_loss(each, ops) for each in ([values[self.name]] if self._picks_one else self._terms)
            ]
        shown = [TermwiseBounds(loss, values.get(self._sort.domain or "")) for loss in losses]
        for word, name in self._sort.classes.items():
            if name:
                parameter = values.get(self._sort.parameters.get(word, ""))
                best = ops.up(ops.largest(CLASSES[word].best(each.loss, each, parameter) for each in shown))
                best = best.max(axis=PATH_AXIS, keepdims=True) if ops is FLOATS else best
                values[name] = ops.where(ops.equal(best, 0), ops.number(_LEAST_CONSTANT), best)

    def record(self, decoding: Decoding) -> Value:
        return cast(Value, decoding.values[self.name])

    def sketch(self, case: Case) -> Sketch:
        return [self._terms.index(cast(Terms, case[self.name]))] if self._picks_one else None

    def numbers(self, case: Case) -> dict[Path, Fraction | Root]:
        return {}
