"""Factorials and binomial coefficients on floats."""

import math
from collections.abc import Callable
from functools import lru_cache

import numpy as np

from boundcheck.solvers.arrays import Array
from boundcheck.solvers.floats.values import Numeric
from boundcheck.solvers.floats.workspace import Workspace
from boundcheck.solvers.work import Price

# Beyond these the value is no float.
_LARGEST_FACTORIAL, _MOST_FACTORS, _MOST_BITS = 170, 520, 1023


def _factorial(n: float) -> float:
    if not (n >= 0 and n.is_integer()):
        return math.nan
    return float(math.factorial(int(n))) if n <= _LARGEST_FACTORIAL else math.inf


@lru_cache(maxsize=2**14)
def _comb(n: float, k: float) -> float:
    if not (n >= 0 and n.is_integer() and k.is_integer()):
        return math.nan
    if not 0 <= k <= n:
        return 0.0
    if min(k, n - k) > _MOST_FACTORS or (ways := math.comb(int(n), int(k))).bit_length() > _MOST_BITS:
        return math.inf
    return float(ways)


def _each(space: Workspace, compute: Callable[..., float], *numbers: Numeric) -> Array:
    arrays = (each.astype(float) for each in space.align(*numbers))
    found = np.asarray(np.frompyfunc(compute, len(numbers), 1)(*arrays), dtype=float)
    space.meter.spend(Price.ITEM * found.size / 4)
    # The overflow is made by numpy, so that the search hears of it.
    return np.where(np.isinf(found), np.exp(np.where(np.isinf(found), 1e3, 0)), found)


def factorial(space: Workspace, n: Numeric) -> Array:
    return _each(space, _factorial, n)


def comb(space: Workspace, n: Numeric, k: Numeric) -> Array:
    return _each(space, _comb, n, k)
