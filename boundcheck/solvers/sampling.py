"""The kernel's sampler: confidence intervals for the expectations that it cannot enumerate."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from operator import getitem
from typing import cast

import numpy as np
from flint import fmpq

from boundcheck.kernel import expressions as e
from boundcheck.kernel import reals, sorts, values
from boundcheck.kernel.arithmetic import Vector
from boundcheck.kernel.evaluator import Sampler
from boundcheck.kernel.expressions import Basic, Expr, Op
from boundcheck.kernel.external import Returns
from boundcheck.kernel.losses import Domain, Polytope
from boundcheck.kernel.problem import Problem
from boundcheck.kernel.reals import Real
from boundcheck.kernel.samples import Pair, TooLittleDetailError
from boundcheck.solvers.arrays import FLOATS, NUMBER_AXES, PATH_AXIS, Array, number
from boundcheck.solvers.batch import Batch, batch_of
from boundcheck.solvers.confidence import ROUNDING, WeightedRuns, are_few
from boundcheck.solvers.extent import Extent, Extents, extent_of, has_arithmetic
from boundcheck.solvers.floats import FloatMixture, FloatOptions, MonteCarlo, mixtures
from boundcheck.solvers.floats.datasets import Datasets
from boundcheck.solvers.floats.evaluator import FloatFrame, Frames
from boundcheck.solvers.floats.options import WORK_LIMIT
from boundcheck.solvers.floats.sampled import Sampled
from boundcheck.solvers.floats.values import Entries, FloatElement, FloatLoss, FloatValue
from boundcheck.solvers.nesting import ENDS, IntervalEvaluator, NoEnclosureError, both_ends, require_one_value

_SAMPLES, _MOST_SAMPLED_STEPS, _FEWEST_SAMPLES = (2**13, 2**15, 2**17), 2**22, 256
# With this the limit on work also bounds the memory of the samples.
_WEIGHT_OF_A_KEPT_SAMPLE = 10
_COMPARISONS = (Op.LESS, Op.AT_MOST, Op.EQUAL, Op.SAME_POINT)
_UNDEFINED_ON_A_SAMPLE = reals.undefined("a value does not exist on one of the sampled runs")


@dataclass
class Looks:
    """Spends one error rate over every confidence interval, however many are computed."""

    error_rate: float = 1e-6
    taken: int = 0

    def next_error_rate(self) -> float:
        self.taken += 1
        return self.error_rate / (self.taken * (self.taken + 1))


def sampler_for(problem: Problem, case: sorts.Case, seed: int, looks: Looks, returns: Returns) -> Sampler:
    return _CaseSampler(problem, case, seed, looks, returns)


@dataclass
class _CaseSampler:
    problem: Problem
    case: sorts.Case
    seed: int
    looks: Looks
    returns: Returns
    _latest: tuple[Pair | None, int, _Estimator] | None = None

    @cached_property
    def _batch(self) -> Batch:
        forms = [part for part in self.problem.parts if isinstance(part, e.Expectation | e.Worst)]
        is_nested = any(arg.forms & {e.Expectation, e.Worst} for form in forms for arg in form.args)
        return replace(batch_of(self.problem, self.case), size=ENDS if is_nested else 1)

    def _estimator(self, pair: Pair | None, level: int) -> _Estimator:
        """The expectations of one attempt share their runs, and all its pairs share one limit on work."""
        if self._latest and self._latest[:2] == (pair, level):
            return self._latest[2]
        sizes = ((name, sort) for name, sort in self.problem.unknowns.items() if isinstance(sort, sorts.Size))
        steps = math.prod(
            self._batch.values[name] for name, sort in sizes if sort.of in ("steps", "dimension")
        )
        samples = min(_SAMPLES[level], max(_FEWEST_SAMPLES, _MOST_SAMPLED_STEPS // steps))
        # Fresh samples at every look: the search chose this case on other ones.
        plan = MonteCarlo(samples, (self.seed, 1, self.looks.taken), leans=True)
        options = FloatOptions(
            work=4 * WORK_LIMIT, entry_weight=_WEIGHT_OF_A_KEPT_SAMPLE, sampling=plan, memo=self.returns
        )
        pairs, combines = _OnePair(pair) if pair else None, has_arithmetic(self.problem.parts)
        estimator = _Estimator(self._batch, options, pairs, self.looks, combines)
        if self._latest and self._latest[1] == level:
            estimator.meter = self._latest[2].meter
        self._latest = pair, level, estimator
        return estimator

    def __call__(
        self,
        form: e.Expectation | e.Worst,
        variables: Sequence[Mapping[str, values.Exact]],
        pair: Pair | None,
        level: int,
    ) -> Real | Vector:
        estimator = self._estimator(pair, level)
        frames = (
            estimator.root,
            *(FloatFrame({k: self._on_floats(v) for k, v in each.items()}) for each in variables),
        )
        try:
            with np.errstate(all="ignore"):
                low, high = estimator.ends(form, frames)
        except NoEnclosureError:
            return reals.UNKNOWN
        # A NaN shows an undefined value only if nothing else can have caused it.
        read = (variables[level - 1].values() for level in form.levels)
        has_other_cause = (
            estimator.is_blurred
            or estimator.outside.any()
            or not all(_is_sharp(v) for each in read for v in each)
        )
        ends = zip(low.ravel().tolist(), high.ravel().tolist(), strict=True)
        found = tuple(
            _interval(*each, reals.UNKNOWN if has_other_cause else _UNDEFINED_ON_A_SAMPLE) for each in ends
        )
        return found if form.type is Basic.POINT and not isinstance(found[0], reals.Missing) else found[0]

    def _on_floats(self, value: values.Exact) -> FloatValue:
        if isinstance(value, values.Mixture):
            return FloatMixture([(self._own_part(member), _float(weight)) for member, weight in value.parts])
        if isinstance(value, Domain):
            if isinstance(value, Polytope):
                return Polytope.of([_point(corner) for corner in value.corners], FLOATS)
            return Domain(_point(value.center), _float(value.radius), FLOATS)
        if isinstance(value, values.Grouped | values.Indexed):
            groups = list(value.groups)
            copies = [_float(each.present * each.copies) for each in groups]
            return Entries([cast("FloatElement", self._on_floats(each.value)) for each in groups], copies)
        return _point(value) if isinstance(value, tuple) else _float(value)

    def _own_part(self, member: values.Member) -> FloatLoss:
        """The batch's own object and no copy, so that like terms still cancel."""
        if not member.name:
            return mixtures.basis(member.place[0], self._batch.values["d"])
        found = reduce(getitem, member.place, self._batch.values[member.name])
        # An operator is held as its matrix or table, which has no terms, and then its loss.
        return cast(FloatLoss, found[bool(member.loss.terms)][0] if isinstance(found, tuple) else found)


def _is_sharp(value: values.Exact) -> bool:
    """A wide enclosure, such as another confidence interval, must not pass as its midpoint."""
    if isinstance(value, reals.Interval):
        return math.isclose(float(value.low), float(value.high), rel_tol=1e-15, abs_tol=1e-30)
    if isinstance(value, values.Grouped | values.Indexed):
        return all(_is_sharp(each.value) and _is_sharp(each.present) for each in value.groups)
    return all(map(_is_sharp, value)) if isinstance(value, tuple) else value is not reals.UNKNOWN


def _float(value: values.Exact) -> Array:
    if isinstance(value, fmpq | reals.Interval) and _is_sharp(value):
        return number(reals.to_float(value))
    return number(math.nan)


def _point(point: Vector) -> Array:
    return np.array([*map(_float, point)])


def _interval(low: float, high: float, missing: reals.Missing) -> Real:
    if math.isnan(low) or math.isnan(high):
        return missing
    if low == math.inf or high == -math.inf or (low, high) == (-math.inf, math.inf):
        return reals.UNKNOWN
    return reals.hull(
        reals.rational(low) if low > -math.inf else -reals.INFINITY,
        reals.rational(high) if high < math.inf else reals.INFINITY,
    )


def _parts_of_a_variance(form: e.Expectation | e.Worst) -> tuple[Expr, Expr] | None:
    """x and its mean, if the form is the mean squared distance between them."""
    match form.value:
        case e.Apply(op=Op.POWER, operands=(gap, e.Constant(value=2))):
            pass
        case e.Apply(op=Op.DOT, operands=(gap, other)) if gap is other:
            pass
        case _:
            return None
    match gap:
        case e.Apply(op=Op.SUBTRACT | Op.VECTOR_SUBTRACT, operands=(x, e.Expectation() as mean)):
            is_variance = isinstance(form, e.Expectation) and (mean.value, mean.given) == (x, form.given)
            return (x, mean) if is_variance and not x.forms & {e.Expectation, e.Worst} else None
    return None


class _OnePair(Datasets):
    """The kernel lists pairs in more detail when asked for what it left out."""

    def __init__(self, pair: Pair) -> None:
        self._pair = pair
        self.size, self.removed, self.added = np.reshape(
            [pair.size, pair.removed, pair.added], (3, 1, 1, 1, 1)
        )

    @property
    def shared(self) -> Array:
        if self._pair.shared is None:
            raise TooLittleDetailError
        return np.reshape(self._pair.shared, (-1, *(1,) * NUMBER_AXES))

    def branch_at(self, position: Array) -> Array:
        if self._pair.layout is None:
            raise TooLittleDetailError
        return np.asarray(np.repeat(*np.transpose(self._pair.layout)).take(position))


class _Estimator(IntervalEvaluator):
    """Sampled runs on floats, on behalf of an exact evaluation. An E inside another is its own interval."""

    draws: Sampled

    def __init__(
        self, batch: Batch, options: FloatOptions, pairs: Datasets | None, looks: Looks, combines: bool
    ) -> None:
        super().__init__(batch, options, pairs)
        self._looks, self._combines, self._extents = looks, combines, Extents(self, combines)
        self._truths: list[tuple[Expr, Array]] = []
        self._flips: frozenset[Expr] = frozenset()
        self._coin = np.random.default_rng(looks.taken)
        self.is_blurred = False
        """Whether floats or an inner interval may have made a NaN of a value that exists."""

    def on_pairs(self, pairs: Datasets | None) -> _Estimator:
        return _Estimator(self.batch, self.options, pairs, self._looks, self._combines)

    def compute(self, expr: Expr, frames: Frames) -> FloatValue:
        if isinstance(expr, e.Expectation | e.Worst) and any(arg.random for arg in expr.args):
            self.is_blurred = True
            return both_ends(*self.ends(expr, frames))
        self.is_blurred |= isinstance(expr, e.OverPairs) and bool(expr.forms & {e.Expectation, e.Worst})
        result = super().compute(expr, frames)
        if isinstance(expr, e.Apply) and expr.op in _COMPARISONS and expr.random:
            assert isinstance(result, np.ndarray)
            if expr in self._flips:
                return np.asarray(abs(result - self._coin.integers(2, size=(len(self.draws.kinds), 1))))
            self._truths.append((expr, result == 1))
        return result

    def _blur(self, *_: object) -> None:
        self.is_blurred = True

    def ends(self, form: e.Expectation | e.Worst, frames: Frames) -> tuple[Array, Array]:
        """NaN where the value is missing on a run, and infinite where the runs say too little."""
        with np.errstate(over="call", under="call", call=self._blur):
            given = self.array(form.given, frames) if form.given else number(1)
            require_one_value(given)
            value, excess = self._averaged(form, frames)
        low, high = self._ends_of(form, value, given, frames)
        return (low - excess)[..., :1], high[..., -1:]

    def _averaged(self, form: e.Expectation | e.Worst, frames: Frames) -> tuple[Array, Array | int]:
        """What to average, and how far its mean may be above the form's value.

        About any center, the mean square is the variance plus the squared distance from center to mean.
        That is far sharper than interval arithmetic.
        """
        if not (parts := _parts_of_a_variance(form)):
            return self.array(form.value, frames), 0
        x, mean = (self.array(part, frames) for part in parts)
        squares = np.square(x - mean.mean(axis=-1, keepdims=True))
        excess = np.square(np.ptp(mean, axis=-1, keepdims=True) / 2)
        return (
            (squares.sum(axis=0), excess.sum(axis=0)) if parts[0].type is Basic.POINT else (squares, excess)
        )

    def _ends_of(
        self, form: e.Expectation | e.Worst, value: Array, given: Array, frames: Frames
    ) -> tuple[Array, Array]:
        if not self.draws.varied:
            value = np.where(given == 1, value, math.nan)
            return value - ROUNDING * abs(value), value + ROUNDING * abs(value)
        bound = {
            (level, k): extent_of(v) for level, frame in enumerate(frames) for k, v in frame.variables.items()
        }
        extent, flipped = self._extents.of(form.value, bound), self._flipped_extent(form, frames)
        ratios, boosts = self.draws.likelihood_ratio(), self.draws.boost_ratio
        # Floats may fail on a run so far out that it has no weight.
        given = np.where(np.isnan(value + given) & self.is_blurred & (ratios < 1e-100), 0, given)
        arrays = np.broadcast_arrays(value, ratios * given, boosts * given)
        rows = [np.moveaxis(each, PATH_AXIS, -1) for each in arrays]
        level = math.log(3 * rows[0][..., 0].size / self._looks.next_error_rate())
        ends = np.empty((2, *rows[0].shape[:-1]))
        for index in np.ndindex(ends.shape[1:]):
            found, weights, own_boosts = (each[index] for each in rows)
            runs = WeightedRuns(
                self.draws, found, weights, own_boosts, form.given is not None, extent, flipped, level
            )
            ends[:, *index] = self._interval(form, runs)
        return ends[0][..., None, :], ends[1][..., None, :]

    def _interval(self, form: e.Expectation | e.Worst, runs: WeightedRuns) -> tuple[float, float]:
        is_missing = np.isnan(runs.boosts) | (np.isnan(runs.values) & (runs.boosts > 0))
        if is_missing.any():
            # A solver may fail on a scout's far point.
            self.is_blurred |= not is_missing[self.draws.kinds == 0].any()
            return math.nan, math.nan
        if not runs.boosts.any():
            return -math.inf, math.inf
        if isinstance(form, e.Expectation):
            return runs.interval()
        # Samples bound a worst case from below only.
        seen = min(runs.values[runs.boosts > 0].max(), 1e300)
        return seen - ROUNDING * abs(seen), runs.extent.high + ROUNDING * abs(runs.extent.high)

    def _flipped_extent(self, form: e.Expectation | e.Worst, frames: Frames) -> Extent | None:
        """What a condition hides that hardly ever changed shows on runs that flip it at random."""
        if self._flips or not (rare := frozenset(self._rare_conditions(set(form.parts())))):
            return None
        plan = MonteCarlo(2 * _FEWEST_SAMPLES, (self._looks.taken,))
        other = _Estimator(
            self.batch, replace(self.options, sampling=plan), self.pairs, self._looks, self._combines
        )
        other.meter, other._flips = self.meter, rare
        found = other.array(form.value, (other.root, *(FloatFrame(f.variables, f.turn) for f in frames[1:])))
        plain = found.compress(other.draws.kinds[: found.shape[PATH_AXIS]] == 0, axis=PATH_AXIS)
        return extent_of(plain[~np.isnan(plain)]) if not np.isnan(plain).all() else None

    def _rare_conditions(self, parts: set[Expr]) -> Iterator[Expr]:
        ratios = self.draws.likelihood_ratio()
        for condition, truth in self._truths:
            rows = np.moveaxis(np.array([truth * ratios, ~truth * ratios]), PATH_AXIS, -1)
            if condition in parts and any(map(are_few, rows.reshape(-1, rows.shape[-1]))):
                parts.remove(condition)
                yield condition
