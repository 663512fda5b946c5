"""Operators that are in their class by construction: a matrix with a few bends, or c * x with one."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from fractions import Fraction
from typing import Any, cast

import numpy as np

from boundcheck.kernel.expressions import Apply, Op
from boundcheck.kernel.kinds import SPLINE
from boundcheck.kernel.losses import Loss, make_term
from boundcheck.kernel.maps import MOST_BENDS, OPERATOR_CLASSES, WIDEST_WITH_BENDS, AffineMap
from boundcheck.kernel.problem import Problem
from boundcheck.kernel.sorts import Case, Operator, OperatorRecord, Size, Value
from boundcheck.kernel.terms import MatrixOperator, TableOperator, Term
from boundcheck.search.codecs.base import (
    Codec,
    Decoding,
    Draft,
    Path,
    Picker,
    Reindex,
    Sketch,
    Sources,
    Take,
    entries_at,
    without,
)
from boundcheck.search.codecs.jacobians import Limits, exact_operator, slopes_of, with_bends
from boundcheck.search.codecs.tables import GrowingTable, TableSketch, rows_of
from boundcheck.search.formulas import is_read_at_many_points
from boundcheck.search.genes import POSITION, Gene, Quantity
from boundcheck.solvers.arrays import FLOATS, Array, number
from boundcheck.solvers.losses import record_of
from boundcheck.solvers.maps import OperatorParts, stacked_matrix

_UNSET: Any = math.nan
_DIAGONAL = Gene(Quantity.SLOPE, (1, 0, 0.5, -1, 0, 2, 0.25, -0.5, 0, 8, 1 / 8, 64))
_ABOVE = Gene(Quantity.DIRECTION, (1, 0, -1, 0.5, 2, 0, -0.5, 0.25, -2, 8))
_BELOW = Gene(Quantity.DIRECTION, tuple(-each for each in _ABOVE.suggestions))
_DIRECTION = Gene(Quantity.DIRECTION, (1, -1, 2, 0.5, -0.5, 4, 0, 0.25))
_SHIFT = Gene(Quantity.POSITION, (-1, 1, 0, *POSITION.suggestions[4:]))
_RISE = Gene(Quantity.SLOPE, (1, 0.5, 2, 1, 0.25, 0, 8), low=0)
_BEND = Term("huber", ((),), (), _UNSET)
_STAIRS = range(-6, 8), [each // 2 for each in range(-5, 9)]
"""The knots and slopes of a spline that is bent like a Huber term on every other unit of length."""
_WIDEST_KNOWN = 40
_PRICE_OF_A_ROW, _PRICE_OF_A_PAIR = 250, 5
_SOLVED = (Op.RESOLVENT, Op.ROOT, Op.FIXED_POINT)


class OperatorCodec(Codec):
    """A sketch with one bend has one row of one number: the slope off the bend. `factor` is that on it.

    Any other is a matrix, and the `scale` of each bend is what it adds to the slope. Jacobians that do not
    commute, which many false claims about extragradient need, take two bends or a twist.
    """

    is_late = True

    def __init__(self, name: str, sort: Operator, problem: Problem) -> None:
        super().__init__(name)
        self._sort = sort
        bounds = {OPERATOR_CLASSES[word].bound for word in sort.classes}
        self._kinds = ("huber", "absolute") if bounds <= {"monotonicity"} else ("huber",)
        self._has_bends = bounds <= {"monotonicity"} or not _may_negate_a_resolvent(problem)
        self._is_read_at_many_points = is_read_at_many_points(problem, name)
        self._is_solved = any(
            isinstance(part, Apply) and part.op in _SOLVED and name in part.operands[0].reads
            for part in problem.parts
        )
        self._is_random = any(part.random for part in problem.parts)
        self._lengths = [
            other
            for other, each in problem.unknowns.items()
            if isinstance(each, Size) and other != sort.dimension
        ]
        self.words = len(sort.classes)

    def takes_a_table(self, dimension: int) -> bool:
        """Off a line, a table that suits two words may be part of no member."""
        return not (self._is_solved or self._is_random) and (self.words < 2 or dimension == 1)

    def blank_table(self, draft: Draft, rows: int) -> TableSketch:
        return TableSketch(((),) * rows, self._length(draft))

    def _length(self, draft: Draft) -> int:
        return sum(draft.get(name) or 0 for name in self._lengths)

    def drawn(self, pick: Picker, draft: Draft) -> Sketch:
        shapes = [_bent_matrix(0), *map(_bent_line, self._kinds)]
        if draft[self._sort.dimension] > 1:
            shapes += [_bent_matrix(0), _bent_matrix(2), _bent_matrix(2)]
        return pick(shapes)

    def shapes(self) -> Iterator[Sketch]:
        yield _bent_matrix(0)
        yield from map(_bent_line, (*self._kinds, *[SPLINE] * self._is_read_at_many_points))

    def is_dear(self, draft: Draft) -> bool:
        """Where a twist meets a bend, a resolvent or a root is found by iteration."""
        return self._is_solved and len(draft[self.name].gradient) > 1 and draft[self._sort.dimension] > 1

    def upkeep(self, draft: Draft) -> float:
        if not isinstance(given := draft[self.name], TableSketch):
            return 0
        rows = len(given.values)
        return rows * (_PRICE_OF_A_ROW + _PRICE_OF_A_PAIR * rows * int(draft[self._sort.dimension]))

    def legal(self, draft: Draft, is_known: bool) -> Sketch:
        given, dimension = draft.get(self.name) or _bent_matrix(0), draft[self._sort.dimension]
        if isinstance(given, TableSketch):
            fits = self.takes_a_table(dimension) and self._length(draft) <= given.lengths
            if fits and dimension <= WIDEST_WITH_BENDS:
                return given
            given = _bent_matrix(0)
        if len(given.gradient) == 1:
            return given
        if dimension > (_WIDEST_KNOWN if is_known else WIDEST_WITH_BENDS):
            return _bent_line("huber", given.offset)
        return given if self._has_bends and dimension <= WIDEST_WITH_BENDS else replace(given, gradient=())

    def walk(self, draft: Draft, take: Take) -> Sketch:
        axes, given = range(draft[self._sort.dimension]), draft[self.name]
        if isinstance(given, TableSketch):
            return replace(given, values=tuple(take([POSITION] * len(axes), each) for each in given.values))
        offset, rows = take([_SHIFT for _ in axes], given.offset), (*given.matrix, *[()] * len(axes))

        def placed(term: Term) -> Term:
            return Term(
                term.kind, (take([_DIRECTION for _ in axes], term.a[0]),), (take([POSITION], term.b)[0],)
            )

        if len(given.gradient) == 1:
            (slope,), (factor,) = take([_DIAGONAL], rows[0]), take([_DIAGONAL], [given.factor])
            return MatrixOperator(((slope,),), offset, (placed(*given.gradient),), factor)
        genes = ([_DIAGONAL if i == j else _ABOVE if i < j else _BELOW for j in axes] for i in axes)
        matrix = tuple(map(take, genes, rows))
        bends = (replace(placed(term), scale=take([_RISE], [term.scale])[0]) for term in given.gradient)
        return MatrixOperator(matrix, offset, tuple(bends))

    def limits(self, values: Mapping[str, Any], ops: Any) -> Limits:
        found: dict[str, Any] = {}
        for word, name in self._sort.classes.items():
            of = OPERATOR_CLASSES[word]
            value = values[name] if name else ops.number(of.fixed)
            found[of.bound] = (ops.maximum if of.is_lower_bound else ops.minimum)(
                found.get(of.bound, value), value
            )
        return found

    def decode(self, decoding: Decoding) -> None:
        ops, sketch = decoding.ops, decoding.sketches[self.name]
        limits = self.limits(decoding.values, ops)
        low, high = slopes_of(limits, ops)
        if high is not None and "monotonicity" in limits:
            decoding.misses.append(ops.divide(low, high))
        if isinstance(sketch, TableSketch):
            decoding.values[self.name] = _table(sketch, limits, decoding)
        elif len(sketch.gradient) == 1:
            decoding.values[self.name] = _bent(sketch, low, high, ops)
        elif ops is FLOATS:
            decoding.values[self.name] = _on_floats(sketch, limits)
        else:
            decoding.values[self.name] = exact_operator(sketch, limits, ops)

    def record(self, decoding: Decoding) -> Value:
        return cast(Value, decoding.values[self.name])

    def effective(self, values: Mapping[str, Any], draft: Draft) -> Array | None:
        rows = rows_of(values[self.name])
        return rows.effective if rows else None

    def sketch(self, case: Case) -> Sketch:
        return _sketch(cast(OperatorRecord, case[self.name]))

    def reindexed(self, value: Sketch, size: str, sources: Sources) -> Sketch:
        return _on_axes(value, sources) if size == self._sort.dimension else value

    def smaller(self, draft: Draft, reindex: Reindex) -> Iterator[Draft]:
        if isinstance(given := draft[self.name], TableOperator):
            for row in range(len(given.points) * (len(given.points) > 1)):
                yield {
                    **draft,
                    self.name: TableOperator(without(given.points, row), without(given.values, row)),
                }
        elif isinstance(given, TableSketch):
            yield {**draft, self.name: _bent_matrix(0)}
        elif given.gradient:
            yield {**draft, self.name: MatrixOperator(given.matrix, given.offset)}
            for bend in range(len(given.gradient) * (len(given.gradient) > 1)):
                yield {**draft, self.name: replace(given, gradient=without(given.gradient, bend))}
            first, *others = given.gradient
            for knot in range(len(first.knots) * (len(first.knots) > 2)):
                fewer = replace(first, knots=without(first.knots, knot), slopes=without(first.slopes, knot))
                yield {**draft, self.name: replace(given, gradient=(fewer, *others))}

    def roundings(self, case: Case, path: Path, number: Fraction) -> Iterator[Case]:
        """On the edge of its class, no entry of a matrix can move alone. So all of them take the new grid."""
        yield from super().roundings(case, path, number)
        if path[0] == "matrix":
            record, grid = cast(MatrixOperator, case[self.name]), number.denominator
            for whole in (round, math.trunc):
                matrix = tuple(
                    tuple(Fraction(whole(each * grid), grid) for each in row) for row in record.matrix
                )
                yield {**case, self.name: replace(record, matrix=matrix)}

    def nearby(self, draft: Draft, reindex: Reindex, rng: np.random.Generator) -> dict[str, Draft]:
        given = _bent_matrix(0) if isinstance(draft[self.name], TableSketch) else draft[self.name]
        shapes = {
            "bend": _bent_line(self._kinds[rng.integers(len(self._kinds))], given.offset),
            "matrix": _bent_matrix(0, given.offset),
        }
        if self._has_bends and len(given.gradient) < MOST_BENDS:
            is_a_matrix = len(given.gradient) != 1
            more = (*given.gradient, _BEND, _BEND)[: max(len(given.gradient) + 1, 2)]
            shapes["bends"] = replace(given, gradient=more) if is_a_matrix else _bent_matrix(2, given.offset)
        return {f"{key} of {self.name}": {**draft, self.name: shape} for key, shape in shapes.items()}


def _may_negate_a_resolvent(problem: Problem) -> bool:
    """The test of a resolvent adds the matrix's greatest slope to its bends', which may pass the class's."""
    resolved = (
        part.operands[0] for part in problem.parts if isinstance(part, Apply) and part.op is Op.RESOLVENT
    )
    return any(
        isinstance(part, Apply) and part.op is Op.MIXTURE_SCALE for each in resolved for part in each.parts()
    )


def _bent_line(kind: str, offset: Any = ()) -> MatrixOperator:
    return MatrixOperator((), offset, (Term(kind, ((),), ()),), _UNSET)


def _bent_matrix(bends: int, offset: Any = ()) -> MatrixOperator:
    return MatrixOperator((), offset, (_BEND,) * bends)


def _table(sketch: TableSketch, limits: Limits, decoding: Decoding) -> Any:
    if decoding.ops is not FLOATS:
        # Its exact rows are known only once the rest of the case is.
        origin = (Fraction(0),) * len(sketch.values[0])
        return TableOperator((origin,), (origin,))
    table = GrowingTable.of(np.array(sketch.values), limits)
    decoding.misses.append(table.rows.miss)
    return ((table, number(1)),)


def _on_floats(sketch: Any, limits: Limits) -> OperatorParts:
    directions = [np.moveaxis(np.asarray(term.a[0]), 0, -1) for term in sketch.gradient]
    rises = [term.scale for term in sketch.gradient]
    matrix, scales = with_bends(stacked_matrix(sketch.matrix), directions, rises, limits)
    affine = AffineMap.of(tuple(np.moveaxis(matrix, (-2, -1), (0, 1))), sketch.offset, FLOATS)
    terms = tuple(
        make_term(term.kind, term.a, term.b, scale, FLOATS)
        for term, scale in zip(sketch.gradient, scales, strict=True)
    )
    return (affine, number(1)), *[(Loss(terms, number(0), number(0)), number(1))] * bool(terms)


def _sketch(record: MatrixOperator | TableOperator) -> MatrixOperator:
    if isinstance(record, TableOperator):
        # The affine map that fits the table best.
        points, values = (np.array(each, dtype=float) for each in (record.points, record.values))
        *columns, offset = np.linalg.lstsq(np.column_stack([points, np.ones(len(points))]), values)[
            0
        ].tolist()
        return MatrixOperator(tuple(zip(*columns, strict=True)), tuple(offset))
    kinds, slope = {term.kind for term in record.gradient}, record.matrix[0][0]
    if not kinds or kinds - {"huber", "absolute"}:
        return MatrixOperator(record.matrix, record.offset)
    bends = [
        Term(term.kind, term.a, term.b, record.factor * term.scale * sum(each * each for each in term.a[0]))
        for term in record.gradient[:MOST_BENDS]
    ]
    is_a_line = all(
        each == slope * (i == j) for i, row in enumerate(record.matrix) for j, each in enumerate(row)
    )
    if (is_a_line and len(bends) == 1) or record.factor < 0 or "absolute" in kinds:
        return MatrixOperator(((slope,),), record.offset, (bends[0],), slope + bends[0].scale)
    spare = [replace(_BEND, scale=Fraction(0))] * (len(bends) == 1)
    return MatrixOperator(record.matrix, record.offset, (*bends, *spare))


def _on_axes(each: Any, sources: Sources) -> Any:
    if isinstance(each, TableSketch):
        return replace(each, values=tuple(entries_at(row, sources) for row in each.values))
    if isinstance(each, TableOperator):
        return TableOperator(
            *(tuple(entries_at(row, sources) for row in rows) for rows in (each.points, each.values))
        )
    terms = tuple(replace(term, a=tuple(entries_at(a, sources) for a in term.a)) for term in each.gradient)
    matrix, zeros = each.matrix, (Fraction(0),) * len(sources)
    if len(matrix) == len(each.offset):
        matrix = tuple(zeros if row is None else entries_at(matrix[row], sources) for row in sources)
    return replace(each, matrix=matrix, offset=entries_at(each.offset, sources), gradient=terms)


def _bent(sketch: Any, low: Any, high: Any, ops: Any) -> Any:
    (term,), ((slope,),), at_the_bend = sketch.gradient, sketch.matrix, sketch.factor
    for end, limited in ((low, ops.maximum), (high, ops.minimum)):
        slope, at_the_bend = (each if end is None else limited(each, end) for each in (slope, at_the_bend))
    squared, axes = ops.squared_norm(term.a[0]), range(len(sketch.offset))
    factor = ops.where(ops.equal(squared, 0), 0, ops.divide(at_the_bend - slope, squared))
    factor = ops.maximum(factor, 0) if term.kind == "absolute" else factor
    rows = tuple(ops.times(slope, ops.point(int(i == j) for j in axes)) for i in axes)
    zero = ops.number(0)
    stairs = ([*map(ops.number, each)] for each in _STAIRS if term.kind == SPLINE)
    loss = Loss((make_term(term.kind, term.a, term.b, ops.number(1), ops, *stairs),), zero, zero)
    if ops is FLOATS:
        return (AffineMap.of(rows, sketch.offset, ops), number(1)), (loss, factor)
    *matrix, offset = (tuple(map(ops.fraction, row)) for row in (*rows, sketch.offset))
    return MatrixOperator(tuple(matrix), offset, record_of(loss), ops.fraction(factor))
