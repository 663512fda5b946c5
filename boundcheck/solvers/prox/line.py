"""Batches of convex problems in one variable, solved by finding the piece that holds the minimum.

This is the whole solver in one dimension, and the line search in more. The last axis of every array
runs over the problems.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from boundcheck.kernel.kinds import Curve
from boundcheck.solvers.arrays import FLOATS, Array

_STEEPEST, _FAR = 1e300, 1e150
_LOWEST, _HIGHEST = np.array([-np.inf]), np.array([np.inf])
_LARGEST_TABLE = 30_000
"""Up to this many entries, trying every knot at once beats bisection."""
_MOST_NEWTON_STEPS = 80


class CurveKinds:
    """The h of each row of an array whose last two axes are the row and the problem."""

    def __init__(self, kinds: tuple[type[Curve[Array, Array]], ...]) -> None:
        self._rows = [
            (kind(FLOATS), np.array([each is kind for each in kinds])) for kind in dict.fromkeys(kinds)
        ]
        slopes = np.array([kind(FLOATS).slope_range(None) for kind in kinds]).reshape(-1, 2)
        self.is_steep = np.isinf(slopes).any(1, keepdims=True)
        """Its slope has no bound, and so it is convex."""
        self.slope_ends = np.where(self.is_steep, 0, slopes).T[..., None]

    def derivatives(self, u: Array) -> tuple[Array, Array]:
        if len(self._rows) == 1:
            return self._rows[0][0].derivatives(u)
        slope, curvature = np.empty_like(u), np.empty_like(u)
        for curve, rows in self._rows:
            slope[..., rows, :], curvature[..., rows, :] = curve.derivatives(u[..., rows, :])
        return slope, curvature


curve_kinds = lru_cache(maxsize=256)(CurveKinds)


@dataclass(frozen=True)
class Curves:
    """Curves along a line: weight * h(rate * t + at_zero), one a row."""

    rate: Array
    at_zero: Array
    weight: Array
    kinds: CurveKinds

    def take(self, problems: Array) -> "Curves":
        rate, at_zero, weight = (each.take(problems, -1) for each in (self.rate, self.at_zero, self.weight))
        return Curves(rate, at_zero, weight, self.kinds)

    def derivatives(self, t: Array) -> tuple[Array, Array]:
        slope, curvature = self.kinds.derivatives(self.rate * t + self.at_zero)
        pull = self.weight * self.rate
        return (pull * slope).sum(-2), (pull * self.rate * curvature).sum(-2)

    def bracket(self, curvature: Array, slope: Array, near: Array | float) -> tuple[Array, Array]:
        """Bounds on the root of curvature * t + slope plus the curves' derivative."""
        pull, is_steep = self.weight * self.rate, self.kinds.is_steep
        ends = pull * self.kinds.slope_ends
        low, high = -(slope + ends.max(0).sum(0)) / curvature, -(slope + ends.min(0).sum(0)) / curvature
        if not is_steep.any():
            return low, high
        # A steep curve's derivative only rises, so its value at `near` is a bound on either side.
        shift = (pull * is_steep * self.kinds.derivatives(self.rate * near + self.at_zero)[0]).sum(
            0
        ) / curvature
        return np.minimum(low - shift, near).clip(min=-_FAR), np.maximum(high - shift, near).clip(max=_FAR)


def minimise_on_line(
    curvature: Array,
    slope: Array,
    ramps: tuple[Array, Array, Array, Array],
    curves: Curves | None,
    first_try: Array | float,
    tolerance: float,
) -> Array:
    """Where the derivative, curvature * t + slope plus that of the ramps and curves, changes sign.

    A ramp (rate, at_zero, width, gain) is a function of u = rate * t + at_zero whose slope in u rises
    from 0 to `gain` as u goes from 0 to `width`. `first_try` and `tolerance` matter only with curves.
    """
    rate, at_zero, width, gain = ramps
    low, high = _LOWEST, _HIGHEST
    if len(rate):
        run = 1 / np.where(rate == 0, np.inf, rate)
        enters, leaves = -at_zero * run, (width - at_zero) * run
        left, right = np.minimum(enters, leaves), np.maximum(enters, leaves)
        rise = gain * np.abs(rate)
        slope = slope + (gain * np.minimum(rate, 0)).sum(0)
        steepness = np.minimum(1 / np.abs(right - left), _STEEPEST)

        def is_downhill(t: Array) -> Array:
            share = t[..., None, :] - left
            share *= steepness
            share.clip(0, 1, out=share)
            share *= rise
            derivative: Array = share.sum(-2) + curvature * t + slope
            if curves:
                derivative += curves.derivatives(t[..., None, :])[0]
            return derivative <= 0

        knots = np.concatenate([left, right[width.any(-1)]])
        if knots.size * len(rate) <= _LARGEST_TABLE or len(knots) <= 4:
            downhill = is_downhill(knots)
            low, high = np.where(downhill, knots, low).max(0), np.where(downhill, high, knots).min(0)
        else:
            # Padding with infinities to a power of two keeps every probe in range.
            stride, count = 2 ** len(knots).bit_length(), len(slope)
            ordered = np.full((count, stride + 1), np.inf)
            ordered[:, 0], ordered[:, 1 : len(knots) + 1] = -np.inf, knots.T
            ordered.sort()
            position = np.arange(count) * (stride + 1)
            while stride := stride // 2:
                position += stride * is_downhill(ordered.take(position + stride))
            low, high = ordered.take(position), ordered.take(position + 1)

        passed = right <= low
        bend = rise * ((left <= low) ^ passed) * steepness
        curvature = curvature + bend.sum(0)
        slope = slope + (rise * passed - bend * left).sum(0)
    if curves:
        return _newton_in_bracket(curvature, slope, curves, (low, high), first_try, tolerance)
    root: Array = np.minimum(np.maximum(-slope / curvature, low), high)
    return root


def _newton_in_bracket(
    curvature: Array,
    slope: Array,
    curves: Curves,
    piece: tuple[Array, Array],
    first_try: Array | float,
    tolerance: float,
) -> Array:
    low, high = (np.clip(end, *piece) for end in curves.bracket(curvature, slope, first_try))
    # A minimum at a kink is an end of the bracket, which halving would never reach.
    ends = np.stack([low, high])
    at_ends = curvature * ends + slope + curves.derivatives(ends[:, None])[0]
    low, high = np.where(at_ends[1] <= 0, high, low), np.where(at_ends[0] >= 0, low, high)
    t: Array = np.clip(first_try, low, high)
    found, problems = t.copy(), np.arange(len(t))
    last_move = np.full_like(t, np.inf)
    unit = 1 / np.maximum(np.abs(curves.rate).max(0), 1 / _STEEPEST)
    for _ in range(_MOST_NEWTON_STEPS):
        first, second = curves.derivatives(t)
        derivative = curvature * t + slope + first
        low, high = np.where(derivative < 0, t, low), np.where(derivative > 0, t, high)
        step = derivative / (curvature + second)
        target, move = t - step, np.where(np.isinf(derivative), np.inf, np.abs(step))
        trusted = (target >= low) & (target <= high) & (move <= last_move)
        if not trusted.all():
            # Halving on a logarithmic scale crosses a bracket of many magnitudes in a few steps.
            middle = np.sinh((np.arcsinh(low / unit) + np.arcsinh(high / unit)) / 2) * unit
            target = np.where(trusted, target, np.clip(middle, low, high))
        last_move = np.where(trusted, 0.75 * move, np.inf)
        found[problems] = t = target
        going = (move > tolerance * np.minimum(unit, np.abs(t) + tolerance * unit)) & (
            high - low > 4e-16 * np.abs(t)
        )
        going &= ~trusted | (move > 4e-16 * np.abs(t))
        if not going.all():
            keep = np.flatnonzero(going)
            if not len(keep):
                break
            curves = curves.take(keep)
            t, low, high, last_move, unit, curvature, slope, problems = (
                each[keep] for each in (t, low, high, last_move, unit, curvature, slope, problems)
            )
    return found
