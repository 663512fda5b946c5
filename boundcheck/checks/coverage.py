"""When nothing speaks against a claim: was it really put to the test, and over what?"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from boundcheck.checks.by_size import size_plots, size_remarks, size_tables
from boundcheck.checks.evidence import CaseFile, closeness, highest_ratio, is_lost_in_noise
from boundcheck.checks.terms import degeneracies, terms_table
from boundcheck.kernel import reals
from boundcheck.kernel.expressions import Independent
from boundcheck.kernel.judge import Finding
from boundcheck.results import Explanation, Histogram, Result, Verdict
from boundcheck.search.codecs.laws import singles_out_values
from boundcheck.search.demands import seldom_met
from boundcheck.search.formulas import constant
from boundcheck.search.space import Space
from boundcheck.search.tally import Tally

_UNTESTED_FOR_EACH_TESTED = 4
_FAR_FROM_THE_BOUND, _FLOAT_SLACK = 0.01, 1e-4


def verdict_for(space: Space, tally: Tally, evidence: CaseFile) -> tuple[Verdict, str]:
    if shortfall := _too_few(tally) or _too_narrow(space, tally, evidence):
        return "inconclusive", shortfall
    return "holds", "; ".join(_caveats(space, tally, evidence))


def _too_few(tally: Tally) -> str | None:
    untested = tally.undecided + tally.skipped
    if tally.is_ample and untested <= _UNTESTED_FOR_EACH_TESTED * tally.cases:
        return None
    few = f"only {tally.cases:,} case{'s' * (tally.cases > 1)}" if tally.cases else "no case"
    if untested > tally.rejected or tally.is_ample:
        too_large = tally.limit_reached.rstrip(".") or "a range was too long"
        cause = (
            too_large
            if tally.skipped > tally.undecided
            else "the brackets overlapped, or floats overflowed or underflowed"
        )
        return f"{few} could be decided, and {untested:,} could not: {cause}"
    if not tally.rejected:
        if tally.lost_in_noise:
            lost = tally.lost_in_noise
            return f"{few} could be decided, and {lost:,} are nearer the bound than samples can tell"
        return f"the search had time for {few}. Raise the budget or the effort"
    assumption = next((text for text, _ in tally.rejected_by.most_common() if text), None)
    if assumption is None:
        return f"{few} of {tally.distinct:,} tried met the assumptions of the class, its ranges and argmin"
    return f"{few} of {tally.distinct:,} tried met every assumption; most failed `{assumption}`"


def _too_narrow(space: Space, tally: Tally, evidence: CaseFile) -> str | None:
    if tally.lost_in_noise and not tally.telling:
        return f"only trivial cases could be decided, and {tally.lost_in_noise:,} were lost in sampling noise"
    if not evidence.having("holds"):
        reason = next((f": {each.reason.partition('. ')[0]}" for each in evidence.others if each.reason), "")
        return f"no case could be decided in exact arithmetic{reason}"
    if Independent in space.problem.forms and tally.ranges.get("losses", (2, 2))[1] < 2:
        return "only populations of one loss could be evaluated. Let n or T be smaller"
    return None


def _caveats(space: Space, tally: Tally, evidence: CaseFile) -> Iterator[str]:
    if tally.sampled:
        lost = f", and {tally.lost_in_noise:,} more were lost in their noise" * bool(tally.lost_in_noise)
        yield f"{tally.sampled:,} of the cases rest on Monte Carlo estimates{lost}"
    yield from _short_ranges(space, tally)
    yield from size_remarks(evidence.ladders, {codec.name for codec in space.sizes.values() if codec.listed})
    yield from _thin_assumptions(space)
    closest = max(evidence.having("holds", "undecided"), key=closeness)
    if closest.status == "undecided":
        yield f"the closest case could not be decided: {closest.reason}"
    yield from _closest_case(space, closest, evidence)


def _thin_assumptions(space: Space) -> Iterator[str]:
    for name in seldom_met(space.demands):
        yield f"few operators meet the equations on {name}, so one that breaks the claim is easily missed"
    for law in space.laws:
        if any(singles_out_values(each.condition, law.name) for each in space.problem.assumptions):
            yield f"an assumption singles out values of {law.name}, and only plain ones were tried"


def _short_ranges(space: Space, tally: Tally) -> Iterator[str]:
    sizes = {codec.name: codec.listed for codec in space.sizes.values()}
    for name, bounds in ({name: codec.bounds for name, codec in space.codecs.items()} | sizes).items():
        if not (bounds and bounds.integer) or name in space.freedom.pinned:
            continue
        reached = tally.ranges.get(name, (0, 0))[1]
        telling = tally.telling_ranges.get(name, (0, reached))[1]
        # Beside a skipped case, a variable that stops short of its range may have been cut off by a limit.
        if reached < bounds.high and (name in sizes or tally.skipped):
            yield f"{name} reached {reached:,.0f} of the {int(bounds.high):,} in its range"
        elif tally.telling and 0 < 2 * telling <= reached:
            yield f"no case with {name} above {telling:,.0f} came within a factor of a billion of the bound"


def _closest_case(space: Space, closest: Finding, evidence: CaseFile) -> Iterator[str]:
    claim = space.problem.claim
    ratios = [each.ratio for each in evidence.having("holds") if each.ratio is not None]
    if is_lost_in_noise(closest):
        yield f"samples put the closest ratio anywhere from 0 to {highest_ratio(closest):.2g}"
    elif ratios and 0 <= max(ratios) < _FAR_FROM_THE_BOUND:
        yield "no case came near the bound, so a much smaller one would have passed too"
    elif closest.lhs == closest.rhs == reals.ZERO:
        # Against a written 0, that is what tightness looks like.
        if 0 not in (constant(claim.lhs), constant(claim.rhs)):
            yield "the closest case is degenerate: both sides are 0"
    elif vanishing := ", ".join(degeneracies(evidence.terms)):
        yield f"the closest case is degenerate: {vanishing}"


def with_coverage(result: Result, spaces: Sequence[Space], tally: Tally, evidence: CaseFile) -> Result:
    for finding in filter(None, evidence.shown()):
        tally.add_judged(next(space for space in spaces if space.owns(finding.case)), finding.case)
    is_refuted = result.verdict == "refuted"
    # The search's own judged cases are among those that it counted; examples are not.
    examples = len(result.examples) if result.cases else 0
    if is_refuted and result.counterexample and result.counterexample.ratio is not None:
        tally.add_ratios(np.array([result.counterexample.ratio]), violating=True)
    histogram, unconfirmed = _confirmed(tally.histogram(with_violations=is_refuted), result.ratio)
    # Samples give each case a range of ratios, and a refuted claim needs only one of its violations judged.
    unconfirmed *= not (tally.sampled or is_refuted)
    note = f"floats put {unconfirmed:,} undecided case{'s' * (unconfirmed > 1)} closer than any certified one"
    facts = (("Unconfirmed", note),) if unconfirmed else ()
    tables = (terms_table(evidence.terms),) if evidence.terms and result.verdict == "holds" else ()
    ladders = [] if is_refuted else evidence.ladders
    return replace(
        result,
        explanation=Explanation(facts, size_tables(ladders, result.ratio) + tables, size_plots(ladders)),
        cases=max(tally.cases - unconfirmed + tally.violations * is_refuted + examples, result.cases),
        evidence="statistical" if result.verdict == "holds" and tally.sampled else result.evidence,
        rejected=tally.rejected,
        undecided=tally.undecided + tally.lost_in_noise + result.undecided + unconfirmed,
        skipped=tally.skipped,
        ranges=tally.all_ranges(with_violations=is_refuted),
        kinds=tuple(sorted(tally.kinds)),
        histogram=histogram,
    )


def _confirmed(histogram: Histogram | None, ratio: float | None) -> tuple[Histogram | None, int]:
    """Without the bins that lie wholly above the largest certified ratio, and how many cases those held."""
    if histogram is None or ratio is None:
        return histogram, 0
    # The first bin also holds the negative ratios.
    bins = zip((-math.inf, *histogram.edges[1:-1]), histogram.counts, strict=True)
    counts = tuple(count * (low < ratio + _FLOAT_SLACK) for low, count in bins)
    return replace(histogram, counts=counts), sum(histogram.counts) - sum(counts)
