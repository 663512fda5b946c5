"""The plot of a privacy claim: both sides as one variable moves, close enough to show any violation."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from boundcheck.checks.explain.plots import series_of
from boundcheck.kernel import expressions as e
from boundcheck.kernel import reals, sorts
from boundcheck.kernel.judge import Finding
from boundcheck.kernel.problem import Problem
from boundcheck.results import Gap, Plot, Series
from boundcheck.solvers.arrays import Array
from boundcheck.solvers.batch import Batch
from boundcheck.solvers.floats import FloatEvaluator, FloatOptions

_QUANTITIES = {
    "dp_epsilon": "eps", "dp_delta": "delta", "renyi": "Rényi divergence", "zcdp": "rho",
    "tradeoff": "type II error",
}  # fmt: skip
_POINTS, _POINTS_CLOSE_UP, _DIGITS = 17, 9, 8
_REACHES = 3.0 ** -np.arange(7)
_LEAST_SHARE = 0.25
"""Of the plot's height, that a violation should take."""


def _quantity(problem: Problem) -> str:
    """What the sides are, if one of them is a privacy measure and nothing more."""
    sides = problem.claim.lhs, problem.claim.rhs
    return next((_QUANTITIES.get(side.name, "") for side in sides if isinstance(side, e.Measure)), "")


def side_names(problem: Problem) -> tuple[str, str]:
    if not (quantity := _quantity(problem)):
        return "lhs", "rhs"
    names = f"true {quantity}", f"claimed {quantity}"
    return names if isinstance(problem.claim.lhs, e.Measure) else (names[1], names[0])


@dataclass(frozen=True)
class _Sweep:
    problem: Problem
    batch: Batch
    options: FloatOptions
    name: str
    bounds: sorts.Range

    @property
    def own(self) -> float:
        return float(self.batch.values[self.name].item())

    def around(self, shares: Array) -> Array:
        """The values at these signed shares of the range from the case's own."""
        low, high = float(self.bounds.low), float(self.bounds.high)
        values = self.own * (high / low) ** shares if self.bounds.log else self.own + (high - low) * shares
        values = np.clip(values, low, high)
        return np.unique([*(np.round(values) if self.bounds.integer else values), self.own])

    def whole(self) -> Array:
        spaced = np.geomspace if self.bounds.log else np.linspace
        values = spaced(float(self.bounds.low), float(self.bounds.high), _POINTS)
        return np.unique([*(np.round(values) if self.bounds.integer else values), self.own])

    def ends(self, values: Array) -> Array:
        """By side, by low and high end, and by value. NaN where an assumption fails."""
        swept = Batch(len(values), {**self.batch.values, self.name: values.reshape(1, 1, 1, -1)})
        both = [FloatEvaluator(swept, replace(self.options, high_end=end)) for end in (False, True)]
        admitted = np.ones(len(values), dtype=bool)
        for assumption in self.problem.assumptions:
            admitted &= both[0].array(assumption.condition).ravel() == 1
        sides = self.problem.claim.lhs, self.problem.claim.rhs
        ends = [[np.where(admitted, end.array(side).ravel(), np.nan) for end in both] for side in sides]
        return np.sort(ends, axis=1)

    def close_up(self, gap: Gap) -> Array:
        """The widest stretch around the case on which the gap stays plain to see."""
        tried = self.around(np.concatenate([-_REACHES, _REACHES]))
        ends = self.ends(tried)
        for reach in _REACHES:
            values = self.around(np.linspace(-reach, reach, _POINTS_CLOSE_UP))
            inside = (values[0] <= tried) & (tried <= values[-1])
            heights = np.array([gap.low, gap.high, *ends[0, 0, inside], *ends[1, 1, inside]])
            if gap.high - gap.low >= _LEAST_SHARE * np.ptp(heights[np.isfinite(heights)]):
                return values
        return np.array([self.own])


def privacy_plots(problem: Problem, finding: Finding, batch: Batch, options: FloatOptions) -> Iterator[Plot]:
    lhs, rhs = problem.claim.lhs, problem.claim.rhs
    ranges = {
        name: sort.range
        for name, sort in problem.unknowns.items()
        if isinstance(sort, sorts.Scalar) and sort.range and sort.range.low < sort.range.high
        if name in lhs.reads | rhs.reads
    }
    if not ranges:
        return
    name = min(ranges, key=lambda name: (ranges[name].integer, name not in lhs.reads & rhs.reads))
    sweep, names = _Sweep(problem, batch, options, name, ranges[name]), side_names(problem)
    gap = _gap(finding, sweep.own)
    values = sweep.close_up(gap) if gap else sweep.whole()
    if len(values) == 1:
        return
    series = list(_curves(sweep, values, names, gap is not None))
    heights = [height for each in series for height in (*each.y, *each.y_high)]
    if heights:
        y_log = not gap and 0 < 1000 * min(heights) < max(heights)
        title = f"The {names[0]} against the {names[1]}, as {name} varies"
        note = f"The other numbers are those of this case, which has {name} = {sweep.own:.6g}."
        yield Plot(
            title, name, _quantity(problem) or "value", tuple(series), ranges[name].log, y_log, gap, note
        )


def _gap(finding: Finding, x: float) -> Gap | None:
    lhs, rhs = finding.lhs, finding.rhs
    if finding.status != "refuted" or isinstance(lhs, reals.Missing) or isinstance(rhs, reals.Missing):
        return None
    high, low = float(reals.ends(lhs)[0]), float(reals.ends(rhs)[1])
    return Gap(x, low, high, f"off by {high - low:.3g}") if -np.inf < low < high < np.inf else None


def _curves(sweep: _Sweep, values: Array, names: tuple[str, str], is_refuted: bool) -> Iterator[Series]:
    (left_low, left_high), (right_low, right_high) = ends = sweep.ends(values)
    is_wide = [bool(np.any(high - low > 0.01 * np.abs(high))) for low, high in ends]
    if is_refuted:
        # Only the ends that face each other refute, and a far end would flatten the plot.
        yield series_of(names[0] + ", at least" * is_wide[0], "line", values, left_low, digits=_DIGITS)
        yield series_of(names[1] + ", at most" * is_wide[1], "dashed", values, right_high, digits=_DIGITS)
        return
    yield series_of(f"{names[0]}, bracketed", "band", values, left_low, left_high)
    if is_wide[1]:
        yield series_of(f"{names[1]}, bracketed", "band", values, right_low, right_high)
    else:
        yield series_of(names[1], "dashed", values, right_low)
    yield series_of("this case", "points", values[values == sweep.own], left_low[values == sweep.own])
