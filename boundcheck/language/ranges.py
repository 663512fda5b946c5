"""The ranges under [vars]."""

import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from boundcheck.errors import InputError
from boundcheck.kernel.sorts import Range
from boundcheck.language import limits
from boundcheck.language.syntax import ParsedFormula
from boundcheck.language.values import is_number, read_number, read_table, shown

RANGE_KEYS = ("min", "max", "integer", "log")
SIZE_LIMITS = {"n": limits.DATASET_SIZE, "T": limits.STEPS, "d": limits.DIMENSION}


@dataclass(frozen=True)
class FormulaRange:
    """A range with a formula for an end."""

    low: ParsedFormula
    high: ParsedFormula
    integer: bool
    log: bool


def is_formula(value: object) -> bool:
    if not isinstance(value, str) or is_number(value):
        return False
    return not re.fullmatch(r"\s*[-+−]?(inf|infinity|∞|nan)?\s*", value, re.IGNORECASE)


def has_formula(table: object) -> bool:
    return isinstance(table, Mapping) and any(is_formula(table.get(end)) for end in ("min", "max"))


def read_span(
    name: str, value: object, parse: Callable[[object], ParsedFormula], integer: bool = False
) -> FormulaRange:
    table = _range_table(name, value)
    low, high = (
        parse(table[end] if is_formula(table[end]) else read_number(table[end], f"{end} of {name}"))
        for end in ("min", "max")
    )
    return FormulaRange(low, high, integer or table.get("integer", False), table.get("log", False))


def _range_table(name: str, value: object) -> Mapping[str, Any]:
    where = f"the range of {name}"
    table = read_table(value, where, (*RANGE_KEYS, "length"), ("min", "max"))
    for flag in ("integer", "log"):
        if not isinstance(table.get(flag, False), bool):
            raise InputError(
                f"`{flag}` in {where} is {shown(table[flag])}. Write true or false, without quotes."
            )
    return table


def read_range(name: str, value: object, integer: bool = False) -> Range:
    where, table = f"the range of {name}", _range_table(name, value)
    low, high = read_number(table["min"], f"min of {name}"), read_number(table["max"], f"max of {name}")
    if integer := integer or table.get("integer", False):
        low, high = Fraction(math.ceil(low)), Fraction(math.floor(high))
    if low > high:
        raise InputError(f"{where} is empty. Widen it, with min at most max.")
    if any(
        end and not Fraction(1, limits.VARIABLE_SIZE) <= abs(end) <= limits.VARIABLE_SIZE
        for end in (low, high)
    ):
        raise InputError(f"{where} has an end beyond the limits of 1e-300 and 1e300 in size. Narrow it.")
    if table.get("log") and low <= 0:
        raise InputError(f"{where} has log = true but reaches 0 or below. Make min positive.")
    return Range(low, high, integer, table.get("log", False))


def read_bound(name: str, value: object, is_size: bool) -> Range:
    """The range of a size or of a class constant."""
    found = read_range(name, value, is_size)
    if found.high <= 0:
        raise InputError(f"`{name}` is positive, but its range is not. Raise max.")
    if is_size and found.high > SIZE_LIMITS[name]:
        raise InputError(f"the range of `{name}` is over the limit of {SIZE_LIMITS[name]:,}. Lower max.")
    return Range(max(found.low, Fraction(is_size)), found.high, found.integer, found.log)
