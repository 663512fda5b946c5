"""What a reader needs in order to follow a result and to repeat it."""

import json
import re
from dataclasses import replace

import pytest

import boundcheck
from benchmarks.verdict_table import verdict_table
from boundcheck import catalog
from boundcheck.checks.check import evaluate_examples
from boundcheck.checks.explain.statement import statement_of
from boundcheck.cli.app import run as run_command
from boundcheck.language import names, objects
from boundcheck.language.algorithms import BUILT_IN
from boundcheck.language.functions import FUNCTIONS
from boundcheck.report import charts, numbers, result_text, to_html, wording
from boundcheck.report.mathml import typeset
from boundcheck.report.notation import notation, pieces, rows
from boundcheck.results import Result, Run, Table
from tests.report.records import BROKEN, HOLDS, RUN, SURPRISE

WELL_KNOWN = {
    *names.REDUCTIONS, "len", "range", "zip", "enumerate", "sqrt", "exp", "log", "log2", "comb", "factorial",
    "abs", "sign", "floor", "ceil", "norm", "dot",
}  # fmt: skip


def symbols(claim):
    return {symbol for symbol, _ in notation(Result("", "holds", statement=statement_of(claim)))}


def test_every_word_of_the_language_has_a_meaning_that_typesets():
    words = {*names.FORMS, *FUNCTIONS, *objects.FORMS, *names.OF_THE_PAIR, *names.OF_THE_POPULATION}
    words |= {f"algorithm={name}" for name in BUILT_IN}
    assert words - WELL_KNOWN - set().union(*rows()) == set(), "add these to report/notation.toml"
    formulas = [
        piece for row in rows().values() for text in row for piece, is_latex in pieces(text) if is_latex
    ]
    assert [formula for formula in formulas if not typeset(formula)] == []


def test_a_claim_defines_what_it_uses_and_no_more():
    used = symbols(catalog.load("lei-prop-E.2-projected"))
    assert {"hit", "worst_pair", "AdaGrad-Norm"} <= used
    assert not {"SGD", "noisy_sgd"} & used
    assert [symbol for symbol, _ in notation(HOLDS)] == ["huber(u)"]


def test_the_losses_that_only_a_proof_names_are_defined():
    proved = boundcheck.prove("notes-thm-14.1")
    assert {"removed, added", "other[t]"} <= {symbol for symbol, _ in notation(proved)}


def test_a_name_of_the_users_own_is_not_given_our_meaning():
    claim = boundcheck.Claim(
        claim="kl <= sum(d for d in [hit, 1])", let={"kl": "hit"}, vars={"hit": {"min": 0, "max": 1}}
    )
    assert symbols(claim) == set()


def two_squares(**example):
    return boundcheck.Claim(
        setting="dataset", algorithm="sgd", domain="ball", claim="max(E(f(w)) for f in Z) <= 0",
        example=[{"Z": [{"kind": "square", "b": 1}, {"kind": "square", "b": 9}], "counts": [1, 1],
                  "W": {"center": [1], "radius": 2}, **example}],
    )  # fmt: skip


def test_a_case_says_which_loss_attains_the_maximum_and_draws_the_ball_and_a_named_run():
    explanation = evaluate_examples(two_squares(eta=["1/4"])).counterexample.explanation
    # w is 1/4 or 9/4, so Z[1] has the mean ((35/4)^2 + (27/4)^2) / 4.
    assert dict(explanation.facts)["max over f"] == "977/32, at f = Z[1]"
    (plot,) = explanation.plots
    assert [series.x for series in plot.series if series.label == "the ball W"] == [(-1, 3)]
    assert "ends farthest from 0" in plot.note
    assert [series.x for series in plot.series if series.label == "path"] == [(0, 2.25)]


@pytest.mark.parametrize(("steps", "why"), [(13, "over 12 steps"), (8, "too many sequences")])
def test_a_missing_table_of_steps_is_explained(steps, why):
    explanation = evaluate_examples(two_squares(eta=["1/4"] * steps)).counterexample.explanation
    assert not explanation.tables
    assert why in dict(explanation.facts)["Table of steps"]


@pytest.mark.parametrize(
    ("lhs", "rhs"),
    [
        ("3/2", "1"),
        ("1", "9999/10000"),
        ("1.00000000000000000001", "1"),
        ("0", "-1e-30"),
        ("1", "2"),
        ("1e200", "0"),
    ],
)
def test_the_sides_of_any_counterexample_are_drawn_apart(lhs, rhs):
    chart = charts.sides_chart(replace(BROKEN, lhs=(lhs, lhs), rhs=(rhs, rhs)))
    places = {label.text: label.x for label in chart.labels}
    assert abs(places["lhs"] - places["rhs"]) > 50
    assert (places["lhs"] > places["rhs"]) == ((lhs, rhs) != ("1", "2"))


def test_a_probes_answers_come_before_the_cases():
    page = to_html(Run((HOLDS,)))
    assert page.index("<h4>Probe") < page.index("<h4>Tightest case")


def test_a_column_has_fractions_or_decimals_but_not_both():
    table = Table("", ("p", "w"), (("1/3", "0 -> 121/2"), ("2/3", "0 -> -59.5")))
    assert numbers.uniform_rows(table) == [("1/3", "0 -> 60.5"), ("2/3", "0 -> -59.5")]


def test_the_ends_of_a_bracket_are_rounded_outward():
    witness = replace(BROKEN, lhs=("2.2931159", "2.3177811"), rhs=("-2.2931151", "-1.0000059"))
    assert numbers.sides(witness) == ("[2.29311, 2.31779]", "[-2.29312, -1]")


def test_an_undefined_side_is_called_undefined():
    result = replace(SURPRISE, counterexample=replace(BROKEN, rhs=("-inf", "inf"), ratio=None))
    assert "inf]" not in to_html(Run((result,))) + result_text(result)
    assert numbers.sides(result.counterexample) == ("3/2", "undefined")


def test_a_refutation_shows_no_ratio_below_one():
    result = replace(SURPRISE, ratio=0.0)
    assert "largest ratio" not in wording.outcome(result) + to_html(Run((result,)))


def test_every_output_records_what_repeats_it_even_after_a_merge(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    check = [
        "check",
        "--claim",
        "x <= 1",
        "--var",
        "x=0..2",
        "--effort",
        "quick",
        "--seed",
        "7",
        "--json",
        "a.json",
    ]
    outputs = [word for kind in ("html", "latex", "markdown", "junit") for word in (f"--{kind}", kind)]
    for arguments in (check, ["report", "a.json", *outputs]):
        with pytest.raises(SystemExit, match="1"):
            run_command(arguments)
    saved = json.loads((tmp_path / "a.json").read_text())
    assert saved["commands"] == [
        "boundcheck check --claim 'x <= 1' --var x=0..2 --effort quick --seed 7 --json a.json"
    ]
    assert (saved["results"][0]["effort"], saved["results"][0]["seed"]) == ("quick", 7)
    for kind in outputs[1::2]:
        text = (tmp_path / kind).read_text(encoding="utf-8")
        assert all(part in text for part in ("x=0..2", "effort quick", "seed 7", saved["versions"]["numpy"]))


def test_the_table_of_verdicts_changes_only_with_a_verdict():
    again = tuple(
        replace(each, cases=3, seconds=9.0, ratio=0.25, reason="other") for each in RUN.results[::-1]
    )
    assert verdict_table(Run(again)) == verdict_table(RUN)
    changed = verdict_table(Run((replace(HOLDS, verdict="refuted"),)))
    assert re.search(r"\| stability \|.*\| refuted, expected to hold \|", changed)
