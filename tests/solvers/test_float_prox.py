"""The fast path: batches, broadcasting and rows that have no answer."""

import random
from dataclasses import replace

import numpy as np
import pytest

from boundcheck.kernel.kinds import KIND_NAMES
from boundcheck.kernel.losses import Domain, Polytope, build_loss
from boundcheck.solvers import prox
from boundcheck.solvers.arrays import FLOATS
from tests.kernel.prox_problems import planted, term


@pytest.fixture(autouse=True)
def _quiet_floats():
    with np.errstate(all="ignore"):
        yield


@pytest.mark.parametrize("kinds", [*([kind] for kind in KIND_NAMES), KIND_NAMES], ids="+".join)
def test_planted_answers_are_found(kinds):
    for seed in range(30):
        problem, answer = planted(random.Random(seed), kinds=kinds, most_terms=1 + seed % 6)
        assert problem.fast() == pytest.approx(np.array(answer, dtype=float), abs=1e-9), seed


def batch_of_losses(rng, dimension, cases):
    def numbers(*front):
        return rng.integers(-4, 5, (*front, 1, 1, 1, cases)) / 4

    losses = []
    for kind in ("absolute", "phase", "logistic", "huber"):
        loss = build_loss((term(kind),), FLOATS)
        varied = replace(loss.terms[0], a=numbers(dimension), b=numbers(), scale=abs(numbers()))
        losses.append(replace(loss, terms=(varied,)))
    return losses


def one_case(loss, case):
    (only,) = loss.terms
    picked = {name: getattr(only, name)[..., [case]] for name in ("a", "b", "scale")}
    return replace(loss, terms=(replace(only, **picked),))


@pytest.mark.parametrize("dimension", [1, 2])
@pytest.mark.parametrize("confined", [False, True])
def test_a_large_batch_gives_what_its_problems_give_alone(dimension, confined):
    rng = np.random.default_rng(0)
    losses, lam = batch_of_losses(rng, dimension, 150), FLOATS.number(1) / 16
    weights = [rng.integers(0, 3, (6, 1, 1, 1)) * 1.0 for _ in losses]
    x = rng.integers(-8, 9, (dimension, 1, 1, 5, 150)) / 4
    ball = Domain(FLOATS.point([0] * dimension), FLOATS.number(1), FLOATS) if confined else None
    together = prox.proximal_point(losses, weights, x, lam, ball)
    assert together.shape == (dimension, 6, 1, 5, 150)
    assert np.isfinite(together).all()
    for dataset, path, case in rng.integers(0, [6, 5, 150], (15, 3)):
        start = x[..., [path], :][..., [case]]
        own = [one_case(loss, case) for loss in losses], [weight[[dataset]] for weight in weights]
        alone = prox.proximal_point(*own, start, lam, ball)
        assert together[:, dataset, 0, path, case] == pytest.approx(alone.ravel(), abs=1e-11)


@pytest.mark.parametrize("dimension", [1, 3])
def test_bad_rows_leave_the_good_ones_alone(dimension):
    rng = np.random.default_rng(1)
    losses, weights = batch_of_losses(rng, dimension, 8), [FLOATS.number(1)] * 4
    x, lam = rng.normal(size=(dimension, 1, 1, 1, 8)), np.full((1, 1, 1, 8), 1 / 8)
    ball = Domain(FLOATS.point([0] * dimension), FLOATS.number(1), FLOATS)
    clean = prox.proximal_point(losses, weights, x, lam, ball)
    x[0, ..., :2], lam[..., 2:6] = [np.nan, np.inf], [0, -1, np.nan, 1e9]
    spoilt = prox.proximal_point(losses, weights, x, lam, ball)
    assert np.isnan(spoilt[..., [0, 2, 3, 4]]).all()
    assert spoilt[..., 6:] == pytest.approx(clean[..., 6:], abs=1e-12)


@pytest.mark.parametrize("dimension", [2, 3])
def test_a_linear_function_is_least_at_a_corner_of_a_polytope(dimension):
    corners = np.random.default_rng(0).normal(size=(5, dimension, 1, 1, 1, 100))
    loss = build_loss((term("linear", (1, -2, 3)[:dimension]),), FLOATS)
    point, _ = prox.minimiser([loss], [FLOATS.number(1)], dimension, Polytope.of(list(corners), FLOATS))
    assert loss.value(point) == pytest.approx(np.min([*map(loss.value, corners)], axis=0), abs=1e-7)


def test_the_cost_grows_with_the_work():
    losses = [build_loss((term("absolute"),), FLOATS)] * 2
    ball = Domain(FLOATS.point([0, 0]), FLOATS.number(1), FLOATS)
    sizes = [(1, None, 10), (1, None, 1000), (2, None, 1000), (2, ball, 1000)]
    costs = [prox.cost(losses, *size) for size in sizes]
    assert costs == sorted(set(costs))
