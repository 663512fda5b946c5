"""What is asked of a pair of output distributions, and the one-sided bounds that answer it."""

from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from typing import Literal, NamedTuple, TypeAlias

from flint import arb, ctx

from boundcheck.kernel import reals

Parameter: TypeAlias = float | Fraction
"""A float for an estimate, and a Fraction for a bracket."""

_NUMERICAL_BITS, _MOST_NUMERICAL_BITS = 128, 512
_FAR_TAIL = 1000


@dataclass(frozen=True)
class ThresholdEvent:
    """That a statistic of the outputs exceeds a threshold."""

    kind: Literal["first", "sum", "every", "loss"]
    """The first release's statistic, the sum of all, the least of all, or the summed privacy loss."""
    threshold: arb
    first: arb
    """At most the probability under P."""
    second: arb
    """At least the probability under Q."""


class Question(NamedTuple):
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

    def numerical_bits(self) -> int:
        """Only closed forms gain from more than a fixed precision, apart from the guard bits."""
        return min(int(ctx.prec) - self.bits + _NUMERICAL_BITS, _MOST_NUMERICAL_BITS)

    def shown_by(self, event: ThresholdEvent) -> arb:
        if self.wants_delta:
            return not_negative((event.first - self.argument.exp() * event.second).lower())
        return not_negative(((event.first - self.argument) / event.second).log().lower())


def not_negative(low: arb) -> arb:
    """A lower bound on a quantity that cannot be negative. NaN, which knows nothing, becomes 0."""
    return low if low > 0 else arb(0)


def upper_end(value: arb) -> arb:
    return value.upper() if value.is_finite() else arb.pos_inf()


def ball(value: Parameter) -> arb:
    return arb(value) if isinstance(value, float) else arb(reals.rational(value))


def normal_tail(x: arb) -> arb:
    if x > _FAR_TAIL:
        # Arb's erfc gives only an upper bound this far out.
        exponent = x * x / 2
        return exponent.hypgeom_u(0.5, 0.5) * (-exponent).exp() / (2 * arb.const_sqrt_pi())
    return (x / arb(2).sqrt()).erfc() / 2
