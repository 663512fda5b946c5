"""Short ways from formulas to their values."""

from dataclasses import replace

import numpy as np
from boundcheck.certify import Certifier
from boundcheck.evaluate.instances import instances_of
from boundcheck.evaluate.interpreter import Interpreter
from boundcheck.evaluate.session import Options, Session
from boundcheck.learning.datasets import Fixed
from boundcheck.learning.domain import Ball
from boundcheck.learning.losses import Loss

from boundcheck import Claim
from boundcheck.kernel import reals
from boundcheck.solvers.arrays import FLOATS


def certified(claim, example=None, sampled=False, **fields):
    made = Claim(claim, example=[example or {}], **fields)
    return Certifier(made).certify(made.examples[0], sampled=sampled)


def ends(value):
    assert not isinstance(value, reals.Missing), value
    if isinstance(value, reals.Interval):
        return reals.fraction(value.low), reals.fraction(value.high)
    return reals.fraction(value), reals.fraction(value)


def on_floats(claim, cases):
    """The smaller side of each case, all evaluated as one batch."""
    points = Certifier(claim).points
    instances = _joined([instances_of(case, points, FLOATS) for case in cases])
    program = claim.programs[cases[0].algorithm]
    with np.errstate(all="ignore"):
        values = Interpreter(Session(claim.spec, program, instances, Options())).array(program.lhs)
    assert values.shape[:-1] == (1, 1, 1)
    return np.broadcast_to(values.ravel(), len(cases))


def _joined(batches):
    def join(owners, *names):
        return {name: np.concatenate([getattr(owner, name) for owner in owners], axis=-1) for name in names}

    def loss(losses):
        terms = [loss.terms[0] for loss in losses]
        return Loss((replace(terms[0], **join(terms, "a", "b", "scale")),), **join(losses, "ridge", "offset"))

    first = batches[0]
    if len(batches) == 1:
        return first
    whole = replace(first, size=len(batches))
    whole.losses = [loss(losses) for losses in zip(*(each.losses for each in batches), strict=True)]
    if first.datasets:
        parts = ["shared"] if first.datasets.removed is None else ["shared", "removed", "added"]
        whole.datasets = Fixed(**join([each.datasets for each in batches], *parts))
    if first.probs is not None:
        whole.probs = join(batches, "probs")["probs"]
    if first.ball:
        whole.ball = Ball(**join([each.ball for each in batches], "center", "radius"))
    for table in ("numbers", "sequences"):
        own = [getattr(each, table) for each in batches]
        setattr(
            whole, table, {name: np.concatenate([each[name] for each in own], axis=-1) for name in own[0]}
        )
    return whole
