"""From the optimum of a program to cases: the fewest dimensions, and then the fewest digits."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any, cast

import numpy as np

from boundcheck.kernel import reals, sorts
from boundcheck.kernel.classes import Triple
from boundcheck.kernel.gram.algebra import Vec
from boundcheck.kernel.gram.functions import Tabled
from boundcheck.kernel.operations import entries_of
from boundcheck.kernel.sorts import Case, Value
from boundcheck.kernel.terms import Hull, Region, TableOperator, Term
from boundcheck.search.space import Space
from boundcheck.search.worst_case.optimum import Optimum, interior
from boundcheck.search.worst_case.program import GramProgram
from boundcheck.search.worst_case.unknowns import constants_of
from boundcheck.solvers import conic
from boundcheck.solvers.arrays import Array
from boundcheck.solvers.interpolation import interpolant
from boundcheck.solvers.work import Meter

_MOST_DIGITS, _FAINT = 10, Fraction(1, 10**6)


def cases(space: Space, numbers: Case, optimum: Optimum, least: float, meter: Meter) -> Iterator[Case]:
    """Each should have a value of at least `least`. The plainest comes first, and the safest last."""
    rounding = _Rounding(optimum, least)
    point = interior(optimum, (optimum.value + least) / 2, meter, rounding.least_rank)
    point = optimum.point if point is None else point
    rank = min(rounding.least_rank(point), space.sizes["dimension"].limit)
    digits = next((each for each in range(_MOST_DIGITS) if rounding.fits(point, rank, each)), 6)
    # A loss's planes are rounded once more, which may use up the margin.
    attempts = [(digits, False), (digits + 1, False), (digits + 3, False)]
    if _may_drift(optimum.program):
        attempts[1:] = [(_MOST_DIGITS + 2, True)]
    for places, is_held in attempts:
        basis, rounded = rounding.rounded(point, rank, places)
        basis = np.pad(basis, ((0, 0), (0, max(space.sizes["dimension"].low - basis.shape[1], 0))))
        yield _Embedding(optimum, basis, rounded, places, is_held).case(space, numbers)


def _may_drift(program: GramProgram) -> bool:
    """Whether a minimiser is held only by slopes of several losses that cancel, which rounding undoes."""
    return any(
        row.x in program.symbolic.minimisers and row.gradient and "strongly_convex" not in function.constants
        for function in program.functions
        for row in function.table
    )


@dataclass(frozen=True)
class _Rounding:
    optimum: Optimum
    least: float

    def rounded(self, point: Array, rank: int, digits: int) -> tuple[Array, Array]:
        """A row for each vector, and the point that they make."""
        entries = self.optimum.program.entries
        values, vectors = np.linalg.eigh(conic.unpacked(point[:entries]))
        # Turned so that each vector takes at most one new axis, which leaves many coordinates at 0.
        basis = np.linalg.qr((vectors[:, -rank:] * np.sqrt(values[-rank:].clip(0))).T, mode="reduced").R.T
        basis = (basis * np.where(np.diag(basis) < 0, -1, 1)).round(digits)
        return basis, np.concatenate([conic.packed(basis @ basis.T), point[entries:].round(digits)])

    def fits(self, point: Array, rank: int, digits: int) -> bool:
        program, rounded = self.optimum.program, self.rounded(point, rank, digits)[1]
        if self.optimum.value_at(rounded) < self.least:
            return False
        # An equation cannot be met exactly. It has to miss by much less than the inequalities can spare.
        miss = max((abs(each.at(rounded)) for each in program.equations), default=0)
        return all(each.at(rounded) > max(1e-12, 4 * (miss - 1e-7)) for each in program.slacks)

    def least_rank(self, point: Array) -> int:
        order = self.optimum.program.order
        return next((rank for rank in range(1, order) if self.fits(point, rank, _MOST_DIGITS)), max(order, 1))


@dataclass(frozen=True)
class _Embedding:
    optimum: Optimum
    basis: Array
    point: Array
    digits: int
    is_held: bool
    """Whether each loss gets a faint curvature, or a faint bowl, which holds minimisers in place."""

    def case(self, space: Space, numbers: Case) -> Case:
        unknowns = self.optimum.program.symbolic.unknowns
        case = {**numbers, space.sizes["dimension"].name: self.basis.shape[1]}
        for name, sort in space.problem.unknowns.items():
            if (value := self._value(sort, unknowns[name], case)) is not None:
                case[name] = value
        return {name: case[name] for name in space.problem.unknowns}

    def _value(self, sort: sorts.Sort, symbolic: Any, case: Case) -> "Value | None":
        """None if the program did not choose it."""
        match sort:
            case sorts.Point():
                return self._coordinates(symbolic)
            case sorts.Ball():
                return Region(self._coordinates(symbolic.center), reals.fraction(symbolic.radius))
            case sorts.Function():
                domain = case[sort.domain] if sort.domain else None
                return self._loss(symbolic.parts[0][0].loss, domain if isinstance(domain, Region) else None)
            case sorts.ClosedSet():
                return Hull(tuple(dict.fromkeys(map(self._exactly, symbolic.points or [Vec()]))))
            case sorts.Operator():
                rows = [(row.x, row.gradient) for row in symbolic.parts[0][0].loss.table] or [(Vec(), Vec())]
                return TableOperator(
                    *(tuple(map(self._exactly, column)) for column in zip(*rows, strict=True))
                )
            case sorts.Several():
                entries = tuple(self._value(sort.entry, each, case) for each in entries_of(symbolic))
                return None if None in entries else cast(Value, entries)
        return None

    def _coordinates(self, point: Vec) -> tuple[Fraction, ...]:
        found = self.optimum.program.vector(point) @ self.basis
        return tuple(round(Fraction(each), self.digits) for each in found.tolist())

    def _exactly(self, point: Vec) -> tuple[Fraction, ...]:
        """From the rounded atoms, as the kernel will compute it. A table answers only at its very points."""
        total = [Fraction(0)] * self.basis.shape[1]
        for atom, weight in point.terms.items():
            own = self._coordinates(Vec([(atom, reals.ONE)]))
            total = [
                old + new * reals.fraction(cast(Any, weight)) for old, new in zip(total, own, strict=True)
            ]
        return tuple(total)

    def _loss(self, function: Tabled, ball: Region | None) -> Value:
        program, origin = self.optimum.program, np.zeros(self.basis.shape[1])
        triples: list[Triple[Any, Array]] = [
            Triple(row.x @ self.basis, row.gradient @ self.basis, row.value.at(self.point))
            for row in program.table(function)
        ]
        lowest = (
            index
            for index, row in enumerate(function.table)
            if row.x in program.symbolic.minimisers and not row.gradient
        )
        flat: Triple[Any, Array] = Triple(origin, origin, cast(Any, 0.0))
        constants = constants_of(function)
        if constants.pop("differentiable", None):
            constants.setdefault("smooth", 1 / _FAINT)
        is_curved = self.is_held and "convex" in constants and not {"lipschitz", "bounded"} & constants.keys()
        if is_curved:
            constants.setdefault("strongly_convex", _FAINT)
        terms = interpolant(triples or [flat], constants, self.digits, next(lowest, None), ball)
        bottom = next((row.x for row in function.table if row.x in program.symbolic.minimisers), None)
        if not self.is_held or is_curved or bottom is None:
            return terms
        center = self._coordinates(bottom)
        depth = _FAINT * min(constants.values()) / len(center)
        axes = (tuple(Fraction(i == j) for j in range(len(center))) for i in range(len(center)))
        bowl = (Term("huber", (axis,), (at,), depth) for axis, at in zip(axes, center, strict=True))
        return (*(replace(term, scale=1 - _FAINT) for term in terms), *bowl)
