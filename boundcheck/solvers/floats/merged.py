"""The randomness of a long run, enumerated with equal states merged after each update, as the kernel does.

With linear losses and a constant step, T updates have T + 1 outcomes, where their tree has 2^T.
"""

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from boundcheck.kernel import expressions as e
from boundcheck.kernel import limits
from boundcheck.kernel.chains import merged_runs
from boundcheck.kernel.problem import Problem
from boundcheck.solvers.arrays import PATH_AXIS, Array
from boundcheck.solvers.floats.datasets import Population
from boundcheck.solvers.floats.enumerated import Enumerated, TreeLevel
from boundcheck.solvers.floats.values import FloatElement

# Sums of the same terms in another order differ by rounding.
_SAME_STATE = 2e-14
_UPDATES_FOR_AN_OUTCOME = 4


@lru_cache(maxsize=64)
def mergeable_runs(problem: Problem) -> tuple[e.Recurrence, ...]:
    """The runs of a claim that reads nothing random of them but their last states."""
    over_outcomes = (
        part for part in problem.parts if isinstance(part, e.Expectation | e.Worst | e.Law | e.Joint)
    )
    return merged_runs(arg for part in over_outcomes for arg in part.args if arg.random)


class Merged(Enumerated):
    _visited = 0
    """The outcomes of all the updates so far. The time of exact arithmetic goes by this."""

    @property
    def has_drawn(self) -> bool:
        return bool(self._levels)

    def merge(self, histories: Sequence[list[FloatElement]]) -> None:
        """Makes one outcome of those on which the last entries agree. Earlier random entries are lost."""
        states = [history[-1] for history in histories]
        if not all(isinstance(state, np.ndarray | int) for state in states):
            return
        self._visited += self._size
        limits.require_few_outcomes(self._visited // _UPDATES_FOR_AN_OUTCOME, self.limit.limit)
        random = [
            history for history in histories if getattr(history[-1], "shape", ())[PATH_AXIS:][:1] > (1,)
        ]
        nodes = np.arange(self._size).reshape(1, 1, -1, 1)
        *values, _ = self.align(*(np.asarray(history[-1]) for history in random), nodes)
        piles = {pile: tallies for pile, tallies in self._tallies.items() if pile != "iid"}
        order, starts = _equal_outcomes([*values, *(each[..., None] for each in piles.values())], self._size)
        chances, _ = self.align(self._given_dataset(len(self._levels), examples=True), nodes)
        chances = np.add.reduceat(chances.take(order, axis=PATH_AXIS), starts, axis=PATH_AXIS)
        kept = order[starts]
        for history, value in zip(random, values, strict=True):
            history[-2:-1] = [np.full((1,) * value.ndim, math.nan)] * (len(history) > 1)
            history[-1] = value.take(kept, axis=PATH_AXIS)
        self._tallies = {pile: tallies.take(kept, axis=1) for pile, tallies in piles.items()}
        merged = TreeLevel(np.zeros(len(kept), dtype=np.int64), lambda: chances, True, self._tallies, None)
        self._levels = [merged] * (len(kept) > 1)
        self._depths = {1: 0, len(kept): len(self._levels)}
        self._ancestors, self._weights = {}, {}

    def _without_dataset(self, depth: int, population: Population) -> Array | None:
        return None if self._visited else super()._without_dataset(depth, population)


def _equal_outcomes(values: Sequence[Array], outcomes: int) -> tuple[Array, Array]:
    """An order in which outcomes that agree in every case of the batch stand together, and where each
    group starts."""
    rows = np.concatenate(
        [np.zeros((1, outcomes)), *(each.swapaxes(PATH_AXIS, -1).reshape(-1, outcomes) for each in values)]
    )
    is_finite = np.isfinite(rows)
    scales = np.abs(rows).max(axis=1, keepdims=True, where=is_finite, initial=math.ulp(0))
    rows = rows / scales if is_finite.all() else np.nan_to_num(rows / scales, nan=2, posinf=3, neginf=-3)
    keys = np.sin(np.arange(1, len(rows) + 1) ** 2) @ rows
    order = np.argsort(keys, kind="stable")
    return order, np.flatnonzero(np.diff(keys[order], prepend=-np.inf) > _SAME_STATE * math.sqrt(len(rows)))
