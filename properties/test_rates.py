"""The probe raises an alarm for a wrong rate, and for no right one. benchmarks/rates.py has more."""

import pytest

from benchmarks.rates import alarms, outcome

SLICE = [
    "limit-past-the-range",
    "slow-limit",
    "late-peak",
    "probability",
    "assumed-end",
    "lost-log",
    "exponential",
    "lost-epsilon",
    "summable-steps",
    "drift-as-constant",
    "one-norm-without-d",
]


@pytest.mark.parametrize(("seed", "name"), list(enumerate(SLICE)))
def test_the_alarm_fits_the_true_growth(seed, name):
    assert outcome(name, alarms(name, seed, "quick")) == "ok"
