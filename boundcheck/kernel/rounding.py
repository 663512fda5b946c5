"""Rationals on a chosen side of an exact real, and simple rationals near one."""

from collections.abc import Iterator
from decimal import Context, Decimal
from fractions import Fraction

import numpy as np
from flint import fmpq

from boundcheck.kernel import reals
from boundcheck.solvers import arrays as ops
from boundcheck.solvers.arrays import Array

_DIGITS = 13
_DENOMINATORS = (1, 2, 4, 5, 10, 16, 32, 100)


def rational_above(value: reals.Real) -> fmpq:
    """A finite value itself if it is rational, or else a decimal just above it."""
    if isinstance(value, fmpq | int):
        return fmpq(value)
    if isinstance(value, reals.Missing) or not value.high.is_finite():
        raise ArithmeticError("the value has no finite upper bound")
    high = reals.fraction(value.high)
    context = Context(prec=_DIGITS, rounding="ROUND_CEILING")
    return reals.rational(Fraction(context.divide(Decimal(high.numerator), Decimal(high.denominator))))


def rational_below(value: reals.Real) -> fmpq:
    return -rational_above(-value)


def up(values: Array) -> Array:
    """Floats as they are, and exact values as rationals that are not below them."""
    return np.asarray(np.frompyfunc(rational_above, 1, 1)(values)) if ops.is_exact(values) else values


def down(values: Array) -> Array:
    return -up(-values)


def height(number: Fraction) -> int:
    """How hard the number is to read. 0 is the easiest, and then 1, -1 and 2."""
    return 2 * (abs(number.numerator) + number.denominator - 1) + (number < 0) if number else 0


def simpler_numbers(number: Fraction) -> Iterator[Fraction]:
    """Numbers of a smaller height, from the simplest to the nearest."""
    sign = -1 if number < 0 else 1
    found = {
        Fraction(0),
        Fraction(1),
        Fraction(-1),
        -number,
        *(sign * Fraction(small) for small in (2, 3, 4, 0.5)),
    }
    for denominator in _DENOMINATORS:
        below = Fraction(number * denominator // 1, denominator)
        found |= {below, below + Fraction(1, denominator), number.limit_denominator(denominator)}
    if number:
        exact = Decimal(number.numerator) / Decimal(number.denominator)
        for digits in (1, 2, 3, 4, 6, 9):
            for rounding in ("ROUND_FLOOR", "ROUND_CEILING"):
                found.add(Fraction(Context(prec=digits, rounding=rounding).plus(exact)))
        if abs(number) < 1:
            whole = abs(1 / number) // 1
            found |= {Fraction(sign, whole), Fraction(sign, whole + 1), Fraction(sign, max(1, whole // 2))}
        found |= {Fraction(number // 2), Fraction(number // 10)}
    yield from sorted(
        (each for each in found if height(each) < height(number)), key=lambda each: (height(each), each)
    )
