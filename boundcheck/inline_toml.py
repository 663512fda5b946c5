"""TOML values on one line. tomli-w gives every list entry a line and every table a header."""

from collections.abc import Callable, Mapping

import tomli_w


def _scalar(value: object) -> str:
    return tomli_w.dumps({"x": value}).removeprefix("x = ").rstrip("\n")


def key_text(key: str) -> str:
    return tomli_w.dumps({key: 0}).removesuffix(" = 0\n")


def inline(value: object, plain: Callable[[object], object], most: int | None = None) -> str:
    """`plain` gives each part a type that TOML has. A list is cut short after `most` entries."""
    value = plain(value)
    if isinstance(value, Mapping):
        return "{ " + ", ".join(f"{key_text(k)} = {inline(v, plain, most)}" for k, v in value.items()) + " }"
    if isinstance(value, list | tuple):
        rest = [f"… {len(value) - most:,} more"] if most and len(value) > most else []
        return f"[{', '.join([*(inline(entry, plain, most) for entry in value[:most]), *rest])}]"
    return _scalar(value)
