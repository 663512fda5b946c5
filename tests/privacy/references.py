"""Privacy values worked out without boundcheck, and shorthands for asking boundcheck for the same."""

from fractions import Fraction

import mpmath
from flint import ctx

from boundcheck.kernel import reals
from boundcheck.kernel.privacy import MECHANISMS, bracket
from boundcheck.solvers import privacy as floats

gaussian, laplace, subsampled, compose, noisy_sgd = (
    MECHANISMS[name] for name in ("gaussian", "laplace", "subsampled_gaussian", "compose", "noisy_sgd")
)
PAIRS = [
    ("fixed_size", "replace"),
    ("fixed_size", "zero_out"),
    ("poisson", "add_remove"),
    ("poisson", "zero_out"),
    ("shuffle", "zero_out"),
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
