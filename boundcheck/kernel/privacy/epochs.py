"""What an attacker can see in one shuffled epoch, when every other gradient is opposite to the target's.

In units of the noise, the outputs are `count` standard normals. With the given chance the target is in one of
the batches, and moves its output by `shift` under P and by `other` under Q.
"""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from flint import arb, ctx
from numpy.typing import NDArray

from boundcheck.kernel.privacy import cells, renyi, single
from boundcheck.kernel.privacy.base import OutputPair, fits
from boundcheck.kernel.privacy.bounds import Parameter, PrivacyQuestion, ThresholdEvent, ball, normal_tail
from boundcheck.kernel.privacy.cells import LEFT_DEPTH, Masses
from boundcheck.kernel.privacy.convolution import Floats

_MOST_CELLS, _LOWEST_CUT, _STANDS_OUT = 1024, 5.0, 8
_LEAST_MASS, _LEAST_CELL = 1e-32, 1e-18
# Enough for the chance of each stretch to be exact as a float, even where it is a difference of two near 1.
_BITS = 160


@dataclass(frozen=True)
class Largest(OutputPair, single.Smooth):
    """The largest of the outputs."""

    count: int
    shift: Parameter
    other: Parameter
    chance: Parameter = 1

    def means(self) -> tuple[arb, arb]:
        return ball(self.shift), ball(self.other)

    def tails(self, x: arb) -> Masses:
        others, absent = (self.count - 1) * _log_normal_cdf(x), ball(1 - self.chance)
        first, second = (-(others + _log_normal_cdf(x - mean)).expm1() for mean in self.means())
        if absent.is_zero():
            return first, second
        plain, chance = absent * -(others + _log_normal_cdf(x)).expm1(), ball(self.chance)
        return plain + chance * first, plain + chance * second

    def loss(self, x: arb) -> arb:
        others, plain = (self.count - 1) / normal_tail(-x), self.count * ball((1 - self.chance) / self.chance)
        first, second = (
            plain + (mean * (x - mean / 2)).exp() + others * normal_tail(mean - x) for mean in self.means()
        )
        return (first / second).log()

    def start(self) -> arb:
        return arb(-1)

    def reach(self, delta: arb) -> arb:
        return super().reach(delta / self.count)

    def events(self, times: int, question: PrivacyQuestion) -> list[ThresholdEvent]:
        return [single.first_event(self, times, question)]

    def renyi_below(self, order: arb, level: int) -> arb:
        edges = renyi.edges(self.means()[0], order, level, self._typical())
        return renyi.divergence(renyi.moment_below(cells.between(self.tails, edges), order), order)

    def renyi_slope(self) -> arb:
        return ball(self.shift - self.other) ** 2 / 2

    def fits(self) -> bool:
        return fits(self.shift, self.chance)

    def merged(self, count: int, depth: float) -> list[Masses]:
        shift, typical = self.means()[0], self._typical()
        low = typical - (3 if typical > 5 else LEFT_DEPTH)
        high = (shift + depth).max((typical**2 + depth**2).sqrt())
        if self.chance == 1 or not shift - LEFT_DEPTH > typical + depth + 1:
            return cells.between(
                self.tails, cells.line(low.max(shift - LEFT_DEPTH) if self.chance == 1 else low, high, count)
            )
        edges = cells.line(low, typical + depth, count // 2) + cells.line(
            shift - LEFT_DEPTH, high, count // 2
        )
        return cells.between(self.tails, edges)

    def _typical(self) -> arb:
        return (2 * arb(self.count).log()).sqrt()


def _log_normal_cdf(x: arb) -> arb:
    return (-normal_tail(x)).log1p() if x > 0 else normal_tail(-x).log()


def is_worth_scoring(pair: Largest) -> bool:
    """With a larger shift the largest output tells nearly all, and with a smaller one the total does."""
    return 0.01 < pair.shift < 5 and pair.count < 10**5


class Scored(Largest):
    """The largest output if it is past a cutoff, and otherwise the sum of a whole-number score of each.

    The score follows the difference of an output's two likelihood ratios, so the sum is nearly sufficient.
    It treats the batches alike, so its law is that of `count - 1` plain scores and the target's.
    """

    def is_solved(self, times: int, question: PrivacyQuestion) -> bool:
        return False

    def events(self, times: int, question: PrivacyQuestion) -> list[ThresholdEvent]:
        return []

    def renyi_below(self, order: arb, level: int) -> arb:
        return renyi.divergence(renyi.moment_below(self.merged(128 << level, LEFT_DEPTH), order), order)

    def merged(self, count: int, depth: float) -> list[Masses]:
        return _scored_cells(self, min(count, _MOST_CELLS), math.ceil(depth))


@lru_cache(maxsize=32)
def _scored_cells(pair: Scored, count: int, depth: int) -> list[Masses]:
    top = max(math.hypot(math.sqrt(2 * math.log(pair.count)), depth), float(pair.shift) + depth)
    cuts, scores = _scores(pair, count, top)
    with ctx.workprec(_BITS):
        edges = list(map(arb, cuts))
        plain, first, second = (
            np.bincount(scores, [float(mass) for mass in cells.normal_masses(edges, mean)[:-1]])
            for mean in (arb(0), *pair.means())
        )
        others, lost, roundings = _repeated(plain.astype(float), pair.count - 1, count + 4)
        absent, chance = float(1 - pair.chance), float(pair.chance)
        totals = [np.convolve(others, absent * plain + chance * side) for side in (first, second)]
        starts = np.arange(0, len(totals[0]), 1 + len(totals[0]) // (2 * count))
        error = (arb(roundings + count + 2 * len(totals[0]) + 16) * 2.0**-52).exp()
        factor, missing = error.union(1 / error), arb(0).union(lost * error)
        sums = zip(*(np.add.reduceat(total, starts).tolist() for total in totals), strict=True)
        above = cells.between(pair.tails, cells.line(edges[-1], arb(top + 1), count // 2))[1:]
        return [(p * factor + missing, q * factor + missing) for p, q in sums if p > _LEAST_CELL] + above


def _scores(pair: Scored, count: int, top: float) -> tuple[list[float], NDArray[np.intp]]:
    """Cuts of the line, and a score for the stretch below each. Any choice of them gives a valid bound."""
    cuts, width = np.linspace(-_LOWEST_CUT, top, count, retstep=True)
    x = cuts - width / 2
    first, second = (np.expm1(float(mean) * (x - float(mean) / 2)) for mean in (pair.shift, pair.other))
    score, weight = first - second, np.exp(-x * x / 2) * width / math.sqrt(2 * math.pi)
    # An output whose score stands far above the spread of the others' sum needs no help from them.
    spread = np.sqrt(pair.count * np.cumsum(weight * score**2))
    kept = max(2, int(np.flatnonzero((score < _STANDS_OUT * spread) | (x < 1))[-1]) + 1)
    unit = max(spread[kept - 1], float(np.ptp(score[:kept])) / _STANDS_OUT) * 4 / count
    return cuts[:kept].tolist(), np.rint((score[:kept] - score[:kept].min()) / unit).astype(np.intp)


def _repeated(law: Floats, times: int, roundings: int) -> tuple[Floats, float, int]:
    """The law of a sum up to a shift, the mass cut off its two ends, and the roundings in each entry."""
    total, lost, own = law, 0.0, roundings
    for digit in f"{times:b}"[1:]:
        total, lost, own = np.convolve(total, total), 2 * lost, 2 * own + len(total) + 1
        if digit == "1":
            total, own = np.convolve(total, law), own + roundings + len(law) + 1
        present = np.flatnonzero(total > _LEAST_MASS)
        lost += len(total) * _LEAST_MASS
        total = total[present[0] : present[-1] + 1]
    return total, lost + _LEAST_MASS, own
