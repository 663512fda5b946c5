"""The value and gradient of a `max_affine` with its optional keys, on batches of floats."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from boundcheck.kernel.planes import Planes
from boundcheck.solvers.work import Price

_Array: TypeAlias = NDArray[Any]
_ROUNDING, _USUAL_ROUNDS = 1e-13, 6
MOST_ROUNDS, SETTLED = 80, 1e-12
"""Of drawing new tangents, each of which gains a constant factor."""


@dataclass(frozen=True)
class _Problems:
    """The first axis is the problem, the second the piece and the third the coordinate."""

    a: _Array
    b: _Array
    limit: _Array
    smoothing: _Array
    concavity: _Array
    x: _Array

    def take(self, problems: _Array) -> "_Problems":
        return _Problems(*(each[problems] for each in vars(self).values()))


class Steps:
    """Moves the point where tangents touch toward their answer. `axis` is that of the coordinates.

    Tangents bend too far down, so a whole step may overshoot. The first is whole, since it is exact unless
    a limit is reached. Later ones take their length from the secant, as long as the misses shrink.
    """

    def __init__(self, axis: int) -> None:
        self._axis, self._last = axis, list[_Array]()

    def toward(self, miss: _Array, safe_share: _Array) -> _Array:
        step = miss
        if self._last:
            taken, before = self._last
            pairs = ((taken, before - miss), (before - miss, before - miss), (miss, miss), (before, before))
            along, change, new, old = ((left * right).sum(self._axis, keepdims=True) for left, right in pairs)
            secant = np.clip(along / np.where(change > 0, change, 1), safe_share, 1)
            step = miss * np.where(new < old, secant, safe_share)
        self._last = [step, miss]
        return step

    def keep(self, problems: _Array) -> None:
        self._last = [each[problems] for each in self._last]


def tangent(
    a: _Array, b: _Array, limit: _Array, concavity: _Array, touch: _Array, axis: int
) -> tuple[_Array, _Array]:
    """The a and b of the unlimited piece that touches this one from below. `axis` is kept in b."""
    slope = a - concavity * touch
    length = np.sqrt(np.square(slope).sum(axis, keepdims=True))
    excess = np.where(concavity > 0, np.maximum(length - limit, 0), 0)
    cut = slope * (excess / np.where(length > 0, length, 1))
    added = np.square(excess) / np.where(concavity > 0, 2 * concavity, 1)
    return a - cut, b - added - (cut * touch).sum(axis, keepdims=True)


def _best_mix(bends: _Array, gains: _Array, start: _Array | None = None) -> _Array:
    """The probability vectors p that maximise p gains - p bends p / 2, by an active-set method."""
    count, pieces = gains.shape
    own = np.diagonal(bends, axis1=1, axis2=2)
    mix: _Array = (np.arange(pieces) == (gains - own / 2).argmax(1)[:, None]).astype(float)
    if start is not None:
        mix = np.where(np.isnan(start).any(1, keepdims=True), mix, start)
    used = mix > 0
    problems = np.arange(count)
    noise = _ROUNDING * (own + np.abs(gains)).max(1, keepdims=True) + np.finfo(float).tiny
    is_level = used.sum(1) == 1
    for _ in range(20 + 4 * pieces):
        heights = gains[problems] - (bends[problems] @ mix[problems, :, None])[..., 0]
        lead = np.where(used[problems], 0, heights - (heights * mix[problems]).sum(1, keepdims=True))
        enters = is_level & (lead.max(1) > 10 * noise[problems, 0])
        used[problems[enters], lead.argmax(1)[enters]] = True
        if not len(problems := problems[enters | ~is_level]):
            return mix
        mask, now = used[problems], mix[problems]
        # With the noise on the diagonal, dependent planes give a long step, which a bound then stops.
        system = np.zeros((len(problems), pieces + 1, pieces + 1))
        system[:, :-1, :-1] = bends[problems] * mask[:, None] * mask[..., None]
        system[:, np.arange(pieces), np.arange(pieces)] += np.where(mask, noise[problems], 1)
        system[:, -1, :-1] = system[:, :-1, -1] = mask
        right = np.concatenate([gains[problems] * mask, np.ones((len(problems), 1))], axis=1)
        target = np.linalg.solve(system, right[..., None])[:, :-1, 0] * mask
        room = np.where(target < 0, now / np.where(target < 0, now - target, 1), 1)
        step = room.min(1, keepdims=True)
        used[problems] = mask & ~((target < 0) & (room == step))
        mix[problems], is_level = (now + step * (target - now)) * used[problems], step[:, 0] == 1
    mix[problems] = np.nan
    return mix


def nearest_in_hull(corners: Sequence[_Array], point: _Array) -> _Array:
    x, *others = np.broadcast_arrays(point, *corners)
    a = (np.array(others) - others[0]).reshape(len(others), len(x), -1).transpose(2, 0, 1)
    offset = (x - others[0]).reshape(len(x), -1).T
    unit = np.abs(a).max((1, 2), keepdims=True) + np.finfo(float).tiny
    is_known = (np.abs(offset) / unit[:, 0] < 1e100).all(1) | (unit.ravel() < 1e-300)
    a, scaled, found = a[is_known] / unit[is_known], offset[is_known], np.full(offset.shape, np.nan)
    mix = _best_mix(a @ a.swapaxes(1, 2), (a @ scaled[..., None] / unit[is_known])[..., 0])
    found[is_known] = (mix[:, None] @ a * unit[is_known])[:, 0]
    # Rounding must not move a point that is inside.
    is_inside = (np.abs(found - offset) <= 1e-11 * unit[:, 0]).all(1).reshape(x.shape[1:])
    return np.where(is_inside, x, others[0] + found.T.reshape(x.shape))


def _of_tangents(
    batch: _Problems, touch: _Array | None, start: _Array | None = None
) -> tuple[_Array, _Array, _Array]:
    """The value, the gradient, and the mix of pieces, from which the next round may `start`."""
    a, b, x = batch.a, batch.b, batch.x
    if touch is not None:
        a, b = tangent(a, b, batch.limit, batch.concavity, touch, axis=2)
    firmness = 1 - batch.smoothing * batch.concavity
    gains, softness = (a * x).sum(2, keepdims=True) / firmness - b, batch.smoothing / firmness
    if softness.any():
        mix = _best_mix(softness * a @ a.swapaxes(1, 2), gains[..., 0], start)[:, None]
    else:
        mix = np.arange(a.shape[1]) == gains.argmax(1)[..., None]
    mixed = mix @ a
    sags = softness * np.square(mixed) + batch.concavity / firmness * np.square(x)
    value = mix @ gains - sags.sum(2, keepdims=True) / 2
    return value, (mixed - batch.concavity * x) / firmness, mix[:, 0]


def _solve(batch: _Problems, is_curved: bool) -> tuple[_Array, _Array]:
    value, gradient, mix = _of_tangents(batch, batch.x if is_curved else None)
    if not (is_curved and batch.smoothing.any()):
        return value, gradient
    problems, touch, steps = np.arange(len(value)), batch.x, Steps(axis=2)
    miss = -batch.smoothing * gradient
    for _ in range(MOST_ROUNDS):
        touch = touch + steps.toward(miss, 1 - batch.smoothing * batch.concavity)
        value[problems], gradient[problems], mix = _of_tangents(batch, touch, mix)
        miss = batch.x - batch.smoothing * gradient[problems] - touch
        going = np.abs(miss).max((1, 2)) > SETTLED * (np.abs(batch.x) + np.abs(touch)).max((1, 2))
        if not going.any():
            break
        problems, touch, miss, mix = (each[going] for each in (problems, touch, miss, mix))
        batch = batch.take(going)
        steps.keep(going)
    return value, gradient


def _is_curved(planes: Planes[_Array, _Array]) -> bool:
    return (planes.limit is not None or planes.floor is not None) and bool(planes.concavity.any())


def price_of_an_entry(planes: Planes[_Array, _Array]) -> float:
    """Smoothing solves a program for each point, and curved pieces need several rounds of that."""
    if not planes.smoothing.any():
        return 0
    return Price.SMOOTHED_PIECE * len(planes.a) * (_USUAL_ROUNDS if _is_curved(planes) else 1)


def evaluate(planes: Planes[_Array, _Array], point: _Array) -> tuple[_Array, _Array]:
    a, b = list(planes.a), list(planes.b)
    limits = [np.array(np.inf) if planes.limit is None else planes.limit] * len(a)
    if planes.floor is not None:
        a, b, limits = [*a, np.zeros_like(a[0])], [*b, -planes.floor], [*limits, np.array(0.0)]
    numbers = (b, limits, [planes.smoothing], [planes.concavity])
    shapes = {each.shape for group in numbers for each in group} | {each.shape[1:] for each in (*a, point)}
    shape = np.broadcast_shapes(*shapes)

    def by_problem(group: list[_Array], width: int = 1) -> _Array:
        table = np.empty((len(group), width, *shape))
        for index, each in enumerate(group):
            table[index] = each
        return table.reshape(len(group), width, -1).transpose(2, 0, 1)

    slopes, x = by_problem(a, len(point)), by_problem([point], len(point))
    offsets, limit, smoothing, concavity = map(by_problem, numbers)
    batch = _Problems(slopes, offsets, limit, smoothing, concavity, x)
    is_known = np.isfinite((slopes + offsets + smoothing + concavity + x).sum((1, 2)))
    is_known &= (smoothing * concavity < 1).ravel()
    value, gradient = np.full(smoothing.shape, np.nan), np.full(x.shape, np.nan)
    if is_known.any():
        value[is_known], gradient[is_known] = _solve(batch.take(is_known), _is_curved(planes))
    return value.reshape(shape), gradient[:, 0].T.reshape(len(point), *shape)
