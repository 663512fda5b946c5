"""The supremum of a Renyi divergence over its order, by splitting the orders until the ends meet."""

import heapq
import math
from collections.abc import Callable

from flint import arb

from boundcheck.kernel.privacy.bounds import not_negative, upper_end

_TOLERANCES = (1e-3, 1e-5, 1e-10, 1e-12)
_MOST_ORDERS = (24, 200, 1500, 4000)
_FIRST, _LAST = 2.0**-60, 2.0**60


def supremum(
    divergence: Callable[[arb], tuple[arb, arb]],
    beyond: Callable[[arb], arb],
    limit: arb,
    level: int,
    cost: int,
) -> tuple[arb, arb, arb]:
    """Its two ends, and the order that shows the low one.

    `divergence` gives two ends at an order, and `beyond` bounds the ratio at every order from a given one.
    `limit` is at most the limit of the ratio. An order is kept as its excess over 1.
    """
    low, shown, highs = not_negative(limit.lower()), arb.pos_inf(), dict[float, arb]()

    def bound(left: float, right: float) -> arb:
        a, b = 1 + arb(left), 1 + arb(right)
        if right == math.inf:
            return upper_end(beyond(a))
        plain = min(upper_end(highs[right] / a), upper_end(beyond(a)))
        if not left:
            return plain
        # (order - 1) times the divergence is convex, so it lies below its chord.
        ends = max(upper_end(highs[left] / a), upper_end(highs[right] / b))
        return min(plain, upper_end(ends * (1 + (b - a) ** 2 / (4 * a * left))))

    pending = [(-bound(0, math.inf), 0.0, math.inf)]
    for _ in range(_MOST_ORDERS[level] // cost):
        high, left, right = pending[0]
        middle = 4 * left or 1.0 if right == math.inf else math.sqrt(left * right) or right / 16
        if -high <= low * (1 + _TOLERANCES[level]) or not _FIRST < middle < _LAST:
            break
        below, highs[middle] = divergence(order := 1 + arb(middle))
        if (ratio := (below / order).lower()) > low:
            low, shown = ratio, order
        heapq.heapreplace(pending, (-bound(left, middle), left, middle))
        heapq.heappush(pending, (-bound(middle, right), middle, right))
    return low, -pending[0][0], shown
