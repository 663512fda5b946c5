"""Least values of functions that need not be convex. A case that the kernel could not decide is left out."""

import math
from typing import cast

import numpy as np

from boundcheck.kernel.bounds import TermwiseBounds
from boundcheck.kernel.infima import MOST_BENDS, across, bends, is_one_profile
from boundcheck.kernel.losses import Loss
from boundcheck.solvers import arrays as ops
from boundcheck.solvers.arrays import Array
from boundcheck.solvers.floats import functions
from boundcheck.solvers.floats.mixtures import can_be_solved, least_curvature, skip_unless, weighted_parts
from boundcheck.solvers.floats.values import FloatDomain, FloatLoss, FloatMixture
from boundcheck.solvers.floats.workspace import Workspace
from boundcheck.solvers.work import Price

_ROUNDING = 1e-11


def _on_a_line(
    space: Workspace, parts: list[tuple[FloatLoss, Array]], dimension: int, domain: FloatDomain | None
) -> Array | None:
    """NaN where the function bends along several directions, or has no least value."""
    listed = [bends(loss) for loss, _ in parts]
    planes = [(a, b) for own in listed for a, b in own or () if a.any()]
    if None in listed or len(planes) > MOST_BENDS or (dimension > 1 and (domain or not planes)):
        return None
    direction, is_a_line = ops.FLOATS.point([1]), np.ones(1, dtype=bool)
    if dimension > 1:
        direction = planes[0][0]
        is_a_line = cast(Array, sum(weight * across(loss) for loss, weight in parts)) >= 0
        for a, _ in planes:
            lengths = ops.squared_norm(a) * ops.squared_norm(direction)
            is_a_line = is_a_line & (lengths == np.square(ops.dot(a, direction))) & direction.any(0)
    shape = np.broadcast_shapes(
        parts[0][1].shape, *(weight.shape for _, weight in parts), (space.batch.size,)
    )
    crossings = [np.nan_to_num(ops.divide(b, ops.dot(a, direction))) for a, b in planes]
    knots = np.sort([np.broadcast_to(each, shape) for each in (ops.number(0), *crossings)], axis=0)

    def heights(places: Array) -> Array:
        # The places stand between a point's coordinates and its other axes, so each is read alone.
        space.meter.spend(Price.LOSS_TERM * len(places) * sum(len(loss.terms) for loss, _ in parts))
        return np.array([sum(weight * loss.value(at * direction) for loss, weight in parts) for at in places])

    ends = np.concatenate([knots[:1] - 1, knots, knots[-1:] + 1])
    at_ends, middles = heights(ends), (ends[:-1] + ends[1:]) / 2
    bend, rise = at_ends[:-1] + at_ends[1:] - 2 * heights(middles), np.diff(at_ends, axis=0)
    noise = _ROUNDING * (np.abs(at_ends[:-1]) + np.abs(at_ends[1:]))
    vertices = middles - rise * np.diff(ends, axis=0) / np.where(bend > noise, 4 * bend, math.inf)
    places = np.concatenate([knots, vertices])
    if domain:
        low, high = (np.broadcast_to(end, shape) for end in domain.span(direction, ops.number(0)))
        places = np.concatenate([np.clip(places, low, high), [low, high]])
    else:
        for tail, outward in ((0, -rise[0]), (-1, rise[-1])):
            is_flat = (bend[tail] >= -noise[tail]) & (outward >= -noise[tail])
            is_a_line = is_a_line & ((bend[tail] > noise[tail]) | is_flat)
    found = heights(places)
    is_lowest = found <= found.min(0) + 1e-14 * np.abs(found.min(0))
    best = np.take_along_axis(places, np.where(is_lowest, np.abs(places), math.inf).argmin(0)[None], 0)[0]
    return np.asarray(np.where(is_a_line, best, math.nan) * direction)


def lowest_point(
    space: Workspace, function: FloatMixture, dimension: int, domain: FloatDomain | None = None
) -> Array:
    parts = weighted_parts(space, function)
    is_convex = (least_curvature(space, function) >= 0) & can_be_solved(parts)
    on_a_line = None if is_convex.all() else _on_a_line(space, parts, dimension, domain)
    point = np.full((dimension, 1, 1, 1, 1), math.nan) if on_a_line is None else on_a_line
    if is_convex.any():
        outside = space.outside.copy()
        point = np.where(is_convex, functions.minimiser(space, function, dimension, domain), point)
        space.outside[:] = outside
    skip_unless(space, ~np.isnan(point).any(0) | np.isnan(sum(weight for _, weight in parts)))
    return point


def infimum(
    space: Workspace, function: FloatMixture, dimension: int, domain: FloatDomain | None = None
) -> Array:
    (loss, weight), *others = weighted_parts(space, function)
    if others or not is_one_profile(loss):
        return functions.weighted_sum(
            space, function, lowest_point(space, function, dimension, domain), Loss.value
        )
    low, high = TermwiseBounds(loss, domain).values
    least = space.masked_product(weight, np.where(weight > 0, low, high))
    skip_unless(space, least != -math.inf)
    return np.where(least == -math.inf, math.nan, least)
