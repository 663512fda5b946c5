"""What a result and the probe make of the ratios at each size."""

import math
from dataclasses import replace

import pytest

import boundcheck
from boundcheck.checks import trends
from boundcheck.checks.by_size import size_remarks, size_tables
from boundcheck.checks.check import effort_of, run_check
from boundcheck.checks.growth import rate_summary
from boundcheck.report.wording import probe_findings
from boundcheck.results import Growth, Probe
from boundcheck.search.rungs import Ladder, RatioAt


def ladder(ratios):
    return Ladder("T", "steps", tuple(RatioAt(2**index, ratio) for index, ratio in enumerate(ratios)))


def drift(bound, steps):
    claim = boundcheck.Claim(
        f"norm(w) <= {bound}",
        setting="function",
        losses=["lipschitz"],
        algorithm="gd",
        step_size="1",
        vars={"T": {"min": 1, "max": steps}, "d": {"min": 1, "max": 1}},
    )
    return run_check(claim, 0, effort_of("quick", None))


def test_the_table_and_the_plot_give_the_worst_ratio_of_each_size():
    """T unit steps along a line go T * G."""
    result = drift("32 * G", 16)
    steps = result.explanation.plots[0].series[0]
    assert steps.y == pytest.approx([size / 32 for size in steps.x], rel=1e-2)
    assert result.explanation.tables[0].rows[0][1].endswith("16: 0.5 (rising)")
    assert "still rising at T = 16" in result.reason


def test_a_bound_that_is_tight_at_every_size_gets_no_remark():
    assert drift("T * G", 16).reason == ""


def test_a_listed_size_that_only_small_cases_test_is_named():
    assert "T = 16 is loosely tested: its best ratio is 0.06" in drift("T^2 * G", 16).reason


def test_the_values_of_an_unknown_law_are_a_size():
    """Two draws from k even values are equal with chance 1 / k."""
    claim = boundcheck.Claim("Pr(X[0] == X[1]) >= 1/1000", random={"X": {"min": 0, "max": 1, "length": 2}})
    result = run_check(claim, 0, effort_of("quick", None))
    values = result.explanation.plots[0].series[0]
    assert values.y == pytest.approx([size / 1000 for size in values.x], rel=1e-2)
    assert "still rising at len(values of X)" in result.reason


@pytest.mark.parametrize(
    "fields",
    [
        {"claim": "comb(k + 1, 2) <= k^2"},
        {"claim": "sum(range(k)) <= k^2"},
        {"claim": "E(X) <= k", "random": {"X": "binomial(k, 1/2)"}},
    ],
)
def test_a_count_that_is_not_declared_whole_is_named(fields):
    claim = boundcheck.Claim(**fields, vars={"k": {"min": 2, "max": 20}})
    result = run_check(claim, 0, effort_of("quick", None))
    assert result.verdict == "inconclusive"
    assert result.reason.endswith("`k` is used as a count, so declare it with integer = true")


def test_a_count_is_not_blamed_for_another_fault():
    claim = boundcheck.Claim(
        claim="sum(range(k)) / (k - 2) <= 9 * k^2", vars={"k": {"min": 2, "max": 20}}, example=[{"k": 2}]
    )
    reason = boundcheck.check(claim, effort="quick").reason
    assert reason.endswith("division by zero. Add an assumption that excludes it")
    assert "integer = true" not in reason


def test_an_upturn_is_reported_behind_a_tight_first_step():
    assert "rising at T = 16" in next(size_remarks([ladder([1, 0.2, 0.1, 0.2, 0.5])], set()))


def test_a_long_ladder_is_cut_to_a_short_row_that_keeps_its_best_and_marks_the_unconfirmed():
    (table,) = size_tables([ladder([0.1] * 5 + [0.9] + [0.1] * 14)], certified=0.5)
    cells = table.rows[0][1].split(" | ")
    assert len(cells) <= 7
    assert {"1: 0.1", "32: 0.9?", "524,288: 0.1"} <= set(cells)


@pytest.mark.parametrize(
    ("ratio", "grows"),
    [(math.log, True), (math.sqrt, True), (lambda n: 1 - n**-0.5, False), (lambda n: n / (n + 20), False)],
)
def test_growth_keeps_pace_and_the_way_to_a_limit_does_not(ratio, grows):
    assert trends.keeps_pace([(n, ratio(n)) for n in (4, 16, 64, 256)]) == grows


def test_a_small_steady_rise_is_no_alarm():
    assert not trends.is_unbounded([(1, 0.25), (2, 0.24), (4, 0.252), (16, 0.276), (31, 0.284)])
    assert trends.is_unbounded([(1, 0.25), (2, 0.24), (4, 0.3), (16, 0.6), (31, 0.8)])


def test_a_steep_but_ragged_rise_past_the_bound_is_named():
    growth = Growth("T", "grows", (8, 32, 64, 100), (0.1, 0.5, 35, 42), 2.5, False)
    assert "rises 420-fold as T grows" in rate_summary((growth,))


def test_a_ratio_that_rises_is_never_listed_as_level():
    growth = Growth("n", "grows", (1, 10, 100), (0.26, 0.33, 0.35), 0.11, False)
    lines = dict(probe_findings(Probe("", None, (), (growth,), "")))
    assert lines == {"Rises, not steadily": "the ratio from 0.26 to 0.35 as n grows"}


def last_iterate(constant):
    claim = boundcheck.Claim(
        f"f(w) - f(u) <= {constant} * G * norm(u) / sqrt(T + 1)",
        setting="function",
        losses=["convex", "lipschitz"],
        algorithm="gd",
        step_size="1 / (G * sqrt(T + 1))",
        assume=["norm(u) == 1"],
        vars={"u": "point"},
    )
    return run_check(claim, 0, effort_of("normal", None))


def test_a_rising_worst_case_is_solved_past_an_unlisted_limit():
    """With s[1] = 1 and s[k + 1] = s[k] + 1 / s[k], the constant needed is about s[T + 1]^2 / 2 - T + 1/4."""
    result = last_iterate(1.75)
    assert (result.verdict, result.counterexample.case["T"] > 8) == ("refuted", True)


def test_a_worst_case_that_outgrows_the_climbs_is_in_the_table_and_in_a_remark():
    result = last_iterate(4)
    solved = next(each for each in result.explanation.plots[0].series if each.label == "T, solved")
    squares = [1.0]
    for _ in range(int(solved.x[-1])):
        squares.append(squares[-1] + 2 + 1 / squares[-1])
    steps = len(squares) - 1
    assert solved.y[-1] == pytest.approx(
        (squares[-1] / 2 - steps + (steps + 1) / squares[-1] / 2) / 4, rel=2e-3
    )
    assert f"the worst case is still rising at T = {steps}" in result.reason


def test_an_optimum_beyond_the_bound_that_no_case_confirms_is_named():
    steps = replace(ladder([0.1, 0.2]), solved=(RatioAt(2, 0.5), RatioAt(4, 1.07)))
    assert "gave 1.07 at T = 4" in next(size_remarks([steps], set()))
