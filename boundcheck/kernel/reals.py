"""Exact real numbers: a rational where possible, else a rigorous interval, else a missing value.

Every function returns an enclosure of the true value. A truth value is a number too: 1, 0, or the
interval [0, 1] when the enclosures cannot tell, so an undecided branch widens a result and never guesses.
The ends of an interval come from Arb's ball arithmetic at flint's working precision. They are kept
apart because a midpoint and radius would lose the low end of a wide privacy bracket.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from typing import Literal, TypeAlias

from flint import arb, ctx, fmpq

ZERO, ONE = fmpq(0), fmpq(1)
_RATIONAL_BITS_PER_BIT_OF_PRECISION = 32
_LARGEST_EXACT_ROOT = 64


@dataclass(frozen=True)
class Missing:
    """No number: the case is `outside` the claim, the value is `undefined`, or it may be (`unknown`)."""

    kind: Literal["outside", "undefined", "unknown"]
    reason: str

    def _absorb(self, other: object) -> Missing:
        if isinstance(other, Missing) and _PRECEDENCE[other.kind] < _PRECEDENCE[self.kind]:
            return other
        return self

    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __truediv__ = __rtruediv__ = _absorb

    def __neg__(self) -> Missing:
        return self


_PRECEDENCE = {"outside": 0, "undefined": 1, "unknown": 2}
UNKNOWN = Missing("unknown", "the enclosures are too wide to tell whether the value exists")


def undefined(reason: str) -> Missing:
    return Missing("undefined", reason)


class Interval:
    """The reals from `low` to `high`, both exact and possibly infinite."""

    __slots__ = ("high", "low")

    def __init__(self, low: arb, high: arb) -> None:
        self.low = low
        self.high = high

    def __repr__(self) -> str:
        return f"Interval({self.low}, {self.high})"

    def __neg__(self) -> Interval:
        return Interval(self.high.neg(exact=True), self.low.neg(exact=True))

    def __add__(self, other: Real | int) -> Real:
        if isinstance(other, Missing):
            return other
        low, high = ends(other)
        return _outward(self.low + low, self.high + high, self, other)

    __radd__ = __add__

    def __sub__(self, other: Real | int) -> Real:
        return self + -other

    def __rsub__(self, other: Real | int) -> Real:
        return -self + other

    def __mul__(self, other: Real | int) -> Real:
        if isinstance(other, Missing):
            return other
        low, high = ends(other)
        if self.low >= 0 and low >= 0:
            return _outward(self.low * low, self.high * high, self, other)
        corners = (self.low * low, self.low * high, self.high * low, self.high * high)
        # Infinities of both signs mean that 0 * inf may lie between the corners.
        if any(each.is_nan() for each in corners) or (INFINITY.high in corners and -INFINITY.high in corners):
            return _indeterminate(self, other)
        return between(min(map(_down, corners)), max(map(_up, corners)))

    __rmul__ = __mul__

    def __truediv__(self, other: Real | int) -> Real:
        return divide(self, other)

    def __rtruediv__(self, other: Real | int) -> Real:
        return divide(other, self)


Real: TypeAlias = fmpq | Interval | Missing
INFINITY = Interval(arb.pos_inf(), arb.pos_inf())
MAYBE = Interval(arb(0), arb(1))


def rational(value: Fraction | int | float) -> fmpq:
    return fmpq(*value.as_integer_ratio())


def fraction(value: fmpq | arb | int) -> Fraction:
    """A rational, or a finite end of an interval, as a Fraction."""
    exact = value.fmpq() if isinstance(value, arb) else fmpq(value)
    return Fraction(int(exact.p), int(exact.q))


def ends(value: fmpq | Interval | int) -> tuple[arb, arb]:
    if isinstance(value, Interval):
        return value.low, value.high
    # fmpq refuses a float, so none can slip into a verdict.
    ball = arb(fmpq(value))
    return ball.lower(), ball.upper()


def between(low: arb, high: arb) -> Real:
    """The enclosure with these exact ends, as a rational if they meet."""
    if low == high and (low.is_zero() or _SMALLEST_RATIONAL < abs(low) < _LARGEST_RATIONAL):
        return low.fmpq()
    return Interval(low, high)


_LARGEST_RATIONAL = arb(2) ** 4096
_SMALLEST_RATIONAL = 1 / _LARGEST_RATIONAL


def enclose(ball: arb) -> Real:
    return UNKNOWN if ball.is_nan() else between(_down(ball), _up(ball))


def _down(ball: arb) -> arb:
    return ball if ball.is_exact() else ball.lower()


def _up(ball: arb) -> arb:
    return ball if ball.is_exact() else ball.upper()


def _outward(low: arb, high: arb, *operands: Real | int) -> Real:
    if low.is_nan() or high.is_nan():
        return _indeterminate(*operands)
    return between(_down(low), _up(high))


def _indeterminate(*operands: Real | int) -> Missing:
    if any(isinstance(operand, Interval) and operand.low != operand.high for operand in operands):
        return UNKNOWN
    return undefined("inf - inf, 0 * inf or inf / inf")


def _missing(first: Real | int, second: Real | int) -> Missing:
    result = first + second
    assert isinstance(result, Missing)
    return result


def to_float(value: Real | int) -> float:
    """A nearby float, for display and for solvers' guesses."""
    if isinstance(value, Missing):
        return float("nan")
    low, high = map(float, ends(value))
    return low if low == high else low / 2 + high / 2


def settle(value: Real) -> Real:
    """Trade a rational that has grown too long for an interval. Higher precision keeps longer ones."""
    if isinstance(value, fmpq) and value.height_bits() > _RATIONAL_BITS_PER_BIT_OF_PRECISION * ctx.prec:
        return Interval(*ends(value))
    return value


def less(left: Real | int, right: Real | int) -> Real:
    if type(left) is fmpq and type(right) is fmpq:
        return ONE if left < right else ZERO
    if isinstance(left, Missing) or isinstance(right, Missing):
        return _missing(left, right)
    if not isinstance(left, Interval) and not isinstance(right, Interval):
        return ONE if fmpq(left) < fmpq(right) else ZERO
    (left_low, left_high), (right_low, right_high) = ends(left), ends(right)
    if left_high < right_low:
        return ONE
    return ZERO if left_low >= right_high else MAYBE


def less_equal(left: Real | int, right: Real | int) -> Real:
    return ONE - less(right, left)


def equal(left: Real | int, right: Real | int) -> Real:
    return less_equal(left, right) * less_equal(right, left)


def is_true(truth: Real) -> bool:
    return isinstance(truth, fmpq) and truth == 1


def is_false(truth: Real) -> bool:
    return isinstance(truth, fmpq) and truth == 0


def hull(first: Real | int, second: Real | int) -> Real:
    if isinstance(first, Missing) or isinstance(second, Missing):
        return UNKNOWN
    if not isinstance(first, Interval) and not isinstance(second, Interval) and first == second:
        return fmpq(first)
    (first_low, first_high), (second_low, second_high) = ends(first), ends(second)
    return between(min(first_low, second_low), max(first_high, second_high))


def where(truth: Real, if_true: Real | int, if_false: Real | int) -> Real:
    if isinstance(truth, Missing):
        return truth
    if isinstance(truth, Interval):
        return hull(if_true, if_false)
    chosen = if_true if truth else if_false
    return fmpq(chosen) if isinstance(chosen, int) else chosen


def maximum(first: Real | int, second: Real | int) -> Real:
    if type(first) is fmpq and type(second) is fmpq:
        return second if first < second else first
    if isinstance(first, Missing) or isinstance(second, Missing):
        return _missing(first, second)
    second_wins = less(first, second)
    if isinstance(second_wins, fmpq):
        return where(second_wins, second, first)
    (first_low, first_high), (second_low, second_high) = ends(first), ends(second)
    return between(max(first_low, second_low), max(first_high, second_high))


def minimum(first: Real | int, second: Real | int) -> Real:
    if type(first) is fmpq and type(second) is fmpq:
        return first if first < second else second
    return -maximum(-first, -second)


def absolute(value: Real) -> Real:
    return abs(value) if isinstance(value, fmpq) else maximum(maximum(value, -value), ZERO)


def sign(value: Real) -> Real:
    return less(ZERO, value) - less(value, ZERO)


def divide(numerator: Real | int, denominator: Real | int) -> Real:
    if isinstance(numerator, Missing) or isinstance(denominator, Missing):
        return _missing(numerator, denominator)
    if not isinstance(denominator, Interval):
        return numerator * (ONE / denominator) if denominator else undefined("division by zero")
    if denominator.low <= 0 <= denominator.high:
        return UNKNOWN
    return numerator * _outward(1 / denominator.high, 1 / denominator.low, denominator)


def _increasing(
    function: Callable[[arb], arb], value: Real, at_minus_infinity: arb, at_infinity: arb
) -> Real:
    if isinstance(value, Missing):
        return value

    def at(end: arb) -> arb:
        if end.is_finite():
            return function(end)
        return at_infinity if end > 0 else at_minus_infinity

    low, high = map(at, ends(value))
    if low.is_nan() or high.is_nan():
        return UNKNOWN
    return between(max(_down(low), at_minus_infinity), min(_up(high), at_infinity))


def _require(truth: Real, reason: str) -> Missing | None:
    if isinstance(truth, fmpq):
        return None if truth else undefined(reason)
    return truth if isinstance(truth, Missing) else UNKNOWN


def exact_root(value: Real, degree: int) -> fmpq | None:
    if not isinstance(value, fmpq):
        return None
    root = fmpq(value.p.root(degree), value.q.root(degree))
    return root if root**degree == value else None


def sqrt(value: Real) -> Real:
    if missing := _require(less_equal(ZERO, value), "the square root of a negative number"):
        return missing
    root = exact_root(value, 2)
    return root if root is not None else _increasing(arb.sqrt, value, arb(0), arb.pos_inf())


def exp(value: Real) -> Real:
    return _increasing(arb.exp, value, arb(0), arb.pos_inf())


def log(value: Real) -> Real:
    missing = _require(less(ZERO, value), "the logarithm of a number that is not positive")
    return missing or _increasing(arb.log, value, arb.neg_inf(), arb.pos_inf())


def softplus(value: Real) -> Real:
    def at(end: arb) -> arb:
        return end + (-end).exp().log1p() if end > 0 else end.exp().log1p()

    return _increasing(at, value, arb(0), arb.pos_inf())


def sigmoid(value: Real) -> Real:
    return _increasing(lambda end: 1 / (1 + (-end).exp()), value, arb(0), arb(1))


def normal_cdf(value: Real) -> Real:
    return _increasing(lambda end: (-end / arb(2).sqrt()).erfc() / 2, value, arb(0), arb(1))


def floor(value: Real | int) -> Real:
    if isinstance(value, fmpq | int):
        return fmpq(fmpq(value).floor())
    return _increasing(arb.floor, value, arb.neg_inf(), arb.pos_inf())


def pi() -> Real:
    return enclose(arb.pi())


def power(base: Real, exponent: Real | int) -> Real:
    if isinstance(base, Missing) or isinstance(exponent, Missing):
        return _missing(base, exponent)
    if not isinstance(exponent, Interval) and fmpq(exponent).q == 1:
        return _integer_power(base, int(exponent))
    # A negative base has a power exactly when the exponent is a whole number.
    if not is_true(less(floor(exponent), exponent)) and not is_true(less_equal(ZERO, base)):
        return UNKNOWN
    if missing := _require(less_equal(ZERO, base), "a fractional power of a negative number"):
        return missing
    if isinstance(exponent, fmpq) and exponent.q <= _LARGEST_EXACT_ROOT:
        root = exact_root(base, int(exponent.q))
        if root is not None:
            return _integer_power(root, int(exponent.p))
    low, high = ends(base)
    if low > 0:
        return exp(log(base) * exponent)
    if missing := _require(less(ZERO, exponent), "division by zero"):
        return UNKNOWN if high > 0 else missing
    return ZERO if high == 0 else hull(ZERO, exp(log(Interval(high, high)) * exponent))


def _integer_power(base: fmpq | Interval, exponent: int) -> Real:
    if exponent < 0:
        return divide(ONE, _integer_power(base, -exponent))
    if exponent == 0:
        return ONE
    if isinstance(base, fmpq):
        if base in (-1, 0, 1):
            return base if exponent % 2 else abs(base)
        if exponent <= 2 or base.height_bits() * exponent <= _RATIONAL_BITS_PER_BIT_OF_PRECISION * ctx.prec:
            return base**exponent
    if exponent % 2:
        return _increasing(lambda end: end**exponent, base, arb.neg_inf(), arb.pos_inf())
    return _increasing(lambda end: end**exponent, absolute(base), arb(0), arb.pos_inf())
