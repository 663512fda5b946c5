"""What the search builds is inside the claim, and is the same case on floats as in exact arithmetic."""

import numpy as np
import pytest
from boundcheck.evaluate.membership import class_fault
from boundcheck.evaluate.session import Options
from boundcheck.language.case import case_fault
from boundcheck.learning.kinds import KIND_NAMES
from boundcheck.search.decode import exact_case
from boundcheck.search.encode import draft_of
from boundcheck.search.lab import Laboratory

import boundcheck
from boundcheck.kernel import reals
from boundcheck.search import fresh, moves
from boundcheck.search.genes import Candidate

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def candidates(lab, count):
    for start in fresh.generate(fresh.candidates(lab.space, lab.layout, small=True), count, seed=1):
        genes = moves.scatter(start.layout, start.genes, 2, lab.rng, loyalty=0.5)
        yield Candidate(start.layout, genes[:, 1])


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
    lab = Laboratory(about_losses(words, domain), seed=0)
    for candidate in candidates(lab, 40):
        case = exact_case(candidate, Options())
        assert class_fault(case, lab.space.spec) is None
        assert case_fault(case, lab.space.spec) is None


def test_a_pinned_constant_scales_the_losses():
    lab = Laboratory(about_losses(["lipschitz"], "free", vars={"G": {"min": 0.3, "max": 0.3}}), seed=0)
    for candidate in candidates(lab, 20):
        case = exact_case(candidate, Options())
        assert str(case.constants["G"]) == "3/10"
        assert class_fault(case, lab.space.spec) is None


@pytest.mark.parametrize(
    ("words", "absent"),
    [
        ([], set()),
        (["convex"], {"cap", "mcp", "phase", "sigmoid"}),
        (["smooth"], {"absolute", "hinge", "cap", "mcp", "phase", "max_affine"}),
        (["nonnegative", "lipschitz"], {"linear", "square", "phase"}),
    ],
)
def test_every_kind_that_can_be_in_the_class_is_searched(words, absent):
    assert set(Laboratory(about_losses(words, "free"), 0).space.kinds) == set(KIND_NAMES) - absent


@pytest.mark.parametrize(
    "name", ["notes-strongly-convex", "lei-lem-4.3", "lei-lem-E.4a", "hrs-weight-decay", "lei-lem-A.1"]
)
def test_floats_score_the_case_that_is_certified(name):
    lab = Laboratory(boundcheck.load(name), seed=0)
    compared = 0
    for candidate in candidates(lab, 25):
        scores, _ = lab.evaluate(candidate.layout, candidate.genes[:, None])
        certificate = lab.certify(candidate)
        if scores.decided[0] and certificate.status == "holds":
            compared += 1
            assert scores.excess[0] == pytest.approx(
                reals.to_float(certificate.lhs - certificate.rhs), rel=1e-6, abs=1e-9
            )
    assert compared >= 15


@pytest.mark.parametrize(
    "name", ["notes-thm-14.1", "lei-lem-A.1", "hrs-nonconvex", "lei-prop-E.1", "lei-thm-4.6"]
)
def test_a_climb_can_start_from_an_example(name):
    claim = boundcheck.load(name)
    lab = Laboratory(claim, seed=0)
    start = lab.candidate(draft_of(claim.examples[0], lab.space))
    assert lab.certify(start).ratio == pytest.approx(lab.certifier.certify(claim.examples[0]).ratio, rel=1e-5)


@pytest.mark.parametrize("name", ["lei-thm-4.6", "lei-lem-A.1", "lei-lem-A.2"])
def test_the_prox_results_are_searched_in_more_dimensions(name):
    result = boundcheck.check(name, effort="quick", examples=False)
    assert result.ranges["d"] == (1, 3)


@pytest.mark.parametrize("name", ["lei-thm-4.6-within", "lei-lem-A.2"])
def test_phase_retrieval_is_drawn_in_more_dimensions_where_it_is_in_the_class(name):
    space = Laboratory(boundcheck.load(name), seed=0).space
    shapes = fresh.generate(fresh.shapes(space), 300, seed=0)
    assert any(
        shape.dimension > 1 and term.kind == "phase"
        for shape in shapes
        for loss in shape.losses
        for term in loss.terms
    )


def test_an_arbitrary_algorithm_depends_on_the_data_at_sizes_that_matter():
    lab = Laboratory(boundcheck.load("lei-thm-4.6"), seed=0)
    starts = fresh.generate(fresh.candidates(lab.space, lab.layout), 120, seed=0)
    cases = (exact_case(start, Options()) for start in starts if start.shape.n > 4)
    assert any(len(set(case.outputs.values())) > 4 for case in cases)


def test_genes_lie_on_a_binary_grid_inside_their_ranges():
    lab = Laboratory(
        boundcheck.Claim(
            "x + k <= 9", vars={"x": {"min": 0.1, "max": 0.7}, "k": {"min": -2, "max": 3, "integer": True}}
        ),
        0,
    )
    layout = next(candidates(lab, 1)).layout
    tidy = layout.tidy(np.array([[0.3, 0.0, 9.0, np.nan], [0.4, -7.0, 2.6, np.nan]]))
    assert tidy.tolist() == [[pytest.approx(0.3, abs=1e-6), 0.1, 0.7, 0.1], [0, -2, 3, -2]]
    assert (tidy[0, 0] * 2**44).is_integer()
