"""The data of a case's plots: its losses, with the iterates and the domain."""

from collections.abc import Iterator
from itertools import islice
from typing import Literal, cast

import numpy as np

from boundcheck.kernel import expressions as e
from boundcheck.kernel import sorts
from boundcheck.kernel.expressions import Expr, Op, SequenceOf
from boundcheck.kernel.sorts import Case
from boundcheck.kernel.terms import Region
from boundcheck.language.builder import NUMBER, POINT, Builder
from boundcheck.language.functions import envelope
from boundcheck.language.lowering import Formulation
from boundcheck.results import Plot, Series
from boundcheck.solvers.arrays import Array
from boundcheck.solvers.batch import Batch
from boundcheck.solvers.floats import Entries, FloatEvaluator, FloatOptions

_CURVE_POINTS, _MOST_CURVES, _MOST_ITERATES = 81, 4, 40
_FARTHEST_EDGE = 6
_SOLUTIONS = (Op.ROOT, Op.FIXED_POINT, Op.RESOLVENT, Op.LMO, Op.PROJECT)


def series_of(
    label: str, style: Literal["line", "dashed", "points", "band"], *columns: Array, digits: int = 5
) -> Series:
    table = np.array(np.broadcast_arrays(*(np.ravel(column) for column in columns)), dtype=float)
    finite = table[:, np.isfinite(table).all(axis=0)]
    return Series(
        label, style, *(tuple(float(f"{value:.{digits}g}") for value in column) for column in finite)
    )


def _plot(title: str, x_label: str, y_label: str, series: list[Series], note: str) -> Iterator[Plot]:
    if drawable := tuple(each for each in series if each.x):
        yield Plot(title, x_label, y_label, drawable, note=note)


def marked_points(formulation: Formulation, evaluator: FloatEvaluator) -> tuple[dict[str, Array], str]:
    """Named points as columns: the variables, and the runs on one outcome. Then a note on which outcome."""
    problem, values = formulation.problem, evaluator.batch.values
    marks = {}
    for name, sort in problem.unknowns.items():
        if isinstance(sorts.entry_of(sort), sorts.Point):
            marks[name] = np.reshape(values[name], (-1, values["d"]))[:_MOST_ITERATES].T
    # A let that is a point may be a gradient or a step, which has no place on a loss's axis.
    applied = [part for part in problem.parts if isinstance(part, e.Apply)]
    places = {part.operands[1] for part in applied if part.op in (Op.VALUE, Op.OPERATOR_VALUE)}
    places |= {part for part in applied if part.op in _SOLUTIONS}
    named = ((name, expr) for name, expr in formulation.values.items() if expr in places)
    marks |= {name: evaluator.array(expr).reshape(-1, 1) for name, expr in islice(named, _MOST_CURVES)}
    # A table that has no w keeps its iterates under other names.
    iterates = formulation.paths or {
        name: state for name, state in formulation.states.items() if state.type == SequenceOf(POINT)
    }
    if iterates and {e.Trajectory, e.Hit, e.Drawn} & problem.forms:
        stride = 1 + values["T"] // _MOST_ITERATES
        paths = {name: cast("Entries[Array]", evaluator.value(path)) for name, path in iterates.items()}
        runs = {name: list(path.values)[::-stride][::-1] for name, path in paths.items()}
    elif "outputs" in problem.reads and not formulation.paths:
        runs = {name: [evaluator.array(output)] for name, output in formulation.outputs.items()}
    else:
        return marks, ""
    aligned = np.broadcast_arrays(*evaluator.align(*(point for run in runs.values() for point in run)))
    by_run = np.array(aligned).reshape(len(runs), -1, values["d"], aligned[0][0].size)
    is_a_pair = bool({"path2", "w2"} & runs.keys())
    ends = by_run[0, -1] - by_run[1, -1] if is_a_pair else by_run[0, -1]
    outcome = np.nan_to_num((ends**2).sum(axis=0)).argmax()
    which = "the two runs end farthest apart" if is_a_pair else "the run ends farthest from 0"
    note = f"Of the random outcomes, this is the one on which {which}." * bool(np.ptp(by_run, axis=-1).any())
    return marks | {name: by_run[index, :, :, outcome].T for index, name in enumerate(runs)}, note


def _ball(case: Case) -> tuple[Array, float] | None:
    if isinstance(region := case.get("W"), Region):
        return np.array(region.center, dtype=float), float(region.radius)
    return None


def _chord(ball: tuple[Array, float] | None, direction: Array) -> Array:
    """Where the line through 0 in this direction enters and leaves the ball, if it does."""
    if ball is None:
        return np.zeros(0)
    center, radius = ball
    middle = direction @ center
    half_squared = radius * radius - (center @ center - middle**2)
    return np.array(middle + np.sqrt(half_squared) * np.array([-1, 1]) if half_squared >= 0 else [])


def loss_plots(formulation: Formulation, case: Case, batch: Batch, options: FloatOptions) -> Iterator[Plot]:
    assert formulation.risk is not None
    (name, risk), dimension = formulation.risk, batch.values["d"]
    marks, note = marked_points(formulation, FloatEvaluator(batch, options))
    everything = np.nan_to_num(np.hstack([np.zeros((dimension, 1)), *marks.values()]), posinf=0, neginf=0)
    farthest = everything[:, (everything**2).sum(axis=0).argmax()]
    direction = (
        farthest / np.linalg.norm(farthest) if dimension > 1 and farthest.any() else np.eye(dimension)[0]
    )
    along = direction @ everything
    ball = _ball(case)
    chord = _chord(ball, direction)
    # A far edge of the ball would squeeze the points together.
    near = chord[np.abs(chord - along.mean()) <= _FARTHEST_EDGE * (np.ptp(along) or np.inf)]
    along = np.concatenate([along, near])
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
    series = [series_of(label, "line", positions, heights(value_of(f), line)) for label, f in curves.items()]
    if np.count_nonzero(weights) > 1:
        series.append(series_of(name, "dashed", positions, heights(value_of(risk), line)))
    steps = [part.step for part in formulation.problem.parts if isinstance(part, e.Prox)]
    if fixed := [step for step in steps if not (step.random or step.levels or e.ThePair in step.forms)]:
        smoothed = heights(envelope(build, risk, plotted, fixed[0]), line)
        series.append(series_of(f"envelope of {name}", "dashed", positions, smoothed))
    for label, points in marks.items():
        series.append(series_of(label, "points", direction @ points, heights(value_of(risk), points)))
    if chord.size:
        drawn = [height for each in series for height in each.y] or [0.0]
        ends = np.clip(chord, positions[0], positions[-1])
        label = "the ball W" + ", which goes on past the plot" * (near.size < chord.size)
        series.append(series_of(label, "band", ends, np.array(min(drawn)), np.array(max(drawn))))
    title = "The losses" + f", with {', '.join(marks)} marked at the height of {name}" * bool(marks)
    yield from _plot(title, "w" if dimension == 1 else "w, along a line through 0", "loss", series, note)
    if dimension > 1 and marks:
        trails = [series_of(label, "points", points[0], points[1]) for label, points in marks.items()]
        if ball and near.size:
            (center, radius), turn = ball, np.linspace(0, 2 * np.pi, _CURVE_POINTS)
            edge = center[0] + radius * np.cos(turn), center[1] + radius * np.sin(turn)
            trails.append(series_of("the edge of W", "dashed", *edge))
        yield from _plot("The first two coordinates", "w[0]", "w[1]", trails, note)
