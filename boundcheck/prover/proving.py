"""Looking for a proof of a claim under one of its algorithms."""

import functools
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from boundcheck.errors import InputError
from boundcheck.kernel.expressions import Apply, Op
from boundcheck.kernel.proof.certificate import Argument
from boundcheck.kernel.proof.obligations import ProofJudgement, follow
from boundcheck.language.fields import Spec
from boundcheck.language.hints import HintedProblem, hinted_problem
from boundcheck.language.printing import Printer, UnprintableError
from boundcheck.language.proofs import WrittenPlan, WrittenProof
from boundcheck.prover.arguing import advisor
from boundcheck.prover.borrowed import as_invariants, as_lemma, offer_instances
from boundcheck.prover.budget import Budget, OutOfBudgetError
from boundcheck.prover.offers import Offer
from boundcheck.prover.plans import Hints, plain_plan, steps_of, whole_plans
from boundcheck.prover.potentials import fitted_plans

_SHARE_OF_ONE_PLAN, _MOST_STEPS_OF_A_PARTIAL_PROOF = 0.9, 5
_COST_OF_A_READING = 500
_OUT_OF_EFFORT = "the effort ran out"


@dataclass(frozen=True)
class Attempted:
    proof: WrittenProof | None
    """It may be partial."""
    judgement: ProofJudgement
    """The kernel's, on the proof as it is written. Without a proof, why the most promising plan failed."""
    lacks: str = ""
    """Beside a partial proof, why there is no whole one."""


def find_proof(
    spec: Spec, algorithm: str | None, hints: Hints, budget: Budget, partial: bool = True
) -> Attempted:
    # A hint that cannot be read is the user's error. A guess that cannot be read is only a bad guess.
    hinted = hinted_problem(spec, algorithm, hints.invariants, hints.points)
    hints = replace(hints, points=(*hints.points, *_minimisers(spec, algorithm, hinted)))
    failures = []
    carried = tuple(each for used in hints.using for each in as_invariants(used, algorithm))
    lemmas = [
        functools.partial(offer_instances, lemma=lemma) for lemma in map(as_lemma, hints.using) if lemma
    ]
    fitted = fitted_plans(spec, algorithm, hinted, plain_plan(hinted.problem), budget)
    for plan in whole_plans(hinted, replace(hints, invariants=(*carried, *hints.invariants)), fitted):
        with suppress(InputError):
            if (found := _attempt(spec, algorithm, plan, budget, lemmas)).proof:
                return found
            failures.append((bool(plan.invariants) and plan.invariants == hints.invariants, found))
        if budget.spent >= budget.limit:
            break
    best = max(failures, key=lambda failure: (failure[0], _progress(failure[1].judgement)))[1]
    if partial and (steps := steps_of(hinted.problem)):
        first = int(steps[1].low) if steps[1] else 1
        values = range(
            first, min(_MOST_STEPS_OF_A_PARTIAL_PROOF, int(steps[1].high) - 1 if steps[1] else 99) + 1
        )
        return _step_by_step(
            spec,
            algorithm,
            WrittenPlan((), hints.points, plain_plan(hinted.problem)),
            steps[0],
            values,
            budget,
            best,
        )
    return best


def _minimisers(spec: Spec, algorithm: str | None, hinted: HintedProblem) -> Iterator[str]:
    """Only a point that attains an infimum bounds it from below. The kernel skips one that need not exist."""
    for part in hinted.problem.parts:
        if isinstance(part, Apply) and part.op is Op.INFIMUM and not part.levels:
            with suppress(UnprintableError, InputError):
                function, _, *within = part.operands
                point = Printer(hinted.lets).over("argmin", function, *within)
                hinted_problem(spec, algorithm, (), [point])
                yield point


def _progress(judgement: ProofJudgement) -> tuple[bool, int]:
    """A guess that has no value at T = 0 says least about why there is no proof."""
    return "needs 0 > 0" not in judgement.failure, len(judgement.accepted)


def _step_by_step(
    spec: Spec,
    algorithm: str | None,
    plan: WrittenPlan,
    name: str,
    values: range,
    budget: Budget,
    best: Attempted,
) -> Attempted:
    """A proof for as many of the first values of T as will go."""
    arguments: dict[str, tuple[Argument, ...]] = {}
    shown: list[int] = []
    for value in values:
        found = _attempt(
            spec, algorithm, replace(plan, rest=replace(plan.rest, each={name: (value,)})), budget
        )
        if not found.proof:
            break
        shown.append(value)
        for title, own in found.proof.arguments.items():
            arguments[title] = tuple(dict.fromkeys((*arguments.get(title, ()), *own)))
    if not shown:
        return best
    proof = WrittenProof(
        algorithm, replace(plan, rest=replace(plan.rest, each={name: tuple(shown)})), arguments
    )
    judgement = proof.judged(spec)
    return best if judgement.failure else Attempted(proof, judgement, best.judgement.failure)


def _attempt(
    spec: Spec, algorithm: str | None, written: WrittenPlan, budget: Budget, lemmas: Sequence[Offer] = ()
) -> Attempted:
    if budget.is_late():
        return Attempted(None, ProofJudgement(_OUT_OF_EFFORT))
    hinted, plan = written.read(spec, algorithm)
    own = Budget(min(budget.limit - budget.spent, _SHARE_OF_ONE_PLAN * budget.limit), is_late=budget.is_late)
    try:
        found = follow(hinted.problem, plan, advisor(own, lemmas), hinted.labels)
    except OutOfBudgetError:
        found = ProofJudgement(_OUT_OF_EFFORT)
    if found.failure.startswith("the reading is over the limit"):
        found, own.spent = replace(found, failure=_OUT_OF_EFFORT), int(own.limit)
    budget.spent += own.spent + _COST_OF_A_READING
    if found.failure:
        return Attempted(None, found)
    arguments: dict[str, tuple[Argument, ...]] = {}
    for goal, argument in found.accepted:
        arguments[goal.title] = tuple(dict.fromkeys((*arguments.get(goal.title, ()), argument)))
    proof = WrittenProof(algorithm, written, arguments)
    judgement = proof.judged(spec)
    return Attempted(None if judgement.failure else proof, judgement)
