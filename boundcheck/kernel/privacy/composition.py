"""Bounds on several releases that have no closed form, from the distribution of their summed loss."""

import math
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, lru_cache
from itertools import groupby
from typing import NamedTuple

import numpy as np
from flint import arb, ctx

from boundcheck.kernel.privacy import adaptive, base
from boundcheck.kernel.privacy.base import Product, Repetition, has_choice
from boundcheck.kernel.privacy.bounds import PrivacyQuestion, ThresholdEvent, high_end, upper_end
from boundcheck.kernel.privacy.cells import LEFT_DEPTH
from boundcheck.kernel.privacy.convolution import MergedLoss, SpreadLoss

_CELLS = (128, 512, 2048, 8192)
_MANY_TIMES, _MANY_PARTS = 2**27, 16
_CELL_BITS = 192
# What the convolutions can represent. Outside it the bounds come from closed forms and Renyi divergences.
_SMALLEST_DELTA, _MOST_TIMES, _LARGEST_LEAK = 1e-160, 10**15, 0.99
_ORDERS = [1 + 2 ** (power / 2) for power in range(-30, 60)]


class _Grid(NamedTuple):
    cells: int
    negligible: float
    """The tail mass given up at each step."""
    depth: float
    """The standard deviations that hold the rest."""


def events(product: Product, question: PrivacyQuestion) -> list[ThresholdEvent]:
    """The best events on the summed loss. Leaving out a release that does not fit only lowers them."""
    product = tuple(part for part in product if part.pair.fits())
    if not (product and _fits(product)):
        return []
    if starts := _starts(product, question):
        return [
            replace(event, swapped=event.swapped != bool(index))
            for index, start in enumerate(starts)
            for event in events(start, question)
        ]
    grid, found = _grid(product, question), []
    if _adapts(product, question):
        stages = [
            adaptive.Alternatives([_merged((Repetition(order, 1),), grid, times) for order in orders], times)
            if orders
            else adaptive.Alternatives([_merged(run, grid)], 1)
            for run, orders, times in _stages(product)
        ]
        found = adaptive.events(stages, question)
        if found:
            return found
    return found + [
        replace(event, swapped=event.swapped != bool(side))
        for side in range(max(len(pair.orders()) for pair, _ in product))
        for event in _merged(tuple(Repetition(pair.orders()[-side], n) for pair, n in product), grid).events(
            question
        )
    ]


def upper(product: Product, question: PrivacyQuestion) -> arb:
    if not _fits(product):
        return _chernoff(product, question)
    if starts := _starts(product, question):
        return max(upper(start, question) for start in starts)
    grid = _grid(product, question)
    if _adapts(product, question):
        stages = [
            adaptive.Alternatives([_spread((Repetition(order, 1),), grid, times) for order in orders], times)
            if orders
            else adaptive.Alternatives([_spread(run, grid)], 1)
            for run, orders, times in _stages(product)
        ]
        high = adaptive.upper(stages, question)
    else:
        high = _spread(product, grid).upper(question)
    return min(high, _chernoff(product, question)) if question.rough_delta < _SMALLEST_DELTA else high


def _starts(product: Product, question: PrivacyQuestion) -> list[Product]:
    """A test may toss a coin, but not for the order of the first release: a trade-off takes each apart."""
    (pair, times), *rest = product
    if not (question.wants_power and has_choice(pair)):
        return []
    return [
        (Repetition(order, 1), *[Repetition(pair, times - 1)] * (times > 1), *rest) for order in pair.orders()
    ]


def _fits(product: Product) -> bool:
    is_short = sum(times for _, times in product) <= _MOST_TIMES
    return (
        is_short and all(pair.fits() for pair, _ in product) and high_end(base.leak(product)) < _LARGEST_LEAK
    )


def _adapts(product: Product, question: PrivacyQuestion) -> bool:
    """Whether some release has a choice of order, and following each choice costs little enough."""
    choices = [(len(pair.orders()) * len(pair.merged(0, 0)), n) for pair, n in product if has_choice(pair)]
    return bool(choices) and adaptive.is_affordable(choices, len(product) - len(choices), question.level)


def _stages(product: Product) -> Iterator[tuple[Product, tuple[base.OutputPair, ...], int]]:
    """Each run of releases that have no choice, or the orders of one that has, and how often it is made."""
    for chooses, group in groupby(product, lambda part: has_choice(part.pair)):
        run = tuple(group)
        yield from [((), pair.orders(), times) for pair, times in run] if chooses else [(run, (), 1)]


def _chernoff(product: Product, question: PrivacyQuestion) -> arb:
    def bound(order: float, divergence: arb) -> arb:
        excess = arb(order) - 1
        if question.wants_delta:
            return upper_end((excess * (divergence - question.argument)).exp())
        if question.wants_power:
            return upper_end((excess / order * (divergence + question.argument.log())).exp())
        return upper_end(divergence - question.argument.log() / excess)

    with ctx.workprec(question.numerical_bits()):
        rough = cache(lambda index: bound(_ORDERS[index], arb(question.rough_renyi(_ORDERS[index]))))
        # The bound falls and then rises with the order.
        best = _ORDERS[bisect_left(range(len(_ORDERS) - 1), True, key=lambda i: rough(i + 1) >= rough(i))]
        each = (times * upper_end(pair.renyi_above(arb(best), 1)) for pair, times in product)
        return bound(best, sum(each, arb(0)))


def _grid(product: Product, question: PrivacyQuestion) -> _Grid:
    # Over very many releases rounding outgrows what the finest grid gains, and over many parts time does.
    times = sum(times for _, times in product)
    is_long = times >= _MANY_TIMES or len(product) > _MANY_PARTS
    cells = _CELLS[min(question.level, 2) if is_long else question.level]
    negligible = 10.0 ** math.floor(math.log10(max(question.rough_delta, _SMALLEST_DELTA))) / cells**2
    return _Grid(cells, negligible, max(LEFT_DEPTH, math.sqrt(2 * (math.log(times) - math.log(negligible)))))


@lru_cache(maxsize=32)
def _merged(product: Product, grid: _Grid, copies: int = 1) -> MergedLoss:
    with ctx.workprec(_CELL_BITS), np.errstate(under="ignore"):
        parts = [(MergedLoss.of(pair.merged(grid.cells, grid.depth)), times) for pair, times in product]
        return MergedLoss.total(parts, grid.cells, grid.negligible, copies)


@lru_cache(maxsize=32)
def _spread(product: Product, grid: _Grid, copies: int = 1) -> SpreadLoss:
    with ctx.workprec(_CELL_BITS), np.errstate(under="ignore"):
        parts = [(SpreadLoss.of(*pair.spread(grid.cells, grid.depth)), times) for pair, times in product]
        return SpreadLoss.total(parts, grid.cells, grid.negligible, copies)
