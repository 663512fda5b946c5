"""Exact numbers as text."""

from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN, Context, Decimal
from fractions import Fraction

from flint import arb, fmpq

from boundcheck.kernel import reals
from boundcheck.kernel.rounding import directed

MAX_CHARACTERS = 100
_DIGITS = 30
# Beyond these an end is rounded outward, so that every string converts to a Fraction at once.
_HUGE, _TINY = "1e4000", "1e-4000"


def bounds(value: reals.Real) -> tuple[str, str]:
    """[low, high] as fractions, decimals or `inf`, rounded outward where they would be too long."""
    if isinstance(value, reals.Missing):
        return "-inf", "inf"
    if isinstance(value, fmpq) and value.height_bits() <= 4 * MAX_CHARACTERS:
        text = str(value)
        if len(text) <= MAX_CHARACTERS:
            return text, text
    low, high = reals.ends(value)
    return _end(low, upward=False), _end(high, upward=True)


def _end(end: arb, upward: bool) -> str:
    if end < 0:
        magnitude = _end(end.neg(exact=True), not upward)
        return magnitude if magnitude == "0" else f"-{magnitude}"
    if end.is_zero():
        return "0"
    if not end.is_finite():
        return "inf"
    if end > arb(_HUGE):
        return "inf" if upward else _HUGE
    if end < arb(_TINY):
        return _TINY if upward else "0"
    return str(directed(reals.fraction(end), _DIGITS, upward)).lower()


def in_full(number: Fraction) -> str:
    """Text that reads back as exactly this number: a decimal if a short one does, or else a fraction."""
    decimal = Context(prec=_DIGITS).divide(Decimal(number.numerator), Decimal(number.denominator))
    return str(decimal) if Fraction(decimal) == number else str(number)


def brief(value: reals.Real | Fraction | int) -> str:
    """A number for people: a short fraction as it is, anything else to six digits."""
    if isinstance(value, Fraction | int):
        value = reals.rational(value)
    return "undefined" if isinstance(value, reals.Missing) else brief_bounds(bounds(value))


def brief_bounds(side: tuple[str, str], digits: int = 6) -> str:
    """The same, from the strings of `bounds`. A wide enclosure shows both ends, rounded outward."""
    if side[0] == side[1] and len(side[0]) <= 2 * digits + 1:
        return side[0]
    low, high = (_rounded(end, digits) for end in side)
    if low == high:
        return low
    return f"[{_rounded(side[0], digits, ROUND_FLOOR)}, {_rounded(side[1], digits, ROUND_CEILING)}]"


def _rounded(end: str, digits: int, rounding: str = ROUND_HALF_EVEN) -> str:
    if end.endswith("inf"):
        return end
    exact = Fraction(end)
    rounded = Context(digits, rounding).divide(Decimal(exact.numerator), Decimal(exact.denominator))
    return f"{float(rounded):.{digits}g}" if abs(rounded.adjusted()) < 300 else f"{rounded:e}"
