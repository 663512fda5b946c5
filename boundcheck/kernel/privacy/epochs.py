"""What an attacker can see in one shuffled epoch, when every other gradient is opposite to the target's.

In units of the noise, the outputs are `count` standard normals. With the given chance the target is in one of
the batches, and moves its output by `shift` under P and by `other` under Q.
"""

from dataclasses import dataclass

from flint import arb

from boundcheck.kernel.privacy import cells, renyi, single
from boundcheck.kernel.privacy.base import Pair, fits
from boundcheck.kernel.privacy.bounds import Parameter, Question, ThresholdEvent, ball, normal_tail
from boundcheck.kernel.privacy.cells import LEFT_DEPTH, Masses


@dataclass(frozen=True)
class Largest(Pair, single.Smooth):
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

    def events(self, times: int, question: Question) -> list[ThresholdEvent]:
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
