"""Expectations and worst cases over the outcomes of the draws."""

import math

import numpy as np

from boundcheck.solvers import arrays as ops
from boundcheck.solvers.arrays import PATH_AXIS, Array
from boundcheck.solvers.floats.workspace import Workspace

# A mean is no evidence where one sample makes up this share of how far the samples lie on its side.
DOMINANT_SHARE = 0.1


def weighted(space: Workspace, value: Array, given: Array | None) -> tuple[Array, Array, tuple[int, ...]]:
    """The value, the probability of each outcome where `given` is true, and the axes of the outcomes."""
    if given is None:
        return value, *space.draws.weights(value.shape)
    value, given = space.align(value, given)
    weights, axes = space.draws.weights(np.broadcast_shapes(value.shape, given.shape))
    return value, space.masked_product(weights, given), axes


def expectation(space: Workspace, value: Array, given: Array | None) -> Array:
    value, weights, axes = weighted(space, value, given)
    mean: Array = space.masked_product(weights, value).sum(axis=axes, keepdims=True)
    chance = 1 if given is None else weights.sum(axis=axes, keepdims=True)
    return mean if given is None else ops.divide(mean, chance)


def sampled_expectation(space: Workspace, value: Array, given: Array | None, margin: float) -> Array:
    mean = expectation(space, value, given)
    value, weights, _ = weighted(space, value, given)
    chance = weights.sum(axis=PATH_AXIS, keepdims=True)
    errors = np.abs(space.masked_product(weights, value - mean))
    is_flat = (value == value.take([0], axis=PATH_AXIS)).all(axis=PATH_AXIS)
    is_dominated = errors.max(axis=PATH_AXIS) > DOMINANT_SHARE * errors.sum(axis=PATH_AXIS)
    unsure = is_dominated | is_flat | np.isinf(mean[..., 0, :])
    space.unsure |= unsure.reshape(-1, unsure.shape[-1]).any(axis=0)
    if not margin:
        return mean
    error = np.hypot.reduce(errors, axis=PATH_AXIS, keepdims=True) / chance
    return np.where(np.isfinite(mean), mean + margin * error, mean)


def worst(space: Workspace, value: Array, given: Array | None) -> Array:
    value, weights, axes = weighted(space, value, given)
    result: Array = space.where(ops.equal(weights, 0), ops.number(-math.inf), value).max(axes, keepdims=True)
    return result if given is None else np.where(weights.sum(axis=axes, keepdims=True) > 0, result, math.nan)
