"""Bounds just below an exact worst case are refuted, and their counterexamples replay."""

from pathlib import Path

import pytest

import boundcheck
from boundcheck.checks.check import EFFORTS, evaluate_examples, spaces_of
from boundcheck.search.engine import Search
from boundcheck.search.progress import Effort
from boundcheck.search.tools import tools_for

FOLDER = Path(__file__).parent.parent / "tests/data/worst-cases"
# That one chooses blocks of coordinates, which no Gram matrix can tell apart.
READABLE = sorted(path for path in FOLDER.glob("*.toml") if "coordinate" not in path.name)


def lowered(path, folder):
    (copy := folder / path.name).write_text(path.read_text().replace("<= 1.001", "<= 0.999"))
    return boundcheck.load(copy)


def refutation(claim, seed):
    return Search(spaces_of(claim), tools_for(seed), Effort(EFFORTS["normal"])).refutation()


@pytest.mark.parametrize("path", READABLE, ids=lambda path: path.name.partition(".")[0])
def test_a_bound_just_below_the_worst_case_is_refuted_and_by_no_more_than_that(path, tmp_path):
    assert 1 < refutation(lowered(path, tmp_path), 0).finding.ratio < 1.00001 / 0.999


@pytest.mark.parametrize("name", ["nonconvex-gd-T5", "subgradient-best-T5"])
def test_a_counterexample_made_of_planes_replays_from_its_file(name, tmp_path):
    result = boundcheck.check(lowered(FOLDER / f"{name}.claim.toml", tmp_path))
    assert "max_affine" in result.counterexample.claim_file
    (saved := tmp_path / "saved.claim.toml").write_text(result.counterexample.claim_file)
    assert evaluate_examples(boundcheck.load(saved)).verdict == "refuted"


def test_a_bound_just_above_the_worst_case_holds_and_is_seen_to_be_tight():
    result = boundcheck.check(FOLDER / "subgradient-best-T5.claim.toml", effort="quick")
    assert result.verdict == "holds"
    assert result.ratio == pytest.approx(1 / 1.001, rel=1e-3)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("variant", ["", 'domain = "ball"', 'step_size = "alpha"'])
def test_uniform_stability_fails_without_a_limit_on_the_steps(variant, seed, tmp_path):
    (path := tmp_path / "a.claim.toml").write_text(
        'setting = "neighbors"\nlosses = ["convex", "smooth", "lipschitz"]\nalgorithm = "sgd"\n'
        f'claim = "max(E(f(w) - f(w2)) for f in Z) <= 2 * G^2 / n * sum(eta)"\n{variant}\n'
        + "[vars]\nalpha = { min = 0.01, max = 100, log = true }"
        * ("alpha" in variant)
    )
    assert refutation(boundcheck.load(path), seed)


def test_the_largest_norm_of_a_convex_domain_is_read():
    fields = {"setting": "function", "losses": ["convex", "lipschitz"], "domain": "convex"}
    claim = boundcheck.Claim(
        "f(x) - f(y) <= 2 * G * max_norm(W)", vars={"x": "point", "y": "point"}, **fields
    )
    result = boundcheck.check(claim, effort="quick")
    assert (result.verdict, result.unread) == ("holds", "")
    assert result.ratio == pytest.approx(1, rel=1e-3)
