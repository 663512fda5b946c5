"""Formulas whose values are known in closed form, on both backends."""

import math
from fractions import Fraction

import pytest

from boundcheck import Claim
from boundcheck.checks.check import evaluate_examples
from tests.judging import certified, ends
from tests.solvers.batches import on_floats

LINES = [{"kind": "linear", "a": [-1]}, {"kind": "linear", "a": [-3]}]
MILLION = 10**6


def assert_value(text, expected, example=None, **fields):
    assert ends(certified(f"({text}) <= inf", example, **fields).lhs) == (expected, expected)
    claim = Claim(f"({text}) <= inf", example=[example or {}], **fields)
    assert on_floats(claim, claim.examples)[0] == pytest.approx(float(expected), rel=1e-9, abs=1e-14)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("0.1 + 0.2", Fraction(3, 10)),
        ("-2^2 + 2^3^2 + 2^-1", Fraction(1017, 2)),
        ("-7 // 2 + 10 * (-7 % 3)", 16),
        ("ceil(-1.5) + floor(-1.5) + sign(-3) + Phi(0)", Fraction(-7, 2)),
        ("(1 < 2 < 2) + 2 * (1 < 2 <= 2) + 4 * (1 != 2) + true", 7),
        ("sum(i for i in range(0)) + prod(i for i in range(3, 1))", 1),
        ("sum(i * j for i in range(4) for j in range(i) if j > 0)", 11),
        ("sum(range(5, 0, -2)) + mean([1, 2])", Fraction(21, 2)),
        ("sum(sum(i for i in range(i)) for i in range(4))", 4),
        ("[i for i in range(9) if i % 3 == 1][2]", 7),
        ("0^0 + 1 / inf + exp(-inf) + min(inf, 2)", 3),
        ("(-inf < inf) + 2 * (inf <= -inf) + 4 * (inf == inf)", 5),
        ("1 if 1 > 0 else 1 / 0", 1),
        ("(1 > 0 or 1 / 0 > 0) + (1 < 0 and log(0) > 0) + (1 < 0 < 1 / 0)", 1),
        ("all(1 / (2 - i) < 1 for i in range(3)) + 2 * any(1 / (2 - i) >= 1 for i in range(3))", 2),
        ("sum(1 / i for i in range(3) if i > 0 if 1 / i > 0)", Fraction(3, 2)),
    ],
)
def test_a_formula_of_numbers(text, expected):
    assert_value(text, expected)


@pytest.mark.parametrize(
    "text",
    [
        *(
            "1 / 0",
            "0 * (1 / 0)",
            "(1 / 0)^0",
            "1^log(0)",
            "0^-1",
            "1 % 0",
            "sqrt(-1)",
            "(-8)^(1 / 3)",
            "inf - inf",
        ),
        *("max(1, 1 / 0)", "min(i for i in range(0))", "mean(range(0))", "[1, 2][2]", "[1, 2][1 / 2]"),
        *(
            "sum(range(5 / 2))",
            "sum(range(0, 3, 0))",
            "len([i for i in range(2) if 1 / i > 5])",
            "sign(log(0))",
        ),
        *(
            "(1 / 0 > 0 or 1 > 0)",
            "(1 if 1 / 0 > 0 else 1)",
            "(not 1 / 0 > 0)",
            "any(1 / i > 0 for i in range(2))",
        ),
        *("sum(1 for i in range(1 / 0) for j in range(0))", "len([1, 2][1 / 0:])", "sum(range(0)[1 / 0:])"),
    ],
)
def test_an_undefined_value_is_never_dropped(text):
    assert certified(f"{text} <= inf").status == "undefined"
    claim = Claim(f"{text} <= inf", example=[{}])
    assert math.isnan(on_floats(claim, claim.examples)[0])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("norm(clip(x, 1)) + clip(x, 1)[0] + norm(clip(x, 0))", Fraction(8, 5)),
        ("norm(clip(x, inf)) + sum(x^2 - 1) + len(x)", 30),
        ("max(x, 3.5)[0] + (x == x) + (x == zero)", Fraction(9, 2)),
        ("f(1) + grad(f, 1)[1] + prox(f, 0, 1)[0]", Fraction(21, 2)),
    ],
)
def test_a_formula_of_points(text, expected):
    example = {"f": {"kind": "square", "a": [1, 2]}, "x": [3, 4]}
    assert_value(f"{text} + 0 * x[0]", expected, example, setting="function", vars={"x": "point"})


def test_a_let_is_read_where_it_is_used():
    assert_value("sum(twice for i in range(3)) + twice", 26, let={"twice": "2 * i", "i": "10"})


def test_a_let_with_a_loop_can_be_shown_outside_the_loop_that_reads_it():
    claim = Claim("sum(i * a for i in range(3)) <= 9", let={"a": "sum(j for j in range(3))"}, example=[{}])
    assert ("a", "3") in evaluate_examples(claim).tightest.explanation.facts


@pytest.mark.parametrize(
    ("sampling", "missed"),
    [("iid", Fraction(MILLION - 1, MILLION) ** 6), ("shuffle", Fraction(MILLION - 6, MILLION))],
)
def test_a_million_examples(sampling, missed):
    example = {"Z": LINES, "counts": [MILLION, 0], "counts2": [MILLION - 1, 1], "eta": [1, 1, 1]}
    fields = {"setting": "neighbors", "algorithm": "sgd", "sampling": sampling, "batch": 2}
    assert_value("Pr(hit)", 1 - missed, example, **fields)
    assert_value("E(w2[0] - w[0])", Fraction(6, MILLION), example, **fields)


@pytest.mark.parametrize(("n", "batch"), [(MILLION, 1), (MILLION, 20), (3, 300)])
def test_draws_from_one_random_dataset_are_correlated(n, batch):
    example = {"Z": LINES, "probs": ["1/2", "1/2"], "n": n, "eta": [1]}
    variance = Fraction(1, batch) + (1 - Fraction(1, batch)) / n
    assert_value("E((w[0] - 2)^2)", variance, example, setting="population", algorithm="sgd", batch=batch)


def test_each_example_gets_its_own_draw():
    """Poisson subsampling: the sum has the variance of independent terms, and a pair shares each toss."""
    table = {"step": ["w = w - sum(bernoulli(1 / 4) * grad(z, w) for z in S)"]}
    example, variance = {"Z": LINES, "counts": [3, 2], "eta": [1]}, Fraction(3, 16) * (3 + 2 * 9)
    assert_value("E((w[0] - E(w[0]))^2)", variance, example, setting="dataset", algorithm=table)
    for counts2 in ([2, 3], [4, 1]):
        pair = {**example, "counts2": counts2}
        assert_value("E(norm(w - w2)^2)", 1, pair, setting="neighbors", algorithm=table)
    population = {"Z": LINES, "probs": ["1/2", "1/2"], "n": 3, "eta": [1]}
    assert_value("E((w[0] - E(w[0]))^2)", 3, population, setting="population", algorithm=table)


@pytest.mark.parametrize(
    ("step", "second_moment"),
    [
        (["w = coin - coin"], Fraction(1, 2)),
        (["c = coin", "w = c - c"], 0),
        (["w = sum(coin for i in range(2)) - 1"], Fraction(1, 2)),
        (["w = w + coin - 1 / 2"], Fraction(1, 2)),
    ],
)
def test_a_draw_is_fresh_wherever_it_is_written(step, second_moment):
    fields = {"setting": "function", "algorithm": {"step": step}, "let": {"coin": "bernoulli(1 / 2)"}}
    example = {"f": {"kind": "square", "a": [1, 1]}, "eta": [1, 1]}
    assert_value("E(w[0]^2) + E(w[0] * w[1])", second_moment, example, **fields)


@pytest.mark.parametrize(("probs", "status"), [([1, 0], "holds"), (["999/1000", "1/1000"], "undefined")])
def test_only_a_possible_outcome_makes_an_expectation_undefined(probs, status):
    example = {"Z": LINES, "probs": probs, "n": 2, "eta": [1]}
    for text in ("E(1 / (w[0] - 3))", "worst(1 / counts[0])"):
        assert certified(f"{text} <= 9", example, setting="population", algorithm="sgd").status == status


def test_a_table_can_read_the_length_of_its_path():
    table = {"step": ["w = w - grad(f, w) + sum(path[k] for k in range(len(path))) - sum(path[0:])"]}
    assert_value(
        "E(w[0])", 4, {"Z": LINES, "counts": [1, 1], "eta": [1, 1]}, setting="dataset", algorithm=table
    )


def test_long_rationals_give_way_to_intervals():
    lets = {"a0": "zero + 3 / 7"} | {f"a{k + 1}": f"zero + dot(a{k}, a{k})" for k in range(24)}
    nested = "f(" * 40 + "1 / 3" + ")" * 40
    found = certified(f"a24[0] + {nested} <= 1", {"f": {"kind": "square"}}, setting="function", let=lets)
    assert (found.status, found.evidence) == ("holds", "interval")


def test_the_output_can_be_an_expectation():
    example = {"Z": LINES, "counts": [1, 1], "eta": [1, 1]}
    assert_value("w[0]", 4, example, setting="dataset", algorithm="sgd", output="E(path[T])")


def test_a_random_iterate_of_a_long_run():
    fields = {"setting": "function", "algorithm": "gd", "step_size": "1"}
    assert_value("E(path[random_t][0])", Fraction(999, 2), {"f": LINES[0], "T": 1000}, **fields)
