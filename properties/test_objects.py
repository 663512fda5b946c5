"""Claims about several functions, operators and sets."""

from pathlib import Path

import pytest

import boundcheck
from boundcheck import catalog
from boundcheck.checks.check import run_check
from boundcheck.search.progress import Effort

SPLITTING = sorted((Path(__file__).parents[1] / "tests/data/splitting").glob("*.claim.toml"))
PROJECTED = [
    claim
    for claim in map(boundcheck.load, catalog.files().values())
    if claim.spec.has_ball and claim.expect != "refuted" and "radius(W)" not in claim.file_text([])
]
BRIEF = Effort(60_000)


@pytest.mark.parametrize("path", SPLITTING, ids=lambda path: path.name.removesuffix(".claim.toml"))
def test_a_bound_just_above_the_worst_case_holds(path):
    assert run_check(boundcheck.load(path), 0, BRIEF).verdict == "holds"


@pytest.mark.parametrize("claim", PROJECTED, ids=lambda claim: claim.id)
def test_a_claim_about_a_ball_holds_on_any_convex_domain(claim):
    assert run_check(claim.changed(domain="convex"), 0, BRIEF).verdict == "holds"
