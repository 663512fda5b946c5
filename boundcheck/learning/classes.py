"""The words that name classes of losses, and the bounds that show a loss to be in them."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any, Protocol

import numpy as np
from flint import fmpq, fmpq_mat

from boundcheck.kernel import reals
from boundcheck.learning.domain import Ball
from boundcheck.learning.kinds import Range
from boundcheck.learning.losses import Loss, MaxAffineTerm, ProfileTerm
from boundcheck.solvers import arrays as ops
from boundcheck.solvers.arrays import Array

_MOST_VERTICES = 64
_MOST_EXACT_ROWS = 20


class Bounds(Protocol):
    """What can be shown about one loss. Every bound is valid, though it may not be the best."""

    @property
    def least_curvature(self) -> Array: ...
    @property
    def greatest_curvature(self) -> Array: ...
    @property
    def steepest_slope(self) -> Array:
        """On the domain."""

    @property
    def infimum(self) -> Array:
        """On all of R^d."""

    @property
    def values(self) -> Range:
        """On the domain."""


@dataclass(frozen=True)
class Word:
    meaning: str
    constant: str | None = None
    tightest: Callable[[Bounds], Array] | None = None
    """The best value of the constant that can be shown."""
    is_lower_bound: bool = False
    not_negative: Callable[[Bounds], Array] | None = None
    """A number that is at least 0 for a member."""

    def admits(self, shown: Bounds) -> bool:
        """Whether some constant puts one loss on floats in the class."""
        best = self.tightest(shown).item() if self.tightest else 1
        least = self.not_negative(shown).item() if self.not_negative else 0
        return bool(least >= 0 and best < math.inf and (best > 0 or not self.is_lower_bound))


WORDS = {
    "nonnegative": Word("nonnegative", not_negative=lambda shown: shown.infimum),
    "convex": Word("convex", not_negative=lambda shown: shown.least_curvature),
    "strongly_convex": Word("mu-strongly convex", "mu", lambda shown: shown.least_curvature, True),
    "weakly_convex": Word("rho-weakly convex", "rho", lambda shown: ops.maximum(-shown.least_curvature, 0)),
    "smooth": Word(
        "beta-smooth", "beta", lambda shown: ops.maximum(shown.greatest_curvature, -shown.least_curvature)
    ),
    "lipschitz": Word("G-Lipschitz on the domain", "G", lambda shown: shown.steepest_slope),
    "bounded": Word(
        "between 0 and M on the domain",
        "M",
        lambda shown: shown.values[1],
        not_negative=lambda shown: shown.values[0],
    ),
}
CONVEX_WORDS = frozenset({"convex", "strongly_convex"})


@dataclass(frozen=True)
class TermwiseBounds:
    """Bounds put together from those of each term, for a batch on either backend."""

    loss: Loss
    ball: Ball | None

    @cached_property
    def least_curvature(self) -> Array:
        return curvature_floor(self.loss)

    @cached_property
    def greatest_curvature(self) -> Array:
        terms = [term for term in self.loss.terms if isinstance(term, ProfileTerm)]
        infinity = ops.backend_of(self.loss.ridge).infinity()
        bends = [_times(term.scale * ops.squared_norm(term.a), _bend(term)) for term in terms]
        kinks = [ops.where(ops.less(bend, infinity), 0, infinity) for bend in bends]
        for term in self.loss.terms:
            if isinstance(term, MaxAffineTerm):
                spread = ops.total(ops.squared_norm(a - term.a[0]) for a in term.a)
                kinks.append(_times(term.scale * spread, infinity))
        finite = [ops.where(ops.less(_bend(term), infinity), _bend(term), 0) for term in terms]
        return ops.total([self.loss.ridge, *kinks, _top_eigenvalue(terms, finite, self.loss)])

    @cached_property
    def steepest_slope(self) -> Array:
        backend = ops.backend_of(self.loss.ridge)
        ridge, ball = self.loss.ridge, self.ball
        from_ridge = _times(ridge, backend.infinity()) if ball is None else ridge * ball.radius
        shift = backend.number(0) if ball is None else ridge * ball.center
        corners = [self._gradient_corners(term) for term in self.loss.terms]
        if math.prod(map(len, corners)) <= _MOST_VERTICES and not any(map(_unbounded, corners)):
            longest = ops.largest(ops.norm(ops.total(chosen) + shift) for chosen in product(*corners))
        else:
            longest = ops.total(ops.largest(map(ops.norm, points)) for points in corners)
            longest = longest if ball is None else longest + ridge * ops.norm(ball.center)
        result: Array = longest + from_ridge
        return result

    def _gradient_corners(self, term: ProfileTerm | MaxAffineTerm) -> list[Array]:
        """Points whose hull holds every subgradient of the term on the domain."""
        if isinstance(term, MaxAffineTerm):
            return [term.scale * a for a in term.a]
        span = _span(term.a, term.b, self.ball) if self.ball else None
        return [_times(term.scale * term.a, slope) for slope in term.profile.slope_range(span)]

    @cached_property
    def infimum(self) -> Array:
        loss = self.loss
        plain = ops.total(_term_values(term, None)[0] for term in loss.terms) + loss.offset
        if not loss.has_ridge:
            return np.asarray(plain)
        # The ridge bounds the linear terms from below: complete the square.
        linear = [term for term in loss.terms if term.kind in ("linear", "max_affine")]
        if not linear:
            return np.asarray(plain)
        origin = 0 * _first_point(loss)
        slope = ops.total(term.gradient(origin) for term in linear)
        lows = (
            term.value(origin) if _among(term, linear) else _term_values(term, None)[0] for term in loss.terms
        )
        squared = ops.total(lows) + loss.offset - ops.divide(ops.squared_norm(slope), 2 * loss.ridge)
        return ops.where(ops.equal(loss.ridge, 0), plain, ops.maximum(plain, squared))

    @cached_property
    def values(self) -> Range:
        loss, ball = self.loss, self.ball
        lows, highs = zip(*(_term_values(term, ball) for term in loss.terms), strict=True)
        if ball is None:
            from_ridge = _times(loss.ridge, ops.backend_of(loss.ridge).infinity())
        else:
            from_ridge = loss.ridge * ops.square(ball.max_norm()) / 2
        return ops.maximum(ops.total(lows) + loss.offset, self.infimum), ops.total(
            highs
        ) + loss.offset + from_ridge


def curvature_floor(loss: Loss) -> Array:
    """A lower bound on the smallest eigenvalue of the Hessian, anywhere."""
    terms = [term for term in loss.terms if isinstance(term, ProfileTerm)]
    concavities = [-term.profile.curvature_range()[0] for term in terms]
    result: Array = loss.ridge - _top_eigenvalue(terms, concavities, loss)
    return result


def _among(term: object, terms: list[ProfileTerm | MaxAffineTerm]) -> bool:
    return any(term is other for other in terms)


def _bend(term: ProfileTerm) -> Array:
    return term.profile.curvature_range()[1]


def _first_point(loss: Loss) -> Array:
    term = loss.terms[0]
    return term.a if isinstance(term, ProfileTerm) else term.a[0]


def _unbounded(points: list[Array]) -> bool:
    return any(not np.isfinite(ops.to_float(point)).all() for point in points)


def _times(factor: Array, bound: Array) -> Array:
    """A product in which a factor of 0 cancels an infinite bound."""
    return ops.where(ops.equal(factor, 0), 0, factor * bound)


def _span(a: Array, b: Array, ball: Ball) -> Range:
    middle, reach = ops.dot(a, ball.center) - b, ops.norm(a) * ball.radius
    return middle - reach, middle + reach


def _term_values(term: ProfileTerm | MaxAffineTerm, ball: Ball | None) -> Range:
    if isinstance(term, MaxAffineTerm):
        infinity = ops.backend_of(term.scale).infinity()
        spans = [
            _span(a, b, ball) if ball else (-b - (reach := _times(ops.squared_norm(a), infinity)), reach - b)
            for a, b in zip(term.a, term.b, strict=True)
        ]
        low, high = ops.largest(span[0] for span in spans), ops.largest(span[1] for span in spans)
    else:
        low, high = term.profile.value_range(_span(term.a, term.b, ball) if ball else None)
        is_constant = ops.equal(ops.squared_norm(term.a), 0)
        if ball is None and ops.is_true(is_constant).any():
            constant = term.profile.value(-term.b)
            low, high = ops.where(is_constant, constant, low), ops.where(is_constant, constant, high)
    return _times(term.scale, low), _times(term.scale, high)


def _top_eigenvalue(terms: list[ProfileTerm], curvatures: list[Array], loss: Loss) -> Array:
    """The largest eigenvalue of the sum of scale * curvature * a a'."""
    weighted = [
        (term.scale * curvature, term.a)
        for term, curvature in zip(terms, curvatures, strict=True)
        if not ops.is_false(curvature).all()
    ]
    if not weighted:
        return ops.backend_of(loss.ridge).number(0)
    dimension = len(weighted[0][1])
    if dimension == 1 or len(weighted) == 1:
        trace = ops.total(weight * ops.squared_norm(a) for weight, a in weighted)
        return trace if dimension == 1 else ops.maximum(trace, 0)
    if dimension > _MOST_EXACT_ROWS and ops.is_exact(loss.ridge):
        return _top_root_in_their_span(weighted)
    matrix = ops.total(weight * a[:, None] * a[None, :] for weight, a in weighted)
    if ops.is_exact(matrix):
        return ops.EXACT.real(_top_root(fmpq_mat(dimension, dimension, list(matrix.ravel()))))
    stacked = np.nan_to_num(np.moveaxis(matrix, (0, 1), (-2, -1)), posinf=0, neginf=0)
    eigenvalues = np.linalg.eigvalsh(stacked)
    # A singular matrix must give 0, or rounding would make a convex loss look concave.
    noise = 1e-14 * np.abs(eigenvalues).max(axis=-1)
    return np.where(np.abs(eigenvalues[..., -1]) <= noise, 0.0, eigenvalues[..., -1])


def _top_root_in_their_span(weighted: list[tuple[Array, Array]]) -> Array:
    """A'WA and WAA' have the same eigenvalues but for zeros, and the second has one row for each term."""
    rows = fmpq_mat([list(a.ravel()) for _, a in weighted])
    scaled = fmpq_mat([list((weight * a).ravel()) for weight, a in weighted])
    return ops.EXACT.real(reals.maximum(_top_root(scaled * rows.transpose()), 0))


def _top_root(matrix: fmpq_mat) -> reals.Real:
    roots: list[reals.Real] = []
    for factor, _ in matrix.charpoly().factor()[1]:
        if factor.degree() == 1:
            roots.append(fmpq(-factor[0] / factor[1]))
        else:
            with_multiplicity: list[Any] = factor.complex_roots()
            roots.extend(reals.enclose(root.real) for root, _ in with_multiplicity)
    top = roots[0]
    for root in roots[1:]:
        top = reals.maximum(top, root)
    return top
