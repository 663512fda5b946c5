"""Arguments about the parameters alone: a polynomial's sign, from products of the facts about them."""

from collections.abc import Hashable, Iterator
from itertools import combinations
from typing import cast

from flint import fmpq

from boundcheck.kernel.gram.algebra import Coefficient, Form, Ratio, Symbol
from boundcheck.kernel.gram.model import Fact
from boundcheck.kernel.gram.names import short
from boundcheck.kernel.proof import arguments, boxes
from boundcheck.kernel.proof.certificate import Argument, Lemma, Summand
from boundcheck.kernel.proof.context import Context
from boundcheck.kernel.proof.signs import sign_of
from boundcheck.prover.bisection import by_boxes
from boundcheck.prover.budget import Budget
from boundcheck.prover.linear import Column, LinearProgram
from boundcheck.prover.regions import about_parameters, region_of
from boundcheck.prover.writing import written

_MOST_PRODUCTS, _MOST_EXTRA_DEGREE, _MOST_WORK = 600, 2, 700
_Product = tuple[tuple[str, ...], str, Form]
"""Facts, a number that is squared, and their product."""


def sign_lemmas(context: Context, number: Coefficient, must_be: str, budget: Budget) -> list[Lemma] | None:
    """Lemmas, now assumed, that make it plain that the number is "defined", ">=" 0 or ">" 0."""
    lemmas: list[Lemma] = []
    if isinstance(number, Ratio):
        for factor, power in number.factors()[1]:
            is_strict = power < 0 or must_be == ">"
            known = sign_of(context, factor)
            if (known and known.strict >= is_strict) or not (
                is_strict or (power % 2 and must_be != "defined")
            ):
                continue
            values = region_of(context).values(factor)
            side = 1 if not len(values) or values.max() > 0 else -1
            goal = Fact(Form.of(factor * side), ">" if is_strict else ">=")
            if (argument := about_a_polynomial(context, goal, budget)) is None:
                return None
            name = context.assume(short(str(goal), "sign"), goal.form, goal.relation)
            lemmas.append(Lemma(name, written(context, goal.form), ">" if is_strict else ">=", argument))
    is_plain = must_be == "defined" or context.is_plain(
        Fact(Form.of(number), ">" if must_be == ">" else ">=")
    )
    return lemmas if is_plain else None


def about_a_polynomial(context: Context, goal: Fact, budget: Budget) -> Argument | None:
    values = region_of(context).values(number := cast(Coefficient, goal.form.coefficient))
    if len(values) and values.min() < -1e-9 * abs(values).max():
        return None
    is_constant = isinstance(number, Ratio) and not boxes.BoxFormula(context, number, {}).variables
    enclosure = by_boxes(context, goal, budget, _MOST_WORK) if is_constant else None
    with context.aside():
        denial, _ = arguments.deny(context, goal, frozenset())
        if enclosure:
            return Argument((enclosure,), (Summand("1", (denial,)), Summand("1", (boxes.title(goal),))))
        facts = _cleared(context)
        if denial not in facts and goal.form.constant is None:
            return None
        near = _near(facts, goal.form.parameters) if len(values) else set(facts)
        tame = {name for name in near if not _is_wild(facts[name][1])} | {denial}
        own = {name for name in near if facts[name][1].form.parameters <= goal.form.parameters}
        degree = max(
            (_degree(facts[name][1].form) for name in (near if not len(values) else {denial})), default=0
        )
        start = budget.spent
        for extra in range(_MOST_EXTRA_DEGREE + 1):
            for names in dict.fromkeys(map(frozenset, (own & tame, tame & facts.keys(), near))):
                if budget.spent - start > _MOST_WORK:
                    return None
                chosen = {name: fact for name, fact in facts.items() if name in names}
                if summands := _identity(context, chosen, denial, degree + extra, budget):
                    return Argument(summands=summands)
    return None


def _cleared(context: Context) -> dict[str, tuple[Coefficient, Fact]]:
    """Each fact as a polynomial, with the positive factor that makes it one. One of each is enough."""
    found: dict[Fact, tuple[str, Coefficient]] = {}
    for name, (number, fact) in about_parameters(context).items():
        below = number.over(number.bottom)
        if (sign := sign_of(context, below)) and sign.strict:
            scale = below * sign.side / abs(number.top.leading_coefficient())
            found[Fact(fact.form.times(scale), fact.relation)] = name, scale
    return {name: (scale, fact) for fact, (name, scale) in found.items() if not fact.truth}


def _near(facts: dict[str, tuple[Coefficient, Fact]], parameters: frozenset[Symbol]) -> set[str]:
    for _ in range(3):
        linked = (fact.form.parameters for _, fact in facts.values() if _links(fact, parameters))
        parameters = parameters.union(*linked)
    return {name for name, (_, fact) in facts.items() if fact.form.parameters <= parameters}


def _links(fact: Fact, parameters: frozenset[Symbol]) -> bool:
    return bool(fact.form.parameters & parameters)


def _is_wild(fact: Fact) -> bool:
    """The ends of ranges are seldom needed, and spoil the scaling."""
    number = fact.form.coefficient
    return (
        isinstance(number, Ratio)
        and len(number.symbols) == 1
        and any(abs(each) != 1 for each in number.top.coeffs())
    )


def _degree(polynomial: Form) -> int:
    number = polynomial.coefficient
    return int(number.top.total_degree()) if isinstance(number, Ratio) else 0


def _products(
    context: Context, facts: dict[str, tuple[Coefficient, Fact]], denial: str, degree: int
) -> Iterator[_Product]:
    variables = {each for _, fact in facts.values() for each in fact.form.parameters}
    signed = [Form.of(v) for v in map(context.variable, sorted(variables)) if not sign_of(context, v)]
    roots = [*signed, *(a + b * side for a, b in combinations([*signed, Form.of(1)], 2) for side in (1, -1))]
    found: list[_Product] = [((), "", Form.of(1))]
    for name in sorted(facts, key=lambda name: name != denial):
        form = facts[name][1].form
        for names, _, product in found:
            if _degree(product) + _degree(form) <= degree and len(found) < _MOST_PRODUCTS:
                found.append(((*names, name), "", product * form))
    yield from found
    for root in roots:
        low = (each for each in found if _degree(each[2]) + 2 <= degree)
        yield from ((names, written(context, root), product * root * root) for names, _, product in low)


def _identity(
    context: Context, facts: dict[str, tuple[Coefficient, Fact]], denial: str, degree: int, budget: Budget
) -> tuple[Summand, ...] | None:
    products = list(_products(context, facts, denial, degree))
    budget.spend(len(products))
    columns = []
    for names, square, product in products:
        relations = {facts[name][1].relation for name in names}
        is_positive = relations <= {">"} and not square
        columns.append(Column(_entries(product), "==" in relations, is_positive, 1 + len(names)))
    for solution in LinearProgram(columns, None, budget).solutions(2):
        if all(columns[place].is_zero or cast(fmpq, size) > 0 for place, size in solution.items()):
            summands = []
            for place, multiplier in solution.items():
                names, square, _ = products[place]
                for name in names:
                    multiplier *= facts[name][0]
                summands.append(Summand(written(context, multiplier), names, square))
            return tuple(summands)
    return None


def _entries(polynomial: Form) -> dict[Hashable, Coefficient]:
    number = cast(Coefficient, polynomial.coefficient)
    if isinstance(number, fmpq):
        return {(): number}
    return {powers if any(powers) else (): size for powers, size in number.top.terms()}
