"""False claims that only an unusual member breaks, in classes that the worst-case program cannot read."""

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


POINTS = {"x": "point", "y": "point"}
SPLIT = {"type": "distribution", "length": 2}
NEEDING_A_RARE_SHAPE = {
    "losses that cancel in a dataset": {
        "claim": "max(norm(grad(f, x) - grad(f, y)) for f in S) <= n * beta * norm(x - y)",
        "setting": "dataset",
        "risk": ["smooth"],
        "vars": POINTS,
    },
    "losses that cancel in a population": {
        "claim": "max(norm(grad(f, x) - grad(f, y)) for f in Z) * min(probs) <= beta * norm(x - y)",
        "setting": "population",
        "losses": ["lipschitz", "nonnegative"],
        "risk": ["smooth"],
        "vars": POINTS,
    },
    "a function that swings": {
        "claim": "sum(abs(g((k + 1) * x) - g(k * x)) for k in range(4)) <= 3.7 * M",
        "vars": {"g": {"type": "function", "is": ["bounded", "smooth"]}, "x": "point"},
    },
    "an operator with stairs": {
        "claim": "sum(norm(A(k * x + x) - 2 * A(k * x) + A(k * x - x)) for k in range(3)) <= 2.5 * norm(x)",
        "vars": {"A": VARS["A"], "x": "point", "d": {"min": 1, "max": 1}},
    },
    "a tiny chance": {
        "claim": "kl(p, q) <= 0.5",
        "assume": ["kl(q, p) <= 0.01", "min(q) > 0"],
        "vars": {"p": SPLIT, "q": SPLIT},
    },
}


@pytest.mark.parametrize("seed", [0, 1, 2])
@pytest.mark.parametrize("fields", NEEDING_A_RARE_SHAPE.values(), ids=NEEDING_A_RARE_SHAPE)
def test_a_rare_shape_is_tried(fields, seed):
    assert run_check(Claim(**fields), seed, effort_of("normal", None)).verdict == "refuted"


@pytest.mark.parametrize("seed", [0, 1])
def test_an_infimum_that_floats_only_approach_raises_no_doubt(seed):
    functions = {"type": "function", "is": ["nonnegative", "smooth"], "length": 3}
    claim = Claim("infimum(sum(fs)) >= sum(infimum(g) for g in fs)", vars={"fs": functions})
    assert run_check(claim, seed, effort_of("normal", None)).verdict == "holds"
