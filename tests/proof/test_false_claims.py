"""No false claim is proved. `python -m benchmarks.proofs` tries more, and with more work."""

import random
from contextlib import suppress
from dataclasses import replace

import pytest

from boundcheck import Claim
from boundcheck.kernel.proof.certificate import Plan
from boundcheck.kernel.proof.obligations import follow
from boundcheck.language.claim import read_claim
from boundcheck.language.proofs import WrittenPlan
from boundcheck.prover.arguing import advisor
from boundcheck.prover.budget import Budget, OutOfBudgetError
from boundcheck.prover.plans import plain_plan
from tests.judging import judged
from tests.proof.attempts import ROOT, attempt, mutants, refuted_claims, searched
from tests.proof.near_misses import NEAR_MISSES, true_and_false

TRAPS = sorted((ROOT / "tests" / "data" / "never-proved").glob("*.claim.toml"))
PLANS = [{}, {"last_update": True}, {"by_hit": True}, {"by_cases": True}]


@pytest.mark.parametrize("path", TRAPS, ids=lambda path: path.name.removesuffix(".claim.toml"))
def test_no_plan_proves_a_trap(path):
    claim = read_claim(path)
    assert judged(claim, claim.examples[0]).status == "refuted"
    ((algorithm, problem),) = claim.problems.items()
    plans = [((), each) for each in PLANS]
    for invariants in {claim.proof.invariants, (claim.fields["claim"],)} - {()} if algorithm else ():
        plans += [(invariants, {"base": base}) for base in (0, 1)]
    for invariants, options in plans:
        written = WrittenPlan(invariants, (), replace(plain_plan(problem), **options))
        hinted, plan = written.read(claim.spec, algorithm)
        with suppress(OutOfBudgetError):
            assert not follow(hinted.problem, plan, advisor(Budget(1000)), hinted.labels).proved, plan


def test_no_refuted_claim_of_the_repository_is_proved():
    claims = list(refuted_claims())
    assert len(claims) > 100
    assert [claim.id for claim in claims if attempt(claim, 700)[0]] == []


@pytest.mark.parametrize(("fields", "formula"), NEAR_MISSES, ids=[formula for _, formula in NEAR_MISSES])
def test_the_work_that_proves_a_claim_does_not_prove_its_near_miss(fields, formula):
    true, false = true_and_false(fields, formula)
    proofs, spent = attempt(true, 30_000)
    assert proofs
    assert not attempt(false, 2 * spent + 500)[0]
    assert not replace(proofs[0], algorithm=next(iter(false.problems))).judged(false.spec).proved


def test_the_search_refutes_no_proved_mutant():
    rng = random.Random(0)
    claims = [true_and_false(*each)[0] for each in rng.sample(NEAR_MISSES, 8)]
    changed = rng.sample([each for claim in claims for each in mutants(claim)], 12)
    proved = [each for each in changed if attempt(each, 2000)[0]]
    assert len(proved) >= 2
    assert [each.fields for each in proved if searched(each) == "refuted"] == []


def test_the_searchs_limit_on_a_whole_number_is_no_fact():
    variables = {"k": {"min": 1, "max": "n", "integer": True}}
    assert attempt(Claim("k <= n", setting="dataset", vars=variables), 2000)[0]
    assert not attempt(Claim("k <= 10^15", setting="dataset", vars=variables), 2000)[0]


@pytest.mark.parametrize("below", [0, 2])
def test_the_searchs_limit_does_not_list_the_values_of_a_whole_number(below):
    variables = {"k": {"min": f"10^15 - {below}", "max": "10^15 + n", "integer": True}}
    claim = Claim("k <= 10^15", setting="dataset", vars=variables)
    for plan in (Plan(), Plan(each={"k": tuple(range(10**15 - below, 10**15 + 1))})):
        assert not follow(claim.problems[None], plan, advisor(Budget(2000)), {}).proved
