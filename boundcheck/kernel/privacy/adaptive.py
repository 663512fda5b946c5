"""Compositions in which a release may take either order, chosen after the earlier outputs are seen.

Working back from the last release, delta(eps) becomes the larger over the orders of the mean of
delta(eps - loss). That is carried out on one grid of eps, in positive floats as in `convolution`.
"""

import math
from collections.abc import Sequence
from itertools import combinations
from typing import Generic, NamedTuple, TypeVar

import numpy as np
from flint import arb

from boundcheck.kernel.privacy.bounds import PrivacyQuestion, ThresholdEvent, not_negative, upper_end
from boundcheck.kernel.privacy.convolution import SMALLEST_MASS, UNDERFLOW, Floats, MergedLoss, SpreadLoss

_Loss = TypeVar("_Loss", MergedLoss, SpreadLoss)
_POINTS = (512, 2048, 8192, 32768)
"""On each side of eps = 0."""
_MOST_SHIFTS = (400, 12_000, 12_000, 12_000)
_ROUNDING, _WIDEST_SPACING = 2.0**-52, 16


class Alternatives(NamedTuple, Generic[_Loss]):
    options: Sequence[_Loss]
    times: int


def is_affordable(choices: Sequence[tuple[int, int]], others: int, level: int) -> bool:
    """From the number of outputs and of releases of each part that has a choice."""
    shifts = sum(min(outputs, _POINTS[level]) * times for outputs, times in choices)
    return shifts + 100 * min(others, len(choices) + 1) <= _MOST_SHIFTS[level]


def upper(stages: Sequence[Alternatives[SpreadLoss]], question: PrivacyQuestion) -> arb:
    spacing, side = _spacing(stages, question)
    grid, slack = spacing * np.arange(-side, side + 1), 1e-10
    curve = -np.expm1(np.minimum(grid, 0))
    # Left of the grid, delta lies below its chord in exp(eps) to the value 1 at 0.
    gaps = spacing * np.arange(-side - 1, 0)
    for options, times in reversed(stages):
        grids = [option.on_grid(np.ones(len(option.losses), bool), spacing) for option in options]
        for _ in range(times):
            padded = np.concatenate(
                (np.exp(gaps) * curve[0] - np.expm1(gaps), curve, [curve[-1]] * (side + 1))
            )
            means = (_shifted(padded, each.start, each.rows[0], side) for each in grids)
            curve = np.max([mean + each.infinite for mean, each in zip(means, options, strict=True)], axis=0)
            curve += UNDERFLOW
        roundings = max(each.roundings + each.rows.size + 800 for each in grids)
        slack += times * (max(option.slack for option in options) + roundings * _ROUNDING + 1e-10)
    if question.wants_power:
        with np.errstate(over="ignore"):
            best = int(np.argmin(curve + np.exp(grid) * float(question.argument)))
        return upper_end(arb(curve[best]) * arb(slack).exp() + arb(grid[best]).exp() * question.argument)
    return _between_points(grid[side - 1 :], curve[side - 1 :], arb(slack).exp(), question)


def _between_points(grid: Floats, curve: Floats, inflation: arb, question: PrivacyQuestion) -> arb:
    """Delta is convex in exp(eps), so a chord bounds it. The grid starts one point below 0."""
    given = question.argument
    allowed = (given / inflation).lower()
    if question.wants_delta:
        index = min(int(np.searchsorted(grid, float(given), side="right")), len(grid) - 1)
    else:
        index = 1 + int(np.argmax(curve[1:] < float(allowed) * (1 - 1e-12)))
    left, right, above, below = map(arb, (*grid[index - 1 : index + 1], *curve[index - 1 : index + 1]))
    if question.wants_delta:
        share = ((given - left).expm1() / (right - left).expm1()).min(arb(1))
        return upper_end((above + share * (below - above)) * inflation) if given >= left else arb(1)
    if not below <= allowed:
        return arb.pos_inf()
    share = (above - allowed) / (above - below)
    return max(arb(0), upper_end(left + (share * (right - left).expm1()).log1p() if 0 < share < 1 else right))


def events(stages: Sequence[Alternatives[MergedLoss]], question: PrivacyQuestion) -> list[ThresholdEvent]:
    """For each eps of the grid there is one strategy and event: its P, and its Q times exp(eps)."""
    spacing, side = _spacing(stages, question)
    if spacing > _WIDEST_SPACING:
        return []
    grid, gaps = spacing * np.arange(-side, side + 1), spacing * np.arange(-2 * side - 1, -side)
    first, scaled = (grid < 0) * 1.0, (grid < 0) * np.exp(np.minimum(grid, 0))
    leak, slack, chosen = 0.0, 1e-10, np.zeros(len(grid), int)
    for options, times in reversed(stages):
        grids = [option.shared_on_grid(spacing) for option in options]
        for _ in range(times):
            # Left of the grid the event is every output, and right of it only an impossible one.
            firsts = np.concatenate((np.ones(side + 1), first, np.full(side + 1, leak)))
            seconds = np.concatenate((np.exp(gaps), scaled, np.zeros(side + 1)))
            found = np.array(
                [
                    (
                        _shifted(firsts, each.start, each.rows[0], side) + option.infinite,
                        _shifted(seconds, each.start, each.rows[1], side) + UNDERFLOW,
                    )
                    for each, option in zip(grids, options, strict=True)
                ]
            )
            chosen = np.argmax(found[:, 0] - found[:, 1], axis=0)
            first, scaled = np.take_along_axis(found, chosen[None, None], axis=0)[0]
            leak = max(option.infinite + leak * option.rows[0].sum() for option in options)
        roundings = max(each.roundings + each.rows.size + 800 for each in grids)
        slack += times * (max(option.slack for option in options) + roundings * _ROUNDING + 1e-10)
    given, log_second, inflation = float(question.argument), np.log(scaled) - grid, arb(slack).exp()

    def event(index: int) -> ThresholdEvent:
        low = not_negative((arb(first[index]) / inflation - SMALLEST_MASS).lower())
        high = upper_end(arb(scaled[index]) * inflation * arb(-grid[index]).exp())
        return ThresholdEvent("loss", arb(grid[index]), low, high, swapped=bool(chosen[index]), adapts=True)

    with np.errstate(all="ignore"):
        if question.wants_power:
            # The tangent that bounds the power best touches the curve between two events.
            best = int(np.argmin(first - scaled + np.exp(grid) * given))
            near = [event(index) for index in range(max(best - 3, 0), min(best + 4, len(grid)))]
            return [small.mixed(large, question.argument) for large, small in combinations(near, 2)]
        if question.wants_delta:
            scores = first - np.exp(given + log_second)
        else:
            scores = np.log(first * math.exp(-slack) - given) - log_second
    return [event(int(np.argmax(np.nan_to_num(scores, nan=-np.inf))))]


def _spacing(stages: Sequence[Alternatives[_Loss]], question: PrivacyQuestion) -> tuple[float, int]:
    """A grid that holds every single loss, and by Bernstein's inequality nearly every sum."""
    depth = 8 - math.log(max(question.rough_delta, SMALLEST_MASS))
    mean = variance = total = largest = 0.0
    for options, times in stages:
        own = max(float(np.abs(option.losses).max()) for option in options)
        means = [float(option.rows[0] @ option.losses) for option in options]
        spreads = (each.rows[0] @ (each.losses - m) ** 2 for each, m in zip(options, means, strict=True))
        mean, variance = mean + times * max(map(abs, means)), variance + times * float(max(spreads))
        total, largest = total + times * own, max(largest, own)
    reach = max(min(total, mean + math.sqrt(2 * depth * variance) + depth * largest), largest, 1e-30)
    spacing = 2.0 ** math.ceil(math.log2(reach / _POINTS[question.level]))
    return spacing, math.ceil(1.1 * reach / spacing) + 2


def _shifted(padded: Floats, start: int, weights: Floats, side: int) -> Floats:
    """At each point of the grid, the sum of weights[i] times the value `start + i` points to its left."""
    total = np.zeros(2 * side + 1)
    for index in np.flatnonzero(weights).tolist():
        offset = side + 1 - start - index
        total += weights[index] * padded[offset : offset + len(total)]
    return total
