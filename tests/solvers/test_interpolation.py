"""Tables taken from known members, and tables at the edge of the conditions, are met by the interpolant."""

from fractions import Fraction
from itertools import product

import numpy as np
import pytest
from flint import ctx

from boundcheck.kernel import reals
from boundcheck.kernel.arithmetic import EXACT
from boundcheck.kernel.bounds import TermwiseBounds
from boundcheck.kernel.classes import CLASSES, Triple
from boundcheck.kernel.losses import build_domain, build_loss
from boundcheck.kernel.terms import term_fault
from boundcheck.solvers.interpolation import conditions, interpolant
from tests.kernel.inequalities import slacks
from tests.kernel.prox_problems import ProxProblem, region, to_floats

CONSTANTS = {
    "strongly_convex": Fraction(1, 4),
    "weakly_convex": Fraction(1, 2),
    "smooth": Fraction(3),
    "lipschitz": Fraction(3, 2),
    "bounded": Fraction(3),
}
MIXES = [
    "convex",
    "convex lipschitz nonnegative",
    "convex smooth lipschitz nonnegative",
    "strongly_convex smooth",
    "strongly_convex lipschitz",
    "weakly_convex",
    "weakly_convex lipschitz",
    "weakly_convex lipschitz nonnegative",
    "weakly_convex smooth bounded",
    "smooth",
    "smooth nonnegative",
    "smooth lipschitz",
    "smooth lipschitz bounded",
    "lipschitz",
]


def least_slack(constants, triples, ball):
    found, numbers = [], {word: float(constant or 0) for word, constant in constants.items()}
    for pair in product(triples, repeat=2):
        found += [
            each for each in slacks(numbers, *pair, np.subtract, np.dot) if pair[0] is not pair[1] or each
        ]
        extra = conditions(constants, *pair, np.subtract, np.dot, ball and (np.zeros(2), float(ball.radius)))
        found += [each.slack - max(each.excess or 0, 0) ** 2 for each in extra]
    return min(found, default=1)


def crowded_table(constants, ball, rng):
    """Each new value is pushed down until a condition is nearly tight."""
    triples = []
    for _ in range(150):
        x, gradient, value = rng.uniform(-2, 2, 2), rng.normal(size=2), rng.uniform(0, 3)
        if len(triples) < 4 and least_slack(constants, [*triples, Triple(x, gradient, value)], ball) > 1e-4:
            for drop in 2.0 ** np.arange(2, -10, -1):
                value -= (
                    drop
                    * (least_slack(constants, [*triples, Triple(x, gradient, value - drop)], ball) > 1e-4)
                    * bool(triples)
                )
            triples.append(Triple(x, gradient, value))
    return triples


@pytest.mark.parametrize("words", MIXES)
@pytest.mark.parametrize("seed", range(2))
def test_the_interpolant_is_in_its_classes_and_meets_its_table(words, seed):
    constants = {word: CONSTANTS.get(word) for word in words.split()}
    ball = region((0, 0), 3) if words == "strongly_convex lipschitz" else None
    triples = crowded_table(constants, ball, np.random.default_rng(seed))
    assert len(triples) > 1
    for digits in (0, 1, 8):
        (made,) = interpolant(triples, constants, digits, ball=ball)
        assert term_fault(made) is None
        shown = TermwiseBounds(loss := build_loss((made,), EXACT), ball and build_domain(ball, EXACT))
        for word, constant in constants.items():
            assert reals.is_true(CLASSES[word].admits(shown, EXACT))
            if constant:
                best, sign = CLASSES[word].tightest(shown, EXACT), -1 if CLASSES[word].is_lower_bound else 1
                assert reals.is_true(reals.less_equal(sign * best, sign * EXACT.number(constant)))
    for triple in triples:
        with ctx.workprec(128):
            found = [loss.value(x := EXACT.point(triple.x)), *loss.gradient(x)]
        assert to_floats(found) == pytest.approx([triple.value, *triple.gradient], abs=1e-6)


@pytest.mark.parametrize("words", ["weakly_convex lipschitz", "smooth lipschitz nonnegative"])
def test_the_conditions_exclude_no_member(words):
    """1 + cos(x[0]) / 2 + 1.4 * sqrt(1 + x[1]^2) is a member, and often nearly as steep as it may be."""
    points = np.random.default_rng(0).normal(size=(25, 2)) * 4
    triples = [
        Triple(
            x,
            np.array([-np.sin(x[0]) / 2, 1.4 * x[1] / np.hypot(1, x[1])]),
            1 + np.cos(x[0]) / 2 + 1.4 * np.hypot(1, x[1]),
        )
        for x in points
    ]
    assert least_slack({word: CONSTANTS.get(word) for word in words.split()}, triples, None) >= 0


@pytest.mark.parametrize("words", ["convex", "convex smooth lipschitz"])
def test_the_named_triple_is_the_minimiser_of_least_norm(words):
    bottom, triples = np.array([1.0, 2.0]), []
    for offset in np.array([[0.0, 0], [-1, 0], [0, -1], [0.5, 0.5]]):
        triples.append(Triple(bottom + offset, offset, offset @ offset / 2))
    terms = interpolant(triples, {word: CONSTANTS.get(word) for word in words.split()}, 3, minimiser=0)
    assert list(to_floats(ProxProblem(terms, (0, 0)).argmin())) == [1, 2]
    values = [build_loss(terms, EXACT).value(EXACT.point(each.x)) for each in triples]
    assert to_floats(values) == pytest.approx([each.value for each in triples], abs=1e-3)


def test_a_strongly_convex_interpolant_is_lifted_to_be_nonnegative():
    # The one piece is x^2 / 8 + x, whose minimum is -2.
    table = [Triple(np.zeros(1), np.ones(1), 0.0)]
    assert interpolant(table, {"strongly_convex": Fraction(1, 4), "nonnegative": None}, 2)[0].offset == 2
