"""Many small climbs of one form, side by side in one batch.

A single greedy climb jumps to the nearest case that meets the bound exactly, and stays there. The members
of a swarm move in small steps, so each explores its own slope, and one that reaches a tie starts afresh.
"""

import math

import numpy as np

from boundcheck.search import variations
from boundcheck.search.forms import Candidate
from boundcheck.search.genes import Quantity
from boundcheck.search.score import NO_VALUE
from boundcheck.search.scorer import batch_size
from boundcheck.search.tools import Tools
from boundcheck.solvers.arrays import Array

_TRIES, _ROUNDS, _WIDTH = 6, 14, 5
"""Each member's tries a round, the rounds, and the size of a batch over that of a climb's."""
_TIE = 0.02
_POINTS_OF_A_SCAN, _MOST_SCANNED = 24, 3


def swarm(
    tools: Tools,
    start: Candidate,
    keep: float,
    held: Array | None = None,
    rounds: int = _ROUNDS,
    limit: float = math.inf,
) -> Candidate:
    """The best case that the swarm finds, or the first that looks like a counterexample.

    The genes that are `held` stay as they are at the start. No round begins once the meter is past `limit`.
    """
    form, layout, rng = start.form, start.form.layout, tools.rng
    members = max(2, _WIDTH * batch_size(form) // _TRIES)
    owners = np.tile(np.arange(members), _TRIES)
    genes = effective = np.repeat(start.genes[:, None], members, axis=1)
    scores = np.full(members, NO_VALUE)
    best, best_score = start, NO_VALUE
    for _ in range(rounds):
        if tools.meter.spent > limit:
            break
        lost = (scores <= NO_VALUE)[owners]
        batch = variations.nudged(layout, genes[:, owners], effective[:, owners], rng)
        if lost.any():
            batch[:, lost] = variations.scatter(layout, start.genes, int(lost.sum()) + 1, rng, keep)[:, 1:]
        if held is not None:
            batch[held] = start.genes[held, None]
        latest = tools.scorer.round(form, batch)
        if latest is None:
            break
        merit = latest.scores.score - 1e-4 * layout.wildness(latest.effective)
        if latest.scores.violated.any():
            return Candidate(form, batch[:, np.where(latest.scores.violated, merit, -np.inf).argmax()].copy())
        if merit.max() > best_score:
            best, best_score = Candidate(form, batch[:, merit.argmax()].copy()), merit.max()
        merit = np.where(latest.scores.score > -_TIE, NO_VALUE, merit)
        winners = merit.reshape(_TRIES, members).argmax(axis=0) * members + np.arange(members)
        better = merit[winners] >= scores
        genes, effective = (
            np.where(better, new[:, winners], old)
            for new, old in ((batch, genes), (latest.effective, effective))
        )
        scores = np.where(better, merit[winners], scores)
        scores = np.where(scores > -3 * _TIE, NO_VALUE, scores)
    return best


def scanned(tools: Tools, start: Candidate) -> tuple[Candidate, float]:
    """The best case, and its score, on an even grid over each variable's range in turn.

    Only a peak inside the range counts, since a ratio that levels off toward an end draws every climb there.
    """
    form, layout, score = start.form, start.form.layout, NO_VALUE
    for row in np.flatnonzero(layout.ranged & layout.measuring(Quantity.VARIABLE))[:_MOST_SCANNED]:
        batch = np.repeat(start.genes[:, None], _POINTS_OF_A_SCAN, axis=1)
        spaced = np.geomspace if layout.log[row] else np.linspace
        batch[row] = spaced(layout.low[row], layout.high[row], _POINTS_OF_A_SCAN)
        if latest := tools.scorer.round(form, batch := layout.tidy(batch)):
            before, inner, after = (
                latest.scores.score[shift:][: _POINTS_OF_A_SCAN - 2] for shift in range(3)
            )
            peaks = np.where((inner > before) & (inner >= after), inner, NO_VALUE)
            if peaks.max() > score:
                start, score = Candidate(form, batch[:, 1 + peaks.argmax()].copy()), float(peaks.max())
    return start, score
