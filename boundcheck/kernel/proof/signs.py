"""The signs that are plain to see: of products whose factors have known signs, and of short sums of facts."""

from collections.abc import Iterator
from typing import NamedTuple, cast

from flint import fmpq

from boundcheck.kernel.gram.algebra import Coefficient, Form, Ratio, Symbol
from boundcheck.kernel.gram.model import Model

_MOST_TERMS_OF_A_SUM = 4


class Sign(NamedTuple):
    side: int
    """The number times this is at least 0."""
    strict: bool


def sign_of(model: Model, number: Coefficient) -> Sign | None:
    """None unless it is plain, and no factor of the denominator can be 0."""
    if isinstance(number, fmpq):
        return Sign(-1 if number < 0 else 1, number != 0)
    found, unknown = _of_the_factors(model, number)
    if unknown and number.bottom.is_one():
        return _of_a_polynomial(model, number)
    return None if unknown else found


def learn(model: Model, number: Ratio, strict: bool) -> None:
    """From the fact that the number is at least 0, or above it."""
    _remember(model, number, Sign(1, strict))
    others, unknown = _of_the_factors(model, number)
    if len(unknown) == 1 and others.strict and unknown[0][1] == 1:
        _remember(model, unknown[0][0], Sign(others.side, strict))


def _remember(model: Model, number: Ratio, sign: Sign) -> None:
    if not number.bottom.is_one():
        return
    lead = number.top.leading_coefficient()
    key = ("sign", monic := number / lead)
    before = cast(Sign | None, model.known.get(key))
    if not (before and before.strict):
        model.known[key] = Sign(sign.side * (1 if lead > 0 else -1), sign.strict)
    if number.top.total_degree() == 1:
        fact = (number * sign.side, sign.strict)
        if len(number.top) > 1 and fact not in model.noted("linear facts", tuple):
            model.note("linear facts", fact)
        # A parameter that is at least a positive number is positive.
        gap = cast(Ratio, monic).top.coeffs()[-1]
        if len(number.symbols) == 1 and len(number.top) == 2 and sign.side * lead > 0 and gap < 0:
            model.known["sign", monic - gap] = Sign(1, True)


def _of_the_factors(model: Model, number: Ratio) -> tuple[Sign, list[tuple[Ratio, int]]]:
    """The sign of the product of the factors that have one, and the other factors."""
    constant, factors = number.factors()
    side, strict, unknown = -1 if constant < 0 else 1, True, []
    for factor, power in factors:
        sign = _of_a_polynomial(model, factor)
        if sign and (sign.strict or power > 0):
            side, strict = side * sign.side ** abs(power), strict and sign.strict
        elif power > 0 and power % 2 == 0:
            strict = False
        else:
            unknown.append((factor, power))
    return Sign(side, strict), unknown


def _of_a_polynomial(model: Model, number: Ratio) -> Sign | None:
    lead = number.top.leading_coefficient()
    known = cast(Sign | None, model.known.get(("sign", number / lead)))
    best = known and Sign(known.side * (1 if lead > 0 else -1), known.strict)
    for chosen in _short_sums(model, number):
        rest = sum((fact for fact, _ in chosen), cast(Coefficient, fmpq(0)))
        for side in (1, -1):
            if best and best.strict:
                return best
            if (strict := _has_no_negative_term(model, number * side - rest)) is not None:
                best = Sign(side, strict or any(is_strict for _, is_strict in chosen))
    return best


def _short_sums(model: Model, number: Ratio) -> Iterator[tuple[tuple[Ratio, bool], ...]]:
    """No fact, and then one or two linear facts that are linked to the number."""
    yield ()
    if number.top.total_degree() == 1 and 1 < len(number.top) <= _MOST_TERMS_OF_A_SUM:
        noted = cast("tuple[tuple[Ratio, bool], ...]", model.noted("linear facts", tuple))
        for first in (fact for fact in noted if set(fact[0].symbols) & set(number.symbols)):
            yield (first,)
            linked = set(first[0].symbols) ^ set(number.symbols)
            model.spend(len(noted))
            yield from ((first, second) for second in noted if linked and linked >= set(second[0].symbols))


def _has_no_negative_term(model: Model, polynomial: Coefficient) -> bool | None:
    """None if it may have one. Otherwise whether one is positive."""
    if isinstance(polynomial, fmpq):
        return None if polynomial < 0 else polynomial > 0
    if min(polynomial.top.coeffs()) < 0:
        return None
    strict = False
    for _, powers in polynomial.monomials():
        signs = [(_of_a_parameter(model, parameter), power) for parameter, power in powers.items()]
        if any(power % 2 and not (sign and sign.side > 0) for sign, power in signs):
            return None
        strict = strict or all(sign and sign.strict for sign, _ in signs)
    return strict


def _of_a_parameter(model: Model, parameter: Symbol) -> Sign | None:
    return cast(Sign | None, model.known.get(("sign", model.variable(parameter))))


def is_whole(model: Model, number: Form) -> bool:
    value = number.coefficient
    if isinstance(value, Ratio):
        return (
            value.bottom.is_one()
            and all(each.q == 1 for each in value.top.coeffs())
            and all(("whole", parameter) in model.known for parameter in value.symbols)
        )
    return value is not None and value.q == 1
