"""Claims as TOML text."""

import numbers
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

import numpy as np

from boundcheck.inline_toml import inline, key_text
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
    text = inline(value, _plain)
    if len(text) > _LINE_WIDTH and isinstance(value, list) and isinstance(value[0], Mapping | list | str):
        text = "[\n" + "".join(f"  {inline(entry, _plain)},\n" for entry in value) + "]"
    return f"{key_text(key)} = {text}\n"


def _plain(value: object) -> object:
    if isinstance(value, numbers.Real | Decimal) and not isinstance(value, bool):
        return write_number(read_number(value, "a number"))
    return list(value) if isinstance(value, np.ndarray) else value
