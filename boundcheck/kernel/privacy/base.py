"""What is asked of every pair of output distributions, P against Q.

The privacy loss at an output is log(P / Q). A pair that two real datasets attain gives lower bounds: `events`
and `renyi_below`. One that dominates all neighbours gives upper bounds: `upper` and `renyi_above`.
"""

from __future__ import annotations

from typing import ClassVar, NamedTuple, TypeAlias

from flint import arb

from boundcheck.kernel import reals
from boundcheck.kernel.privacy.bounds import Parameter, PrivacyQuestion, ThresholdEvent, high_end
from boundcheck.kernel.privacy.cells import Atom, Masses
from boundcheck.kernel.reals import Real


class OutputPair:
    """Frozen and hashable. Each method is about one release, and each default is safe for any pair."""

    has_closed_renyi: ClassVar[bool] = False
    has_closed_bounds: ClassVar[bool] = False
    """Whether `events` and `upper` leave nothing for a convolution to add, however many the releases."""

    def orders(self) -> tuple[OutputPair, ...]:
        """The pairs between which each release of a composition may choose."""
        return (self,)

    def sizes(self) -> list[Parameter]:
        """Numbers whose distance from 1 calls for guard bits."""
        return [value for value in vars(self).values() if isinstance(value, int | Parameter)]

    def exposure(self) -> Parameter:
        """At least the chance that a release depends on the record."""
        return 1

    def leak(self) -> Parameter:
        """At least the chance of an output that is impossible on the other dataset."""
        return 0

    def least_leak(self) -> arb:
        return arb(0)

    def largest_loss(self) -> Real:
        """Among the outputs that are possible on both."""
        return reals.INFINITY

    def extreme(self) -> Masses | None:
        """The chances of the largest loss. Only an unbounded loss may have none."""
        return None

    def events(self, times: int, question: PrivacyQuestion) -> list[ThresholdEvent]:
        """Those that need no convolution."""
        return []

    def upper(self, times: int, question: PrivacyQuestion) -> arb:
        """A bound that needs no convolution."""
        return arb.pos_inf()

    def is_solved(self, times: int, question: PrivacyQuestion) -> bool:
        return times == 1 or self.has_closed_bounds

    def renyi_below(self, order: arb, level: int) -> arb:
        return arb(0)

    def renyi_above(self, order: arb, level: int) -> arb:
        return arb.pos_inf()

    def renyi_slope(self) -> arb:
        """At most the limit of the Renyi divergence over its order."""
        return arb(0)

    def renyi_offset(self) -> arb:
        """The divergence is at most this, plus the slope times the order."""
        return arb.pos_inf() if self.leak() else high_end(self.largest_loss())

    def fits(self) -> bool:
        """Whether floats can hold the losses, and the pair has `merged` or `spread`."""
        return False

    def merged(self, count: int, depth: float) -> list[Masses]:
        """About `count` cells of outputs, the last `depth` standard deviations out."""
        raise NotImplementedError

    def spread(self, count: int, depth: float) -> tuple[list[Atom], arb]:
        """Atoms that dominate the pair, and the mass at infinite loss."""
        raise NotImplementedError


class Repetition(NamedTuple):
    pair: OutputPair
    times: int


Product: TypeAlias = tuple[Repetition, ...]
"""Releases, in the order in which they are made."""

_LARGEST_SHIFT, _SMALLEST_LOSS = 1e5, 1e-25


def fits(shift: Parameter, rate: Parameter = 1) -> bool:
    return shift < _LARGEST_SHIFT and rate * min(shift, 1) > _SMALLEST_LOSS


def has_choice(pair: OutputPair) -> bool:
    return len(pair.orders()) > 1


def leak(product: Product) -> Real:
    """At least the chance that some output is impossible on the other dataset."""
    hidden: Real = reals.ONE
    for pair, times in product:
        hidden = reals.settle(hidden * reals.power(reals.rational(1 - pair.leak()), times))
    return 1 - hidden
