"""Which kinds of loss a class can hold, and a term of each that is still to get its numbers."""

import math
from dataclasses import replace
from fractions import Fraction
from functools import cache
from typing import Any

import numpy as np

from boundcheck.kernel.bounds import TermwiseBounds
from boundcheck.kernel.classes import CLASSES
from boundcheck.kernel.kinds import KINDS, MAX_AFFINE, SPLINE
from boundcheck.kernel.losses import Domain, build_loss
from boundcheck.kernel.terms import Term
from boundcheck.search.codecs import planes
from boundcheck.solvers.arrays import FLOATS

PIECES = {SPLINE: (2, 3, 4, 6), MAX_AFFINE: (2, 3, 4)}
_WITHOUT_A_RIDGE = {"strongly_convex": "convex", "pl": "differentiable"}
_SWINGS = 6
UNSET: Any = math.nan


def blank_term(kind: str, pieces: int = 0, like: Term | None = None) -> Term:
    """Still to be given its genes, but for those that it takes from another term."""
    pieces = pieces or PIECES.get(kind, (1,))[0]
    like = like or Term(kind, (), (), UNSET, offset=UNSET)
    like = like if kind == MAX_AFFINE else planes.unshaped(like)
    count, knots = pieces if kind == MAX_AFFINE else 1, pieces if kind == SPLINE else 0
    a, kept = (*like.a, *((),) * count)[:count], (*like.knots, *(UNSET,) * knots)[:knots]
    return replace(like, kind=kind, a=a, knots=kept, slopes=like.slopes[:knots])


def wavy_term() -> Term:
    """It swings up and down from each whole number to the next."""
    knots: Any = tuple(each + 0.5 for each in range(-_SWINGS - 1, _SWINGS + 1))
    slopes: Any = (0, *((-1) ** each for each in range(2 * _SWINGS)), 0)
    return replace(blank_term(SPLINE), knots=knots, slopes=slopes)


def stepped_term() -> Term:
    """Convex, with an equal kink at every other whole number."""
    places = range(-_SWINGS + 1, _SWINGS, 2)
    knots: Any = tuple(each for each in places for _ in "lr")
    slopes: Any = tuple(each + side for each in places for side in (-1, 1))
    return replace(blank_term(SPLINE), knots=knots, slopes=slopes)


@cache
def kinds_in_class(words: tuple[str, ...], has_domain: bool) -> tuple[str, ...]:
    """The kinds that can be in the class, found by asking each for its bounds. A spline is no quadratic."""
    domain = Domain(FLOATS.point([0]), FLOATS.number(1), FLOATS) if has_domain else None
    hinge = Term(MAX_AFFINE, ((Fraction(0),), (Fraction(1),)), (Fraction(0), Fraction(0)))

    def is_member(term: Term) -> bool:
        # The search adds the ridge that strong convexity needs, and lifts a finite minimum to 0.
        shown = TermwiseBounds(build_loss((replace(term, offset=Fraction(2)),), FLOATS), domain)
        classes = (CLASSES[_WITHOUT_A_RIDGE.get(word, word)] for word in words)
        parameters = {"alpha": FLOATS.number(Fraction(1, 2))}
        return all(
            each.admits(shown, FLOATS, parameters.get(each.parameter or "")).item() == 1 for each in classes
        )

    with np.errstate(all="ignore"):
        terms = (*(Term(kind) for kind in KINDS if kind not in PIECES), hinge)
        return (*(term.kind for term in terms if is_member(term)), *[SPLINE] * ("quadratic" not in words))
