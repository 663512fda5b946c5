"""The randomness of a case, enumerated: a tree that grows by one level for each draw.

A value lists its outcomes along the path axis, at the level of the last draw that it depends on. So an
early iterate stays short, and a draw that nothing reads is never made.
"""

import math
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass

import numpy as np

from boundcheck.errors import TooLargeError
from boundcheck.kernel.expressions import Sampling
from boundcheck.solvers.arrays import DATASET_AXIS, NUMBER_AXES, PATH_AXIS, SWAP_AXIS, Array
from boundcheck.solvers.floats.datasets import (
    OutcomeLimit,
    Pairs,
    Population,
    compositions,
    number_of_datasets,
)
from boundcheck.solvers.floats.draws import Counted, Draws, Pile

# Beyond these, the numbers of ways to order the draws leave the range of a float.
_LARGEST_COUNTED_BATCH, _MOST_INTEGRATED_DRAWS = 500, 100
_NO_TALLIES = np.zeros((1, 1), dtype=np.int64)


@dataclass(frozen=True)
class TreeLevel:
    parents: Array
    chance: Callable[[], Array]
    """Of each node, given its parent and the dataset."""
    is_example: bool
    tallies: dict[Pile, Array]
    orders: Array | None
    """For a counted batch: how many sequences of draws each node stands for."""


class Enumerated(Draws):
    def __init__(self, limit: OutcomeLimit) -> None:
        super().__init__(limit)
        self._levels: list[TreeLevel] = []
        self._tosses_read_data = False
        self._batches: dict[int, Counted] = {}
        # Every node has a child, so a level is known by its size.
        self._depths = {1: 0}
        self._tallies: dict[Pile, Array] = {}
        """How often each node has picked each branch."""
        self._ancestors: dict[tuple[int, int], Array] = {}
        self._weights: dict[tuple[int, bool], Array] = {}

    @property
    def _size(self) -> int:
        return len(self._levels[-1].parents) if self._levels else 1

    def batch(self, sampling: Sampling, step: int, size: int) -> list[Array] | Counted:
        """With replacement the order in a batch does not matter, and leaving it out saves most outcomes."""
        if size == 1 or sampling != "iid":
            return super().batch(sampling, step, size)
        if step not in self._batches:
            self._batches[step] = self._draw_batch(size)
        return self._batches[step]

    def _draw_batch(self, size: int) -> Counted:
        possible = self._possible_branches("iid", 0, _NO_TALLIES)[:, 0]
        self.limit.require(self._size * number_of_datasets(size, int(possible.sum())), len(possible))
        if size > _LARGEST_COUNTED_BATCH and possible.sum() > 1:
            raise TooLargeError(
                f"a batch is over the limit of {_LARGEST_COUNTED_BATCH} draws whose outcomes can be listed. "
                "Use a smaller batch."
            )
        splits = compositions(size, int(possible.sum()))
        times = np.zeros((len(possible), splits.shape[1]), dtype=np.int64)
        times[possible] = splits
        parents, chosen = self._children(np.ones((splits.shape[1], 1), dtype=bool))
        if len(parents) == self._size:
            return Counted(times[:, None, None, :, None])
        orders = [math.factorial(size) / math.prod(map(math.factorial, split)) for split in splits.T.tolist()]

        def chance() -> Array:
            left, total = self._positions_left("iid", 0, _NO_TALLIES)
            powers = (left / total) ** times[:, None, None, :, None]
            return np.asarray(powers.prod(axis=0).take(chosen, axis=PATH_AXIS))

        picked = times.take(chosen, axis=1)
        self._grow(parents, chance, "iid", lambda: picked, np.take(orders, chosen).reshape(1, 1, -1, 1))
        return Counted(picked[:, None, None, :, None])

    def _possible_branches(self, pile: Pile, index: int, tallies: Array) -> Array:
        datasets = self.datasets
        if isinstance(datasets, Population) and (pile == "iid" or index < datasets.n):
            return np.reshape(datasets.support, (-1, 1))
        return np.asarray(self._positions_left(pile, index, tallies)[0].max(axis=(1, 2, 4)) > 0)

    def _draw_example(self, pile: Pile, index: int) -> Array:
        tallies = self._tallies.get(pile, _NO_TALLIES)[:, None, None, :, None]
        possible = self._possible_branches(pile, index, tallies)
        parents, branches = self._children(possible, len(possible))

        def chance() -> Array:
            left, total = self._positions_left(pile, index, tallies)
            if left.shape[PATH_AXIS] == 1:
                return np.moveaxis((left / total)[:, :, :, 0], 0, PATH_AXIS).take(branches, axis=PATH_AXIS)
            return np.asarray(np.moveaxis(left[branches, :, :, parents], 0, PATH_AXIS) / total)

        self._grow(parents, chance, pile, lambda: np.arange(len(possible))[:, None] == branches)
        return _along_paths(branches)

    def _toss(self, chances: Sequence[Array] | Array) -> Array:
        by_side = chances if isinstance(chances, np.ndarray) else np.array(np.broadcast_arrays(*chances))
        if by_side.shape[PATH_AXIS] > 1:
            by_side, _ = self.align(by_side, np.empty((1, 1, self._size, 1)))
        self._tosses_read_data |= by_side.shape[DATASET_AXIS] > 1
        parents, sides = self._children(np.asarray((by_side > 0).any(axis=(1, 2, 4))))
        rows = parents * (by_side.shape[PATH_AXIS] > 1)
        self._grow(parents, lambda: np.moveaxis(by_side[sides, :, :, rows], 0, PATH_AXIS))
        return _along_paths(sides)

    def _children(self, possible: Array, losses: int = 1) -> tuple[Array, Array]:
        children = int(possible.sum()) * (self._size // possible.shape[1])
        self.limit.require(children, max([losses, *map(len, self._tallies.values())]))
        if possible.shape[1] == 1:
            return np.arange(self._size).repeat(possible.sum()), np.tile(np.flatnonzero(possible), self._size)
        parents, branches = np.nonzero(possible.T)
        return parents, branches

    def _grow(
        self,
        parents: Array,
        chance: Callable[[], Array],
        pile: Pile | None = None,
        gains: Callable[[], Array | int] = int,
        orders: Array | None = None,
    ) -> None:
        self._tallies = {each: tallies.take(parents, axis=1) for each, tallies in self._tallies.items()}
        # Independent draws from a given dataset do not care what came before.
        if pile and (pile != "iid" or isinstance(self.datasets, Population)):
            self._tallies[pile] = self._tallies.get(pile, _NO_TALLIES) + gains()
        if len(parents) > self._size:
            self._levels.append(TreeLevel(parents, chance, pile is not None, self._tallies, orders))
            self._depths[len(parents)] = len(self._levels)

    def normal(self, key: Hashable, dimension: int) -> Array:
        raise TooLargeError("normal() has infinitely many outcomes, so it can only be sampled.")

    def align(self, *values: Array) -> Sequence[Array]:
        if not self._levels:
            return values
        sizes = [value.shape[PATH_AXIS] for value in values]
        deepest = max(sizes)
        if deepest == 1:
            return values
        if isinstance(self.datasets, Population | Pairs):
            datasets, swaps = (max(each.shape[axis] for each in values) for axis in (DATASET_AXIS, SWAP_AXIS))
            self.limit.require(datasets * swaps * deepest)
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

    def weights(self, shape: tuple[int, ...]) -> tuple[Array, tuple[int, ...]]:
        depth, datasets = self._depths[shape[PATH_AXIS]], self.datasets
        if not isinstance(datasets, Population):
            return self._given_dataset(depth, examples=True), (PATH_AXIS,)
        if shape[DATASET_AXIS] == 1 and (chances := self._without_dataset(depth, datasets)) is not None:
            return chances * self._given_dataset(depth, examples=False), (PATH_AXIS,)
        self.limit.require(shape[PATH_AXIS] * datasets.shared.shape[DATASET_AXIS])
        joint = self._given_dataset(depth, examples=True) * datasets.weights
        if shape[DATASET_AXIS] == 1:
            return joint.sum(axis=DATASET_AXIS, keepdims=True), (PATH_AXIS,)
        return joint, (DATASET_AXIS, PATH_AXIS)

    def _without_dataset(self, depth: int, population: Population) -> Array | None:
        """The chance of each path's examples, where it can be had without listing the datasets."""
        tallies = self._levels[depth - 1].tallies if depth else {}
        picks = {pile: int(each[:, 0].sum()) for pile, each in tallies.items()}
        if self._tosses_read_data or {"iid", "shuffle"} <= tallies.keys():
            return None
        if not tallies or population.support.sum() == 1:
            return np.ones((1,) * NUMBER_AXES)
        if picks.get("shuffle", 0) > population.n:
            return None
        if len(tallies) == 1 and "iid" not in tallies:
            # One pile sees each position once, so its losses are independent.
            (only,) = tallies.values()
            return np.asarray((population.probs ** only[:, None, None, :, None]).prod(axis=0))
        if sum(picks.values()) > _MOST_INTEGRATED_DRAWS:
            return None
        pile: Pile = "iid" if "iid" in tallies else "shuffle"
        return population.path_probabilities(
            tallies.get("positions", _NO_TALLIES), tallies[pile], pile == "iid"
        )

    def _given_dataset(self, depth: int, examples: bool) -> Array:
        if depth == 0:
            return np.ones((1,) * NUMBER_AXES)
        if (depth, examples) not in self._weights:
            level = self._levels[depth - 1]
            if examples and level.is_example and isinstance(self.datasets, Pairs):
                self.limit.require(len(level.parents) * self.datasets.number)
            weights = self._given_dataset(depth - 1, examples)
            if weights.shape[PATH_AXIS] > 1:
                weights = weights.take(level.parents, axis=PATH_AXIS)
            if examples or not level.is_example:
                weights = weights * level.chance()
            self._weights[depth, examples] = weights if level.orders is None else weights * level.orders
        return self._weights[depth, examples]


def _along_paths(choices: Array) -> Array:
    is_certain = choices[0] == choices[-1] and (choices == choices[0]).all()
    return (choices[:1] if is_certain else choices).reshape(1, 1, -1, 1)
