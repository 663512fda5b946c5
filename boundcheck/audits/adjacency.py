"""Hypothesis strategies of neighbouring inputs, for `audit_privacy`. Each input is a 1-D numpy array.

Worst cases lie on the boundary, so the strategies favour the ends of ranges and changes of full size.
"""

import math
from itertools import combinations
from typing import Any, TypeVar

import numpy as np
from hypothesis import strategies as st
from numpy.typing import NDArray

from boundcheck.audits.arguments import nonnegative, whole_number
from boundcheck.errors import InputError

__all__ = ["add_remove_one", "replace_one", "shift_all", "shift_one", "zero_out_one"]

ArrayPair = tuple[NDArray[Any], NDArray[Any]]
_Drawn = TypeVar("_Drawn")
_GRID = 16


def replace_one(
    size: int, low: float = 0, high: float = 1, integer: bool = False
) -> st.SearchStrategy[ArrayPair]:
    """Datasets of `size` records in [low, high] that differ in one position."""
    records = _records(low, high, integer)
    changes = st.tuples(records, records).filter(lambda change: change[0] != change[1])
    extremes = st.sampled_from(list(combinations(_landmarks(low, high), 2)))
    return _differing_once(size, records, _mostly(extremes, changes), integer)


def zero_out_one(
    size: int, low: float = 0, high: float = 1, integer: bool = False
) -> st.SearchStrategy[ArrayPair]:
    """A dataset of `size` records in [low, high], and the same with one record set to 0."""
    records = _records(low, high, integer)
    return _differing_once(size, records, st.tuples(records.filter(bool), st.just(0)), integer)


def add_remove_one(
    max_size: int, low: float = 0, high: float = 1, integer: bool = False, min_size: int = 1
) -> st.SearchStrategy[ArrayPair]:
    """A dataset of records in [low, high], and the same with one more. Both sizes lie in the given range."""
    min_size = whole_number("min_size", min_size, 0)
    max_size = whole_number("max_size", max_size, min_size + 1)
    records = _records(low, high, integer)

    @st.composite
    def pairs(draw: st.DrawFn) -> ArrayPair:
        size = draw(st.sampled_from([min_size, max_size - 1]) | st.integers(min_size, max_size - 1))
        smaller = np.array(draw(_vectors(size, records)), dtype=int if integer else float)
        return smaller, np.insert(smaller, draw(st.integers(0, size)), draw(records))

    return pairs()


def shift_one(
    length: int, sensitivity: float = 1, low: float = 0, high: float = 2
) -> st.SearchStrategy[ArrayPair]:
    """Query answers in [low, high], and the same with one raised by `sensitivity`, as in a histogram."""
    answers, step = _records(low, high, _all_whole(low, high, sensitivity)), _step(sensitivity)
    return _differing_once(length, answers, answers.map(lambda answer: (answer, answer + step)), False)


def shift_all(
    length: int, sensitivity: float = 1, low: float = 0, high: float = 2
) -> st.SearchStrategy[ArrayPair]:
    """Query answers in [low, high], and the same with each moved by at most `sensitivity`."""
    length = whole_number("length", length, 1)
    answers, step = _records(low, high, _all_whole(low, high, sensitivity)), _step(sensitivity)
    # A mechanism that reads the answers in order leaks most when the first ones move against the rest.
    one_turn = st.builds(
        lambda turn, move: [move] * (length - turn) + [-move] * turn,
        st.sampled_from([0, min(1, length - 1), length // 2]) | st.integers(0, length - 1),
        st.sampled_from([step, -step]),
    )
    any_moves = st.lists(st.sampled_from([step, -step, 0]), min_size=length, max_size=length).filter(any)
    return st.builds(
        lambda first, moves: (np.array(first, dtype=float), np.add(first, moves, dtype=float)),
        _vectors(length, answers),
        _mostly(one_turn, any_moves),
    )


def _records(low: float, high: float, integer: bool) -> st.SearchStrategy[float]:
    if not -math.inf < low < high < math.inf or (integer and not _all_whole(low, high)):
        kind = "whole" if integer else "finite"
        raise InputError(f"the range is [{low}, {high}]. Give {kind} numbers with low below high.")
    if integer:
        inside = st.integers(int(low), int(high)).map(float)
    else:
        inside = st.integers(1, _GRID - 1).map(lambda step: low + (high - low) * step / _GRID)
    return _mostly(st.sampled_from(_landmarks(low, high)), inside)


def _landmarks(low: float, high: float) -> list[float]:
    return [low, high, 0] if low < 0 < high else [low, high]


def _mostly(usual: st.SearchStrategy[_Drawn], other: st.SearchStrategy[_Drawn]) -> st.SearchStrategy[_Drawn]:
    # Hypothesis never repeats itself, so `usual | other` would soon yield only the larger of the two.
    # Drawing both every time keeps the odds.
    return st.builds(lambda a, b, roll: b if roll == 3 else a, usual, other, st.integers(0, 3))


def _vectors(length: int, entries: st.SearchStrategy[float]) -> st.SearchStrategy[list[float]]:
    """A short pattern repeated, which keeps long vectors cheap to draw."""
    patterns = st.lists(entries, min_size=1, max_size=1) | st.lists(entries, min_size=1, max_size=_GRID)
    return patterns.map(lambda pattern: [pattern[index % len(pattern)] for index in range(length)])


def _differing_once(
    size: int,
    entries: st.SearchStrategy[float],
    changes: st.SearchStrategy[tuple[float, float]],
    integer: bool,
) -> st.SearchStrategy[ArrayPair]:
    size = whole_number("the length", size, 1)

    def pair(common: list[float], position: int, change: tuple[float, float]) -> ArrayPair:
        first, second = np.array([common, common], dtype=int if integer else float)
        first[position], second[position] = change
        return first, second

    positions = st.sampled_from([0, size - 1]) | st.integers(0, size - 1)
    return st.builds(pair, _vectors(size, entries), positions, changes)


def _step(sensitivity: float) -> float:
    if nonnegative("sensitivity", sensitivity) == 0:
        raise InputError("sensitivity is 0, so no two inputs would differ. Give a positive number.")
    return sensitivity


def _all_whole(*values: float) -> bool:
    return all(float(value).is_integer() for value in values)
