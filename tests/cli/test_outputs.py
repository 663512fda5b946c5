"""The files that a run writes: results, saved counterexamples and kept cases."""

import json
import os
import shlex
from pathlib import Path
from xml.etree import ElementTree

import pytest

from boundcheck.checks.running import batch
from boundcheck.errors import InputError
from boundcheck.files import write_text

QUICK = ("--effort", "quick")
# False at one point, which nothing leads a search to.
NEEDLE = "1 if (x * 1000003) % 1000033 == 777777 else 0"
HAYSTACK, POINT = f"({NEEDLE}) + x <= x + 1 / 2", '"777777/1000003"'


def test_all_four_outputs(cli, write_claim, read_results):
    names = {"json": "out/results.json", "html": "out/a/b.html", "junit": "junit.xml", "markdown": "pr.md"}
    options = [part for output, name in names.items() for part in (f"--{output}", name)]
    assert cli("check", write_claim("wrong", "false"), *options).status == 1
    assert read_results(names["json"])[1]["wrong"]["verdict"] == "refuted"
    assert ElementTree.parse(names["junit"]).find(".//testcase[@name='wrong']/failure") is not None
    assert 'id="claim-wrong"' in Path(names["html"]).read_text("utf-8")
    assert "refuted" in Path(names["markdown"]).read_text("utf-8")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--json", "folder"], "it is a folder"),
        (["--html", "file/report.html"], "part of the path is a file"),
        (["--junit", "file/deeper/junit.xml"], "part of the path is a file"),
        (["--markdown", "new/" + "x" * 300], "too long"),
        (["--json", "link"], "part of the path is a file"),
        (["--save", "file"], "part of the path is a file"),
        (["--json", "same", "--html", "folder/../same"], "two outputs"),
        (["--html", "right.claim.toml"], "may be your input"),
    ],
)
def test_a_bad_output_is_refused_before_the_search(cli, write_claim, monkeypatch, options, message):
    monkeypatch.setattr(batch, "run_all", lambda *_: pytest.fail("the search began"))
    Path("folder").mkdir()
    Path("file").touch()
    Path("link").symlink_to("file/results.json")
    finished = cli("check", write_claim("right", "true"), *options)
    assert finished.status == 2
    assert message in finished.err


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_full_disk_does_not_cost_the_verdict(cli, write_claim):
    finished = cli("eval", write_claim("wrong", "false", example=2), "--json", "/dev/full")
    assert finished.status == 2
    assert "refuted" in finished.out
    assert "No space left" in finished.err


def test_a_failed_write_leaves_the_old_file(scratch, monkeypatch):
    def fail(*_):
        raise OSError(5, "Input/output error")

    Path("results.json").write_text("old")
    monkeypatch.setattr(os, "replace", fail)
    with pytest.raises(InputError, match="Input/output error"):
        write_text(Path("results.json"), "new")
    assert {path.name: path.read_text() for path in scratch.iterdir()} == {"results.json": "old"}


def test_writing_keeps_a_link_and_a_private_mode(scratch):
    Path("real").touch(mode=0o600)
    Path("link").symlink_to("real")
    write_text(Path("link"), "new")
    assert (Path("real").read_text(), Path("real").stat().st_mode & 0o777) == ("new", 0o600)


def test_a_saved_counterexample_replays(cli, write_claim, read_results):
    write_claim("claims/wrong", "false", "# My comment", example=0.5)
    write_claim("claims/right", "true")
    finished = cli("check", "claims", *QUICK, "--save", "my finds", "--json", "results.json")
    assert os.listdir("my finds") == ["wrong.claim.toml"]
    assert "# My comment" in Path("my finds/wrong.claim.toml").read_text()

    (line,) = (line for line in finished.out.splitlines() if line.startswith("Saved."))
    assert cli(*shlex.split(line.partition("boundcheck ")[2]), "--json", "again.json").status == 1
    found, (replayed,) = (
        read_results()[1]["wrong"]["counterexample"],
        read_results("again.json")[0]["results"],
    )
    assert [example["case"] for example in replayed["examples"]] == [found["case"]]


def test_save_never_overwrites(cli, write_claim, scratch):
    path = write_claim("wrong", "false")
    before = Path(path).read_bytes()
    for _ in range(2):
        assert "wrong.2.claim.toml" in cli("check", path, "--save", ".").out
    assert Path(path).read_bytes() == before
    assert len(list(scratch.glob("*.claim.toml"))) == 2


def test_an_id_cannot_lead_out_of_a_folder(cli, write_claim, scratch):
    cli("check", write_claim("wrong", "false", 'id = "../a/b"'), "--save", "found")
    assert sorted(os.listdir()) == [".boundcheck", "found", "wrong.claim.toml"]
    assert os.listdir("found") == ["a-b.claim.toml"]


@pytest.fixture
def kept_needle(cli, write_claim):
    """A false claim whose one counterexample is known only to the folder of kept cases."""
    assert cli("check", write_claim("needle", HAYSTACK, example=POINT)).status == 1
    return write_claim("needle", HAYSTACK)


def test_kept_cases_are_tried_first(cli, kept_needle):
    assert cli("check", kept_needle, *QUICK).status == 1
    assert Path(".boundcheck/.gitignore").read_text() == "*\n"


@pytest.mark.parametrize("options", [["--no-examples"], ["--no-cache"], ["--cache", "elsewhere"]])
def test_a_run_can_leave_the_kept_cases_alone(cli, kept_needle, options):
    assert cli("check", kept_needle, *QUICK, *options).status == 0
    assert cli("check", kept_needle, *QUICK).status == 1


@pytest.mark.parametrize("fields", ['assume = ["x >= 1"]', 'setting = "function"'])
def test_a_kept_case_cannot_refute_a_claim_that_it_no_longer_fits(cli, kept_needle, write_claim, fields):
    finished = cli("check", write_claim("needle", HAYSTACK, fields), *QUICK)
    assert finished.status == 0
    assert "Warning" not in finished.out + finished.err


@pytest.mark.parametrize(
    "damage",
    [b"", b'{"case": {"x"', b"[1]", b'{"case": 3}', b"\xff\x00", b"[" * 10**5],
    ids=lambda damage: repr(damage[:12]),
)
def test_a_damaged_entry_is_skipped_with_one_warning(cli, write_claim, damage):
    path = write_claim("wrong", "false")
    cli("check", path)
    for entry in Path(".boundcheck").glob("*.json"):
        entry.write_bytes(damage)
    finished = cli("check", path)
    assert finished.status == 1
    assert "is damaged, and was skipped" in finished.out
    assert "damaged" not in cli("check", path).out


def test_the_warning_shows_in_a_run_of_several_claims(cli, write_claim):
    for name in ("first", "second"):
        write_claim(name, "false", 'expect = "refuted"')
    write_text(Path(".boundcheck/first.tightest.json"), "?")
    finished = cli("check", ".")
    assert finished.status == 0
    assert "first.tightest.json is damaged" in finished.err


def test_no_examples_never_opens_an_entry(cli, write_claim):
    write_text(Path(".boundcheck/wrong.counterexample.json"), "?")
    assert "damaged" not in cli("check", write_claim("wrong", "false"), "--no-examples").out
    assert "case" in json.loads(Path(".boundcheck/wrong.counterexample.json").read_text())


def test_a_folder_that_cannot_be_written_costs_only_a_warning(cli, write_claim):
    Path(".boundcheck").touch()
    finished = cli("check", write_claim("wrong", "false", 'expect = "refuted"'))
    assert finished.status == 0
    assert "the cases were not kept" in finished.out
