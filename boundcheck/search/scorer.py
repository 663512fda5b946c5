"""Scoring batches of genes on floats, and keeping count of what that covers and costs."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from boundcheck.errors import OverBudgetError, TooLargeError, TooMuchWorkError
from boundcheck.kernel import limits
from boundcheck.search.forms import CaseForm
from boundcheck.search.landing import land_batch
from boundcheck.search.score import NOT_ADMITTED, OUTSIDE, Scores, score_batch
from boundcheck.search.tally import Tally
from boundcheck.solvers.arrays import Array
from boundcheck.solvers.batch import Batch
from boundcheck.solvers.floats import FloatOptions, MonteCarlo, mergeable_runs
from boundcheck.solvers.floats.options import WORK_LIMIT
from boundcheck.solvers.work import Meter, Price

WIDEST_BATCH, NARROWEST_BATCH = 192, 8
LONG_RANGE = 2**13
_ENTRIES_OF_A_BATCH, _SAMPLES, _MANY_LOSSES = 2**14, 256, 50
_MERGED_OUTCOMES, _MOST_UNFORESEEN_ENTRIES, _MISJUDGED_BY = 2**13, 2**20, 8


@dataclass
class Round:
    """One case in each column."""

    genes: Array
    effective: Array
    """The genes after clamping: equal for equal cases, and the place from which a variation starts."""
    scores: Scores


def batch_size(form: CaseForm) -> int:
    if form.size("losses") > _MANY_LOSSES:
        return NARROWEST_BATCH
    if form.space.formulas.is_dear:
        return 3 * NARROWEST_BATCH
    outcomes, steps = _SAMPLES if form.sampled else form.outcomes, form.size("steps")
    # Merged outcomes are many at every step, and a tree only at its last.
    outcomes *= 1 + 3 * form.is_merged
    # A number costs far less than a point with its losses.
    entries = max(outcomes * (form.size("dimension") or 1 / 8), steps / 32, len(form.layout) / 8, 1)
    # A long run costs much the same however many cases share it.
    widest = WIDEST_BATCH * min(1 + steps // 16, 4)
    return int(np.clip(_ENTRIES_OF_A_BATCH // entries, NARROWEST_BATCH, widest))


class Scorer:
    def __init__(self, seed: int, meter: Meter, memo: dict[Any, Any]) -> None:
        self.tally, self._meter, self._was_dear = Tally(), meter, False
        self._enumerating = FloatOptions(outcomes=2**16, work=min(meter.dearest, WORK_LIMIT), memo=memo)
        self._sampling = replace(self._enumerating, sampling=MonteCarlo(_SAMPLES, (seed, 0)))

    @np.errstate(all="ignore")
    def round(
        self,
        form: CaseForm,
        genes: Array,
        noise: float = 0.0,
        longest_range: int = LONG_RANGE,
        count: bool = True,
    ) -> Round | None:
        """None if the batch is too large to evaluate, or if batches are dear and the budget has run out."""
        if self._was_dear and self._meter.is_late():
            return None
        options = replace(self._sampling if form.sampled else self._enumerating, longest_range=longest_range)
        space, meter = form.space, self._meter
        # A batch is as wide as its foreseen outcomes allow, and a branch may hide many more draws.
        room = max(_MOST_UNFORESEEN_ENTRIES // genes.shape[1], _MISJUDGED_BY * form.outcomes)
        options = replace(options, outcomes=int(min(options.outcomes, room)))
        if form.is_merged:
            options = replace(options, merged=mergeable_runs(space.problem), outcomes=_MERGED_OUTCOMES)
        meter.spend(
            Price.ROUND + Price.GENE * len(form.untied) * genes.shape[1] + Price.DECODED_PIECE * form.pieces
        )
        meter.spend(form.upkeep)
        try:
            decoding = form.on_floats(genes)
            batch = Batch(genes.shape[1], decoding.values)
            land_batch(space, batch, options, meter)
            scores = score_batch(space, batch, options, noise)
        except TooLargeError as error:
            is_over_budget = isinstance(error, TooMuchWorkError) and options.work < WORK_LIMIT
            self.tally.skip(
                OverBudgetError() if is_over_budget else error, count * (not form.is_merged) * genes.shape[1]
            )
            meter.spend(options.work / 4 if isinstance(error, TooMuchWorkError) else Price.DEAR_BATCH)
            return None
        meter.spend(scores.work)
        self._was_dear = scores.work > Price.DEAR_BATCH
        for miss in decoding.misses:
            if (outside := ~(miss.ravel() <= 1 + 1e-13)).any():
                _reject(scores, outside, np.nan_to_num(np.log(miss.ravel()), nan=50, posinf=50))
        effective = form.spread(genes).copy()
        for name, rows in form.untied.rows.items():
            if (values := space.codecs[name].effective(batch.values, form.blank)) is not None:
                effective[rows] = values.reshape(-1, values.shape[-1])
        effective = effective[form.ties.leaders] if form.ties else effective
        if count:
            self.tally.add(form, effective, batch, scores, at_limit=longest_range == limits.RANGE_LENGTH)
        return Round(genes, effective, scores)


def _reject(scores: Scores, outside: Array, miss: Array) -> None:
    """Cases whose losses no constant in its range can bound."""
    scores.score = np.where(outside, np.minimum(scores.score, 2 * NOT_ADMITTED - 10 * miss), scores.score)
    scores.rejected_by = np.where(outside, OUTSIDE, scores.rejected_by)
    scores.ratio = np.where(outside, np.nan, scores.ratio)
    for name in ("missing", "blind", "decided", "violated", "tied"):
        setattr(scores, name, getattr(scores, name) & ~outside)
