"""The table [proof] of a claim: its hints, and any saved certificate. Nothing in it is trusted."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

from boundcheck.errors import InputError, suggestion
from boundcheck.inline_toml import inline, key_text
from boundcheck.language import limits
from boundcheck.language.fields import FIELDS, MOVE_UP, Spec, located
from boundcheck.language.hints import hinted_problem
from boundcheck.language.proofs import WrittenProof
from boundcheck.language.values import read_whole, shown

KEYS = ("invariant", "base", "points", "using", "certificate")
SAVE_AGAIN = "Delete it, and write a new one with `boundcheck prove --save FOLDER`."
_MOST_HINTS, _DEEPEST, _LINE_WIDTH = 20, 100, 110


@dataclass(frozen=True)
class ProofTable:
    invariants: tuple[str, ...] = ()
    base: int | None = None
    points: tuple[str, ...] = ()
    using: tuple[str, ...] = ()
    certificate: tuple[WrittenProof, ...] = ()


def read_proof_table(table: object, spec: Spec) -> ProofTable:
    source = spec.source
    if not isinstance(table, Mapping):
        raise source.error(
            ("proof",), f"`proof` is {shown(table)}. Write a table, [proof], and put any prose in `note`."
        )
    for key in table:
        if key not in KEYS:
            remedy = MOVE_UP if key in FIELDS else suggestion(str(key), KEYS)
            raise source.error(("proof", key), f"[proof] has no key `{key}`. {remedy}")
    invariants, points, using = (_texts(table, key, spec) for key in ("invariant", "points", "using"))
    with located(source, "proof", "base"):
        base = read_whole(table["base"], "base", 0, 1) if "base" in table else None
    if (invariants or base is not None) and not any(each.is_iterative for each in spec.algorithms):
        key = "invariant" if invariants else "base"
        raise source.error(
            ("proof", key), f"`{key}` is for an induction over T, and the claim has no steps. Remove it."
        )
    if invariants or points:
        for name in [each.name for each in spec.algorithms] or (None,):
            hinted_problem(spec, name, invariants, points)
    try:
        certificate = _read(tuple[WrittenProof, ...], table.get("certificate", ()), ("certificate",))
    except InputError as error:
        raise source.error(
            ("proof", "certificate"), f"the certificate is damaged: {error}. {SAVE_AGAIN}"
        ) from None
    return ProofTable(invariants, base, points, using, certificate)


def _texts(table: Mapping[str, object], key: str, spec: Spec) -> tuple[str, ...]:
    value = table.get(key, ())
    texts = tuple(value) if isinstance(value, list | tuple) else (value,)
    if not all(isinstance(text, str) and text.strip() for text in texts):
        what = "catalogue ids or paths" if key == "using" else "formulas"
        raise spec.source.error(("proof", key), f"`{key}` is {shown(value)}. List {what}, each in quotes.")
    if len(texts) > _MOST_HINTS:
        raise spec.source.error(
            ("proof", key), f"`{key}` is over the limit of {_MOST_HINTS} entries. Shorten it."
        )
    return texts


def certificate_text(proofs: Sequence[WrittenProof]) -> str:
    """As TOML tables. Whatever has its default is left out."""
    text = ""
    for table in _plain(tuple(proofs)):
        arguments = table.pop("arguments", {})
        text += f"\n[[proof.certificate]]\n{_entries(table)}"
        text += f"\n[proof.certificate.arguments]\n{_entries(arguments)}" if arguments else ""
    return text


def _entries(table: Mapping[str, Any]) -> str:
    return "".join(f"{key_text(key)} = {_folded(value, '')}\n" for key, value in table.items())


def _folded(value: Any, indent: str) -> str:
    """TOML lets a line break only inside a list."""
    line = inline(value, lambda part: part)
    if isinstance(value, dict) and len(indent + line) > _LINE_WIDTH:
        return "{ " + ", ".join(f"{key_text(k)} = {_folded(v, indent)}" for k, v in value.items()) + " }"
    if not (value and isinstance(value, list) and isinstance(value[0], dict)):
        return line
    if len(value) == 1:
        return f"[{_folded(value[0], indent)}]"
    return "[\n" + "".join(f"{indent}  {_folded(entry, indent + '  ')},\n" for entry in value) + f"{indent}]"


def _plain(value: Any) -> Any:
    if dataclasses.is_dataclass(value):
        entries = ((field, getattr(value, field.name)) for field in dataclasses.fields(value))
        return {field.name: _plain(entry) for field, entry in entries if entry != _default(field)}
    if isinstance(value, Mapping):
        return {key: _plain(entry) for key, entry in value.items()}
    return [_plain(entry) for entry in value] if isinstance(value, tuple) else value


def _default(field: "dataclasses.Field[Any]") -> object:
    return field.default if field.default_factory is dataclasses.MISSING else field.default_factory()


def _read(kind: Any, value: Any, path: tuple[str, ...]) -> Any:
    """The value as a record of this type. pydantic would also build expressions, which no file may hold."""
    origin, parts = get_origin(kind), get_args(kind)
    if len(path) > _DEEPEST:
        raise InputError("it is nested too deeply")
    if origin in (UnionType, Union):
        options = [option for option in parts if option is not NoneType]
        keys = set(value) if isinstance(value, Mapping) else set()
        return _read(max(options, key=lambda option: len(keys & set(_types(option)))), value, path)
    if origin is tuple and isinstance(value, list | tuple):
        kinds = parts[:1] * len(value) if parts[-1] is ... else parts
        if len(kinds) == len(value):
            return tuple(_read(own, entry, path) for own, entry in zip(kinds, value, strict=True))
    elif origin is Mapping and isinstance(value, Mapping):
        return {str(key): _read(parts[1], entry, (*path, key)) for key, entry in value.items()}
    elif _types(kind) and isinstance(value, Mapping):
        return _record(kind, value, path)
    elif _is_plain_value(kind, value):
        return value
    raise InputError(f"`{path[-1]}` cannot hold {shown(value)}")


def _is_plain_value(kind: Any, value: Any) -> bool:
    if get_origin(kind) is Literal:
        return value in get_args(kind)
    return type(value) is kind and (kind is not int or abs(value) <= limits.DATASET_SIZE)


def _record(kind: Any, table: Mapping[str, Any], path: tuple[str, ...]) -> Any:
    types = _types(kind)
    if unknown := [key for key in table if key not in types]:
        raise InputError(f"`{path[-1]}` has no key `{unknown[0]}`")
    for field in dataclasses.fields(kind):
        if field.name not in table and _default(field) is dataclasses.MISSING:
            raise InputError(f"an entry of `{path[-1]}` lacks `{field.name}`")
    return kind(**{key: _read(types[key], entry, (*path, key)) for key, entry in table.items()})


@cache
def _types(kind: Any) -> dict[str, Any]:
    """The fields of a record of a certificate, and none for any other type."""
    is_record = dataclasses.is_dataclass(kind) and "proof" in kind.__module__
    return get_type_hints(kind) if is_record else {}
