"""The randomness of a case: what enumerating it and sampling it have in common.

Given the counts, each observed example is a pick from a pile without replacement. The positions of a
random dataset are one pile, each shuffled epoch is another, and each independent draw has its own.
"""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from boundcheck.kernel.expressions import Sampling
from boundcheck.solvers.arrays import NUMBER_AXES, Array
from boundcheck.solvers.floats.datasets import Datasets, OutcomeLimit
from boundcheck.solvers.floats.values import Numeric

Pile: TypeAlias = Literal["iid", "shuffle", "positions"]


@dataclass(frozen=True)
class Counted:
    """How often each branch came up in a batch, along the first axis."""

    times: Array


class Draws(ABC):
    """The draws that both runs share, on the one source of data that a problem has."""

    only_counts = False
    """Whether the draws are followed only to count their sides."""

    def __init__(self, limit: OutcomeLimit) -> None:
        self.limit = limit
        self.datasets: Datasets | None = None
        self.planned = 0
        """Roughly how many examples or tosses the run will ask for."""
        self._picks: dict[Pile, list[Array]] = {}
        self._coins: dict[Hashable, Array] = {}
        self._slots: dict[int, int] = {}
        self._varying_slots: list[tuple[Array, Array]] = []

    def use(self, datasets: Datasets) -> Datasets:
        self.datasets = datasets
        return datasets

    def batch(self, sampling: Sampling, step: int, size: int) -> list[Array] | Counted:
        """The branches of one update's examples."""
        assert self.datasets is not None
        indices = range(step * size, (step + 1) * size)
        if sampling == "cyclic":
            return [self.at(index % self.datasets.size) for index in indices]
        return [self._pick(sampling, index) for index in indices]

    def at(self, position: Numeric) -> Array:
        """The branch at a position of the dataset."""
        assert self.datasets is not None
        position = np.array(position, dtype=np.int64, ndmin=NUMBER_AXES)
        if (branch := self.datasets.branch_at(position)) is not None:
            return branch
        first, *others = np.unique(slots := self._slot(position)).tolist()
        branch = self._pick("positions", first)
        for slot in others:
            branch = np.where(*self.align(slots == slot, self._pick("positions", slot), branch))
        return branch

    def _slot(self, position: Array) -> Array:
        """How many other positions were read before this one first was. In a random order nothing else
        tells positions apart, so S[i] costs one pick even where i differs between cases or outcomes."""
        if not self._varying_slots and (position == position.flat[0]).all():
            return np.array(
                self._slots.setdefault(int(position.flat[0]), len(self._slots)), ndmin=NUMBER_AXES
            )
        known = [tuple(np.array(each, ndmin=NUMBER_AXES) for each in read) for read in self._slots.items()]
        unused = found = np.full((1,) * NUMBER_AXES, -1)
        for earlier, slot in (*known, *self._varying_slots):
            position, earlier, slot, found, unused = self.align(position, earlier, slot, found, unused)
            found, unused = np.where(position == earlier, slot, found), np.maximum(unused, slot)
        found = np.where(found < 0, unused + 1, found) + 0 * position
        self._varying_slots.append((position, found))
        return np.asarray(found)

    def _pick(self, pile: Pile, index: int) -> Array:
        picks = self._picks.setdefault(pile, [])
        while len(picks) <= index:
            picks.append(self._draw_example(pile, len(picks)))
        return picks[index]

    def picked(self, key: Hashable) -> Array:
        """The branch at a uniform position, whatever else is drawn."""
        if key not in self._coins:
            self._coins[key] = self._draw_example("iid", 0)
        return self._coins[key]

    def coin(self, key: Hashable, chances: Sequence[Array] | Array) -> Array:
        """The index of the side that came up. The same key gives the same toss."""
        if key not in self._coins:
            self._coins[key] = self._toss(chances)
        return self._coins[key]

    def _positions_left(self, pile: Pile, index: int, tallies: Array) -> tuple[Array, Array]:
        """For each branch, the positions that pick number `index` can land on; and their total."""
        assert self.datasets is not None
        positions, size = self.datasets.shared, self.datasets.size
        if self.datasets.removed is not None:
            positions = np.concatenate([positions, np.ones_like(positions[:1])])
        if pile == "iid":
            return positions, size
        # Every finished epoch has used each position once.
        return np.maximum((index // size + 1) * positions - tallies, 0), size - index % size

    @abstractmethod
    def _draw_example(self, pile: Pile, index: int) -> Array: ...

    @abstractmethod
    def _toss(self, chances: Sequence[Array] | Array) -> Array: ...

    @abstractmethod
    def normal(self, key: Hashable, dimension: int) -> Array: ...

    @abstractmethod
    def align(self, *values: Array) -> Sequence[Array]:
        """The values, all listed at the deepest level among them."""

    @abstractmethod
    def weights(self, shape: tuple[int, ...]) -> tuple[Array, tuple[int, ...]]:
        """The probabilities of the outcomes of such a value, and the axes along which they add up to 1."""
