"""Losses that are in the claim's class by construction, and their class constants."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from boundcheck.kernel.rounding import down, up
from boundcheck.learning.classes import CONVEX_WORDS, WORDS, TermwiseBounds
from boundcheck.learning.domain import Ball
from boundcheck.learning.kinds import KINDS, MAX_AFFINE, SPLINE, PiecewiseQuadratic
from boundcheck.learning.losses import Loss, MaxAffineTerm, ProfileTerm
from boundcheck.search.shape import LossShape, TermShape
from boundcheck.search.space import Space
from boundcheck.solvers import arrays as ops
from boundcheck.solvers.arrays import Array, Backend

Genes = Callable[..., Array]
"""From the owner of a point or sequence to its values."""


def member(
    space: Space, index: int, shape: LossShape, genes: Genes, ball: Ball | None, backend: Backend
) -> Loss:
    words = space.spec.words
    terms = tuple(
        _term(space, term, (index, position), genes, backend) for position, term in enumerate(shape.terms)
    )
    loss = Loss(terms, genes("ridge", index)[0] if shape.ridge else backend.number(0), backend.number(0))
    offset = genes("offset", index)[0]
    if "nonnegative" in words and any(term.kind == MAX_AFFINE for term in terms):
        offset = offset - down(TermwiseBounds(loss, ball).infimum)
    elif "bounded" in words and "nonnegative" not in words:
        offset = offset - down(TermwiseBounds(loss, ball).values[0])
    return replace(loss, offset=offset)


def _term(
    space: Space, shape: TermShape, owner: tuple[int, int], genes: Genes, backend: Backend
) -> ProfileTerm | MaxAffineTerm:
    scale = genes("scale", *owner)[0]
    planes = range(shape.pieces if shape.kind == MAX_AFFINE else 1)
    a, b = [genes("a", *owner, plane) for plane in planes], [genes("b", *owner, plane)[0] for plane in planes]
    if shape.kind == MAX_AFFINE:
        if "nonnegative" in space.spec.words:
            # A flat plane keeps the loss bounded below.
            a[0] = 0 * a[0]
        return MaxAffineTerm(tuple(a), tuple(b), scale)
    if shape.kind == SPLINE:
        profile = _spline(space, list(genes("gap", *owner)), list(genes("slope", *owner)), backend)
        return ProfileTerm(SPLINE, profile, a[0], b[0], scale)
    return ProfileTerm(shape.kind, KINDS[shape.kind].profile(backend), a[0], b[0], scale)


def _spline(space: Space, gaps: list[Array], slopes: list[Array], backend: Backend) -> PiecewiseQuadratic:
    words = space.spec.words
    if "bounded" in words and not space.spec.has_ball:
        slopes[0] = slopes[-1] = backend.number(0)
        gaps[-1] = ops.where(ops.equal(gaps[-1], 0) * ops.less(-ops.largest(slopes), 0), 1, gaps[-1])
    for knot, gap in enumerate(gaps, start=1):
        rising = ops.maximum(slopes[knot], slopes[knot - 1])
        slopes[knot] = (
            rising if CONVEX_WORDS & set(words) else ops.where(ops.equal(gap, 0), rising, slopes[knot])
        )
    # The knots lie around 0, so that `b` moves the middle of the spline.
    knots = [-ops.total(gaps) / 2]
    for gap in gaps:
        knots.append(knots[-1] + gap)
    return PiecewiseQuadratic(tuple(knots), tuple(slopes))


def with_constants(
    space: Space, losses: list[Loss], ball: Ball | None, genes: Genes, backend: Backend
) -> tuple[list[Loss], dict[str, Array], Array]:
    """The losses, scaled to meet the ranges of the constants; the constants; and by what factor they miss."""
    words = [word for name in space.spec.words if (word := WORDS[name]).constant]
    shown = [TermwiseBounds(loss, ball) for loss in losses]
    tightest = {
        word.constant: (ops.smallest if word.is_lower_bound else ops.largest)(map(word.tightest, shown))
        for word in words
        if word.constant and word.tightest
    }
    factor = None
    for word in sorted(words, key=lambda word: not word.is_lower_bound):
        assert word.constant is not None
        low, high = space.constants[word.constant]
        limit, best = low if word.is_lower_bound else high, tightest[word.constant]
        if limit:
            factor = backend.number(1) if factor is None else factor
            needed = ops.where(ops.equal(best, 0), factor, ops.divide(backend.number(limit), best))
            factor = (
                up(ops.maximum(factor, needed)) if word.is_lower_bound else down(ops.minimum(factor, needed))
            )
    constants, miss = {}, np.zeros(1)
    for word in words:
        assert word.constant is not None
        best = tightest[word.constant] if factor is None else tightest[word.constant] * factor
        slack = genes("slack", word.constant)[0]
        if word.is_lower_bound:
            value = ops.divide(down(best), ops.maximum(slack, 1))
        else:
            value = ops.where(ops.equal(best, 0), slack, up(best) * ops.maximum(slack, 1))
        low, high = space.constants[word.constant]
        value = ops.maximum(value, backend.number(low)) if low else value
        value = ops.minimum(value, backend.number(high)) if high else value
        constants[word.constant] = value
        if not backend.exact:
            excess = np.log(value / best if word.is_lower_bound else np.maximum(best, value) / value).ravel()
            miss = np.maximum(miss, np.where(excess <= 1e-13, 0, np.nan_to_num(excess, nan=50, posinf=50)))
    return losses if factor is None else [_scaled(loss, factor) for loss in losses], constants, miss


def _scaled(loss: Loss, factor: Array) -> Loss:
    terms = tuple(replace(term, scale=term.scale * factor) for term in loss.terms)
    return Loss(terms, loss.ridge * factor, loss.offset * factor)
