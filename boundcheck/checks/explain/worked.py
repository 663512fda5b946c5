"""A case worked through: the values of the lets, and each sequence of draws with its iterates."""

from collections.abc import Iterator, Sequence

import numpy as np

from boundcheck.checks.explain.describe import Fact, dataset_text, listed, number_text, point_text
from boundcheck.evaluate.interpreter import Interpreter
from boundcheck.evaluate.values import Risk, Value
from boundcheck.language.nodes import NUMBERS_AND_POINTS, PRIVACY
from boundcheck.results import Table
from boundcheck.solvers import arrays as ops
from boundcheck.solvers.arrays import Array

_MOST_ROWS, _MOST_OUTCOMES, _MOST_STEPS, _MOST_DIMENSIONS = 32, 128, 12, 4


def _text(values: Array) -> str:
    return point_text(values.ravel().tolist())


def computed_facts(interpreter: Interpreter) -> Iterator[Fact]:
    program = interpreter.session.program
    if program.step_size:
        steps = interpreter.world.value("eta").values
        yield "eta", listed([_text(interpreter.algebra.lift(step)) for step in steps])
    for name, node in program.lets.items():
        if PRIVACY not in node.reads:
            yield name, _text(interpreter.array(node))


def draws_table(interpreter: Interpreter) -> Table | None:
    """None if the claim has no run, or the table would be too long to read."""
    session, world = interpreter.session, interpreter.world
    instances = session.instances
    if not session.program.runs or instances.steps > _MOST_STEPS or instances.dimension > _MOST_DIMENSIONS:
        return None
    drawn, histories = _columns(interpreter)
    shares = [
        share for risks in drawn.values() for risk in risks for _, share in risk.parts if share is not None
    ]
    aligned = interpreter.algebra.align(
        *(value for history in histories.values() for value in history), *shares
    )
    outline = np.zeros(np.broadcast_shapes(*(array.shape[-ops.NUMBER_AXES :] for array in aligned)))
    if outline.size > _MOST_OUTCOMES:
        return None

    def at(value: Value, outcome: int) -> Array:
        spread = interpreter.algebra.align(value, outline)[0]
        full = np.broadcast_to(spread, np.broadcast_shapes(spread.shape, outline.shape))
        return full.reshape(-1, outline.size)[:, outcome]

    def loss_at(risk: Risk, outcome: int) -> str:
        parts = [(index, "1" if share is None else _text(at(share, outcome))) for index, share in risk.parts]
        return " + ".join(f"{share} Z[{index}]".removeprefix("1 ") for index, share in parts if share != "0")

    has_datasets = outline.shape[ops.DATASET_AXIS] > 1
    weights = world.draws.weights(outline)[0]
    # Outcomes that look the same, such as two values of random_t with one output, share a row.
    chances: dict[tuple[str, ...], Array] = {}
    for outcome in (
        outcome for outcome in range(outline.size) if not ops.is_false(at(weights, outcome)).all()
    ):
        row = (
            *([dataset_text(at(world.datasets.counts(), outcome).tolist())] if has_datasets else []),
            *(", ".join(loss_at(risk, outcome) for risk in risks) for risks in drawn.values()),
            *(" -> ".join(_text(at(value, outcome)) for value in history) for history in histories.values()),
        )
        chances[row] = chances.get(row, 0) + at(weights, outcome)
    if len(chances) > _MOST_ROWS:
        return None
    return Table(
        "Every sequence of draws" if len(chances) > 1 else "The run",
        ("probability", *["S"] * has_datasets, *drawn, *histories),
        tuple((number_text(chance.item()), *row) for row, chance in chances.items()),
    )


def _columns(interpreter: Interpreter) -> tuple[dict[str, list[Risk]], dict[str, Sequence[Value]]]:
    """For each run: the losses drawn; and the iterates, any state that the claim reads, and the output."""
    session, world = interpreter.session, interpreter.world
    program, suffixes = session.program, ("", "2")[: 1 + world.paired]
    draws = program.draws_examples and session.spec.has_dataset
    drawn = {f"drawn{suffix}": list(world.value(f"drawn{suffix}").values) for suffix in suffixes if draws}
    histories = {f"path{suffix}": world.value(f"path{suffix}").values for suffix in suffixes}
    for node in program.parts:
        if node.op == "state" and node.element in NUMBERS_AND_POINTS and node.value[1] <= world.paired:
            name, second = node.value
            histories[name + "2" * second] = world.history(second)[name]
    if session.spec.output:
        histories |= {f"w{suffix}": [world.value(f"w{suffix}")] for suffix in suffixes}
    return drawn, histories
