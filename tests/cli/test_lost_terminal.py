"""The files of a run are written whatever becomes of its terminal, its other outputs or its locale."""

import os
import signal
from pathlib import Path

import pytest

needs_a_full_disk = pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")


@pytest.fixture
def two_claims(write_claim):
    return ["eval", write_claim("a", "true", example=1), write_claim("b", "true", example=2), "--jobs", "1"]


def test_a_reader_that_leaves_costs_nothing(start_command, two_claims, read_results):
    reading, writing = os.pipe()
    os.close(reading)
    process = start_command(*two_claims, "--json", "results.json", stdout=writing)
    os.close(writing)
    assert (process.stderr.read(), process.wait()) == ("", 0)
    assert list(read_results()[1]) == ["a", "b"]


@needs_a_full_disk
def test_a_full_standard_output_is_named(start_command, two_claims, read_results):
    with open("/dev/full", "w") as full:
        process = start_command(*two_claims, "--json", "results.json", stdout=full)
    assert (
        process.stderr.read() == "standard output cannot be written: No space left on device. Redirect it.\n"
    )
    assert (process.wait(), list(read_results()[1])) == (2, ["a", "b"])


@needs_a_full_disk
def test_a_failed_output_does_not_cancel_the_later_ones(cli, two_claims):
    finished = cli(*two_claims, "--json", "/dev/full", "--markdown", "summary.md")
    assert (finished.status, "/dev/full: cannot be written" in finished.err) == (2, True)
    assert "2 claims" in Path("summary.md").read_text("utf-8")


@pytest.fixture
def hangups_count():
    """Under nohup the command would inherit that they are ignored, and rightly run on."""
    before = signal.signal(signal.SIGHUP, signal.SIG_DFL)
    yield
    signal.signal(signal.SIGHUP, before)


@pytest.mark.usefixtures("hangups_count")
def test_a_closed_terminal_keeps_the_finished_results(start_command, write_claim, read_results):
    claims = (
        write_claim("a", "false", 'expect = "refuted"'),
        write_claim("b", "unproved"),
    )
    process = start_command("check", *claims, "--jobs", "1", "--budget", "3600", "--json", "results.json")
    assert "refuted" in process.stdout.readline()
    os.killpg(process.pid, signal.SIGHUP)
    assert process.wait(timeout=60) == 3
    saved, results = read_results()
    assert (list(results), saved["unfinished"]) == (["a"], ["b"])


def test_any_id_is_kept_and_saved_in_an_ascii_locale(start_command, write_claim):
    ascii_only = {**os.environ, "LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    claim = write_claim("a", "false", 'id = "Rényi-ε"', example=2)
    process = start_command("check", claim, "--save", "saved", env=ascii_only)
    assert (process.communicate()[1], process.returncode) == ("", 1)
    assert (
        len(list(Path("saved").iterdir()))
        == len(list(Path(".boundcheck").glob("*.counterexample.json")))
        == 1
    )
