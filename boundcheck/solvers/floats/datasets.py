"""The datasets that a case ranges over, stored as counts of each loss.

An example is a branch: the index of its loss, or one past the last for the position where a pair differs.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from boundcheck.kernel import limits
from boundcheck.solvers.arrays import DATASET_AXIS, NUMBER_AXES, Array

# Keeps a possible dataset apart from an impossible one when its float probability underflows.
_LEAST_PROBABILITY = 1e-200
_MOST_COUNTS = 2**24


@dataclass
class OutcomeLimit:
    limit: int
    reached: int = 1
    """The most outcomes that were listed at once."""

    def require(self, outcomes: int, losses: int = 1) -> None:
        """Each outcome holds a count for each loss, so very many losses lower the limit."""
        limits.require_few_outcomes(outcomes, max(1, min(self.limit, _MOST_COUNTS // losses)))
        self.reached = max(self.reached, outcomes)


class UnlistedPositionError(Exception):
    """The pairs must be listed again, with the order of their examples up to this position."""

    def __init__(self, position: int) -> None:
        self.position = position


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

    def differing(self, second: bool) -> Array | None:
        return self.added if second else self.removed

    def counts(self, second: bool = False) -> Array:
        if (differing := self.differing(second)) is None:
            return self.shared
        return np.asarray(self.shared + (loss_indices(len(self.shared)) == differing))

    def branch_at(self, position: Array) -> Array | None:
        """None if the order is random."""
        return None


def loss_indices(losses: int) -> Array:
    return np.arange(losses).reshape(losses, *(1,) * NUMBER_AXES)


class Unordered(Datasets):
    """One dataset, or one pair, for each case and sample, in a random order."""

    def __init__(self, counts: Array, counts2: Array | None = None) -> None:
        self._shared, self.size = counts, counts.sum(axis=0)
        if counts2 is not None:
            change = counts2 - counts
            self._shared = np.minimum(counts, counts2)
            self.removed, self.added = _collapsed(change.argmin(axis=0)), _collapsed(change.argmax(axis=0))

    @property
    def shared(self) -> Array:
        return self._shared


def _collapsed(indices: Array) -> Array:
    return indices[..., :1] if (indices == indices.flat[0]).all() else indices


class Sorted(Unordered):
    """In the order of the losses. A pair differs at the first copy of the removed loss."""

    @cached_property
    def _ends(self) -> Array:
        return np.cumsum(self.counts(), axis=0)

    def branch_at(self, position: Array) -> Array:
        loss: Array = (self._ends <= position).sum(axis=0)
        if self.removed is None:
            return loss
        is_first_copy = (position == 0) | (self._ends == position).any(axis=0)
        return np.where(is_first_copy & (loss == self.removed), len(self._ends), loss)


class Population(Datasets):
    """Every dataset of n i.i.d. examples, along the dataset axis. Listed only when something reads them."""

    def __init__(self, probs: Array, n: int, limit: OutcomeLimit) -> None:
        self.probs, self.n, self._limit = probs, n, limit
        self.size = np.array(n, ndmin=NUMBER_AXES)
        self.support = probs.reshape(len(probs), -1).any(axis=1)

    @cached_property
    def shared(self) -> Array:
        listed = _count_vectors(self.n, int(self.support.sum()), self._limit)
        counts = np.zeros((len(self.probs), *listed.shape[1:]), dtype=np.int64)
        counts[self.support] = listed
        return counts

    @cached_property
    def weights(self) -> Array:
        return _multinomial(self.shared, self.probs, self.n)

    def path_probabilities(self, placed: Array, drawn: Array, replaced: bool) -> Array:
        """The chance of each sequence of observations, with the dataset integrated out.

        On a path, `placed[i]` positions were read and held loss i, and `drawn[i]` draws gave it. The
        ways for all of those to fall on r distinct positions are counted, and each position holds loss i
        with probability probs[i]. For draws with replacement alone, the ways are Stirling numbers.
        """
        losses = len(self.probs)
        both = np.concatenate(np.broadcast_arrays(placed, drawn))
        distinct, inverse = np.unique(both, axis=1, return_inverse=True)
        reads, draws = int(distinct[:losses, 0].sum()), int(distinct[losses:, 0].sum())
        ways_by_tallies, most = _ways_to_fall(reads, draws, replaced), reads + draws
        by_positions = [np.ones((1,) * NUMBER_AXES)]
        for own_reads, own_draws, chance in zip(distinct, distinct[losses:], self.probs, strict=False):
            merged = [np.zeros((1,) * NUMBER_AXES)] * (most + 1)
            for own in range(int((own_reads + own_draws).max()) + 1):
                ways = ways_by_tallies[own_reads, own_draws, own][:, None] * chance**own
                for others, so_far in enumerate(by_positions[: most + 1 - own]):
                    merged[own + others] = merged[own + others] + ways * so_far
            by_positions = merged
        choices = math.perm(self.n, reads) * (self.n**draws if replaced else math.perm(self.n, draws))
        result = sum(ways * (math.perm(self.n, used) / choices) for used, ways in enumerate(by_positions))
        return np.take(result, inverse.ravel(), axis=-2)


class Pairs(Datasets):
    """Every pair of neighbours. The swap axis lists the two differing losses, the first `ordered` shared
    examples and the differing position among them. The dataset axis lists the counts of the others."""

    def __init__(self, probs: Array, n: int, ordered: int, limit: OutcomeLimit) -> None:
        losses, ordered = len(probs), min(ordered, n - 1)
        self._probs, self._n, self._ordered, self._limit = probs, n, ordered, limit
        self.size = np.array(n, ndmin=NUMBER_AXES)
        self.swaps = losses ** (ordered + 2) * (ordered + 1)
        limit.require(self.swaps, losses + ordered)
        self.number = number_of_datasets(n - 1 - ordered, losses) * self.swaps
        code, self._position = np.divmod(np.arange(self.swaps).reshape(1, -1, 1, 1), ordered + 1)
        self._examples = code // losses ** loss_indices(ordered + 2) % losses
        self.removed, self.added = self._examples[-2:]

    @cached_property
    def _others(self) -> Array:
        self._limit.require(self.number, len(self._probs))
        return _count_vectors(self._n - 1 - self._ordered, len(self._probs), self._limit)

    @cached_property
    def shared(self) -> Array:
        return np.asarray(
            sum((loss_indices(len(self._probs)) == each for each in self._examples[:-2]), self._others)
        )

    def branch_at(self, position: Array) -> Array:
        if (last := int(position.max())) >= self._ordered < self._n - 1:
            raise UnlistedPositionError(last)
        loss = np.take_along_axis(self._examples, (position - (position > self._position))[None], axis=0)[0]
        return np.where(position == self._position, len(self._probs), loss)

    def weights(self, value: Array) -> Array:
        """The chance of each pair when S is i.i.d. and a uniform position is drawn again."""
        positions = np.where(self._position == self._ordered, self._n - self._ordered, 1) / self._n
        swaps: Array = positions * np.take_along_axis(self._probs, self._examples, axis=0).prod(axis=0)
        if value.shape[DATASET_AXIS] == 1:
            return swaps
        return np.asarray(_multinomial(self._others, self._probs, self._n - 1 - self._ordered) * swaps)


def number_of_datasets(n: int, losses: int) -> int:
    return math.comb(n + losses - 1, losses - 1)


def _count_vectors(n: int, losses: int, limit: OutcomeLimit) -> Array:
    limit.require(number_of_datasets(n, losses), losses)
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


@lru_cache(maxsize=8)
def log_factorials(last: int) -> Array:
    return np.concatenate([[0.0], np.cumsum(np.log(np.arange(1, last + 1)))])


def _multinomial(counts: Array, probs: Array, n: int) -> Array:
    if counts.shape[DATASET_AXIS] == 1:
        return np.ones((1,) * NUMBER_AXES)
    logs = np.where(counts > 0, counts * np.log(probs), 0) - log_factorials(n)[counts]
    total = logs.sum(axis=0) + log_factorials(n)[n]
    return np.where(total > -np.inf, np.maximum(np.exp(total), _LEAST_PROBABILITY), 0)


@lru_cache(maxsize=32)
def _ways_to_fall(reads: int, draws: int, replaced: bool) -> Array:
    """[a, b, r]: the ways for a distinct positions and b draws to cover r positions in all."""
    covered = np.arange(reads + draws + 1)
    table = np.zeros((reads + 1, draws + 1, len(covered)))
    table[:, 0] = np.eye(reads + 1, len(covered))
    for draw in range(draws):
        table[:, draw + 1] = table[:, draw] * (covered if replaced else covered - draw)
        table[:, draw + 1, 1:] += table[:, draw, :-1]
    return table
