"""The sign of a number on a box of its variables, by a tree of cuts and interval arithmetic.

The tree is a list of words, each followed by its subtrees. A variable goes by its place in the box.

    .      the enclosure has the sign
    !      a fact is false all over the box, so that the case is elsewhere
    0:3/2  variable 0 is cut at 3/2: the part below, and the part above
    0+     the number has the sign at the low end of variable 0, and its derivative is not negative
    0-     the same at the high end, and the derivative is not positive

The last two nest into Taylor's theorem, and so close a bound that is attained.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, cached_property, reduce
from operator import mul
from typing import TypeAlias, cast

from flint import ctx, fmpq

from boundcheck.kernel import reals
from boundcheck.kernel.gram.algebra import Coefficient, Form, Ratio, Symbol
from boundcheck.kernel.gram.model import Fact, Model, Relation
from boundcheck.kernel.gram.names import short, text
from boundcheck.kernel.proof.notation import BadProofError, read_number
from boundcheck.kernel.proof.scalars import ScalarFunction, applied, meaning
from boundcheck.kernel.reals import Missing, Real

BITS, DEEPEST = 128, 150
_STEPS_OF_A_DERIVATIVE = 50
Box: TypeAlias = tuple[tuple[fmpq, fmpq], ...]
_Terms: TypeAlias = list[tuple[fmpq, dict[Symbol, int]]]
_ENCLOSURES: dict[str, Callable[[Real], Real]] = {
    "exp": reals.exp,
    "log": reals.log,
    "Phi": reals.normal_cdf,
    "pi": lambda _: reals.pi(),
}


def _enclosure(function: ScalarFunction, argument: Real) -> Real:
    if isinstance(function, int):
        return reals.power(argument, fmpq(1, function))
    return _ENCLOSURES[function](argument)


class BoxFormula:
    """A number as a function of the box's variables. It uses no fact, since it is read away from the case."""

    def __init__(self, model: Model, number: Coefficient, places: Mapping[Symbol, int]) -> None:
        self._model, self.number, self._places = model, number, places
        self.derivative, self.at = cache(self._derivative), cache(self._at)

    @cached_property
    def _inner(self) -> dict[Symbol, tuple[ScalarFunction, BoxFormula]]:
        symbols = (each for each in Form.of(self.number).parameters if each not in self._places)
        found = ((each, meaning(self._model, each)) for each in sorted(symbols))
        return {each: (own[0], self._beside(own[1])) for each, own in found if own}

    @cached_property
    def variables(self) -> frozenset[Symbol]:
        own = Form.of(self.number).parameters - self._inner.keys()
        return own.union(*(inner.variables for _, inner in self._inner.values()))

    @cached_property
    def places(self) -> frozenset[int]:
        return frozenset(self._places[each] for each in self.variables)

    @cached_property
    def _factors(self) -> tuple[fmpq, list[tuple[_Terms, int]]]:
        constant, factors = self.number.factors() if isinstance(self.number, Ratio) else (self.number, [])
        return constant, [(list(factor.monomials()), power) for factor, power in factors]

    @cached_property
    def size(self) -> int:
        own = sum(1 + len(powers) for terms, _ in self._factors[1] for _, powers in terms)
        return 1 + own + sum(inner.size for _, inner in self._inner.values())

    def _beside(self, number: Coefficient) -> BoxFormula:
        return BoxFormula(self._model, number, self._places)

    def on(self, box: Box) -> Real:
        """Missing unless it is defined all over the box."""
        values = {each: reals.hull(*box[self._places[each]]) for each in self.variables}
        values |= {
            each: _enclosure(function, inner.on(box)) for each, (function, inner) in self._inner.items()
        }
        total: Real = self._factors[0]
        for terms, power in self._factors[1]:
            parts = (
                reduce(mul, (reals.power(values[each], k) for each, k in powers.items()), cast(Real, size))
                for size, powers in terms
            )
            total = reals.settle(total * reals.power(sum(parts, cast(Real, reals.ZERO)), power))
        return total

    def has_sign(self, box: Box, strict: bool) -> bool:
        return reals.is_true((reals.less if strict else reals.less_equal)(0, self.on(box)))

    def is_smooth(self, box: Box, place: int) -> bool:
        """Along one variable. A root has no derivative at 0."""
        return not isinstance(self.on(box), Missing) and all(
            inner.is_smooth(box, place) and (isinstance(function, str) or inner.has_sign(box, True))
            for function, inner in self._inner.values()
            if place in inner.places
        )

    def _at(self, place: int, value: fmpq | None) -> BoxFormula:
        """With this value for the variable. It gets a model of its own, so the claim's gains no symbols."""
        model, places = Model(), dict[Symbol, int]()
        return BoxFormula(model, self._copied(model, places, place, value), places)

    def _copied(self, model: Model, places: dict[Symbol, int], place: int, value: fmpq | None) -> Coefficient:
        values: dict[Symbol, Coefficient] = {}
        for each in sorted(self.variables):
            variable = cast(Ratio, model.parameter(own := self._places[each], each.name).coefficient)
            places[variable.symbols[0]] = own
            values[each] = value if own == place and value is not None else variable
        for each, (function, inner) in self._inner.items():
            argument = inner._copied(model, places, place, value)
            exact = _enclosure(function, argument) if isinstance(argument, fmpq) else None
            values[each] = exact if isinstance(exact, fmpq) else _applied(model, function, argument)
        total = Form.of(self._factors[0])
        for terms, power in self._factors[1]:
            parts = (
                reduce(mul, (Form.of(values[each]) ** k for each, k in powers.items()), Form.of(size))
                for size, powers in terms
            )
            factor = Form().plus(*parts) ** abs(power)
            total = total * factor if power > 0 else total / cast(Coefficient, factor.coefficient)
        return cast(Coefficient, total.coefficient)

    def _derivative(self, place: int, side: int) -> BoxFormula:
        """Times the side."""
        copy = self.at(place, None)
        return copy._beside(copy._slope(place) * side)

    def _slope(self, place: int) -> Coefficient:
        model, number, total = self._model, self.number, cast(Coefficient, reals.ZERO)
        if not isinstance(number, Ratio):
            return total
        for each in number.symbols:
            rate: Coefficient = fmpq(int(self._places.get(each) == place))
            if each in self._inner and place in self._inner[each][1].places:
                function, inner = self._inner[each]
                rate = _rate(model, function, inner.number, model.variable(each)) * inner._slope(place)
            top, bottom, index = number.top, number.bottom, model.parameters.index(each)
            partial = top.derivative(index) * bottom - top * bottom.derivative(index)
            total += number.over(partial, bottom * bottom) * rate
        return total


def _applied(model: Model, function: ScalarFunction, argument: Coefficient) -> Coefficient:
    return cast(Coefficient, applied(model, function, Form.of(argument)).coefficient)


def _rate(model: Model, function: ScalarFunction, argument: Coefficient, value: Coefficient) -> Coefficient:
    """The derivative of the function."""
    if isinstance(function, int):
        return value / argument / function
    if function == "Phi":
        scale = _applied(model, 2, fmpq(2)) * _applied(model, 2, _applied(model, "pi", fmpq(0)))
        return 1 / (scale * _applied(model, "exp", argument * argument / 2))
    return {"exp": value, "log": 1 / argument}[function]


def constraints(model: Model, places: Mapping[Symbol, int]) -> list[tuple[BoxFormula, bool]]:
    """Numbers that a fact keeps from being positive, or from being at least 0 where the flag is False."""
    facts = (fact for fact in model.facts.values() if isinstance(fact.form.coefficient, Ratio))
    found = (
        (BoxFormula(model, -cast(Ratio, each.form.coefficient), places), each.relation != ">")
        for each in facts
    )
    return [each for each in found if each[0].variables <= places.keys()]


def narrowed(box: Box, place: int, low: fmpq, high: fmpq) -> Box:
    return (*box[:place], (low, high), *box[place + 1 :])


def on_a_box(model: Model, number: Form, relation: str, ranges: str, tree: str) -> None:
    """States the sign. Each line of `ranges` is `low ; high ; variable`."""
    places, box = dict[Symbol, int](), list[tuple[fmpq, fmpq]]()
    for line in ranges.splitlines():
        low, high, variable = (read_number(model, each) for each in (*line.split(";", 2), "", "")[:3])
        symbol = min(variable.parameters, default=None)
        if symbol is None or symbol in places or variable != Form.of(model.variable(symbol)):
            raise BadProofError(f"`{line[:80]}` is not the range of one more variable")
        is_inside = model.is_plain(Fact(variable - low)) and model.is_plain(Fact(high - variable))
        if low.constant is None or high.constant is None or not is_inside or low.constant > high.constant:
            raise BadProofError(f"`{line[:80]}` is not plainly the variable's range")
        places[symbol] = len(box)
        box.append((low.constant, high.constant))
    formula = None if number.coefficient is None else BoxFormula(model, number.coefficient, places)
    if formula is None or not formula.variables <= places.keys() or relation not in (">=", ">"):
        raise BadProofError(f"{text(number)[:200]} is not a function of the variables of its box")
    with ctx.workprec(BITS):
        walk = _Walk(model, iter(tree.split()))
        if not walk.shows(formula, relation == ">", tuple(box), constraints(model, places), 0):
            raise BadProofError(f"its boxes do not show the sign of {text(number)[:200]}")
    fact = Fact(number, cast(Relation, relation))
    model.assume(title(fact), number, fact.relation)


def title(fact: Fact) -> str:
    return f"interval arithmetic: {short(str(fact), 'sign')}"


class _Walk:
    def __init__(self, model: Model, words: Iterator[str]) -> None:
        self._model, self._words = model, words

    def shows(
        self,
        formula: BoxFormula,
        strict: bool,
        box: Box,
        excluded: Sequence[tuple[BoxFormula, bool]],
        depth: int,
    ) -> bool:
        """That it is defined and has the sign on the box, but where an `excluded` one has its own."""
        word = next(self._words, "")
        if word == "!":
            self._model.spend(sum(each.size for each, _ in excluded))
            return any(each.has_sign(box, is_strict) for each, is_strict in excluded)
        if word == ".":
            self._model.spend(formula.size)
            return formula.has_sign(box, strict)
        parts = re.fullmatch(r"([0-9]{1,2})(?:([+-])|:(-?[0-9]{1,200})(?:/([1-9][0-9]{0,199}))?)", word)
        if not parts or (place := int(parts[1])) >= len(box) or depth > DEEPEST:
            return False
        low, high = box[place]
        if not parts[2]:
            cut = fmpq(int(parts[3]), int(parts[4] or 1))
            halves = narrowed(box, place, low, cut), narrowed(box, place, cut, high)
            return low < cut < high and all(
                self.shows(formula, strict, each, excluded, depth + 1) for each in halves
            )
        self._model.spend(_STEPS_OF_A_DERIVATIVE + 10 * formula.size)
        end, side = (low, 1) if parts[2] == "+" else (high, -1)
        # The way from the end to the case may leave the region of the facts, so nothing on it is excluded.
        return (
            formula.is_smooth(box, place)
            and self.shows(formula.at(place, end), strict, box, (), depth + 1)
            and self.shows(formula.derivative(place, side), False, box, (), depth + 1)
        )
