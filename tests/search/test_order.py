"""Where a claim can tell the position at which two datasets differ, the search tries every one."""

import pytest

import boundcheck
from boundcheck.checks.check import effort_of, run_check

CYCLIC = {"setting": "neighbors", "algorithm": "sgd", "sampling": "cyclic"}
CONVEX = {**CYCLIC, "losses": ["convex", "smooth", "lipschitz"], "assume": ["max(eta) <= 1 / beta"]}


def verdicts(claim, fields):
    claim = boundcheck.Claim(claim, **fields)
    return [run_check(claim, seed, effort_of("quick", None)).verdict for seed in range(3)]


@pytest.mark.parametrize(
    ("claim", "fields"),
    [
        ("Pr(hit) >= 1", CYCLIC),
        ("norm(w - w2) <= 2 * G * sum(eta[t] for t in range(0, T, n))", CONVEX),
        (
            "S[n - 1](zero) - S2[n - 1](zero) <= 0",
            {"setting": "neighbors", "vars": {"n": {"min": 3, "max": 9}}},
        ),
        ("counts2[0] <= counts[0]", {"setting": "neighbors"}),
        ("removed(zero) <= [f(zero) for f in Z][0]", {"setting": "neighbors"}),
    ],
)
def test_what_is_true_only_of_the_first_position_is_refuted(claim, fields):
    assert verdicts(claim, fields) == ["refuted"] * 3


def test_what_is_true_of_every_position_holds():
    assert verdicts("norm(w - w2) <= 2 * G * max(eta) * ceil(T / n)", CONVEX) == ["holds"] * 3
