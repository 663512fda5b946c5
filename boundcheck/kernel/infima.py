"""Least values of functions that need not be convex."""

from collections.abc import Iterator
from itertools import combinations, pairwise
from typing import cast

from flint import fmpq, fmpq_mat

from boundcheck.kernel import prox, reals
from boundcheck.kernel.arithmetic import EXACT, N, P, Vector, exact
from boundcheck.kernel.bounds import TermwiseBounds
from boundcheck.kernel.losses import Loss, ProfileTerm
from boundcheck.kernel.mixtures import least_curvature
from boundcheck.kernel.reals import INFINITY, ONE, ZERO, Missing, Real
from boundcheck.kernel.values import ExactDomain, Mixture, first_missing

_NOT_FINITE = Missing("outside", "the infimum is not finite")
_NOT_FOUND = Missing("unknown", "the least value of a nonconvex function could not be certified")
MOST_BENDS = 400


def bends(loss: Loss[N, P]) -> list[tuple[P, N]] | None:
    """Each (a, b) such that the loss is one quadratic off the planes dot(a, w) = b, if there are such."""
    parts, ops = loss.parts, loss.ops
    if parts.curves or parts.has_others:
        return None
    if any(
        each.limit is not None or each.floor is not None or not ops.is_zero(each.smoothing)
        for each, _ in parts.shaped
    ):
        return None
    found = [(a, knot + b) for profile, a, b, _ in parts.piecewise for knot in profile.knots]
    for slopes, offsets in [each[:2] for each in parts.maxima] + [
        (each.a, each.b) for each, _ in parts.shaped
    ]:
        planes = list(zip(slopes, offsets, strict=True))
        found += [planes[0], *((ops.minus(a, a2), b - b2) for (a, b), (a2, b2) in combinations(planes, 2))]
    return found


def across(loss: Loss[N, P]) -> N:
    """The curvature in a direction that no bend sees."""
    return loss.ops.total([loss.ridge, *(-scale * each.concavity for each, scale in loss.parts.shaped)])


def _on_a_line(function: Mixture, dimension: int, domain: ExactDomain | None) -> Vector | Missing | None:
    """The lowest point, if the function is piecewise quadratic and bends along one direction only."""
    planes: list[tuple[Vector, Real]] = []
    for member, weight in function.parts:
        if not isinstance(weight, fmpq) or (own := bends(member.loss)) is None:
            return None
        planes += [(a, b) for a, b in own if any(map(exact, a))]
    if len(planes) > MOST_BENDS or (dimension > 1 and (domain or not planes)):
        return None
    if dimension > 1 and fmpq_mat([[*map(exact, a)] for a, _ in planes]).rank() > 1:
        return None
    if (
        dimension > 1
        and exact(EXACT.total(weight * across(each.loss) for each, weight in function.parts)) < 0
    ):
        return _NOT_FINITE
    direction = planes[0][0] if dimension > 1 else (ONE,)

    def height(at: fmpq) -> fmpq:
        return exact(function.value(EXACT.times(at, direction)))

    knots = sorted({ZERO, *(exact(b) / exact(EXACT.dot(a, direction)) for a, b in planes)})
    ends, places = [knots[0] - 1, *knots, knots[-1] + 1], list(knots)
    for index, (left, right) in enumerate(pairwise(ends)):
        first, middle, last = map(height, (left, (left + right) / 2, right))
        bend, rise = first + last - 2 * middle, last - first
        outward = -rise if index == 0 else rise if right == ends[-1] else None
        if not domain and outward is not None and (bend < 0 or (not bend and outward < 0)):
            return _NOT_FINITE
        # A vertex that falls outside its stretch is just another point.
        places += [(left + right) / 2 - rise * (right - left) / (4 * bend)] if bend > 0 else []
    if domain:
        low, high = (exact(end) for end in domain.span(direction, ZERO))
        places = [low, high, *(at for at in places if low < at < high)]
    return EXACT.times(min(places, key=lambda at: (height(at), abs(at), at)), direction)


def lowest_point(
    guesser: prox.Guesser, function: Mixture, dimension: fmpq, domain: ExactDomain | None = None
) -> Vector | Missing:
    """A minimiser, the same for equal functions. Without one, the case is outside the claim."""
    if (found := _on_a_line(function, int(dimension), domain)) is not None:
        return found
    if not reals.is_true(reals.less_equal(0, least_curvature(function.parts))):
        return _NOT_FOUND
    point = prox.minimiser(function.losses, int(dimension), domain, guesser)
    return first_missing(point) or point


def _lower_bounds(function: Mixture, domain: ExactDomain | None) -> Iterator[Real]:
    for member, weight in function.parts:
        low, high = TermwiseBounds(member.loss, domain).values
        yield reals.where(reals.equal(weight, 0), 0, weight * reals.where(reals.less(0, weight), low, high))


def is_one_profile(loss: Loss[N, P]) -> bool:
    """The bounds on the values of such a loss are the best there are."""
    return len(loss.terms) == 1 and isinstance(loss.terms[0], ProfileTerm) and not loss.has_ridge


def infimum(
    guesser: prox.Guesser, function: Mixture, dimension: fmpq, domain: ExactDomain | None = None
) -> Real:
    if len(function.parts) == 1 and is_one_profile(function.parts[0][0].loss):
        (low,) = _lower_bounds(function, domain)
        return _NOT_FINITE if reals.is_true(reals.less_equal(low, -INFINITY)) else low
    point = lowest_point(guesser, function, dimension, domain)
    if not isinstance(point, Missing):
        return function.value(point)
    # Only a curve can fall for ever and yet stay above a number.
    if point.kind != "unknown" and not any(member.loss.parts.curves for member, _ in function.parts):
        return point
    low, origin = EXACT.total(_lower_bounds(function, domain)), cast(Vector, (ZERO,) * int(dimension))
    if not EXACT.is_finite(low):
        return _NOT_FOUND
    return reals.hull(low, function.value(domain.project(origin) if domain else origin))
