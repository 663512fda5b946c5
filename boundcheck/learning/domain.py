"""The ball that iterates are projected onto."""

from dataclasses import dataclass

from boundcheck.kernel.terms import Region
from boundcheck.solvers import arrays as ops
from boundcheck.solvers.arrays import Array, Backend


@dataclass(frozen=True)
class Ball:
    center: Array
    radius: Array

    def project(self, point: Array) -> Array:
        offset = point - self.center
        shrunk = clip(offset, self.radius)
        if ops.is_exact(point):
            result: Array = self.center + shrunk
            return result
        # Adding the center back would round a point that is already inside.
        return ops.where(ops.equal(shrunk, offset), point, self.center + shrunk)

    def max_norm(self) -> Array:
        result: Array = ops.norm(self.center) + self.radius
        return result


def build_ball(region: Region, backend: Backend) -> Ball:
    return Ball(backend.point(region.center), backend.number(region.radius))


def clip(point: Array, limit: Array) -> Array:
    """The point, scaled down to a norm of at most `limit`."""
    if len(point) == 1:
        return ops.clamp(point, -limit, limit)
    shrink = ops.divide(limit, ops.maximum(ops.norm(point), limit))
    result: Array = point * ops.where(ops.equal(limit, 0), 0, shrink)
    return result
