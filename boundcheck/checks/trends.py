"""Whether a run of ratios grows without bound, or is only on its way to a limit."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

Measurement = tuple[float, float]
"""A value, and the largest ratio there. A list of them runs toward the end in question."""

TAIL = 4
_LEAST_RISE, _LEAST_PACE = 1.15, 0.7


def fitted_exponent(points: Sequence[Measurement]) -> float:
    logs = np.log(points[-TAIL:])
    return round(float(np.polyfit(logs[:, 0], logs[:, 1], 1)[0]), 3) + 0.0


def ends_higher(points: Sequence[Measurement]) -> bool:
    tail = [ratio for _, ratio in points[-TAIL:]]
    return len(tail) == TAIL and tail[-1] >= _LEAST_RISE * min(tail)


def is_unbounded(points: Sequence[Measurement]) -> bool:
    """A search that only does a little better at each value keeps pace too, but does not double its ratio."""
    ratios = [ratio for _, ratio in points]
    foot = max((index for index in range(1, len(ratios)) if ratios[index] <= ratios[index - 1]), default=0)
    return keeps_pace(points) and ratios[-1] >= max(2 * ratios[foot], *ratios)


def may_grow(points: Sequence[Measurement]) -> bool:
    """Whether more values are worth trying: an exponential can lie low until the very last."""
    return len(points) > 1 and (keeps_pace(points) or points[-1][1] >= 2 * points[-2][1])


def keeps_pace(points: Sequence[Measurement]) -> bool:
    """Each time the value is doubled, a logarithm gains the same, a power more, and a bounded ratio less."""
    gains = [
        (after - before) / abs(math.log(far / near))
        for (near, before), (far, after) in pairwise(points[-TAIL:])
    ]
    return ends_higher(points) and min(gains) > 0 and gains[-1] >= _LEAST_PACE * max(gains)
