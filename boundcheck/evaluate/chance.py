"""Expectations and worst cases over the outcomes of the draws."""

import numpy as np

from boundcheck.evaluate.algebra import Algebra
from boundcheck.evaluate.values import Value
from boundcheck.learning.draws import Draws
from boundcheck.solvers import arrays as ops
from boundcheck.solvers.arrays import Array

_IMPOSSIBLE = "conditioning on an event of probability 0"


def weighted(
    algebra: Algebra, draws: Draws, value: Value, given: Value
) -> tuple[Array, Array, tuple[int, ...]]:
    """The value, the probability of each outcome where `given` is true, and the axes of the outcomes."""
    if given is None:
        value = algebra.lift(value)
        weights, axes = draws.weights(value)
        return value, weights, axes
    value, given = algebra.align(value, given)
    weights, axes = draws.weights(np.broadcast_to(0, np.broadcast_shapes(value.shape, given.shape)))
    return value, algebra.masked_product(weights, given), axes


def expectation(algebra: Algebra, draws: Draws, value: Value, given: Value = None) -> Array:
    value, weights, axes = weighted(algebra, draws, value, given)
    total = ops.sum_along(algebra.masked_product(weights, value), axes)
    if given is None:
        return total
    chance = ops.sum_along(weights, axes)
    return algebra.undefined_unless(ops.less(-chance, 0), ops.divide(total, chance), _IMPOSSIBLE)


def worst(algebra: Algebra, draws: Draws, value: Value, given: Value = None) -> Array:
    value, weights, axes = weighted(algebra, draws, value, given)
    result = ops.largest_along(
        algebra.select(ops.equal(weights, 0), -algebra.backend.infinity(), value), axes
    )
    if given is None:
        return result
    return algebra.undefined_unless(ops.less(-ops.sum_along(weights, axes), 0), result, _IMPOSSIBLE)
