"""What the words of `losses` and `risk` demand of an example, read from their definitions at some points.

Points can only show that a word is false or that a constant is too good. So every figure here is one that the
true constant is no better than.
"""

from contextlib import suppress
from fractions import Fraction
from functools import cached_property
from itertools import combinations, pairwise, product
from typing import NamedTuple

from tests.meaning.arithmetic import Arithmetic, Irrational, TooLargeError, precise, to_precise
from tests.meaning.losses import Curve, exact, mixture, read_loss
from tests.meaning.reference import read_set
from tests.meaning.sets import axes, both_ways, distance_squared, dot, minus, moved, rational, turned

LOWER_BOUNDS = ("strongly_convex", "pl")
USUAL_NAMES = {
    "strongly_convex": "mu", "weakly_convex": "rho", "smooth": "beta", "lipschitz": "G", "bounded": "M",
    "pl": "mu", "holder_smooth": "H", "l0_l1_smooth": "L0", "bounded_variance": "sigma",
}  # fmt: skip
ERROR = Irrational("1e-20")
"""Of a difference quotient."""
_STEP, _BESIDE, _FAR = Irrational("1e-30"), Irrational("1e-9"), 10**4
# The steepest `power` moves its slope by less than 1e-7 over a step.
_A_JUMP = 1e-5


class Demand(NamedTuple):
    word: str
    of: str
    is_false: bool
    """Whatever the constant."""
    constant: Irrational | None


def _length(x):
    return precise.sqrt(dot(x, x))


def _precise(point):
    return tuple(map(to_precise, point))


class _Survey:
    """A weighted mean of losses, at points on a grid, far away, around each bend and near each minimum."""

    def __init__(self, losses, weights, domain, dimension):
        self._losses, self._weights, self._domain = losses, weights, domain
        self._risk, self._numbers, self._known = mixture(losses, weights), Arithmetic(dimension), {}
        self._axes = [*map(_precise, axes(dimension))]

    def _gradient(self, x):
        if x not in self._known:
            self._known[x] = _precise(self._risk.gradient(self._numbers, x))
        return self._known[x]

    def _value(self, x):
        return to_precise(self._risk.value(self._numbers, x))

    def _affordable(self, points):
        """Without those where an `exp` is huge."""
        kept = []
        for x in dict.fromkeys(points):
            with suppress(TooLargeError):
                self._gradient(x)
                kept.append(x)
        return kept

    @cached_property
    def _crossings(self):
        """Points at which some term bends, each with the direction across."""
        origin, walls = self._numbers.point(0), []
        for _, term in self._risk.parts:
            walls += [(term.a, term.b)] if isinstance(term, Curve) else term.model(origin).lines
        return [
            (_precise(moved(moved(origin, b / dot(a, a), a), along, turned(a))), _precise(a))
            for a, b in dict.fromkeys(walls)
            if any(a)
            for along in ([0] if len(a) == 1 else [Fraction(-9, 7), Fraction(5, 11)])
        ]

    @cached_property
    def _off_the_bends(self):
        dimension = self._numbers.dimension
        ticks = [Fraction(10 * each + 1, 23) for each in (range(-8, 9) if dimension == 1 else (-4, 0, 4))]
        points = [*map(_precise, product(ticks, repeat=dimension))]
        points += [moved(x, side * _BESIDE, a) for x, a in self._crossings for side in (-1, 1)]
        directions = both_ways([*self._axes, *(a for _, a in self._crossings)])
        directions += [self._gradient(x) for x in self._affordable(points[:1])]
        return self._affordable(points + [moved(points[0], _FAR, each) for each in directions])

    def _hessian(self, x):
        here = self._gradient(x)
        return [
            [each / _STEP for each in minus(self._gradient(moved(x, _STEP, e)), here)] for e in self._axes
        ]

    def _principal_directions(self, x):
        if len(x) == 1:
            return self._axes
        (a, b), (_, c) = self._hessian(x)
        angle = precise.atan2(2 * b, a - c) / 2
        return [first := (precise.cos(angle), precise.sin(angle)), turned(first)]

    def _newton_step(self, x):
        slope, hessian = self._gradient(x), self._hessian(x)
        for e in self._principal_directions(x):
            bend = dot(e, [dot(row, e) for row in hessian])
            x = moved(x, -dot(slope, e) / bend, e) if bend > 1e-6 else x
        return x

    @cached_property
    def _points(self):
        lows = [_precise(Fraction(round(rational(c) * 10**12), 10**12) for c in self._newton_step(x))
                for x in self._off_the_bends]  # fmt: skip
        return self._affordable([*self._off_the_bends, *(x for x, _ in self._crossings), *lows])

    @cached_property
    def _in_the_domain(self):
        if not self._domain:
            return self._points
        return self._affordable(_precise(self._domain.project(self._numbers, x)) for x in self._points)

    @cached_property
    def _short_moves(self):
        pairs = [(x, moved(x, _STEP, e)) for x in self._off_the_bends for e in self._principal_directions(x)]
        across = [(moved(x, -_STEP, a), moved(x, _STEP, a)) for x, a in self._crossings]
        return pairs + [pair for pair in across if len(self._affordable(pair)) == 2]

    def _changes(self, pairs):
        """Of the point and of the gradient."""
        return [(minus(x, y), minus(self._gradient(x), self._gradient(y))) for x, y in pairs]

    @cached_property
    def _least_curvature(self):
        return min(dot(move, change) / dot(move, move) for move, change in self._changes(self._short_moves))

    def nonnegative(self):
        return min(map(self._value, self._points)) < -ERROR, None

    def convex(self):
        return self._least_curvature < -ERROR, None

    def strongly_convex(self):
        return self._least_curvature < ERROR, self._least_curvature

    def weakly_convex(self):
        return False, -self._least_curvature

    def differentiable(self):
        return any(_length(change) > _A_JUMP for _, change in self._changes(self._short_moves)), None

    def smooth(self):
        return self.l0_l1_smooth(0)

    def l0_l1_smooth(self, l1):
        return self.differentiable()[0], max(
            _length(change) / _length(move) - l1 * max(_length(self._gradient(x)) for x in pair)
            for pair, (move, change) in zip(self._short_moves, self._changes(self._short_moves), strict=True)
        )

    def holder_smooth(self, alpha):
        mirrored = [(moved(x, -1, a), moved(x, 1, a)) for x, a in self._crossings]
        pairs = [pair for pair in mirrored if len(self._affordable(pair)) == 2]
        pairs += [pair for pair in combinations(self._off_the_bends, 2) if distance_squared(*pair) > _STEP]
        changes = self._changes(self._short_moves + pairs)
        return self.differentiable()[0], max(
            _length(change) / _length(move) ** alpha for move, change in changes
        )

    def quadratic(self):
        entries = [[each for row in self._hessian(x) for each in row] for x in self._off_the_bends]
        varies = any(_length(minus(*pair)) > ERROR for pair in pairwise(entries))
        return varies or self.differentiable()[0], None

    def lipschitz(self):
        return False, max((_length(self._gradient(x)) for x in self._in_the_domain), default=0)

    def bounded(self):
        values = [*map(self._value, self._in_the_domain)] or [0]
        return min(values) < -ERROR, max(values)

    def pl(self):
        """The least value that was met is no less than the minimum, which only favours the word."""
        least = min(heights := [*map(self._value, self._points)])
        ratios = [
            dot(slope := self._gradient(x), slope) / (2 * (height - least))
            for x, height in zip(self._points, heights, strict=True)
            if height > least + ERROR
        ]
        return (best := min(ratios, default=precise.inf)) < ERROR, best

    def bounded_variance(self):
        def variance(x):
            return sum(
                to_precise(weight)
                * distance_squared(_precise(loss.gradient(self._numbers, x)), self._gradient(x))
                for loss, weight in zip(self._losses, self._weights, strict=True)
                if weight
            )

        return False, precise.sqrt(max(map(variance, self._points)))


def demands(fields):
    """Of each bare word, on each function that it is said of."""
    example = fields["example"][0]
    losses, domain = [*map(read_loss, example["Z"])], read_set(example["W"]) if "W" in example else None
    risks = {key: exact(example[key]) for key in ("counts", "counts2", "probs") if key in example}
    alone = {f"Z[{i}]": [Fraction(i == j) for j in range(len(losses))] for i in range(len(losses))}
    parameters = {"holder_smooth": "alpha", "l0_l1_smooth": "L1"}
    for words, subjects in ((fields["risk"], risks), (fields.get("losses", []), alone)):
        for label, weights in subjects.items():
            survey = _Survey(losses, [each / sum(weights) for each in weights], domain, len(example["u"]))
            for word in words:
                given = [to_precise(exact(example[parameters[word]]))] if word in parameters else []
                yield Demand(word, label, *getattr(survey, word)(*given))
