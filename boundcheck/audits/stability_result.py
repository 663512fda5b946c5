"""The record of a stability audit."""

from dataclasses import dataclass

import numpy as np

from boundcheck.audits.arguments import number
from boundcheck.audits.binomial import Count, round_down, round_up, side
from boundcheck.audits.learners import Fits, Learner
from boundcheck.audits.replacements import Level, Replacement, exponent
from boundcheck.results import Explanation, Formula, Plot, Result, Series, Statement, Table, Verdict, Witness

_QUANTILES = {"median": 0.5, "75%": 0.75, "90%": 0.9, "99%": 0.99, "largest": 1.0}
_POINTS_IN_PLOT = 200


@dataclass(frozen=True)
class StabilityFinding:
    """What the independent trials show: Pr(change > epsilon) lies between `low` and `high`."""

    verdict: Verdict
    conclusion: str
    epsilon: float
    delta: float
    changes: tuple[float, ...]
    count: Count
    low: float
    high: float
    measured: bool = False
    """The level was read off the trials: nobody claimed it."""


@dataclass(frozen=True)
class Survey:
    levels: tuple[Level, ...]
    worst: Replacement
    warnings: tuple[str, ...]


def stability_result(
    learner: Learner, n: int, finding: StabilityFinding, fits: Fits, survey: Survey, error_rate: float
) -> Result:
    witness = _witness(finding, survey.worst)
    refuted = finding.verdict == "refuted"
    slope = exponent(list(survey.levels))
    facts = [("mean change", f"{np.mean(finding.changes):.4g}")]
    if slope is not None:
        facts.append(("against n", f"the mean change goes about as n^{slope:.2f}"))
    if fits.one_class:
        facts.append(("training sets with one class", f"{fits.one_class:,} of {fits.total:,}"))
    unmoved = (
        ()
        if survey.worst.changes.any() or any(finding.changes)
        else ("No replacement moved any prediction. Check that the learner uses its data.",)
    )
    return Result(
        id=f"stability-{learner.name}",
        verdict=finding.verdict,
        cases=finding.count.trials,
        ratio=witness.ratio,
        counterexample=witness if refuted else None,
        tightest=None if refuted else witness,
        evidence="statistical",
        reason=_reason(learner, n, finding, error_rate),
        statement=_statement(learner, n, finding),
        explanation=Explanation(
            facts=(*facts, ("error rate", f"{error_rate:g}")),
            tables=(_distribution_table(finding), _trend_table(survey.levels)),
            plots=(_distribution_plot(finding), *_trend_plots(survey.levels)),
        ),
        warnings=survey.warnings + _refusals(learner, fits) + unmoved,
    )


def _refusals(learner: Learner, fits: Fits) -> tuple[str, ...]:
    if not fits.refused:
        return ()
    handling = (
        "Those trials were drawn again, so the verdict is about training sets that it can fit"
        if learner.method == "decision_function"
        else "There it was taken to predict that class with certainty"
    )
    return (f"{learner.name} failed on {fits.refused:,} training sets with only one class. {handling}.",)


def _reason(learner: Learner, n: int, finding: StabilityFinding, error_rate: float) -> str:
    low, high = round_down(finding.low, 3), round_up(finding.high, 3)
    chance = f"between {low:g} and {high:g}" if low else f"at most {high:g}"
    found = (
        f"the change exceeded {number(finding.epsilon)} in {finding.count} trials, so its probability is "
        f"{chance} (error rate {error_rate:g})"
    )
    if finding.measured:
        found = f"a measurement, with no claim tested (that takes both epsilon and delta): {found}"
    scope = (
        f"This is about n = {n:,} draws from this population of {learner.population:,} rows, and no other."
    )
    return " ".join(filter(None, (f"{found}.", finding.conclusion, scope)))


def _statement(learner: Learner, n: int, finding: StabilityFinding) -> Statement:
    epsilon, delta = number(finding.epsilon), number(finding.delta)
    return Statement(
        formula=Formula(
            f"Pr(change > {epsilon}) <= {delta}",
            rf"\Pr[\mathrm{{change}} > \text{{{epsilon}}}] \le \text{{{delta}}}",
        ),
        title=f"{'Measured stability' if finding.measured else 'Stability'} of {learner.name} at n = {n:,}",
        tags=("audit", "stability", "measured") if finding.measured else ("audit", "stability"),
        scope=(
            f"The population is the {learner.population:,} given rows, each as likely as the others.",
            f"{learner.name} is fitted to {n:,} draws, and again, with the same seed, with one drawn anew.",
            f"The change at a fresh draw is {learner.measure}.",
        ),
    )


def _witness(finding: StabilityFinding, worst: Replacement) -> Witness:
    point, change = int(worst.points[np.argmax(worst.changes)]), float(worst.changes.max())
    old_row = int(worst.training.rows[worst.position])
    summary = (
        f"replacing row {old_row} by row {worst.new_row} moves the prediction at row {point} by {change:.4g} "
        "(examples count from 0)"
    )
    return Witness(
        case={
            "trials": finding.count.trials,
            "exceeded": finding.count.hits,
            "worst_neighbor": {
                "rows": worst.training.rows.tolist(),
                "position": worst.position,
                "new_row": worst.new_row,
                "point": point,
                "seed": worst.training.seed,
                "change": float(f"{change:.10g}"),
            },
        },
        lhs=side(finding.low, finding.high),
        rhs=(number(finding.delta), number(finding.delta)),
        evidence="statistical",
        ratio=finding.low / finding.delta if finding.delta and finding.verdict == "refuted" else None,
        explanation=Explanation(facts=(("worst neighbour found", summary),)),
    )


def _distribution_table(finding: StabilityFinding) -> Table:
    quantiles = np.quantile(finding.changes, list(_QUANTILES.values()), method="inverted_cdf")
    return Table(
        f"The change in {finding.count.trials:,} trials",
        ("not zero", *_QUANTILES),
        ((f"{np.mean(np.array(finding.changes) > 0):.1%}", *(f"{value:.4g}" for value in quantiles)),),
    )


def _trend_table(levels: tuple[Level, ...]) -> Table:
    return Table(
        "The change against n",
        ("n", "mean change", "standard error", "n times the mean"),
        tuple(
            (
                f"{level.n:,}",
                f"{level.mean:.4g}",
                f"{level.standard_error:.2g}",
                f"{level.n * level.mean:.4g}",
            )
            for level in levels
        ),
    )


def _distribution_plot(finding: StabilityFinding) -> Plot:
    ordered = np.sort(finding.changes)
    marks = np.unique(ordered[np.linspace(0, len(ordered) - 1, _POINTS_IN_PLOT).astype(int)])
    # Each mark is drawn just before and at its own value, which makes the steps.
    below = np.column_stack([np.searchsorted(ordered, marks), np.searchsorted(ordered, marks, "right")])
    shares = 1 - below.ravel() / len(ordered)
    observed = Series("observed", "line", tuple(marks.repeat(2).tolist()), tuple(shares.tolist()))
    level = Series(
        "measured" if finding.measured else "claimed", "points", (finding.epsilon,), (finding.delta,)
    )
    return Plot("How far the prediction moves", "change", "share of trials above it", (observed, level))


def _trend_plots(levels: tuple[Level, ...]) -> tuple[Plot, ...]:
    moving = [level for level in levels if level.mean > 0]
    if len(moving) < 2:
        return ()
    sizes = tuple(float(level.n) for level in moving)
    series = (
        Series("mean change", "line", sizes, tuple(level.mean for level in moving)),
        Series("1 / n", "dashed", sizes, tuple(moving[0].mean * sizes[0] / size for size in sizes)),
    )
    return (Plot("The change against n", "n", "mean change", series, x_log=True, y_log=True),)
