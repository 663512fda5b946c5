"""From losses and exact inputs to a point whose coordinates are rationals, rigorous intervals or missing."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import TypeAlias, TypeGuard, cast

from flint import ctx, fmpq, fmpz

from boundcheck.kernel import reals
from boundcheck.kernel.arithmetic import EXACT, Vector, exact
from boundcheck.kernel.losses import Domain, Loss, LossTerm, Polytope, ShapedTerm
from boundcheck.kernel.planes import is_curved, shortened, tangents
from boundcheck.kernel.prox.enclosure import CERTAIN, GUARD_BITS, Doubt, Enclosure, Sphere, enclose_minimiser
from boundcheck.kernel.prox.facets import facets
from boundcheck.kernel.prox.least_norm import enclose_least_norm
from boundcheck.kernel.prox.program import (
    Program,
    Rationals,
    UncertifiedError,
    dot,
    loss_program,
    moved,
    negated,
    rationals,
    size,
    weighted_sum,
)
from boundcheck.kernel.prox.stationary import enclose_stationary
from boundcheck.kernel.reals import ZERO, Interval, Missing, Real
from boundcheck.kernel.rounding import middle_and_error

WeightedLosses: TypeAlias = Sequence[tuple[Loss[Real, Vector], Real]]
_NO_MINIMISER = Missing("outside", "the loss has no minimiser")
_NO_ROOT = Missing("outside", "the operator has no such point")
_CLOSE_ENOUGH = fmpq(1, 2**30)


@dataclass(frozen=True)
class Question:
    """Minimise the mixture plus strength / 2 * norm(v - anchor)^2, which `program` is up to a constant."""

    mixture: WeightedLosses
    anchor: Rationals
    strength: fmpq
    program: Program
    sphere: Sphere | None


Guesser: TypeAlias = Callable[[Question], Iterable[Rationals]]
"""Guesses are tried in turn. A poor one costs only time."""


def free_guesses(question: Question) -> list[Rationals]:
    return [question.anchor, *[(ZERO,) * len(question.anchor)] * any(question.anchor)]


def proximal_point(
    mixture: WeightedLosses, x: Vector, lam: Real, domain: Domain[Real, Vector] | None, guesser: Guesser
) -> Vector:
    """The minimiser of sum(weight * loss(v)) + norm(v - x)^2 / (2 * lam), over R^d or the domain."""
    strength = reals.divide(1, lam)
    if not isinstance(strength, Missing) and not reals.is_true(reals.less(0, strength)):
        strength = reals.UNKNOWN
    return _answer(mixture, x, strength, domain, guesser)


def minimiser(
    mixture: WeightedLosses, dimension: int, domain: Domain[Real, Vector] | None, guesser: Guesser
) -> Vector:
    """The minimiser of least norm of a convex mixture. Without one, the case is outside the claim."""
    return _answer(mixture, (ZERO,) * dimension, ZERO, domain, guesser)


def stationary_point(
    mixture: WeightedLosses, x: Vector, strength: Real, domain: Domain[Real, Vector] | None
) -> Vector:
    """A v at which the mixture's subgradients, strength * (v - x) and the domain's normals hold 0."""
    return _answer(mixture, x, strength, domain, free_guesses, needs_minimum=False)


def _with_convex_parts(mixture: WeightedLosses, dimension: int) -> WeightedLosses | None:
    """The same sum, in which only quadratics have a negative weight."""
    found = []
    for loss, weight in mixture:
        if loss.terms and loss.parts.has_others:
            return None
        program = loss_program(loss, dimension)
        if reals.is_true(reals.less_equal(0, weight)) or not (program.rows or program.curves):
            found.append((loss, weight))
        elif reals.is_true(reals.less(weight, 0)) and (opposite := negated(loss)):
            found.append((opposite, -weight))
        else:
            return None
    return found


def _answer(
    given: WeightedLosses,
    x: Vector,
    strength: Real,
    domain: Domain[Real, Vector] | None,
    guesser: Guesser,
    needs_minimum: bool = True,
) -> Vector:
    dimension = len(x)
    if missing := [each for each in (*x, strength, *(w for _, w in given)) if isinstance(each, Missing)]:
        return (EXACT.total(missing),) * dimension
    if (mixture := _with_convex_parts(given, dimension)) is None:
        return (reals.UNKNOWN,) * dimension
    inputs = [*x, strength, *(weight for _, weight in mixture)]
    try:
        middles, errors = zip(*map(middle_and_error, inputs), strict=True)
    except OverflowError:
        return (reals.UNKNOWN,) * dimension
    anchor, pull = middles[:dimension], middles[dimension]
    losses = tuple(loss for loss, _ in mixture)
    # Hashing a rational is slow, and hashing its two integers is not.
    centered, modulus = _centered(losses, dimension, *((each.p, each.q) for each in middles[dimension:]))
    doubt = _doubt(losses, anchor, pull, errors) if any(errors) else CERTAIN
    modulus -= doubt.curvature
    # Without strong convexity, the least change of an input can move the point any distance.
    is_a_minimum = centered.quadratic == centered.symmetric and (modulus > 0 or centered.is_convex())
    if modulus <= 0 and (pull or any(errors) or (needs_minimum and not is_a_minimum)):
        return (reals.UNKNOWN,) * dimension
    program = centered.tilted(-pull, anchor)
    sphere = Sphere(rationals(domain.center), exact(domain.radius)) if domain else None
    if isinstance(domain, Polytope) and dimension > 1:
        program, sphere = replace(program, rows=program.rows + facets(domain)), None
    guesses = guesser(Question(mixture, anchor, pull, program, sphere))
    if any(_is_curved(term) for loss in losses for term in loss.terms):
        return _by_tangents(
            mixture, x, strength, domain, guesses if modulus and is_a_minimum else [], modulus
        )
    for guess in guesses:
        try:
            with ctx.workprec(max(ctx.prec, GUARD_BITS) + GUARD_BITS):
                if modulus:
                    found: Enclosure | None = enclose_minimiser(program, sphere, guess, modulus, doubt)
                elif is_a_minimum:
                    found = enclose_least_norm(program, sphere, guess)
                else:
                    found = enclose_stationary(program, sphere)
        except UncertifiedError:
            continue
        return _coordinates(found) if found else (_NO_MINIMISER if needs_minimum else _NO_ROOT,) * dimension
    return (reals.UNKNOWN,) * dimension


def _is_curved(term: LossTerm[Real, Vector]) -> TypeGuard[ShapedTerm[Real, Vector]]:
    return isinstance(term, ShapedTerm) and is_curved(term.planes)


def _below(term: LossTerm[Real, Vector], point: Rationals) -> LossTerm[Real, Vector]:
    if not _is_curved(term):
        return term
    slope = EXACT.evaluate_planes(term.planes, point)[1]
    foot = moved(point, -exact(term.planes.smoothing), (middle_and_error(each)[0] for each in slope))
    return replace(term, planes=tangents(term.planes, shortened(foot, ctx.prec)))


def _by_tangents(
    mixture: WeightedLosses,
    x: Vector,
    strength: Real,
    domain: Domain[Real, Vector] | None,
    guesses: Iterable[Rationals],
    modulus: fmpq,
) -> Vector:
    """Minimise tangents that lie below the losses. If they end a gap below, modulus * error^2 <= gap."""
    best, least = cast(Vector, (reals.UNKNOWN,) * len(x)), cast(Real, reals.INFINITY)
    for guess in guesses:
        lower = [
            (replace(loss, terms=tuple(_below(term, guess) for term in loss.terms)), weight)
            for loss, weight in mixture
        ]
        point, gap = _answer(lower, x, strength, domain, lambda _: [guess]), cast(Real, ZERO)  # noqa: B023
        for (loss, weight), (model, _) in zip(mixture, lower, strict=True):
            for term, tangent in zip(loss.terms, model.terms, strict=True):
                gap += ZERO if term is tangent else weight * (term.value(point) - tangent.value(point))
        if reals.is_true(reals.less(radius := reals.sqrt(reals.maximum(gap, 0) / modulus), reals.INFINITY)):
            if reals.is_true(reals.less(radius := EXACT.up(radius), least)):
                best, least = tuple(each + reals.hull(-radius, radius) for each in point), radius
            if exact(radius) <= _CLOSE_ENOUGH * size(guess):
                break
    return best


@lru_cache(maxsize=256)
def _centered(
    losses: tuple[Loss[Real, Vector], ...], dimension: int, *numbers: tuple[fmpz, fmpz]
) -> tuple[Program, fmpq]:
    """The program with its anchor at the origin, and its modulus, from the strength and the weights."""
    strength, *weights = (fmpq(*number) for number in numbers)
    total = weighted_sum([loss_program(loss, dimension) for loss in losses], weights, dimension)
    program = total.pulled(strength, (ZERO,) * dimension)
    return program, program.modulus()


def _doubt(
    losses: Sequence[Loss[Real, Vector]], anchor: Rationals, strength: fmpq, errors: Rationals
) -> Doubt:
    """`errors` are those of the anchor's coordinates, the strength and the weights, in that order."""
    of_anchor, of_strength = size(errors[: len(anchor)]), errors[len(anchor)]
    of_weights = errors[len(anchor) + 1 :]
    parts = [loss_program(loss, len(anchor)) for loss in losses]

    def tilt(point: Rationals) -> fmpq:
        stretch = size(here - there for here, there in zip(point, anchor, strict=True))
        pairs = zip(parts, of_weights, strict=True)
        of_losses = sum((error * part.steepness(point) for part, error in pairs if error), ZERO)
        return (strength + of_strength) * of_anchor + of_strength * stretch + of_losses

    return Doubt(of_strength + dot(of_weights, (size(part.quadratic.entries()) for part in parts)), tilt)


def _coordinates(found: Enclosure) -> Vector:
    if not (radius := found.radius):
        return found.point
    return tuple(Interval(reals.ends(each - radius)[0], reals.ends(each + radius)[1]) for each in found.point)
