"""Operators on floats."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from boundcheck.kernel import reals
from boundcheck.kernel.losses import Loss
from boundcheck.kernel.maps import operator_parts, table_map
from boundcheck.kernel.sorts import Operator, OperatorRecord
from boundcheck.kernel.terms import TableOperator
from boundcheck.solvers.arrays import FLOATS, Array, number

OperatorParts = tuple[tuple[Loss[Array, Array], Array], ...]
"""How a batch holds an operator."""


@dataclass(frozen=True, eq=False)
class FloatTable(Loss[Array, Array]):
    entries: Sequence[tuple[Array, Array]]
    curvature: tuple[Array, Array]

    def gradient(self, w: Array) -> Array:
        found = np.full(w.shape, math.nan)
        for point, value in reversed(self.entries):
            found = np.where(is_close(point, w), value, found)
        return found


def is_close(first: Array, second: Array) -> Array:
    return np.asarray(np.abs(first - second).max(0) <= 1e-11 * (1 + np.abs(first).max(0)))


def stacked_matrix(rows: Sequence[Array]) -> Array:
    """With the axes of a number first, as numpy's linear algebra wants it."""
    return np.moveaxis(np.array(np.broadcast_arrays(*rows)), (0, 1), (-2, -1))


def float_operator(sort: Operator, record: OperatorRecord) -> OperatorParts:
    if not isinstance(record, TableOperator):
        return tuple(operator_parts(record, FLOATS))
    entries = [*zip(map(FLOATS.point, record.points), map(FLOATS.point, record.values), strict=True)]
    low, high = (number(reals.to_float(end)) for end in table_map(record, sort.classes).curvature)
    return ((FloatTable((), number(0), number(0), entries, (low, high)), number(1)),)
