"""The fast path: whole batches of problems in floats, with NaN for a row that has no answer."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from boundcheck.kernel.bounds import curvature_floor
from boundcheck.kernel.losses import Domain, LossTerm, Polytope, ShapedTerm
from boundcheck.kernel.planes import Planes
from boundcheck.solvers.arrays import FLOATS, Array, divide, total
from boundcheck.solvers.planes import MOST_ROUNDS, SETTLED, Steps, tangent
from boundcheck.solvers.prox import cuts, newton
from boundcheck.solvers.prox.batch import FloatLoss, ProgramBatch, build_batch, flatten, parameters
from boundcheck.solvers.prox.line import minimise_on_line

FloatDomain = Domain[Array, Array]

_NUMBERS_IN_CACHE = 24_000
_LINE_TOLERANCE = 1e-8
"""Newton's method squares its error, so the step after one this small would be rounding."""
_FAINT_PULL = 1e-7
_PULLS = 3
_USUAL_ROUNDS = 15


def proximal_point(
    losses: Sequence[FloatLoss], weights: Sequence[Array], x: Array, lam: Array, ball: FloatDomain | None
) -> Array:
    """The minimiser of sum(weights[i] * losses[i](v)) + norm(v - x)^2 / (2 * lam). All broadcast."""
    if isinstance(ball, Polytope) and len(x) > 1:
        return _in_a_polytope(losses, weights, x, lam, ball)
    return _by_tangents(
        losses,
        weights,
        x,
        divide(FLOATS.number(1), lam),
        lambda flat: _proximal_point(flat, weights, x, lam, ball),
    )


def minimiser(
    losses: Sequence[FloatLoss], weights: Sequence[Array], dimension: int, ball: FloatDomain | None
) -> tuple[Array, Array]:
    """The minimiser of least norm, and the truth of there being one."""
    if isinstance(ball, Polytope) and dimension > 1:
        found = _in_a_polytope(losses, weights, FLOATS.point([0] * dimension), None, ball)
        return found, np.where(np.isnan(found[0]), np.nan, 1)
    exists = []

    def solve(flat: Sequence[FloatLoss]) -> Array:
        point, truth = _minimiser(flat, weights, dimension, ball)
        exists.append(truth)
        return point

    return _by_tangents(losses, weights, FLOATS.point([0] * dimension), FLOATS.number(0), solve), exists[-1]


def _in_a_polytope(
    losses: Sequence[FloatLoss],
    weights: Sequence[Array],
    x: Array,
    lam: Array | None,
    polytope: Polytope[Array, Array],
) -> Array:
    def gradient(point: Array) -> Array:
        return total(weight * loss.gradient(point) for loss, weight in zip(losses, weights, strict=True))

    def step(walls: Sequence[FloatLoss], start: Array, length: Array) -> Array:
        return proximal_point(
            [*losses, *walls], [*weights, *[FLOATS.number(1)] * len(walls)], start, length, None
        )

    return cuts.within(polytope, gradient, step, x, lam)


def _by_tangents(
    losses: Sequence[FloatLoss],
    weights: Sequence[Array],
    touch: Array,
    strength: Array,
    solve: Callable[[Sequence[FloatLoss]], Array],
) -> Array:
    """Planes with a limit or a floor give way to their tangents, until the answer is where those touch."""
    shaped = [
        (*each, weight) for loss, weight in zip(losses, weights, strict=True) for each in loss.parts.shaped
    ]
    if not (curved := [each for each in shaped if each[0].limit is not None or each[0].floor is not None]):
        return solve(losses)
    sag = total(
        weight * scale * each.concavity / (1 - each.smoothing * each.concavity)
        for each, scale, weight in curved
    )
    modulus = strength + total(
        weight * curvature_floor(loss) for loss, weight in zip(losses, weights, strict=True)
    )
    safe_share, steps = np.clip(modulus / (modulus + sag), 0.01, 1), Steps(axis=0)
    for _ in range(MOST_ROUNDS):
        point = solve(
            [replace(loss, terms=tuple(_below(term, touch) for term in loss.terms)) for loss in losses]
        )
        if not sag.any() or not (np.abs(point - touch) > 10 * SETTLED * (1 + np.abs(point).max(0))).any():
            break
        touch = touch + steps.toward(point - touch, safe_share)
    return point


def _below(term: LossTerm[Array, Array], point: Array) -> LossTerm[Array, Array]:
    if not isinstance(term, ShapedTerm):
        return term
    planes = term.planes
    foot = (
        point - planes.smoothing * FLOATS.evaluate_planes(planes, point)[1]
        if planes.smoothing.any()
        else point
    )
    limit = FLOATS.infinity if planes.limit is None else planes.limit
    pieces = [(a, b, limit) for a, b in zip(planes.a, planes.b, strict=True)]
    if planes.floor is not None:
        pieces.append((0 * planes.a[0], -planes.floor, FLOATS.number(0)))
    lower = [tangent(*piece, planes.concavity, foot, axis=0) for piece in pieces]
    flat = Planes([a for a, _ in lower], [b[0] for _, b in lower], planes.smoothing, planes.concavity)
    return replace(term, planes=flat)


def _proximal_point(
    losses: Sequence[FloatLoss], weights: Sequence[Array], x: Array, lam: Array, ball: FloatDomain | None
) -> Array:
    shape = _common_shape(losses, [*weights, x[0], lam], ball)
    lam = np.where(lam > 0, lam, np.nan)
    weights = [weight * lam for weight in weights]
    anchor = flatten(x, shape)
    batch = build_batch(losses, weights, len(x), shape).pulled(np.ones(1), anchor)
    if len(x) > 1 and ball is None and (a := _only_direction(losses)) is not None:
        point = _along(flatten(a, shape), batch, anchor)
    else:
        start = anchor + _nan_unless_convex(losses, weights, batch, shape)
        point, _ = _solve(batch, start, np.full_like(batch.gain, 0.5), _flat_ball(ball, shape))
    return point.reshape(len(x), *shape)


def _minimiser(
    losses: Sequence[FloatLoss], weights: Sequence[Array], dimension: int, ball: FloatDomain | None
) -> tuple[Array, Array]:
    """Proximal steps of great length from the origin: the first picks the least norm, the rest its bias."""
    shape = _common_shape(losses, weights, ball)
    batch = build_batch(losses, weights, dimension, shape)
    ramps, curves = np.square(batch.ramp_a).sum(0), np.square(batch.curve_a).sum(0)
    scale = (np.abs(batch.gain) * ramps).sum(0) + (batch.curve_weight * curves).sum(0)
    scale += np.abs(np.trace(batch.quadratic))
    scale = np.where(scale > 0, scale, np.abs(batch.linear).sum(0))
    strength = _FAINT_PULL * np.where(scale > 0, scale, 1)
    point, region = np.zeros((dimension, len(scale))), _flat_ball(ball, shape)
    point += _nan_unless_convex(losses, weights, batch.pulled(strength, point), shape)
    share, moves = np.full_like(batch.gain, 0.5), []
    for _ in range(_PULLS):
        previous = point
        point, share = _solve(batch.pulled(strength, point), point, share, region)
        moves.append(np.abs(point - previous).max(0))
    # Without a minimiser the steps go on, hardly shorter each time.
    at_rest = (moves[-1] <= 0.1 * moves[-2]) | (moves[-1] <= 1e-6 * (1 + np.abs(point).max(0)))
    exists = np.where(np.isnan(moves[-1]), np.nan, at_rest | (ball is not None))
    return point.reshape(dimension, *shape), exists.reshape(shape)


def cost(losses: Sequence[FloatLoss], dimension: int, ball: FloatDomain | None, problems: int) -> float:
    """A rough and deterministic estimate of the microseconds that one call in floats takes."""
    ramps = sum(len(h.pieces) for loss in losses for h, _, _, _ in loss.parts.piecewise)
    ramps += sum(2 * len(slopes) for loss in losses for slopes, _, _ in loss.parts.maxima)
    curves = sum(len(loss.parts.curves) for loss in losses)
    shaped = [planes for loss in losses for planes, _ in loss.parts.shaped]
    ramps += sum(2 * len(planes.a) + dimension for planes in shaped)
    rounds = _USUAL_ROUNDS if any(each.limit is not None or each.floor is not None for each in shaped) else 1
    if isinstance(ball, Polytope) and dimension > 1:
        ramps, rounds = ramps + 2 * cuts.USUAL_CUTS, 2 * rounds
    if (dimension == 1 and not shaped) or (ball is None and _only_direction(losses) is not None):
        each = 0.03 * dimension + 0.06 * ramps + 0.005 * ramps**2 + (0.2 + 0.1 * curves if curves else 0)
        return 200 + 20 * ramps + (400 if curves else 0) + problems * each
    each = 0.2 * dimension + 0.5 * ramps + (0.6 + 0.4 * curves if curves else 0)
    return (
        rounds * (1 if ball is None else 4) * (1000 + 200 * ramps + (1500 if curves else 0) + problems * each)
    )


def _common_shape(
    losses: Sequence[FloatLoss], numbers: Sequence[Array], ball: FloatDomain | None
) -> tuple[int, ...]:
    of_ball = [ball.center[0], ball.radius] if ball else []
    return np.broadcast_shapes(*{each.shape for each in (*parameters(losses), *numbers, *of_ball)})


def _flat_ball(ball: FloatDomain | None, shape: tuple[int, ...]) -> FloatDomain | None:
    return ball and Domain(flatten(ball.center, shape), flatten(ball.radius, shape), FLOATS)


def _only_direction(losses: Sequence[FloatLoss]) -> Array | None:
    """The `a` of the only term, if that is a function of dot(a, w)."""
    if len(losses) > 1 or len(losses[0].terms) > 1:
        return None
    return next((a for _, a, _, _ in losses[0].parts.piecewise + losses[0].parts.curves), None)


def _nan_unless_convex(
    losses: Sequence[FloatLoss], weights: Sequence[Array], batch: ProgramBatch, shape: tuple[int, ...]
) -> Array | float:
    """0 or NaN for each problem. Newton's method drops a NaN at once, but would toil over a saddle."""
    if batch.dimension == 1:
        return 0.0
    sags = []
    for loss, weight in zip(losses, weights, strict=True):
        tails = [(h.tail, h.curvature_range[0], a, scale) for h, a, _, scale in loss.parts.piecewise]
        tails += [(0, h.curvature_range[0], a, scale) for h, a, _, scale in loss.parts.curves]
        for tail, floor, a, scale in tails:
            if (floor < 0).any():
                sags.append(a * a[:, None] * (scale * (floor - tail)) * weight)
    if not sags:
        return 0.0
    own = slice(batch.dimension)
    least = batch.quadratic[own, own] + flatten(total(sags), shape)
    return np.where(newton.is_positive_definite(least), 0, np.nan)


def _solve(batch: ProgramBatch, start: Array, share: Array, ball: FloatDomain | None) -> tuple[Array, Array]:
    """The minimisers, and the kinks' shares, from which a nearby problem may start."""
    found, share = np.empty_like(start), share.copy()
    stride = max(_NUMBERS_IN_CACHE // (1 + len(batch.gain) + len(batch.curve_b)), 500)
    for first in range(0, start.shape[-1], stride):
        part = slice(first, first + stride)
        some = batch.take(part)
        if len(batch.linear) == 1:
            found[0, part] = minimise_on_line(
                some.quadratic[0, 0],
                some.linear[0],
                (some.ramp_a[0], -some.ramp_b, some.width, some.gain),
                some.curves_along(some.curve_a[0], -some.curve_b),
                start[0, part],
                _LINE_TOLERANCE,
            )
            continue
        free = newton.minimise(some, newton.starting_at(some, start[:, part], share[:, part]))
        share[:, part] = free.share
        if ball is None or batch.dimension == 1:
            found[:, part] = free.point[: batch.dimension]
        else:
            found[:, part] = newton.confine(some, free, ball.center[:, part], ball.radius[part])
    if ball and batch.dimension == 1:
        found = np.clip(found, ball.center - ball.radius, ball.center + ball.radius)
    return found, share


def _along(a: Array, batch: ProgramBatch, x: Array) -> Array:
    """A single term moves the point only along its `a`, once the ridge has shrunk it."""
    base, squared = x / batch.ridge, np.square(a).sum(0)
    bent, height = (batch.quadratic * a).sum(1), (a * base).sum(0)
    distance = minimise_on_line(
        np.where(squared == 0, 1, (bent * a).sum(0)),
        (bent * base + batch.linear * a).sum(0),
        (np.broadcast_to(squared, batch.gain.shape), height - batch.ramp_b, batch.width, batch.gain),
        batch.curves_along(np.broadcast_to(squared, batch.curve_b.shape), height - batch.curve_b),
        0.0,
        _LINE_TOLERANCE,
    )
    point: Array = base + distance * a
    return point
