"""Each operation on floats."""

import math
from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from boundcheck.kernel.expressions import Op
from boundcheck.kernel.losses import Loss, Polytope, clip
from boundcheck.solvers import arrays as ops
from boundcheck.solvers.arrays import FLOATS, Array
from boundcheck.solvers.floats import counting, functions, information, laws, sequences
from boundcheck.solvers.floats.objects import OBJECT_OPERATIONS
from boundcheck.solvers.floats.values import Entries, FloatDomain, FloatValue, Lookup, Numeric
from boundcheck.solvers.floats.workspace import Workspace, at_most, lift

Operation: TypeAlias = Callable[..., FloatValue]
"""It takes the workspace and then the operands."""


def _aligned(compute: Callable[..., Array]) -> Operation:
    return lambda space, *operands: compute(*space.align(*operands))


def _subtract(space: Workspace, left: Numeric, right: Numeric) -> Numeric:
    return space.combine(int.__sub__, np.subtract, left, right)


def _power(space: Workspace, base: Numeric, exponent: Numeric) -> Array:
    if isinstance(exponent, int) and exponent == 2:
        return np.asarray(np.square(lift(base)))
    return ops.power(*space.align(base, exponent))


def _equal(left: Array, right: Array) -> Array:
    return np.asarray(at_most(left, right) * at_most(right, left))


def _clip(point: Array, limit: Array) -> Array:
    clipped = np.where(limit == math.inf, point, clip(point, limit, FLOATS))
    return np.where(limit >= 0, clipped, math.nan)


def _contains(_: Workspace, domain: FloatDomain, point: Array) -> Array:
    if isinstance(domain, Polytope):
        return ops.less_equal(ops.norm(point - domain.project(point)), 1e-12 * domain.max_norm())
    return at_most(ops.squared_norm(point - domain.center), np.square(domain.radius))


def _fill(_: Workspace, number: Numeric, dimension: int) -> Array:
    return lift(number)[None].repeat(dimension, axis=0)


def _lookup(_: Workspace, table: Lookup, counts: Entries[Numeric]) -> Entries[Array]:
    whole = np.array(np.broadcast_arrays(*map(lift, counts.values)), dtype=np.int64)
    return Entries(list(table(whole)))


OPERATIONS: dict[Op, Operation] = {
    Op.ADD: Workspace.add,
    Op.SUBTRACT: _subtract,
    Op.MULTIPLY: Workspace.multiply,
    Op.DIVIDE: _aligned(ops.divide),
    Op.POWER: _power,
    Op.SQRT: _aligned(np.sqrt),
    Op.EXP: _aligned(np.exp),
    Op.LOG: _aligned(ops.log),
    Op.LOG1P: _aligned(ops.log1p),
    Op.ABS: _aligned(np.abs),
    Op.SIGN: _aligned(np.sign),
    Op.FLOOR: _aligned(np.floor),
    Op.PHI: _aligned(ops.normal_cdf),
    Op.PI: lambda _: ops.number(math.pi),
    Op.INFINITY: lambda _: FLOATS.infinity,
    Op.LESS: _aligned(lambda left, right: 1 - at_most(right, left)),
    Op.AT_MOST: _aligned(at_most),
    Op.EQUAL: _aligned(_equal),
    Op.NOT: lambda space, truth: _subtract(space, 1, truth),
    Op.COMB: counting.comb,
    Op.FACTORIAL: counting.factorial,
    Op.ORIGIN: lambda space, dimension: _fill(space, 0, dimension),
    Op.VECTOR_ADD: Workspace.add,
    Op.VECTOR_SUBTRACT: _subtract,
    Op.SCALE: Workspace.multiply,
    Op.VECTOR_DIVIDE: _aligned(ops.divide),
    Op.DOT: _aligned(ops.dot),
    Op.NORM: lambda _, point: ops.norm(point),
    Op.SAME_POINT: _aligned(lambda left, right: _equal(left, right).min(axis=0)),
    Op.CLIP: _aligned(_clip),
    Op.PROJECT: functions.project,
    Op.CONTAINS: _contains,
    Op.RADIUS: lambda _, domain: domain.radius,
    Op.MAX_NORM: lambda _, domain: domain.max_norm(),
    Op.VALUE: lambda space, function, point: functions.weighted_sum(space, function, point, Loss.value),
    Op.GRADIENT: lambda space, function, point: functions.weighted_sum(space, function, point, Loss.gradient),
    Op.AVERAGE: functions.average,
    Op.FILL: _fill,
    Op.COORDINATES: lambda _, point: Entries(list(point)),
    Op.POINT: lambda space, entries: np.array(np.broadcast_arrays(*space.align(*entries.values))),
    Op.RANGE: sequences.make_range,
    Op.LENGTH: sequences.length,
    Op.LOOKUP: _lookup,
    Op.DISTRIBUTION: laws.distribution,
    Op.BINOMIAL: laws.binomial,
    Op.DIVERGENCE: information.divergence,
    Op.ADMITS: laws.admits,
    Op.INFORMATION: information.information,
    Op.MEANS: information.means,
    # The means are held as their value on each outcome.
    Op.MEAN_AT: lambda _, means, known: means,
    **OBJECT_OPERATIONS,
}
TYPED_OPERATIONS: dict[Op, Operation] = {Op.INDEX: sequences.entry, Op.SLICE: sequences.section}
"""These also take the type of the entries, for where one is missing."""
