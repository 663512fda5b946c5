"""From a guess to the exact minimiser of a strongly convex program, or to a rigorous radius.

Curves are replaced by quadratic models, and a ball by a pull toward its center. `polish` solves what is
left exactly, so the point minimises the true program up to a known tilt, and that bounds its error.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from fractions import Fraction

from flint import arb, ctx, fmpq, fmpq_mat

from boundcheck.kernel import reals
from boundcheck.kernel.prox.polish import polish
from boundcheck.kernel.prox.program import (
    Program,
    Rationals,
    UncertifiedError,
    axes,
    moved,
    negligible,
    outer,
    size,
    squared_distance,
    upper,
)
from boundcheck.kernel.reals import ONE, ZERO

GUARD_BITS = 64
"""Callers work with this many bits more than the answer needs."""
_MOST_NEWTON_STEPS = 200
_MOST_BALL_STEPS = 300
_SAFE_STEP = fmpq(1, 1024)


@dataclass(frozen=True)
class Enclosure:
    """The true point is within `radius` of `point`."""

    point: Rationals
    radius: fmpq = ZERO


@dataclass(frozen=True)
class Sphere:
    center: Rationals
    radius: fmpq

    def room(self, point: Rationals) -> fmpq:
        """Positive inside the ball, and negative outside."""
        return self.radius**2 - squared_distance(point, self.center)


@dataclass(frozen=True)
class Fit:
    """The exact minimiser of a model, with each curve's curvature in it and its error in slope there."""

    point: Rationals
    model: Program
    curvatures: Rationals = ()
    misfits: Rationals = ()

    def tilt(self, program: Program) -> fmpq:
        """The program has a subgradient at the point that is no longer than this."""
        pairs = zip(program.curves, self.misfits, strict=True)
        return sum((curve.weight * misfit * size(curve.a) for curve, misfit in pairs), ZERO)


def _resolution() -> fmpq:
    return fmpq(1, 2 ** (ctx.prec - GUARD_BITS))


def rounded(value: arb | fmpq) -> fmpq:
    middle = arb(value).mid()
    if not middle.is_finite() or abs(middle) > 1 / negligible():
        raise UncertifiedError
    return ZERO if abs(middle) < negligible() else middle.fmpq()


def _simple_fraction(value: fmpq) -> fmpq:
    """A short fraction that the value may be an approximation of."""
    exact: Fraction = reals.fraction(value)
    return reals.rational(exact.limit_denominator(2 ** ((ctx.prec - GUARD_BITS) // 3)))


Solver = Callable[[Program, Rationals], Rationals]


def polished_point(program: Program, guess: Rationals) -> Rationals:
    return polish(program, guess).point


def _fit_at(program: Program, point: Rationals, solve: Solver) -> Fit:
    """One Newton step: the curves are replaced by their second-order models at the point."""
    quadratic, linear, models = program.quadratic, program.linear, []
    for curve in program.curves:
        u = rounded(curve.residual(point))
        slope, curvature = rounded(curve.slope(u)), upper(curve.curvature(u))
        quadratic = quadratic + outer(curve.a) * (curve.weight * curvature)
        linear = moved(linear, curve.weight * (slope - curvature * (u + curve.b)), curve.a)
        models.append((u, slope, curvature))
    model = replace(program, quadratic=quadratic, linear=linear, curves=())
    found, misfits = solve(model, point), []
    for curve, (u, slope, curvature) in zip(program.curves, models, strict=True):
        reached = curve.residual(found)
        misfits.append(upper(curve.slope(reached) - (slope + curvature * (reached - u))))
    return Fit(found, model, tuple(curvature for _, _, curvature in models), tuple(misfits))


def fit(program: Program, guess: Rationals, solve: Solver = polished_point) -> Fit:
    """Newton's method, to the working precision."""
    if not program.curves:
        return Fit(solve(program, guess), program)
    point = _fit_at(program, guess, solve).point if _is_astray(program, guess) else guess
    for _ in range(_MOST_NEWTON_STEPS):
        step = _fit_at(program, point, solve)
        move = max(abs(curve.residual(step.point) - curve.residual(point)) for curve in program.curves)
        if move**2 <= _resolution() / 2 ** (GUARD_BITS // 2):
            return step
        point = step.point if move < _SAFE_STEP else _damped(program, point, step.point)
    raise UncertifiedError


def _is_astray(program: Program, point: Rationals) -> bool:
    """Whether it breaks a constraint by more than rounding."""
    misses = (
        abs(row.residual(point)) if row.low is None else row.residual(point)
        for row in program.rows
        if row.is_wall
    )
    return any(miss > _resolution() * size(point) for miss in misses)


def _damped(program: Program, start: Rationals, end: Rationals) -> Rationals:
    """The best point that halving the step finds, or else doubling it, which crosses a curve's tail."""
    # An operator's twist is no part of any value, so it counts as the force that it has at the start.
    twist = (program.quadratic - program.symmetric) * fmpq_mat(program.dimension, 1, start)
    program = program.tilted(ONE, tuple(twist.entries()))
    best, lowest = end, program.value(end)
    for factor in (fmpq(1, 2), fmpq(2)):
        for _ in range(4 * ctx.prec):
            other = tuple(map(rounded, moved(start, factor, moved(best, -1, start))))
            value = program.value(other)
            if not value < lowest or _is_astray(program, other):
                break
            best, lowest = other, value
        if best != end:
            break
    return best


def simplified(program: Program, found: Fit, solve: Solver = polished_point) -> Fit:
    """A fit at a short rational point if the model there leads back to it, so that it may prove exact."""
    if not any(found.misfits):
        return found
    simple = tuple(map(_simple_fraction, found.point))
    if squared_distance(simple, found.point) <= _resolution() ** 2:
        again = _fit_at(program, simple, solve)
        if again.point == simple:
            return again
    return found


def is_pinned(model: Program, point: Rationals, tilt: fmpq) -> bool:
    """Whether kinks hold the point against every tilt of this size. Such tilts form a convex set."""
    if sum(not row.softness for row in model.rows) < model.dimension:
        return False
    return all(
        polished_point(model.tilted(sign * model.dimension * tilt, axis), point) == point
        for axis in axes(model.dimension)
        for sign in (1, -1)
    )


@dataclass(frozen=True)
class Doubt:
    """How far the true program, whose inputs are intervals, may be from the one at their midpoints."""

    curvature: fmpq = ZERO
    tilt: Callable[[Rationals], fmpq] = lambda point: ZERO


CERTAIN = Doubt()


def enclose_minimiser(
    program: Program, sphere: Sphere | None, guess: Rationals, modulus: fmpq, doubt: Doubt = CERTAIN
) -> Enclosure:
    """`modulus` is positive, and the true program is at least that strongly convex."""
    found = simplified(program, fit(program, guess))
    if sphere and program.dimension > 1 and sphere.room(found.point) < 0:
        return enclose_on_sphere(program, sphere, found.point, modulus, doubt)
    tilt = found.tilt(program) + doubt.tilt(found.point)
    is_exact = not tilt or is_pinned(found.model, found.point, tilt)
    free = Enclosure(found.point, ZERO if is_exact else tilt / modulus)
    return clamped(free, sphere) if sphere and program.dimension == 1 else free


def clamped(free: Enclosure, sphere: Sphere) -> Enclosure:
    """On a line, the minimiser over a ball is the nearest point to the free one."""
    (point,), (center,) = free.point, sphere.center
    low, high = (
        min(max(end, center - sphere.radius), center + sphere.radius)
        for end in (point - free.radius, point + free.radius)
    )
    return Enclosure(((low + high) / 2,), (high - low) / 2)


def enclose_on_sphere(
    program: Program, sphere: Sphere, guess: Rationals, modulus: fmpq, doubt: Doubt = CERTAIN
) -> Enclosure:
    """Enclose every minimiser over the ball, for a convex program whose free minimisers are outside it.

    Let v, inside the ball, minimise the program pulled to the center with strength s, up to a tilt e.
    Its distance r from a minimiser obeys (modulus + s) r^2 <= s * room(v) + 2 e r.
    """
    if not sphere.radius:
        return Enclosure(sphere.center)
    strength, found = _pull_onto(program, sphere, guess)
    room = sphere.room(found.point)
    if room and not program.curves and (simple := _simple_fraction(strength)):
        candidate = fit(program.pulled(simple, sphere.center), found.point)
        if not sphere.room(candidate.point):
            strength, found, room = simple, candidate, ZERO
    tilt = found.tilt(program) + doubt.tilt(found.point)
    firmness = modulus + strength
    return Enclosure(found.point, 2 * tilt / firmness + upper(arb(strength * room / firmness).sqrt()))


def _pull_onto(program: Program, sphere: Sphere, point: Rationals) -> tuple[fmpq, Fit]:
    """A pull that leaves the point barely inside, by the secant method on 1 / distance within a bracket."""
    allowed = _resolution() * sphere.radius**2
    aim = 1 / arb(sphere.radius**2 - allowed / 2).sqrt()
    low, high = ZERO, None
    strength = rounded((program.steepness(sphere.center) or ONE) / sphere.radius)
    leap, tried, inside = fmpq(4), list[tuple[fmpq, fmpq]](), None
    for _ in range(_MOST_BALL_STEPS):
        found = fit(program.pulled(strength, sphere.center), point)
        point, room = found.point, sphere.room(found.point)
        if room < 0:
            low = strength
        else:
            high, inside = strength, (strength, found)
            if room <= allowed or strength < negligible():
                break
        if point != sphere.center:
            tried.append((strength, rounded(1 / arb(sphere.radius**2 - room).sqrt() - aim)))
        secant = _secant(tried)
        if secant is not None and low < secant and (high is None or secant < high):
            strength = secant
        elif high is None or not low:
            strength, leap = (low * leap if high is None else high / leap), min(leap**2, fmpq(2**64))
        else:
            strength = rounded(arb(low * high).sqrt())
    if inside is None:
        raise UncertifiedError
    return inside


def _secant(tried: list[tuple[fmpq, fmpq]]) -> fmpq | None:
    """The next strength, unless the misses have stopped shrinking."""
    if len(tried) < 2:
        return None
    (before, miss_before), (last, miss) = tried[-2:]
    if miss == miss_before or (len(tried) > 3 and 2 * abs(miss) > abs(tried[-4][1])):
        return None
    return rounded(last - miss * (last - before) / (miss - miss_before))
