"""What is asked of a pair of output distributions, and the one-sided bounds that answer it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import lru_cache
from typing import Literal, NamedTuple, TypeAlias

from flint import arb, ctx

from boundcheck.kernel import reals

Parameter: TypeAlias = float | Fraction
"""A float for an estimate, and a Fraction for a bracket."""
ParameterEnds: TypeAlias = tuple[Parameter, Parameter]
"""The two ends of a number's enclosure."""

_NUMERICAL_BITS, _MOST_NUMERICAL_BITS = 128, 512
_FAR_TAIL = 1000


@dataclass(frozen=True)
class ThresholdEvent:
    """That a statistic of the outputs exceeds a threshold."""

    kind: Literal["first", "sum", "every", "impossible", "loss", "ratio", "outputs"]
    """The first release's statistic or the sum of all. Or that every loss is the largest, or some loss is
    infinite. Or the summed loss: rounded to a grid, exactly, or exactly over listed outputs."""
    threshold: arb
    first: arb
    """At most the probability under P."""
    second: arb
    """At least the probability under Q."""
    swapped: bool = False
    """Whether P is the second dataset's, in the first release."""
    negated: bool = False
    """Whether the event is that the statistic does not exceed the threshold."""
    adapts: bool = False
    """Whether later releases take an order of their own."""

    def complement(self) -> "ThresholdEvent":
        first, second = (1 - self.second).lower(), upper_end(1 - self.first)
        return replace(self, first=first, second=second, swapped=not self.swapped, negated=not self.negated)

    def mixed(self, other: "ThresholdEvent", size: arb) -> "ThresholdEvent":
        """A coin chooses between two events of one pair, so that the chance under Q is about `size`."""
        share = ((size - self.second) / (other.second - self.second)).mid()
        share = share if 0 <= share <= 1 else arb(int(share > 1))
        first = (1 - share) * self.first + share * other.first
        return replace(
            self, first=first.lower(), second=upper_end((1 - share) * self.second + share * other.second)
        )


class PrivacyQuestion(NamedTuple):
    measure: str
    argument: arb
    level: int
    bits: int
    """The precision that closed forms should reach."""
    rough_delta: float
    """Says how much of the tail to keep. Any value from 0 to 1 gives valid bounds."""
    rough_renyi: Callable[[float], float]
    """Chooses among Renyi orders, each of which gives a valid bound."""

    @property
    def wants_delta(self) -> bool:
        return self.measure == "dp_delta"

    @property
    def wants_power(self) -> bool:
        """The largest P of a test whose Q is at most the argument, which is 1 minus the trade-off."""
        return self.measure == "tradeoff"

    @property
    def asks_largest_loss(self) -> bool:
        if self.measure == "renyi":
            return not self.argument.is_finite()
        return self.measure == "dp_epsilon" and self.argument.is_zero()

    @property
    def asks_leak(self) -> bool:
        return self.argument.is_zero() if self.wants_power else not self.argument.is_finite()

    def numerical_bits(self) -> int:
        """Only closed forms gain from more than a fixed precision, apart from the guard bits."""
        return min(int(ctx.prec) - self.bits + _NUMERICAL_BITS, _MOST_NUMERICAL_BITS)

    def shown_by(self, event: ThresholdEvent) -> arb:
        first, second, given = not_negative(event.first), event.second, self.argument
        if self.wants_power:
            # A coin brings the test to the size: it rejects a share of the event, or of the rest as well.
            power = first * given / second if second > given else 1 - (1 - first) * (1 - given) / (1 - second)
            return max(given, not_negative(power.lower()))
        if second.is_zero():
            return first if self.wants_delta else arb.pos_inf() if first > given else arb(0)
        if self.wants_delta:
            return not_negative((first - given.exp() * second).lower())
        return not_negative(((first - given) / second).log().lower())


def not_negative(low: arb) -> arb:
    """A lower bound on a quantity that cannot be negative. NaN, which knows nothing, becomes 0."""
    return low if low > 0 else arb(0)


def upper_end(value: arb) -> arb:
    return value.upper() if value.is_finite() else arb.pos_inf()


def high_end(value: reals.Real) -> arb:
    return arb.pos_inf() if isinstance(value, reals.Missing) else reals.ends(value)[1]


def span_ball(span: ParameterEnds) -> arb:
    low, high = span
    return ball(low) if low == high else ball(low).union(ball(high))


def ball(value: Parameter) -> arb:
    return arb(value) if isinstance(value, float) else arb(reals.rational(value))


def normal_tail(x: arb) -> arb:
    if x > _FAR_TAIL:
        # Arb's erfc gives only an upper bound this far out.
        exponent = x * x / 2
        return exponent.hypgeom_u(0.5, 0.5) * (-exponent).exp() / (2 * arb.const_sqrt_pi())
    return (x * _root_half(ctx.prec)).erfc() / 2


@lru_cache(maxsize=8)
def _root_half(bits: int) -> arb:
    return arb(2).rsqrt()
