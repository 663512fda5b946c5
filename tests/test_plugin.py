"""The pytest plugin, in projects of its own."""

import json
import shlex
from pathlib import Path

import pytest

import boundcheck.pytest_plugin.run
from boundcheck import report
from boundcheck.results import Run

QUICK = ("--boundcheck-effort", "quick")
JSON = ("--boundcheck-json", "results.json")
REFUTED = 'expect = "refuted"'


@pytest.fixture(autouse=True, scope="module")
def _imports_that_last():
    """pytester forgets what a run in this process imports, and a compiled module cannot be loaded twice."""
    result = boundcheck.check(boundcheck.Claim("x^2 <= x", vars={"x": {"min": 0, "max": 2}}))
    report.from_json(report.to_json(Run((result,))), "results")


@pytest.fixture
def scratch(pytester):
    return pytester.path


def verdicts(results):
    return {name: result["verdict"] for name, result in results.items()}


def test_each_claim_file_is_a_test(pytester, write_claim):
    write_claim("claims/right", "true")
    write_claim("claims/known", "false", REFUTED)
    write_claim("claims/._right", "not a claim")
    write_claim("claims/undefined", "undefined")
    write_claim("claims/misspelt", "x <= y")
    run = pytester.runpytest(*QUICK, "-rp")
    run.assert_outcomes(passed=2, failed=2)
    run.stdout.fnmatch_lines(["*misspelt.claim.toml:2: claim: `y` is not defined", "*division by zero*"])
    run.stdout.fnmatch_lines(["PASSED claims/right.claim.toml::right"])
    run.stdout.no_fnmatch_line("*.py:*")


def test_a_failure_shows_the_counterexample_and_a_line_that_replays_it(pytester, write_claim, cli):
    pytester.makeini("[pytest]\nnorecursedirs = build")
    write_claim("wrong", "false")
    run = pytester.runpytest()
    run.stdout.fnmatch_lines(["wrong: refuted*", "*Counterexample", "*lhs = *, rhs = *"])
    line = next(line for line in run.outlines if line.startswith("Replay it with: boundcheck "))
    replayed = cli(*shlex.split(line.partition("boundcheck ")[2]))
    assert replayed.status == 1
    assert next(line for line in run.outlines if "lhs = " in line) in replayed.out
    # The file that replays it is not a test of its own.
    pytester.runpytest().assert_outcomes(failed=1)


def test_outputs_gather_every_xdist_worker_even_one_that_dies(pytester, write_claim, read_results):
    pytester.makeconftest(
        """
        import os

        def pytest_runtest_call(item):
            if item.name == "fatal":
                os._exit(1)
        """
    )
    expected = {"a": "refuted", "b": "holds", "c": "refuted", "fatal": "inconclusive", "bad": "inconclusive"}
    for name, formula in zip(expected, ("false", "true", "false", "true", "x <= y"), strict=True):
        write_claim(name, formula)
    outputs = ("--boundcheck-html", "out/report.html", "--boundcheck-markdown", "summary.md")
    pytester.runpytest_subprocess("-n", "2", *QUICK, *JSON, *outputs).assert_outcomes(passed=1, failed=4)
    saved, results = read_results()
    assert verdicts(results) == expected
    assert not saved["partial"]
    assert all(f'id="claim-{name}"' in Path("out/report.html").read_text("utf-8") for name in expected)
    assert "fatal" in Path("summary.md").read_text("utf-8")


def test_effort_and_seed_reach_the_search(pytester, write_claim, read_results):
    # No rule of proof covers `sign`, so no proof cuts the search short.
    write_claim("right", "sign(x) * x * exp(-x) <= 1 / 2")
    pytester.runpytest(*QUICK, *JSON, "--boundcheck-seed", "5", "--boundcheck-no-cache")
    quick = read_results()[1]["right"]
    pytester.runpytest(*JSON, "--boundcheck-no-cache")
    assert quick["cases"] < read_results()[1]["right"]["cases"]
    assert quick["seed"] == 5
    assert not Path(".boundcheck").exists()


def test_the_check_claim_fixture(pytester, read_results):
    pytester.makepyfile(
        """
        from boundcheck import Claim

        X = {"x": {"min": 0, "max": 2}}

        def test_by_id(check_claim):
            assert check_claim("notes-thm-14.1-large-steps").verdict == "refuted"

        def test_without_examples(check_claim):
            claim = Claim("x^2 <= x", id="known", vars=X, expect="refuted", example=[{"x": 2}])
            assert check_claim(claim, examples=False).examples == ()

        def test_own_function(check_claim):
            check_claim(Claim("double(x) <= x", id="own", vars=X, functions={"double": lambda x: 2 * x}))

        def test_missing(check_claim):
            check_claim("no-such-claim")
        """
    )
    run = pytester.runpytest(*QUICK, *JSON)
    run.assert_outcomes(passed=2, failed=2)
    run.stdout.fnmatch_lines(["To replay it, give the Claim: example=*'x': *", "*no such file*"])
    assert verdicts(read_results()[1]) == {
        "known": "refuted",
        "notes-thm-14.1-large-steps": "refuted",
        "own": "refuted",
        "test_missing": "inconclusive",
    }


def test_a_crash_is_reported_as_inconclusive(pytester, write_claim, read_results, monkeypatch):
    monkeypatch.setattr(boundcheck.pytest_plugin.run, "check_and_prove", lambda *_: 1 / 0)
    write_claim("right", "true")
    pytester.runpytest(*JSON).assert_outcomes(failed=1)
    assert "the check crashed" in read_results()[1]["right"]["reason"]


def test_a_damaged_kept_case_is_a_warning(pytester, write_claim):
    write_claim("known", "false", REFUTED)
    (pytester.mkdir(".boundcheck") / "known.counterexample.json").write_text("?")
    pytester.runpytest("-W", "always::pytest.PytestWarning").assert_outcomes(passed=1, warnings=1)


def test_stopping_early_marks_the_outputs_as_partial(pytester, write_claim, read_results):
    write_claim("first", "false")
    write_claim("second", "false")
    pytester.runpytest("-x", *JSON)
    saved, results = read_results()
    assert (list(results), saved["partial"], saved["unfinished"]) == (["first"], True, ["second"])


def test_sigterm_keeps_the_finished_results(pytester, write_claim, read_results):
    pytester.makeconftest(
        """
        import signal

        def pytest_runtest_call(item):
            if item.name == "second":
                signal.raise_signal(signal.SIGTERM)
        """
    )
    write_claim("first", "false", REFUTED)
    write_claim("second", "true")
    assert pytester.runpytest_subprocess(*JSON).ret == pytest.ExitCode.INTERRUPTED
    saved, results = read_results()
    assert (list(results), saved["partial"], saved["unfinished"]) == (["first"], True, ["second"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--boundcheck-html", "right.claim.toml/report.html"], "*cannot be written*"),
        (["--boundcheck-json", "right.claim.toml"], "*may be your input*"),
        (["--boundcheck-seed", "-1"], "*is negative*"),
    ],
)
def test_bad_options_are_refused_before_any_test(pytester, write_claim, options, message):
    write_claim("right", "true")
    run = pytester.runpytest("=".join(options))
    assert run.ret == pytest.ExitCode.USAGE_ERROR
    run.stderr.fnmatch_lines([message])


def test_collecting_writes_nothing(pytester, write_claim):
    write_claim("right", "true")
    assert pytester.runpytest("--collect-only", *JSON).ret == pytest.ExitCode.OK
    assert not Path("results.json").exists()


def test_a_run_with_no_claims_imports_nothing_heavy(pytester):
    pytester.makepyfile(
        """
        import json, pathlib, sys

        def test_other():
            pathlib.Path("modules.json").write_text(json.dumps(list(sys.modules)))
        """
    )
    pytester.runpytest_subprocess().assert_outcomes(passed=1)
    modules = set(json.loads(Path("modules.json").read_text()))
    ours = {name for name in modules if name.startswith("boundcheck.")}
    plugin = {"boundcheck.pytest_plugin", "boundcheck.pytest_plugin.names"}
    assert ours == {"boundcheck.errors", "boundcheck.version", *plugin}
    assert not modules & {"numpy", "flint", "scipy", "cvxpy", "jinja2", "pydantic", "rich", "typer"}
