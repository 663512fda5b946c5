"""The random draws of an algorithm, enumerated: a tree that grows by one level for each draw.

A value lists its outcomes along the path axis, at the level of the last draw that it depends on. So an
early iterate stays short, and a draw that nothing reads is never made.
"""

import math
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass

import numpy as np

from boundcheck.errors import TooLargeError
from boundcheck.learning.datasets import (
    Datasets,
    Pairs,
    Population,
    compositions,
    number_of_datasets,
    require_few_outcomes,
    too_many_outcomes,
)
from boundcheck.learning.draws import Counted, Draws
from boundcheck.solvers import arrays as ops
from boundcheck.solvers.arrays import DATASET_AXIS, PATH_AXIS, SWAP_AXIS, Array, Backend

# Beyond these, the numbers of ways to order the draws leave the range of a float.
_LARGEST_COUNTED_BATCH, _MOST_INTEGRATED_DRAWS = 500, 100


@dataclass(frozen=True)
class _Level:
    parents: Array
    chance: Callable[[], Array]
    """Of each node, given its parent and the dataset."""
    is_example: bool
    tallies: Array
    orders: Array | None = None
    """For a counted batch: how many sequences of draws each node stands for."""


class Enumerated(Draws):
    def __init__(self, backend: Backend, datasets: Datasets | None, sampling: str, limit: int) -> None:
        super().__init__(backend, datasets, sampling, limit)
        self._has_many_datasets = isinstance(datasets, Population | Pairs)
        self._levels: list[_Level] = []
        self._batches: dict[int, Counted] = {}
        # Every node has a child, so a level is known by its size.
        self._depths = {1: 0}
        # How often each node has drawn each branch. Independent draws from a given dataset do not care.
        self._tallies = np.zeros((1, 1), dtype=np.int64)
        self._keeps_tallies = sampling != "iid" or isinstance(datasets, Population)
        self._ancestors: dict[tuple[int, int], Array] = {}
        self._weights: dict[tuple[int, bool], Array] = {}

    @property
    def size(self) -> int:
        return len(self._levels[-1].parents) if self._levels else 1

    def batch(self, step: int, size: int) -> list[Array] | Counted:
        """With replacement the order in a batch does not matter, and leaving it out saves most outcomes."""
        if size == 1 or self.sampling != "iid":
            return super().batch(step, size)
        if step not in self._batches:
            self._batches[step] = self._draw_batch(size)
        return self._batches[step]

    def _draw_batch(self, size: int) -> Counted:
        possible = self._possible_branches(0, self._tallies)[:, 0]
        require_few_outcomes(
            self.size * number_of_datasets(size, int(possible.sum())), len(possible), self.limit
        )
        if size > _LARGEST_COUNTED_BATCH and possible.sum() > 1:
            raise TooLargeError(
                f"a batch is over the limit of {_LARGEST_COUNTED_BATCH} draws whose outcomes can be listed. "
                "Use a smaller batch."
            )
        splits = compositions(size, int(possible.sum()))
        times = np.zeros((len(possible), splits.shape[1]), dtype=np.int64)
        times[possible] = splits
        parents, chosen = self._children(np.ones((splits.shape[1], 1), dtype=bool))
        if len(parents) == self.size:
            return Counted(times[:, None, None, :, None])
        orders = [
            math.factorial(size) // math.prod(map(math.factorial, split)) for split in splits.T.tolist()
        ]
        by_split = np.concatenate([self.backend.number(count) for count in orders], axis=PATH_AXIS)

        def chance() -> Array:
            left, total = self._positions_left(0, self._tallies)
            shares = self.backend.array(left) / self.backend.array(total)
            powers = ops.power(shares, self.backend.array(times)[:, None, None, :, None])
            return np.asarray(powers.prod(axis=0).take(chosen, axis=PATH_AXIS))

        self._tally(parents, len(times), lambda: times.take(chosen, axis=1))
        self._add(_Level(parents, chance, True, self._tallies, by_split.take(chosen, axis=PATH_AXIS)))
        return Counted(times[:, None, None, chosen, None])

    def _possible_branches(self, index: int, tallies: Array) -> Array:
        datasets = self.datasets
        if isinstance(datasets, Population) and (self.sampling == "iid" or index < datasets.n):
            return datasets.support[:, None]
        return np.asarray(self._positions_left(index, tallies)[0].max(axis=(1, 2, 4)) > 0)

    def _draw_example(self, index: int) -> Array:
        tallies = self._tallies[:, None, None, :, None]
        possible = self._possible_branches(index, tallies)
        require_few_outcomes(int(possible.sum()), len(possible), self.limit)
        parents, branches = self._children(possible)

        def chance() -> Array:
            left, total = self._positions_left(index, tallies)
            if left.shape[PATH_AXIS] == 1:
                shares = self.backend.array(left) / self.backend.array(total)
                return np.moveaxis(shares[:, :, :, 0], 0, PATH_AXIS).take(branches, axis=PATH_AXIS)
            chosen = np.moveaxis(left[branches, :, :, parents], 0, PATH_AXIS)
            return np.asarray(self.backend.array(chosen) / self.backend.array(total))

        self._tally(parents, len(possible), lambda: np.arange(len(possible))[:, None] == branches)
        return self._grow(parents, branches, chance, is_example=True)

    def _toss(self, chances: Sequence[Array]) -> Array:
        possible = np.array([[not ops.is_false(chance).all()] for chance in chances])
        parents, sides = self._children(possible)
        by_side = np.concatenate(np.broadcast_arrays(*chances), axis=PATH_AXIS)
        self._tally(parents, len(self._tallies), lambda: 0)
        return self._grow(parents, sides, lambda: by_side.take(sides, axis=PATH_AXIS), is_example=False)

    def _tally(self, parents: Array, branches: int, gains: Callable[[], Array | int]) -> None:
        if self._keeps_tallies:
            self._tallies = self._tallies.take(parents, axis=1) + gains()
        else:
            self._tallies = np.zeros((branches, 1), dtype=np.int64)

    def _children(self, possible: Array) -> tuple[Array, Array]:
        children = int(possible.sum()) * (self.size // possible.shape[1])
        require_few_outcomes(children, len(self._tallies), self.limit)
        if possible.shape[1] == 1:
            return np.arange(self.size).repeat(possible.sum()), np.tile(np.flatnonzero(possible), self.size)
        parents, branches = np.nonzero(possible.T)
        return parents, branches

    def _grow(self, parents: Array, choices: Array, chance: Callable[[], Array], is_example: bool) -> Array:
        if len(parents) > self.size:
            self._add(_Level(parents, chance, is_example, self._tallies))
        elif (choices == choices[0]).all():
            choices = choices[:1]
        return choices.reshape(1, 1, -1, 1)

    def _add(self, level: _Level) -> None:
        self._levels.append(level)
        self._depths[len(level.parents)] = len(self._levels)

    def normal(self, key: Hashable, dimension: int) -> Array:
        raise TooLargeError("normal() has infinitely many outcomes, so it can only be sampled.")

    def align(self, *values: Array) -> Sequence[Array]:
        sizes = [value.shape[PATH_AXIS] for value in values]
        deepest = max(sizes)
        if deepest == 1:
            return values
        if self._has_many_datasets:
            datasets, swaps = (
                max(value.shape[axis] for value in values) for axis in (DATASET_AXIS, SWAP_AXIS)
            )
            if datasets * swaps * deepest > self.limit:
                raise too_many_outcomes(self.limit)
        return [
            value if size in (1, deepest) else value.take(self._ancestry(size, deepest), axis=PATH_AXIS)
            for value, size in zip(values, sizes, strict=True)
        ]

    def _ancestry(self, shallow: int, deep: int) -> Array:
        if (shallow, deep) not in self._ancestors:
            first, *later = self._levels[self._depths[shallow] : self._depths[deep]]
            nodes = first.parents
            for level in later:
                nodes = nodes.take(level.parents)
            self._ancestors[shallow, deep] = nodes
        return self._ancestors[shallow, deep]

    def weights(self, value: Array) -> tuple[Array, tuple[int, ...]]:
        depth, datasets = self._depths[value.shape[PATH_AXIS]], self.datasets
        if not isinstance(datasets, Population):
            return self._given_dataset(depth, examples=True), (PATH_AXIS,)
        tallies = self._levels[depth - 1].tallies if depth else self._tallies[:, :1] * 0
        most_draws = _MOST_INTEGRATED_DRAWS if self.sampling == "iid" else datasets.n
        if value.shape[DATASET_AXIS] == 1 and tallies[:, 0].sum() <= most_draws:
            return self._without_dataset(depth, datasets, tallies), (PATH_AXIS,)
        self._require_room(depth)
        joint = self._given_dataset(depth, examples=True) * datasets.weights
        if value.shape[DATASET_AXIS] == 1:
            return ops.sum_along(joint, (DATASET_AXIS,)), (PATH_AXIS,)
        return joint, (DATASET_AXIS, PATH_AXIS)

    def _without_dataset(self, depth: int, population: Population, tallies: Array) -> Array:
        coins = self._given_dataset(depth, examples=False)
        if not tallies.any():
            return coins
        if self.sampling == "iid":
            return np.asarray(coins * population.path_probabilities(tallies))
        # Within its first epoch a shuffle sees each position once, so the losses are independent.
        draws = self.backend.array(tallies)[:, None, None, :, None]
        return np.asarray(coins * ops.power(population.probs, draws).prod(axis=0))

    def _require_room(self, depth: int) -> None:
        assert self.datasets is not None
        paths = len(self._levels[depth - 1].parents) if depth else 1
        swaps = len(self.datasets.shared) ** 2 if isinstance(self.datasets, Pairs) else 1
        if paths * swaps * self.datasets.shared.shape[DATASET_AXIS] > self.limit:
            raise too_many_outcomes(self.limit)

    def _given_dataset(self, depth: int, examples: bool) -> Array:
        if depth == 0:
            return self.backend.number(1)
        if (depth, examples) not in self._weights:
            level = self._levels[depth - 1]
            if examples and isinstance(self.datasets, Pairs):
                self._require_room(depth)
            weights = self._given_dataset(depth - 1, examples)
            if weights.shape[PATH_AXIS] > 1:
                weights = weights.take(level.parents, axis=PATH_AXIS)
            if examples or not level.is_example:
                weights = weights * level.chance()
            self._weights[depth, examples] = weights if level.orders is None else weights * level.orders
        return self._weights[depth, examples]
