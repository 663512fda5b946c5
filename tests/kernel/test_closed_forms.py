"""Roots, logarithms and exponentials that remember what they are."""

import random

import mpmath
import pytest

from tests.judging import certified, ends


@pytest.mark.parametrize(
    "identity",
    [
        "log(4) / log(2) == 2",
        "log(8) / log(4) == 3 / 2",
        "log(1 / 9) / log(3) == -2",
        "log(2^200) / (2 * log(2)) == 100",
        "sqrt(2) * sqrt(8) == 4",
        "sqrt(3)^2 == 3",
        "(-sqrt(2))^3 / sqrt(2) == -2",
        "5^(1 / 3) * 25^(1 / 3) == 5",
        "sqrt(8) - 2 * sqrt(2) == 0",
        "exp(2 * log(3)) == 9",
        "log(exp(3) * exp(-1)) == 2",
        "log(2) + log(3) - log(6) == 0",
    ],
)
def test_an_exact_power_is_settled(identity):
    found = certified(identity)
    assert (found.status, found.evidence) == ("holds", "exact")


@pytest.mark.parametrize("claim", ["sqrt(8) < 2 * sqrt(2)", "log(4) > 2 * log(2)", "pi < pi"])
def test_an_irrational_tie_refutes_a_strict_claim(claim):
    assert certified(claim).status == "refuted"


def test_a_number_that_is_nearly_a_power_is_not_one():
    assert certified("floor(log(2^200 - 1) / log(2)) == 199").status == "holds"


def _formula(rng, depth):
    if not depth:
        return rng.choice(["1", "2", "3", "4", "8", "9", "(1/2)", "(2/3)", "(-2)"])
    left, right = _formula(rng, depth - 1), _formula(rng, rng.randrange(depth))
    forms = [f"({left} {sign} {right})" for sign in "+-*/"] + [f"{f}({left})" for f in ("sqrt", "log", "exp")]
    return rng.choice([*forms, f"({left})^{rng.choice(['2', '3', '(-1)', '(1/3)', '(3/2)'])}"])


def test_every_value_agrees_with_mpmath():
    rng, compared = random.Random(0), 0
    names = {"sqrt": mpmath.sqrt, "log": mpmath.log, "exp": mpmath.exp, "mpf": mpmath.mpf}
    for _ in range(1500):
        formula = _formula(rng, rng.randint(2, 3))
        found = certified(f"{formula} <= 0")
        if found.status in ("holds", "refuted"):
            python = "".join(f"mpf({c})" if c.isdigit() else c for c in formula).replace("^", "**")
            with mpmath.workdps(80):
                truth = mpmath.re(eval(python, names))
                if abs(truth) < 1e100 and (not truth or abs(truth) > 1e-100):
                    low, high = (mpmath.mpf(end.numerator) / end.denominator for end in ends(found.lhs))
                    slack = 1e-24 * (1 + abs(truth))
                    assert low - slack <= truth <= high + slack, formula
                    compared += 1
    assert compared > 800
