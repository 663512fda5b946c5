"""The confidence bounds, against binomial sums in high precision."""

import mpmath
import pytest

from boundcheck.audits.binomial import Count, detectable, most_hits_within, round_down, round_up


def at_least(hits, trials, probability):
    p = mpmath.mpf(probability)
    with mpmath.workdps(60):
        return sum(
            mpmath.binomial(trials, k) * p**k * (1 - p) ** (trials - k) for k in range(hits, trials + 1)
        )


@pytest.mark.parametrize("error_rate", [0.05, 1e-6, 1e-20])
@pytest.mark.parametrize(("hits", "trials"), [(1, 40), (17, 50), (150, 200)])
def test_each_bound_leaves_exactly_the_error_rate(hits, trials, error_rate):
    count = Count(hits, trials)
    assert at_least(hits, trials, count.lower(error_rate)) / error_rate == pytest.approx(1)
    assert at_least(trials - hits, trials, 1 - count.upper(error_rate)) / error_rate == pytest.approx(1)


def test_no_hits_and_no_misses():
    assert (Count(0, 10**7).lower(1e-6), Count(9, 9).upper(1e-6)) == (0, 1)
    assert Count(0, 10**7).upper(1e-6) == pytest.approx(1 - 1e-6**1e-7)


def test_the_detectable_probability_is_refuted_with_the_stated_power():
    needed = next(k for k in range(101) if at_least(k, 100, 0.1) < 1e-6)
    assert at_least(needed, 100, detectable(0.1, 100, 1e-6)) == pytest.approx(0.99)
    assert detectable(0.5, 10, 1e-6) is None


def test_the_rank_of_a_tolerance_limit():
    rank = most_hits_within(0.2, 200, 1e-6)
    assert 1 - at_least(rank + 1, 200, 0.2) <= 1e-6 < 1 - at_least(rank + 2, 200, 0.2)
    assert most_hits_within(0.01, 200, 1e-6) is None


def test_rounding_goes_outward_and_keeps_short_numbers():
    assert (round_down(0.123456), round_up(0.123416), round_up(0.1)) == (0.1234, 0.1235, 0.1)


@pytest.mark.parametrize("trials", [2 * 10**8, 10**9])
@pytest.mark.parametrize("hits", [999, 1000, 1001])
def test_a_thousand_hits_in_very_many_trials_against_the_poisson_limit(hits, trials):
    count = Count(hits, trials)
    low, high = count.lower(1e-7) * trials, count.upper(1e-7) * trials
    assert mpmath.gammainc(hits, 0, low, regularized=True) == pytest.approx(1e-7, rel=1e-3)
    assert mpmath.gammainc(hits + 1, high, regularized=True) == pytest.approx(1e-7, rel=1e-3)
