"""Losses, sets and operators as exact records: what a claim file holds."""

from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise

ExactPoint = tuple[Fraction, ...]
SHAPE_KEYS = ("smoothing", "concavity", "limit", "floor")


@dataclass(frozen=True)
class Term:
    """scale * h(dot(a, w) - b) + ridge / 2 * norm(w)^2 + offset.

    `a` and `b` hold one entry each, except in `max_affine`, which has one for each of its planes.
    Only that kind has the keys of `SHAPE_KEYS`, which `planes.Planes` explains.
    """

    kind: str
    a: tuple[ExactPoint, ...] = ((Fraction(1),),)
    b: tuple[Fraction, ...] = (Fraction(0),)
    scale: Fraction = Fraction(1)
    ridge: Fraction = Fraction(0)
    offset: Fraction = Fraction(0)
    knots: tuple[Fraction, ...] = ()
    slopes: tuple[Fraction, ...] = ()
    smoothing: Fraction = Fraction(0)
    concavity: Fraction = Fraction(0)
    limit: Fraction | None = None
    floor: Fraction | None = None
    exponent: Fraction | None = None
    """Of the kind `power`."""

    @property
    def dimension(self) -> int:
        return len(self.a[0])

    @property
    def is_shaped(self) -> bool:
        return bool(self.smoothing or self.concavity) or self.floor is not None


Terms = tuple[Term, ...]
"""One loss: the sum of its terms."""


@dataclass(frozen=True)
class Region:
    """The ball with this center and radius."""

    center: ExactPoint
    radius: Fraction


@dataclass(frozen=True)
class Hull:
    """The convex hull of these points. `lmo` takes the first that is lowest."""

    points: tuple[ExactPoint, ...]


@dataclass(frozen=True)
class MatrixOperator:
    """matrix x + offset + factor * (the subgradients of the loss `gradient` at x)."""

    matrix: tuple[ExactPoint, ...]
    offset: ExactPoint
    gradient: Terms = ()
    factor: Fraction = Fraction(1)


@dataclass(frozen=True)
class TableOperator:
    """Some member of the operator's class that has values[i] at points[i]. Elsewhere it is not known."""

    points: tuple[ExactPoint, ...]
    values: tuple[ExactPoint, ...]


def term_fault(term: Term) -> str | None:
    """The class bounds rely on these conditions, whoever made the term."""
    if min(term.scale, term.ridge) < 0:
        return "a term has a negative `scale` or `ridge`. Make both at least 0."
    if min(term.smoothing, term.concavity) < 0 or term.smoothing * term.concavity >= 1:
        return (
            "`smoothing` and `concavity` are out of range. Make both at least 0, and their product below 1."
        )
    if term.limit is not None and not (term.limit > 0 and term.concavity):
        return "`limit` bounds the slope that `concavity` adds. Make both positive, or leave `limit` out."
    if term.exponent is not None and not 1 < term.exponent <= 2:
        return "`exponent` is out of range. Make it above 1 and at most 2."
    return spline_fault(term.knots, term.slopes) if term.knots else None


def spline_fault(knots: ExactPoint, slopes: ExactPoint) -> str | None:
    if len(knots) != len(slopes):
        return "`knots` and `slopes` differ in length. Give one slope for each knot."
    if slopes[0] > 0 or slopes[-1] < 0:
        return "the spline has no minimum. Start `slopes` at or below 0 and end it at or above 0."
    for (knot, slope), (next_knot, next_slope) in pairwise(zip(knots, slopes, strict=True)):
        if next_knot < knot:
            return "`knots` decreases. Sort it."
        if next_knot == knot and next_slope < slope:
            return f"the slope jumps down at the repeated knot {knot}. A jump must go up."
    return None
