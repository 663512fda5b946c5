"""Finding leaks through the low bits of floats.

A sum of floats is a multiple of the spacing of its terms. So where noise nearly cancels an input, the
outputs are coarser than those of another input can be.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from boundcheck.audits.categories import Categories, are_codes
from boundcheck.audits.event_search import Lead, PlannedTest
from boundcheck.audits.events import SampledOutputs, ValueRange, Values, coordinate
from boundcheck.audits.features import short_quantiles, telling_coordinates

_PIECES = 32


@dataclass(frozen=True)
class OffLattice:
    """A coordinate lies in an interval, and is no multiple of 2^power."""

    interval: ValueRange
    power: int

    def holds(self, outputs: SampledOutputs) -> NDArray[np.bool_]:
        values = self.interval.statistic.of(outputs)
        return self.interval.contains(values) & (_lowest_bit(values) < self.power)

    def text(self, categories: Categories) -> str:
        return f"{self.interval.text(categories)} and {self.interval.statistic.text} % 2**{self.power} != 0"


def low_bit_leads(first: SampledOutputs, second: SampledOutputs, target: PlannedTest) -> list[Lead]:
    """The best such event, if it promises to refute the claim."""
    leads = (
        lead for index in telling_coordinates(first, second) for lead in _leads(index, first, second, target)
    )
    best = max(leads, key=lambda lead: lead.promise(target), default=None)
    return [best] if best and best.promise(target) > target.factor else []


def _leads(index: int, first: SampledOutputs, second: SampledOutputs, target: PlannedTest) -> Iterator[Lead]:
    width, size = first.shape
    samples = [row[np.isfinite(row) & ~are_codes(row) & (row != 0)] for row in (first[index], second[index])]
    pooled = np.sort(np.concatenate(samples))
    if not len(pooled):
        return
    cuts = np.unique([pooled[0], *short_quantiles(pooled, _PIECES), pooled[-1]])
    bits = [_lowest_bit(values) for values in samples]
    powers = np.unique(np.concatenate(bits))
    if len(cuts) < 2:
        return
    edges = cuts, np.append(powers, powers[-1] + 1)
    tables = np.array([np.histogram2d(*sample, edges)[0] for sample in zip(samples, bits, strict=True)])
    # By input, cut and power: the outputs below the cut whose lowest bit is at most that power.
    below = np.pad(tables.cumsum(axis=1).cumsum(axis=2), ((0, 0), (1, 0), (0, 0)))
    starts, stops = np.triu_indices(len(cuts), 1)
    counts = below[:, stops] - below[:, starts]
    promises = target.promise(counts, counts[::-1], size)
    side, span, power = np.unravel_index(np.argmax(promises), promises.shape)
    interval = ValueRange(coordinate(index, width), float(cuts[starts[span]]), float(cuts[stops[span]]))
    likely, unlikely = int(counts[side, span, power]), int(counts[1 - side, span, power])
    yield Lead(OffLattice(interval, int(powers[power]) + 1), bool(side), likely, unlikely, size)


def _lowest_bit(values: Values) -> Values:
    """The greatest k for which each value is a multiple of 2^k. It is infinite for 0 and for infinities."""
    ordinary = np.isfinite(values) & (values != 0)
    fractions, exponents = np.frexp(np.where(ordinary, values, 1))
    digits = np.ldexp(np.abs(fractions), 53).astype(np.int64)
    return np.where(ordinary, exponents - 53 + np.log2(digits & -digits), np.inf)
