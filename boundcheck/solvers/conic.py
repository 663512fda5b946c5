"""Conic programs, handed straight to Clarabel: importing a modelling layer costs more than solving them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Literal

import numpy as np

from boundcheck.solvers.arrays import Array


@dataclass(frozen=True)
class Block:
    """That `rows @ x + offset` lies in the cone. A semidefinite one holds a matrix as `packed` gives it."""

    cone: Literal["zero", "nonnegative", "second order", "semidefinite"]
    rows: Array
    offset: Array | float = 0.0


@dataclass(frozen=True)
class ConicSolution:
    x: Array | None
    """None if there is no optimum, or the solver came nowhere near it."""
    iterations: int
    dual: Array | None = None
    """An entry for each row of the blocks."""


@cache
def _triangle(size: int) -> tuple[Array, Array, Array]:
    rows, columns = np.tril_indices(size)
    return rows, columns, np.where(rows == columns, 1, math.sqrt(2))


def _side(entries: int) -> int:
    return math.isqrt(2 * entries)


def packed(matrix: Array) -> Array:
    """The triangle of the symmetric part, scaled so that dot products are those of the matrices."""
    rows, columns, scale = _triangle(len(matrix))
    return np.asarray((matrix + matrix.T)[rows, columns] * (scale / 2))


def unpacked(entries: Array) -> Array:
    rows, columns, scale = _triangle(size := _side(len(entries)))
    matrix = np.zeros((size, size))
    matrix[rows, columns] = matrix[columns, rows] = entries / scale
    return matrix


def maximise(objective: Array, blocks: Sequence[Block], tolerance: float = 1e-8) -> ConicSolution:
    import clarabel
    from scipy import sparse

    cones = {
        "zero": clarabel.ZeroConeT,
        "nonnegative": clarabel.NonnegativeConeT,
        "second order": clarabel.SecondOrderConeT,
        "semidefinite": lambda entries: clarabel.PSDTriangleConeT(_side(entries)),
    }
    blocks = [block for block in blocks if len(block.rows)]
    rows = np.vstack([block.rows for block in blocks])
    offsets = np.concatenate([np.broadcast_to(block.offset, len(block.rows)) for block in blocks])
    if not all(np.isfinite(each).all() for each in (objective, rows, offsets)):
        return ConicSolution(None, 0)
    settings = clarabel.DefaultSettings()
    settings.verbose, settings.max_iter = False, 60
    # One thread, so that a seed gives the same answer on every run.
    settings.max_threads = 1
    settings.tol_gap_abs = settings.tol_gap_rel = settings.tol_feas = tolerance
    found = clarabel.DefaultSolver(
        sparse.csc_matrix((len(objective), len(objective))),
        -objective,
        sparse.csc_matrix(-rows),
        offsets,
        [cones[block.cone](len(block.rows)) for block in blocks],
        settings,
    ).solve()
    is_near = "Infeasible" not in str(found.status) and found.r_prim < 1e-5 and found.r_dual < 1e-3
    return ConicSolution(np.array(found.x) if is_near else None, found.iterations, np.array(found.z))
