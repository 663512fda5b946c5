"""The reference's losses. A risk is a weighted list of terms, and a single loss is a risk too."""

from dataclasses import dataclass
from fractions import Fraction

from tests.meaning.arithmetic import Irrational, precise, to_precise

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
# The function and its slope.
SMOOTH = {
    "logistic": (lambda u: precise.log(1 + precise.exp(u)), precise.sigmoid),
    "sigmoid": (precise.sigmoid, lambda u: precise.sigmoid(u) * precise.sigmoid(-u)),
}


def exact(value):
    """A number or a point of an example."""
    return tuple(map(exact, value)) if isinstance(value, list | tuple) else Fraction(str(value))


class Term:
    def __init__(self, table):
        self.kind = table["kind"]
        a, b = exact(table.get("a", [1])), exact(table.get("b", 0))
        self.planes = list(zip(a, b, strict=True)) if self.kind == "max_affine" else [(a, b)]
        self.scale = exact(table.get("scale", 1))
        self.ridge, self.offset = exact(table.get("ridge", 0)), exact(table.get("offset", 0))

    def value(self, numbers, w):
        u = numbers.fold("max", (heights := self._heights(numbers, w))[1:], heights[0])
        if self.kind in SMOOTH:
            numbers.inexact = True
            u = SMOOTH[self.kind][0](to_precise(u))
        elif self.kind in PIECEWISE:
            joints, pieces = PIECEWISE[self.kind]
            constant, linear, square = pieces[sum(u > joint for joint in joints)]
            slope = numbers.scalar("+", linear, numbers.scalar("*", square, u))
            u = numbers.scalar("+", constant, numbers.scalar("*", slope, u))
        value = numbers.scalar("+", numbers.scalar("*", self.scale, u), self.offset)
        if not self.ridge:
            return value
        return numbers.scalar("+", value, numbers.scalar("*", self.ridge / 2, numbers.dot(w, w)))

    def gradient(self, numbers, w):
        heights, best = self._heights(numbers, w), 0
        for index in range(1, len(heights)):
            best = index if numbers.compare(">", heights[index], heights[best]) else best
        slope = numbers.scalar("*", self.scale, self._slope(numbers, heights[best]))
        gradient = numbers.combine("*", self.planes[best][0], slope)
        return numbers.combine("+", gradient, numbers.combine("*", w, self.ridge)) if self.ridge else gradient

    def _heights(self, numbers, w):
        return [numbers.scalar("-", numbers.dot(a, w), b) for a, b in self.planes]

    def _slope(self, numbers, u):
        if self.kind == "max_affine":
            return 1
        if self.kind in SMOOTH:
            numbers.inexact = True
            return SMOOTH[self.kind][1](to_precise(u))
        joints, pieces = PIECEWISE[self.kind]
        sides = [numbers.side(numbers.scalar("-", u, joint)) for joint in joints]
        left, right = pieces[sides.count(1)], pieces[len(sides) - sides.count(-1)]
        if left is right:
            return numbers.scalar("+", left[1], numbers.scalar("*", 2 * left[2], u))
        return numbers.scalar("+", HALF * (left[1] + right[1]), numbers.scalar("*", left[2] + right[2], u))


@dataclass(frozen=True)
class Risk:
    parts: list[tuple[Fraction | int, Term]]

    def value(self, numbers, w):
        values = (numbers.scalar("*", weight, term.value(numbers, w)) for weight, term in self.parts)
        return numbers.fold("+", values, 0)

    def gradient(self, numbers, w):
        slopes = (numbers.combine("*", term.gradient(numbers, w), weight) for weight, term in self.parts)
        return numbers.fold("+", slopes, 0)

    def minimiser(self, numbers, pull, toward):
        """Of the risk plus pull / 2 * norm(v - toward)^2, for a strictly convex quadratic."""
        # An oracle may answer with an enclosure even where the minimiser is rational.
        numbers.inexact = True
        axes = range(numbers.dimension)
        is_irrational = any(type(each) is Irrational for each in (pull, *toward))
        convert = to_precise if is_irrational else Fraction
        rows = [[*(convert(pull) * (i == j) for j in axes), convert(pull) * convert(toward[i])] for i in axes]
        for weight, term in self.parts:
            assert term.kind in ("linear", "square"), "only a quadratic has a closed form"
            ((a, b),) = term.planes
            curvature, force = (term.scale, term.scale * b) if term.kind == "square" else (0, -term.scale)
            for i in axes:
                gains = [*(curvature * a[i] * a[j] + term.ridge * (i == j) for j in axes), force * a[i]]
                rows[i] = [old + convert(weight * gain) for old, gain in zip(rows[i], gains, strict=True)]
        for i in axes:
            pivot = [entry / rows[i][i] for entry in rows[i]]
            rows = [[entry - row[i] * own for entry, own in zip(row, pivot, strict=True)] for row in rows]
            rows[i] = pivot
        return tuple(row[-1] for row in rows)


def read_loss(written):
    return Risk([(1, Term(table)) for table in (written if isinstance(written, list) else [written])])


def mixture(losses, weights=None):
    weights = weights or [Fraction(1, len(losses))] * len(losses)
    pairs = zip(weights, losses, strict=True)
    return Risk([(weight * own, term) for weight, loss in pairs if weight for own, term in loss.parts])
