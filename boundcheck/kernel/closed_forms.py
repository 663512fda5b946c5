"""Irrational numbers that remember what they are, so that `log(4) / log(2)` is exactly 2.

Each is also an ordinary interval. Where no rule below applies, the result is only that.
"""

import math
from fractions import Fraction
from typing import Literal

from flint import fmpq

from boundcheck.kernel import reals
from boundcheck.kernel.reals import ONE, ZERO, Interval, Real

_LARGEST_DEGREE, _MOST_BITS = 64, 4096
ClosedKind = Literal["root", "log", "exp"]


class Closed(Interval):
    """factor * argument^(1 / degree), factor * log(argument) or factor * exp(argument)."""

    __slots__ = ("argument", "degree", "factor", "form")

    def __init__(self, value: Interval, form: ClosedKind, factor: fmpq, argument: fmpq, degree: int) -> None:
        super().__init__(value.low, value.high)
        self.form, self.factor, self.argument, self.degree = form, factor, argument, degree


def _closed(value: Real, form: ClosedKind, factor: fmpq, argument: fmpq, degree: int = 1) -> Real:
    """`value` encloses the number that the other arguments describe."""
    if not isinstance(value, Interval) or max(argument.height_bits(), factor.height_bits()) > _MOST_BITS:
        return value
    if form == "root" and (root := reals.exact_root(argument, degree)) is not None:
        return factor * root
    if not factor or (form, argument) in (("exp", ZERO), ("log", ONE)):
        return factor * (form == "exp")
    return Closed(value, form, factor, argument, degree)


def _is_short(base: fmpq, exponent: int) -> bool:
    return base.height_bits() * abs(exponent) <= _MOST_BITS


def multiply(left: Real, right: Real) -> Real:
    product = left * right
    if isinstance(right, Closed) and not isinstance(left, Closed):
        left, right = right, left
    if not isinstance(left, Closed):
        return product
    if isinstance(right, fmpq):
        return _closed(product, left.form, left.factor * right, left.argument, left.degree)
    if not isinstance(right, Closed) or left.form != right.form or left.form == "log":
        return product
    if left.form == "exp":
        return _closed(product, "exp", left.factor * right.factor, left.argument + right.argument)
    degree = math.lcm(left.degree, right.degree)
    if degree > _LARGEST_DEGREE:
        return product
    argument = left.argument ** (degree // left.degree) * right.argument ** (degree // right.degree)
    return _closed(product, "root", left.factor * right.factor, argument, degree)


def divide(left: Real, right: Real) -> Real:
    if not isinstance(left, Closed) and not isinstance(right, Closed):
        return reals.divide(left, right)
    if isinstance(left, Closed) and isinstance(right, Closed) and left.form == right.form == "log":
        exponent = _exponent(left.argument, right.argument)
        return reals.divide(left, right) if exponent is None else exponent * left.factor / right.factor
    return multiply(left, power(right, -ONE))


def _exponent(number: fmpq, base: fmpq) -> fmpq | None:
    """The rational power of the base that is the number. A float only suggests it."""
    ratio = reals.to_float(reals.divide(reals.log(number), reals.log(base)))
    if not math.isfinite(ratio):
        return None
    guess = reals.rational(Fraction(ratio).limit_denominator(_LARGEST_DEGREE))
    top, bottom = int(guess.p), int(guess.q)
    is_short = abs(top) * (base.height_bits() - 1) <= bottom * number.height_bits()
    return guess if is_short and number**bottom == base**top else None


def add(left: Real, right: Real) -> Real:
    if not isinstance(left, Closed) or not isinstance(right, Closed):
        return right if reals.is_false(left) else left if reals.is_false(right) else left + right
    if left.form == right.form and isinstance(ratio := divide(left, right), fmpq):
        return multiply(right, ratio + 1)
    if left.form == right.form == "log" and all(
        each.factor.q == 1 and _is_short(each.argument, int(each.factor)) for each in (left, right)
    ):
        product = left.argument ** int(left.factor) * right.argument ** int(right.factor)
        return _closed(left + right, "log", ONE, product)
    return left + right


def subtract(left: Real, right: Real) -> Real:
    return add(left, multiply(right, -ONE)) if isinstance(right, Closed) else add(left, -right)


def power(base: Real, exponent: Real) -> Real:
    value = reals.power(base, exponent)
    if not isinstance(value, Interval) or not isinstance(exponent, fmpq):
        return value
    top, bottom = int(exponent.p), int(exponent.q)
    if isinstance(base, fmpq) and 1 < bottom <= _LARGEST_DEGREE and _is_short(base, top):
        return _closed(value, "root", ONE, base**top, bottom)
    if not isinstance(base, Closed) or base.form == "log" or not _is_short(base.factor, top):
        return value
    if base.form == "exp":
        is_plain = bottom == 1 or base.factor == 1
        return _closed(value, "exp", base.factor**top, base.argument * exponent) if is_plain else value
    radicand = abs(base.factor) ** base.degree * base.argument
    if bottom * base.degree > _LARGEST_DEGREE or not _is_short(radicand, top):
        return value
    # A negative base has only whole powers, or `value` would be missing.
    sign = -ONE if base.factor < 0 and top % 2 else ONE
    return _closed(value, "root", sign, radicand**top, bottom * base.degree)


def sqrt(number: Real) -> Real:
    value = reals.sqrt(number)
    if isinstance(number, fmpq):
        return _closed(value, "root", ONE, number, 2)
    return power(number, fmpq(1, 2)) if isinstance(number, Closed) and number.low > 0 else value


def log(number: Real) -> Real:
    value = reals.log(number)
    if isinstance(number, fmpq):
        return _closed(value, "log", ONE, number)
    if not isinstance(number, Closed) or number.form == "log" or number.factor < 0:
        return value
    if number.form == "exp":
        return number.argument if number.factor == 1 else value
    return _closed(value, "log", fmpq(1, number.degree), number.factor**number.degree * number.argument)


def exp(number: Real) -> Real:
    if isinstance(number, Closed) and number.form == "log":
        return power(number.argument, number.factor)
    value = reals.exp(number)
    return _closed(value, "exp", ONE, number) if isinstance(number, fmpq) else value


def less(left: Real, right: Real) -> Real:
    truth = reals.less(left, right)
    return (
        reals.less(subtract(left, right), 0) if truth is reals.MAYBE and _both_closed(left, right) else truth
    )


def _both_closed(left: Real, right: Real) -> bool:
    return isinstance(left, Closed) and isinstance(right, Closed)
