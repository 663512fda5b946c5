"""The pytest plugin: every *.claim.toml is a test.

pytest loads this in every run, so the checker itself is imported only when a claim runs.
"""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from boundcheck.pytest_plugin.names import KEPT_CASES, OUTPUTS, RESULTS, SUFFIX

if TYPE_CHECKING:
    from boundcheck.results import Result


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("boundcheck", "checking claims")
    for output in OUTPUTS:
        group.addoption(
            f"--boundcheck-{output}", metavar="FILE", help=f"write the claims' results as {output}"
        )
    group.addoption(
        "--boundcheck-effort",
        choices=("quick", "normal", "deep"),
        default="normal",
        help="how hard to search",
    )
    group.addoption("--boundcheck-seed", type=int, default=0, metavar="N", help="the seed of each search")
    group.addoption(
        "--boundcheck-no-cache", action="store_true", help=f"neither try nor keep the cases in {KEPT_CASES}"
    )


def pytest_configure(config: pytest.Config) -> None:
    if config.getoption("--boundcheck-seed") < 0:
        raise pytest.UsageError("--boundcheck-seed is negative. Give a whole number from 0 up.")
    paths = {output: Path(path) for output in OUTPUTS if (path := config.getoption(f"--boundcheck-{output}"))}
    if paths and not (hasattr(config, "workerinput") or config.getoption("collectonly")):
        from boundcheck.pytest_plugin.gather import Gatherer

        config.pluginmanager.register(
            Gatherer({key: config.invocation_params.dir / path for key, path in paths.items()})
        )


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    # Editors and archivers leave hidden copies of files.
    is_claim = file_path.name.lower().endswith(SUFFIX) and not file_path.name.startswith(".")
    return ClaimFile.from_parent(parent, path=file_path) if is_claim else None


def pytest_ignore_collect(collection_path: Path) -> bool | None:
    # It holds the files that replay old failures, and a project's `norecursedirs` may not cover it.
    return collection_path.name == KEPT_CASES or None


class ClaimFile(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        yield ClaimItem.from_parent(self, name=self.path.name[: -len(SUFFIX)])


class ClaimItem(pytest.Item):
    def runtest(self) -> None:
        from boundcheck.pytest_plugin.run import run_claim

        run_claim(self, self.path)

    def repr_failure(self, excinfo: pytest.ExceptionInfo[BaseException], style: Any = None) -> Any:
        return (
            str(excinfo.value)
            if excinfo.errisinstance(pytest.fail.Exception)
            else super().repr_failure(excinfo)
        )

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, f"claim {self.name}"


@pytest.fixture
def check_claim(request: pytest.FixtureRequest) -> Callable[..., Result]:
    """`check_claim(claim, examples=True)` tests a Claim, a file or a catalogue id like a claim file."""
    from functools import partial

    from boundcheck.pytest_plugin.run import run_claim

    return partial(run_claim, request.node)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    if results := item.stash.get(RESULTS, None):
        vars(report)["boundcheck_results"] = results
        del item.stash[RESULTS]
    return report
