"""Checking a claim: its examples, then a search, then the verdict."""

import math
import os
from dataclasses import replace
from typing import Literal

import numpy as np

from boundcheck import catalog
from boundcheck.certify import Certifier
from boundcheck.checks.coverage import verdict_for, with_coverage
from boundcheck.checks.evidence import Evidence, closeness
from boundcheck.checks.running.cache import CaseCache
from boundcheck.errors import InputError
from boundcheck.language.claim import Claim
from boundcheck.language.values import read_whole, read_word, shown
from boundcheck.results import Result
from boundcheck.search import shrink
from boundcheck.search.engine import Effort, Search
from boundcheck.search.lab import Laboratory
from boundcheck.search.minimise import minimise

EFFORTS = {"quick": 250_000, "normal": 1_200_000, "deep": 15_000_000}
"""Counted work for each claim. A million takes a CPU second or two."""
_EFFORT_ONCE_REFUTED = Effort(60_000, stop_at_refutation=False)

EffortName = Literal["quick", "normal", "deep"]
Target = Claim | str | os.PathLike[str]


def as_claim(claim: Target) -> Claim:
    return claim if isinstance(claim, Claim) else catalog.load(claim)


def effort_of(effort: str, budget: float | None) -> Effort:
    work = EFFORTS[read_word(effort, "effort", tuple(EFFORTS))]
    if budget is not None and (
        isinstance(budget, bool) or not isinstance(budget, int | float) or not 0 < budget < math.inf
    ):
        raise InputError(f"budget is {shown(budget)}. Give a positive number of seconds.")
    return Effort(work) if budget is None else Effort(seconds=budget)


def check(
    claim: Target,
    *,
    seed: int = 0,
    effort: EffortName = "normal",
    budget: float | None = None,
    examples: bool = True,
) -> Result:
    """Search for a counterexample. Returns the result, whatever the verdict; raises only for bad input.

    The search does a fixed amount of work, set by `effort`, or else runs for `budget` seconds. With
    `examples=False` it leaves out the claim's own examples.
    """
    seed = read_whole(seed, "seed", 0, 2**128)
    return run_check(Laboratory(as_claim(claim), seed), effort_of(effort, budget), examples)


def evaluate_examples(claim: Claim, seed: int = 0) -> Result:
    """Only the claim's own examples, certified."""
    evidence = Evidence(Certifier(claim, seed))
    evidence.add_examples()
    verdict = evidence.verdict_against()
    if verdict is None and (undecided := evidence.having("undecided")):
        verdict = "inconclusive", f"an example could not be decided: {undecided[0].reason}"
    if not claim.examples:
        verdict = (
            "inconclusive",
            "the claim has no example. Add an [[example]], or search with `boundcheck check`",
        )
    return evidence.result(*(verdict or ("holds", "")))


@np.errstate(all="ignore")
def run_check(lab: Laboratory, effort: Effort, examples: bool = True, memory: CaseCache | None = None) -> Result:
    evidence = Evidence(lab.certifier)
    warnings: list[str] = []
    if examples:
        evidence.add_examples()
        if memory and not evidence.having("refuted"):
            remembered, warnings = memory.recall(lab.space.claim)
            evidence.add_cases(remembered)
    if refuted := evidence.having("refuted"):
        # The verdict is settled. A short search still shows how far, and how often, the claim fails.
        found = Search(lab, _EFFORT_ONCE_REFUTED, [refuted[0].case]).run()
        evidence.others += [certificate for _, certificate in found.certified]
    else:
        _search(lab, effort, evidence)
    if refuted := evidence.having("refuted"):
        found_case = evidence.counterexample or refuted[0]
        # Rounding a user's data would make the case about other data.
        evidence.counterexample = found_case if lab.space.rows else minimise(lab.certifier, found_case)
        evidence.others.insert(0, evidence.counterexample)
    verdict = evidence.verdict_against() or verdict_for(lab, evidence)
    result = with_coverage(evidence.result(*verdict), lab.tally)
    warnings += memory.keep(result) if memory else []
    return replace(result, seed=lab.seed, warnings=tuple(warnings))


def _search(lab: Laboratory, effort: Effort, evidence: Evidence) -> None:
    found = Search(lab, effort, [each.case for each in evidence.having("holds")]).run()
    evidence.others += [each for each in (found.suspicion, found.undefined) if each]
    if found.refutation:
        evidence.others += [shrink.deepest(lab, found.refutation)[1], found.refutation[1]]
        evidence.counterexample = shrink.shrink(lab, found.refutation)[1]
        return
    holding = [each for each in found.certified if each[1].status == "holds"]
    if holding and (plainer := shrink.plainest(lab, max(holding, key=lambda each: closeness(each[1]))[0])):
        evidence.others.append(plainer)
    evidence.others += [certificate for _, certificate in found.certified]
