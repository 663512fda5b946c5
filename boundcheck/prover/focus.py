"""What matters to a goal: its focus is the denial and the hypotheses of the case."""

from collections.abc import Iterator, Mapping

from boundcheck.kernel.gram.algebra import Form, Symbol
from boundcheck.kernel.gram.functions import Tabled
from boundcheck.kernel.gram.model import Fact
from boundcheck.kernel.gram.sets import ConvexSet
from boundcheck.kernel.proof import chance
from boundcheck.kernel.proof.arguments import Attained, Fixed
from boundcheck.kernel.proof.context import Context
from boundcheck.prover import columns
from boundcheck.prover.offers import unwrapped
from boundcheck.prover.regions import region_of
from boundcheck.prover.writing import key_of


def with_attained(context: Context, focus: list[Form]) -> list[Form]:
    """A maximum that the focus needs to be large is attained somewhere, and a root has its square."""
    found = list(focus)
    for form in found:
        for symbol in (each for each in sorted(form.symbols) if is_large(context, form, each)):
            attained = context.facts.get(f"{symbol.name} is attained")
            inner = (
                attained.form if attained else symbol.square if key_of(context, symbol)[0] == "sqrt" else None
            )
            found += [inner] if inner and inner not in found else []
    return found


def to_split(context: Context, focus: list[Form], fixed: Fixed) -> Iterator[Form]:
    maxima = [
        most for most, _ in context.noted("maxima", tuple) if chance.groups(most.depends) <= fixed | {"index"}
    ]
    worst = [each.value for each in context.noted("worst cases", Attained) if not each.over & fixed]
    for most in (*worst, *maxima):
        if any(is_large(context, form, symbol) for form in focus for symbol in most.symbols):
            yield most


def is_large(context: Context, form: Form, symbol: Symbol) -> bool:
    """Whether the form may grow with the symbol."""
    sizes = (size for monomial, size in form.terms.items() if (symbol,) in monomial)
    return any(region_of(context).values(size).max(initial=0) > 0 for size in sizes)


def near_symbols(context: Context, focus: list[Form]) -> set[Symbol]:
    """A lemma needs only the points that it speaks of, and what is known there."""
    near = set(unwrapped(context, focus))
    near |= {atom for symbol in near if symbol.square for atom in symbol.square.symbols}
    for row in (row for function in context.noted("functions", Tabled) for row in function.table):
        if row.value.symbols <= near or (len(row.gradient.terms) == 1 and row.gradient.symbols <= near):
            near |= row.x.symbols
    points = frozenset(near)
    for row in (row for function in context.noted("functions", Tabled) for row in function.table):
        if row.x.symbols <= points:
            near |= row.gradient.symbols | row.value.symbols
    for convex_set in context.noted("sets", ConvexSet):
        near |= {atom for at, normal in convex_set.normals if at.symbols <= points for atom in normal.symbols}
    norms = (length for point, length in context.noted("norms", tuple) if point.symbols <= near)
    return near.union(*[length.symbols for length in norms])


def lengths_of(context: Context, focus: list[Form], facts: Mapping[str, Fact]) -> set[Symbol]:
    """The roots and norms, and whatever else the focus is linear in."""
    linear = {symbol for form in focus if columns.is_of_lengths(form) for symbol in form.symbols}
    inside = set(unwrapped(context, (fact.form for fact in facts.values())))
    scalars = {
        factor[0]
        for form in focus
        for monomial in form.terms
        if len(monomial) > 1
        for factor in monomial
        if len(factor) == 1
    }
    return linear | scalars | {symbol for symbol in inside if symbol.square is not None}
