"""Cases on floats, joined into one batch without the search's help."""

from dataclasses import replace

import numpy as np

from boundcheck.kernel.losses import Domain, Loss
from boundcheck.solvers.batch import Batch, batch_of
from boundcheck.solvers.floats import FloatEvaluator, FloatOptions


def on_floats(claim, cases):
    """The smaller side of each case."""
    problem = claim.problem_of(cases[0])
    batches = [batch_of(problem, case).values for case in cases]
    batch = Batch(len(cases), {name: _joined([each[name] for each in batches]) for name in batches[0]})
    with np.errstate(all="ignore"):
        values = FloatEvaluator(batch, FloatOptions()).array(problem.claim.lhs)
    assert values.shape[:-1] == (1, 1, 1)
    return np.broadcast_to(values.ravel(), len(cases))


def _joined(values):
    def fields(*names):
        return {name: _joined([getattr(value, name) for value in values]) for name in names}

    first = values[0]
    if len(values) == 1 or isinstance(first, str):
        return first
    if isinstance(first, int):
        return first if len(set(values)) == 1 else np.reshape(values, (1, 1, 1, -1))
    if isinstance(first, np.ndarray):
        return np.concatenate(values, axis=-1)
    if isinstance(first, list | tuple):
        return [_joined(entries) for entries in zip(*values, strict=True)]
    if isinstance(first, Loss):
        return replace(first, **fields("terms", "ridge", "offset"))
    return replace(
        first, **(fields("center", "radius") if isinstance(first, Domain) else fields("a", "b", "scale"))
    )
