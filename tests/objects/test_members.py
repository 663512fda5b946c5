"""What the strategies draw is in its class by the class's own definition, tried on floats at many points."""

from fractions import Fraction

import numpy as np
import pytest

from boundcheck import Claim, InputError, check, strategies
from boundcheck.kernel.losses import build_loss
from boundcheck.search.fresh import generate
from boundcheck.solvers.arrays import FLOATS
from boundcheck.solvers.maps import float_operator

POINTS = 4000


def drawn(claim, count=25):
    return [claim.read_case(table) for table in generate(strategies.cases(claim), count, seed=0)]


def pairs(dimension):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(dimension, 1, 1, 1, POINTS)) * np.geomspace(0.01, 10, POINTS)
    return x, x + rng.normal(size=x.shape) * rng.choice([0.001, 0.1, 3], POINTS)


def norm(points):
    return np.linalg.norm(points, axis=0)


def at_most(left, right):
    return bool((left <= right + 1e-7 * (np.abs(right) + 1e-3))[np.isfinite(left + right)].all())


def losses_of(words, count=25):
    for case in drawn(Claim("0 <= 1 + f(0)^2", setting="function", losses=words), count):
        numbers = {name: float(value) for name, value in case.items() if isinstance(value, Fraction)}
        yield build_loss(case["f"], FLOATS), numbers, *pairs(case["d"])


def test_pl_losses_are_pl_and_some_are_not_convex():
    bends_down = False
    for loss, numbers, x, y in losses_of(["pl"], 60):
        assert at_most(2 * numbers["mu"] * (loss.value(x) - loss.value(x).min()), norm(loss.gradient(x)) ** 2)
        bends_down |= ((loss.gradient(x) - loss.gradient(y)) * (x - y)).sum(0).min() < -1e-6
    assert bends_down


def test_holder_losses_are_holder_and_some_are_powers():
    kinds = set()
    for loss, numbers, x, y in losses_of(["holder_smooth"]):
        assert at_most(
            norm(loss.gradient(x) - loss.gradient(y)), numbers["H"] * norm(x - y) ** numbers["alpha"]
        )
        kinds |= {term.kind for term in loss.terms}
    assert "power" in kinds


@np.errstate(all="ignore")
def test_l0_l1_losses_obey_the_integrated_bound_and_some_are_exponentials():
    kinds = set()
    for loss, numbers, x, y in losses_of(["l0_l1_smooth"], 40):
        growth = np.expm1(numbers["L1"] * norm(x - y)) / numbers["L1"]
        local = numbers["L0"] + numbers["L1"] * norm(loss.gradient(x))
        assert at_most(norm(loss.gradient(x) - loss.gradient(y)), local * growth)
        kinds |= {term.kind for term in loss.terms}
    assert "exp" in kinds


def test_a_risk_is_convex_with_bounded_variance():
    claim = Claim("0 <= 1 + F_S(0)^2", setting="dataset", risk=["convex", "bounded_variance"])
    for case in drawn(claim):
        (x, y), losses = pairs(case["d"]), [build_loss(terms, FLOATS) for terms in case["Z"]]
        at_x, at_y = (np.array([loss.gradient(each) for loss in losses]) for each in (x, y))
        mean, other = (np.average(each, axis=0, weights=case["counts"]) for each in (at_x, at_y))
        assert at_most(-((mean - other) * (x - y)).sum(0), 0 * x[0])
        is_tame = norm(mean) < 1e5
        variance = np.average(((at_x - mean) ** 2).sum(1), axis=0, weights=case["counts"])
        assert at_most(variance[is_tame], np.array(float(case["sigma"]) ** 2))


def test_some_convex_risks_have_a_loss_that_is_not():
    def bends_down(terms):
        loss, (x, y) = build_loss(terms, FLOATS), pairs(terms[0].dimension)
        return ((loss.gradient(x) - loss.gradient(y)) * (x - y)).sum(0).min() < -1e-6

    cases = drawn(Claim("0 <= 1 + F_S(0)^2", setting="dataset", risk=["convex"]), 60)
    with np.errstate(all="ignore"):
        assert any(
            count and bends_down(z)
            for case in cases
            for z, count in zip(case["Z"], case["counts"], strict=True)
        )


@pytest.mark.parametrize(
    "words", [["monotone", "nonexpansive"], ["cocoercive"], ["strongly_monotone", "lipschitz"], ["lipschitz"]]
)
def test_operators_obey_their_words(words):
    claim = Claim("0 <= norm(A(0))", vars={"A": {"type": "operator", "is": words}})
    cases = drawn(claim, 60)
    assert {len(case["A"].gradient) for case in cases} == {0, 1, 2}
    for case in cases:
        (x, y), parts = pairs(case["d"]), float_operator(claim.spec.variables["A"], case["A"])
        change = sum(weight * (part.gradient(x) - part.gradient(y)) for part, weight in parts)
        inner, run, rise = (change * (x - y)).sum(0), norm(x - y), norm(change)
        sides = {
            "monotone": (0 * inner, inner),
            "nonexpansive": (rise, run),
            "strongly_monotone": (float(case.get("m", 0)) * run**2, inner),
            "lipschitz": (rise, float(case.get("L", 0)) * run),
            "cocoercive": (float(case.get("c", 0)) * rise**2, inner),
        }
        assert all(at_most(*sides[word]) for word in words)


def test_sets_are_no_wider_than_their_word():
    claim = Claim("norm(lmo(C, 1)) >= 0", vars={"C": {"type": "set", "is": ["diameter(1/2)"]}})
    hulls = [
        np.vectorize(lambda each: float(Fraction(str(each))))(table["hull"])
        for table in generate(strategies.sets(claim), 15, 0)
    ]
    assert max(np.linalg.norm(hull[:, None] - hull, axis=-1).max() for hull in hulls) == pytest.approx(0.5)
    with pytest.raises(InputError, match="declares no operator"):
        strategies.operators(claim)


def test_a_convex_domain_is_drawn_as_balls_and_as_hulls():
    claim = Claim("norm(x) <= max_norm(W)", domain="convex", vars={"x": "point"})
    shapes = {frozenset(table) for table in generate(strategies.sets(claim), 30, 0)}
    assert shapes == {frozenset({"hull"}), frozenset({"center", "radius"})}


@pytest.mark.parametrize("assume", [[], ["x + 1 in W"], ["diameter(W) <= 10"]])
def test_a_ball_is_an_example_of_a_convex_domain(assume):
    claim = Claim(
        "dot(lmo(W, x), x) + project(100 * x)[0] < 6",
        domain="convex",
        assume=assume,
        vars={"x": "point"},
        example=[{"x": [1, 0], "W": {"center": [3, 0], "radius": 5}}],
    )
    result = check(claim, effort="quick")
    assert (result.verdict, result.examples[0].lhs) == ("refuted", ("6", "6"))
