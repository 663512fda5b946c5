"""The oracle on the exact backend: solvers guess, and the certificate decides."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import add

import numpy as np
from flint import arb, ctx, fmpq

from boundcheck.kernel import reals
from boundcheck.kernel.reals import ONE, ZERO, Interval, Missing, Real
from boundcheck.learning.domain import Ball
from boundcheck.learning.kinds import KINDS, PiecewiseQuadratic, Profile
from boundcheck.learning.losses import Loss, MaxAffineTerm, ProfileTerm
from boundcheck.oracle import floats
from boundcheck.oracle.batch import flatten
from boundcheck.oracle.certificate import GUARD_BITS, Doubt, Enclosure, Sphere, enclose_minimiser
from boundcheck.oracle.least_norm import enclose_least_norm
from boundcheck.oracle.polish import UncertifiedError
from boundcheck.oracle.program import Program, Vector, dot, loss_program, size, vector, weighted_sum
from boundcheck.solvers import arrays as ops
from boundcheck.solvers.arrays import Array

_NO_MINIMISER = Missing("outside", "the loss has no minimiser")


@dataclass(frozen=True)
class _Problem:
    program: Program
    certify: Callable[[Vector], Enclosure | None]
    """From a guess. None says that there is no minimiser."""


def proximal_point(
    losses: Sequence[Loss], weights: Sequence[Array], x: Array, lam: Array, ball: Ball | None, reference: bool
) -> Array:
    dimension, sphere = len(x), _sphere(ball)
    parts = [loss_program(loss, dimension) for loss in losses]
    inputs, positions = _distinct([*x, ops.divide(ops.EXACT.number(1), lam), *weights])

    def pose(middles: Vector, errors: Vector) -> _Problem:
        anchor, strength = middles[:dimension], middles[dimension]
        if strength <= errors[dimension]:
            raise UncertifiedError
        program = _mixture(parts, middles[dimension + 1 :], dimension).pulled(strength, anchor)
        doubt = _doubt(parts, anchor, strength, errors)
        return _Problem(program, lambda guess: enclose_minimiser(program, sphere, guess, doubt))

    def fast(columns: Array) -> Array:
        anchors, strengths, shares = columns[:dimension], columns[dimension], list(columns[dimension + 1 :])
        return floats.proximal_point(_float_losses(losses), shares, anchors, 1 / strengths, _float_ball(ball))

    return _points(_answer(inputs, pose, fast, sphere, reference), dimension)[:, positions]


def minimiser(
    losses: Sequence[Loss], weights: Sequence[Array], dimension: int, ball: Ball | None, reference: bool
) -> tuple[Array, Array]:
    sphere, origin = _sphere(ball), (ZERO,) * dimension
    parts = [loss_program(loss, dimension) for loss in losses]
    inputs, positions = _distinct(weights)

    def pose(middles: Vector, errors: Vector) -> _Problem:
        program = _mixture(parts, middles, dimension)
        if not any(errors):
            return _Problem(program, lambda guess: enclose_least_norm(program, sphere, guess))
        # Without strong convexity the least change of a weight can move the point any distance.
        doubt = _doubt(parts, origin, ZERO, (*origin, ZERO, *errors))
        return _Problem(program, lambda guess: enclose_minimiser(program, sphere, guess, doubt))

    def fast(columns: Array) -> Array:
        return floats.minimiser(_float_losses(losses), list(columns), dimension, _float_ball(ball))[0]

    answers = _answer(inputs, pose, fast, sphere, reference)
    exists = np.array([_existence(answer, sphere) for answer in answers], dtype=object)
    return _points(answers, dimension)[:, positions], exists[positions]


def _existence(answer: Enclosure | Missing, sphere: Sphere | None) -> Real:
    if answer is _NO_MINIMISER:
        return ZERO
    if answer is reals.UNKNOWN:
        return ONE if sphere else reals.MAYBE
    return answer if isinstance(answer, Missing) else ONE


def _mixture(parts: Sequence[Program], weights: Vector, dimension: int) -> Program:
    if any(weight < 0 for weight in weights):
        raise UncertifiedError
    return weighted_sum(parts, weights, dimension)


def _doubt(parts: Sequence[Program], anchor: Vector, strength: fmpq, errors: Vector) -> Doubt:
    """`errors` are those of the anchor's coordinates, the strength and the weights, in that order."""
    if not any(errors):
        return Doubt()
    of_anchor, of_strength = size(errors[: len(anchor)]), errors[len(anchor)]
    of_weights = errors[len(anchor) + 1 :]

    def tilt(point: Vector) -> fmpq:
        stretch = size(here - there for here, there in zip(point, anchor, strict=True))
        pairs = zip(parts, of_weights, strict=True)
        of_losses = sum((error * part.steepness(point) for part, error in pairs if error), ZERO)
        return (strength + of_strength) * of_anchor + of_strength * stretch + of_losses

    return Doubt(of_strength + dot(of_weights, (size(part.quadratic.entries()) for part in parts)), tilt)


def _distinct(numbers: Sequence[Array]) -> tuple[list[tuple[Real, ...]], Array]:
    """The different tuples of inputs, and for each position of the broadcast arrays which one it has."""
    shape = np.broadcast_shapes(*(each.shape for each in numbers))
    places: dict[tuple[object, ...], int] = {}
    inputs: list[tuple[Real, ...]] = []
    positions = []
    for values in zip(*(flatten(each, shape) for each in numbers), strict=True):
        place = places.setdefault(tuple(map(_identity, values)), len(places))
        if place == len(inputs):
            inputs.append(values)
        positions.append(place)
    return inputs, np.reshape(positions, shape)


def _identity(value: Real | int) -> object:
    # Hashing a rational is slow, and hashing its two integers is not.
    if isinstance(value, Interval):
        return tuple(end.man_exp() if end.is_finite() else str(end) for end in (value.low, value.high))
    return value if isinstance(value, Missing) else (int(value.numerator), int(value.denominator))


def _middle_and_error(value: fmpq | Interval | int) -> tuple[fmpq, fmpq]:
    if not isinstance(value, Interval):
        return fmpq(value), ZERO
    # Moving a tiny end outward spares its rational a vast number of digits.
    tiny = arb(2) ** (-8 * ctx.prec)
    if not (abs(value.low) < 1 / tiny and abs(value.high) < 1 / tiny):
        raise UncertifiedError
    low = value.low if abs(value.low) > tiny else arb(0) if value.low >= 0 else -tiny
    high = value.high if abs(value.high) > tiny else tiny
    return (low.fmpq() + high.fmpq()) / 2, (high.fmpq() - low.fmpq()) / 2


def _answer(
    inputs: Sequence[tuple[Real, ...]],
    pose: Callable[[Vector, Vector], _Problem],
    fast: Callable[[Array], Array],
    sphere: Sphere | None,
    reference_first: bool,
) -> list[Enclosure | Missing]:
    answers: list[Enclosure | Missing] = [reals.UNKNOWN] * len(inputs)
    unsolved: dict[int, _Problem] = {}
    for place, values in enumerate(inputs):
        present = [value for value in values if not isinstance(value, Missing)]
        if len(present) < len(values):
            answers[place] = reduce(add, (value for value in values if isinstance(value, Missing)))
            continue
        try:
            problem = pose(*zip(*(_middle_and_error(value) for value in present), strict=True))
        except UncertifiedError:
            continue
        if problem.program.is_convex():
            unsolved[place] = problem

    def by_numpy() -> Array:
        columns = np.array([[reals.to_float(value) for value in inputs[place]] for place in unsolved]).T
        with np.errstate(all="ignore"):
            return fast(columns[:, None, None, None, :]).reshape(-1, len(unsolved)).T

    def by_cvxpy() -> Array:
        from boundcheck.oracle import reference

        return reference.solve([problem.program for problem in unsolved.values()], sphere)

    def from_nothing() -> Array:
        """Floats overflow where rationals do not, and the certificate needs a guess only for speed."""
        return np.array([np.zeros(problem.program.dimension) for problem in unsolved.values()])

    solvers = (by_cvxpy, by_numpy) if reference_first else (by_numpy, by_cvxpy)
    with ctx.workprec(max(ctx.prec, GUARD_BITS) + GUARD_BITS):
        for solver in (*solvers, from_nothing):
            if unsolved:
                for place, answer in _certified(dict(unsolved), solver()):
                    answers[place] = answer
                    del unsolved[place]
    return answers


def _certified(problems: dict[int, _Problem], guesses: Array) -> Iterator[tuple[int, Enclosure | Missing]]:
    for (place, problem), guess in zip(problems.items(), guesses, strict=True):
        if np.isfinite(guess).all():
            try:
                yield place, problem.certify(tuple(map(reals.rational, guess))) or _NO_MINIMISER
            except UncertifiedError:
                continue


def _points(answers: Sequence[Enclosure | Missing], dimension: int) -> Array:
    points = np.empty((dimension, len(answers)), dtype=object)
    for place, answer in enumerate(answers):
        if isinstance(answer, Missing):
            points[:, place] = answer
        elif not answer.radius:
            points[:, place] = answer.point
        else:
            for axis, middle in enumerate(answer.point):
                low, high = reals.ends(middle - answer.radius)[0], reals.ends(middle + answer.radius)[1]
                points[axis, place] = Interval(low, high)
    return points


def _sphere(ball: Ball | None) -> Sphere | None:
    return None if ball is None else Sphere(vector(ball.center), fmpq(ball.radius.item()))


def _float_ball(ball: Ball | None) -> Ball | None:
    return ball and Ball(ops.to_float(ball.center), ops.to_float(ball.radius))


def _float_losses(losses: Sequence[Loss]) -> list[Loss]:
    return [
        Loss(tuple(map(_float_term, loss.terms)), ops.to_float(loss.ridge), ops.to_float(loss.offset))
        for loss in losses
    ]


def _float_term(term: ProfileTerm | MaxAffineTerm) -> ProfileTerm | MaxAffineTerm:
    scale = ops.to_float(term.scale)
    if isinstance(term, MaxAffineTerm):
        return MaxAffineTerm(tuple(map(ops.to_float, term.a)), tuple(map(ops.to_float, term.b)), scale)
    return ProfileTerm(term.kind, _float_profile(term), ops.to_float(term.a), ops.to_float(term.b), scale)


def _float_profile(term: ProfileTerm) -> Profile:
    if term.kind in KINDS:
        return KINDS[term.kind].profile(ops.FLOATS)
    assert isinstance(term.profile, PiecewiseQuadratic)
    knots, slopes = term.profile.knots, term.profile.slopes
    return PiecewiseQuadratic(tuple(map(ops.to_float, knots)), tuple(map(ops.to_float, slopes)))
