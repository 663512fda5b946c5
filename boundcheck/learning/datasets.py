"""The datasets that a case ranges over, stored as counts of each loss."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from boundcheck.errors import TooLargeError
from boundcheck.kernel import reals
from boundcheck.solvers import arrays as ops
from boundcheck.solvers.arrays import Array

# Keeps a possible dataset apart from an impossible one when its float probability underflows.
_LEAST_PROBABILITY = 1e-200
_MOST_COUNTS = 2**24


def too_many_outcomes(limit: int) -> TooLargeError:
    return TooLargeError(
        f"the case is over the limit of {limit:,} outcomes. Use fewer steps or losses, or a smaller n."
    )


def require_few_outcomes(outcomes: int, losses: int, limit: int) -> None:
    """Each outcome holds a count for each loss, so very many losses lower the limit."""
    most = max(1, min(limit, _MOST_COUNTS // losses))
    if outcomes > most:
        raise too_many_outcomes(most)


class Datasets(ABC):
    """Counts are whole-number arrays with one entry for each loss in front of a number's axes."""

    size: Array
    """n."""
    removed: Array | None = None
    added: Array | None = None
    """For a pair: the indices of the two losses at the position where the datasets differ."""

    @property
    @abstractmethod
    def shared(self) -> Array:
        """The counts of the positions that every run shares: all but the differing one."""

    def counts(self, second: bool = False) -> Array:
        differing = self.added if second else self.removed
        if differing is None:
            return self.shared
        result: Array = self.shared + (loss_indices(len(self.shared)) == differing)
        return result


def loss_indices(losses: int) -> Array:
    return np.arange(losses).reshape(losses, *(1,) * ops.NUMBER_AXES)


class Fixed(Datasets):
    """One dataset, or one pair, for each case."""

    def __init__(self, shared: Array, removed: Array | None = None, added: Array | None = None) -> None:
        self._shared, self.removed, self.added = shared, removed, added
        self.size = shared.sum(axis=0) + (removed is not None)

    @property
    def shared(self) -> Array:
        return self._shared


@dataclass
class Population(Datasets):
    """Every dataset of n i.i.d. examples, along the dataset axis. Listed only when something reads them."""

    probs: Array
    n: int
    limit: int

    def __post_init__(self) -> None:
        self.size = np.array(self.n, ndmin=ops.NUMBER_AXES)
        self.support = np.array([not ops.is_false(probability).all() for probability in self.probs])

    @cached_property
    def shared(self) -> Array:
        listed = _count_vectors(self.n, int(self.support.sum()), self.limit)
        counts = np.zeros((len(self.probs), *listed.shape[1:]), dtype=np.int64)
        counts[self.support] = listed
        return counts

    @cached_property
    def weights(self) -> Array:
        return _multinomial(self.shared, self.probs, self.n)

    def path_probabilities(self, tallies: Array) -> Array:
        """The chance of each sequence of draws with replacement, with the dataset integrated out.

        `tallies[i, path]` counts the draws of loss i. They fall on r distinct positions in S(tally, r)
        ways, a Stirling number, and each position holds loss i with probability probs[i].
        """
        backend = ops.backend_of(self.probs)
        distinct, inverse = np.unique(tallies, axis=1, return_inverse=True)
        draws = int(distinct[:, 0].sum())
        if draws == 0 or self.support.sum() == 1:
            return backend.number(1)
        stirling = backend.array(_stirling_numbers(draws))
        by_positions = [backend.number(1)]
        for tally, probability in zip(distinct, self.probs, strict=True):
            merged = [backend.number(0)] * (draws + 1)
            chance = backend.number(1)
            for own in range(int(tally.max()) + 1):
                ways = stirling[tally, own][:, None] * chance
                for others, so_far in enumerate(by_positions[: draws + 1 - own]):
                    merged[own + others] = merged[own + others] + ways * so_far
                chance = chance * probability
            by_positions = merged
        placements = (
            backend.real(reals.divide(math.perm(self.n, positions), self.n**draws))
            for positions in range(draws + 1)
        )
        result = ops.total(ways * placed for ways, placed in zip(by_positions, placements, strict=True))
        return result.take(inverse.ravel(), axis=ops.PATH_AXIS)


class Pairs(Datasets):
    """Every ordered pair: the n - 1 shared examples on the dataset axis, the other two on the swap axis."""

    def __init__(self, probs: Array, n: int, limit: int) -> None:
        require_few_outcomes(len(probs) ** 2, len(probs), limit)
        self._probs, self._n, self._limit = probs, n, limit
        self.size = np.array(n, ndmin=ops.NUMBER_AXES)
        self.number = number_of_datasets(n - 1, len(probs)) * len(probs) ** 2
        swaps = np.arange(len(probs) ** 2).reshape(1, -1, 1, 1)
        self.removed, self.added = np.divmod(swaps, len(probs))

    @cached_property
    def shared(self) -> Array:
        losses = len(self._probs)
        require_few_outcomes(self.number, losses, self._limit)
        return _count_vectors(self._n - 1, losses, self._limit)

    def weights(self, value: Array) -> Array:
        """The chance of each pair when S is i.i.d. and one position is drawn again."""
        probs = self._probs
        swaps: Array = (probs[:, None] * probs[None, :]).reshape(1, len(probs) ** 2, 1, -1)
        if value.shape[ops.DATASET_AXIS] == 1:
            return swaps
        return np.asarray(_multinomial(self.shared, probs, self._n - 1) * swaps)


def number_of_datasets(n: int, losses: int) -> int:
    return math.comb(n + losses - 1, losses - 1)


def _count_vectors(n: int, losses: int, limit: int) -> Array:
    require_few_outcomes(number_of_datasets(n, losses), losses, limit)
    return compositions(n, losses).reshape(losses, -1, 1, 1, 1)


@lru_cache(maxsize=64)
def compositions(total: int, parts: int) -> Array:
    """Every way to split the total, one in each column."""
    left = np.array([total])
    levels = []
    for _ in range(parts - 1):
        choices = left + 1
        parents = np.repeat(np.arange(len(left)), choices)
        taken = np.arange(len(parents)) - (np.cumsum(choices) - choices)[parents]
        levels.append((parents, taken))
        left = left[parents] - taken
    rows, nodes = [left], np.arange(len(left))
    for parents, taken in reversed(levels):
        rows.append(taken[nodes])
        nodes = parents[nodes]
    return np.stack(rows[::-1])


def _multinomial(counts: Array, probs: Array, n: int) -> Array:
    backend = ops.backend_of(probs)
    if counts.shape[ops.DATASET_AXIS] == 1:
        return backend.number(1)
    if not backend.exact:
        log_factorials = np.concatenate([[0.0], np.cumsum(np.log(np.arange(1, n + 1)))])
        logs = np.where(counts > 0, counts * np.log(probs), 0) - log_factorials[counts]
        total = logs.sum(axis=0) + log_factorials[n]
        return np.where(total > -np.inf, np.maximum(np.exp(total), _LEAST_PROBABILITY), 0)
    result = backend.real(reals.settle(reals.rational(math.factorial(n))))
    for count, probability in zip(counts, probs, strict=True):
        powers: list[reals.Real] = [reals.ONE]
        for copies in range(1, n + 1):
            powers.append(reals.settle(powers[-1] * probability.item() / copies))
        result = ops.settle(result * np.array(powers, dtype=object)[count])
    return result


@lru_cache(maxsize=32)
def _stirling_numbers(largest: int) -> Array:
    table = np.zeros((largest + 1, largest + 1), dtype=object)
    table[0, 0] = 1
    for items in range(1, largest + 1):
        for blocks in range(1, items + 1):
            table[items, blocks] = blocks * table[items - 1, blocks] + table[items - 1, blocks - 1]
    return table
