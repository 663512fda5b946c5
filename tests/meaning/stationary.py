"""Every v at which 0 is among the values of an operator plus the normals of a set, by trying every face.

An operator is a list of (weight, Piecewise). Each choice of pieces, on the whole space, on each line and at
each crossing, gives a candidate. A candidate is kept if no feasible direction leads downhill.
"""

from fractions import Fraction
from itertools import combinations, product
from typing import NamedTuple

from tests.meaning.arithmetic import TooLargeError, precise, to_precise
from tests.meaning.sets import (
    Ball,
    Hull,
    axes,
    both_ways,
    distance_squared,
    dot,
    minus,
    moved,
    rational,
    turned,
)

_CLOSE, _MOST_STEPS = Fraction(1, 10**40), 30
# A singular system has a solution nearest to each, so that a tie shows as two points.
_ANCHORS = ((0, 0), (Fraction(7, 3), Fraction(-11, 5)))


class Affine(NamedTuple):
    rows: tuple
    shift: tuple

    def at(self, v):
        return tuple(dot(row, v) + own for row, own in zip(self.rows, self.shift, strict=True))

    def plus(self, weight, other):
        rows = tuple(moved(row, weight, own) for row, own in zip(self.rows, other.rows, strict=True))
        return Affine(rows, moved(self.shift, weight, other.shift))

    @staticmethod
    def toward(point):
        """v - point."""
        return Affine(tuple(axes(len(point))), tuple(-each for each in point))

    def is_monotone(self, strictly):
        (a, *_), *second = self.rows
        least = (
            min(a, second[0][1], 4 * a * second[0][1] - (self.rows[0][1] + second[0][0]) ** 2)
            if second
            else a
        )
        return least > 0 or (least == 0 and not strictly)


class Piecewise(NamedTuple):
    pieces: list
    lines: list = ()
    """Each (a, b) such that the piece may change where dot(a, v) = b."""
    active: object = None
    """From a point to the pieces that meet there. None if there is only one."""

    def pieces_at(self, v):
        return self.active(v) if self.active else self.pieces


def total(weighted, dimension):
    found = Affine(((0,) * dimension,) * dimension, (0,) * dimension)
    for weight, piece in weighted:
        found = found.plus(weight, piece)
    return found


def _solved(equations, dimension):
    """For equations (a, b) that say dot(a, v) = b. Where they contradict each other, any point will do."""
    equations = [(a, Fraction(b)) for a, b in equations if any(a)]
    if len(equations) == 2 and (determinant := dot(turned(equations[0][0]), equations[1][0])):
        (a, b), (a2, b2) = equations
        return [((b * a2[1] - b2 * a[1]) / determinant, (b2 * a[0] - b * a2[0]) / determinant)]
    anchors = [rational(anchor[:dimension]) for anchor in _ANCHORS]
    for a, b in equations[:1]:
        anchors = [moved(anchor, (b - dot(a, anchor)) / dot(a, a), a) for anchor in anchors]
    return anchors


def _candidates(operator, lines, dimension, spend):
    for some in combinations(lines, dimension):
        yield from _solved(some, dimension)
    fixed = total([(weight, each.pieces[0]) for weight, each in operator if not each.active], dimension)
    for choice in product(
        *([(weight, piece) for piece in each.pieces] for weight, each in operator if each.active)
    ):
        rows, shift = total([(1, fixed), *choice], dimension)
        spend(10 + 10 * len(lines) * (dimension - 1))
        yield from _solved(zip(rows, (-each for each in shift), strict=True), dimension)
        for a, b in lines if dimension == 2 else ():
            for e in (turned(a), a):
                component = tuple(dot(e, column) for column in zip(*rows, strict=True))
                yield from _solved([(a, b), (component, -dot(e, shift))], dimension)


def _on_a_hull(operator, hull, dimension, spend):
    lines = [(a, b) for _, each in operator for a, b in each.lines if any(a)] + (hull.edges if hull else [])
    lines = [*{(tuple(x / next(filter(None, a)) for x in a), b / next(filter(None, a))): 0 for a, b in lines}]
    walls = hull.walls if hull else []

    def is_stationary(v):
        spend(5 * len(operator))
        values = [(weight, [piece.at(v) for piece in each.pieces_at(v)]) for weight, each in operator]
        touched = [normal for normal, height in walls if dot(normal, v) == height]
        return all(
            sum(weight * max(dot(value, e) for value in some) for weight, some in values) >= 0
            for e in both_ways([*axes(dimension), *(turned(a) for a, b in lines if dot(a, v) == b)])
            if all(dot(normal, e) <= 0 for normal in touched)
        )

    candidates = {*_candidates(operator, lines, dimension, spend), *(hull.corners if hull else ())}
    found = [v for v in candidates if (not hull or hull.holds(v)) and is_stationary(v)]
    return sorted(found, key=lambda v: (dot(v, v), v))


def _on_a_disc(operator, ball, spend):
    """For a monotone operator: pull toward the center until the solution reaches the circle."""

    def pulled(strength):
        found = _on_a_hull([*operator, (strength, Piecewise([Affine.toward(ball.center)]))], None, 2, spend)
        if len(found) != 1:
            raise TooLargeError
        return found[0]

    def room(strength):
        """Nearly linear in the strength."""
        return 1 / precise.sqrt(
            to_precise(distance_squared(pulled(rational(strength)), ball.center))
        ) - 1 / to_precise(ball.radius)

    free = _on_a_hull(operator, None, 2, spend)
    if inside := [v for v in free if distance_squared(v, ball.center) <= ball.radius**2]:
        return inside
    try:
        strength = precise.findroot(room, (1e-9, 1e3), solver="anderson", tol=1e-80, maxsteps=_MOST_STEPS)
    except (ValueError, ZeroDivisionError):
        raise TooLargeError from None
    if strength <= 0:
        raise TooLargeError
    return [tuple(map(to_precise, pulled(rational(strength))))]


def stationary_points(operator, region, dimension, spend):
    """In the order of their norms."""
    if isinstance(region, Ball) and dimension == 2:
        return _on_a_disc(operator, region, spend)
    if isinstance(region, Ball):
        region = Hull([(region.center[0] - region.radius,), (region.center[0] + region.radius,)])
    return _on_a_hull(operator, region, dimension, spend)


def by_newton(model_at, region, dimension, spend):
    """The point that solves its own model, for an operator with smooth curves."""
    v = rational((0,) * dimension)
    for _ in range(_MOST_STEPS):
        found = stationary_points(model_at(v), region, dimension, spend)
        if len(found) != 1 or distance_squared(rational(found[0]), v) > 10**4:
            break
        before, v = v, rational(tuple(map(to_precise, found[0])))
        if max(map(abs, minus(v, before))) < _CLOSE:
            return tuple(map(to_precise, found[0]))
    raise TooLargeError
