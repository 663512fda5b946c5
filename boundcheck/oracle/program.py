"""One problem in rationals, as a quadratic plus convex parts.

A term's most negative curvature moves into the quadratic. What remains of it is convex: a sum of
`Row`s if it is piecewise quadratic, and otherwise a `Curve`.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from flint import arb, fmpq, fmpq_mat

from boundcheck.kernel import reals
from boundcheck.kernel.reals import ONE, ZERO
from boundcheck.learning.kinds import Logistic, PiecewiseQuadratic, Sigmoid
from boundcheck.learning.losses import Loss, MaxAffineTerm, ProfileTerm
from boundcheck.solvers.arrays import Array

Vector = tuple[fmpq, ...]
SIGMOID_BEND = reals.rational(Sigmoid.STEEPEST_BEND)


def dot(first: Iterable[fmpq], second: Iterable[fmpq]) -> fmpq:
    return sum((left * right for left, right in zip(first, second, strict=True)), ZERO)


def moved(point: Vector, amount: fmpq | int, direction: Iterable[fmpq]) -> Vector:
    return tuple(start + amount * step for start, step in zip(point, direction, strict=True))


def squared_distance(first: Vector, second: Vector) -> fmpq:
    offset = moved(first, -1, second)
    return dot(offset, offset)


def size(vector: Iterable[fmpq]) -> fmpq:
    """The sum of the sizes of the entries, which bounds the norm."""
    return sum(map(abs, vector), ZERO)


def axes(dimension: int) -> list[Vector]:
    return [tuple(ONE if row == column else ZERO for column in range(dimension)) for row in range(dimension)]


def outer(a: Vector) -> fmpq_mat:
    return fmpq_mat(len(a), 1, a) * fmpq_mat(1, len(a), a)


@dataclass(frozen=True)
class Row:
    """The largest y * (a' v - b) - softness * y^2 / 2 for y from `low` to `high`, where None is no bound.

    That is a kink if the softness is 0, or a constraint if a bound is missing too. The rows of one
    `group` are the planes of a maximum: their y add up to its weight.
    """

    a: Vector
    b: fmpq
    low: fmpq | None
    high: fmpq | None
    softness: fmpq = ZERO
    group: int | None = None

    def residual(self, point: Vector) -> fmpq:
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


@dataclass(frozen=True)
class Curve:
    """weight * h(a' v - b), where h is the logistic loss, or the sigmoid plus SIGMOID_BEND * u^2 / 2."""

    a: Vector
    b: fmpq
    weight: fmpq
    is_sigmoid: bool

    def residual(self, point: Vector) -> fmpq:
        return dot(self.a, point) - self.b

    def value(self, u: arb) -> arb:
        if self.is_sigmoid:
            return _sigmoid(u) + SIGMOID_BEND * u * u / 2
        return u + (-u).exp().log1p() if u > 0 else u.exp().log1p()

    def slope(self, u: arb) -> arb:
        return _sigmoid(u) * _sigmoid(-u) + SIGMOID_BEND * u if self.is_sigmoid else _sigmoid(u)

    def curvature(self, u: arb) -> arb:
        bell = _sigmoid(u) * _sigmoid(-u)
        return bell * (1 - 2 * _sigmoid(u)) + SIGMOID_BEND if self.is_sigmoid else bell


def _sigmoid(u: arb) -> arb:
    return 1 / (1 + (-u).exp())


@dataclass(frozen=True)
class Program:
    """Minimise v' quadratic v / 2 + linear' v plus the rows and the curves."""

    quadratic: fmpq_mat
    linear: Vector
    rows: tuple[Row, ...] = ()
    group_weights: tuple[fmpq, ...] = ()
    curves: tuple[Curve, ...] = ()

    @staticmethod
    def empty(dimension: int) -> "Program":
        return Program(fmpq_mat(dimension, dimension), (ZERO,) * dimension)

    @property
    def dimension(self) -> int:
        return len(self.linear)

    def pulled(self, strength: fmpq, anchor: Vector) -> "Program":
        """With strength / 2 * norm(v - anchor)^2 added."""
        quadratic = fmpq_mat(self.quadratic)
        for axis in range(self.dimension):
            quadratic[axis, axis] += strength
        return replace(self, quadratic=quadratic, linear=moved(self.linear, -strength, anchor))

    def tilted(self, amount: fmpq, direction: Vector) -> "Program":
        return replace(self, linear=moved(self.linear, amount, direction))

    def value(self, point: Vector) -> arb:
        bent = (self.quadratic * fmpq_mat(self.dimension, 1, point)).entries()
        total = dot(bent, point) / 2 + dot(self.linear, point)
        for row in self.rows:
            if row.group is None:
                residual = row.residual(point)
                y = row.slope(residual)
                total += y * (residual - row.softness * y / 2)
        for group, weight in enumerate(self.group_weights):
            total += weight * max(row.residual(point) for row in self.rows if row.group == group)
        return sum((each.weight * each.value(arb(each.residual(point))) for each in self.curves), arb(total))

    def steepness(self, point: Vector) -> fmpq:
        """A bound on the norm of every subgradient at the point."""
        bent = (self.quadratic * fmpq_mat(self.dimension, 1, point)).entries()
        total = size(moved(self.linear, 1, bent))
        for row in self.rows:
            if row.group is not None:
                total += self.group_weights[row.group] * size(row.a)
            elif row.softness:
                total += abs(row.slope(row.residual(point))) * size(row.a)
            else:
                total += size([row.low or ZERO, row.high or ZERO]) * size(row.a)
        for curve in self.curves:
            total += curve.weight * (1 + curve.is_sigmoid * abs(curve.residual(point))) * size(curve.a)
        return total

    def modulus(self) -> fmpq:
        """A positive lower bound on the quadratic's eigenvalues, or 0 if there is none."""
        # A symmetric matrix is positive definite exactly when these coefficients alternate in sign.
        if not all(each > 0 for each in (-self.quadratic).charpoly().coeffs()):
            return ZERO
        return 1 / max(map(size, self.quadratic.inv().tolist()))

    def is_convex(self) -> bool:
        return all(each >= 0 for each in (-self.quadratic).charpoly().coeffs())


def weighted_sum(programs: Sequence[Program], weights: Sequence[fmpq], dimension: int) -> Program:
    quadratic, linear = fmpq_mat(dimension, dimension), (ZERO,) * dimension
    rows: list[Row] = []
    groups: list[fmpq] = []
    curves: list[Curve] = []
    for program, weight in zip(programs, weights, strict=True):
        if not weight:
            continue
        quadratic, linear = quadratic + program.quadratic * weight, moved(linear, weight, program.linear)
        for row in program.rows:
            low, high = (None if bound is None else bound * weight for bound in (row.low, row.high))
            group = None if row.group is None else row.group + len(groups)
            rows.append(Row(row.a, row.b, low, high, row.softness / weight, group))
        groups += [each * weight for each in program.group_weights]
        curves += [Curve(each.a, each.b, each.weight * weight, each.is_sigmoid) for each in program.curves]
    return Program(quadratic, linear, tuple(rows), tuple(groups), tuple(curves))


def vector(point: Array) -> Vector:
    return tuple(map(fmpq, point.flat))


def loss_program(loss: Loss, dimension: int) -> Program:
    """A loss on the exact backend, up to a constant."""
    terms = [_planes(term) if isinstance(term, MaxAffineTerm) else _profile(term) for term in loss.terms]
    total = weighted_sum(terms, [fmpq(term.scale.item()) for term in loss.terms], dimension)
    if dimension == 1 and any(term.quadratic[0, 0] < 0 for term in terms):
        total = _with_bends_merged(total)
    return total.pulled(fmpq(loss.ridge.item()), (ZERO,) * dimension) if loss.has_ridge else total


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
                rows.append(Row((ONE,), knots[0], None, ZERO, 1 / rest))
            else:
                rows.append(
                    Row((ONE,), left, ZERO, None if right is None else rest * (right - left), 1 / rest)
                )
    return replace(program, rows=tuple(rows)).pulled(shared, (knots[0],)).tilted(slopes[1], (ONE,))


def _planes(term: MaxAffineTerm) -> Program:
    rows = [Row(vector(a), fmpq(b.item()), ZERO, None, group=0) for a, b in zip(term.a, term.b, strict=True)]
    return replace(Program.empty(len(term.a[0])), rows=tuple(rows), group_weights=(ONE,))


def _profile(term: ProfileTerm) -> Program:
    a, b, profile = vector(term.a), fmpq(term.b.item()), term.profile
    if not any(a):
        return Program.empty(len(a))
    floor = fmpq(profile.curvature_range()[0].item())
    quadratic = outer(a) * floor
    if not isinstance(profile, PiecewiseQuadratic):
        # A new curve must not be certified as though it were one of these.
        assert isinstance(profile, Logistic | Sigmoid), f"the oracle has no form for {profile}"
        curve = Curve(a, b, ONE, isinstance(profile, Sigmoid))
        return Program(quadratic, tuple(-floor * b * each for each in a), curves=(curve,))
    knots = [b + knot.item() for knot in profile.knots]
    slopes = [slope.item() - floor * knot for slope, knot in zip(profile.slopes, knots, strict=True)]
    rows = [
        Row(a, left, ZERO, after - before, (right - left) / (after - before))
        for (left, right), (before, after) in zip(pairwise(knots), pairwise(slopes), strict=True)
        if after != before
    ]
    if tail := reals.rational(profile.tail) - floor:
        rows += [Row(a, knots[0], None, ZERO, 1 / tail), Row(a, knots[-1], ZERO, None, 1 / tail)]
    return Program(quadratic, tuple(slopes[0] * each for each in a), tuple(rows))
