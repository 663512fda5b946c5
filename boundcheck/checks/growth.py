"""The largest ratio as one size, constant or variable moves: evidence on whether a rate is right."""

from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from itertools import pairwise
from typing import Literal

import numpy as np

from boundcheck.checks.check import spaces_of
from boundcheck.kernel.sorts import Case, Range, Scalar, Size
from boundcheck.language.claim import Claim
from boundcheck.language.spelling import plain_name
from boundcheck.results import Growth
from boundcheck.search.engine import Search
from boundcheck.search.progress import Effort
from boundcheck.search.tools import tools_for

_RUNGS, _TAIL = 7, 4
_SHARE_OF_EFFORT, _LEAST_WORK = 1 / 12, 60_000
# Across a narrower range a ratio may rise only because it is on its way to a limit.
_LEAST_SPAN = 100
_LEAST_EXPONENT = 0.04
_UNLISTED = {
    "n": Range(Fraction(1), Fraction(4096), integer=True),
    "T": Range(Fraction(1), Fraction(12), integer=True),
    "d": Range(Fraction(1), Fraction(8), integer=True),
}
_UNLISTED_CONSTANT = Range(Fraction(1, 4096), Fraction(4096))
# Left free, one constant could make the ratio as large as it likes and hide what the others do.
_HELD_CONSTANT = {"min": "1/16", "max": 16}


def growth_of(claim: Claim, seed: int, effort: Effort, closest: Case) -> tuple[Growth, ...]:
    work, seconds = effort.work * _SHARE_OF_EFFORT, effort.seconds and effort.seconds * _SHARE_OF_EFFORT
    effort = replace(effort, work=max(work, _LEAST_WORK), seconds=seconds, stop_at_refutation=False)
    found: list[Growth] = []
    for name, bounds in _quantities(claim):
        ratios = _largest_ratios(claim, name, _ladder(bounds), seed, effort, closest)
        if len(ratios) >= 3:
            is_wide = bounds.integer or ratios[-1][0] >= _LEAST_SPAN * ratios[0][0]
            found.append(_trend(name, "grows", ratios, is_wide))
            if not bounds.integer:
                found.append(_trend(name, "shrinks", ratios[::-1], is_wide))
    return tuple(found)


def _quantities(claim: Claim) -> Iterator[tuple[str, Range]]:
    unknowns = {name: sort for problem in claim.problems.values() for name, sort in problem.unknowns.items()}
    ranges = {name: bounds for name, bounds in _UNLISTED.items() if isinstance(unknowns.get(name), Size)}
    ranges |= dict.fromkeys(claim.spec.constants, _UNLISTED_CONSTANT)
    ranges |= {
        name: sort.range for name, sort in unknowns.items() if isinstance(sort, Size | Scalar) and sort.range
    }
    return ((name, bounds) for name, bounds in ranges.items() if max(bounds.low, Fraction(0)) < bounds.high)


def _ladder(bounds: Range) -> list[Fraction]:
    low = bounds.low if bounds.low > 0 else Fraction(1) if bounds.integer else bounds.high / 4096
    inner = np.geomspace(float(low), float(bounds.high), _RUNGS)[1:-1]
    rungs = [Fraction(round(value)) if bounds.integer else Fraction(f"{value:.3g}") for value in inner]
    return sorted({low, bounds.high, *(rung for rung in rungs if low < rung < bounds.high)})


def _largest_ratios(
    claim: Claim, name: str, ladder: list[Fraction], seed: int, effort: Effort, closest: Case
) -> list[tuple[float, float]]:
    listed = {plain_name(key): value for key, value in claim.fields.get("vars", {}).items()}
    listed = dict.fromkeys(claim.spec.constants, _HELD_CONSTANT) | listed
    best: dict[Fraction, tuple[float, Case]] = {}
    previous = [closest]
    # Up the ladder and down again, each rung starting from the best case of the one before.
    for sweep, rungs in enumerate((ladder, ladder[::-1])):
        for value in rungs:
            pinned = {**listed.get(name, {}), "min": str(value), "max": str(value)}
            spaces = spaces_of(claim.changed(vars={**listed, name: pinned}))
            known = [*previous, *([best[value][1]] if value in best else [])]
            for trial in Search(spaces, tools_for(seed + sweep), effort, known).run().closest:
                ratio = trial.finding.ratio if trial.status in ("holds", "refuted") else None
                if ratio and ratio > best.get(value, (0,))[0]:
                    best[value] = ratio, trial.case
            previous = [best[value][1]] if value in best else previous
    return [(float(value), best[value][0]) for value in sorted(best)]


def _trend(
    name: str, direction: Literal["grows", "shrinks"], ratios: list[tuple[float, float]], is_wide: bool
) -> Growth:
    """`ratios` runs toward the end in question, and only that end is fitted."""
    values, heights = zip(*ratios, strict=True)
    logs = np.log(ratios[-_TAIL:])
    exponent = float(np.polyfit(logs[:, 0], logs[:, 1], 1)[0])
    slopes = [(after[1] - before[1]) / abs(after[0] - before[0]) for before, after in pairwise(logs)]
    # A ratio that tends to a limit rises too, but ever more slowly.
    keeps_rising = is_wide and min(slopes) >= _LEAST_EXPONENT and slopes[-1] >= 0.6 * abs(exponent)
    return Growth(
        name,
        direction,
        values,
        heights,
        round(exponent, 3) + 0.0,
        bool(keeps_rising and heights[-1] == max(heights)),
    )


def rate_summary(growth: tuple[Growth, ...]) -> str:
    if not growth:
        return "Nothing could be varied with a positive ratio."
    rising = [
        f"as {each.name} {each.direction} (like {each.name}^{each.exponent:.2f})"
        for each in growth
        if each.unbounded
    ]
    if not rising:
        return "The largest ratio levels off or falls in every direction tried: no sign of a wrong rate."
    return (
        f"The largest ratio keeps growing {' and '.join(rising)}. "
        "If that goes on, no constant repairs the bound. This is evidence of a wrong rate, not a refutation."
    )
