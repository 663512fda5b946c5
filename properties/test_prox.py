"""An independent check of the tool: its proximal points against cvxpy, closed forms and planted answers."""

import random
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from boundcheck.checks.prox import prox
from boundcheck.kernel.arithmetic import EXACT
from tests.kernel.prox_problems import (
    CONVEX_KINDS,
    FAMILIES,
    PLANTING_ERROR,
    ProxProblem,
    count_certified,
    encloses,
    has_no_minimiser,
    middle,
    planted,
    random_problem,
    term,
    to_floats,
    width,
)

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=40)
generators = st.integers(0, 2**32).map(random.Random)
numbers = st.fractions(-4, 4, max_denominator=4)
positives = st.fractions(Fraction(1, 4), 4, max_denominator=4)
LARGE = {"most_dimensions": 5, "most_terms": 20}


@seeded
@given(generators)
def test_cvxpy_and_the_fast_path_agree_within_their_radii(rng):
    problem = random_problem(rng, **LARGE)
    by_cvxpy, by_numpy = problem.prox(reference=True), problem.prox(reference=False)
    assert max(width(by_cvxpy), width(by_numpy)) < 1e-15
    assert encloses(by_cvxpy, middle(by_numpy), width(by_numpy))
    assert problem.fast() == pytest.approx(to_floats(by_cvxpy), abs=1e-10)


@seeded
@given(generators)
def test_a_planted_answer_is_found(rng):
    problem, answer = planted(rng, **LARGE)
    point = problem.prox()
    assert encloses(point, answer, PLANTING_ERROR)
    assert width(point) < 1e-15


@pytest.mark.parametrize("family", FAMILIES)
def test_no_radius_is_below_the_true_error_on_hard_problems(family):
    certified, wrong = count_certified(FAMILIES[family], 60)
    assert wrong == 0
    assert certified >= 0.95 * 60


@seeded
@given(st.lists(numbers, min_size=1, max_size=5), positives, st.booleans())
def test_the_prox_of_the_l1_norm_is_the_soft_threshold(x, lam, at_the_kink):
    x = [lam, *x[1:]] if at_the_kink else x
    losses = [{"kind": "absolute", "a": list(axis)} for axis in np.eye(len(x), dtype=int)]
    found = prox(losses, x, lam)
    assert found.exact
    assert list(found.point) == [max(entry - lam, 0) + min(entry + lam, 0) for entry in x]
    assert found.envelope == sum(e * e / (2 * lam) if abs(e) <= lam else abs(e) - lam / 2 for e in x)


@seeded
@given(st.lists(st.tuples(numbers, numbers), min_size=1, max_size=5), numbers, positives, positives)
def test_ridge_regression_meets_its_closed_form(columns, b, ridge, lam):
    a, x = np.array(columns).T
    found = prox({"kind": "square", "a": list(a), "b": b, "ridge": ridge}, list(x), lam)
    # Sherman and Morrison's formula for the inverse of shrink * I + a a'.
    shrink, right = ridge + 1 / lam, x / lam + b * a
    assert found.exact
    assert list(found.point) == list((right - a * (a @ right) / (shrink + a @ a)) / shrink)


def envelope(problem):
    point = middle(problem.prox())
    losses, _, _ = problem.arguments(EXACT)
    risk = sum(middle([loss.value(EXACT.point(point))])[0] for loss in losses)
    offset = np.array(problem.x) - point
    return risk + offset @ offset / (2 * problem.lam), offset / problem.lam


@seeded
@given(generators)
def test_the_envelope_has_the_gradient_that_the_prox_gives(rng):
    problem = random_problem(rng, **LARGE)
    step = np.array([Fraction(rng.randint(-9, 9), 10**5) for _ in problem.x])
    (value, gradient), (next_value, _) = envelope(problem), envelope(replace(problem, x=problem.x + step))
    # With lam * rho <= 3/4 the envelope's curvature is at most 3 / lam in size.
    assert abs(next_value - value - gradient @ step) <= 3 * (step @ step) / (2 * problem.lam) + 1e-12


@settings(seeded, max_examples=100)
@given(generators, st.sampled_from([None, 0]))
def test_the_least_norm_minimiser_is_the_limit_of_ever_longer_proximal_steps(rng, skew):
    problem = random_problem(rng, kinds=CONVEX_KINDS, most_terms=5, skew=skew)
    point = problem.argmin()
    origin = (Fraction(0),) * len(problem.x)
    far, farther = (
        to_floats(replace(problem, x=origin, lam=Fraction(10**digits)).prox(precision=256))
        for digits in (25, 30)
    )
    if has_no_minimiser(point):
        assert np.abs(farther - far).max() > 0.1
        return
    assert width(point) < 1e-15
    assert to_floats(point) == pytest.approx(farther, abs=1e-9)
    assert problem.fast_argmin()[0] == pytest.approx(farther, abs=1e-4)


def test_the_planted_check_sees_a_wrong_loss():
    right, wrong = (
        ProxProblem((term("absolute", scale=scale),), (3,)) for scale in (1, 1 + Fraction(1, 10**30))
    )
    assert encloses(right.prox(), [2], PLANTING_ERROR)
    assert not encloses(wrong.prox(), [2], PLANTING_ERROR)
