"""Proofs as a user meets them: the command, hints, saved certificates, and check."""

import json
import subprocess
import sys
import tomllib
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import pytest

import boundcheck
from boundcheck import Claim, InputError
from boundcheck.checks import proving, proving_results
from boundcheck.checks.check import effort_of, run_check
from boundcheck.checks.proving_names import abbreviated
from boundcheck.checks.proving_notation import spoken
from boundcheck.checks.proving_ratio import ratio_bound
from boundcheck.kernel.proof.obligations import ProofJudgement
from boundcheck.language.proofs import WrittenProof
from boundcheck.prover import proving as finder
from boundcheck.report import from_json, result_text, to_html, to_json
from boundcheck.report.merge import merge
from boundcheck.results import Result, Run
from tests.judging import judged
from tests.report.test_schemas import CLAIM, RESULTS

STEP = """# A comment of the user's.
setting = "function"
losses = ["convex", "smooth"]
assume = ["alpha <= 2 / beta"]
claim = "norm(x - alpha * grad(f, x) - y + alpha * grad(f, y)) <= norm(x - y)"

[vars]
x = "point"
y = "point"
alpha = { min = 0.01, max = 10 }
"""
DRIFT = {"setting": "function", "losses": ["convex", "lipschitz"], "algorithm": "gd"}
X = {"vars": {"x": {"min": 0, "max": 2}}}
QUICK = effort_of("quick", None)


def write(name, text):
    path = Path(f"{name}.claim.toml")
    path.parent.mkdir(exist_ok=True)
    path.write_text(text)
    return path


@pytest.fixture(scope="module")
def certified(tmp_path_factory):
    path = tmp_path_factory.mktemp("step") / "step.claim.toml"
    path.write_text(STEP)
    return boundcheck.prove(path).proof.claim_file


@pytest.fixture
def no_finder(monkeypatch):
    monkeypatch.setattr(finder, "find_proof", lambda *_: finder.Attempted(None, ProofJudgement("no luck")))


def test_prove_prints_saves_and_replays(cli, read_results):
    finished = cli("prove", write("step", STEP), "--save", "out", "--json", "results.json")
    assert finished.status == 0
    assert "step: holds, proved" in finished.out
    assert "f is convex and smooth, at (x, y)" in finished.out
    saved, results = read_results()
    RESULTS.validate(saved)
    assert (results["step"]["verdict"], results["step"]["proved"]) == ("holds", True)
    text = Path("out/step.claim.toml").read_text()
    assert text.startswith(STEP)
    CLAIM.validate(tomllib.loads(text))
    assert cli("eval", "out").out.startswith("step: holds, proved")
    assert boundcheck.prove("out/step.claim.toml").proof.claim_file == text


def test_a_replay_imports_no_solver(scratch, certified):
    write("step", certified)
    code = (
        "import sys, boundcheck; from boundcheck.checks.check import evaluate_examples\n"
        "assert evaluate_examples(boundcheck.load('step')).proved\n"
        "print([m for m in ('boundcheck.prover', 'scipy.optimize', 'cvxpy', 'clarabel') if m in sys.modules])"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "[]\n"


def with_plan(plan):
    return "[[proof.certificate]]\n", f"[[proof.certificate]]\nplan = {plan}\n"


def with_summand(summand):
    return "summands = [", f"summands = [{summand}, "


@pytest.mark.parametrize(
    "edit",
    [
        ("alpha <= 2 / beta", "alpha <= 3 / beta"),
        ('["convex", "smooth"]', '["smooth"]'),
        ("<= norm(x - y)", "<= 0.99 * norm(x - y)"),
        ("<= norm(x - y)", "< norm(x - y)"),
        ('multiplier = "', 'multiplier = "2*'),
        ('multiplier = "', 'multiplier = "-'),
        ("at (x, y)", "at (x, z)"),
        ('"the claim" =', '"the step" ='),
        ("[[proof.certificate]]\n", '[[proof.certificate]]\nalgorithm = "sgd"\n'),
        with_summand('{ multiplier = "1/0" }'),
        with_summand('{ multiplier = "0**-1" }'),
        with_summand('{ multiplier = "9**9**9**9" }'),
        with_summand('{ multiplier = "({alpha} + {beta} + 1)**100000" }'),
        with_summand('{ multiplier = "((((((9**30)**30)**30)**30)**30)**30)**30" }'),
        with_summand('{ multiplier = "len(zero)" }'),
        with_summand(f'{{ multiplier = "{"(" * 5000}" }}'),
        with_plan("{ rest = { each = { alpha = [1] } } }"),
        with_plan("{ rest = { each = { nothing = [1] } } }"),
        with_plan("{ rest = { powers = { alpha = 1000000000000 } } }"),
        with_plan('{ invariants = ["norm(x) <= 0"] }'),
        with_plan('{ points = ["nowhere"] }'),
    ],
    ids=lambda edit: edit[1][-50:].strip(),
)
def test_a_stale_or_forged_certificate_proves_nothing(cli, certified, read_results, edit):
    assert edit[0] in certified
    finished = cli("eval", write("step", certified.replace(*edit, 1)), "--json", "results.json")
    assert (finished.status, read_results()[1]["step"]["proved"]) == (3, False)
    assert "the certificate does not prove the claim as it now reads" in finished.out


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (("multiplier =", "factor ="), "has no key `factor`"),
        (with_summand("{}"), "lacks `multiplier`"),
        (with_summand("{ multiplier = 1 }"), "`multiplier` cannot hold 1"),
        (with_summand("[]"), "`summands` cannot hold"),
        (with_plan("{ rest = { base = true } }"), "`base` cannot hold"),
        (with_plan('{ rest = { positive = { w = "==" } } }'), "`w` cannot hold"),
        (with_plan("{ rest = { invariants = [{}] } }"), "`invariants` cannot hold"),
    ],
)
def test_a_damaged_certificate_is_refused_with_the_remedy(cli, certified, edit, cause):
    finished = cli("eval", write("step", certified.replace(*edit, 1)))
    assert finished.status == 2
    assert cause in finished.err
    assert "boundcheck prove --save" in finished.err


def test_a_certificate_for_one_algorithm_does_not_prove_two(scratch):
    fields = {"setting": "dataset", "losses": ["convex"], "vars": {"x": "point"}}
    text = boundcheck.prove(Claim("0 <= norm(x)", algorithm="gd", **fields)).proof.claim_file
    assert proving.replayed(boundcheck.load(write("one", text))).proved
    both = text.replace('algorithm = "gd"', 'algorithm = ["gd", "sgd"]', 1)
    assert "no part for sgd" in proving.replayed(boundcheck.load(write("two", both))).failure


def test_an_inline_table_of_hints_is_saved_too(scratch):
    result = boundcheck.prove(write("inline", f'proof = {{ points = ["x"] }}\n{STEP}'))
    again = boundcheck.load(write("again", result.proof.claim_file))
    assert again.proof.points == ("x",)
    assert proving.replayed(again).proved


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("by induction", "put any prose in `note`"),
        ({"invariants": []}, "Did you mean `invariant`?"),
        ({"expect": "holds"}, "move it above the first"),
        ({"base": 2}, "base"),
        ({"points": [1]}, "each in quotes"),
        ({"points": ["norm(w)"]}, "point"),
        ({"invariant": ["norm(v) <= 1"]}, "`v` is not defined"),
        ({"invariant": ["norm(w)"]}, "not a comparison"),
    ],
)
def test_bad_hints_do_not_load(table, message):
    with pytest.raises(InputError) as raised:
        Claim("norm(w) <= G * sum(eta)", proof=table, **DRIFT)
    assert message in str(raised.value)


def test_a_variable_may_still_be_called_proof():
    assert boundcheck.prove(Claim("0 <= proof", vars={"proof": {"min": 0, "max": 1}})).proved


def test_an_invariant_gives_an_induction_that_the_report_shows():
    hint = "norm(w) <= G * sum(eta)"
    result = boundcheck.prove(Claim("norm(w) <= 2 * G * sum(eta)", proof={"invariant": hint}, **DRIFT))
    assert result.proved
    assert [each.text for each in result.proof.invariants] == [hint]
    assert "Step (t to t + 1)" in result_text(result, steps=True)
    assert "Step (t to t + 1)" not in result_text(result)
    assert "Step (t to t + 1)" in to_html(Run((result,)))
    assert from_json(to_json(Run((result,))), "results.json").results == (result,)


def test_a_false_invariant_gets_a_counterexample(no_finder):
    hint = "norm(w) <= G * sum(eta) / 2"
    result = boundcheck.prove(Claim("norm(w) <= G * sum(eta)", proof={"invariant": [hint]}, **DRIFT))
    assert (result.verdict, result.counterexample, result.reason) == (
        "inconclusive",
        None,
        "not proved: no luck",
    )
    assert Fraction(result.proof.counterexample.lhs[0]) > Fraction(result.proof.counterexample.rhs[1])
    assert f"The invariant is false: {hint}" in result_text(result)


def test_a_claim_that_fails_late_is_proved_only_in_part():
    result = boundcheck.prove(Claim("norm(w) <= 3 * G", step_size="1", **DRIFT), effort="quick")
    assert (result.verdict, result.proved, result.proof.claim_file) == ("inconclusive", False, "")
    assert "proved only for T up to 3" in result_text(result, detail=False)


def test_used_claims_are_proved_first_and_handed_over(scratch, write_claim, monkeypatch):
    write_claim("paper/true", "true")
    write_claim("paper/false", "false")
    main = write_claim("paper/main", "x <= 2", 'proof.using = ["true", "false.claim.toml", "hrs-projection"]')
    seen, find = [], finder.find_proof
    monkeypatch.setattr(finder, "find_proof", lambda *given: seen.append(given[2]) or find(*given))
    result = boundcheck.prove(main, effort="quick")
    assert [used.name for used in seen[-1].using] == ["true", "hrs-projection"]
    assert all(proof.judged(used.spec).proved for used in seen[-1].using for proof in used.proofs)
    assert "`false` is not used" in result.warnings[0]


def test_using_refuses_a_circle_and_a_missing_claim(cli, write_claim):
    write_claim("a", "true", 'proof.using = ["b"]')
    write_claim("b", "true", 'proof.using = ["a"]')
    write_claim("c", "true", 'proof.using = ["nothing"]')
    circle, missing = cli("prove", "a"), cli("check", "c")
    assert (circle.status, missing.status) == (2, 2)
    assert "a uses b uses a" in circle.err
    assert "c.claim.toml:1: using: nothing: there is no such file" in missing.err


def test_check_searches_less_once_it_has_a_proof(scratch):
    claim = boundcheck.load(write("step", STEP))
    result = boundcheck.check(claim)
    assert (result.verdict, result.proved, result.ratio) == ("holds", True, pytest.approx(1))
    assert 0 < result.cases < run_check(claim, 0, effort_of("normal", None)).cases / 2


def test_a_failed_attempt_leaves_the_search_whole(no_finder):
    claim = Claim("x^2 <= 2 * x", **X)
    result = boundcheck.check(claim, effort="quick")
    assert (result.proved, result.cases) == (False, run_check(claim, 0, QUICK).cases)


def test_the_finder_has_a_share_of_a_budget(monkeypatch):
    now, seen = [0], []

    def slow_finder(spec, algorithm, hints, budget, partial):
        while not budget.is_late():
            now[0] += 1
        return finder.Attempted(None, ProofJudgement("no luck"))

    def search(claim, effort):
        seen.extend((effort.is_settled(0), now[0], effort.is_settled(10**9), now[0], effort.is_late()))
        return Result(claim.id, "holds")

    monkeypatch.setattr(finder, "find_proof", slow_finder)
    effort = replace(effort_of("normal", 100), clock=lambda: now[0])
    proving_results.searched_and_proved(Claim("x^2 <= 2 * x", **X), effort, search, search)
    assert (seen, now) == ([False, 0, False, 32, False], [32])


def test_a_crash_of_the_finder_leaves_the_verdict(monkeypatch):
    monkeypatch.setattr(finder, "find_proof", lambda *_: 1 / 0)
    result = boundcheck.check(Claim("x^2 <= 2 * x", **X), effort="quick")
    assert (result.verdict, result.proved) == ("holds", False)
    assert "the finder crashed" in result_text(result)


def test_the_finders_word_is_not_taken(monkeypatch):
    monkeypatch.setattr(finder, "find_proof", lambda *_: finder.Attempted(WrittenProof(), ProofJudgement()))
    assert not boundcheck.prove(Claim("x^2 <= x", **X)).proved


def test_proved_and_refuted_is_an_internal_error(monkeypatch):
    monkeypatch.setattr(WrittenProof, "judged", lambda *_: ProofJudgement())
    with pytest.raises(proving_results.ContradictionError, match="both proved and refuted"):
        boundcheck.check(Claim("x^2 <= x", proof={"certificate": [{}]}, **X), effort="quick")


@pytest.mark.parametrize("command", [boundcheck.check, boundcheck.prove])
@pytest.mark.parametrize(
    "claim",
    [
        Claim("x <= 0", assume=["x >= 1.5", "x <= 1"], **X),
        Claim("x <= x + 1", assume=["x > 2"], **X),
        Claim("f(x) <= 0", setting="function", losses="nonnegative", assume="f(x) < 0", vars={"x": "point"}),
    ],
    ids=["the ranges clash", "the proof needs no assumption", "the class clashes"],
)
def test_a_proof_from_contradictory_assumptions_is_no_pass(command, claim):
    result = command(claim, effort="quick")
    assert (result.verdict, result.proved, result.proof) == ("inconclusive", False, None)
    assert claim.spec.assume[-1].text in result.reason or claim.spec.assume[0].text in result.reason


def test_assumptions_that_few_cases_meet_are_not_called_contradictory():
    variables = {"x": {"min": 0, "max": 2}, "y": {"min": 0, "max": 2}}
    claim = Claim("x + y <= 3", assume=["(x - 1.3)^2 + (y - 0.7)^2 <= 1e-8"], vars=variables)
    assert boundcheck.prove(claim).proved


def test_a_prox_that_is_proved_to_exist_has_a_value():
    """The bends of the two splines cancel, which the class allows for."""
    splines = [{"kind": "spline", "knots": [0, 1, 2], "slopes": [0, side, 0]} for side in (1, -1)]
    example = {"f": [*splines, {"kind": "huber", "scale": "1/100"}], "x": [0]}
    fields = {"setting": "function", "losses": "smooth", "vars": {"x": "point"}, "example": [example]}
    claim = Claim("env(f, x, 0.9 / beta) <= f(x)", **fields)
    assert boundcheck.prove(claim).proved
    assert judged(claim, claim.examples[0]).status == "holds"


def test_python_functions_are_not_proved():
    result = boundcheck.prove(Claim("g(x) <= g(x)", functions={"g": abs}, **X))
    assert result.reason == "not proved: no rule covers a Python function"


def test_expect_proved_fails_without_a_proof(cli, write_claim, no_finder):
    path = write_claim("mine", "true", 'expect = "proved"', example=1)
    for finished in (cli("check", path, "--effort", "quick"), cli("eval", path)):
        assert finished.status == 1
        assert "expected to be proved" in finished.out
    with pytest.raises(AssertionError, match="no luck"):
        boundcheck.assert_holds(path, effort="quick")


def test_pytest_passes_an_expected_proof_only_with_one(pytester):
    head = 'expect = "proved"\nvars.x = { min = 0, max = 2 }\nclaim = '
    pytester.makefile(".claim.toml", easy=f'{head}"x^2 <= 2 * x"', false=f'{head}"x^2 <= x"')
    pytester.runpytest_inprocess("--boundcheck-effort", "quick").assert_outcomes(passed=1, failed=1)


@pytest.mark.parametrize(
    ("formula", "best"), [("x^2 <= 3 * x", Fraction(2, 3)), ("x >= x^2", 2), ("x == x", None)]
)
def test_the_ratio_bound_is_the_best_constant(formula, best):
    claim = Claim(formula, **X)
    bound = ratio_bound(claim, boundcheck.check(claim, effort="quick"), QUICK)
    assert bound is None if best is None else best <= Fraction(bound) <= best + Fraction(1, 10**15)


def test_probe_reports_the_ratio_bound():
    result = boundcheck.probe(Claim("x^2 <= 3 * x", **X), effort="quick")
    assert "lhs is at most 2/3 times rhs" in result_text(result)


def test_merging_keeps_a_proof_but_never_over_a_refutation():
    proved = Run((Result("a", "holds", ratio=0.5, proved=True),))
    assert merge([proved, Run((Result("a", "holds", ratio=0.9),))]).results[0].proved
    (clash,) = merge([proved, Run((Result("a", "refuted"),))]).results
    assert (clash.verdict, clash.proved) == ("refuted", False)
    assert "INTERNAL ERROR" in clash.warnings[-1]


def test_a_results_file_without_the_new_keys_opens():
    text = json.dumps({"format": 1, "results": [{"id": "a", "verdict": "holds"}]})
    (result,) = from_json(text, "old.json").results
    assert (result.proved, result.proof, result.as_expected) == (False, None, True)


@pytest.mark.parametrize(
    "notation",
    [
        "1/4/{a}",
        "-1*({a}*{b} - 2)",
        "-3/2*{a}**2/({a} + {b})**2",
        "-1*{a} - 1*({b} - {a})/({a} - 1)",
        "({a}**2)**3",
    ],
)
def test_spoken_notation_has_the_same_value(notation):
    values = {"a": Fraction(7, 3), "b": Fraction(-5, 11)}
    exact = eval(notation.replace("{", "").replace("}", ""), values)
    assert eval(spoken(notation).replace("^", "**"), values) == pytest.approx(exact)


def test_long_parts_get_names_that_the_claim_does_not_use():
    total = "sum(eta[i] for i in range(t))"
    lines, names = abbreviated([f"1 / {total}", "at x_12ab"], {"x_12ab": f"u / {total}"}, "s1 <= 1")
    assert (lines, names) == (["1 / s2", "at p1"], ["p1 = u / s2", f"s2 = {total}"])


def test_the_cases_of_a_proof_are_named_in_words():
    claim = Claim(
        claim="(x^2 / (x - 1) if x > 1 else 4 / (2 - x) + x^2) >= 1.5 + x / 3",
        vars={"x": {"min": 0, "max": 3}},
    )
    titles = [step.title for step in boundcheck.prove(claim).proof.steps]
    assert "The claim (where its comparison is true)" in titles
