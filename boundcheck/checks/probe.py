"""What a referee asks: how tight is the bound, is each assumption needed, and is the rate right?"""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from boundcheck.checks.check import EffortName, Target, as_claim, check_and_prove, effort_of, run_check
from boundcheck.checks.explain.statement import statement_of
from boundcheck.checks.growth import growth_of, rate_summary
from boundcheck.checks.proving_ratio import ratio_bound
from boundcheck.errors import InputError, TooLargeError
from boundcheck.kernel.sorts import Case
from boundcheck.language.claim import Claim, from_fields
from boundcheck.language.random_variables import UnknownLaw
from boundcheck.language.spelling import plain_name
from boundcheck.language.values import read_whole
from boundcheck.results import Necessity, Probe, Result
from boundcheck.search.examiner import Examiner
from boundcheck.search.progress import Effort
from boundcheck.threads import one_at_a_time

# A counterexample that needs a dropped assumption tends to hide behind cases that tie.
_EFFORT_FOR_A_VARIANT = 8
_ABOUT_THE_QUOTATION = ("own-formula", "paraphrase")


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


@one_at_a_time()
def run_probe(claim: Claim, seed: int, effort: Effort, examples: bool = True) -> Result:
    began = time.monotonic()
    result = check_and_prove(claim, seed, effort, examples, in_full=True)
    breaches: list[Case] = []
    closest = result.tightest and claim.read_case(result.tightest.case)
    growth = growth_of(claim, seed, effort, closest, breaches.append) if closest else ()
    if result.verdict != "refuted" and (broken := _with_counterexample(claim, breaches)):
        result = run_check(broken, seed, effort)
    harder = replace(effort, work=effort.work * _EFFORT_FOR_A_VARIANT)
    variants = list(_variants(claim)) if result.verdict == "holds" else []
    needs = tuple(_necessity(dropped, variant, seed, harder) for dropped, variant in variants if variant)
    untested = tuple(dropped for dropped, variant in variants if variant is None)
    is_bound = all(problem.claim.relation != "==" for problem in claim.problems.values())
    improvement = (
        1 / result.ratio
        if is_bound and result.verdict == "holds" and result.ratio and result.ratio > 1e-300
        else None
    )
    findings = Probe(
        _tightness(result, improvement), improvement, needs, growth, rate_summary(growth), untested
    )
    findings = replace(findings, ratio_bound=ratio_bound(claim, result, effort))
    return replace(result, probe=findings, seconds=round(time.monotonic() - began, 3))


def _with_counterexample(claim: Claim, breaches: Sequence[Case]) -> Claim | None:
    """The probe searches more than a check does, and what it finds inside the claim must count."""
    examiner = Examiner()
    for case in breaches:
        with suppress(TooLargeError):
            if examiner.finding(claim.problem_of(case), case).status == "refuted":
                return from_fields(
                    {**claim.fields, "example": [claim.write_case(case)]},
                    claim.spec.source,
                    claim.spec.functions,
                )
    return None


def _tightness(result: Result, improvement: float | None) -> str:
    if result.verdict != "holds":
        reached = f": lhs reaches {result.ratio:.4g} times rhs" if result.ratio and result.ratio > 1 else ""
        return f"The claim is {result.verdict}{reached}."
    if improvement is None:
        return "No case has a ratio that says how much room the bound leaves."
    if improvement < 1.001:
        return f"Tight: lhs reaches {result.ratio:.4g} times rhs, so the whole bound cannot be scaled down."
    return (
        f"lhs reaches {result.ratio:.4g} times rhs. The bound is loose by a factor of {improvement:.3g} "
        "on the cases tried, and its constant can be improved by at most that."
    )


def _variants(claim: Claim) -> Iterator[tuple[str, Claim | None]]:
    """None if the claim cannot be stated without it, as when a formula reads the word's constant."""
    assumptions, words = [formula.text for formula in claim.spec.assume], claim.spec.classes
    changes: list[tuple[str, str, dict[str, object]]] = [
        (text, f"assumption-{index + 1}", {"assume": assumptions[:index] + assumptions[index + 1 :]})
        for index, text in enumerate(assumptions)
    ]
    for key, own in (("losses", words.of_losses), ("risk", words.of_risk)):
        for word in own:
            suffix, others = " of the risk" * (key == "risk"), [each.text for each in own if each is not word]
            changes.append((word.text + suffix, word.name + suffix.replace(" ", "-"), {key: others}))
    for key, table in claim.fields.get("vars", {}).items():
        for word in (own := words.of_variables.get(plain_name(key), ())):
            less = {**table, "is": [each.text for each in own if each is not word]}
            label = f"{word.name}-of-{plain_name(key)}"
            changes.append((f"{word.text} of {key}", label, {"vars": {**claim.fields["vars"], key: less}}))
    for field, key, dropped, label, table in _looser_declarations(claim):
        changes.append(
            (dropped, f"{label}-of-{plain_name(key)}", {field: {**claim.fields[field], key: table}})
        )
    for dropped, name, fields in changes:
        try:
            yield dropped, claim.changed(**fields, **_as_variant(claim, dropped, name))
        except InputError:
            yield dropped, None


def _looser_declarations(claim: Claim) -> Iterator[tuple[str, str, str, str, dict[str, object]]]:
    """The field and key of a declaration, what is dropped in words and in an id, and what is left of it."""

    def without(table: Mapping[str, object], dropped: str) -> dict[str, object]:
        return {key: value for key, value in table.items() if key != dropped}

    for key, table in claim.fields.get("vars", {}).items():
        if isinstance(table, Mapping) and "in" in table:
            yield "vars", key, f"the set that {key} is in", "set", without(table, "in")
    for key, table in claim.fields.get("random", {}).items():
        if not isinstance(variable := claim.spec.random[plain_name(key)], UnknownLaw):
            continue
        if variable.mean:
            yield "random", key, f"the mean of {key}", "mean", without(table, "mean")
        if len(variable.lengths) == 1 and not variable.is_adapted:
            dependent = {**without(table, "identical"), "adapted": True}
            yield "random", key, f"the independence of {key}", "independence", dependent


def _as_variant(claim: Claim, dropped: str, name: str) -> dict[str, object]:
    """Its counterexample's file must not replay as the claim itself refuted."""
    source = claim.fields.get("source")
    return {
        "id": f"{claim.id}-without-{name}",
        "title": f"{claim.title or claim.id}, without {dropped}",
        "note": f"No fault of {claim.id}, which assumes {dropped}. This variant leaves that out.",
        "tags": ["variant", *(tag for tag in statement_of(claim).tags if tag in _ABOUT_THE_QUOTATION)],
        "expect": "refuted",
    } | ({"source": f"{source}, less one assumption"} if source else {})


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
