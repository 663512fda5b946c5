"""Further facts that an argument might use: citations of rules, and lemmas that are argued only if used."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

from boundcheck.kernel.gram.algebra import Form, Symbol, Vec
from boundcheck.kernel.gram.functions import Tabled
from boundcheck.kernel.gram.model import Fact, NoReadingError
from boundcheck.kernel.gram.names import short
from boundcheck.kernel.proof.certificate import Citation
from boundcheck.kernel.proof.citations import RULES
from boundcheck.kernel.proof.context import Context
from boundcheck.prover.writing import key_of, written


@dataclass(frozen=True)
class Conjecture:
    """A lemma that has not been argued yet."""

    name: str
    fact: Fact


Need = Citation | Conjecture


@dataclass
class Offers:
    """Changes the context, so it is made aside."""

    context: Context
    needs: dict[str, Need] = field(default_factory=dict)
    """By the name of the fact."""
    always: list[Citation] = field(default_factory=list)
    """Points and tangents, which other facts and the signs of multipliers may rest on."""

    def cite(self, rule: str, *arguments: Tabled | Vec | Form) -> None:
        context, before = self.context, len(self.context.facts)
        try:
            RULES[rule][0](context, *arguments)
        except NoReadingError:
            return
        if rule == "point" or len(context.facts) > before:
            texts = (each.name if isinstance(each, Tabled) else written(context, each) for each in arguments)
            citation = Citation(rule, tuple(texts))
            self.needs |= dict.fromkeys(list(context.facts)[before:], citation)
            self.always += [citation] * (rule == "point" or rule.endswith("tangent"))

    def norm(self, point: Vec) -> Form:
        self.cite("norm", point)
        return self.context.norm(point)

    def gradient(self, function: Tabled, point: Vec) -> Vec:
        if (function, point, None) not in self.context.known:
            self.cite("point", function, point)
        return function.at(point).gradient

    def conjecture(self, why: str, form: Form) -> None:
        fact = Fact(form)
        if form and fact not in self.context.facts.values():
            # It is stated without the context's knowledge of signs, which only argued facts may change.
            name = f"{why}: {short(str(fact), 'bound')}"
            self.context.facts[name], self.needs[name] = fact, Conjecture(name, fact)


Offer = Callable[[Offers], None]


def unwrapped(context: Context, forms: Iterable[Form]) -> Iterator[Symbol]:
    """Their symbols, and those inside their means, roots, maxima and worst cases."""
    pending, seen = [symbol for form in forms for symbol in sorted(form.symbols)], set[Symbol]()
    for symbol in pending:
        if symbol not in seen:
            seen.add(symbol)
            yield symbol
            pending += [each for inner in _inside(context, symbol) for each in sorted(inner.symbols)]


def _inside(context: Context, symbol: Symbol) -> Iterable[Form | Vec]:
    match key_of(context, symbol):
        case ("sqrt", Form() as inner) | (_, ("mean", Form() | Vec() as inner, _)):
            return [inner]
        case (_, ("largest", frozenset() as options)):
            return sorted(options, key=lambda option: sorted(option.terms))
        case (_, ("worst" | "worst_pair", tuple() as options)):
            return [value for value, _ in options]
    return []
