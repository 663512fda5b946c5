"""Finite laws on floats, and draws from them. A law is an array with its sides in front."""

import math
from collections.abc import Hashable
from typing import cast

import numpy as np

from boundcheck.kernel.expressions import Basic
from boundcheck.solvers import arrays as ops
from boundcheck.solvers.arrays import NUMBER_AXES, Array
from boundcheck.solvers.floats import sequences
from boundcheck.solvers.floats.datasets import compositions, log_factorials, loss_indices, number_of_datasets
from boundcheck.solvers.floats.sampled import Sampled
from boundcheck.solvers.floats.values import Entries, FloatElement, Numeric
from boundcheck.solvers.floats.workspace import Workspace, at_most, lift
from boundcheck.solvers.work import Price

_ROUNDING, _MOST_SAMPLED_COUNTS, _LOG_OF_ZERO = 1e-9, 256, -1e6


def stacked(space: Workspace, entries: Entries[FloatElement]) -> Array:
    """Numbers that stand one by one. An absent one is 0."""
    if isinstance(entries.values, np.ndarray):
        return entries.values
    numbers = cast("Entries[Numeric]", sequences.walked(space, entries))
    present = [value if copies is None else space.masked_product(copies, value) for value, copies in numbers]
    return np.array(np.broadcast_arrays(*space.align(*present or [0])))


def distribution(space: Workspace, weights: Entries[FloatElement]) -> Entries[FloatElement]:
    weights = sequences.one_by_one(space, Basic.NUMBER, weights)
    numbers = stacked(space, weights)
    total = numbers.sum(axis=0)
    is_valid = (abs(total - 1) <= _ROUNDING) & (numbers.min(axis=0) >= -1e-15)
    chances = np.where(is_valid, np.maximum(numbers, 0) / total, math.nan)
    space.meter.spend(3 * Price.OPERATION + 3 * space.entry_price * chances.size)
    rows = cast("Entries[FloatElement]", sequences.rows(space, chances, 1))
    return rows if weights.copies is None or not len(weights.values) else Entries(rows.values, weights.copies)


def _log(chances: Array) -> Array:
    return np.maximum(np.log(chances), _LOG_OF_ZERO)


def binomial(space: Workspace, tosses: Numeric, rate: Numeric) -> FloatElement:
    n, q = space.align(tosses, rate)
    is_valid = (n >= 0) & (n == np.floor(n)) & (q >= 0) & (q <= 1)
    n = np.where(is_valid, np.minimum(n, 2**40), 0).astype(np.int64)
    space.limit.require(int(n.max()) + 1)
    space.meter.spend(8 * Price.OPERATION + 8 * space.entry_price * (n.max() + 1) * is_valid.size)
    k, logs = loss_indices(int(n.max()) + 1), log_factorials(int(n.max()))
    rest = np.maximum(n - k, 0)
    chances = np.exp(logs[n] - logs[k] - logs[rest] + k * _log(q) + rest * _log(1 - q)) * (k <= n)
    return sequences.rows(space, np.where(is_valid, chances / chances.sum(axis=0), math.nan), 1)


def admits(
    space: Workspace, laws: Entries[FloatElement], low: Numeric, high: Numeric, *mean: Numeric
) -> Array:
    assert laws.table is not None
    values, chances = laws.table[:, 0], laws.table[:, 1]
    truth = (at_most(lift(low), values) * at_most(values, lift(high))).min(axis=(0, 1))
    for wanted in map(lift, mean):
        gap = abs((chances * values).sum(axis=1) - wanted)
        truth = truth * ops.less_equal(gap, _ROUNDING * abs(values).max(axis=1)).min(axis=0)
    return np.asarray(truth)


def _usable(chances: Array) -> tuple[Array, Array]:
    """Where there is no law the first side is taken. And where there is one."""
    is_valid = chances.sum(axis=0) > 0
    return chances if is_valid.all() else np.where(
        is_valid, chances, loss_indices(len(chances)) == 0
    ), is_valid * 1.0


def _toss(space: Workspace, key: Hashable, chances: Array) -> Array:
    sides = space.draws.coin(key, chances)
    space.meter.spend(Price.DRAW + Price.SAMPLE * sides.size + space.entry_price * chances.size)
    return sides


def _at(space: Workspace, table: Array, sides: Array) -> Array:
    table, sides = space.align(table, sides)
    return np.asarray(np.take_along_axis(table, sides[None], axis=0)[0])


class KeptDraws:
    """The draws of one evaluation that a later one must agree with."""

    def __init__(self) -> None:
        self._choices: dict[Hashable, tuple[Array, Array]] = {}
        self._copies: dict[Hashable, FloatCopies] = {}

    def choice(self, space: Workspace, key: Hashable, second: bool, law: Entries[FloatElement]) -> Array:
        own, is_valid = _usable(stacked(space, law))
        if (key, second) not in self._choices:
            other = self._choices.get((key, not second))
            self._choices[key, second] = (
                own,
                _toss(space, (key, second), self._given(space, own, *other) if other else own),
            )
        return space.undefined_unless(is_valid, self._choices[key, second][1].astype(float))

    def _given(self, space: Workspace, own: Array, other: Array, sides: Array) -> Array:
        """The chances once the shared uniform number is known to lie on the other run's side."""
        ends = np.cumsum(other, axis=0)
        low, high, own = space.align(_at(space, ends - other, sides), _at(space, ends, sides), own)
        ends = np.cumsum(own, axis=0)
        overlap = np.minimum(ends, high) - np.maximum(ends - own, low)
        overlap = np.where(overlap > 1e-15, overlap, 0)
        total = overlap.sum(axis=0)
        return np.where(total > 0, overlap / np.where(total > 0, total, 1), own)

    def copies(self, space: Workspace, key: Hashable, size: int, law: Entries[FloatElement]) -> "FloatCopies":
        if key not in self._copies:
            self._copies[key] = FloatCopies(key, size, stacked(space, law))
        return self._copies[key]


class FloatCopies:
    def __init__(self, key: Hashable, size: int, chances: Array) -> None:
        self._key, self._size = key, size
        self._chances, self._is_valid = _usable(chances)
        self._sides: dict[int, Array] = {}
        self._read: Array = np.zeros((len(chances), *(1,) * NUMBER_AXES))
        self._counts: Array | None = None

    def side_at(self, space: Workspace, position: int) -> Array:
        if position not in self._sides:
            chances = self._chances
            if self._counts is not None:
                chances = np.subtract(*space.align(self._counts, self._read)) / (
                    self._size - len(self._sides)
                )
            sides = self._sides[position] = _toss(space, (self._key, "entry", position), chances)
            self._read = np.add(*space.align(self._read, (loss_indices(len(chances)) == sides) * 1.0))
        return space.undefined_unless(self._is_valid, self._sides[position].astype(float))

    def counts(self, space: Workspace) -> Array:
        if self._counts is None:
            self._counts = np.add(
                *space.align(self._read, self._others(space, self._size - len(self._sides)))
            )
        return space.undefined_unless(self._is_valid, self._counts)

    def _others(self, space: Workspace, size: int) -> Array:
        chances = self._chances
        number = number_of_datasets(size, len(chances))
        if isinstance(space.draws, Sampled) and number > _MOST_SAMPLED_COUNTS:
            return space.draws.counts(size, chances)
        space.limit.require(number, len(chances))
        space.meter.spend(8 * Price.OPERATION + 6 * space.entry_price * number * chances[0].size)
        splits, logs = compositions(size, len(chances)), log_factorials(size)
        orders = (logs[size] - logs[splits].sum(axis=0)).reshape(-1, *(1,) * NUMBER_AXES)
        weights = np.exp(orders + np.tensordot(splits.T, _log(chances), 1))
        chosen = _toss(space, (self._key, "counts"), weights / weights.sum(axis=0))
        return np.asarray(splits.take(chosen, axis=1), dtype=float)
