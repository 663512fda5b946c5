"""A climb from one case toward the worst case of its form."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from boundcheck.kernel import limits
from boundcheck.kernel.sorts import Case
from boundcheck.search import variations
from boundcheck.search.forms import Candidate
from boundcheck.search.score import NO_VALUE
from boundcheck.search.scorer import LONG_RANGE, NARROWEST_BATCH, WIDEST_BATCH, Round, batch_size
from boundcheck.search.tools import Tools
from boundcheck.solvers.arrays import Array
from boundcheck.solvers.work import Price

_TRAIL = 10


@dataclass
class Climb:
    tools: Tools
    best: Candidate
    keep: float = 0.2
    """How much of the start the first round keeps. At 1 it tries only small changes."""
    is_glance: bool = False
    """A glance goes past its first round only if that takes the lead."""
    snap: Callable[[Array], Array] | None = None
    """Keeps the climb on a coarser grid."""
    rounds: int = 0
    """If any, it is followed for up to this many while it gains, however far behind the lead it is."""
    longest_range: int = 0
    """Cases with a longer range are left out. Most climbs choose a short one."""
    score: float = NO_VALUE
    ratio: float = np.nan
    excess: float = np.nan
    violated: bool = False
    noise: float = 0.0
    history: list[float] = field(default_factory=list)
    has_stepped: bool = False

    def __post_init__(self) -> None:
        self._effective = self.best.genes
        self._caution = 1e-6
        self._trail: list[Array] = []
        self._rivals: list[Array] = []
        self._promising: Array | None = None
        self._size = batch_size(self.best.form)
        self.longest_range = self.longest_range or (LONG_RANGE if self.tools.rng.random() < 0.1 else 256)

    def gain(self, rounds: int) -> float:
        return self.history[-1] - self.history[-1 - rounds] if len(self.history) > rounds else np.inf

    @property
    def sure_ratio(self) -> float:
        """Where both sides are as small as their rounding errors, the score has allowed for those."""
        allowed = math.exp(min(self.score, 0))
        return allowed if allowed < 0.95 * min(self.ratio, 1) or (allowed < 1 < self.ratio) else self.ratio

    @property
    def sizes(self) -> dict[str, int]:
        form, space = self.best.form, self.best.form.space
        sizes = {of: form.size(of) for of in space.sizes}
        for codec in space.codecs.values():
            sizes |= codec.parts(form.blank)
        if space.counts and not sizes["examples"]:
            shared = form.spread(self._effective)[form.untied.rows.get(space.counts.name, slice(0))]
            sizes["examples"] = int(shared.sum()) + bool(space.counts.neighbour)
        return sizes

    def step(self, stop_at_violation: bool = False) -> Round | None:
        """One batch of variations. None if the form cannot be evaluated."""
        scorer, meter, form = self.tools.scorer, self.tools.meter, self.best.form
        batch, before = self.snap(self._variations()) if self.snap else self._variations(), meter.spent
        latest = scorer.round(form, batch, self.noise, self.longest_range)
        if latest is None and self.longest_range < limits.RANGE_LENGTH and not self.history:
            self.longest_range = limits.RANGE_LENGTH
            latest = scorer.round(form, batch, self.noise, self.longest_range)
        if latest is not None:
            if meter.spent - before > Price.DEAR_BATCH and form.space.formulas.is_dear:
                self._size = max(NARROWEST_BATCH, self._size * 2 // 3)
            self._advance(latest, stay=stop_at_violation and latest.scores.violated[0])
        return latest

    def _variations(self) -> Array:
        layout, genes, rng = self.best.form.layout, self.best.genes, self.tools.rng
        with np.errstate(all="ignore"):
            if self.keep < 1 and (not self.history or self.score == NO_VALUE):
                return variations.scatter(
                    layout, genes, self._size * (3 if self._size == WIDEST_BATCH else 1), rng, self.keep
                )
            batch = variations.neighbours(
                layout, genes, self._effective, self._trail + self._rivals, self._size, rng
            )
        if self._promising is not None:
            extra = self._promising[:, : self._size // 4]
            batch[:, 1 : 1 + extra.shape[1]] = extra
        return batch

    def _advance(self, latest: Round, stay: bool) -> None:
        batch, effective, scores = latest.genes, latest.effective, latest.scores
        # Extreme numbers must pay their way: they bring rounding errors, and cases that nobody can read.
        merit = scores.score - self._caution * self.best.form.layout.wildness(effective) + scores.violated
        gains = merit - merit[0]
        order = np.argsort(-gains, kind="stable")[:8]
        better = order[gains[order] > 1e-11]
        winner = int(better[0]) if len(better) and not stay else 0
        self._promising = variations.recombined(batch[:, 0], batch[:, better]) if len(better) > 1 else None
        self._rivals = [batch[:, rival] for rival in order[1:5] if rival != winner]
        if winner:
            self._trail = [*self._trail[-_TRAIL:], batch[:, 0]] if self.history else []
        self.best = Candidate(self.best.form, batch[:, winner].copy())
        self._effective = effective[:, winner]
        self.score, self.ratio = float(scores.score[winner]), float(scores.ratio[winner])
        self.excess, self.violated = float(scores.excess[winner]), bool(scores.violated[winner])
        self.history.append(self.score)
        self.has_stepped = True

    def is_steady(self) -> bool:
        """Whether the score survives a tremor in the last digits, as one made of rounding errors does not."""
        form, layout = self.best.form, self.best.form.layout
        tremor = (
            1e-13 * self.tools.rng.standard_normal((len(layout), NARROWEST_BATCH)) * ~layout.whole[:, None]
        )
        genes = np.clip(self.best.genes[:, None] * (1 + tremor), layout.low[:, None], layout.high[:, None])
        shaken = self.tools.scorer.round(form, genes, self.noise, self.longest_range, count=False)
        return shaken is not None and bool(
            np.median(abs(shaken.scores.score - self.score)) < 1e-4 * abs(self.score) + 1e-11
        )

    def retreat(self, error: float) -> None:
        """The best case was an artefact of floats. Step back, and be warier."""
        self.noise = max(16 * self.noise, 8 * error if np.isfinite(error) else 0, math.ulp(0))
        self._caution *= 300
        if self._trail:
            self.best = Candidate(self.best.form, self._trail.pop())
        self._effective, self._promising, self._rivals = self.best.genes, None, []
        self.history.clear()
        self.keep = 1


@np.errstate(all="ignore")
def admitted(tools: Tools, start: Candidate, seed: int) -> Case | None:
    """The start, or else a case near it, that the judge finds inside the claim."""
    climb = Climb(replace(tools, rng=np.random.default_rng(seed)), start)
    for _ in range(8):
        trial = tools.examiner.trial(climb.best, levels=1)
        if trial and trial.status in ("holds", "refuted", "suspect"):
            return trial.case
        if climb.step() is None:
            break
    return None
