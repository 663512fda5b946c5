"""The reference's functions and operators. Each is a weighted list of terms."""

from dataclasses import dataclass
from fractions import Fraction
from itertools import combinations, pairwise

from tests.meaning.arithmetic import TooLargeError, precise, to_precise
from tests.meaning.sets import dot, minus, rational
from tests.meaning.stationary import Affine, Piecewise

HALF = Fraction(1, 2)
# Where the pieces meet, and on each piece the coefficients of 1, u and u^2.
PIECEWISE = {
    "linear": ((), [(0, 1, 0)]),
    "square": ((), [(0, 0, HALF)]),
    "absolute": ((0,), [(0, -1, 0), (0, 1, 0)]),
    "hinge": ((0,), [(0, 0, 0), (0, 1, 0)]),
    "huber": ((-1, 1), [(-HALF, -1, 0), (0, 0, HALF), (-HALF, 1, 0)]),
    "cap": ((-1, 1), [(0, 0, 0), (HALF, 0, -HALF), (0, 0, 0)]),
    "mcp": ((-1, 0, 1), [(HALF, 0, 0), (0, -1, -HALF), (0, 1, -HALF), (HALF, 0, 0)]),
    "phase": ((-1, 1), [(-1, 0, 1), (1, 0, -1), (-1, 0, 1)]),
}
# The function, its slope, and bounds on its second derivative.
SMOOTH = {
    "logistic": (lambda u: precise.log(1 + precise.exp(u)), precise.sigmoid, (0, Fraction(1, 4))),
    "sigmoid": (precise.sigmoid, lambda u: precise.sigmoid(u) * precise.sigmoid(-u), (-HALF / 5, HALF / 5)),
    "exp": (precise.exp, precise.exp, (0, None)),
}
_LARGEST_EXPONENT = 12


def exact(value):
    """A number or a point of an example."""
    return tuple(map(exact, value)) if isinstance(value, list | tuple) else Fraction(str(value))


def _polynomial(coefficients, u):
    return sum(each * u**power for power, each in enumerate(coefficients))


def _spline(knots, slopes):
    """As an entry of PIECEWISE."""
    pieces, lows = [(0, slopes[0], 0)], [slopes[0] * knots[0]]
    for (left, slope), (right, next_slope) in pairwise(
        [*zip(knots, slopes, strict=True), (knots[-1] + 1, slopes[-1])]
    ):
        if left < right:
            bend = (next_slope - slope) / (right - left)
            rest = (0, slope - bend * left, bend / 2)
            pieces.append((_polynomial(pieces[-1], left) - _polynomial(rest, left), *rest[1:]))
            turn = min(max(left - slope / bend, left), right) if bend else right
            lows += [_polynomial(pieces[-1], u) for u in (turn, right)]
    return tuple(dict.fromkeys(knots)), [(constant - min(lows), *rest) for constant, *rest in pieces]


def _along(a, b, slope, curvature):
    """The gradient of a function of u = dot(a, v) - b whose slope is `slope + curvature * u`."""
    rows = tuple(tuple(curvature * x * y for y in a) for x in a)
    return Affine(rows, tuple((slope - curvature * b) * x for x in a))


class Term:
    """A subclass has `value`, `gradient` and `model`, its gradient as a `Piecewise` near a point."""

    is_curved = has_a_kink = is_bent = False
    curvature = (0, 0)
    """Crude bounds. None is infinity."""


class Constant(Term):
    def value(self, numbers, w):
        return 1

    def gradient(self, numbers, w):
        return numbers.point(0)

    def model(self, near):
        return Piecewise([_along(near, 0, 0, 0)])


class Ridge(Term):
    curvature = (1, 1)

    def value(self, numbers, w):
        return numbers.scalar("*", HALF, numbers.dot(w, w))

    def gradient(self, numbers, w):
        return w

    def model(self, near):
        return Piecewise([Affine.toward((0,) * len(near))])


CONSTANT, RIDGE = Constant(), Ridge()


class Quadratics(Term):
    """A piecewise quadratic function of dot(a, w) - b."""

    def __init__(self, a, b, joints, pieces):
        self.a, self.b, self._joints, self._pieces = a, b, joints, pieces
        self.is_bent = bool(joints) and any(a)
        self.has_a_kink = any(a) and any(
            left[1] + 2 * left[2] * u != right[1] + 2 * right[2] * u
            for u, (left, right) in zip(joints, pairwise(pieces), strict=True)
        )
        bends = [2 * piece[2] * dot(a, a) for piece in pieces] + [0] * (len(a) > 1)
        self.curvature = min(bends), None if self.has_a_kink else max(bends)

    def value(self, numbers, w):
        u = numbers.scalar("-", numbers.dot(self.a, w), self.b)
        constant, linear, square = self._pieces[sum(u > joint for joint in self._joints)]
        slope = numbers.scalar("+", linear, numbers.scalar("*", square, u))
        return numbers.scalar("+", constant, numbers.scalar("*", slope, u))

    def gradient(self, numbers, w):
        u = numbers.scalar("-", numbers.dot(self.a, w), self.b)
        sides = [numbers.side(numbers.scalar("-", u, joint)) for joint in self._joints]
        left, right = self._pieces[sides.count(1)], self._pieces[len(sides) - sides.count(-1)]
        slope = numbers.scalar("+", HALF * (left[1] + right[1]), numbers.scalar("*", left[2] + right[2], u))
        return numbers.combine("*", self.a, slope)

    def model(self, near):
        pieces = [_along(self.a, self.b, linear, 2 * square) for _, linear, square in self._pieces]

        def active(v):
            u = dot(self.a, v) - self.b
            return pieces[sum(u > at for at in self._joints) : sum(u >= at for at in self._joints) + 1]

        return Piecewise(
            pieces, [(self.a, self.b + at) for at in self._joints], active if self._joints else None
        )


class Curve(Term):
    is_curved = True

    def __init__(self, a, b, height, slope, bends):
        self.a, self.b, self._height, self._slope = a, b, height, slope
        self.curvature = tuple(bend and bend * dot(a, a) for bend in bends)

    def _argument(self, numbers, w):
        numbers.inexact = True
        u = numbers.scalar("-", numbers.dot(self.a, w), self.b)
        if self._height is precise.exp and u > _LARGEST_EXPONENT:
            raise TooLargeError
        return to_precise(u)

    def value(self, numbers, w):
        return self._height(self._argument(numbers, w))

    def gradient(self, numbers, w):
        return numbers.combine("*", self.a, self._slope(self._argument(numbers, w)))

    def model(self, near):
        u = dot(self.a, near) - self.b
        slope, ahead = (rational(self._slope(to_precise(u + Fraction(step, 10**40)))) for step in (0, 1))
        bend = (ahead - slope) * 10**40
        return Piecewise([_along(self.a, self.b, slope - bend * u, bend)])


class Power(Curve):
    def __init__(self, a, b, exponent):
        p = to_precise(exponent)
        super().__init__(
            a, b, lambda u: abs(u) ** p / p, lambda u: precise.sign(u) * abs(u) ** (p - 1), (0, None)
        )

    def gradient(self, numbers, w):
        # The slope is so steep at 0 that floats lose half their digits.
        numbers.side(self._argument(numbers, w))
        return super().gradient(numbers, w)

    def model(self, near):
        raise TooLargeError


class Planes(Term):
    def __init__(self, planes):
        self._planes = planes
        self.has_a_kink = self.is_bent = len({a for a, _ in planes}) > 1
        self.curvature = 0, None if self.has_a_kink else 0

    def _heights(self, numbers, w):
        return [numbers.scalar("-", numbers.dot(a, w), b) for a, b in self._planes]

    def value(self, numbers, w):
        first, *others = self._heights(numbers, w)
        return numbers.fold("max", others, first)

    def gradient(self, numbers, w):
        heights, best = self._heights(numbers, w), 0
        for index in range(1, len(heights)):
            best = index if numbers.compare(">", heights[index], heights[best]) else best
        return self._planes[best][0]

    def model(self, near):
        pieces = [_along(a, b, 1, 0) for a, b in self._planes]

        def active(v):
            heights = [dot(a, v) - b for a, b in self._planes]
            return [piece for piece, height in zip(pieces, heights, strict=True) if height == max(heights)]

        return Piecewise(
            pieces, [(minus(a, a2), b - b2) for (a, b), (a2, b2) in combinations(self._planes, 2)], active
        )


class Matrix(Term):
    def __init__(self, rows, shift):
        self._map = Affine(rows, shift)
        twist = abs(rows[0][1] + rows[1][0]) / 2 if len(rows) == 2 else 0
        low, high = min(rows[0][0], rows[-1][-1]) - twist, max(rows[0][0], rows[-1][-1]) + twist
        self.curvature = max(low, 0) if self._map.is_monotone(strictly=False) else low, high

    def gradient(self, numbers, w):
        return numbers.combine("+", tuple(numbers.dot(row, w) for row in self._map.rows), self._map.shift)

    def model(self, near):
        return Piecewise([self._map])


class Table(Term):
    """Of a monotone operator."""

    curvature = (0, None)

    def __init__(self, points, values):
        self.entries = list(zip(points, values, strict=True))

    def gradient(self, numbers, w):
        # Floats are allowed their rounding here, so a point on the table is no jump.
        found = [value for point, value in self.entries if point == w]
        return found[0] if found else numbers.point(numbers.missing("undecided"))


@dataclass(frozen=True)
class Risk:
    """A function, or with `is_operator` the sum of its terms' gradients."""

    parts: list[tuple[Fraction | int, Term]]
    is_operator: bool = False

    def value(self, numbers, w):
        if self.is_operator:
            return self.gradient(numbers, w)
        values = (numbers.scalar("*", weight, term.value(numbers, w)) for weight, term in self.parts)
        return numbers.fold("+", values, 0)

    def gradient(self, numbers, w):
        slopes = (numbers.combine("*", term.gradient(numbers, w), weight) for weight, term in self.parts)
        return numbers.fold("+", slopes, numbers.point(0))

    @staticmethod
    def arithmetic(numbers, op, x, y):
        """Like terms cancel."""
        if op == "/":
            op, y = "*", numbers.scalar("/", 1, y)
        if x is None or y is None:
            return None
        weighted = (
            [(1, x), (1 if op == "+" else -1, y)]
            if op in "+-"
            else [(y, x) if isinstance(x, Risk) else (x, y)]
        )
        weights = {}
        for factor, each in weighted:
            for weight, term in as_function(each).parts:
                weights[term] = numbers.scalar("+", weights.get(term, 0), numbers.scalar("*", factor, weight))
        is_operator = any(as_function(each).is_operator for _, each in weighted)
        return Risk([(weight, term) for term, weight in weights.items() if weight], is_operator)


def as_function(value):
    return value if isinstance(value, Risk) else Risk([(value, CONSTANT)])


def linear(a):
    return Risk(
        [
            (each, Quadratics(axis, 0, *PIECEWISE["linear"]))
            for each, axis in zip(a, Affine.toward(a).rows, strict=True)
        ]
    )


def _parts_of(table):
    kind, a, b = table["kind"], exact(table.get("a", [1])), exact(table.get("b", 0))
    scale, ridge, offset, concavity = (
        exact(table.get(key, int(key == "scale"))) for key in ("scale", "ridge", "offset", "concavity")
    )
    if kind == "max_affine":
        assert not {"smoothing", "limit", *["floor"] * bool(concavity)} & table.keys(), "it is curved"
        floor = [((Fraction(0),) * len(a[0]), -exact(table["floor"]))] if "floor" in table else []
        term = Planes([*zip(a, b, strict=True), *floor])
    elif kind == "power":
        term = Power(a, b, exact(table["exponent"]))
    elif kind in SMOOTH:
        term = Curve(a, b, *SMOOTH[kind])
    else:
        term = Quadratics(
            a, b, *PIECEWISE.get(kind) or _spline(exact(table["knots"]), exact(table["slopes"]))
        )
    # A ridge of its own, since it is no like term of any other.
    parts = [(scale, term), (ridge - scale * concavity, Ridge()), (offset, CONSTANT)]
    return [part for part in parts if part[0]]


def read_loss(written):
    return Risk(
        [part for table in (written if isinstance(written, list) else [written]) for part in _parts_of(table)]
    )


def read_operator(written):
    if "points" in written:
        return Risk([(1, Table(exact(written["points"]), exact(written["values"])))], is_operator=True)
    factor, bent = exact(written.get("factor", 1)), read_loss(written.get("gradient", []))
    matrix = Matrix(exact(written["matrix"]), exact(written["offset"]))
    return Risk([(1, matrix), *((factor * weight, term) for weight, term in bent.parts)], is_operator=True)


def mixture(losses, weights=None):
    weights = weights or [Fraction(1, len(losses))] * len(losses)
    pairs = zip(weights, losses, strict=True)
    return Risk([(weight * own, term) for weight, loss in pairs if weight for own, term in loss.parts])
