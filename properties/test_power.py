"""A slice of benchmarks/power.py at a fixed amount of work, so that a loss of power fails the build."""

import pytest

import boundcheck
from benchmarks.power_claims import can_be_planted, claims, is_refuted_from_nothing, planted, sample


def test_the_sample_is_twenty_claims_that_can_be_planted():
    assert len(set(sample())) == 20
    assert [name for name in sample() if not can_be_planted(claims()[name])] == []


@pytest.mark.parametrize("seed", range(10))
def test_theorem_14_1_scaled_by_0_999_is_refuted(seed):
    claim = planted("notes-thm-14.1", 0.999)
    assert boundcheck.check(claim, seed=seed, effort="quick").verdict == "refuted"


@pytest.mark.parametrize("part", range(2))
def test_bounds_that_are_one_percent_too_small_are_refuted(part):
    ids = sample()[part::2]
    missed = [name for name in ids if not is_refuted_from_nothing(planted(name, 0.99))]
    # The target is nine claims in ten.
    assert len(missed) <= len(ids) // 10, missed
