"""The stages of a search for an identity, and the further facts that each one offers."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations, permutations

from boundcheck.kernel.gram.algebra import Form, Symbol, Vec
from boundcheck.kernel.gram.functions import Tabled
from boundcheck.kernel.gram.names import text
from boundcheck.kernel.proof.context import Context
from boundcheck.prover import columns
from boundcheck.prover.bounds import offer_bounds
from boundcheck.prover.focus import is_large
from boundcheck.prover.offers import Offers, unwrapped

_MOST_TANGENTS = 5


@dataclass(frozen=True)
class Ingredients:
    """What an identity may be made of, besides the facts."""

    squares: bool = True
    bounds: bool = False
    triangles: bool = False
    products: bool = False
    new_squares: bool = False
    """Any at all, which takes a semidefinite program."""


OF_A_CONDITION = (Ingredients(),)


OF_A_LEMMA = (Ingredients(), Ingredients(products=True), Ingredients(bounds=True, products=True))


OF_A_GOAL = (
    Ingredients(),
    Ingredients(bounds=True, squares=False),
    Ingredients(bounds=True, triangles=True, squares=False),
    Ingredients(products=True),
    Ingredients(bounds=True, products=True),
    Ingredients(squares=False, new_squares=True),
    Ingredients(squares=False, products=True, new_squares=True),
)


def offer_stage(offers: Offers, focus: list[Form], stage: Ingredients) -> bool:
    """False if the stage has nothing to add."""
    context = offers.context
    for point in context.noted("hinted points", Vec):
        for function in context.noted("functions", Tabled):
            offers.gradient(function, point)
    aimed = set(unwrapped(context, focus))
    offer_tangents(offers)
    if stage.bounds:
        linked = [fact.form for fact in context.facts.values() if fact.relation == "==" and fact.form.symbols]
        before = len(context.facts)
        offer_bounds(offers, aimed | set(unwrapped(context, linked)), stage.products)
        if (
            len(context.facts) == before
            and not offers.always
            and not (stage.triangles and len(_norms(context)) > 1)
        ):
            return False
    norms = _norms(context)
    if stage.triangles:
        _triangles(offers, focus)
    if stage.products:
        if (
            all(columns.is_of_lengths(form) and not any(each.square for each in aimed) for form in focus)
            and not stage.bounds
        ):
            return False
        for first, second in _pairs(_norms(context, aimed) or norms, norms):
            offers.cite("cauchy-schwarz", first, second)
            offers.cite("cauchy-schwarz", first, Vec().minus(second))
    return True


def _norms(context: Context, symbols: set[Symbol] | None = None) -> list[Vec]:
    return [
        point
        for point, length in context.noted("norms", tuple)
        if symbols is None or length.symbols <= symbols
    ]


def _pairs(aimed: list[Vec], norms: list[Vec]) -> Iterator[tuple[Vec, Vec]]:
    return ((a, b) for a, b in combinations(norms, 2) if a in aimed or b in aimed)


def _triangles(offers: Offers, focus: list[Form]) -> None:
    """Bounds each norm that must be small by those that are known to be."""
    context = offers.context
    forms = [*focus, *(fact.form for fact in context.facts.values() if len(fact.form.terms) > 1)]
    large, small = (
        set(
            unwrapped(
                context,
                (Form.of(s) for form in forms for s in form.symbols if is_large(context, form * side, s)),
            )
        )
        for side in (1, -1)
    )
    parts = _norms(context, small)
    for whole in _norms(context, large):
        reach = whole.symbols.union(*(each.symbols for each in parts if each.symbols & whole.symbols))
        near = [each for each in parts if each != whole and (each.symbols <= reach or not whole.depends)]
        for part in near:
            offers.cite("direction", whole, part)
            offers.cite("direction", whole, Vec().minus(part))


def offer_tangents(offers: Offers) -> None:
    for topic, rule, plain in (("exponentials", "exp-tangent", 0), ("logarithms", "log-tangent", 1)):
        read = [number for number, _ in offers.context.noted(topic, tuple) if len(text(number)) < 200]
        read = read[-_MOST_TANGENTS:]
        gaps = [a - b for a, b in permutations(read, 2)] if not plain else []
        for number, at in permutations(dict.fromkeys([*read, *gaps[:6], Form.of(plain)]), 2):
            offers.cite(rule, number, at)
