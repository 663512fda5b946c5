"""The lower bound that a concrete pair gives, with the event behind it."""

from dataclasses import dataclass
from typing import Literal

from flint import arb


@dataclass(frozen=True)
class Event:
    """That a statistic of the outputs exceeds a threshold."""

    kind: Literal["first", "sum", "every", "loss"]
    """The first release's statistic, the sum of all, the least of all, or the summed privacy loss."""
    threshold: arb
    first: arb
    """At most the probability under P."""
    second: arb
    """At least the probability under Q."""

    def delta(self, epsilon: arb) -> arb:
        return not_negative((self.first - epsilon.exp() * self.second).lower())

    def epsilon(self, delta: arb) -> arb:
        return not_negative(((self.first - delta) / self.second).log().lower())


def not_negative(low: arb) -> arb:
    """A lower bound on a quantity that cannot be negative. NaN, which knows nothing, becomes 0."""
    return low if low > 0 else arb(0)


def upper_end(value: arb) -> arb:
    return value.upper() if value.is_finite() else arb.pos_inf()
