"""How many outcomes a case has, found by following one run and counting the sides of each draw."""

import math
from collections.abc import Sequence

import numpy as np

from boundcheck.errors import TooLargeError
from boundcheck.kernel.expressions import Expr, Joint
from boundcheck.solvers.arrays import Array
from boundcheck.solvers.batch import Batch
from boundcheck.solvers.floats.datasets import Datasets, OutcomeLimit, Population, number_of_datasets
from boundcheck.solvers.floats.draws import Pile
from boundcheck.solvers.floats.evaluator import FloatEvaluator
from boundcheck.solvers.floats.options import FloatOptions, MonteCarlo
from boundcheck.solvers.floats.sampled import Sampled

COUNTLESS = 1e12
_PLAN, _WORK = MonteCarlo(4, (0,)), 200_000
# Counts are listed in one go, so each costs less than a path does.
_COUNTS_FOR_AN_OUTCOME, _MANY_SIDES = 1.25, 256


class _Counted(Sampled):
    only_counts = True

    def __init__(self, limit: OutcomeLimit, least_sides: int) -> None:
        super().__init__(limit, _PLAN)
        self.paths, self._is_population, self._least_sides = 1.0, False, least_sides

    def _branch(self, sides: float) -> None:
        self.paths *= min(sides, COUNTLESS)
        if self.paths >= COUNTLESS:
            raise TooLargeError("countless outcomes")

    def use(self, datasets: Datasets) -> Datasets:
        self._is_population = isinstance(datasets, Population)
        return super().use(datasets)

    def _draw_example(self, pile: Pile, index: int) -> Array:
        assert self.datasets is not None
        shared = self.datasets.shared
        held = shared.reshape(len(shared), -1).any(axis=1) | self._is_population
        sides = int(held.sum()) + (self.datasets.removed is not None)
        self._branch(max(sides, self._least_sides) if self._is_population else sides)
        return super()._draw_example(pile, index)

    def _toss(self, chances: Sequence[Array] | Array) -> Array:
        self._branch(len(chances) / (_COUNTS_FOR_AN_OUTCOME if len(chances) > _MANY_SIDES else 1))
        return super()._toss(chances)

    def counts(self, size: int, chances: Array) -> Array:
        self._branch(min(number_of_datasets(size, len(chances)), 2**62) / _COUNTS_FOR_AN_OUTCOME)
        return super().counts(size, chances)


class _Census(FloatEvaluator):
    def __init__(
        self, batch: Batch, counted: list[_Counted], least_sides: int, pairs: Datasets | None = None
    ) -> None:
        super().__init__(batch, FloatOptions(work=_WORK, sampling=_PLAN), pairs)
        self.draws, self._counted = (draws := _Counted(self.limit, least_sides)), counted
        self._least_sides = least_sides
        counted.append(draws)

    def on_pairs(self, pairs: Datasets) -> FloatEvaluator:
        return _Census(self.batch, self._counted, self._least_sides, pairs)


@np.errstate(all="ignore")
def number_of_paths(batch: Batch, formulas: Sequence[Expr]) -> float:
    counted: list[_Counted] = []
    # A joint law reads a sample entry by entry. With one loss, that is as slow as with two.
    census = _Census(batch, counted, least_sides=1 + any(Joint in formula.forms for formula in formulas))
    try:
        for formula in formulas:
            census.value(formula)
    except TooLargeError:
        return COUNTLESS
    return math.floor(max(each.paths for each in counted))
