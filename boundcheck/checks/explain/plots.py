"""The data of a case's plots: its losses with the iterates, or a privacy bracket against the claim."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Literal, cast

import numpy as np

from boundcheck.kernel import expressions as e
from boundcheck.kernel import sorts
from boundcheck.kernel.expressions import Expr, Op
from boundcheck.kernel.problem import Problem
from boundcheck.language.builder import NUMBER, POINT, Builder
from boundcheck.language.functions import envelope
from boundcheck.language.lowering import Formulation
from boundcheck.results import Plot, Series
from boundcheck.solvers.arrays import Array
from boundcheck.solvers.batch import Batch
from boundcheck.solvers.floats import Entries, FloatEvaluator, FloatOptions

_CURVE_POINTS, _SWEEP_POINTS, _MOST_CURVES, _MOST_ITERATES = 81, 17, 4, 40


def _series(label: str, style: Literal["line", "dashed", "points", "band"], *columns: Array) -> Series:
    table = np.array(np.broadcast_arrays(*(np.ravel(column) for column in columns)), dtype=float)
    finite = table[:, np.isfinite(table).all(axis=0)]
    return Series(label, style, *(tuple(float(f"{value:.5g}") for value in column) for column in finite))


def _plot(title: str, x_label: str, y_label: str, series: list[Series], log: bool = False) -> Iterator[Plot]:
    drawable = tuple(each for each in series if each.x)
    if drawable:
        heights = [height for each in drawable for height in (*each.y, *each.y_high)]
        yield Plot(title, x_label, y_label, drawable, log, log and 0 < 1000 * min(heights) < max(heights))


def marked_points(formulation: Formulation, evaluator: FloatEvaluator) -> dict[str, Array]:
    """Named points as columns: the variables, and the runs on the outcome where they end farthest apart."""
    problem, values = formulation.problem, evaluator.batch.values
    points = (name for name, sort in problem.unknowns.items() if isinstance(sort, sorts.Point))
    marks = {name: values[name].reshape(-1, 1) for name in points}
    if formulation.paths and {e.Trajectory, e.Hit, e.Drawn} & problem.forms:
        stride = 1 + values["T"] // _MOST_ITERATES
        paths = {
            name: cast("Entries[Array]", evaluator.value(path)) for name, path in formulation.paths.items()
        }
        runs = {name: list(path.values)[::-stride][::-1] for name, path in paths.items()}
    elif "outputs" in problem.reads and not formulation.paths:
        runs = {name: [evaluator.array(output)] for name, output in formulation.outputs.items()}
    else:
        return marks
    aligned = np.broadcast_arrays(*evaluator.align(*(point for run in runs.values() for point in run)))
    by_run = np.array(aligned).reshape(len(runs), -1, values["d"], aligned[0][0].size)
    ends = by_run[0, -1] - by_run[1, -1] if len(runs) > 1 else by_run[0, -1]
    outcome = np.nan_to_num((ends**2).sum(axis=0)).argmax()
    return marks | {name: by_run[index, :, :, outcome].T for index, name in enumerate(runs)}


def loss_plots(formulation: Formulation, batch: Batch, options: FloatOptions) -> Iterator[Plot]:
    assert formulation.risk is not None
    (name, risk), dimension = formulation.risk, batch.values["d"]
    marks = marked_points(formulation, FloatEvaluator(batch, options))
    everything = np.nan_to_num(np.hstack([np.zeros((dimension, 1)), *marks.values()]), posinf=0, neginf=0)
    farthest = everything[:, (everything**2).sum(axis=0).argmax()]
    direction = (
        farthest / np.linalg.norm(farthest) if dimension > 1 and farthest.any() else np.eye(dimension)[0]
    )
    along = direction @ everything
    margin = max(np.ptp(along) / 3, 1.5 if np.ptp(along) == 0 else 0)
    positions = np.linspace(along.min() - margin, along.max() + margin, _CURVE_POINTS)
    line, build = direction[:, None] * positions, Builder(has_domain=False, concavity=None)
    plotted = build.unknown("the plotted point", POINT)

    def heights(expr: Expr, points: Array) -> Array:
        values = {**batch.values, "the plotted point": points[:, None, None, None, :]}
        return FloatEvaluator(Batch(points.shape[1], values), options).array(expr)

    def value_of(function: Expr) -> Expr:
        return build.apply(Op.VALUE, NUMBER, function, plotted)

    curves, weights = {name: risk}, np.ones(1)
    if isinstance(risk, e.Apply):
        shown = range(min(len(batch.values["Z"]), _MOST_CURVES))
        curves = {f"Z[{index}]": build.index(risk.operands[0], build.number(index)) for index in shown}
        weights = batch.values["probs" if formulation.random_counts else "counts"]
    series = [_series(label, "line", positions, heights(value_of(f), line)) for label, f in curves.items()]
    if np.count_nonzero(weights) > 1:
        series.append(_series(name, "dashed", positions, heights(value_of(risk), line)))
    steps = [part.step for part in formulation.problem.parts if isinstance(part, e.Prox)]
    if fixed := [step for step in steps if not (step.random or step.levels or e.ThePair in step.forms)]:
        smoothed = heights(envelope(build, risk, plotted, fixed[0]), line)
        series.append(_series(f"envelope of {name}", "dashed", positions, smoothed))
    for label, points in marks.items():
        series.append(_series(label, "points", direction @ points, heights(value_of(risk), points)))
    title = "The losses" + f", with {' and '.join(marks)} marked at the height of {name}" * bool(marks)
    yield from _plot(title, "w" if dimension == 1 else "w, along a line through 0", "loss", series)
    if dimension > 1 and marks:
        trails = [_series(label, "points", points[0], points[1]) for label, points in marks.items()]
        yield from _plot("The first two coordinates", "w[0]", "w[1]", trails)


def privacy_plots(problem: Problem, batch: Batch, options: FloatOptions) -> Iterator[Plot]:
    """Both sides as one variable sweeps its range, the others staying as in the case."""
    lhs, rhs = problem.claim.lhs, problem.claim.rhs
    sweepable = {
        name: sort.range
        for name, sort in problem.unknowns.items()
        if isinstance(sort, sorts.Scalar) and sort.range and sort.range.low < sort.range.high
        if name in lhs.reads | rhs.reads
    }
    if not sweepable:
        return
    name = min(sweepable, key=lambda name: (sweepable[name].integer, name not in lhs.reads & rhs.reads))
    bounds, own = sweepable[name], batch.values[name].item()
    values = (np.geomspace if bounds.log else np.linspace)(
        float(bounds.low), float(bounds.high), _SWEEP_POINTS
    )
    values = np.unique([*(np.round(values) if bounds.integer else values), own])
    swept = Batch(len(values), {**batch.values, name: values.reshape(1, 1, 1, -1)})
    low, high = (FloatEvaluator(swept, replace(options, high_end=end)) for end in (False, True))
    admitted = np.ones(len(values), dtype=bool)
    for assumption in problem.assumptions:
        admitted &= low.array(assumption.condition).ravel() == 1
    series = []
    for label, side in (("lhs", lhs), ("rhs", rhs)):
        ends = [np.where(admitted, end.array(side).ravel(), np.nan) for end in (low, high)]
        if e.Measure in side.forms:
            series.append(
                _series(f"{label}, bracketed", "band", values, np.minimum(*ends), np.maximum(*ends))
            )
            series.append(
                _series(f"{label} in this case", "points", values[values == own], ends[0][values == own])
            )
        else:
            series.append(_series(f"{label}, as claimed", "dashed", values, ends[0]))
    yield from _plot(f"The claim against the bracket, as {name} varies", name, "value", series, bounds.log)
