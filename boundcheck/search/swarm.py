"""Many small climbs of one shape, side by side in one batch.

A single greedy climb jumps to the nearest case that meets the bound exactly, and stays there. The members
of a swarm move in small steps, so each explores its own slope, and one that reaches a tie starts afresh.
"""

import numpy as np

from boundcheck.search import moves
from boundcheck.search.genes import Candidate
from boundcheck.search.lab import Laboratory
from boundcheck.search.score import NO_VALUE
from boundcheck.solvers.arrays import Array

_TRIES, _ROUNDS, _WIDTH = 6, 14, 5
"""Each member's moves a round, the rounds, and the size of a batch over that of a climb's."""
_ROUNDS_WITH_GENES_HELD = 3
_TIE = 0.02


def swarm(lab: Laboratory, start: Candidate, loyalty: float, held: Array | None = None) -> Candidate:
    """The best case that the swarm finds, or the first that looks like a counterexample.

    The genes that are `held` stay as they are at the start.
    """
    layout, rng = start.layout, lab.rng
    members = max(2, _WIDTH * lab.batch_size(start.shape) // _TRIES)
    owners = np.tile(np.arange(members), _TRIES)
    genes = effective = np.repeat(start.genes[:, None], members, axis=1)
    scores = np.full(members, NO_VALUE)
    best, best_score = start, NO_VALUE
    for _ in range(_ROUNDS if held is None else _ROUNDS_WITH_GENES_HELD):
        lost = (scores <= NO_VALUE)[owners]
        batch = moves.nudged(layout, genes[:, owners], effective[:, owners], rng)
        if lost.any():
            batch[:, lost] = moves.scatter(layout, start.genes, int(lost.sum()) + 1, rng, loyalty)[:, 1:]
        if held is not None:
            batch[held] = start.genes[held, None]
        evaluated = lab.evaluate(layout, batch)
        if evaluated is None:
            break
        merit = evaluated[0].score - 1e-4 * layout.wildness(evaluated[1])
        if evaluated[0].violated.any():
            return Candidate(
                layout, batch[:, np.where(evaluated[0].violated, merit, -np.inf).argmax()].copy()
            )
        if merit.max() > best_score:
            best, best_score = Candidate(layout, batch[:, merit.argmax()].copy()), merit.max()
        merit = np.where(evaluated[0].score > -_TIE, NO_VALUE, merit)
        winners = merit.reshape(_TRIES, members).argmax(axis=0) * members + np.arange(members)
        better = merit[winners] >= scores
        genes, effective = (
            np.where(better, new[:, winners], old) for new, old in ((batch, genes), (evaluated[1], effective))
        )
        scores = np.where(better, merit[winners], scores)
        scores = np.where(scores > -3 * _TIE, NO_VALUE, scores)
    return best
