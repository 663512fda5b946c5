"""The search finds what it should, says little that it should not, and leaves small counterexamples.

What the search has to find is asserted as a rate over seeds, so that no test rests on one random stream.
"""

import subprocess
import sys
from fractions import Fraction

import pytest

import boundcheck
from boundcheck.checks.check import effort_of, run_check

STABILITY = {
    "setting": "neighbors",
    "losses": ["convex", "smooth", "lipschitz"],
    "algorithm": "sgd",
    "assume": ["max(eta) <= 2 / beta"],
}
UNIT = {"min": 0, "max": 1}


def check(claim, seed=0, effort="quick", **fields):
    """The search alone, which a proof would cut short."""
    return run_check(boundcheck.Claim(claim, **fields), seed, effort_of(effort, None))


def found(claim, verdict="refuted", needed=3, seeds=4, **fields):
    """The results with this verdict, which `needed` of `seeds` searches must reach. No more are run."""
    hits, misses = [], {}
    for seed in range(seeds):
        result = check(claim, seed, **fields)
        if result.verdict == verdict:
            hits.append(result)
        else:
            misses[seed] = result.verdict
        if len(hits) == needed:
            return hits
    pytest.fail(f"{verdict} on {len(hits)} of {seeds} seeds, where {needed} are needed; the others: {misses}")


def test_a_rate_that_is_not_reached_fails():
    with pytest.raises(pytest.fail.Exception, match="refuted on 0 of 4 seeds"):
        found("pi <= 22 / 7")


def numbers(value):
    if isinstance(value, dict):
        return [number for key, part in value.items() if key != "kind" for number in numbers(part)]
    return (
        [number for part in value for number in numbers(part)]
        if isinstance(value, list)
        else [Fraction(str(value))]
    )


def test_the_first_example_of_the_language_is_met_exactly():
    result = check("max(E(f(w) - f(w2)) for f in Z) <= 2 * G^2 / n * sum(eta)", **STABILITY)
    assert (result.verdict, result.ratio, result.tightest.evidence) == ("holds", 1, "exact")
    assert result.ranges["T"] == (1, 16)
    assert result.ranges["n"] == (1, 10**6)


@pytest.mark.parametrize("seed", range(5))
def test_a_mistyped_constant_gets_a_counterexample_that_can_be_checked_by_hand(seed):
    result = check("max(E(f(w) - f(w2)) for f in Z) <= 1.9 * G^2 / n * sum(eta)", seed, **STABILITY)
    case = result.counterexample.case
    assert (len(case["eta"]), len(case["Z"])) == (1, 2)
    assert sum(case["counts"]) <= 2
    assert all(len(term.get("a", [1])) == 1 for term in case["Z"])
    assert all(abs(number.numerator) < 10 > number.denominator for number in numbers(case))


@pytest.mark.parametrize(
    ("losses", "growth"),
    [
        # A concave stretch pushes the runs apart by 1 + step * beta.
        (["smooth", "lipschitz"], "1 + 0.9 * step * beta"),
        # In the plane a kink does so too, at right angles to their difference.
        (["convex", "lipschitz"], "1"),
    ],
)
def test_a_bound_that_one_step_attains_and_two_steps_break_is_refuted(losses, growth):
    found(
        f"E(norm(w - w2)) <= 2 * G / n * step * sum(({growth})^k for k in range(T))",
        setting="neighbors",
        losses=losses,
        algorithm="sgd",
        step_size="step",
        vars={"step": {"min": 0.01, "max": 10}},
        effort="normal",
    )


@pytest.mark.parametrize(
    ("assumption", "edge"),
    [
        ("x <= y / 3", "y / 3"),
        ("3 * x - y <= 0", "y / 3"),
        ("y / x >= 7", "y / 7"),
        ("sqrt(x) <= y / 3", "y^2 / 9"),
        ("x == y / 11", "y / 11"),
        ("0 < x <= y / 3 and y > 0", "y / 3"),
    ],
)
def test_the_search_lands_exactly_on_the_edge_of_an_assumption(assumption, edge):
    variables = {"x": {"min": 0.001, "max": 1}, "y": {"min": 0.7, "max": 0.9}}
    found(f"(1 if x == {edge} else 0) <= 0", assume=[assumption], vars=variables)


@pytest.mark.parametrize("assumption", ["sum(p) == 1", "all(p[i] <= 1 / (3 * i + 7) for i in range(3))"])
def test_a_sequence_is_moved_onto_its_assumption(assumption):
    claim = "(sum(p) == 1 or p[2] == 1 / 13) <= 0"
    found(claim, assume=[assumption], vars={"p": {**UNIT, "length": 3}})


def test_an_assumption_that_cannot_be_solved_is_climbed_to():
    # A search that gets there seven times in ten fails this on one random stream in a hundred.
    disc = "(x - 0.71)^2 + (y - 0.33)^2 <= 1e-6 * x * y"
    found("x <= y", needed=4, seeds=10, assume=[disc], vars={"x": UNIT, "y": UNIT})


def test_an_excess_too_small_for_floats_is_found():
    found("x + 1e-30 <= x", vars={"x": {"min": 1, "max": 2}})


@pytest.mark.parametrize(
    "claim",
    ["(x + 1e8) - 1e8 <= x", "(x + 0.1) + 0.2 == x + 0.3", "sqrt(x)^2 <= x", "exp(log(1 + x)) == 1 + x"],
)
def test_rounding_errors_refute_nothing(claim):
    assert check(claim, vars={"x": UNIT}).verdict == "holds"


def test_a_small_range_is_counted_once_for_each_value():
    assert check("k <= k^2", vars={"k": {"min": 0, "max": 6, "integer": True}}).cases == 7


def test_a_claim_with_no_variable_is_one_case():
    assert (check("pi <= 22 / 7").cases, check("pi <= 3.14").verdict) == (1, "refuted")


def test_a_loose_bound_says_that_it_was_hardly_tested():
    assert "near the bound" in check("x <= 1000", vars={"x": UNIT}).reason


def test_a_range_that_cannot_be_evaluated_is_not_passed():
    result = check(
        "sum(k for k in range(m)) <= 0", vars={"m": {"min": 10**9, "max": 10**10, "integer": True}}
    )
    assert result.verdict == "inconclusive"
    assert "limit" in result.reason


@pytest.mark.parametrize(
    ("distance", "constant", "outcome"),
    [
        ("norm(w - w2)", 2, ("holds", "statistical")),
        ("norm(w - w2)", 1, ("refuted", "exact")),
        ("norm(w - w2) + 0 * norm(path[1])", 1, ("suspect", "statistical")),
    ],
)
def test_long_runs_are_sampled_and_refute_only_where_their_states_merge(distance, constant, outcome):
    sizes = {"T": {"min": 40, "max": 50}, "n": {"min": 5, "max": 1000}}
    result = check(f"E({distance}) <= {constant} * G / n * sum(eta)", vars=sizes, **STABILITY)
    assert (result.verdict, result.evidence) == outcome


def test_a_long_deterministic_run_is_enumerated():
    result = check(
        "f(w) <= f(zero)", setting="function", losses=["smooth"], algorithm="gd", step_size="1 / beta",
        vars={"T": {"min": 1000, "max": 1000}},
    )  # fmt: skip
    assert (result.verdict, result.ranges["T"]) == ("holds", (1000, 1000))
    assert result.evidence in ("exact", "interval")


def test_a_user_example_is_minimised():
    example = {
        "Z": [
            {"kind": "huber", "a": [1, 0], "b": -47.25},
            {"kind": "huber", "a": [1, 0], "b": 31.5},
            {"kind": "logistic", "a": [0, 1]},
        ],
        "counts": [20, 0, 0],
        "counts2": [19, 1, 0],
        "eta": [0.37, 0.41, 0.73],
    }
    result = check("E(norm(w - w2)) <= 1.9 * G / n * sum(eta)", example=[example], **STABILITY)
    case = result.counterexample.case
    assert (len(case["Z"]), sum(case["counts"]), case["eta"]) == (2, 1, [1])
    assert all(abs(number.numerator) < 10 > number.denominator for number in numbers(case))


def test_a_seed_gives_the_same_search_whatever_else_is_imported():
    script = "import boundcheck as b; r = b.check('lei-lem-D.1b', seed=3, effort='quick'); "
    script += "print(r.cases, r.ranges)"
    printed = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    ).stdout
    result = boundcheck.check("lei-lem-D.1b", seed=3, effort="quick")
    assert printed == f"{result.cases} {result.ranges}\n"


@pytest.mark.parametrize(
    ("claim", "bounds"),
    [
        ("(x == 0.3) <= 0", UNIT),
        ("floor(10 * x) <= 10 * x - 1e-12 * (0 < x < 1) * (x < 0.15)", UNIT),
        ("(0 < 1 - x < 2e-9) <= 0", UNIT),
        ("exp(x) / exp(x - 1) <= 3 - (x > 900)", {"min": 0, "max": 1000}),
    ],
)
def test_values_that_floats_cannot_reach_are_tried_exactly(claim, bounds):
    found(claim, needed=2, seeds=2, vars={"x": bounds})


@pytest.mark.parametrize(
    ("claim", "witness"),
    [
        ("floor(7 * x) <= 7 * x - 1e-12 * (0.2 < x < 0.4)", Fraction(2, 7)),
        ("floor(13 * x) <= 13 * x - 1e-12 * (0.35 < x < 0.42)", Fraction(5, 13)),
        ("ceil(37 * x) >= 37 * x + 1e-12 * (0.6 < x < 0.64)", Fraction(23, 37)),
        ("(11 * x == 3) <= 0", Fraction(3, 11)),
    ],
)
def test_a_fraction_that_the_claim_does_not_spell_out_is_tried(claim, witness):
    for result in found(claim, effort="normal", vars={"x": UNIT}):
        assert abs(Fraction(str(result.counterexample.case["x"])) - witness) < 1e-12


def test_a_pole_that_is_written_in_the_claim_is_found():
    for result in found("0 <= 1 / (x - 0.37)^2", "inconclusive", vars={"x": UNIT}):
        assert result.undefined.case == {"x": "37/100"}


def test_a_narrow_strict_window_is_entered():
    found("x^2 <= 2", assume=["1.4142 < x < 1.4144"], vars={"x": {"min": 0, "max": 2}})


@pytest.mark.parametrize("assumption", ["norm(x) == 1", "norm(x)^2 == 1"])
def test_a_unit_vector_is_rational(assumption):
    results = found(
        "x[0] * x[1] <= 0.499",
        setting="function",
        assume=[assumption],
        vars={"x": "point", "d": {"min": 2, "max": 2}},
    )
    for result in results:
        assert sum(Fraction(str(entry)) ** 2 for entry in result.counterexample.case["x"]) == 1


def test_sizes_that_an_assumption_ties_together_are_met():
    fields = {"setting": "neighbors", "algorithm": "sgd", "assume": ["n == 37 * T + 1"]}
    for result in found("Pr(hit) * (T > 4) <= 0", needed=2, seeds=2, **fields):
        assert sum(result.counterexample.case["counts"]) == 37 * 5 + 1


def test_a_large_batch_does_not_cut_the_run_short():
    result = check("E(norm(w - w2)) <= 2 * G / n * sum(eta)", batch=16, sampling="iid", **STABILITY)
    assert (result.verdict, result.ranges["T"]) == ("holds", (1, 16))


def test_a_large_population_is_sampled():
    found(
        "E((F_S(zero) - F(zero))^2) <= M^2 / (8 * n)",
        "suspect",
        setting="population",
        losses=["bounded"],
        vars={"n": {"min": 10**5, "max": 10**6}},
    )


@pytest.mark.parametrize(("constant", "verdict"), [("1", "holds"), ("0.9", "refuted")])
def test_a_table_may_toss_a_coin_for_each_example(constant, verdict):
    result = check(
        f"E(norm(w)) <= {constant} * n * G * sum(eta) / 2",
        setting="dataset",
        losses=["lipschitz"],
        algorithm={"step": ["w = w - eta[t] * sum(bernoulli(0.5)[0] * grad(z, w) for z in S)"]},
    )
    assert result.verdict == verdict
