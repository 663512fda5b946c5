"""The entries of [random], and their laws in an example."""

import ast
from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from boundcheck.errors import InputError, suggestion
from boundcheck.kernel import sorts
from boundcheck.kernel.sorts import FiniteLaw
from boundcheck.language import limits, values
from boundcheck.language.declared import Declarations, Length, Parse, written_lengths
from boundcheck.language.ranges import FormulaRange, has_formula, read_range, read_span
from boundcheck.language.syntax import ParsedFormula

LAWS = {
    "coin": ["q"], "rademacher": [], "binomial": ["n", "q"], "choice": ["p"], "draw": ["xs"],
    "bernoulli": ["q"], "normal": [],
}  # fmt: skip
"""With their arguments."""
_OF_AN_UNKNOWN_LAW = ("min", "max", "integer", "mean", "length", "identical", "adapted")


@dataclass(frozen=True)
class KnownLaw:
    law: ParsedFormula
    lengths: tuple[Length, ...]


@dataclass(frozen=True)
class UnknownLaw:
    span: FormulaRange
    mean: ParsedFormula | None
    lengths: tuple[Length, ...]
    is_identical: bool
    is_adapted: bool

    def sort(self, hull: sorts.Range | None) -> sorts.Laws:
        return sorts.Laws(hull, 1 if self.is_identical else self.lengths[0], self.is_adapted)


RandomVariable = KnownLaw | UnknownLaw


def written_law(name: str, value: object, parse: Parse) -> ParsedFormula | None:
    """None if the law is unknown."""
    if isinstance(value, Mapping) and "law" not in value:
        return None
    text = value["law"] if isinstance(value, Mapping) else value
    if not isinstance(text, str):
        raise InputError(f'the law of `{name}` is {values.shown(text)}. Write one such as "coin(1/2)".')
    formula = parse(text)
    match formula.tree:
        case ast.Call(ast.Name(law)) if law in LAWS:
            return formula
        case ast.Call(ast.Name(word)) | ast.Name(word) if word not in LAWS:
            raise formula.error(None, f"`{word}` is not a law", suggestion(word, LAWS, slips_only=True))
    raise formula.error(
        None, "this is not one law", "Write one such as rademacher(), and put a formula of it under [let]."
    )


def read_random(name: str, value: object, parse: Parse, declared: Declarations) -> RandomVariable:
    where, law = f"the random variable {name}", written_law(name, value, parse)
    lengths = tuple(declared.length(name, each, parse) for each in written_lengths(name, value))
    if law:
        values.read_table(value if isinstance(value, Mapping) else {}, where, ("law", "length"))
        return KnownLaw(law, lengths)
    table = values.read_table(value, where, (*_OF_AN_UNKNOWN_LAW, "law"), ("min", "max"))
    for flag in ("identical", "adapted"):
        if not isinstance(table.get(flag, False), bool):
            raise InputError(
                f"`{flag}` of {name} is {values.shown(table[flag])}. Write true or false, without quotes."
            )
    is_adapted = table.get("adapted", False)
    is_identical = table.get("identical", not is_adapted)
    if is_adapted and is_identical:
        raise InputError(f"`{name}` is both `adapted` and `identical`. Remove one.")
    if not is_identical and len(lengths) != 1:
        raise InputError(f'`{name}` has a law for each entry. Give it one `length`, such as length = "n".')
    ends = {key: table[key] for key in ("min", "max", "integer") if key in table}
    if not has_formula(ends):
        read_range(name, ends)
    mean = parse(table["mean"]) if "mean" in table else None
    return UnknownLaw(read_span(name, ends, parse), mean, lengths, is_identical, is_adapted)


def read_laws(value: object, where: str, sort: sorts.Laws) -> tuple[FiniteLaw, ...]:
    """One law may stand for a list of one."""
    example = '[{ values = [0, 1], probs = ["1/2", "1/2"] }]'
    tables = [value] if isinstance(value, Mapping) else values.read_list(value, where, example)
    laws = []
    for row, written in enumerate(tables):
        place = where if isinstance(value, Mapping) else f"{where}[{row}]"
        table = values.read_table(
            written, place, ("values", "probs", "next")[: 2 + sort.adapted], ("values", "probs")
        )
        numbers, chances = (values.read_point(table[key], f"{place}.{key}") for key in ("values", "probs"))
        if len(numbers) > limits.ATOMS:
            raise InputError(f"{place} is over the limit of {limits.ATOMS} values. Use fewer.")
        later = values.read_list(table.get("next", [row] * len(numbers)), f"{place}.next", "[1, 2]")
        ahead = tuple(values.read_whole(each, f"{place}.next", 0, limits.SEQUENCE_LENGTH) for each in later)
        laws.append((numbers, chances, ahead))
    return tuple(laws)


def write_laws(laws: tuple[FiniteLaw, ...], sort: sorts.Laws) -> object:
    def table(
        row: int, numbers: tuple[Fraction, ...], chances: tuple[Fraction, ...], ahead: tuple[int, ...]
    ) -> Any:
        found = {"values": values.write_point(numbers), "probs": values.write_point(chances)}
        return {**found, "next": list(ahead)} if sort.adapted and set(ahead) != {row} else found

    tables = [table(row, *law) for row, law in enumerate(laws)]
    return tables[0] if sort.length == 1 else tables
