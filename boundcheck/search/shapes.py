"""The standard convex bodies and linear maps, as arrays."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from boundcheck.solvers.arrays import Array

_WIDEST, _PUSHES, _GRAIN = 16, 40, 2.0**-12


def bodies(corners: int, least: int, most: int) -> Iterator[Array]:
    """Those with this many corners that fit these dimensions, a row for each corner."""
    most = min(most, max(_WIDEST, least))
    found = [_polygon(corners), np.eye(corners)]
    if corners % 2 == 0 and corners > 4:
        found.append(np.concatenate([np.eye(corners // 2), -np.eye(corners // 2)]))
    if corners.bit_count() == 1 and corners > 4:
        found.append(np.array([*product((1.0, -1.0), repeat=corners.bit_length() - 1)]))
    if corners == 4:
        found.append(np.array([[1.0, 1, 1], [1, -1, -1], [-1, 1, -1], [-1, -1, 1]]))
    if corners > (dimension := max(least, 3)) + 1:
        found.append(_on_a_sphere(corners, dimension))
    for body in found:
        if body.shape[1] <= most:
            yield np.pad(body, ((0, 0), (0, max(0, least - body.shape[1]))))


def _rounded(body: Array) -> Array:
    """Short numbers keep exact arithmetic quick, and make a zero of what is nearly one."""
    return np.asarray(np.round(body / _GRAIN) * _GRAIN)


def _polygon(corners: int) -> Array:
    angles = 2 * np.pi * np.arange(corners) / corners
    return _rounded(np.column_stack([np.cos(angles), np.sin(angles)]))


def _on_a_sphere(corners: int, dimension: int) -> Array:
    """Points that have pushed each other apart."""
    points = np.random.default_rng(0).standard_normal((corners, dimension))
    for push in range(_PUSHES):
        points /= np.linalg.norm(points, axis=1, keepdims=True)
        gaps = points[:, None] - points
        forces = (gaps / (np.square(gaps).sum(axis=2, keepdims=True) + 1e-9) ** 3).sum(axis=1)
        forces -= points * (forces * points).sum(axis=1, keepdims=True)
        points += 0.3 * (1 - push / _PUSHES) * forces / (abs(forces).max() + 1e-9)
    return _rounded(points / np.linalg.norm(points, axis=1, keepdims=True))


def linear_maps(dimension: int) -> list[Array]:
    """Shifts of the coordinates, and the firm, monotone and skew maps that are made of each.

    The cyclic ones are the rotations of finite order that have rational entries.
    """
    identity, shift = np.eye(dimension), np.eye(dimension, k=-1)
    shifts = (shift + last * np.eye(dimension, k=dimension - 1) for last in (1, -1, 0))
    return [
        made
        for each in shifts
        for made in (each, -each, (identity + each) / 2, identity - each, (each - each.T) / 2)
    ]
