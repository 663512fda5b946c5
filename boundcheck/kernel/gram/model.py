"""The symbols of one reading, what is known of them, and arithmetic on them."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Literal, TypeVar, cast

from flint import fmpq, fmpq_mpoly_ctx

from boundcheck.errors import TooLargeError
from boundcheck.kernel.gram.algebra import Coefficient, Depends, Form, Parameters, Ratio, Symbol, Vec
from boundcheck.kernel.gram.names import short, text, wrapped

_MOST_PARAMETERS, _MOST_STEPS, _PRODUCTS_OF_A_STEP = 64, 400_000, 10
_Made = TypeVar("_Made")
Relation = Literal[">=", ">", "=="]


@cache
def _ring() -> fmpq_mpoly_ctx:
    return fmpq_mpoly_ctx.get(("x", _MOST_PARAMETERS), "lex")


class NoReadingError(Exception):
    """The message names the part that has no reading."""


@dataclass(frozen=True)
class Fact:
    """That the form stands in this relation to 0."""

    form: Form
    relation: Relation = ">="

    def __str__(self) -> str:
        return f"{text(self.form)} {self.relation} 0"

    @property
    def negated(self) -> Fact:
        assert self.relation != "=="
        return Fact(-self.form, ">=" if self.relation == ">" else ">")

    @property
    def truth(self) -> bool | None:
        """If it is constant."""
        value = self.form.constant
        return None if value is None else {">=": value >= 0, ">": value > 0, "==": value == 0}[self.relation]


class Model:
    """Every symbol stands for a quantity of the case, and every fact is true of those quantities."""

    def __init__(self) -> None:
        self.parameters = Parameters(self.spend)
        self.symbols: dict[Hashable, Symbol] = {}
        """By keys that say what they are, so that equal quantities are one symbol."""
        self.facts: dict[str, Fact] = {}
        self.known: dict[Hashable, object] = {}
        """Whatever has been read, and the facts stated with it. No entry is changed in place."""
        self._keys: dict[str, Hashable] = {}
        self.steps, self.most_steps = 0, _MOST_STEPS

    @contextmanager
    def aside(self) -> Iterator[None]:
        """What is read and assumed inside is forgotten after it."""
        facts, known = dict(self.facts), dict(self.known)
        try:
            yield
        finally:
            self.facts, self.known = facts, known

    def once(self, key: Hashable, read: Callable[[], _Made]) -> _Made:
        if key not in self.known:
            value = read()
            self.known[key] = value
        return cast(_Made, self.known[key])

    def note(self, topic: Hashable, entry: object) -> None:
        self.known["noted", topic] = (*self.noted(topic, object), entry)

    def noted(self, topic: Hashable, kind: type[_Made]) -> tuple[_Made, ...]:
        return cast("tuple[_Made, ...]", self.known.get(("noted", topic), ()))

    def assume(self, name: str, form: Form, relation: Relation = ">=") -> str:
        """Returns the name that the fact gets."""
        fact = Fact(form, relation)
        while self.facts.get(name, fact) != fact:
            name += "'"
        if not fact.truth:
            self.facts[name] = fact
        return name

    def spend(self, steps: int = 1) -> None:
        self.steps += steps
        if self.steps > self.most_steps:
            raise TooLargeError(
                f"the reading is over the limit of {self.most_steps:,} steps. Simplify the claim."
            )

    def product(self, left: Form | Vec, right: Form | Vec) -> Form:
        """Of two numbers or two points that a certificate names, so the work is counted first."""
        self.spend(left.size * right.size // _PRODUCTS_OF_A_STEP)
        return left.dot(cast(Vec, right)) if isinstance(left, Vec) else left * cast(Form, right)

    def is_plain(self, fact: Fact) -> bool:
        """Whether the fact needs no argument."""
        return self.shows(fact)

    def shows(self, fact: Fact) -> bool:
        """Whether the fact is known to follow from those stated so far."""
        return bool(fact.truth)

    def require(self, fact: Fact, purpose: str) -> None:
        """What a value needs in order to exist."""
        if not self.shows(fact):
            raise NoReadingError(f"{purpose} needs {fact}, which could not be shown")

    def require_a_value(self, number: Form) -> None:
        """Of a number that was read aside: that no denominator is 0, and that every root is real."""
        for coefficient in (each for each in number.terms.values() if isinstance(each, Ratio)):
            for factor, power in coefficient.factors()[1]:
                if power < 0:
                    self.divide(Form.of(1), Form.of(factor))
        for square in (symbol.square for symbol in sorted(number.symbols) if symbol.square is not None):
            self.require_a_value(square)
            if ("sqrt", square) in self.symbols:
                self.require(Fact(square), "a square root")

    def symbol(self, key: Hashable, name: str, depends: Depends, square: Form | None = None) -> Symbol:
        if key not in self.symbols:
            name = short(name, name.partition("(")[0][:8] if name[0].isalpha() else "q")
            while name in self._keys:
                name += "'"
            self._keys[name] = key
            self.symbols[key] = Symbol(len(self.symbols), name, depends, square)
        if square is not None:
            self.known["root", self.symbols[key]] = True
        return self.symbols[key]

    def named(self, name: str) -> Form | Vec:
        """Raises KeyError if there is no such symbol, or it is a root that was only shown to exist aside."""
        symbol = self.symbols[key := cast(tuple[str, Hashable], self._keys[name])]
        if symbol.square is not None and ("root", symbol) not in self.known:
            raise KeyError(name)
        if key[0] == "atom":
            return Vec([(symbol, fmpq(1))])
        return Form.of(self.variable(symbol) if key[0] == "parameter" else symbol)

    def atom(self, key: Hashable, name: str, depends: Depends = frozenset()) -> Vec:
        return Vec([(self.symbol(("atom", key), name, depends), fmpq(1))])

    def scalar(self, key: Hashable, name: str, depends: Depends = frozenset()) -> Form:
        return Form.of(self.symbol(("scalar", key), name, depends))

    def parameter(self, key: Hashable, name: str, depends: Depends = frozenset()) -> Form:
        """A number that is not random, and so can be a coefficient."""
        if ("parameter", key) not in self.symbols:
            if len(self.parameters) == _MOST_PARAMETERS:
                raise NoReadingError(f"more than {_MOST_PARAMETERS} parameters")
            self.parameters.append(self.symbol(("parameter", key), name, depends))
        return Form.of(self.variable(self.symbols["parameter", key]))

    def variable(self, parameter: Symbol) -> Ratio:
        variable = _ring().gen(self.parameters.index(parameter))
        return Ratio(variable, variable**0, self.parameters)

    def number(self, key: tuple[Hashable, ...], name: str, *arguments: Form) -> Form:
        """A function of numbers, which is a parameter if they all are."""
        make = self.parameter if all(each.coefficient is not None for each in arguments) else self.scalar
        return make((*key, *arguments), name, frozenset().union(*(each.depends for each in arguments)))

    def label(self, point: Vec, name: str) -> None:
        self.known.setdefault(("label", point), name)

    def name(self, point: Vec) -> str:
        return cast(str, self.known.get(("label", point))) or short(text(point), "x")

    def coefficient(self, number: Form) -> Coefficient | None:
        """None if the number is random."""
        if number.coefficient is not None or number.depends:
            return number.coefficient
        named = self.parameter(number, f"[{text(number)}]")
        self.assume(f"the meaning of {text(named)}", named - number, "==")
        return named.coefficient

    def scale(self, point: Vec, number: Form) -> Vec:
        if (factor := self.coefficient(number)) is not None:
            return point.times(factor)
        name = f"{wrapped(text(number))} * {wrapped(self.name(point))}"
        scaled = self.atom(("scaled", point, number), f"({name})", point.depends | number.depends)
        self.assume(f"the length of {name}", scaled.dot(scaled) - number * number * point.dot(point), "==")
        self.assume(f"the direction of {name}", scaled.dot(point) - number * point.dot(point), "==")
        return scaled

    def divide(self, top: Form, bottom: Form) -> Form:
        is_positive = self.shows(Fact(bottom, ">"))
        if not (is_positive or self.shows(Fact(-bottom, ">"))):
            self.require(Fact(bottom, ">"), "a division")
        if (divisor := bottom.coefficient) is not None:
            return top / divisor
        name, depends = f"({wrapped(text(top))} / ({text(bottom)}))", top.depends | bottom.depends
        quotient = (self.scalar if depends else self.parameter)(("quotient", top, bottom), name, depends)
        self.assume(f"the meaning of {text(quotient)}", quotient * bottom - top, "==")
        return quotient

    def norm(self, point: Vec) -> Form:
        if not point:
            return Form.of(0)
        # Multiples of one vector share a symbol, where the sign of the factor is plain.
        lead = point.terms[min(point.terms)]
        if isinstance(lead, Ratio) and not point.times(1 / lead).parameters:
            for size in (lead, -lead):
                if self.is_plain(Fact(Form.of(size), ">")):
                    return self.norm(point.times(1 / lead)) * size
        size = lead.top.leading_coefficient() if isinstance(lead, Ratio) else lead
        return self.once(("norm", unit := point.times(1 / size)), lambda: self._new_norm(unit)) * abs(size)

    def _new_norm(self, point: Vec) -> Form:
        length = Form.of(
            self.symbol(("norm", point), f"norm({self.name(point)})", point.depends, point.dot(point))
        )
        self.assume(f"{text(length)} >= 0", length)
        self.note("norms", (point, length))
        return length

    def sqrt(self, number: Form) -> Form:
        """Of a number that is not just a coefficient."""
        if not (is_positive := self.shows(Fact(number, ">"))):
            self.require(Fact(number), "a square root")
        root = Form.of(self.symbol(("sqrt", number), f"sqrt({text(number)})", number.depends, number))
        self.assume(f"the sign of {text(root)}", root, ">" if is_positive else ">=")
        return root

    def largest(self, options: Sequence[Form], name: str = "") -> Form:
        """It is at least each option, and equals one of them."""
        options = tuple(dict.fromkeys(options))
        if len(options) == 1 or all(each.constant is not None for each in options):
            return max(options, key=lambda each: each.constant or 0)
        name = name or f"max({', '.join(map(text, options))})"
        depends = frozenset().union(*(each.depends for each in options))
        most = self.scalar(("largest", frozenset(options)), name, depends)
        self.once(("largest", most), lambda: self.note("maxima", (most, options)))
        for option in options:
            self.assume(f"{text(most)} >= {short(text(option), 'option')}", most - option)
        return most

    def absolute(self, number: Form) -> Form:
        if number.coefficient is not None:
            for signed in (number, -number):
                if self.shows(Fact(signed)):
                    return signed
        return self.largest((number, -number), f"abs({text(number)})")
