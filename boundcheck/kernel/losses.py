"""Losses and the set that they are judged on, in any arithmetic."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from itertools import combinations
from typing import Generic

from boundcheck.kernel.arithmetic import Arithmetic, N, P
from boundcheck.kernel.kinds import KINDS, MAX_AFFINE, Parts, PiecewiseQuadratic, Power, Profile
from boundcheck.kernel.planes import Planes
from boundcheck.kernel.terms import Hull, Region, Terms


@dataclass(frozen=True, eq=False)
class Domain(Generic[N, P]):
    """A ball."""

    center: P
    radius: N
    ops: Arithmetic[N, P]

    def project(self, point: P) -> P:
        ops, radius = self.ops, self.radius
        if len(coordinates := ops.coordinates(point)) == 1:
            middle = ops.coordinates(self.center)[0]
            return ops.join([ops.clamp(coordinates[0], middle - radius, middle + radius)])
        length = ops.norm(offset := ops.minus(point, self.center))
        # Adding the center back would round a point that is already inside.
        if ops.is_zero(outside := ops.less(radius, length)):
            return point
        shrunk = ops.times(ops.divide(radius, ops.maximum(length, radius)), offset)
        return ops.choose(outside, ops.plus(self.center, shrunk), point)

    def max_norm(self) -> N:
        return self.ops.norm(self.center) + self.radius

    def span(self, a: P, b: N) -> tuple[N, N]:
        """The range of dot(a, w) - b."""
        middle, reach = self.ops.dot(a, self.center) - b, self.ops.norm(a) * self.radius
        return middle - reach, middle + reach

    def squared_diameter(self) -> N:
        return self.ops.square(self.radius * 2)

    def diameter(self) -> N:
        return self.ops.sqrt(self.squared_diameter())

    def lowest(self, a: P) -> P:
        """A point that minimises dot(a, w)."""
        ops, length = self.ops, self.ops.norm(a)
        share = ops.where(ops.equal(length, 0), 0, ops.divide(self.radius, length))
        return ops.minus(self.center, ops.times(share, a))


@dataclass(frozen=True, eq=False)
class Polytope(Domain[N, P]):
    """The hull of the corners. The ball of `center` and `radius` holds it, and on a line is the same."""

    corners: Sequence[P]

    @staticmethod
    def of(corners: Sequence[P], ops: Arithmetic[N, P]) -> "Polytope[N, P]":
        axes = zip(*map(ops.coordinates, corners), strict=True)
        center = ops.join([(ops.smallest(axis) + ops.largest(axis)) / 2 for axis in axes])
        radius = ops.up(ops.largest(ops.norm(ops.minus(each, center)) for each in corners))
        return Polytope(center, radius, ops, corners)

    def project(self, point: P) -> P:
        is_a_line = len(self.ops.coordinates(self.center)) == 1
        return super().project(point) if is_a_line else self.ops.nearest_in_hull(self.corners, point)

    def max_norm(self) -> N:
        return self.ops.largest(map(self.ops.norm, self.corners))

    def span(self, a: P, b: N) -> tuple[N, N]:
        heights = [self.ops.dot(a, each) - b for each in self.corners]
        return self.ops.smallest(heights), self.ops.largest(heights)

    def squared_diameter(self) -> N:
        ops, pairs = self.ops, combinations([*self.corners, self.corners[0]], 2)
        return ops.largest(ops.squared_norm(ops.minus(*pair)) for pair in pairs)

    def lowest(self, a: P) -> P:
        ops, best = self.ops, self.corners[0]
        least = ops.dot(a, best)
        for corner in self.corners:
            height = ops.dot(a, corner)
            if corner is not best:
                best, least = ops.choose(ops.less(height, least), corner, best), ops.minimum(least, height)
        return best


def build_domain(region: Region | Hull, ops: Arithmetic[N, P]) -> Domain[N, P]:
    if isinstance(region, Hull):
        return Polytope.of([*map(ops.point, region.points)], ops)
    return Domain(ops.point(region.center), ops.number(region.radius), ops)


def clip(point: P, limit: N, ops: Arithmetic[N, P]) -> P:
    """The point, scaled down to a norm of at most `limit`."""
    if len(coordinates := ops.coordinates(point)) == 1:
        return ops.join([ops.clamp(coordinates[0], -limit, limit)])
    shrink = ops.divide(limit, ops.maximum(ops.norm(point), limit))
    return ops.times(ops.where(ops.equal(limit, 0), 0, shrink), point)


@dataclass(frozen=True, eq=False)
class LossTerm(ABC, Generic[N, P]):
    """A term, with its scale, which is at least 0. A `domain` of None is all of R^d."""

    kind: str
    scale: N
    ops: Arithmetic[N, P]

    @abstractmethod
    def value(self, w: P) -> N: ...
    @abstractmethod
    def gradient(self, w: P) -> P: ...
    @abstractmethod
    def value_range(self, domain: Domain[N, P] | None) -> tuple[N, N]: ...
    @abstractmethod
    def gradient_hull(self, domain: Domain[N, P] | None) -> tuple[list[P], N | int]:
        """Points, and a distance from their hull within which every subgradient lies."""

    @abstractmethod
    def bend(self, upward: bool) -> tuple[N, P | None]:
        """(c, a), such that the Hessian, or else its negative, is at most c a a', or c I without an a."""

    @abstractmethod
    def enter(self, parts: Parts[N, P]) -> None: ...


@dataclass(frozen=True, eq=False)
class ProfileTerm(LossTerm[N, P]):
    """scale * h(dot(a, w) - b)."""

    profile: Profile[N, P]
    a: P
    b: N
    knots: Sequence[N] = ()
    slopes: Sequence[N] = ()

    @cached_property
    def _scaled_a(self) -> P:
        return self.ops.times(self.scale, self.a)

    def value(self, w: P) -> N:
        return self.scale * self.profile.value(self.ops.dot(self.a, w) - self.b)

    def gradient(self, w: P) -> P:
        return self.ops.times(self.profile.slope(self.ops.dot(self.a, w) - self.b), self._scaled_a)

    def value_range(self, domain: Domain[N, P] | None) -> tuple[N, N]:
        ops, (low, high) = self.ops, self.profile.value_range(domain.span(self.a, self.b) if domain else None)
        if not domain and not ops.is_zero(is_constant := ops.equal(ops.squared_norm(self.a), 0)):
            low, high = (ops.where(is_constant, self.profile.value(-self.b), end) for end in (low, high))
        return ops.weigh(self.scale, low), ops.weigh(self.scale, high)

    def gradient_hull(self, domain: Domain[N, P] | None) -> tuple[list[P], N | int]:
        ops, (low, high) = self.ops, self.profile.slope_range(domain.span(self.a, self.b) if domain else None)
        if ops.is_finite(high - low):
            return [ops.times(low, self._scaled_a), ops.times(high, self._scaled_a)], 0
        return [ops.times(ops.number(0), self.a)], ops.weigh(
            ops.norm(self._scaled_a), ops.maximum(high, -low)
        )

    def bend(self, upward: bool) -> tuple[N, P | None]:
        low, high = self.profile.curvature_range
        return self.ops.weigh(self.scale, high) if upward else self.scale * -low, self.a

    def enter(self, parts: Parts[N, P]) -> None:
        self.profile.enter(parts, self.a, self.b, self.scale)


@dataclass(frozen=True, eq=False)
class MaxAffineTerm(LossTerm[N, P]):
    """scale * max(dot(a[i], w) - b[i]). At a tie, the gradient is that of the first plane."""

    a: Sequence[P]
    b: Sequence[N]

    def _planes(self, w: P) -> list[N]:
        return [self.ops.dot(a, w) - b for a, b in zip(self.a, self.b, strict=True)]

    def value(self, w: P) -> N:
        return self.scale * self.ops.largest(self._planes(w))

    def gradient(self, w: P) -> P:
        ops, (highest, *others) = self.ops, self._planes(w)
        slope = ops.times(highest * 0 + 1, self.a[0])
        for a, plane in zip(self.a[1:], others, strict=True):
            slope, highest = ops.choose(ops.less(highest, plane), a, slope), ops.maximum(highest, plane)
        return ops.times(self.scale, slope)

    def value_range(self, domain: Domain[N, P] | None) -> tuple[N, N]:
        ops, spans = self.ops, []
        for a, b in zip(self.a, self.b, strict=True):
            if domain:
                spans.append(domain.span(a, b))
            else:
                reach = ops.weigh(ops.squared_norm(a), ops.infinity)
                spans.append((-reach - b, reach - b))
        low, high = (ops.weigh(self.scale, ops.largest(ends)) for ends in zip(*spans, strict=True))
        return low, high

    def gradient_hull(self, domain: Domain[N, P] | None) -> tuple[list[P], N | int]:
        return [self.ops.times(self.scale, a) for a in self.a], 0

    def bend(self, upward: bool) -> tuple[N, P | None]:
        if not upward:
            return self.ops.number(0), None
        spread = self.ops.total(self.ops.squared_norm(self.ops.minus(a, self.a[0])) for a in self.a)
        return self.ops.weigh(self.scale * spread, self.ops.infinity), None

    def enter(self, parts: Parts[N, P]) -> None:
        parts.maxima.append((self.a, self.b, self.scale))


@dataclass(frozen=True, eq=False)
class ShapedTerm(LossTerm[N, P]):
    """A `max_affine` with some of its optional keys."""

    planes: Planes[N, P]

    @property
    def _plain(self) -> MaxAffineTerm[N, P]:
        return MaxAffineTerm(self.kind, self.scale, self.ops, self.planes.a, self.planes.b)

    @property
    def _firmness(self) -> N:
        return -self.planes.smoothing * self.planes.concavity + 1

    @cached_property
    def _peak(self) -> N:
        """Of the highest piece, which is infinite without concavity."""
        ops, planes = self.ops, self.planes
        pairs = zip(planes.a, planes.b, strict=True)
        peak = ops.largest(ops.divide(ops.squared_norm(a), planes.concavity * 2) - b for a, b in pairs)
        return ops.where(ops.equal(planes.concavity, 0), ops.infinity, peak)

    def value(self, w: P) -> N:
        return self.scale * self.ops.evaluate_planes(self.planes, w)[0]

    def gradient(self, w: P) -> P:
        return self.ops.times(self.scale, self.ops.evaluate_planes(self.planes, w)[1])

    def value_range(self, domain: Domain[N, P] | None) -> tuple[N, N]:
        """The envelope is below the maximum, and above the envelope of any one unlimited piece."""
        ops, planes, stretch = self.ops, self.planes, self.ops.divide(self.ops.number(1), self._firmness)
        pairs = zip(planes.a, planes.b, strict=True)
        lowered = [b * self._firmness + planes.smoothing * ops.squared_norm(a) / 2 for a, b in pairs]
        low = replace(self._plain, scale=stretch, b=lowered).value_range(domain)[0]
        low = low - ops.weigh(
            planes.concavity * stretch / 2, ops.square(domain.max_norm()) if domain else ops.infinity
        )
        high = replace(self._plain, scale=ops.number(1)).value_range(domain)[1]
        high = ops.minimum(high, self._peak) if planes.limit is None else self._peak
        if planes.floor is not None:
            low, high = ops.maximum(low, planes.floor), ops.maximum(high, planes.floor)
        return ops.weigh(self.scale, low), ops.weigh(self.scale, high)

    def gradient_hull(self, domain: Domain[N, P] | None) -> tuple[list[P], N | int]:
        ops, planes = self.ops, self.planes
        origin, concavity = ops.times(ops.number(0), planes.a[0]), planes.concavity
        if ops.is_zero(concavity):
            return self._plain.gradient_hull(domain)[0] + [origin] * (planes.floor is not None), 0
        bounds = [ops.infinity if planes.limit is None else planes.limit]
        if planes.floor is not None:
            # A piece is steepest where it meets the floor.
            bounds.append(ops.sqrt(ops.maximum((self._peak - planes.floor) * concavity * 2, 0)))
        if domain:
            at_center = ops.largest(
                ops.norm(ops.minus(a, ops.times(concavity, domain.center))) for a in planes.a
            )
            bounds.append(ops.divide(at_center + concavity * domain.radius, self._firmness))
        return [origin], ops.weigh(self.scale, ops.smallest(bounds))

    def bend(self, upward: bool) -> tuple[N, P | None]:
        ops, planes = self.ops, self.planes
        if not upward:
            return ops.divide(self.scale * planes.concavity, self._firmness), None
        sharp = ops.weigh(self.scale, ops.infinity)
        smooth = ops.where(ops.equal(planes.smoothing, 0), sharp, ops.divide(self.scale, planes.smoothing))
        return ops.minimum(smooth, self._plain.bend(upward)[0] if planes.floor is None else sharp), None

    def enter(self, parts: Parts[N, P]) -> None:
        parts.shaped.append((self.planes, self.scale))


@dataclass(frozen=True, eq=False)
class Loss(Generic[N, P]):
    """The sum of the terms, ridge / 2 * norm(w)^2 and the offset."""

    terms: tuple[LossTerm[N, P], ...]
    ridge: N
    offset: N

    @property
    def ops(self) -> Arithmetic[N, P]:
        return self.terms[0].ops

    @cached_property
    def has_ridge(self) -> bool:
        return not self.ops.is_zero(self.ridge)

    @cached_property
    def parts(self) -> Parts[N, P]:
        parts = Parts[N, P]()
        for term in self.terms:
            term.enter(parts)
        return parts

    def value(self, w: P) -> N:
        result = self.ops.total([term.value(w) for term in self.terms]) + self.offset
        return result + self.ridge * self.ops.squared_norm(w) / 2 if self.has_ridge else result

    def gradient(self, w: P) -> P:
        result = reduce(self.ops.plus, [term.gradient(w) for term in self.terms])
        return self.ops.plus(result, self.ops.times(self.ridge, w)) if self.has_ridge else result


def make_term(
    kind: str,
    a: Sequence[P],
    b: Sequence[N],
    scale: N,
    ops: Arithmetic[N, P],
    knots: Sequence[N] = (),
    slopes: Sequence[N] = (),
) -> LossTerm[N, P]:
    """From the numbers of a `Term`, which must meet `term_fault`."""
    if kind == MAX_AFFINE:
        return MaxAffineTerm(kind, scale, ops, a, b)
    make = KINDS[kind].profile
    profile = make(ops) if make else PiecewiseQuadratic(ops, knots, slopes)
    return ProfileTerm(kind, scale, ops, profile, a[0], b[0], knots, slopes)


def build_loss(terms: Terms, ops: Arithmetic[N, P]) -> Loss[N, P]:
    built: list[LossTerm[N, P]] = []
    for term in terms:
        b, knots, slopes = ([*map(ops.number, each)] for each in (term.b, term.knots, term.slopes))
        a, scale = [*map(ops.point, term.a)], ops.number(term.scale)
        if term.is_shaped:
            limit, floor = (None if each is None else ops.number(each) for each in (term.limit, term.floor))
            planes = Planes(a, b, ops.number(term.smoothing), ops.number(term.concavity), limit, floor)
            built.append(ShapedTerm(term.kind, scale, ops, planes))
        elif term.exponent is not None:
            built.append(
                ProfileTerm(term.kind, scale, ops, Power(ops, ops.number(term.exponent)), a[0], b[0])
            )
        else:
            built.append(make_term(term.kind, a, b, scale, ops, knots, slopes))
    ridge, offset = sum(term.ridge for term in terms), sum(term.offset for term in terms)
    return Loss(tuple(built), ops.number(ridge), ops.number(offset))
