"""The genes of one loss."""

from collections.abc import Set
from dataclasses import replace
from itertools import accumulate, pairwise
from typing import Any

from boundcheck.kernel.kinds import SPLINE
from boundcheck.kernel.terms import Term, Terms
from boundcheck.search.codecs import planes
from boundcheck.search.codecs.base import (
    Take,
)
from boundcheck.search.genes import POSITION, Gene, Quantity, positive

_WITHOUT_KINKS = frozenset({"smooth", "differentiable", "pl", "holder_smooth", "l0_l1_smooth"})

_DIRECTION = Gene(Quantity.DIRECTION, (1, -1, 1, -1, 1, -1, 2, -0.5, 0.5, -2, 4, 0.25))
_OTHER_DIRECTION = Gene(Quantity.DIRECTION, (0, 1, -1, 0, 0.5, -0.5, 2, -2, 0, 0.25, -0.125, 4))
_SLOPE = Gene(Quantity.SLOPE, (1, -1, 0, 0.5, -0.5, 1, -1, 2))
_FIRST_SLOPE, _LAST_SLOPE = (
    Gene(Quantity.SLOPE, (-1, 0, -1, -0.5), high=0),
    Gene(Quantity.SLOPE, (1, 0, 1, 0.5), 0),
)
_GAP, _GAP_OR_JUMP = (
    positive(Quantity.WIDTH, (1, 2, 0.5, 1, 4, 0.125)),
    Gene(Quantity.WIDTH, (1, 0, 2, 0.5, 0, 4), 0),
)
_AWAY = Gene(Quantity.POSITION, (4, -4, 2, -2, 3, -3, 4, -4, 8, -8, 1, 0))
"""A loss can sag and stay PL only away from its minimiser."""
_OFFSET = Gene(Quantity.OFFSET, (0,) * 11 + (1,))
_RIDGE = positive(Quantity.RIDGE, (1, 1, 0.5, 2, 0.125, 1 / 64))
_SCALE = positive(Quantity.SCALE, (1, 1, 1, 1, 1, 1, 2, 0.5, 4, 0.25, 1, 1 / 16))


def walked(loss: Terms, dimension: int, words: Set[str], take: Take) -> Terms:
    offset = replace(_OFFSET, low=0) if words & {"nonnegative", "bounded"} else _OFFSET
    first, *others = (_walked_term(term, place, dimension, words, take) for place, term in enumerate(loss))
    ridge: Any = take([_RIDGE], [loss[0].ridge])[0] if loss[0].ridge else 0
    return replace(first, ridge=ridge, offset=take([offset], [loss[0].offset])[0]), *others


def _walked_term(term: Term, position: int, dimension: int, words: Set[str], take: Take) -> Term:
    (scale,), a, b = take([_SCALE], [term.scale]), [], []
    for plane, direction in enumerate(term.a):
        genes = [_OTHER_DIRECTION] * dimension
        genes[(position + plane) % dimension] = _DIRECTION
        a.append(take(genes, direction))
        b.append(
            take(
                [_AWAY if term.knots and "pl" in words else POSITION],
                [each + _middle(term) for each in term.b[plane : plane + 1]],
            )[0]
        )
    if term.kind != SPLINE:
        return planes.walked_shape(Term(term.kind, tuple(a), tuple(b), scale), term, take)
    # A spline of one knot is flat, and needs a second to become anything else.
    gaps: Any = [right - left for left, right in pairwise(term.knots)] or [1]
    gaps = take([_GAP if _WITHOUT_KINKS & words else _GAP_OR_JUMP] * len(gaps), gaps)
    slopes = take([_FIRST_SLOPE, *[_SLOPE] * (len(gaps) - 1), _LAST_SLOPE], term.slopes)
    # The knots lie around 0, so that `b` moves the middle of the spline.
    knots: Any = tuple(accumulate(gaps, initial=-sum(gaps) / 2))
    return Term(SPLINE, tuple(a), tuple(b), scale, knots=knots, slopes=slopes)


def _middle(term: Term) -> Any:
    middle = (term.knots[0] + term.knots[-1]) / 2 if term.knots else 0
    return 0 if middle != middle else middle
