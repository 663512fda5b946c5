"""Lines of cases that grow along one size. Each says from where its next rung is climbed."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from boundcheck.search.climb import Climb
from boundcheck.search.codecs.base import Draft
from boundcheck.search.codecs.sizes import HABITS
from boundcheck.search.forms import Candidate
from boundcheck.search.genes import Quantity
from boundcheck.search.progress import Progress
from boundcheck.search.rungs import Rung, may_reach_the_bound, sizes_of, sizes_past
from boundcheck.search.score import NO_RATIO
from boundcheck.search.space import Space
from boundcheck.search.swarm import scanned, swarm
from boundcheck.solvers.arrays import Array

USUAL_SHARE, SHARE_OF_A_LONG_RANGE, ROUNDS = 0.08, 1.0, 10
_CLEAR_LEAD, _FEW_OUTCOMES, _ROUNDS_OF_A_DEAR_SWARM = 0.02, 512, 3


class Line(ABC):
    def __init__(self, progress: Progress, space: Space, of: str, sizes: Sequence[int], due: int) -> None:
        """The first `due` sizes are climbed whatever the ratio does, within a `share` of the effort."""
        codec = space.sizes.get(of)
        usual = HABITS.get(of, HABITS["steps"]).usual
        self._is_long = codec is not None and of != "examples" and codec.high > 2 * usual
        self.share = SHARE_OF_A_LONG_RANGE if self._is_long else USUAL_SHARE
        self.progress, self.space, self.of = progress, space, of
        self.sizes, self.due = list(sizes), due
        self.scores: dict[int, float] = {}
        self.best: Candidate | None = None
        """At the last rung that had a score."""
        self.work = self.last_work = 0.0
        self._score_before = progress.best_score
        self._may_merge, self._holds_losses = True, False

    @abstractmethod
    def _climbs(self, size: int) -> Iterator[Climb]: ...

    def _next_size(self) -> int:
        return self.sizes.pop(0)

    def next_rung(self) -> Iterator[Climb]:
        size, self.due = self._next_size(), self.due - 1
        self.progress.climbed[self.of].add(size)
        for climb in self._climbs(size):
            yield climb
            self._reach(size, climb.best, climb.score)
        if self.due < 0 and size not in self.scores:
            self.sizes.clear()

    def _reach(self, size: int, candidate: Candidate, score: float) -> None:
        if score > self.scores.get(size, NO_RATIO / 2):
            self.scores[size], self.best = score, candidate

    @property
    def may_reach_the_bound(self) -> bool:
        is_exact = self.best is not None and not self.best.form.sampled
        # One rung shows no slope, so a line that takes the lead with its first gets a second.
        leads = len(self.scores) == 1 and max(self.scores.values()) - self._score_before > _CLEAR_LEAD
        return is_exact and (leads or may_reach_the_bound(self.scores, self.sizes[-1]))

    def _starts(self, draft: Draft) -> Iterator[Candidate]:
        """Cases like the draft that keep its size, those that change it least first."""
        forms, space = self.progress.tools.forms, self.space
        for relative, is_merged in forms.fitter(space).exact_relatives(draft, self.of):
            if self._may_merge or not is_merged:
                yield forms.tied(space, relative, is_merged)
                self._may_merge &= not is_merged
        size, start = space.size(draft, self.of), forms.candidate(space, draft)
        if start.form.size(self.of) == size:
            yield start

    def climbs_from(
        self, draft: Draft, size: int, is_fresh: bool = False, like: Candidate | None = None
    ) -> Iterator[Climb]:
        """With tied genes, a smaller case that is built `like` this one has the same few, and lends them."""
        tools = self.progress.tools
        for start in self._starts(draft):
            snap = None
            if like and start.form.layout.is_like(like.form.layout):
                start = Candidate(start.form, like.genes)
            if self.of == "examples" and self.space.counts:
                rows = start.form.layout.rows.get(self.space.counts.name, slice(0))
                snap = partial(_with_total, rows, size - bool(self.space.counts.neighbour))
                start = Candidate(start.form, snap(start.genes[:, None])[:, 0])
            if self._holds_losses and self.space.losses:
                rows = start.form.layout.rows[self.space.losses.name]
                snap = partial(with_rows, rows, start.genes[rows, None])
            if is_fresh and self.of == "examples":
                peak, score = scanned(tools, start)
                if score > self.scores.get(size, NO_RATIO / 2):
                    yield Climb(tools, peak, 1, snap=snap, rounds=ROUNDS)
            swarmed = self._swarmed(start) if is_fresh and not self._holds_losses else None
            yield (climb := Climb(tools, swarmed or start, 1 if swarmed else 0.7, snap=snap, rounds=ROUNDS))
            if climb.has_stepped or not start.form.is_merged:
                return

    def _swarmed(self, start: Candidate) -> Candidate | None:
        """A climb stops at the nearest case that has levelled off. One that keeps growing is far from it."""
        form, tools = start.form, self.progress.tools
        if self.of == "examples":
            is_free = form.layout.measuring(Quantity.VARIABLE, Quantity.WEIGHT, Quantity.STEP)
            if form.outcomes > _FEW_OUTCOMES:
                return swarm(tools, start, 0.2, ~is_free, _ROUNDS_OF_A_DEAR_SWARM)
            return swarm(tools, start, 0.2, ~is_free)
        return swarm(tools, start, 0.5) if self._is_long and not form.is_merged else None

    def stretched(self, candidate: Candidate, size: int) -> Draft:
        """A run keeps the shape of its steps. Coordinates and losses are repeated."""
        space, draft, old = self.space, candidate.draft, candidate.form.size(self.of)
        if self.of != "examples":
            sources = [each * old // size if self.of == "steps" else each % old for each in range(size)]
            return space.reindexed(draft, space.sizes[self.of].name, sources)
        if space.counts and all(count is None for count in draft[space.counts.name]):
            draft = {**draft, space.counts.name: (1.0, *draft[space.counts.name][1:])}
        # Unless n is a length, the counts give it.
        return space.resized(draft, examples=size) if old else draft

    def _within_reach(self, size: int) -> int:
        """The size, or else the largest whose outcomes can be listed. Longer runs are sampled after it."""
        fitter, low, high = self.progress.tools.forms.fitter(self.space), max(self.scores, default=0), size

        def is_exact(size: int) -> bool:
            assert self.best is not None
            return any(fitter.exact_relatives(self.stretched(self.best, size), self.of))

        may_stop_short = self.of in ("examples", "steps", "dimension")
        if not (may_stop_short and self.best) or self.best.form.sampled or is_exact(size):
            return size
        while high - low > 1 + low // 2048:
            low, high = ((low + high) // 2, high) if is_exact((low + high) // 2) else (low, (low + high) // 2)
        if low < 1.25 * max(self.scores):
            return size
        if self.of == "dimension":
            # Each coordinate doubles the outcomes, so the largest size is dear to judge.
            self.sizes = [low]
            return (max(self.scores) + low) // 2
        self.sizes = [size, *self.sizes] if self.of == "steps" else []
        return low


def with_rows(rows: slice, values: Array | int, genes: Array) -> Array:
    genes = genes.copy()
    genes[rows] = values
    return genes


def _with_total(rows: slice, total: int, genes: Array) -> Array:
    """The counts keep their proportions, and the largest takes what rounding leaves."""
    genes, counts = genes.copy(), genes[rows] + (genes[rows].sum(axis=0) == 0)
    if len(counts):
        whole = np.floor(counts * total / counts.sum(axis=0))
        whole[counts.argmax(axis=0), np.arange(genes.shape[1])] += total - whole.sum(axis=0)
        genes[rows] = whole
    return genes


def sizes_to_climb(space: Space, of: str, within: range = range(2**62)) -> tuple[list[int], int]:
    """The sizes, and how many are due: those in the range, and the first past an unlisted limit."""
    codec = space.sizes[of]
    inside, past = ([size for size in sizes(codec) if size in within] for sizes in (sizes_of, sizes_past))
    if not (inside or past) and codec.high > within.start // 2 and codec.high < within.stop:
        inside = [codec.high]
    return [*inside, *past], max(2, len(inside) + 1)


class Stretching(Line):
    """The best case that any move has found at a rung, stretched to the next."""

    def __init__(self, progress: Progress, space: Space, of: str) -> None:
        super().__init__(progress, space, of, *sizes_to_climb(space, of))

    def _next_size(self) -> int:
        return self._within_reach(self.sizes.pop(0))

    def _climbs(self, size: int) -> Iterator[Climb]:
        below, known = max(self.scores, default=0), self.progress.best_at[self.of]
        rungs = [rung for rung in known.values() if rung.candidate.form.space is self.space and rung.is_exact]
        between = [rung for rung in rungs if below <= rung.size <= size]
        top = max(between, key=lambda rung: (round(rung.ratio, 3), rung.size), default=None)
        if top and top.size == size:
            self._reach(size, top.candidate, math.log(top.ratio))
            return
        peaks = (peak.candidate for peak in self.progress.peaks if peak.candidate.form.space is self.space)
        if parent := (top.candidate if top else self.best or next(peaks, None)):
            yield from self.climbs_from(self.stretched(parent, size), size)


class Onward(Stretching):
    """From the top of a rising ladder, which another move reached or a line had no share left to pass."""

    def __init__(self, progress: Progress, rungs: Sequence[Rung], of: str) -> None:
        top = rungs[-1]
        super().__init__(progress, top.candidate.form.space, of)
        self.sizes = [
            size for size in self.sizes if size > 1.25 * top.size and size not in progress.climbed[of]
        ]
        self.scores, self.best, self.due = (
            {rung.size: math.log(rung.ratio) for rung in rungs},
            top.candidate,
            0,
        )
