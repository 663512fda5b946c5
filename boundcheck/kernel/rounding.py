"""Rationals on a chosen side of an exact real."""

from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from fractions import Fraction

from flint import arb, ctx, fmpq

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


def middle_and_error(value: reals.Real) -> tuple[fmpq, fmpq]:
    """A rational, and how far the value may be from it. Raises OverflowError if it has no moderate bound."""
    if isinstance(value, fmpq | int):
        return fmpq(value), reals.ZERO
    # Moving a tiny end outward spares its rational a vast number of digits.
    tiny = arb(2) ** (-8 * ctx.prec)
    if isinstance(value, reals.Missing) or not (abs(value.low) < 1 / tiny and abs(value.high) < 1 / tiny):
        raise OverflowError
    low = value.low if abs(value.low) > tiny else arb(0) if value.low >= 0 else -tiny
    high = value.high if abs(value.high) > tiny else tiny
    return (low.fmpq() + high.fmpq()) / 2, (high.fmpq() - low.fmpq()) / 2
