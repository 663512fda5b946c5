"""The fast solver in several dimensions: Newton steps with exact line searches.

Each kink is widened into a very narrow ramp. A line search then stops inside the ramp and the next step
slides along it, as in an active-set method, but kinks that coincide or are parallel need no special care.
Once the steps settle, the ramp is shifted so that its present slope falls on the kink itself (the method
of multipliers), which removes the error that the widening made.
"""

from dataclasses import dataclass

import numpy as np

from boundcheck.solvers.arrays import Array
from boundcheck.solvers.prox.batch import ProgramBatch
from boundcheck.solvers.prox.line import minimise_on_line

_ROUNDING = 1e-15
_STIFFNESS = 1e8
"""A widened kink's curvature over the problem's own. Each shift gains about this factor in accuracy."""
_WORST_CONDITION = 1e12
_NARROWEST = 1e-11
"""Relative to the numbers that locate a kink, so that rounding cannot hide its ramp."""
_MOST_SHIFTS = 6
_HIGHEST_START = 10
_MOST_BALL_STEPS = 60
_WORTH_DROPPING = 64
"""Fewer finished problems than this cost less to carry along than to remove."""
_TINY = float(np.finfo(float).tiny)


@dataclass(frozen=True)
class Iterate:
    point: Array
    share: Array
    """How much of each kink's gain its subgradient uses, from 0 to 1."""
    hessian: Array

    def take(self, problems: Array) -> "Iterate":
        return Iterate(*(each.take(problems, -1) for each in (self.point, self.share, self.hessian)))


def starting_at(batch: ProgramBatch, x: Array, share: Array) -> Iterate:
    point = np.zeros_like(batch.linear)
    first_level = len(point) - batch.levels
    if batch.curve_kinds.is_steep.any():
        # Far up an exponential the Hessian is singular in floats, so start nearer the origin.
        rise = _apply(batch.curve_a[: batch.dimension], x) * batch.curve_kinds.is_steep
        room = np.maximum(_HIGHEST_START + batch.curve_b, 1)
        x = x * (room / np.maximum(rise, room)).min(0)
    point[:first_level] = np.tile(x, (first_level // batch.dimension, 1))
    if batch.levels:
        units = -batch.ramp_a[first_level:]
        heights = _apply(batch.ramp_a, point) - batch.ramp_b
        point[first_level:] = np.where(units > 0, heights / units, -np.inf).max(1)
    return Iterate(point, share, batch.quadratic)


def _apply(rows: Array, point: Array) -> Array:
    product: Array = np.einsum("drn,dn->rn", rows, point)
    return product


def _combine(rows: Array, amounts: Array) -> Array:
    product: Array = np.einsum("drn,rn->dn", rows, amounts)
    return product


def _gram(rows: Array, amounts: Array) -> Array:
    product: Array = np.einsum("drn,ern->den", rows * amounts, rows)
    return product


def _solve(matrix: Array, right: Array) -> Array:
    """Gaussian elimination, which gives NaN unless the matrix is positive definite."""
    size = len(right)
    table = np.concatenate([matrix, right[:, None]], axis=1)
    for row in range(size):
        pivot = table[row, row]
        table[row, row + 1 :] /= np.where(pivot > 0, pivot, np.nan)
        if row + 1 < size:
            table[row + 1 :, row + 1 :] -= table[row + 1 :, row, None] * table[row, row + 1 :]
    solution = table[:, size]
    for row in range(size - 1, 0, -1):
        solution[:row] -= table[:row, row] * solution[row]
    return solution


def is_positive_definite(matrix: Array) -> Array:
    truth: Array = ~np.isnan(_solve(matrix, matrix[0])[0])
    return truth


def minimise(batch: ProgramBatch, start: Iterate) -> Iterate:
    """The minimiser of each problem over the whole space, or NaN where the steps do not settle."""
    found = Iterate(np.empty_like(start.point), np.empty_like(start.share), np.empty_like(batch.quadratic))
    descent = _Descent(batch, start)
    for _ in range(50 + 4 * len(batch.gain)):
        descent.survey()
        stopped = descent.done | ~(descent.size < np.inf)
        count = np.count_nonzero(stopped)
        if count == len(stopped):
            break
        if count >= max(_WORTH_DROPPING, len(stopped) // 8):
            descent.report(found)
            descent.keep(np.flatnonzero(~stopped))
        descent.step()
    descent.report(found)
    return found


class _Descent:
    """The problems still being solved. The last axis of every array here runs over them."""

    def __init__(self, batch: ProgramBatch, start: Iterate) -> None:
        self.batch, self.point, self.share = batch, start.point, start.share
        self.problems = np.arange(len(batch.ridge))
        lengths = np.sqrt(np.square(batch.ramp_a).sum(0))
        self.is_kink = (batch.width == 0) & (batch.gain * lengths > 0)
        self.width = _widened(batch, lengths, self.is_kink)
        # Rounding, in the residual of a kink and in the point: a fixed part, and a rate for the point's size.
        self.fixed_blur = _ROUNDING * np.abs(batch.ramp_b) * self.is_kink
        self.blur_rate = _ROUNDING * lengths * self.is_kink
        self.fixed_noise = _ROUNDING * batch.force() / batch.ridge
        self.noise_rate = _ROUNDING * np.abs(batch.quadratic).sum((0, 1)) / batch.ridge
        self.shifts = self.stalls = np.zeros_like(self.problems)
        self.piece = np.zeros(self.width.shape, dtype=np.int8)
        self.done = self.whole = self.small = self.negligible = np.zeros(len(self.problems), dtype=bool)

    def keep(self, problems: Array) -> None:
        for name, value in vars(self).items():
            setattr(self, name, value.take(problems) if value is self.batch else value.take(problems, -1))

    def report(self, found: Iterate) -> None:
        found.point[:, self.problems] = np.where(self.done, self.point, np.nan)
        found.share[:, self.problems], found.hessian[..., self.problems] = self.share, self.hessian

    def survey(self) -> None:
        """Find the derivatives at the point. Where the steps have settled, stop or shift the ramps."""
        batch, point = self.batch, self.point
        self.size = np.abs(point).max(0)
        blur = self.fixed_blur + self.blur_rate * self.size
        width = self.width = np.maximum(self.width, _NARROWEST / _ROUNDING * blur)
        residual = _apply(batch.ramp_a, point) - batch.ramp_b
        u = self.u = residual + self.share * width * self.is_kink
        piece = (u >= -blur).view(np.int8) + (u >= width + blur).view(np.int8)
        inside, used = piece == 1, np.minimum(np.maximum(u / width, 0), 1)
        self.settled = (self.whole & (piece == self.piece).all(0)) | self.negligible
        self.piece = piece

        self.gradient = _apply(batch.quadratic, point) + batch.linear
        self.hessian = batch.quadratic + _gram(batch.ramp_a, inside * batch.gain / width)
        if len(batch.curve_b):
            self.curve_u = _apply(batch.curve_a, point) - batch.curve_b
            slope, curvature = batch.curve_kinds.derivatives(self.curve_u)
            self.gradient += _combine(batch.curve_a, batch.curve_weight * slope)
            self.hessian += _gram(batch.curve_a, batch.curve_weight * curvature)
        for level in range(len(point) - batch.levels, len(point)):
            # If no plane holds a level, send it far, and the line search stops it at the first one.
            force = np.abs(self.gradient[level] + (batch.ramp_a[level] * batch.gain * used).sum(0))
            adrift, far = self.hessian[level, level] == 0, self.size + self.fixed_noise / _ROUNDING
            self.hessian[level, level] += adrift * np.where(force, force / (_STIFFNESS * far), 1)
            self.settled &= ~adrift | (force == 0)

        if self.settled.any():
            held = inside & self.is_kink & self.settled
            astray = (held & (np.abs(residual) > blur + 10 / _STIFFNESS * width)).any(0)
            at_rest = (self.small | ~held.any(0)) & (~astray | (self.shifts >= _MOST_SHIFTS))
            self.done, self.shifts = self.done | (self.settled & at_rest), self.shifts + self.settled
            # The next step carries the held kinks along with their ramps.
            shift = (used - self.share) * (self.is_kink & self.settled)
            self.share, used = self.share + shift, used + shift * held
        self.gradient += _combine(batch.ramp_a, batch.gain * used)

    def step(self) -> None:
        batch, direction = self.batch, -_solve(self.hessian, self.gradient)
        curves = None
        if len(batch.curve_b):
            curves = batch.curves_along(_apply(batch.curve_a, direction), self.curve_u)
        length = np.ones(1)
        if not (self.settled | self.done).all():
            bent = _apply(batch.quadratic, direction)
            length = minimise_on_line(
                (bent * direction).sum(0) + _TINY,
                (bent * self.point + batch.linear * direction).sum(0),
                (_apply(batch.ramp_a, direction), self.u, self.width, batch.gain),
                curves,
                first_try=1.0,
                tolerance=0.05,
            )
        length = np.where(self.settled, 1, length)
        stride, noise = np.abs(direction).max(0), self.fixed_noise + self.noise_rate * self.size
        # The noise is an estimate, so a run of steps not far above it counts as noise too.
        move = stride * np.maximum(np.abs(length), 1)
        self.stalls = (self.stalls + 1) * (move <= 1e3 * noise)
        self.negligible = (move <= noise) | (self.stalls > 2)
        self.whole = np.abs(length - 1) < 0.01
        self.small = self.negligible | (stride <= 1e-6 * self.size)
        # The line search cannot measure a step this short, and a whole step is then the best.
        length[self.negligible | (self.whole & (stride < 1e6 * noise))] = 1
        self.point = np.where(self.done, self.point, self.point + length * direction)
        if curves:
            self.whole &= (np.abs(curves.rate) * (curves.weight > 0)).max(0) < 1e-7


def _widened(batch: ProgramBatch, lengths: Array, is_kink: Array) -> Array:
    squares = np.square(lengths)
    bends = np.where(batch.width > 0, np.abs(batch.gain) * squares / batch.width, 0).sum(0)
    curves = (batch.curve_weight * np.square(batch.curve_a).sum(0)).sum(0)
    own = np.trace(batch.quadratic) / batch.dimension + bends + curves
    stiffness = np.minimum(_STIFFNESS * own, _WORST_CONDITION * batch.ridge)
    return np.where(is_kink, batch.gain * squares / stiffness, np.where(batch.width > 0, batch.width, 1))


def confine(batch: ProgramBatch, free: Iterate, center: Array, radius: Array) -> Array:
    """The minimisers over the balls, from those over the whole space.

    A point outside is pulled toward the center, with the strength that puts it on the sphere. That is
    found by Newton's method on 1 / distance, which is nearly linear in the strength.
    """
    own = slice(batch.dimension)
    found = free.point[own].copy()
    problems = np.flatnonzero(np.linalg.norm(found - center, axis=0) > radius)
    batch, current = batch.take(problems), free.take(problems)
    center, radius = center[:, problems], radius[problems]
    steepest = batch.force() + np.abs(_apply(batch.quadratic[own], center)).sum(0)
    if batch.curve_kinds.is_steep.any():
        slopes = batch.curve_kinds.derivatives(_apply(batch.curve_a[own], center) - batch.curve_b)[0]
        steepest += np.abs(_combine(batch.curve_a, batch.curve_weight * slopes)).sum(0)
    strength, low, high = np.zeros_like(radius), np.zeros_like(radius), 2 * steepest / radius
    last_miss = np.full_like(radius, np.inf)
    for _ in range(_MOST_BALL_STEPS):
        offset = np.zeros_like(current.point)
        offset[own] = current.point[own] - center
        distance = np.linalg.norm(offset, axis=0)
        found[:, problems] = center + offset[own] * np.where(radius > 0, radius / distance, 0)
        miss = distance - radius
        low, high = np.where(miss > 0, strength, low), np.where(miss < 0, strength, high)
        give = (offset * _solve(current.hessian, offset)).sum(0)
        target = strength + miss / radius * np.square(distance) / give
        trusted = (target > low) & (target < high) & (np.abs(miss) < 0.7 * last_miss)
        middle = np.sqrt((low + batch.ridge) * (high + batch.ridge)) - batch.ridge
        strength, last_miss = np.where(trusted, target, middle), np.where(trusted, np.abs(miss), np.inf)
        unmet = np.abs(miss) > 100 * _ROUNDING * (radius + np.abs(center).max(0))
        keep = np.flatnonzero(unmet & (high - low > 100 * _ROUNDING * (high + batch.ridge)))
        if not len(keep):
            break
        batch = batch.take(keep)
        problems, center, radius, strength, low, high, last_miss = (
            each.take(keep, -1) for each in (problems, center, radius, strength, low, high, last_miss)
        )
        current = minimise(batch.pulled(strength, center), current.take(keep))
    return found
