"""The ranges under [vars]."""

import math
from collections.abc import Mapping
from fractions import Fraction

from boundcheck.errors import InputError
from boundcheck.kernel.sorts import Range, Scalar, Several, Sort
from boundcheck.language import limits
from boundcheck.language.values import read_number, read_table, read_whole, shown

_SIZE_LIMITS = {"n": limits.DATASET_SIZE, "T": limits.STEPS, "d": limits.DIMENSION}


def read_range(name: str, value: object, integer: bool = False) -> Range:
    where = f"the range of {name}"
    table = read_table(value, where, ("min", "max", "integer", "log", "length"), ("min", "max"))
    low, high = read_number(table["min"], f"min of {name}"), read_number(table["max"], f"max of {name}")
    for flag in ("integer", "log"):
        if not isinstance(table.get(flag, False), bool):
            raise InputError(
                f"`{flag}` in {where} is {shown(table[flag])}. Write true or false, without quotes."
            )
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


def read_variable(name: str, table: Mapping[str, object]) -> Sort:
    number = Scalar(read_range(name, table))
    if "length" not in table:
        return number
    return Several(number, read_whole(table["length"], f"length of {name}", 1, limits.SEQUENCE_LENGTH))


def read_bound(name: str, value: object, is_size: bool) -> Range:
    """The range of a size or of a class constant."""
    found = read_range(name, value, is_size)
    if isinstance(value, Mapping) and "length" in value:
        raise InputError(f"`{name}` is one number in this claim. Remove its length, or rename the variable.")
    if found.high <= 0:
        raise InputError(f"`{name}` is positive, but its range is not. Raise max.")
    if is_size and found.high > _SIZE_LIMITS[name]:
        raise InputError(f"the range of `{name}` is over the limit of {_SIZE_LIMITS[name]:,}. Lower max.")
    return Range(max(found.low, Fraction(is_size)), found.high, found.integer, found.log)
