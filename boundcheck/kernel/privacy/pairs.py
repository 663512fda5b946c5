"""Pairs of continuous outputs, in units of the noise."""

from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import pairwise

from flint import arb, ctx

from boundcheck.kernel import reals
from boundcheck.kernel.privacy import cells, renyi, single
from boundcheck.kernel.privacy.base import OutputPair, fits
from boundcheck.kernel.privacy.bounds import (
    Parameter,
    PrivacyQuestion,
    ThresholdEvent,
    ball,
    normal_tail,
    upper_end,
)
from boundcheck.kernel.privacy.cells import LEFT_DEPTH, Atom, Masses
from boundcheck.kernel.privacy.mixtures import Mixtures

_TRIANGLE_CELLS = (16, 64, 128, 256)


@dataclass(frozen=True)
class GaussianPair(OutputPair, single.Smooth):
    """N(shift, 1) against N(0, 1). The square is kept because repetition multiplies it."""

    squared_shift: Parameter
    has_closed_renyi = has_closed_bounds = True

    def means(self) -> tuple[arb, arb]:
        return ball(self.squared_shift).sqrt(), arb(0)

    def tails(self, x: arb) -> Masses:
        return normal_tail(x - self.means()[0]), normal_tail(x)

    def loss(self, x: arb) -> arb:
        shift = self.means()[0]
        return shift * (x - shift / 2)

    def events(self, times: int, question: PrivacyQuestion) -> list[ThresholdEvent]:
        event = single.solve(GaussianPair(times * self.squared_shift), question)[0]
        return [replace(event, kind="sum") if times > 1 else event]

    def upper(self, times: int, question: PrivacyQuestion) -> arb:
        return single.solve(GaussianPair(times * self.squared_shift), question)[1]

    def renyi_below(self, order: arb, level: int) -> arb:
        return order * self.renyi_slope()

    renyi_above = renyi_below

    def renyi_slope(self) -> arb:
        return ball(self.squared_shift) / 2

    def renyi_offset(self) -> arb:
        return arb(0)

    def fits(self) -> bool:
        return fits(float(self.means()[0]))

    def merged(self, count: int, depth: float) -> list[Masses]:
        return cells.between(self.tails, self._edges(count, depth))

    def spread(self, count: int, depth: float) -> tuple[list[Atom], arb]:
        return cells.dominating(self.merged(count, depth), list(map(self.loss, self._edges(count, depth))))

    def _edges(self, count: int, depth: float) -> list[arb]:
        shift = self.means()[0]
        return cells.line(shift - LEFT_DEPTH, shift + depth, count)


@dataclass(frozen=True)
class LaplacePair(OutputPair):
    """Laplace(shift, 1) against Laplace(0, 1)."""

    shift: Parameter
    has_closed_renyi = True

    def largest_loss(self) -> reals.Real:
        return reals.rational(self.shift)

    def extreme(self) -> Masses:
        return _laplace_tails(ball(self.shift), ball(self.shift))

    def events(self, times: int, question: PrivacyQuestion) -> list[ThresholdEvent]:
        x = _laplace_threshold(ball(self.shift), question)
        first, second = _laplace_tails(ball(self.shift), x)
        return [ThresholdEvent("first", x, first.lower(), second.upper())]

    def upper(self, times: int, question: PrivacyQuestion) -> arb:
        # Exact for one release. Several are dominated by one whose shift is their sum.
        shift, given = times * ball(self.shift), question.argument
        if question.wants_power:
            x = _laplace_threshold(shift, question)
            first, second = _laplace_tails(shift, x)
            return upper_end(first + (2 * x - shift).exp() * (given - second))
        closed = -((given - shift) / 2).expm1() if question.wants_delta else shift + 2 * (-given).log1p()
        return max(arb(0), upper_end(closed))

    def renyi_below(self, order: arb, level: int) -> arb:
        shift, spread = ball(self.shift), 2 * order - 1
        return shift + ((order - 1) * (-spread * shift).expm1() / spread).log1p() / (order - 1)

    renyi_above = renyi_below

    def fits(self) -> bool:
        return fits(self.shift)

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


def _laplace_tails(shift: arb, x: arb) -> Masses:
    """For x between 0 and the shift."""
    return 1 - (x - shift).exp() / 2, (-x).exp() / 2


def _laplace_threshold(shift: arb, question: PrivacyQuestion) -> arb:
    given = question.argument
    if question.wants_power:
        x = -(2 * given).log()
    else:
        x = (given + shift) / 2 if question.wants_delta else shift + (-given).log1p()
    return x.max(arb(0)).min(shift)


@dataclass(frozen=True)
class MixturePair(OutputPair):
    """N(k * shift, 1) against N(k * other, 1), where k counts `group` coins of chance `rate`.

    `other` is 0, -shift or, with one coin, between 0 and `shift`. In that last case the loss is negative
    below the midpoint and grows only above it, and the pair gives upper bounds only as `Symmetrised`.
    """

    rate: Parameter
    shift: Parameter
    other: Parameter = 0
    group: int = 1

    def exposure(self) -> Parameter:
        return self.group * self.rate

    def smooth(self) -> Mixtures:
        rate, rest, shift, other = map(ball, (self.rate, 1 - self.rate, self.shift, self.other))
        counts, zero = range(self.group + 1), arb(0)
        weights = [arb.bin_uiui(self.group, k) * rate**k * rest ** (self.group - k) for k in counts]
        first = [(weight, k * shift) for k, weight in enumerate(weights)]
        second = [(rest, zero), (rate, other)] if self.other else [(arb(1), zero)]
        return Mixtures(first, second, ball((self.shift + self.other) / 2))

    def events(self, times: int, question: PrivacyQuestion) -> list[ThresholdEvent]:
        return [single.first_event(self.smooth(), times, question)]

    def upper(self, times: int, question: PrivacyQuestion) -> arb:
        return single.solve(self.smooth(), question)[1] if times == 1 else arb.pos_inf()

    def renyi_below(self, order: arb, level: int) -> arb:
        smooth = self.smooth()
        moment = smooth.moment(order, level)
        if moment is None:
            weight, top = smooth.first[-1]
            moment = renyi.moment_below(cells.between(smooth.tails, renyi.edges(top, order, level)), order)
            if not self.other:
                moment = moment.max(weight**order * renyi.gaussian_moment(top, order))
        return renyi.divergence(moment, order)

    def renyi_above(self, order: arb, level: int) -> arb:
        smooth = self.smooth()
        if (moment := smooth.moment(order, level)) is not None:
            return renyi.divergence(moment, order)
        if self.other:
            return order * self.renyi_slope() + self.renyi_offset()
        return renyi.divergence(renyi.by_convexity(smooth.first, order), order)

    def renyi_slope(self) -> arb:
        return ball(self.group * self.shift - max(self.other, 0)) ** 2 / 2

    def renyi_offset(self) -> arb:
        # Q is at least (1 - rate) N(0, 1).
        return -ball(1 - self.rate).log() if self.other else arb(0)

    def fits(self) -> bool:
        return fits(self.group * self.shift, self.rate)

    def merged(self, count: int, depth: float) -> list[Masses]:
        return _mixture_cells(self, count, depth, ctx.prec)[1]

    def spread(self, count: int, depth: float) -> tuple[list[Atom], arb]:
        edges, parts = _mixture_cells(self, count, depth, ctx.prec)
        return cells.dominating(parts, list(map(self.smooth().loss, edges)))


@lru_cache(maxsize=128)
def _mixture_cells(pair: MixturePair, count: int, depth: float, bits: int) -> tuple[list[arb], list[Masses]]:
    smooth = pair.smooth()
    edges = smooth.edges(arb(-LEFT_DEPTH), count, depth)
    return edges, cells.between(smooth.tails, edges)


@dataclass(frozen=True)
class _OfMixture(OutputPair):
    mixture: MixturePair

    def exposure(self) -> Parameter:
        return self.mixture.exposure()

    def fits(self) -> bool:
        return self.mixture.fits()

    def upper(self, times: int, question: PrivacyQuestion) -> arb:
        return self.mixture.upper(1, question) if self.is_solved(times, question) else arb.pos_inf()


class Reversed(_OfMixture):
    """Q against P, for a mixture whose `other` is 0."""

    def is_solved(self, times: int, question: PrivacyQuestion) -> bool:
        # In one release of one coin the forward direction is the worse of the two at every eps >= 0.
        # A single release's bound on power covers both directions.
        return times == 1 and (self.mixture.group == 1 or question.wants_power)

    def renyi_above(self, order: arb, level: int) -> arb:
        if self.mixture.group == 1:
            # Never above the forward direction: Mironov, Talwar and Zhang (2019).
            return self.mixture.renyi_above(order, level)
        smooth = self.mixture.smooth()
        moment = Mixtures(smooth.second, smooth.first, smooth.crossing).moment(order, level)
        # P is at least its first component.
        return -smooth.first[0][0].log() if moment is None else renyi.divergence(moment, order)

    def spread(self, count: int, depth: float) -> tuple[list[Atom], arb]:
        # The cells that matter are now on the left, where they are differences of numbers near 1.
        with ctx.workprec(ctx.prec + int(depth**2)):
            smooth = self.mixture.smooth()
            edges = cells.line(arb(-depth), arb(LEFT_DEPTH), count)
            parts, losses = cells.between(smooth.tails, edges), list(map(smooth.loss, edges))
        inner = cells.mirrored(cells.to_edges(parts[1:-1], losses))
        return [Atom(parts[-1][1], -losses[-1]), *inner], parts[0][1]


class Symmetrised(_OfMixture):
    """The positive losses of a mixture, their mirror image, and the remaining mass at loss 0.

    It dominates every pair whose delta(eps), in both directions, is at most the mixture's for eps >= 0.
    """

    def is_solved(self, times: int, question: PrivacyQuestion) -> bool:
        return times == 1 and not question.wants_power

    def renyi_above(self, order: arb, level: int) -> arb:
        moment = renyi.symmetrised(self.mixture.smooth(), ball(self.mixture.rate), order, level)
        return renyi.divergence(moment, order)

    def spread(self, count: int, depth: float) -> tuple[list[Atom], arb]:
        smooth = self.mixture.smooth()
        edges = smooth.edges(smooth.midpoint(), count, depth)
        parts, losses = cells.between(smooth.tails, edges), list(map(smooth.loss, edges))
        positive = cells.to_edges(parts[1:-1], losses)
        rest = Atom(parts[0][0] + parts[0][1] - 1, arb(0))
        return [rest, Atom(parts[-1][1], -losses[-1]), *positive, *cells.mirrored(positive)], parts[-1][0]


@dataclass(frozen=True)
class Triangle(OutputPair):
    """(1 - rate) N(b) + rate N(a) against (1 - rate) N(b) + rate N(a'), the means `side` apart in a plane."""

    rate: Parameter
    side: Parameter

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
