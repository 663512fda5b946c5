"""The random draws of an algorithm, sampled: for Gaussian noise, and for runs too long to enumerate."""

from collections.abc import Hashable, Sequence

import numpy as np

from boundcheck.learning.datasets import Datasets, Fixed, Pairs, Population, loss_indices, too_many_outcomes
from boundcheck.learning.draws import Draws
from boundcheck.solvers import arrays as ops
from boundcheck.solvers.arrays import PATH_AXIS, Array

_MOST_SAMPLES_OF_ALL_PAIRS = 2**23


class Sampled(Draws):
    """Floats only. Every case of a batch sees the same random numbers, so that they compare fairly.

    Plain sampling would never meet one example in a million, and so would test nothing. Whatever is that
    rare is drawn more often, in a fair share of the runs, and those runs are weighed down to match.
    """

    def __init__(
        self,
        datasets: Datasets | None,
        sampling: str,
        limit: int,
        samples: int,
        planned_draws: int,
        rng: np.random.Generator,
    ) -> None:
        self._rng, self._shape = rng, (1, 1, samples, 1)
        self._planned_draws = planned_draws
        self._likelihood_ratio = np.ones(self._shape)
        self._tallies = np.zeros((1,) * (ops.NUMBER_AXES + 1), dtype=np.int64)
        if isinstance(datasets, Population):
            datasets = self._draw_datasets(datasets)
        elif isinstance(datasets, Pairs) and datasets.number * samples > _MOST_SAMPLES_OF_ALL_PAIRS:
            raise too_many_outcomes(_MOST_SAMPLES_OF_ALL_PAIRS)
        super().__init__(ops.FLOATS, datasets, sampling, limit)

    def _draw_datasets(self, population: Population) -> Fixed:
        probs, n = population.probs, population.n
        boosted = _boosted(probs, 1 / ((n + 1) * len(probs)))
        by_case = boosted.reshape(len(probs), -1).T
        counts = self._rng.multinomial(n, by_case, (self._shape[PATH_AXIS], len(by_case)))
        counts = np.moveaxis(counts, -1, 0)[:, None, None]
        log_ratios = np.log(np.where(probs > 0, probs / boosted, 1))
        self._likelihood_ratio = np.exp((counts * log_ratios).sum(axis=0))
        return Fixed(counts)

    def _draw_example(self, index: int) -> Array:
        assert self.datasets is not None
        left, total = self._positions_left(index, self._tallies)
        least = np.full((len(left), *(1,) * ops.NUMBER_AXES), 1 / ((self._planned_draws + 1) * len(left)))
        if self.datasets.removed is not None:
            least[-1] *= len(left)
        branches = self._pick_boosted(left / total, least)
        if self.sampling == "shuffle":
            self._tallies = self._tallies + (loss_indices(len(left)) == branches)
        return branches

    def _toss(self, chances: Sequence[Array]) -> Array:
        # The number of tosses is not known ahead, so each is boosted less than the one before.
        least = 1 / (2 * len(chances) * (self._planned_draws + len(self._coins) + 1))
        return self._pick_boosted(np.stack(np.broadcast_arrays(*chances)), least)

    def _pick_boosted(self, chances: Array, least: Array | float) -> Array:
        if not ((chances > 0) & (chances < least)).any():
            return self._pick(chances)
        boosted = _boosted(chances, least)
        chosen = self._pick(boosted)
        ratios = np.take_along_axis(chances / boosted, chosen[None], axis=0)[0]
        self._likelihood_ratio = self._likelihood_ratio * ratios
        return chosen

    def _pick(self, chances: Array) -> Array:
        cumulative = np.cumsum(chances, axis=0)
        return np.asarray((cumulative[:-1] <= self._rng.random(self._shape) * cumulative[-1]).sum(axis=0))

    def normal(self, key: Hashable, dimension: int) -> Array:
        if key not in self._coins:
            self._coins[key] = self._rng.standard_normal((dimension, *self._shape))
        return self._coins[key]

    def align(self, *values: Array) -> Sequence[Array]:
        return values

    def weights(self, value: Array) -> tuple[Array, tuple[int, ...]]:
        if value.shape[PATH_AXIS] == 1:
            return self.backend.number(1), (PATH_AXIS,)
        ratio = self._likelihood_ratio
        return ratio / ratio.sum(axis=PATH_AXIS, keepdims=True), (PATH_AXIS,)


def _boosted(chances: Array, least: Array | float) -> Array:
    raised = np.where(chances > 0, np.maximum(chances, least), 0)
    return np.asarray(raised / raised.sum(axis=0))
