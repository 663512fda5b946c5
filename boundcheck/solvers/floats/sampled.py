"""The randomness of a case, sampled: for Gaussian noise, and for runs too long to enumerate.

Plain sampling would never meet one example in a million or noise of six deviations, and so would test
nothing. So whatever is rare is drawn more often, some runs are scouts with wider noise or leaning coins,
and each run is weighed by its exact likelihood ratio to that whole mixture.
"""

from collections.abc import Hashable, Sequence

import numpy as np

from boundcheck.solvers.arrays import NUMBER_AXES, PATH_AXIS, Array
from boundcheck.solvers.floats.datasets import (
    Datasets,
    OutcomeLimit,
    Pairs,
    Population,
    Unordered,
    loss_indices,
)
from boundcheck.solvers.floats.draws import Draws, Pile
from boundcheck.solvers.floats.options import MonteCarlo

_MOST_SAMPLES_OF_ALL_PAIRS = 2**23
_FEW_SIDES = 32
SCALES = (1.0, 1.5, 2.25, 3.4, 5.0, 8.0, 13.0)
# How often a leaning run takes its favourite, which is the first or the last side that is possible.
_LEANS, _FAVOURS_LAST = np.array([0.4, 0.4, 0.95, 0.95]), np.array([False, True, False, True])
# The kinds of run, in turn: half are plain (0), then come the wider scales, and then the leans.
_KINDS = (*(0,) * 16, *range(1, len(SCALES)), *range(1, len(SCALES) + len(_LEANS)))


class Sampled(Draws):
    """Every case of a batch sees the same random numbers, so that they compare fairly."""

    def __init__(self, limit: OutcomeLimit, plan: MonteCarlo) -> None:
        super().__init__(limit)
        self._rng, self._shape = np.random.default_rng(plan.seed), (1, 1, plan.samples, 1)
        self._leans = plan.leans
        self.kinds = np.resize(_KINDS, plan.samples)
        self._scale = np.array([*SCALES, *(1,) * len(_LEANS)])[self.kinds].reshape(self._shape)
        self._tallies: dict[Pile, Array] = {}
        self.boost_ratio = np.ones(self._shape)
        self._lean_ratios = np.ones((len(_LEANS), *(1,) * NUMBER_AXES))
        self._weights: Array | None = None
        self.squared_noise, self.noise_dimension = np.zeros(self._shape), 0
        self.varied = False
        """Whether any draw had a choice."""

    def use(self, datasets: Datasets) -> Datasets:
        if isinstance(datasets, Pairs):
            OutcomeLimit(_MOST_SAMPLES_OF_ALL_PAIRS).require(datasets.number * len(self.kinds))
        return super().use(self._draw_datasets(datasets) if isinstance(datasets, Population) else datasets)

    def _draw_datasets(self, population: Population) -> Unordered:
        probs, n = population.probs, population.n
        boosted = _boosted(probs, 1 / ((n + 1) * len(probs)))
        by_case = boosted.reshape(len(probs), -1).T
        counts = self._rng.multinomial(n, by_case, (len(self.kinds), len(by_case)))
        counts = np.moveaxis(counts, -1, 0)[:, None, None]
        log_ratios = np.log(np.where(probs > 0, probs / boosted, 1))
        self.boost_ratio = self.boost_ratio * np.exp((counts * log_ratios).sum(axis=0))
        self._weights, self.varied = None, self.varied or population.support.sum() > 1
        drawn = Unordered(counts)
        drawn.size = population.size
        return drawn

    def _draw_example(self, pile: Pile, index: int) -> Array:
        assert self.datasets is not None
        tallies = self._tallies.get(pile, np.zeros(1, dtype=np.int64))
        left, total = self._positions_left(pile, index, tallies)
        least = np.full((len(left), *(1,) * NUMBER_AXES), 1 / ((max(self.planned, index) + 1) * len(left)))
        if self.datasets.removed is not None:
            least[-1] *= len(left)
        branches = self._choose(left / total, least)
        if pile != "iid":
            self._tallies[pile] = tallies + (loss_indices(len(left)) == branches)
        return branches

    def _toss(self, chances: Sequence[Array] | Array) -> Array:
        # The number of tosses is not known ahead, so each is boosted less than the one before.
        least = 1 / (2 * len(chances) * (self.planned + len(self._coins) + 1))
        by_side = chances if isinstance(chances, np.ndarray) else np.stack(np.broadcast_arrays(*chances))
        return self._choose(by_side, least)

    def counts(self, size: int, chances: Array) -> Array:
        """Of independent draws from each case's law."""
        by_case = chances.reshape(len(chances), -1).T
        counts = self._rng.multinomial(size, by_case, (len(self.kinds), len(by_case)))
        self._weights, self.varied = None, self.varied or bool((by_case.max(axis=1) < 1).any())
        return np.moveaxis(counts, -1, 0)[:, None, None].astype(float)

    def _choose(self, chances: Array, least: Array | float) -> Array:
        is_boosted = ((chances > 0) & (chances < least)).any()
        used = _boosted(chances, least) if is_boosted else chances
        cumulative = np.cumsum(used, axis=0)
        chosen = _sides_below(cumulative, self._rng.random(self._shape) * cumulative[-1])
        if self._leans:
            chosen = self._lean(chosen, used)
        if is_boosted:
            self.boost_ratio = self.boost_ratio * np.take_along_axis(chances / used, chosen[None], axis=0)[0]
        self._weights, self.varied = None, self.varied or bool((chances.max(axis=0) < 1).any())
        return chosen

    def _lean(self, chosen: Array, chances: Array) -> Array:
        leans, favours_last = (each.reshape(-1, *(1,) * NUMBER_AXES) for each in (_LEANS, _FAVOURS_LAST))
        first, last = (chances > 0).argmax(axis=0), len(chances) - 1 - (chances[::-1] > 0).argmax(axis=0)
        own = (self.kinds - len(SCALES)).reshape(self._shape)
        is_swayed = (own >= 0) & (self._rng.random(self._shape) < _LEANS.take(own, mode="clip"))
        chosen = np.where(is_swayed, np.where(_FAVOURS_LAST.take(own, mode="clip"), last, first), chosen)
        is_favourite = chosen == np.where(favours_last, last, first)
        chance = np.take_along_axis(chances, chosen[None], axis=0)
        self._lean_ratios = np.minimum(self._lean_ratios * (1 - leans + leans * is_favourite / chance), 1e280)
        return chosen

    def normal(self, key: Hashable, dimension: int) -> Array:
        if key not in self._coins:
            noise = self._coins[key] = self._scale * self._rng.standard_normal((dimension, *self._shape))
            self.squared_noise = self.squared_noise + np.square(noise).sum(axis=0)
            self.noise_dimension += dimension
            self._weights, self.varied = None, True
        return self._coins[key]

    def align(self, *values: Array) -> Sequence[Array]:
        return values

    def weights(self, shape: tuple[int, ...]) -> tuple[Array, tuple[int, ...]]:
        if shape[PATH_AXIS] == 1:
            return np.ones((1,) * NUMBER_AXES), (PATH_AXIS,)
        if self._weights is None:
            ratio = self.likelihood_ratio()
            self._weights = ratio / ratio.sum(axis=PATH_AXIS, keepdims=True)
        return self._weights, (PATH_AXIS,)

    def likelihood_ratio(self) -> Array:
        """Of each run. Its mean is 1 in expectation."""
        scales = np.reshape(SCALES, (-1, *(1,) * NUMBER_AXES))
        shares = np.bincount(self.kinds, minlength=len(SCALES) + len(_LEANS)) / len(self.kinds)
        with np.errstate(all="ignore"):
            wider = np.exp(self.squared_noise * (1 - scales**-2) / 2 - self.noise_dimension * np.log(scales))
            mixture = np.tensordot(shares[: len(SCALES)], wider, 1)
            return np.asarray(
                self.boost_ratio / (mixture + np.tensordot(shares[len(SCALES) :], self._lean_ratios, 1))
            )


def _sides_below(cumulative: Array, uniform: Array) -> Array:
    if len(cumulative) <= _FEW_SIDES or cumulative[0].size > cumulative.shape[-1]:
        return np.asarray((cumulative[:-1] <= uniform).sum(axis=0))
    cases = range(cumulative.shape[-1])
    found = [
        np.searchsorted(cumulative[:-1, 0, 0, 0, case], uniform[..., case], side="right") for case in cases
    ]
    return np.stack(found, axis=-1)


def _boosted(chances: Array, least: Array | float) -> Array:
    raised = np.where(chances > 0, np.maximum(chances, least), 0)
    return np.asarray(raised / raised.sum(axis=0))
