"""The kinds of loss term, which `KINDS` lists. Most are a function h of one number."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cache, cached_property
from itertools import pairwise
from typing import Generic, Protocol, cast

from boundcheck.kernel.arithmetic import Arithmetic, N, P
from boundcheck.kernel.planes import Planes


@dataclass
class Parts(Generic[N, P]):
    """A loss's terms in the forms that prox solvers know. Each entry ends with its scale."""

    piecewise: list[tuple[PiecewiseQuadratic[N, P], P, N, N]] = field(default_factory=list)
    curves: list[tuple[Curve[N, P], P, N, N]] = field(default_factory=list)
    maxima: list[tuple[Sequence[P], Sequence[N], N]] = field(default_factory=list)
    shaped: list[tuple[Planes[N, P], N]] = field(default_factory=list)
    has_others: bool = False
    """Whether there is a term that they do not know."""


@dataclass(frozen=True, eq=False)
class Profile(ABC, Generic[N, P]):
    """A function h of one number, with bounds on itself. A `span` of None is the whole line."""

    ops: Arithmetic[N, P]

    @abstractmethod
    def value(self, u: N) -> N: ...
    @abstractmethod
    def slope(self, u: N) -> N:
        """h'(u), and at a kink the mean of the two slopes."""

    @abstractmethod
    def value_range(self, span: tuple[N, N] | None) -> tuple[N, N]: ...
    @abstractmethod
    def slope_range(self, span: tuple[N, N] | None) -> tuple[N, N]:
        """Bounds on every subgradient over the span."""

    @property
    @abstractmethod
    def curvature_range(self) -> tuple[N, N]:
        """Bounds on h'' over the whole line. A kink is convex, and makes the high end infinite."""

    @abstractmethod
    def enter(self, parts: Parts[N, P], a: P, b: N, scale: N) -> None: ...


@dataclass(frozen=True, eq=False)
class Piece(Generic[N]):
    """The stretch between two knots, where h' runs linearly from `slope` to `slope + gain`."""

    left: N
    width: N
    slope: N
    gain: N
    curvature: N
    """0 where the piece is a jump."""
    is_jump: N
    some_jump: bool
    all_jump: bool


@dataclass(frozen=True, eq=False)
class PiecewiseQuadratic(Profile[N, P]):
    """h' runs linearly through (knots[i], slopes[i]), and goes on outside them with curvature `tail`.

    A repeated knot is a jump. With `floor_at_zero` the minimum of h is 0; otherwise h(knots[0]) is.
    """

    knots: Sequence[N]
    slopes: Sequence[N]
    tail: int = 0
    floor_at_zero: bool = True

    @cached_property
    def pieces(self) -> list[Piece[N]]:
        ops, found = self.ops, []
        for (left, slope), (right, next_slope) in pairwise(zip(self.knots, self.slopes, strict=True)):
            width, gain = right - left, next_slope - slope
            jump = ops.equal(width, 0)
            bend = ops.where(jump, 0, ops.divide(gain, width))
            found.append(
                Piece(left, width, slope, gain, bend, jump, not ops.is_zero(jump), ops.is_zero(width))
            )
        return found

    @cached_property
    def turning_points(self) -> list[N]:
        """Every extreme of h within the knots is at one of these."""
        ops, points = self.ops, list(self.knots)
        for piece in self.pieces:
            if not piece.all_jump:
                root = ops.where(ops.equal(piece.curvature, 0), 0, ops.divide(-piece.slope, piece.curvature))
                points.append(piece.left + ops.clamp(root, 0, piece.width))
        return points

    @cached_property
    def _floor(self) -> N:
        return self.ops.smallest(map(self._integral, self.turning_points))

    def _overhangs(self, u: N) -> tuple[N, N]:
        return self.ops.minimum(u - self.knots[0], 0), self.ops.maximum(u - self.knots[-1], 0)

    def _integral(self, u: N) -> N:
        # Clamping to each piece keeps the value exact wherever h is flat.
        below, above = self._overhangs(u)
        result = self.slopes[0] * below + self.slopes[-1] * above
        if self.tail:
            result = result + (self.ops.square(below) + self.ops.square(above)) * self.tail / 2
        for piece in self.pieces:
            if not piece.all_jump:
                inside = self.ops.clamp(u - piece.left, 0, piece.width)
                result = result + inside * (piece.slope + piece.curvature * inside / 2)
        return result

    def value(self, u: N) -> N:
        integral = self._integral(u)
        return self.ops.maximum(integral - self._floor, 0) if self.floor_at_zero else integral

    def slope(self, u: N) -> N:
        result = self.slopes[0]
        if self.tail or not self.pieces:
            below, above = self._overhangs(u)
            result = result + (below + above) * self.tail
        for piece in self.pieces:
            past = u - piece.left
            if not piece.all_jump:
                result = result + piece.curvature * self.ops.clamp(past, 0, piece.width)
            if piece.some_jump:
                result = result + piece.is_jump * piece.gain / 2 * (self.ops.sign(past) + 1)
        return result

    def value_range(self, span: tuple[N, N] | None) -> tuple[N, N]:
        ops = self.ops
        if span:
            values = [self.value(u) for u in (*span, *(ops.clamp(u, *span) for u in self.turning_points))]
            return ops.smallest(values), ops.largest(values)
        if not self.floor_at_zero:
            return -ops.infinity, ops.infinity
        flat_ends = ops.equal(self.slopes[0], 0) * ops.equal(self.slopes[-1], 0)
        if self.tail or ops.is_zero(flat_ends):
            return ops.number(0), ops.infinity
        peak = ops.largest(map(self.value, self.turning_points))
        return ops.number(0), ops.where(flat_ends, peak, ops.infinity)

    def slope_range(self, span: tuple[N, N] | None) -> tuple[N, N]:
        ops, seen = self.ops, self.slopes
        if span:
            ends = [self.slope(end) for end in span]
            outside = (ops.less(knot, span[0]) + ops.less(span[1], knot) for knot in self.knots)
            seen = ends + [ops.where(out, ends[0], slope) for out, slope in zip(outside, seen, strict=True)]
        elif self.tail:
            return -ops.infinity, ops.infinity
        return ops.smallest(seen), ops.largest(seen)

    @cached_property
    def curvature_range(self) -> tuple[N, N]:
        ops = self.ops
        low = high = ops.number(self.tail)
        for piece in self.pieces:
            at_jump = ops.where(ops.equal(piece.gain, 0), self.tail, ops.infinity)
            low = ops.minimum(low, ops.where(piece.is_jump, self.tail, piece.curvature))
            high = ops.maximum(high, ops.where(piece.is_jump, at_jump, piece.curvature))
        return low, high

    def enter(self, parts: Parts[N, P], a: P, b: N, scale: N) -> None:
        parts.piecewise.append((self, a, b, scale))


class Curve(Profile[N, P]):
    """A smooth, increasing h whose second derivative is always above the low end of `curvature_range`.

    The prox certificates rely on this: that end is 0, or else it is negative and h' is bounded.
    """

    NAME: str
    LIMITS: tuple[tuple[Fraction | int, Fraction | int | None], ...]
    """The ranges of h, h' and h'' over the whole line. None is infinity."""

    @abstractmethod
    def derivatives(self, u: N) -> tuple[N, N]:
        """h'(u) and h''(u)."""

    def _limits(self, order: int) -> tuple[N, N]:
        low, high = self.LIMITS[order]
        return self.ops.number(low), self.ops.infinity if high is None else self.ops.number(high)

    def value_range(self, span: tuple[N, N] | None) -> tuple[N, N]:
        return (self.value(span[0]), self.value(span[1])) if span else self._limits(0)

    def slope_range(self, span: tuple[N, N] | None) -> tuple[N, N]:
        """For a convex curve."""
        return (self.slope(span[0]), self.slope(span[1])) if span else self._limits(1)

    @property
    def curvature_range(self) -> tuple[N, N]:
        return self._limits(2)

    def enter(self, parts: Parts[N, P], a: P, b: N, scale: N) -> None:
        parts.curves.append((self, a, b, scale))


class Logistic(Curve[N, P]):
    NAME, LIMITS = "logistic", ((0, None), (0, 1), (0, Fraction(1, 4)))

    def value(self, u: N) -> N:
        return self.ops.softplus(u)

    def slope(self, u: N) -> N:
        return self.ops.sigmoid(u)

    def derivatives(self, u: N) -> tuple[N, N]:
        level = self.ops.sigmoid(u)
        return level, level * self.ops.sigmoid(-u)


class Sigmoid(Curve[N, P]):
    BEND = Fraction("0.0962250448649377")
    """Just above 1 / (6 sqrt 3), the largest size of h''."""
    NAME, LIMITS = "sigmoid", ((0, 1), (0, Fraction(1, 4)), (-BEND, BEND))

    def value(self, u: N) -> N:
        return self.ops.sigmoid(u)

    def slope(self, u: N) -> N:
        return self.ops.sigmoid(u) * self.ops.sigmoid(-u)

    def derivatives(self, u: N) -> tuple[N, N]:
        level, rest = self.ops.sigmoid(u), self.ops.sigmoid(-u)
        return level * rest, level * rest * (rest - level)

    def slope_range(self, span: tuple[N, N] | None) -> tuple[N, N]:
        ends = super().slope_range(span)
        return (
            (self.ops.minimum(*ends), self.slope(self.ops.clamp(self.ops.number(0), *span))) if span else ends
        )


class Exp(Curve[N, P]):
    NAME, LIMITS = "exp", ((0, None),) * 3

    def value(self, u: N) -> N:
        return self.ops.exp(u)

    slope = value

    def derivatives(self, u: N) -> tuple[N, N]:
        return (self.ops.exp(u),) * 2


@dataclass(frozen=True, eq=False)
class Power(Profile[N, P]):
    """abs(u)^exponent / exponent, for an exponent above 1 and at most 2."""

    exponent: N

    def _size(self, u: N) -> N:
        return self.ops.norm(self.ops.join([u]))

    def value(self, u: N) -> N:
        return self.ops.divide(self.ops.power(self._size(u), self.exponent), self.exponent)

    def slope(self, u: N) -> N:
        return self.ops.sign(u) * self.ops.power(self._size(u), self.exponent - 1)

    def value_range(self, span: tuple[N, N] | None) -> tuple[N, N]:
        ops, zero = self.ops, self.ops.number(0)
        if not span:
            return zero, ops.infinity
        return self.value(ops.clamp(zero, *span)), ops.largest(map(self.value, span))

    def slope_range(self, span: tuple[N, N] | None) -> tuple[N, N]:
        return (self.slope(span[0]), self.slope(span[1])) if span else (-self.ops.infinity, self.ops.infinity)

    @property
    def curvature_range(self) -> tuple[N, N]:
        is_square = self.ops.equal(self.exponent, 2)
        return is_square, self.ops.where(is_square, 1, self.ops.infinity)

    def enter(self, parts: Parts[N, P], a: P, b: N, scale: N) -> None:
        parts.has_others = True


class ProfileMaker(Protocol):
    def __call__(self, ops: Arithmetic[N, P], /) -> Profile[N, P]: ...


def _piecewise(knots: list[int], slopes: list[int], tail: int = 0, floor: bool = True) -> ProfileMaker:
    def make(ops: Arithmetic[N, P]) -> Profile[N, P]:
        return PiecewiseQuadratic(ops, [*map(ops.number, knots)], [*map(ops.number, slopes)], tail, floor)

    return cast(ProfileMaker, cache(make))


@dataclass(frozen=True)
class Kind:
    formula: str
    """How people write h, with {u} for its argument."""
    profile: ProfileMaker | None = None
    """None if the term's own numbers give its shape."""


SPLINE, MAX_AFFINE = "spline", "max_affine"
POWER = "power"
"""The one kind outside `KINDS`: it has no prox, and serves the class `holder_smooth`."""
KINDS = {
    "absolute": Kind("abs({u})", _piecewise([0, 0], [-1, 1])),
    "square": Kind("({u})^2 / 2", _piecewise([0], [0], tail=1)),
    "linear": Kind("({u})", _piecewise([0], [1], floor=False)),
    "huber": Kind("huber({u})", _piecewise([-1, 1], [-1, 1])),
    "hinge": Kind("max(0, {u})", _piecewise([0, 0], [0, 1])),
    "cap": Kind("max(0, (1 - ({u})^2) / 2)", _piecewise([-1, -1, 1, 1], [0, 1, -1, 0])),
    "mcp": Kind("mcp({u})", _piecewise([-1, 0, 0, 1], [0, -1, 1, 0])),
    "phase": Kind("abs(({u})^2 - 1)", _piecewise([-1, -1, 1, 1], [-2, 2, -2, 2], tail=2)),
    "logistic": Kind("log(1 + exp({u}))", Logistic),
    "sigmoid": Kind("1 / (1 + exp(-({u})))", Sigmoid),
    "exp": Kind("exp({u})", Exp),
    SPLINE: Kind("spline({u}; slopes {slopes} at {knots})"),
    MAX_AFFINE: Kind("max({u})"),
}
KIND_NAMES = tuple(KINDS)
