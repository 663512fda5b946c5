"""Operations on batches of floats, in which NaN stands for any missing value, and a truth is 1 or 0.

A number has the axes (dataset, swap, path, case), each of which may have length 1. A point has one more
axis in front for its coordinates, so that a number broadcasts over it.
"""

import math
from collections.abc import Iterable, Sequence
from fractions import Fraction
from functools import reduce
from typing import Any, TypeAlias, cast

import numpy as np
from numpy.typing import NDArray

from boundcheck.kernel.arithmetic import Arithmetic
from boundcheck.solvers import planes

Array: TypeAlias = NDArray[Any]
NUMBER_AXES = 4
DATASET_AXIS, SWAP_AXIS, PATH_AXIS = -4, -3, -2


def keep_freed_memory() -> None:
    """Until it has freed one large block, glibc hands each large array back to the system.

    The next one then pays for fresh pages: up to half the time of an enumeration. This block is never
    touched, so it costs nothing.
    """
    np.empty(2**23, dtype=np.uint8)


def number(value: Fraction | float) -> Array:
    try:
        return np.array(float(value), ndmin=NUMBER_AXES)
    except OverflowError:
        return number(math.inf if value > 0 else -math.inf)


def _compared(compare: np.ufunc, left: Array, right: Array | int) -> Array:
    return np.where(np.isnan(left) | np.isnan(right), np.nan, compare(left, right))


def less(left: Array, right: Array | int) -> Array:
    return _compared(np.less, left, right)


def less_equal(left: Array, right: Array | int) -> Array:
    return _compared(np.less_equal, left, right)


def equal(left: Array, right: Array | int) -> Array:
    return _compared(np.equal, left, right)


def where(truth: Array, if_true: Array | int, if_false: Array | int) -> Array:
    return np.where(truth == 1, if_true, np.where(truth == 0, if_false, np.nan))


def divide(numerator: Array, denominator: Array | int) -> Array:
    return numerator / np.where(denominator == 0, np.nan, denominator)


def power(base: Array, exponent: Array | int) -> Array:
    missing = ((base == 0) & (exponent < 0)) | np.isnan(base) | np.isnan(exponent)
    return np.where(missing, np.nan, np.power(base, exponent))


def log(values: Array) -> Array:
    return np.asarray(np.log(np.where(values > 0, values, np.nan)))


def log1p(values: Array) -> Array:
    return np.asarray(np.log1p(np.where(values > -1, values, np.nan)))


def softplus(values: Array) -> Array:
    return np.asarray(np.logaddexp(0, values))


def sigmoid(values: Array) -> Array:
    with np.errstate(over="ignore"):
        return np.asarray(1 / (1 + np.exp(-values)))


def normal_cdf(values: Array) -> Array:
    return np.asarray(np.frompyfunc(math.erfc, 1, 1)(-values / math.sqrt(2)) / 2, dtype=float)


def total(values: Iterable[Array]) -> Array:
    return reduce(np.add, values)


def dot(first: Array, second: Array) -> Array:
    product = first * second
    return np.asarray(product[0] if len(product) == 1 else product.sum(axis=0))


def squared_norm(point: Array) -> Array:
    return dot(point, point)


def norm(point: Array) -> Array:
    return np.asarray(np.abs(point[0]) if len(point) == 1 else np.sqrt(squared_norm(point)))


def _top_eigenvalue(weighted: Sequence[tuple[Array, Array]]) -> Array:
    matrix = total(weight * a[:, None] * a[None, :] for weight, a in weighted)
    eigenvalues = np.linalg.eigvalsh(np.nan_to_num(np.moveaxis(matrix, (0, 1), (-2, -1)), posinf=0, neginf=0))
    # A singular matrix must give 0, or rounding would make a convex loss look concave.
    noise = 1e-14 * np.abs(eigenvalues).max(axis=-1)
    return np.where(np.abs(eigenvalues[..., -1]) <= noise, 0.0, eigenvalues[..., -1])


FLOATS = Arithmetic[Array, Array](
    number=number,
    fraction=lambda value: Fraction(value.item()),
    infinity=number(math.inf),
    divide=divide,
    square=np.square,
    sqrt=np.sqrt,
    power=power,
    exp=np.exp,
    softplus=softplus,
    sigmoid=sigmoid,
    sign=np.sign,
    maximum=np.maximum,
    minimum=np.minimum,
    less=less,
    equal=equal,
    where=where,
    up=lambda values: values,
    is_zero=lambda values: not values.any(),
    is_finite=lambda values: bool(np.isfinite(values).all()),
    join=lambda numbers: np.array(numbers if len(numbers) == 1 else np.broadcast_arrays(*numbers)),
    coordinates=lambda point: cast(Sequence[Array], point),
    plus=np.add,
    minus=np.subtract,
    times=np.multiply,
    choose=where,
    dot=dot,
    squared_norm=squared_norm,
    norm=norm,
    top_eigenvalue=_top_eigenvalue,
    evaluate_planes=planes.evaluate,
    nearest_in_hull=planes.nearest_in_hull,
)
