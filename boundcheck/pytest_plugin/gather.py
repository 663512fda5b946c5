"""Gathering the results of a pytest run, from every xdist worker, into one set of outputs."""

import signal
import threading
from collections.abc import Generator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import pytest

from boundcheck import report
from boundcheck.errors import InputError
from boundcheck.files import require_outputs, write_each
from boundcheck.pytest_plugin.names import SUFFIX
from boundcheck.report.merge import merge
from boundcheck.results import Result, Run

_RENDERERS = {
    "html": report.to_html,
    "json": report.to_json,
    "markdown": report.to_markdown,
    "latex": report.to_latex,
}
_RAN_TO_THE_END = (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED, pytest.ExitCode.NO_TESTS_COLLECTED)


class Gatherer:
    def __init__(self, paths: dict[str, Path]) -> None:
        try:
            require_outputs(paths.values())
        except InputError as error:
            raise pytest.UsageError(str(error)) from None
        self._paths = paths
        self._runs: list[Run] = []
        self._collected: list[str] = []
        self._finished: set[str] = set()
        self._failure = ""

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtestloop(self) -> Generator[None, object, object]:
        """CI stops a job with SIGTERM, which would otherwise cost the outputs."""
        is_unhandled = signal.getsignal(signal.SIGTERM) == signal.SIG_DFL
        if not is_unhandled or threading.current_thread() is not threading.main_thread():
            return (yield)
        signal.signal(signal.SIGTERM, _interrupt_once)
        try:
            return (yield)
        finally:
            if signal.getsignal(signal.SIGTERM) == _interrupt_once:
                signal.signal(signal.SIGTERM, signal.SIG_DFL)

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        self._collected = [item.nodeid for item in session.items]

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_node_collection_finished(self, ids: Sequence[str]) -> None:
        self._collected = list(ids)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._runs += _runs_of(report)
        if report.when != "setup" or not report.passed:
            self._finished.add(report.nodeid)

    def pytest_sessionfinish(self, session: pytest.Session, exitstatus: int) -> None:
        run = merge(self._runs)
        left = [test for test in self._collected if test not in self._finished]
        run = replace(
            run,
            results=tuple(sorted(run.results, key=lambda result: result.id)),
            partial=bool(left) or exitstatus not in _RAN_TO_THE_END,
            unfinished=tuple(filter(None, map(_claim_name, left))),
        )
        try:
            write_each((path, partial(_RENDERERS[output], run)) for output, path in self._paths.items())
        except InputError as error:
            self._failure, session.exitstatus = str(error), pytest.ExitCode.USAGE_ERROR

    def pytest_terminal_summary(self, terminalreporter: "pytest.TerminalReporter") -> None:
        if self._failure:
            terminalreporter.write_line(f"boundcheck: {self._failure}", red=True)
            return
        for path in self._paths.values():
            terminalreporter.write_line(f"boundcheck wrote {path}")


def _interrupt_once(*_: object) -> None:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    raise KeyboardInterrupt


def _claim_name(test_id: str) -> str | None:
    path, _, name = test_id.rpartition("::")
    return name if path.lower().endswith(SUFFIX) else None


def _runs_of(test: pytest.TestReport) -> list[Run]:
    texts: list[str] = getattr(test, "boundcheck_results", [])
    if not texts and test.failed and (name := _claim_name(test.nodeid)):
        # Its worker died: the claim must not drop out of the report.
        texts = [report.to_json(Run((Result(name, "inconclusive", reason=test.longreprtext[-2000:]),)))]
    return [report.from_json(text, test.nodeid) for text in texts]
