"""Losses and balls as exact records: what a claim file holds."""

from dataclasses import dataclass
from fractions import Fraction

Point = tuple[Fraction, ...]


@dataclass(frozen=True)
class Term:
    """scale * h(dot(a, w) - b) + ridge / 2 * norm(w)^2 + offset.

    `a` and `b` hold one entry each, except in `max_affine`, which has one for each of its planes.
    """

    kind: str
    a: tuple[Point, ...] = ((Fraction(1),),)
    b: tuple[Fraction, ...] = (Fraction(0),)
    scale: Fraction = Fraction(1)
    ridge: Fraction = Fraction(0)
    offset: Fraction = Fraction(0)
    knots: tuple[Fraction, ...] = ()
    slopes: tuple[Fraction, ...] = ()

    @property
    def dimension(self) -> int:
        return len(self.a[0])


Terms = tuple[Term, ...]
"""One loss: the sum of its terms."""


@dataclass(frozen=True)
class Region:
    """The ball with this center and radius."""

    center: Point
    radius: Fraction
