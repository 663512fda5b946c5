"""Many prox problems in floats, in the one form that the fast solvers read."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from boundcheck.kernel.kinds import Curve, PiecewiseQuadratic
from boundcheck.kernel.losses import Loss
from boundcheck.kernel.planes import Planes
from boundcheck.solvers.arrays import Array
from boundcheck.solvers.prox.line import CurveKinds, Curves, curve_kinds

FloatLoss = Loss[Array, Array]


@dataclass(frozen=True)
class ProgramBatch:
    """Minimise v' quadratic v / 2 + linear' v, plus ramps and curves. The last axis is the problem.

    With u = ramp_a' v - ramp_b, a ramp's slope in u goes from 0 to `gain` as u goes from 0 to `width`,
    so a width of 0 is a kink. A curve is curve_weight * h(curve_a' v - curve_b). After the `dimension`
    coordinates of v come those at which each smoothed maximum of planes is read, and last the level of
    each maximum.
    """

    dimension: int
    levels: int
    curve_kinds: CurveKinds
    ridge: Array
    """The multiple of the identity within `quadratic`."""
    quadratic: Array
    linear: Array
    ramp_a: Array
    ramp_b: Array
    width: Array
    gain: Array
    curve_a: Array
    curve_b: Array
    curve_weight: Array

    def take(self, problems: Array | slice) -> "ProgramBatch":
        varying = (getattr(self, name) for name in _VARYING)
        if isinstance(problems, slice):
            taken = [each[..., problems] for each in varying]
        else:
            taken = [each.take(problems, -1) for each in varying]
        return ProgramBatch(self.dimension, self.levels, self.curve_kinds, *taken)

    def pulled(self, strength: Array, anchor: Array) -> "ProgramBatch":
        """With strength / 2 * norm(v - anchor)^2 added."""
        quadratic, linear = self.quadratic.copy(), self.linear.copy()
        for axis in range(self.dimension):
            quadratic[axis, axis] += strength
        linear[: self.dimension] -= strength * anchor
        return replace(self, ridge=self.ridge + strength, quadratic=quadratic, linear=linear)

    def curves_along(self, rate: Array, at_zero: Array) -> Curves | None:
        return Curves(rate, at_zero, self.curve_weight, self.curve_kinds) if len(rate) else None

    def force(self) -> Array:
        """A bound on the size of the gradient, apart from the shares of the quadratic and of steep curves."""
        ramps = (np.abs(self.gain) * np.abs(self.ramp_a).sum(0)).sum(0)
        curves = (self.curve_weight * np.abs(self.curve_a).sum(0)).sum(0)
        total: Array = np.abs(self.linear).sum(0) + ramps + curves
        return total


_VARYING = [field.name for field in fields(ProgramBatch)][3:]


def parameters(losses: Sequence[FloatLoss]) -> list[Array]:
    """Every array that shapes the minimiser, each with the axes of a number."""
    found = []
    for loss in losses:
        found.append(loss.ridge)
        for h, a, b, scale in loss.parts.piecewise:
            found += [a[0], b, scale, *h.knots, *h.slopes]
        for _, a, b, scale in loss.parts.curves:
            found += [a[0], b, scale]
        for slopes, offsets, scale in loss.parts.maxima:
            found += [*(a[0] for a in slopes), *offsets, scale]
        for planes, scale in loss.parts.shaped:
            found += [*(a[0] for a in planes.a), *planes.b, scale, planes.smoothing, planes.concavity]
            found += [each for each in (planes.limit, planes.floor) if each is not None]
    return found


def flatten(values: Array, shape: tuple[int, ...]) -> Array:
    """A number or a point, with its four axes spread to `shape` and joined into one."""
    front = values.shape[: -len(shape)]
    spread = np.empty(front + shape, values.dtype)
    spread[...] = values
    return spread.reshape(*front, -1)


def build_batch(
    losses: Sequence[FloatLoss], weights: Sequence[Array], dimension: int, shape: tuple[int, ...]
) -> ProgramBatch:
    """The weighted sum of the losses, for each position in `shape`. Planes have no limit or floor here."""
    shaped = [planes for loss in losses for planes, _ in loss.parts.shaped]
    feet = sum(bool(planes.smoothing.any()) for planes in shaped)
    levels = len(shaped) + sum(len(loss.parts.maxima) for loss in losses) if dimension > 1 else feet
    builder = _Builder(dimension, feet, levels, shape)
    for loss, weight in zip(losses, weights, strict=True):
        if loss.has_ridge:
            builder.ridge += weight * loss.ridge
        for h, a, b, scale in loss.parts.piecewise:
            builder.add_piecewise(h, a, b, weight * scale)
        for curve, a, b, scale in loss.parts.curves:
            # Without weight, an exp that overflows would give 0 * inf.
            counts = weight * scale != 0
            builder.curves.append((a * counts, b * counts, weight * scale))
            builder.curve_kinds.append(type(curve))
        for slopes, offsets, scale in loss.parts.maxima:
            builder.add_maximum(slopes, offsets, weight * scale)
        for planes, scale in loss.parts.shaped:
            builder.add_shaped(planes, weight * scale)
    return builder.finish()


class _Builder:
    def __init__(self, dimension: int, feet: int, levels: int, shape: tuple[int, ...]) -> None:
        self.dimension, self.levels, self.shape = dimension, levels, shape
        self.next_foot, self.next_level = dimension, dimension * (1 + feet)
        self.size = self.next_level + levels
        self.ridge = np.zeros(shape)
        self.quadratic = np.zeros((self.size, self.size, *shape))
        self.linear = np.zeros((self.size, *shape))
        self.ramps: list[tuple[Any, ...]] = []
        self.curves: list[tuple[Any, ...]] = []
        self.curve_kinds: list[type[Curve[Array, Array]]] = []

    def add_piecewise(
        self, profile: PiecewiseQuadratic[Array, Array], a: Array, b: Array, weight: Array
    ) -> None:
        own = slice(self.dimension)
        tail, slope = profile.tail, profile.slopes[0]
        if tail:
            self.quadratic[own, own] += (tail * a * a[:, None]) * weight
            slope = slope - tail * (b + profile.knots[0])
        self.linear[own] += a * slope * weight
        for piece in profile.pieces:
            gain = piece.gain - tail * piece.width if tail else piece.gain
            self.ramps.append((a, b + piece.left, piece.width, weight * gain))

    def add_maximum(self, normals: Sequence[Array], heights: Sequence[Array], weight: Array) -> None:
        (self.add_lines if self.dimension == 1 else self.add_planes)(normals, heights, weight)

    def add_shaped(self, planes: Planes[Array, Array], weight: Array) -> None:
        own = np.arange(self.dimension)
        if not planes.smoothing.any():
            self.quadratic[own, own] -= weight * planes.concavity
            self.add_maximum(planes.a, planes.b, weight)
            return
        # Without weight a foot would be free to drift, so it is then held at 0.
        foot, spring = own + self.next_foot, weight / planes.smoothing
        self.quadratic[own, own] += spring
        self.quadratic[own, foot] = self.quadratic[foot, own] = -spring
        self.quadratic[foot, foot] = np.where(weight == 0, 1, spring - weight * planes.concavity)
        self.add_planes(planes.a, planes.b, weight, self.next_foot)
        self.next_foot += self.dimension

    def add_lines(self, normals: Sequence[Array], heights: Sequence[Array], weight: Array) -> None:
        """In one dimension the slope steps up through the lines' slopes, in their sorted order."""
        both = np.stack(np.broadcast_arrays(*(a[0] for a in normals), *heights))
        slopes, offsets = np.split(both, 2)
        order = slopes.argsort(0)
        slopes, offsets = np.take_along_axis(slopes, order, 0), np.take_along_axis(offsets, order, 0)
        crossings = (offsets[:, None] - offsets) / (slopes[:, None] - slopes)
        self.linear[0] += weight * slopes[0]
        for split in range(1, len(slopes)):
            jump = slopes[split] - slopes[split - 1]
            knot = np.where(jump > 0, crossings[split:, :split].max(1).min(0), 0)
            self.ramps.append((np.ones_like(normals[0]), knot, 0, weight * jump))

    def add_planes(
        self, normals: Sequence[Array], heights: Sequence[Array], weight: Array, first: int = 0
    ) -> None:
        """max(z) is the least value of level + 2 * sum(max(0, z - level)), which is a sum of hinges."""
        steepest = np.abs(np.stack(np.broadcast_arrays(*normals))).max((0, 1))
        unit = np.where(steepest > 0, steepest, 1)
        self.linear[self.next_level] = weight * unit
        for a, b in zip(normals, heights, strict=True):
            lifted = np.zeros((self.size, *unit.shape))
            lifted[first : first + self.dimension], lifted[self.next_level] = a, -unit
            self.ramps.append((lifted, b, 0, 2 * weight))
        self.next_level += 1

    def _columns(self, rows: list[tuple[Any, ...]], numbers: int) -> list[Array]:
        count = self.ridge.size
        directions = np.zeros((self.size, len(rows), *self.shape))
        rest = np.empty((numbers, len(rows), *self.shape))
        for index, (a, *values) in enumerate(rows):
            directions[: len(a), index] = a
            for column, value in enumerate(values):
                rest[column, index] = value
        return [directions.reshape(self.size, len(rows), count), *rest.reshape(numbers, len(rows), count)]

    def finish(self) -> ProgramBatch:
        for axis in range(self.dimension):
            self.quadratic[axis, axis] += self.ridge
        return ProgramBatch(
            self.dimension,
            self.levels,
            curve_kinds(tuple(self.curve_kinds)),
            self.ridge.reshape(-1),
            self.quadratic.reshape(self.size, self.size, -1),
            self.linear.reshape(self.size, -1),
            *self._columns(self.ramps, 3),
            *self._columns(self.curves, 2),
        )
