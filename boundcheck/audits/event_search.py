"""Finding the event that best tells two samples of outputs apart.

The figures here are approximate and biased by the choice. They only pick what fresh samples will test.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from statistics import NormalDist
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boundcheck.audits import features
from boundcheck.audits.categories import Categories, are_codes
from boundcheck.audits.events import (
    SUMMARIES,
    Cells,
    Event,
    Grid,
    SampledOutputs,
    Statistic,
    ValueRange,
    Values,
    coordinate,
)

_MOST_CELLS_IN_EVENT = 16
_BODY_CUTS = 24
_SIMPLER_WINS_WITHIN = 0.02


@dataclass(frozen=True)
class PlannedTest:
    """The test that an event is chosen for."""

    factor: float
    """The claimed e^epsilon."""
    delta: float
    samples: int
    deviations: float
    """The width of the test's confidence bounds, in standard deviations."""

    @classmethod
    def of(cls, factor: float, delta: float, samples: int, error_rate: float) -> "PlannedTest":
        return cls(factor, delta, samples, -NormalDist().inv_cdf(error_rate / 2))

    def promise(self, likely: Any, unlikely: Any, size: int, wariness: Any = 1) -> Any:
        """A guess at the bound on e^epsilon that the test will give, from counts among `size` outputs."""
        caution = wariness * _caution(likely + unlikely)
        # An event that breaks the claim even with full caution is no accident.
        is_real = (
            _wilson(likely, size, -caution) > self.factor * _wilson(unlikely, size, caution) + self.delta
        )
        deviations = np.where(is_real, caution / 3, caution) + self.deviations * math.sqrt(
            size / self.samples
        )
        low, high = _wilson(likely, size, -deviations), _wilson(unlikely, size, deviations)
        # The test cannot bound a probability below this, even if the event never occurs.
        return (low - self.delta) / np.maximum(high, self.deviations**2 / (2 * self.samples))


def _caution(hits: Any) -> Any:
    """Standard deviations to take off each count, because the best of many events looks better than it is.

    Rare events get more: there are more of them, and chance moves their ratios further.
    """
    return np.maximum(1.5, 4.2 - 0.7 * np.log10(hits + 1))


def _wilson(hits: Any, size: int, deviations: Any) -> Any:
    spread = np.sqrt(hits * (1 - hits / size) + deviations**2 / 4)
    return (hits + deviations**2 / 2 + deviations * spread) / (size + deviations**2)


@dataclass(frozen=True)
class Lead:
    """An event, with how often the search saw it under the input that favours it and under the other."""

    event: Event
    favours_second: bool
    likely: int
    unlikely: int
    size: int

    def promise(self, target: PlannedTest, wariness: float = 1) -> float:
        return float(target.promise(self.likely, self.unlikely, self.size, wariness))


def best_leads(
    first: SampledOutputs, second: SampledOutputs, target: PlannedTest, warinesses: Sequence[float]
) -> list[Lead]:
    """The best event at each level of wariness, without repeats. The warier, the commoner the event."""
    # Outputs may be infinite or huge. A statistic that overflows is merely useless.
    with np.errstate(all="ignore"):
        leads = list(_leads(first, second, target, warinesses))
    chosen = {}
    for wariness in warinesses:
        promises = np.array([lead.promise(target, wariness) for lead in leads])
        good_enough = promises.max() * max(promises.max(), 1) ** -_SIMPLER_WINS_WITHIN
        lead = leads[int(np.argmax(promises >= good_enough))]
        chosen[lead.favours_second, lead.event.text(Categories())] = lead
    return [
        replace(lead, event=lead.event.simplified(first, second)) if isinstance(lead.event, Cells) else lead
        for lead in chosen.values()
    ]


def _leads(
    first: SampledOutputs, second: SampledOutputs, target: PlannedTest, warinesses: Sequence[float]
) -> Iterator[Lead]:
    """The best events of each family, the simplest family first."""
    width, size = first.shape
    # What is fitted to one part of the samples is judged on the rest.
    fitting = first[:, : size // 2], second[:, : size // 2]
    judging = first[:, size // 2 :], second[:, size // 2 :]
    indices = features.telling_coordinates(*fitting)
    can_combine = width > 1 and not (are_codes(first).any() or are_codes(second).any())
    for statistic in [coordinate(index, width) for index in indices] + list(SUMMARIES if can_combine else ()):
        yield from _best_intervals(statistic, (first, second), target, warinesses)
    if can_combine:
        for fitted in (features.majority(*fitting, indices), features.discriminant(*fitting)):
            if fitted is not None:
                yield from _best_intervals(fitted, judging, target, warinesses)
    for grid in features.grids(*fitting, indices):
        yield from _best_cells(grid, first, second, target)


def _best_intervals(
    statistic: Statistic,
    outputs: tuple[SampledOutputs, SampledOutputs],
    target: PlannedTest,
    warinesses: Sequence[float],
) -> Iterator[Lead]:
    samples = [np.sort(statistic.of(sample)) for sample in outputs]
    size = len(samples[0])
    cuts = _cuts(samples)
    starts, stops = _spans(len(cuts))
    inside = np.array(
        [np.searchsorted(s, cuts, "right")[stops] - np.searchsorted(s, cuts)[starts] for s in samples]
    )
    counts = np.array([inside, size - inside])
    # There are many more events with two ends, so more of them look good by chance.
    two_ends = (starts > 0) & (starts < stops) & (stops < len(cuts) - 1)
    for wariness in warinesses:
        promises = target.promise(counts, counts[:, ::-1], size, wariness * (1 + two_ends / 4))
        outside, favoured, best = np.unravel_index(np.argmax(promises), promises.shape)
        likely, unlikely = counts[outside, favoured, best], counts[outside, 1 - favoured, best]

        ordered, slack = (samples[favoured], samples[1 - favoured]), (likely // 500, unlikely // 500)
        start, stop = starts[best], stops[best]
        low = -math.inf if start == 0 else _rounded(cuts[start], "left", ordered, slack)
        high = math.inf if stop == len(cuts) - 1 else _rounded(cuts[stop], "right", ordered, slack)
        if start == stop and (0 < start < len(cuts) - 1 or len(cuts) <= 2):
            low = high = float(cuts[start])
        yield Lead(ValueRange(statistic, low, high, bool(outside)), bool(favoured), likely, unlikely, size)


def _cuts(samples: list[Values]) -> Values:
    """Quantiles of both samples, ever closer towards the ends, where one's support may pass the other's."""
    size = len(samples[0])
    tail = 3 ** np.arange(max(1, math.ceil(math.log(size / _BODY_CUTS, 3)))) - 1
    ends = np.concatenate([tail, size - 1 - tail])
    body = np.arange(1, _BODY_CUTS) * size // _BODY_CUTS
    cuts = np.concatenate([samples[0][ends], samples[1][ends], samples[0][body[::2]], samples[1][body[1::2]]])
    return np.unique(np.nan_to_num(cuts, nan=0, posinf=math.inf, neginf=-math.inf))


@cache
def _spans(cuts: int) -> tuple[NDArray[np.intp], ...]:
    return np.triu_indices(cuts)


def _rounded(cut: float, side: Any, samples: tuple[Values, Values], slack: tuple[int, int]) -> float:
    """The shortest number that splits the samples as `cut` does, give or take `slack` values of each."""
    low, high = -math.inf, math.inf
    for ordered, spare in zip(samples, slack, strict=True):
        split = int(np.searchsorted(ordered, cut, side))
        if split - spare > 0:
            low = max(low, ordered[split - spare - 1])
        if split + spare < len(ordered):
            high = min(high, ordered[split + spare])
    if math.isinf(low) or math.isinf(high):
        return float(cut)
    if side == "left":
        low = np.nextafter(low, math.inf)
    else:
        high = np.nextafter(high, -math.inf)
    repeated = any(np.ptp(np.searchsorted(s, [cut, np.nextafter(cut, math.inf)])) > 1 for s in samples)
    return float(cut) if repeated or not low < high else features.shortest_between(low, high)


def _best_cells(
    grid: Grid, first: SampledOutputs, second: SampledOutputs, target: PlannedTest
) -> Iterator[Lead]:
    """For each input, the union of the cells that favour it most."""
    size = first.shape[1]
    pieces = [grid.pieces(outputs) for outputs in (first, second)]
    keys = [_keys(grid, cells) for cells in pieces]
    for favoured in (0, 1):
        likely, unlikely = keys[favoured], keys[1 - favoured]
        candidates, counts = np.unique(likely[: size // 2], return_counts=True)
        rivals = _occurrences(candidates, unlikely[: size // 2])
        # Only the union has to outweigh delta and survive the test, so a cell is judged more kindly.
        promises = _wilson(counts, size // 2, -1) / _wilson(rivals, size // 2, 1)
        ranked = candidates[np.argsort(-promises)[:_MOST_CELLS_IN_EVENT]]
        hits = [np.cumsum(_occurrences(ranked, sample[size // 2 :])) for sample in (likely, unlikely)]
        best = int(np.argmax(target.promise(hits[0], hits[1], size - size // 2)))
        cells = [pieces[favoured][:, np.argmax(likely == key)].tolist() for key in ranked[: best + 1]]
        event = Cells(grid, tuple(tuple(enumerate(cell)) for cell in cells))
        yield Lead(event, bool(favoured), hits[0][best], hits[1][best], size - size // 2)


def _keys(grid: Grid, pieces: NDArray[np.intp]) -> NDArray[np.int64]:
    """One integer for each output's cell. An odd radix keeps every coordinate in it when it overflows."""
    keys = np.zeros(pieces.shape[1], dtype=np.int64)
    for row, edges in zip(pieces, grid.edges.values(), strict=True):
        keys *= (len(edges) + 1) | 1
        keys += row
    return keys


def _occurrences(wanted: NDArray[np.int64], keys: NDArray[np.int64]) -> NDArray[np.intp]:
    ordered = np.sort(keys)
    return np.searchsorted(ordered, wanted, "right") - np.searchsorted(ordered, wanted)
