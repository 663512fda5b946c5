"""A climb from one case toward the worst case of its shape."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from boundcheck.certify import Certificate
from boundcheck.language import limits
from boundcheck.language.nodes import EXTERNAL, PRIVACY
from boundcheck.search import moves
from boundcheck.search.genes import Candidate
from boundcheck.search.lab import LONG_RANGE, NARROWEST_BATCH, WIDEST_BATCH, WORK_OF_A_DEAR_BATCH, Laboratory
from boundcheck.search.score import NO_VALUE, Scores
from boundcheck.solvers.arrays import Array

_TRAIL = 10


@dataclass
class Round:
    genes: Array
    scores: Scores


@dataclass
class Climb:
    lab: Laboratory
    best: Candidate
    loyalty: float = 0.2
    """How much of the start the first round keeps. At 1 it tries only small moves."""
    snap: Callable[[Array], Array] | None = None
    """Keeps the climb on a coarser grid."""
    score: float = NO_VALUE
    ratio: float = np.nan
    excess: float = np.nan
    violated: bool = False
    noise: float = 0.0
    history: list[float] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._effective = self.best.genes
        self._caution = 1e-6
        self._trail: list[Array] = []
        self._rivals: list[Array] = []
        self._promising: Array | None = None
        self._size = self.lab.batch_size(self.best.shape)
        self._longest_range = LONG_RANGE if self.lab.rng.random() < 0.1 else 256

    def gain(self, rounds: int) -> float:
        return self.history[-1] - self.history[-1 - rounds] if len(self.history) > rounds else np.inf

    def step(self, stop_at_violation: bool = False) -> Round | None:
        """One batch of moves. None if the shape cannot be evaluated."""
        lab, layout = self.lab, self.best.layout
        batch, before = self.snap(self._moves()) if self.snap else self._moves(), lab.work
        evaluated = lab.evaluate(layout, batch, self.noise, self._longest_range)
        if evaluated is None and self._longest_range < limits.RANGE_LENGTH and not self.history:
            self._longest_range = limits.RANGE_LENGTH
            evaluated = lab.evaluate(layout, batch, self.noise, self._longest_range)
        if evaluated is None:
            return None
        if lab.work - before > WORK_OF_A_DEAR_BATCH and lab.space.program(layout.shape).reads & {
            PRIVACY,
            EXTERNAL,
        }:
            self._size = max(NARROWEST_BATCH, self._size * 2 // 3)
        scores, effective = evaluated
        self._advance(batch, scores, effective, stay=stop_at_violation and scores.violated[0])
        return Round(batch, scores)

    def _moves(self) -> Array:
        layout, genes, rng = self.best.layout, self.best.genes, self.lab.rng
        with np.errstate(all="ignore"):
            if self.loyalty < 1 and (not self.history or self.score == NO_VALUE):
                return moves.scatter(
                    layout, genes, self._size * (3 if self._size == WIDEST_BATCH else 1), rng, self.loyalty
                )
            batch = moves.neighbours(
                layout, genes, self._effective, self._trail + self._rivals, self._size, rng
            )
        if self._promising is not None:
            extra = self._promising[:, : self._size // 4]
            batch[:, 1 : 1 + extra.shape[1]] = extra
        return batch

    def _advance(self, batch: Array, scores: Scores, effective: Array, stay: bool) -> None:
        # Extreme numbers must pay their way: they bring rounding errors, and cases that nobody can read.
        merit = scores.score - self._caution * self.best.layout.wildness(effective) + scores.violated
        gains = merit - merit[0]
        order = np.argsort(-gains, kind="stable")[:8]
        better = order[gains[order] > 1e-11]
        winner = int(better[0]) if len(better) and not stay else 0
        self._promising = moves.recombined(batch[:, 0], batch[:, better]) if len(better) > 1 else None
        self._rivals = [batch[:, rival] for rival in order[1:5] if rival != winner]
        if winner:
            self._trail = [*self._trail[-_TRAIL:], batch[:, 0]] if self.history else []
        self.best = Candidate(self.best.layout, batch[:, winner].copy())
        self._effective = effective[:, winner]
        self.score, self.ratio = float(scores.score[winner]), float(scores.ratio[winner])
        self.excess, self.violated = float(scores.excess[winner]), bool(scores.violated[winner])
        self.history.append(self.score)

    def is_steady(self) -> bool:
        """Whether the score survives a tremor in the last digits, as one made of rounding errors does not."""
        lab, layout = self.lab, self.best.layout
        tremor = 1 + 1e-13 * lab.rng.standard_normal((len(layout), NARROWEST_BATCH)) * ~layout.whole[:, None]
        genes = np.clip(self.best.genes[:, None] * tremor, layout.low[:, None], layout.high[:, None])
        evaluated = lab.evaluate(layout, genes, self.noise, self._longest_range, count=False)
        return evaluated is not None and bool(
            np.median(abs(evaluated[0].score - self.score)) < 1e-4 * abs(self.score) + 1e-11
        )

    def retreat(self, error: float) -> None:
        """The best case was an artefact of floats. Step back, and be warier."""
        self.noise = max(16 * self.noise, 8 * error if np.isfinite(error) else 0)
        self._caution *= 300
        if self._trail:
            self.best = Candidate(self.best.layout, self._trail.pop())
        self._effective, self._promising, self._rivals = self.best.genes, None, []
        self.history.clear()
        self.loyalty = 1


@np.errstate(all="ignore")
def admitted(lab: Laboratory, start: Candidate, seed: int) -> Certificate | None:
    """The start, or else a case near it, certified to be inside the claim."""
    lab.rng = np.random.default_rng(seed)
    climb = Climb(lab, start)
    for _ in range(8):
        certificate = lab.certify(climb.best, levels=1)
        if certificate and certificate.status in ("holds", "refuted", "suspect"):
            return certificate
        if climb.step() is None:
            break
    return None
