"""Rationals on a chosen side of an exact real."""

from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from fractions import Fraction

from flint import fmpq

from boundcheck.kernel import reals

_DIGITS = 13


def directed(value: Fraction, digits: int, upward: bool) -> Decimal:
    """To this many significant digits."""
    context = Context(prec=digits, rounding=ROUND_CEILING if upward else ROUND_FLOOR)
    return context.divide(Decimal(value.numerator), Decimal(value.denominator))


def rational_above(value: reals.Real) -> fmpq:
    """A finite value itself if it is rational, or else a decimal just above it."""
    if isinstance(value, fmpq | int):
        return fmpq(value)
    if isinstance(value, reals.Missing) or not value.high.is_finite():
        raise ArithmeticError("the value has no finite upper bound")
    return reals.rational(Fraction(directed(reals.fraction(value.high), _DIGITS, upward=True)))


def rational_below(value: reals.Real) -> fmpq:
    return -rational_above(-value)
