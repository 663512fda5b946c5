"""A budget bounds every part of a check. The clock here is the counted work, so that no test is timed."""

from dataclasses import replace
from fractions import Fraction

import pytest

from boundcheck import Claim, load
from boundcheck.checks import check as checking
from boundcheck.search.progress import Effort, Progress
from boundcheck.search.tools import tools_for

WORK_OF_A_SECOND = 1e6


@pytest.fixture
def within(monkeypatch):
    """The result of a check under a budget, and the seconds' worth of work that it did."""
    meters = []

    def noted_tools(*arguments):
        tools = tools_for(*arguments)
        meters.append(tools.meter)
        return tools

    def clock():
        return sum(meter.spent for meter in meters) / WORK_OF_A_SECOND

    def within(claim, seconds):
        effort = replace(checking.effort_of("normal", seconds), clock=clock)
        return checking.run_check(claim, 0, effort, examples=False), clock()

    monkeypatch.setattr(checking, "tools_for", noted_tools)
    return within


@pytest.mark.parametrize(
    ("claim", "verdict"),
    [("lei-lem-D.1b-projected", "refuted"), ("notes-thm-14.1", "holds"), ("lei-thm-4.6", "holds")],
)
def test_simplifying_worst_cases_ladders_and_terms_keep_to_it(within, claim, verdict):
    result, seconds = within(load(claim), 0.5)
    assert result.verdict in (verdict, "inconclusive" * (verdict == "holds"))
    assert seconds < 0.5 * 1.25


def test_long_sums_keep_to_it(within):
    formula = "sum(1 / j^2 for j in range(1, k + 1)) <= 2"
    result, seconds = within(Claim(formula, vars={"k": {"min": 1, "max": 100_000, "integer": True}}), 0.3)
    assert result.verdict != "refuted"
    assert seconds < 0.3 + 0.25


def test_a_case_that_would_take_it_all_is_skipped_and_counted():
    claim = Claim("sum(x / j^2 for j in range(1, 100000)) <= 2", vars={"x": {"min": 0, "max": 1}})
    progress = Progress(checking.spaces_of(claim), tools_for(0, seconds=1), Effort(seconds=1))
    assert progress.judge_case(progress.spaces[0], {"x": Fraction(1)}) is None
    tally = progress.tools.scorer.tally
    assert (tally.skipped, "budget" in tally.limit_reached) == (1, True)
