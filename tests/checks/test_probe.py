"""The probe's three answers, on claims whose answers are known."""

import sys

import pytest

import boundcheck
from boundcheck.checks.check import effort_of, evaluate_examples
from boundcheck.checks.growth import growth_of


def probe(claim):
    return boundcheck.probe(claim, effort="quick").probe


def unbounded(growth):
    return {(each.name, each.direction): each.exponent for each in growth if each.unbounded}


def test_a_loose_constant_is_measured():
    assert probe("lei-thm-4.14a").improvement == pytest.approx(2)


def test_needed_and_idle_assumptions_are_told_apart():
    claim = boundcheck.Claim(
        "x^2 <= x",
        assume=["x <= 1", "x * y <= 5"],
        vars={"x": {"min": 0, "max": 2}, "y": {"min": 0, "max": 1}},
    )
    needed, idle = probe(claim).assumptions
    assert (needed.dropped, needed.verdict, idle.verdict) == ("x <= 1", "refuted", "holds")
    assert needed.counterexample.case["x"] == 2


def test_a_word_is_dropped_only_if_no_formula_reads_its_constant():
    found = {each.dropped: each.verdict for each in probe("hrs-expansive-convex").assumptions}
    assert found == {"alpha <= 2 / beta": "refuted", "convex": "refuted"}


@pytest.mark.parametrize(("rate", "exponents"), [("1 / m", {("m", "grows"): 0.5}), ("1 / sqrt(m)", {})])
def test_a_wrong_rate_shows_under_a_constant_that_hides_it(rate, exponents):
    claim = boundcheck.Claim(
        f"1 / sqrt(m + x) <= 1e6 * {rate}",
        vars={"m": {"min": 1, "max": 10**8, "integer": True}, "x": {"min": 0, "max": 1}},
    )
    result = boundcheck.probe(claim, effort="quick")
    assert result.verdict == "holds"
    assert unbounded(result.probe.growth) == pytest.approx(exponents, abs=0.01)


@pytest.mark.parametrize(
    ("repaired", "cause", "held"),
    [
        ("lei-eq-A.11", ("rho", "shrinks"), {"d": 1, "G": 1}),
        ("lei-prop-F.3-rate", ("d", "grows"), {"rho": 1, "R": 1, "phi": 1, "eps": 1, "delta": 1e-5}),
    ],
)
def test_the_printed_rates_grow_without_bound_and_their_repairs_do_not(repaired, cause, held):
    def growing(name):
        # A quantity that is held needs no ladder of searches.
        claim = boundcheck.load(name)
        pinned = {key: {"min": value, "max": value} for key, value in held.items()}
        narrow = claim.changed(vars=claim.fields.get("vars", {}) | pinned)
        return unbounded(growth_of(narrow, 0, effort_of("quick", None), claim.examples[0]))

    assert cause in growing(f"{repaired}-printed")
    assert growing(repaired) == {}


@pytest.mark.parametrize(("most", "verdict"), [(1000, "refuted"), (100, "holds")])
def test_a_breach_that_only_the_probe_meets_counts_if_it_is_inside_the_claim(monkeypatch, most, verdict):
    def sees_only_the_example(claim, *arguments, **options):
        return evaluate_examples(claim)

    monkeypatch.setattr(sys.modules["boundcheck.checks.probe"], "check_and_prove", sees_only_the_example)
    claim = boundcheck.Claim(
        "k <= 500", vars={"k": {"min": 1, "max": most, "integer": True}}, example=[{"k": 1}]
    )
    result = boundcheck.probe(claim, effort="quick")
    assert max(result.probe.growth[0].ratios) > 1
    assert result.verdict == verdict


@pytest.mark.parametrize(
    ("formula", "mean", "independence"),
    [("E(sum(X)^2) <= 2", "refuted", "holds"), ("info(X[0], X[1]) <= 1 / 2", "holds", "refuted")],
)
def test_a_law_loses_its_mean_and_its_independence_in_turn(formula, mean, independence):
    claim = boundcheck.Claim(formula, random={"X": {"min": -1, "max": 1, "length": 2, "mean": 0}})
    found = {each.dropped: each.verdict for each in probe(claim).assumptions}
    assert found == {"the mean of X": mean, "the independence of X": independence}


def test_a_point_loses_its_set():
    declared = {"C": {"type": "set", "is": "diameter(1)"}, "u": {"type": "point", "in": "C"}}
    claim = boundcheck.Claim("norm(u - lmo(C, u)) <= 1", vars=declared)
    variants = dict(sys.modules["boundcheck.checks.probe"]._variants(claim))
    assert boundcheck.check(variants["the set that u is in"], effort="quick").verdict == "refuted"
