"""The parts of operators that are no gradients, and the words that can be true of an operator.

An operator is a weighted sum, as a function is, whose value is the sum of its parts' `gradient`.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, product
from typing import Literal, NamedTuple

from flint import fmpq, fmpq_mat

from boundcheck.kernel import reals
from boundcheck.kernel.arithmetic import EXACT, Arithmetic, N, P, Vector, largest_eigenvalue
from boundcheck.kernel.bounds import TermwiseBounds
from boundcheck.kernel.losses import Loss, build_loss
from boundcheck.kernel.reals import INFINITY, ONE, ZERO, Real
from boundcheck.kernel.terms import MatrixOperator, TableOperator

NOT_IN_THE_TABLE = reals.Missing("unknown", "an operator's table has no entry for this point")
MOST_BENDS, WIDEST_WITH_BENDS = 3, 12


class OperatorBounds(NamedTuple):
    """The best constants that can be shown. An operator that is not monotone has a negative first one."""

    monotonicity: Real
    lipschitz: Real
    cocoercivity: Real


@dataclass(frozen=True)
class OperatorClass:
    meaning: str
    bound: Literal["monotonicity", "lipschitz", "cocoercivity"]
    constant: str | None = None
    fixed: int | None = None
    """The constant of a word that names none."""

    @property
    def is_lower_bound(self) -> bool:
        return self.bound != "lipschitz"


OPERATOR_CLASSES = {
    "monotone": OperatorClass("monotone", "monotonicity", fixed=0),
    "nonexpansive": OperatorClass("nonexpansive", "lipschitz", fixed=1),
    "strongly_monotone": OperatorClass("m-strongly monotone", "monotonicity", "m"),
    "lipschitz": OperatorClass("L-Lipschitz", "lipschitz", "L"),
    "cocoercive": OperatorClass("c-cocoercive", "cocoercivity", "c"),
}


@dataclass(frozen=True, eq=False)
class AffineMap(Loss[N, P]):
    """rows x + shift. It has no terms, and no `value`."""

    rows: tuple[P, ...]
    shift: P
    arithmetic: Arithmetic[N, P]

    @staticmethod
    def of(rows: tuple[P, ...], shift: P, ops: Arithmetic[N, P]) -> "AffineMap[N, P]":
        return AffineMap((), ops.number(0), ops.number(0), rows, shift, ops)

    @property
    def ops(self) -> Arithmetic[N, P]:
        return self.arithmetic

    def gradient(self, w: P) -> P:
        return self.ops.plus(self.ops.join([self.ops.dot(row, w) for row in self.rows]), self.shift)


@dataclass(frozen=True, eq=False)
class TableMap(Loss[Real, Vector]):
    """A table, which extends to an operator with the tightest constant of its one word."""

    table: TableOperator
    bound: str | None
    """The one that its word is about."""

    @cached_property
    def entries(self) -> list[tuple[Vector, Vector]]:
        return [*zip(map(EXACT.point, self.table.points), map(EXACT.point, self.table.values), strict=True)]

    def gradient(self, w: Vector) -> Vector:
        return next((value for point, value in self.entries if point == w), (NOT_IN_THE_TABLE,) * len(w))

    @cached_property
    def curvature(self) -> tuple[Real, Real]:
        shown = operator_bounds(self.table)
        if self.bound == "lipschitz":
            return -shown.lipschitz, shown.lipschitz
        if self.bound == "cocoercivity":
            return ZERO, _ratio(ONE, shown.cocoercivity)
        return shown.monotonicity if self.bound else -INFINITY, INFINITY


def table_map(table: TableOperator, words: Iterable[str]) -> TableMap:
    return TableMap((), ZERO, ZERO, table, next((OPERATOR_CLASSES[word].bound for word in words), None))


def operator_parts(record: MatrixOperator, ops: Arithmetic[N, P]) -> list[tuple[Loss[N, P], N]]:
    affine = AffineMap.of(tuple(map(ops.point, record.matrix)), ops.point(record.offset), ops)
    bent = [(build_loss(record.gradient, ops), ops.number(record.factor))] if record.gradient else []
    return [(affine, ops.number(1)), *bent]


def matrix_of(rows: tuple[Vector, ...]) -> fmpq_mat:
    return fmpq_mat([[each for each in row if isinstance(each, fmpq)] for row in rows])


def eigenvalue_range(matrix: fmpq_mat) -> tuple[Real, Real]:
    """Of the symmetric part."""
    symmetric = (matrix + matrix.transpose()) / 2
    return -largest_eigenvalue(-symmetric), largest_eigenvalue(symmetric)


def operator_bounds(record: MatrixOperator | TableOperator) -> OperatorBounds:
    if isinstance(record, TableOperator):
        return _of_a_table(record)
    matrix = matrix_of(tuple(map(EXACT.point, record.matrix)))
    if not (record.gradient and record.factor):
        return _of_a_matrix(matrix)
    loss, factor = build_loss(record.gradient, EXACT), reals.rational(record.factor)
    if corners := _hessian_corners(loss, matrix.nrows()):
        # Each difference is a mean of Jacobians times the step, and each class is a convex set of matrices.
        lows, norms, firmnesses = zip(
            *(_of_a_matrix(matrix + each * factor) for each in corners), strict=True
        )
        return OperatorBounds(EXACT.smallest(lows), EXACT.largest(norms), EXACT.smallest(firmnesses))
    shown, (low, high) = TermwiseBounds(loss, None), eigenvalue_range(matrix)
    ends = factor * shown.least_curvature, factor * shown.greatest_curvature
    low, high, twist = (
        low + reals.minimum(*ends),
        high + reals.maximum(*ends),
        _norm(matrix - matrix.transpose()),
    )
    lipschitz = reals.maximum(high, -low) + twist / 2
    # Without a twist it is the gradient of a function, and a convex, smooth one's is cocoercive.
    firmness = _ratio(ONE, high) if twist == 0 else _ratio(low, lipschitz * lipschitz)
    return OperatorBounds(low, lipschitz, reals.where(reals.less_equal(0, low), firmness, 0))


def _of_a_matrix(matrix: fmpq_mat) -> OperatorBounds:
    low = eigenvalue_range(matrix)[0]
    return OperatorBounds(low, _norm(matrix), _cocoercivity(matrix, low))


def _hessian_corners(loss: Loss[Real, Vector], dimension: int) -> list[fmpq_mat]:
    """Matrices whose hull holds every Hessian of the loss, if there are a few such."""
    if len(loss.terms) > MOST_BENDS or dimension > WIDEST_WITH_BENDS or loss.has_ridge:
        return []
    ends = []
    for term in loss.terms:
        (down, a), (up, _) = term.bend(upward=False), term.bend(upward=True)
        if a is None or not (isinstance(down, fmpq) and isinstance(up, fmpq)):
            return []
        square = matrix_of((a,)).transpose() * matrix_of((a,))
        ends.append((square * -down, square * up))
    return [sum(others, first) for first, *others in product(*ends)]


def _ratio(above: Real, below: Real) -> Real:
    return (
        reals.divide(above, below)
        if below != 0
        else -INFINITY
        if reals.is_true(reals.less(above, 0))
        else INFINITY
    )


def _norm(matrix: fmpq_mat) -> Real:
    return reals.sqrt(reals.maximum(largest_eigenvalue(matrix.transpose() * matrix), 0))


def _cocoercivity(matrix: fmpq_mat, low: Real) -> Real:
    """The largest c with symmetric >= c * matrix' matrix. The two must vanish on the same directions."""
    symmetric = (matrix + matrix.transpose()) / 2
    if not reals.is_true(reals.less_equal(0, low)) or symmetric.rank() != matrix.rank():
        return ZERO
    null = fmpq_mat(symmetric.numer_denom()[0].nullspace()[0])
    return _ratio(
        ONE, largest_eigenvalue((symmetric + null * null.transpose()).solve(matrix.transpose() * matrix))
    )


def _of_a_table(table: TableOperator) -> OperatorBounds:
    monotonicity: Real = INFINITY
    cocoercivity: Real = INFINITY
    squared: Real = ZERO
    entries = zip(map(EXACT.point, table.points), map(EXACT.point, table.values), strict=True)
    for (x, value), (y, other) in combinations(entries, 2):
        step, change = EXACT.minus(x, y), EXACT.minus(value, other)
        inner, run, rise = EXACT.dot(step, change), EXACT.squared_norm(step), EXACT.squared_norm(change)
        monotonicity = reals.minimum(monotonicity, _ratio(inner, run))
        if rise != 0:
            squared, cocoercivity = (
                reals.maximum(squared, _ratio(rise, run)),
                reals.minimum(cocoercivity, inner / rise),
            )
    return OperatorBounds(monotonicity, reals.sqrt(squared), cocoercivity)
