"""Merging equal states on floats changes no expectation, and keeps long runs short."""

import math
from fractions import Fraction

import numpy as np
import pytest

import boundcheck
from boundcheck.search.examiner import Examiner
from boundcheck.solvers.batch import batch_of
from boundcheck.solvers.floats import FloatEvaluator, FloatOptions, mergeable_runs

LINEAR = [{"kind": "linear", "a": [slope]} for slope in (1, "-1/3", "1/7")]
CURVED = [{"kind": "huber", "b": center} for center in (1, "-1/3", 2)]
DATA = {
    "dataset": {"counts": [2, 1, 1]},
    "neighbors": {"counts": [2, 1, 1], "counts2": [1, 2, 1]},
    "population": {"probs": ["1/2", "1/3", "1/6"], "n": 3},
}
DROPOUT = {"init": ["v = zero"], "step": ["v = v + bernoulli(1/3)", "w = w - eta[t] * grad(f, w) + v / 8"]}


def left_side(claim, merges):
    (problem,), case = claim.problems.values(), claim.examples[0]
    options = FloatOptions(merged=mergeable_runs(problem) * merges)
    evaluator = FloatEvaluator(batch_of(problem, case), options)
    with np.errstate(all="ignore"):
        return evaluator.array(problem.claim.lhs).item(), evaluator.outcomes


@pytest.mark.parametrize("losses", [LINEAR, CURVED], ids=["linear", "curved"])
@pytest.mark.parametrize("sampling", ["iid", "shuffle"])
@pytest.mark.parametrize(
    ("setting", "formula", "extra"),
    [
        ("dataset", "E(norm(w - E(w))^2)", {}),
        ("dataset", "E(F_S(w))", {"batch": 2}),
        ("dataset", "E(norm(w))", {"algorithm": DROPOUT}),
        ("neighbors", "max(E(abs(f(w) - f(w2))) for f in Z) + Pr(norm(w - w2) > 0.41)", {}),
        ("population", "E((F(w) - F_S(w))^2)", {}),
        ("population", "worst_pair(E(norm(w - w2)))", {}),
        ("population", "E(F(w) - F_S(w)) + 3 * mean_pair(E(norm(w - w2)))", {}),
        ("population", "worst_pair(E(norm(w - w2))) + 3 * E(norm(w))", {}),
    ],
)
def test_merging_agrees_with_the_whole_tree(setting, formula, extra, sampling, losses):
    steps = 3 if "batch" in extra else 5
    example = {"Z": losses, "eta": ["1/3"] * steps, **DATA[setting]}
    fields = {"algorithm": "sgd", "setting": setting, "sampling": sampling, **extra}
    claim = boundcheck.Claim(f"{formula} <= 100", example=example, **fields)
    assert mergeable_runs(*claim.problems.values())
    assert left_side(claim, True)[0] == pytest.approx(left_side(claim, False)[0], rel=1e-12)


def test_a_random_walk_of_60_steps_has_its_closed_form():
    example = {"Z": [{"kind": "linear", "a": [a]} for a in (1, -1)], "counts": [1, 1], "eta": ["1/3"] * 60}
    claim = boundcheck.Claim("E(norm(w)) <= 1", setting="dataset", algorithm="sgd", example=example)
    expected = Fraction(60 * math.comb(60, 30), 3 * 2**60)
    value, outcomes = left_side(claim, True)
    assert value == pytest.approx(float(expected), rel=1e-12)
    assert outcomes == 2 * 60
    found = Examiner().finding(claim.problems["sgd"], claim.examples[0])
    assert (found.status, found.ratio) == ("refuted", pytest.approx(float(expected)))


@pytest.mark.parametrize("formula", ["E(norm(path[1]) + norm(w))", "E(norm(w)) + E(drawn[0](zero))"])
def test_a_claim_that_reads_the_past_merges_nothing(formula):
    claim = boundcheck.Claim(f"{formula} <= 1", setting="dataset", algorithm="sgd")
    assert mergeable_runs(claim.problems["sgd"]) == ()
