"""Sets of many corners, operators that meet equations, and laws on particular values."""

import pytest

import boundcheck
from benchmarks.hard import FOLDER
from benchmarks.power_claims import is_refuted_from_nothing
from boundcheck import Claim
from boundcheck.checks.check import effort_of, run_check

NEEDING = {
    "a regular body": "six-corners",
    "a set that grows around given points": "two-long-axes",
    "a set too large for floats": "no-widest-set",
    "a shift of the coordinates": "cycle-of-three",
    "a table, joined to a spline": "values-of-two-words",
    "thirds": "law-on-a-grid",
}
MONOTONE = {"A": {"type": "operator", "is": ["monotone"]}, "x": "point"}


def checked(claim, seed=0, **fields):
    return run_check(Claim(claim, **fields), seed, effort_of("quick", None))


@pytest.mark.parametrize("seed", [0, 1, 2])
@pytest.mark.parametrize("name", NEEDING.values(), ids=NEEDING)
def test_it_is_refuted(name, seed):
    assert is_refuted_from_nothing(boundcheck.load(FOLDER / "more" / f"{name}.claim.toml"), seed, "quick")


@pytest.mark.parametrize("seed", [0, 1, 2])
def test_a_grid_is_sieved_by_the_assumptions(seed):
    assert is_refuted_from_nothing(boundcheck.load(FOLDER / "more" / "law-on-halves.claim.toml"), seed)


@pytest.mark.parametrize("seed", [0, 1, 2])
def test_a_table_in_the_plane_takes_given_values(seed):
    claim = Claim(
        "norm(A(2 * x), 1) <= 9 * norm(x, 1)",
        assume=["A(x) == x / 3", "A(3 * x) == 5 * x", "A(4 * x) == 5.1 * x"],
        vars={**MONOTONE, "d": {"min": 2, "max": 2}},
    )
    assert is_refuted_from_nothing(claim, seed, "quick")


def test_the_corners_have_a_ladder():
    result = checked(
        "sum(all(norm(lmo(C, a[i]) - lmo(C, a[j])) > 0 for j in range(i)) for i in range(9)) <= 10",
        vars={"C": {"type": "set"}, "a": {"type": "point", "length": 9}},
    )
    assert result.verdict == "holds"
    assert result.ratio == pytest.approx(0.9)
    assert "9: 0.9" in dict(result.explanation.tables[0].rows)["len(corners of C)"]


def test_a_set_takes_in_only_the_points_of_its_own_loop():
    result = checked(
        "norm(x) <= diameter(C)",
        assume=["all(k * x in C for k in range(m + 1))"],
        vars={"C": {"type": "set"}, "x": "point", "m": {"min": 1, "max": 6, "integer": True}},
    )
    assert result.ratio == pytest.approx(1)


def test_a_pass_under_equations_on_an_operator_says_how_little_it_shows():
    claim = "dot(A(2 * x), x) >= norm(x)^2"
    assert "few operators" in checked(claim, assume=["A(x) == x", "A(3 * x) == 4 * x"], vars=MONOTONE).reason
    assert "few operators" not in checked(claim, assume=["A(x) == x"], vars=MONOTONE).reason


def test_a_pass_on_particular_values_says_so():
    result = checked(
        "entropy(X) <= 1.4", assume=["Pr(X == floor(X)) == 1"], random={"X": {"min": 0, "max": 3}}
    )
    assert result.verdict == "holds"
    assert "singles out values of X" in result.reason
