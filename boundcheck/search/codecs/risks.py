"""Losses whose means are in a class, though each alone need not be."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import reduce
from typing import Any

from boundcheck.kernel.arithmetic import Arithmetic, N, P
from boundcheck.kernel.bounds import TermwiseBounds
from boundcheck.kernel.classes import CONVEX_WORDS
from boundcheck.kernel.losses import Domain, Loss, ProfileTerm
from boundcheck.solvers.arrays import FLOATS
from boundcheck.solvers.losses import mean_loss

_LEAST_STRENGTH = Fraction(1, 16)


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
