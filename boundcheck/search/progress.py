"""How one search stands: its effort, its best cases, and what the judge has said. The moves read it."""

import math
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from operator import attrgetter

from boundcheck.errors import TooLargeError
from boundcheck.kernel.sorts import Case
from boundcheck.search.examiner import LEVELS, Trial, worthwhile_levels
from boundcheck.search.forms import Candidate
from boundcheck.search.rungs import LADDERED, Ladder, Rung, ladder_of, sizes_of
from boundcheck.search.score import NO_RATIO
from boundcheck.search.space import Space
from boundcheck.search.tally import is_telling
from boundcheck.search.tools import Tools
from boundcheck.threads import stop_if_abandoned

_ELITES, _FEWEST_PARTS = 8, 2
_SHARE_OF_THE_MAIN_SEARCH, _NEARLY = 0.8, 0.99


@dataclass(frozen=True)
class Effort:
    """A fixed amount of counted work, or else a time."""

    work: float = math.inf
    seconds: float | None = None
    clock: Callable[[], float] = time.monotonic
    stop_at_refutation: bool = True
    stop_at_ratio: float = math.inf
    without: frozenset[str] = frozenset()
    """Moves and passes to leave out, to measure what they gain."""
    is_settled: Callable[[float], bool] | None = None
    """Asked between climbs, with the work done so far. True ends the search early."""
    deadline: float = math.inf
    """On the clock. Every part of a check ends by then, whatever work it was given."""

    def begun(self) -> "Effort":
        """Starts a budget's clock, and keeps some of it back for simplifying and explaining."""
        if not self.seconds or self.deadline < math.inf:
            return self
        deadline = self.clock() + self.seconds
        return replace(self, seconds=self.seconds * _SHARE_OF_THE_MAIN_SEARCH, deadline=deadline)

    def is_late(self) -> bool:
        stop_if_abandoned()
        return self.deadline < math.inf and self.clock() >= self.deadline


@dataclass(frozen=True)
class Peak:
    """Where a climb ended."""

    candidate: Candidate
    score: float
    ratio: float

    @property
    def merit(self) -> float:
        """Of two cases that come equally close, the smaller is easier to read and to judge."""
        form = self.candidate.form
        return self.score - 2e-5 * math.log(form.outcomes * (1 + len(form.layout))) - 0.05 * form.sampled


@dataclass
class Findings:
    refutation: Trial | None = None
    suspicions: list[Trial] = field(default_factory=list)
    undefined: Trial | None = None
    unsettled: list[Trial] = field(default_factory=list)
    """Cases that may well break the claim, and that the judge could not decide."""
    closest: list[Trial] = field(default_factory=list)
    """The closest cases, and those that only exact arithmetic could try."""
    solved_for: list[Trial] = field(default_factory=list)
    """Refutations that a worst-case program gave."""
    unread: str = ""
    """The part of the claim that kept its worst case from being solved for."""
    ladders: list[Ladder] = field(default_factory=list)
    """One for each size that the claim leaves free."""


@dataclass
class Progress:
    spaces: Sequence[Space]
    tools: Tools
    effort: Effort
    known: Sequence[Case] = ()
    found: Findings = field(default_factory=Findings)
    peaks: list[Peak] = field(default_factory=list)
    """The best of different forms, the very best first."""
    ties: list[Candidate] = field(default_factory=list)
    blind_spots: list[Candidate] = field(default_factory=list)
    """Cases on which floats cannot tell."""
    work_by_plainness: dict[bool, float] = field(default_factory=lambda: {True: 0.0, False: 0.0})
    best_at: defaultdict[str, dict[int, Rung]] = field(default_factory=lambda: defaultdict(dict))
    """For each kind of size, the best case at each of its values."""
    climbed: defaultdict[str, set[int]] = field(default_factory=lambda: defaultdict(set))
    """The values that a ladder has stopped at."""
    solved_at: dict[int, float] = field(default_factory=dict)
    """For each number of steps, the best ratio that a worst-case program gave."""
    put_off: list[Callable[[], None]] = field(default_factory=list)
    """Worst-case programs that are worth their price only if no ladder refutes the claim."""
    too_large: list[Candidate] = field(default_factory=list)
    """Cases that break the claim on floats, and are past a limit of exact arithmetic."""
    fresh_climbs: int = 0
    is_blind: bool = False
    """Whether floats cannot tell on a whole stretch of a range."""

    def __post_init__(self) -> None:
        self._began, self._work_before = self.effort.clock(), self.tools.meter.spent

    @property
    def work(self) -> float:
        return self.tools.meter.spent - self._work_before

    @property
    def spent(self) -> float:
        """The share of the effort that is used up."""
        effort = self.effort
        share = (effort.clock() - self._began) / effort.seconds if effort.seconds else self.work / effort.work
        return share + 1 if self.tools.meter.is_late() else share

    @contextmanager
    def on_top_of_the_effort(self) -> Iterator[None]:
        """The work done inside takes none from the other moves."""
        before = self.tools.meter.spent
        try:
            yield
        finally:
            self._work_before += self.tools.meter.spent - before

    @property
    def is_refuted(self) -> bool:
        return self.found.refutation is not None and self.effort.stop_at_refutation

    @property
    def best_score(self) -> float:
        return self.peaks[0].score if self.peaks else NO_RATIO

    @property
    def is_tight(self) -> bool:
        return abs(self.best_score) < 0.01

    def add_peak(self, peak: Peak) -> None:
        # Cases that only pad a better one with idle parts would crowd out the different ones. So each
        # score keeps its smallest case and its latest.
        by_score: dict[float, list[Peak]] = {}
        for each in [*self.peaks, peak]:
            by_score.setdefault(round(each.score, 3), []).append(each)
        merit = attrgetter("merit")
        kept = {id(each): each for tied in by_score.values() for each in (max(tied, key=merit), tied[-1])}
        self.peaks = sorted(kept.values(), key=merit, reverse=True)[:_ELITES]

    def add_rungs(self, candidate: Candidate, ratio: float, sizes: Mapping[str, int]) -> None:
        for of, size in sizes.items():
            known = self.best_at[of].get(size)
            if 0 < ratio < math.inf and not (known and known.ratio >= ratio):
                self.best_at[of][size] = Rung(size, ratio, not candidate.form.sampled, candidate=candidate)

    @property
    def free_sizes(self) -> list[str]:
        """The kinds of size that have more than one value."""
        sizes = self.spaces[0].sizes
        return [of for of in LADDERED if of in sizes and sizes[of].low < sizes[of].most]

    def ladder(self, of: str) -> Ladder:
        codec, solved = self.spaces[0].sizes[of], self.solved_at if of == "steps" else {}
        return ladder_of(codec.name, of, self.best_at[of], self.climbed[of] | {*sizes_of(codec)}, solved)

    def ladders_of_parts(self) -> Iterator[Ladder]:
        """Of the values of each unknown law, and the corners of each set."""
        tops = {of: max(each.ratio for each in best.values()) for of, best in self.best_at.items() if best}
        for of in (of for of in tops if of not in self.spaces[0].sizes and self.climbed[of]):
            # Where a ball has done better than every hull, more corners would at most catch up with it.
            if tops[of] >= _NEARLY * max(tops.values()):
                yield ladder_of(f"len({of})", of, self.best_at[of], self.climbed[of] | {_FEWEST_PARTS}, {})

    def judge_genes(self, candidate: Candidate, levels: int = LEVELS) -> Trial | None:
        trial = self.tools.examiner.trial(candidate, levels)
        return trial and self._noted(trial)

    def judge_case(self, space: Space, case: Case, levels: int = LEVELS) -> Trial | None:
        """Any exact case, of any size. None if it is past a limit."""
        try:
            found = self.tools.examiner.finding(space.problem, case, levels=levels, is_optional=True)
            return self._noted(Trial(space, found))
        except TooLargeError as error:
            self.tools.scorer.tally.skip(error)
            return None

    def _noted(self, trial: Trial) -> Trial:
        found = self.found
        if trial.status == "refuted":
            found.refutation = found.refutation or trial
        elif trial.status == "suspect":
            found.suspicions.append(trial)
        elif trial.status == "undefined":
            found.undefined = found.undefined or trial
        return trial

    def keep(self, trial: Trial | None) -> None:
        """As evidence for the claim, if it is any."""
        if trial and trial.status == "holds":
            self.found.closest.append(trial)
            self.tools.scorer.tally.add_judged(trial.space, trial.case, is_telling(trial.finding))

    def settle(self, trial: Trial | None, candidate: Candidate) -> None:
        """Counts a case that floats could not decide, if the judge has found that it holds."""
        scorer = self.tools.scorer
        if (
            trial
            and trial.status == "holds"
            and (alone := scorer.round(candidate.form, candidate.genes[:, None], count=False))
        ):
            scorer.tally.settle(candidate.form, alone.effective)

    def doubt(self, trial: Trial) -> None:
        """Floats speak against this case: unless the judge has settled it, the verdict must say so."""
        if trial.status == "undecided" and not self._holds_regardless(trial):
            self.found.unsettled.append(trial)

    def _holds_regardless(self, trial: Trial) -> bool:
        """Where only an assumption is undecided, the two sides may still be in order."""
        problem = trial.space.problem
        if not problem.assumptions or trial.finding.sampled:
            return False
        try:
            bare, levels = replace(problem, assumptions=()), worthwhile_levels(trial.case)
            return self.tools.examiner.finding(bare, trial.case, levels=levels).status == "holds"
        except TooLargeError:
            return False
