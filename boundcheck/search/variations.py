"""The variations that a climb tries: many changes of one case's genes, all at once."""

from collections.abc import Sequence

import numpy as np

from boundcheck.search.genes import SUGGESTIONS, Layout
from boundcheck.solvers.arrays import Array

_STRIDES = np.array([1, 2, 4, 0.5, 8, 16, 1, 3])
_FACTORS = np.array([2, 0.5, 4, 0.25, 16, 1 / 16, 1.25, 0.8, 1.0625, 1 / 1.0625, -1, 0])


def scatter(layout: Layout, genes: Array, size: int, rng: np.random.Generator, keep: float) -> Array:
    """Far-flung variations, with which a climb begins.

    Genes of one role share their fate: in a column all the steps may be drawn afresh while the losses stay
    as they are, which happens with probability `keep`, or go back to their simplest values.
    """
    rows, roles = np.arange(len(layout))[:, None], layout.roles
    fate, share = rng.random((2, roles.max(initial=0) + 1, size))[:, roles]
    is_plain = share < 0.35
    choices = (rng.random(fate.shape) * np.where(is_plain, layout.plain[:, None], SUGGESTIONS)).astype(int)
    fresh = layout.suggestions[rows, choices]
    anywhere = (rng.random(fresh.shape) < rng.random(size) ** 3) & ~is_plain
    fresh = np.where(anywhere, _anywhere(layout, rows, fresh, rng), fresh)
    result = np.where((fate < keep) | (rng.random(fresh.shape) < share - 0.7), genes[:, None], fresh)
    for group in layout.sequences:
        _give_pattern(result, group, rng)
    result = layout.tidy(result)
    result[:, 0] = genes
    return result


def _give_pattern(batch: Array, rows: slice, rng: np.random.Generator) -> None:
    """Makes a sequence constant, rising or falling in some of the columns."""
    pattern = rng.random(batch.shape[1])
    ordered = np.sort(batch[rows], axis=0)
    batch[rows] = np.select(
        [pattern < 0.3, pattern < 0.45, pattern < 0.55],
        [batch[rows][:1], ordered, ordered[::-1]],
        batch[rows],
    )


def _anywhere(layout: Layout, rows: Array, typical: Array, rng: np.random.Generator) -> Array:
    """Uniform over a variable's range, and near the usual values for a gene with no real bounds."""
    low, high, where = layout.low[rows], layout.high[rows], rng.random(typical.shape)
    # A third of the draws crowd toward an end, at every scale.
    closeness = np.exp2(-36 * rng.random(typical.shape) ** 2)
    where = np.where(where * 1e4 % 1 < 0.33, np.where(where < 0.5, closeness, 1 - closeness), where)
    ranged = np.where(
        layout.log[rows],
        np.exp(np.log(low) + where * (np.log(high) - np.log(low))),
        low + where * (high - low),
    )
    return np.where(layout.ranged[rows], ranged, typical * np.exp2(4 * rng.random(typical.shape) - 2))


def nudged(layout: Layout, genes: Array, effective: Array, rng: np.random.Generator) -> Array:
    """Each column with a few of its genes changed by up to a factor of 4, or by a step of that size."""
    amount, how = rng.standard_normal(genes.shape), rng.random(genes.shape)
    amount *= np.exp2(-3 * rng.random(genes.shape[1]))
    chosen = how < rng.choice([1.5, 3, 6], genes.shape[1]) / len(layout)
    chosen[rng.integers(len(layout), size=genes.shape[1]), np.arange(genes.shape[1])] = True
    is_factor = layout.log[:, None] | ((effective != 0) & (how * 1e4 % 1 < 0.7))
    step = np.where(layout.whole[:, None], np.sign(amount), amount * layout.unit[:, None] / 2)
    moved = np.where(
        is_factor, effective * np.exp2(amount * np.where(layout.whole, 3, 1.5)[:, None]), effective + step
    )
    return layout.tidy(np.where(chosen, moved, genes))


def neighbours(
    layout: Layout,
    genes: Array,
    effective: Array,
    trail: Sequence[Array],
    size: int,
    rng: np.random.Generator,
) -> Array:
    """Column 0 is the case itself. `trail` holds earlier and rival cases, which point along ridges."""
    result = np.repeat(genes[:, None], size, axis=1)
    if not len(layout):
        return result
    along = size // 4 if trail else 0
    jittered = size // 8
    changed = size - along - jittered
    columns = np.arange(changed)
    counts = (changed, changed // 2, changed // 4, changed // 8, changed // 16)
    columns = np.concatenate([columns[:count] for count in counts])
    rows = rng.integers(len(layout), size=len(columns))
    result[rows, columns] = _single_changes(layout, effective, rows, rng)
    if layout.groups:
        _group_changes(layout, effective, result[:, changed - size // 8 : changed], rng)
    result[:, changed : changed + jittered] = _jitter(layout, genes, effective, jittered, rng)
    if along:
        result[:, size - along :] = _along_trail(layout, genes, np.stack(trail, axis=1), along, rng)
    result = layout.tidy(result)
    result[:, 0] = genes
    return result


def _single_changes(layout: Layout, values: Array, rows: Array, rng: np.random.Generator) -> Array:
    count = len(rows)
    own, log = values[rows], layout.log[rows]
    kind, choice, extent, flip = rng.random((4, count))
    sign = np.where(flip < 0.5, -1.0, 1.0)
    step = sign * np.exp2(np.floor(2.5 - 15 * extent**1.7))
    scaled = own * np.where(abs(step) >= 1, np.exp2(step), 1 + step)
    unit = np.where(
        layout.whole[rows], np.maximum(1 / abs(step), np.where(choice < 0.5, 0, abs(own))), layout.unit[rows]
    )
    shifted = np.where(log & ~layout.whole[rows], scaled, own + step * unit)
    peer = values[layout.peers[rows, (choice * 8).astype(int)]]
    other = values[(choice * len(values)).astype(int)]
    suggested = layout.suggestions[rows, (choice * SUGGESTIONS).astype(int)]
    far = np.where(
        layout.ranged[rows],
        np.where(flip < 0.5, layout.low[rows], layout.high[rows]),
        own * np.exp2(8 * sign),
    )
    moves = (
        shifted,
        shifted,
        shifted,
        scaled,
        scaled,
        scaled,
        suggested,
        suggested,
        np.where(log, peer, sign * peer),
        np.where(log, abs(other) ** sign, sign * other),
        np.where(log, abs(peer) * np.exp2(step), sign * peer + step / 4),
        far,
        np.where(log, 1.0, np.where(flip < 0.6, 0.0, -own)),
        _anywhere(layout, rows, suggested, rng),
    )
    return np.asarray(np.stack(moves)[(kind * len(moves)).astype(int), np.arange(count)])


def _group_changes(layout: Layout, values: Array, block: Array, rng: np.random.Generator) -> None:
    picks = rng.random((block.shape[1], 3)).tolist()
    for column, (which, how, amount) in enumerate(picks):
        group = layout.groups[int(which * len(layout.groups))]
        own = values[group]
        if how < 0.5:
            moved = own * _FACTORS[int(amount * len(_FACTORS))]
        elif how < 0.7:
            moved = np.full_like(own, own[int(amount * len(own))])
        elif how < 0.8:
            moved = own + (amount - 0.5) * abs(own).max()
        elif how < 0.87:
            moved = np.sort(own)[:: 1 if amount < 0.3 else -1]
        else:
            moved = own * np.arange(1, len(own) + 1) ** (2 * amount - 1)
        block[group, column] = moved


def _jitter(layout: Layout, genes: Array, values: Array, size: int, rng: np.random.Generator) -> Array:
    noise = rng.standard_normal((len(layout), size)) * np.exp2(-10 * rng.random(size))
    # A gene that is clamped, or is 0, is usually best where it is.
    noise *= (genes == values)[:, None] | (rng.random(noise.shape) < 0.2)
    return np.where(noise == 0, genes[:, None], values[:, None] * np.exp2(noise))


def _along_trail(layout: Layout, genes: Array, trail: Array, size: int, rng: np.random.Generator) -> Array:
    # A gene that keeps its sign moves by ratios, which follows a ridge such as eta * beta = 1.
    by_ratio = (trail * genes[:, None] > 0).all(axis=1, keepdims=True)
    steps = np.where(by_ratio, np.log(genes[:, None] / trail), genes[:, None] - trail)
    weights = rng.standard_normal((trail.shape[1], size)) * (
        rng.random((trail.shape[1], size)) < 2.5 / trail.shape[1]
    )
    weights *= np.exp2(-3 * rng.random(size))
    straight = size // 2
    weights[:, :straight] = 0
    weights[rng.integers(trail.shape[1], size=straight), np.arange(straight)] = rng.choice(_STRIDES, straight)
    moves = steps @ weights
    return np.asarray(np.where(by_ratio, genes[:, None] * np.exp(moves), genes[:, None] + moves))


def recombined(genes: Array, improvements: Array) -> Array:
    """Changes that each helped, made together: the best two, the best three, and so on."""
    merged = [improvements[:, 0]]
    for other in improvements.T[1:]:
        merged.append(np.where(merged[-1] == genes, other, merged[-1]))
    return np.asarray(np.stack(merged[1:], axis=1))
