"""What the search builds is inside the claim, and is the same case on floats as in exact arithmetic."""

import numpy as np
import pytest

import boundcheck
from boundcheck.checks.check import spaces_of
from boundcheck.kernel import reals
from boundcheck.kernel.kinds import KIND_NAMES
from boundcheck.kernel.membership import class_fault
from boundcheck.kernel.sorts import Outputs, sort_fault
from boundcheck.search import fresh, variations
from boundcheck.search.forms import Candidate, Forms
from boundcheck.search.tools import tools_for
from boundcheck.solvers.oracles import oracles

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def drawn(claim, count, seed=0, small=False):
    return fresh.generate(fresh.candidates(spaces_of(claim), Forms(), small), count, seed)


def candidates(claim, count):
    rng = np.random.default_rng(0)
    for start in drawn(claim, count, seed=1, small=True):
        yield Candidate(start.form, variations.scatter(start.form.layout, start.genes, 2, rng, 0.5)[:, 1])


def fault(claim, case):
    unknowns = claim.problem_of(case).unknowns
    return sort_fault(unknowns, case) or class_fault(unknowns, case, oracles().prox)


def about_losses(words, domain, **fields):
    return boundcheck.Claim(setting="dataset", losses=words, domain=domain, claim="F_S(zero) <= 1", **fields)


@pytest.mark.parametrize(
    ("words", "domain"),
    [
        ([], "free"),
        (["nonnegative", "convex", "lipschitz"], "free"),
        (["smooth", "lipschitz", "bounded"], "free"),
        (["weakly_convex", "bounded"], "free"),
        (["nonnegative", "strongly_convex"], "free"),
        (["strongly_convex", "smooth", "lipschitz", "bounded"], "ball"),
        (["nonnegative", "weakly_convex", "lipschitz"], "ball"),
    ],
)
def test_losses_are_in_their_class_by_construction(words, domain):
    claim = about_losses(words, domain)
    for candidate in candidates(claim, 40):
        assert fault(claim, candidate.case()) is None


def test_a_pinned_constant_scales_the_losses():
    claim = about_losses(["lipschitz"], "free", vars={"G": {"min": 0.3, "max": 0.3}})
    for candidate in candidates(claim, 20):
        case = candidate.case()
        assert (str(case["G"]), fault(claim, case)) == ("3/10", None)


@pytest.mark.parametrize(
    ("words", "absent"),
    [
        ([], set()),
        (["convex"], {"cap", "mcp", "phase", "sigmoid"}),
        (["smooth"], {"absolute", "hinge", "cap", "mcp", "phase", "max_affine", "exp"}),
        (["nonnegative", "lipschitz"], {"linear", "square", "phase", "exp"}),
    ],
)
def test_every_kind_that_can_be_in_the_class_is_searched(words, absent):
    assert set(spaces_of(about_losses(words, "free"))[0].losses.kinds) == set(KIND_NAMES) - absent


@pytest.mark.parametrize(
    "name", ["notes-strongly-convex", "lei-lem-4.3", "lei-lem-E.4a", "hrs-weight-decay", "lei-lem-A.1"]
)
def test_floats_score_the_case_that_is_certified(name):
    tools, compared = tools_for(0), 0
    for candidate in candidates(boundcheck.load(name), 25):
        scores = tools.scorer.round(candidate.form, candidate.genes[:, None]).scores
        trial = tools.examiner.trial(candidate)
        if scores.decided[0] and trial.status == "holds":
            compared += 1
            assert scores.excess[0] == pytest.approx(
                reals.to_float(trial.finding.lhs - trial.finding.rhs), rel=1e-6, abs=1e-9
            )
    assert compared >= 15


@pytest.mark.parametrize(
    "name", ["notes-thm-14.1", "lei-lem-A.1", "hrs-nonconvex", "lei-prop-E.1", "lei-thm-4.6"]
)
def test_a_climb_can_start_from_an_example(name):
    claim = boundcheck.load(name)
    tools, example = tools_for(0), claim.examples[0]
    space = next(space for space in spaces_of(claim) if space.owns(example))
    start = tools.examiner.trial(tools.forms.from_case(space, example))
    assert start.finding.ratio == pytest.approx(
        tools.examiner.finding(space.problem, example).ratio, rel=1e-5
    )


@pytest.mark.parametrize("name", ["lei-thm-4.6", "lei-lem-A.1", "lei-lem-A.2"])
def test_the_prox_results_are_searched_in_more_dimensions(name):
    result = boundcheck.check(name, effort="quick", examples=False)
    assert result.ranges["d"][0] == 1 < 3 <= result.ranges["d"][1]


@pytest.mark.parametrize("name", ["lei-thm-4.6-within", "lei-lem-A.2"])
def test_phase_retrieval_is_drawn_in_more_dimensions_where_it_is_in_the_class(name):
    forms = (start.form for start in drawn(boundcheck.load(name), 300))
    assert any(form.size("dimension") > 1 and "phase" in loss for form in forms for loss in form.kinds)


def test_an_arbitrary_algorithm_depends_on_the_data_at_sizes_that_matter():
    claim = boundcheck.load("lei-thm-4.6")
    (problem,) = claim.problems.values()
    (table,) = (name for name, sort in problem.unknowns.items() if isinstance(sort, Outputs))
    cases = (start.case() for start in drawn(claim, 120) if start.form.size("examples") > 4)
    assert any(len(set(case[table].values())) > 4 for case in cases)


def test_genes_lie_on_a_binary_grid_inside_their_ranges():
    ranges = {"x": {"min": 0.1, "max": 0.7}, "k": {"min": -2, "max": 3, "integer": True}}
    layout = next(candidates(boundcheck.Claim("x + k <= 9", vars=ranges), 1)).form.layout
    tidy = layout.tidy(np.array([[0.3, 0.0, 9.0, np.nan], [0.4, -7.0, 2.6, np.nan]]))
    assert tidy.tolist() == [[pytest.approx(0.3, abs=1e-6), 0.1, 0.7, 0.1], [0, -2, 3, -2]]
    assert (tidy[0, 0] * 2**44).is_integer()
