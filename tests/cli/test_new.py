"""`boundcheck new`, `list`, `show` and `--help`."""

import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

import boundcheck
from boundcheck import catalog
from boundcheck.cli.new import TOPICS
from boundcheck.language.fields import SETTINGS


@pytest.mark.parametrize("setting", SETTINGS)
def test_every_template_holds(cli, setting):
    assert "boundcheck check draft.claim.toml" in cli("new", "draft", "--setting", setting).out
    assert boundcheck.load("draft.claim.toml").spec.setting == setting
    finished = cli("check", "draft.claim.toml", "--effort", "quick")
    assert finished.status == 0
    assert finished.out.startswith("draft: holds")


@pytest.mark.parametrize("topic", TOPICS)
def test_every_topic_holds_and_fails_when_turned_around(cli, topic):
    cli("new", "draft", "--topic", topic)
    assert cli("check", "draft.claim.toml", "--effort", "quick").out.startswith("draft: holds")
    claim = boundcheck.load("draft.claim.toml")
    turned = claim.changed(claim=claim.fields["claim"].replace(" <= ", " >= "))
    assert boundcheck.check(turned, effort="quick").verdict == "refuted"


def test_a_copy_takes_its_own_name(cli):
    cli("new", "drafts/mine.claim.toml", "--from", "notes-thm-14.1")
    copy, original = boundcheck.load("drafts/mine.claim.toml"), boundcheck.load("notes-thm-14.1")
    assert copy.fields == {**original.fields, "id": "mine"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["taken"], "already exists"),
        (["folder/"], "does not name a file"),
        (["draft", "--setting", "functoin"], "Did you mean `function`?"),
        (["draft", "--topic", "operator"], "Did you mean `operators`?"),
        (["draft", "--topic", "sets", "--setting", "dataset"], "not both"),
        (["draft", "--from", "no-such-thing"], "no such file"),
        (["draft", "--from", "notes-thm-14.1", "--setting", "dataset"], "not both"),
    ],
)
def test_new_refuses_and_changes_nothing(cli, scratch, arguments, message):
    Path("taken.claim.toml").write_text("mine")
    finished = cli("new", *arguments)
    assert finished.status == 2
    assert message in finished.err
    assert {path.name: path.read_text() for path in scratch.iterdir()} == {"taken.claim.toml": "mine"}


def test_list_gives_every_id_with_its_expectation(cli):
    listed = dict(line.split()[:2] for line in cli("list").out.splitlines())
    folder = Path(catalog.__file__).parent
    assert listed == {
        path.name.removesuffix(".claim.toml"): tomllib.loads(path.read_text("utf-8")).get("expect", "holds")
        for path in folder.glob("*.claim.toml")
    }
    assert list(listed).index("lei-thm-4.4") < list(listed).index("lei-thm-4.14a")


def test_show_prints_the_file(cli):
    assert cli("show", "lei-lem-A.1").out == catalog.files()["lei-lem-A.1"].read_text("utf-8")


def test_version(cli):
    assert cli("--version").out == f"boundcheck {boundcheck.__version__}\n"


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "boundcheck", "--help"]
    finished = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip().partition(".")[0] for line in finished.stderr.splitlines()}
    assert "Exit status" in finished.stdout
    assert "typer" in imported
    assert not imported & {"numpy", "flint", "scipy", "cvxpy", "hypothesis", "jinja2", "pydantic", "rich"}
