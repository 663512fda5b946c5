"""What a search has covered: how many distinct cases, over which ranges, and how close they came."""

import math
from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from boundcheck.errors import TooLargeError
from boundcheck.kernel import reals
from boundcheck.kernel.judge import Finding
from boundcheck.kernel.sorts import Case, Scalar
from boundcheck.results import Histogram
from boundcheck.search.forms import CaseForm
from boundcheck.search.score import ADMITTED, Scores
from boundcheck.search.space import Space
from boundcheck.solvers.arrays import Array
from boundcheck.solvers.batch import Batch, batch_of

Ranges = dict[str, tuple[float, float]]
_FEWEST_CASES = 30
_TRIVIAL = math.log(1e-9)
_SLOT_BITS = 24
_BINS, _BIN_WIDTH = 25, 0.05


def is_telling(finding: Finding) -> bool:
    """Whether the sides are within a factor of a billion."""
    lhs, rhs = reals.to_float(finding.lhs), reals.to_float(finding.rhs)
    ratio = rhs / lhs if lhs < 0 else finding.ratio or 0
    return ratio > math.exp(_TRIVIAL)


@dataclass
class Tally:
    evaluated: int = 0
    distinct: int = 0
    cases: int = 0
    violations: int = 0
    """On floats. They count for something only once the judge confirms one."""
    sampled: int = 0
    undecided: int = 0
    lost_in_noise: int = 0
    """Sampled cases that come nearer to the bound than samples can tell."""
    telling: int = 0
    """Cases that are not trivial: the sides are within a factor of a billion."""
    skipped: int = 0
    limit_reached: str = ""
    rejected_by: Counter[str] = field(default_factory=Counter)
    ranges: Ranges = field(default_factory=dict)
    telling_ranges: Ranges = field(default_factory=dict)
    _violating_ranges: Ranges = field(default_factory=dict)
    kinds: set[str] = field(default_factory=set)
    _bins: Array = field(default_factory=lambda: np.zeros((2, _BINS), dtype=np.int64))
    _left_open: set[int] = field(default_factory=set)
    # Two cases that share a slot count as one, so the count can only be too low.
    _seen: Array = field(default_factory=lambda: np.zeros(2**_SLOT_BITS, dtype=bool))

    @property
    def rejected(self) -> int:
        return self.rejected_by.total()

    @property
    def exhausted(self) -> bool:
        """Whether the search meets only cases that it has already seen, as in a small finite range."""
        return self.evaluated >= 2000 and self.distinct * 50 <= self.evaluated

    @property
    def is_ample(self) -> bool:
        """Whether enough cases were decided for `holds` to mean something."""
        return self.cases >= _FEWEST_CASES or (self.cases > 0 and self.exhausted and not self.undecided)

    def histogram(self, with_violations: bool) -> Histogram | None:
        edges = tuple(round(index * _BIN_WIDTH, 2) for index in range(_BINS + 1))
        counts = self._bins[: 1 + with_violations].sum(axis=0)
        return Histogram(edges, tuple(counts.tolist())) if counts.any() else None

    def skip(self, error: TooLargeError, cases: int = 1) -> None:
        self.skipped, self.limit_reached = self.skipped + cases, str(error)

    def add(self, form: CaseForm, genes: Array, batch: Batch, scores: Scores, at_limit: bool) -> None:
        """Unless `at_limit`, a long range was only put off."""
        slots, assumptions = _slots(form.salt, genes), form.space.problem.assumptions
        new = self._first_sightings(slots)
        self.evaluated += len(new)
        self.distinct += int(new.sum())
        counted = new & scores.decided & ~scores.violated
        rejected = new & (scores.rejected_by != ADMITTED)
        if rejected.any():
            for index, count in Counter(scores.rejected_by[rejected].tolist()).items():
                self.rejected_by[assumptions[index].text if index >= 0 else ""] += count
        self.skipped += int((new & scores.skipped).sum()) * at_limit
        is_open = new & ~scores.decided & ~rejected & ~scores.skipped
        is_lost = is_open & ~scores.missing & scores.sampled
        self.lost_in_noise += int(is_lost.sum())
        self.undecided += int((is_open & ~is_lost).sum())
        self._left_open.update(slots[is_open & ~is_lost].tolist())
        self.cases += int(counted.sum())
        self.sampled += int(counted.sum()) * scores.sampled
        telling = counted & (scores.score > _TRIVIAL)
        self.telling += int(telling.sum())
        self.add_ratios(np.minimum(scores.ratio[counted], 1))
        if (violating := new & scores.violated).any():
            self.violations += int(violating.sum())
            self.add_ratios(scores.ratio[violating], violating=True)
            _cover(self._violating_ranges, form.space, batch, violating)
        if counted.any():
            _cover(self.ranges, form.space, batch, counted)
        if telling.any():
            _cover(self.telling_ranges, form.space, batch, telling)
        if counted.any() or violating.any():
            self.kinds.update(kind for loss in form.kinds for kind in loss)

    def settle(self, form: CaseForm, genes: Array) -> None:
        """Exact arithmetic has found that one case holds, where floats could not tell."""
        slots = _slots(form.salt, genes)
        was_open = int(slots[0]) in self._left_open
        self._left_open.discard(int(slots[0]))
        self.undecided -= was_open
        self.cases += was_open or bool(self._first_sightings(slots)[0])

    def add_judged(self, space: Space, case: Case, is_telling: bool = True) -> None:
        """A case that the floats may have met too, so it widens the ranges and is not counted."""
        for ranges in (self.ranges, self.telling_ranges)[: 1 + is_telling]:
            _cover(ranges, space, batch_of(space.problem, case), np.ones(1, dtype=bool))

    def all_ranges(self, with_violations: bool) -> Ranges:
        """Those of the cases that could have failed, unless the ratio cannot say which they are."""
        ranges = dict(self.telling_ranges if self.telling else self.ranges)
        for name, ends in self._violating_ranges.items() if with_violations else ():
            _widen(ranges, name, *ends)
        return ranges

    def add_ratios(self, ratios: Array, violating: bool = False) -> None:
        # A ratio of exactly 1 belongs left of the line.
        bins = np.ceil(ratios[~np.isnan(ratios)] / _BIN_WIDTH - 1e-12) - 1
        self._bins[int(violating)] += np.bincount(np.clip(bins, 0, _BINS - 1).astype(int), minlength=_BINS)

    def _first_sightings(self, slots: Array) -> Array:
        new = np.zeros(len(slots), dtype=bool)
        new[np.unique(slots, return_index=True)[1]] = True
        new &= ~self._seen[slots]
        self._seen[slots] = True
        return new


def _slots(salt: int, genes: Array) -> Array:
    bits = (genes + 0.0).view(np.uint64)
    mixers = (2 * np.arange(1, len(genes) + 1, dtype=np.uint64) + 1)[:, None] * np.uint64(0x9E3779B97F4A7C15)
    mixed = (bits ^ (bits >> np.uint64(31))) * mixers
    keys = (mixed ^ (mixed >> np.uint64(29))).sum(axis=0, dtype=np.uint64) + np.uint64(salt)
    return np.asarray(((keys * np.uint64(0xBF58476D1CE4E5B9)) >> np.uint64(64 - _SLOT_BITS)).astype(np.int64))


def _cover(ranges: Ranges, space: Space, batch: Batch, chosen: Array) -> None:
    for codec in space.codecs.values():
        if isinstance(sort := space.problem.unknowns[codec.name], Scalar) and sort.implied:
            continue
        for name, values in codec.covered(batch.values).items():
            if isinstance(values, int):
                _widen(ranges, name, values, values)
            else:
                found = values[..., chosen] if values.shape[-1] > 1 else values
                _widen(ranges, name, float(found.min()), float(found.max()))


def _widen(ranges: Ranges, name: str, low: float, high: float) -> None:
    known_low, known_high = ranges.get(name, (low, high))
    ranges[name] = min(low, known_low), max(high, known_high)
