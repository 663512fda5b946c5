"""One problem in rationals, as a quadratic plus convex parts.

A term's most negative curvature moves into the quadratic. What remains of it is convex: a sum of
`Row`s if it is piecewise quadratic, and otherwise a `CurvedRow`.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import NamedTuple

from flint import arb, ctx, fmpq, fmpq_mat

from boundcheck.kernel import reals
from boundcheck.kernel.arithmetic import Vector, exact
from boundcheck.kernel.kinds import Curve, PiecewiseQuadratic
from boundcheck.kernel.losses import Loss, ProfileTerm
from boundcheck.kernel.maps import AffineMap, matrix_of
from boundcheck.kernel.planes import ExactPlanes, best_mix, tangents
from boundcheck.kernel.reals import ONE, ZERO, Real

Rationals = tuple[fmpq, ...]


class UncertifiedError(Exception):
    """No rigorous answer was reached."""


def negligible() -> arb:
    """As a rational, a number like exp(-10^6) would have a million digits. Below this they are cut off."""
    return arb(2) ** (-4 * ctx.prec)


def upper(value: arb) -> fmpq:
    """A rational that is at least the size of the value."""
    if not abs(value) < negligible() ** -16:
        raise UncertifiedError
    return ZERO if value.is_zero() else max(value.abs_upper(), negligible()).fmpq()


def dot(first: Iterable[fmpq], second: Iterable[fmpq]) -> fmpq:
    return sum((left * right for left, right in zip(first, second, strict=True)), ZERO)


def moved(point: Rationals, amount: fmpq | int, direction: Iterable[fmpq]) -> Rationals:
    return tuple(start + amount * step for start, step in zip(point, direction, strict=True))


def squared_distance(first: Rationals, second: Rationals) -> fmpq:
    offset = moved(first, -1, second)
    return dot(offset, offset)


def size(vector: Iterable[fmpq]) -> fmpq:
    """The sum of the sizes of the entries, which bounds the norm."""
    return sum(map(abs, vector), ZERO)


def axes(dimension: int) -> list[Rationals]:
    return [tuple(ONE if row == column else ZERO for column in range(dimension)) for row in range(dimension)]


def outer(a: Rationals) -> fmpq_mat:
    return fmpq_mat(len(a), 1, a) * fmpq_mat(1, len(a), a)


@dataclass(frozen=True)
class PlaneRow:
    """The largest y * (a' v - b) - softness * y^2 / 2 for y from `low` to `high`, where None is no bound.

    That is a kink if the softness is 0, or a constraint if a bound is missing too. The rows of one
    `group` are the planes of a maximum: their y add up to its weight.
    """

    a: Rationals
    b: fmpq
    low: fmpq | None
    high: fmpq | None
    softness: fmpq = ZERO
    group: int | None = None

    @property
    def is_wall(self) -> bool:
        return self.group is None and not self.softness and self.high is None

    def residual(self, point: Rationals) -> fmpq:
        return dot(self.a, point) - self.b

    def clamp(self, y: fmpq) -> fmpq:
        if self.low is not None and y < self.low:
            return self.low
        return self.high if self.high is not None and y > self.high else y

    def slope(self, residual: fmpq) -> fmpq:
        """The best y, and 0 for a constraint that is broken."""
        if self.softness:
            return self.clamp(residual / self.softness)
        return (self.high if residual > 0 else self.low) or ZERO


class PlaneGroup(NamedTuple):
    """A maximum of planes. With a softness it is smoothed: it loses softness / 2 * norm(sum(y * a))^2."""

    weight: fmpq
    softness: fmpq = ZERO


@dataclass(frozen=True)
class CurvedRow:
    """weight * g(a' v - b), where g(u) = h(u) + lift * u^2 / 2 is strictly convex."""

    a: Rationals
    b: fmpq
    weight: fmpq
    h: Curve[Real, Vector]

    @cached_property
    def lift(self) -> fmpq:
        return -exact(self.h.curvature_range[0])

    def residual(self, point: Rationals) -> fmpq:
        return dot(self.a, point) - self.b

    def value(self, u: fmpq) -> arb:
        return _as_arb(self.h.value(u)) + self.lift * u * u / 2

    def slope(self, u: fmpq) -> arb:
        return _as_arb(self.h.slope(u)) + self.lift * u

    def curvature(self, u: Real) -> arb:
        return _as_arb(self.h.derivatives(u)[1]) + self.lift

    def from_afar(self) -> PlaneRow:
        """Its slopes at infinity. Where it grows faster than any line, that side is a wall."""
        low, high = (end * self.weight for end in self.h.slope_range(None))
        ends = (end if isinstance(end, fmpq) and not self.lift else None for end in (low, high))
        return PlaneRow(self.a, ZERO, next(ends), next(ends))


def _as_arb(value: Real) -> arb:
    if isinstance(value, reals.Missing):
        raise UncertifiedError
    return arb(value) if isinstance(value, fmpq) else value.low.union(value.high)


@dataclass(frozen=True)
class Program:
    """Minimise v' quadratic v / 2 + linear' v plus the rows and the curves.

    An operator's matrix can make `quadratic` unsymmetric. The optimality conditions are then the problem.
    """

    quadratic: fmpq_mat
    linear: Rationals
    rows: tuple[PlaneRow, ...] = ()
    groups: tuple[PlaneGroup, ...] = ()
    curves: tuple[CurvedRow, ...] = ()

    @staticmethod
    def empty(dimension: int) -> "Program":
        return Program(fmpq_mat(dimension, dimension), (ZERO,) * dimension)

    @property
    def dimension(self) -> int:
        return len(self.linear)

    def pulled(self, strength: fmpq, anchor: Rationals) -> "Program":
        """With strength / 2 * norm(v - anchor)^2 added."""
        quadratic = fmpq_mat(self.quadratic)
        for axis in range(self.dimension):
            quadratic[axis, axis] += strength
        return replace(self, quadratic=quadratic, linear=moved(self.linear, -strength, anchor))

    def tilted(self, amount: fmpq, direction: Rationals) -> "Program":
        return replace(self, linear=moved(self.linear, amount, direction))

    def value(self, point: Rationals) -> arb:
        bent = (self.quadratic * fmpq_mat(self.dimension, 1, point)).entries()
        total = dot(bent, point) / 2 + dot(self.linear, point)
        for row in self.rows:
            if row.group is None:
                residual = row.residual(point)
                y = row.slope(residual)
                total += y * (residual - row.softness * y / 2)
        total += dot((group.weight for group in self.groups), (height for height, _ in self.maxima(point)))
        return sum((each.weight * each.value(each.residual(point)) for each in self.curves), arb(total))

    def maxima(self, point: Rationals) -> Iterator[tuple[fmpq, list[int]]]:
        """Of each group: its value without its weight, and the indices of the rows in use."""
        for group, (weight, softness) in enumerate(self.groups):
            rows = {index: row for index, row in enumerate(self.rows) if row.group == group}
            a, gains = (
                fmpq_mat([list(row.a) for row in rows.values()]),
                [row.residual(point) for row in rows.values()],
            )
            height, mix = best_mix(a, gains, softness * weight)
            yield height, [index for index, share in zip(rows, mix.entries(), strict=True) if share]

    def shifts(self, slopes: Iterable[tuple[int, fmpq]]) -> list[Rationals]:
        """How far behind the point each group's planes are read, given the y of some rows by index."""
        shifts = [(ZERO,) * self.dimension] * len(self.groups)
        for index, slope in slopes:
            if slope and (group := self.rows[index].group) is not None and self.groups[group].softness:
                shifts[group] = moved(shifts[group], slope * self.groups[group].softness, self.rows[index].a)
        return shifts

    def steepness(self, point: Rationals) -> fmpq:
        """A bound on the norm of every subgradient at the point."""
        bent = (self.quadratic * fmpq_mat(self.dimension, 1, point)).entries()
        total = size(moved(self.linear, 1, bent))
        for row in self.rows:
            if row.group is not None:
                total += self.groups[row.group].weight * size(row.a)
            elif row.softness:
                total += abs(row.slope(row.residual(point))) * size(row.a)
            else:
                total += size([row.low or ZERO, row.high or ZERO]) * size(row.a)
        for curve in self.curves:
            total += curve.weight * upper(curve.slope(curve.residual(point))) * size(curve.a)
        return total

    def modulus(self) -> fmpq:
        """A positive lower bound on the quadratic's eigenvalues, or 0 if there is none."""
        # A symmetric matrix is positive definite exactly when these coefficients alternate in sign.
        if not all(each > 0 for each in (-self.symmetric).charpoly().coeffs()):
            return ZERO
        return 1 / max(map(size, self.symmetric.inv().tolist()))

    @property
    def symmetric(self) -> fmpq_mat:
        return (self.quadratic + self.quadratic.transpose()) / 2

    def is_convex(self) -> bool:
        return all(each >= 0 for each in (-self.symmetric).charpoly().coeffs())


def weighted_sum(programs: Sequence[Program], weights: Sequence[fmpq], dimension: int) -> Program:
    quadratic, linear = fmpq_mat(dimension, dimension), (ZERO,) * dimension
    rows: list[PlaneRow] = []
    groups: list[PlaneGroup] = []
    curves: list[CurvedRow] = []
    for program, weight in zip(programs, weights, strict=True):
        if not weight:
            continue
        quadratic, linear = quadratic + program.quadratic * weight, moved(linear, weight, program.linear)
        for row in program.rows:
            low, high = (None if bound is None else bound * weight for bound in (row.low, row.high))
            group = None if row.group is None else row.group + len(groups)
            rows.append(PlaneRow(row.a, row.b, low, high, row.softness / weight, group))
        groups += [PlaneGroup(each.weight * weight, each.softness / weight) for each in program.groups]
        curves += [CurvedRow(each.a, each.b, each.weight * weight, each.h) for each in program.curves]
    return Program(quadratic, linear, tuple(rows), tuple(groups), tuple(curves))


def rationals(numbers: Iterable[Real]) -> Rationals:
    return tuple(map(exact, numbers))


@lru_cache(maxsize=1024)
def loss_program(loss: Loss[Real, Vector], dimension: int) -> Program:
    """The loss, up to a constant. Of planes with a limit or a floor, it is only a lower bound."""
    if isinstance(loss, AffineMap):
        return Program(matrix_of(loss.rows), rationals(loss.shift))
    parts = loss.parts
    terms = [(_piecewise(h, rationals(a), exact(b)), scale) for h, a, b, scale in parts.piecewise]
    terms += [(_curved(h, rationals(a), exact(b)), scale) for h, a, b, scale in parts.curves]
    terms += [(_planes(a, b), scale) for a, b, scale in parts.maxima]
    terms += [(_shaped(tangents(planes, None)), scale) for planes, scale in parts.shaped]
    total = weighted_sum([term for term, _ in terms], rationals(scale for _, scale in terms), dimension)
    if dimension == 1 and any(term.quadratic[0, 0] < 0 for term, _ in terms):
        total = _with_bends_merged(total)
    return total.pulled(exact(loss.ridge), (ZERO,) * dimension) if loss.has_ridge else total


@lru_cache(maxsize=256)
def negated(loss: Loss[Real, Vector]) -> Loss[Real, Vector] | None:
    """Minus the loss, up to a constant, if it is piecewise quadratic and has no kink."""
    terms = []
    for term in loss.terms:
        if not (isinstance(term, ProfileTerm) and isinstance(h := term.profile, PiecewiseQuadratic)):
            return None
        if not isinstance(h.curvature_range[1], fmpq):
            return None
        flipped = PiecewiseQuadratic(h.ops, h.knots, [-each for each in h.slopes], -h.tail, False)
        terms.append(replace(term, profile=flipped))
    return Loss(tuple(terms), -loss.ridge, ZERO)


def _with_bends_merged(program: Program) -> Program:
    """On a line, one term may bend up wherever another bends down. Move the curvature they share too."""
    bends = [row for row in program.rows if row.softness]
    bounds = [(row, bound) for row in bends for bound in (row.low, row.high) if bound is not None]
    knots = sorted({(row.b + row.softness * bound) / row.a[0] for row, bound in bounds})
    if not knots:
        return program
    points = [knots[0] - 1, *knots, knots[-1] + 1]
    slopes = [sum((row.a[0] * row.slope(row.residual((at,))) for row in bends), ZERO) for at in points]
    curvatures = [
        (after - before) / (right - left)
        for (left, right), (before, after) in zip(pairwise(points), pairwise(slopes), strict=True)
    ]
    shared = min(curvatures)
    if not shared:
        return program
    rows = [row for row in program.rows if not row.softness]
    for left, right, curvature in zip([None, *knots], [*knots, None], curvatures, strict=True):
        if rest := curvature - shared:
            if left is None:
                rows.append(PlaneRow((ONE,), knots[0], None, ZERO, 1 / rest))
            else:
                rows.append(
                    PlaneRow((ONE,), left, ZERO, None if right is None else rest * (right - left), 1 / rest)
                )
    return replace(program, rows=tuple(rows)).pulled(shared, (knots[0],)).tilted(slopes[1], (ONE,))


def _planes(slopes: Sequence[Vector], offsets: Sequence[Real]) -> Program:
    rows = [
        PlaneRow(rationals(a), exact(b), ZERO, None, group=0) for a, b in zip(slopes, offsets, strict=True)
    ]
    return replace(Program.empty(len(slopes[0])), rows=tuple(rows), groups=(PlaneGroup(ONE),))


def _shaped(planes: ExactPlanes) -> Program:
    """The concavity comes out of the envelope, and leaves that of steeper planes."""
    smoothing, concavity = exact(planes.smoothing), exact(planes.concavity)
    firmness = 1 - smoothing * concavity
    steeper = _planes([tuple(each / firmness for each in a) for a in planes.a], planes.b)
    smoothed = replace(steeper, groups=(PlaneGroup(ONE, smoothing * firmness),))
    return smoothed.pulled(-concavity / firmness, smoothed.linear)


def _curved(h: Curve[Real, Vector], a: Rationals, b: fmpq) -> Program:
    if not any(a):
        return Program.empty(len(a))
    row = CurvedRow(a, b, ONE, h)
    return Program(outer(a) * -row.lift, tuple(row.lift * b * each for each in a), curves=(row,))


def _piecewise(h: PiecewiseQuadratic[Real, Vector], a: Rationals, b: fmpq) -> Program:
    if not any(a):
        return Program.empty(len(a))
    floor, knots = exact(h.curvature_range[0]), [b + knot for knot in rationals(h.knots)]
    slopes = [slope - floor * knot for slope, knot in zip(rationals(h.slopes), knots, strict=True)]
    rows = [
        PlaneRow(a, left, ZERO, after - before, (right - left) / (after - before))
        for (left, right), (before, after) in zip(pairwise(knots), pairwise(slopes), strict=True)
        if after != before
    ]
    if tail := h.tail - floor:
        rows += [PlaneRow(a, knots[0], None, ZERO, 1 / tail), PlaneRow(a, knots[-1], ZERO, None, 1 / tail)]
    return Program(outer(a) * floor, tuple(slopes[0] * each for each in a), tuple(rows))
