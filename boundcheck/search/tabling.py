"""From the tables that floats have filled in to exact operators, at the very points that the kernel reads."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, cast

import numpy as np
from flint import ctx, fmpq

from boundcheck.kernel import reals
from boundcheck.kernel.arithmetic import EXACT, Vector
from boundcheck.kernel.evaluator import Attempt, Evaluator
from boundcheck.kernel.expressions import Basic, Expr, Unknown
from boundcheck.kernel.judge import PRECISIONS, Oracles, evaluator_of
from boundcheck.kernel.kinds import SPLINE
from boundcheck.kernel.losses import Loss
from boundcheck.kernel.operations import entries_of
from boundcheck.kernel.reals import ONE, ZERO, Real
from boundcheck.kernel.sorts import Case, OperatorRecord
from boundcheck.kernel.terms import ExactPoint, MatrixOperator, TableOperator, Term
from boundcheck.kernel.values import Member, Mixture
from boundcheck.search.codecs.jacobians import plain_fraction, slopes_of
from boundcheck.search.codecs.tables import Rows
from boundcheck.search.space import Space


@dataclass(frozen=True, eq=False)
class _Replay(Loss[Real, Vector]):
    """Each point that it is asked about gets the value of the nearest row on floats."""

    guide: Rows
    slopes: tuple[Any, Any]
    rows: dict[Vector, Vector] = field(default_factory=dict)

    def gradient(self, w: Vector) -> Vector:
        return self.value_at(w)

    def value_at(self, point: Vector, wanted: Vector | None = None) -> Vector:
        if not all(isinstance(each, fmpq) for each in (*point, *(wanted or ()))):
            raise ArithmeticError("a table has only rational rows")
        if point not in self.rows:
            self.rows[point] = wanted or self._guessed(point)
        return self.rows[point]

    def _guessed(self, point: Vector) -> Vector:
        gaps = abs(self.guide.points[..., 0] - [*map(reals.to_float, point)]).max(axis=1)
        if np.isnan(gaps).all():
            return next(iter(self.rows.values()), (ZERO,) * len(point))
        value = EXACT.point(map(plain_fraction, self.guide.values[np.nanargmin(gaps), :, 0].tolist()))
        for (known, *_), (height, *_) in self.rows.items() if len(point) == 1 else ():
            run = point[0] - known
            slope = reals.divide(value[0] - height, run)
            for end, limited in zip(self.slopes, (reals.maximum, reals.minimum), strict=True):
                slope = slope if end is None else limited(slope, end)
            value = (height + slope * run,)
        return value


def _joined(table: TableOperator, least: Fraction) -> MatrixOperator:
    """On a line, straight pieces between the rows stay in every class that the rows are in."""
    rows = sorted(zip(table.points, table.values, strict=True))
    knots, heights = zip(*((x, value - least * x) for (x,), (value,) in rows), strict=True)
    spline = Term(
        SPLINE,
        ((Fraction(1),),),
        (Fraction(0),),
        knots=knots,
        slopes=tuple(each - heights[0] for each in heights),
    )
    return MatrixOperator(((least,),), (heights[0],), (spline,) * (len(knots) > 1))


def _record(replay: _Replay, words: int) -> OperatorRecord:
    def fractions(points: Sequence[Vector]) -> tuple[ExactPoint, ...]:
        return tuple(tuple(map(EXACT.fraction, each)) for each in points)

    origin = (ZERO,) * replay.guide.points.shape[1]
    rows = replay.rows or {origin: origin}
    table = TableOperator(fractions([*rows]), fractions([*rows.values()]))
    return _joined(table, EXACT.fraction(replay.slopes[0])) if words > 1 else table


def with_tables(space: Space, case: Case, guides: Mapping[str, Rows], oracles: Oracles) -> Case:
    """Raises ArithmeticError if an operator is read at a point that is not rational."""
    problem, codecs = space.problem, [codec for codec in space.tabled if codec.name in guides]
    with ctx.workprec(PRECISIONS[0]):
        given = evaluator_of(problem, case, Attempt(oracles))[0]
        state: dict[str, Any] = {name: given.value(Unknown(Basic.NUMBER, name)) for name in case}
        replays = {
            each.name: _Replay((), ZERO, ZERO, guides[each.name], slopes_of(each.limits(state, EXACT), EXACT))
            for each in codecs
        }
        state |= {name: Mixture(((Member(name, (), replay), ONE),)) for name, replay in replays.items()}

        def points(expr: Expr) -> list[Vector]:
            found: Any = Evaluator(state, Attempt(oracles)).value(expr)
            if isinstance(found, reals.Missing):
                return []
            return [found] if expr.type is Basic.POINT else cast(list[Vector], entries_of(found))

        for demand in space.demands:
            if demand.how == "is":
                for point in points(demand.parts[0]):
                    state[demand.name] = point
            elif demand.name in replays:
                for point, value in zip(*map(points, demand.parts), strict=False):
                    replays[demand.name].value_at(point, value)
        evaluator = Evaluator(state, Attempt(oracles))
        for root in problem.roots:
            evaluator.value(root)
        return {**case, **{each.name: _record(replays[each.name], each.words) for each in codecs}}
