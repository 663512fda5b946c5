"""Numbers and cases as short text that never rounds a verdict away."""

import math
import re
from collections.abc import Mapping
from fractions import Fraction

from boundcheck.inline_toml import inline, key_text
from boundcheck.results import Witness

_MAX_ITEMS = 64
_MAX_LINE = 2_000
# A results file may hold any string. The short exponent keeps the conversion to a fraction instant.
_NUMBER = re.compile(r"-?(inf|\d{1,200}/[1-9]\d{0,200}|\d{1,200}(\.\d{0,200})?([eE][-+]?\d{1,4})?)")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def number(value: float) -> str:
    return f"{int(value):,}" if abs(value) < 1e9 and value == int(value) else f"{value:.4g}"


def ratio(value: float) -> str:
    """Four digits, or as many as show which side of 1 the ratio is on."""
    if math.isclose(value, 1, rel_tol=1e-15):
        return "1"
    return next(text for digits in range(4, 18) if (text := f"{value:.{digits}g}") != "1")


def sides(witness: Witness) -> tuple[str, str]:
    """lhs and rhs to six digits, or to as many as tell them apart."""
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
    return side[0] if side[0] == side[1] else f"[{side[0]}, {side[1]}]"


def case_lines(case: Mapping[str, object]) -> list[str]:
    """The case as the lines of an [[example]] table. An audit's whole dataset is cut short."""
    lines = (f"{key_text(key)} = {inline(value, _spelled, _MAX_ITEMS)}" for key, value in case.items())
    return [shortened(line, _MAX_LINE) for line in lines]


def _spelled(value: object) -> object:
    return "None" if value is None else value


def shortened(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"
