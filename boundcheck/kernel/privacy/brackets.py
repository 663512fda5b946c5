"""Rigorous brackets: a lower end from concrete neighbours, an upper end from a dominating pair."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple, TypeAlias

import numpy as np
from flint import arb, ctx, fmpq

from boundcheck.kernel import reals
from boundcheck.kernel.privacy import cells, renyi, single
from boundcheck.kernel.privacy.bounds import Event, not_negative, upper_end
from boundcheck.kernel.privacy.convolution import Concrete, Dominating
from boundcheck.kernel.privacy.mechanisms import Mechanism
from boundcheck.kernel.privacy.model import Model, Neighbours, NoValueError, Reader
from boundcheck.kernel.privacy.pairs import (
    Gaussian,
    Laplace,
    Largest,
    Mixture,
    Pair,
    Reversed,
    Symmetrised,
    Triangle,
    ball,
)

_CELLS = (512, 2048, 8192)
_MANY_TIMES = 2**27
_NUMERICAL_BITS, _MOST_NUMERICAL_BITS, _CELL_BITS = 128, 512, 256
_MOST_GUARD_BITS = 8192
# What the convolutions can represent. Outside it the bounds come from closed forms and Renyi divergences.
_SMALLEST_DELTA, _MOST_TIMES, _LARGEST_SHIFT, _SMALLEST_LOSS = 1e-160, 10**15, 1e5, 1e-25
_ORDERS = [1 + 2 ** (power / 2) for power in range(-30, 60)]


Guesser: TypeAlias = Callable[[str, Mechanism, float], tuple[float, float]]
"""Roughly the two ends of a measure at an argument. A wrong guess can only widen a bracket."""


class Separation(NamedTuple):
    """What shows the low end of a bracket."""

    measure: str
    argument: arb
    low: arb
    model: Model
    neighbours: Neighbours
    event: Event | None


class Bracket(NamedTuple):
    value: reals.Real
    separation: Separation | None = None


class _Query(NamedTuple):
    measure: str
    mechanism: Mechanism
    guesser: Guesser
    argument: arb
    level: int
    bits: int
    """The precision that closed forms should reach."""
    delta: float
    """Roughly the delta involved, which says how much of the tail matters."""

    def lower(self, event: Event) -> arb:
        return event.delta(self.argument) if self.measure == "dp_delta" else event.epsilon(self.argument)


def bracket(
    measure: str, mechanism: Mechanism, argument: reals.Real | None, level: int, guesser: Guesser
) -> Bracket:
    """Encloses the true value. Numerical ends tighten with `level`, closed forms with flint's precision."""
    assert argument is not None
    try:
        most_private, least_private = mechanism.model(Reader("low")), mechanism.model(Reader("high"))
        _check_argument(measure, argument)
    except NoValueError as error:
        return Bracket(error.missing)
    assert not isinstance(argument, reals.Missing)
    if _is_zero(measure, least_private, argument):
        return Bracket(reals.ZERO)
    bits = ctx.prec
    guess = guesser(measure, mechanism, reals.to_float(argument))[0] if measure == "dp_delta" else 0.0
    with ctx.workprec(bits + _guard_bits(least_private, argument)):
        small, large = reals.ends(argument)
        # Renyi divergence grows with the order; epsilon and delta fall as the other grows.
        for_low, for_high = (small, large) if measure == "renyi" else (large, small)
        delta = float(small) if measure == "dp_epsilon" else guess
        query = _Query(measure, mechanism, guesser, for_low, level, bits, delta)
        low, neighbours, event = _lower(most_private, query)
        high = _upper(least_private, query._replace(argument=for_high))
    return Bracket(
        reals.between(low, high),
        neighbours and Separation(measure, for_low, low, most_private, neighbours, event),
    )


def _check_argument(measure: str, argument: reals.Real) -> None:
    valid, reason = {
        "dp_epsilon": (
            reals.less_equal(0, argument) * reals.less_equal(argument, 1),
            "delta is not between 0 and 1",
        ),
        "dp_delta": (reals.less_equal(0, argument), "epsilon is negative"),
        "renyi": (reals.less(1, argument), "the order is not above 1"),
    }[measure]
    if isinstance(valid, reals.Missing):
        raise NoValueError(valid)
    if not reals.is_true(valid):
        raise NoValueError(reals.undefined(reason) if reals.is_false(valid) else reals.UNKNOWN)


def _is_zero(measure: str, model: Model, argument: fmpq | reals.Interval) -> bool:
    if not (model.concrete and model.times):
        return True
    if measure == "dp_epsilon":
        # Unless some release samples the record, the outputs are alike.
        pair = model.concrete[0].pair
        sampled = min(1, model.times * pair.rate) if isinstance(pair, Mixture) else 1
        return reals.is_true(reals.less_equal(reals.rational(sampled), argument))
    pair = model.dominating[0]
    largest_loss = reals.rational(model.times * pair.shift) if isinstance(pair, Laplace) else reals.INFINITY
    return measure == "dp_delta" and reals.is_true(reals.less_equal(largest_loss, argument))


def _guard_bits(model: Model, argument: fmpq | reals.Interval) -> int:
    """Extra precision for what cancels when a parameter is far from 1."""
    pair = model.concrete[0].pair
    sizes = [ball(value) for value in vars(pair).values()] + [arb(model.times), reals.ends(argument)[0] - 1]
    exponents = (abs(float(abs(size).log())) for size in sizes if size.is_finite() and not size.contains(0))
    return 64 + min(math.ceil(3 * sum(exponents)), _MOST_GUARD_BITS)


def _lower(model: Model, query: _Query) -> tuple[arb, Neighbours | None, Event | None]:
    best: tuple[arb, Neighbours | None, Event | None] = arb(0), None, None
    for neighbours in model.concrete:
        for low, event in _lower_bounds(neighbours.pair, model.times, query):
            if best[1] is None or low > best[0]:
                best = low, neighbours, event
    return best


def _lower_bounds(pair: Pair, times: int, query: _Query) -> list[tuple[arb, Event | None]]:
    if not query.argument.is_finite() and query.measure == "dp_delta":
        return []
    if _is_largest_loss(query):
        if isinstance(pair, Laplace):
            return [((times * ball(pair.shift)).lower(), _laplace_event(pair, times, ball(pair.shift)))]
        return [(arb.pos_inf(), None)]
    if query.measure == "renyi":
        with ctx.workprec(_precision(pair, query)):
            return [(not_negative((times * renyi.lower(pair, query.argument, query.level)).lower()), None)]
    if isinstance(pair, Triangle):
        return []
    events = []
    if isinstance(pair, Gaussian):
        events.append(replace(_single(Gaussian(times * pair.squared_shift), query)[0], kind="sum"))
    elif isinstance(pair, Laplace):
        shift = ball(pair.shift)
        loss = query.argument if query.measure == "dp_delta" else shift + 2 * (-query.argument).log1p()
        events.append(_laplace_event(pair, 1, ((loss + shift) / 2).max(arb(0)).min(shift)))
        events.append(_laplace_event(pair, times, shift))
    else:
        assert isinstance(pair, Mixture | Largest)
        with ctx.workprec(_precision(pair, query) if times > 1 else ctx.prec):
            events.append(_single(pair, query if times == 1 else query._replace(bits=32))[0])
    if times > 1 and not isinstance(pair, Gaussian) and _fits(pair, times):
        total = _concrete(pair, times, _cells(times, query.level), _decades(query.delta))
        find = total.at_epsilon if query.measure == "dp_delta" else total.at_delta
        events.append(find(query.argument))
    return [(query.lower(event), event) for event in events]


def _upper(model: Model, query: _Query) -> arb:
    high = max(_upper_bound(pair, model.times, query) for pair in model.dominating)
    if model.unsampled:
        high = min(high, _upper_bound(model.unsampled, model.times, query))
    return min(high, arb(1)) if query.measure == "dp_delta" else high


def _upper_bound(pair: Pair, times: int, query: _Query) -> arb:
    if _is_largest_loss(query):
        return upper_end(times * ball(pair.shift)) if isinstance(pair, Laplace) else arb.pos_inf()
    if query.measure == "renyi":
        with ctx.workprec(_precision(pair, query)):
            return upper_end(times * renyi.upper(pair, query.argument, query.level))
    if isinstance(pair, Gaussian):
        return _single(Gaussian(times * pair.squared_shift), query)[1]
    assert not isinstance(pair, Triangle | Largest)
    high = _laplace_upper(times * ball(pair.shift), query) if isinstance(pair, Laplace) else arb.pos_inf()
    if times == 1:
        if isinstance(pair, Laplace):
            return high
        # In one release the forward direction is the worse of the two at every eps >= 0.
        return _single(pair if isinstance(pair, Mixture) else pair.mixture, query)[1]
    if _fits(pair, times):
        total = _dominating(pair, times, _cells(times, query.level), _decades(query.delta))
        high = min(high, (total.delta if query.measure == "dp_delta" else total.epsilon)(query.argument))
    if not _fits(pair, times) or query.delta < _SMALLEST_DELTA:
        with ctx.workprec(_precision(pair, query)):
            high = min(high, _from_renyi(pair, times, query))
    return high


def _is_largest_loss(query: _Query) -> bool:
    if query.measure == "renyi":
        return not query.argument.is_finite()
    return query.measure == "dp_epsilon" and query.argument.is_zero()


def _precision(pair: Pair, query: _Query) -> int:
    """Only closed forms gain from more than a fixed precision, apart from the guard bits."""
    if query.measure == "renyi" and isinstance(pair, Gaussian | Laplace):
        return int(ctx.prec)
    return min(int(ctx.prec) - query.bits + _NUMERICAL_BITS, _MOST_NUMERICAL_BITS)


def _single(pair: single.Smooth, query: _Query) -> tuple[Event, arb]:
    solve = single.at_epsilon if query.measure == "dp_delta" else single.at_delta
    return solve(pair, query.argument, query.bits)


def _laplace_event(pair: Laplace, times: int, x: arb) -> Event:
    """That each of the first `times` outputs exceeds x, for x between 0 and the shift."""
    first, second = 1 - (x - ball(pair.shift)).exp() / 2, (-x).exp() / 2
    return Event("every" if times > 1 else "first", x, (first**times).lower(), (second**times).upper())


def _laplace_upper(shift: arb, query: _Query) -> arb:
    """Exact for one release. Several are dominated by one whose shift is their sum."""
    if query.measure == "dp_delta":
        return max(arb(0), upper_end(-((query.argument - shift) / 2).expm1()))
    return max(arb(0), upper_end(shift + 2 * (-query.argument).log1p()))


def _from_renyi(pair: Pair, times: int, query: _Query) -> arb:
    """The Chernoff bound, at the order that floats find best."""

    def bound(order: float, divergence: arb) -> arb:
        if query.measure == "dp_delta":
            return upper_end(((arb(order) - 1) * (divergence - query.argument)).exp())
        return upper_end(divergence - query.argument.log() / (arb(order) - 1))

    best = min(
        _ORDERS, key=lambda order: bound(order, arb(query.guesser("renyi", query.mechanism, order)[1]))
    )
    return bound(best, times * renyi.upper(pair, arb(best), 0))


def _fits(pair: Laplace | Mixture | Reversed | Symmetrised | Largest, times: int) -> bool:
    base = pair.mixture if isinstance(pair, Reversed | Symmetrised) else pair
    rate = base.rate if isinstance(base, Mixture) else 1
    return times <= _MOST_TIMES and base.shift < _LARGEST_SHIFT and rate * min(base.shift, 1) > _SMALLEST_LOSS


def _cells(times: int, level: int) -> int:
    """Rounding grows with cells * times, so over very many releases the finest grid gains nothing."""
    return _CELLS[level if times < _MANY_TIMES else min(level, 1)]


def _decades(delta: float) -> int:
    return math.ceil(-math.log10(max(delta, _SMALLEST_DELTA)))


def _truncation(times: int, count: int, decades: int) -> tuple[float, float]:
    """The tail mass that may be given up at each step, and the standard deviations that hold the rest."""
    negligible = 10.0**-decades / count**2
    return negligible, max(cells.LEFT_DEPTH, math.sqrt(2 * (math.log(times) - math.log(negligible))))


@lru_cache(maxsize=32)
def _concrete(pair: Laplace | Mixture | Largest, times: int, count: int, decades: int) -> Concrete:
    negligible, depth = _truncation(times, count, decades)
    with ctx.workprec(_CELL_BITS), np.errstate(under="ignore"):
        return Concrete.of(cells.merged(pair, count, depth)).power(times, count, negligible)


@lru_cache(maxsize=32)
def _dominating(
    pair: Laplace | Mixture | Reversed | Symmetrised, times: int, count: int, decades: int
) -> Dominating:
    negligible, depth = _truncation(times, count, decades)
    with ctx.workprec(_CELL_BITS), np.errstate(under="ignore"):
        return Dominating.of(*cells.spread(pair, count, depth)).power(times, count, negligible)
