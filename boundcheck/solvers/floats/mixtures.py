"""Arithmetic on functions and operators, and the bounds on curvature that follow."""

import math
from collections.abc import Sequence
from functools import cache
from typing import cast

import numpy as np

from boundcheck.kernel.bounds import TermwiseBounds
from boundcheck.kernel.losses import build_loss
from boundcheck.kernel.maps import AffineMap
from boundcheck.kernel.mixtures import CONSTANT, basis_terms
from boundcheck.solvers.arrays import FLOATS, Array
from boundcheck.solvers.floats.sequences import walked
from boundcheck.solvers.floats.values import Entries, FloatElement, FloatLoss, FloatMixture, Numeric
from boundcheck.solvers.floats.workspace import Workspace, lift
from boundcheck.solvers.maps import FloatTable, stacked_matrix
from boundcheck.solvers.work import Price

_ROUNDING = 1e-12


@cache
def basis(which: int, dimension: int) -> FloatLoss:
    return build_loss(basis_terms(which, dimension), FLOATS)


def fixed(which: int, factor: Numeric, dimension: int) -> FloatMixture:
    return FloatMixture(((basis(which, dimension), lift(factor)),))


def linear(a: Array) -> FloatMixture:
    return FloatMixture([(basis(axis, len(a)), each) for axis, each in enumerate(a)])


def combined(space: Workspace, *weighted: tuple[FloatMixture, Numeric]) -> FloatMixture:
    space.meter.spend(Price.OPERATION * sum(len(function.parts) for function, _ in weighted))
    mixed = space.mix([(function, lift(weight)) for function, weight in weighted])
    if len(mixed.parts) == sum(len(function.parts) for function, _ in weighted):
        return mixed
    # Like terms must cancel exactly, since the least negative weight on a kink is not convex.
    return FloatMixture(
        [
            (loss, np.where(np.abs(cast(Array, share)) < 1e-14, 0, cast(Array, share)))
            for loss, share in mixed.parts
        ]
    )


def total(space: Workspace, functions: Entries[FloatElement], dimension: int) -> FloatMixture:
    weighted = [
        (cast(FloatMixture, f), 1 if copies is None else copies) for f, copies in walked(space, functions)
    ]
    return combined(space, *weighted) if weighted else fixed(CONSTANT, 0, dimension)


def weighted_parts(space: Workspace, function: FloatMixture) -> list[tuple[FloatLoss, Array]]:
    weights = space.align(*(1 if weight is None else weight for _, weight in function.parts))
    return [(loss, weight) for (loss, _), weight in zip(function.parts, weights, strict=True)]


def _curvature(loss: FloatLoss, upper: bool) -> Array:
    if isinstance(loss, FloatTable):
        return loss.curvature[upper]
    if isinstance(loss, AffineMap):
        matrix = np.nan_to_num(stacked_matrix(loss.rows))
        return np.asarray(np.linalg.eigvalsh(matrix + matrix.swapaxes(-1, -2))[..., -upper] / 2)
    shown = TermwiseBounds(loss, None)
    return shown.greatest_curvature if upper else shown.least_curvature


def least_curvature(space: Workspace, function: FloatMixture) -> Array:
    """What is 0 but for rounding is 0."""
    bounds: list[Array] = []
    for loss, weight in weighted_parts(space, function):
        space.meter.spend(Price.LOSS_TERM * (1 + len(loss.terms)))
        own = _curvature(loss, upper=False)
        own = np.where(weight < 0, _curvature(loss, upper=True), own) if (weight < 0).any() else own
        bounds.append(np.where(weight == 0, 0, weight * own))
    low, size = cast(Array, sum(bounds)), cast(Array, sum(map(np.abs, bounds)))
    return np.where(np.abs(low) < _ROUNDING * (size + _ROUNDING), 0, low)


def skip_unless(space: Workspace, truth: Array) -> None:
    """Leaves out the cases that exact arithmetic could not decide, so that they count for nothing."""
    space.outside |= ~np.asarray(truth, dtype=bool).all(axis=(0, 1, 2))


def can_be_solved(parts: Sequence[tuple[FloatLoss, Array]]) -> Array:
    """Only a piecewise quadratic loss can have a negative weight in a prox."""
    truth = np.ones((1, 1, 1, 1), dtype=bool)
    for loss, weight in parts:
        if loss.terms and (loss.parts.curves or loss.parts.maxima or loss.parts.shaped):
            truth = truth & ~(weight < 0)
        if loss.terms and loss.parts.has_others:
            truth = truth & (weight == 0)
    return truth


def posed(space: Workspace, function: FloatMixture, step: Numeric | None = None) -> FloatMixture:
    low = least_curvature(space, function)
    if step is None:
        truth = low >= 0
    else:
        low, step = space.align(low, step)
        truth = (step > 0) & (step * low + 1 > _ROUNDING)
    skip_unless(space, np.logical_or(*space.align(can_be_solved(weighted_parts(space, function)), ~truth)))
    return function if truth.all() else combined(space, (function, np.where(truth, 1, math.nan)))
