"""Changing sets, operators and points so that they meet the demands on them, on floats and exactly."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from typing import Any, cast

import numpy as np
from flint import ctx, fmpq

from boundcheck.kernel import reals
from boundcheck.kernel.arithmetic import EXACT
from boundcheck.kernel.expressions import Basic, Expr
from boundcheck.kernel.judge import PRECISIONS, Oracles, evaluate
from boundcheck.kernel.losses import Polytope
from boundcheck.kernel.maps import operator_parts
from boundcheck.kernel.sorts import Case
from boundcheck.kernel.terms import ExactPoint, Hull, MatrixOperator
from boundcheck.search.codecs.tables import Rows, rows_of
from boundcheck.search.demands import Demand
from boundcheck.search.space import Space
from boundcheck.solvers.arrays import FLOATS, Array
from boundcheck.solvers.batch import Batch
from boundcheck.solvers.floats import FloatEvaluator, FloatOptions
from boundcheck.solvers.work import Meter, Price

_MOST_GUESTS = 32


def growing_tables(space: Space, batch: Batch) -> dict[str, Rows]:
    tables = {codec.name: rows_of(batch.values[codec.name]) for codec in space.tabled}
    return {name: rows for name, rows in tables.items() if rows}


def _offsets(space: Space) -> Iterator[Demand]:
    """An offset can give a matrix one value, at a point that does not move with it."""
    names = set[str]()
    for demand in space.demands:
        is_fixed = not any(demand.name in part.reads for part in demand.parts)
        if demand.how == "maps" and is_fixed and demand.name not in names:
            names.add(demand.name)
            yield demand


def meet_on_floats(space: Space, batch: Batch, options: FloatOptions, meter: Meter) -> None:
    """Changes the batch."""

    def points(expr: Expr) -> Sequence[Array]:
        evaluator = FloatEvaluator(batch, options)
        found: Any = evaluator.value(expr)
        meter.spend(Price.SOLVED_BOUND + evaluator.meter.spent)
        if expr.type is Basic.POINT:
            return [found]
        # A case whose loop is shorter than another's has NaN for the rest.
        return [each if copies is None else np.where(copies, each, np.nan) for each, copies in found]

    tables, offsets = growing_tables(space, batch), [*_offsets(space)]
    for table in tables.values():
        table.clear()
    for demand in space.demands:
        name, old = demand.name, batch.values[demand.name]
        if demand.how == "is":
            (wanted,) = points(demand.parts[0])
            batch.values |= space.codecs[name].moved(
                batch.values, np.where(np.isfinite(wanted), wanted, old), "exactly"
            )
        elif demand.how == "holds" and isinstance(old, Polytope):
            guests = points(demand.parts[0])[:_MOST_GUESTS]
            guests = [np.where(np.isfinite(each).all(axis=0), each, old.corners[0]) for each in guests]
            batch.values[name] = Polytope.of([*old.corners, *guests], FLOATS)
        elif name in tables:
            for point, value in zip(*map(points, demand.parts), strict=False):
                tables[name].value_at(point, value)
        elif demand in offsets:
            for point, value in [*zip(*map(points, demand.parts), strict=False)][:1]:
                (affine, one), *bends = old
                rest = (replace(affine, shift=0 * affine.shift), one), *bends
                shift = value - sum(weight * part.gradient(point) for part, weight in rest)
                batch.values[name] = (replace(affine, shift=np.nan_to_num(shift)), one), *bends


def _rational_points(found: Any, expr: Expr) -> list[ExactPoint]:
    """The value of a point or of a sequence of points. Empty unless it is rational."""
    points = [found] if expr.type is Basic.POINT else found
    is_rational = isinstance(points, list) and all(
        isinstance(point, tuple) and all(isinstance(each, fmpq) for each in point) for point in points
    )
    return [tuple(map(reals.fraction, point)) for point in points] if is_rational else []


@ctx.workprec(PRECISIONS[0])
def met(space: Space, case: Case, oracles: Oracles) -> Case:
    """A table is left as it is: `tabling` gives it its values."""

    def points(expr: Expr) -> list[ExactPoint]:
        return _rational_points(evaluate(space.problem, case, expr, oracles), expr)

    offsets = [*_offsets(space)]
    for demand in space.demands:
        name, old = demand.name, case[demand.name]
        if demand.how == "is":
            for point in points(demand.parts[0]):
                wanted = np.array(point, dtype=object)[:, None]
                moved = space.codecs[name].moved(case, wanted, "exactly")[name]
                case = {**case, name: tuple(map(Fraction, moved.flat))}
        elif isinstance(old, Hull):
            guests = points(demand.parts[0])[:_MOST_GUESTS]
            case = {**case, name: Hull(tuple(dict.fromkeys((*old.points, *guests))))}
        elif isinstance(old, MatrixOperator) and demand in offsets:
            for point, value in [*zip(*map(points, demand.parts), strict=False)][:1]:
                case = {**case, name: _through(old, point, value)}
    return case


def _through(operator: MatrixOperator, point: ExactPoint, value: ExactPoint) -> MatrixOperator:
    offset = EXACT.plus(EXACT.point(operator.offset), EXACT.point(value))
    for part, weight in operator_parts(operator, EXACT):
        offset = EXACT.minus(offset, EXACT.times(weight, part.gradient(EXACT.point(point))))
    return replace(operator, offset=cast(ExactPoint, tuple(map(EXACT.fraction, offset))))
