"""Arithmetic on functions and operators: weighted sums of the case's own, and of a few fixed ones."""

from collections.abc import Iterable
from fractions import Fraction
from functools import cache, lru_cache
from typing import cast

from flint import ctx, fmpq

from boundcheck.kernel import reals
from boundcheck.kernel.arithmetic import EXACT, Vector
from boundcheck.kernel.bounds import TermwiseBounds
from boundcheck.kernel.line_bounds import line_bounds
from boundcheck.kernel.losses import Loss, build_loss
from boundcheck.kernel.maps import AffineMap, TableMap, eigenvalue_range, matrix_of
from boundcheck.kernel.reals import ONE, ZERO, Real
from boundcheck.kernel.terms import Term, Terms
from boundcheck.kernel.values import Exact, ExactEntries, Member, Mixture, choose, first_missing

CONSTANT, RIDGE = -2, -1
NOT_CONVEX = (
    "the function is not convex enough for this `argmin` or `prox`, or the operator for this `resolvent`"
)


def basis_terms(which: int, dimension: int) -> Terms:
    """The constant 1, norm(w)^2 / 2, or the coordinate with this index."""
    a = tuple(Fraction(axis == which) for axis in range(dimension))
    return (Term("linear", (a,), ridge=Fraction(which == RIDGE), offset=Fraction(which == CONSTANT)),)


@cache
def _basis(which: int, dimension: int) -> Member:
    return Member("", (which,), build_loss(basis_terms(which, dimension), EXACT))


def fixed(which: int, factor: Real, dimension: fmpq | int) -> Mixture:
    return Mixture(((_basis(which, int(dimension)), factor),))


def linear(a: Vector) -> Mixture:
    return Mixture(tuple((_basis(axis, len(a)), each) for axis, each in enumerate(a)))


def combined(*weighted: tuple[Mixture, Real]) -> Mixture:
    """Like terms cancel."""
    shares: dict[Member, Real] = {}
    for function, weight in weighted:
        for member, own in function.parts:
            shares[member] = reals.settle(shares.get(member, ZERO) + own * weight)
    parts = tuple(shares.items())
    return Mixture(tuple(part for part in parts if part[1] != 0) or parts[:1])


def total(functions: ExactEntries, dimension: fmpq) -> Exact:
    groups = list(functions.groups)
    if missing := first_missing(group.value for group in groups):
        return missing
    weighted = [(cast(Mixture, value), present * copies) for value, copies, present in groups]
    return combined(*weighted) if weighted else fixed(CONSTANT, ZERO, dimension)


@lru_cache(maxsize=256)
def _curvature(precision: int, loss: Loss[Real, Vector]) -> tuple[Real, Real]:
    if isinstance(loss, TableMap):
        return loss.curvature
    if isinstance(loss, AffineMap):
        return eigenvalue_range(matrix_of(loss.rows))
    shown = line_bounds(loss, None) or TermwiseBounds(loss, None)
    return shown.least_curvature, shown.greatest_curvature


def least_curvature(parts: Iterable[tuple[Member, Real]]) -> Real:
    """Bounds add, and a negative factor swaps them."""
    found: Real = ZERO
    for member, weight in parts:
        low, high = _curvature(ctx.prec, member.loss)
        is_positive = reals.less_equal(0, weight)
        found += reals.where(reals.equal(weight, 0), 0, weight * reals.where(is_positive, low, high))
    return found


def posed(function: Mixture, step: Real | None = None) -> Exact:
    """The function itself, if it is convex, or with a step if its prox is a strongly convex problem."""
    low = least_curvature(function.parts)
    truth = (
        reals.less_equal(0, low) if step is None else reals.less(0, step) * reals.less(0, step * low + ONE)
    )
    return choose(truth, lambda: function, lambda: reals.undefined(NOT_CONVEX))
