"""The reference solver: cvxpy with Clarabel. Its answers are guesses until they are certified."""

import warnings
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import cvxpy
import numpy as np

from boundcheck.kernel.prox.enclosure import Sphere
from boundcheck.kernel.prox.program import CurvedRow, PlaneRow, Program
from boundcheck.kernel.reals import rational, to_float
from boundcheck.solvers.arrays import Array

# cvxpy exports its atoms by star imports, which a type checker cannot follow.
cp: Any = cvxpy

_ATOMS = {"logistic": cp.logistic, "exp": cp.exp}
"""The curves that cvxpy knows. The others are majorised."""
_MOST_MAJORISATIONS = 12
_SETTLED = 1e-6


def _floats(values: Any) -> Array:
    return np.array([to_float(value) for value in values])


def solve(program: Program, sphere: Sphere | None) -> Array:
    """The minimiser, or NaN where the solver gave none."""
    point = cp.Variable(program.dimension)
    # cvxpy raises ValueError for numbers that overflow a float.
    with warnings.catch_warnings(), np.errstate(all="ignore"), suppress(cp.SolverError, ValueError):
        warnings.simplefilter("ignore")
        _minimise(program, sphere, point)
    return np.full(program.dimension, np.nan) if point.value is None else np.asarray(point.value)


def _residuals(rows: Sequence[PlaneRow | CurvedRow], point: Any) -> Any:
    return np.array([_floats(row.a) for row in rows]) @ point - _floats(row.b for row in rows)


def _minimise(program: Program, sphere: Sphere | None, point: Any) -> None:
    quadratic = cp.psd_wrap(_floats(program.quadratic.entries()).reshape(program.dimension, -1))
    cost = cp.quad_form(point, quadratic) / 2 + _floats(program.linear) @ point + _piecewise(program, point)
    constraints = [cp.norm(point - _floats(sphere.center)) <= to_float(sphere.radius)] if sphere else []
    if walls := [row for row in program.rows if row.is_wall]:
        constraints.append(_residuals(walls, point) <= 0)
    if flats := [row for row in walls if row.low is None]:
        constraints.append(_residuals(flats, point) >= 0)
    for name, atom in _ATOMS.items():
        if known := [curve for curve in program.curves if name == curve.h.NAME]:
            cost += _floats(curve.weight for curve in known) @ atom(_residuals(known, point))
    if others := [curve for curve in program.curves if curve.h.NAME not in _ATOMS]:
        _majorise(cost, constraints, others, _residuals(others, point))
    else:
        cp.Problem(cp.Minimize(cost), constraints).solve(solver=cp.CLARABEL)


def _piecewise(program: Program, point: Any) -> Any:
    costs, plain = [], [row for row in program.rows if row.group is None and not row.is_wall]
    if kinks := [row for row in plain if not row.softness]:
        costs.append(_floats(row.high for row in kinks) @ cp.pos(_residuals(kinks, point)))
    if bends := [row for row in plain if row.softness and row.low is not None and row.high]:
        gain, absorbed = _floats(row.high for row in bends), cp.Variable(len(bends))
        costs.append(_floats(1 / row.softness for row in bends) / 2 @ cp.square(absorbed))
        costs.append(gain @ cp.pos(_residuals(bends, point) - absorbed))
    if tails := [row for row in plain if row.low is None or row.high is None]:
        side = np.array([1 if row.high is None else -1 for row in tails])
        overhang = cp.pos(cp.multiply(side, _residuals(tails, point)))
        costs.append(_floats(1 / row.softness for row in tails) / 2 @ cp.square(overhang))
    for group, (weight, softness) in enumerate(program.groups):
        planes = [row for row in program.rows if row.group == group]
        foot = cp.Variable(program.dimension) if softness else point
        costs.append(to_float(weight) * cp.max(_residuals(planes, foot)))
        if softness:
            costs.append(to_float(1 / softness) / 2 * cp.sum_squares(point - foot))
    return sum(costs)


def _majorise(cost: Any, constraints: list[Any], curves: Sequence[CurvedRow], residuals: Any) -> None:
    """Minimise a sequence of quadratics that touch the curves from above."""
    weights, slopes = _floats(curve.weight for curve in curves), cp.Parameter(len(curves))
    bends = _floats(curve.h.curvature_range[1] + curve.lift for curve in curves)
    cost += weights * bends / 2 @ cp.square(residuals) + slopes @ residuals
    problem, touching = cp.Problem(cp.Minimize(cost), constraints), np.zeros(len(curves))
    for _ in range(_MOST_MAJORISATIONS):
        found = [float(curve.slope(rational(u))) for curve, u in zip(curves, touching, strict=True)]
        slopes.value = weights * (found - bends * touching)
        problem.solve(solver=cp.CLARABEL)
        if residuals.value is None or not np.abs(residuals.value - touching).max() >= _SETTLED:
            return
        touching = residuals.value
