"""Bounds on delta and epsilon after several releases, for pairs that have no closed form for them."""

import math
from functools import lru_cache
from typing import Protocol

import numpy as np
from flint import arb, ctx

from boundcheck.kernel.privacy.bounds import Parameter, Question, ThresholdEvent, upper_end
from boundcheck.kernel.privacy.cells import LEFT_DEPTH, Atom, Masses
from boundcheck.kernel.privacy.convolution import MergedLoss, SpreadLoss

_CELLS = (512, 2048, 8192)
_MANY_TIMES = 2**27
_CELL_BITS = 256
# What the convolutions can represent. Outside it the bounds come from closed forms and Renyi divergences.
_SMALLEST_DELTA, _MOST_TIMES, _LARGEST_SHIFT, _SMALLEST_LOSS = 1e-160, 10**15, 1e5, 1e-25
_ORDERS = [1 + 2 ** (power / 2) for power in range(-30, 60)]


class Mergeable(Protocol):
    def __hash__(self) -> int: ...

    def fits(self) -> bool: ...

    def merged(self, count: int, depth: float) -> list[Masses]:
        """About `count` cells that cover every output, the last `depth` standard deviations out."""


class Spreadable(Protocol):
    def __hash__(self) -> int: ...

    def fits(self) -> bool: ...

    def spread(self, count: int, depth: float) -> tuple[list[Atom], arb]:
        """Atoms that dominate the pair, and the mass at infinite loss."""

    def renyi_above(self, order: arb, level: int) -> arb: ...


def fits(shift: Parameter, rate: Parameter = 1) -> bool:
    """Whether floats can hold the losses of one release."""
    return shift < _LARGEST_SHIFT and rate * min(shift, 1) > _SMALLEST_LOSS


def events(pair: Mergeable, times: int, question: Question) -> list[ThresholdEvent]:
    """The best event on the summed loss, if there is a sum and it can be computed."""
    if not (1 < times <= _MOST_TIMES and pair.fits()):
        return []
    total = _merged(pair, times, *_grid(times, question))
    return [(total.at_epsilon if question.wants_delta else total.at_delta)(question.argument)]


def upper(pair: Spreadable, times: int, question: Question) -> arb:
    if not (times <= _MOST_TIMES and pair.fits()):
        return _chernoff(pair, times, question)
    total = _spread(pair, times, *_grid(times, question))
    high = (total.delta if question.wants_delta else total.epsilon)(question.argument)
    return min(high, _chernoff(pair, times, question)) if question.rough_delta < _SMALLEST_DELTA else high


def _chernoff(pair: Spreadable, times: int, question: Question) -> arb:
    def bound(order: float, divergence: arb) -> arb:
        if question.wants_delta:
            return upper_end(((arb(order) - 1) * (divergence - question.argument)).exp())
        return upper_end(divergence - question.argument.log() / (arb(order) - 1))

    with ctx.workprec(question.numerical_bits()):
        best = min(_ORDERS, key=lambda order: bound(order, arb(question.rough_renyi(order))))
        return bound(best, times * upper_end(pair.renyi_above(arb(best), 0)))


def _grid(times: int, question: Question) -> tuple[int, float, float]:
    """The number of cells, the tail mass given up at each step, and the deviations that hold the rest."""
    # Rounding grows with cells * times, so over very many releases the finest grid gains nothing.
    count = _CELLS[question.level if times < _MANY_TIMES else min(question.level, 1)]
    negligible = 10.0 ** math.floor(math.log10(max(question.rough_delta, _SMALLEST_DELTA))) / count**2
    return count, negligible, max(LEFT_DEPTH, math.sqrt(2 * (math.log(times) - math.log(negligible))))


@lru_cache(maxsize=32)
def _merged(pair: Mergeable, times: int, count: int, negligible: float, depth: float) -> MergedLoss:
    with ctx.workprec(_CELL_BITS), np.errstate(under="ignore"):
        return MergedLoss.of(pair.merged(count, depth)).power(times, count, negligible)


@lru_cache(maxsize=32)
def _spread(pair: Spreadable, times: int, count: int, negligible: float, depth: float) -> SpreadLoss:
    with ctx.workprec(_CELL_BITS), np.errstate(under="ignore"):
        return SpreadLoss.of(*pair.spread(count, depth)).power(times, count, negligible)
