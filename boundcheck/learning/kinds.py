"""The kinds of loss term. Each is a function h of one number; `KINDS` is the one list of them."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from functools import cache, cached_property
from itertools import pairwise

from boundcheck.solvers import arrays as ops
from boundcheck.solvers.arrays import Array, Backend

Range = tuple[Array, Array]


class Profile(ABC):
    """A function h of one number, with bounds on itself. A `span` of None is the whole line."""

    @abstractmethod
    def value(self, u: Array) -> Array: ...

    @abstractmethod
    def slope(self, u: Array) -> Array:
        """h'(u), and at a kink the mean of the two slopes."""

    @abstractmethod
    def value_range(self, span: Range | None) -> Range: ...

    @abstractmethod
    def slope_range(self, span: Range | None) -> Range:
        """Bounds on every subgradient over the span."""

    @abstractmethod
    def curvature_range(self) -> Range:
        """Bounds on h'' over the whole line. A kink is convex, and makes the high end infinite."""


@dataclass(frozen=True)
class Piece:
    """The stretch between two knots, where h' runs linearly from `slope` to `slope + gain`."""

    left: Array
    width: Array
    slope: Array
    gain: Array
    curvature: Array
    """0 where the piece is a jump."""
    is_jump: Array
    some_jump: bool
    all_jump: bool


@dataclass(frozen=True)
class PiecewiseQuadratic(Profile):
    """h' runs linearly through (knots[i], slopes[i]), and goes on outside them with curvature `tail`.

    A repeated knot is a jump. With `floor_at_zero` the minimum of h is 0; otherwise h(knots[0]) is.
    """

    knots: tuple[Array, ...]
    slopes: tuple[Array, ...]
    tail: Fraction = Fraction(0)
    floor_at_zero: bool = True

    @cached_property
    def pieces(self) -> tuple[Piece, ...]:
        found = []
        for (left, right), (slope, next_slope) in zip(
            pairwise(self.knots), pairwise(self.slopes), strict=True
        ):
            width, gain = right - left, next_slope - slope
            is_jump = ops.equal(width, 0)
            curvature = ops.where(is_jump, 0, ops.divide(gain, width))
            jumps = ops.is_true(is_jump)
            found.append(
                Piece(left, width, slope, gain, curvature, is_jump, bool(jumps.any()), bool(jumps.all()))
            )
        return tuple(found)

    @cached_property
    def _backend(self) -> Backend:
        return ops.backend_of(self.knots[0])

    @cached_property
    def _tail(self) -> Array:
        return self._backend.number(self.tail)

    @cached_property
    def _turning_points(self) -> tuple[Array, ...]:
        """Every extreme of h within the knots is at one of these."""
        roots = [
            piece.left + ops.clamp(self._offset_of_root(piece), 0, piece.width)
            for piece in self.pieces
            if not piece.all_jump
        ]
        return (*self.knots, *roots)

    @staticmethod
    def _offset_of_root(piece: Piece) -> Array:
        return ops.where(ops.equal(piece.curvature, 0), 0, ops.divide(-piece.slope, piece.curvature))

    @cached_property
    def _shift(self) -> Array:
        if not self.floor_at_zero:
            return self._backend.number(0)
        return -ops.smallest(self._integral(point) for point in self._turning_points)

    def _overhangs(self, u: Array) -> tuple[Array, Array]:
        return ops.minimum(u - self.knots[0], 0), ops.maximum(u - self.knots[-1], 0)

    def _integral(self, u: Array) -> Array:
        # Clamping to each piece keeps the value exact wherever h is flat.
        below, above = self._overhangs(u)
        result: Array = self.slopes[0] * below + self.slopes[-1] * above
        if self.tail:
            result = result + self._tail * (ops.square(below) + ops.square(above)) / 2
        for piece in self.pieces:
            if not piece.all_jump:
                inside = ops.clamp(u - piece.left, 0, piece.width)
                result = result + inside * (piece.slope + piece.curvature * inside / 2)
        return result

    def value(self, u: Array) -> Array:
        shifted: Array = self._integral(u) + self._shift
        return ops.maximum(shifted, 0) if self.floor_at_zero else shifted

    def slope(self, u: Array) -> Array:
        result = self.slopes[0]
        if self.tail or not self.pieces:
            below, above = self._overhangs(u)
            result = result + self._tail * (below + above)
        for piece in self.pieces:
            past = u - piece.left
            if not piece.all_jump:
                result = result + piece.curvature * ops.clamp(past, 0, piece.width)
            if piece.some_jump:
                result = result + piece.is_jump * piece.gain / 2 * (ops.sign(past) + 1)
        return result

    def value_range(self, span: Range | None) -> Range:
        if span is not None:
            points = [*span, *(ops.clamp(point, *span) for point in self._turning_points)]
            values = [self.value(point) for point in points]
            return ops.smallest(values), ops.largest(values)
        infinity = self._backend.infinity()
        if not self.floor_at_zero:
            return -infinity, infinity
        flat_ends = ops.equal(self.slopes[0], 0) * ops.equal(self.slopes[-1], 0)
        if self.tail or not ops.is_true(flat_ends).any():
            return self._backend.number(0), infinity
        peak = ops.largest(self.value(point) for point in self._turning_points)
        return self._backend.number(0), ops.where(flat_ends, peak, infinity)

    def slope_range(self, span: Range | None) -> Range:
        if span is None:
            if self.tail:
                return -self._backend.infinity(), self._backend.infinity()
            return ops.smallest(self.slopes), ops.largest(self.slopes)
        low, high = span
        seen = [self.slope(low), self.slope(high)]
        for knot, slope in zip(self.knots, self.slopes, strict=True):
            seen.append(ops.where(ops.less_equal(low, knot) * ops.less_equal(knot, high), slope, seen[0]))
        return ops.smallest(seen), ops.largest(seen)

    def curvature_range(self) -> Range:
        return self._curvature_range

    @cached_property
    def _curvature_range(self) -> Range:
        low = high = self._tail
        for piece in self.pieces:
            at_jump = ops.where(ops.equal(piece.gain, 0), self._tail, self._backend.infinity())
            low = ops.minimum(low, ops.where(piece.is_jump, self._tail, piece.curvature))
            high = ops.maximum(high, ops.where(piece.is_jump, at_jump, piece.curvature))
        return low, high


@dataclass(frozen=True)
class Logistic(Profile):
    backend: Backend

    def value(self, u: Array) -> Array:
        return ops.softplus(u)

    def slope(self, u: Array) -> Array:
        return ops.sigmoid(u)

    def value_range(self, span: Range | None) -> Range:
        if span is None:
            return self.backend.number(0), self.backend.infinity()
        return self.value(span[0]), self.value(span[1])

    def slope_range(self, span: Range | None) -> Range:
        if span is None:
            return self.backend.number(0), self.backend.number(1)
        return self.slope(span[0]), self.slope(span[1])

    def curvature_range(self) -> Range:
        return self.backend.number(0), self.backend.number(Fraction(1, 4))


@dataclass(frozen=True)
class Sigmoid(Profile):
    backend: Backend

    STEEPEST_BEND = Fraction("0.0962250448649377")
    """Just above 1 / (6 sqrt 3), the largest size of h''."""

    def value(self, u: Array) -> Array:
        return ops.sigmoid(u)

    def slope(self, u: Array) -> Array:
        return ops.sigmoid(u) * ops.sigmoid(-u)

    def value_range(self, span: Range | None) -> Range:
        if span is None:
            return self.backend.number(0), self.backend.number(1)
        return self.value(span[0]), self.value(span[1])

    def slope_range(self, span: Range | None) -> Range:
        if span is None:
            return self.backend.number(0), self.backend.number(Fraction(1, 4))
        nearest_zero = ops.clamp(self.backend.number(0), *span)
        return ops.minimum(self.slope(span[0]), self.slope(span[1])), self.slope(nearest_zero)

    def curvature_range(self) -> Range:
        return self.backend.number(-self.STEEPEST_BEND), self.backend.number(self.STEEPEST_BEND)


@dataclass(frozen=True)
class Kind:
    formula: str
    """How people write h, with {u} for its argument."""
    profile: Callable[[Backend], Profile]


def _piecewise(
    knots: list[int], slopes: list[int], tail: int = 0, floor_at_zero: bool = True
) -> Callable[[Backend], Profile]:
    @cache
    def build(backend: Backend) -> Profile:
        return PiecewiseQuadratic(
            tuple(map(backend.number, knots)),
            tuple(map(backend.number, slopes)),
            Fraction(tail),
            floor_at_zero,
        )

    return build


KINDS = {
    "absolute": Kind("abs({u})", _piecewise([0, 0], [-1, 1])),
    "square": Kind("({u})^2 / 2", _piecewise([0], [0], tail=1)),
    "linear": Kind("({u})", _piecewise([0], [1], floor_at_zero=False)),
    "huber": Kind("huber({u})", _piecewise([-1, 1], [-1, 1])),
    "hinge": Kind("max(0, {u})", _piecewise([0, 0], [0, 1])),
    "cap": Kind("max(0, (1 - ({u})^2) / 2)", _piecewise([-1, -1, 1, 1], [0, 1, -1, 0])),
    "mcp": Kind("mcp({u})", _piecewise([-1, 0, 0, 1], [0, -1, 1, 0])),
    "phase": Kind("abs(({u})^2 - 1)", _piecewise([-1, -1, 1, 1], [-2, 2, -2, 2], tail=2)),
    "logistic": Kind("log(1 + exp({u}))", Logistic),
    "sigmoid": Kind("1 / (1 + exp(-({u})))", Sigmoid),
}

# These two take their shape from the term's own numbers.
SPLINE, MAX_AFFINE = "spline", "max_affine"
KIND_NAMES = (*KINDS, SPLINE, MAX_AFFINE)
