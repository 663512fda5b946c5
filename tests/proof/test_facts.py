"""Every fact of a reading is true of real cases, and its two sides have the evaluator's values.

Not reached here, and tested by the near misses alone: induction, `hit`, cases, masks, operators,
declared sets, infima, boxes and the privacy rules.
"""

from collections import Counter

import pytest
from hypothesis import HealthCheck, given, settings

from boundcheck import Claim, strategies
from boundcheck.kernel.proof import chance
from boundcheck.kernel.proof.runs import SymbolicRuns
from tests.judging import judged
from tests.meaning import grammar
from tests.proof import formulas
from tests.proof.readings import fuzzed, read, untruths
from tests.proof.worlds import UnsettledError

SMALL = {"n": {"min": 1, "max": 3}, "T": {"min": 1, "max": 2}}
POINTS = {"x": "point", "y": "point"}
CLAIMS = {
    "numbers": Claim(
        "exp(a - b) + log(b) + b^(2 / 3) + Phi(a) + b^k <= floor(a) + max(a, b) + abs(a) / (b + 1) + (a < b)",
        vars={
            "a": {"min": -2, "max": 2},
            "b": {"min": 0.1, "max": 3},
            "k": {"min": 0, "max": 3, "integer": True},
        },
    ),
    "kinks": Claim(
        "f(prox(f, x, 0.5 / rho)) + norm(grad(f, x) - y) <= f(y) + norm(clip(x, 1))",
        setting="function",
        losses=["weakly_convex", "lipschitz", "nonnegative"],
        vars=POINTS,
    ),
    "a ball": Claim(
        "f(argmin(f)) + f(project(2 * x)) + f(3 * y) <= radius(W) + max_norm(W) + norm(x - y)",
        setting="function",
        losses=["strongly_convex", "smooth", "lipschitz", "bounded"],
        domain="ball",
        vars=POINTS,
    ),
    "one draw": Claim(
        "E(norm(w)^2 + drawn[T - 1](path[T - 1]))"
        " <= E(mean(norm(grad(z, path[T - 1]))^2 for z in S)) + prod(eta)",
        setting="dataset",
        losses=["convex", "smooth"],
        algorithm="sgd",
        assume=["max(eta) <= 2 / beta"],
        vars=SMALL,
    ),
    "neighbours": Claim(
        "max(E(z(w) - z(w2)) for z in Z)"
        " <= worst(norm(w - w2)) + sum(eta[t] * E(F_S(path[t])) for t in range(T))",
        setting="neighbors",
        losses=["lipschitz"],
        algorithm="sgd",
        vars=SMALL,
    ),
    "an exchange": Claim(
        "E(F(w) - F_S(w)) <= worst_pair(E(removed(w2) - removed(w))) + mean_pair(E(norm(w - w2)))",
        setting="population",
        algorithm="arbitrary",
        vars={"n": {"min": 1, "max": 2}},
    ),
}


@pytest.mark.parametrize("name", CLAIMS)
def test_the_facts_are_true_of_drawn_cases(name):
    claim, settled = CLAIMS[name], []
    (problem,) = claim.problems.values()
    reading = read(problem, last_update=True, cites=True)

    @settings(
        max_examples=15, derandomize=True, deadline=None, database=None, suppress_health_check=HealthCheck
    )
    @given(strategies.cases(claim))
    def on_a_case(table):
        try:
            assert untruths(reading, judged(claim, claim.read_case(table))) == []
            settled.append(table)
        except UnsettledError:
            pass

    on_a_case()
    assert len(settled) >= 5


@pytest.mark.parametrize(
    ("generate", "count", "least"),
    [(formulas.generate, 40, 45), (lambda *at: grammar.generate(*at).fields, 100, 1)],
    ids=["the checker's part", "the whole language"],
)
def test_generated_claims_are_read_truly_or_refused(generate, count, least):
    found = [(index, *each) for index in range(count) for each in fuzzed(generate(0, index))]
    assert [each for each in found if each[1] == "false"] == []
    assert Counter(kind for _, kind, _ in found)["true"] >= least


@pytest.mark.parametrize(
    ("owner", "name", "fault", "step"),
    [
        (chance.ChanceSource, "is_independent", lambda *_: True, "w -= grad(f, w)"),
        (SymbolicRuns, "_require_no_later_draw", lambda *_: None, "w = grad(drawn[T - 1], w)"),
    ],
)
def test_a_planted_fault_is_noticed(monkeypatch, owner, name, fault, step):
    example = {"Z": [{"kind": "square", "b": 1}, {"kind": "square", "b": -2}], "counts": [1, 1], "T": 2}
    claim = "E(drawn[T - 1](path[T - 1]) + drawn[T - 1](w)) <= 0"
    fields = {"claim": claim, "setting": "dataset", "algorithm": {"step": [step]}, "example": [example]}
    assert "false" not in dict(fuzzed(fields))
    monkeypatch.setattr(owner, name, fault)
    assert "false" in dict(fuzzed(fields))
