"""The unknowns under [vars]. A new type is one entry of `TYPES`; `length` makes sequences of any."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from boundcheck.errors import InputError
from boundcheck.kernel import sorts
from boundcheck.kernel.sorts import Range, Sort
from boundcheck.language import limits
from boundcheck.language.nodes import Element, Row, Type
from boundcheck.language.ranges import (
    RANGE_KEYS,
    FormulaRange,
    has_formula,
    is_formula,
    read_bound,
    read_range,
    read_span,
)
from boundcheck.language.syntax import ParsedFormula
from boundcheck.language.values import read_table, read_whole, read_word, shown

Length = int | str
"""A number, or the unknown that holds it."""
Parse = Callable[[object], ParsedFormula]


@dataclass(frozen=True)
class Declarable:
    sort: type
    element: Element
    """What formulas see."""
    make: Callable[[str, Mapping[str, Any], str | None], Sort]
    """From the variable's name, its table and the domain's name."""
    keys: tuple[str, ...] = ()
    """Beside `type` and `length`."""
    has_points: bool = True


TYPES = {
    "point": Declarable(
        sorts.Point, Type.POINT, lambda name, table, domain: sorts.Point("d", domain), ("in",)
    ),
    "function": Declarable(
        sorts.Function, Type.LOSS, lambda _, __, domain: sorts.Function("d", {}, domain), ("is",)
    ),
    "operator": Declarable(sorts.Operator, Type.OPERATOR, lambda *_: sorts.Operator("d"), ("is",)),
    "set": Declarable(sorts.ClosedSet, Type.SET, lambda *_: sorts.ClosedSet("d"), ("is",)),
    "distribution": Declarable(
        sorts.Distribution, Row(Type.NUMBER), lambda *_: sorts.Distribution(1), has_points=False
    ),
}


def element_of(sort: Sort) -> Element:
    if isinstance(sort, sorts.Several):
        return Row(element_of(sort.entry))
    return next((each.element for each in TYPES.values() if each.sort is type(sort)), Type.NUMBER)


def lengths_of(sort: Sort) -> list[Length]:
    """From the outermost."""
    if isinstance(sort, sorts.Several):
        return [sort.length, *lengths_of(sort.entry)]
    return [sort.length] if isinstance(sort, sorts.Distribution) else []


def with_entry(sort: Sort, entry: Sort) -> Sort:
    return (
        sorts.Several(with_entry(sort.entry, entry), sort.length)
        if isinstance(sort, sorts.Several)
        else entry
    )


def type_of(name: str, value: object) -> Declarable | None:
    """None is a number. A type's name alone stands for its table."""
    if isinstance(value, str) and value.strip().lower() in TYPES:
        return TYPES[value.strip().lower()]
    if not isinstance(value, Mapping):
        raise InputError(
            f'the variable `{name}` is {shown(value)}. Write {{ min = 0, max = 1 }} or "point"; '
            "a fixed value goes under [let]."
        )
    return TYPES[read_word(value["type"], f"the type of {name}", tuple(TYPES))] if "type" in value else None


def written_lengths(name: str, value: object) -> Sequence[object]:
    if not isinstance(value, Mapping) or "length" not in value:
        return []
    lengths = value["length"] if isinstance(value["length"], list | tuple) else [value["length"]]
    if not 0 < len(lengths) <= limits.NESTING:
        raise InputError(
            f"`{name}` has {len(lengths)} lengths. Give from 1 to the limit of {limits.NESTING}."
        )
    return lengths


def length_formulas(name: str, value: object, parse: Parse) -> Iterator[ParsedFormula]:
    return (parse(each) for each in written_lengths(name, value) if is_formula(each))


@dataclass
class Declarations:
    """The entries of [vars], as they are read."""

    sizes: Sequence[str]
    constants: Sequence[str]
    domain: str | None
    written: Mapping[str, object]
    objects: Mapping[str, Sort]
    """The sorts that words and `in` give."""
    variables: dict[str, Sort] = field(default_factory=dict)
    bounds: dict[str, Range] = field(default_factory=dict)
    spans: dict[str, FormulaRange] = field(default_factory=dict)
    lengths: dict[str, ParsedFormula] = field(default_factory=dict)

    def add(self, name: str, value: object, parse: Parse) -> None:
        is_size = name in self.sizes
        if is_size or name in self.constants:
            if isinstance(value, Mapping) and "length" in value:
                raise InputError(
                    f"`{name}` is one number in this claim. Remove its length, or rename the variable."
                )
            if has_formula(value):
                self.spans[name] = read_span(name, value, parse, is_size)
            else:
                self.bounds[name] = read_bound(name, value, is_size)
            return
        sort = self._entry(name, value, parse)
        lengths = [self.length(name, each, parse) for each in written_lengths(name, value)]
        if math.prod(map(self._least, lengths)) > limits.SEQUENCE_LENGTH:
            raise InputError(
                f"`{name}` is over the limit of {limits.SEQUENCE_LENGTH:,} entries in all. Shorten it."
            )
        if isinstance(sort, sorts.Distribution):
            if not lengths:
                raise InputError(f'`{name}` has no `length`. Write {{ type = "distribution", length = 3 }}.')
            sort = sorts.Distribution(lengths.pop())
        for length in reversed(lengths):
            sort = sorts.Several(sort, length)
        self.variables[name] = sort

    def _entry(self, name: str, value: object, parse: Parse) -> Sort:
        if declared := type_of(name, value):
            keys = ("type", *declared.keys, "length")
            table = {} if isinstance(value, str) else read_table(value, f"the variable {name}", keys)
            return self.objects.get(name) or declared.make(name, table, self.domain)
        read_table(value, f"the range of {name}", (*RANGE_KEYS, "length", "type"), ("min", "max"))
        if not has_formula(value):
            return sorts.Scalar(read_range(name, value))
        self.spans[name] = read_span(name, value, parse)
        return sorts.Scalar()

    def length(self, name: str, value: object, parse: Parse) -> Length:
        if not is_formula(value):
            return read_whole(value, f"length of {name}", 1, limits.SEQUENCE_LENGTH)
        formula = parse(value)
        own = formula.only_name
        if own and (
            own in self.sizes or ((listed := self._listed(own)) and listed.integer and listed.low > 0)
        ):
            return own
        self.lengths.setdefault(hidden := f"({formula.text})", formula)
        return hidden

    def _listed(self, name: str) -> Range | None:
        table = self.written.get(name)
        is_plain = isinstance(table, Mapping) and {"min", "max"} <= set(table) <= set(RANGE_KEYS)
        return read_range(name, table, name in self.sizes) if is_plain and not has_formula(table) else None

    def _least(self, length: Length) -> int:
        if isinstance(length, int):
            return length
        return max(1, int(listed.low)) if (listed := self._listed(length)) else 1
