"""Proximal points and minimisers of weighted sums of losses, on either backend.

All arguments broadcast against each other. In floats, a problem that is ill-posed gives NaN or a
meaningless point. On the exact backend each answer is a rational, a rigorous interval or missing, and
`reference` says whether cvxpy or the fast path makes the first guess.
"""

from collections.abc import Sequence

from boundcheck.learning.domain import Ball
from boundcheck.learning.losses import Loss
from boundcheck.oracle import exact, floats
from boundcheck.oracle.floats import cost
from boundcheck.solvers.arrays import Array, is_exact

__all__ = ["cost", "minimiser", "proximal_point"]


def proximal_point(
    losses: Sequence[Loss],
    weights: Sequence[Array],
    x: Array,
    lam: Array,
    ball: Ball | None,
    reference: bool = True,
) -> Array:
    """The minimiser of sum(weights[i] * losses[i](v)) + norm(v - x)^2 / (2 * lam), over R^d or the ball."""
    if is_exact(x):
        return exact.proximal_point(losses, weights, x, lam, ball, reference)
    return floats.proximal_point(losses, weights, x, lam, ball)


def minimiser(
    losses: Sequence[Loss],
    weights: Sequence[Array],
    dimension: int,
    ball: Ball | None,
    reference: bool = True,
) -> tuple[Array, Array]:
    """The minimiser of least norm of a convex weighted sum, and the truth of there being one."""
    if is_exact(weights[0]):
        return exact.minimiser(losses, weights, dimension, ball, reference)
    return floats.minimiser(losses, weights, dimension, ball)
