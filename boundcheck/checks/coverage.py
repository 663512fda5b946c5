"""When nothing speaks against a claim: was it really put to the test, and over what?"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from boundcheck.checks.evidence import CaseFile, closeness
from boundcheck.kernel.expressions import Independent
from boundcheck.results import Result, Verdict
from boundcheck.search.codecs.sizes import HABITS
from boundcheck.search.space import Space
from boundcheck.search.tally import Tally

_UNTESTED_FOR_EACH_TESTED = 4
_FAR_FROM_THE_BOUND = 0.01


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
        yield f"{tally.sampled:,} of the cases rest on Monte Carlo estimates"
    # Beside a skipped case, a variable that stops short of its range may have been cut off by a limit.
    listed = {name: codec.bounds for name, codec in space.codecs.items() if tally.skipped}
    listed |= {codec.name: codec.listed for codec in space.sizes.values()}
    for name, bounds in listed.items():
        reached = tally.ranges.get(name, (0, 0))[1]
        if bounds and bounds.integer and name not in space.freedom.pinned and reached < bounds.high:
            yield f"{name} reached {reached:,.0f} of the {int(bounds.high):,} in its range"
    closest = max(evidence.having("holds", "undecided"), key=closeness)
    if closest.status == "undecided":
        yield f"the closest case could not be decided: {closest.reason}"
    elif (
        (steps := space.size(closest.case, "steps")) == HABITS["steps"].usual
        and not space.sizes["steps"].listed
        and 0 < (closest.ratio or 0) < 0.999
    ):
        yield f"the closest case has T = {steps}, the most tried unless T is listed under [vars]"
    ratios = [each.ratio for each in evidence.having("holds") if each.ratio is not None]
    if ratios and 0 <= max(ratios) < _FAR_FROM_THE_BOUND:
        yield "no case came near the bound, so a much smaller one would have passed too"


def with_coverage(result: Result, spaces: Sequence[Space], tally: Tally, evidence: CaseFile) -> Result:
    for finding in filter(None, evidence.shown()):
        tally.add_judged(next(space for space in spaces if space.owns(finding.case)), finding.case)
    is_refuted = result.verdict == "refuted"
    # The search's own judged cases are among those that it counted; examples are not.
    examples = len(result.examples) if result.cases else 0
    if is_refuted and result.counterexample and result.counterexample.ratio is not None:
        tally.add_ratios(np.array([result.counterexample.ratio]), violating=True)
    return replace(
        result,
        cases=max(tally.cases + tally.violations * is_refuted + examples, result.cases),
        evidence="statistical" if result.verdict == "holds" and tally.sampled else result.evidence,
        rejected=tally.rejected,
        undecided=tally.undecided + tally.lost_in_noise + result.undecided,
        skipped=tally.skipped,
        ranges=tally.all_ranges(with_violations=is_refuted),
        kinds=tuple(sorted(tally.kinds)),
        histogram=tally.histogram(with_violations=is_refuted),
    )
