"""Values, gradients, proximal points and minimisers of mixtures of losses."""

import math
from collections.abc import Callable, Sequence
from typing import cast

import numpy as np

from boundcheck.kernel.bounds import curvature_floor
from boundcheck.kernel.losses import Polytope, ShapedTerm
from boundcheck.solvers import arrays as ops
from boundcheck.solvers import prox
from boundcheck.solvers.arrays import Array
from boundcheck.solvers.floats.values import Entries, FloatDomain, FloatLoss, FloatMixture, Numeric
from boundcheck.solvers.floats.workspace import Workspace, at_most, lift
from boundcheck.solvers.planes import price_of_an_entry
from boundcheck.solvers.work import Price

LossReading = Callable[[FloatLoss, Array], Array]


def _charge(space: Workspace, terms: int, result: Array) -> None:
    space.meter.spend(terms * (Price.LOSS_TERM + Price.LOSS_ENTRY * space.options.entry_weight * result.size))


def _charge_smoothing(space: Workspace, loss: FloatLoss, value: Array) -> None:
    """Not for a lone case, whose work is held to the limit that saved cases have met."""
    for term in loss.terms:
        if isinstance(term, ShapedTerm) and space.batch.size > 1:
            space.meter.spend(price_of_an_entry(term.planes) * value.size)


def project(space: Workspace, point: Array, domain: FloatDomain) -> Array:
    is_dear = isinstance(domain, Polytope) and len(point) > 1
    _charge(space, 8 * len(cast("Polytope[Array, Array]", domain).corners) if is_dear else 1, point)
    return domain.project(point)


def weighted_sum(space: Workspace, function: FloatMixture, point: Array, of: LossReading) -> Array:
    if function.choice is not None and point.shape[ops.DATASET_AXIS] * point.shape[ops.SWAP_AXIS] == 1:
        return _picked(space, *function.choice, point, of)
    result = None
    for loss, weight in function.parts:
        part = of(loss, point)
        _charge_smoothing(space, loss, part)
        part = part if weight is None else space.masked_product(weight, part)
        result = part if result is None else cast(Array, space.add(result, part))
        _charge(space, len(loss.terms) or 1, result)
    assert result is not None
    return result


def _picked(
    space: Workspace, loss_of: list[FloatLoss], branches: Array, point: Array, of: LossReading
) -> Array:
    values = {loss: of(loss, point) for loss in dict.fromkeys(loss_of)}
    for loss, value in values.items():
        _charge_smoothing(space, loss, value)
    table = np.stack(np.broadcast_arrays(*(values[loss] for loss in loss_of)), axis=ops.PATH_AXIS)
    *others, paths, width, cases = table.shape
    rows = np.add(*space.align(np.arange(0, paths * width, width).reshape(1, 1, -1, 1), branches))
    result: Array = table.reshape(*others, -1, cases).take(rows.ravel(), axis=ops.PATH_AXIS)
    _charge(space, sum(len(loss.terms) for loss in values), result)
    return result


def average(space: Workspace, functions: Entries[FloatMixture], weights: Entries[Numeric]) -> FloatMixture:
    given = weights.values
    shares = given if isinstance(given, np.ndarray) else np.array(np.broadcast_arrays(*space.align(*given)))
    return space.mix(list(zip(functions.values, ops.divide(shares, shares.sum(axis=0)), strict=True)))


def _posed(
    space: Workspace,
    function: FloatMixture,
    dimension: int,
    domain: FloatDomain | None,
    solves: int,
    *others: Array,
) -> tuple[list[FloatLoss], Sequence[Array]]:
    losses = [loss for loss, _ in function.parts]
    arrays = space.align(*(1 if weight is None else weight for _, weight in function.parts), *others)
    shape = np.broadcast_shapes(*(array.shape[-ops.NUMBER_AXES :] for array in arrays), (space.batch.size,))
    space.meter.spend(solves * prox.cost(losses, dimension, domain, math.prod(shape)))
    return losses, arrays


def proximal_point(
    space: Workspace,
    function: FloatMixture,
    point: Array,
    step: Array,
    domain: FloatDomain | None,
    concavity: Numeric | None,
) -> Array:
    if np.isnan(point).all():
        return point
    checked = space.undefined_unless(_is_convex_enough(space, function, step, concavity), step)
    losses, (*weights, x, lam) = _posed(space, function, len(point), domain, 1, point, checked)
    space.envelopes.append((function, step))
    return prox.proximal_point(losses, weights, x, lam, domain)


def _is_convex_enough(space: Workspace, function: FloatMixture, step: Array, stated: Numeric | None) -> Array:
    def is_short(concavity: Numeric) -> Array:
        return np.asarray(1 - at_most(lift(1), lift(space.multiply(step, concavity))))

    if stated is not None and (is_short(stated) == 1).all():
        return lift(1)
    shown = lift(0)
    for loss, weight in function.parts:
        own = -curvature_floor(loss)
        shown = np.maximum(*space.align(shown, own if weight is None else np.where(weight == 0, 0, own)))
    return space.where(ops.less_equal(shown, 0), 1, is_short(shown if stated is None else stated))


def minimiser(space: Workspace, function: FloatMixture, dimension: int, domain: FloatDomain | None) -> Array:
    losses, weights = _posed(space, function, dimension, domain, 3)
    point, exists = prox.minimiser(losses, weights, dimension, domain)
    space.outside |= (exists == 0).any(axis=(0, 1, 2))
    return np.where(exists == 1, point, math.nan)
