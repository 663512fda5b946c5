"""Rigorous brackets: a low end from concrete neighbours, a high end from a dominating pair."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

from flint import arb, ctx, fmpq

from boundcheck.kernel import reals
from boundcheck.kernel.privacy import concentrated, products
from boundcheck.kernel.privacy.base import OutputPair, Product, Repetition
from boundcheck.kernel.privacy.bounds import PrivacyQuestion, ThresholdEvent, ball, not_negative, upper_end
from boundcheck.kernel.privacy.reduction import Mechanism, Neighbours, NoValueError, ParameterReader, Phase

_MOST_GUARD_BITS = 8192
_QUADRATURE_COST = 6

BracketGuesser: TypeAlias = Callable[[str, Mechanism, float], tuple[float, float]]
"""Roughly the two ends of a measure at an argument. A wrong guess can only widen a bracket."""
RoughEnds: TypeAlias = Callable[[str, float], tuple[float, float]]
Attack: TypeAlias = tuple[tuple[Phase, Neighbours], ...]


class Separation(NamedTuple):
    """What shows that the privacy loss is large: a bracket's low end, or the high end of a `tradeoff`."""

    measure: str
    argument: arb
    """For `zcdp`, the order that shows it."""
    shown: arb
    attack: Attack
    event: ThresholdEvent | None


class Bracket(NamedTuple):
    value: reals.Real
    separation: Separation | None = None


def bracket(
    measure: str, mechanism: Mechanism, argument: reals.Real | None, level: int, guesser: BracketGuesser
) -> Bracket:
    """Encloses the true value. Numerical ends tighten with `level`, closed forms with flint's precision."""
    argument = reals.ZERO if argument is None else argument
    try:
        most_private = mechanism.phases(ParameterReader("low"))
        least_private = mechanism.phases(ParameterReader("high"))
        _check_argument(measure, argument)
    except NoValueError as error:
        return Bracket(error.missing)
    assert not isinstance(argument, reals.Missing)
    return enclose(
        measure,
        most_private,
        least_private,
        argument,
        level + 1,
        lambda name, at: guesser(name, mechanism, at),
    )


def enclose(
    measure: str,
    most_private: Sequence[Phase],
    least_private: Sequence[Phase],
    argument: fmpq | reals.Interval,
    level: int,
    guess: RoughEnds,
) -> Bracket:
    """Here level 0 is rougher than any that a verdict uses."""
    most_private, least_private = (
        [each for each in side if each.attained and each.times] for side in (most_private, least_private)
    )
    if _is_zero(measure, least_private, argument):
        return Bracket(1 - argument if measure == "tradeoff" else reals.ZERO)
    bits = ctx.prec
    rough = guess(measure, reals.to_float(argument))[0] if measure == "dp_delta" else 0.0
    with ctx.workprec(bits + _guard_bits(measure, least_private, argument)):
        small, large = reals.ends(argument)
        # Renyi divergence and power grow with their argument; epsilon and delta fall as the other grows.
        for_low, for_high = (small, large) if measure in ("renyi", "tradeoff") else (large, small)
        delta = {"dp_epsilon": float(small), "tradeoff": float(small.min(1 - large)) / 10 or 1e-9}.get(
            measure, rough
        )
        question = PrivacyQuestion(
            measure, for_low, level, bits, delta if 0 <= delta <= 1 else 0.0, lambda at: guess("renyi", at)[1]
        )
        if measure == "zcdp":
            return _concentrated(most_private, least_private, question)
        best = _best(most_private, question)
        low = best.shown if best else small if question.wants_power else arb(0)
        high = _least_upper(least_private, question._replace(argument=for_high), argument)
        if not question.wants_power:
            return Bracket(reals.between(low, high), best)
        most = (1 - low).upper()
        return Bracket(
            reals.between(not_negative((1 - high).lower()), most), best and best._replace(shown=most)
        )


def _check_argument(measure: str, argument: reals.Real) -> None:
    is_chance = reals.less_equal(0, argument) * reals.less_equal(argument, 1)
    valid, reason = {
        "dp_epsilon": (is_chance, "delta is not between 0 and 1"),
        "dp_delta": (reals.less_equal(0, argument), "epsilon is negative"),
        "renyi": (reals.less(1, argument), "the order is not above 1"),
        "tradeoff": (is_chance, "alpha is not between 0 and 1"),
        "zcdp": (reals.ONE, ""),
    }[measure]
    if isinstance(valid, reals.Missing):
        raise NoValueError(valid)
    if not reals.is_true(valid):
        raise NoValueError(reals.undefined(reason) if reals.is_false(valid) else reals.UNKNOWN)


def _is_zero(measure: str, phases: Sequence[Phase], argument: fmpq | reals.Interval) -> bool:
    """Whether the measure is that of outputs that do not depend on the data."""
    if measure == "dp_epsilon":
        # Unless some release depends on the record, the outputs are alike.
        enough = min(1, sum(each.times * each.dominating[0].exposure() for each in phases))
        return reals.is_true(reals.less_equal(reals.rational(enough), argument))
    return not phases or (measure == "tradeoff" and reals.is_true(argument))


def _guard_bits(measure: str, phases: Sequence[Phase], argument: fmpq | reals.Interval) -> int:
    """Extra precision for what cancels when a parameter is far from 1."""

    def digits(sizes: Sequence[arb]) -> float:
        return sum(abs(float(abs(size).log())) for size in sizes if size.is_finite() and not size.contains(0))

    given = reals.ends(argument)[0]
    own = max(digits([arb(each.times), *map(ball, each.attained[0].pair.sizes())]) for each in phases)
    exponents = own + digits([given - 1, given] if measure == "tradeoff" else [given - 1])
    return 64 + min(math.ceil(3 * exponents), _MOST_GUARD_BITS)


def _best(phases: Sequence[Phase], question: PrivacyQuestion) -> Separation | None:
    """Any choice of neighbours for each phase is an attack, since the queries may change between phases."""
    attacks = (
        tuple((each, each.attained[min(index, len(each.attained) - 1)]) for each in phases)
        for index in range(max((len(each.attained) for each in phases), default=0))
    )
    separations = (
        Separation(question.measure, question.argument, low, attack, event)
        for attack in attacks
        for low, event in products.lower(
            tuple(Repetition(side.pair, each.times) for each, side in attack), question
        )
    )
    return max(separations, key=lambda each: each.shown, default=None)


def _product(phases: Sequence[Phase], pair: Callable[[Phase], OutputPair]) -> Product:
    return tuple(Repetition(pair(each), each.times) for each in phases)


def _least_upper(phases: Sequence[Phase], question: PrivacyQuestion, argument: reals.Real) -> arb:
    high = products.upper(_product(phases, lambda each: each.dominating[0]), question, argument)
    if any(len(each.dominating) > 1 for each in phases):
        # The second direction is nearly always the smaller, which a coarse grid is enough to show.
        backward = _product(phases, lambda each: each.dominating[-1])
        for level in range(question.level + 1):
            other = products.upper(backward, question._replace(level=level), argument)
            if other <= high:
                break
        high = max(high, other)
    if any(each.unsampled for each in phases):
        unsampled = _product(phases, lambda each: each.unsampled or each.dominating[0])
        if all(pair.has_closed_bounds for pair, _ in unsampled):
            high = min(high, products.upper(unsampled, question, argument))
    return min(high, arb(1)) if question.wants_delta or question.wants_power else high


def _concentrated(
    most_private: Sequence[Phase], least_private: Sequence[Phase], question: PrivacyQuestion
) -> Bracket:
    def divergence(order: arb) -> tuple[arb, arb]:
        asked = question._replace(measure="renyi", argument=order)
        best = _best(most_private, asked)
        return best.shown if best else arb(0), _least_upper(least_private, asked, reals.UNKNOWN)

    def beyond(order: arb) -> arb:
        def line(pair: OutputPair | None) -> arb:
            return upper_end(pair.renyi_slope() + pair.renyi_offset() / order) if pair else arb.pos_inf()

        bounds = (
            each.times * min(max(map(line, each.dominating)), line(each.unsampled)) for each in least_private
        )
        return sum(bounds, arb(0))

    steepest = tuple(
        (each, max(each.attained, key=lambda side: side.pair.renyi_slope().lower())) for each in most_private
    )
    limit = sum((each.times * side.pair.renyi_slope() for each, side in steepest), arb(0))
    is_closed = all(each.dominating[0].has_closed_renyi for each in least_private)
    cost = 1 if is_closed else _QUADRATURE_COST
    low, high, order = concentrated.supremum(divergence, beyond, limit, question.level, cost)
    return Bracket(
        reals.between(low, high), Separation("zcdp", order, low, steepest, None) if steepest else None
    )
