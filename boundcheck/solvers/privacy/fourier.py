"""Float estimates of delta and epsilon after many releases, from one small FFT.

Three devices let one coarse grid serve any number of releases. Losses go onto it by quadratic
interpolation, which keeps their mean and variance however coarse it is. The distribution is tilted, so
that the tail of interest stands above the FFT's rounding. And a loss so large that it decides the
outcome alone is counted apart, so that rare jumps do not stretch the grid.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from boundcheck.kernel.privacy.base import Product
from boundcheck.solvers.privacy.quadrature import BULK, Doubles, LossPoints, points

_CELLS = 1024
_TILTS = np.linspace(0, 1, 12)
_TINY = 1e-300


class _Curve(NamedTuple):
    epsilon: Doubles
    log_delta: Doubles


class _Steps(NamedTuple):
    """Releases that are alike, with their losses in order."""

    mass: Doubles
    loss: Doubles
    times: int


def _steps(product: Product, depth: float) -> tuple[list[_Steps], _Steps]:
    """Each part; and a release drawn at random from all, which is enough to tell where the jumps begin."""
    parts = [_Steps(*_sorted(points(pair, depth)), times) for pair, times in product]
    if len(parts) == 1:
        return parts, parts[0]
    times, loss = sum(part.times for part in parts), np.concatenate([part.loss for part in parts])
    mass, order = np.concatenate([part.mass * (part.times / times) for part in parts]), np.argsort(loss)
    return parts, _Steps(mass[order], loss[order], times)


def epsilon(product: Product, delta: float) -> float:
    log_delta, times = math.log(delta), sum(part.times for part in product)
    parts, (mass, loss, _) = _steps(product, max(BULK, math.sqrt(2 * (math.log(times) + 7 - log_delta))))
    harm = np.cumsum((mass * np.clip(loss, 0, 1))[::-1])[::-1]
    if times * harm[0] <= delta:
        return 0.0
    if times == 1:
        return _solve(_Curve(loss, _one_release(mass, loss)), log_delta)
    jump = float(loss[np.count_nonzero(times * harm[:-1] > delta / 2)])
    cap = 1.5 * jump + 6 * math.sqrt(times) * _deviation(mass, np.clip(loss, -jump, jump))
    first, log_second = _any_step(mass, loss, times)
    by_one_step = float((np.log(np.maximum(first - delta, 0)) - log_second).max())
    return max(by_one_step, _solve(_curve(parts, cap, log_delta=log_delta), log_delta))


def delta(product: Product, epsilon: float) -> float:
    found = _delta(product, epsilon, 12)
    return found if found > sum(part.times for part in product) * 1e-26 else _delta(product, epsilon, 38)


def _delta(product: Product, epsilon: float, depth: float) -> float:
    parts, (mass, loss, times) = _steps(product, depth)
    if epsilon >= times * loss[-1]:
        return 0.0
    if times == 1:
        curve = _Curve(loss, _one_release(mass, loss))
    else:
        typical = float(mass @ np.abs(loss)) * math.sqrt(times)
        jump = epsilon + 6 * typical
        cap = jump + epsilon / 2 + 6 * math.sqrt(times) * _deviation(mass, np.clip(loss, -jump, jump))
        curve = _curve(parts, cap, epsilon=epsilon)
    first, log_second = _any_step(mass, loss, times)
    by_one_step = float((first - np.exp(epsilon + log_second)).max())
    return min(1.0, max(by_one_step, math.exp(np.interp(epsilon, *curve, right=-math.inf))))


def _any_step(mass: Doubles, loss: Doubles, times: int) -> tuple[Doubles, Doubles]:
    """P and log Q of the events that some step reaches a given loss. They reach beyond any grid."""
    first = -np.expm1(times * np.log1p(-np.minimum(np.cumsum(mass[::-1]), 1)))
    return first, math.log(times) + np.logaddexp.accumulate((np.log(mass) - loss)[::-1])


def _sorted(found: LossPoints) -> tuple[Doubles, Doubles]:
    mass = np.exp(found.log_mass)
    mass, loss = np.append(mass, max(0.0, 1 - mass.sum())), np.append(found.loss, 0)
    order = np.argsort(loss)
    order = order[mass[order] > 0]
    return mass[order] / mass.sum(), loss[order]


def _deviation(mass: Doubles, loss: Doubles) -> float:
    return math.sqrt(mass @ (loss - mass @ loss) ** 2)


def _one_release(mass: Doubles, loss: Doubles) -> Doubles:
    """log delta at each of the sorted losses: the tail, integrated against exp(epsilon - loss)."""
    above = np.maximum(np.cumsum(mass[:0:-1])[::-1], _TINY)
    slices = np.log(above) + np.log(np.maximum(-np.expm1(-np.diff(loss)), _TINY)) - loss[:-1]
    return np.append(np.logaddexp.accumulate(slices[::-1])[::-1] + loss[:-1], math.log(_TINY))


def _curve(parts: list[_Steps], cap: float, log_delta: float | None = None, epsilon: float = 0.0) -> _Curve:
    """The curve near the given log delta, or else near the given epsilon."""
    centred, total_mean, log_no_jump, second = [], 0.0, 0.0, 0.0
    for mass, loss, times in parts:
        kept = int(np.searchsorted(loss, cap, side="right"))
        log_no_jump += times * math.log1p(-min(float(mass[kept:].sum()), 1 - 1e-16))
        if log_no_jump < -30:
            return _Curve(np.array([0, cap]), np.zeros(2))
        second += times * float(mass[kept:] @ np.exp(cap - loss[kept:]))
        mass, loss = mass[:kept] / mass[:kept].sum(), np.maximum(loss[:kept], -cap)
        mean = float(mass @ loss)
        centred.append(_Steps(mass, loss - mean, times))
        total_mean += times * mean
    tilt, tilted_parts, log_moment = _tilt(centred, log_delta, epsilon - total_mean), [], 0.0
    for mass, loss, times in centred:
        own = _log_moment(mass, tilt * loss)
        tilted_parts.append(_Steps(np.exp(np.log(mass) + tilt * loss - own), loss, times))
        log_moment += times * own
    total, tilted = _convolved(tilted_parts)
    # Untilting magnifies the rounding on the left, where the curve is not read.
    untilted = tilted * np.exp(np.minimum(log_moment + log_no_jump - tilt * total, 30))
    total += total_mean
    log_curve = _one_release(untilted, total)
    if log_no_jump:
        jumped = -math.expm1(log_no_jump) - second * np.exp(np.minimum(total - cap, 30))
        log_curve = np.logaddexp(log_curve, np.log(np.maximum(jumped, _TINY)))
    return _Curve(total, log_curve)


def _log_moment(mass: Doubles, exponents: Doubles) -> float:
    if exponents[-1] < 30:
        return math.log1p(mass @ np.expm1(exponents))
    return float(np.logaddexp.reduce(np.log(mass) + exponents))


def _tilt(parts: list[_Steps], log_delta: float | None, epsilon: float) -> float:
    """The exponent of the best Chernoff bound on delta, for losses of mean 0."""
    largest = max(loss[-1] for _, loss, _ in parts)
    deviation = max(
        math.sqrt(sum(times * (mass @ loss**2) for mass, loss, times in parts)), 1e-9 * largest, _TINY
    )
    depth = min(epsilon / deviation, 40) if log_delta is None else math.sqrt(-2 * log_delta)
    least, most = 0.1 / max(deviation, largest), 1.5 * max(depth, 1) / deviation
    for _ in range(2):
        tilts = least * (most / least) ** _TILTS
        bounds = -np.log1p(tilts) - tilts * np.log1p(1 / tilts)
        for mass, loss, times in parts:
            exponents = np.multiply.outer(tilts, loss) + np.log(mass)
            peaks = exponents.max(axis=1)
            bounds += times * (
                peaks + np.log(np.exp(np.maximum(exponents - peaks[:, None], -60)).sum(axis=1))
            )
        best = int(np.argmin(bounds - tilts * epsilon if log_delta is None else (bounds - log_delta) / tilts))
        least, most = tilts[max(best - 1, 0)], tilts[min(best + 1, len(tilts) - 1)]
    # Just past the best tilt a heavy tail takes over, so stay short of it.
    return float(least)


def _convolved(parts: list[_Steps]) -> tuple[Doubles, Doubles]:
    """A grid, and on it the distribution of the sum of all the losses."""
    times = np.array([float(part.times) for part in parts])
    means = np.array([mass @ loss for mass, loss, _ in parts])
    deviation = math.sqrt(times @ [_deviation(mass, loss) ** 2 for mass, loss, _ in parts])
    lowest, highest = np.array([loss[count * mass > 1e-16][[0, -1]] for mass, loss, count in parts]).T
    down, up = means - lowest, highest - means
    left, right = (
        min(7 * deviation + max(*down, *up), times @ down),
        min(7 * deviation + 2 * up.max(), times @ up),
    )
    spacing = max(1.02 * (left + right), 1e-9 * np.abs(means).max(), _TINY) / _CELLS
    centres, transforms = zip(*(_log_transform(mass, loss, spacing) for mass, loss, _ in parts), strict=True)
    first = math.floor((times @ (means - centres) - left) / spacing) - _CELLS // 100
    summed = np.roll(np.fft.irfft(np.exp(times @ np.array(transforms)), _CELLS), -(first % _CELLS))
    return times @ centres + spacing * (float(first) + np.arange(_CELLS)), summed


def _log_transform(mass: Doubles, loss: Doubles, spacing: float) -> tuple[float, NDArray[np.complex128]]:
    """A centre, and the logarithm of the transform of one loss about it."""
    # Centred on its bulk, a narrow distribution gets no negative weights from the interpolation.
    near = np.abs(loss - loss[np.searchsorted(np.cumsum(mass), 0.5)]) < spacing
    centre = float(mass[near] @ loss[near] / mass[near].sum())
    position = (loss - centre) / spacing
    nearest = np.rint(position)
    offset = position - nearest
    cells = np.concatenate((nearest - 1, nearest, nearest + 1)) % _CELLS
    weights = np.concatenate((offset * (offset - 1) / 2, 1 - offset**2, offset * (offset + 1) / 2))
    grid = np.bincount(cells.astype(np.intp), weights * np.tile(mass, 3), _CELLS)
    # Transform the difference from a unit mass at 0, since the power magnifies any error in it.
    grid[0] = -grid[1:].sum()
    change = np.fft.rfft(grid)
    log_modulus = np.log1p(np.maximum(2 * change.real + np.abs(change) ** 2, 1e-16 - 1)) / 2
    return centre, np.minimum(log_modulus, 0) + 1j * np.arctan2(change.imag, 1 + change.real)


def _solve(curve: _Curve, log_delta: float) -> float:
    above = np.flatnonzero(curve.log_delta[:-1] > log_delta)
    if not len(above):
        return max(0.0, float(curve.epsilon[0]))
    around = slice(above[-1], above[-1] + 2)
    (left, right), (high, low) = curve.epsilon[around], np.exp(curve.log_delta[around] - log_delta)
    return max(0.0, float(left + (right - left) * min(1, (high - 1) / (high - low))))
