"""A result says what was exercised, and no figure in it suggests more."""

import math

import numpy as np
import pytest

import boundcheck
from boundcheck.checks.check import effort_of, evaluate_examples, run_check, spaces_of
from boundcheck.checks.coverage import with_coverage
from boundcheck.checks.evidence import CaseFile
from boundcheck.language.claim import parse_claim
from boundcheck.language.summands import summands
from boundcheck.report.text import result_text
from boundcheck.search.examiner import Examiner
from boundcheck.search.tally import Tally

UNIT = {"min": 0, "max": 1}


def checked(formula, **fields):
    """By the search alone: a proof would take the place of its remarks."""
    return run_check(boundcheck.Claim(formula, **fields), 0, effort_of("quick", None))


def rows(result, title):
    return next(table.rows for table in result.explanation.tables if title in table.title)


@pytest.mark.parametrize(
    ("formula", "terms"),
    [
        ("x <= y + 2 * x", ["y", "2 * x"]),
        ("3 * (x + y) / (2 * y) >= x", ["3 * x / (2 * y)", "3 * y / (2 * y)"]),
        ("x <= (1 + y) * (x - y)", ["(x - y)", "y * (x - y)"]),
        ("x <= x + y - 1", ["x", "y - 1"]),
        ("x ≤ y² + ½ + √x", ["y²", "½", "√x"]),
        ("x <= sqrt(x + y)", []),
        ("x == x + y", []),
    ],
)
def test_a_bound_is_split_into_its_terms(formula, terms):
    claim = boundcheck.Claim(formula, vars={"x": UNIT, "y": UNIT})
    assert [each.text for each in summands(claim)] == terms


def test_a_let_that_is_a_sum_is_split_too():
    claim = boundcheck.Claim("x <= rest + x", let={"rest": "1 + x^2"}, vars={"x": UNIT})
    assert [each.text for each in summands(claim)] == ["1", "x^2", "x"]


def test_a_bound_that_is_tight_only_without_noise_says_how_loose_its_noise_term_is():
    """One step of SGD needs c^2 * noise / beta^2, a quarter of the term, and many steps need a third."""
    result = boundcheck.check(
        boundcheck.Claim(
            "E(norm(w - best)^2) <= (1 - c * mu / beta)^T * norm(best)^2 + 2 * c * noise / (beta * mu)",
            setting="dataset",
            losses=["strongly_convex", "smooth"],
            algorithm="sgd",
            step_size="c / beta",
            vars={"c": {"min": 0.01, "max": 0.5}},
            let={"best": "argmin(F_S)", "noise": "mean(norm(grad(f, best))^2 for f in S)"},
        )
    )
    assert result.ratio > 0.999
    assert "degenerate: `2 * c * noise / (beta * mu)` vanishes there" in result.reason
    assert 50 <= int(rows(result, "terms")[1][2].strip("by %")) <= 76


def test_each_term_is_measured_with_the_others_whole():
    result = checked("x + y <= x + 4 * y + z", vars={"x": UNIT, "y": UNIT, "z": UNIT})
    assert [row[2] for row in rows(result, "terms")] == ["not at all", "by 75%", "to 0"]


def test_two_zeros_are_not_called_tight():
    assert "both sides are 0" in checked("max(x - 2, 0) <= max(x - 3, 0)", vars={"x": UNIT}).reason
    assert "degenerate" not in checked("max(x - 2, 0) <= 0", vars={"x": UNIT}).reason


def test_a_side_that_samples_cannot_tell_from_zero_gives_no_largest_ratio():
    result = checked("norm(E(w)) <= 10 * T", setting="function", algorithm={"step": ["w = w + normal()"]})
    assert (result.verdict, result.ratio) == ("holds", None)
    assert "anywhere from 0 to" in result.reason
    assert "ratio 0" not in result_text(result)


def test_the_ranges_leave_out_cases_that_could_not_have_failed():
    result = checked("2^-k <= 1", vars={"k": {"min": 0, "max": 500, "integer": True}})
    assert result.ranges["k"] == (0, math.floor(math.log2(1e9)))
    assert "no case with k above 29" in result.reason


def test_the_ranges_hold_the_case_that_is_shown():
    result = boundcheck.check("lei-prop-E.2-projected", effort="quick")
    for witness in (result.counterexample, result.tightest):
        low, high = result.ranges["n"]
        assert low <= witness.case["n"] <= high


def test_the_histogram_shows_no_case_beyond_the_largest_ratio():
    claim = boundcheck.Claim("x <= 2", vars={"x": UNIT}, example=[{"x": 1}])
    evidence, tally = CaseFile(claim, Examiner()), Tally(cases=4)
    evidence.add_examples()
    tally.add_ratios(np.array([0.1, 0.5, 0.6, 0.9]))
    result = with_coverage(evidence.result("holds", ""), spaces_of(claim), tally, evidence)
    assert (result.ratio, sum(result.histogram.counts), result.undecided) == (0.5, 2, 2)
    assert "floats put 2 undecided cases closer" in result_text(result)


def kl(p, q):
    return p * math.log(p / q) + (1 - p) * math.log((1 - p) / (1 - q))


@pytest.mark.parametrize(("constant", "is_rounding"), [(2, True), (3, False)])
def test_a_refutation_of_a_float_function_says_when_it_may_be_rounding(constant, is_rounding):
    inner = {"min": 0.01, "max": 0.99}
    # Pinsker's inequality has the constant 2, and in floats this divergence is even negative.
    near = next(q for q in (0.5 + step / 2**40 for step in range(1, 10**6, 7)) if kl(0.5, q) < 0)
    result = checked(
        f"{constant} * (p - q)^2 <= kl(p, q)",
        functions={"kl": kl},
        vars={"p": inner, "q": inner},
        example=[{"p": 0.5, "q": near}],
    )
    assert result.verdict == "refuted"
    assert "about the floats that `kl` returned" in result.reason
    assert ("only their rounding" in result.reason) == is_rounding


def test_the_counterexample_of_a_probe_replays_as_a_variant_and_untested_words_are_named():
    result = boundcheck.probe("hrs-expansive-convex", effort="quick")
    assert result.probe.untested == ("smooth",)
    assert "smooth: untested" in result_text(result)
    for necessity in result.probe.assumptions:
        replayed = evaluate_examples(parse_claim(necessity.counterexample.claim_file, "saved.claim.toml"))
        assert replayed.id.startswith("hrs-expansive-convex-without-")
        assert (replayed.verdict, replayed.expect) == ("refuted", "refuted")
        assert "variant" in replayed.statement.tags
        assert replayed.statement.title.endswith(f"without {necessity.dropped}")
