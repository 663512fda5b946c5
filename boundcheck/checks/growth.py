"""The largest ratio as one size, constant or variable moves: evidence on whether a rate is right."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import Literal

import numpy as np

from boundcheck.checks import trends
from boundcheck.checks.check import spaces_of
from boundcheck.errors import InputError
from boundcheck.kernel.sorts import Case, Range, Scalar
from boundcheck.language.claim import Claim
from boundcheck.language.spelling import plain_name
from boundcheck.results import Growth
from boundcheck.search.engine import Search
from boundcheck.search.examiner import Trial
from boundcheck.search.progress import Effort
from boundcheck.search.tools import tools_for

Direction = Literal["grows", "shrinks"]

_RUNGS = 7
_SHARE_OF_EFFORT, _LEAST_WORK = 1 / 12, 60_000
_UNLISTED_CONSTANT = Range(Fraction(1, 4096), Fraction(4096))
# Left free, one constant could make the ratio as large as it likes and hide what the others do.
_HELD_CONSTANT = {"min": "1/16", "max": 16}
# An end near 1, such as that of a probability or of a step, is a condition of the claim and no asymptote.
_FAR_END = 8
_FURTHER_RUNGS, _STEEP = 3, 16
_STRIDE, _STRIDES_OF_SIZES = 16, {"steps": 4, "dimension": 2, "examples": 16}
_LARGEST_SIZES = {"steps": 512, "dimension": 64, "examples": 10**12}


@dataclass
class _Curve:
    """The best certified case at each value of one quantity."""

    claim: Claim
    name: str
    of: str | None
    """Which size it is, if it is one."""
    seed: int
    effort: Effort
    on_breach: Callable[[Case], object]
    best: dict[Fraction, tuple[float, Case]] = field(default_factory=dict)
    excluded: set[Fraction] = field(default_factory=set)
    """The values at which no case met the assumptions."""

    def note(self, value: Fraction, trial: Trial | None) -> None:
        ratio = trial.finding.ratio if trial and trial.status in ("holds", "refuted") else None
        if trial and ratio and ratio > self.best.get(value, (0,))[0]:
            self.best[value] = ratio, trial.case
        if trial and trial.status == "refuted":
            self.on_breach(trial.case)

    def values(self, direction: Direction) -> list[Fraction]:
        return sorted(self.best, reverse=direction == "shrinks")

    def points(self, direction: Direction) -> list[trends.Measurement]:
        return [(float(value), self.best[value][0]) for value in self.values(direction)]

    def sweep(self, values: Iterable[Fraction], start: Case) -> None:
        """Each value is searched from the best case of the one before."""
        listed = self.claim.fields.get("vars", {})
        for value in values:
            pinned = {**listed.get(self.name, {}), "min": str(value), "max": str(value)}
            try:
                spaces = spaces_of(self.claim.changed(vars={**listed, self.name: pinned}))
            except InputError:
                # The value is past a limit of the language.
                return
            self.seed += 1
            known = [start, *([self.best[value][1]] if value in self.best else [])]
            tools = tools_for(self.seed)
            for trial in Search(spaces, tools, self.effort, known).run().closest:
                self.note(value, trial)
            if value in self.best:
                start = self.best[value][1]
            elif tools.scorer.tally.rejected and not tools.scorer.tally.cases:
                self.excluded.add(value)

    def even_out(self, direction: Direction) -> None:
        """The last rung has had the most climbing, which looks like growth. So the others get its case."""
        *others, last = self.values(direction)[-trends.TAIL :]
        # On a long run a short search gains nothing, and judging it is dear.
        if self.of != "steps" or last <= _LARGEST_SIZES["steps"]:
            self.sweep(others[::-1], self.best[last][1])

    def go_further(self, direction: Direction) -> bool:
        """One rung past the end, where a bounded ratio may yet level off. False if it told nothing."""
        last = self.values(direction)[-1]
        stride = _STRIDES_OF_SIZES[self.of] if self.of else _STRIDE
        value, (ratio, case) = last * stride if direction == "grows" else last / stride, self.best[last]
        if self.of and value > _LARGEST_SIZES[self.of]:
            return False
        self.sweep([value], case)
        # A size too large to search well gives no more than the one below, which is no sign of a limit.
        if self.of and self.best.get(value, (0,))[0] <= 1.02 * ratio:
            self.best.pop(value, None)
        return value in self.best

    def growth(self, direction: Direction) -> Growth:
        if trends.ends_higher(self.points(direction)):
            self.even_out(direction)
        end = self.values(direction)[-1]
        outward = 1 if direction == "grows" else -1
        is_far = self.of is not None or end**outward >= _FAR_END
        is_open = is_far and all((each - end) * outward < 0 for each in self.excluded)
        for _ in range(_FURTHER_RUNGS * is_open):
            if not (trends.may_grow(self.points(direction)) and self.go_further(direction)):
                break
        points = self.points(direction)
        values, ratios = zip(*points, strict=True)
        is_unbounded = is_open and trends.is_unbounded(points)
        return Growth(self.name, direction, values, ratios, trends.fitted_exponent(points), is_unbounded)


@np.errstate(all="ignore")
def growth_of(
    claim: Claim,
    seed: int,
    effort: Effort,
    closest: Case,
    on_breach: Callable[[Case], object] = lambda case: None,
) -> tuple[Growth, ...]:
    """`on_breach` hears of each case that breaks the inequality. It may lie past a listed range."""
    listed = {plain_name(key): value for key, value in claim.fields.get("vars", {}).items()}
    held = claim.changed(vars=dict.fromkeys(claim.spec.constants, _HELD_CONSTANT) | listed)
    whole = replace(effort, stop_at_refutation=False)
    seconds = effort.seconds and effort.seconds * _SHARE_OF_EFFORT
    rung = replace(whole, work=max(effort.work * _SHARE_OF_EFFORT, _LEAST_WORK), seconds=seconds)
    found: list[Growth] = []
    for of, codec in spaces_of(held)[0].sizes.items():
        if of in _LARGEST_SIZES and codec.low < codec.most:
            curve, tools = _Curve(held, codec.name, of, seed, rung, on_breach), tools_for(seed)
            for each in Search(spaces_of(held), tools, whole, [closest]).ladder(of).rungs:
                if each.is_exact:
                    curve.note(Fraction(each.size), tools.examiner.trial(each.candidate))
            found += [curve.growth("grows")] if len(curve.best) >= 3 else []
    for name, bounds in _numbers(claim):
        curve, ladder = _Curve(held, name, None, seed, rung, on_breach), _ladder(bounds)
        # The ends are the hardest, so they are reached last, from the middle.
        middle = 0 if bounds.integer else len(ladder) // 2
        curve.sweep(ladder[middle:], closest)
        curve.sweep(ladder[:middle][::-1], curve.best.get(ladder[middle], (0, closest))[1])
        if len(curve.best) >= 3:
            found += [curve.growth("grows"), *([] if bounds.integer else [curve.growth("shrinks")])]
    return tuple(found)


def _numbers(claim: Claim) -> Iterator[tuple[str, Range]]:
    unknowns = {name: sort for problem in claim.problems.values() for name, sort in problem.unknowns.items()}
    ranges = dict.fromkeys(claim.spec.constants, _UNLISTED_CONSTANT)
    ranges |= {name: sort.range for name, sort in unknowns.items() if isinstance(sort, Scalar) and sort.range}
    return ((name, bounds) for name, bounds in ranges.items() if max(bounds.low, Fraction(0)) < bounds.high)


def _ladder(bounds: Range) -> list[Fraction]:
    low = bounds.low if bounds.low > 0 else Fraction(1) if bounds.integer else bounds.high / 4096
    inner = np.geomspace(float(low), float(bounds.high), _RUNGS)[1:-1]
    rungs = [Fraction(round(value)) if bounds.integer else Fraction(f"{value:.3g}") for value in inner]
    return sorted({low, bounds.high, *(rung for rung in rungs if low < rung < bounds.high)})


def rate_summary(growth: tuple[Growth, ...]) -> str:
    if not growth:
        return "Nothing could be varied with a positive ratio."
    rising = [
        f"as {each.name} {each.direction} (like {each.name}^{each.exponent:.2f})"
        for each in growth
        if each.unbounded
    ]
    # The search's best is ragged on a hard instance, and a steep rise must not pass for none.
    steep = [
        f"{each.ratios[-1] / min(each.ratios):.3g}-fold as {each.name} {each.direction}"
        for each in growth
        if each.rises and each.ratios[-1] > max(1, _STEEP * min(each.ratios))
    ]
    if steep and not rising:
        return f"The largest ratio rises {' and '.join(steep)}, though not steadily. The rate may be wrong."
    if not rising:
        reach = ", ".join(
            f"{each.name} = {each.values[-1]:,.0f}" for each in growth if each.name in ("T", "n", "d")
        )
        return (
            f"No ratio that the search found keeps growing{f' up to {reach}' * bool(reach)}. "
            "That does not show the rate to be right: a worse case may be out of its reach."
        )
    return (
        f"The largest ratio keeps growing {' and '.join(rising)}. "
        "If that goes on, no constant repairs the bound. This is evidence of a wrong rate, not a refutation."
    )
