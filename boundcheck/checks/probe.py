"""What a referee asks: how tight is the bound, is each assumption needed, and is the rate right?"""

import time
from collections.abc import Iterator
from dataclasses import replace

from boundcheck.checks.check import EffortName, Target, as_claim, effort_of, run_check
from boundcheck.checks.growth import growth_of, rate_summary
from boundcheck.errors import InputError
from boundcheck.language.claim import Claim
from boundcheck.language.values import read_whole
from boundcheck.results import Necessity, Probe, Result
from boundcheck.search.progress import Effort

# A counterexample that needs a dropped assumption tends to hide behind cases that tie.
_EFFORT_FOR_A_VARIANT = 8


def probe(
    claim: Target,
    *,
    seed: int = 0,
    effort: EffortName = "normal",
    budget: float | None = None,
    examples: bool = True,
) -> Result:
    """`check`, with the answers in `result.probe`. It runs many searches; `budget` is for each of them."""
    return run_probe(
        as_claim(claim), read_whole(seed, "seed", 0, 2**128), effort_of(effort, budget), examples
    )


def run_probe(claim: Claim, seed: int, effort: Effort, examples: bool = True) -> Result:
    began = time.monotonic()
    result = run_check(claim, seed, effort, examples)
    harder = replace(effort, work=effort.work * _EFFORT_FOR_A_VARIANT)
    needs = (
        [_necessity(dropped, variant, seed, harder) for dropped, variant in _variants(claim)]
        if result.verdict == "holds"
        else []
    )
    growth = growth_of(claim, seed, effort, claim.read_case(result.tightest.case)) if result.tightest else ()
    is_bound = all(problem.claim.relation != "==" for problem in claim.problems.values())
    improvement = (
        1 / result.ratio
        if is_bound and result.verdict == "holds" and result.ratio and result.ratio > 1e-300
        else None
    )
    findings = Probe(_tightness(result, improvement), improvement, tuple(needs), growth, rate_summary(growth))
    return replace(result, probe=findings, seconds=round(time.monotonic() - began, 3))


def _tightness(result: Result, improvement: float | None) -> str:
    if result.verdict != "holds":
        reached = f": lhs reaches {result.ratio:.4g} times rhs" if result.ratio and result.ratio > 1 else ""
        return f"The claim is {result.verdict}{reached}."
    if improvement is None:
        return "No case has a ratio that says how much room the bound leaves."
    if improvement < 1.001:
        return f"Tight: lhs reaches {result.ratio:.4g} times rhs, so the constant cannot be improved."
    return (
        f"lhs reaches {result.ratio:.4g} times rhs. The bound is loose by a factor of {improvement:.3g} "
        "on the cases tried, and its constant can be improved by at most that."
    )


def _variants(claim: Claim) -> Iterator[tuple[str, Claim]]:
    assumptions, words = [formula.text for formula in claim.spec.assume], claim.spec.words
    changes = [
        (text, {"assume": assumptions[:index] + assumptions[index + 1 :]})
        for index, text in enumerate(assumptions)
    ]
    changes += [(word, {"losses": [other for other in words if other != word]}) for word in words]
    for dropped, fields in changes:
        try:
            yield dropped, claim.changed(**fields)
        except InputError:
            # The word cannot go: a formula reads its constant.
            continue


def _necessity(dropped: str, variant: Claim, seed: int, effort: Effort) -> Necessity:
    result = run_check(variant, seed, effort, examples=False)
    if result.verdict == "refuted":
        summary = "needed: a certified counterexample."
    elif result.undefined:
        summary = "needed: the claim has no value on this case."
    elif result.verdict == "holds":
        summary = f"no counterexample found in {result.cases:,} cases."
    else:
        summary = f"not settled: {result.reason}."
    return Necessity(dropped, result.verdict, summary, result.counterexample or result.undefined)
