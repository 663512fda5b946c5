"""Checks across claim files: what docs/findings.md lays at a source's door, and what it may not."""

import re
import tomllib
from fractions import Fraction
from pathlib import Path

import pytest

import boundcheck
from boundcheck import catalog
from boundcheck.kernel.judge import judge
from boundcheck.solvers.oracles import oracles

DOCS = Path(__file__).parents[1] / "docs"
FILES = {name: tomllib.loads(path.read_text("utf-8")) for name, path in catalog.files().items()}
SECTIONS = {
    "misprint": "Misprints",
    "missing-assumption": "Missing assumptions",
    "ambiguous": "Ambiguities",
    "hidden-constant": "Hidden constants",
    "gap": "Gaps",
    "variant": "Refuted variants are not faults",
}


def tagged(tag):
    return {name for name, fields in FILES.items() if tag in fields["tags"]}


def certified(name, cases):
    """The cases under the formulas of a catalogue claim, whatever ranges its search takes."""
    fields = {**FILES[name], "example": cases}
    fields["vars"] = {key: value for key, value in fields.get("vars", {}).items() if key != "T"}
    claim = boundcheck.Claim(**fields)
    return [judge(claim.problem_of(case), case, oracles()) for case in claim.examples]


def test_a_false_claim_has_one_cause_and_a_true_one_has_none():
    for name, fields in FILES.items():
        causes = {*SECTIONS, "mistake"} & set(fields["tags"])
        assert len(causes) == (fields.get("expect") == "refuted"), name


@pytest.mark.parametrize("tag", SECTIONS)
def test_a_refutation_is_explained_under_the_heading_of_its_tag(tag):
    page = (DOCS / "findings.md").read_text("utf-8")
    section = page.partition(f"\n## {SECTIONS[tag]}\n")[2].partition("\n## ")[0]
    false = {name for name in re.findall("`(.*?)`", section) if "expect" in FILES.get(name, {})}
    assert false
    assert false <= tagged(tag)
    assert tag == "variant" or false == tagged(tag)


def test_only_the_texts_that_were_read_are_quoted():
    for name, fields in FILES.items():
        if "stated" in fields:
            was_read = fields["source"].startswith(("Lei 2023, ", "Papailiopoulos, Lecture 14, "))
            assert was_read != ("own-formula" in fields["tags"]), name


def test_a_true_claim_is_made_for_any_convex_domain_and_a_false_one_fails_on_a_ball():
    for name, fields in FILES.items():
        assert fields.get("domain") in (None, "ball" if fields.get("expect") == "refuted" else "convex"), name


def test_the_readme_counts_the_catalogue():
    assert f"The catalogue has {len(FILES)} claims." in (DOCS.parent / "README.md").read_text("utf-8")


@pytest.mark.parametrize(
    ("false", "true"),
    [
        ("lei-lem-D.1d-projected", "lei-lem-D.1d-within"),
        ("lei-prop-5.7-projected", "lei-prop-5.7-within"),
        ("lei-lem-E.4a-printed", "lei-lem-E.4a"),
        ("lei-prop-E.1-printed", "lei-prop-E.1"),
    ],
)
def test_the_counterexamples_to_one_reading_hold_on_the_other(false, true):
    assert all(found.ratio < 1 for found in certified(true, FILES[false]["example"]))


@pytest.mark.parametrize(
    ("false", "true"),
    [("lei-eq-G.5-printed", "lei-eq-G.5"), ("notes-strongly-convex-printed", "notes-strongly-convex")],
)
def test_the_counterexample_to_a_variant_breaks_the_limit_on_the_steps(false, true):
    with pytest.raises(boundcheck.InputError, match=re.escape(FILES[true]["assume"][0])):
        boundcheck.check(boundcheck.Claim(**{**FILES[true], "example": FILES[false]["example"]}))


def test_the_rate_of_adagrad_norm_fails_if_b0_grows_and_not_if_it_is_fixed():
    def ratios(b0):
        run = FILES["lei-lem-E.4a-printed"]["example"][0]
        cases = [{**run, "T": steps, "b0": b0(steps)} for steps in (25, 100, 400)]
        return [found.ratio for found in certified("lei-lem-E.4a-printed", cases)]

    fixed = ratios(b0=lambda steps: 50)
    growing = ratios(b0=lambda steps: 2 * steps)
    assert fixed[0] > 1 > fixed[-1]
    # The error stays near 3/4, against a bound of 3 / sqrt(T).
    assert growing == pytest.approx([5 / 4, 10 / 4, 20 / 4], rel=0.02)


@pytest.mark.parametrize("m", [0, 10, 10**5])
def test_an_unsquared_penalty_is_unstable_for_any_size(m):
    case = {
        **FILES["notes-erm-printed"]["example"][0],
        "counts": [m, 3 * m + 2],
        "counts2": [m + 1, 3 * m + 1],
        "u": [str(3 - Fraction(3 * m + 1, 3 * m + 2))],
    }
    (found,) = certified("notes-erm-printed", [case])
    # With lambda = 1/2 the bound is 4 / n, so this says that the difference in loss is over 2.
    assert found.ratio * 4 / (4 * m + 2) > 2
