"""What a plan must show: the base and the step of any induction, and then the claim."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import product

from boundcheck.errors import TooLargeError
from boundcheck.kernel import sorts
from boundcheck.kernel.expressions import Expr
from boundcheck.kernel.gram.algebra import Form
from boundcheck.kernel.gram.model import Fact, NoReadingError
from boundcheck.kernel.problem import Comparison, Problem
from boundcheck.kernel.proof.certificate import Argument, Certificate, Plan
from boundcheck.kernel.proof.context import Advisor, Context, Goal
from boundcheck.kernel.proof.data import Unknowns
from boundcheck.kernel.proof.reader import Reader
from boundcheck.kernel.proof.views import View

_MOST_CASES = 64
CLAIM, BASE, STEP = "the claim", "the base", "the step"


@dataclass(frozen=True)
class ProofJudgement:
    """What the kernel says of a proof."""

    failure: str = ""
    """The obligation that failed, if one did."""
    only: Mapping[str, tuple[int, ...]] = field(default_factory=dict)
    """The whole numbers of which it covers only these values."""
    accepted: tuple[tuple[Goal, Argument], ...] = ()

    @property
    def proved(self) -> bool:
        """For every case of the problem."""
        return not self.failure and not self.only


class _UnshownError(Exception):
    pass


def judge_proof(problem: Problem, proof: Certificate, labels: Mapping[Expr, str]) -> ProofJudgement:
    """`labels` are the claim's own names for its points."""
    return follow(problem, proof.plan, lambda _, goal: proof.arguments.get(goal.title, ()), labels)


def follow(problem: Problem, plan: Plan, advisor: Advisor, labels: Mapping[Expr, str]) -> ProofJudgement:
    """An advisor could tamper, so what it finds is a proof only once `judge_proof` accepts it."""
    accepted: list[tuple[Goal, Argument]] = []
    try:
        only = _left_out(problem, plan)
        for values in product(*plan.each.values()):
            pinned = dict(zip(plan.each, values, strict=True))
            for section in (BASE, STEP, CLAIM) if plan.invariants else (CLAIM,):
                for context in _by_cases(
                    advisor, plan, partial(_show, problem, plan, labels, pinned, section)
                ):
                    accepted += context.accepted
    except (NoReadingError, TooLargeError, _UnshownError) as error:
        return ProofJudgement(
            f"no rule covers {error}" if _is_a_part(error) else str(error), {}, tuple(accepted)
        )
    except RecursionError:
        return ProofJudgement("the reading is nested too deeply")
    return ProofJudgement("", only, tuple(accepted))


def _is_a_part(error: Exception) -> bool:
    return isinstance(error, NoReadingError) and not str(error).endswith("could not be shown")


def _left_out(problem: Problem, plan: Plan) -> dict[str, tuple[int, ...]]:
    only, cases = {}, 1
    for name, values in plan.each.items():
        sort, cases = problem.unknowns.get(name), cases * len(values)
        if not isinstance(sort, sorts.Size | sorts.Scalar) or not 0 < cases <= _MOST_CASES:
            raise _UnshownError(f"`{name}` cannot be taken one value at a time")
        bounds = sort.range
        if any(fault for value in values for fault in sort.faults(name, value, {})):
            raise _UnshownError(f"`{name}` does not take those values")
        is_whole = bounds and (bounds.integer or isinstance(sort, sorts.Size))
        if not (bounds and is_whole) or bounds.loose or len(set(values)) <= bounds.high - bounds.low:
            only[name] = values
    return only


def _by_cases(advisor: Advisor, plan: Plan, show: Callable[[Context], None]) -> Iterator[Context]:
    """Every path of the tree of decisions, each read afresh."""
    decisions: list[bool] = []
    for _ in range(_MOST_CASES):
        show(context := Context(advisor, decisions if plan.by_cases else None))
        yield context
        decisions = context.decisions or []
        while decisions and not decisions[-1]:
            decisions.pop()
        if not decisions:
            return
        decisions[-1] = False
    raise _UnshownError(f"there are more than {_MOST_CASES} cases")


def _show(
    problem: Problem,
    plan: Plan,
    labels: Mapping[Expr, str],
    pinned: Mapping[str, int],
    section: str,
    context: Context,
) -> None:
    unknowns = Unknowns(problem, plan, pinned, context)
    reader, series, steps = Reader(problem, plan, unknowns, labels), unknowns.series, unknowns.steps
    if plan.invariants and (steps is None or plan.base not in (0, 1) or plan.by_hit):
        raise _UnshownError("an induction needs an iterative algorithm, and starts at 0 or 1")
    known: list[Form] = []
    horizon = steps
    if steps is not None:
        if section == STEP:
            series.anchor = series.whole("time", "t", Form.of(plan.base), steps - 1)
            known, horizon = [series.anchor], series.anchor + 1
        elif section == BASE:
            series.anchor, horizon = Form(), Form.of(plan.base)
        else:
            series.anchor = steps - 1 if plan.last_update or steps.constant is not None else None
            known = [steps, steps - 1] if plan.last_update and plan.base == 0 else [steps]
        for time in () if series.anchor is None else (series.anchor, series.anchor + 1):
            series.consider(time)
    for assumption in problem.assumptions:
        reader.assume(f"the assumption {assumption.text}", assumption.condition, View(steps))

    def slack(comparison: Comparison, time: Form | None) -> Form:
        return -reader.number(comparison.lhs, View(time)) + reader.number(comparison.rhs, View(time))

    for time, (place, invariant) in product(known, enumerate(plan.invariants, 1)):
        name = (
            "the invariant"
            + f" {place}" * (len(plan.invariants) > 1)
            + ", one step before" * (time != known[0])
        )
        context.assume(name, slack(invariant, time), {"<=": ">=", "<": ">", "==": "=="}[invariant.relation])  # type: ignore[arg-type]
    where = "".join(f", {name} = {value}" for name, value in pinned.items())
    for place, comparison in enumerate(plan.invariants if section != CLAIM else (problem.claim,), 1):
        room = slack(comparison, horizon)
        reader.state_exchanges()
        for stop, point in product((*known, horizon), plan.points):
            with suppress(NoReadingError):
                context.note("hinted points", reader.read(point, View(stop)))
        title = section + f" of invariant {place}" * (section != CLAIM and len(plan.invariants) > 1) + where
        title += f", case {''.join('ny'[each] for each in context.decisions)}" if context.decisions else ""
        goals = {title: Fact(room, ">" if comparison.relation == "<" else ">=")}
        goals |= {f"{title}, reversed": Fact(-room)} if comparison.relation == "==" else {}
        for name, fact in goals.items():
            if not (fact.truth or context.is_plain(fact) or context.settles(Goal(name, fact, is_main=True))):
                raise _UnshownError(
                    f"{name} could not be shown" + f": {context.objection}" * bool(context.objection)
                )
            context.assume(f"{name}, already shown", fact.form, fact.relation)
