"""Numbers that an assumed equation defines."""

import tomllib

import mpmath
import pytest

from boundcheck import Claim
from tests.judging import certified, ends, judged

UNIT = {"min": 0, "max": 1}


@pytest.mark.parametrize(
    ("equation", "solution"),
    [
        ("x^2 == 1 / 2", lambda: mpmath.sqrt(0.5)),
        ("x * exp(x) == 1", lambda: mpmath.lambertw(1)),
        ("x == 1 / log(3)", lambda: 1 / mpmath.log(3)),
        ("Phi(x) == 3 / 4", lambda: mpmath.sqrt(2) * mpmath.erfinv(0.5)),
        ("0 < x and max(x^3, x / 2) == 1 / 2", lambda: mpmath.cbrt(0.5)),
    ],
)
def test_a_root_is_enclosed_far_more_closely_than_it_is_written(equation, solution):
    with mpmath.workdps(60):
        truth = solution()
        found = certified("x <= 0", {"x": f"~{float(truth):.11g}"}, assume=[equation], vars={"x": UNIT})
        low, high = (mpmath.mpf(end.numerator) / end.denominator for end in ends(found.lhs))
        assert found.status == "refuted"
        assert low <= truth <= high < low + 1e-30


@pytest.mark.parametrize(
    "assume",
    [
        ["x^2 == 0.26"],
        ["x <= 1"],
        # Each changes sign at 1/2 by a jump or a pole, and has no solution.
        ["floor(2 * x) == 1 / 2"],
        ["(1 if x > 1 / 2 else -1) == 0"],
        ["1 / (x - 1 / 2) == 0"],
        ["sign(x - 1 / 2) + 1 / 2 == 0"],
        ["x + sum(1 for i in range(1) if x > 1 / 2) == 1"],
        ["x % (1 / 2) == 1 / 4"],
        ["Phi((x - 1 / 2) * inf) == 1 / 4"],
        ["min(1, (x + 1 / 2)^inf) == 1 / 2"],
        ["max(0, min(1, (x - 1 / 2) * kl(1, 0))) == 1 / 2"],
        ["min(1, kl(max(x - 1 / 2, 0), 0)) == 1 / 2"],
        # The first equation has a solution, and the second has another.
        ["x^2 == 1 / 4 + 1e-30", "x^2 == 1 / 4 + 2e-30"],
        ["x == 1 / 2 + 1e-30", "x <= 1 / 2"],
    ],
)
def test_without_a_solution_nothing_is_refuted(assume):
    assert certified("x <= 0", {"x": "~0.5"}, assume=assume, vars={"x": UNIT}).status != "refuted"


@pytest.mark.parametrize(
    ("equation", "status"), [("worst(k) == 1 / 2", "undecided"), ("worst(x + j) == 3 / 2", "refuted")]
)
def test_a_worst_case_jumps_only_where_a_chance_leaves_zero(equation, status):
    laws = {"k": "coin(max(x - 1 / 2, 0))"} if "(k)" in equation else {"j": "coin(x)"}
    assert (
        certified("x <= 0", {"x": "~0.5"}, assume=[equation], vars={"x": UNIT}, random=laws).status == status
    )


def test_one_equation_defines_one_number():
    example, variables = {"x": "~0.6", "y": "~0.8"}, {"x": UNIT, "y": UNIT}
    assert certified("x <= y / 2", example, assume=["x^2 + y^2 == 1"], vars=variables).status == "undecided"
    both = ["x^2 + y^2 == 1", "25 * x^2 == 9"]
    assert certified("x <= y / 2", example, assume=both, vars=variables).status == "refuted"


def test_an_equation_that_was_solved_in_one_loop_is_not_taken_for_true_in_another():
    fields = {"vars": {"a": {**UNIT, "length": 2}}, "assume": ["all(a[i]^2 == 1 / 2 for i in range(1))"]}
    example = {"a": [f"~{0.5**0.5}", 1]}
    assert certified("all(a[i]^2 == 1 / 2 for i in range(1, 2)) <= 0", example, **fields).status == "holds"


def test_steps_that_an_equation_defines_are_saved_and_replayed():
    claim = Claim(
        "norm(w) <= G * sqrt(T)",
        setting="function",
        losses=["lipschitz"],
        algorithm="gd",
        assume=["all(eta[t] == 1 / sqrt(t + 1) for t in range(T))"],
        example=[{"f": {"kind": "linear"}, "eta": [1, f"~{2**-0.5}", f"~{3**-0.5}"]}],
    )
    saved = Claim(**tomllib.loads(claim.file_text(claim.examples)))
    found = judged(saved, saved.examples[0])
    assert found.status == "refuted"
    assert float(ends(found.lhs)[0]) == pytest.approx(1 + 2**-0.5 + 3**-0.5, rel=1e-14)
