"""The summands that a linear program chooses from: facts, squares, and products of facts."""

from collections.abc import Container, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import combinations, combinations_with_replacement
from typing import cast

from flint import fmpq

from boundcheck.kernel.classes import Triple, curvature_slacks
from boundcheck.kernel.gram.algebra import Form, Ratio, Symbol, Vec
from boundcheck.kernel.gram.functions import Tabled
from boundcheck.kernel.gram.model import Fact
from boundcheck.kernel.gram.operators import TabledOperator
from boundcheck.kernel.gram.sets import ConvexSet
from boundcheck.kernel.proof import arguments, chance
from boundcheck.kernel.proof.arguments import Fixed
from boundcheck.kernel.proof.context import Context
from boundcheck.prover.linear import Column

_MOST_VECTORS, _MOST_FACTORS = 260, 34


@dataclass(frozen=True)
class FactProduct:
    facts: tuple[str, ...] = ()
    square: Form | Vec | None = None
    cost: float = 1.0

    def value(self, facts: Mapping[str, Fact]) -> Form:
        root = self.square
        value = Form.of(1) if root is None else root.dot(root) if isinstance(root, Vec) else root * root
        for name in self.facts:
            value *= facts[name].form
        return value


def single_facts(context: Context, names: Iterable[str], offered: Container[str]) -> Iterator[FactProduct]:
    """Mixing a class's weaker inequalities with its strongest gives proofs that hold only in places."""
    weaker = tuple(prefix for function in context.noted("functions", Tabled) for prefix in _weaker(function))
    return (
        FactProduct((name,), cost=30 if name.startswith(weaker) else 3 if name in offered else 1)
        for name in names
    )


def _weaker(function: Tabled) -> Iterator[str]:
    if isinstance(function, TabledOperator):
        return iter(())
    row = Triple(Vec(), Vec(), Form())
    words = [words for words, _ in curvature_slacks(function.constants, row, row, Vec.minus, Vec.dot)]
    floors = ("strongly_convex", "convex", "weakly_convex", "smooth")
    floor = next((word for word in floors if word in function.constants), "")
    strongest = [each for each in words if each.startswith(floor)][-1:]
    return (f"{function.name} is {each}, at (" for each in words if each not in strongest)


def squares(context: Context, live: set[Symbol]) -> Iterator[FactProduct]:
    """Of the vectors that the claim reads, and that the classes' inequalities are made of."""
    found: dict[Vec, None] = {}
    for vector in _vectors(context):
        if vector and vector.symbols <= live and len(found) < _MOST_VECTORS:
            lead = vector.terms[min(vector.terms)]
            found[vector.times(1 / (lead.top.leading_coefficient() if isinstance(lead, Ratio) else lead))] = (
                None
            )
    return (FactProduct(square=vector, cost=1 + len(vector.terms) / 4) for vector in found)


def _vectors(context: Context) -> Iterator[Vec]:
    measured = [point for point, _ in context.noted("norms", tuple)]
    yield from measured
    for value in [each for each in context.known.values() if isinstance(each, Vec) and each.depends]:
        yield value.minus(chance.mean(context, value, chance.over_groups(["data", "algorithm"])))
    yield from (value for value in context.known.values() if isinstance(value, Vec))
    for function in context.noted("functions", Tabled):
        yield from (row.gradient for row in function.table)
        for at, other in combinations(function.table, 2):
            way, change = at.x.minus(other.x), at.gradient.minus(other.gradient)
            yield from (way, change, at.gradient.plus(other.gradient))
            for word, sides in (("smooth", (1, -1)), ("strongly_convex", (1,)), ("weakly_convex", (-1,))):
                if word in function.constants and (constant := function.constants[word].coefficient):
                    yield from (change.minus(way.times(constant * side)) for side in sides)
    for convex_set in context.noted("sets", ConvexSet):
        yield from (normal for _, normal in convex_set.normals)
        yield from (a.minus(b) for (_, a), (_, b) in combinations(convex_set.normals, 2))
    for first, second in combinations(measured, 2):
        yield from (first.minus(second), first.plus(second))


def is_of_lengths(form: Form) -> bool:
    """Whether it is linear in scalars, with no dot product."""
    return all(len(monomial) <= 1 and all(len(factor) == 1 for factor in monomial) for monomial in form.terms)


def products(
    context: Context, facts: Mapping[str, Fact], denial: str, lengths: set[Symbol], fixed: Fixed
) -> Iterator[FactProduct]:
    """Of the linear facts about these lengths. With a length's variance, they give Jensen's inequality."""
    about = [
        name
        for name, fact in facts.items()
        if fact.form.symbols and fact.form.symbols <= lengths and is_of_lengths(fact.form)
    ]
    factors = sorted(about, key=lambda name: name != denial)[:_MOST_FACTORS]
    for pair in combinations_with_replacement(factors, 2):
        yield FactProduct(pair, cost=1.5 if denial in pair else 3)
    for length in map(Form.of, sorted(lengths)):
        spread = length - arguments.averaged(context, length, fixed)
        yield FactProduct(square=spread if spread and not fixed else length)
    for mean in map(Form.of, sorted(lengths) if not fixed else ()):
        if inner := cast("tuple[Form, object] | None", context.known.get(("mean", mean))):
            yield FactProduct(square=inner[0] - mean)
    for first, second in combinations(sorted(lengths)[:12], 2):
        yield FactProduct(square=Form.of(first) - Form.of(second), cost=3)


def averaged_columns(
    context: Context, candidates: list[FactProduct], facts: Mapping[str, Fact], denial: str, fixed: Fixed
) -> list[Column]:
    """The mean of each over the chance that is not fixed."""
    values = _averaged(context, [each.value(facts) for each in candidates], fixed)
    return [_column(each, value, facts, denial) for each, value in zip(candidates, values, strict=True)]


def _averaged(context: Context, forms: list[Form], fixed: Fixed) -> list[Form]:
    means = {
        monomial: arguments.averaged(context, Form([(monomial, fmpq(1))]), fixed)
        for monomial in dict.fromkeys(each for form in forms for each in form.terms)
    }
    return [
        Form(
            (key, size * own)
            for monomial, size in form.terms.items()
            for key, own in means[monomial].terms.items()
        )
        for form in forms
    ]


def _column(candidate: FactProduct, value: Form, facts: Mapping[str, Fact], denial: str) -> Column:
    relations = {facts[name].relation for name in candidate.facts}
    is_positive = relations <= {">"} and candidate.square is None
    is_strict_denial = denial in facts and facts[denial].relation == ">"
    is_positive &= not is_strict_denial or denial in candidate.facts
    return Column(value.terms, "==" in relations, is_positive, candidate.cost)  # type: ignore[arg-type]
