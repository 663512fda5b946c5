"""The exact backend: rationals where they exist, enclosures that shrink, and no guesses."""

import random
import subprocess
import sys
from fractions import Fraction

import mpmath
import numpy as np
import pytest
from flint import arb, ctx, fmpq

from boundcheck import oracle
from boundcheck.kernel import reals
from boundcheck.learning.kinds import KIND_NAMES
from boundcheck.learning.losses import build_loss
from boundcheck.oracle import floats, reference
from boundcheck.oracle.certificate import Sphere
from boundcheck.oracle.polish import polish
from boundcheck.oracle.program import loss_program
from boundcheck.solvers import arrays as ops
from boundcheck.solvers.arrays import EXACT, FLOATS
from tests.oracle.problems import (
    PLANTING_ERROR,
    Problem,
    encloses,
    middle,
    planted,
    random_problem,
    region,
    term,
    width,
)

ONE = EXACT.number(1)
CURVED = ("logistic", "sigmoid")


def program_of(problem):
    program = loss_program(build_loss(problem.terms, EXACT), len(problem.x))
    return program.pulled(reals.rational(1 / problem.lam), tuple(map(reals.rational, problem.x)))


@pytest.mark.parametrize("kind", KIND_NAMES)
def test_cvxpy_is_given_the_right_problem(kind):
    for seed in range(4):
        problem, answer = planted(random.Random(seed), kinds=[kind])
        ball = problem.region
        sphere = ball and Sphere(tuple(map(reals.rational, ball.center)), reals.rational(ball.radius))
        guesses = reference.solve([program_of(problem)] * 2, sphere)
        assert guesses == pytest.approx(np.array([answer] * 2, dtype=float), abs=1e-2)


def test_polishing_reaches_the_exact_point_from_any_guess():
    kinds = [kind for kind in KIND_NAMES if kind not in CURVED]
    for seed in range(150):
        rng = random.Random(seed)
        problem, answer = planted(rng, kinds=kinds, most_terms=10)
        if problem.region is None:
            guess = tuple(fmpq(rng.randint(-3, 3)) for _ in answer)
            assert polish(program_of(problem), guess).point == tuple(map(reals.rational, answer))


@pytest.mark.parametrize("use_reference", [True, False])
def test_each_solver_backs_up_the_other(monkeypatch, use_reference):
    calls = []

    def record(module, name, fails):
        original = getattr(module, name)

        def solver(*arguments):
            calls.append(module)
            return original(*arguments) * (np.nan if fails else 1)

        monkeypatch.setattr(module, name, solver)

    record(reference, "solve", use_reference)
    record(floats, "proximal_point", not use_reference)
    assert list(Problem((term("absolute"),), (3,)).prox(reference=use_reference)) == [2]
    assert calls == ([reference, floats] if use_reference else [floats, reference])


def test_cvxpy_is_not_imported_until_it_is_needed():
    script = (
        "import sys; from boundcheck import oracle; from boundcheck.solvers.arrays import EXACT, FLOATS\n"
        "from boundcheck.learning.losses import build_loss; from boundcheck.kernel.terms import Term\n"
        "for b in EXACT, FLOATS:\n"
        "    f, one = build_loss((Term('logistic'),), b), b.number(1)\n"
        "    oracle.proximal_point([f], [one], b.point([1]), one, None, reference=False)\n"
        "sys.exit('cvxpy' in sys.modules or 'scipy' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


@pytest.mark.parametrize("seed", range(12))
def test_enclosures_are_narrow_at_top_precision(seed):
    problem, answer = planted(random.Random(seed), kinds=[*CURVED, "absolute", "phase"])
    point = problem.prox(precision=2048)
    assert width(point) < Fraction(1, 10**250)
    assert encloses(point, answer, PLANTING_ERROR)


@pytest.mark.parametrize(
    ("problem", "expected"),
    [
        (Problem((term("linear", (1, 0)),), (7, 8), region=region((0, 0), 5)), [3, 4]),
        (Problem((term("logistic"),), (9,), region=region((0,), 1)), [1]),
        (Problem((term("logistic"),), (Fraction(1, 2),)), [0]),
        (Problem((term("logistic"), term("absolute", b=1, scale=2)), (1,)), [1]),
        (Problem((term("absolute"),), (Fraction(10**400),)), [10**400 - 1]),
        (Problem((term("absolute"),), (1 + Fraction(1, 10**400),)), [Fraction(1, 10**400)]),
    ],
)
def test_a_rational_point_is_exact(problem, expected):
    for use_reference in (True, False):
        assert list(problem.prox(reference=use_reference)) == list(map(reals.rational, expected))


def test_terms_that_offset_each_other_on_a_line_are_convex():
    loss = build_loss((term("mcp"), term("huber")), EXACT)
    x = EXACT.array([-150, 50, 101.5, 150]).reshape(1, 1, 1, 1, -1)
    # The sum is abs(v), so this is the soft threshold.
    point = oracle.proximal_point([loss], [ONE], x, EXACT.number(100), None, reference=False)
    assert list(point.ravel()) == [-50, 0, fmpq(3, 2), 50]


def test_an_ill_posed_problem_is_unknown():
    assert Problem((term("cap"),), (0,), lam=Fraction(2)).prox()[0] is reals.UNKNOWN


def test_interval_inputs_give_an_enclosure_of_every_answer():
    def around(value):
        return EXACT.real(reals.enclose(arb(reals.rational(value)) * arb(1, 1e-4)))

    for seed in range(40):
        rng = random.Random(seed)
        problem = random_problem(rng)
        losses, weights, ball = problem.arguments(EXACT)
        x, lam = EXACT.point(problem.x), EXACT.number(problem.lam)
        wide = [[around(1)] * len(losses), np.stack(list(map(around, problem.x))), around(problem.lam)]
        nudge = EXACT.number(1 + Fraction(rng.choice([-99, 99]), 10**6))
        nudged = [[weight * nudge for weight in weights], x * nudge, lam * nudge]
        for which in range(3):
            loose, sharp = [weights, x, lam], [weights, x, lam]
            loose[which], sharp[which] = wide[which], nudged[which]
            with ctx.workprec(128):
                outer, inner = (oracle.proximal_point(losses, *each, ball, False) for each in (loose, sharp))
            assert encloses(outer.ravel(), middle(inner.ravel()), width(inner.ravel()))
            assert width(outer.ravel()) < 0.5


def test_arguments_broadcast_and_missing_values_stay_in_their_rows():
    missing = reals.undefined("division by zero")
    x = np.array([fmpq(3), missing, fmpq(3), fmpq(-5)], dtype=object).reshape(1, 1, 1, 4, 1)
    weight = EXACT.array([0, 2]).reshape(2, 1, 1, 1)
    point = oracle.proximal_point([build_loss((term("absolute"),), EXACT)], [weight], x, ONE, None)
    assert point.shape == (1, 2, 1, 4, 1)
    assert list(point.ravel()) == [3, missing, 3, -5, 1, missing, 1, -3]


BOWL = (term("logistic", (1, 0), -1, 2), term("logistic", (-1, 0), 1))
"""Least where the first coordinate is -1 - log(2)."""
with mpmath.workdps(60):
    BOTTOM = Fraction(str(-1 - mpmath.log(2)))
    CHORD = Fraction(str(mpmath.sqrt(4 - (1 + mpmath.log(2)) ** 2)))

MINIMISERS = {
    "the near end of a flat": ([term("absolute", b=1), term("absolute", b=3)], None, [1]),
    "a flat around zero": ([term("huber", b=-3), term("huber", b=5)], None, [0]),
    "a half plane": ([term("hinge", (-1, -2), -5)], None, [1, 2]),
    "a line": ([term("square", (1, 1), 2)], None, [1, 1]),
    "a corner": ([term("max_affine", [(-1, 0), (0, -1), (0, 0)], [-1, -2, 0])], None, [1, 2]),
    "no loss at all": ([term("linear", (1, 1), scale=0)], region((6, 8), 5), [3, 4]),
    "a flat that the ball cuts": ([term("absolute", (1, 0), 3)], region((0, 6), 5), [3, 2]),
    "a flat that the ball touches": ([term("absolute", (1, 0), 5)], region((0, 6), 5), [5, 6]),
    "a slope in a ball": ([term("linear", (3, 4))], region((0, 0), 5), [-3, -4]),
    "a tail in an interval": ([term("logistic")], region((-90,), 5), [-95]),
    "a tail in a ball": ([term("logistic", (3, 4))], region((0, 0), 1), ["-3/5", "-4/5"]),
    "a curved valley": (BOWL, None, [BOTTOM, 0]),
    "a valley with a wall": ([*BOWL, term("hinge", (-1, -1), -1)], None, [BOTTOM, 1 - BOTTOM]),
    "a valley that the ball cuts": (BOWL, region((0, 3), 2), [BOTTOM, 3 - CHORD]),
    "a concave term under a ridge": ([term("cap", b=1, ridge=1)], None, [0]),
}


@pytest.mark.parametrize("name", MINIMISERS)
def test_the_minimiser_of_least_norm(name):
    terms, ball, expected = MINIMISERS[name]
    problem, expected = Problem(tuple(terms), tuple(expected), region=ball), list(map(Fraction, expected))
    for use_reference in (True, False):
        point, exists = problem.argmin(reference=use_reference, precision=512)
        assert reals.is_true(exists)
        assert encloses(point, expected, Fraction(1, 10**55))
        assert width(point) < 1e-60 if any(each.kind in CURVED for each in terms) else width(point) == 0
    if "tail in an interval" not in name:
        point, exists = problem.argmin(FLOATS)
        assert exists == 1
        assert point == pytest.approx(ops.to_float(EXACT.point(expected)).ravel(), abs=1e-4)


@pytest.mark.parametrize(
    "terms",
    [
        [term("linear")],
        [term("logistic")],
        [term("logistic", (-1,)), term("linear"), term("hinge", b=4)],
        [term("logistic", (1, 1)), term("square", (1, -1))],
        [term("max_affine", [(1, 0), (1, 1)], [0, 0])],
    ],
)
def test_a_loss_without_a_minimiser(terms):
    problem = Problem(tuple(terms), terms[0].a[0])
    assert reals.is_false(problem.argmin(reference=True)[1])
    assert problem.argmin(FLOATS)[1] == 0
