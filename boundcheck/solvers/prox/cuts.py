"""Minimisers over a polytope, on floats: steep hinges stand for the planes that have been crossed."""

from collections.abc import Callable, Sequence

import numpy as np

from boundcheck.kernel.losses import Loss, Polytope, make_term
from boundcheck.solvers.arrays import FLOATS, Array, dot, norm, number
from boundcheck.solvers.prox.batch import FloatLoss

_STEEPNESS, _ON_THE_SET, _LONG_STEP = 16, 1e-9, 1e5
USUAL_CUTS = 4
Step = Callable[[Sequence[FloatLoss], Array, Array], Array]
"""A proximal step over all of R^d, with some losses added, from a point and of a length."""


def _wall(polytope: Polytope[Array, Array], normal: Array, gain: Array) -> FloatLoss:
    height = FLOATS.largest(dot(normal, corner) for corner in polytope.corners)
    return Loss((make_term("hinge", [normal], [height], gain, FLOATS),), number(0), number(0))


def within(
    polytope: Polytope[Array, Array],
    gradient: Callable[[Array], Array],
    step: Step,
    x: Array,
    lam: Array | None,
) -> Array:
    """Without `lam` it is the minimiser: a very long step from x, and a second that removes its bias."""
    force = FLOATS.largest(
        norm(gradient(corner) + (0 if lam is None else (corner - x) / lam)) for corner in polytope.corners
    )
    gain, walls = _STEEPNESS * force + 1e-9, list[FloatLoss]()
    length = _LONG_STEP * (polytope.max_norm() + 1e-9) / (force + 1e-9) if lam is None else lam

    def confined_step(start: Array) -> Array:
        for _ in range(len(x) + USUAL_CUTS):
            free = step(walls, start, length)
            found = polytope.project(free)
            is_outside = (miss := norm(free - found)) > _ON_THE_SET * (polytope.radius + norm(found))
            if not is_outside.any():
                break
            walls.append(_wall(polytope, np.where(is_outside, (free - found) / miss, 0), gain))
        return found

    # The second step may cross planes that the first never met.
    return confined_step(confined_step(x)) if lam is None else confined_step(x)
