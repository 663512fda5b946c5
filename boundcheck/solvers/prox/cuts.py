"""Minimisers over a polytope, on floats: steep hinges stand for the planes that have been crossed."""

from collections.abc import Callable, Sequence

import numpy as np

from boundcheck.kernel.losses import Loss, Polytope, make_term
from boundcheck.solvers.arrays import FLOATS, Array, dot, norm, number
from boundcheck.solvers.prox.batch import FloatLoss

_STEEPNESS, _ON_THE_SET = 64, 1e-9
USUAL_CUTS = 4


def _wall(polytope: Polytope[Array, Array], normal: Array, gain: Array) -> FloatLoss:
    height = FLOATS.largest(dot(normal, corner) for corner in polytope.corners)
    return Loss((make_term("hinge", [normal], [height], gain, FLOATS),), number(0), number(0))


def within(
    polytope: Polytope[Array, Array],
    gradient: Callable[[Array], Array],
    solve: Callable[[Sequence[FloatLoss]], Array],
    is_strong: bool,
) -> Array:
    """`solve` minimises with some losses added. A problem that may have no minimiser starts in a box."""
    dimension = len(polytope.center)
    gain = _STEEPNESS * FLOATS.largest(norm(gradient(corner)) for corner in polytope.corners) + 1e-9
    axes = () if is_strong else (*np.eye(dimension), *-np.eye(dimension))
    walls = [_wall(polytope, axis.reshape(-1, 1, 1, 1, 1), gain) for axis in axes]
    for _ in range(2 * dimension + 3):
        free = solve(walls)
        found = polytope.project(free)
        is_outside = (miss := norm(free - found)) > _ON_THE_SET * (polytope.radius + norm(found))
        if not is_outside.any():
            break
        walls.append(_wall(polytope, np.where(is_outside, (free - found) / miss, 0), gain))
    return found
