"""What the search does with losses in any arithmetic, and no verdict rests on."""

from collections.abc import Sequence
from dataclasses import replace
from typing import cast

from boundcheck.kernel.arithmetic import N, P
from boundcheck.kernel.kinds import Power
from boundcheck.kernel.losses import Loss, LossTerm, MaxAffineTerm, ProfileTerm, ShapedTerm
from boundcheck.kernel.terms import SHAPE_KEYS, ExactPoint, Term, Terms


def scaled(loss: Loss[N, P], factor: N) -> Loss[N, P]:
    terms = tuple(replace(term, scale=term.scale * factor) for term in loss.terms)
    return Loss(terms, loss.ridge * factor, loss.offset * factor)


def mean_loss(losses: Sequence[Loss[N, P]], shares: Sequence[N]) -> Loss[N, P]:
    ops, parts = losses[0].ops, [scaled(loss, share) for loss, share in zip(losses, shares, strict=True)]
    terms = tuple(term for loss in parts for term in loss.terms)
    return Loss(terms, ops.total(loss.ridge for loss in parts), ops.total(loss.offset for loss in parts))


def record_of(loss: Loss[N, P]) -> Terms:
    """The inverse of `build_loss`. Raises ArithmeticError if a number is not rational."""
    first, *others = map(_term_record, loss.terms)
    return replace(first, ridge=loss.ops.fraction(loss.ridge), offset=loss.ops.fraction(loss.offset)), *others


def _term_record(term: LossTerm[N, P]) -> Term:
    ops, scale = term.ops, term.ops.fraction(term.scale)

    def fractions(numbers: Sequence[N]) -> ExactPoint:
        return tuple(map(ops.fraction, numbers))

    def of_planes(a: Sequence[P], b: Sequence[N]) -> Term:
        return Term(term.kind, tuple(fractions(ops.coordinates(each)) for each in a), fractions(b), scale)

    if isinstance(term, ProfileTerm):
        exponent = ops.fraction(term.profile.exponent) if isinstance(term.profile, Power) else None
        knots, slopes = fractions(term.knots), fractions(term.slopes)
        return replace(of_planes([term.a], [term.b]), knots=knots, slopes=slopes, exponent=exponent)
    if isinstance(term, MaxAffineTerm):
        return of_planes(term.a, term.b)
    planes = cast(ShapedTerm[N, P], term).planes
    shape = {key: ops.fraction(value) for key in SHAPE_KEYS if (value := getattr(planes, key)) is not None}
    return replace(of_planes(planes.a, planes.b), **shape)  # type: ignore[arg-type]
