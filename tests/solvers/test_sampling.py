"""Confidence intervals cover the exact values, and are narrow enough to say something."""

import math
import os
from fractions import Fraction

import pytest

from boundcheck import Claim
from boundcheck.kernel import reals
from boundcheck.kernel.judge import estimate
from boundcheck.solvers.oracles import oracles
from boundcheck.solvers.sampling import Looks, sampler_for
from tests.judging import ends, judged

MILLION = 10**6
SEEDS = 5 * int(os.environ.get("BOUNDCHECK_TEST_ROUNDS", "1"))
Z = [{"kind": "square", "b": 0}, {"kind": "huber", "b": 3}, {"kind": "square", "b": -2}]
STEPS = {"Z": Z, "eta": ["1/2", "1/4", "1/2"]}
DROPOUT = {"step": ["w = w - eta[t] * (bernoulli(1e-6) + bernoulli(1e-6)) * grad(f, w)"]}
NOISY = {"init": ["k = 0"], "step": ["k = k + 1", "w = w - eta[t] * grad(f, w) + normal()"]}
RARE_PAIR = {"counts": [MILLION - 1, 1, 0], "counts2": [MILLION - 1, 0, 1]}
SMALL_PAIR = {"counts": [2, 1, 0], "counts2": [1, 1, 1]}


def sampled(claim, seed=0, levels=3, error_rate=1e-6):
    (case,) = claim.examples
    problem = claim.problem_of(case)
    return estimate(problem, case, oracles(), sampler_for(problem, case, seed, Looks(error_rate), {}), levels)


@pytest.mark.parametrize(
    ("text", "example", "fields"),
    [
        ("E(norm(w - w2))", RARE_PAIR, {"setting": "neighbors"}),
        ("Pr(hit)", RARE_PAIR, {"setting": "neighbors", "sampling": "shuffle", "batch": 2}),
        ("E(norm(w - w2), given=hit)", RARE_PAIR, {"setting": "neighbors"}),
        ("E(norm(w - w2))", SMALL_PAIR, {"setting": "neighbors", "sampling": "shuffle", "batch": 2}),
        ("E(F_S(path[random_t]))", SMALL_PAIR, {"setting": "neighbors", "batch": 2}),
        ("E(norm(w))", {"counts": [MILLION - 1, 1, 0]}, {"setting": "dataset"}),
        ("E(norm(w))", {"counts": [0, 1, 1]}, {"setting": "dataset", "algorithm": DROPOUT}),
        ("E(F(w) - F_S(w))", {"probs": [0, "1/2", "1/2"], "n": 2}, {"setting": "population"}),
        ("E(norm(w))", {"probs": [0.999999, 0.000001, 0], "n": 50}, {"setting": "population"}),
        ("E(0 * w[0] + E(F_S(w)))", {"counts": [1, 1, 1]}, {"setting": "dataset"}),
        ("E(F_S(w) - E(F_S(w)) + 3)", {"counts": [1, 1, 1]}, {"setting": "dataset"}),
        ("worst_pair(E(norm(w - w2)))", {"probs": [0, "1/2", "1/2"], "n": 2}, {"setting": "population"}),
        ("mean_pair(E(norm(w - w2)))", {"probs": [0, "1/2", "1/2"], "n": 2}, {"setting": "population"}),
    ],
)
def test_the_interval_covers_the_enumerated_value(text, example, fields):
    claim = Claim(f"{text} <= inf", example=[STEPS | example], **{"algorithm": "sgd", **fields})
    exact, _ = ends(judged(claim, claim.examples[0]).lhs)
    for seed in range(3):
        found = sampled(claim, seed)
        low, high = ends(found.lhs)
        assert found.evidence == "statistical"
        assert low <= exact <= high
        assert high - low < 2 * exact


def noisy(claim):
    return sampled(
        Claim(claim, example=[{"f": Z[0], "eta": ["1/2"] * 3}], setting="function", algorithm=NOISY)
    )


def test_gaussian_noise_has_its_variance():
    low, high = ends(noisy("E(w[0]^2) <= inf").lhs)
    assert low <= Fraction(21, 16) <= high < low + 1


@pytest.mark.parametrize(
    ("claim", "status"),
    [
        ("E(w[0]^2) <= 1", "suspect"),
        ("E(w[0]^2) <= 21 / 16", "undecided"),
        ("E(w[0]^2) <= 2 * k[T] / len(path)", "holds"),
        ("Pr(w[0] > 9) <= 0", "suspect"),
        ("Pr(w[0] > 900) <= 0", "undecided"),
        ("E(w[0], given=w[0] > 4.6) <= 4.6", "undecided"),
        ("worst(w[0]) <= 100", "undecided"),
        ("worst(w[0]) <= 1", "suspect"),
        ("E(sqrt(w[0])) <= 9", "undefined"),
        ("E(exp(exp(9 * w[0])) - exp(exp(9 * w[0]))) <= 9", "undecided"),
    ],
)
def test_samples_never_refute_and_never_vouch_for_what_they_did_not_see(claim, status):
    assert noisy(claim).status == status


def walk(step, formula, steps=1, dimension=1):
    example = {"f": {"kind": "linear", "a": [1] * dimension}, "eta": [1] * steps}
    return Claim(formula, example=[example], setting="function", algorithm={"step": [step]})


def covers(side, value):
    """A side that is unknown claims nothing."""
    return side is reals.UNKNOWN or not any(
        reals.is_true(reals.less(*order)) for order in ((side, value), (value, side))
    )


GAUSSIAN, COIN = "w = w + normal()", "w = w + bernoulli(1 / 2)"
# Step, formula, T, d, the value in closed form, and whether the tail is light.
KNOWN_MEANS = [
    (GAUSSIAN, "E(w[0]^2)", 2, 1, 2, True),
    (GAUSSIAN, "E(abs(w[0]))", 1, 1, math.sqrt(2 / math.pi), True),
    (GAUSSIAN, "E(norm(w)^2)", 2, 5, 10, True),
    (GAUSSIAN, "E(w[0], given=w[0] > 0)", 1, 1, math.sqrt(2 / math.pi), True),
    (GAUSSIAN, "Pr(w[0] > 1)", 1, 1, math.erfc(1 / math.sqrt(2)) / 2, True),
    (GAUSSIAN, "Pr(w[0] > 7)", 1, 1, math.erfc(7 / math.sqrt(2)) / 2, False),
    (GAUSSIAN, "Pr(w[0] > 6)", 1, 30, math.erfc(6 / math.sqrt(2)) / 2, False),
    (GAUSSIAN, "E(exp(6 * w[0]))", 1, 1, math.exp(18), False),
    (GAUSSIAN, "E(exp(w[0]))", 25, 1, math.exp(12.5), False),
    (GAUSSIAN, "E(exp(0.49 * w[0]^2))", 1, 1, math.sqrt(50), False),
    (GAUSSIAN, "E(w[0]^2 + 1e20 * (w[0] > 7))", 1, 10, 1 + 1e20 * math.erfc(7 / math.sqrt(2)) / 2, False),
    (COIN, "E(w[0]^2)", 40, 1, 410, True),
    (COIN, "Pr(w[0] == 40)", 40, 1, 2.0**-40, False),
    (COIN, "E(3^w[0])", 40, 1, 2.0**40, False),
    (COIN, "E(w[0] + 1e15 * (w[0] == 40))", 40, 1, 20 + 1e15 * 2.0**-40, False),
    ("w = w + 1e9 * bernoulli(1e-9)", "E(w[0])", 3, 1, 3, False),
]


@pytest.mark.parametrize(("step", "text", "steps", "dimension", "mean", "is_light"), KNOWN_MEANS)
def test_the_interval_covers_a_known_mean_on_every_seed(step, text, steps, dimension, mean, is_light):
    claim = walk(step, f"{text} <= {1.5 * mean}", steps, dimension)
    for seed in range(SEEDS):
        # Far above the error rate in use, so that an interval that is too short shows on few seeds.
        found = sampled(claim, seed, levels=1, error_rate=1e-3)
        assert covers(found.lhs, reals.rational(mean))
        assert found.status == "holds" or not is_light


@pytest.mark.parametrize(
    ("step", "formula", "steps"),
    [
        (GAUSSIAN, "Pr(w[0] > 200) <= 0", 1),
        (GAUSSIAN, "E(max(w[0] - 200, 0)) <= 0", 1),
        (GAUSSIAN, "E(1 / abs(w[0])) <= 1e6", 1),
        (GAUSSIAN, "E(exp(w[0]^2 / 2)) <= 1e6", 1),
        (GAUSSIAN, "E(exp(w[0])) <= exp(49)", 100),
        (COIN, "Pr(all(path[t][0] == t // 2 for t in range(T))) <= 0", 40),
    ],
)
def test_a_false_claim_that_rests_on_a_far_tail_never_holds(step, formula, steps):
    statuses = {sampled(walk(step, formula, steps), seed, levels=1).status for seed in range(SEEDS)}
    assert statuses <= {"undecided", "suspect"}


# A coin's mean is 1/2 in each coordinate, and each of these turns, or jumps, at a mean inside its interval.
@pytest.mark.parametrize(
    ("text", "has_ends"),
    [
        ("E(abs(E(w[0]) - 1/2) + w[0] / 1000)", True),
        ("E(w[0] * (E(w[0]) - 1/2)^2)", True),
        ("E(w[0] * exp(-1000 * (E(w[0]) - 1/2)^2))", True),
        ("E(w[0] * norm(E(w) - 1/2))", True),
        ("E(w[0] * dot(E(w) - 1/2, 1/2 - E(w)))", True),
        ("E(w[0] * (E(w)[0] - E(w)[1]))", True),
        ("E(w[0] * min(E(w[0]), 1 - E(w[0])))", True),
        ("E(w[0] * sum(c * E(w[0] + c) for c in [1, 2, 3, -1, -2, -3]))", True),
        ("E(w[0] * (0.499 < E(w[0]) < 0.501))", True),
        ("E(w[0] if abs(E(w[0]) - 1/2) < 0.001 else 0)", True),
        ("E(sum(x * x * w[0] for x in [E(w[0]) - 1/2]))", True),
        ("E(w[0] / (abs(E(w[0]) - 1/2) + 0.01))", True),
        ("E(abs(w[0] - E(w[0])))", True),
        ("E(w[1], given=w[0] > E(w[0]))", True),
        ("Var(w[0])", True),
        ("Var(w[1], given=w[0] == 1)", True),
        ("Var(w)", True),
        ("Var(w[0] * abs(E(w[1]) - 1/2))", True),
        ("E(w[0] * (E(w[0]) == 1/2))", False),
        ("E(w[0] * prod([E(w[0]) - 1/2, 1/2 - E(w[0]) * 1, 1]))", False),
        ("E(w[0] * (-1)^floor(2 * E(w[0]) + (E(w[0]) > 0.501)))", False),
        ("E(w[0] * f(E(w) - 1/2))", False),
        ("E(w[0] * [0, 1, 0][(E(w[0]) > 0.499) + (E(w[0]) > 0.501)])", False),
        ("E(sum(w[0] for i in range(2) if abs(E(w[0]) - 1/2) < 0.001))", False),
        ("E(w[0], given=w[0] == 1 or abs(E(w[0]) - 1/2) < 0.001)", False),
    ],
)
def test_an_inner_expectation_counts_with_its_whole_interval(text, has_ends):
    example = {"f": {"kind": "absolute", "a": [1, 1]}, "eta": [1]}
    claim = Claim(f"{text} <= inf", example=[example], setting="function", algorithm={"step": [COIN]})
    exact = judged(claim, claim.examples[0]).lhs
    for seed in range(2):
        found = sampled(claim, seed, levels=1).lhs
        assert covers(found, exact)
        assert not has_ends or all(abs(end) < 100 for end in ends(found))


TERMS = [{"kind": "absolute", "b": b, "offset": -1} for b in range(4)]
OBJECTS = {
    "gs": ({"type": "function", "is": ["convex"], "length": [2, 2]}, [TERMS[:2], TERMS[2:]]),
    "As": (
        {"type": "operator", "is": ["monotone"], "length": 2},
        [{"matrix": [[2]], "gradient": TERMS[1], "factor": 3}, {"points": [[0], [1]], "values": [[1], [4]]}],
    ),
    "Cs": ({"type": "set", "length": 2}, [{"hull": [[2], [3]]}, {"hull": [[-1], ["1/2"]]}]),
}


@pytest.mark.parametrize(
    "text",
    [
        "sum(E(g(w)) for g in gs[1])",
        "sum(E(prox(g + ridge(1) - gs[1][0], w + 2, 1)[0]) for g in gs[1][:1])",
        "sum(E(g(w)) for g in [ridge(2) + linear(3) + 1, 2 * f])",
        "sum(E(g(w)) for g in [-f - 1])",
        "E(sum(g(w) for g in [-f - 1]))",
        "E(gs[1][1](w + 3))",
        "sum(E(A(w)[0]) for A in As)",
        "sum(E(project(w, onto=C)[0]) for C in Cs)",
    ],
)
def test_the_interval_covers_a_value_of_declared_functions_operators_or_sets(text):
    used = {name: each for name, each in OBJECTS.items() if name in text}
    example = {"f": Z[0], "eta": [1], **{name: value for name, (_, value) in used.items()}}
    fields = {"vars": {name: declared for name, (declared, _) in used.items()}, "algorithm": {"step": [COIN]}}
    claim = Claim(f"{text} <= inf", example=[example], setting="function", **fields)
    exact, _ = ends(judged(claim, claim.examples[0]).lhs)
    low, high = ends(sampled(claim, levels=1).lhs)
    assert low <= exact <= high < low + 1
