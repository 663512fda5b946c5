"""The data of a case's plots: its losses with the iterates, or a privacy bracket against the claim."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Literal

import numpy as np

from boundcheck.evaluate.interpreter import Interpreter
from boundcheck.evaluate.session import Session
from boundcheck.evaluate.values import Risk
from boundcheck.language.functions import FUNCTIONS
from boundcheck.language.nodes import PRIVACY, RUN
from boundcheck.results import Plot, Series
from boundcheck.solvers import arrays as ops
from boundcheck.solvers.arrays import FLOATS, Array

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


def _marked_points(interpreter: Interpreter) -> dict[str, Array]:
    """Named points as columns: the variables, and the runs on the outcome where they end farthest apart."""
    session, world = interpreter.session, interpreter.world
    numbers, dimension = session.instances.numbers, session.instances.dimension
    marks = {
        name: numbers[name].reshape(dimension, 1)
        for name, bounds in session.spec.variables.items()
        if bounds is None
    }
    if not session.program.algorithm or RUN not in session.program.reads:
        return marks
    suffixes = ("", "2")[: 1 + world.paired]
    if session.program.runs:
        stride = 1 + session.instances.steps // _MOST_ITERATES
        runs = {f"path{suffix}": world.value(f"path{suffix}").values[::-stride][::-1] for suffix in suffixes}
    else:
        runs = {f"w{suffix}": [world.value(f"w{suffix}")] for suffix in suffixes}
    points = np.broadcast_arrays(
        *interpreter.algebra.align(*(point for run in runs.values() for point in run))
    )
    by_run = np.array(points).reshape(len(runs), -1, dimension, points[0][0].size)
    ends = by_run[0, -1] - by_run[1, -1] if world.paired else by_run[0, -1]
    outcome = np.nan_to_num((ends**2).sum(axis=0)).argmax()
    return marks | {name: by_run[index, :, :, outcome].T for index, name in enumerate(runs)}


def loss_plots(interpreter: Interpreter) -> Iterator[Plot]:
    """`interpreter` is on floats, and has evaluated both sides."""
    session, algebra = interpreter.session, interpreter.algebra
    instances, marks = session.instances, _marked_points(interpreter)
    everything = np.nan_to_num(
        np.hstack([np.zeros((instances.dimension, 1)), *marks.values()]), posinf=0, neginf=0
    )
    farthest = everything[:, (everything**2).sum(axis=0).argmax()]
    axis = np.eye(instances.dimension)[0]
    direction = farthest / np.linalg.norm(farthest) if instances.dimension > 1 and farthest.any() else axis
    along = direction @ everything
    margin = max(np.ptp(along) / 3, 1.5 if np.ptp(along) == 0 else 0)
    positions = np.linspace(along.min() - margin, along.max() + margin, _CURVE_POINTS)
    line = (direction[:, None] * positions)[:, None, None, None, :]
    curves = {
        f"Z[{index}]" if session.spec.has_dataset else "f": Risk(((index, None),))
        for index in range(min(len(instances.losses), _MOST_CURVES))
    }
    name = {"function": "f", "population": "F"}.get(session.spec.setting, "F_S")
    risk = interpreter.world.value(name)
    series = [
        _series(label, "line", positions, algebra.loss_value(loss, line)) for label, loss in curves.items()
    ]
    if len(risk.parts) > 1:
        series.append(_series(name, "dashed", positions, algebra.loss_value(risk, line)))
    if steps := [step for _, step in session.envelopes if step.size == 1]:
        envelope = FUNCTIONS["env"].compute(algebra, risk, line, steps[0])
        series.append(_series(f"envelope of {name}", "dashed", positions, envelope))
    for label, points in marks.items():
        heights = algebra.loss_value(risk, points[:, None, None, None, :])
        series.append(_series(label, "points", direction @ points, heights))
    title = "The losses" + f", with {' and '.join(marks)} marked at the height of {name}" * bool(marks)
    yield from _plot(title, "w" if instances.dimension == 1 else "w, along a line through 0", "loss", series)
    if instances.dimension > 1 and marks:
        trails = [_series(label, "points", points[0], points[1]) for label, points in marks.items()]
        yield from _plot("The first two coordinates", "w[0]", "w[1]", trails)


def privacy_plots(session: Session) -> Iterator[Plot]:
    """Both sides as one variable sweeps its range, the others staying as in the case."""
    spec, program, instances = session.spec, session.program, session.instances
    sweepable = [
        name
        for name, bounds in spec.variables.items()
        if bounds
        and not bounds.length
        and bounds.low < bounds.high
        and name in program.lhs.reads | program.rhs.reads
    ]
    if not sweepable or spec.setting != "numbers":
        return
    name = min(
        sweepable,
        key=lambda name: (
            getattr(spec.variables[name], "integer", False),
            name not in program.lhs.reads & program.rhs.reads,
        ),
    )
    bounds = spec.variables[name]
    assert bounds is not None
    values = (np.geomspace if bounds.log else np.linspace)(
        float(bounds.low), float(bounds.high), _SWEEP_POINTS
    )
    own = instances.numbers[name].item()
    values = np.unique([*(np.round(values) if bounds.integer else values), own])
    swept = replace(
        instances,
        size=len(values),
        numbers={**instances.numbers, name: FLOATS.array(values).reshape(1, 1, 1, -1)},
    )
    low, high = (
        Interpreter(Session(spec, program, swept, replace(session.options, high_end=end)))
        for end in (False, True)
    )
    admitted = (
        ops.smallest([np.ones(1), *(low.array(condition.node).ravel() for condition in program.conditions)])
        == 1
    )
    series = []
    for label, side in (("lhs", program.lhs), ("rhs", program.rhs)):
        ends = [np.where(admitted, end.array(side).ravel(), np.nan) + 0 * values for end in (low, high)]
        if PRIVACY in side.reads:
            series.append(
                _series(f"{label}, bracketed", "band", values, np.minimum(*ends), np.maximum(*ends))
            )
            series.append(
                _series(f"{label} in this case", "points", values[values == own], ends[0][values == own])
            )
        else:
            series.append(_series(f"{label}, as claimed", "dashed", values, ends[0]))
    yield from _plot(f"The claim against the bracket, as {name} varies", name, "value", series, bounds.log)
