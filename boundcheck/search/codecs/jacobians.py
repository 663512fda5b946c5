"""Bringing a matrix, and the bends that add to it, into a class of operators."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from typing import Any, TypeAlias

import numpy as np

from boundcheck.kernel import reals
from boundcheck.kernel.maps import operator_bounds
from boundcheck.kernel.terms import MatrixOperator, Term
from boundcheck.solvers.arrays import FLOATS, NUMBER_AXES, Array

Limits: TypeAlias = Mapping[str, Any]
"""For each bound that the class sets, the strictest constant."""
_RETREATS = (Fraction(0), Fraction(1, 2**40), Fraction(1, 2**20), Fraction(1))
_ROUNDS = 3


def slopes_of(limits: Limits, ops: Any) -> tuple[Any, Any]:
    """The least and the greatest c for which c * x is in the class, or None."""
    lows, highs = [limits[bound] for bound in limits if bound == "monotonicity"], []
    if "lipschitz" in limits:
        lows, highs = [*lows, -limits["lipschitz"]], [limits["lipschitz"]]
    if "cocoercivity" in limits:
        lows, highs = [*lows, ops.number(0)], [*highs, ops.divide(ops.number(1), limits["cocoercivity"])]
    return ops.largest(lows) if lows else None, ops.smallest(highs) if highs else None


def balls_of(limits: Limits) -> list[tuple[Array, Array]]:
    """A bound from above is a ball about a multiple of I."""
    balls = [(0 * limits[each], limits[each]) for each in limits if each == "lipschitz"]
    return balls + [(1 / (2 * limits[each]),) * 2 for each in limits if each == "cocoercivity"]


def _times_identity(factor: Array, matrix: Array) -> Array:
    return np.asarray(np.asarray(factor)[..., None, None] * np.eye(matrix.shape[-1]))


def _symmetric(matrix: Array) -> Array:
    return np.asarray((matrix + matrix.swapaxes(-1, -2)) / 2)


def _overshoots(matrix: Array, limits: Limits, pivot: Array) -> list[tuple[Array, Array]]:
    """For each ball, how far the matrix is outside it, and how far pivot * I is inside."""
    return [
        (
            np.linalg.norm(matrix - _times_identity(center, matrix), 2, axis=(-2, -1)) - radius,
            radius - np.abs(pivot - center),
        )
        for center, radius in balls_of(limits)
    ]


def _retreat(overshoots: Sequence[tuple[Array, Array]]) -> Array:
    """The share of the way to the pivot that removes each excess, which is convex."""
    return FLOATS.largest(
        np.where(excess > 1e-15, excess / (excess + np.maximum(room, 0)), 0) for excess, room in overshoots
    )


def nearest(matrix: Array, limits: Limits) -> Array:
    """A matrix of the class near each of these."""
    floor, balls = limits.get("monotonicity"), balls_of(limits)
    is_one = len(balls) + (floor is not None) <= 1
    for _ in range(1 if is_one else _ROUNDS):
        if floor is not None:
            values, vectors = np.linalg.eigh(_symmetric(matrix))
            lacking = np.maximum(floor[..., None] - values, 0)
            matrix = matrix + vectors * lacking[..., None, :] @ vectors.swapaxes(-1, -2)
        for center, radius in balls:
            left, values, right = np.linalg.svd(matrix - _times_identity(center, matrix))
            matrix = matrix - left * np.maximum(values - radius[..., None], 0)[..., None, :] @ right
    if is_one:
        return matrix
    middle: Array = np.add(*slopes_of(limits, FLOATS)) / 2
    overshoots = _overshoots(matrix, limits, middle)
    if floor is not None:
        overshoots.append((floor - np.linalg.eigvalsh(_symmetric(matrix))[..., 0], middle - floor))
    return np.asarray(
        matrix + _retreat(overshoots)[..., None, None] * (_times_identity(middle, matrix) - matrix)
    )


def with_bends(
    matrix: Array, directions: Sequence[Array], rises: Sequence[Array], limits: Limits
) -> tuple[Array, list[Array]]:
    """A matrix and the scales of Huber terms, with every Jacobian in the class.

    A term adds up to its rise to the slope along its direction, whose coordinates are the last axis.
    """
    matrix = nearest(matrix, limits)
    squares = [(each * each).sum(axis=-1) for each in directions]
    scales = [
        rise / np.where(square > 0, square, np.inf) for rise, square in zip(rises, squares, strict=True)
    ]
    if not (scales and balls_of(limits)):
        return matrix, scales
    bends = [
        scale[..., None, None] * a[..., :, None] * a[..., None, :]
        for scale, a in zip(scales, directions, strict=True)
    ]
    corners = [matrix]
    for bend in bends:
        corners += [corner + bend for corner in corners]
    low, high = slopes_of(limits, FLOATS)
    # A retreat toward the least slope keeps an operator on the edge of being monotone.
    pivot = low if "monotonicity" in limits and "cocoercivity" not in limits else (low + high) / 2
    share = _retreat(_overshoots(np.array(corners[1:]), limits, pivot)).max(axis=0)
    moved = matrix + share[..., None, None] * (_times_identity(pivot, matrix) - matrix)
    return moved, [(1 - share) * scale for scale in scales]


def exact_operator(sketch: Any, limits: Limits, ops: Any) -> MatrixOperator:
    """The floats' operator, moved just far enough toward the middle of the class to undo their rounding."""

    def floats(numbers: Sequence[Any]) -> Array:
        return np.array([*map(reals.to_float, numbers)])

    rows, scales = with_bends(
        np.array([*map(floats, sketch.matrix)], ndmin=NUMBER_AXES + 2),
        [floats(term.a[0]) for term in sketch.gradient],
        list(floats([term.scale for term in sketch.gradient])),
        {bound: np.array(reals.to_float(limit)) for bound, limit in limits.items()},
    )
    rows = rows.reshape(rows.shape[-2:])
    bends = [
        Term(term.kind, (tuple(map(ops.fraction, term.a[0])),), (ops.fraction(term.b[0]),), plain)
        for term, scale in zip(sketch.gradient, scales, strict=True)
        if (plain := plain_fraction(scale.item()))
    ]
    low, high = (None if end is None else ops.fraction(end) for end in slopes_of(limits, ops))
    middle = (low or 0) + Fraction(float(np.abs(rows).max())) if high is None else ((low or 0) + high) / 2
    for share in _RETREATS:
        matrix = tuple(
            tuple(
                (1 - share) * plain_fraction(entry) + share * middle * (i == j) for j, entry in enumerate(row)
            )
            for i, row in enumerate(rows.tolist())
        )
        gradient = tuple(replace(term, scale=(1 - share) * term.scale) for term in bends if share < 1)
        record = MatrixOperator(matrix, tuple(map(ops.fraction, sketch.offset)), gradient)
        shown = operator_bounds(record)._asdict()
        pairs = (
            (shown[bound], limit) if bound == "lipschitz" else (limit, shown[bound])
            for bound, limit in limits.items()
        )
        if all(reals.is_true(reals.less_equal(*pair)) for pair in pairs):
            break
    return record


def plain_fraction(entry: float) -> Fraction:
    """Raises ArithmeticError unless it is finite."""
    if not math.isfinite(entry):
        raise ArithmeticError("an entry of a matrix is not finite")
    short = Fraction(entry).limit_denominator(1000)
    return short if abs(short - entry) <= 1e-14 * max(abs(entry), 1e-1) else Fraction(entry)
