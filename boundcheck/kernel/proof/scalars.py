"""Roots, powers, exp, log and floor, as symbols with the facts that define them."""

from collections.abc import Iterator
from functools import reduce
from operator import mul
from typing import cast

from flint import fmpq

from boundcheck.kernel.gram.algebra import Coefficient, Form, Ratio
from boundcheck.kernel.gram.model import Fact, Model
from boundcheck.kernel.gram.names import text, wrapped
from boundcheck.kernel.proof.signs import is_whole, sign_of

ONE = Form.of(1)


def product(factors: Iterator[Form] | list[Form]) -> Form:
    return reduce(mul, factors, ONE)


def _whole_power(model: Model, base: Form, exponent: int) -> Form:
    return base**exponent if exponent >= 0 else model.divide(ONE, base**-exponent)


def root(model: Model, base: Form, degree: int) -> Form:
    if base.coefficient is None and degree == 2:
        return model.sqrt(base)
    model.require(Fact(base), "a root")
    if not base:
        return base
    roots = []
    for factor, exponent in _positive_factors(model, base):
        share = fmpq(exponent, degree)
        whole, rest = int(share.floor()), share - share.floor()
        roots.append(_whole_power(model, factor, whole))
        if rest:
            roots.append(_plain_root(model, factor, int(rest.q)) ** int(rest.p))
    return product(roots)


def _positive_factors(model: Model, base: Form) -> list[tuple[Form, int]]:
    """Factors that are not negative, with their exponents. The base alone, if their signs are not plain."""
    value = base.coefficient
    if value is None:
        return [(base, 1)]
    constant, factors = value.factors() if isinstance(value, Ratio) else (value, [])
    found = []
    for factor, exponent in factors:
        if not (sign := sign_of(model, factor)):
            return [(base, 1)]
        constant *= sign.side ** abs(exponent)
        found.append((Form.of(factor * sign.side), exponent))
    if constant < 0:
        return [(base, 1)]
    if constant.height_bits() > 64:
        return [*found, (Form.of(constant), 1)]
    primes = [*constant.p.factor(), *((prime, -count) for prime, count in constant.q.factor())]
    return found + [(Form.of(int(prime)), int(count)) for prime, count in primes]


def _plain_root(model: Model, base: Form, degree: int) -> Form:
    name = f"sqrt({text(base)})" if degree == 2 else f"{wrapped(text(base))}^(1/{degree})"
    value = model.number(("root", degree), name, base)
    model.assume(f"the sign of {name}", value, ">" if model.is_plain(Fact(base, ">")) else ">=")
    model.assume(f"the meaning of {name}", value**degree - base, "==")
    return value


def power(model: Model, base: Form, exponent: Form) -> Form:
    if (constant := exponent.constant) is not None:
        return _whole_power(
            model, root(model, base, int(constant.q)) if constant.q > 1 else base, int(constant.p)
        )
    if is_whole(model, exponent):
        polynomial = cast(Ratio, exponent.coefficient)
        few = sum(int(c) for c, powers in polynomial.monomials() if not powers)
        for peeled in (few, 0) if few >= 0 or model.is_plain(Fact(base, ">")) else (0,):
            if model.is_plain(Fact(exponent - peeled)):
                name = f"{wrapped(text(base))}^{wrapped(text(exponent - peeled))}"
                repeated = model.number(("power",), name, base, exponent - peeled)
                state_bounds(model, repeated, product_bounds(model, base))
                return repeated * _whole_power(model, base, peeled)
    return exp(model, exponent * log(model, base))


def product_bounds(model: Model, factor: Form) -> list[str]:
    """What is true of any product of such factors."""
    if not model.shows(Fact(factor)):
        return []
    tests = {"above 0": Fact(factor, ">"), "at least 1": Fact(factor - 1), "at most 1": Fact(1 - factor)}
    return ["at least 0", *(name for name, fact in tests.items() if model.shows(fact))]


def state_bounds(model: Model, value: Form, bounds: list[str]) -> None:
    forms = {"at least 0": value, "above 0": value, "at least 1": value - 1, "at most 1": 1 - value}
    for bound in bounds:
        model.assume(f"{text(value)} is {bound}", forms[bound], ">" if bound == "above 0" else ">=")


def exp(model: Model, number: Form) -> Form:
    """A product with one factor for each term, so that exp(a + b) is exp(a) * exp(b)."""
    factors = []
    for monomial, coefficient in number.terms.items():
        for size, rest in terms_of(model, coefficient):
            is_inverse = size < 0 and not monomial
            term = Form([(monomial, rest * (-size if is_inverse else size))])
            value = model.number(("exp",), f"exp({text(term)})", term)
            model.assume(f"{text(value)} > 0", value, ">")
            factors.append(model.divide(ONE, value) if is_inverse else value)
    value = product(factors)
    model.once(("exp", number), lambda: model.note("exponentials", (number, value)))
    return value


def terms_of(model: Model, number: Coefficient) -> Iterator[tuple[fmpq, Coefficient]]:
    """The number as a sum of constants times monomials over its denominator."""
    if isinstance(number, fmpq):
        yield number, fmpq(1)
        return
    for size, powers in number.monomials():
        variables = (model.variable(parameter) for parameter, count in powers.items() for _ in range(count))
        yield size, reduce(mul, variables, number.over(number.top**0, number.bottom))


def log(model: Model, number: Form) -> Form:
    model.require(Fact(number, ">"), "a logarithm")
    value = Form() if number == ONE else model.number(("log",), f"log({text(number)})", number)
    model.once(("log", number), lambda: model.note("logarithms", (number, value)))
    if value and model.is_plain(Fact(number - 1)):
        model.assume(
            f"the sign of {text(value)}", value, ">" if model.is_plain(Fact(number - 1, ">")) else ">="
        )
    return value


def floor(model: Model, number: Form) -> Form:
    if number.constant is not None:
        return Form.of(int(number.constant.floor()))
    if is_whole(model, number):
        return number
    value = model.number(("floor",), f"floor({text(number)})", number)
    model.known.update({("whole", parameter): True for parameter in value.parameters})
    model.assume(f"{text(value)} rounds down", number - value)
    model.assume(f"{text(value)} rounds by less than 1", value + 1 - number, ">")
    return value
