"""Files in a released format open whole, and programs written against the release still run.

The files in data/format-1 are never to be written again.
"""

import inspect
import json
from operator import attrgetter
from pathlib import Path

import jsonschema
import pytest
import typer

import boundcheck
from boundcheck import catalog
from boundcheck.checks.check import evaluate_examples
from boundcheck.cli.app import app
from boundcheck.report import from_json, to_html, to_json

RELEASED = Path(__file__).parent / "data" / "format-1"
INTERFACE = json.loads((RELEASED / "interface.json").read_text("utf-8"))


def keeps(new, old):
    """Whether all that `old` holds is still in `new`, which may have gained keys."""
    if isinstance(old, dict):
        return all(key in new and keeps(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(keeps, new, old))
    return new == old


def test_a_results_file_loses_nothing_and_renders():
    text = (RELEASED / "results.json").read_text("utf-8")
    run = from_json(text, "results.json")
    assert keeps(json.loads(to_json(run))["results"], json.loads(text)["results"])
    report = to_html(run)
    assert [f'id="claim-{result.id}"' in report for result in run.results] == [True] * 5


@pytest.mark.parametrize("name", ["dp-large-epsilon", "lei-eq-A.11-printed", "notes-eq-14.18-large-steps"])
def test_a_saved_counterexample_replays(name):
    assert evaluate_examples(boundcheck.load(RELEASED / f"{name}.claim.toml")).verdict == "refuted"


def test_every_released_option_and_catalogue_id_is_still_there():
    commands = typer.main.get_command(app).commands
    for command, options in INTERFACE["options"].items():
        assert set(options) <= {name for each in commands[command].params for name in each.opts}
    assert {f"{name}.claim.toml" for name in INTERFACE["ids"]} <= {path.name for path in catalog.expand([])}


@pytest.mark.parametrize("name", INTERFACE["functions"])
def test_every_released_call_still_fits(name):
    signature = inspect.signature(attrgetter(name)(boundcheck))
    positional, keywords, required = INTERFACE["functions"][name]
    assert list(signature.parameters)[: len(positional)] == positional
    signature.bind(*positional, **dict.fromkeys(keywords))
    signature.bind(**dict.fromkeys(required))


@pytest.mark.parametrize(
    "fields",
    [
        {"setting": "neighbours", "losses": "smooth", "risk": "convex", "algorithm": "sgd"},
        {"setting": "dataset", "algorithm": {"init": "m = w", "step": "w = w - eta[t] * m"}},
        {"vars": {"x": {"min": 0, "max": 1}}, "assume": "x > 0", "tags": "mine", "example": {"x": 1}},
    ],
)
def test_the_schema_allows_the_short_forms_that_load(fields):
    fields = {"claim": "0 <= x" if "vars" in fields else "0 <= E(norm(w))", **fields}
    boundcheck.Claim(**fields)
    schema = json.loads((Path(boundcheck.__file__).parent / "schemas/claim.schema.json").read_text("utf-8"))
    jsonschema.validate(fields, schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({**fields, "losses": "concave"}, schema)
