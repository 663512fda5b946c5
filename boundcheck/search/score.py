"""How close each case of a batch comes to refuting the claim, on floats."""

from dataclasses import dataclass, replace

import numpy as np

from boundcheck.kernel.expressions import Apply, Basic, Expectation, Expr, Logic, Measure, Op, Reduce
from boundcheck.search.formulas import COMPARISONS, constant
from boundcheck.search.space import Space
from boundcheck.solvers.arrays import Array
from boundcheck.solvers.batch import Batch
from boundcheck.solvers.floats import FloatEvaluator, FloatOptions
from boundcheck.solvers.work import Price

# Scores are log(lhs / rhs) where that exists. Beneath it are tiers, each with a slope toward the next.
NO_RATIO, NOT_ADMITTED, NO_VALUE = -1000.0, -2000.0, -1e6
ADMITTED, OUTSIDE = -1, -2
_TIER_SLOPE = 100.0
_ROUNDING, _CLEAR_EXCESS, _UNDERFLOW = 1e-13, 1e-9, 1e-290
_STANDARD_ERRORS = 2


@dataclass
class Scores:
    score: Array
    ratio: Array
    """NaN unless rhs > 0."""
    excess: Array
    """By how much the wrong side is larger."""
    rejected_by: Array
    """The index of the assumption that the case fails, or else ADMITTED or OUTSIDE."""
    missing: Array
    """The floats give no value: the claim may be undefined here."""
    blind: Array
    """The floats have overflowed or underflowed, so only exact arithmetic can tell."""
    decided: Array
    violated: Array
    tied: Array
    skipped: Array
    jumps: Array
    """The value of each of the formulas' jumps."""
    work: float
    sampled: bool


def score_batch(space: Space, batch: Batch, options: FloatOptions, noise: float = 0.0) -> Scores:
    """`noise` is an excess that is known to be rounding error."""
    faults: list[str] = []
    with np.errstate(all="ignore", under="call", over="call", call=lambda fault, _: faults.append(fault)):
        return _Scoring(space, batch, options, faults).scores(noise)


class _Scoring:
    def __init__(self, space: Space, batch: Batch, options: FloatOptions, faults: list[str]) -> None:
        self._space, self._batch, self._options, self._faults = space, batch, options, faults
        self._claim, self._magnitude = space.problem.claim, space.formulas.magnitude
        self._evaluator, self._other_work = FloatEvaluator(batch, options), 0.0
        self._against_zero = 0 in (constant(self._claim.lhs), constant(self._claim.rhs))

    def _values(self, expr: Expr, evaluator: FloatEvaluator | None = None) -> Array:
        values, size = (evaluator or self._evaluator).array(expr).ravel(), self._batch.size
        return values if len(values) == size else np.repeat(values, size)

    def _admit(self) -> tuple[Array, Array, Array, Array]:
        """The score of a case that fails an assumption, which one, and where it is missing or underflows."""
        evaluator, conditions, size = self._evaluator, self._space.formulas.conditions, self._batch.size
        score, rejected_by = np.full(size, NO_VALUE), np.full(size, ADMITTED)
        missing, blind = np.zeros((2, size), dtype=bool)
        for index, condition in enumerate(conditions):
            if not evaluator.wanted.any():
                break
            truth = self._values(condition)
            failed = evaluator.wanted & (truth == 0)
            if failed.any():
                margin = self._margin(condition).ravel()
                blind |= failed & np.isnan(margin) & bool(self._faults)
                tier = NOT_ADMITTED + _TIER_SLOPE * (
                    np.nan_to_num(margin, nan=-1) - len(conditions) + index + 1
                )
                score = np.where(failed, tier, score)
                rejected_by[failed] = index
            missing |= evaluator.wanted & np.isnan(truth)
            evaluator.wanted = evaluator.wanted & (truth == 1)
        return score, rejected_by, missing, blind

    def scores(self, noise: float) -> Scores:
        evaluator, claim, jumps = self._evaluator, self._claim, self._space.formulas.jumps
        score, rejected_by, missing, blind = self._admit()
        lhs = rhs = scale = np.full(self._batch.size, np.nan)
        doubt: Array | float = 0.0
        if evaluator.wanted.any():
            lhs, rhs = self._values(claim.lhs), self._values(claim.rhs)
            has_faults = bool(self._faults)
            lhs, rhs, doubt = self._cautious(lhs, rhs)
            scale = np.add(
                *(self._values(self._magnitude(side, self._against_zero)) for side in (claim.lhs, claim.rhs))
            )
            if has_faults:
                is_tiny = np.maximum(abs(lhs), abs(rhs)) < _UNDERFLOW
                blind |= evaluator.wanted & (is_tiny | ~np.isfinite(lhs) | ~np.isfinite(rhs))
        rejected_by[evaluator.outside & (rejected_by < 0)] = OUTSIDE
        counted = ~evaluator.outside & ~evaluator.too_long
        excess = abs(lhs - rhs) if claim.relation == "==" else lhs - rhs
        has_value = evaluator.wanted & counted & ~np.isnan(excess)
        blur = noise + _ROUNDING * np.where(np.isfinite(scale), scale, 0)
        clear = blur + _CLEAR_EXCESS * np.minimum(abs(lhs), abs(rhs))
        violated = has_value & (excess > clear)
        closeness = self._closeness(lhs, rhs, scale, blur, violated) + self._near_misses()
        is_open = (excess + doubt > clear) & ~violated
        if evaluator.sampled:
            is_open |= evaluator.unsure
        tied = has_value & ~violated & (excess >= -blur)
        if claim.relation == "<" and not (noise or evaluator.sampled):
            violated |= tied & ~blind & ~is_open
        return Scores(
            np.where(has_value, np.nan_to_num(closeness, nan=NO_RATIO - _TIER_SLOPE, posinf=700), score),
            np.where(has_value & (rhs > 0), lhs / rhs, np.nan),
            excess,
            rejected_by,
            (missing | (evaluator.wanted & ~has_value)) & counted,
            blind & counted,
            has_value & ~is_open & ~blind & ~(tied & (claim.relation == "<") & ~violated),
            violated,
            tied,
            evaluator.too_long,
            np.array([self._values(each) for each in jumps if evaluator.wanted.any()]),
            evaluator.meter.spent + self._other_work + Price.SCORING,
            evaluator.sampled,
        )

    def _cautious(self, lhs: Array, rhs: Array) -> tuple[Array, Array, Array | float]:
        """Where values are brackets or samples: the sides at the ends that could refute, and how much
        larger the excess may be."""
        options, sampling = self._options, self._options.sampling
        if sampling and self._evaluator.sampled:
            left, right = self._sides_with(
                replace(options, sampling=replace(sampling, margin=_STANDARD_ERRORS))
            )
            errors = np.nan_to_num(abs(left - lhs)), np.nan_to_num(abs(right - rhs))
            lefts, rights = (lhs - errors[0], lhs + 2 * errors[0]), (rhs - 2 * errors[1], rhs + errors[1])
        elif Measure in self._space.problem.forms:
            lefts, rights = zip((lhs, rhs), self._sides_with(replace(options, high_end=True)), strict=True)
        else:
            return lhs, rhs, 0.0
        least, most = np.minimum(*lefts) - np.maximum(*rights), np.maximum(*lefts) - np.minimum(*rights)
        if self._claim.relation != "==":
            return np.minimum(*lefts), np.maximum(*rights), most - least
        gap = np.clip(0, least, most)
        return rhs + gap, rhs, np.maximum(most, -least) - abs(gap)

    def _sides_with(self, options: FloatOptions) -> tuple[Array, Array]:
        other = FloatEvaluator(self._batch, options)
        other.wanted = self._evaluator.wanted
        sides = self._values(self._claim.lhs, other), self._values(self._claim.rhs, other)
        self._other_work += other.meter.spent
        return sides

    def _closeness(self, lhs: Array, rhs: Array, scale: Array, blur: Array, violated: Array) -> Array:
        if self._claim.relation == "==":
            # 0 == 0 is the least telling way for the sides to agree.
            telling = 1e-4 * (np.sign(rhs) - 1) - (abs(lhs) + abs(rhs) <= 10 * blur)
            return np.asarray(np.log1p(np.maximum(abs(lhs - rhs) - blur, 0) / scale) + telling)
        lhs = lhs - blur
        relative = (lhs - rhs) / scale
        if self._against_zero:
            # Where one term makes up the whole scale, only its size is left to guide the climb.
            return np.asarray(
                np.log1p(np.maximum(relative, -0.999))
                - 1e-3 * _squashed(np.log1p(abs(rhs - lhs))) * (relative < -0.999)
            )
        # Where both sides vanish there is nothing to learn.
        relative = np.where((rhs == 0) & (lhs >= -2 * blur) & ~violated, -1.01, relative)
        ratio = np.where(lhs > 0, lhs / rhs, rhs / lhs)
        has_ratio = (np.sign(lhs) == np.sign(rhs)) & (ratio > 0)
        return np.where(
            has_ratio, np.log(ratio), np.where(violated, 1 + relative, NO_RATIO + _TIER_SLOPE * relative)
        )

    def _near_misses(self) -> Array | float:
        """A probability is flat until its event happens, so reward coming close to it."""
        bonus: Array | float = 0.0
        for side, wanted in ((self._claim.lhs, 1), (self._claim.rhs, -1)):
            if (
                isinstance(side, Expectation)
                and side.value.type is Basic.TRUTH
                and self._evaluator.wanted.any()
            ):
                nearest = np.nan_to_num(wanted * self._margin(side.value), nan=-1).max(axis=(0, 1, 2))
                reward = _TIER_SLOPE * (nearest - 1) if wanted > 0 else (nearest - 1) / 100
                bonus = bonus + np.where(self._values(side) == (wanted < 0), reward, 0)
        return bonus

    def _margin(self, condition: Expr) -> Array:
        """From -1 to 1: how firmly the condition is false or true."""
        evaluator = self._evaluator
        match condition:
            case Apply(op=Op.NOT):
                return -self._margin(condition.operands[0])
            case Logic():
                margins = np.broadcast_arrays(*evaluator.align(*map(self._margin, condition.conditions)))
                return np.asarray((np.fmin if condition.how == "and" else np.fmax).reduce(margins))
            case Reduce(how="all"):
                return np.asarray(evaluator.array(Reduce(Basic.NUMBER, "mean", condition.sequence)) - 1)
            case Apply(operands=sides) if condition.op in COMPARISONS:
                deep = any(constant(side) == 0 for side in sides)
                sizes = (self._magnitude(side, deep) for side in sides)
                left, right, *scales = evaluator.align(*map(evaluator.array, (*sides, *sizes)))
                gap = np.where(
                    (left > 0) & (right > 0), np.log(right / left), (right - left) / sum(scales) * 8
                )
                return -abs(_squashed(gap)) if condition.op is Op.EQUAL else _squashed(gap)
        return np.asarray(2 * evaluator.array(condition) - 1)


def _squashed(values: Array) -> Array:
    return np.asarray(values / (1 + abs(values)))
