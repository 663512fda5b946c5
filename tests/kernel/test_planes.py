"""`max_affine` with its optional keys, against cvxpy and against the definitions of the classes."""

import random
from dataclasses import replace
from fractions import Fraction

import cvxpy as cp
import numpy as np
import pytest
from flint import arb, ctx

from boundcheck.kernel import reals
from boundcheck.kernel.arithmetic import EXACT
from boundcheck.kernel.bounds import TermwiseBounds
from boundcheck.kernel.losses import build_domain, build_loss
from boundcheck.kernel.terms import term_fault
from boundcheck.solvers.arrays import FLOATS
from boundcheck.solvers.losses import record_of
from tests.kernel.prox_problems import (
    ProxProblem,
    encloses,
    has_no_minimiser,
    middle,
    region,
    term,
    to_floats,
    width,
)

HALF = Fraction(1, 2)
SHAPES = {
    "smooth convex": {"smoothing": HALF},
    "floored convex": {"smoothing": 2, "floor": -HALF},
    "weakly convex": {"concavity": HALF},
    "smooth": {"smoothing": 1, "concavity": HALF},
    "lipschitz": {"concavity": 1, "limit": 1},
    "bounded": {"concavity": HALF, "floor": 0},
    "smooth lipschitz": {"smoothing": 1, "concavity": HALF, "limit": 3 * HALF},
    "smooth bounded": {"smoothing": HALF, "concavity": 1, "floor": -1},
    "all": {"smoothing": HALF, "concavity": HALF, "limit": 1, "floor": -2},
}
each_shape = pytest.mark.parametrize("shape", SHAPES)


@pytest.fixture(autouse=True)
def _precise():
    with ctx.workprec(128), np.errstate(all="ignore"):
        yield


def shaped(a, b, scale=1, ridge=0, **keys):
    return replace(term("max_affine", a, b, scale, ridge), **{key: Fraction(keys[key]) for key in keys})


def point(rng, dimension):
    """Often on a coarse grid, where planes tie and depend on each other."""
    grid = rng.choice([1, 8])
    return tuple(Fraction(rng.randint(-2 * grid, 2 * grid), grid) for _ in range(dimension))


def random_term(rng, shape, dimension):
    count = rng.randint(1, 6)
    a = [point(rng, dimension) for _ in range(count)]
    return shaped(a, point(rng, count), rng.choice([1, HALF]), **SHAPES[shape])


def convex_part(each, v):
    """The term plus sag / 2 * norm(v)^2 in cvxpy, and that sag, from the definition."""
    smoothing, concavity = float(each.smoothing), float(each.concavity)
    y, pieces = cp.Variable(v.size) if smoothing else v, []
    for a, b in zip(np.array(each.a, float), np.array(each.b, float), strict=True):
        cone = (
            cp.square(cp.pos(cp.norm(a - concavity * y) - float(each.limit))) / (2 * concavity)
            if each.limit
            else 0
        )
        pieces.append(a @ y - b + cone)
    if each.floor is not None:
        pieces.append(float(each.floor) + concavity / 2 * cp.sum_squares(y))
    firmness = 1 - smoothing * concavity
    spring = firmness / smoothing / 2 * cp.sum_squares(y - v / firmness) if smoothing else 0
    return float(each.scale) * (cp.max(cp.hstack(pieces)) + spring), float(each.scale) * concavity / firmness


@each_shape
def test_values_and_gradients_agree_with_cvxpy_floats_and_differences(shape):
    rng = random.Random(shape)
    for trial in range(20):
        dimension = rng.randint(1, 3)
        each, x = random_term(rng, shape, dimension), point(rng, dimension)
        loss, fast, at = build_loss((each,), EXACT), build_loss((each,), FLOATS), np.array(x, float)
        value, gradient = loss.value(EXACT.point(x)), loss.gradient(EXACT.point(x))
        assert record_of(loss) == (each,)
        assert width([value, *gradient]) <= (1e-12 if each.concavity else 0)
        assert fast.value(FLOATS.point(x)).item() == pytest.approx(reals.to_float(value), abs=1e-9)
        if each.smoothing:
            assert fast.gradient(FLOATS.point(x)).ravel() == pytest.approx(to_floats(gradient), abs=1e-8)
            steps = 1e-6 * np.hstack([np.eye(dimension), -np.eye(dimension)])
            ahead, behind = fast.value((at[:, None] + steps)[:, None, None, None]).reshape(2, -1)
            assert (ahead - behind) / 2e-6 == pytest.approx(to_floats(gradient), abs=1e-5)
        if trial < 3:
            cost, sag = convex_part(each, v := cp.Variable(dimension))
            least = cp.Problem(cp.Minimize(cost), [v == at]).solve(solver=cp.CLARABEL)
            assert reals.to_float(value) == pytest.approx(least - sag / 2 * at @ at, abs=1e-6)


@each_shape
def test_no_bound_that_is_shown_is_broken_at_any_pair_of_points(shape):
    rng, sampler = random.Random(shape), np.random.default_rng(0)
    for _ in range(12):
        dimension = rng.randint(1, 3)
        each = replace(random_term(rng, shape, dimension), ridge=Fraction(rng.random() < 0.3))
        ball = region(point(rng, dimension), 2) if rng.random() < 0.5 else None
        shown = TermwiseBounds(build_loss((each,), EXACT), ball and build_domain(ball, EXACT))
        x = sampler.normal(size=(dimension, 1, 1, 2, 100)) * sampler.choice([0.3, 1, 5], 100)
        x[..., 1, :50] = x[..., 0, :50] + x[..., 1, :50] / 10
        x = build_domain(ball, FLOATS).project(x) if ball else x
        fast = build_loss((each,), FLOATS)
        values, gradients = fast.value(x)[0, 0], fast.gradient(x)[:, 0, 0]
        step = x[:, 0, 0, 1] - x[:, 0, 0, 0]
        gap, half = values[1] - values[0] - (gradients[:, 0] * step).sum(0), (step**2).sum(0) / 2 + 1e-300
        assert (gap >= reals.to_float(shown.least_curvature) * half - 1e-8).all()
        assert (gap <= reals.to_float(shown.greatest_curvature) * half + 1e-8).all()
        assert np.linalg.norm(gradients, axis=0).max() <= reals.to_float(shown.steepest_slope) + 1e-8
        low, high = to_floats(shown.values)
        assert max(low, reals.to_float(shown.infimum)) - 1e-8 <= values.min() <= values.max() <= high + 1e-8


@each_shape
def test_an_interval_point_gives_an_enclosure_of_every_value(shape):
    rng, blur = random.Random(shape), Fraction(1, 64)
    for _ in range(5):
        loss, x = build_loss((random_term(rng, shape, 2),), EXACT), point(rng, 2)
        box = tuple(each + reals.Interval(arb(-1) / 64, arb(1) / 64) for each in EXACT.point(x))
        corner = EXACT.point([each + rng.choice([-blur, blur]) for each in x])
        truth = middle([loss.value(corner), *loss.gradient(corner)])
        assert encloses([loss.value(box), *loss.gradient(box)], truth, Fraction(1, 10**12))
    assert isinstance(loss.value((reals.UNKNOWN, reals.ONE)), reals.Missing)


@each_shape
def test_the_prox_of_a_mixture_agrees_with_cvxpy(shape):
    rng = random.Random(shape)
    for trial in range(6):
        dimension = 1 + trial % 3
        terms = [random_term(rng, shape, dimension) for _ in range(rng.randint(1, 2))]
        v, ball = cp.Variable(dimension), region(point(rng, dimension), 1) if trial % 2 else None
        costs, sags = zip(*(convex_part(each, v) for each in terms), strict=True)
        x, lam, other = (
            point(rng, dimension),
            1 / (Fraction(sum(sags)).limit_denominator(9) + 1),
            point(rng, dimension),
        )
        cost = sum(costs) + cp.sum_squares(v) / 2 - np.array(x, float) @ v / float(lam)
        kind, atom = ("logistic", cp.logistic) if trial == 2 else ("absolute", cp.abs)
        inside = [cp.norm(v - np.array(ball.center, float)) <= 1] if ball else []
        cp.Problem(cp.Minimize(cost + atom(np.array(other, float) @ v)), inside).solve(solver=cp.CLARABEL)
        problem = ProxProblem((*terms, term(kind, other)), x, lam, ball)
        found = problem.prox(reference=trial == 4)
        assert width(found) < 1e-7
        assert to_floats(found) == pytest.approx(v.value, abs=1e-3)
        assert problem.fast() == pytest.approx(to_floats(found), abs=1e-7)


def test_the_prox_of_an_envelope_is_exact_and_follows_from_that_of_the_planes():
    rng = random.Random(0)
    for _ in range(60):
        dimension = rng.randint(1, 4)
        each, x = (
            replace(random_term(rng, "smooth convex", dimension), scale=Fraction(1)),
            point(rng, dimension),
        )
        far = ProxProblem((replace(each, smoothing=Fraction(0)),), x, 3 * HALF).prox()
        expected = [start + (end - start) * 2 / 3 for start, end in zip(EXACT.point(x), far, strict=True)]
        assert list(ProxProblem((each,), x).prox()) == expected


def test_smoothing_keeps_the_minimisers():
    rng, attained = random.Random(0), 0
    for _ in range(60):
        each = random_term(
            rng, rng.choice(["smooth convex", "floored convex"]), dimension := rng.randint(1, 3)
        )
        smooth, plain = (
            ProxProblem((one,), (0,) * dimension) for one in (each, replace(each, smoothing=Fraction(0)))
        )
        assert smooth.argmin() == plain.argmin()
        if not has_no_minimiser(plain.argmin()):
            attained += 1
            assert smooth.fast_argmin()[0] == pytest.approx(to_floats(plain.argmin()), abs=1e-4)
    assert attained > 20


@pytest.mark.parametrize(
    "keys",
    [{"smoothing": -1}, {"smoothing": 2, "concavity": HALF}, {"limit": 1}, {"concavity": 1, "limit": 0}],
)
def test_keys_out_of_range_are_a_fault(keys):
    assert term_fault(shaped([(1,)], [0], **keys))
