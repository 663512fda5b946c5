"""What the tests of the command share."""

import json
import os
import subprocess
import sysconfig
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
import pytest

from boundcheck.cli.app import run

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

_FORMULAS = {
    "true": "x^2 <= 2 * x",
    "false": "x^2 <= x",
    "undefined": "0 <= 1 / x",
    # No rule proves it, so that its search takes all of a budget.
    "unproved": "sum(1 / (j + x)^2 for j in range(1, floor(20 * x) + 2)) <= 2",
}


@dataclass(frozen=True)
class Finished:
    status: int
    out: str
    err: str


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    """An empty working folder, and output that is not taken for a terminal."""
    monkeypatch.chdir(tmp_path)
    for name in ("FORCE_COLOR", "TTY_COMPATIBLE", "TTY_INTERACTIVE"):
        monkeypatch.delenv(name, raising=False)
    return tmp_path


@pytest.fixture
def cli(scratch, capsys):
    """Runs the command in this process."""

    def cli(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stopped:
            run([str(argument) for argument in arguments])
        return Finished(stopped.value.code, *capsys.readouterr())

    return cli


@pytest.fixture
def start_command(scratch):
    """Starts the installed command in a process group of its own, and ends whatever it leaves running."""
    started = []

    def start_command(*arguments, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, **options}
        command = [Path(sysconfig.get_path("scripts"), "boundcheck"), *arguments]
        started.append(psutil.Popen(command, stdin=subprocess.DEVNULL, start_new_session=True, **options))
        return started[-1]

    yield start_command
    for process in started:
        with suppress(psutil.NoSuchProcess):
            for each in (*process.children(recursive=True), process):
                each.kill()
        process.communicate()


@pytest.fixture
def write_claim(scratch):
    """Writes a claim about x in [0, 2]. The formula may be `true`, `false`, `undefined` or `unproved`."""

    def write_claim(name, formula, fields="", example=None):
        path = Path(f"{name}.claim.toml")
        path.parent.mkdir(parents=True, exist_ok=True)
        text = f'{fields}\nclaim = "{_FORMULAS.get(formula, formula)}"\n[vars]\nx = {{ min = 0, max = 2 }}\n'
        path.write_text(text + ("" if example is None else f"[[example]]\nx = {example}\n"), encoding="utf-8")
        return str(path)

    return write_claim


@pytest.fixture
def read_results():
    """A results file, and its results by id."""

    def read_results(path="results.json"):
        saved = json.loads(Path(path).read_text(encoding="utf-8"))
        return saved, {result["id"]: result for result in saved["results"]}

    return read_results
