"""Exact arithmetic decides: is a case in the class, does it meet the assumptions, and which side is larger?

Nothing else in the package can say that a case refutes a claim.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import reduce
from typing import Any, Literal

import numpy as np
from flint import ctx, fmpq

from boundcheck.errors import TooLargeError
from boundcheck.evaluate.instances import instances_of
from boundcheck.evaluate.interpreter import Interpreter
from boundcheck.evaluate.membership import class_fault, with_constants
from boundcheck.evaluate.session import WORK_LIMIT, Looks, Options, Sampling, Session
from boundcheck.kernel import reals
from boundcheck.kernel.reals import UNKNOWN, Missing, Real
from boundcheck.language.case import Case, case_fault
from boundcheck.language.claim import Claim
from boundcheck.language.nodes import NOISE
from boundcheck.results import Evidence, Explanation
from boundcheck.solvers.arrays import EXACT, FLOATS

Status = Literal["holds", "refuted", "suspect", "undecided", "undefined", "outside"]

PRECISIONS = (128, 512, 2048)
"""Bits. A case moves up only while it is undecided."""
_SAMPLES = (2**12, 2**14, 2**16)
_MOST_SAMPLED_STEPS = 2**21
# With these the limit on work also bounds the time of exact arithmetic, and the memory of samples.
_WEIGHT_OF_AN_EXACT_ENTRY, _WEIGHT_OF_A_KEPT_SAMPLE = 20, 10
_RELATIVE_TIE, _ABSOLUTE_TIE = fmpq(1, 10**9), fmpq(1, 10**100)


@dataclass(frozen=True)
class Certificate:
    case: Case
    status: Status
    reason: str = ""
    """Why the case is outside the claim, undefined or undecided."""
    key: str = ""
    """The key of the example that `reason` is about, if there is one."""
    lhs: Real = UNKNOWN
    rhs: Real = UNKNOWN
    sampled: bool = False
    explanations: tuple[Explanation, ...] = ()
    calls: dict[str, str] = field(default_factory=dict)
    work: float = 0.0
    """What the last attempt would have cost on floats."""

    @property
    def evidence(self) -> Evidence:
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
            ratio = reals.to_float(reals.divide(low, high)) if reals.is_true(reals.less(0, high)) else np.nan
        return ratio if np.isfinite(ratio) else None


def _low(value: fmpq | reals.Interval) -> Real:
    return value if isinstance(value, fmpq) else reals.between(value.low, value.low)


def _high(value: fmpq | reals.Interval) -> Real:
    return value if isinstance(value, fmpq) else reals.between(value.high, value.high)


class Certifier:
    """Certifies cases of one claim. `memo` holds what the user's functions returned, for the search too."""

    def __init__(self, claim: Claim, seed: int = 0) -> None:
        self.claim, self._seed = claim, seed
        self.memo: dict[Any, Any] = {}
        self.points = frozenset(name for name, bounds in claim.spec.variables.items() if bounds is None)
        self._looks = Looks()

    def certify(
        self, case: Case, *, sampled: bool = False, reference: bool = False, levels: int = len(PRECISIONS)
    ) -> Certificate:
        """Raises `TooLargeError` past a limit. `reference` has cvxpy solve each prox first."""
        if fault := case_fault(case, self.claim.spec):
            return Certificate(case, "outside", fault[1], fault[0])
        with np.errstate(all="ignore"):
            with ctx.workprec(PRECISIONS[0]):
                case = with_constants(case, self.claim.spec)
                if fault := class_fault(case, self.claim.spec) or case_fault(case, self.claim.spec):
                    return Certificate(case, "outside", fault[1], fault[0])
            sampled = sampled or NOISE in self.claim.programs[case.algorithm].reads
            if not sampled:
                self._rehearse(case)
            for level in range(levels):
                options = self._options(case, level, sampled, reference)
                try:
                    with ctx.workprec(PRECISIONS[level]):
                        certificate = self._attempt(case, level, options)
                except TooLargeError:
                    if level == 0:
                        raise
                    break
                if certificate.status != "undecided":
                    break
        return certificate

    def _options(self, case: Case, level: int, sampled: bool, reference: bool) -> Options:
        options = Options(
            work=4 * WORK_LIMIT, privacy_level=level, reference_solver=reference, memo=self.memo
        )
        if not sampled:
            return options
        steps = max(1, case.steps * case.dimension)
        samples = min(_SAMPLES[level], max(256, _MOST_SAMPLED_STEPS // steps))
        # Fresh samples at every look: the search chose this case on other ones.
        sampling = Sampling(samples, (self._seed, 1, self._looks.taken), self._looks)
        return replace(options, sampling=sampling, entry_weight=_WEIGHT_OF_A_KEPT_SAMPLE)

    def _rehearse(self, case: Case) -> None:
        """Floats reach a limit in a moment, where exact arithmetic would take minutes."""
        program = self.claim.programs[case.algorithm]
        instances = instances_of(case, self.points, FLOATS)
        options = Options(entry_weight=_WEIGHT_OF_AN_EXACT_ENTRY, memo=self.memo)
        interpreter = Interpreter(Session(self.claim.spec, program, instances, options))
        if all(interpreter.array(condition.node).item() == 1 for condition in program.conditions):
            interpreter.value(program.lhs)
            interpreter.value(program.rhs)

    def _attempt(self, case: Case, level: int, options: Options) -> Certificate:
        program = self.claim.programs[case.algorithm]
        floats = instances_of(case, self.points, FLOATS) if options.sampling else None
        session = Session(self.claim.spec, program, instances_of(case, self.points, EXACT), options, floats)
        interpreter = Interpreter(session)

        def conclude(
            status: Status, reason: str = "", lhs: Real = UNKNOWN, rhs: Real = UNKNOWN
        ) -> Certificate:
            notes = tuple(session.explanations)
            return Certificate(
                case, status, reason, "", lhs, rhs, session.sampled, notes, session.calls, session.work
            )

        for condition in program.conditions:
            truth = interpreter.array(condition.node).item()
            if isinstance(truth, Missing):
                return conclude(_STATUS_OF_MISSING[truth.kind], f"{truth.reason}, in `{condition.text}`")
            if reals.is_false(truth):
                return conclude(
                    "outside", f"it does not meet the assumption `{condition.text}`. Change the case."
                )
            if not reals.is_true(truth):
                return conclude(
                    "undecided", f"the enclosures cannot decide the assumption `{condition.text}`"
                )
        lhs = _real(interpreter.array(program.lhs).item())
        # An event shows that a privacy value is large, which matters only on the side claimed to be small.
        about_lhs = list(session.explanations)
        rhs = _real(interpreter.array(program.rhs).item())
        session.explanations = about_lhs or session.explanations
        if missing := [side for side in (lhs, rhs) if isinstance(side, Missing)]:
            worst = reduce(lambda first, second: first + second, missing)
            return conclude(_STATUS_OF_MISSING[worst.kind], worst.reason, lhs, rhs)
        orders = list(_orders(program.relation, lhs, rhs))
        if any(reals.is_true(reals.less(larger, smaller)) for smaller, larger in orders):
            return conclude("suspect" if session.sampled else "refuted", "", lhs, rhs)
        if all(_at_most_or_tied(smaller, larger, level == len(PRECISIONS) - 1) for smaller, larger in orders):
            return conclude("holds", "", lhs, rhs)
        return conclude("undecided", "the enclosures of the two sides overlap", lhs, rhs)


_STATUS_OF_MISSING: dict[str, Status] = {
    "outside": "outside",
    "undefined": "undefined",
    "unknown": "undecided",
}


def _real(value: Real | int) -> Real:
    return reals.rational(Fraction(value)) if isinstance(value, int) else value


def _orders(relation: str, lhs: Real, rhs: Real) -> Iterator[tuple[Real, Real]]:
    yield lhs, rhs
    if relation == "==":
        yield rhs, lhs


def _at_most_or_tied(smaller: Real, larger: Real, top_precision: bool) -> bool:
    assert not isinstance(smaller, Missing)
    assert not isinstance(larger, Missing)
    if reals.is_true(reals.less_equal(smaller, larger)):
        return True
    high, low = _high(smaller), _low(larger)
    excess = high - low
    if not np.isfinite(reals.to_float(reals.divide(excess, 1 + reals.absolute(low)))):
        return False
    if reals.is_true(
        reals.less_equal(excess, _RELATIVE_TIE * reals.minimum(reals.absolute(low), reals.absolute(high)))
    ):
        return True
    return top_precision and reals.is_true(reals.less(excess, _ABSOLUTE_TIE))
