"""Floats for one release of a Gaussian, a Laplace, a mixture or a table, good to about twelve digits."""

import math

import numpy as np

from boundcheck.kernel.privacy.secant import decreasing_root
from boundcheck.solvers.privacy.quadrature import Doubles

_LOG_ROOT_TWO_PI = math.log(2 * math.pi) / 2
_ROUNDING = 1e-15
# Below this gap a difference of log Mills ratios is better taken from the derivative.
_SMALL_GAP, _FAR = 1e-4, 7


def finite(measure: str, p: Doubles, q: Doubles, argument: float) -> float:
    values = _finite(measure, p, q, argument), _finite(measure, q, p, argument)
    return min(values) if measure == "tradeoff" else max(values)


def _finite(measure: str, p: Doubles, q: Doubles, argument: float) -> float:
    p, q = p[p > 0], q[p > 0]
    loss = np.log(p) - np.log(q)
    # Chances that are equal but for rounding must not seem to leak.
    loss[np.abs(loss - (argument if measure == "dp_delta" else 0)) < 100 * _ROUNDING] = (
        argument if measure == "dp_delta" else 0
    )
    if measure == "dp_delta":
        return float(p[q == 0].sum() - p[q > 0] @ np.expm1(np.minimum(argument - loss[q > 0], 0)))
    if measure == "renyi":
        exponents = (argument - 1) * loss
        is_small = exponents.max() < 30
        moment = np.log1p(p @ np.expm1(exponents)) if is_small else np.logaddexp.reduce(np.log(p) + exponents)
        return max(0.0, float(moment) / (argument - 1))
    if (measure, argument) == ("dp_epsilon", 0):
        return max(0.0, float(loss.max()))
    order = np.argsort(-loss)
    first, second = np.cumsum(p[order]), np.cumsum(q[order])
    if measure == "tradeoff":
        missed = np.append(np.cumsum(p[order][::-1])[::-1], 0)
        return float(np.interp(argument, np.append(0, second), missed))
    excess = first - argument
    shown = excess > 10 * _ROUNDING * first
    return math.log((excess[shown] / second[shown]).max(initial=1))


def laplace_delta(shift: float, epsilon: float) -> float:
    return -math.expm1((epsilon - shift) / 2) if epsilon < shift * (1 - _ROUNDING) else 0.0


def laplace_epsilon(shift: float, delta: float) -> float:
    return max(0.0, shift + 2 * math.log1p(-delta))


def laplace_renyi(shift: float, order: float) -> float:
    excess, spread = order - 1, 2 * order - 1
    if spread * shift < 1:
        return math.log1p((order * _bend(excess * shift) + excess * _bend(-order * shift)) / spread) / excess
    return shift + math.log1p(excess * math.expm1(-spread * shift) / spread) / excess


def mixture_delta(rate: float, shift: float, other: float, epsilon: float) -> float:
    """A Gaussian is the mixture of rate 1."""
    return rate * math.exp(_log_delta(shift, other, _threshold(rate, shift, other, epsilon), rate))


def mixture_epsilon(rate: float, shift: float, other: float, delta: float) -> float:
    if delta >= rate:
        return 0.0
    target = math.log(delta / rate)
    reach = shift + math.sqrt(-2 * target)
    x = decreasing_root(
        lambda x: _log_delta(shift, other, x, rate) - target, (shift + other) / 2, reach, 1e-14 * reach
    )
    gap = (shift - other) * (x - (shift + other) / 2)
    log_share = _log_sampled_share(rate, other, x)
    if gap < 1:
        return math.log1p(math.exp(log_share) * math.expm1(gap))
    return _softplus(log_share + gap + math.log1p(-math.exp(-gap)))


def _threshold(rate: float, shift: float, other: float, epsilon: float) -> float:
    """The output at which the loss is epsilon."""
    middle = (shift + other) / 2
    if epsilon == 0:
        return middle
    log_growth = epsilon + math.log(-math.expm1(-epsilon))

    def needed(x: float) -> float:
        return middle + _softplus(log_growth - _log_sampled_share(rate, other, x)) / (shift - other)

    if other == 0 or rate == 1:
        return needed(middle)
    return decreasing_root(lambda x: needed(x) - x, middle, needed(middle), 1e-14 * (1 + middle))


def _log_sampled_share(rate: float, other: float, x: float) -> float:
    """The share of Q's density at x that its sampled component supplies."""
    if rate == 1:
        return 0.0
    return -_softplus(math.log1p(-rate) - math.log(rate) - other * (x - other / 2))


def _log_delta(shift: float, other: float, x: float, rate: float) -> float:
    """log(delta / rate) at the loss of the output x, from Mills ratios so that little cancels."""
    kept = -math.expm1(_log_mills_drop(x - shift, shift))
    if other:
        gap = (shift - other) * (x - (shift + other) / 2)
        share = math.exp(_log_sampled_share(rate, other, x))
        weight = share + (1 - share) * math.exp(-gap)
        kept += weight * (-math.expm1(_log_mills_drop(x - shift, shift - other)) - kept)
    return _log_tail(x - shift) + math.log(kept)


def _log_mills_drop(x: float, gap: float) -> float:
    """log R(x + gap) - log R(x), where R is the normal tail over the normal density."""
    middle = x + gap / 2
    if middle > 1e3 and x > 1e3:
        return -math.log1p(gap / x)
    if gap < _SMALL_GAP:
        return gap * (middle - math.exp(-_log_mills(middle)))
    return _log_mills(x + gap) - _log_mills(x)


def _log_mills(x: float) -> float:
    """scipy.special has this, but loading it would take longer than the whole of a bracket."""
    if x < _FAR:
        return _log_tail(x) + x * x / 2 + _LOG_ROOT_TWO_PI
    # Here the square would cancel, and Laplace's continued fraction is quick.
    rest = x
    for depth in range(20, 0, -1):
        rest = x + depth / rest
    return -math.log(rest)


def _log_tail(x: float) -> float:
    if x >= _FAR:
        return _log_mills(x) - x * x / 2 - _LOG_ROOT_TWO_PI
    smaller = math.erfc(abs(x) / math.sqrt(2)) / 2
    return math.log(smaller) if x > 0 else math.log1p(-smaller)


def _softplus(x: float) -> float:
    return max(x, 0) + math.log1p(math.exp(-abs(x)))


def _bend(x: float) -> float:
    """exp(x) - 1 - x."""
    return x * x / 2 * (1 + x / 3 * (1 + x / 4)) if abs(x) < 1e-4 else math.expm1(x) - x
