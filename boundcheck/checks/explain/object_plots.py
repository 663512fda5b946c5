"""The data of the plots of a case's declared functions, operators and sets."""

from collections.abc import Collection, Iterator
from typing import Any

import numpy as np

from boundcheck.kernel import sorts
from boundcheck.kernel.losses import Polytope
from boundcheck.kernel.problem import Problem
from boundcheck.results import Plot, Series
from boundcheck.solvers.arrays import Array
from boundcheck.solvers.batch import Batch

_CURVE_POINTS, _MOST_CURVES, _OUTLINE_DIRECTIONS = 81, 6, 180
Declared = tuple[str, sorts.Sort, Any]
"""A name, its sort and its value on floats."""


def _entries(name: str, sort: sorts.Sort, value: Any) -> Iterator[Declared]:
    if isinstance(sort, sorts.Several):
        for index, entry in enumerate(value[:_MOST_CURVES]):
            yield from _entries(f"{name}[{index}]", sort.entry, entry)
    else:
        yield name, sort, value


def _series(label: str, x: Array, y: Array, is_points: bool = False) -> Series:
    table = np.array([x.ravel(), np.broadcast_to(y, x.shape).ravel()])
    finite = table[:, np.isfinite(table).all(axis=0)]
    columns = (tuple(float(f"{value:.5g}") for value in column) for column in finite)
    return Series(label, "points" if is_points else "line", *columns)


def _corners(region: Any) -> Array:
    """As columns. Those of a ball are points of its rim in the first two coordinates."""
    if isinstance(region, Polytope):
        return np.hstack([corner.reshape(-1, 1) for corner in region.corners])
    center, turn = region.center.reshape(-1, 1), np.linspace(0, 2 * np.pi, _CURVE_POINTS)
    rim = np.eye(len(center), 2) @ np.array([np.cos(turn), np.sin(turn)])
    return np.unique(
        center + region.radius.item() * (rim if len(center) > 1 else np.array([[-1, 1]])), axis=1
    )


def _outline(corners: Array) -> Array:
    """The corners that are farthest in some direction of the first two coordinates, once around."""
    angles = np.linspace(0, 2 * np.pi, _OUTLINE_DIRECTIONS, endpoint=False) + 1e-3
    farthest = list(
        dict.fromkeys((np.column_stack([np.cos(angles), np.sin(angles)]) @ corners[:2]).argmax(1))
    )
    return corners[:2, [*farthest, farthest[0]]]


def declared_objects(problem: Problem, batch: Batch, losses: Collection[str]) -> list[Declared]:
    """The `losses` have a plot of their own."""
    return [
        entry
        for name, sort in problem.unknowns.items()
        if isinstance(sorts.entry_of(sort), sorts.Function | sorts.Operator | sorts.ClosedSet)
        and name not in losses
        for entry in _entries(name, sort, batch.values[name])
    ]


def object_plots(declared: list[Declared], dimension: int, marks: dict[str, Array]) -> Iterator[Plot]:
    """`marks` are named points, as columns."""
    hulls = {name: _corners(value) for name, sort, value in declared if isinstance(sort, sorts.ClosedSet)}
    seen = np.nan_to_num(np.hstack([np.zeros((dimension, 1)), *marks.values(), *hulls.values()])[0])
    margin = np.ptp(seen) / 3 or 1.5
    along = np.linspace(seen.min() - margin, seen.max() + margin, _CURVE_POINTS).reshape(1, 1, 1, -1)
    line = np.eye(dimension)[0].reshape(-1, 1, 1, 1, 1) * along
    curves = []
    for name, sort, value in declared:
        if isinstance(sort, sorts.Function):
            curves.append(_series(name, along, value.value(line)))
        elif isinstance(sort, sorts.Operator):
            first = sum(weight * part.gradient(line)[0] for part, weight in value)
            curves.append(_series(name if dimension == 1 else f"{name}(w)[0]", along, np.asarray(first)))
    dots = [
        _series(name, points[0], points[-1 if dimension == 1 else 1] * (dimension > 1), True)
        for name, points in marks.items()
    ]
    if dimension == 1:
        curves += [_series(name, np.sort(corners[0]), np.zeros(1)) for name, corners in hulls.items()] + dots
    if drawable := tuple(each for each in curves if each.x):
        title = (
            f"The case's {', '.join(name for name, _, _ in declared[:_MOST_CURVES])}"
            if dimension == 1
            else "Along the first axis"
        )
        yield Plot(title, "w" if dimension == 1 else "w[0]", "value", drawable)
    if dimension > 1 and (hulls or marks):
        outlines = [_series(name, *_outline(corners)) for name, corners in hulls.items()]
        yield Plot(
            f"{'Sets and points' if hulls else 'The points'}, in the first two coordinates",
            "w[0]",
            "w[1]",
            (*outlines, *(each for each in dots if each.x)),
        )
