"""Confidence intervals cover the exact values, and are narrow enough to say something."""

from fractions import Fraction

import pytest

from boundcheck import Claim
from boundcheck.kernel.judge import estimate
from boundcheck.solvers.oracles import oracles
from boundcheck.solvers.sampling import Looks, sampler_for
from tests.judging import ends, judged

MILLION = 10**6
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
