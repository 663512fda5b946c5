"""The JSON results file, written and read."""

import dataclasses
import json
import math
import platform
import sys
from typing import Any

from boundcheck.errors import InputError
from boundcheck.results import Run
from boundcheck.version import __version__

FORMAT = 1
_LIBRARIES = ("hypothesis", "python-flint", "numpy", "scipy", "cvxpy", "clarabel")
_REMEDY = "Write it again with `boundcheck check --json FILE`."


def versions(run: Run) -> dict[str, str]:
    """The versions that the run recorded, or else those that are installed."""
    from importlib import metadata

    return run.versions or {
        "boundcheck": __version__,
        "python": platform.python_version(),
        **{name: found.version for name in _LIBRARIES for found in metadata.distributions(name=name)},
    }


def to_json(run: Run) -> str:
    """Strict JSON, with each result on a line of its own so that two files diff by claim."""

    def dumps(value: object) -> str:
        return json.dumps(_plain(value), allow_nan=False)

    head = {
        "format": run.format,
        "partial": run.partial,
        "unfinished": run.unfinished,
        "commands": run.commands,
    }
    fields = [f'"{key}": {dumps(value)}' for key, value in {**head, "versions": versions(run)}.items()]
    results = ",\n".join(map(dumps, run.results))
    return f'{{{", ".join(fields)}, "results": [\n{results}\n]}}\n'


def _plain(value: object) -> object:
    if isinstance(value, float):
        # JSON has no infinity. The largest float stands in, so that `ratio > 1` works in any reader.
        return None if math.isnan(value) else max(-sys.float_info.max, min(value, sys.float_info.max))
    if isinstance(value, tuple | list):
        return [_plain(item) for item in value]
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if dataclasses.is_dataclass(value):
        return {field.name: _plain(getattr(value, field.name)) for field in dataclasses.fields(value)}
    return value


def from_json(text: str, name: str) -> Run:
    """The run in a results file. `name` is what errors call the file. Unknown keys are ignored."""
    from pydantic import TypeAdapter, ValidationError

    try:
        content = json.loads(text, parse_float=_float)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{name}: not a results file: it is not valid JSON ({error}). {_REMEDY}") from None
    _require_known_format(content, name)
    try:
        return TypeAdapter(Run).validate_python(content)
    except ValidationError as error:
        first = error.errors()[0]
        place = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in first["loc"])
        raise InputError(
            f"{name}: the results file is damaged at `{place.lstrip('.')}`: {first['msg']}. {_REMEDY}"
        ) from None


def _float(text: str) -> float:
    value = float(text)
    return math.copysign(math.inf, value) if abs(value) == sys.float_info.max else value


def _require_known_format(content: Any, name: str) -> None:
    found = content.get("format") if isinstance(content, dict) else None
    if type(found) is not int or found < 1:
        raise InputError(f"{name}: not a results file: it has no `format` number. {_REMEDY}")
    if found > FORMAT:
        raise InputError(
            f"{name}: the file has format {found}, and boundcheck {__version__} reads format {FORMAT}. "
            "Upgrade boundcheck."
        )
