"""Rigorous delta, epsilon and power of one release, where the best event is a threshold.

A threshold is found without rigour and then checked: any threshold gives a lower bound, and one on the
right side of the root gives an upper bound. Both tighten with flint's working precision.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable

from flint import arb, ctx

from boundcheck.kernel.privacy.bounds import PrivacyQuestion, ThresholdEvent, upper_end
from boundcheck.kernel.privacy.secant import decreasing_root

_MOST_SQUARINGS = 14
_ROUGH_BITS = 32


class Smooth(ABC):
    """A pair on the line. Upper bounds need a loss that is negative below the midpoint and grows above it."""

    @abstractmethod
    def means(self) -> tuple[arb, arb]: ...

    @abstractmethod
    def tails(self, x: arb) -> tuple[arb, arb]:
        """The two probabilities of an output above x."""

    @abstractmethod
    def loss(self, x: arb) -> arb: ...

    def midpoint(self) -> arb:
        first, second = self.means()
        return (first + second) / 2

    def start(self) -> arb:
        """A threshold at which the loss is not positive."""
        return self.midpoint().mid()

    def reach(self, delta: arb) -> arb:
        """A threshold that an output exceeds with a chance below delta."""
        return (self.means()[0] + (2 * (1 / delta).log()).sqrt() + 1).upper()


def solve(pair: Smooth, question: PrivacyQuestion) -> tuple[ThresholdEvent, arb]:
    """The best event, and an upper bound."""
    if question.wants_power:
        return _at_size(pair, question)
    return (_at_epsilon if question.wants_delta else _at_delta)(pair, question.argument, question.bits)


def first_event(pair: Smooth, times: int, question: PrivacyQuestion) -> ThresholdEvent:
    """The best event on the first release. With more releases it cannot be tight, so a rough one does."""
    if times == 1:
        return solve(pair, question)[0]
    with ctx.workprec(question.numerical_bits()):
        return solve(pair, question._replace(bits=_ROUGH_BITS))[0]


def _at_delta(pair: Smooth, delta: arb, bits: int) -> tuple[ThresholdEvent, arb]:
    start, reach = pair.start(), pair.reach(delta)
    tolerance = (reach * arb(2) ** -bits).mid()
    x = decreasing_root(lambda x: _log(_delta_at(pair, x) / delta), start, reach, tolerance)
    if _delta_at(pair, pair.midpoint()) <= delta:
        return _event(pair, x), arb(0)
    safe = _nudged(x, tolerance, lambda x: x > pair.midpoint() and _delta_at(pair, x) <= delta)
    return _event(pair, x), arb.pos_inf() if safe is None else max(arb(0), upper_end(pair.loss(safe)))


def _at_epsilon(pair: Smooth, epsilon: arb, bits: int) -> tuple[ThresholdEvent, arb]:
    start, width = pair.start(), arb(1)
    for _ in range(_MOST_SQUARINGS):
        if pair.loss((start + width).mid()) > epsilon:
            break
        width *= width + 1
    reach = (start + width).mid()
    x = decreasing_root(lambda x: (epsilon - pair.loss(x)).mid(), start, reach, arb(2) ** -bits)
    tolerance = ((1 + abs(x)) * arb(2) ** -bits).mid()
    safe = _nudged(x, -tolerance, lambda x: not x > pair.midpoint() or pair.loss(x) <= epsilon)
    if safe is None:
        return _event(pair, x), arb(1)
    return _event(pair, x), upper_end(_delta_at(pair, safe if safe > pair.midpoint() else pair.midpoint()))


def _at_size(pair: Smooth, question: PrivacyQuestion) -> tuple[ThresholdEvent, arb]:
    """Over both orders. The upper bound is a tangent, and needs a loss that grows everywhere."""
    size = question.argument
    reach = pair.reach(size.min(1 - size))
    tolerance = (reach * arb(2) ** -question.bits).mid()
    x = decreasing_root(lambda x: _log(pair.tails(x)[1] / size), -reach, reach, tolerance)
    y = decreasing_root(
        lambda y: _log(size / (1 - pair.tails(y)[0]).max(size / 2**32)), -reach, reach, tolerance
    )
    (first, second), (mirror_first, mirror_second) = pair.tails(x), pair.tails(y)
    forward = first + pair.loss(x).exp() * (size - second)
    backward = 1 - mirror_second + (-pair.loss(y)).exp() * (size - 1 + mirror_first)
    best = max(_event(pair, x), _event(pair, y).complement(), key=question.shown_by)
    return best, max(upper_end(forward), upper_end(backward))


def _delta_at(pair: Smooth, x: arb) -> arb:
    first, second = pair.tails(x)
    return first - pair.loss(x).exp() * second


def _log(value: arb) -> arb:
    return value.log().mid() if value > 0 else arb(-ctx.prec)


def _event(pair: Smooth, x: arb) -> ThresholdEvent:
    first, second = pair.tails(x)
    return ThresholdEvent("first", x, first.lower(), second.upper())


def _nudged(x: arb, step: arb, is_safe: Callable[[arb], bool]) -> arb | None:
    for _ in range(ctx.prec // 4):
        moved = (x + step).mid()
        if is_safe(moved):
            return moved
        step *= 16
    return None
