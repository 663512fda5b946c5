"""A proof, or the lack of one, in a result: beside a search, beside the examples, or alone."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from fractions import Fraction

from boundcheck.checks.explain.statement import statement_of
from boundcheck.checks.proving import ProofOutcome, ProofTask, proof_task, replayed
from boundcheck.errors import InputError
from boundcheck.language.claim import Claim
from boundcheck.results import Result, Witness
from boundcheck.search.progress import Effort

Searcher = Callable[[Claim, Effort], Result]

_WORK_BEFORE_A_PROOF = 150_000
_UNITS_FOR_EACH_WORK, _UNITS_A_SECOND = 0.014, 2_500
_MORE_WHEN_ASKED_FOR = 10
_SHARE_BEFORE_A_PROOF, _SHARE_OF_A_BUDGET = 0.25, 0.4
_EFFORT_ON_AN_INVARIANT = Effort(250_000)
_EFFORTS_ON_A_FIRST_CASE = Effort(1_000, stop_at_refutation=False), Effort(250_000)


class ContradictionError(RuntimeError):
    """The kernel has accepted both a proof and a case against it, so it is unsound."""


def proof_units(effort: Effort, is_asked_for: bool) -> float:
    """The finder's work. Unless a proof is asked for, it takes about as long as the search."""
    units = effort.seconds * _UNITS_A_SECOND if effort.seconds else effort.work * _UNITS_FOR_EACH_WORK
    return units * (_MORE_WHEN_ASKED_FOR if is_asked_for else 1)


@dataclass
class _Interlude:
    """One attempt at a proof, made when the search first asks. Under a budget it has a share of the time."""

    task: ProofTask
    effort: Effort
    made: ProofOutcome | None = None

    def outcome(self) -> ProofOutcome:
        if self.made is None:
            effort, is_asked_for = self.effort, self.task.saved.claim.expect == "proved"
            if effort.seconds and not is_asked_for:
                own_end = effort.clock() + effort.seconds * _SHARE_OF_A_BUDGET
                effort = replace(effort, deadline=min(effort.deadline, own_end))
            self.made = self.task.attempt(proof_units(effort, is_asked_for), is_late=effort.is_late)
        return self.made

    def shortened(self) -> Effort:
        effort = self.effort
        due = effort.clock() + effort.seconds * _SHARE_BEFORE_A_PROOF if effort.seconds else math.inf

        def is_settled(work: float) -> bool:
            return (work >= _WORK_BEFORE_A_PROOF or effort.clock() >= due) and self.outcome().proved

        return replace(effort, is_settled=is_settled)


def searched_and_proved(
    claim: Claim, effort: Effort, search: Searcher, search_other: Searcher, in_full: bool = False
) -> Result:
    """A short search, then a proof, and the rest of the search only without one, or if `in_full`."""
    effort = effort.begun()

    def search_in_time(other: Claim, own: Effort) -> Result:
        return search_other(other, replace(own, clock=effort.clock, deadline=effort.deadline))

    began, attempt = time.monotonic(), _Interlude(proof_task(claim), effort)
    result = search(claim, effort if in_full else attempt.shortened())
    if result.verdict == "refuted" or result.undefined:
        _require_agreement(result, attempt.made or attempt.task.saved)
        return result
    result = _with_proof(result, attempt.outcome(), search_in_time)
    return replace(result, seconds=round(time.monotonic() - began, 3))


def with_saved_proof(claim: Claim, result: Result) -> Result:
    """To the result of the claim's examples."""
    if not claim.proof.certificate:
        if claim.expect == "proved" and result.verdict == "holds":
            return replace(result, reason="it has no certificate. Write one with `boundcheck prove --save`")
        return result
    began, outcome = time.monotonic(), replayed(claim)
    _require_agreement(result, outcome)
    if not (claim.examples or outcome.proved):
        result = replace(result, reason="the claim has no example, and its certificate does not fit")
    result = _with_proof(result, outcome, None)
    return replace(result, seconds=round(result.seconds + time.monotonic() - began, 3))


def only_proved(claim: Claim, effort: Effort, search_other: Searcher) -> Result:
    began, outcome = time.monotonic(), proof_task(claim).attempt(proof_units(effort, True))
    reason = f"not proved: {outcome.failure}"
    result = Result(claim.id, "inconclusive", claim.expect, reason=reason, statement=statement_of(claim))
    if outcome.proved and _met_nothing(tried := _first_cases(outcome, search_other)):
        result = replace(result, reason=tried.reason, rejected=tried.rejected)
    result = _with_proof(result, outcome, search_other)
    return replace(result, seconds=round(time.monotonic() - began, 3))


def _first_cases(outcome: ProofOutcome, search: Searcher) -> Result:
    """A glance usually finds a case that meets the assumptions. If not, a real search has its turn."""
    for effort in _EFFORTS_ON_A_FIRST_CASE:
        _require_agreement(tried := search(outcome.claim, effort), outcome)
        if not _met_nothing(tried):
            break
    return tried


def _met_nothing(result: Result) -> bool:
    return bool(result.rejected) and not (result.cases or result.undecided or result.skipped)


def _with_proof(result: Result, outcome: ProofOutcome, search_other: Searcher | None) -> Result:
    # A refutation never comes here, and starts sooner without the rules of proof.
    from boundcheck.checks.proving_steps import readable_proof

    proof = readable_proof(outcome)
    result = replace(result, proof=proof, warnings=(*result.warnings, *outcome.warnings))
    if not outcome.proved:
        broken = _broken_invariant(outcome.claim, search_other) if search_other else None
        if broken:
            proof = replace(proof, false_invariant=broken[0], counterexample=broken[1])
        return replace(result, proof=proof)
    if _met_nothing(result):
        # A contradiction among the assumptions proves anything.
        return replace(result, proof=None, reason=f"{result.reason}. A proof was found, and may be vacuous")
    if result.verdict == "suspect":
        doubt = "the kernel accepted a proof, so either the samples mislead or boundcheck has a fault."
        return replace(result, proof=None, warnings=(*result.warnings, doubt))
    return replace(result, verdict="holds", proved=True, reason="")


def _require_agreement(result: Result, outcome: ProofOutcome) -> None:
    witness = result.counterexample if result.verdict == "refuted" else result.undefined
    if witness is None:
        return
    problems = outcome.claim.problems
    judged = outcome.accepted.get(witness.case["algorithm"] if len(problems) > 1 else next(iter(problems)))
    if judged and all(
        isinstance(value := witness.case.get(name), int | str) and Fraction(value) in values
        for name, values in judged.judgement.only.items()
    ):
        raise ContradictionError(
            f"INTERNAL ERROR: `{result.id}` is both proved and "
            f"{'refuted' if result.verdict == 'refuted' else 'undefined'}, so neither can be trusted. "
            f"Please report it with the claim and this case: {witness.case!r}"
        )


def _broken_invariant(claim: Claim, search: Searcher) -> tuple[str, Witness] | None:
    """The first of the user's invariants that is false as a claim of its own."""
    # Its counterexample's file must not replay as the claim itself refuted.
    apart = {key: "" for key in ("source", "stated", "note") if key in claim.fields}
    names = {"id": f"{claim.id}-invariant", "title": f"An invariant given for {claim.id}", "expect": "holds"}
    for invariant in claim.proof.invariants:
        try:
            result = search(claim.changed(claim=invariant, **apart, **names), _EFFORT_ON_AN_INVARIANT)
        except InputError:
            continue
        if result.verdict == "refuted" and result.counterexample:
            return invariant, result.counterexample
    return None
