"""Checking a claim: its examples, then a search, then the verdict."""

import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Literal

import numpy as np

from boundcheck import catalog
from boundcheck.checks.coverage import verdict_for, with_coverage
from boundcheck.checks.evidence import CaseFile, closeness
from boundcheck.checks.proving_results import Searcher, only_proved, searched_and_proved, with_saved_proof
from boundcheck.checks.running.cache import CaseCache
from boundcheck.checks.terms import term_uses
from boundcheck.errors import InputError
from boundcheck.kernel.sorts import Value
from boundcheck.language.claim import Claim
from boundcheck.language.values import read_whole, read_word, shown
from boundcheck.results import Result
from boundcheck.search import passes
from boundcheck.search.engine import Search
from boundcheck.search.examiner import Examiner, Trial
from boundcheck.search.progress import Effort
from boundcheck.search.space import Space
from boundcheck.search.tools import Tools, tools_for
from boundcheck.threads import one_at_a_time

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


def with_effort(result: Result, effort: Effort) -> Result:
    name = next((name for name, work in EFFORTS.items() if work == effort.work), f"{effort.work:g} units")
    return replace(result, effort=name if effort.seconds is None else f"{effort.seconds:g} s")


def check(
    claim: Target,
    *,
    seed: int = 0,
    effort: EffortName = "normal",
    budget: float | None = None,
    examples: bool = True,
) -> Result:
    """Search for a counterexample, and try to prove what has none. Returns the result, whatever the verdict.

    The search does a fixed amount of work, set by `effort`, or else takes `budget` seconds in all. With
    `examples=False` it leaves out the claim's own examples.
    """
    seed = read_whole(seed, "seed", 0, 2**128)
    return check_and_prove(as_claim(claim), seed, effort_of(effort, budget), examples)


def prove(claim: Target, *, effort: EffortName = "normal") -> Result:
    """Only look for a proof. The verdict is `holds`, with `proved` set, or else `inconclusive`."""
    return run_prove(as_claim(claim), 0, effort_of(effort, None))


@one_at_a_time()
def check_and_prove(
    claim: Claim,
    seed: int,
    effort: Effort,
    examples: bool = True,
    cache: CaseCache | None = None,
    in_full: bool = False,
) -> Result:
    """With `in_full`, a proof does not shorten the search."""

    def search(searched: Claim, own: Effort) -> Result:
        return run_check(searched, seed, own, examples, cache)

    return with_effort(searched_and_proved(claim, effort, search, _afresh(seed), in_full), effort)


@one_at_a_time()
def run_prove(claim: Claim, seed: int, effort: Effort) -> Result:
    return with_effort(only_proved(claim, effort, _afresh(seed)), effort)


def _afresh(seed: int) -> Searcher:
    return lambda claim, effort: run_check(claim, seed, effort, examples=False)


def evaluate_examples(claim: Claim, seed: int = 0) -> Result:
    """Only the claim's own examples and its saved certificate, as the kernel judges them."""
    evidence = CaseFile(claim, Examiner(seed))
    evidence.add_examples()
    verdict = evidence.verdict_against()
    if verdict is None and (undecided := evidence.having("undecided")):
        verdict = "inconclusive", f"an example could not be decided: {undecided[0].reason}"
    if not claim.examples:
        verdict = (
            "inconclusive",
            "the claim has no example. Add an [[example]], or search with `boundcheck check`",
        )
    return with_saved_proof(claim, evidence.result(*(verdict or ("holds", ""))))


def spaces_of(claim: Claim, pinned: Mapping[str, Sequence[Value]] | None = None) -> list[Space]:
    return [Space(problem, pinned) for problem in claim.problems.values()]


@np.errstate(all="ignore")
def run_check(
    claim: Claim,
    seed: int,
    effort: Effort,
    examples: bool = True,
    cache: CaseCache | None = None,
    pinned: Mapping[str, Sequence[Value]] | None = None,
) -> Result:
    """The unknowns in `pinned` take only the values that are listed there."""
    effort = effort.begun()
    spaces, tools = spaces_of(claim, pinned), tools_for(seed, effort.seconds, effort.is_late)
    evidence = CaseFile(claim, tools.examiner)
    warnings: list[str] = []
    if examples:
        evidence.add_examples()
        if cache and not evidence.having("refuted"):
            remembered, warnings = cache.recall(claim)
            evidence.add_cases(remembered)
    if refuted := evidence.having("refuted"):
        # The verdict is settled. A short search still shows how far, and how often, the claim fails.
        case = refuted[0].case
        evidence.others += [
            each.finding for each in Search(spaces, tools, _EFFORT_ONCE_REFUTED, [case]).run().closest
        ]
        start = Trial(next(space for space in spaces if space.owns(case)), refuted[0])
        evidence.counterexample = passes.simplest(spaces, tools, start, False, effort.without).finding
    else:
        _search(spaces, tools, effort, evidence)
    if evidence.counterexample:
        evidence.others.insert(0, evidence.counterexample)
    verdict = evidence.verdict_against() or verdict_for(spaces[0], tools.scorer.tally, evidence)
    result = with_coverage(evidence.result(*verdict), spaces, tools.scorer.tally, evidence)
    warnings += cache.keep(result) if cache else []
    return replace(result, seed=seed, warnings=tuple(warnings))


def _search(spaces: Sequence[Space], tools: Tools, effort: Effort, evidence: CaseFile) -> None:
    found = Search(spaces, tools, effort, [each.case for each in evidence.having("holds")]).run()
    evidence.others += [each.finding for each in (*found.suspicions[:1], found.undefined) if each]
    evidence.ladders = found.ladders
    evidence.unsettled = [each.finding for each in found.unsettled]
    evidence.unread = "" if found.refutation else found.unread
    refutation, holding = found.refutation, [each for each in found.closest if each.status == "holds"]
    if holding and not refutation:
        plainer = passes.plainest(tools, max(holding, key=lambda each: closeness(each.finding)))
        refutation = plainer if plainer and plainer.status == "refuted" else None
        evidence.others += [plainer.finding] if plainer else []
    if holding and not refutation:
        closest = max([*evidence.having("holds"), *(each.finding for each in holding)], key=closeness)
        evidence.terms = term_uses(evidence.claim, spaces, closest, evidence.examples, tools, effort)
        for trial in filter(None, (use.breach for use in evidence.terms)):
            refutation = refutation or (trial if trial.status == "refuted" else None)
    if refutation and refutation in found.solved_for:
        evidence.others += [each.finding for each in found.solved_for]
        evidence.counterexample = passes.simplest_of_solved(spaces, tools, found.solved_for, effort).finding
    elif refutation:
        evidence.others += [passes.deepest(tools, refutation).finding, refutation.finding]
        evidence.counterexample = passes.simplest(spaces, tools, refutation, True, effort.without).finding
    else:
        evidence.others += [each.finding for each in found.closest]
