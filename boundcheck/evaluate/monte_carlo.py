"""Confidence intervals for expectations and worst cases, from sampled runs."""

import math

import numpy as np

from boundcheck.evaluate import chance
from boundcheck.evaluate.algebra import Algebra
from boundcheck.evaluate.session import Looks
from boundcheck.evaluate.values import Value
from boundcheck.kernel import reals
from boundcheck.learning.draws import Draws
from boundcheck.solvers.arrays import PATH_AXIS, Array

_ROUNDING = 1e-9
_FEWEST_SAMPLES_OF_AN_EVENT = 30
UNDEFINED_ON_A_SAMPLE = reals.undefined("a value does not exist on one of the sampled runs")

Ends = tuple[Array, Array]
"""NaN where the value is missing on a sample, and infinite where the samples say too little."""


def expectation_ends(
    algebra: Algebra, draws: Draws, looks: Looks, is_truth: bool, value: Value, given: Value = None
) -> Ends:
    """An empirical Bernstein interval, with the range of the samples for the range of the value."""
    value, weights, _ = chance.weighted(algebra, draws, value, given)
    samples = weights.shape[PATH_AXIS]
    seen = np.count_nonzero(weights, axis=PATH_AXIS, keepdims=True)
    weights = weights / weights.sum(axis=PATH_AXIS, keepdims=True)
    mean = algebra.masked_product(weights, value).sum(axis=PATH_AXIS, keepdims=True)
    errors = samples * algebra.masked_product(weights, value - mean)
    spread = np.ptp(errors, axis=PATH_AXIS, keepdims=True)
    if is_truth and samples > 1:
        # An event that hardly came up, or hardly failed to, may be likelier than its samples show.
        happened = np.count_nonzero(weights * value, axis=PATH_AXIS, keepdims=True)
        is_rare = np.minimum(happened, seen - happened) < _FEWEST_SAMPLES_OF_AN_EVENT
        spread = np.maximum(spread, is_rare * samples * weights.max(axis=PATH_AXIS, keepdims=True))
    level = math.log(3 * mean.size / looks.next_error_rate())
    deviation = np.sqrt(2 * level * np.mean(errors**2, axis=PATH_AXIS, keepdims=True) / samples)
    half_width = deviation + 3 * spread * level / samples + _ROUNDING * abs(mean)
    says_little = (seen < min(samples, _FEWEST_SAMPLES_OF_AN_EVENT)) | np.isinf(mean)
    return np.where(says_little, -np.inf, mean - half_width), np.where(says_little, np.inf, mean + half_width)


def worst_ends(algebra: Algebra, draws: Draws, value: Value, given: Value = None) -> Ends:
    """Samples bound a worst case from below only."""
    seen = chance.worst(algebra, draws, value, given)
    low = np.where(np.isinf(seen), -np.inf, seen - _ROUNDING * abs(seen))
    if given is not None:
        weights = chance.weighted(algebra, draws, value, given)[1]
        low = np.where(weights.any(axis=PATH_AXIS, keepdims=True), low, -np.inf)
    return low, np.full_like(low, np.inf)


def intervals(ends: Ends, missing: reals.Missing) -> Array:
    """Exact enclosures. The case axis holds the variants of one case, and the enclosure holds them all."""

    def interval(low: float, high: float) -> reals.Real:
        if math.isnan(low) or math.isnan(high):
            return missing
        if not math.isfinite(low):
            return reals.UNKNOWN
        return reals.hull(
            reals.rational(low), reals.rational(high) if math.isfinite(high) else reals.INFINITY
        )

    low, high = ends[0].min(axis=-1, keepdims=True), ends[1].max(axis=-1, keepdims=True)
    return np.asarray(np.frompyfunc(interval, 2, 1)(low, high))
