"""False claims that only a bent member breaks, in classes that the worst-case program cannot read."""

import pytest

from boundcheck import Claim
from boundcheck.checks.check import effort_of, run_check

VARS = {"A": {"type": "operator", "is": ["monotone", "lipschitz(1)"]}, "x": "point", "y": "point"}


@pytest.mark.parametrize("seed", [0, 1])
def test_the_extragradient_operator_need_not_be_monotone(seed):
    claim = Claim("dot(A(x - A(x)) - A(y - A(y)), x - y) >= 0", vars=VARS)
    result = run_check(claim, seed, effort_of("normal", None))
    assert result.verdict == "refuted"
    assert result.counterexample.case["A"]["gradient"]


@pytest.mark.parametrize("seed", [0, 1, 2])
def test_a_pl_loss_need_not_be_star_convex(seed):
    claim = Claim(
        "f(x) - infimum(f) <= dot(grad(f, x), x - argmin(f))",
        setting="function",
        losses=["pl", "smooth"],
        vars={"x": "point"},
    )
    assert run_check(claim, seed, effort_of("normal", None)).verdict == "refuted"


@pytest.mark.parametrize("seed", [0, 1, 2])
def test_a_resolvent_may_land_on_a_jump_of_its_operator(seed):
    """There `A` may give another of its values than the one that the resolvent used."""
    claim = Claim(
        "norm(x - resolvent(A, x, 1) - A(resolvent(A, x, 1))) <= 0",
        vars={"A": {"type": "operator", "is": ["monotone"]}, "x": "point"},
    )
    assert run_check(claim, seed, effort_of("quick", None)).verdict == "refuted"
