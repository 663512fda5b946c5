"""One search: whose turn it is, how long to follow each climb, and what to hand to the judge."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np
from flint import ctx

from boundcheck.errors import TooLargeError
from boundcheck.kernel import reals
from boundcheck.kernel.expressions import Measure, Worst
from boundcheck.kernel.judge import PRECISIONS, Finding, Judgement
from boundcheck.kernel.sorts import Case
from boundcheck.search import ladders
from boundcheck.search.climb import Climb
from boundcheck.search.examiner import Trial
from boundcheck.search.forms import Candidate
from boundcheck.search.moves import MOVES, Stage
from boundcheck.search.progress import Effort, Findings, Peak, Progress
from boundcheck.search.rungs import Ladder
from boundcheck.search.score import NO_RATIO, NO_VALUE, NOT_ADMITTED
from boundcheck.search.scorer import Round
from boundcheck.search.space import Space
from boundcheck.search.tools import Tools
from boundcheck.solvers.arrays import keep_freed_memory

_SPOT_CHECKS, _BLIND_SPOTS, _MOST_SUSPICIONS, _MOST_SHAKY = 4, 16, 3, 3
_MOST_FALSE_ALARMS, _MOST_ROUNDS, _MOST_LARGE_MISSING = 2, 200, 2
_WORTH_CONFIRMING = math.log(0.01)
_SHARE_OF_ONE_CLIMB, _SHARE_OF_CLOSING, _SHARE_OF_CLOSING_WHEN_BLIND = 0.15, 0.1, 0.4
_SHARE_BEFORE_SIZES, _GAIN_AT_A_RUNG = 0.4, 5e-3
_LEAST_WORK_OF_CLOSING, _WILD = 100_000, 40


class Search:
    def __init__(
        self, spaces: Sequence[Space], tools: Tools, effort: Effort, known: Sequence[Case] = ()
    ) -> None:
        """The first climbs start from the `known` cases."""
        keep_freed_memory()
        self._tools, self._effort, self._progress = tools, effort, Progress(spaces, tools, effort, known)
        self._found, self._tally = self._progress.found, tools.scorer.tally
        self._moves = [move for move in MOVES if move.name not in effort.without]
        self._exploring = self._played(Stage.EXPLORE)
        self._has_variables = any(codec.bounds for codec in spaces[0].codecs.values())
        self._roomy: Candidate | None = None
        """A case well inside the bound, which can be decided even where the closest cannot."""
        self._missing_seen, self._tamest_missing, self._shaky = 0, math.inf, 0
        self._large_missing = 0
        self._confirmed = _WORTH_CONFIRMING
        """The best score that is known not to be an artefact of floats."""

    def _played(self, stage: Stage) -> list[Iterator[Climb | None]]:
        return [move.play(self._progress) for move in self._moves if move.stage is stage]

    @np.errstate(all="ignore")
    def run(self) -> Findings:
        progress, is_thorough = self._progress, self._effort.stop_at_refutation
        self._explore()
        for climb in (
            climb for turns in self._played(Stage.SURVEY) * is_thorough for climb in turns if climb
        ):
            if progress.is_refuted or (self._effort.seconds and progress.spent >= 1):
                break
            self._follow(climb)
        if is_thorough and not (self._effort.seconds or self._has_its_answer()):
            # Dear cases may have used up the effort, and the worst-case program comes on top of it.
            self._explore()
        while progress.spent < _SHARE_BEFORE_SIZES and not self._is_over() and self._explore():
            pass
        self._play_out(Stage.SIZES)
        self.refutation()
        self._play_out(Stage.REVIEW)
        if not progress.is_refuted:
            self._judge_closest()
        if not progress.is_refuted and is_thorough:
            self._close()
        self._found.ladders = [ladders.finished(progress, of) for of in progress.free_sizes]
        self._found.ladders += progress.ladders_of_parts()
        return self._found

    @np.errstate(all="ignore")
    def ladder(self, of: str) -> Ladder:
        """One of `Progress.free_sizes`, climbed with all of the effort."""
        progress = self._progress
        while progress.spent < 0.2 and self._explore():
            pass
        for climb in ladders.one_ladder(progress, of) if progress.peaks else ():
            self._follow(climb)
        return progress.ladder(of)

    @np.errstate(all="ignore")
    def grown(self) -> Findings:
        """After a short search, each size is climbed in turn."""
        for of in self._progress.free_sizes:
            if not self._found.refutation:
                self.ladder(of)
        self._judge_closest()
        return self._found

    @np.errstate(all="ignore")
    def refutation(self) -> Trial | None:
        """A search for a counterexample alone, with no care for coverage or tightness."""
        while not self._is_over() and self._explore():
            pass
        return self._found.refutation

    def _play_out(self, stage: Stage) -> None:
        for turns in self._played(stage) if self._effort.stop_at_refutation and self._progress.peaks else ():
            while not self._has_its_answer() and (climb := next(turns, None)):
                self._follow(climb)

    def _explore(self) -> bool:
        climb = next(filter(None, (next(turns, None) for turns in self._exploring)), None)
        if climb and not self._progress.is_refuted:
            self._follow(climb)
        return climb is not None

    def _close(self) -> None:
        progress, waiting = self._progress, self._played(Stage.CLOSE)
        began, work = progress.spent, progress.work
        while waiting and not (progress.is_refuted or self._tools.meter.is_late()):
            share = _SHARE_OF_CLOSING_WHEN_BLIND if progress.is_blind else _SHARE_OF_CLOSING
            if progress.spent - began > share and (
                self._effort.seconds
                or progress.work - work > _LEAST_WORK_OF_CLOSING * (1 + progress.is_blind)
            ):
                return
            for climb in (turns := waiting.pop(0)):
                waiting.append(turns)
                if climb:
                    self._follow(climb)
                break

    def _has_its_answer(self) -> bool:
        progress, peaks, is_settled = self._progress, self._progress.peaks, self._effort.is_settled
        reached = bool(peaks) and peaks[0].ratio >= self._effort.stop_at_ratio
        return progress.is_refuted or (
            self._tally.is_ample and (reached or bool(is_settled and is_settled(progress.work)))
        )

    def _is_over(self) -> bool:
        progress = self._progress
        exhausted = self._tally.exhausted and not progress.spaces[0].sizes
        is_spent = progress.spent >= 1 - _SHARE_OF_CLOSING * self._has_variables
        return exhausted or is_spent or self._has_its_answer()

    def _follow(self, climb: Climb) -> None:
        progress, false_alarms = self._progress, 0
        began, work = progress.spent, progress.work
        for move in self._moves:
            move.prepare(progress, climb)
        while (latest := climb.step()) is not None:
            self._look_at_oddities(climb, latest)
            must_confirm = climb.violated and not self._found.refutation
            rounds = 1 if climb.is_glance and climb.score < progress.best_score + 0.01 else _MOST_ROUNDS
            is_last = len(climb.history) >= rounds or not self._is_worth_more(climb, progress.spent - began)
            if must_confirm or (is_last and climb.score > max(progress.best_score, self._confirmed + 0.02)):
                error = self._float_error(climb)
                if error is None:
                    self._confirmed = max(self._confirmed, climb.score)
                else:
                    false_alarms += 1
                    climb.retreat(error)
                    if (
                        false_alarms <= _MOST_FALSE_ALARMS
                        and not climb.best.form.sampled
                        and progress.spent < 1
                    ):
                        continue
                    break
            if is_last or progress.is_refuted:
                break
        progress.work_by_plainness[climb.best.form.is_plain] += progress.work - work
        if not climb.history:
            climb.score = NO_VALUE
        if climb.score > NO_VALUE:
            progress.add_peak(Peak(climb.best, climb.score, climb.ratio))
            progress.add_rungs(climb.best, climb.sure_ratio, climb.sizes)

    def _is_worth_more(self, climb: Climb, share_taken: float) -> bool:
        """Whether, at its recent pace, the climb may soon matter."""
        is_late = self._progress.spent >= 1
        if climb.ratio >= self._effort.stop_at_ratio or (
            is_late and (self._effort.seconds or not climb.rounds)
        ):
            return False
        if climb.rounds:
            recent = min(2, max(1, len(climb.history) - 1))
            return len(climb.history) < climb.rounds and climb.gain(recent) > _GAIN_AT_A_RUNG
        if climb.score < NO_RATIO / 1.25:
            next_tier = NOT_ADMITTED if climb.score <= NOT_ADMITTED else NO_RATIO
            return climb.gain(3) * 30 > next_tier - climb.score and climb.gain(3) > 1e-6
        behind = self._progress.best_score - climb.score
        if behind > 1e-3:
            return climb.gain(3) * 12 > behind and share_taken < _SHARE_OF_ONE_CLIMB
        # The leader is followed further, and most of all when it is about to cross 1.
        least_gain = min(3e-4, max(1e-7, abs(climb.score) / 30))
        return climb.gain(5) > least_gain * (1 if share_taken < _SHARE_OF_ONE_CLIMB else 30)

    def _float_error(self, climb: Climb) -> float | None:
        """None if the climb's best case is as close as the floats say; otherwise about how wrong they are."""
        form, violated = climb.best.form, climb.violated
        if form.sampled and (not violated or len(self._found.suspicions) >= _MOST_SUSPICIONS):
            return math.nan if violated else None
        is_steady = form.sampled or climb.is_steady()
        if not form.is_small or Measure in form.space.problem.forms:
            if not violated:
                return None if is_steady else math.nan
            # Violations that a tremor undoes are artefacts, and only a few are worth the judge's time.
            if not is_steady and self._shaky >= _MOST_SHAKY:
                return abs(climb.excess)
            self._shaky += not is_steady
        trial = self._progress.judge_genes(climb.best)
        if trial is None:
            if violated:
                self._note_too_large(climb.best)
            return math.nan
        found = trial.finding
        if found.status == "refuted" or (not violated and _as_promised(found, climb.ratio)):
            return None
        if found.status == "undecided":
            if is_steady and not violated:
                return None
            self._tally.undecided += 1
            # Where extreme numbers make a run chaotic, floats are noise and speak against nothing.
            is_noise = not is_steady and form.layout.wildness(climb.best.genes[:, None])[0] > _WILD
            if violated and not is_noise and _leaves_room(found, climb):
                self._progress.doubt(trial)
        return abs(climb.excess - reals.to_float(found.lhs - found.rhs))

    def _note_too_large(self, candidate: Candidate) -> None:
        self._progress.too_large.append(candidate)
        with suppress(TooLargeError, ArithmeticError):
            case = self._tools.examiner.case_of(candidate)
            unjudged = Judgement(case, "undecided", "it is too large for exact arithmetic")
            self._progress.doubt(Trial(candidate.form.space, unjudged, candidate))

    def _look_at_oddities(self, climb: Climb, latest: Round) -> None:
        """Floats cannot tell an undefined value from an overflow, or a tie from a tiny excess."""
        progress, rng, form, scores = self._progress, self._tools.rng, climb.best.form, latest.scores

        def candidate(column: int | np.integer) -> Candidate:
            return Candidate(form, latest.genes[:, column].copy())

        if (len(progress.ties) < _SPOT_CHECKS or rng.random() < 0.01) and scores.tied.any() and form.is_small:
            progress.ties = [
                *progress.ties[1 - _SPOT_CHECKS :],
                candidate(rng.choice(np.flatnonzero(scores.tied))),
            ]
        if self._roomy is None and len(roomy := np.flatnonzero(scores.decided & (scores.score < -0.7))):
            self._roomy = candidate(roomy[scores.score[roomy].argmax()])
        if len(columns := np.flatnonzero(scores.missing | scores.blind)):
            progress.blind_spots = [*progress.blind_spots[1 - _BLIND_SPOTS :], candidate(rng.choice(columns))]
        if self._found.undefined or not len(columns := np.flatnonzero(scores.missing)):
            return
        # The tamest is the least likely to be an overflow.
        wildness = np.abs(np.frexp(latest.genes[:, columns])[1]).max(axis=0, initial=0)
        self._missing_seen += 1
        is_due = self._missing_seen.bit_count() == 1
        if is_due or wildness.min() < self._tamest_missing:
            self._tamest_missing = min(self._tamest_missing, wildness.min())
            column = rng.choice(columns) if is_due and self._missing_seen > 1 else columns[wildness.argmin()]
            if form.is_small or self._large_missing < _MOST_LARGE_MISSING:
                self._large_missing += not form.is_small
                # A value that is missing shows at once. More digits would only go into ties.
                progress.keep(trial := progress.judge_genes(candidate(column), levels=2))
                progress.settle(trial, candidate(column))

    def _judge_closest(self) -> None:
        progress, found, earlier = self._progress, self._found, self._found.closest
        found.closest = []
        for peak in (peak for peak in progress.peaks if peak.score > NOT_ADMITTED):
            if trial := progress.judge_genes(peak.candidate):
                found.closest.append(trial)
                if trial.finding.sampled and _is_unbounded(trial):
                    progress.doubt(trial)
                if _as_promised(trial.finding, peak.ratio) or trial.finding.sampled:
                    break
        found.closest += earlier
        is_decided = any(trial.status == "holds" for trial in found.closest)
        for candidate in (*progress.ties, *([self._roomy] if self._roomy and not is_decided else [])):
            if not found.refutation and (trial := progress.judge_genes(candidate)):
                found.closest.append(trial)
                if trial.space.problem.claim.relation == "<":
                    progress.doubt(trial)


def _as_promised(found: Finding, ratio: float) -> bool:
    falls_short = (found.ratio or 0) < ratio - 1e-4 * abs(ratio) and not found.sampled
    return found.status in ("holds", "refuted") and not falls_short


def _leaves_room(found: Finding, climb: Climb) -> bool:
    """Whether exact arithmetic has failed to show that the excess on floats is an artefact."""
    with ctx.workprec(PRECISIONS[0]):
        # With a ratio above 1, the floats put the left side alone above the excess.
        is_left_enough = isinstance(found.rhs, reals.Missing) and climb.ratio > 1
        gap = reals.absolute(found.lhs if is_left_enough else found.lhs - found.rhs)
        is_smaller = reals.less(gap, reals.rational(min(climb.excess / 2, 1e300)))
    return not (found.sampled or reals.is_true(is_smaller))


def _is_unbounded(trial: Trial) -> bool:
    """Whether the samples set no limit to the excess. Of a worst case they never do, as the result says."""
    with ctx.workprec(PRECISIONS[0]):
        is_bounded = reals.is_true(reals.less(trial.finding.lhs - trial.finding.rhs, reals.INFINITY))
    return not is_bounded and Worst not in trial.space.problem.forms
