"""One set of array operations for both backends.

An array of float64 is the float backend, where NaN stands for any missing value. An array of objects
holds exact reals. `+`, `-` and `*` work on both as they are; the rest is here. The first argument of
each operation is an array and picks the backend.

A number has the axes (dataset, swap, path, case), each of which may have length 1. A point has one more
axis in front for its coordinates, so that a number broadcasts over it.
"""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from fractions import Fraction
from functools import reduce
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from boundcheck.kernel import reals

Array: TypeAlias = NDArray[Any]
NUMBER_AXES = 4
DATASET_AXIS, SWAP_AXIS, PATH_AXIS, CASE_AXIS = -4, -3, -2, -1
_OBJECT = np.dtype(object)

# Until it has freed one large block, glibc hands each large array back to the system, and the next one pays
# for fresh pages: up to half the time of an enumeration. This block is never touched, so it costs nothing.
np.empty(2**23, dtype=np.uint8)


def is_exact(values: Array) -> bool:
    return values.dtype is _OBJECT


def _elementwise(
    floats: Callable[..., Any], exact: Callable[..., Any], arity: int = 1
) -> Callable[..., Array]:
    vectorised = np.frompyfunc(exact, arity, 1)

    def apply(first: Array, *others: Array | int) -> Array:
        result: Array = (vectorised if first.dtype is _OBJECT else floats)(first, *others)
        return result

    return apply


def _float_comparison(compare: np.ufunc) -> Callable[[Array, Array], Array]:
    return lambda left, right: np.where(np.isnan(left) | np.isnan(right), np.nan, compare(left, right))


def _float_divide(numerator: Array, denominator: Array) -> Array:
    return numerator / np.where(denominator == 0, np.nan, denominator)


def _float_power(base: Array, exponent: Array) -> Array:
    missing = ((base == 0) & (exponent < 0)) | np.isnan(base) | np.isnan(exponent)
    return np.where(missing, np.nan, np.power(base, exponent))


def _float_where(truth: Array, if_true: Array, if_false: Array) -> Array:
    return np.where(truth == 1, if_true, np.where(truth == 0, if_false, np.nan))


_erfc = np.frompyfunc(math.erfc, 1, 1)

divide = _elementwise(_float_divide, reals.divide, 2)
power = _elementwise(_float_power, reals.power, 2)
square = _elementwise(np.square, lambda value: reals.power(value, 2))
sqrt = _elementwise(np.sqrt, reals.sqrt)
exp = _elementwise(np.exp, reals.exp)
log = _elementwise(lambda x: np.log(np.where(x > 0, x, np.nan)), reals.log)
log1p = _elementwise(lambda x: np.log1p(np.where(x > -1, x, np.nan)), lambda x: reals.log(x + 1))
softplus = _elementwise(lambda x: np.logaddexp(0, x), reals.softplus)
sigmoid = _elementwise(lambda x: np.exp(-np.logaddexp(0, -x)), reals.sigmoid)
normal_cdf = _elementwise(lambda x: _erfc(-x / math.sqrt(2)).astype(float) / 2, reals.normal_cdf)
absolute = _elementwise(np.abs, reals.absolute)
sign = _elementwise(np.sign, reals.sign)
floor = _elementwise(np.floor, reals.floor)
maximum = _elementwise(np.maximum, reals.maximum, 2)
minimum = _elementwise(np.minimum, reals.minimum, 2)
less = _elementwise(_float_comparison(np.less), reals.less, 2)
less_equal = _elementwise(_float_comparison(np.less_equal), reals.less_equal, 2)
equal = _elementwise(_float_comparison(np.equal), reals.equal, 2)
where = _elementwise(_float_where, reals.where, 3)
settle = _elementwise(lambda x: x, reals.settle)
is_true = _elementwise(lambda x: x == 1, reals.is_true)
is_false = _elementwise(lambda x: x == 0, reals.is_false)
_to_float = _elementwise(lambda x: x, reals.to_float)
_settled_sum = np.frompyfunc(lambda first, second: reals.settle(first + second), 2, 1)
_to_rational = np.frompyfunc(reals.rational, 1, 1)


def to_float(values: Array) -> Array:
    return _to_float(values).astype(float, copy=False)


def clamp(values: Array, low: Array | int, high: Array | int) -> Array:
    return minimum(maximum(values, low), high)


def largest(values: Iterable[Array]) -> Array:
    return reduce(maximum, values)


def smallest(values: Iterable[Array]) -> Array:
    return reduce(minimum, values)


def total(values: Iterable[Array]) -> Array:
    return reduce(np.add, values)


def largest_along(values: Array, axes: tuple[int, ...]) -> Array:
    if not is_exact(values):
        return np.asarray(values.max(axis=axes, keepdims=True))
    for axis in axes:
        values = largest(np.split(values, values.shape[axis], axis))
    return values


def sum_along(values: Array, axes: tuple[int, ...]) -> Array:
    if not is_exact(values):
        return np.asarray(values.sum(axis=axes, keepdims=True))
    for axis in axes:
        values = _settled_sum.reduce(values, axis=axis, keepdims=True)
    return values


def dot(first: Array, second: Array) -> Array:
    # The square of an interval is never negative, but its product with itself may seem so.
    product = square(first) if first is second else first * second
    return np.asarray(product[0] if len(product) == 1 else product.sum(axis=0))


def squared_norm(point: Array) -> Array:
    return np.asarray(square(point).sum(axis=0))


def norm(point: Array) -> Array:
    return absolute(point[0]) if len(point) == 1 else sqrt(squared_norm(point))


@dataclass(frozen=True)
class Backend:
    """Makes the arrays of one backend."""

    exact: bool

    def array(self, values: Any) -> Array:
        """Nested integers, floats or fractions, at their exact values."""
        if self.exact:
            return np.asarray(_to_rational(np.asarray(values).astype(object)), dtype=object)
        return np.asarray(values, dtype=float)

    def number(self, value: Fraction | int) -> Array:
        if not self.exact:
            try:
                return np.array(float(value), ndmin=NUMBER_AXES)
            except OverflowError:
                pass
        return self.real(reals.rational(value))

    def point(self, coordinates: Iterable[Fraction | int]) -> Array:
        return np.stack([self.number(coordinate) for coordinate in coordinates])

    def real(self, value: reals.Real) -> Array:
        filling = value if self.exact else reals.to_float(value)
        return np.full((1,) * NUMBER_AXES, filling, dtype=object if self.exact else float)

    def infinity(self) -> Array:
        return self.real(reals.INFINITY)


FLOATS, EXACT = Backend(exact=False), Backend(exact=True)


def backend_of(values: Array) -> Backend:
    return EXACT if is_exact(values) else FLOATS
