"""The judge of a case: is it inside the claim, and which side is larger?

Nothing else in the package can say that a case refutes a claim.
"""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import partial
from typing import ClassVar, Generic, Literal, TypeAlias, TypeVar, cast

from flint import ctx, fmpq

from boundcheck.errors import TooLargeError
from boundcheck.kernel import closed_forms, privacy, reals, sorts
from boundcheck.kernel.arithmetic import EXACT
from boundcheck.kernel.evaluator import Attempt, Evaluator, Sampler, State
from boundcheck.kernel.evaluator import Oracles as Oracles
from boundcheck.kernel.expressions import Expr
from boundcheck.kernel.losses import build_domain, build_loss
from boundcheck.kernel.maps import operator_parts, table_map
from boundcheck.kernel.membership import class_fault, with_constants
from boundcheck.kernel.operations import entries_of
from boundcheck.kernel.problem import Comparison, Problem
from boundcheck.kernel.reals import ONE, UNKNOWN, Missing, Real
from boundcheck.kernel.roots import Equations, RootPlace
from boundcheck.kernel.sorts import Case, Root, Sort, Value
from boundcheck.kernel.terms import Hull, MatrixOperator, Region, TableOperator, Terms
from boundcheck.kernel.values import Exact, Grouped, Indexed, Member, Mixture, first_missing, listed

PRECISIONS = (128, 512, 2048)
"""Bits. A case moves up only while it is undecided."""
_RELATIVE_TIE, _ABSOLUTE_TIE = fmpq(1, 10**9), fmpq(1, 10**100)
_FEW_OPERATIONS = 300

Unrefuted: TypeAlias = Literal["holds", "undecided", "undefined", "outside"]
Status = TypeVar("Status")
Outcome: TypeAlias = Unrefuted | Literal["violated", "tied"]


@dataclass(frozen=True)
class _Finding(Generic[Status]):
    case: Case
    status: Status
    reason: str = ""
    """Why the case is outside the claim, undefined or undecided."""
    key: str = ""
    """The unknown that `reason` is about, if there is one."""
    lhs: Real = UNKNOWN
    rhs: Real = UNKNOWN
    operations: int = 0
    brackets: tuple[privacy.Bracket, ...] = ()
    calls: Mapping[str, str] = field(default_factory=dict)
    sampled: ClassVar[bool] = False

    @property
    def evidence(self) -> Literal["exact", "interval", "statistical"]:
        if self.sampled:
            return "statistical"
        return "exact" if isinstance(self.lhs, fmpq) and isinstance(self.rhs, fmpq) else "interval"

    @property
    def ratio(self) -> float | None:
        """The low end of lhs over the high end of rhs, if that is positive."""
        if isinstance(self.lhs, Missing) or isinstance(self.rhs, Missing):
            return None
        with ctx.workprec(PRECISIONS[0]):
            low, high = _low(self.lhs), _high(self.rhs)
            ratio = (
                reals.to_float(reals.divide(low, high)) if reals.is_true(reals.less(0, high)) else math.nan
            )
        return ratio if math.isfinite(ratio) else None


class Judgement(_Finding[Unrefuted | Literal["refuted"]]):
    """What exact arithmetic says of a case."""


class Estimate(_Finding[Unrefuted | Literal["suspect"]]):
    """What samples say of a case. They cannot refute."""

    sampled = True


Finding: TypeAlias = Judgement | Estimate


def judge(
    problem: Problem, case: Case, oracles: Oracles, levels: int = len(PRECISIONS), first: int = 0
) -> Judgement:
    """Tries the precisions from `first` on, as far as needed. Raises `TooLargeError` past a limit."""
    found, _ = _find(problem, case, partial(Attempt, oracles), range(first, levels))
    return Judgement(**{**vars(found), "status": _status(found.status, "refuted")})


def estimate(
    problem: Problem, case: Case, oracles: Oracles, sampler: Sampler, levels: int = len(PRECISIONS)
) -> Finding:
    """With confidence intervals for expectations. A case that needed none of them is judged as usual."""
    found, sampled = _find(problem, case, partial(Attempt, oracles, sampler=sampler), range(levels))
    if sampled:
        return Estimate(**{**vars(found), "status": _status(found.status, "suspect")})
    return Judgement(**{**vars(found), "status": _status(found.status, "refuted")})


def evaluate(problem: Problem, case: Case, expr: Expr, oracles: Oracles) -> Exact | list[Exact]:
    """The value of a closed expression that is not random. The case may be outside the claim."""
    with ctx.workprec(PRECISIONS[0]):
        value = evaluator_of(problem, case, Attempt(oracles))[0].value(expr)
        return entries_of(value) if isinstance(value, Grouped | Indexed) else value


def evaluator_of(
    problem: Problem, case: Case, attempt: Attempt
) -> tuple[Evaluator, Equations, RootPlace | None]:
    """With the case's equations, and any root that none of them defines."""
    conditions = tuple(each.condition for each in problem.assumptions)
    roots = dict(_roots(problem, case))
    constant = {
        name: _exact(name, sort, case[name], {}) for name, sort in problem.unknowns.items() if name in case
    }

    def unknowns(known: Mapping[RootPlace, Real]) -> State:
        names = {name for name, _ in known}
        return constant | {name: _exact(name, problem.unknowns[name], case[name], known) for name in names}

    equations = Equations(conditions, unknowns, attempt)
    loose = equations.settle(roots)
    return Evaluator(unknowns(equations.enclosures), attempt), equations, loose


def _status(outcome: Outcome, violated: str) -> str:
    return {"violated": violated, "tied": "holds"}.get(outcome, outcome)


def _roots(problem: Problem, case: Case) -> Iterator[tuple[RootPlace, Root]]:
    for name in problem.unknowns:
        value = case.get(name)
        for index, number in enumerate(value if isinstance(value, tuple) else (value,)):
            if isinstance(number, Root):
                yield (name, index), number


def _exact(
    name: str, sort: Sort, value: Value, roots: Mapping[RootPlace, Real], place: tuple[int, ...] = ()
) -> Exact:
    def number(entry: Value, position: int) -> Real:
        return (
            roots.get((name, position), UNKNOWN)
            if isinstance(entry, Root)
            else reals.rational(cast(Fraction, entry))
        )

    entries = enumerate(value if isinstance(value, tuple) else ())
    match sort:
        case sorts.Size() | sorts.Scalar():
            return number(value, place[-1] if place else 0)
        case sorts.Point():
            return tuple(number(cast(Value, entry), axis) for axis, entry in entries)
        case sorts.Probabilities() | sorts.Distribution() | sorts.Multiset():
            return listed([number(cast(Value, entry), position) for position, entry in entries])
        case sorts.Laws():
            laws = cast(tuple[sorts.FiniteLaw, ...], value)
            return listed([listed([listed([*map(reals.rational, part)]) for part in law]) for law in laws])
        case sorts.Several():
            return listed(
                [_exact(name, sort.entry, cast(Value, entry), roots, (*place, i)) for i, entry in entries]
            )
        case sorts.Function():
            return Mixture(((Member(name, place, build_loss(cast(Terms, value), EXACT)), ONE),))
        case sorts.Operator() if isinstance(value, TableOperator):
            return Mixture(((Member(name, place, table_map(value, sort.classes)), ONE),))
        case sorts.Operator():
            parts = operator_parts(cast(MatrixOperator, value), EXACT)
            return Mixture(tuple((Member(name, place, part), weight) for part, weight in parts))
        case sorts.Ball() | sorts.ClosedSet():
            return build_domain(cast(Region | Hull, value), EXACT)
        case sorts.Outputs() | sorts.Label():
            return cast(sorts.OutputTable | str, value)


def _find(
    problem: Problem, case: Case, attempts: Callable[[int], Attempt], levels: range
) -> tuple[_Finding[Outcome], bool]:
    """And whether it rests on samples."""
    with ctx.workprec(PRECISIONS[0]):
        if not (fault := sorts.sort_fault(problem.unknowns, case)):
            case = with_constants(problem.unknowns, case)
            fault = class_fault(problem.unknowns, case, attempts(0).oracles.prox)
            fault = fault or sorts.sort_fault(problem.unknowns, case) or _absence(problem, case)
    if fault:
        return _Finding(case, "outside", fault[1], fault[0]), False
    for level in levels:
        attempt = attempts(level)
        try:
            with ctx.workprec(PRECISIONS[level]):
                finding = _attempt(problem, case, attempt)
        except TooLargeError:
            if level == levels[0]:
                raise
            break
        result = replace(finding, operations=attempt.operations, calls=attempt.calls), attempt.sampled
        # A tie may hide a tiny excess, which is worth a closer look where that costs little.
        is_cheap = attempt.operations < _FEW_OPERATIONS and not (attempt.brackets or attempt.sampled)
        if finding.status != "undecided" and not (finding.status == "tied" and is_cheap):
            break
    return result


def _absence(problem: Problem, case: Case) -> sorts.Fault | None:
    name = next((name for name in problem.unknowns if name not in case), None)
    return None if name is None else (name, f"`{name}` has no value. Give it one.")


def _attempt(problem: Problem, case: Case, attempt: Attempt) -> _Finding[Outcome]:
    evaluator, equations, loose = evaluator_of(problem, case, attempt)
    if loose:
        reason = f"no assumed equation could be shown to have a solution near the `{loose[0]}` that is given"
        return _Finding(case, "undecided", reason, loose[0])
    for index, assumption in enumerate(problem.assumptions):
        truth, text = equations.truth(evaluator, index), assumption.text
        if isinstance(truth, Missing):
            return _Finding(case, _STATUS_OF_MISSING[truth.kind], f"{truth.reason}, in `{text}`")
        if reals.is_false(truth):
            return _Finding(case, "outside", f"it does not meet the assumption `{text}`. Change the case.")
        if not reals.is_true(truth):
            return _Finding(case, "undecided", f"the enclosures cannot decide the assumption `{text}`")
    lhs = evaluator.number(problem.claim.lhs)
    # An event shows that a privacy value is large, which matters only on the side claimed to be small.
    about_lhs = tuple(attempt.brackets)
    rhs = evaluator.number(problem.claim.rhs)
    if missing := first_missing((lhs, rhs)):
        status, reason = _STATUS_OF_MISSING[missing.kind], missing.reason
    else:
        status = _compare(problem.claim, lhs, rhs, attempt.level == len(PRECISIONS) - 1)
        reason = "the enclosures of the two sides overlap" if status == "undecided" else ""
    return _Finding(case, status, reason, lhs=lhs, rhs=rhs, brackets=about_lhs or tuple(attempt.brackets))


_STATUS_OF_MISSING: dict[str, Outcome] = {
    "outside": "outside",
    "undefined": "undefined",
    "unknown": "undecided",
}


def _compare(claim: Comparison, lhs: Real, rhs: Real, top_precision: bool) -> Outcome:
    if claim.lhs is claim.rhs:
        return "violated" if claim.relation == "<" else "holds"
    if claim.relation == "<":
        truth = closed_forms.less(lhs, rhs)
        return "holds" if reals.is_true(truth) else "violated" if reals.is_false(truth) else "undecided"
    orders = [(lhs, rhs), (rhs, lhs)] if claim.relation == "==" else [(lhs, rhs)]
    wrong = [closed_forms.less(larger, smaller) for smaller, larger in orders]
    if any(map(reals.is_true, wrong)):
        return "violated"
    unsettled = [order for order, truth in zip(orders, wrong, strict=True) if not reals.is_false(truth)]
    if not unsettled:
        return "holds"
    return "tied" if all(_is_tied(*order, top_precision) for order in unsettled) else "undecided"


def _is_tied(smaller: Real, larger: Real, top_precision: bool) -> bool:
    """Whether the enclosures leave room for no excess that is worth the name."""
    high, low = _high(smaller), _low(larger)
    excess = high - low
    if not math.isfinite(reals.to_float(reals.divide(excess, 1 + reals.absolute(low)))):
        return False
    size = reals.minimum(reals.absolute(low), reals.absolute(high))
    return reals.is_true(reals.less_equal(excess, _RELATIVE_TIE * size)) or (
        top_precision and reals.is_true(reals.less(excess, _ABSOLUTE_TIE))
    )


def _low(value: Real) -> Real:
    return reals.between(value.low, value.low) if isinstance(value, reals.Interval) else value


def _high(value: Real) -> Real:
    return reals.between(value.high, value.high) if isinstance(value, reals.Interval) else value
