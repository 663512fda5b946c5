"""False claims that fail only at large sizes are refuted with no example. benchmarks/hard.py has them all."""

import pytest

import boundcheck
from benchmarks.hard import FOLDER
from benchmarks.power_claims import is_refuted_from_nothing

ONE_FOR_EACH_KIND_OF_LINE = [
    "t-assumed-large",
    "adabound-regret",
    "population-n",
    "any-learner-generalises",
    "cjy-nag-conjecture",
    "more/two-sided-tail",
    "more/a-new-record",
    "more/stable-on-average-only",
    "more/projection-in-the-one-norm",
    "more/momentum-of-length-one",
]


@pytest.mark.parametrize("name", ONE_FOR_EACH_KIND_OF_LINE)
def test_it_is_refuted_on_two_of_three_seeds(name):
    claim = boundcheck.load(FOLDER / f"{name}.claim.toml")
    first, second = (is_refuted_from_nothing(claim, seed) for seed in (0, 1))
    assert (first and second) or ((first or second) and is_refuted_from_nothing(claim, 2))


def test_a_violation_that_is_too_large_to_judge_leads_to_a_smaller_one():
    claim = FOLDER.with_name("moves") / "too-long-to-judge.claim.toml"
    assert boundcheck.check(claim, effort="quick").counterexample.case["T"] == 11


def test_runs_that_start_apart_are_parted_by_bends():
    assert is_refuted_from_nothing(
        boundcheck.load(FOLDER.with_name("pairs") / "nag-init-false.claim.toml"), 0
    )
