"""One search: how long to follow each climb, and what to hand to the certifier."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from boundcheck.certify import Certificate
from boundcheck.kernel import reals
from boundcheck.language.case import Case
from boundcheck.language.nodes import PRIVACY
from boundcheck.search import landmarks, reshape
from boundcheck.search.climb import Climb, Round
from boundcheck.search.genes import Candidate
from boundcheck.search.graft import graft
from boundcheck.search.lab import Laboratory
from boundcheck.search.score import NO_RATIO, NO_VALUE, NOT_ADMITTED
from boundcheck.search.starts import Peak, Starts
from boundcheck.search.swarm import swarm

_WORK_OF_CERTIFYING, _WORK_OF_AN_EXACT_OUTCOME, _WORK_OF_SAMPLING = 4000, 120, 40_000
_SPOT_CHECKS, _BLIND_SPOTS, _MOST_SUSPICIONS = 4, 16, 3
_MOST_FALSE_ALARMS, _MOST_ROUNDS = 2, 200
_WORTH_CONFIRMING = math.log(0.01)
_SHARE_OF_ONE_CLIMB, _SHARE_OF_LANDMARKS = 0.15, 0.1
_SHARE_OF_GRAFTS, _SHARE_OF_GRAFTS_WHEN_TIGHT = 0.15, 0.35


@dataclass(frozen=True)
class Effort:
    """A fixed amount of counted work, or else a time."""

    work: float = math.inf
    seconds: float | None = None
    clock: Callable[[], float] = time.monotonic
    stop_at_refutation: bool = True
    stop_at_ratio: float = math.inf


@dataclass
class Findings:
    refutation: tuple[Candidate, Certificate] | None = None
    suspicion: Certificate | None = None
    undefined: Certificate | None = None
    certified: list[tuple[Candidate, Certificate]] = field(default_factory=list)
    """The closest cases, and some ties, in exact arithmetic."""


class Search:
    def __init__(self, lab: Laboratory, effort: Effort, known: Sequence[Case] = ()) -> None:
        """The first climbs start from the `known` cases."""
        self._lab, self._effort = lab, effort
        self._began, self._work_before = effort.clock(), lab.work
        self._found = Findings()
        self._starts = Starts(lab, known)
        self._ties: list[Candidate] = []
        self._roomy: Candidate | None = None
        """A case well inside the bound, which can be decided even where the closest cannot."""
        self._blind: list[Candidate] = []
        """Cases to which floats give no value."""
        self._missing_seen, self._tamest_missing = 0, math.inf
        self._suspicions = 0
        self._work_of_grafts = 0.0
        self._confirmed = _WORTH_CONFIRMING
        """The best score that is known not to be an artefact of floats."""

    @np.errstate(all="ignore")
    def run(self) -> Findings:
        self._follow(self._starts.next())
        self._survey()
        while not self._is_over():
            self._explore()
        if not self._is_refuted():
            self._certify_closest()
        if not self._is_refuted() and self._effort.stop_at_refutation:
            self._visit_landmarks()
        return self._found

    @np.errstate(all="ignore")
    def refutation(self) -> tuple[Candidate, Certificate] | None:
        """A search for a counterexample alone, with no care for coverage or tightness."""
        while not self._is_over():
            self._explore()
        return self._found.refutation

    def _explore(self) -> None:
        lab, before = self._lab, self._lab.work
        stock = self._starts.plateau() if lab.space.least_losses and not lab.space.rows else None
        share = _SHARE_OF_GRAFTS_WHEN_TIGHT if self._is_tight() else _SHARE_OF_GRAFTS
        if stock is None or self._work_of_grafts >= share * (before - self._work_before):
            self._follow(self._starts.next())
            return
        if start := graft(lab, stock):
            self._follow(Climb(lab, start, loyalty=1), is_glance=True)
        self._work_of_grafts += lab.work - before

    def _spent(self) -> float:
        """The share of the effort that is used up."""
        effort = self._effort
        if effort.seconds is None:
            return (self._lab.work - self._work_before) / effort.work
        return (effort.clock() - self._began) / effort.seconds

    def _is_refuted(self) -> bool:
        return self._found.refutation is not None and self._effort.stop_at_refutation

    def _is_over(self) -> bool:
        lab, peaks = self._lab, self._starts.peaks
        reached = bool(peaks) and peaks[0].ratio >= self._effort.stop_at_ratio and lab.tally.is_ample
        exhausted = lab.tally.exhausted and not lab.space.least_losses
        return (
            self._is_refuted()
            or reached
            or exhausted
            or self._spent() >= (1 - _SHARE_OF_LANDMARKS * bool(lab.space.spec.variables))
        )

    def _survey(self) -> None:
        """One look at each far end of the sizes, so that none is left to chance."""
        for shape in self._lab.space.extremes() if self._effort.stop_at_refutation else ():
            if self._is_refuted() or (self._effort.seconds and self._spent() >= 1):
                return
            self._follow(Climb(self._lab, self._lab.candidate((shape, {}))), is_glance=True)

    def _follow(self, climb: Climb, is_glance: bool = False) -> None:
        """A glance goes past its first round only if that takes the lead."""
        lab, false_alarms = self._lab, 0
        began, work = self._spent(), lab.work
        if not is_glance and self._wants_swarm(climb):
            climb.best, climb.loyalty = swarm(lab, climb.best, climb.loyalty), 1
        while (latest := climb.step()) is not None:
            self._look_at_oddities(climb, latest)
            must_confirm = climb.violated and not self._found.refutation
            rounds = 1 if is_glance and climb.score < self._best_score() + 0.01 else _MOST_ROUNDS
            is_last = len(climb.history) >= rounds or not self._is_worth_more(climb, self._spent() - began)
            if must_confirm or (is_last and climb.score > max(self._best_score(), self._confirmed + 0.02)):
                error = self._float_error(climb)
                if error is None:
                    self._confirmed = max(self._confirmed, climb.score)
                else:
                    false_alarms += 1
                    climb.retreat(error)
                    if (
                        false_alarms <= _MOST_FALSE_ALARMS
                        and not climb.best.shape.sampled
                        and self._spent() < 1
                    ):
                        continue
                    break
            if is_last or self._is_refuted():
                break
        peak = (
            Peak(climb.best, climb.score, climb.ratio) if climb.history and climb.score > NO_VALUE else None
        )
        self._starts.record(climb, peak, lab.work - work)

    def _wants_swarm(self, climb: Climb) -> bool:
        lab, layout = self._lab, climb.best.layout
        if climb.loyalty == 1 or not (
            self._starts.peaks and len(layout) and lab.space.is_plain(layout.shape)
        ):
            return False
        return lab.rng.random() < (0.6 if self._is_tight() else 0.05) / (3 if layout.shape.steps == 1 else 1)

    def _is_tight(self) -> bool:
        return abs(self._best_score()) < 0.01

    def _best_score(self) -> float:
        return self._starts.peaks[0].score if self._starts.peaks else NO_RATIO

    def _is_worth_more(self, climb: Climb, share_taken: float) -> bool:
        """Whether, at its recent pace, the climb may soon matter."""
        if climb.ratio >= self._effort.stop_at_ratio or self._spent() >= 1:
            return False
        if climb.score < NO_RATIO / 1.25:
            next_tier = NOT_ADMITTED if climb.score <= NOT_ADMITTED else NO_RATIO
            return climb.gain(3) * 30 > next_tier - climb.score and climb.gain(3) > 1e-6
        behind = self._best_score() - climb.score
        if behind > 1e-3:
            return climb.gain(3) * 12 > behind and share_taken < _SHARE_OF_ONE_CLIMB
        # The leader is followed further, and most of all when it is about to cross 1.
        least_gain = min(3e-4, max(1e-7, abs(climb.score) / 30))
        return climb.gain(5) > least_gain * (1 if share_taken < _SHARE_OF_ONE_CLIMB else 30)

    def _certify(self, candidate: Candidate) -> Certificate | None:
        lab, shape = self._lab, candidate.shape
        certificate = lab.certify(candidate)
        exact_work = _WORK_OF_AN_EXACT_OUTCOME * lab.space.outcomes(shape)
        lab.work += _WORK_OF_CERTIFYING + (_WORK_OF_SAMPLING if shape.sampled else exact_work)
        if certificate:
            self._note(candidate, certificate)
        return certificate

    def _note(self, candidate: Candidate, certificate: Certificate) -> None:
        found, space = self._found, self._lab.space
        if certificate.status == "refuted" and found.refutation is None:
            found.refutation = candidate, certificate
        elif certificate.status == "suspect":
            found.suspicion = found.suspicion or certificate
            self._suspicions += 1
            # A smaller relative may be within reach of enumeration, and so of a refutation.
            self._starts.queue(
                [draft for draft in reshape.smaller(candidate) if space.is_enumerable(draft[0])]
            )
        elif certificate.status == "undefined":
            found.undefined = found.undefined or certificate

    def _float_error(self, climb: Climb) -> float | None:
        """None if the climb's best case is as close as the floats say; otherwise about how wrong they are."""
        shape = climb.best.shape
        if shape.sampled and (not climb.violated or self._suspicions >= _MOST_SUSPICIONS):
            return math.nan if climb.violated else None
        is_steady = shape.sampled or climb.is_steady()
        is_cheap = self._lab.space.is_small(shape) and not self._lab.space.program(shape).reads & {PRIVACY}
        if not is_cheap and not (is_steady and climb.violated):
            return None if is_steady else abs(climb.excess) if climb.violated else math.nan
        certificate = self._certify(climb.best)
        if certificate is None:
            return math.nan
        if certificate.status == "refuted" or (not climb.violated and _as_promised(certificate, climb.ratio)):
            return None
        if is_steady and not climb.violated and certificate.status == "undecided":
            return None
        self._lab.tally.undecided += certificate.status == "undecided"
        return abs(climb.excess - reals.to_float(certificate.lhs - certificate.rhs))

    def _look_at_oddities(self, climb: Climb, latest: Round) -> None:
        """Floats cannot tell an undefined value from an overflow, or a tie from a tiny excess."""
        lab, layout, scores = self._lab, climb.best.layout, latest.scores
        wants_tie = len(self._ties) < _SPOT_CHECKS or lab.rng.random() < 0.01
        if wants_tie and scores.tied.any() and lab.space.is_small(layout.shape):
            column = lab.rng.choice(np.flatnonzero(scores.tied))
            self._ties = [*self._ties[1 - _SPOT_CHECKS :], Candidate(layout, latest.genes[:, column].copy())]
        roomy = np.flatnonzero(scores.decided & (scores.score < -0.7))
        if self._roomy is None and len(roomy):
            self._roomy = Candidate(layout, latest.genes[:, roomy[scores.score[roomy].argmax()]].copy())
        if self._found.undefined or not scores.missing.any():
            return
        columns = np.flatnonzero(scores.missing)
        self._blind = [
            *self._blind[1 - _BLIND_SPOTS :],
            Candidate(layout, latest.genes[:, lab.rng.choice(columns)].copy()),
        ]
        # The tamest is the least likely to be an overflow.
        wildness = np.abs(np.frexp(latest.genes[:, columns])[1]).max(axis=0, initial=0)
        self._missing_seen += 1
        is_due = self._missing_seen.bit_count() == 1
        if is_due or wildness.min() < self._tamest_missing:
            self._tamest_missing = min(self._tamest_missing, wildness.min())
            column = (
                lab.rng.choice(columns) if is_due and self._missing_seen > 1 else columns[wildness.argmin()]
            )
            candidate = Candidate(layout, latest.genes[:, column].copy())
            certificate = self._certify(candidate)
            if certificate and certificate.status == "holds":
                self._found.certified.append((candidate, certificate))

    def _certify_closest(self) -> None:
        found = self._found
        for peak in (peak for peak in self._starts.peaks if peak.score > NOT_ADMITTED):
            if certificate := self._certify(peak.candidate):
                found.certified.append((peak.candidate, certificate))
                if _as_promised(certificate, peak.ratio) or certificate.sampled:
                    break
        is_decided = any(certificate.status == "holds" for _, certificate in found.certified)
        for candidate in (*self._ties, *([self._roomy] if self._roomy and not is_decided else [])):
            if not found.refutation and (certificate := self._certify(candidate)):
                found.certified.append((candidate, certificate))

    def _visit_landmarks(self) -> None:
        """Exact arithmetic, without floats first, where floats are known to go wrong or cannot land."""
        lab, found, began = self._lab, self._found, self._spent()
        bases = [
            each
            for each in found.certified
            if each[1].status == "holds" and lab.space.is_small(each[0].shape)
        ]
        blind = (each for each in self._blind if lab.space.is_small(each.shape) and not found.undefined)
        for candidate, certificate in landmarks.visits(lab, bases[:2], blind):
            self._note(candidate, certificate)
            if certificate.status == "holds":
                found.certified.append((candidate, certificate))
                lab.tally.add_certified(certificate.case.variables)
            if found.refutation or self._spent() - began > _SHARE_OF_LANDMARKS:
                return


def _as_promised(certificate: Certificate, ratio: float) -> bool:
    falls_short = (certificate.ratio or 0) < ratio - 1e-4 * abs(ratio) and not certificate.sampled
    return certificate.status in ("holds", "refuted") and not falls_short
