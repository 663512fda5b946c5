"""The ladders report the best ratio at each size, go on while it rises, and say what they left out."""

import math
import tracemalloc

import numpy as np
import pytest

import boundcheck
from boundcheck.checks.check import run_check, spaces_of
from boundcheck.search.constructions import CONSTRUCTIONS
from boundcheck.search.engine import Search
from boundcheck.search.lines import Stretching
from boundcheck.search.progress import Effort, Progress
from boundcheck.search.rungs import is_rising
from boundcheck.search.tools import tools_for

DESCENT = {"setting": "function", "losses": ["lipschitz"], "algorithm": "gd"}
EFFORT = Effort(150_000, without=frozenset({"worst case"}))


def searched(claim, **fields):
    return Search(spaces_of(boundcheck.Claim(claim, **fields)), tools_for(0), EFFORT).run()


def ladder(found, name):
    return next(each for each in found.ladders if each.name == name)


def test_each_rung_has_the_ratio_that_a_slope_attains():
    found = searched("norm(w) <= 64 * G * max(eta)", vars={"T": {"min": 1, "max": 32}}, **DESCENT)
    steps = ladder(found, "T")
    assert {rung.size: rung.ratio for rung in steps.rungs} == pytest.approx(
        {size: size / 64 for size in (1, 2, 4, 8, 16, 32)}, rel=0.01
    )
    assert (is_rising(steps.rungs), found.refutation) == (True, None)


def test_a_rising_ratio_is_followed_past_an_unlisted_limit():
    assert searched("norm(w) <= 100 * G * max(eta)", **DESCENT).refutation.case["T"] > 100


def test_a_level_ratio_gets_one_rung_past_an_unlisted_limit():
    steps = ladder(searched("norm(w) <= 2 * G * sum(eta)", **DESCENT), "T")
    assert (steps.rungs[-1].size, is_rising(steps.rungs)) == (16, False)


@pytest.mark.parametrize("most", [64, 200, 2000])
def test_a_wider_range_finds_what_a_narrower_one_does(most):
    claim = "norm(w) <= G * max(eta) * (40 if 50 < T < 70 else 2 * T)"
    assert searched(claim, vars={"T": {"min": 1, "max": most}}, **DESCENT).refutation


def test_the_end_of_a_range_that_no_case_reaches_is_reported():
    fields = {**DESCENT, "assume": ["2^T <= 256"], "vars": {"T": {"min": 1, "max": 12}}}
    claim = boundcheck.Claim("norm(w) <= 2 * G * sum(eta)", **fields)
    assert "T reached 8 of the 12 in its range" in run_check(claim, 0, EFFORT).reason


def test_one_ladder_can_be_asked_for():
    claim = boundcheck.Claim("sum(abs(u)) <= 100 * norm(u)", setting="function", vars={"u": "point"})
    rungs = (
        Search(spaces_of(claim), tools_for(0), Effort(100_000, stop_at_refutation=False))
        .ladder("dimension")
        .rungs
    )
    assert len(rungs) >= 3
    assert [rung.ratio for rung in rungs] == pytest.approx([math.sqrt(r.size) / 100 for r in rungs], rel=0.01)


def test_the_memoriser_misses_the_mass_that_it_has_not_seen():
    claim = boundcheck.Claim(
        "E(F_S(w) - F(w)) <= M", setting="population", losses=["bounded"], algorithm="arbitrary"
    )
    (space,), tools = spaces_of(claim), tools_for(0)
    construction = next(each for each in CONSTRUCTIONS if each.name == "exchangeable losses")
    start = tools.forms.tied(space, space.legal(construction.built(space, (("mcp", 0.0), 2), 8), True), False)
    assert len(start.genes) < 12 < len(start.form.untied)
    with np.errstate(all="ignore"):
        on_floats = tools.scorer.round(start.form, start.genes[:, None]).scores.ratio.item()
    assert (
        on_floats == pytest.approx(tools.examiner.trial(start).finding.ratio) == pytest.approx((7 / 8) ** 2)
    )


def test_a_case_that_overflows_floats_and_is_judged_exactly_is_counted_once():
    claim = boundcheck.Claim(
        "exp(100 * k) <= exp(100 * k + 1) * (1 + Phi(k))", vars={"k": {"min": 1, "max": 12, "integer": True}}
    )
    result = boundcheck.check(claim, effort="quick")
    assert (result.verdict, result.cases, result.undecided) == ("holds", 12, 0)


@pytest.mark.parametrize("name", ["T", "k"])
def test_a_sequence_that_alternates_is_carried_to_a_long_run(name):
    """Each change of a bit counts 1, so only 27 entries or more can break it."""
    claim = f"sum(z[t] != z[t + 1] for t in range({name} - 1)) <= 5 * sqrt({name})"
    bits = {"min": 0, "max": 1, "integer": True, "length": name}
    found = searched(claim, vars={"z": bits, name: {"min": 1, "max": 100, "integer": True}})
    assert found.refutation.case[name] >= 27


def test_one_large_coordinate_is_tried_beside_many_small_ones():
    """The ratio is at most (1 + sqrt(d)) / 4, and is 1 / 2 where all coordinates are alike."""
    found = searched("norm(u, 1) * norm(u, inf) <= 2 * norm(u)^2", vars={"u": "point"})
    assert found.refutation.case["d"] >= 10


def test_a_best_case_that_cannot_grow_is_remarked_on():
    """More draws find more values. Read backwards, they are not enumerated by their counts."""
    claim = boundcheck.Claim(
        "E(sum(any(X[n - 1 - i] == j for i in range(n)) for j in range(k))) <= 8",
        random={"X": {"law": "choice(p)", "length": "n"}},
        vars={
            "n": {"min": 1, "max": 64},
            "k": {"min": 1, "max": 6, "integer": True},
            "p": {"type": "distribution", "length": "k"},
        },
    )
    assert "past which its best case has too many outcomes" in run_check(claim, 0, EFFORT).reason


def test_a_size_that_gives_no_case_ends_its_line():
    line = Stretching(
        Progress(spaces := spaces_of(boundcheck.Claim("norm(w) <= G", **DESCENT)), tools_for(0), EFFORT),
        spaces[0],
        "steps",
    )
    due = line.due
    while line.sizes:
        assert not [*line.next_rung()]
    assert len(line.progress.climbed["steps"]) == due + 1


def test_a_comparison_inside_a_pair_form_is_searched():
    fields = {"setting": "population", "vars": {"u": "point"}}
    assert searched("mean_pair(floor(S2[0](u))) <= F(u) - 1 / 2", **fields).refutation


def test_draws_that_a_branch_hides_do_not_fill_the_memory():
    claim = boundcheck.Claim(
        "(E(sum(v[T])) if x > 0.3 else 0) <= 10^6",
        algorithm={"init": ["v = zero"], "step": ["v += bernoulli(x) * coin(x) / (t + 1)"]},
        vars={"x": {"min": 0, "max": 1}},
    )
    tracemalloc.start()
    try:
        run_check(claim, 0, EFFORT)
        assert tracemalloc.get_traced_memory()[1] < 300e6
    finally:
        tracemalloc.stop()


BY_POSITION = {"setting": "dataset", "losses": ["lipschitz"], "vars": {"u": "point"}}


def test_a_loop_over_positions_takes_n_up_its_ladder():
    """The harmonic sum first passes 4 at n = 31."""
    found = searched("sum(norm(grad(f, u)) / (i + 1) for i, f in enumerate(S)) <= 4 * G", **BY_POSITION)
    assert 31 <= found.refutation.case["n"] <= 256


def test_the_ladder_of_n_moves_where_n_is_a_length():
    weights = {"u": "point", "r": {"min": 0, "max": 1, "length": "n"}}
    claim = boundcheck.Claim("sum(r) * norm(grad(F_S, u)) <= 20 * G", **{**BY_POSITION, "vars": weights})
    # Repeating a short sequence would get there too.
    effort = Effort(EFFORT.work, without=EFFORT.without | {"repeats"})
    assert Search(spaces_of(claim), tools_for(0), effort).run().refutation.case["n"] > 20


def test_pairs_of_positions_are_searched_on_small_datasets():
    claim = "sum(norm(grad(S[i], u) - grad(S[j], u)) for i in range(n) for j in range(i)) <= G * n^2"
    examples = ladder(searched(claim, **BY_POSITION), "n")
    assert 8 <= examples.rungs[-1].size <= 16
    assert max(rung.ratio for rung in examples.rungs) == pytest.approx(1 / 2, rel=0.01)


def test_a_ladder_of_coins_stops_between_two_rungs():
    """At a point of equal coordinates the left side is sqrt(d) - 1 times the squared norm."""
    found = searched(
        "E(norm(norm(v) * sign(v) * kept - v)^2) <= 2 * norm(v)^2",
        assume=["norm(v) > 0"],
        vars={"v": "point"},
        random={"kept": "bernoulli(abs(v) / norm(v))"},
    )
    assert 10 <= found.refutation.case["d"] <= 13
