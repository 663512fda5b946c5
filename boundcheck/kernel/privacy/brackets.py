"""Rigorous brackets: a low end from concrete neighbours, a high end from a dominating pair."""

import math
from collections.abc import Callable
from typing import NamedTuple, TypeAlias

from flint import arb, ctx, fmpq

from boundcheck.kernel import reals
from boundcheck.kernel.privacy.bounds import Question, ThresholdEvent, ball, not_negative, upper_end
from boundcheck.kernel.privacy.mechanisms import Mechanism
from boundcheck.kernel.privacy.pairs import AttainedPair, DominatingPair
from boundcheck.kernel.privacy.reduction import Neighbours, NoValueError, ParameterReader, Reduction

_MOST_GUARD_BITS = 8192

Guesser: TypeAlias = Callable[[str, Mechanism, float], tuple[float, float]]
"""Roughly the two ends of a measure at an argument. A wrong guess can only widen a bracket."""


class Separation(NamedTuple):
    """What shows the low end of a bracket."""

    measure: str
    argument: arb
    low: arb
    reduction: Reduction
    neighbours: Neighbours
    event: ThresholdEvent | None


class Bracket(NamedTuple):
    value: reals.Real
    separation: Separation | None = None


def bracket(
    measure: str, mechanism: Mechanism, argument: reals.Real | None, level: int, guesser: Guesser
) -> Bracket:
    """Encloses the true value. Numerical ends tighten with `level`, closed forms with flint's precision."""
    assert argument is not None
    try:
        most_private = mechanism.reduced(ParameterReader("low"))
        least_private = mechanism.reduced(ParameterReader("high"))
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
        delta = float(small) if measure == "dp_epsilon" else guess if 0 <= guess <= 1 else 0.0
        question = Question(
            measure, for_low, level, bits, delta, lambda at: guesser("renyi", mechanism, at)[1]
        )
        separations = (
            Separation(measure, for_low, low, most_private, neighbours, event)
            for neighbours in most_private.attained
            for low, event in _lower(neighbours.pair, most_private.times, question)
        )
        best = max(separations, key=lambda each: each.low, default=None)
        high = _least_upper(least_private, question._replace(argument=for_high))
    return Bracket(reals.between(best.low if best else arb(0), high), best)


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


def _is_zero(measure: str, reduction: Reduction, argument: fmpq | reals.Interval) -> bool:
    if not (reduction.attained and reduction.times):
        return True
    if measure == "dp_epsilon":
        # Unless some release depends on the record, the outputs are alike.
        enough = min(1, reduction.times * max(pair.exposure() for pair in reduction.dominating))
        return reals.is_true(reals.less_equal(reals.rational(enough), argument))
    loss = max(pair.largest_loss() for pair in reduction.dominating)
    total = reals.INFINITY if loss == math.inf else reals.rational(reduction.times * loss)
    return measure == "dp_delta" and reals.is_true(reals.less_equal(total, argument))


def _guard_bits(reduction: Reduction, argument: fmpq | reals.Interval) -> int:
    """Extra precision for what cancels when a parameter is far from 1."""
    pair = reduction.attained[0].pair
    sizes = [ball(value) for value in vars(pair).values()] + [
        arb(reduction.times),
        reals.ends(argument)[0] - 1,
    ]
    exponents = (abs(float(abs(size).log())) for size in sizes if size.is_finite() and not size.contains(0))
    return 64 + min(math.ceil(3 * sum(exponents)), _MOST_GUARD_BITS)


def _lower(pair: AttainedPair, times: int, question: Question) -> list[tuple[arb, ThresholdEvent | None]]:
    if question.wants_delta and not question.argument.is_finite():
        return []
    if _asks_largest_loss(question):
        event = pair.extreme_event(times)
        return [((times * ball(pair.largest_loss())).lower() if event else arb.pos_inf(), event)]
    if question.measure == "renyi":
        with ctx.workprec(ctx.prec if pair.has_closed_renyi else question.numerical_bits()):
            each = pair.renyi_below(question.argument, question.level).lower()
            return [(not_negative((times * each).lower()), None)]
    return [(question.shown_by(event), event) for event in pair.events(times, question)]


def _least_upper(reduction: Reduction, question: Question) -> arb:
    high = max(_upper(pair, reduction.times, question) for pair in reduction.dominating)
    if reduction.unsampled:
        high = min(high, _upper(reduction.unsampled, reduction.times, question))
    return min(high, arb(1)) if question.wants_delta else high


def _upper(pair: DominatingPair, times: int, question: Question) -> arb:
    if _asks_largest_loss(question):
        return upper_end(times * ball(pair.largest_loss()))
    if question.measure == "renyi":
        with ctx.workprec(ctx.prec if pair.has_closed_renyi else question.numerical_bits()):
            return upper_end(times * upper_end(pair.renyi_above(question.argument, question.level)))
    return pair.upper(times, question)


def _asks_largest_loss(question: Question) -> bool:
    if question.measure == "renyi":
        return not question.argument.is_finite()
    return question.measure == "dp_epsilon" and question.argument.is_zero()
