"""Resolvents, roots and fixed points. A case on which the steps do not settle is left out."""

import math
from collections.abc import Callable
from itertools import product
from typing import cast

import numpy as np

from boundcheck.kernel.maps import AffineMap
from boundcheck.kernel.mixtures import RIDGE
from boundcheck.solvers import arrays as ops
from boundcheck.solvers.arrays import Array
from boundcheck.solvers.floats import functions, mixtures
from boundcheck.solvers.floats.values import FloatDomain, FloatLoss, FloatMixture, Numeric
from boundcheck.solvers.floats.workspace import Workspace, lift
from boundcheck.solvers.maps import FloatTable, is_close, stacked_matrix
from boundcheck.solvers.work import Price

_MOST_STEPS, _NUDGE, _SETTLED = 8, 1e-6, 1e-10


def operator_value(space: Workspace, operator: FloatMixture, point: Array) -> Array:
    return functions.weighted_sum(space, operator, point, lambda part, at: part.gradient(at))


def resolvent(space: Workspace, operator: FloatMixture, x: Array, step: Numeric) -> Array:
    checked = mixtures.posed(space, operator, step)
    return _solution(space, checked, x, ops.divide(lift(1), lift(step)), None)


def root(
    space: Workspace, operator: FloatMixture, dimension: int, within: FloatDomain | None = None
) -> Array:
    mixtures.skip_unless(space, mixtures.can_be_solved(mixtures.weighted_parts(space, operator)))
    return _solution(space, operator, ops.FLOATS.point([0] * dimension), lift(0), within)


def fixed_point(space: Workspace, operator: FloatMixture, dimension: int) -> Array:
    return root(
        space, mixtures.combined(space, (mixtures.fixed(RIDGE, 1, dimension), 1), (operator, -1)), dimension
    )


def _solution(
    space: Workspace, operator: FloatMixture, x: Array, strength: Array, within: FloatDomain | None
) -> Array:
    x, strength, *weights = space.align(
        x, strength, *(w for _, w in mixtures.weighted_parts(space, operator))
    )
    parts = [(loss, weight) for (loss, _), weight in zip(operator.parts, weights, strict=True)]
    is_posed = ~np.isnan(sum(weights) + strength + x.sum(0))
    if any(isinstance(loss, FloatTable) for loss, _ in parts):
        found = _in_tables(parts, x, strength, within)
    else:
        found = _of_formulas(space, parts, x, strength, within)
    mixtures.skip_unless(space, ~np.isnan(found).any(0) | ~is_posed)
    return np.where(is_posed, found, math.nan)


def _in_tables(
    parts: list[tuple[FloatLoss, Array]], x: Array, strength: Array, within: FloatDomain | None
) -> Array:
    found = np.full(x.shape, math.nan)
    for v, _ in reversed(next(loss for loss, _ in parts if isinstance(loss, FloatTable)).entries):
        options = (
            [weight * value for point, value in loss.entries if is_close(point, v).all()]
            if isinstance(loss, FloatTable)
            else [weight * loss.gradient(v)]
            for loss, weight in parts
        )
        for values in product(*options):
            stepped = v - strength * (v - x) - sum(values)
            found = np.where(is_close(v, within.project(stepped) if within else stepped), v, found)
    return found


def _times(matrix: Array, point: Array) -> Array:
    return np.moveaxis((matrix @ np.moveaxis(point, 0, -1)[..., None])[..., 0], -1, 0)


def _inverse(space: Workspace, matrix: Array) -> Array:
    space.meter.spend(4 * Price.OPERATION + matrix.size)
    return np.asarray(np.linalg.pinv(np.nan_to_num(matrix, posinf=0, neginf=0), rcond=1e-12))


def _of_formulas(
    space: Workspace,
    parts: list[tuple[FloatLoss, Array]],
    x: Array,
    strength: Array,
    within: FloatDomain | None,
) -> Array:
    """The v with 0 in matrix v + shift, the losses' subgradients and the set's normals."""
    identity, losses = np.eye(len(x)), []
    matrix, shift = strength[..., None, None] * identity, -strength * x
    for loss, weight in parts:
        if isinstance(loss, AffineMap):
            matrix, shift = (
                matrix + weight[..., None, None] * stacked_matrix(loss.rows),
                shift + weight * loss.shift,
            )
        elif not any(term.gradient_hull(None)[0][0].any() or term.kind != "linear" for term in loss.terms):
            matrix = matrix + (weight * loss.ridge)[..., None, None] * identity
        else:
            losses.append((loss, weight))
    if not (losses or within):
        found = -_times(_inverse(space, matrix), shift)
        is_solved = np.abs(_times(matrix, found) + shift).max(0) <= 1e-9 * np.abs(shift).max(0)
        return np.where(is_solved, found, math.nan)
    if (matrix == matrix[..., :1, :1] * identity).all():
        # Without a twist it is a minimiser.
        rest = FloatMixture(
            [*losses, *mixtures.fixed(RIDGE, matrix[..., 0, 0], len(x)).parts, *mixtures.linear(shift).parts]
        )
        if (strength > 0).all():
            rest = mixtures.combined(space, (rest, 1), (mixtures.fixed(RIDGE, strength, len(x)), -1))
            return functions.proximal_point(space, rest, 0 * x, 1 / strength, within, 0)
        return np.where(
            mixtures.least_curvature(space, rest) >= 0,
            functions.minimiser(space, rest, len(x), within),
            math.nan,
        )
    sag = np.maximum(-mixtures.least_curvature(space, FloatMixture(losses)), 0) if losses else lift(0)
    step = 1 / (np.abs(matrix).max((-1, -2)) + 2 * sag + 1e-9)
    resolved = _inverse(space, identity + step[..., None, None] * matrix)

    def second(point: Array) -> Array:
        if losses:
            return functions.proximal_point(space, FloatMixture(losses), point, step, within, 0)
        return functions.project(space, point, cast(FloatDomain, within))

    def gap(z: Array) -> Array:
        """Of a Douglas-Rachford step."""
        first = _times(resolved, z - step * shift)
        return np.asarray(second(2 * first - z) - first)

    z = _zero_of(space, gap, 0 * x)
    return second(2 * _times(resolved, z - step * shift) - z)


def _zero_of(space: Workspace, gap: Callable[[Array], Array], z: Array) -> Array:
    """Newton's method where it shrinks the gap, and otherwise a plain step, which never widens it."""
    miss = gap(z)
    for _ in range(_MOST_STEPS):
        size = 1 + np.abs(z).max(0)
        if not (ops.norm(miss) > _SETTLED * size).any():
            break
        nudges = (_NUDGE * size * axis.reshape(-1, 1, 1, 1, 1) for axis in np.eye(len(z)))
        slopes = stacked_matrix([(gap(z + nudge) - miss) / (_NUDGE * size) for nudge in nudges]).swapaxes(
            -1, -2
        )
        leap = z - _times(_inverse(space, np.round(slopes, 8)), miss)
        z = np.where(ops.norm(gap(leap)) < 0.9 * ops.norm(miss), leap, z + miss)
        miss = gap(z)
    return np.where(ops.norm(miss) <= 10 * _SETTLED * (1 + np.abs(z).max(0)), z, math.nan)
