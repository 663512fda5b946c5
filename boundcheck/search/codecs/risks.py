"""Losses whose means are in a class, though each alone need not be."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import reduce
from typing import Any

from boundcheck.kernel.arithmetic import Arithmetic, N, P
from boundcheck.kernel.bounds import TermwiseBounds
from boundcheck.kernel.classes import CLASSES, CONVEX_WORDS, VARIANCE
from boundcheck.kernel.kinds import SPLINE
from boundcheck.kernel.losses import Domain, Loss, ProfileTerm, make_term
from boundcheck.kernel.sorts import Function
from boundcheck.kernel.terms import Term
from boundcheck.solvers.arrays import FLOATS
from boundcheck.solvers.losses import mean_loss

BUMP = "bump"
"""The kind of a term that only a sketch has, at the end of its first loss. The second loss cancels it."""
_LEAST_STRENGTH = Fraction(1, 16)
_KNOTS, _SLOPES = (-2, -1, 1, 2), (0, 1, -1, 0)


def shares_of(weights: Any, ops: Arithmetic[Any, Any]) -> list[Any]:
    """From counts or from probabilities."""
    if ops is FLOATS:
        return list(weights / weights.sum(axis=0))
    given = (
        list(weights)
        if isinstance(weights, tuple)
        else [ops.number(each) for each in weights.ravel().tolist()]
    )
    return [each / ops.total(given) for each in given]


def centred(losses: Sequence[Loss[N, P]], shares: Sequence[N]) -> tuple[list[Loss[N, P]], list[Loss[N, P]]]:
    """With second terms that add up to nothing in the mean, if they are linear, and then without those."""
    ops, seconds = losses[0].ops, [loss.terms[1] for loss in losses]
    lines = [term for term in seconds if isinstance(term, ProfileTerm) and term.kind == "linear"]
    if len(lines) < len(losses):
        return list(losses), list(losses)
    slopes = [ops.times(term.scale, term.a) for term in lines]
    mean, one, zero = reduce(ops.plus, map(ops.times, shares, slopes)), ops.number(1), ops.number(0)
    noises = (
        replace(term, a=ops.minus(a, mean), b=zero, scale=one) for term, a in zip(lines, slopes, strict=True)
    )
    return (
        [
            replace(loss, terms=(loss.terms[0], noise, *loss.terms[2:]))
            for loss, noise in zip(losses, noises, strict=True)
        ],
        [replace(loss, terms=(loss.terms[0], *loss.terms[2:])) for loss in losses],
    )


def mended(
    losses: Sequence[Loss[N, P]],
    shares: Sequence[Sequence[N]],
    words: Collection[str],
    domain: Domain[N, P] | None,
    allows_ridge: bool,
) -> list[Loss[N, P]]:
    """With the least ridge, and then the least offset, that the means lack. Every loss gains the same."""
    ops, found = losses[0].ops, list(losses)

    def lack(bounds: list[N]) -> N:
        most = ops.maximum(-ops.smallest(bounds), 0)
        return ops.up(ops.where(ops.less(most, ops.infinity), most, 0))

    def means() -> list[TermwiseBounds[N, P]]:
        return [TermwiseBounds(mean_loss(found, each), domain) for each in shares]

    if allows_ridge and not CONVEX_WORDS.isdisjoint(words):
        wanted = ops.number(_LEAST_STRENGTH * ("strongly_convex" in words))
        ridge = lack([each.least_curvature - wanted for each in means()])
        found = [replace(loss, ridge=loss.ridge + ridge) for loss in found]
    if "nonnegative" in words:
        offset = lack([each.infimum for each in means()])
        found = [replace(loss, offset=loss.offset + offset) for loss in found]
    return found


def _is_lifted(sort: Function) -> bool:
    return bool({"nonnegative", "bounded"} & sort.classes.keys())


def can_cancel(sort: Function) -> bool:
    """Whether the losses may bend both ways, and the kernel can see that those bends leave the risk."""
    if not sort.risk or len(sort.risk.weights) != 1:
        return False
    own, of_the_risk = sort.classes.keys(), sort.risk.classes.keys() - {VARIANCE, "differentiable"}
    return not (
        own & {*CONVEX_WORDS, "pl", "quadratic"}
        or any(CLASSES[word].of_terms for word in of_the_risk)
        or (_is_lifted(sort) and "bounded" in of_the_risk)
    )


def with_bump(
    losses: Sequence[Loss[N, P]], bump: Any, shares: Sequence[N], sort: Function
) -> list[Loss[N, P]]:
    """The first loss gains a bump of height 1, and the second a dent that undoes it in the mean.

    A spline's minimum is 0, so the dent adds a constant, which stays only if no loss may be negative.
    """
    ops, (first, second, *others) = losses[0].ops, losses

    def bent(loss: Loss[N, P], sign: int, scale: N, offset: N | int) -> Loss[N, P]:
        knots, slopes = [*map(ops.number, _KNOTS)], [ops.number(sign * each) for each in _SLOPES]
        term = make_term(SPLINE, bump.a, bump.b, scale, ops, knots, slopes)
        return replace(loss, terms=(*loss.terms, term), offset=loss.offset + offset)

    height, depth = bump.scale * shares[1], bump.scale * shares[0]
    return [bent(first, 1, height, 0), bent(second, -1, depth, 0 if _is_lifted(sort) else -depth), *others]


def apart_from_bumps(loss: Sequence[Term]) -> tuple[list[Term], list[Term]]:
    return [term for term in loss if term.kind != BUMP], [term for term in loss if term.kind == BUMP][:1]
