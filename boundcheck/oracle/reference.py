"""The reference solver: cvxpy with Clarabel. Its answers are guesses until they are certified."""

import warnings
from collections.abc import Sequence
from typing import Any

import cvxpy
import numpy as np
from scipy import sparse, special

from boundcheck.kernel.reals import to_float
from boundcheck.oracle.certificate import Sphere
from boundcheck.oracle.program import SIGMOID_BEND, Program
from boundcheck.solvers.arrays import Array

# cvxpy exports its atoms by star imports, which a type checker cannot follow.
cp: Any = cvxpy

_MOST_STACKED = 64
_MOST_MAJORISATIONS = 12
_SETTLED = 1e-6


def solve(programs: Sequence[Program], sphere: Sphere | None) -> Array:
    """One row for each program: its minimiser, or NaN where the solver gave none."""
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        starts = range(0, len(programs), _MOST_STACKED)
        return np.concatenate([_solve_stack(programs[at : at + _MOST_STACKED], sphere) for at in starts])


def _floats(values: Any) -> Array:
    return np.array([to_float(value) for value in values])


class _Stack:
    """Independent programs side by side, since cvxpy takes longer to read a problem than to solve it."""

    def __init__(self, programs: Sequence[Program]) -> None:
        self.programs, self.dimension = programs, programs[0].dimension
        self.point = cp.Variable(len(programs) * self.dimension)
        self.rows = [(owner, row) for owner, program in enumerate(programs) for row in program.rows]
        self.curves = [(owner, curve) for owner, program in enumerate(programs) for curve in program.curves]

    def residuals(self, parts: Sequence[tuple[int, Any]]) -> Any:
        columns = [owner * self.dimension + axis for owner, _ in parts for axis in range(self.dimension)]
        entries = _floats(entry for _, part in parts for entry in part.a)
        starts = np.arange(len(parts) + 1) * self.dimension
        matrix = sparse.csr_array((entries, columns, starts), shape=(len(parts), self.point.size))
        return matrix @ self.point - _floats(part.b for _, part in parts)

    def quadratic(self) -> Any:
        blocks = [_floats(each.quadratic.entries()).reshape(self.dimension, -1) for each in self.programs]
        linear = _floats(entry for program in self.programs for entry in program.linear)
        matrix = cp.psd_wrap(sparse.block_diag(blocks, format="csc"))
        return cp.quad_form(self.point, matrix) / 2 + linear @ self.point

    def piecewise(self) -> tuple[list[Any], list[Any]]:
        """The rows' share of the objective, and the constraints that it needs."""
        costs, constraints = [], []
        plain = [(owner, row) for owner, row in self.rows if row.group is None]
        if kinks := [(owner, row) for owner, row in plain if not row.softness]:
            costs.append(_floats(row.high for _, row in kinks) @ cp.pos(self.residuals(kinks)))
        if bends := [
            (owner, row) for owner, row in plain if row.softness and row.low is not None and row.high
        ]:
            width = _floats(row.softness * (row.high or 0) for _, row in bends)
            gain, absorbed = _floats(row.high for _, row in bends), cp.Variable(len(bends))
            costs.append(
                gain / width / 2 @ cp.square(absorbed) + gain @ cp.pos(self.residuals(bends) - absorbed)
            )
        if tails := [(owner, row) for owner, row in plain if row.low is None or row.high is None]:
            side = np.array([1 if row.high is None else -1 for _, row in tails])
            overhang = cp.pos(cp.multiply(side, self.residuals(tails)))
            costs.append(_floats(1 / row.softness for _, row in tails) / 2 @ cp.square(overhang))
        if planes := [(owner, row) for owner, row in self.rows if row.group is not None]:
            weights = _floats(weight for program in self.programs for weight in program.group_weights)
            first = np.cumsum([0, *(len(program.group_weights) for program in self.programs)])
            levels = cp.Variable(len(weights))
            costs.append(weights @ levels)
            constraints.append(
                self.residuals(planes) <= levels[[first[at] + row.group for at, row in planes]]
            )
        return costs, constraints


def _solve_stack(programs: Sequence[Program], sphere: Sphere | None) -> Array:
    stack = _Stack(programs)
    shape = (len(programs), stack.dimension)
    try:
        costs, constraints = stack.piecewise()
        costs.append(stack.quadratic())
        if logistic := [(owner, curve) for owner, curve in stack.curves if not curve.is_sigmoid]:
            costs.append(
                _floats(curve.weight for _, curve in logistic) @ cp.logistic(stack.residuals(logistic))
            )
        if sphere:
            offsets = cp.reshape(
                stack.point - np.tile(_floats(sphere.center), len(programs)), shape, order="C"
            )
            constraints.append(cp.norm(offsets, axis=1) <= to_float(sphere.radius))
        if sigmoids := [(owner, curve) for owner, curve in stack.curves if curve.is_sigmoid]:
            weights = _floats(curve.weight for _, curve in sigmoids)
            _majorise(sum(costs), constraints, weights, stack.residuals(sigmoids))
        else:
            cp.Problem(cp.Minimize(sum(costs)), constraints).solve(solver=cp.CLARABEL)
    except (cp.SolverError, ValueError):
        # cvxpy raises ValueError for numbers that overflow a float.
        return np.full(shape, np.nan)
    return np.full(shape, np.nan) if stack.point.value is None else np.reshape(stack.point.value, shape)


def _majorise(cost: Any, constraints: list[Any], weights: Array, residuals: Any) -> None:
    """cvxpy has no sigmoid, so minimise a sequence of quadratics that touch it from above."""
    bend, slopes = to_float(SIGMOID_BEND), cp.Parameter(len(weights))
    problem = cp.Problem(
        cp.Minimize(cost + bend * weights @ cp.square(residuals) + slopes @ residuals), constraints
    )
    touching = np.zeros(len(weights))
    for _ in range(_MOST_MAJORISATIONS):
        slopes.value = weights * (special.expit(touching) * special.expit(-touching) - bend * touching)
        problem.solve(solver=cp.CLARABEL)
        if residuals.value is None or np.abs(residuals.value - touching).max() < _SETTLED:
            return
        touching = residuals.value
