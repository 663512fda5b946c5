"""The random draws of an algorithm: what enumerating them and sampling them have in common."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np

from boundcheck.learning.datasets import Datasets
from boundcheck.solvers.arrays import Array, Backend

SAMPLINGS = ("iid", "shuffle", "cyclic")


@dataclass(frozen=True)
class Counted:
    """How often each branch came up in a batch, along the first axis."""

    times: Array


class Draws(ABC):
    """The draws that both runs share. An example is drawn as a branch: the index of a loss, or one past
    the last for the position where a pair differs."""

    def __init__(self, backend: Backend, datasets: Datasets | None, sampling: str, limit: int) -> None:
        self.backend, self.datasets, self.sampling, self.limit = backend, datasets, sampling, limit
        self._examples: list[Array] = []
        self._coins: dict[Hashable, Array] = {}

    def example(self, index: int) -> Array:
        while len(self._examples) <= index:
            draw = self._in_order if self.sampling == "cyclic" else self._draw_example
            self._examples.append(draw(len(self._examples)))
        return self._examples[index]

    def batch(self, step: int, size: int) -> list[Array] | Counted:
        """The branches of one update's examples."""
        return [self.example(step * size + offset) for offset in range(size)]

    def coin(self, key: Hashable, chances: Sequence[Array]) -> Array:
        """The index of the side that came up. The same key gives the same toss."""
        if key not in self._coins:
            self._coins[key] = self._toss(chances)
        return self._coins[key]

    def _in_order(self, index: int) -> Array:
        assert self.datasets is not None
        return np.asarray((np.cumsum(self.datasets.shared, axis=0) <= index % self.datasets.size).sum(axis=0))

    def _positions_left(self, index: int, tallies: Array) -> tuple[Array, Array]:
        """For each branch, the positions that draw number `index` can land on; and their total."""
        assert self.datasets is not None
        positions, size = self.datasets.shared, self.datasets.size
        if self.datasets.removed is not None:
            positions = np.concatenate([positions, np.ones_like(positions[:1])])
        if self.sampling == "iid":
            return positions, size
        # Every finished epoch has used each position once.
        return np.maximum((index // size + 1) * positions - tallies, 0), size - index % size

    @abstractmethod
    def _draw_example(self, index: int) -> Array: ...

    @abstractmethod
    def _toss(self, chances: Sequence[Array]) -> Array: ...

    @abstractmethod
    def normal(self, key: Hashable, dimension: int) -> Array: ...

    @abstractmethod
    def align(self, *values: Array) -> Sequence[Array]:
        """The values, all listed at the deepest level among them."""

    @abstractmethod
    def weights(self, value: Array) -> tuple[Array, tuple[int, ...]]:
        """The probabilities of the value's outcomes, and the axes along which they add up to 1."""
