"""Multipliers and new squares, by semidefinite programming.

A solution well inside the cone survives rounding. A tight claim has none, so the program is first cut down to
the face that holds its solutions, which the dual exposes. The rounded solution is then corrected exactly.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import TypeAlias, cast

import numpy as np
from flint import fmpq, fmpq_mat

from boundcheck.kernel.gram.algebra import Form, Vec
from boundcheck.prover.budget import Budget
from boundcheck.solvers import conic
from boundcheck.solvers.arrays import Array

_MOST_UNKNOWNS, _MOST_FACES = 1600, 7
_NO_MARGIN, _INFEASIBLE, _AMPLE = 2e-9, -1e-6, 0.1
Squared: TypeAlias = Form | Vec
RowsOf: TypeAlias = Callable[[Form], Mapping[Hashable, fmpq]]
"""The coefficients that must cancel. It is linear."""


@dataclass(frozen=True, eq=False)
class Family:
    """The weight times any sum of squares of combinations of the basis. With no basis, its multiples."""

    label: Hashable
    weight: Form
    rows: RowsOf
    basis: tuple[Squared, ...] = ()
    is_zero: bool = False
    """If so, its multiplier may have either sign."""
    is_positive: bool = False

    @property
    def side(self) -> int:
        return len(self.basis) or 1

    @cached_property
    def cells(self) -> dict[tuple[int, int], Mapping[Hashable, fmpq]]:
        """For each entry of the lower triangle of its matrix."""
        if not self.basis:
            return {(0, 0): self.rows(self.weight)}
        return {
            (i, j): self.rows(_inner(self.basis[i], self.basis[j]) * (self.weight * (1 + (i != j))))
            for i in range(self.side)
            for j in range(i + 1)
        }

    def combined(self, sizes: Sequence[fmpq]) -> Squared:
        first, *rest = (root.times(size) for root, size in zip(self.basis, sizes, strict=True))
        return first.plus(*rest)  # type: ignore[arg-type]

    def restricted(self, kept: Sequence[int]) -> "Family":
        smaller = replace(self, basis=tuple(self.basis[i] for i in kept))
        cells = {(i, j): self.cells[a, b] for i, a in enumerate(kept) for j, b in enumerate(kept[: i + 1])}
        vars(smaller)["cells"] = cells
        return smaller


Contribution: TypeAlias = tuple[Family, fmpq, Squared | None]
"""A multiplier, and what is squared."""


def _inner(first: Squared, second: Squared) -> Form:
    return first.dot(cast(Vec, second)) if isinstance(first, Vec) else first * cast(Form, second)


def cancelling(families: Sequence[Family], budget: Budget) -> list[Contribution] | None:
    """Terms that add up to 0 exactly, of which the first is positive."""
    for _ in range(_MOST_FACES):
        if (program := _program(families, budget)) is None or (centre := program.centre()) is None:
            return None
        margin, values, duals = centre
        if margin > _NO_MARGIN:
            for guess in filter(lambda each: each is not None, (program.sparse(margin), values)):
                if terms := program.rounded(cast(Array, guess), margin):
                    return terms
        families = list(program.face(values, duals))
        if sum(each.side for each in families) == sum(each.side for each in program.families):
            return None
    return None


def needed(families: Sequence[Family], budget: Budget) -> set[Hashable] | None:
    """The labels in a short approximate solution. None if there seems to be no solution."""
    if (program := _program(families, budget)) is None or (
        values := program.sparse(_INFEASIBLE / 50)
    ) is None:
        return None
    return {family.label for family, span in program.spans if abs(values[span]).max() > 1e-4}


def _program(families: Sequence[Family], budget: Budget) -> "_Program | None":
    if (unknowns := sum(each.side * (each.side + 1) // 2 for each in families)) > 4 * _MOST_UNKNOWNS:
        return None
    budget.spend(unknowns)
    families = _without_idle(families)
    is_small = sum(len(each.cells) for each in families) <= _MOST_UNKNOWNS
    return _Program(families, budget) if is_small and any(each.is_positive for each in families) else None


def _without_idle(families: Sequence[Family]) -> list[Family]:
    """Where every contribution to a coefficient has one sign, they are all 0."""
    while True:
        sides: dict[Hashable, set[bool]] = defaultdict(set)
        for family in families:
            for (i, j), cell in family.cells.items():
                for row, size in cell.items():
                    sides[row] |= {True, False} if family.is_zero or i != j else {size > 0}
        idle = {row for row, found in sides.items() if len(found) == 1}
        if not idle:
            return [each for each in families if each.is_positive or any(each.cells.values())]
        busy = (
            (each, [i for i in range(each.side) if idle.isdisjoint(each.cells[i, i])]) for each in families
        )
        families = [each if len(kept) == each.side else each.restricted(kept) for each, kept in busy if kept]


class _Program:
    """Its unknowns are the families' triangles, as `conic.packed` has them, and last the margin."""

    def __init__(self, families: Sequence[Family], budget: Budget) -> None:
        self.families, self._budget = families, budget
        ends = np.cumsum([0, *(len(each.cells) for each in families)]).tolist()
        self.spans = list(zip(families, map(slice, ends, ends[1:]), strict=False))
        cells = [(family, i == j, cell) for family in families for (i, j), cell in family.cells.items()]
        rows: dict[Hashable, int] = {None: 0}
        self._columns = [
            {rows.setdefault(row, len(rows)): size for row, size in cell.items()}
            | ({0: fmpq(1)} if family.is_positive else {})
            for family, _, cell in cells
        ]
        self._is_diagonal = np.array([is_diagonal for _, is_diagonal, _ in cells])
        self._is_single = np.array([not family.basis for family, _, _ in cells])
        self._is_free = np.array([family.is_zero for family, _, _ in cells])
        self._packing = np.where(self._is_diagonal, 1, np.sqrt(2))
        self._matrix = np.zeros((len(rows), len(cells)))
        for place, column in enumerate(self._columns):
            self._matrix[list(column), place] = [float(size) for size in column.values()]
        self._matrix /= self._packing
        self._matrix /= np.maximum(abs(self._matrix).max(axis=1, keepdims=True), 1e-300)
        self._target = np.eye(1, len(rows))[0]

    def _solved(self, objective: Array, margins: Array, least: float, most: float) -> conic.ConicSolution:
        count = len(self._columns)
        inside = np.c_[np.eye(count), -1.0 * margins]
        last = np.eye(1, count + 1, count)
        blocks = [
            conic.Block("nonnegative", inside[self._is_single & ~self._is_free]),
            *(conic.Block("semidefinite", inside[span]) for family, span in self.spans if family.basis),
            conic.Block("zero", np.c_[self._matrix, 0 * self._target], -self._target),
            conic.Block("nonnegative", np.r_[last, -last], np.array([-least, most])),
        ]
        effort = 4 + count / 25 + sum(len(each.cells) ** 2 for each in self.families) / 2500
        self._budget.spend(int(10 * effort))
        found = conic.maximise(objective, blocks, tolerance=1e-10)
        self._budget.spend(int(max(found.iterations - 10, 0) * effort))
        return found

    def centre(self) -> tuple[float, Array, Array] | None:
        """The widest margin to the boundary of the cone, a solution that has it, and the dual."""
        count = len(self._columns)
        found = self._solved(np.eye(1, count + 1, count)[0], self._is_diagonal, -1, _AMPLE)
        if found.x is None or found.dual is None or found.x[-1] < _INFEASIBLE:
            return None
        duals = np.zeros(count)
        order = np.r_[np.flatnonzero(self._is_single & ~self._is_free), np.flatnonzero(~self._is_single)]
        duals[order] = found.dual[: len(order)]
        return found.x[-1], found.x[:-1], duals

    def sparse(self, margin: float) -> Array | None:
        """One that uses few facts, and leaves its squares half the margin."""
        costs = np.r_[self._is_single & ~self._is_free, 0] * np.linspace(1, 1.2, len(self._columns) + 1)
        found = self._solved(-costs, self._is_diagonal & ~self._is_single, margin / 2, _AMPLE)
        return None if found.x is None else found.x[:-1]

    def face(self, values: Array, duals: Array) -> Iterator[Family]:
        """Without the directions in which the dual outweighs the solution."""
        for family, span in self.spans:
            if not family.basis:
                yield from [family] * bool(family.is_zero or values[span][0] > duals[span][0])
                continue
            sizes, ways = np.linalg.eigh(conic.unpacked(values[span]))
            is_kept = sizes > np.einsum("ij,ik,kj->j", ways, conic.unpacked(duals[span]), ways)
            if is_kept.all():
                yield family
            elif is_kept.any():
                error = 10 * np.sqrt(abs(sizes[~is_kept]).max() / sizes[is_kept].min())
                rows = _rational_span(ways[:, is_kept].T, float(np.clip(error, 1e-6, 3e-3)))
                yield replace(family, basis=tuple(map(family.combined, rows)))

    def rounded(self, values: Array, margin: float) -> list[Contribution] | None:
        """The large unknowns take up the error of rounding the others."""
        used = np.flatnonzero(~self._is_single | (abs(values) > min(margin / 100, 1e-7)))
        room = np.where(self._is_single, np.minimum(abs(values), 1e-2), 1e-1)[used]
        self._budget.spend(len(used) * len(self._matrix) // 60)
        triangle, order = _pivoted(self._matrix[:, used] * room)
        pivots = used[order[: (abs(np.diag(triangle)) > 1e-13).sum()]].tolist()
        others = sorted(set(used.tolist()) - set(pivots))
        entries = values / self._packing / self._matrix[0].max()
        digits = max(1, int(-np.log10(margin)))
        for scale in (10**digits, 10 ** (digits + 2), 10 ** (digits + 5)):
            exact = {place: fmpq(round(float(entries[place]) * scale), scale) for place in others}
            if self._completed(exact, pivots) and (terms := self._terms(exact)):
                return terms
        return None

    def _completed(self, exact: dict[int, fmpq], pivots: list[int]) -> bool:
        system, last = fmpq_mat(len(self._matrix), len(pivots) + 1), len(pivots)
        self._budget.spend(len(self._matrix) * last // 60)
        system[0, last] = 1
        for place, value in exact.items():
            for row, size in self._columns[place].items():
                system[row, last] -= size * value
        for index, place in enumerate(pivots):
            for row, size in self._columns[place].items():
                system[row, index] = size
        solved, rank = system.rref()
        if rank != last or solved[last - 1, last - 1] != 1:
            return False
        exact.update({place: solved[index, last] for index, place in enumerate(pivots)})
        return True

    def _terms(self, exact: Mapping[int, fmpq]) -> list[Contribution] | None:
        terms: list[Contribution] = []
        for family, span in self.spans:
            cells = {cell: exact.get(place, fmpq(0)) for place, cell in enumerate(family.cells, span.start)}
            if not family.basis:
                terms.append((family, cells[0, 0], None))
            elif (squares := _squares(cells, family.side)) is None:
                return None
            else:
                terms += [(family, size, family.combined(root)) for size, root in squares]
        if any(size < 0 and not family.is_zero for family, size, _ in terms):
            return None
        return sorted((term for term in terms if term[1]), key=lambda term: not term[0].is_positive)


def _squares(cells: Mapping[tuple[int, int], fmpq], side: int) -> list[tuple[fmpq, list[fmpq]]] | None:
    """By completing one square after another. None unless the matrix is semidefinite."""
    rest = [[cells[max(i, j), min(i, j)] for j in range(side)] for i in range(side)]
    found = []
    for place in range(side):
        if any(rest[place]):
            if (size := rest[place][place]) <= 0:
                return None
            found.append((size, root := [each / size for each in rest[place]]))
            rest = [[each - row[place] * own for each, own in zip(row, root, strict=True)] for row in rest]
    return found


def _pivoted(matrix: Array) -> tuple[Array, Array]:
    """The triangle of its QR decomposition, and the order of its columns. Few proofs need this import."""
    from scipy.linalg import qr

    triangle, order = qr(matrix, mode="r", pivoting=True)
    return triangle, order


def _rational_span(rows: Array, error: float) -> list[list[fmpq]]:
    """In echelon form, where the entries of a rational subspace are rational."""
    pivots = _pivoted(rows)[1][: len(rows)]
    return [[simplest(each, error) for each in row] for row in np.linalg.solve(rows[:, pivots], rows)]


def simplest(number: float, error: float) -> fmpq:
    bound = 1
    while abs((near := Fraction(number).limit_denominator(bound)) - number) > error:
        bound *= 2
    return fmpq(near.numerator, near.denominator)
