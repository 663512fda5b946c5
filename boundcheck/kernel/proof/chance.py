"""What symbols vary with, and the mean of a form.

A case has finitely many outcomes. The data, the algorithm's draws and each pick from S are independent.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import reduce
from typing import Literal, TypeVar, cast, overload

from flint import fmpq

from boundcheck.kernel.gram.algebra import Depends, Factor, Form, Monomial, Symbol, Vec
from boundcheck.kernel.gram.model import Model
from boundcheck.kernel.gram.names import text

SourceKind = Literal["data", "pick", "index", "draw", "hit", "other", "before", "coin", "run"]
"""Update t makes a `draw`. In a pair that is a `hit` of the differing position or not, and an independent
choice of an `other` one. `before` t is all earlier draws, and `run` anything that the algorithm draws.
An `index` is not random: it is the variable of a sum or a maximum."""
SourceFamily = Literal["data", "pick", "index", "algorithm"]
_Value = TypeVar("_Value", Form, Vec)
_OF_ONE_UPDATE = ("draw", "hit", "other")


@dataclass(frozen=True)
class ChanceSource:
    kind: SourceKind
    at: Form | None = None
    """A time, or a number that tells picks or indices apart."""

    @property
    def group(self) -> SourceFamily:
        return cast(SourceFamily, self.kind) if self.kind in ("data", "pick", "index") else "algorithm"

    def is_independent(self, depends: Depends) -> bool:
        """For a pick, or a source of one update."""
        return all(self._is_apart(other) for other in sources(depends))

    def _is_apart(self, other: "ChanceSource") -> bool:
        if self.kind not in _OF_ONE_UPDATE or other.group != "algorithm" or other.kind == "coin":
            return self != other
        later_by = None if self.at is None or other.at is None else (self.at - other.at).constant
        if later_by is None:
            return False
        if other.kind == "before":
            return later_by >= 0
        return later_by != 0 or {self.kind, other.kind} == {"hit", "other"}


DATA = ChanceSource("data")
Over = Callable[[ChanceSource], bool]
"""Which sources to average over. They are independent of the others."""


def sources(depends: Depends) -> frozenset[ChanceSource]:
    return cast(frozenset[ChanceSource], depends)


def groups(depends: Depends) -> frozenset[SourceFamily]:
    return frozenset(source.group for source in sources(depends))


def over_groups(chosen: Iterable[SourceFamily]) -> Over:
    wanted = frozenset(chosen)
    return lambda source: source.group in wanted


def centre(model: Model, value: _Value, source: ChanceSource, average: _Value) -> None:
    """States that the one symbol of `value` has this mean over the source, whatever else happens."""
    (symbol,) = value.symbols
    model.known["centre", symbol] = source, average


@overload
def mean(model: Model, value: Form, over: Over) -> Form: ...
@overload
def mean(model: Model, value: Vec, over: Over) -> Vec: ...
def mean(model: Model, value: Form | Vec, over: Over) -> Form | Vec:
    if isinstance(value, Vec):
        return Vec().plus(*(_of_an_atom(model, atom, over).times(c) for atom, c in value.terms.items()))
    return Form().plus(*(_of_a_monomial(model, each, over).times(c) for each, c in value.terms.items()))


def _varying(depends: Depends, over: Over) -> frozenset[ChanceSource]:
    return frozenset(filter(over, sources(depends)))


def _single(symbol: Symbol) -> Vec:
    return Vec([(symbol, fmpq(1))])


def _form(factors: Iterable[Factor]) -> Form:
    return Form([(tuple(factors), fmpq(1))])


def _centre(model: Model, symbol: Symbol, over: Over) -> tuple[ChanceSource, Form | Vec] | None:
    found = cast(tuple[ChanceSource, Form | Vec] | None, model.known.get(("centre", symbol)))
    return found if found and over(found[0]) else None


def _of_an_atom(model: Model, atom: Symbol, over: Over) -> Vec:
    if not _varying(atom.depends, over):
        return _single(atom)
    if found := _centre(model, atom, over):
        return mean(model, cast(Vec, found[1]), over)
    return _named_mean(model, _single(atom), over, model.atom)


def _of_a_monomial(model: Model, monomial: Monomial, over: Over) -> Form:
    random = [factor for factor in monomial if any(_varying(symbol.depends, over) for symbol in factor)]
    if len(random) < len(monomial) or not random:
        fixed = _form(factor for factor in monomial if factor not in random)
        return fixed * _of_a_monomial(model, tuple(random), over) if random else fixed
    for place, factor in enumerate(monomial):
        others = (*monomial[:place], *monomial[place + 1 :])
        for side, symbol in enumerate(factor):
            partner = factor[:side] + factor[side + 1 :]
            rest = [each.depends for each in reduce(tuple.__add__, others, partner)]
            if (found := _centre(model, symbol, over)) and all(map(found[0].is_independent, rest)):
                put = cast(Vec, found[1]).dot(_single(*partner)) if partner else cast(Form, found[1])
                return mean(model, put * _form(others), over)
            if partner and not others and not _varying(partner[0].depends, over):
                return _of_an_atom(model, symbol, over).dot(_single(*partner))
    return _named_mean(model, _form(monomial), over, model.scalar)


def _named_mean(model: Model, value: _Value, over: Over, make: Callable[..., _Value]) -> _Value:
    """The mean of a mean is one mean, over the sources of both."""
    varying = _varying(value.depends, over)
    if inner := cast(tuple[_Value, Depends] | None, model.known.get(("mean", value))):
        return mean(model, inner[0], (varying | inner[1]).__contains__)
    is_partial = groups(value.depends - varying) - {"index"}
    symbol = make(
        ("mean", value, varying),
        f"{'E_given' if is_partial else 'E'}({text(value)})",
        value.depends - varying,
    )
    model.known["mean", symbol] = value, varying
    return symbol
