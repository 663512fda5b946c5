"""`boundcheck check --claim`."""

import tomllib
from fractions import Fraction
from pathlib import Path

import pytest

from boundcheck.cli.inline import claim_of, fields_of
from boundcheck.kernel.sorts import Point, Range, Scalar, Several


@pytest.mark.parametrize(
    ("option", "expected"),
    [
        ("x=0..1", Range(0, 1)),
        ("x = -1.5 .. -1/2", Range(Fraction(-3, 2), Fraction(-1, 2))),
        ("x in [0, 4]", Range(0, 4)),
        ("x=0:4", Range(0, 4)),
        ("x=1..9,integer", Range(1, 9, integer=True)),
        ("x=1..1E6,int,log", Range(1, 10**6, integer=True, log=True)),
        ("x=0..1,length=5", Several(Scalar(Range(0, 1)), 5)),
        ("x={ min = 0.1, max = 2 }", Range(Fraction(1, 10), 2)),
        ("x=point", Point("d")),
    ],
)
def test_ranges(option, expected):
    formula = "sum(x) <= 1" if not isinstance(expected, Range) else "x <= 1"
    claim = claim_of(fields_of(claim=formula, setting="function", vars=[option]))
    assert claim.spec.variables == {"x": Scalar(expected) if isinstance(expected, Range) else expected}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--var", "x"], "has no name and value"),
        (["--var", "x=1"], "is not a range"),
        (["--var", "x=0...5"], "is not a range"),
        (["--var", "x={min"], "is not a range"),
        (["--var", "x=0..1,000"], "unknown key"),
        (["--var", "x=2..1"], "is empty"),
        (["--var", "x=0..1,intger"], "Did you mean `integer`?"),
        (["--var", "x=0..1", "--var", "x=0..2"], "twice"),
        (["--var", "x=point"], "Take its norm"),
        ([], "--var x=0..1"),
    ],
)
def test_bad_options(cli, options, message):
    finished = cli("check", "--claim", "x <= 1", *options)
    assert finished.status == 2
    assert message in finished.err


def test_assumptions_and_lets_reach_the_claim(cli):
    claim = ("check", "--claim", "y ≤ x", "--var", "x=0..2", "--let", "y=x²", "--effort", "quick")
    assert cli(*claim).status == 1
    assert cli(*claim, "--assume", "x <= 1").status == 0
    assert not Path(".boundcheck").exists()


def test_every_option_becomes_its_field_in_the_saved_file(cli):
    fields = {
        "claim": "worst(norm(w)) <= norm(u) / 2",
        "setting": "dataset",
        "losses": "convex",
        "domain": "ball",
        "algorithm": "sgd",
        "step_size": "1 / (t + 1)",
        "sampling": "shuffle",
        "batch": 2,
        "start": "u",
        "output": "path[0]",
        "expect": "refuted",
    }
    options = [part for key, value in fields.items() for part in (f"--{key.replace('_', '-')}", value)]
    assert cli("check", *options, "--var", "u=point", "--effort", "quick", "--save", ".").status == 0
    saved = tomllib.loads(Path("claim.claim.toml").read_text())
    assert {key: saved[key] for key in fields} == {**fields, "losses": ["convex"], "algorithm": ["sgd"]}
    assert "refuted" in cli("eval", "claim.claim.toml").out


def test_a_list_may_stand_for_a_repeated_key():
    def fields(lengths, sets):
        variables = [f"p=distribution,{lengths}", f"r=0..1,{lengths}", f"u=point,{sets}"]
        return fields_of(vars=variables, random=[f"s=rademacher(),{lengths}"])

    assert fields("length=[T + 1, 3]", "in=[C,W]") == fields("length=T+1,length=3", "in=C,in=W")
