"""The sentences that every rendering shares, so that no two outputs describe a result differently."""

import math
import re
from collections import Counter
from collections.abc import Mapping
from fractions import Fraction

from boundcheck.report import numbers
from boundcheck.report.numbers import NO_VALUE, counted
from boundcheck.results import Growth, Probe, Proof, Result, Run, Statement, Witness

EVIDENCE = {
    "exact": "exact arithmetic",
    "interval": "rigorous bounds",
    "statistical": "statistical evidence",
    "float": "floating point",
}

# Control characters would drive a terminal, and XML 1.0 cannot hold them even when escaped.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    return _UNPRINTABLE.sub("\ufffd", text.replace("\r\n", "\n"))


def one_line(text: str) -> str:
    return printable(" ".join(text.split()))


def verdict_phrase(result: Result) -> str:
    if result.proved:
        # Programs that read the text look for the verdict.
        return "holds, proved"
    if result.verdict == "holds":
        return f"holds on {counted(result.cases, 'case')}"
    evidence = result.counterexample.evidence if result.counterexample else result.evidence
    if result.verdict == "refuted" and evidence:
        return f"refuted by {EVIDENCE[evidence]}"
    return result.verdict


def against_expectation(result: Result) -> str:
    """What was expected instead, for a verdict that contradicts `expect`; otherwise empty."""
    if result.as_expected or (not result.decided and result.expect == "holds"):
        return ""
    return "expected to hold" if result.expect == "holds" else f"expected to be {result.expect}"


def outcome(result: Result, with_reason: bool = True) -> str:
    """The verdict with its grounds, on one line."""
    parts = [verdict_phrase(result)]
    if result.verdict == "refuted" and result.as_expected:
        parts[0] += ", as expected"
    if result.proof and result.proof.scope and not result.proved:
        parts.append(f"proved only for {result.proof.scope.removeprefix('for ')}")
    parts += filter(None, [ratio_phrase(result)])
    line = "; ".join(parts)
    return f"{line}: {one_line(result.reason)}" if with_reason and result.reason else line


def ratio_phrase(result: Result) -> str:
    """A ratio below 1 says nothing of a refutation, and beside the verdict it would seem to deny it."""
    if result.ratio is None or (result.counterexample and result.ratio < 1):
        return ""
    return f"largest ratio {numbers.ratio(result.ratio)}"


def caveat(result: Result) -> str:
    return " That is evidence, and not a proof." * (verdict_word(result) == "holds")


def settings(result: Result) -> list[str]:
    """What repeats one result, besides the claim and the versions."""
    return [f"effort {result.effort}"] * bool(result.effort) + [f"seed {result.seed}"] * (
        result.seed is not None
    )


def run_settings(run: Run) -> str:
    return ", ".join(sorted({setting for result in run.results for setting in settings(result)}))


def versions_line(versions: Mapping[str, str]) -> str:
    return ", ".join(f"{name} {version}" for name, version in versions.items())


def provenance(run: Run, versions: Mapping[str, str]) -> list[tuple[str, str]]:
    """Labelled lines on how to repeat a run."""
    lines = [("Command", command) for command in run.commands]
    lines += [("Settings", run_settings(run)), ("Versions", versions_line(versions))]
    return [(label, text) for label, text in lines if text]


def verdict_word(result: Result) -> str:
    return "proved" if result.proved else result.verdict


def proof_summary(result: Result) -> list[tuple[str, str]]:
    """Labelled lines on what is proved, and on what is not."""
    if not (proof := result.proof):
        return []
    lines = [
        (
            "Proved" if result.proved else "Partly proved",
            proof.scope and ", ".join(filter(None, (proof.scope, proof.method))),
        )
    ]
    lines.append(("Not proved", "" if result.reason.endswith(proof.failure) else proof.failure))
    return [(label, text) for label, text in lines if text]


def omitted_note(proof: Proof) -> str:
    conditions = counted(proof.omitted, "side condition")
    return f"Also checked, and not shown: {conditions}, such as the sign of a multiplier." * bool(
        proof.omitted
    )


def false_invariant_heading(proof: Proof) -> str:
    return f"The invariant is false: {one_line(proof.false_invariant)}"


def stated_heading(statement: Statement) -> str:
    """Over the field `stated`. Only a quotation is put into its source's mouth."""
    if "own-formula" in statement.tags:
        return "Our own formula, not a quotation"
    if "paraphrase" in statement.tags:
        return "Paraphrased from the source"
    return "As the source states it"


def checked_heading(statement: Statement) -> str:
    """A variant stands beside the true statement, which a reader must not take to be the one refuted."""
    return "As checked, altered on purpose" if "variant" in statement.tags else "As checked"


def featured_cases(result: Result) -> list[tuple[str, Witness]]:
    """The cases to work through, each with its heading. Examples stand in where nothing was searched."""
    cases = []
    if result.counterexample:
        heading = "Counterexample" if result.verdict == "refuted" else "Suspected counterexample"
        cases.append((heading, result.counterexample))
    if result.undefined:
        cases.append(("Undefined on this case", result.undefined))
    if result.tightest and not cases:
        cases.append(("Tightest case", result.tightest))
    if result.histogram is None and result.seed is None:
        shown = [witness.case for _, witness in cases]
        numbered = enumerate(result.examples, start=1)
        cases += [(f"Example {index}", witness) for index, witness in numbered if witness.case not in shown]
    return cases


def has_sides(witness: Witness) -> bool:
    """False for a case on which neither side has a value."""
    return not witness.lhs == witness.rhs == NO_VALUE


def is_described(witness: Witness) -> bool:
    """Whether the facts give the case in words, and a claim file gives it exactly."""
    return bool(witness.explanation.facts and witness.claim_file)


def sides_line(witness: Witness) -> str:
    lhs, rhs = numbers.sides(witness)
    if NO_VALUE in (witness.lhs, witness.rhs):
        return (
            f"lhs = {lhs}, and rhs has no value"
            if witness.rhs == NO_VALUE
            else f"lhs has no value, rhs = {rhs}"
        )
    ratio = "" if witness.ratio is None else f", ratio {numbers.ratio(witness.ratio)}"
    return f"lhs = {lhs}, rhs = {rhs}{ratio} ({EVIDENCE[witness.evidence]})"


def other_cases(result: Result) -> list[tuple[str, str]]:
    """The sides of the cases that are not worked through."""
    featured = [witness.case for _, witness in featured_cases(result)]
    cases = [(f"Example {index}", witness) for index, witness in enumerate(result.examples, start=1)]
    if result.tightest and all(result.tightest.case != witness.case for witness in result.examples):
        cases.insert(0, ("Worst case", result.tightest))
    return [(label, sides_line(witness)) for label, witness in cases if witness.case not in featured]


def coverage(result: Result) -> list[tuple[str, str]]:
    """Labelled lines on what was tried."""
    counts = (
        (result.cases, "decided"),
        (result.rejected, "outside the assumptions"),
        (result.undecided, "undecided"),
        (result.skipped, "too large to evaluate"),
    )
    ranges = (
        f"{name} = {numbers.number(low)}"
        if low == high
        else f"{name} from {numbers.number(low)} to {numbers.number(high)}"
        for name, (low, high) in result.ranges.items()
    )
    lines = (
        ("Cases", ", ".join(f"{count:,} {label}" for count, label in counts if count)),
        ("Ranges", "; ".join(ranges)),
        ("Loss kinds", ", ".join(result.kinds)),
        ("Unsolved", result.unread and f"the worst-case program cannot read {result.unread}"),
    )
    return [(label, text) for label, text in lines if text]


def probe_findings(probe: Probe) -> list[tuple[str, str]]:
    """Labelled lines on tightness and rates. The quantities with one trend share a line."""

    def moving(growth: Growth) -> str:
        slope = f" (exponent {growth.exponent:z.2f})" if growth.unbounded and growth.exponent else ""
        ends = f"from {min(growth.ratios):.2g} to {growth.ratios[-1]:.2g}"
        return f" {ends} as {growth.name} {growth.direction}{slope}"

    bound = "" if probe.ratio_bound is None else f"lhs is at most {_constant(probe.ratio_bound)} times rhs."
    lines = [("Tightness", probe.tightness), ("Proved", bound), ("Rate", probe.rate)]
    for label, trend in (
        ("Keeps growing", [each for each in probe.growth if each.unbounded]),
        ("Rises, not steadily", [each for each in probe.growth if each.rises and not each.unbounded]),
    ):
        lines.append((label, "the ratio" * bool(trend) + ";".join(map(moving, trend))))
    level = ", ".join(f"{each.name} {each.direction}" for each in probe.growth if not each.rises)
    lines.append(("Level or falling", level and f"the ratio, as {level}"))
    untested = ", ".join(probe.untested)
    lines.append(("Not dropped", untested and f"{untested}: untested, since the formulas rely on them"))
    return [(label, text) for label, text in lines if text]


def _constant(bound: float) -> str:
    """The short fraction that was rounded up to it."""
    fraction = Fraction(bound).limit_denominator(10**6)
    return str(fraction) if math.isclose(fraction, bound, rel_tol=1e-15) else repr(bound)


def headline(run: Run) -> str:
    """What matters most about a run, in a few words."""
    unexpected = [result for result in run.results if not result.as_expected]
    verdicts = Counter(result.verdict for result in unexpected)
    if not run.results:
        return "Nothing was checked"
    if verdicts["refuted"]:
        return f"{counted(verdicts['refuted'], 'claim')} refuted against expectation"
    for expect, wanted in (("refuted", "expected refutation"), ("proved", "expected proof")):
        if missed := sum(result.verdict == "holds" and result.expect == expect for result in unexpected):
            return f"{counted(missed, wanted)} not found"
    if unexpected:
        return f"{counted(len(unexpected), 'claim')} not decided"
    if run.partial:
        return "The run did not finish"
    if all(result.proved for result in run.results):
        return f"{counted(len(run.results), 'claim')} proved"
    refuted = sum(result.verdict == "refuted" for result in run.results)
    return f"{counted(refuted, 'claim')} refuted, as expected" if refuted else "No counterexample found"


def _partial_notice(run: Run) -> str:
    if not run.partial:
        return ""
    left = f", with {counted(len(run.unfinished), 'claim')} not finished" if run.unfinished else ""
    return f"Partial results: the run was interrupted{left}."


def summary_text(run: Run) -> str:
    """The closing line of a run."""
    if not run.results:
        return f"Nothing was checked. {_partial_notice(run)}".strip()
    verdicts = Counter(map(verdict_word, run.results))
    cases = sum(result.cases for result in run.results if verdict_word(result) == "holds")
    parts = [
        f"{verdicts[name]:,} {name}" for name in ("refuted", "suspect", "inconclusive") if verdicts[name]
    ]
    if holding := verdicts["holds"]:
        on_cases = f"on {counted(cases, 'case')}"
        parts.insert(0, f"1 holds {on_cases}" if holding == 1 else f"{holding:,} hold {on_cases} in all")
    if verdicts["proved"]:
        parts.insert(0, f"{verdicts['proved']:,} proved")
    unexpected = sum(result.decided and not result.as_expected for result in run.results)
    sentences = [f"{counted(len(run.results), 'claim')} checked: {', '.join(parts)}."]
    if unexpected:
        sentences.append(f"{counted(unexpected, 'verdict')} against expectation.")
    elif verdicts["refuted"]:
        everything = all(result.as_expected for result in run.results)
        sentences.append(f"Every {'verdict' if everything else 'refutation'} was expected.")
    return " ".join([*sentences, _partial_notice(run)]).strip()
