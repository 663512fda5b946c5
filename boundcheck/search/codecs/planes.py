"""A `max_affine` with the optional keys that put it in a class: their genes, and its relatives."""

import math
from collections.abc import Collection, Iterator
from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np

from boundcheck.kernel.arithmetic import Arithmetic, N, P
from boundcheck.kernel.classes import CONVEX_WORDS
from boundcheck.kernel.kinds import MAX_AFFINE
from boundcheck.kernel.losses import ShapedTerm
from boundcheck.kernel.planes import Planes
from boundcheck.kernel.terms import SHAPE_KEYS, Term
from boundcheck.search.codecs.base import Sketch, Take
from boundcheck.search.genes import Gene, Quantity, positive

MOST_PLANES = 8
"""That a climb adds up to. A known case may have more."""
_UNSET: Any = math.nan
_PLAIN = Term(MAX_AFFINE)
_GENES = {
    "smoothing": positive(Quantity.WIDTH, (1, 1, 0.5, 2, 0.25, 0.125)),
    "concavity": positive(Quantity.RIDGE, (0.5, 0.5, 0.25, 1, 0.125, 2)),
    "limit": positive(Quantity.SLOPE, (1, 1, 2, 0.5, 4)),
    "floor": Gene(Quantity.OFFSET, (0, 0, 0, -1, 1)),
}
_SHARPEST_PRODUCT = Fraction(3, 4)
"""Of the smoothing and the concavity. A smooth class needs no more than 1/2."""


def unshaped(term: Term) -> Term:
    return replace(term, **{key: getattr(_PLAIN, key) for key in SHAPE_KEYS})


def _keys(term: Term) -> list[str]:
    return [key for key in SHAPE_KEYS if getattr(term, key) != getattr(_PLAIN, key)]


def in_class(term: Term, words: Collection[str], rng: np.random.Generator) -> Term:
    """One more plane if the term is made of planes, or else planes with the keys that the words ask for."""
    if term.kind == MAX_AFFINE:
        return replace(term, a=(*term.a, ())[: max(MOST_PLANES, len(term.a))])
    is_bent = CONVEX_WORDS.isdisjoint(words)
    needed = {
        "smoothing": any(word.endswith(("smooth", "differentiable")) for word in words),
        "concavity": is_bent,
        "limit": is_bent and "lipschitz" in words,
        "floor": "nonnegative" in words or "bounded" in words,
    }
    shape = {key: _UNSET for key in SHAPE_KEYS if needed[key]}
    a = (*term.a, *((),) * int(rng.integers(1, 4)))
    return replace(term, kind=MAX_AFFINE, a=a, knots=(), slopes=(), **shape)


def concave_quadratic(term: Term) -> Term:
    return replace(unshaped(term), kind=MAX_AFFINE, a=term.a[:1], b=term.b[:1], concavity=_UNSET)


def walked_shape(walked: Term, term: Term, take: Take) -> Term:
    """`walked` with a gene for each optional key that the term has."""
    return replace(walked, **{key: take([_GENES[key]], [getattr(term, key)])[0] for key in _keys(term)})


def decoded_shape(term: Sketch, ops: Arithmetic[N, P]) -> ShapedTerm[N, P] | None:
    """None if the term has no optional key."""
    given = {key: gene for key in SHAPE_KEYS if not isinstance(gene := getattr(term, key), Fraction | None)}
    if not given:
        return None
    smoothing, concavity = (given.get(key, ops.number(0)) for key in ("smoothing", "concavity"))
    if "smoothing" in given:
        concavity = ops.minimum(concavity, ops.divide(ops.number(_SHARPEST_PRODUCT), smoothing))
    planes = Planes(term.a, term.b, smoothing, concavity, term.limit, term.floor)
    return ShapedTerm(MAX_AFFINE, term.scale, ops, planes)


def with_fewer_keys(term: Term) -> Iterator[Term]:
    for key in _keys(term):
        dropped = (key, "limit") if key == "concavity" else (key,)
        yield replace(term, **{each: getattr(_PLAIN, each) for each in dropped})
