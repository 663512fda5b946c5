"""Rigorous delta and epsilon of one release, where the best event is a threshold.

A threshold is found without rigour and then checked: any threshold gives a lower bound, and one on the
right side of the root gives an upper bound. Both tighten with flint's working precision.
"""

from collections.abc import Callable
from typing import TypeAlias

from flint import arb, ctx

from boundcheck.kernel.privacy.bounds import Event, upper_end
from boundcheck.kernel.privacy.pairs import Gaussian, Largest, Mixture
from boundcheck.kernel.privacy.secant import decreasing_root

Smooth: TypeAlias = Gaussian | Mixture | Largest
_MOST_SQUARINGS = 14


def at_delta(pair: Smooth, delta: arb, bits: int) -> tuple[Event, arb]:
    """The best event at this delta, and an upper bound on epsilon that is not valid for `Largest`."""
    start = _start(pair)
    count = pair.count if isinstance(pair, Largest) else 1
    reach = (pair.means()[0] + (2 * (count / delta).log()).sqrt() + 1).upper()
    tolerance = (reach * arb(2) ** -bits).mid()
    x = decreasing_root(lambda x: _log(_delta_at(pair, x) / delta), start, reach, tolerance)
    if _delta_at(pair, _midpoint(pair)) <= delta:
        return _event(pair, x), arb(0)
    safe = _nudged(x, tolerance, lambda x: x > _midpoint(pair) and _delta_at(pair, x) <= delta)
    return _event(pair, x), arb.pos_inf() if safe is None else upper_end(pair.loss(safe))


def at_epsilon(pair: Smooth, epsilon: arb, bits: int) -> tuple[Event, arb]:
    """The best event at this epsilon, and an upper bound on delta that is not valid for `Largest`."""
    start, width = _start(pair), arb(1)
    for _ in range(_MOST_SQUARINGS):
        if pair.loss((start + width).mid()) > epsilon:
            break
        width *= width + 1
    reach = (start + width).mid()
    x = decreasing_root(lambda x: (epsilon - pair.loss(x)).mid(), start, reach, arb(2) ** -bits)
    tolerance = ((1 + abs(x)) * arb(2) ** -bits).mid()
    safe = _nudged(x, -tolerance, lambda x: not x > _midpoint(pair) or pair.loss(x) <= epsilon)
    if safe is None:
        return _event(pair, x), arb(1)
    return _event(pair, x), upper_end(_delta_at(pair, safe if safe > _midpoint(pair) else _midpoint(pair)))


def _midpoint(pair: Smooth) -> arb:
    first, second = pair.means()
    return (first + second) / 2


def _start(pair: Smooth) -> arb:
    """A threshold at which the loss is not positive."""
    return arb(-1) if isinstance(pair, Largest) else _midpoint(pair).mid()


def _delta_at(pair: Smooth, x: arb) -> arb:
    first, second = pair.tails(x)
    return first - pair.loss(x).exp() * second


def _log(value: arb) -> arb:
    return value.log().mid() if value > 0 else arb(-ctx.prec)


def _event(pair: Smooth, x: arb) -> Event:
    first, second = pair.tails(x)
    return Event("first", x, first.lower(), second.upper())


def _nudged(x: arb, step: arb, is_safe: Callable[[arb], bool]) -> arb | None:
    for _ in range(ctx.prec // 4):
        moved = (x + step).mid()
        if is_safe(moved):
            return moved
        step *= 16
    return None
