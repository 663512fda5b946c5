"""Claims about several functions, operators and sets."""

from pathlib import Path

import pytest

import boundcheck
from boundcheck.checks.check import run_check
from boundcheck.search.progress import Effort

SPLITTING = sorted((Path(__file__).parents[1] / "tests/data/splitting").glob("*.claim.toml"))
BRIEF = Effort(60_000)


@pytest.mark.parametrize("path", SPLITTING, ids=lambda path: path.name.removesuffix(".claim.toml"))
def test_a_bound_just_above_the_worst_case_holds(path):
    assert run_check(boundcheck.load(path), 0, BRIEF).verdict == "holds"
