"""What can be shown about one loss. Every bound is valid, though it may not be the best."""

import math
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import product
from typing import Generic

from boundcheck.kernel.arithmetic import N, P
from boundcheck.kernel.kinds import MAX_AFFINE
from boundcheck.kernel.losses import Domain, Loss

_MOST_VERTICES = 64
_CONVEX_WITHOUT_FLOOR = ("linear", MAX_AFFINE)


@dataclass(frozen=True, eq=False)
class TermwiseBounds(Generic[N, P]):
    """Bounds put together from those of each term."""

    loss: Loss[N, P]
    domain: Domain[N, P] | None

    @cached_property
    def least_curvature(self) -> N:
        return curvature_floor(self.loss)

    @cached_property
    def greatest_curvature(self) -> N:
        return self.loss.ridge + _sharpest_bend(self.loss, upward=True)

    @cached_property
    def steepest_slope(self) -> N:
        """On the domain."""
        ops, ridge, domain = self.loss.ops, self.loss.ridge, self.domain
        hulls = [term.gradient_hull(domain) for term in self.loss.terms]
        corners = [points for points, _ in hulls]
        if domain and self.loss.has_ridge:
            corners.append([ops.times(ridge, domain.center)])
        if math.prod(map(len, corners)) <= _MOST_VERTICES:
            longest = ops.largest(ops.norm(reduce(ops.plus, chosen)) for chosen in product(*corners))
        else:
            longest = ops.total(ops.largest(map(ops.norm, points)) for points in corners)
        for _, beyond in hulls:
            longest = longest + beyond
        return longest + (ridge * domain.radius if domain else ops.weigh(ridge, ops.infinity))

    @cached_property
    def infimum(self) -> N:
        """On all of R^d."""
        loss, ops = self.loss, self.loss.ops
        lows = {term: term.value_range(None)[0] for term in loss.terms}
        plain = ops.total(lows.values()) + loss.offset
        linear = [term for term in loss.terms if term.kind in _CONVEX_WITHOUT_FLOOR]
        linear = [term for term in linear if ops.is_zero(term.bend(upward=False)[0])]
        if not (linear and loss.has_ridge):
            return plain
        # The ridge bounds their tangents at the origin from below: complete the square.
        origin = ops.times(ops.number(0), linear[0].gradient_hull(None)[0][0])
        slope = reduce(ops.plus, [term.gradient(origin) for term in linear])
        lows |= {term: term.value(origin) for term in linear}
        squared = ops.total(lows.values()) + loss.offset - ops.divide(ops.squared_norm(slope), loss.ridge * 2)
        return ops.where(ops.equal(loss.ridge, 0), plain, ops.maximum(plain, squared))

    @cached_property
    def values(self) -> tuple[N, N]:
        """On the domain."""
        loss, ops, domain = self.loss, self.loss.ops, self.domain
        ranges = [term.value_range(domain) for term in loss.terms]
        low, high = (ops.total(each[end] for each in ranges) + loss.offset for end in (0, 1))
        from_ridge = ops.weigh(loss.ridge, ops.square(domain.max_norm()) / 2 if domain else ops.infinity)
        return ops.maximum(low, self.infimum), high + from_ridge


def curvature_floor(loss: Loss[N, P]) -> N:
    """A lower bound on the smallest eigenvalue of the Hessian, anywhere."""
    return loss.ridge - _sharpest_bend(loss, upward=False)


def _sharpest_bend(loss: Loss[N, P], upward: bool) -> N:
    """A bound on the largest eigenvalue of the terms' Hessian, or else of its negative."""
    ops, result, weighted = loss.ops, loss.ops.number(0), list[tuple[N, P]]()
    for weight, a in (term.bend(upward) for term in loss.terms):
        if a is None:
            result = result + weight
            continue
        if upward and not ops.is_finite(weight):
            finite = ops.less(weight, ops.infinity)
            result = result + ops.where(finite, 0, ops.weigh(ops.squared_norm(a), ops.infinity))
            weight = ops.where(finite, weight, 0)
        if not ops.is_zero(weight):
            weighted.append((weight, a))
    if not weighted:
        return result
    on_line = len(ops.coordinates(weighted[0][1])) == 1
    if not on_line and len(weighted) > 1:
        return result + ops.top_eigenvalue(weighted)
    trace = ops.total(weight * ops.squared_norm(a) for weight, a in weighted)
    return result + (trace if on_line else ops.maximum(trace, 0))
