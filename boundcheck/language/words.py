"""Words such as smooth(L), and the unknowns that stand for their constants."""

import ast
import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from fractions import Fraction

from boundcheck.errors import InputError
from boundcheck.kernel.classes import CLASSES, RISK_CLASSES
from boundcheck.kernel.maps import OPERATOR_CLASSES
from boundcheck.kernel.sorts import Range, Scalar
from boundcheck.language.syntax import ParsedFormula, name_of
from boundcheck.language.values import read_word, shown

_CALL = re.compile(r"([^()]*)\((.*)\)\s*", re.DOTALL)
_ALPHA = Range(Fraction(0), Fraction(1))


@dataclass(frozen=True)
class Slot:
    """One of a word's numbers."""

    usual: str
    is_lower_bound: bool = False
    is_parameter: bool = False
    """Whether it is given, and never tightened."""


def _slots(word: str) -> tuple[Slot, ...]:
    of = RISK_CLASSES[word]
    slots = [Slot(of.constant, of.is_lower_bound)] if of.constant else []
    slots += [Slot(of.parameter, is_parameter=True)] if of.parameter else []
    return tuple(reversed(slots) if word == "holder_smooth" else slots)


Vocabulary = Mapping[str, tuple[Slot, ...]]
OF_FUNCTIONS: Vocabulary = {word: _slots(word) for word in CLASSES}
OF_RISKS: Vocabulary = {word: _slots(word) for word in RISK_CLASSES}
OF_OPERATORS: Vocabulary = {
    word: (Slot(of.constant, of.is_lower_bound),) if of.constant else ()
    for word, of in OPERATOR_CLASSES.items()
}
OF_SETS: Vocabulary = {"diameter": (Slot("D"),)}


@dataclass(frozen=True)
class ClassWord:
    name: str
    text: str
    """As a claim file could give it."""
    arguments: tuple[ParsedFormula, ...]
    """One for each slot. A bare word has its usual names."""
    slots: tuple[Slot, ...]

    def meaning(self, sentence: str) -> str:
        """The sentence about the usual names, with this word's own."""
        is_a_pair = len(self.slots) > 1
        own = {
            slot.usual: each.text if is_a_pair or re.fullmatch(r"[\w.]+", each.text) else f"({each.text})"
            for slot, each in zip(self.slots, self.arguments, strict=True)
        }
        return re.sub(r"\w+", lambda found: own.get(found[0], found[0]), sentence)


def read_class_word(
    value: object, where: str, known: Vocabulary, parse: Callable[[str], ParsedFormula]
) -> ClassWord:
    call = _CALL.fullmatch(value) if isinstance(value, str) else None
    if call is None and isinstance(value, str) and "(" in value:
        raise InputError(f"{where} has {shown(value)}, whose brackets do not close. Write it like smooth(L).")
    stem = call[1] if call else value
    if isinstance(stem, str) and stem.strip() in OF_RISKS.keys() - known.keys() and known is OF_FUNCTIONS:
        raise InputError(f"`{stem}` is about all the examples together. Move it to the field `risk`.")
    name = read_word(stem, where, tuple(known))
    usual = [slot.usual for slot in known[name]]
    texts = _split(call[2]) if call else usual
    if len(texts) != len(usual):
        form = f"{name}({', '.join(usual)})" if usual else name
        wanted = ("no constant", "one constant", "two constants")[len(usual)]
        raise InputError(f"{where} has {shown(value)}, but `{name}` takes {wanted}. Write {form}.")
    return ClassWord(
        name, f"{name}({', '.join(texts)})" if call and texts else name, tuple(map(parse, texts)), known[name]
    )


def _split(text: str) -> list[str]:
    """At the commas that no bracket holds."""
    parts, depth = [""], 0
    for letter in text:
        depth += (letter in "([") - (letter in ")]")
        parts[-1:] = [parts[-1], ""] if letter == "," and not depth else [parts[-1] + letter]
    return [part.strip() for part in parts] if text.strip() else []


def _literal(formula: ParsedFormula, tree: ast.expr) -> Fraction | None:
    match tree:
        case ast.Constant(int() | float()) if not isinstance(tree.value, bool):
            return formula.number(tree)
        case ast.UnaryOp(ast.USub(), operand) if (size := _literal(formula, operand)) is not None:
            return -size
        case ast.BinOp(left, ast.Div(), right) if below := _literal(formula, right):
            return None if (above := _literal(formula, left)) is None else above / below
    return None


def _free_names(formula: ParsedFormula) -> list[str]:
    parts = list(ast.walk(formula.tree))
    called = [part.func for part in parts if isinstance(part, ast.Call)]
    names = [part for part in parts if isinstance(part, ast.Name) and part not in called]
    bound = {name_of(name) for name in names if isinstance(name.ctx, ast.Store)}
    return [name_of(name) for name in names if name_of(name) not in bound]


@dataclass(frozen=True)
class Bound:
    """An implied constant, and the formula that it is no looser than."""

    name: str
    formula: ParsedFormula
    is_lower_bound: bool


@dataclass
class Constants:
    """Those of all the words of a claim."""

    taken: Collection[str] = ()
    """The names that the claim defines in another way."""
    listed: Collection[str] = ()
    """The names under [vars] that have a plain range."""
    named: dict[str, None] = field(default_factory=dict)
    tightened: set[str] = field(default_factory=set)
    parameters: set[str] = field(default_factory=set)
    exponents: set[str] = field(default_factory=set)
    implied: dict[str, Scalar] = field(default_factory=dict)
    bounds: list[Bound] = field(default_factory=list)

    def of(self, *groups: Collection[ClassWord]) -> list[tuple[dict[str, str | None], dict[str, str]]]:
        """For each list of words about one unknown: each word's constant, and the parameters."""
        directions, found = dict[str, bool](), []
        for words in groups:
            classes, parameters = dict[str, str | None](), dict[str, str]()
            for word in words:
                classes[word.name] = None
                for slot, formula in zip(word.slots, word.arguments, strict=True):
                    name = self._unknown(word, slot, formula, directions)
                    (parameters if slot.is_parameter else classes)[word.name] = name
            found.append((classes, parameters))
        return found

    @property
    def optional(self) -> set[str]:
        """Those that follow from the rest of a case."""
        return self.tightened - self.parameters

    def mention(self, formula: ParsedFormula) -> None:
        """A name that nothing else defines is any positive number."""
        for name in _free_names(formula):
            if name not in self.taken and name not in self.listed and name not in self.named:
                self.named[name] = None

    def _unknown(
        self, word: ClassWord, slot: Slot, formula: ParsedFormula, directions: dict[str, bool]
    ) -> str:
        name = name_of(formula.tree) if isinstance(formula.tree, ast.Name) else None
        is_lower = slot.is_lower_bound
        if (
            name
            and (name not in self.taken or "(" not in word.text)
            and directions.setdefault(name, is_lower) == is_lower
        ):
            self.named[name] = None
            (self.parameters if slot.is_parameter else self.tightened).add(name)
            self.exponents |= {name} if slot.usual == "alpha" else set()
            return name
        name = (
            word.text
            if len(word.slots) == 1 and "(" in word.text
            else f"{word.name} with {slot.usual} = {formula.text}"
        )
        if (number := _literal(formula, formula.tree)) is not None:
            if number <= 0 or (slot.usual == "alpha" and number > 1):
                remedy = "Make it above 0 and at most 1." if slot.usual == "alpha" else "Make it positive."
                raise formula.error(formula.tree, f"`{slot.usual}` of `{word.name}` is out of range", remedy)
            self.implied[name] = Scalar(Range(number, number), positive=True, implied=True)
        elif slot.is_parameter:
            remedy = "Give it a number, or a name of its own and an assumption about that."
            raise formula.error(formula.tree, f"`{slot.usual}` of `{word.name}` cannot be a formula", remedy)
        elif name not in self.implied:
            self.mention(formula)
            self.implied[name] = Scalar(positive=True, implied=True)
            self.bounds.append(Bound(name, formula, is_lower))
        return name

    def sorts(self, ranges: Mapping[str, Range]) -> dict[str, Scalar]:
        def range_of(name: str) -> Range | None:
            listed = ranges.get(name, _ALPHA if name in self.exponents else None)
            if listed and name in self.exponents:
                return Range(max(listed.low, _ALPHA.low), min(listed.high, _ALPHA.high), log=listed.log)
            return listed

        return {name: Scalar(range_of(name), positive=True) for name in self.named} | self.implied
