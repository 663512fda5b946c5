"""Confidence intervals for an expectation, from weighted runs.

The core is an empirical Bernstein bound, which knows only the values that the runs met. Each end also
allows for what they may have missed, and is infinite where nothing limits that.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import NormalDist

import numpy as np

from boundcheck.solvers.arrays import Array
from boundcheck.solvers.extent import Extent
from boundcheck.solvers.floats.chance import DOMINANT_SHARE
from boundcheck.solvers.floats.sampled import SCALES, Sampled

ROUNDING = 1e-9
_FEWEST_RUNS = 30
# Floats cannot weigh noise of more deviations than this.
_FARTHEST, _LEAST_RATIO = 35.0, 1e-266


def are_few(weights: Array) -> bool:
    """Whether they amount to too few runs of equal weight."""
    shares = weights / weights.sum()
    return not (shares * shares).sum() <= 1 / _FEWEST_RUNS


@dataclass(frozen=True)
class WeightedRuns:
    """One number of each sampled run."""

    draws: Sampled
    values: Array
    ratios: Array
    """The likelihood ratios, and 0 where the condition is false."""
    boosts: Array
    """Their part that is due to drawing rare coins and examples more often."""
    is_conditional: bool
    extent: Extent
    flipped: Extent | None
    """The values that came up when conditions that hardly ever change were made to."""
    level: float
    """The log of one over the error rate."""

    def interval(self) -> tuple[float, float]:
        if self.is_conditional and are_few(self.ratios):
            return self.extent.low, self.extent.high
        mirrored = replace(
            self, values=-self.values, extent=-self.extent, flipped=self.flipped and -self.flipped
        )
        return -mirrored._high_end(), self._high_end()

    @cached_property
    def _weights(self) -> Array:
        return np.where(self.ratios > _LEAST_RATIO, self.ratios / self.ratios.sum(), 0)

    def _weighted(self, values: Array) -> Array:
        return np.where(self._weights > 0, self._weights * values, 0)

    def _high_end(self) -> float:
        mean = self._weighted(self.values).sum()
        errors = self._weighted(self.values - mean)
        end = mean + math.sqrt(2 * self.level) * np.hypot.reduce(errors) + 3 * self.level * np.ptp(errors)
        unseen = self.level * self._weights.max()
        missed = min(self._tail(mean, errors), unseen * (self.extent.high - mean))
        end += max(missed, unseen * (self.flipped.high - mean) if self.flipped else 0)
        end = np.fmin(np.fmin(end, self.extent.high), self._end_by_betting())
        return float(end + ROUNDING * abs(end))

    def _end_by_betting(self) -> float:
        """For any y >= 0 and any stake, prod(1 + stake * y) has a mean of at most exp(stake * sum(E(y))).

        So runs bound the mean of a nonnegative value from below, however heavy its tail.
        """
        gaps = np.where(
            self._weights > 0, np.minimum(self.ratios * (self.extent.high - self.values), 1e300), 0
        )
        if self.is_conditional or not (self.extent.high < math.inf and gaps.max() > 1e-280):
            return math.inf
        # The stakes come from a fixed list of 1,000, the powers of 4, whose error rates add up.
        stakes = 4.0 ** (np.arange(-1, 28, 1) - math.floor(math.log(gaps.max(), 4)))
        gaps = gaps[gaps > 0]
        gains = [(np.log1p(stake * gaps).sum() - self.level - 7) / stake for stake in stakes]
        return float(self.extent.high - max(gains) / len(self.values))

    def _tail(self, mean: float, errors: Array) -> float:
        """How much the values above those that the runs met can add."""
        gains, met = np.maximum(errors, 0), self.values[self._weights > 0]
        if met.min() == met.max() or not gains.max() <= DOMINANT_SHARE * gains.sum():
            return math.inf
        if not self.extent.noisy or self.extent.high == met.max():
            return 0
        if self.extent.degree == math.inf:
            return math.inf
        if self.draws.noise_dimension > 1:
            return self._gaussian_tail(mean)
        # On a line the wider scales leave no gap, so the mean already holds the tail, if that ends.
        deviations = np.minimum(np.sqrt(self.draws.squared_noise.ravel()), _FARTHEST)
        return 0 if _dies_out(deviations, gains) else math.inf

    def _gaussian_tail(self, mean: float) -> float:
        """In many dimensions wide noise has no weight, but it still shows how the value grows.

        If a convex set has the chance Phi(z) > 1/2 under noise of scale s, it has at least Phi(s z) under
        plain noise (Landau and Shepp). The sets where the value is below a level are taken to be such.
        """
        excess = np.where(self.boosts > 0, self.boosts * (self.values - mean), 0)
        steps = []
        for kind, scale in enumerate(SCALES):
            ranked = np.sort(excess[self.draws.kinds == kind])[::-1]
            for rank in np.unique(np.geomspace(1, len(ranked), 40).astype(int)).tolist():
                above = (rank + math.sqrt(2 * rank * self.level) + self.level) / len(ranked)
                if above < 0.5:
                    steps.append((ranked[rank - 1], -scale * NormalDist().inv_cdf(above)))
        levels, deviations = np.array(sorted(steps) or [(0, 0)]).T
        deviations = np.minimum(np.maximum.accumulate(deviations), _FARTHEST)[:-1]
        chances = np.array([math.erfc(deviation / math.sqrt(2)) / 2 for deviation in deviations])
        terms = chances * np.diff(np.maximum(levels, excess[self.draws.kinds == 0].max()))
        if not (deviations.max(initial=0) > 6 and _dies_out(deviations, terms)):
            return math.inf
        return float(terms.sum() / self.ratios.mean())


def _dies_out(deviations: Array, terms: Array) -> bool:
    """Whether the last third of the reach adds next to nothing beside the middle third."""
    last, rest = (terms[deviations > thirds * deviations.max() / 3].sum() for thirds in (2, 1))
    return bool(last <= rest / 100 < math.inf)
