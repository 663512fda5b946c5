"""Many ways to pose one standard shape and to put a claim's points about it, as a batch of genes."""

import numpy as np

from boundcheck.kernel import sorts
from boundcheck.search import variations
from boundcheck.search.forms import Candidate
from boundcheck.search.shapes import linear_maps
from boundcheck.solvers.arrays import Array

_HUGE = 2.0**18
_SIZES = (1, 1, 1, 1, 4, 0.5, 16, 256, _HUGE)
_THINNESS = (1 / 4, 1 / 32, 2.0**-10, 0)


def _points(start: Candidate) -> list[slice]:
    """The genes of each point, and of each sequence of points."""
    unknowns, rows = start.form.space.problem.unknowns, start.form.layout.rows
    return [rows[name] for name in rows if isinstance(sorts.entry_of(unknowns[name]), sorts.Point)]


def _posed(body: Array, rng: np.random.Generator) -> Array:
    """A huge one is a half-space if the origin is on a side, a cone if at a corner, and a line if thin."""
    if rng.random() < 0.25:
        body = body * np.where(np.arange(body.shape[1]) == rng.integers(2), rng.choice(_THINNESS), 1)
    anchors = (0 * body[0], body.mean(axis=0), body[0], body[:2].mean(axis=0))
    return np.asarray((body - anchors[rng.integers(len(anchors))]) * rng.choice(_SIZES))


def _about(body: Array, count: int, rng: np.random.Generator) -> Array:
    """Points at the middle, or else at or toward the corners or the sides in turn."""
    middle, how = body.mean(axis=0), rng.random()
    if how < (0.35 if count == 1 else 0.05):
        return np.tile(middle, (count, 1))
    places = body if how < 0.85 else (body + np.roll(body, 1, axis=0)) / 2
    turns = np.arange(count) * max(len(body), count) // count if rng.random() < 0.7 else np.arange(count)
    chosen = places[(turns + rng.integers(len(body)) * (count == 1)) % len(body)]
    # A direction that picks a corner points from it to the middle.
    options = (chosen, chosen, middle - chosen, chosen - middle, 2 * chosen - middle)
    return np.asarray(options[rng.integers(len(options))])


def around_a_body(start: Candidate, name: str, body: Array, size: int, rng: np.random.Generator) -> Array:
    layout, points = start.form.layout, _points(start)
    batch = variations.scatter(layout, start.genes, size, rng, 0.6)
    for genes in batch.T:
        posed, own = _posed(body, rng), genes[layout.rows[name]]
        own[:] = np.resize(posed, len(own))
        share = rng.choice((1, 1, 0.6, 0))
        for rows in points:
            if rng.random() < share:
                genes[rows] = _about(posed, (rows.stop - rows.start) // body.shape[1], rng).ravel()
    return layout.tidy(batch)


def under_linear_maps(start: Candidate, name: str, size: int, rng: np.random.Generator) -> Array:
    """The operator, which must be a matrix with no bends, takes each standard map in turn."""
    layout, dimension = start.form.layout, start.form.size("dimension")
    batch, maps = variations.scatter(layout, start.genes, size, rng, 0.3), linear_maps(dimension)
    for column, genes in enumerate(batch.T):
        own, turn = genes[layout.rows[name]], column // len(maps)
        # A matrix that is too steep is brought back to the edge of its class.
        matrix = maps[column % len(maps)] * (64 if turn % 3 == 2 else 1)
        own[:] = np.resize(np.concatenate([np.zeros(dimension), matrix.ravel()]), len(own))
        for rows in _points(start) if turn == 0 else ():
            genes[rows] = np.resize(np.roll(np.eye(dimension), -rng.integers(2), 0), rows.stop - rows.start)
    return layout.tidy(batch)
