"""The reference's numbers, and what it notes about them on the way.

An int is a count or an index, which floats hold exactly too. Any other rational is a Fraction, an irrational
is an mpmath number, and a missing value is None. A point is a tuple of numbers.
"""

import math
import operator
from fractions import Fraction

import mpmath

precise = mpmath.mp.clone()
precise.dps = 90
Irrational = precise.mpf
NEAR, ROUNDING = Fraction(1, 10**9), Irrational("1e-70")

_RING = {"+": operator.add, "-": operator.sub, "*": operator.mul}
_ORDERS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}


class TooLargeError(Exception):
    """The claim is too much work for brute force."""


def to_precise(x):
    return x if type(x) is Irrational else Irrational(x.numerator) / x.denominator


class Arithmetic:
    def __init__(self, dimension):
        self.dimension = dimension
        self.near_jump = False
        """A value came so near a discontinuity that floats may land on its other side."""
        self.inexact = False
        """Some value has no exact form, so enclosures may leave a tie open."""
        self.absences = set()
        """Why values were missing: `undefined`, `outside` (no such point) or `undecided` (off a table)."""
        self.leeway = set()
        """What the package may answer instead: `undefined`, `undecided`, or at a `tie` another point."""

    def missing(self, status="undefined"):
        self.absences.add(status)

    def side(self, x):
        """The sign of x, for whatever jumps at 0."""
        if type(x) is Irrational:
            self.near_jump |= abs(x) < float(NEAR)
        elif type(x) is Fraction:
            self.near_jump |= abs(x) < NEAR
        return int(x > 0) - int(x < 0)

    def whole(self, x):
        """x as an int, or None."""
        below = self.floor(x)
        return below if below is not None and self.scalar("-", x, below) == 0 else self.missing()

    def point(self, x):
        return x if type(x) is tuple else (x,) * self.dimension

    def combine(self, op, x, y):
        if arithmetic := getattr(x, "arithmetic", None) or getattr(y, "arithmetic", None):
            return arithmetic(self, op, x, y)
        if type(x) is tuple or type(y) is tuple:
            return tuple(self.scalar(op, a, b) for a, b in zip(self.point(x), self.point(y), strict=True))
        return self.scalar(op, x, y)

    def scalar(self, op, x, y):
        if x is None or y is None:
            return None
        if op == "^":
            return self._power(x, y)
        if op == "//":
            return self._quotient(x, y)
        if op == "%":
            return self.scalar("-", x, self.scalar("*", y, self._quotient(x, y)))
        is_irrational = type(x) is Irrational or type(y) is Irrational
        if is_irrational:
            x, y = to_precise(x), to_precise(y)
        if op in _RING:
            result = _RING[op](x, y)
            # What cancels to the last digits is a tie, such as sqrt(2)^2 - 2.
            cancels = is_irrational and op != "*" and abs(result) < ROUNDING * abs(x)
            return Irrational(0) if cancels else result
        if op in ("min", "max"):
            chosen = min(x, y) if op == "min" else max(x, y)
            return Fraction(chosen) if Fraction in (type(x), type(y)) else chosen
        if not self.side(y):
            return self.missing()
        return x / y if is_irrational else Fraction(x) / y

    def _quotient(self, x, y):
        if isinstance(x, int) and isinstance(y, int) and y:
            return x // y
        return self.floor(self.scalar("/", x, y))

    def _power(self, x, y):
        if type(y) is not Irrational and y == int(y):
            return x ** int(y) if y >= 0 else self.scalar("/", 1, x ** int(-y))
        if self.side(x) < 0 or (x == 0 and y < 0):
            return self.missing()
        return self._irrational(precise.power, x, y)

    def fold(self, op, values, start):
        for value in values:
            start = self.combine(op, start, value)
        return start

    def compare(self, op, x, y):
        gaps = self.combine("-", x, y)
        gaps = gaps if type(gaps) is tuple else (gaps,)
        if any(gap is None for gap in gaps):
            return None
        sides = [self.side(gap) for gap in gaps]
        return _ORDERS[op](next((side for side in sides if side), 0), 0)

    def apply(self, name, x):
        if type(x) is tuple:
            return tuple(self.apply(name, coordinate) for coordinate in x)
        return None if x is None else getattr(self, name)(x)

    def _irrational(self, function, *arguments):
        self.inexact = True
        return function(*map(to_precise, arguments))

    def sqrt(self, x):
        return self.missing() if self.side(x) < 0 else self._root(x)

    def _root(self, x):
        if type(x) is not Irrational:
            root = Fraction(math.isqrt(x.numerator), math.isqrt(x.denominator))
            if root * root == x:
                return root
        return self._irrational(precise.sqrt, x)

    def exp(self, x):
        return self._irrational(precise.exp, x)

    def log(self, x):
        return self._irrational(precise.log, x) if self.side(x) > 0 else self.missing()

    def Phi(self, x):
        return self._irrational(precise.ncdf, x)

    def abs(self, x):
        return abs(x)

    def sign(self, x):
        return self.side(x)

    def floor(self, x):
        if x is None:
            return None
        nearest = int(precise.nint(x)) if type(x) is Irrational else round(x)
        return nearest - (self.side(self.scalar("-", x, nearest)) < 0)

    def ceil(self, x):
        return -self.floor(-x)

    def dot(self, x, y):
        return self.fold("+", self.combine("*", self.point(x), y), 0)

    def norm(self, x):
        square = self.dot(x, x)
        return None if square is None else self._root(square)

    def clip(self, x, limit):
        length = self.norm(x)
        if length is None or limit is None or self.side(limit) < 0:
            return self.point(self.missing())
        # Continuous in x, so the edge is no jump.
        if self.scalar("-", length, limit) <= 0:
            return tuple(Fraction(each) if isinstance(each, int) else each for each in self.point(x))
        return self.combine("*", self.point(x), self.scalar("/", limit, length))
