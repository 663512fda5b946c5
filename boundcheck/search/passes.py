"""Every pass that makes a counterexample simpler. Only a case that the judge finds refuting is kept."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import partial

import numpy as np
from flint import ctx

from boundcheck.errors import TooLargeError
from boundcheck.kernel.judge import PRECISIONS
from boundcheck.kernel.membership import with_constants
from boundcheck.kernel.sorts import Case, Root, sort_fault
from boundcheck.search.climb import Climb
from boundcheck.search.codecs.base import Path, near
from boundcheck.search.engine import Search
from boundcheck.search.examiner import Trial
from boundcheck.search.forms import Candidate
from boundcheck.search.landing import landed
from boundcheck.search.plainness import (
    PLAIN_HEIGHT,
    height,
    on_plain_grid,
    rounder_candidates,
    simpler_numbers,
)
from boundcheck.search.progress import Effort
from boundcheck.search.score import score_batch
from boundcheck.search.space import Space
from boundcheck.search.tools import Tools
from boundcheck.solvers.batch import batch_of
from boundcheck.solvers.floats import FloatOptions, mergeable_runs
from boundcheck.solvers.work import Price

_EFFORT_OF_DESCENDING, _EFFORT_OF_A_SMALLER_SEARCH, _EFFORT_OF_EXACT_PASSES = 900_000, 350_000, 700_000
_NARROW_RATIO, _EFFORT_WHEN_NARROW = 1.005, 100_000


class Simplifier:
    """The simplest counterexample so far, and the two ways to try another: by a climb, or as it stands."""

    def __init__(self, spaces: Sequence[Space], tools: Tools, best: Trial, without: frozenset[str]) -> None:
        self.spaces, self.tools, self.best, self.without = spaces, tools, best, without
        self.limit = math.inf
        self._price_of_a_copy = Price.EXACT_NUMBER * len(_numbers(best.space, best.case))
        self._floats_see_it = self._looks_violated(best.case)

    @property
    def candidate(self) -> Candidate:
        return self.best.candidate or self.tools.forms.from_case(self.best.space, self.best.case)

    @property
    def has_time(self) -> bool:
        return self.tools.meter.spent < self.limit and not self.tools.meter.is_late()

    def allow(self, work: float) -> None:
        self.limit = self.tools.meter.spent + work

    def refuting(self, candidate: Candidate) -> Trial | None:
        trial = self.tools.examiner.trial(candidate)
        return trial if trial and trial.status == "refuted" else None

    def climbed(self, climbs: Iterable[Climb]) -> Trial | None:
        for climb in climbs:
            while self.has_time and not climb.violated and climb.step(stop_at_violation=True):
                if climb.gain(3) * 15 < -climb.score or climb.gain(3) < 1e-9 or len(climb.history) > 25:
                    break
            if climb.violated and (trial := self.refuting(climb.best)):
                return trial
            if not self.has_time:
                break
        return None

    def accepts(self, case: Case) -> bool:
        """Tries it with the tightest class constants, and as it is."""
        space, examiner = self.best.space, self.tools.examiner
        unknowns, case = space.problem.unknowns, space.conformed(case)
        if not self.has_time:
            return False
        self.tools.meter.spend(self._price_of_a_copy)
        if sort_fault(unknowns, case):
            return False
        options = [case]
        if space.losses and any(case[name] != self.best.case[name] for name in space.losses.decides):
            self.tools.meter.spend(Price.JUDGEMENT)
            with ctx.workprec(PRECISIONS[0]):
                tight = with_constants(
                    unknowns, {name: case[name] for name in case if name not in space.losses.constants}
                )
            options = [{**case, **tight}, case] if {**case, **tight} != case else options
        equations = [each for each in space.solved if each.side == "exactly"]
        for option in options:
            try:
                option = landed(space, option, examiner.oracles, bounds=equations)
                if _size(space, option) >= _size(space, self.best.case):
                    continue
                # Floats screen the cases, unless the excess is too small for them to see.
                if self._floats_see_it and not self._looks_violated(option):
                    continue
                found = examiner.finding(space.problem, option, levels=2)
            except (TooLargeError, ArithmeticError):
                continue
            if found.status == "refuted":
                self.best = Trial(space, found)
                return True
        return False

    def _looks_violated(self, case: Case) -> bool:
        space = self.best.space
        options = FloatOptions(merged=mergeable_runs(space.problem), memo=self.tools.examiner.oracles.returns)
        try:
            scores = score_batch(space, batch_of(space.problem, case), options)
        except TooLargeError:
            return False
        self.tools.meter.spend(Price.ROUND + scores.work)
        return bool(scores.violated.item())


def _numbers(space: Space, case: Case) -> list[tuple[Path, Fraction | Root]]:
    return [each for codec in space.codecs.values() for each in codec.numbers(case).items()]


def _tallest(trial: Trial) -> int:
    numbers = (near(number) for _, number in _numbers(trial.space, trial.case))
    return max((max(abs(each.numerator), each.denominator) for each in numbers), default=0)


def _size(space: Space, case: Case) -> tuple[int, float, list[bool]]:
    # A scale of 1 is not written, so it trades places with 0 as the simplest.
    numbers = [
        1 - number if path[-1:] == ("scale",) and number in (0, 1) else number
        for path, number in ((path, near(number)) for path, number in _numbers(space, case))
    ]
    tall = sum(max(abs(number.numerator), number.denominator) > PLAIN_HEIGHT for number in numbers)
    heights = math.fsum(math.log(1 + height(number)) for number in numbers)
    return len(numbers), 5 * tall + heights, [number < 0 for number in numbers]


def _descend(simplifier: Simplifier, work: float = _EFFORT_OF_DESCENDING) -> None:
    tools = simplifier.tools
    simplifier.allow(work)
    while True:
        start = simplifier.candidate
        space, salt = start.form.space, start.form.salt
        options = (tools.forms.candidate(space, draft, is_known=True) for draft in space.smaller(start.draft))
        smaller = [option for option in options if option.form.salt != salt]
        if not start.form.is_small:
            smaller.sort(key=lambda option: option.form.outcomes)
        found = simplifier.climbed(Climb(tools, option, keep) for keep in (1, 0.4) for option in smaller)
        if found is None:
            return
        simplifier.best = found


def _search_below(simplifier: Simplifier) -> None:
    for lowered in ("dimension", "losses", "steps"):
        best = simplifier.best
        sizes = {
            of: best.space.sizes[of] for of in ("dimension", "losses", "steps") if of in best.space.sizes
        }
        most = {codec.name: best.space.size(best.case, of) - (of == lowered) for of, codec in sizes.items()}
        if (
            simplifier.tools.meter.is_late()
            or lowered not in sizes
            or most[sizes[lowered].name] < sizes[lowered].low
        ):
            continue
        spaces = [Space(space.problem, space.freedom.pinned, most) for space in simplifier.spaces]
        effort = Effort(_EFFORT_OF_A_SMALLER_SEARCH, without=simplifier.without)
        if found := Search(spaces, simplifier.tools, effort, [best.case]).refutation():
            simplifier.best = found
            _descend(simplifier, _EFFORT_OF_DESCENDING / 3)


def _rounded(simplifier: Simplifier, trial: Trial) -> Trial:
    start = trial.candidate or simplifier.candidate
    rounder = rounder_candidates(simplifier.tools, start, lambda scores: scores.violated)
    return next(filter(None, map(simplifier.refuting, reversed(rounder[-6:]))), trial)


def _round_together(simplifier: Simplifier) -> None:
    simplifier.best = _rounded(simplifier, simplifier.best)


def _climb_on_a_grid(simplifier: Simplifier) -> None:
    start, tools = simplifier.candidate, simplifier.tools
    if _tallest(simplifier.best) > PLAIN_HEIGHT and len(start.form.layout):
        snap = partial(on_plain_grid, start.form.layout)
        start = Candidate(start.form, snap(start.genes[:, None])[:, 0])
        simplifier.allow(_EFFORT_OF_DESCENDING / 2)
        if found := simplifier.climbed(iter(lambda: Climb(tools, start, keep=0.8, snap=snap), None)):
            simplifier.best = min(simplifier.best, _rounded(simplifier, found), key=_tallest)


def _delete(simplifier: Simplifier) -> None:
    while any(map(simplifier.accepts, simplifier.best.space.smaller(simplifier.best.case))):
        pass


def _round_each(simplifier: Simplifier) -> None:
    for codec in simplifier.best.space.codecs.values():
        case, numbers = simplifier.best.case, codec.numbers(simplifier.best.case)
        for path in [*numbers]:
            if case is not simplifier.best.case:
                case, numbers = simplifier.best.case, codec.numbers(simplifier.best.case)
            if simplifier.has_time and (number := numbers.get(path)) is not None:
                options = (
                    each
                    for plain in simpler_numbers(near(number))
                    for each in codec.roundings(case, path, plain)
                )
                any(map(simplifier.accepts, options))


@dataclass(frozen=True)
class Pass:
    name: str
    why: str
    apply: Callable[[Simplifier], None]
    climbs: bool = True
    """Such a pass runs once. The others keep to the case at hand, and are repeated until none gains."""
    is_frugal: bool = False
    """Whether it is worth running while each judgement takes a second or more."""


PASSES = (
    Pass(
        "descend",
        "With a part gone, the other numbers must move to break the bound again.",
        _descend,
        is_frugal=True,
    ),
    Pass(
        "search below",
        "A smaller counterexample may be of another nature, with no path to it.",
        _search_below,
    ),
    Pass(
        "round together",
        "One number can often be rounded only if others move.",
        _round_together,
        is_frugal=True,
    ),
    Pass("grid", "Rounding gets stuck. This rounds all, and climbs back over the bound.", _climb_on_a_grid),
    Pass("delete", "An example has idle parts, and floats may not see its excess.", _delete, climbs=False),
    Pass("round each", "Thirds and tenths are plain, and genes are binary.", _round_each, climbs=False),
)


@np.errstate(all="ignore")
def simplest(
    spaces: Sequence[Space],
    tools: Tools,
    trial: Trial,
    may_climb: bool,
    without: frozenset[str] = frozenset(),
    work: float = _EFFORT_OF_EXACT_PASSES,
) -> Trial:
    simplifier, passes = (
        Simplifier(spaces, tools, trial, without),
        [each for each in PASSES if each.name not in without],
    )
    for each in passes:
        if tools.meter.is_late():
            return simplifier.best
        if each.climbs and may_climb and (each.is_frugal or not simplifier.best.is_dear):
            each.apply(simplifier)
    simplifier = Simplifier(spaces, tools, simplifier.best, without)
    simplifier.allow(work)
    before = None
    while simplifier.best is not before and not tools.meter.is_late():
        before = simplifier.best
        for each in passes:
            if not each.climbs:
                each.apply(simplifier)
    return simplifier.best


@np.errstate(all="ignore")
def simplest_of_solved(
    spaces: Sequence[Space], tools: Tools, trials: Sequence[Trial], effort: Effort
) -> Trial:
    """A loss made of planes gives way to any counterexample that the other moves find."""
    without = effort.without | {"worst case"}
    # So near the worst case, climbs seldom arrive, and the program has left few digits to spare.
    is_narrow = all(1 < (each.finding.ratio or 0) < _NARROW_RATIO for each in trials)
    work = _EFFORT_WHEN_NARROW if is_narrow else min(effort.work, _EFFORT_OF_DESCENDING)
    plain = Search(spaces, tools, Effort(work, without=without)).refutation()
    if plain or not is_narrow:
        return simplest(spaces, tools, plain or trials[0], True, without)
    return simplest(spaces, tools, trials[0], False, without, _EFFORT_WHEN_NARROW / 2)


def deepest(tools: Tools, trial: Trial, rounds: int = 8) -> Trial:
    """The same form, climbed a little further: the worst case, to keep beside the simplest."""
    if trial.is_dear:
        return trial
    climb = Climb(tools, trial.candidate or tools.forms.from_case(trial.space, trial.case), keep=1)
    for _ in range(rounds):
        if tools.meter.is_late():
            return trial
        climb.step()
    deeper = tools.examiner.trial(climb.best) if climb.violated else None
    return deeper if deeper and deeper.status == "refuted" else trial


def plainest(tools: Tools, trial: Trial) -> Trial | None:
    """A case that comes as close as this one, in rounder numbers."""
    if tools.meter.is_late() or not (trial.candidate and trial.candidate.form.is_small):
        return None
    rounder = rounder_candidates(
        tools, trial.candidate, lambda scores: scores.score >= scores.score[0] - 1e-12, 3
    )
    return tools.examiner.trial(rounder[-1]) if rounder else None
