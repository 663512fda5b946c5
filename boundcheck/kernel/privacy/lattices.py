"""Whole-number noise, centred at the sensitivity under P and at 0 under Q.

Both laws are symmetric and log-concave. So the loss grows with the output, the two orders are alike, and no
smaller shift is worse. The parameters are kept as balls, since a discrete Gaussian with a little more noise
can be less private.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate

from flint import acb, arb, ctx

from boundcheck.kernel import reals
from boundcheck.kernel.privacy import cells
from boundcheck.kernel.privacy.base import OutputPair, fits
from boundcheck.kernel.privacy.bounds import (
    Parameter,
    ParameterEnds,
    PrivacyQuestion,
    ThresholdEvent,
    normal_tail,
    span_ball,
    upper_end,
)
from boundcheck.kernel.privacy.cells import LEFT_DEPTH, Atom, Masses
from boundcheck.kernel.reals import Real

_SUMMED_SIGMA, _SUMMED_DEPTH, _CORRECTIONS = 64, 40, 12


@dataclass(frozen=True)
class _Lattice(OutputPair, ABC):
    noise: ParameterEnds
    shift: int
    has_closed_renyi = True

    @abstractmethod
    def _tail(self, m: int) -> arb:
        """The chance that the noise is at least m, for m >= 1."""

    @abstractmethod
    def loss(self, m: int) -> arb: ...

    @abstractmethod
    def _window(self, depth: float) -> tuple[int, int]:
        """The outputs that matter under P."""

    @abstractmethod
    def _reach(self, question: PrivacyQuestion) -> tuple[int, int]:
        """Where the best threshold lies. The first is not positive."""

    def sizes(self) -> list[Parameter]:
        return [self.noise[0], self.shift]

    def tails(self, m: int) -> Masses:
        first, second = (self._tail(k) if k > 0 else 1 - self._tail(1 - k) for k in (m - self.shift, m))
        return first, second

    def events(self, times: int, question: PrivacyQuestion) -> list[ThresholdEvent]:
        m = self._threshold(question)
        if question.wants_power:
            return [self._event(m + 1).mixed(self._event(m), question.argument)]
        return [self._event(m)]

    def upper(self, times: int, question: PrivacyQuestion) -> arb:
        """Between the losses at m - 1 and m, delta is linear in exp(eps)."""
        if times > 1:
            return arb.pos_inf()
        m, given = self._threshold(question), question.argument
        (first, second), loss = self.tails(m), self.loss(m)
        if question.wants_power:
            return upper_end(first + loss.exp() * (given - second))
        if question.wants_delta:
            return upper_end(first - loss.min(given).exp() * second)
        if not first - loss.exp() * second <= given:
            return arb.pos_inf()
        ratio = upper_end((first - given) / second)
        return max(arb(0), upper_end(self.loss(m - 1)), upper_end(ratio.log()) if ratio > 1 else arb(0))

    def _threshold(self, question: PrivacyQuestion) -> int:
        def is_past(m: int) -> bool:
            if question.wants_delta:
                return not self.loss(m) <= question.argument
            if question.wants_power:
                return self.tails(m + 1)[1] < question.argument
            first, second = self.tails(m)
            return first - self.loss(m).exp() * second <= question.argument

        return _least(is_past, *self._reach(question))

    def _event(self, m: int) -> ThresholdEvent:
        first, second = self.tails(m)
        return ThresholdEvent("first", arb(m - 1), first.lower(), upper_end(second))

    def fits(self) -> bool:
        low, high = self.noise
        return fits(self.shift / low) and fits(1 / low**2 if low < 1 else 1) and high - low <= low / 10**12

    def merged(self, count: int, depth: float) -> list[Masses]:
        return cells.between(self.tails, self._edges(count, depth))

    def spread(self, count: int, depth: float) -> tuple[list[Atom], arb]:
        edges, parts = self._edges(count, depth), self.merged(count, depth)
        losses = list(map(self.loss, edges))
        atoms = [Atom(parts[0][0], self.loss(edges[0] - 1)), *cells.to_edges(parts[1:-1], losses)]
        return ([*atoms, Atom(parts[-1][0], losses[-1])], arb(0)) if self.extreme() else (atoms, parts[-1][0])

    def _edges(self, count: int, depth: float) -> list[int]:
        low, high = self._window(depth)
        return [*range(low, high, 1 + (high - low) // count), high]


def _least(is_past: Callable[[int], bool], low: int, high: int) -> int:
    """Unless the result is `low`, the number before it was found not to be past."""
    while low < high:
        middle = (low + high) // 2
        low, high = (low, middle) if is_past(middle) else (middle + 1, high)
    return low


class DiscreteLaplacePair(_Lattice):
    def largest_loss(self) -> Real:
        low, high = (reals.rational(self.shift / end) for end in reversed(self.noise))
        return reals.hull(low, high)

    def extreme(self) -> Masses:
        return self.tails(self.shift)

    def _tail(self, m: int) -> arb:
        scale = span_ball(self.noise)
        return (-m / scale).exp() / (1 + (-1 / scale).exp())

    def loss(self, m: int) -> arb:
        return (abs(m) - abs(m - self.shift)) / span_ball(self.noise)

    def _window(self, depth: float) -> tuple[int, int]:
        return max(0, self.shift - math.ceil(80 * self.noise[1])), self.shift

    def _reach(self, question: PrivacyQuestion) -> tuple[int, int]:
        return 0, self.shift

    def renyi_below(self, order: arb, level: int) -> arb:
        step = 1 / span_ball(self.noise)
        low, growth = (-order * self.shift * step).exp(), (2 * order - 1) * step
        ends = (low + ((order - 1) * self.shift * step).exp()) / (1 + (-step).exp())
        inner = (step / 2).tanh() * low * ((self.shift - 1) * growth).expm1() / -(-growth).expm1()
        return (ends + inner).log() / (order - 1)

    renyi_above = renyi_below


class DiscreteGaussianPair(_Lattice):
    def _tail(self, m: int) -> arb:
        return _gaussian_sum(self.noise, m, ctx.prec) / (1 + 2 * _gaussian_sum(self.noise, 1, ctx.prec))

    def loss(self, m: int) -> arb:
        return self.shift * (2 * m - self.shift) / (2 * span_ball(self.noise) ** 2)

    def _window(self, depth: float) -> tuple[int, int]:
        sigma = float(self.noise[1])
        return self.shift - math.ceil(LEFT_DEPTH * sigma), self.shift + math.ceil(depth * sigma) + 1

    def _reach(self, question: PrivacyQuestion) -> tuple[int, int]:
        sigma, given = span_ball(self.noise), question.argument
        depth = (
            sigma * given / self.shift if question.wants_delta else (-2 * (given * (1 - given)).log()).sqrt()
        )
        far = upper_end(sigma * (depth + 1))
        reach = self.shift + 1 + math.ceil(reals.fraction(far if far < 2**4096 else 2**4096))
        return -reach, reach

    def renyi_slope(self) -> arb:
        return (self.shift / span_ball(self.noise)) ** 2 / 2

    def renyi_offset(self) -> arb:
        return arb(0)

    def renyi_below(self, order: arb, level: int) -> arb:
        """The moment is the continuous one times a ratio of theta functions, which is at most 1."""
        period = acb(0, 2 * arb.pi() * span_ball(self.noise) ** 2)
        moved, centred = (acb.modular_theta(acb(z), period)[2].real for z in (order * self.shift, 0))
        return order * self.renyi_slope() + (moved / centred).log() / (order - 1)

    def renyi_above(self, order: arb, level: int) -> arb:
        return min(upper_end(self.renyi_below(order, level)), upper_end(order * self.renyi_slope()))


@lru_cache(maxsize=256)
def _gaussian_sum(noise: ParameterEnds, m: int, bits: int) -> arb:
    """The sum of exp(-n^2 / (2 sigma^2)) over n >= m >= 1."""
    sigma = span_ball(noise)
    if noise[1] < _SUMMED_SIGMA:
        sums = _partial_sums(noise, bits)
        return sums[m] if m < len(sums) else _far_sum(sigma, m)
    return _far_sum(sigma, m) if m > 3 * sigma**2 else _euler_maclaurin(sigma, m / sigma)


def _far_sum(sigma: arb, m: int) -> arb:
    first = (-((m / sigma) ** 2) / 2).exp()
    return first.union(first / -(-m / sigma**2).expm1())


@lru_cache(maxsize=16)
def _partial_sums(noise: ParameterEnds, bits: int) -> list[arb]:
    sigma, count = span_ball(noise), math.ceil(_SUMMED_DEPTH * noise[1]) + 2
    terms = ((-((n / sigma) ** 2) / 2).exp() for n in reversed(range(count)))
    return list(accumulate(terms, initial=_far_sum(sigma, count)))[::-1]


def _euler_maclaurin(sigma: arb, x: arb) -> arb:
    """The derivatives are Hermite polynomials times the term. The rest is bounded by the integral of the
    size of the next: by Cauchy-Schwarz, or past its last root by the last correction."""
    total, before, hermite, height = arb(1) / 2, arb(1), x, (-x * x / 2).exp()
    for degree in range(1, 2 * _CORRECTIONS, 2):
        weight = arb.bernoulli(degree + 1) / math.factorial(degree + 1) / sigma**degree
        total += (last := weight * hermite)
        before = x * hermite - degree * before
        hermite = x * before - (degree + 1) * hermite
    is_past_roots = x * x > 8 * _CORRECTIONS
    rest = (
        last * height if is_past_roots else weight * (2 * arb.pi() * math.factorial(2 * _CORRECTIONS)).sqrt()
    )
    return sigma * (2 * arb.pi()).sqrt() * normal_tail(x) + total * height + rest.union(-rest)
