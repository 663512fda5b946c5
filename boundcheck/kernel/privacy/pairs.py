"""Pairs of output distributions, P against Q. Every mechanism reduces to repetitions of one.

Outputs are in units of the noise. The privacy loss at an output is log(P / Q) of the two densities.
Fields are floats for the search and Fractions for a bracket; the methods here are for the latter, and
return balls at flint's working precision.
"""

from dataclasses import dataclass
from fractions import Fraction
from typing import TypeAlias

from flint import arb

from boundcheck.kernel import reals

Scalar: TypeAlias = float | Fraction
_FAR_TAIL = 1000


def ball(value: Scalar) -> arb:
    return arb(value) if isinstance(value, float) else arb(reals.rational(value))


def normal_tail(x: arb) -> arb:
    if x > _FAR_TAIL:
        # Arb's erfc gives only an upper bound this far out.
        exponent = x * x / 2
        return exponent.hypgeom_u(0.5, 0.5) * (-exponent).exp() / (2 * arb.const_sqrt_pi())
    return (x / arb(2).sqrt()).erfc() / 2


@dataclass(frozen=True)
class Gaussian:
    """N(shift, 1) against N(0, 1). The square is kept because repetition multiplies it."""

    squared_shift: Scalar

    def means(self) -> tuple[arb, arb]:
        return ball(self.squared_shift).sqrt(), arb(0)

    def tails(self, x: arb) -> tuple[arb, arb]:
        """The two probabilities of an output above x."""
        return normal_tail(x - self.means()[0]), normal_tail(x)

    def loss(self, x: arb) -> arb:
        shift = self.means()[0]
        return shift * (x - shift / 2)


@dataclass(frozen=True)
class Laplace:
    """Laplace(shift, 1) against Laplace(0, 1)."""

    shift: Scalar


@dataclass(frozen=True)
class Mixture:
    """(1 - rate) N(0, 1) + rate N(shift, 1), against the same with `other` for `shift`; 0 <= other < shift.

    Above the midpoint of the two shifts the loss is positive and increasing. Below it, it is negative.
    """

    rate: Scalar
    shift: Scalar
    other: Scalar = 0

    def means(self) -> tuple[arb, arb]:
        return ball(self.shift), ball(self.other)

    def tails(self, x: arb) -> tuple[arb, arb]:
        rate, unsampled = ball(self.rate), ball(1 - self.rate) * normal_tail(x)
        first, second = (unsampled + rate * normal_tail(x - mean) for mean in self.means())
        return first, second

    def loss(self, x: arb) -> arb:
        rate, rest = ball(self.rate), ball(1 - self.rate)
        first, second = (rest + rate * (mean * (x - mean / 2)).exp() for mean in self.means())
        return (first / second).log()


@dataclass(frozen=True)
class Reversed:
    """Q against P, for a mixture whose `other` is 0."""

    mixture: Mixture


@dataclass(frozen=True)
class Symmetrised:
    """The positive losses of a mixture, their mirror image, and the remaining mass at loss 0.

    It dominates every pair whose delta(eps), in both directions, is at most the mixture's for eps >= 0.
    """

    mixture: Mixture


@dataclass(frozen=True)
class Triangle:
    """(1 - rate) N(b) + rate N(a) against (1 - rate) N(b) + rate N(a'), the means `side` apart in a plane."""

    rate: Scalar
    side: Scalar


@dataclass(frozen=True)
class Largest:
    """The largest of `count` standard normals, one moved by 2 * shift under P and by shift under Q."""

    count: int
    shift: Scalar

    def means(self) -> tuple[arb, arb]:
        return ball(2 * self.shift), ball(self.shift)

    def tails(self, x: arb) -> tuple[arb, arb]:
        others = (self.count - 1) * _log_normal_cdf(x)
        first, second = (-(others + _log_normal_cdf(x - mean)).expm1() for mean in self.means())
        return first, second

    def loss(self, x: arb) -> arb:
        others = (self.count - 1) / normal_tail(-x)
        first, second = (
            (mean * (x - mean / 2)).exp() + others * normal_tail(mean - x) for mean in self.means()
        )
        return (first / second).log()


def _log_normal_cdf(x: arb) -> arb:
    return (-normal_tail(x)).log1p() if x > 0 else normal_tail(-x).log()


Pair: TypeAlias = Gaussian | Laplace | Mixture | Reversed | Symmetrised | Triangle | Largest
