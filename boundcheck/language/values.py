"""Numbers, points, losses and balls, to and from the tables of a claim file.

`where` names the value in error messages.
"""

import numbers
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np

from boundcheck.errors import InputError, suggestion
from boundcheck.kernel.kinds import KIND_NAMES, MAX_AFFINE, POWER, SPLINE
from boundcheck.kernel.terms import SHAPE_KEYS, ExactPoint, Region, Term, Terms, spline_fault, term_fault

MAX_DIGITS = 1000
MAX_PIECES = 200
"""The terms of a loss, the knots of a spline and the planes of a `max_affine`."""
_DECIMAL = r"[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d{1,9})?"
_NUMBER = re.compile(rf"\s*({_DECIMAL})\s*(?:/\s*({_DECIMAL})\s*)?", re.ASCII)
_TERM_KEYS = ("kind", "a", "b", "scale", "ridge", "offset")


def shown(value: object) -> str:
    """A user's value, short enough for an error message."""
    try:
        text = str(value) if isinstance(value, Decimal | Fraction) else repr(value)
    except ValueError:
        return "a number with thousands of digits"
    return text if len(text) <= 60 else f"{text[:57]}..."


def is_number(text: str) -> bool:
    return bool(_NUMBER.fullmatch(text[: 2 * MAX_DIGITS + 4].replace("−", "-")))


def read_number(value: object, where: str) -> Fraction:
    """A decimal, and so a float, means exactly what it spells."""
    if isinstance(value, numbers.Rational) and not isinstance(value, bool):
        number = Fraction(int(value.numerator), int(value.denominator))
        if max(abs(number.numerator), number.denominator) >= 10**MAX_DIGITS:
            raise _too_long(where)
        return number
    spelled = str(value) if isinstance(value, str | Decimal | float | np.floating) else ""
    if len(spelled) > 2 * MAX_DIGITS + 3:
        raise _too_long(where)
    match = _NUMBER.fullmatch(spelled.replace("−", "-"))
    if not match:
        raise InputError(
            f'{where} is {shown(value)}, which is not a finite number. Write one like 2, 0.5 or "3/4".'
        )
    numerator, denominator = Decimal(match[1]), Decimal(match[2] or 1)
    if max(abs(numerator.adjusted()), abs(denominator.adjusted())) >= MAX_DIGITS:
        raise _too_long(where)
    if not denominator:
        raise InputError(f"{where} is {shown(value)}, which divides by zero. Correct the fraction.")
    return read_number(Fraction(numerator) / Fraction(denominator), where)


def _too_long(where: str) -> InputError:
    return InputError(f"{where} is over the limit of {MAX_DIGITS:,} digits for a number. Use a shorter one.")


def read_whole(value: object, where: str, least: int, most: int) -> int:
    number = read_number(value, where)
    if number.denominator != 1 or number < least:
        raise InputError(f"{where} is {shown(value)}. Use a whole number of at least {least}.")
    if number > most:
        raise InputError(f"{where} is {shown(value)}, over the limit of {most:,}. Use a smaller number.")
    return int(number)


def read_list(value: object, where: str, example: str) -> Sequence[object]:
    if isinstance(value, np.ndarray):
        value = value.tolist()
    if not isinstance(value, list | tuple) or not value:
        raise InputError(f"{where} is {shown(value)}. Write a list that is not empty, such as {example}.")
    return value


def read_point(value: object, where: str) -> ExactPoint:
    entries = read_list(value, where, "[1]")
    return tuple(read_number(entry, f"{where}[{index}]") for index, entry in enumerate(entries))


def read_table(
    value: object, where: str, known: Sequence[str], required: Iterable[str] = ()
) -> Mapping[str, Any]:
    if not isinstance(value, Mapping):
        raise InputError(f"{where} is {shown(value)}. Write a table with the keys {', '.join(known)}.")
    for key in value:
        if key not in known:
            raise InputError(f"{where} has the unknown key `{key}`. {suggestion(str(key), known)}")
    for key in required:
        if key not in value:
            raise InputError(f"{where} has no `{key}`. Add it.")
    return value


def read_word(value: object, where: str, known: Sequence[str]) -> str:
    """One of the known words, in any letter case, with spaces or hyphens for its underscores."""
    if not isinstance(value, str):
        raise InputError(f"{where} is {shown(value)}. Write one of these in quotes: {', '.join(known)}.")
    word = re.sub(r"[\s-]+", "_", unicodedata.normalize("NFKC", value).strip().lower()).replace(
        "neighbour", "neighbor"
    )
    if word not in known:
        raise InputError(
            f"{where} has the unknown word `{value}`. {suggestion(word, known, slips_only=True)}"
        )
    return word


def read_loss(value: object, where: str) -> Terms:
    if isinstance(value, Mapping):
        return (_read_term(value, where),)
    entries = read_list(value, where, '[{ kind = "huber" }]')
    _require_few(entries, where, "terms")
    terms = tuple(_read_term(entry, f"{where}[{index}]") for index, entry in enumerate(entries))
    require_dimension((term.a[0] for term in terms), terms[0].dimension, f"`a` in {where}")
    return terms


def _require_few(pieces: Sequence[object], where: str, what: str) -> None:
    if len(pieces) > MAX_PIECES:
        raise InputError(f"{where} is over the limit of {MAX_PIECES} {what}. Use fewer.")


def require_dimension(points: Iterable[ExactPoint], dimension: int, where: str) -> None:
    for point in points:
        if len(point) != dimension:
            raise InputError(
                f"{where} has {len(point)} coordinates where the dimension is {dimension}. "
                "Give every point, and every term's `a`, the same length."
            )


def _read_term(value: object, where: str) -> Term:
    table = read_table(value, where, (*_TERM_KEYS, "knots", "slopes", "exponent", *SHAPE_KEYS), ["kind"])
    kind = read_word(table["kind"], f"{where}.kind", (*KIND_NAMES, POWER))
    own_keys = {SPLINE: ("knots", "slopes"), MAX_AFFINE: SHAPE_KEYS, POWER: ("exponent",)}.get(kind, ())
    read_table(
        value, where, (*_TERM_KEYS, *own_keys), {MAX_AFFINE: ["a", "b"], POWER: ["exponent"]}.get(kind, [])
    )
    scale, ridge, offset = (
        read_number(table.get(key, default), f"{where}.{key}")
        for key, default in (("scale", 1), ("ridge", 0), ("offset", 0))
    )
    if min(scale, ridge) < 0:
        raise InputError(f"{where} has a negative `scale` or `ridge`. Make both at least 0.")
    if kind == MAX_AFFINE:
        planes = read_list(table["a"], f"{where}.a", "[[1], [-1]]")
        _require_few(planes, where, "planes")
        a = tuple(read_point(plane, f"{where}.a[{index}]") for index, plane in enumerate(planes))
        b = read_point(table["b"], f"{where}.b")
        require_dimension(a, len(a[0]), f"{where}.a")
        if len(a) != len(b):
            raise InputError(f"{where} has {len(a)} points in `a` and {len(b)} in `b`. Give one b for each.")
        shape: dict[str, Any] = {
            key: read_number(table[key], f"{where}.{key}") for key in SHAPE_KEYS if key in table
        }
        if fault := term_fault(term := Term(kind, a, b, scale, ridge, offset, **shape)):
            raise InputError(f"{where}: {fault}")
        return term
    a = (read_point(table.get("a", [1]), f"{where}.a"),)
    b = (read_number(table.get("b", 0), f"{where}.b"),)
    knots, slopes = _read_spline(table, where) if kind == SPLINE else ((), ())
    exponent = read_number(table["exponent"], f"{where}.exponent") if kind == POWER else None
    if fault := term_fault(term := Term(kind, a, b, scale, ridge, offset, knots, slopes, exponent=exponent)):
        raise InputError(f"{where}: {fault}")
    return term


def _read_spline(table: Mapping[str, Any], where: str) -> tuple[ExactPoint, ExactPoint]:
    read_table(table, where, list(table), ["knots", "slopes"])
    knots, slopes = (
        read_point(table["knots"], f"{where}.knots"),
        read_point(table["slopes"], f"{where}.slopes"),
    )
    _require_few(knots, where, "knots")
    if fault := spline_fault(knots, slopes):
        raise InputError(f"{where}: {fault}")
    return knots, slopes


def read_region(value: object, where: str) -> Region:
    table = read_table(value, where, ("center", "radius"), ("center", "radius"))
    radius = read_number(table["radius"], f"{where}.radius")
    if radius <= 0:
        raise InputError(f"{where}.radius is {radius}. Make it positive.")
    return Region(read_point(table["center"], f"{where}.center"), radius)


def write_number(number: Fraction) -> int | float | str:
    """An integer, a short decimal or a fraction in a string: each reads back as exactly this number."""
    if number.denominator == 1 and abs(number) <= 2**53:
        return int(number)
    if (
        number.denominator > 100
        and Fraction(1, 10**300) <= abs(number) < 1e300
        and Fraction(f"{float(number):.6g}") == number
    ):
        return float(number)
    return str(number)


def write_point(point: Iterable[Fraction]) -> list[int | float | str]:
    return [write_number(coordinate) for coordinate in point]


def write_loss(terms: Terms) -> dict[str, Any] | list[dict[str, Any]]:
    tables = [_write_term(term) for term in terms]
    return tables[0] if len(tables) == 1 else tables


def _write_term(term: Term) -> dict[str, Any]:
    table: dict[str, Any] = {"kind": term.kind}
    default = Term(term.kind)
    if term.kind == MAX_AFFINE:
        table |= {"a": [write_point(plane) for plane in term.a], "b": write_point(term.b)}
    else:
        if term.a != default.a:
            table["a"] = write_point(term.a[0])
        if term.b != default.b:
            table["b"] = write_number(term.b[0])
    for key in ("scale", "ridge", "offset", "exponent", *SHAPE_KEYS):
        if getattr(term, key) != getattr(default, key):
            table[key] = write_number(getattr(term, key))
    if term.kind == SPLINE:
        table |= {"knots": write_point(term.knots), "slopes": write_point(term.slopes)}
    return table
