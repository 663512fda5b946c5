"""Operators that are in their class by construction: a matrix, or a multiple of x with one bend."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from fractions import Fraction
from typing import Any, cast

import numpy as np

from boundcheck.kernel import reals
from boundcheck.kernel.losses import Loss, make_term
from boundcheck.kernel.maps import OPERATOR_CLASSES, AffineMap, operator_bounds
from boundcheck.kernel.sorts import Case, Operator, OperatorRecord, Value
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
from boundcheck.search.genes import POSITION, Gene, Quantity
from boundcheck.solvers.arrays import FLOATS, Array, number
from boundcheck.solvers.losses import record_of
from boundcheck.solvers.maps import stacked_matrix

_UNSET: Any = math.nan
_DIAGONAL = Gene(Quantity.SLOPE, (1, 0, 0.5, -1, 0, 2, 0.25, -0.5, 0, 8, 1 / 8, 64))
_ABOVE = Gene(Quantity.DIRECTION, (1, 0, -1, 0.5, 2, 0, -0.5, 0.25, -2, 8))
_BELOW = Gene(Quantity.DIRECTION, tuple(-each for each in _ABOVE.suggestions))
_DIRECTION = Gene(Quantity.DIRECTION, (1, -1, 2, 0.5, -0.5, 4, 0, 0.25))
_SHIFT = Gene(Quantity.POSITION, (-1, 1, 0, *POSITION.suggestions[4:]))
_RETREATS = (Fraction(0), Fraction(1, 2**40), Fraction(1, 2**20), Fraction(1))
_ROUNDS, _WIDEST_MATRIX, _WIDEST_KNOWN = 3, 12, 40


class OperatorCodec(Codec):
    """A sketch with a bend has one row of one number: the slope off the bend. `factor` is that on it."""

    is_late = True

    def __init__(self, name: str, sort: Operator) -> None:
        super().__init__(name)
        self._sort = sort
        bounds = {OPERATOR_CLASSES[word].bound for word in sort.classes}
        self._bends = ("huber", "absolute") if bounds <= {"monotonicity"} else ("huber",)

    def drawn(self, pick: Picker, draft: Draft) -> Sketch:
        return _blank(pick((None, *self._bends) + (None,) * 2 * (draft[self._sort.dimension] > 1)))

    def legal(self, draft: Draft, is_known: bool) -> Sketch:
        given = draft.get(self.name) or _blank(None)
        is_too_wide = (
            draft[self._sort.dimension] > (_WIDEST_KNOWN if is_known else _WIDEST_MATRIX)
            and not given.gradient
        )
        return _blank("huber", given) if is_too_wide else given

    def walk(self, draft: Draft, take: Take) -> Sketch:
        axes, given = range(draft[self._sort.dimension]), draft[self.name]
        offset, rows = take([_SHIFT for _ in axes], given.offset), (*given.matrix, *[()] * len(axes))
        if not given.gradient:
            genes = ([_DIAGONAL if i == j else _ABOVE if i < j else _BELOW for j in axes] for i in axes)
            return MatrixOperator(tuple(map(take, genes, rows)), offset)
        (term,), (slope,), (factor,) = (
            given.gradient,
            take([_DIAGONAL], rows[0]),
            take([_DIAGONAL], [given.factor]),
        )
        term = Term(term.kind, (take([_DIRECTION for _ in axes], term.a[0]),), (take([POSITION], term.b)[0],))
        return MatrixOperator(((slope,),), offset, (term,), factor)

    def _limits(self, values: Mapping[str, Any], ops: Any) -> dict[str, Any]:
        """For each bound that the class sets, the strictest constant."""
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
        limits = self._limits(decoding.values, ops)
        low, high = _slopes(limits, ops)
        if high is not None and "monotonicity" in limits:
            decoding.misses.append(ops.divide(low, high))
        if sketch.gradient:
            decoding.values[self.name] = _bent(sketch, low, high, ops)
        elif ops is FLOATS:
            rows = np.moveaxis(_nearest(stacked_matrix(sketch.matrix), limits), (-2, -1), (0, 1))
            decoding.values[self.name] = ((AffineMap.of(tuple(rows), sketch.offset, ops), number(1)),)
        else:
            decoding.values[self.name] = _exact_matrix(sketch, limits, ops)

    def record(self, decoding: Decoding) -> Value:
        return cast(Value, decoding.values[self.name])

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
        elif given.gradient:
            yield {**draft, self.name: MatrixOperator(given.matrix, given.offset)}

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
        kinds = {"bend": self._bends[rng.integers(len(self._bends))], "matrix": None}
        return {
            f"{key} of {self.name}": {**draft, self.name: _blank(kinds[key], draft[self.name])}
            for key in kinds
        }


def _blank(kind: str | None, like: MatrixOperator | None = None) -> MatrixOperator:
    offset = like.offset if like else ()
    return (
        MatrixOperator((), offset, (Term(kind, ((),), ()),), _UNSET) if kind else MatrixOperator((), offset)
    )


def _sketch(record: MatrixOperator | TableOperator) -> MatrixOperator:
    if isinstance(record, TableOperator):
        # The affine map that fits the table best.
        points, values = (np.array(each, dtype=float) for each in (record.points, record.values))
        *columns, offset = np.linalg.lstsq(np.column_stack([points, np.ones(len(points))]), values)[
            0
        ].tolist()
        return MatrixOperator(tuple(zip(*columns, strict=True)), tuple(offset))
    if not record.gradient or (term := record.gradient[0]).kind not in ("huber", "absolute"):
        return MatrixOperator(record.matrix, record.offset)
    slope, bend = record.matrix[0][0], record.factor * term.scale * sum(each * each for each in term.a[0])
    return MatrixOperator(((slope,),), record.offset, (Term(term.kind, term.a, term.b),), slope + bend)


def _on_axes(each: Any, sources: Sources) -> Any:
    if isinstance(each, TableOperator):
        return TableOperator(
            *(tuple(entries_at(row, sources) for row in rows) for rows in (each.points, each.values))
        )
    terms = tuple(replace(term, a=tuple(entries_at(a, sources) for a in term.a)) for term in each.gradient)
    matrix, zeros = each.matrix, (Fraction(0),) * len(sources)
    if len(matrix) == len(each.offset):
        matrix = tuple(zeros if row is None else entries_at(matrix[row], sources) for row in sources)
    return replace(each, matrix=matrix, offset=entries_at(each.offset, sources), gradient=terms)


def _slopes(limits: Mapping[str, Any], ops: Any) -> tuple[Any, Any]:
    """The least and the greatest c for which c * x is in the class, or None."""
    lows, highs = [limits[bound] for bound in limits if bound == "monotonicity"], []
    if "lipschitz" in limits:
        lows, highs = [*lows, -limits["lipschitz"]], [limits["lipschitz"]]
    if "cocoercivity" in limits:
        lows, highs = [*lows, ops.number(0)], [*highs, ops.divide(ops.number(1), limits["cocoercivity"])]
    return ops.largest(lows) if lows else None, ops.smallest(highs) if highs else None


def _bent(sketch: Any, low: Any, high: Any, ops: Any) -> Any:
    (term,), ((slope,),), at_the_bend = sketch.gradient, sketch.matrix, sketch.factor
    for end, limited in ((low, ops.maximum), (high, ops.minimum)):
        slope, at_the_bend = (each if end is None else limited(each, end) for each in (slope, at_the_bend))
    squared, axes = ops.squared_norm(term.a[0]), range(len(sketch.offset))
    factor = ops.where(ops.equal(squared, 0), 0, ops.divide(at_the_bend - slope, squared))
    factor = ops.maximum(factor, 0) if term.kind == "absolute" else factor
    rows = tuple(ops.times(slope, ops.point(int(i == j) for j in axes)) for i in axes)
    loss = Loss((make_term(term.kind, term.a, term.b, ops.number(1), ops),), ops.number(0), ops.number(0))
    if ops is FLOATS:
        return (AffineMap.of(rows, sketch.offset, ops), number(1)), (loss, factor)
    *matrix, offset = (tuple(map(ops.fraction, row)) for row in (*rows, sketch.offset))
    return MatrixOperator(tuple(matrix), offset, record_of(loss), ops.fraction(factor))


def _nearest(matrix: Array, limits: Mapping[str, Array]) -> Array:
    """A matrix of the class near each of these. A bound from above is a ball about a multiple of I."""
    identity, floor = np.eye(matrix.shape[-1]), limits.get("monotonicity")
    balls = [(0 * limits[each], limits[each]) for each in limits if each == "lipschitz"]
    balls += [(1 / (2 * limits[each]),) * 2 for each in limits if each == "cocoercivity"]
    is_one = len(balls) + (floor is not None) <= 1
    for _ in range(1 if is_one else _ROUNDS):
        if floor is not None:
            values, vectors = np.linalg.eigh((matrix + matrix.swapaxes(-1, -2)) / 2)
            matrix = matrix + vectors * np.maximum(floor[..., None] - values, 0)[
                ..., None, :
            ] @ vectors.swapaxes(-1, -2)
        for center, radius in balls:
            left, values, right = np.linalg.svd(matrix - center[..., None, None] * identity)
            matrix = matrix - left * np.maximum(values - radius[..., None], 0)[..., None, :] @ right
    if is_one:
        return matrix
    # What is left of each excess is convex, so a step toward the middle of the class removes it.
    middle: Array = np.add(*_slopes(limits, FLOATS)) / 2
    pairs = (
        []
        if floor is None
        else [(floor - np.linalg.eigvalsh((matrix + matrix.swapaxes(-1, -2)) / 2)[..., 0], middle - floor)]
    )
    for center, radius in balls:
        reach = np.linalg.norm(matrix - center[..., None, None] * identity, 2, axis=(-2, -1))
        pairs.append((reach - radius, radius - np.abs(middle - center)))
    share = FLOATS.largest(
        np.where(excess > 1e-15, excess / (excess + np.maximum(room, 0)), 0) for excess, room in pairs
    )
    return np.asarray(matrix + share[..., None, None] * (middle[..., None, None] * identity - matrix))


def _exact_matrix(sketch: Any, limits: Mapping[str, Any], ops: Any) -> MatrixOperator:
    """The floats' matrix, moved just far enough toward the middle of the class to undo their rounding."""
    on_floats = {bound: np.array(reals.to_float(limit)) for bound, limit in limits.items()}
    rows = _nearest(np.array([[*map(reals.to_float, row)] for row in sketch.matrix]), on_floats)
    rows = rows.reshape(rows.shape[-2:])
    low, high = (None if end is None else ops.fraction(end) for end in _slopes(limits, ops))
    middle = (low or 0) + Fraction(float(np.abs(rows).max())) if high is None else ((low or 0) + high) / 2
    for share in _RETREATS:
        matrix = tuple(
            tuple((1 - share) * _plain(entry) + share * middle * (i == j) for j, entry in enumerate(row))
            for i, row in enumerate(rows.tolist())
        )
        record = MatrixOperator(matrix, tuple(map(ops.fraction, sketch.offset)))
        shown = operator_bounds(record)._asdict()
        pairs = (
            (shown[bound], limit) if bound == "lipschitz" else (limit, shown[bound])
            for bound, limit in limits.items()
        )
        if all(reals.is_true(reals.less_equal(*pair)) for pair in pairs):
            break
    return record


def _plain(entry: float) -> Fraction:
    """Raises ArithmeticError unless it is finite."""
    if not math.isfinite(entry):
        raise ArithmeticError("an entry of a matrix is not finite")
    short = Fraction(entry).limit_denominator(1000)
    return short if abs(short - entry) <= 1e-14 * max(abs(entry), 1e-1) else Fraction(entry)
