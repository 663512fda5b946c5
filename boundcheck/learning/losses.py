"""Losses as arrays, for a batch of cases on either backend."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from boundcheck.kernel.terms import Term, Terms
from boundcheck.learning.kinds import KINDS, MAX_AFFINE, SPLINE, PiecewiseQuadratic, Profile
from boundcheck.solvers import arrays as ops
from boundcheck.solvers.arrays import Array, Backend


@dataclass(frozen=True)
class ProfileTerm:
    """scale * h(dot(a, w) - b)."""

    kind: str
    profile: Profile
    a: Array
    b: Array
    scale: Array

    def value(self, w: Array) -> Array:
        result: Array = self.scale * self.profile.value(ops.dot(self.a, w) - self.b)
        return result

    def gradient(self, w: Array) -> Array:
        result: Array = self._scaled_a * self.profile.slope(ops.dot(self.a, w) - self.b)
        return result

    @cached_property
    def _scaled_a(self) -> Array:
        result: Array = self.scale * self.a
        return result


@dataclass(frozen=True)
class MaxAffineTerm:
    """scale * max(dot(a[i], w) - b[i])."""

    a: tuple[Array, ...]
    b: tuple[Array, ...]
    scale: Array
    kind: str = MAX_AFFINE

    def _planes(self, w: Array) -> list[Array]:
        return [ops.dot(a, w) - b for a, b in zip(self.a, self.b, strict=True)]

    def value(self, w: Array) -> Array:
        result: Array = self.scale * ops.largest(self._planes(w))
        return result

    def gradient(self, w: Array) -> Array:
        highest, *others = self._planes(w)
        slope = self.a[0] + 0 * highest
        for a, plane in zip(self.a[1:], others, strict=True):
            slope = ops.where(ops.less(highest, plane), a, slope)
            highest = ops.maximum(highest, plane)
        result: Array = self.scale * slope
        return result


@dataclass(frozen=True)
class Loss:
    """The sum of the terms, ridge / 2 * norm(w)^2 and the offset."""

    terms: tuple[ProfileTerm | MaxAffineTerm, ...]
    ridge: Array
    offset: Array

    @cached_property
    def has_ridge(self) -> bool:
        return not ops.is_false(self.ridge).all()

    def value(self, w: Array) -> Array:
        result: Array = ops.total(term.value(w) for term in self.terms) + self.offset
        return result + self.ridge * ops.squared_norm(w) / 2 if self.has_ridge else result

    def gradient(self, w: Array) -> Array:
        result = ops.total(term.gradient(w) for term in self.terms)
        return result + self.ridge * w if self.has_ridge else result


def stacked(losses: Sequence[Loss]) -> Loss | None:
    """Losses of one term each, of one fixed kind, as one loss that lists them along the path axis."""
    terms = [
        loss.terms[0] for loss in losses if len(loss.terms) == 1 and isinstance(loss.terms[0], ProfileTerm)
    ]
    if len(terms) < len(losses) or len({term.kind for term in terms}) > 1 or terms[0].kind == SPLINE:
        return None

    def joined(owners: Sequence[object], name: str) -> Array:
        return np.concatenate([getattr(owner, name) for owner in owners], axis=ops.PATH_AXIS)

    term = replace(terms[0], a=joined(terms, "a"), b=joined(terms, "b"), scale=joined(terms, "scale"))
    return Loss((term,), joined(losses, "ridge"), joined(losses, "offset"))


def gathered(stack: Loss, indices: Array) -> Loss:
    """The losses of a stack at an array of indices."""
    term = stack.terms[0]
    assert isinstance(term, ProfileTerm)
    a, b, scale, ridge, offset = (
        values[..., 0, 0, :, 0][..., indices]
        for values in (term.a, term.b, term.scale, stack.ridge, stack.offset)
    )
    return Loss((replace(term, a=a, b=b, scale=scale),), ridge, offset)


def build_loss(terms: Terms, backend: Backend) -> Loss:
    return Loss(
        tuple(_build_term(term, backend) for term in terms),
        backend.number(sum(term.ridge for term in terms)),
        backend.number(sum(term.offset for term in terms)),
    )


def _build_term(term: Term, backend: Backend) -> ProfileTerm | MaxAffineTerm:
    a, b = tuple(map(backend.point, term.a)), tuple(map(backend.number, term.b))
    scale = backend.number(term.scale)
    if term.kind == MAX_AFFINE:
        return MaxAffineTerm(a, b, scale)
    if term.kind == SPLINE:
        knots, slopes = tuple(map(backend.number, term.knots)), tuple(map(backend.number, term.slopes))
        return ProfileTerm(SPLINE, PiecewiseQuadratic(knots, slopes), a[0], b[0], scale)
    return ProfileTerm(term.kind, KINDS[term.kind].profile(backend), a[0], b[0], scale)
