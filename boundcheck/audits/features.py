"""What to look at in an output: statistics and grids that are fitted to two samples.

Nothing here needs to be right. A poor fit costs power, and never the error rate.
"""

import math

import numpy as np

from boundcheck.audits.events import (
    Grid,
    SampledOutputs,
    Statistic,
    ValueRange,
    Values,
    coordinate,
    votes,
    weighted_sum,
)

_MOST_COORDINATES = 32
_MOST_WEIGHTS = 256
_MOST_VALUES = 256
_MOST_CELLS = 64
_MOST_PIECES = 16
_PIECES_BESIDE_VALUES = 4
_GLANCE = 2**13
"""Outputs that are enough to place a grid or a quantile."""


def telling_coordinates(
    first: SampledOutputs, second: SampledOutputs, most: int = _MOST_COORDINATES
) -> list[int]:
    """All coordinates, or of a long output those whose mean or spread differs most."""
    if len(first) <= most:
        return list(range(len(first)))
    spreads = first.std(axis=1), second.std(axis=1)
    change = np.abs(first.mean(axis=1) - second.mean(axis=1)) + np.abs(spreads[0] - spreads[1])
    return sorted(np.argsort(-change / (spreads[0] + spreads[1]))[:most].tolist())


def discriminant(first: SampledOutputs, second: SampledOutputs) -> Statistic | None:
    """Fisher's weighted sum, without the terms that hardly count."""
    indices = telling_coordinates(first, second, _MOST_WEIGHTS)
    first, second = first[indices], second[indices]
    pooled = np.concatenate([first[:, :_GLANCE], second[:, :_GLANCE]], axis=1)
    spread = pooled.std(axis=1)
    spread[spread == 0] = 1
    correlation = np.cov(pooled / spread[:, None]) + 1e-6 * np.eye(len(indices))
    shift = (first.mean(axis=1) - second.mean(axis=1)) / spread
    if not (np.isfinite(correlation).all() and np.isfinite(shift).all() and shift.any()):
        return None
    effects = np.linalg.solve(correlation, shift)
    kept = np.flatnonzero(np.abs(effects) >= np.abs(effects).max() / 8)
    weights = effects / spread
    weights /= weights[kept[0]]
    return weighted_sum({indices[i]: float(f"{weights[i]:.3g}") for i in kept}) if len(kept) > 1 else None


def majority(first: SampledOutputs, second: SampledOutputs, indices: list[int]) -> Statistic | None:
    """How many coordinates lean towards the first input. Unlike a sum, it ignores heavy tails."""
    leanings = []
    for index in indices:
        values = np.sort(np.concatenate([first[index, :_GLANCE], second[index, :_GLANCE]]))
        cuts = np.unique(short_quantiles(values, 4))
        gaps = [
            np.count_nonzero(first[index] <= cut) - np.count_nonzero(second[index] <= cut) for cut in cuts
        ]
        best = int(np.argmax(np.abs(gaps)))
        below = ValueRange(
            coordinate(index, len(first)), high=float(cuts[best]), outside=bool(gaps[best] < 0)
        )
        leanings.append((abs(gaps[best]), below))
    strongest = max(gap for gap, _ in leanings)
    conditions = [condition for gap, condition in leanings if gap > strongest / 3]
    return votes(conditions) if len(conditions) > 1 else None


def grids(first: SampledOutputs, second: SampledOutputs, indices: list[int]) -> list[Grid]:
    """A grid that sets each repeated value apart, and one that also cuts what is continuous into ranges."""
    around_repeated, continuous = {}, {}
    for index in indices:
        values = np.concatenate([first[index, :_GLANCE], second[index, :_GLANCE]])
        distinct, counts = np.unique(values, return_counts=True)
        commonest = np.argsort(-counts, kind="stable")[:_MOST_VALUES]
        repeated = distinct[commonest[counts[commonest] > 2]]
        around_repeated[index] = np.union1d(repeated, np.nextafter(repeated, -math.inf))
        continuous[index] = distinct[counts <= 2]
    found = []
    if any(map(len, around_repeated.values())):
        found.append(Grid(len(first), {i: edges for i, edges in around_repeated.items() if len(edges)}))
    continuous_coordinates = sum(map(len, continuous.values())) / len(values)
    most_pieces = _PIECES_BESIDE_VALUES if found else _MOST_PIECES
    pieces = min(most_pieces, int(_MOST_CELLS ** (1 / max(continuous_coordinates, 1))))
    if continuous_coordinates > 0.05 and pieces > 1:
        edges = {i: np.union1d(around_repeated[i], short_quantiles(continuous[i], pieces)) for i in indices}
        found.append(Grid(len(first), edges))
    return found


def short_quantiles(ordered: Values, pieces: int) -> Values:
    """Numbers with few digits that cut ordered values into about equal pieces."""
    if not len(ordered):
        return ordered
    positions = np.arange(1, pieces) * len(ordered) // pieces
    slack = len(ordered) // (8 * pieces)
    return np.array([shortest_between(ordered[at - slack], ordered[at + slack]) for at in positions])


def shortest_between(low: float, high: float) -> float:
    """The number in [low, high] with the fewest digits."""
    if low <= 0 <= high:
        return 0.0
    middle = low / 2 + high / 2
    roundings = (float(f"{middle:.{digits}g}") for digits in range(1, 18))
    return next((rounded for rounded in roundings if low <= rounded <= high), float(low))
