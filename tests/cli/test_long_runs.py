"""Progress, interruption, crashes and dead workers."""

import os
import pty
import re
import signal
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from boundcheck.checks.running import batch
from boundcheck.checks.running.batch import check_task

PATIENCE = 60
ENDLESS = ("--budget", "600", "--json", "results.json", "--html", "report.html")


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return value


def has_ended(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.fixture
def long_run(start_command, write_claim):
    """One claim is finished, and two workers search on. Gives the command and its workers."""
    write_claim("a-quick", "false", 'expect = "refuted"', example=2)
    write_claim("b-slow", "unproved")
    write_claim("c-slow", "unproved")
    process = start_command("check", ".", "--jobs", "2", *ENDLESS)
    assert process.stdout.readline().startswith("a-quick")
    workers = process.children()
    assert len(workers) == 2
    yield process, workers
    for worker in workers:
        with suppress(psutil.NoSuchProcess):
            worker.kill()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=["SIGINT", "SIGTERM"])
@pytest.mark.parametrize(
    "senders", [[os.kill], [os.killpg], [os.kill, os.killpg]], ids=["pid", "group", "both"]
)
def test_an_interruption_keeps_the_finished_results(long_run, read_results, number, senders):
    process, workers = long_run
    for send in senders:
        send(process.pid, number)
    out, err = process.communicate(timeout=PATIENCE)
    saved, results = read_results()
    assert (process.returncode, err) == (3, "")
    assert "Interrupted" in out
    assert (saved["partial"], saved["unfinished"]) == (True, ["b-slow", "c-slow"])
    assert list(results) == ["a-quick"]
    assert "b-slow" in Path("report.html").read_text("utf-8")
    assert all(map(has_ended, workers))


class InterruptedWhenFreed:
    def __del__(self):
        signal.raise_signal(signal.SIGINT)


def interrupted_in_a_finaliser(claim, seed, **options):
    InterruptedWhenFreed()
    check_task(claim, seed, **options)
    pytest.fail("the search ran to its end")


def interrupted_in_an_import(*_, **__):
    try:
        signal.raise_signal(signal.SIGINT)
    except KeyboardInterrupt as error:
        raise ImportError("initialization failed") from error


@pytest.mark.parametrize("task", [interrupted_in_a_finaliser, interrupted_in_an_import])
def test_an_interruption_counts_wherever_it_lands(cli, write_claim, read_results, monkeypatch, task):
    monkeypatch.setattr(batch, "check_task", task)
    finished = cli("check", write_claim("slow", "unproved"), "--effort", "quick", "--json", "results.json")
    saved, results = read_results()
    assert (finished.status, finished.err, "Interrupted" in finished.out) == (3, "", True)
    assert (saved["unfinished"], results) == (["slow"], {})


def test_workers_do_not_outlive_a_killed_command(long_run):
    process, workers = long_run
    process.kill()
    assert wait_until(lambda: all(map(has_ended, workers)))


def test_a_killed_worker_costs_its_claim_alone(start_command, write_claim, read_results):
    write_claim("a-slow", "unproved")
    write_claim("b-quick", "false", 'expect = "refuted"')
    process = start_command("check", ".", "--jobs", "1", *ENDLESS)
    (worker,) = wait_until(process.children)
    # It is given its job as soon as it exists.
    wait_until(lambda: sum(worker.cpu_times()[:2]) > 0.1)
    worker.kill()
    process.communicate(timeout=PATIENCE)
    saved, results = read_results()
    assert (process.returncode, saved["partial"]) == (3, False)
    assert (results["a-slow"]["verdict"], results["b-quick"]["verdict"]) == ("inconclusive", "refuted")
    assert "worker process died" in results["a-slow"]["reason"]


def faulty_task(claim, seed, **options):
    if claim.id == "raises" or (claim.id, seed) == ("raises-once", 1):
        raise ZeroDivisionError("planted")
    if claim.id == "exits":
        os._exit(0)
    return check_task(claim, seed, **options)


@pytest.fixture
def faults(monkeypatch):
    monkeypatch.setattr(batch, "check_task", faulty_task)


@pytest.mark.usefixtures("faults")
def test_a_crash_costs_its_claim_alone(cli, write_claim, read_results):
    for name in ("exits", "fine", "raises", "sound"):
        write_claim(name, "false", 'expect = "refuted"')
    assert cli("check", ".", "--jobs", 1, "--json", "results.json").status == 3
    results = read_results()[1]
    assert [result["verdict"] for result in results.values()] == ["inconclusive", "refuted"] * 2
    assert "ZeroDivisionError: planted" in results["raises"]["reason"]


@pytest.mark.usefixtures("faults")
@pytest.mark.parametrize(("name", "seeds"), [("raises", 1), ("raises-once", 2)])
def test_a_crash_is_never_a_pass(cli, write_claim, name, seeds):
    finished = cli("check", write_claim(name, "true"), "--seeds", seeds, "--effort", "quick")
    assert finished.status == 3
    assert "the check crashed" in finished.out


class Terminal:
    def __init__(self):
        self.screen, self.device = pty.openpty()
        self.text = ""

    def read_until(self, pattern):
        """Also returns when the command closes the terminal."""
        with suppress(OSError):
            while not re.search(pattern, self.text) and (data := os.read(self.screen, 4096)):
                self.text += data.decode(errors="replace")
        return re.search(pattern, self.text)


@pytest.mark.parametrize("count", [1, 2])
def test_the_progress_bar_moves_while_no_claim_finishes(start_command, write_claim, read_results, count):
    paths = [write_claim(f"slow-{index}", "unproved") for index in range(count)]
    terminal = Terminal()
    environment = {**os.environ, "TERM": "xterm", "COLUMNS": "100"}
    options = ("--jobs", "1", "--budget", "600", "--json", "results.json")
    process = start_command("check", *paths, *options, stdout=terminal.device, env=environment)
    os.close(terminal.device)
    try:
        assert terminal.read_until(rf"0/{count}\S* \S*0:00:0[1-9]")
        process.send_signal(signal.SIGINT)
        assert terminal.read_until("Interrupted"), terminal.text
        assert process.wait(PATIENCE) == 3
    finally:
        os.close(terminal.screen)
    assert terminal.text.rindex("\x1b[?25h") > terminal.text.rindex("\x1b[?25l"), "the cursor stays hidden"
    assert len(read_results()[0]["unfinished"]) == count
