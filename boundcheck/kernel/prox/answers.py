"""From losses and exact inputs to a point whose coordinates are rationals, rigorous intervals or missing."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import TypeAlias

from flint import arb, ctx, fmpq, fmpz

from boundcheck.kernel import reals
from boundcheck.kernel.arithmetic import EXACT, Vector, exact
from boundcheck.kernel.losses import Domain, Loss
from boundcheck.kernel.prox.enclosure import CERTAIN, GUARD_BITS, Doubt, Enclosure, Sphere, enclose_minimiser
from boundcheck.kernel.prox.least_norm import enclose_least_norm
from boundcheck.kernel.prox.program import (
    Program,
    Rationals,
    UncertifiedError,
    dot,
    loss_program,
    rationals,
    size,
    weighted_sum,
)
from boundcheck.kernel.reals import ZERO, Interval, Missing, Real

WeightedLosses: TypeAlias = Sequence[tuple[Loss[Real, Vector], Real]]
_NO_MINIMISER = Missing("outside", "the loss has no minimiser")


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


def _answer(
    mixture: WeightedLosses, x: Vector, strength: Real, domain: Domain[Real, Vector] | None, guesser: Guesser
) -> Vector:
    dimension, inputs = len(x), [*x, strength, *(weight for _, weight in mixture)]
    if missing := [each for each in inputs if isinstance(each, Missing)]:
        return (EXACT.total(missing),) * dimension
    try:
        middles, errors = zip(*map(_middle_and_error, inputs), strict=True)
    except UncertifiedError:
        return (reals.UNKNOWN,) * dimension
    anchor, pull, weights = middles[:dimension], middles[dimension], middles[dimension + 1 :]
    if min(weights) < 0:
        return (reals.UNKNOWN,) * dimension
    losses = tuple(loss for loss, _ in mixture)
    # Hashing a rational is slow, and hashing its two integers is not.
    centered, modulus = _centered(losses, dimension, *((each.p, each.q) for each in middles[dimension:]))
    doubt = _doubt(losses, anchor, pull, errors) if any(errors) else CERTAIN
    modulus -= doubt.curvature
    # Without strong convexity, the least change of an input can move the point any distance.
    if modulus <= 0 and (pull or any(errors) or not centered.is_convex()):
        return (reals.UNKNOWN,) * dimension
    program = centered.tilted(-pull, anchor)
    sphere = Sphere(rationals(domain.center), exact(domain.radius)) if domain else None
    for guess in guesser(Question(mixture, anchor, pull, program, sphere)):
        try:
            with ctx.workprec(max(ctx.prec, GUARD_BITS) + GUARD_BITS):
                if modulus:
                    found: Enclosure | None = enclose_minimiser(program, sphere, guess, modulus, doubt)
                else:
                    found = enclose_least_norm(program, sphere, guess)
        except UncertifiedError:
            continue
        return _coordinates(found) if found else (_NO_MINIMISER,) * dimension
    return (reals.UNKNOWN,) * dimension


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


def _middle_and_error(value: Real) -> tuple[fmpq, fmpq]:
    if not isinstance(value, Interval):
        return exact(value), ZERO
    # Moving a tiny end outward spares its rational a vast number of digits.
    tiny = arb(2) ** (-8 * ctx.prec)
    if not (abs(value.low) < 1 / tiny and abs(value.high) < 1 / tiny):
        raise UncertifiedError
    low = value.low if abs(value.low) > tiny else arb(0) if value.low >= 0 else -tiny
    high = value.high if abs(value.high) > tiny else tiny
    return (low.fmpq() + high.fmpq()) / 2, (high.fmpq() - low.fmpq()) / 2


def _coordinates(found: Enclosure) -> Vector:
    if not (radius := found.radius):
        return found.point
    return tuple(Interval(reals.ends(each - radius)[0], reals.ends(each + radius)[1]) for each in found.point)
