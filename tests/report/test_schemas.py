import dataclasses
import json
import tomllib
from importlib import resources

import pytest
from jsonschema import Draft202012Validator

from boundcheck import results
from boundcheck.kernel.kinds import KIND_NAMES
from boundcheck.report import to_json
from tests.report.records import RUN

PACKAGE = resources.files("boundcheck")
CLAIM, RESULTS = (
    Draft202012Validator(json.loads((PACKAGE / "schemas" / f"{name}.schema.json").read_text()))
    for name in ("claim", "results")
)


def test_the_schemas_are_valid_schemas():
    meta = Draft202012Validator(Draft202012Validator.META_SCHEMA)
    assert meta.is_valid(CLAIM.schema)
    assert meta.is_valid(RESULTS.schema)


def test_every_claim_of_the_catalogue_fits():
    files = [file for file in (PACKAGE / "catalog").iterdir() if file.name.endswith(".claim.toml")]
    assert len(files) > 100
    assert [file.name for file in files if not CLAIM.is_valid(tomllib.loads(file.read_text("utf-8")))] == []


@pytest.mark.parametrize("kind", KIND_NAMES)
def test_every_kind_of_loss_fits(kind):
    assert CLAIM.is_valid({"claim": "f(0) <= 1", "example": [{"f": {"kind": kind}}]})


@pytest.mark.parametrize(
    "line",
    [
        "asume = []",
        'setting = "pairs"',
        'losses = ["concave"]',
        "batch = 0",
        "vars.x = { min = 0, maximum = 1 }",
        'algorithm = { init = ["m = zero"] }',
        'example = [{ f = { kind = "huber", shift = 1 } }]',
        'example = [{ x = "three" }]',
    ],
)
def test_a_misshapen_claim_does_not_fit(line):
    assert CLAIM.is_valid({"claim": "x <= 1"})
    assert not CLAIM.is_valid({"claim": "x <= 1", **tomllib.loads(line)})


def test_written_results_fit_until_they_are_damaged():
    content = json.loads(to_json(RUN))
    RESULTS.validate(content)
    content["results"][0]["tightest"]["lhs"] = [0.5, 0.5]
    assert not RESULTS.is_valid(content)


@pytest.mark.parametrize("record", list(filter(dataclasses.is_dataclass, vars(results).values())))
def test_the_results_schema_names_every_field(record):
    schema = RESULTS.schema if record is results.Run else RESULTS.schema["$defs"][record.__name__]
    assert set(schema["properties"]) == {field.name for field in dataclasses.fields(record)}
