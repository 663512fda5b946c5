"""The move: solve for the worst case of small outlines, climb around the best, and hand it to the judge."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial

from boundcheck.errors import TooLargeError
from boundcheck.kernel.expressions import Basic, Independent
from boundcheck.kernel.gram.model import NoReadingError
from boundcheck.kernel.sorts import Case, sort_fault
from boundcheck.search import fresh
from boundcheck.search.climb import Climb
from boundcheck.search.examiner import Trial
from boundcheck.search.landing import landed
from boundcheck.search.progress import Progress
from boundcheck.search.rungs import may_reach_the_bound, size_past_the_bound
from boundcheck.search.space import Space
from boundcheck.search.worst_case import outlines, witness
from boundcheck.search.worst_case.optimum import Optimum, most_vectors, price_of, worst
from boundcheck.search.worst_case.outlines import Outline
from boundcheck.search.worst_case.program import GramProgram
from boundcheck.search.worst_case.readable import unreadable_part
from boundcheck.search.worst_case.reading import read
from boundcheck.search.worst_case.symbols import KnobbedModel, KnobKind, OutsideError
from boundcheck.solvers.work import Meter, Price

MOST_VECTORS, _DEAR_VECTORS = 40, 28
"""A solve takes about a second with the fewer, and ten or more with the most."""
_WORK_OF_PLAIN_KINDS, _SHARE, _WORK_OF_A_SECOND = 60_000, 0.3, 10**6
_MOST_WORK_OF_A_READING, _MOST_OUTCOMES = 1_000_000, 256
_TIE, _NEAR_A_TIE, _FRESH = 1e-5, 0.99, 4
_FACTORS = tuple(map(Fraction, ("4", "2", "1.4", "1.15", "1.05", "1.02", "1.005")))
_FAILURES = (OutsideError, TooLargeError, ArithmeticError, ValueError)


@dataclass(frozen=True)
class Solved:
    outline: Outline
    numbers: Case
    optimum: Optimum

    @property
    def value(self) -> float:
        return self.optimum.value

    @property
    def merit(self) -> float:
        """Sides that are merely equal, as two zeros are, come after any ratio."""
        return self.value - (self.optimum.by_excess and self.value <= 1 + _TIE)


def _has_points(space: Space) -> bool:
    return any(part.type is Basic.POINT for part in space.problem.parts)


def worst_cases(progress: Progress) -> Iterator[Climb | None]:
    spaces = [each for each in progress.spaces if _has_points(each) and not each.freedom.pinned]
    if not spaces or any(space.freedom.most for space in spaces):
        return
    # A counterexample of the plain kinds is easier to check, and most are found at once.
    while progress.work < _WORK_OF_PLAIN_KINDS and progress.spent < 0.2:
        yield None
    effort = progress.effort
    work = effort.seconds * _WORK_OF_A_SECOND if effort.seconds else effort.work
    beginnings = [outline for space in spaces for outline in outlines.beginnings(space)]
    for outline in beginnings:
        space = outline.space
        if not progress.is_refuted and effort.stop_at_refutation:
            try:
                if part := unreadable_part(space.problem):
                    raise NoReadingError(part)
                with progress.on_top_of_the_effort():
                    starts = list(WorstCaseSearch(progress, space, _SHARE * work / len(spaces)).run(outline))
            except NoReadingError as error:
                progress.found.unread = str(error)
                continue
            for case in starts:
                if not progress.is_refuted:
                    yield Climb(progress.tools, progress.tools.forms.from_case(space, case), keep=1)


def dear_programs(progress: Progress) -> Iterator[Climb]:
    for lengthen in progress.put_off:
        with suppress(NoReadingError):
            lengthen()
    yield from ()


class WorstCaseSearch:
    def __init__(self, progress: Progress, space: Space, work: float) -> None:
        self._progress, self._space, self._meter = progress, space, progress.tools.meter
        self._oracles, self._work = progress.tools.examiner.oracles, work
        self._limit = self._meter.spent + work
        self._utmost = work / _SHARE if progress.effort.seconds else math.inf
        """For the least sizes that the claim allows, which are always worth solving."""
        self._seen: set[Outline] = set()
        self._knobs: dict[Outline, list[KnobKind]] = {}
        self._too_large: list[Outline] = []
        self._noise = _TIE
        """An excess up to this is taken for the solver's error."""
        self._is_firm = False
        self.best: Solved | None = None

    @property
    def _is_over(self) -> bool:
        is_late = bool(self._progress.effort.seconds) and self._progress.spent >= 1
        return self._progress.is_refuted or self._meter.spent >= self._limit or is_late

    @property
    def _rival(self) -> float:
        """The best ratio of the other moves."""
        return max([0.0, *(peak.ratio for peak in self._progress.peaks[:1])])

    def run(self, plainest: Outline) -> Iterator[Case]:
        """Yields the cases from which a climb should go on."""
        self._try(plainest, is_asked_for=True)
        if self._too_large:
            self._progress.found.unread = "runs of this length"
        for outline in self._starts(plainest):
            self._try(outline, keeps_ties=True)
            if self._is_over or self._meter.spent > self._limit - self._work / 2:
                break
        self._climb(plainest)
        if self.best and self.best.merit >= _NEAR_A_TIE:
            self._limit = self._meter.spent + self._work / 4
            for outline in outlines.uneven(plainest.resized(plainest.steps + 1, plainest.examples)):
                self._try(outline)
        self._lengthen()
        if self._progress.is_refuted:
            return
        best = self.best
        if best and not best.optimum.by_excess and min(best.value, 1) > 1.001 * self._rival:
            case, trial = self._judged_case(best, min(best.value, 1) * (1 - 2e-4))
            self._progress.keep(trial)
            # A climb would end at a tie, which is slow to judge on planes and can show nothing new.
            if case and not (trial and trial.status == "holds") and best.value < _NEAR_A_TIE:
                yield case
        if self._too_large and not (best and best.merit >= _NEAR_A_TIE):
            yield from self._of_one_sequence(self._too_large[0])

    def _starts(self, plainest: Outline) -> Iterator[Outline]:
        progress, space = self._progress, self._space
        longer = plainest.resized(plainest.steps + 1, plainest.examples)
        yield longer
        # A bound that is met exactly for short steps gives no slope toward long ones.
        nearby = [each for each in outlines.neighbours(longer, (), _FACTORS[0]) if each != longer]
        yield from nearby[:1]
        # A seed of its own leaves the rest of the search as it would be without this move.
        seed = int(progress.tools.rng.spawn(1)[0].integers(2**32))
        candidates = [peak.candidate for peak in progress.peaks[:1] if peak.candidate.form.space is space]
        if any(each != longer for each in (*nearby, *outlines.larger(longer))):
            self._meter.spend(Price.FRESH_CASE * (_FRESH + 4))
            candidates += fresh.generate(fresh.candidates([space], progress.tools.forms), _FRESH, seed)[1:]
        for candidate in candidates:
            with suppress(*_FAILURES):
                outline = outlines.like(plainest, candidate.case())
                yield outline.resized(min(outline.steps, longer.steps), outline.examples)

    def _climb(self, start: Outline) -> None:
        for factor in _FACTORS:
            while not self._is_over:
                outline = self.best.outline if self.best else start
                options = [*outlines.neighbours(outline, self._knobs.get(outline, ()), factor)]
                options[2:2] = outlines.larger(outline)
                if self.best and self.best.optimum.has_branches and outline.branch < 3:
                    options.insert(0, replace(outline, branch=outline.branch + 1))
                if not any(self._try(option) for option in options if not self._is_over):
                    break

    def _lengthen(self, may_be_dear: bool = False) -> None:
        """Doubles the run, past the share of work and an unlisted limit, while that may break the bound."""
        progress, codec = self._progress, self._space.sizes.get("steps")
        while codec and self.best and not (progress.effort.seconds and progress.spent >= 1):
            outline, top = self.best.outline, min(codec.limit, MOST_VECTORS)
            scores = {steps: math.log(ratio) for steps, ratio in progress.solved_at.items()}
            if not may_reach_the_bound(scores, top):
                return
            steps = min(2 * outline.steps, top)
            if self._vectors_at(steps) > _DEAR_VECTORS:
                steps = min(steps, max(size_past_the_bound(scores), outline.steps + 1))
                if not may_be_dear and self._vectors_at(steps) > _DEAR_VECTORS:
                    progress.put_off.append(partial(self._lengthen, may_be_dear=True))
                    return
            # A program that was too dear for the share is worth its price now.
            self._seen.discard(longer := replace(outline, steps=steps))
            if not self._try(longer, is_asked_for=True):
                return

    def _vectors_at(self, steps: int) -> float:
        """A few belong to no step."""
        assert self.best is not None
        return 3 + (int(self.best.optimum.program.order) - 3) * steps / max(self.best.outline.steps, 1)

    def _try(self, outline: Outline, is_asked_for: bool = False, keeps_ties: bool = False) -> bool:
        """Whether it is the new best."""
        if outline in self._seen or self._progress.is_refuted:
            return False
        self._seen.add(outline)
        try:
            found = self.solved(outline, self._utmost if is_asked_for else self._limit - self._meter.spent)
        except TooLargeError:
            self._too_large.append(outline)
            return False
        except _FAILURES:
            return False
        if not found:
            return False
        best, noise = self.best, self._noise
        needed = -_TIE if keeps_ties else _TIE * abs(best.merit if best else 0)
        is_best = not best or found.merit >= best.merit + needed
        if is_best and found.value > 1 + noise:
            self._refute(found)
        if found.value > 1 + _TIE and not self._progress.is_refuted and found.optimum.has_drifted:
            # The climb over outlines finds the solver's errors too, and one must not hide a true excess.
            self._noise = noise
            return is_best and not self._is_firm and self._starts_afresh(found)
        if not found.optimum.by_excess and 0 < found.value < math.inf:
            solved_at = self._progress.solved_at
            solved_at[outline.steps] = max(found.value, solved_at.get(outline.steps, 0))
        self.best = found if is_best else best
        return is_best

    def _starts_afresh(self, found: Solved) -> bool:
        """With its points held near the origin from now on, unless that is no better."""
        firm = worst(found.optimum.program, self._meter, found.outline.branch, is_firm=True)
        if not firm or (firm.value > 1 + _TIE and firm.has_drifted):
            return False
        if firm.value > 1 + _TIE:
            self.best = replace(found, optimum=firm)
            self._progress.solved_at[found.outline.steps] = firm.value
            self._refute(self.best)
            return True
        self.best, self._is_firm, self._noise = replace(found, optimum=firm), True, _TIE
        self._seen.clear()
        self._progress.solved_at.clear()
        return True

    def solved(self, outline: Outline, work: float, one_sequence: int | None = None) -> Solved | None:
        problem, spare = self._space.problem, outlines.spare_of(self._space)
        self._meter.spend(Price.OUTLINE)
        numbers = outlines.numbers_of(outline, self._oracles)
        given, outline = outline, outlines.settled(outline, numbers)
        if sort_fault(problem.unknowns, numbers) or (outline != given and outline in self._seen):
            return None
        self._seen.add(outline)
        model = KnobbedModel(outline.knobs)
        self._knobs[outline] = self._knobs[given] = model.knobs
        fitter = self._progress.tools.forms.fitter(self._space)
        if Independent in problem.forms and fitter.outcomes(numbers) > _MOST_OUTCOMES:
            return None
        meter, most = Meter(min(work / 2, _MOST_WORK_OF_A_READING)), min(most_vectors(work), MOST_VECTORS)
        try:
            symbolic = read(problem, numbers, model, self._oracles, meter, int(most), spare, one_sequence)
        finally:
            self._meter.spend(meter.spent)
        optima = []
        for is_reversed in (False, True)[: 1 + (problem.claim.relation == "==")]:
            program = GramProgram(symbolic, is_reversed)
            self._meter.spend(Price.INEQUALITY * len(program.slacks))
            if program.order and price_of(program) <= work:
                optima.append(worst(program, self._meter, outline.branch, self._is_firm))
        optimum = max(filter(None, optima), key=lambda each: each.value, default=None)
        return Solved(outline, numbers, optimum) if optimum else None

    def _refute(self, solved: Solved) -> None:
        """First with the most room for short numbers, and then as near to the worst as rounding allows."""
        value = solved.value
        # If this fails, only a clearly larger value is worth another try.
        self._noise = max(1e-3, value - 1 + min(value - 1, 0.01))
        for least in dict.fromkeys((1 + (value - 1) / 10, max(1 + (value - 1) / 10, value * (1 - 5e-4)))):
            trial = self._judged_case(solved, least)[1]
            if trial and trial.status == "refuted":
                self._progress.found.solved_for.append(trial)
            if not (trial and trial.status == "refuted") or solved.optimum.program.order > _DEAR_VECTORS:
                return

    def _judged_case(self, solved: Solved, least: float) -> tuple[Case | None, Trial | None]:
        space, case, trials = self._space, None, list[Trial]()
        equations = [each for each in space.solved if each.side == "exactly"]
        with suppress(*_FAILURES):
            for case in witness.cases(space, solved.numbers, solved.optimum, least, self._meter):
                # The margin is far wider than the lowest precision, and the higher ones are slow on planes.
                moved = landed(space, case, self._oracles, bounds=equations)
                trial = self._progress.judge_case(space, moved, levels=1)
                if trial is None:
                    break
                trials += [trial] * (trial.status in ("holds", "refuted"))
                is_close = solved.optimum.by_excess or (trial.finding.ratio or math.inf) >= least
                if trial.status == ("refuted" if least > 1 else "holds") and is_close:
                    break
        return case, max(
            trials, key=lambda each: (each.status == "refuted", each.finding.ratio or 0), default=None
        )

    def _of_one_sequence(self, outline: Outline) -> Iterator[Case]:
        if not any(part.random for part in self._space.problem.parts):
            return
        with suppress(*_FAILURES):
            self._seen.clear()
            work = self._work / 4 if self.best else self._work * 2
            if found := self.solved(outline, work, one_sequence=0):
                least = found.value - abs(found.value - found.optimum.by_excess) / 10
                case, trial = self._judged_case(found, least)
                self._progress.keep(trial)
                if case and (trial is None or (trial.finding.ratio or 0) >= self._rival / 2):
                    yield case
