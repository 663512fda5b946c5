"""What a loss's terms show beyond its curvature. Every bound is valid, though it may not be the best."""

from collections.abc import Sequence
from functools import reduce
from itertools import product

from boundcheck.kernel.arithmetic import N, P
from boundcheck.kernel.bounds import TermwiseBounds
from boundcheck.kernel.kinds import Exp, Logistic, PiecewiseQuadratic, Power
from boundcheck.kernel.losses import Loss, LossTerm, MaxAffineTerm, ProfileTerm, ShapedTerm

_MOST_TERMS_WITH_CORNERS = 6


def _sharpest(loss: Loss[N, P]) -> N:
    shown = TermwiseBounds(loss, None)
    return loss.ops.maximum(shown.greatest_curvature, -shown.least_curvature)


def _alone(*terms: LossTerm[N, P]) -> Loss[N, P]:
    zero = terms[0].ops.number(0)
    return Loss(terms, zero, zero)


def roughness(loss: Loss[N, P], _: N) -> N:
    """Finite if no term has a kink."""
    kinked = [term for term in loss.terms if not isinstance(getattr(term, "profile", None), Exp | Power)]
    return _sharpest(_alone(*kinked)) if kinked else loss.ops.number(0)


def beyond_quadratic(loss: Loss[N, P], _: N) -> N:
    """0 if each term is a quadratic, and otherwise infinite."""
    ops, is_quadratic = loss.ops, loss.ops.number(1)
    for term in loss.terms:
        if isinstance(term, ProfileTerm):
            is_quadratic = is_quadratic * ops.equal(*term.profile.curvature_range)
        elif isinstance(term, ShapedTerm):
            planes = term.planes
            is_quadratic = is_quadratic * int(len(planes.a) == 1 and planes.limit is planes.floor is None)
        else:
            is_quadratic = is_quadratic * int(isinstance(term, MaxAffineTerm) and len(term.a) == 1)
    return ops.where(is_quadratic, 0, ops.infinity)


def pl_constant(loss: Loss[N, P], _: N) -> N:
    """Of one square, or of a ridge and one smooth term with straight tails. Otherwise 0.

    The ridge is the constant across `a`. Along it, h'^2 / (2 h) is monotone between turning points.
    """
    ops, (term, *others), zero = loss.ops, loss.terms, loss.ops.number(0)
    if others or not (isinstance(term, ProfileTerm) and isinstance(h := term.profile, PiecewiseQuadratic)):
        return zero
    stiffness = term.scale * ops.squared_norm(term.a)
    if h.tail:
        return ops.where(ops.equal(loss.ridge, 0), stiffness * int(not h.pieces), 0)
    is_usable = ops.less(zero, loss.ridge) * ops.less(h.curvature_range[1], ops.infinity)
    factor = ops.where(is_usable, ops.divide(stiffness, loss.ridge), 0)
    knots = [knot + term.b for knot in h.knots]
    slopes = [knot + factor * slope for knot, slope in zip(knots, h.slopes, strict=True)]
    # Two more knots take in a minimum that lies in a tail.
    before, after = ops.maximum(slopes[0], 0) + 1, ops.maximum(-slopes[-1], 0) + 1
    knots = [knots[0] - before, *knots, knots[-1] + after]
    along = PiecewiseQuadratic(ops, knots, [slopes[0] - before, *slopes, slopes[-1] + after], tail=1)
    least = ops.number(1)
    for u in along.turning_points:
        height = along.value(u)
        ratio = ops.divide(ops.square(along.slope(u)), height * 2)
        least = ops.minimum(least, ops.where(ops.equal(height, 0), 1, ratio))
    return is_usable * loss.ridge * least


def holder_constant(loss: Loss[N, P], alpha: N) -> N:
    """A gradient that moves by at most min(beta * t, width) has H = beta^alpha * width^(1 - alpha)."""
    ops, rest = loss.ops, -alpha + 1
    if ops.is_zero(rest):
        return _sharpest(loss)
    total = ops.weigh(loss.ridge, ops.infinity)
    for term in loss.terms:
        if isinstance(term, ProfileTerm) and isinstance(h := term.profile, Power):
            own = term.scale * ops.power(ops.number(2), rest) * ops.power(ops.norm(term.a), h.exponent)
            total = total + ops.where(ops.equal(h.exponent, alpha + 1), own, ops.infinity)
            continue
        (points, beyond), bend = term.gradient_hull(None), _sharpest(_alone(term))
        width = ops.largest(ops.norm(ops.minus(*pair)) for pair in product(points, points)) + beyond * 2
        is_finite = ops.less(bend + width, ops.infinity)
        bend, width = (ops.where(is_finite, each, 1) for each in (bend, width))
        total = total + ops.where(is_finite, ops.power(bend, alpha) * ops.power(width, rest), ops.infinity)
    return ops.where(ops.equal(rest, 0), _sharpest(loss), total)


def l0_constant(loss: Loss[N, P], l1: N) -> N:
    """An `exp` term's Hessian is norm(a) times its gradient, which is at most the loss's and the rest's."""
    ops, (term, *others), best = loss.ops, loss.terms, _sharpest(loss)
    if not isinstance(term, ProfileTerm):
        return best
    squared, length = ops.squared_norm(term.a), ops.norm(term.a)
    if isinstance(term.profile, Logistic) and not (others or loss.has_ridge):
        return ops.weigh(term.scale, ops.square(ops.maximum(length - l1, 0)) / 4)
    if not isinstance(term.profile, Exp):
        return best
    own = ops.weigh(loss.ridge, ops.infinity)
    if others:
        rest = _alone(*others)
        own = own + _sharpest(rest) + ops.weigh(length, TermwiseBounds(rest, None).steepest_slope)
    return ops.where(ops.less(ops.square(l1), squared), best, own)


def gradient_spread(owns: Sequence[Sequence[LossTerm[N, P]]], shares: Sequence[N]) -> N:
    """A bound on the standard deviation of the gradients, from the terms in which the losses differ.

    The variance is at most the mean squared distance from any one point.
    """
    ops, hulls = owns[0][0].ops, [[term.gradient_hull(None) for term in terms] for terms in owns]

    def middle(points: list[P]) -> P:
        return ops.times(ops.number(1) / len(points), reduce(ops.plus, points))

    middles = [reduce(ops.plus, [middle(points) for points, _ in own]) for own in hulls]
    center, variance = reduce(ops.plus, map(ops.times, shares, middles)), ops.number(0)
    for own, share in zip(hulls, shares, strict=True):
        if len(own) > _MOST_TERMS_WITH_CORNERS:
            return ops.infinity
        corners = (reduce(ops.plus, chosen) for chosen in product(*(points for points, _ in own)))
        squared = ops.largest(ops.squared_norm(ops.minus(corner, center)) for corner in corners)
        beyond = ops.total(ops.number(0) + beyond for _, beyond in own)
        squared = squared if ops.is_zero(beyond) else ops.square(ops.sqrt(squared) + beyond)
        variance = variance + ops.weigh(share, squared)
    return ops.sqrt(variance)
