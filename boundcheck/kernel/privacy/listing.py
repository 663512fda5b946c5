"""Bounds on a few releases with finitely many outputs, by listing every sequence of them.

They are as narrow as the working precision. Each release after the first may choose its order.
"""

import math
from typing import NamedTuple, TypeAlias

from flint import arb

from boundcheck.kernel.privacy.base import Product
from boundcheck.kernel.privacy.bounds import PrivacyQuestion, ThresholdEvent, upper_end
from boundcheck.kernel.privacy.cells import Masses
from boundcheck.kernel.privacy.tables import TablePair

_Stage: TypeAlias = list[list[Masses]]
"""The outputs of a release, in each order that it may take."""

_MOST_SEQUENCES = (32, 512, 2048, 8192)
_MOST_ITERATIONS = 400


class _Test(NamedTuple):
    first: arb
    second: arb
    gain: arb
    """At least P - ratio * Q of any event."""


def solve(product: Product, question: PrivacyQuestion) -> tuple[list[ThresholdEvent], arb] | None:
    """The best event for each order of the first release, and an upper bound. None if there are too many."""
    stages = _stages(product, _MOST_SEQUENCES[question.level])
    if stages is None:
        return None
    search = _at_size if question.wants_power else _at_epsilon if question.wants_delta else _at_delta
    found = [search([[order], *stages[1:]], question) for order in stages[0]]
    adapts = any(len(stage) > 1 for stage in stages[1:])
    events = [
        ThresholdEvent(
            "outputs", ratio.log(), test.first.lower(), test.second.upper(), bool(index), adapts=adapts
        )
        for index, (ratio, test, _) in enumerate(found)
    ]
    return events, max(upper_end(high) for _, _, high in found)


def _stages(product: Product, limit: int) -> list[_Stage] | None:
    stages: list[_Stage] = []
    size = 1
    for pair, times in product:
        if not isinstance(pair, TablePair) or times > limit:
            return None
        orders = [[cell for cell in each.merged(0, 0) if not cell[0].is_zero()] for each in pair.orders()]
        shared = [cell for cell in orders[0] if not cell[1].is_zero()]
        by_counts = len(orders) == 1 and times > 1 and bool(shared)
        size *= math.comb(times + len(shared) - 1, times) + 1 if by_counts else sum(map(len, orders)) ** times
        if size > limit and (len(product), times) != (1, 1):
            return None
        if by_counts:
            hidden = 1 - sum((first for first, second in orders[0] if second.is_zero()), arb(0))
            stages.append([[*_repeated(shared, times), (1 - hidden**times, arb(0))]])
        else:
            stages += [orders] * times
    return stages if len(stages) <= limit.bit_length() else None


def _repeated(cells: list[Masses], times: int) -> list[Masses]:
    """One cell for each way of counting the outputs of several releases."""
    (p, q), *rest = cells
    if not (rest and times):
        return [(p**times, q**times)]
    return [
        (ways * p**count * first, ways * q**count * second)
        for count in range(times + 1)
        for ways in [arb.bin_uiui(times, count)]
        for first, second in _repeated(rest, times - count)
    ]


def _best(stages: list[_Stage], ratio: arb, p: arb | int = 1, q: arb | int = 1) -> _Test:
    """The outputs whose likelihood ratio is above `ratio`, after earlier ones of the chances p and q."""
    tests = []
    for order in stages[0]:
        first = second = gain = arb(0)
        for a, b in order:
            if len(stages) > 1:
                test = _best(stages[1:], ratio, p * a, q * b)
                first, second, gain = first + test.first, second + test.second, gain + test.gain
            elif not (own := p * a - ratio * q * b) <= 0:
                gain += upper_end(own)
                if own > 0:
                    first, second = first + p * a, second + q * b
        tests.append(_Test(first, second, upper_end(gain)))
    best = max(tests, key=lambda test: (test.first - ratio * test.second).mid())
    return best._replace(gain=max(test.gain for test in tests))


def _at_epsilon(stages: list[_Stage], question: PrivacyQuestion) -> tuple[arb, _Test, arb]:
    ratio = question.argument.exp()
    test = _best(stages, ratio)
    return ratio, test, test.gain


def _at_delta(stages: list[_Stage], question: PrivacyQuestion) -> tuple[arb, _Test, arb]:
    """Newton's method from the left. Each event gives a lower bound, and a little past it is tried next."""
    ratio, delta, nudge = arb(1), question.argument, 1 + arb(2) ** -question.bits
    best = test = _best(stages, ratio)
    shown = ratio
    for _ in range(_MOST_ITERATIONS):
        if test.gain <= delta:
            return shown, best, ratio.log()
        reached = ((test.first - delta) / test.second).lower()
        if not (reached.is_finite() and reached * nudge > ratio):
            break
        shown, best, ratio = ratio, test, (reached * nudge).upper()
        test = _best(stages, ratio)
    return shown, best, arb.pos_inf()


def _at_size(stages: list[_Stage], question: PrivacyQuestion) -> tuple[arb, _Test, arb]:
    """Two events stand on either side of the size. The best at the slope of their chord replaces one."""
    size, zero = question.argument, arb(0)
    small, large = _Test(zero, zero, zero), _Test(arb(1), arb(1), zero)
    for _ in range(_MOST_ITERATIONS):
        slope = ((large.first - small.first) / (large.second - small.second)).mid()
        ratio = slope if slope > 0 and slope.is_finite() else zero
        test = _best(stages, ratio)
        if (
            not test.first - ratio * test.second
            > small.first - ratio * small.second + arb(2) ** -question.bits
        ):
            break
        small, large = (test, large) if test.second.mid() <= size else (small, test)
    share = ((size - small.second) / (large.second - small.second)).mid()
    share = share if 0 <= share <= 1 else zero
    first, second = (a + share * (b - a) for a, b in zip(small[:2], large[:2], strict=True))
    return ratio, _Test(first, second, zero), test.gain + ratio * size
