"""Roots, powers, exp, log, Phi, pi and floor, as symbols with the facts that define them."""

from collections.abc import Iterator
from functools import reduce
from operator import mul
from typing import Literal, TypeAlias, cast

from flint import fmpq

from boundcheck.kernel.gram.algebra import Coefficient, Form, Ratio, Symbol
from boundcheck.kernel.gram.model import Fact, Model
from boundcheck.kernel.gram.names import text, wrapped
from boundcheck.kernel.proof.notation import BadProofError
from boundcheck.kernel.proof.signs import is_whole, sign_of

ONE = Form.of(1)
ScalarFunction: TypeAlias = Literal["exp", "log", "Phi", "pi"] | int
"""A whole number is the degree of a root. `pi` ignores its argument. The others are strictly increasing."""


def applied(model: Model, function: ScalarFunction, argument: Form) -> Form:
    """A symbol for the value, with no facts. The caller has shown that there is one."""
    inner = text(argument)
    if isinstance(function, int):
        name = f"sqrt({inner})" if function == 2 else f"{wrapped(inner)}^(1/{function})"
        value = model.number(("root", function), name, argument)
    else:
        value = model.number((function,), "pi" if function == "pi" else f"{function}({inner})", argument)
    (symbol,) = value.parameters | value.symbols
    model.known["applied", symbol] = function, argument.coefficient
    return value


def meaning(model: Model, parameter: Symbol) -> tuple[ScalarFunction, Coefficient] | None:
    return cast(tuple[ScalarFunction, Coefficient] | None, model.known.get(("applied", parameter)))


def slope(model: Model, purpose: str, *numbers: Form) -> Form:
    """Some number that is not negative, for one fact about these parameters."""
    value = model.number(
        ("the slope of", purpose), f"slope({purpose}, {', '.join(map(text, numbers))})", *numbers
    )
    model.assume(f"{text(value)} >= 0", value)
    model.note("slopes", *value.parameters)
    return value


def increasing(model: Model, first: Form, second: Form) -> str:
    """Two values of one function differ by a multiple of what their arguments do."""
    found = [
        meaning(model, parameter)
        for value in (first, second)
        for parameter in value.parameters
        if value == Form.of(model.variable(parameter))
    ]
    if len(found) != 2 or not (found[0] and found[1]) or found[0][0] != found[1][0]:
        raise BadProofError(f"{text(first)[:80]} and {text(second)[:80]} are not two values of one function")
    rate = slope(model, "increasing", first, second)
    model.assume(f"{text(rate)} > 0", rate, ">")
    name = f"{text(first)} against {text(second)}"
    return model.assume(name, first - second - rate * (found[0][1] - found[1][1]), "==")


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
    name = text(value := applied(model, degree, base))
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
            value = applied(model, "exp", term)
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
    value = Form() if number == ONE else applied(model, "log", number)
    model.once(("log", number), lambda: model.note("logarithms", (number, value)))
    if value and model.is_plain(Fact(number - 1)):
        model.assume(
            f"the sign of {text(value)}", value, ">" if model.is_plain(Fact(number - 1, ">")) else ">="
        )
    return value


def normal_cdf(model: Model, number: Form) -> Form:
    if not number:
        return ONE / 2
    value = applied(model, "Phi", number)
    model.assume(f"{text(value)} > 0", value, ">")
    model.assume(f"{text(value)} < 1", 1 - value, ">")
    model.known["Phi", number] = value
    if mirrored := cast(Form | None, model.known.get(("Phi", -number))):
        model.assume(f"the symmetry of {text(value)}", value + mirrored - 1, "==")
    return value


def pi(model: Model) -> Form:
    value = applied(model, "pi", Form())
    model.assume("pi > 3", value - 3, ">")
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
