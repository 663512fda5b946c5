"""Invariants with unknown coefficients: scale * (rhs - lhs) >= a sum of multiples of potentials.

The step of the induction is linear in the multiples, so one linear program finds them with its multipliers.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from boundcheck.errors import InputError
from boundcheck.kernel import expressions as e
from boundcheck.kernel.expressions import Op
from boundcheck.kernel.gram.algebra import Form
from boundcheck.kernel.gram.model import Fact
from boundcheck.kernel.problem import Problem
from boundcheck.kernel.proof.certificate import Argument, Plan
from boundcheck.kernel.proof.context import Context, Goal
from boundcheck.kernel.proof.obligations import STEP, follow
from boundcheck.language.fields import Spec
from boundcheck.language.hints import HintedProblem, hinted_problem
from boundcheck.language.printing import Printer, UnprintableError
from boundcheck.language.proofs import WrittenPlan
from boundcheck.prover.arguing import advisor
from boundcheck.prover.budget import Budget, OutOfBudgetError
from boundcheck.prover.invariants import comparators


def fitted_plans(
    spec: Spec, algorithm: str | None, hinted: HintedProblem, plain: Plan, budget: Budget
) -> Iterator[WrittenPlan]:
    problem, text = hinted.problem, Printer(hinted.lets)
    runs = [part for part in problem.parts if isinstance(part, e.Trajectory)]
    if len({run.run for run in runs}) != 1 or problem.claim.relation == "==":
        return
    with suppress(UnprintableError, InputError, OutOfBudgetError):
        lhs = problem.claim.lhs
        is_pathwise = isinstance(lhs, e.Worst) and lhs.given is None
        pathwise = _potentials(hinted, text)
        means = [f"E({each})" if runs[0].varies else each for each in pathwise]
        left, right = text(lhs.args[0] if is_pathwise else lhs, 3), text(problem.claim.rhs, 3)
        for scale in _scales(hinted):
            plan = replace(plain, base=int(bool(scale)))
            claim = f"{scale}{f'E({left})' if is_pathwise else left} <= {scale}{right}"
            multiples = _fitted(spec, algorithm, claim, means, plan, budget)
            terms = [
                f"{size} * {(pathwise if is_pathwise else means)[place]}" for place, size in multiples.items()
            ]
            if terms:
                total = " + ".join([scale + left, *terms])
                yield WrittenPlan(
                    (f"{f'worst({total})' if is_pathwise else total} <= {scale}{right}",), (), plan
                )


def _potentials(hinted: HintedProblem, text: Printer) -> list[str]:
    """Distances to the points that the claim compares with, and the values of the functions that it reads."""
    found = [f"norm(path[T] - {text(point)})^2" for point in comparators(hinted.problem)]
    read = [
        part.operands[0]
        for part in hinted.problem.parts
        if isinstance(part, e.Apply) and part.op in (Op.VALUE, Op.GRADIENT)
    ]
    for function in list(dict.fromkeys(each for each in read if not each.levels and not each.random))[:1]:
        name = text(function, 5)
        least = next(_least_values(hinted.problem, function, text), None)
        found.append(f"({name}(path[T]) - {least})" if least else f"({name}(path[T]))")
    return found


def _least_values(problem: Problem, function: e.Expr, text: Printer) -> Iterator[str]:
    for part in (part for part in problem.parts if function in part.args[:1]):
        op = part.op if isinstance(part, e.Apply) else None
        if op is Op.INFIMUM:
            yield text(part)
        elif op is Op.LOWEST_POINT or isinstance(part, e.Argmin):
            yield f"{text(function, 5)}({text(part)})"


def _scales(hinted: HintedProblem) -> list[str]:
    """What the claim divides by, if it is about a mean over time."""
    claim = hinted.problem.claim
    divisors = [
        part.operands[1]
        for side in (claim.lhs, claim.rhs)
        for part in side.parts()
        if isinstance(part, e.Apply) and part.op in (Op.DIVIDE, Op.VECTOR_DIVIDE)
    ]
    sums = [
        part for each in divisors for part in each.parts() if isinstance(part, e.Reduce) and part.how == "sum"
    ]
    is_mean = any(isinstance(part, e.Reduce) and part.how in ("mean", "min") for part in claim.lhs.parts())
    by_time = ["T * "] * (is_mean or any("T" in each.reads for each in divisors))
    return [*(f"{Printer(hinted.lets)(each)} * " for each in sums[:1]), *by_time] or [""]


class _FittedError(Exception):
    """Ends the reading, with the argument for the step if there is one."""

    def __init__(self, argument: Argument | None) -> None:
        self.argument = argument


def _fitted(
    spec: Spec, algorithm: str | None, claim: str, potentials: list[str], plan: Plan, budget: Budget
) -> dict[int, str]:
    """The multiple of each potential that has one, as a formula."""
    hinted = hinted_problem(spec, algorithm, [claim, *(f"0 <= {each}" for each in potentials)])
    first, *others = hinted.invariants
    plan = replace(plan, invariants=(first,), points=tuple(each.rhs for each in others))
    usual = advisor(budget)

    def advise(context: Context, goal: Goal) -> Iterator[Argument]:
        values = context.noted("hinted points", Form)
        if goal.is_main:
            context.known.pop(("noted", "hinted points"), None)
        if goal.title != STEP:
            return usual(context, goal)
        before, after = values[: len(others)], values[len(others) :]
        for place, (old, new) in enumerate(zip(before, after, strict=False)):
            context.assume(f"potential {place}", new - old, "==")
        gain = Fact(goal.fact.form - context.facts.pop("the invariant", Fact(Form())).form)
        raise _FittedError(next(usual(context, replace(goal, fact=gain)), None))

    try:
        follow(hinted.problem, plan, advise, hinted.labels)
    except _FittedError as found:
        argument = found.argument
        while argument and argument.cases:
            argument = argument.cases[0]
        multiples = {
            each.facts[0]: each.multiplier for each in (argument.summands if argument else ()) if each.facts
        }
        sizes = {
            place: size for place in range(len(potentials)) if (size := multiples.get(f"potential {place}"))
        }
        if {
            name for size in sizes.values() for name in re.findall(r"\{(.*?)\}", size)
        } <= hinted.problem.unknowns.keys():
            return {place: re.sub("[{}]", "", size) for place, size in sizes.items()}
    return {}
