"""Finding rare outputs that one input gives and its neighbour never does.

They may be a few in a hundred million, so the samples pass by in blocks and are not kept. A first pass
picks landmarks, and a second counts the outputs on and between them.
"""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boundcheck.audits.event_search import Lead
from boundcheck.audits.events import Statistic, ValueRange, Values, coordinate
from boundcheck.audits.features import shortest_between
from boundcheck.audits.sampling import InputPair, OutputSampler

_VALUES_IN_BLOCK = 2**22
_EXTREMES = 16
_WIDEST_GAPS = 16
_REPEATED_VALUES = 2**10
LEADS_OF_EACH_INPUT = 4


def rare_leads(
    sampler: OutputSampler, pair: InputPair, width: int, size: int, least_hits: float
) -> list[Lead]:
    """Ranges of one coordinate that hold over `least_hits` of one input's `size` outputs, and no other's."""
    inputs = pair.first, pair.second
    landmarks = [np.empty(0)] * width
    for data in inputs:
        for block in _sorted_blocks(sampler, data, size // 2 + 1, width):
            landmarks = [np.union1d(old, _landmarks(row)) for old, row in zip(landmarks, block, strict=True)]

    counts = [np.zeros((2, 2 * len(marks) + 1), dtype=np.int64) for marks in landmarks]
    for side, data in enumerate(inputs):
        for block in _sorted_blocks(sampler, data, size, width):
            for tally, marks, row in zip(counts, landmarks, block, strict=True):
                tally[side] += _counts_in_pieces(row, marks)

    leads = []
    for side in (0, 1):
        found = [
            Lead(event, bool(side), hits, 0, size)
            for index, (tally, marks) in enumerate(zip(counts, landmarks, strict=True))
            for event, hits in _unshared(coordinate(index, width), marks, tally[side], tally[1 - side])
            if hits > least_hits
        ]
        leads += sorted(found, key=lambda lead: -lead.likely)[:LEADS_OF_EACH_INPUT]
    return leads


def _sorted_blocks(sampler: OutputSampler, data: Any, size: int, width: int) -> Iterator[Values]:
    block = max(_VALUES_IN_BLOCK // width, 16)
    for start in range(0, size, block):
        outputs = sampler.outputs(data, min(block, size - start), width)
        outputs.sort(axis=1)
        yield outputs


def _landmarks(ordered: Values) -> Values:
    """Where unshared outputs hide: at the ends, beside wide gaps, and on single values amid the others."""
    differs = ordered[1:] != ordered[:-1]
    starts = np.flatnonzero(np.concatenate([[True], differs]))
    distinct, copies = ordered[starts], np.diff(starts, append=len(ordered))
    with np.errstate(over="ignore"):
        widest = _largest(np.diff(distinct), _WIDEST_GAPS)
    repeated = np.flatnonzero(copies > 1)
    chosen = [repeated[_largest(sign * copies[repeated], _REPEATED_VALUES)] for sign in (1, -1)]
    ends = distinct[:_EXTREMES], distinct[-_EXTREMES:]
    return np.concatenate([*ends, distinct[np.concatenate([widest, widest + 1, *chosen])]])


def _largest(values: NDArray[Any], most: int) -> NDArray[np.intp]:
    return np.argpartition(values, -most)[-most:] if len(values) > most else np.arange(len(values))


def _counts_in_pieces(ordered: Values, marks: Values) -> NDArray[np.intp]:
    """Piece 2k + 1 is landmark k itself, and the even pieces lie between the landmarks."""
    splits = np.column_stack([np.searchsorted(ordered, marks), np.searchsorted(ordered, marks, "right")])
    return np.diff(splits.ravel(), prepend=0, append=len(ordered))


def _unshared(
    statistic: Statistic, marks: Values, own: NDArray[np.int64], other: NDArray[np.int64]
) -> Iterator[tuple[ValueRange, int]]:
    """The fullest runs of pieces in which the other input has no output, with their counts."""
    above, below = np.nextafter(marks, math.inf), np.nextafter(marks, -math.inf)
    lows = np.append(-math.inf, np.column_stack([marks, above]))
    highs = np.append(np.column_stack([below, marks]), math.inf)
    walls = np.concatenate([[-1], np.flatnonzero(other), [len(other)]])
    totals = np.append(0, np.cumsum(own))
    hits = totals[walls[1:]] - totals[walls[:-1] + 1]
    for run in _largest(hits, LEADS_OF_EACH_INPUT):
        start, stop = walls[run] + 1, walls[run + 1] - 1
        if not hits[run]:
            continue
        first, last = start + np.flatnonzero(own[start : stop + 1])[[0, -1]]
        if lows[first] == highs[last]:
            yield ValueRange(statistic, float(lows[first]), float(lows[first])), int(hits[run])
            continue
        low = -math.inf if start == 0 else _short_end(lows[first], lows[start])
        high = math.inf if stop == len(own) - 1 else _short_end(highs[last], highs[stop])
        yield ValueRange(statistic, low, high), int(hits[run])


def _short_end(inner: float, outer: float) -> float:
    """A number with few digits, from the half of the empty stretch that is next to the event's outputs."""
    return shortest_between(*sorted((float(inner), float(inner / 2 + outer / 2))))
