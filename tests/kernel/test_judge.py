"""What the judge says about one case."""

import math
from dataclasses import replace
from fractions import Fraction

import pytest

import boundcheck
from boundcheck import Claim
from boundcheck.errors import TooLargeError
from tests.judging import certified, ends, judged

BALL = {"center": [0], "radius": 2}


@pytest.mark.parametrize(
    ("claim", "status", "evidence"),
    [
        ("1 < 1", "refuted", "exact"),
        ("2 - 1 > 1", "refuted", "exact"),
        ("log(exp(pi)) < pi", "undecided", "interval"),
        ("pi + 1e-60 <= pi", "refuted", "interval"),
        ("1 + 1e-900 <= 1", "refuted", "exact"),
        ("1 == 1 + 1e-900", "refuted", "exact"),
        ("2 >= 3", "refuted", "exact"),
        ("sqrt(pi)^2 == pi", "holds", "interval"),
        ("sqrt(2) * (1 + 1e-20) <= sqrt(2)", "refuted", "interval"),
        ("sqrt(2) + 1e-80 - sqrt(2) <= 0", "refuted", "interval"),
        ("log(2) + log(pi) - log(2 * pi) <= 0", "holds", "interval"),
        ("floor(2 * pi / pi) <= 1", "undecided", "interval"),
        ("1 / (sqrt(pi)^2 - pi) <= 0", "undecided", "interval"),
        ("inf <= inf", "holds", "interval"),
        ("inf <= 1e900", "refuted", "interval"),
        ("-inf == inf", "refuted", "interval"),
    ],
)
def test_a_certain_excess_refutes_and_an_exact_tie_refutes_only_a_strict_claim(claim, status, evidence):
    found = certified(claim)
    assert (found.status, found.evidence) == (status, evidence)


def test_lhs_is_the_side_claimed_to_be_smaller():
    found = certified("4 >= 3")
    assert (found.lhs, found.rhs, found.ratio) == (3, 4, 0.75)
    assert certified("-2 <= -1").ratio is None


@pytest.mark.parametrize(
    ("assume", "status"),
    [
        (["0 > 0", "1 / 0 > 0"], "outside"),
        (["1 / 0 > 0", "0 > 0"], "undefined"),
        (["sqrt(pi)^2 <= pi"], "undecided"),
        (["sqrt(2) + 1e-80 > sqrt(2)"], "refuted"),
    ],
)
def test_assumptions_are_certified_in_order(assume, status):
    assert certified("2 <= 1", assume=assume).status == status


@pytest.mark.parametrize(
    ("fields", "example", "status"),
    [
        ({"step_size": "1 - t"}, {"T": 2}, "outside"),
        ({"step_size": "1 / t"}, {"T": 2}, "undefined"),
        ({"step_size": "1 / (T - 2)", "assume": ["T > 2"]}, {"T": 2}, "outside"),
        ({"domain": "ball", "start": "3"}, {"eta": [1], "W": BALL}, "outside"),
        ({"domain": "ball", "start": "2"}, {"eta": [1], "W": BALL}, "refuted"),
    ],
)
def test_the_languages_own_conditions(fields, example, status):
    example = {"f": {"kind": "square"}, **example}
    assert certified("f(w) <= -1", example, setting="function", algorithm="gd", **fields).status == status


@pytest.mark.parametrize(
    ("word", "loss", "constant", "admitted"),
    [
        ("convex", {"kind": "cap"}, {}, False),
        ("convex", {"kind": "cap", "ridge": 1}, {}, True),
        ("convex", {"kind": "cap", "a": [1, 1], "ridge": "1.99"}, {}, False),
        ("convex", [{"kind": "mcp"}, {"kind": "huber"}], {}, True),
        ("nonnegative", {"kind": "linear", "ridge": 1, "offset": "1/2"}, {}, True),
        ("nonnegative", {"kind": "linear", "ridge": 1, "offset": "0.499"}, {}, False),
        ("nonnegative", {"kind": "max_affine", "a": [[1, 1], [-1, -1]], "b": [0, 0]}, {}, True),
        ("smooth", {"kind": "absolute"}, {"beta": 10**9}, False),
        ("smooth", {"kind": "logistic", "a": [2, 2]}, {"beta": 2}, True),
        ("smooth", {"kind": "logistic", "a": [2, 2]}, {"beta": "1.999"}, False),
        ("smooth", {"kind": "linear"}, {}, False),
        ("lipschitz", {"kind": "square"}, {"G": 10**9}, False),
        ("lipschitz", {"kind": "huber", "a": [3, 4]}, {"G": 5}, True),
        ("strongly_convex", {"kind": "square", "a": [1, 1]}, {"mu": 1e-9}, False),
        ("strongly_convex", {"kind": "square", "a": [2]}, {"mu": 4}, True),
        ("weakly_convex", {"kind": "phase"}, {"rho": "1.999"}, False),
        ("bounded", {"kind": "sigmoid"}, {"M": 1}, True),
        ("bounded", {"kind": "sigmoid", "offset": -1e-9}, {"M": 1}, False),
    ],
)
def test_only_a_member_of_the_class_refutes(word, loss, constant, admitted):
    found = certified("d <= 0", {"f": loss, **constant}, setting="function", losses=[word])
    assert found.status == ("refuted" if admitted else "outside")


def test_a_constant_left_out_is_the_tightest_and_a_loss_with_no_copies_counts():
    example = {"Z": [{"kind": "huber"}, {"kind": "square", "b": 1}], "counts": [1, 0], "W": BALL}
    found = certified("G <= M", example, setting="dataset", domain="ball", losses=["lipschitz", "bounded"])
    assert (found.case["G"], found.case["M"]) == (3, Fraction(9, 2))


def test_a_bound_that_cannot_be_shown_names_one_that_can():
    fields = {"setting": "function", "losses": ["lipschitz"]}
    loss = {"kind": "huber", "a": [1, 1]}
    offered = certified("G <= 0", {"f": loss, "G": 1}, **fields).reason.split("shown is ")[1].split(":")[0]
    assert certified("G <= 0", {"f": loss, "G": offered}, **fields).status == "refuted"


def test_a_case_made_in_code_is_held_to_the_rules_of_an_example():
    example = {"f": {"kind": "absolute"}, "eta": [1], "b0": 1, "W": BALL}
    claim = Claim(
        "f(w) <= -1", setting="function", domain="ball", algorithm="adagrad_norm", example=[example]
    )
    (case,) = claim.examples
    assert judged(claim, case).status == "refuted"
    for change in (
        {"f": (replace(case["f"][0], scale=Fraction(-1)),)},
        {"W": replace(case["W"], radius=Fraction(-2))},
        {"b0": Fraction(-1)},
        {"eta": (Fraction(0),)},
        {"T": 2},
        {"d": 2},
    ):
        assert judged(claim, {**case, **change}).status == "outside"
    assert judged(claim, {name: value for name, value in case.items() if name != "b0"}).status == "outside"


def test_no_minimiser_is_outside_and_an_ill_posed_prox_is_undefined():
    convex = {"setting": "function", "losses": ["convex"]}
    assert certified("f(argmin(f)) <= -9", {"f": {"kind": "logistic"}}, **convex).status == "outside"
    weak, example = {"setting": "function", "losses": ["weakly_convex"]}, {"f": {"kind": "cap"}, "rho": 2}
    assert certified("env(f, zero, 1 / 2) <= -9", example, **weak).status == "undefined"
    assert certified("env(f, zero, 1 / 3) <= -9", example, **weak).status == "refuted"


def test_exact_arithmetic_decides_the_side_of_a_kink():
    example = {"f": {"kind": "absolute", "b": 0.3}, "eta": [0.1] * 4}
    assert ends(certified("w[0] <= 0", example, setting="function", algorithm="gd").lhs)[0] == Fraction(3, 10)


def test_a_case_with_too_many_outcomes_is_refused():
    example = {"Z": [{"kind": "square"}] * 8, "probs": ["1/8"] * 8, "n": 100}
    with pytest.raises(TooLargeError, match="262,144 outcomes"):
        certified("E(F_S(1)) <= 0", example, setting="population")


def test_a_long_run_with_few_distinct_states_is_exact():
    losses = [{"kind": "linear"}, {"kind": "linear", "a": [-1]}]
    example = {"Z": losses, "counts": [99, 1], "eta": [1] * 100}
    found = certified("E((w[0] - E(w[0]))^2) <= 0", example, setting="dataset", algorithm="sgd")
    low, high = ends(found.lhs)
    assert low == high == 100 * 4 * Fraction(99, 100) * Fraction(1, 100)


def test_what_a_function_returns_is_exact_and_recorded():
    found = certified("own(1, by=10) <= 0.1", functions={"own": lambda x, by: x / by})
    assert (found.status, ends(found.lhs)[0]) == ("refuted", Fraction(1 / 10))
    assert found.calls == {"own(1.0, by=10.0)": "0.1"}


@pytest.mark.parametrize(
    ("function", "status", "reason"),
    [
        (lambda x: math.inf, "refuted", ""),
        (lambda x: math.nan, "undefined", "NaN"),
        (lambda x: "1", "undefined", "str"),
        (math.log, "undefined", "ValueError"),
    ],
)
def test_a_function_that_fails_makes_the_claim_undefined(function, status, reason):
    found = certified("own(0) <= 1", functions={"own": function})
    assert found.status == status
    assert reason in found.reason


def test_a_wide_enclosure_does_not_reach_a_function_as_its_midpoint():
    assert certified("own(floor(2 * pi / pi)) <= 0", functions={"own": abs}).status == "undecided"


def test_the_search_finds_where_a_function_is_wrong():
    fields = {"vars": {"x": {"min": 0, "max": 4}}, "functions": {"root": lambda x: min(x, 1.5)}}
    assert boundcheck.check(Claim("root(x) <= sqrt(x)", **fields), effort="quick").verdict == "refuted"
