"""Privacy values worked out without boundcheck, and shorthands for asking boundcheck for the same."""

import math
from fractions import Fraction

import mpmath
from flint import ctx, fmpq

from boundcheck.kernel import reals
from boundcheck.kernel.privacy import MECHANISMS, bracket
from boundcheck.solvers import privacy as floats

gaussian, laplace, subsampled, compose, noisy_sgd = (
    MECHANISMS[name] for name in ("gaussian", "laplace", "subsampled_gaussian", "compose", "noisy_sgd")
)
finite, approx_dp, randomized_response, discrete_laplace, discrete_gaussian = (
    MECHANISMS[name]
    for name in ("finite", "approx_dp", "randomized_response", "discrete_laplace", "discrete_gaussian")
)


def poisson(multiplier, rate, adjacency="add_remove", **length):
    return noisy_sgd(
        noise_multiplier=multiplier, rate=rate, sampling="poisson", adjacency=adjacency, **length
    )


def shuffled_mnist(adjacency, multiplier=1.1):
    return noisy_sgd(
        noise_multiplier=multiplier, n=60000, batch=256, epochs=60, sampling="shuffle", adjacency=adjacency
    )


_RATE = fmpq(256, 60000)
_FIRST, _RESUMED = poisson(1.5, _RATE, steps=7000), poisson(1, 4 * _RATE, steps=1500)
_SKEWED = finite((fmpq(1, 2), fmpq(1, 2)), (fmpq(9, 10), fmpq(1, 10)))
_RELEASED = math.exp(-13) / (1 + 1 / math.e)
# Each was computed with no grid, by a contour integral or a direct sum, and is given to its last digit.
KNOWN = {
    "MNIST": ("dp_epsilon", poisson(1.1, _RATE, steps=14063), 1e-5, "2.381690"),
    "MNIST in epochs": ("dp_epsilon", poisson(1.1, _RATE, epochs=60), 1e-5, "2.381690"),
    "resumed": ("dp_epsilon", compose((_FIRST, _RESUMED)), 1e-5, "4.204676"),
    "its first phase": ("dp_epsilon", _FIRST, 1e-5, "1.015335"),
    "its second phase": ("dp_epsilon", _RESUMED, 1e-5, "4.030387"),
    "group of 2": ("dp_epsilon", poisson(1.1, _RATE, steps=14063, group=2), 1e-5, "5.264895"),
    "replace-one": ("dp_epsilon", poisson(1.1, _RATE, "replace", steps=14063), 1e-5, "4.221470"),
    "rate 1/235": ("dp_epsilon", poisson(1.1, fmpq(1, 235), epochs=60), 1e-5, "2.378017"),
    "100 responses": ("dp_epsilon", compose(randomized_response(fmpq(1, 10)), 100), 1e-6, "4.7745676"),
    "discrete Gaussian": ("dp_epsilon", discrete_gaussian(2, 1), 1e-6, "2.2757932"),
    "continuous Gaussian": ("dp_epsilon", gaussian(2, 1), 1e-6, "2.2540847"),
    "finite Renyi": ("renyi", finite((0.5, 0.5), (1 - math.exp(-2) / 2, math.exp(-2) / 2)), 2, "1.3769187"),
    "either order": ("dp_delta", compose(_SKEWED, 2), 1.05, "0.307"),
    "thresholded key": ("dp_delta", finite((1 - _RELEASED, _RELEASED), (1, 0)), 1, "0.0000016524"),
    "trade-off": ("tradeoff", gaussian(1, 1), 0.01, "0.9076378"),
    "zCDP": ("zcdp", gaussian(1, 1), 0, "0.500000000000"),
}
SHUFFLED_AT_MOST = {"zero_out": 54.045818, "replace": 158.365733}
PAIRS = [
    ("fixed_size", "replace"),
    ("fixed_size", "zero_out"),
    ("poisson", "add_remove"),
    ("poisson", "zero_out"),
    ("poisson", "replace"),
    ("shuffle", "zero_out"),
    ("shuffle", "replace"),
]
# Algorithm 1: n, T, the claimed eps, delta, the paper's sigma / G, the true eps and the least sigma / G.
ALGORITHM_1 = [
    (1000, 10000, 3, 1e-5, 5.404, (0.1204, 0.1376), (1.146, 1.170)),
    (10000, 10000, 1, 1e-5, 8.666, (0.00527, 0.00580), (1.022, 1.023)),
    (10000, 1000000, 1, 1e-5, 8.759, (0.0688, 0.0755), (1.389, 1.582)),
    (1000, 857142, 4, 1e-5, 6.367, (1.124, 1.270), (2.407, 2.822)),
    (60000, 60000, 0.5, 1e-6, 13.107, (0.00161, 0.00172), (1.034, 1.035)),
]

precise = mpmath.mp.clone()
precise.dps = 120


def enclosure(measure, mechanism, argument, level=0, guesser=floats.guesser):
    with ctx.workprec((128, 512, 2048)[level]):
        exact = reals.rational(argument) if isinstance(argument, int | float | Fraction) else argument
        return bracket(measure, mechanism, exact, level, guesser)


def ends(measure, mechanism, argument, level=0, guesser=floats.guesser):
    """The two ends, as numbers of 120 digits."""
    value = enclosure(measure, mechanism, argument, level, guesser).value
    with ctx.workprec(400):
        return tuple(
            precise.ldexp(*map(int, end.man_exp())) if end.is_finite() else precise.inf
            for end in reals.ends(value)
        )


def gaussian_delta(shift, epsilon):
    shift, epsilon = precise.mpf(shift), precise.mpf(epsilon)
    above = precise.ncdf(shift / 2 - epsilon / shift)
    return above - precise.exp(epsilon) * precise.ncdf(-shift / 2 - epsilon / shift)


def laplace_delta(shift, epsilon):
    return max(0, -precise.expm1((precise.mpf(epsilon) - shift) / 2))
