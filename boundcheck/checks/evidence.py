"""Everything that the kernel has said about one claim, and the result record that it makes."""

import math
import re
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from fractions import Fraction

from flint import ctx

from boundcheck.checks.explain.statement import statement_of
from boundcheck.checks.explain.witness import witness_of
from boundcheck.checks.terms import TermUse
from boundcheck.errors import InputError, TooLargeError
from boundcheck.kernel import reals
from boundcheck.kernel.expressions import Prox
from boundcheck.kernel.judge import PRECISIONS, Finding
from boundcheck.kernel.sorts import Case
from boundcheck.language.claim import Claim
from boundcheck.results import Result, Verdict, Witness
from boundcheck.search.examiner import Examiner
from boundcheck.search.formulas import fractional_counts
from boundcheck.search.rungs import Ladder

_ROUNDING = 2.0**-48

# What a user's function does when no value of its arguments would help.
_FAULT_OF_CODE = re.compile(
    r"raised (Type|Name|Attribute|Import|ModuleNotFound|UnboundLocal)Error|returned \w+, not a float"
)


def closeness(finding: Finding) -> tuple[float, bool]:
    """Rounded, so that of two equally close cases the earlier wins."""
    ratio = -math.inf if finding.ratio is None else float(f"{finding.ratio:.12g}")
    return ratio, finding.evidence == "exact"


def is_lost_in_noise(finding: Finding) -> bool:
    """Whether samples cannot tell lhs from 0, so that the low end of the ratio says nothing."""
    return (
        finding.sampled and finding.status == "holds" and (finding.ratio or 0) <= 0 < highest_ratio(finding)
    )


def highest_ratio(finding: Finding) -> float:
    with ctx.workprec(PRECISIONS[0]):
        ratio = reals.divide(finding.lhs, finding.rhs)
        return math.nan if isinstance(ratio, reals.Missing) else float(reals.ends(ratio)[1])


def _about_floats(refuted: list[Finding]) -> str:
    """Exact arithmetic on what a user's functions return is no more exact than they are."""
    names = dict.fromkeys(f"`{call.partition('(')[0]}`" for each in refuted for call in each.calls)
    if not names:
        return ""
    with ctx.workprec(PRECISIONS[0]):
        excesses = [abs(reals.to_float(each.lhs - each.rhs)) for each in refuted]
    # A function that subtracts numbers near 1 errs by their last digit, however small its result.
    roundings = [
        _ROUNDING * max(1, abs(reals.to_float(each.rhs)), *(abs(float(x)) for x in each.calls.values()))
        for each in refuted
    ]
    remark = f"the verdict is about the floats that {' and '.join(names)} returned"
    if all(excess <= rounding < math.inf for excess, rounding in zip(excesses, roundings, strict=True)):
        remark += f", and the largest excess found, {max(excesses):.2g}, may be only their rounding"
    return remark


@dataclass
class CaseFile:
    claim: Claim
    examiner: Examiner
    examples: list[Finding] = field(default_factory=list)
    others: list[Finding] = field(default_factory=list)
    counterexample: Finding | None = None
    """The simplest."""
    unsettled: list[Finding] = field(default_factory=list)
    """Cases that may well break the claim, and that the kernel could not decide."""
    unread: str = ""
    ladders: list[Ladder] = field(default_factory=list)
    terms: list[TermUse] = field(default_factory=list)
    began: float = field(default_factory=time.monotonic)

    def having(self, *statuses: str) -> list[Finding]:
        return [each for each in (*self.examples, *self.others) if each.status in statuses]

    def add_examples(self) -> None:
        source = self.claim.spec.source
        for index, case in enumerate(self.claim.examples):
            try:
                finding = self.examiner.finding(self.claim.problem_of(case), case, reference=True)
            except TooLargeError as error:
                raise source.error(("example", index), f"example {index + 1}: {error}") from None
            if finding.status == "outside":
                place = source.place(("example", index, finding.key))
                raise InputError(f"{place}: example {index + 1} is outside the claim: {finding.reason}")
            self.examples.append(finding)

    def add_cases(self, cases: Iterable[Case]) -> None:
        for case in cases:
            with suppress(TooLargeError):
                self.others.append(self.examiner.finding(self.claim.problem_of(case), case))

    def verdict_against(self) -> tuple[Verdict, str] | None:
        if refuted := self.having("refuted"):
            return "refuted", _about_floats(refuted)
        if self.having("suspect"):
            return "suspect", "a Monte Carlo estimate puts lhs above rhs, and samples cannot certify that"
        if undefined := self.having("undefined"):
            reason, remedy = undefined[0].reason, self._remedy(undefined[0])
            return (
                "inconclusive",
                f"the claim is undefined on a case that meets its assumptions: {reason}. {remedy}",
            )
        if self.unsettled:
            first, means = self.unsettled[0], "samples" if self.unsettled[0].sampled else "exact arithmetic"
            return (
                "inconclusive",
                f"the case shown may break the claim, and {means} cannot settle it: {first.reason}",
            )
        return None

    def _remedy(self, undefined: Finding) -> str:
        if _FAULT_OF_CODE.search(undefined.reason):
            return "Correct the function, or the formula's call of it"
        for name in fractional_counts(self.claim.problem_of(undefined.case)):
            if isinstance(value := undefined.case[name], Fraction) and value.denominator > 1:
                return f"`{name}` is used as a count, so declare it with integer = true"
        return "Add an assumption that excludes it"

    def shown(self) -> tuple[Finding | None, Finding | None, Finding | None]:
        """The case against the claim, the closest, and one on which it is undefined."""
        violating, undefined = self.having("refuted") or self.having("suspect"), self.having("undefined")
        evaluated = [
            each for each in self.having("holds", "undecided") if each.status == "holds" or each.ratio
        ]
        closest = max(
            violating or self.unsettled[:1] * (not undefined) or evaluated, key=closeness, default=None
        )
        against = self.counterexample or next(iter(violating), None)
        return against, closest, None if against else next(iter(undefined), None)

    def result(self, verdict: Verdict, reason: str) -> Result:
        claim, (against, closest, undefined) = self.claim, self.shown()
        counterexample = self._witness(against)
        is_same = against and closest and against.case == closest.case
        tightest = counterexample if is_same else self._witness(closest, explained=against is None)
        main = counterexample or tightest
        return Result(
            claim.id,
            verdict,
            claim.expect,
            cases=len({repr(each.case) for each in self.having("holds", "refuted")}),
            ratio=tightest.ratio if tightest else None,
            tightest=tightest,
            counterexample=counterexample,
            examples=tuple(self._witness_of(each, False) for each in self.examples),
            evidence=main.evidence if main else None,
            reason=reason,
            undefined=self._witness(undefined),
            undecided=len(self.having("undecided")),
            unread=self.unread,
            statement=statement_of(claim),
            seconds=round(time.monotonic() - self.began, 3),
        )

    def _witness(self, finding: Finding | None, explained: bool = True) -> Witness | None:
        """The case behind a verdict has its prox solved by the reference solver too."""
        if finding is None:
            return None
        problem = self.claim.problem_of(finding.case)
        if (
            Prox in problem.forms
            and not finding.sampled
            and all(finding is not each for each in self.examples)
        ):
            again = self.examiner.finding(problem, finding.case, reference=True)
            finding = again if again.status == finding.status else finding
        return self._witness_of(finding, explained)

    def _witness_of(self, finding: Finding, explained: bool) -> Witness:
        witness = witness_of(self.claim, finding, self.examiner.oracles, explained)
        return replace(witness, ratio=None) if is_lost_in_noise(finding) else witness
