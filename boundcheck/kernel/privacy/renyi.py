"""Rigorous Renyi divergences of one release. They add up over releases."""

import math

from flint import arb, ctx

from boundcheck.kernel.privacy import cells
from boundcheck.kernel.privacy.bounds import not_negative, upper_end
from boundcheck.kernel.privacy.pairs import (
    Gaussian,
    Laplace,
    Largest,
    Mixture,
    Pair,
    Reversed,
    Symmetrised,
    Triangle,
    ball,
    normal_tail,
)

_CELLS = (256, 1024, 4096)
_TRIANGLE_CELLS = (64, 128, 256)
_MOST_NODES = (4_000, 30_000, 200_000)
_TRAPEZOID_BITS = 64
_DEPTH = 8


def lower(pair: Pair, order: arb, level: int) -> arb:
    if isinstance(pair, Gaussian | Laplace):
        return not_negative(_closed_form(pair, order).lower())
    assert isinstance(pair, Mixture | Triangle | Largest)
    if isinstance(pair, Triangle):
        moment = _moment(cells.triangle(pair, _TRIANGLE_CELLS[level]), order)
    elif (
        isinstance(pair, Mixture) and not pair.other and (exact := _trapezoid(pair, order, level)) is not None
    ):
        moment = exact
    else:
        moment = _moment(cells.between(pair, _edges(pair, arb(-_DEPTH), order, _DEPTH, level)), order)
        if isinstance(pair, Mixture) and not pair.other:
            moment = moment.max(ball(pair.rate) ** order * _gaussian_moment(pair, order))
    return not_negative((moment.log() / (order - 1)).lower())


def upper(pair: Pair, order: arb, level: int) -> arb:
    if isinstance(pair, Gaussian | Laplace):
        return upper_end(_closed_form(pair, order))
    if isinstance(pair, Reversed):
        # Never above the forward direction: Mironov, Talwar and Zhang (2019).
        return upper(pair.mixture, order, level)
    if isinstance(pair, Symmetrised):
        moment = _symmetrised(pair.mixture, order, level)
    else:
        assert isinstance(pair, Mixture)
        exact = _trapezoid(pair, order, level)
        moment = _convexity_bound(pair, order) if exact is None else exact
    return upper_end(moment.log() / (order - 1))


def _closed_form(pair: Gaussian | Laplace, order: arb) -> arb:
    if isinstance(pair, Gaussian):
        return order * ball(pair.squared_shift) / 2
    shift, spread = ball(pair.shift), 2 * order - 1
    return shift + ((order - 1) * (-spread * shift).expm1() / spread).log1p() / (order - 1)


def _moment(partition: list[cells.Cell], order: arb) -> arb:
    """At most the mean of (P / Q)^order under Q. Every term is nonnegative, so any may be left out."""
    terms = (
        second * (first / second) ** order - second - order * (first - second)
        for first, second in partition
        if first > 0 and second > 0
    )
    return sum((term.lower() for term in terms if term > 0), arb(1))


def _edges(pair: Mixture | Largest, low: arb, order: arb, depth: float, level: int) -> list[arb]:
    """Edges over the bulk, and on to where a high order puts the peak of the integrand."""
    shift = pair.means()[0]
    typical = (2 * arb(pair.count).log()).sqrt() if isinstance(pair, Largest) else 0
    joint = low.max(arb(0)) + shift.min(arb(_DEPTH)) + typical + _DEPTH
    end = (order * shift).max(joint) + depth
    return cells.line(low, joint, _CELLS[level]) + cells.line(joint, end, _CELLS[level])[1:]


def _symmetrised(pair: Mixture, order: arb, level: int) -> arb:
    rate, (shift, other) = ball(pair.rate), pair.means()
    # The tail must be negligible beside the whole, which is about (order - 1) * (rate * shift)^2.
    depth = float((64 - 2 * ((order - 1).min(arb(1)) * (rate * shift.min(arb(1))) ** 2).log()).sqrt())
    edges = _edges(pair, (shift + other) / 2, order, depth, level)
    losses = list(map(pair.loss, edges))
    moment = arb(1)
    for mass, loss in cells.to_edges(cells.between(pair, edges)[1:-1], losses):
        moment += mass * ((order - 1) * loss).expm1() * -(-order * loss).expm1()
    # Beyond the last edge the loss grows with slope at most `shift`, which integrates in closed form.
    end, slope = edges[-1], (order - 1) * shift
    for weight, mean in ((1 - rate, arb(0)), (rate, shift)):
        exponent = (order - 1) * losses[-1] + slope * (mean - end) + slope**2 / 2
        moment += weight * exponent.exp() * normal_tail(end - mean - slope)
    return moment


def _gaussian_moment(pair: Mixture, order: arb) -> arb:
    return (order * (order - 1) * ball(pair.shift) ** 2 / 2).exp()


def _convexity_bound(pair: Mixture, order: arb) -> arb:
    """The better of Jensen's and Minkowski's inequalities."""
    rate, sampled = ball(pair.rate), _gaussian_moment(pair, order)
    return (1 - rate + rate * sampled).min((1 - rate + rate * sampled ** (1 / order)) ** order)


def _trapezoid(pair: Mixture, order: arb, level: int) -> arb | None:
    """The mean of (P / Q)^order under Q = N(0, 1), or None if it needs too many nodes.

    The integrand f is analytic for |Im x| < pi / shift, with |f(x + iy)| <= f(x) exp(y^2 / 2). So with
    spacing h the trapezoid rule has relative error at most 2 exp(y^2 / 2) / (exp(2 pi y / h) - 1).
    """
    rate, shift = ball(pair.rate), ball(pair.shift)
    smallness = ((order - 1).min(arb(1)) * (rate * shift.min(arb(1))) ** 2).log()
    digits = _TRAPEZOID_BITS * math.log(2) - float(smallness)
    depth = math.sqrt(2 * digits)
    strip = min(float(3 / shift), depth)
    spacing = 2 * math.pi * strip / (digits + strip**2 / 2)
    if not float(order * shift) + 2 * depth < _MOST_NODES[level] * spacing:
        return None
    first, last = -math.ceil(depth / spacing), math.ceil((float(order * shift) + depth) / spacing)
    with ctx.workprec(_TRAPEZOID_BITS + math.ceil(digits / math.log(2))):
        nodes = (arb(spacing) * index for index in range(first, last + 1))
        values = [
            (order * (rate * (shift * (x - shift / 2)).expm1()).log1p() - x * x / 2).exp() for x in nodes
        ]
        density = (2 * arb.pi()).rsqrt()
        total = sum(values, arb(0)) * spacing * density
        # On the left P / Q < 1. On the right log f falls at least as fast as it does at the last node.
        left = normal_tail(-arb(spacing) * first)
        right = values[-1] * density / (arb(spacing) * last - order * shift)
        error = 2 * (arb(strip) ** 2 / 2).exp() / (2 * arb.pi() * strip / spacing).expm1()
        return (total / (1 + error)).union((total + left + right) / (1 - error))
