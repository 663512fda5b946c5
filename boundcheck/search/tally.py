"""What a search has covered: how many distinct cases, over which ranges, and how close they came."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from fractions import Fraction

import numpy as np

from boundcheck.evaluate.instances import Instances
from boundcheck.results import Histogram
from boundcheck.search.score import Scores
from boundcheck.search.shape import Shape
from boundcheck.solvers.arrays import Array

_FEWEST_CASES = 30
_RESOLUTION_OF_SAMPLES = 0.1
_SLOT_BITS = 24
_BINS, _BIN_WIDTH = 25, 0.05


@dataclass
class Tally:
    evaluated: int = 0
    distinct: int = 0
    cases: int = 0
    violations: int = 0
    """On floats. They count for something only once one of them is certified."""
    sampled: int = 0
    undecided: int = 0
    too_close: int = 0
    """Sampled cases that come nearer to the bound than samples can tell."""
    skipped: int = 0
    rejected_by: Counter[str] = field(default_factory=Counter)
    ranges: dict[str, tuple[float, float]] = field(default_factory=dict)
    kinds: set[str] = field(default_factory=set)
    _bins: Array = field(default_factory=lambda: np.zeros((2, _BINS), dtype=np.int64))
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

    def add(
        self,
        shape: Shape,
        salt: int,
        genes: Array,
        instances: Instances,
        scores: Scores,
        texts: list[str],
        at_limit: bool,
    ) -> None:
        """`texts` are the assumptions, in order. Unless `at_limit`, a long range was only put off."""
        new = self._first_sightings(salt, genes)
        self.evaluated += len(new)
        self.distinct += int(new.sum())
        counted = new & scores.decided & ~scores.violated
        if scores.sampled:
            self.too_close += int((counted & (scores.score > -_RESOLUTION_OF_SAMPLES)).sum())
            counted &= scores.score <= -_RESOLUTION_OF_SAMPLES
        rejected = new & (scores.rejected_by != -1)
        if rejected.any():
            for index, count in Counter(scores.rejected_by[rejected].tolist()).items():
                self.rejected_by[texts[index] if index >= 0 else ""] += count
        self.skipped += int((new & scores.skipped).sum()) * at_limit
        self.undecided += int((new & ~scores.decided & ~rejected & ~scores.skipped).sum())
        self.cases += int(counted.sum())
        self.sampled += int(counted.sum()) * scores.sampled
        self.add_ratios(np.minimum(scores.ratio[counted], 1))
        if (violating := new & scores.violated).any():
            self.violations += int(violating.sum())
            self.add_ratios(scores.ratio[violating], violating=True)
        counted |= violating
        if not counted.any():
            return
        self.kinds.update(term.kind for loss in shape.losses for term in loss.terms)
        sizes = {"d": shape.dimension, "T": shape.steps, "n": shape.n, "losses": len(shape.losses)}
        for name, size in sizes.items():
            if size:
                self.cover(name, size, size)
        named = {**instances.numbers, **instances.sequences}
        if instances.datasets:
            named["n"] = instances.datasets.size
        for name, values in named.items():
            values = values[..., counted] if values.shape[-1] > 1 else values
            self.cover(name, float(values.min()), float(values.max()))

    def add_certified(self, variables: Mapping[str, object]) -> None:
        """A case that the floats may have met too, so it widens the ranges and is not counted."""
        for name, value in variables.items():
            if isinstance(value, Fraction):
                self.cover(name, float(value), float(value))

    def add_ratios(self, ratios: Array, violating: bool = False) -> None:
        # A ratio of exactly 1 belongs left of the line.
        bins = np.ceil(ratios[~np.isnan(ratios)] / _BIN_WIDTH - 1e-12) - 1
        self._bins[int(violating)] += np.bincount(np.clip(bins, 0, _BINS - 1).astype(int), minlength=_BINS)

    def cover(self, name: str, low: float, high: float) -> None:
        known_low, known_high = self.ranges.get(name, (low, high))
        self.ranges[name] = min(low, known_low), max(high, known_high)

    def _first_sightings(self, salt: int, genes: Array) -> Array:
        bits = (genes + 0.0).view(np.uint64)
        mixers = (2 * np.arange(1, len(genes) + 1, dtype=np.uint64) + 1)[:, None] * np.uint64(
            0x9E3779B97F4A7C15
        )
        mixed = (bits ^ (bits >> np.uint64(31))) * mixers
        keys = (mixed ^ (mixed >> np.uint64(29))).sum(axis=0, dtype=np.uint64) + np.uint64(salt)
        slots = ((keys * np.uint64(0xBF58476D1CE4E5B9)) >> np.uint64(64 - _SLOT_BITS)).astype(np.int64)
        new = np.zeros(len(slots), dtype=bool)
        new[np.unique(slots, return_index=True)[1]] = True
        new &= ~self._seen[slots]
        self._seen[slots] = True
        return new
