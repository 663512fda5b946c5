"""Numbers and cases as short text that never rounds a verdict away."""

import math
import re
from collections.abc import Mapping
from fractions import Fraction

from boundcheck.inline_toml import inline, key_text
from boundcheck.results import Table, Witness

NO_VALUE = ("-inf", "inf")
_UNDEFINED = "undefined"
_MAX_ITEMS = 64
_MAX_LINE = 2_000
# A results file may hold any string. The short exponent keeps the conversion to a fraction instant.
_NUMBER = re.compile(r"-?(inf|\d{1,200}/[1-9]\d{0,200}|\d{1,200}(\.\d{0,200})?([eE][-+]?\d{1,4})?)")
_ONLY_NUMBERS = re.compile(r"[-+>\d./e,()\[\] ]*")
_FRACTION = re.compile(r"(?<![\d.])(\d{1,200})/([1-9]\d{0,200})(?![\d.])")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def number(value: float) -> str:
    return f"{int(value):,}" if abs(value) < 1e9 and value == int(value) else f"{value:.4g}"


def ratio(value: float) -> str:
    """Four digits, or as many as show which side of 1 the ratio is on."""
    if math.isclose(value, 1, rel_tol=1e-15):
        return "1"
    return next(text for digits in range(4, 18) if (text := f"{value:z.{digits}g}") != "1")


def sides(witness: Witness) -> tuple[str, str]:
    """lhs and rhs to six digits, or to as many as tell them apart."""
    left, right = _told_apart(witness)
    return _UNDEFINED if witness.lhs == NO_VALUE else left, _UNDEFINED if witness.rhs == NO_VALUE else right


def _told_apart(witness: Witness) -> tuple[str, str]:
    from boundcheck.kernel.text import brief_bounds

    if not all(_NUMBER.fullmatch(end) for end in (*witness.lhs, *witness.rhs)):
        return full_side(witness.lhs), full_side(witness.rhs)
    for digits in (6, 10, 15):
        left, right = brief_bounds(witness.lhs, digits), brief_bounds(witness.rhs, digits)
        if _as_float(left) != _as_float(right):
            return left, right
    if witness.lhs != witness.rhs and not _overlap(witness):
        return full_side(witness.lhs), full_side(witness.rhs)
    return brief_bounds(witness.lhs), brief_bounds(witness.rhs)


def _as_float(text: str) -> float | str:
    # "1/2" and "0.5" are one number to a reader, so they do not tell two sides apart.
    if text.startswith("["):
        return text
    numerator, _, denominator = text.partition("/")
    return float(numerator) / float(denominator or 1)


def _overlap(witness: Witness) -> bool:
    left, right = (
        [float(end) if end.endswith("inf") else Fraction(end) for end in side]
        for side in (witness.lhs, witness.rhs)
    )
    return left[0] <= right[1] and right[0] <= left[1]


def full_side(side: tuple[str, str]) -> str:
    if side == NO_VALUE:
        return _UNDEFINED
    return side[0] if side[0] == side[1] else f"[{side[0]}, {side[1]}]"


def facing_ends(witness: Witness) -> tuple[Fraction, Fraction] | None:
    """The ends of lhs and rhs that face each other, if the sides are finite there and apart."""

    def finite(*ends: str) -> bool:
        return all(_NUMBER.fullmatch(end) and "inf" not in end and abs(Fraction(end)) < 1e299 for end in ends)

    for sign, left, right in ((1, witness.lhs[0], witness.rhs[1]), (-1, witness.lhs[1], witness.rhs[0])):
        if finite(left, right) and sign * (Fraction(left) - Fraction(right)) > 0:
            return Fraction(left), Fraction(right)
    return None


def uniform_rows(table: Table) -> list[tuple[str, ...]]:
    """The rows, with no column of numbers that mixes fractions and decimals."""
    cells = [(column, cell) for row in table.rows for column, cell in enumerate(row)]
    decimal = {
        column for column, cell in cells if _ONLY_NUMBERS.fullmatch(cell) and re.search(r"\d\.\d", cell)
    }

    def written(column: int, cell: str) -> str:
        if column not in decimal or not _ONLY_NUMBERS.fullmatch(cell):
            return cell
        return _FRACTION.sub(lambda found: f"{int(found[1]) / int(found[2]):.6g}", cell)

    return [tuple(written(*each) for each in enumerate(row)) for row in table.rows]


def case_lines(case: Mapping[str, object]) -> list[str]:
    """The case as the lines of an [[example]] table. An audit's whole dataset is cut short."""
    lines = (f"{key_text(key)} = {inline(value, _spelled, _MAX_ITEMS)}" for key, value in case.items())
    return [shortened(line, _MAX_LINE) for line in lines]


def _spelled(value: object) -> object:
    return "None" if value is None else value


def shortened(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"
