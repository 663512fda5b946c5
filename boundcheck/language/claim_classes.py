"""All the words of a claim: those of its losses, of its risk, and of the objects under [vars]."""

from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from boundcheck.errors import InputError, suggestion
from boundcheck.kernel import sorts
from boundcheck.kernel.classes import CONVEX_WORDS
from boundcheck.language import words
from boundcheck.language.declared import type_of
from boundcheck.language.ranges import RANGE_KEYS
from boundcheck.language.source import KeyPath
from boundcheck.language.spelling import plain_name
from boundcheck.language.syntax import ParsedFormula
from boundcheck.language.values import shown
from boundcheck.language.words import ClassWord, Constants

_PREDEFINED = ("n", "T", "d", "pi", "inf", "W", "zero", "eta")
_WEIGHTS = {"dataset": ("counts",), "neighbors": ("counts", "counts2"), "population": ("probs",)}
_VOCABULARIES = {
    sorts.Function: words.OF_FUNCTIONS,
    sorts.Operator: words.OF_OPERATORS,
    sorts.ClosedSet: words.OF_SETS,
}


@dataclass
class ClaimClasses:
    constants: Constants
    loss: sorts.Function = field(default_factory=lambda: sorts.Function("d"))
    of_losses: tuple[ClassWord, ...] = ()
    of_risk: tuple[ClassWord, ...] = ()
    of_variables: dict[str, tuple[ClassWord, ...]] = field(default_factory=dict)
    objects: dict[str, sorts.Sort] = field(default_factory=dict)
    """The sorts of the variables that have words or sets, without their lengths."""
    memberships: list[tuple[str, str]] = field(default_factory=list)
    """Each point with each set that it is declared to be in."""


@dataclass
class ClassReader:
    fields: Mapping[str, Any]
    variables: list[tuple[str, str, Any]]
    """The key, the name and the value of each."""
    domain: str | None
    parse: Callable[[KeyPath, object], ParsedFormula]
    located: Callable[..., AbstractContextManager[None]]

    def read(self, setting: str, lets: Collection[str]) -> ClaimClasses:
        listed = {name for _, name, value in self.variables if _is_a_plain_range(value)}
        taken = {*_PREDEFINED, *lets, *(name for _, name, _ in self.variables if name not in listed)}
        found = ClaimClasses(Constants(taken, listed))
        found.of_losses = self._words(("losses",), self.fields.get("losses", []), words.OF_FUNCTIONS)
        found.of_risk = self._words(("risk",), self.fields.get("risk", []), words.OF_RISKS)
        with self.located("risk"):
            if found.of_risk and setting not in _WEIGHTS:
                raise InputError(
                    '`risk` is about the mean of several losses. Add setting = "dataset", or use `losses`.'
                )
            self._require_members((*found.of_losses, *found.of_risk), "risk")
        (classes, parameters), of_risk = found.constants.of(found.of_losses, found.of_risk)
        risk = sorts.Risk(_WEIGHTS[setting], *of_risk) if found.of_risk else None
        found.loss = sorts.Function("d", classes, self.domain, parameters, risk)
        for key, name, value in self.variables:
            if isinstance(value, Mapping) and "type" in value:
                with self.located("vars", key):
                    self._declare(key, name, value, found)
        return found

    def _words(self, path: KeyPath, given: object, known: words.Vocabulary) -> tuple[ClassWord, ...]:
        found: dict[str, ClassWord] = {}
        with self.located(*path):
            for value in given if isinstance(given, list | tuple) else [given]:
                word = words.read_class_word(value, str(path[-1]), known, partial(self.parse, path))
                if found.setdefault(word.name, word).text != word.text:
                    raise InputError(
                        f"{path[-1]} has `{word.name}` twice, with different constants. Keep one."
                    )
            if known is words.OF_FUNCTIONS:
                self._require_members(found.values(), "loss" if path == ("losses",) else "function")
        return tuple(found.values())

    def _require_members(self, given: Collection[ClassWord], what: str) -> None:
        names, remedy = {word.name for word in given}, 'Add domain = "ball", or drop a word.'
        if self.domain:
            return
        if {"strongly_convex", "lipschitz"} <= names:
            raise InputError(f"no {what} is both strongly_convex and lipschitz on all of R^d. {remedy}")
        if "bounded" in names and (convex := sorted(CONVEX_WORDS & names)):
            raise InputError(f"no {what} but a constant is {convex[0]} and bounded on all of R^d. {remedy}")

    def _declare(self, key: str, name: str, table: Mapping[str, Any], found: ClaimClasses) -> None:
        declared = type_of(name, table)
        assert declared is not None
        if declared.sort is sorts.Point and "in" in table:
            sets = list(dict.fromkeys(self._sets(name, table["in"])))
            found.objects[name] = sorts.Point("d", self.domain or next(iter(sets), None))
            found.memberships += [(name, each) for each in sets if each != self.domain]
        if declared.sort not in _VOCABULARIES:
            return
        own = found.of_variables[name] = self._words(
            ("vars", key), table.get("is", []), _VOCABULARIES[declared.sort]
        )
        if declared.sort is sorts.ClosedSet:
            for word in own:
                found.constants.mention(word.arguments[0])
            return
        ((classes, parameters),) = found.constants.of(own)
        is_function = declared.sort is sorts.Function
        found.objects[name] = (
            sorts.Function("d", classes, self.domain, parameters)
            if is_function
            else sorts.Operator("d", classes)
        )

    def _sets(self, name: str, given: object) -> Iterator[str]:
        known = [self.domain] if self.domain else []
        for key, other, value in self.variables:
            with self.located("vars", key):
                is_a_set = (declared := type_of(other, value)) and declared.sort is sorts.ClosedSet
            known += [other] if is_a_set and (isinstance(value, str) or "length" not in value) else []
        for each in given if isinstance(given, list | tuple) else [given]:
            if not isinstance(each, str) or plain_name(each.strip()) not in known:
                remedy = suggestion(str(each), known) if known else 'Declare it, as in C = { type = "set" }.'
                raise InputError(
                    f"`{name}` is `in` {shown(each)}, which is not the name of one set. {remedy}"
                )
            yield plain_name(each.strip())


def _is_a_plain_range(value: object) -> bool:
    return isinstance(value, Mapping) and set(value) <= set(RANGE_KEYS) and not value.get("integer")
