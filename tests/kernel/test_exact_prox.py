"""The kernel's prox: rationals where they exist, enclosures that shrink, and no guesses."""

import random
import subprocess
import sys
from fractions import Fraction

import mpmath
import numpy as np
import pytest
from flint import arb, ctx, fmpq

from boundcheck.kernel import reals
from boundcheck.kernel.arithmetic import EXACT
from boundcheck.kernel.kinds import KIND_NAMES
from boundcheck.kernel.losses import build_loss
from boundcheck.kernel.prox import answers, free_guesses, proximal_point
from boundcheck.kernel.prox.enclosure import Sphere
from boundcheck.kernel.prox.polish import polish
from boundcheck.kernel.prox.program import UncertifiedError, loss_program
from boundcheck.solvers.prox import floats, guesser, reference
from tests.kernel.prox_problems import (
    PLANTING_ERROR,
    ProxProblem,
    encloses,
    has_no_minimiser,
    middle,
    planted,
    random_problem,
    region,
    term,
    to_floats,
    width,
)

ONE = EXACT.number(1)
CURVED = ("logistic", "sigmoid", "exp")


def program_of(problem):
    program = loss_program(build_loss(problem.terms, EXACT), len(problem.x))
    return program.pulled(reals.rational(1 / problem.lam), tuple(map(reals.rational, problem.x)))


@pytest.mark.parametrize("kind", KIND_NAMES)
def test_cvxpy_is_given_the_right_problem(kind):
    for seed in range(4):
        problem, answer = planted(random.Random(seed), kinds=[kind])
        ball = problem.region
        sphere = ball and Sphere(tuple(map(reals.rational, ball.center)), reals.rational(ball.radius))
        guess = reference.solve(program_of(problem), sphere)
        assert guess == pytest.approx(np.array(answer, dtype=float), abs=1e-2)


def test_polishing_reaches_the_exact_point_from_any_guess():
    kinds = [kind for kind in KIND_NAMES if kind not in CURVED]
    for seed in range(150):
        rng = random.Random(seed)
        problem, answer = planted(rng, kinds=kinds, most_terms=10)
        if problem.region is None:
            guess = tuple(fmpq(rng.randint(-3, 3)) for _ in answer)
            assert polish(program_of(problem), guess).point == tuple(map(reals.rational, answer))


@pytest.mark.parametrize(
    ("use_reference", "order"),
    [(True, ["cvxpy", 3, 0, "numpy", 2]), (False, [3, 0, "numpy", 2, "cvxpy"])],
)
def test_each_guess_backs_up_the_one_before(monkeypatch, use_reference, order):
    seen, by_numpy = [], floats.proximal_point

    def refuse(program, sphere, guess, *_):
        seen.append(guess[0])
        raise UncertifiedError

    monkeypatch.setattr(answers, "enclose_minimiser", refuse)
    monkeypatch.setattr(reference, "solve", lambda *_: seen.append("cvxpy") or np.full(1, np.nan))
    monkeypatch.setattr(floats, "proximal_point", lambda *given: seen.append("numpy") or by_numpy(*given))
    assert ProxProblem((term("absolute"),), (3,)).prox(reference=use_reference) == (reals.UNKNOWN,)
    assert seen == order


def test_cvxpy_is_not_imported_until_it_is_needed():
    script = (
        "import sys; from boundcheck.kernel import prox; from boundcheck.kernel.arithmetic import EXACT\n"
        "from boundcheck.kernel.losses import build_loss; from boundcheck.kernel.terms import Term\n"
        "assert 'numpy' not in sys.modules\n"
        "from boundcheck.solvers import prox as solver; from boundcheck.solvers.arrays import FLOATS\n"
        "f, one = build_loss((Term('logistic'),), EXACT), EXACT.number(1)\n"
        "prox.proximal_point([(f, one)], (one,), one, None, solver.guesser(reference=False))\n"
        "f, one = build_loss((Term('logistic'),), FLOATS), FLOATS.number(1)\n"
        "solver.proximal_point([f], [one], one[None], one, None)\n"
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
        (ProxProblem((term("linear", (1, 0)),), (7, 8), region=region((0, 0), 5)), [3, 4]),
        (ProxProblem((term("logistic"),), (9,), region=region((0,), 1)), [1]),
        (ProxProblem((term("logistic"),), (Fraction(1, 2),)), [0]),
        (ProxProblem((term("logistic"), term("absolute", b=1, scale=2)), (1,)), [1]),
        (ProxProblem((term("absolute"),), (Fraction(10**400),)), [10**400 - 1]),
        (ProxProblem((term("absolute"),), (1 + Fraction(1, 10**400),)), [Fraction(1, 10**400)]),
    ],
)
def test_a_rational_point_is_exact(problem, expected):
    for use_reference in (True, False):
        assert list(problem.prox(reference=use_reference)) == list(map(reals.rational, expected))


@pytest.mark.parametrize("x", [-(10**6), -3, 0, 1, 40, 400, 800, 10**6])
def test_the_prox_of_exp_is_given_by_lamberts_function(x):
    with mpmath.workdps(80):
        answer = Fraction(mpmath.nstr(x - mpmath.lambertw(mpmath.exp(x)), 70))
    for problem in (
        ProxProblem((term("exp"),), (x,)),
        ProxProblem((term("exp", (1, 0)), term("absolute", (0, 1))), (x, 0)),
    ):
        for use_reference in (True, False):
            point = problem.prox(reference=use_reference)
            assert encloses(point[:1], [answer], Fraction(1, 10**60))
            assert width(point) < 1e-30
        if len(problem.x) == 1 or x < 700:
            assert problem.fast()[0] == pytest.approx(float(answer), abs=1e-9)


def test_terms_that_offset_each_other_on_a_line_are_convex():
    loss = build_loss((term("mcp"), term("huber")), EXACT)
    starts = [EXACT.point([x]) for x in (-150, 50, 101.5, 150)]
    # The sum is abs(v), so this is the soft threshold.
    points = [proximal_point([(loss, ONE)], x, fmpq(100), None, free_guesses)[0] for x in starts]
    assert points == [-50, 0, fmpq(3, 2), 50]


def test_an_ill_posed_problem_is_unknown():
    assert ProxProblem((term("cap"),), (0,), lam=Fraction(2)).prox()[0] is reals.UNKNOWN


def test_interval_inputs_give_an_enclosure_of_every_answer():
    def around(value):
        return reals.enclose(arb(reals.rational(value)) * arb(1, 1e-4))

    for seed in range(40):
        rng = random.Random(seed)
        problem = random_problem(rng)
        losses, weights, ball = problem.arguments(EXACT)
        x, lam = EXACT.point(problem.x), EXACT.number(problem.lam)
        wide = [[around(1)] * len(losses), tuple(map(around, problem.x)), around(problem.lam)]
        nudge = EXACT.number(1 + Fraction(rng.choice([-99, 99]), 10**6))
        nudged = [[weight * nudge for weight in weights], EXACT.times(nudge, x), lam * nudge]
        for which in range(3):
            loose, sharp = [weights, x, lam], [weights, x, lam]
            loose[which], sharp[which] = wide[which], nudged[which]
            with ctx.workprec(128):
                outer, inner = (
                    proximal_point([*zip(losses, shares, strict=True)], *rest, ball, guesser(False))
                    for shares, *rest in (loose, sharp)
                )
            assert encloses(outer, middle(inner), width(inner))
            assert width(outer) < 0.5


def test_a_missing_input_gives_a_missing_point():
    missing, loss = reals.undefined("division by zero"), build_loss((term("absolute"),), EXACT)
    for weight, x, lam in [(missing, ONE, ONE), (ONE, missing, ONE), (ONE, ONE, missing)]:
        assert proximal_point([(loss, weight)], (x,), lam, None, free_guesses) == (missing,)


def test_a_weight_may_be_zero_but_not_negative():
    loss = build_loss((term("absolute"),), EXACT)
    points = [
        proximal_point([(loss, fmpq(each))], (fmpq(-5),), ONE, None, free_guesses) for each in (0, 2, -1)
    ]
    assert points == [(-5,), (-3,), (reals.UNKNOWN,)]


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
    "an exponential against a slope": ([term("exp", b=-1, scale=2), term("linear", (-1,))], None, [BOTTOM]),
    "two exponentials": ([term("exp", (1, 0), -1, 4), term("exp", (-1, 0), 1)], None, [BOTTOM, 0]),
    "an exponential in a ball": ([term("exp", (3, 4))], region((0, 0), 1), ["-3/5", "-4/5"]),
    "a concave term under a ridge": ([term("cap", b=1, ridge=1)], None, [0]),
}


@pytest.mark.parametrize("name", MINIMISERS)
def test_the_minimiser_of_least_norm(name):
    terms, ball, expected = MINIMISERS[name]
    problem, expected = ProxProblem(tuple(terms), tuple(expected), region=ball), list(map(Fraction, expected))
    for use_reference in (True, False):
        point = problem.argmin(reference=use_reference, precision=512)
        assert encloses(point, expected, Fraction(1, 10**55))
        assert width(point) < 1e-60 if any(each.kind in CURVED for each in terms) else width(point) == 0
    if "tail in an interval" not in name:
        point, exists = problem.fast_argmin()
        assert exists == 1
        assert point == pytest.approx(to_floats(EXACT.point(expected)), abs=1e-4)


@pytest.mark.parametrize(
    "terms",
    [
        [term("linear")],
        [term("logistic")],
        [term("exp")],
        [term("exp", (1, 1)), term("linear", (1, 0))],
        [term("logistic", (-1,)), term("linear"), term("hinge", b=4)],
        [term("logistic", (1, 1)), term("square", (1, -1))],
        [term("max_affine", [(1, 0), (1, 1)], [0, 0])],
    ],
)
def test_a_loss_without_a_minimiser(terms):
    problem = ProxProblem(tuple(terms), terms[0].a[0])
    assert has_no_minimiser(problem.argmin(reference=True))
    assert problem.fast_argmin()[1] == 0
