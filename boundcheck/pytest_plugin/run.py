"""One claim as a test."""

import os
import shlex
from pathlib import Path

import pytest

from boundcheck import report
from boundcheck.checks.check import Target, as_claim, check_and_prove, effort_of
from boundcheck.checks.running.batch import unchecked
from boundcheck.checks.running.cache import CaseCache, make_ignored_folder
from boundcheck.checks.running.saving import save_claim_file
from boundcheck.checks.running.workers import crash_reason
from boundcheck.errors import InputError
from boundcheck.language.claim import Claim
from boundcheck.pytest_plugin.names import KEPT_CASES, OUTPUTS, RESULTS
from boundcheck.results import Result, Run


def run_claim(item: pytest.Item, claim: Target, examples: bool = True) -> Result:
    """Fails the test unless the verdict is the expected one."""
    option, folder = item.config.getoption, item.config.rootpath / KEPT_CASES
    cache = None if option("--boundcheck-no-cache") else CaseCache(folder)
    try:
        claim = as_claim(claim)
        effort = effort_of(option("--boundcheck-effort"), None)
        result = check_and_prove(claim, option("--boundcheck-seed"), effort, examples, cache)
    except InputError as error:
        _record(item, _failed(item, claim, str(error)))
        raise pytest.fail.Exception(str(error), pytrace=False) from None
    except Exception as error:
        _record(item, _failed(item, claim, crash_reason(error)))
        raise
    _record(item, result)
    if not result.as_expected:
        pytest.fail(
            f"{report.result_text(result)}\n\n{_replay(claim, result, folder)}".rstrip(), pytrace=False
        )
    for warning in result.warnings:
        item.warn(pytest.PytestWarning(warning))
    return result


def _failed(item: pytest.Item, claim: Target, reason: str) -> Result:
    if isinstance(claim, Claim):
        return unchecked(claim, reason)
    return Result(item.name, "inconclusive", reason=reason)


def _record(item: pytest.Item, result: Result) -> None:
    if any(item.config.getoption(f"--boundcheck-{output}") for output in OUTPUTS):
        item.stash.setdefault(RESULTS, []).append(report.to_json(Run((result,))))


def _replay(claim: Claim, result: Result, folder: Path) -> str:
    witness = result.counterexample or result.undefined
    if witness is None:
        return ""
    if claim.spec.functions:
        return f"To replay it, give the Claim: example=[{witness.case!r}]"
    try:
        make_ignored_folder(folder)
        path = save_claim_file(folder / "replay", claim.id, witness.claim_file)
    except InputError:
        return f"To replay it, save this as a claim file:\n\n{witness.claim_file}"
    return f"Replay it with: boundcheck eval {shlex.quote(os.path.relpath(path))}"
