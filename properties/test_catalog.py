"""Every claim of the catalogue and of examples/ gets its expected verdict."""

import re
from itertools import product
from pathlib import Path

import pytest

import boundcheck
from benchmarks.power_claims import is_refuted_from_nothing
from boundcheck import catalog

EXAMPLES = sorted((Path(__file__).parents[1] / "examples").rglob("*.claim.toml"))
CLAIMS = [boundcheck.load(path) for path in (*catalog.files().values(), *EXAMPLES)]
PROVED = set(Path(__file__).with_name("proved.txt").read_text().splitlines()[1:])


def chapter(claim):
    """`pytest properties -k lei_A` runs Appendix A of Lei (2023)."""
    if claim.id not in catalog.files():
        return "examples"
    section = re.match(r"lei-\w+-(\d|[A-G])\b", claim.id)
    return f"lei_{section[1]}" if section else claim.id.partition("-")[0]


def by_chapter(claims):
    return pytest.mark.parametrize("claim", claims, ids=lambda claim: f"{chapter(claim)}:{claim.id}")


@by_chapter(CLAIMS)
def test_the_verdict_is_the_expected_one(claim, check_claim):
    result = check_claim(claim)
    assert result.verdict == claim.expect
    assert claim.id not in PROVED or result.proved or boundcheck.prove(claim).proved


def test_every_listed_proof_is_of_a_claim():
    assert {claim.id for claim in CLAIMS} >= PROVED


# Only its stored counterexample refutes it: docs/findings.md says what it needs.
OUT_OF_REACH = {"lei-prop-5.7-no-stability"}


@by_chapter([claim for claim in CLAIMS if claim.expect == "refuted" and claim.id not in OUT_OF_REACH])
def test_the_search_refutes_a_false_claim_without_its_examples(claim):
    runs = product(("normal", "deep"), range(3))
    assert any(is_refuted_from_nothing(claim, seed, effort) for effort, seed in runs)
