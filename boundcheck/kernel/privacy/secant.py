"""A root of a decreasing function, in floats or in the midpoints of balls."""

from collections.abc import Callable
from typing import TypeVar

from flint import arb

_X = TypeVar("_X", float, arb)
_MOST_ITERATIONS = 400


def decreasing_root(function: Callable[[_X], _X], low: _X, high: _X, tolerance: _X) -> _X:
    """The secant method, kept inside [low, high] by bisection. Callers that need rigour check the answer."""
    previous, at_previous, point, at_point = low, function(low), high, function(high)
    if not at_previous > 0:
        return low
    last_steps = [2 * (high - low)] * 3
    for _ in range(_MOST_ITERATIONS):
        if at_point == 0:
            break
        guess = (low + high) / 2
        if at_point != at_previous:
            secant = point - at_point * (point - previous) / (at_point - at_previous)
            if low <= secant <= high and 2 * abs(secant - point) < last_steps[-3]:
                guess = secant
        guess = guess.mid() if isinstance(guess, arb) else guess
        step = abs(guess - point)
        if not step > tolerance and (high - low <= 2 * tolerance or abs(at_point) < abs(at_previous) / 2):
            return guess
        last_steps.append(step)
        previous, at_previous, point, at_point = point, at_point, guess, function(guess)
        low, high = (point, high) if at_point > 0 else (low, point)
    return point
