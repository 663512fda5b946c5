"""A batch of cases of one shape, as arrays."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from boundcheck.language.case import Case
from boundcheck.learning.datasets import Datasets, Fixed
from boundcheck.learning.domain import Ball, build_ball
from boundcheck.learning.losses import Loss, build_loss, stacked
from boundcheck.solvers import arrays as ops
from boundcheck.solvers.arrays import Array, Backend

_FEW_LOSSES = 8

Outputs = Callable[[Array, bool], Array]
"""From the counts, and whether they are the second run's, to one point for each value of the coin."""


@dataclass
class Instances:
    backend: Backend
    size: int
    """The number of cases, along the last axis of every array."""
    dimension: int = 0
    steps: int = 0
    losses: list[Loss] = field(default_factory=list)
    datasets: Datasets | None = None
    probs: Array | None = None
    n: int = 0
    """In a population."""
    ball: Ball | None = None
    outputs: Outputs | None = None
    numbers: dict[str, Array] = field(default_factory=dict)
    """Class constants, b0, and the variables that are numbers or points."""
    sequences: dict[str, Array] = field(default_factory=dict)
    """`eta` and the variables that are sequences, with their entries along the first axis."""
    stack: Loss | None = None
    """Many losses of one form, from which a sampled draw picks its own instead of weighing them all."""


def instances_of(case: Case, points: frozenset[str], backend: Backend) -> Instances:
    """A batch of one. `points` names the variables that are points."""
    found = Instances(backend, 1, case.dimension, case.steps, n=case.n)
    found.losses = [build_loss(terms, backend) for terms in case.losses]
    if len(found.losses) > _FEW_LOSSES and not backend.exact:
        found.stack = stacked(found.losses)
    if case.counts:
        found.datasets = _datasets(case)
    if case.probs:
        found.probs = backend.point(case.probs)
    if case.region:
        found.ball = build_ball(case.region, backend)
    if case.outputs:
        found.outputs = _lookup(case, backend)
    for name, value in {"eta": case.eta, "b0": case.b0, **case.constants, **case.variables}.items():
        if isinstance(value, tuple) and value:
            (found.numbers if name in points else found.sequences)[name] = backend.point(value)
        elif value is not None and not isinstance(value, tuple):
            found.numbers[name] = backend.number(value)
    return found


def _datasets(case: Case) -> Fixed:
    def whole(values: object) -> Array:
        return np.array(values).reshape(-1, *(1,) * ops.NUMBER_AXES)

    if not case.counts2:
        return Fixed(whole(case.counts))
    change = np.subtract(case.counts2, case.counts)
    shared = np.minimum(case.counts, case.counts2)
    return Fixed(whole(shared), whole(change.argmin())[0], whole(change.argmax())[0])


def _lookup(case: Case, backend: Backend) -> Outputs:
    rows = {counts: row for row, counts in enumerate(case.outputs)}
    table = backend.array(np.array(list(case.outputs.values()), dtype=object))

    def outputs(counts: Array, second: bool) -> Array:
        listed = counts.reshape(len(counts), -1).T.tolist()
        chosen = [rows.get(tuple(dataset), rows.get(None)) for dataset in listed]
        points: Array = table[np.array(chosen).reshape(counts.shape[1:])]
        return np.moveaxis(points, (-2, -1), (0, 1))

    return outputs
