"""Handing a case to the kernel: with its oracles and any samples, and only if it is affordable."""

import math
from dataclasses import dataclass, replace

import numpy as np
from flint import ctx

from boundcheck.errors import OverBudgetError, TooLargeError, TooMuchWorkError
from boundcheck.kernel.expressions import Normal
from boundcheck.kernel.judge import PRECISIONS, Finding, estimate, judge
from boundcheck.kernel.membership import with_constants
from boundcheck.kernel.problem import Comparison, Problem
from boundcheck.kernel.sorts import Case, sort_fault
from boundcheck.kernel.terms import Term
from boundcheck.search.codecs.tables import Rows, TableSketch
from boundcheck.search.forms import Candidate
from boundcheck.search.landing import land_batch, landed
from boundcheck.search.meeting import growing_tables, met
from boundcheck.search.score import score_batch
from boundcheck.search.space import Space
from boundcheck.search.tabling import with_tables
from boundcheck.solvers.batch import Batch, batch_of
from boundcheck.solvers.floats import FloatEvaluator, FloatOptions, mergeable_runs
from boundcheck.solvers.oracles import oracles
from boundcheck.solvers.sampling import Looks, sampler_for
from boundcheck.solvers.work import Meter, Price

LEVELS = len(PRECISIONS)
# With this the limit on work also bounds the time of exact arithmetic.
_WEIGHT_OF_AN_EXACT_ENTRY = 20
_FEW_OUTCOMES, _MANY_OPERATIONS, _NEARLY = 2**12, 100_000, 0.95


@dataclass(frozen=True)
class Trial:
    """A case of a space, as the kernel found it."""

    space: Space
    finding: Finding
    candidate: Candidate | None = None
    """The genes that gave it, if any did."""

    @property
    def case(self) -> Case:
        return self.finding.case

    @property
    def status(self) -> str:
        return self.finding.status

    @property
    def is_dear(self) -> bool:
        return self.finding.operations > _MANY_OPERATIONS


class Examiner:
    def __init__(self, seed: int = 0, meter: Meter | None = None) -> None:
        self.oracles, self._seed, self._looks, self._meter = oracles(), seed, Looks(), meter or Meter()
        self._refused: dict[Comparison, float] = {}
        """The work on floats of a case that the judge gave up on. It would take as long over any dearer."""

    @np.errstate(all="ignore")
    def finding(
        self,
        problem: Problem,
        case: Case,
        *,
        may_sample: bool = False,
        reference: bool = False,
        levels: int = LEVELS,
        is_optional: bool = False,
    ) -> Finding:
        """Raises `TooLargeError` past a limit, or if the case `is_optional` and too dear for a budget.

        `reference` has cvxpy solve each prox first.
        """
        returns, sampled, rehearsed = self.oracles.returns, Normal in problem.forms, 0.0
        guessers = oracles(True, returns) if reference else self.oracles
        if not sort_fault(problem.unknowns, case):
            with ctx.workprec(PRECISIONS[0]):
                case = with_constants(problem.unknowns, case)
            try:
                if not sampled and case.keys() >= problem.unknowns.keys():
                    rehearsed = self._rehearse(problem, case, may_sample, is_optional)
            except TooLargeError:
                if not (sampled := may_sample):
                    raise
        if sampled:
            self._meter.spend(Price.ESTIMATE)
            sampler = sampler_for(problem, case, self._seed, self._looks, returns)
            return estimate(problem, case, guessers, sampler, levels)
        try:
            found = judge(problem, case, guessers, levels)
        except TooMuchWorkError:
            if rehearsed > Price.DEAR_BATCH:
                self._refused[problem.claim] = _NEARLY * rehearsed
            raise
        self._meter.spend(Price.JUDGEMENT + Price.EXACT_OPERATION * found.operations)
        return found

    def _rehearse(self, problem: Problem, case: Case, few_outcomes: bool, is_optional: bool) -> float:
        """Floats reach a limit in a moment, where exact arithmetic would take minutes."""
        options = FloatOptions(
            entry_weight=_WEIGHT_OF_AN_EXACT_ENTRY, merged=mergeable_runs(problem), memo=self.oracles.returns
        )
        options = replace(options, outcomes=_FEW_OUTCOMES) if few_outcomes else options
        work = min(options.work, self._meter.dearest) if is_optional else options.work
        evaluator = FloatEvaluator(batch_of(problem, case), replace(options, work=work))
        try:
            if all(evaluator.array(each.condition).item() == 1 for each in problem.assumptions):
                evaluator.value(problem.claim.lhs)
                evaluator.value(problem.claim.rhs)
        except TooMuchWorkError:
            if work == options.work:
                raise
            self._meter.spend(work)
            raise OverBudgetError from None
        self._meter.spend(Price.REHEARSED * evaluator.meter.spent)
        if evaluator.meter.spent > self._refused.get(problem.claim, math.inf):
            raise TooMuchWorkError
        return evaluator.meter.spent

    def case_of(self, candidate: Candidate) -> Case:
        """Raises ArithmeticError if the genes give no finite case."""
        form = candidate.form
        self._meter.spend(Price.EXACT_PIECE * (form.pieces + len(form.space.solved)))
        case = landed(form.space, candidate.case(), self.oracles, form.sampled)
        if tables := self._tables_of(candidate):
            case = landed(form.space, with_tables(form.space, case, tables, self.oracles), self.oracles)
        return met(form.space, case, self.oracles)

    @np.errstate(all="ignore")
    def _tables_of(self, candidate: Candidate) -> dict[str, Rows]:
        """Those of its operators that are tables, as floats fill them in."""
        form, options = candidate.form, FloatOptions(memo=self.oracles.returns)
        if not any(isinstance(form.blank[codec.name], TableSketch) for codec in form.space.tabled):
            return {}
        batch = Batch(1, form.on_floats(candidate.genes[:, None]).values)
        land_batch(form.space, batch, options, self._meter)
        self._meter.spend(Price.ROUND + form.upkeep + score_batch(form.space, batch, options).work)
        return growing_tables(form.space, batch)

    def trial(self, candidate: Candidate, levels: int = LEVELS) -> Trial | None:
        """None if the genes give no case that can be judged."""
        form = candidate.form
        try:
            # A case of a sampled form may have few outcomes after all, and can then refute.
            case = self.case_of(candidate)
            found = self.finding(
                form.space.problem, case, may_sample=form.sampled, levels=worthwhile_levels(case, levels)
            )
        except (TooLargeError, ArithmeticError):
            return None
        return Trial(form.space, found, candidate)


def worthwhile_levels(case: Case, levels: int = LEVELS) -> int:
    """Where the kernel smooths planes by iteration, more bits only cost more."""
    return 1 if _is_iterated(tuple(case.values())) else levels


def _is_iterated(value: object) -> bool:
    if isinstance(value, Term):
        return bool(value.smoothing and value.concavity) and (value.limit, value.floor) != (None, None)
    return isinstance(value, tuple) and any(map(_is_iterated, value))
