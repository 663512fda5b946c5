"""Bends placed along a pair of runs, each just wide enough to lie between them.

On a straight slope two runs only drift apart. A bend between their iterates pulls on one and not on the
other, and a method with momentum can turn each such pull into a wider gap.
"""

from dataclasses import replace
from itertools import product
from typing import Any, cast

import numpy as np

from boundcheck.errors import TooLargeError
from boundcheck.kernel.classes import CONVEX_WORDS
from boundcheck.kernel.expressions import (
    Apply,
    Assignment,
    Basic,
    Op,
    Recurrence,
    SequenceOf,
    Trajectory,
    Unknown,
)
from boundcheck.kernel.kinds import SPLINE
from boundcheck.search.codecs.base import Draft
from boundcheck.search.codecs.kinds import blank_term
from boundcheck.search.codecs.numbers import PointCodec
from boundcheck.search.constructions import is_paired, kinds_of, term, with_losses, words_of
from boundcheck.search.forms import Candidate, CaseForm
from boundcheck.search.formulas import operands
from boundcheck.search.landing import land_batch
from boundcheck.search.space import Space
from boundcheck.search.tools import Tools
from boundcheck.solvers.arrays import Array
from boundcheck.solvers.batch import Batch
from boundcheck.solvers.floats import Entries, FloatEvaluator, FloatOptions
from boundcheck.solvers.work import Price

Bend = tuple[float, float, float]
"""Where it begins and ends, and its curvature."""
_BENDS, _TRIAL_BENDS, _LEAST_GAIN, _GAP = 5, 2, 0.01, 2.0**-14
# The step of the first bend as a share of the run, and each later one's as a multiple of the one before.
_FIRST_SHARES, _SPACINGS = (0.05, 0.1, 0.2, 0.35, 0.55), (1.0, 1.25, 1.5, 2.0)


def _paths(space: Space) -> list[Trajectory]:
    runs = (part.run for part in space.problem.parts if isinstance(part, Trajectory) and not part.varies)
    named = (
        (run, ["w"]) if is_paired(space) else _noting_gradients(run, space) for run in dict.fromkeys(runs)
    )
    return [Trajectory(SequenceOf(Basic.POINT), run, name, False) for run, names in named for name in names]


def _noting_gradients(run: Recurrence, space: Space) -> tuple[Recurrence, list[str]]:
    """The run with more state: each point at which an update takes a gradient."""
    step, names = list[Assignment](), list[str]()
    for name, line in run.step:
        for point in (each for part in line.parts() for each in operands(part, Op.GRADIENT)[1:]):
            if point.levels == {1}:
                names.append(f"(point {len(names)})")
                step.append((names[-1], point))
        step.append((name, line))
    origin = Apply(Basic.POINT, Op.ORIGIN, (Unknown(Basic.NUMBER, space.sizes["dimension"].name),))
    return Recurrence((*run.init, *((name, origin) for name in names)), tuple(step), run.steps), names


def _points(space: Space) -> list[str]:
    return [name for name, codec in space.codecs.items() if isinstance(codec, PointCodec)]


def can_be_bent(space: Space) -> bool:
    """The runs differ in one example, or they share a loss and start apart."""
    if "linear" not in kinds_of(space):
        return False
    return (is_paired(space) or bool(_points(space))) and len(_paths(space)) > 1


def bent(tools: Tools, space: Space, steps: int, like: Draft) -> Candidate | None:
    """The best of some schedules of bends, if bends help. The variables are those of `like`."""
    base = {name: like[name] for name, codec in space.codecs.items() if codec.bounds and name in like}
    base = dict(space.resized(base, steps=steps))
    curvatures = (1.0,) if CONVEX_WORDS & words_of(space) else (1.0, -1.0)
    schedules = list(product(_FIRST_SHARES, _SPACINGS, curvatures))
    times = [max(1, round(share * steps)) for share, _, _ in schedules]
    bends: list[list[Bend]] = [[] for _ in schedules]
    best, best_score = None, -np.inf
    for placed in range(_BENDS + 1):
        forms, columns = zip(
            *(tools.forms.unfinished(space, _draft(space, base, each), True, True) for each in bends),
            strict=True,
        )
        form, genes = forms[0], np.stack(columns, axis=1)
        genes = np.where(np.isnan(genes), form.layout.suggestions[:, :1], genes)
        tools.meter.spend(Price.DRAFT * len(bends))
        if latest := tools.scorer.round(form, genes):
            column = int(latest.scores.score.argmax())
            if latest.scores.score[column] > best_score + _LEAST_GAIN:
                best = Candidate(form, genes[:, column].copy()) if placed else None
                best_score = latest.scores.score[column]
        is_over = placed == (_BENDS if best else _TRIAL_BENDS) or min(times) >= steps
        if is_over or (iterates := _iterates(tools, form, genes)) is None:
            break
        for column, (_, spacing, curvature) in enumerate(schedules):
            if times[column] < steps:
                bends[column] = _with_bend(bends[column], iterates[:, times[column], column], curvature)
            times[column] = max(times[column] + 1, round(times[column] * spacing))
    return best


def _with_bend(bends: list[Bend], iterates: Array, curvature: float) -> list[Bend]:
    low, high = float(iterates.min()), float(iterates.max())
    margin = max((high - low) / 2, 1e-8 * abs(high))
    is_ahead = low - margin > (bends[-1][1] if bends else 0) and margin < 0.1
    return [*bends, (low - margin, high + margin, curvature)] if is_ahead else bends


def _draft(space: Space, base: Draft, bends: list[Bend]) -> Draft:
    """The shared loss falls with slope 1, but for its bends. Spare knots lie where the run has begun."""
    knots, slopes = [float(-spare) for spare in range(2 * (_BENDS - len(bends)), 0, -1)], [0.0]
    slopes *= len(knots)
    for low, high, curvature in bends:
        before = slopes[-1] if slopes else 0.0
        knots, slopes = [*knots, low, high], [*slopes, before, before + curvature * (high - low)]
    # The last slope of a spline is not negative.
    knots, slopes = [*knots, 4 * abs(knots[-1]) + 4], [*slopes, max(slopes[-1], 0)]
    spline: Any = {"a": ((1.0,),), "b": (0.0,), "knots": tuple(knots), "slopes": tuple(slopes)}
    shared = (term("linear", [-1]), replace(blank_term(SPLINE, len(knots)), **spline))
    if not is_paired(space):
        starts = {name: (place * _GAP,) for place, name in enumerate(reversed(_points(space)), 1)}
        return {**base, **with_losses(space, [shared], (1,)), **starts}
    losses = [(term("linear", [1]),), (term("linear", [-1]),), shared]
    return {**base, **with_losses(space, losses, (None, None, space.sizes["examples"].high - 1))}


def _iterates(tools: Tools, form: CaseForm, genes: Array) -> Array | None:
    """By run, step and case."""
    batch = Batch(genes.shape[1], form.on_floats(genes).values)
    evaluator = FloatEvaluator(batch, FloatOptions(memo=tools.examiner.oracles.returns))
    try:
        land_batch(form.space, batch, evaluator.options, tools.meter)
        paths = [cast("Entries[Array]", evaluator.value(path)).values for path in _paths(form.space)]
    except TooLargeError:
        return None
    tools.meter.spend(Price.ROUND + evaluator.meter.spent)
    return np.array([[np.broadcast_to(point[0].ravel(), batch.size) for point in path] for path in paths])
