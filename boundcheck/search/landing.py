"""Moving unknowns onto the bounds that the assumptions give them, on floats and exactly.

Both use the same operations on arrays: of floats for a batch, and of fractions for one case.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from fractions import Fraction
from typing import Any, cast

import numpy as np
from flint import ctx, fmpq

from boundcheck.kernel import reals
from boundcheck.kernel.arithmetic import EXACT
from boundcheck.kernel.expressions import Basic, Expr
from boundcheck.kernel.judge import PRECISIONS, Oracles, evaluate
from boundcheck.kernel.reals import Real
from boundcheck.kernel.rounding import directed
from boundcheck.kernel.sorts import Case, Root, Value
from boundcheck.search.codecs.base import near
from boundcheck.search.meeting import meet_on_floats
from boundcheck.search.solving import BoundSide, SolvedBound
from boundcheck.search.space import Space
from boundcheck.solvers import arrays
from boundcheck.solvers.arrays import Array
from boundcheck.solvers.batch import Batch, batch_of
from boundcheck.solvers.floats import Entries, FloatEvaluator, FloatOptions
from boundcheck.solvers.work import Meter, Price

_STRICT_MARGIN = Fraction(1, 2**20)
_MOST_SECANTS, _PLAIN_DENOMINATOR = 20, 1000


def land_batch(space: Space, batch: Batch, options: FloatOptions, meter: Meter) -> None:
    """Changes the batch."""
    _fit_float_laws(space, batch, options, meter)
    for solved in space.solved:
        if _can_land(solved, options.sampling is not None):
            batch.values |= _landed_floats(space, solved, batch, options, meter)
            _fit_float_laws(space, batch, options, meter)
    meet_on_floats(space, batch, options, meter)


def _fit_float_laws(space: Space, batch: Batch, options: FloatOptions, meter: Meter) -> None:
    """A bound may read an unknown law, and the law's range or mean may read what a bound moves."""
    for law in space.laws:
        batch.values[law.name] = law.fitted_floats(
            batch.values[law.name], FloatEvaluator(batch, options).array
        )
        meter.spend(Price.SOLVED_BOUND + 8 * Price.ENTRY * batch.values[law.name].size)


def _with_laws_fitted(space: Space, case: Case, oracles: Oracles) -> Case:
    def value(expr: Expr) -> Real:
        return _exact_entries(space, case, expr, oracles)[0]

    return {**case, **{law.name: law.fitted(case, value) for law in space.laws}} if space.laws else case


def _can_land(solved: SolvedBound, sampled: bool) -> bool:
    return not (sampled and solved.is_dear_to_enumerate)


def _landed_floats(
    space: Space, solved: SolvedBound, batch: Batch, options: FloatOptions, meter: Meter
) -> dict[str, Array]:
    codec, values = space.codecs[solved.name], batch.values[solved.name]

    def bound_at(trial: Array, padding: Array) -> Array:
        evaluator = FloatEvaluator(replace(batch, values={**batch.values, solved.name: trial}), options)
        found: Any = evaluator.value(solved.bound)
        entries = [*map(evaluator.lift, found.values)][: len(values)] if isinstance(found, Entries) else None
        meter.spend(Price.SOLVED_BOUND + evaluator.meter.spent)
        if entries is None:
            return evaluator.lift(found)
        return np.stack(np.broadcast_arrays(*entries, *padding[len(entries) :], values[0])[:-1])

    def admitted(wanted: Array) -> dict[str, Array]:
        usable = np.where(np.isfinite(wanted), _only_its_entry(solved, wanted, values), values)
        return codec.moved(batch.values, usable, solved.side)

    if solved.how != "zero":
        return admitted(_wanted(solved, values, bound_at(values, values), float(_STRICT_MARGIN), arrays.norm))
    # The secant method, from the value that the genes give.
    before, now = values, admitted(values * 0.999 + 1e-4)[solved.name]
    gap_before = bound_at(before, 0 * values)
    for _ in range(_MOST_SECANTS):
        gap = bound_at(now, 0 * values)
        step = np.nan_to_num(gap * (now - before) / (gap - gap_before), nan=0, posinf=0, neginf=0)
        before, gap_before, now = now, gap, admitted(now - step)[solved.name]
        if (abs(now - before) <= 1e-15 * abs(now)).all():
            break
    return {solved.name: now}


def _only_its_entry(solved: SolvedBound, wanted: Array, values: Array) -> Array:
    if solved.entry is None:
        return wanted
    return np.where(
        np.arange(len(values)).reshape(-1, *(1,) * (values.ndim - 1)) == solved.entry, wanted, values
    )


def _toward(side: BoundSide, values: Array, bound: Array, margin: Any) -> Array:
    if side == "exactly":
        return np.asarray(bound + 0 * values)
    if side == "at least":
        return -_toward("at most", -values, -bound, margin)
    edge = bound - np.where(bound == 0, 1, abs(bound)) * margin if margin else bound
    return np.where(values < bound, values, edge)


def _wanted(
    solved: SolvedBound, values: Array, bound: Array, margin: Any, norm: Callable[[Array], Array]
) -> Array:
    margin *= solved.strict
    if solved.how == "entries":
        return _toward(solved.side, values, bound, margin)
    if solved.how == "abs":
        return np.asarray(np.where(values < 0, -1, 1) * _toward(solved.side, abs(values), bound, margin))
    size = (
        norm(values)
        if solved.how == "norm"
        else values.sum(axis=0) / (len(values) if solved.how == "mean" else 1)
    )
    return np.asarray(values * (_toward(solved.side, size, bound, margin) / np.where(size == 0, 1, size)))


def landed(
    space: Space,
    case: Case,
    oracles: Oracles,
    sampled: bool = False,
    bounds: Iterable[SolvedBound] | None = None,
) -> Case:
    """The case, moved onto each bound in turn. What an equation makes irrational becomes a `Root`."""
    with ctx.workprec(PRECISIONS[0]), np.errstate(all="ignore"):
        case = _with_laws_fitted(space, case, oracles)
        for solved in space.solved if bounds is None else bounds:
            if _can_land(solved, sampled):
                case = (_at_a_zero if solved.how == "zero" else _on_a_bound)(space, solved, case, oracles)
                case = _with_laws_fitted(space, case, oracles)
    return case


def at_the_edge(space: Space, solved: SolvedBound, case: Case, oracles: Oracles, margin: Fraction) -> Case:
    """Within this margin of a strict bound, wherever the case was."""
    with ctx.workprec(PRECISIONS[0]):
        return _on_a_bound(space, solved, case, oracles, margin)


def _exact_entries(space: Space, case: Case, expr: Expr, oracles: Oracles) -> list[Real]:
    found = evaluate(space.problem, case, expr, oracles)
    return cast(list[Real], found if isinstance(found, list) else [found])


def _column(value: Value) -> Array:
    if isinstance(value, tuple):
        return np.array([[near(each)] for each in value], dtype=object)
    return np.array([Fraction(near(value))], dtype=object)


def _rational(value: Real, side: BoundSide) -> Fraction:
    return EXACT.fraction(EXACT.down(value) if side == "at most" else EXACT.up(value))


def _on_a_bound(
    space: Space, solved: SolvedBound, case: Case, oracles: Oracles, margin: Fraction | None = None
) -> Case:
    values, exact = _column(case[solved.name]), _exact_entries(space, case, solved.bound, oracles)
    if not all(map(EXACT.is_finite, exact)):
        return case
    ends = [_rational(each, solved.side) for each in exact]
    is_root = np.array([[solved.side == "exactly" and not isinstance(each, fmpq)] for each in exact])
    if solved.bound.type is Basic.NUMBER:
        bound, is_root = np.array(ends, dtype=object), is_root[0]
    else:
        bound = _column((*ends, *values[len(ends) :, 0])[: len(values)])
        is_root = np.concatenate([is_root.reshape(-1, 1), np.zeros((len(values), 1), bool)])[: len(values)]

    def norm(point: Array) -> Array:
        length = EXACT.norm(EXACT.point(point[:, 0]))
        return np.array(
            [_rational(length, "at most" if solved.side == "at least" else "at least")], dtype=object
        )

    start = _on_rational_sphere(values) if (solved.how, solved.side) == ("norm", "exactly") else values
    if margin is None:
        wanted = _wanted(solved, start, bound, _STRICT_MARGIN, norm)
    else:
        edge = _toward(solved.side, bound, bound, margin)
        wanted = _wanted(replace(solved, side="exactly"), start, edge, 0, norm)
    if solved.how in ("sum", "mean", "norm"):
        is_root = is_root & (np.arange(len(wanted))[:, None] == abs(wanted).argmax())
    is_root = _only_its_entry(solved, is_root, np.zeros(values.shape, bool))
    return _with_values(space, solved, case, _only_its_entry(solved, wanted, values), is_root)


def _with_values(space: Space, solved: SolvedBound, case: Case, wanted: Array, is_root: Array) -> Case:
    values: Mapping[str, Any] = {**case, solved.name: _column(case[solved.name])}
    changed: dict[str, Value] = {}
    for name, moved in space.codecs[solved.name].moved(values, wanted, solved.side).items():
        old = case[name]
        roots = (
            ((moved == wanted) & is_root & (moved != 0))
            if name == solved.name
            else np.zeros(moved.shape, bool)
        )
        numbers = [
            Root(new)
            if root
            else before
            if new == near(before)
            else int(new)
            if isinstance(before, int)
            else Fraction(new)
            for before, new, root in zip(
                old if isinstance(old, tuple) else [old], moved.flat, roots.flat, strict=True
            )
        ]
        changed[name] = cast(Value, tuple(numbers) if isinstance(old, tuple) else numbers[0])
    return {**case, **changed}


def _at_a_zero(space: Space, solved: SolvedBound, case: Case, oracles: Oracles) -> Case:
    options, values = FloatOptions(memo=oracles.returns), _column(case[solved.name])
    found = _landed_floats(space, solved, batch_of(space.problem, case), options, Meter())[solved.name]
    close = np.array([Fraction(directed(Fraction(each), 13, True)) for each in found.flat], dtype=object)
    close = _only_its_entry(solved, close.reshape(values.shape), values)
    plain = _only_its_entry(
        solved, np.frompyfunc(Fraction.limit_denominator, 2, 1)(close, _PLAIN_DENOMINATOR), values
    )
    trial = _with_values(space, solved, case, plain, np.zeros(1, bool))
    is_root = np.array(
        [not reals.is_false(gap) for gap in _exact_entries(space, trial, solved.bound, oracles)]
    )
    if solved.bound.type is not Basic.NUMBER:
        is_root = np.concatenate([is_root, np.zeros(len(values), bool)])[: len(values), None]
    is_root = _only_its_entry(solved, is_root, np.zeros(values.shape, bool))
    return _with_values(space, solved, case, np.where(is_root, close, plain), is_root)


def _on_rational_sphere(point: Array) -> Array:
    """A point in nearly this direction whose norm is rational, by stereographic projection."""
    first, *others = coordinates = EXACT.point(point[:, 0])
    if isinstance(length := EXACT.norm(coordinates), fmpq):
        return point
    pole = 1 if point[0, 0] >= 0 else -1
    shadow = [_rational(reals.divide(each, length + first * pole), "at most") for each in others]
    return _column((pole * (1 - sum(each**2 for each in shadow)), *(2 * each for each in shadow)))
