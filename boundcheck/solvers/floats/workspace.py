"""What the parts of one evaluation share, and arithmetic on values at any level of the tree of draws."""

import math
from collections.abc import Callable, Sequence
from functools import cache
from itertools import zip_longest
from typing import cast

import numpy as np

from boundcheck.kernel.expressions import Basic, ExprType, SequenceOf
from boundcheck.kernel.losses import Polytope, build_loss
from boundcheck.kernel.mixtures import CONSTANT, basis_terms
from boundcheck.solvers import arrays as ops
from boundcheck.solvers.arrays import Array
from boundcheck.solvers.batch import Batch
from boundcheck.solvers.floats.datasets import OutcomeLimit
from boundcheck.solvers.floats.draws import Draws
from boundcheck.solvers.floats.enumerated import Enumerated
from boundcheck.solvers.floats.merged import Merged
from boundcheck.solvers.floats.options import FloatOptions
from boundcheck.solvers.floats.sampled import Sampled
from boundcheck.solvers.floats.values import Entries, FloatElement, FloatLoss, FloatMixture, Numeric
from boundcheck.solvers.work import Meter, Price

# Floats this close count as equal, as they would exactly where a case sits on the edge of an assumption.
_FLOAT_TIE = 1e-14
LARGEST_INT = 2**53
_small_number = cache(ops.number)


def lift(value: Numeric) -> Array:
    if isinstance(value, int):
        return _small_number(value) if abs(value) < 1024 else ops.number(value)
    return value


def at_most(left: Array, right: Array) -> Array:
    is_tie = left - right < _FLOAT_TIE * np.minimum(abs(left), abs(right))
    return np.where(is_tie, 1.0, ops.less_equal(left, right))


def _copies(entry: tuple[FloatElement, Array | None] | None) -> Numeric:
    return 0 if entry is None else 1 if entry[1] is None else entry[1]


class Workspace:
    def __init__(self, batch: Batch, options: FloatOptions) -> None:
        self.batch, self.options = batch, options
        self.meter, self.limit = Meter(options.work), OutcomeLimit(options.outcomes)
        self.entry_price = Price.ENTRY * options.entry_weight
        listing = Merged if options.merged else Enumerated
        self.draws: Draws = Sampled(self.limit, options.sampling) if options.sampling else listing(self.limit)
        self.wanted = np.ones(batch.size, dtype=bool)
        """The cases that still matter. Dear functions skip the rest."""
        self.outside = np.zeros(batch.size, dtype=bool)
        self.too_long = np.zeros(batch.size, dtype=bool)
        self.unsure = np.zeros(batch.size, dtype=bool)
        """The cases with a sampled expectation that a few samples dominate, or that no sample moved."""
        self.longest_range = 0
        self.sampled = False
        self.envelopes: list[tuple[FloatMixture, Array]] = []
        """The function and step of each prox, for plots."""

    lift = staticmethod(lift)

    @property
    def outcomes(self) -> int:
        """The most outcomes that were listed at once."""
        return self.options.sampling.samples if self.options.sampling else self.limit.reached

    def align(self, *values: Numeric) -> Sequence[Array]:
        return self.draws.align(*map(lift, values))

    def add(self, left: Numeric, right: Numeric) -> Numeric:
        return self.combine(int.__add__, np.add, left, right)

    def multiply(self, left: Numeric, right: Numeric) -> Numeric:
        return self.combine(int.__mul__, np.multiply, left, right)

    def combine(
        self, on_ints: Callable[[int, int], int], on_arrays: np.ufunc, left: Numeric, right: Numeric
    ) -> Numeric:
        if isinstance(left, int) and isinstance(right, int):
            whole = on_ints(left, right)
            return whole if abs(whole) < LARGEST_INT else ops.number(whole)
        result: Array = on_arrays(*self.draws.align(lift(left), lift(right)))
        return result

    def where(self, truth: Numeric, if_true: Numeric, if_false: Numeric) -> Array:
        return ops.where(*self.align(truth, if_true, if_false))

    def select(self, truth: Array, if_true: FloatElement, if_false: FloatElement) -> FloatElement:
        if isinstance(if_true, FloatMixture):
            return self.mix([(if_true, truth), (cast(FloatMixture, if_false), 1 - truth)])
        if isinstance(first := cast(object, if_true), Polytope):
            pairs = zip_longest(first.corners, (second := cast("Polytope[Array, Array]", if_false)).corners)
            filled = (
                (first.corners[0] if a is None else a, second.corners[0] if b is None else b)
                for a, b in pairs
            )
            return cast(
                "FloatElement", Polytope.of([self.where(truth, *pair) for pair in filled], ops.FLOATS)
            )
        if isinstance(if_true, Entries):
            return self._select_entries(truth, if_true, cast("Entries[FloatElement]", if_false))
        return self.where(truth, if_true, cast(Numeric, if_false))

    def _select_entries(
        self, truth: Array, first: Entries[FloatElement], second: Entries[FloatElement]
    ) -> Entries[FloatElement]:
        """An entry that only one of them has gets no copies where the other is chosen."""
        self.meter.spend(Price.OPERATION * max(len(first.values), len(second.values)))
        is_plain = first.copies is second.copies is None and not np.isnan(truth).any()
        values: list[FloatElement] = []
        copies: list[Array] = []
        for pair in zip_longest(first, second):
            present = [each[0] for each in pair if each]
            values.append(self.select(truth, *present) if len(present) == 2 else present[0])
            if not is_plain or len(first.values) != len(second.values):
                copies.append(self.where(truth, *(_copies(each) for each in pair)))
        return Entries(values, copies or None)

    def mix(self, weighted: Sequence[tuple[FloatMixture, Array]]) -> FloatMixture:
        shares: dict[FloatLoss, Array] = {}
        for function, share in weighted:
            for loss, weight in function.parts:
                scaled = share if weight is None else self.masked_product(share, weight)
                shares[loss] = lift(self.add(shares[loss], scaled)) if loss in shares else scaled
        return FloatMixture([part for part in shares.items() if part[1].any()] or list(shares.items())[:1])

    def masked_product(self, weight: Array, value: Numeric) -> Array:
        """weight * value, where a weight of 0 hides a value that is missing or infinite."""
        weight, value = self.align(weight, value)
        product: Array = weight * value
        return product if np.isfinite(product).all() else np.where(weight == 0, 0, product)

    def undefined(self, type_: ExprType) -> FloatElement:
        """A missing point has one coordinate, which broadcasts."""
        missing = ops.number(math.nan)
        if isinstance(type_, SequenceOf):
            return Entries([self.undefined(type_.element)], [missing])
        if type_ in (Basic.FUNCTION, Basic.OPERATOR):
            constant = build_loss(basis_terms(CONSTANT, self.batch.values["d"]), ops.FLOATS)
            return FloatMixture(((constant, missing),))
        if type_ is Basic.SET:
            return cast(
                "FloatElement", Polytope.of([missing[None].repeat(self.batch.values["d"], 0)], ops.FLOATS)
            )
        return missing[None] if type_ is Basic.POINT else missing

    def undefined_unless(self, condition: Array, value: Numeric) -> Array:
        if (condition == 1).all():
            return lift(value)
        return self.where(condition, value, ops.number(math.nan))
