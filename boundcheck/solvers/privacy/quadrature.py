"""A pair's privacy loss as a few hundred weighted points, in floats, and its Renyi divergence from them."""

import math
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from boundcheck.kernel.privacy.base import OutputPair
from boundcheck.kernel.privacy.epochs import Largest, Scored
from boundcheck.kernel.privacy.pairs import GaussianPair, LaplacePair, MixturePair, Symmetrised, Triangle

Doubles: TypeAlias = NDArray[np.float64]


BULK = 8.5
"""Standard deviations beyond which a normal tail is lost in rounding."""
_POINTS, _SCORED_DEPTH = 256, 20
_UNIT = (np.arange(_POINTS) + 0.5) / _POINTS
_LOG_ROOT_TWO_PI = math.log(2 * math.pi) / 2


class LossPoints(NamedTuple):
    log_mass: Doubles
    """Under P. What is missing from a total of 1 lies at loss 0."""
    loss: Doubles


def points(pair: OutputPair, depth: float, order: float = 1) -> LossPoints:
    """Points that reach `depth` standard deviations past the peak of P * (P / Q)^(order - 1)."""
    match pair:
        case LaplacePair():
            return _laplace(float(pair.shift))
        case GaussianPair():
            (x, log_mass), shift = _normal(-BULK, depth), math.sqrt(pair.squared_shift)
            return LossPoints(log_mass, shift * (x + shift / 2))
        case MixturePair():
            return _mixture(pair, depth, order) if pair.group == 1 else _group(pair, depth)
        case Symmetrised():
            log_mass, loss = _mixture(pair.mixture, depth, order)
            log_mass, loss = log_mass[loss > 0], loss[loss > 0]
            return LossPoints(np.concatenate((log_mass - loss, log_mass)), np.concatenate((-loss, loss)))
        case Triangle():
            return _triangle(float(pair.rate), float(pair.side))
        case Scored():
            first, second = np.array(
                pair.merged(_scored_cells(pair), min(depth, _SCORED_DEPTH)), dtype=float
            ).T
            present = (first > 0) & (second > 0)
            return LossPoints(np.log(first[present]), np.log(first[present] / second[present]))
        case Largest():
            return _largest(pair, depth, order)
    raise TypeError(f"{type(pair).__name__} has no float points")


def _scored_cells(pair: Scored) -> int:
    """Enough that rounding a score to a whole number hides little of it."""
    return min(max(96, 5 * math.isqrt(pair.count)), 1024)


def renyi(pair: OutputPair, order: float) -> float:
    log_mass, loss = points(pair, BULK, order)
    excess = order - 1
    exponents = log_mass + excess * loss
    peak = exponents.max()
    log_moment = float(peak + np.log(np.exp(exponents - peak).sum()))
    if log_moment < 1:
        # The moment may be within rounding of 1, so add up terms that are positive and of second order.
        log_moment = math.log1p(_bend(log_mass, excess * loss) + excess * _bend(log_mass, -loss))
    return log_moment / excess


def _bend(log_mass: Doubles, x: Doubles) -> float:
    """The mean of exp(x) - 1 - x."""
    mass = np.exp(log_mass)
    series = x * x / 2 * (1 + x / 3 * (1 + x / 4 * (1 + x / 5)))
    return float(np.where(np.abs(x) < 1e-2, mass * series, np.exp(log_mass + x) - mass * (1 + x)).sum())


def _normal(low: float, high: float) -> tuple[Doubles, Doubles]:
    """Midpoints from low to high, with their log masses under N(0, 1)."""
    x = low + (high - low) * _UNIT
    return x, math.log((high - low) / _POINTS) - _LOG_ROOT_TWO_PI - x * x / 2


def _laplace(shift: float) -> LossPoints:
    # Outputs far below the shift have no mass under P, and an atom stands in for them.
    width = min(shift, 80.0) / _POINTS
    gap = width * _POINTS * _UNIT
    inside = math.log(math.sinh(width / 2)) - gap
    ends = np.log(0.5) - np.array([0, width * _POINTS])
    return LossPoints(np.concatenate((ends, inside)), np.concatenate(([shift, -shift], shift - 2 * gap)))


def _mixture(pair: MixturePair, depth: float, order: float) -> LossPoints:
    rate, shift, other = float(pair.rate), float(pair.shift), float(pair.other)
    plain, plain_mass = _normal(-BULK, depth + min(order * shift, BULK))
    sampled, sampled_mass = _normal(-BULK - min(shift, BULK), depth + (order - 1) * shift)
    x = np.concatenate((plain, shift + sampled))
    log_mass = np.concatenate((math.log1p(-rate) + plain_mass, math.log(rate) + sampled_mass))
    loss = _log_mixed(rate, shift * (x - shift / 2))
    return LossPoints(log_mass, loss - _log_mixed(rate, other * (x - other / 2)) if other else loss)


def _group(pair: MixturePair, depth: float) -> LossPoints:
    rate, counts = float(pair.rate), np.arange(pair.group + 1)
    ways = np.log([float(math.comb(pair.group, count)) for count in range(pair.group + 1)])
    log_weights, means = (
        ways + counts * math.log(rate) + counts[::-1] * math.log1p(-rate),
        counts * float(pair.shift),
    )
    present = log_weights > -(depth**2) / 2
    own, log_mass = _normal(-BULK, depth)
    x = np.add.outer(means[present], own).ravel()
    loss = np.logaddexp.reduce(log_weights[:, None] + means[:, None] * (x - means[:, None] / 2))
    return LossPoints(np.add.outer(log_weights[present], log_mass).ravel(), loss)


def _log_mixed(rate: float, exponent: Doubles) -> Doubles:
    """log(1 - rate + rate * exp(exponent))."""
    return np.log1p(rate * np.expm1(np.minimum(exponent, 700))) + np.maximum(exponent - 700, 0)


def _triangle(rate: float, side: float) -> LossPoints:
    axis = np.linspace(-6, 6 + min(2 * side, 6), 28)
    log_axis = math.log(axis[1] - axis[0]) - _LOG_ROOT_TWO_PI - axis * axis / 2
    along, across = np.repeat(axis, len(axis)), np.tile(axis, len(axis))
    # Under N(b) these are the coordinates towards a and towards a', whose correlation is 1/2.
    first = _log_mixed(rate, side * (along - side / 2))
    second = _log_mixed(rate, side * ((along + math.sqrt(3) * across) / 2 - side / 2))
    return LossPoints(np.add.outer(log_axis, log_axis).ravel() + first, first - second)


def _largest(pair: Largest, depth: float, order: float) -> LossPoints:
    from scipy.special import log_ndtr

    count, shift, other, chance = pair.count, float(pair.shift), float(pair.other), float(pair.chance)
    typical = math.sqrt(2 * math.log(count))
    top = max(math.hypot(typical, depth), shift + depth + (order - 1) * (shift - other))
    # The largest of many normals has a very thin left tail.
    low = typical - (3 if typical > 5 else BULK)
    x, log_mass = _normal(max(low, shift - BULK) if chance == 1 else low, top)
    log_cdf, absent = log_ndtr(x), np.log(count * (1 - chance))
    first, second = (
        np.logaddexp(
            absent,
            math.log(chance)
            + np.logaddexp(mean * (x - mean / 2), math.log(count - 1) + log_ndtr(x - mean) - log_cdf),
        )
        for mean in (shift, other)
    )
    return LossPoints(log_mass + (count - 1) * log_cdf + first, first - second)
