"""Claims as TOML text."""

import numbers
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

import numpy as np
import tomli_w

from boundcheck.language.fields import FIELDS
from boundcheck.language.values import read_number, write_number

_LINE_WIDTH = 100


def claim_text(fields: Mapping[str, Any]) -> str:
    """A claim file with these fields, but for the examples."""
    plain = {key: fields[key] for key in FIELDS if key in fields and key != "example"}
    text = "".join(_entry(key, value) for key, value in plain.items() if not isinstance(value, Mapping))
    for key, table in plain.items():
        if isinstance(table, Mapping) and table:
            text += table_text(f"[{key}]", table)
    return text


def table_text(header: str, table: Mapping[str, Any]) -> str:
    return f"\n{header}\n" + "".join(_entry(key, value) for key, value in table.items())


def _entry(key: str, value: object) -> str:
    text = _inline(value)
    if len(text) > _LINE_WIDTH and isinstance(value, list) and isinstance(value[0], Mapping | list | str):
        text = "[\n" + "".join(f"  {_inline(entry)},\n" for entry in value) + "]"
    return f"{_key(key)} = {text}\n"


def _key(key: str) -> str:
    return tomli_w.dumps({key: 0}).removesuffix(" = 0\n")


def _inline(value: object) -> str:
    # tomli-w gives every list entry a line and every table a header, which would bury a small case.
    if isinstance(value, Mapping):
        return "{ " + ", ".join(f"{_key(key)} = {_inline(entry)}" for key, entry in value.items()) + " }"
    if isinstance(value, list | tuple | np.ndarray):
        return "[" + ", ".join(map(_inline, value)) + "]"
    if isinstance(value, numbers.Real | Decimal) and not isinstance(value, bool):
        value = write_number(read_number(value, "a number"))
    return tomli_w.dumps({"x": value}).removeprefix("x = ").rstrip("\n")
