"""Pairs of output distributions, P against Q. Every mechanism reduces to repetitions of one.

Outputs are in units of the noise. The privacy loss at an output is log(P / Q) of the two densities.
A pair that two real datasets attain gives lower bounds: `events` and `renyi_below`. One that dominates all
neighbours gives upper bounds: `upper` and `renyi_above`. The Renyi divergences are those of one release.
"""

import math
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import ClassVar, TypeAlias

from flint import arb, ctx

from boundcheck.kernel.privacy import cells, composition, renyi, single
from boundcheck.kernel.privacy.bounds import Parameter, Question, ThresholdEvent, ball, normal_tail, upper_end
from boundcheck.kernel.privacy.cells import LEFT_DEPTH, Atom, Masses

_TRIANGLE_CELLS = (64, 128, 256)


class _Pair:
    """The defaults are safe for any pair."""

    has_closed_renyi: ClassVar[bool] = False

    def exposure(self) -> Parameter:
        """At least the chance that a release depends on the record."""
        return 1

    def largest_loss(self) -> Parameter:
        return math.inf


class _Attained(_Pair):
    def extreme_event(self, times: int) -> ThresholdEvent | None:
        """An event on which every release has the largest loss. Only an unbounded loss may have none."""
        return None


@dataclass(frozen=True)
class GaussianPair(_Attained, single.Smooth):
    """N(shift, 1) against N(0, 1). The square is kept because repetition multiplies it."""

    squared_shift: Parameter
    has_closed_renyi = True

    def means(self) -> tuple[arb, arb]:
        return ball(self.squared_shift).sqrt(), arb(0)

    def tails(self, x: arb) -> Masses:
        return normal_tail(x - self.means()[0]), normal_tail(x)

    def loss(self, x: arb) -> arb:
        shift = self.means()[0]
        return shift * (x - shift / 2)

    def events(self, times: int, question: Question) -> list[ThresholdEvent]:
        return [replace(single.solve(GaussianPair(times * self.squared_shift), question)[0], kind="sum")]

    def upper(self, times: int, question: Question) -> arb:
        return single.solve(GaussianPair(times * self.squared_shift), question)[1]

    def renyi_below(self, order: arb, level: int) -> arb:
        return order * ball(self.squared_shift) / 2

    renyi_above = renyi_below


@dataclass(frozen=True)
class LaplacePair(_Attained):
    """Laplace(shift, 1) against Laplace(0, 1)."""

    shift: Parameter
    has_closed_renyi = True

    def largest_loss(self) -> Parameter:
        return self.shift

    def extreme_event(self, times: int) -> ThresholdEvent:
        return self._all_above(ball(self.shift), times)

    def events(self, times: int, question: Question) -> list[ThresholdEvent]:
        shift = ball(self.shift)
        loss = question.argument if question.wants_delta else shift + 2 * (-question.argument).log1p()
        first = self._all_above(((loss + shift) / 2).max(arb(0)).min(shift), 1)
        return [first, self.extreme_event(times), *composition.events(self, times, question)]

    def upper(self, times: int, question: Question) -> arb:
        # Exact for one release. Several are dominated by one whose shift is their sum.
        shift, given = times * ball(self.shift), question.argument
        closed = -((given - shift) / 2).expm1() if question.wants_delta else shift + 2 * (-given).log1p()
        high = max(arb(0), upper_end(closed))
        return high if times == 1 else min(high, composition.upper(self, times, question))

    def renyi_below(self, order: arb, level: int) -> arb:
        shift, spread = ball(self.shift), 2 * order - 1
        return shift + ((order - 1) * (-spread * shift).expm1() / spread).log1p() / (order - 1)

    renyi_above = renyi_below

    def fits(self) -> bool:
        return composition.fits(self.shift)

    def merged(self, count: int, depth: float) -> list[Masses]:
        shift, edges = ball(self.shift), self._edges(count)
        below = [arb(0), *((edge - shift).exp() / 2 for edge in edges), arb(1)]
        above = [arb(1), *((-edge).exp() / 2 for edge in edges), arb(0)]
        return [(b - a, c - d) for (a, b), (c, d) in zip(pairwise(below), pairwise(above), strict=True)]

    def spread(self, count: int, depth: float) -> tuple[list[Atom], arb]:
        shift, parts = ball(self.shift), self.merged(count, depth)
        losses = [2 * edge - shift for edge in self._edges(count)]
        # The loss is constant on the two outer cells.
        ends = [Atom(parts[0][0], losses[0]), Atom(parts[-1][0], losses[-1])]
        return ends + cells.to_edges(parts[1:-1], losses), arb(0)

    def _edges(self, count: int) -> list[arb]:
        shift, zero = ball(self.shift), arb(0)
        return [zero, *cells.line(shift - 80, shift, count)] if shift > 81 else cells.line(zero, shift, count)

    def _all_above(self, x: arb, times: int) -> ThresholdEvent:
        """That each of the first `times` outputs exceeds x, for x between 0 and the shift."""
        first, second = (1 - (x - ball(self.shift)).exp() / 2) ** times, ((-x).exp() / 2) ** times
        return ThresholdEvent("every" if times > 1 else "first", x, first.lower(), second.upper())


@dataclass(frozen=True)
class MixturePair(_Attained, single.Smooth):
    """(1 - rate) N(0, 1) + rate N(shift, 1), against the same with `other` for `shift`; 0 <= other < shift.

    Above the midpoint of the two shifts the loss is positive and increasing. Below it, it is negative.
    Unless `other` is 0, it gives upper bounds only as `Symmetrised`.
    """

    rate: Parameter
    shift: Parameter
    other: Parameter = 0

    def exposure(self) -> Parameter:
        return self.rate

    def means(self) -> tuple[arb, arb]:
        return ball(self.shift), ball(self.other)

    def tails(self, x: arb) -> Masses:
        rate, unsampled = ball(self.rate), ball(1 - self.rate) * normal_tail(x)
        first, second = (unsampled + rate * normal_tail(x - mean) for mean in self.means())
        return first, second

    def loss(self, x: arb) -> arb:
        rate, rest = ball(self.rate), ball(1 - self.rate)
        first, second = (rest + rate * (mean * (x - mean / 2)).exp() for mean in self.means())
        return (first / second).log()

    def events(self, times: int, question: Question) -> list[ThresholdEvent]:
        return [single.first_event(self, times, question), *composition.events(self, times, question)]

    def upper(self, times: int, question: Question) -> arb:
        return single.solve(self, question)[1] if times == 1 else composition.upper(self, times, question)

    def renyi_below(self, order: arb, level: int) -> arb:
        rate, shift = ball(self.rate), ball(self.shift)
        moment = None if self.other else renyi.trapezoid(rate, shift, order, level)
        if moment is None:
            moment = renyi.moment_below(cells.between(self, renyi.edges(shift, order, level)), order)
            if not self.other:
                moment = moment.max(rate**order * renyi.gaussian_moment(shift, order))
        return renyi.divergence(moment, order)

    def renyi_above(self, order: arb, level: int) -> arb:
        rate, shift = ball(self.rate), ball(self.shift)
        moment = renyi.trapezoid(rate, shift, order, level)
        return renyi.divergence(renyi.by_convexity(rate, shift, order) if moment is None else moment, order)

    def fits(self) -> bool:
        return composition.fits(self.shift, self.rate)

    def merged(self, count: int, depth: float) -> list[Masses]:
        return cells.between(self, cells.windows(arb(-LEFT_DEPTH), ball(self.shift), count, depth))

    def spread(self, count: int, depth: float) -> tuple[list[Atom], arb]:
        parts, losses = cells.with_losses(self, arb(-LEFT_DEPTH), count, depth)
        return [Atom(parts[0][0], losses[0]), *cells.to_edges(parts[1:-1], losses)], parts[-1][0]


@dataclass(frozen=True)
class _OfMixture(_Pair):
    mixture: MixturePair

    def exposure(self) -> Parameter:
        return self.mixture.rate

    def fits(self) -> bool:
        return self.mixture.fits()


class Reversed(_OfMixture):
    """Q against P, for a mixture whose `other` is 0."""

    def upper(self, times: int, question: Question) -> arb:
        # In one release the forward direction is the worse of the two at every eps >= 0.
        return self.mixture.upper(1, question) if times == 1 else composition.upper(self, times, question)

    def renyi_above(self, order: arb, level: int) -> arb:
        # Never above the forward direction: Mironov, Talwar and Zhang (2019).
        return self.mixture.renyi_above(order, level)

    def spread(self, count: int, depth: float) -> tuple[list[Atom], arb]:
        # The cells that matter are now on the left, where they are differences of numbers near 1.
        with ctx.workprec(ctx.prec + int(depth**2)):
            parts, losses = cells.with_losses(self.mixture, arb(-depth), count, LEFT_DEPTH)
        inner = cells.mirrored(cells.to_edges(parts[1:-1], losses))
        return [Atom(parts[-1][1], -losses[-1]), *inner], parts[0][1]


class Symmetrised(_OfMixture):
    """The positive losses of a mixture, their mirror image, and the remaining mass at loss 0.

    It dominates every pair whose delta(eps), in both directions, is at most the mixture's for eps >= 0.
    """

    def upper(self, times: int, question: Question) -> arb:
        return self.mixture.upper(1, question) if times == 1 else composition.upper(self, times, question)

    def renyi_above(self, order: arb, level: int) -> arb:
        return renyi.divergence(renyi.symmetrised(self.mixture, ball(self.mixture.rate), order, level), order)

    def spread(self, count: int, depth: float) -> tuple[list[Atom], arb]:
        parts, losses = cells.with_losses(self.mixture, self.mixture.midpoint(), count, depth)
        positive = cells.to_edges(parts[1:-1], losses)
        rest = Atom(parts[0][0] + parts[0][1] - 1, arb(0))
        return [rest, Atom(parts[-1][1], -losses[-1]), *positive, *cells.mirrored(positive)], parts[-1][0]


@dataclass(frozen=True)
class Triangle(_Attained):
    """(1 - rate) N(b) + rate N(a) against (1 - rate) N(b) + rate N(a'), the means `side` apart in a plane."""

    rate: Parameter
    side: Parameter

    def events(self, times: int, question: Question) -> list[ThresholdEvent]:
        return []

    def renyi_below(self, order: arb, level: int) -> arb:
        """From rectangles with sides along and across a - a', on which every component factorises."""
        side, rate, rest = ball(self.side), ball(self.rate), ball(1 - self.rate)
        height, reach = side * arb(3).sqrt() / 2, float((2 * side).min(arb(6)))
        along = cells.line(arb(-4.5 - reach / 2), arb(4.5 + reach / 2), _TRIANGLE_CELLS[level])
        across = cells.line(arb(-4), arb(4.5 + reach), _TRIANGLE_CELLS[level])
        means = arb(0), side / 2, -side / 2
        columns = list(zip(*(cells.normal_masses(along, mean) for mean in means), strict=True))
        parts = []
        for flat, raised in zip(
            *(cells.normal_masses(across, mean) for mean in (arb(0), height)), strict=True
        ):
            plain, sampled = rest * flat, rate * raised
            parts += [(plain * b + sampled * a, plain * b + sampled * other) for b, a, other in columns]
        return renyi.divergence(renyi.moment_below(parts, order), order)


@dataclass(frozen=True)
class Largest(_Attained, single.Smooth):
    """The largest of `count` standard normals, one moved by 2 * shift under P and by shift under Q."""

    count: int
    shift: Parameter

    def means(self) -> tuple[arb, arb]:
        return ball(2 * self.shift), ball(self.shift)

    def tails(self, x: arb) -> Masses:
        others = (self.count - 1) * _log_normal_cdf(x)
        first, second = (-(others + _log_normal_cdf(x - mean)).expm1() for mean in self.means())
        return first, second

    def loss(self, x: arb) -> arb:
        others = (self.count - 1) / normal_tail(-x)
        first, second = (
            (mean * (x - mean / 2)).exp() + others * normal_tail(mean - x) for mean in self.means()
        )
        return (first / second).log()

    def start(self) -> arb:
        return arb(-1)

    def reach(self, delta: arb) -> arb:
        return super().reach(delta / self.count)

    def events(self, times: int, question: Question) -> list[ThresholdEvent]:
        return [single.first_event(self, times, question), *composition.events(self, times, question)]

    def renyi_below(self, order: arb, level: int) -> arb:
        edges = renyi.edges(self.means()[0], order, level, self._typical())
        return renyi.divergence(renyi.moment_below(cells.between(self, edges), order), order)

    def fits(self) -> bool:
        return composition.fits(self.shift)

    def merged(self, count: int, depth: float) -> list[Masses]:
        shift, typical = self.means()[0], self._typical()
        low = (shift - LEFT_DEPTH).max(typical - (3 if typical > 5 else LEFT_DEPTH))
        high = (shift + depth).max((typical**2 + depth**2).sqrt())
        return cells.between(self, cells.line(low, high, count))

    def _typical(self) -> arb:
        return (2 * arb(self.count).log()).sqrt()


def _log_normal_cdf(x: arb) -> arb:
    return (-normal_tail(x)).log1p() if x > 0 else normal_tail(-x).log()


AttainedPair: TypeAlias = GaussianPair | LaplacePair | MixturePair | Triangle | Largest
DominatingPair: TypeAlias = GaussianPair | LaplacePair | MixturePair | Reversed | Symmetrised
