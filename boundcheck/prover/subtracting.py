"""A polynomial's sign, by paying for each negative term with a monomial multiple of something known.

Unlike a linear program, this costs no more at a high degree, such as roots give.
"""

from collections.abc import Iterator, Mapping
from itertools import permutations
from typing import TypeAlias, cast

from flint import fmpq

from boundcheck.kernel import reals
from boundcheck.kernel.gram.algebra import Coefficient, Form, Ratio
from boundcheck.kernel.gram.model import Fact
from boundcheck.kernel.proof.context import Context
from boundcheck.kernel.proof.scalars import meaning
from boundcheck.prover.budget import Budget
from boundcheck.prover.regions import about_parameters, region_of

_MOST_TRIES, _DEEPEST, _MOST_TERMS = 60, 6, 40
Payment: TypeAlias = tuple[Coefficient, Ratio, str]
"""A multiplier, a number that is not negative, and the name of the fact that says so, if one does."""


def payments(context: Context, goal: Fact, budget: Budget) -> list[Payment] | None:
    """The goal, which is a polynomial, is plain once these are taken from it."""
    number, region = cast(Ratio, goal.form.coefficient), region_of(context)
    if len(number.top) > _MOST_TERMS or not len(region.points):
        return None
    stated = {
        each: name
        for name, (each, fact) in about_parameters(context).items()
        if fact.relation != "==" and " end of " not in name and set(each.symbols) <= set(number.symbols)
    }
    guessed = (each for each in _bounds_on_roots(context, number) if region.values(each).min() >= 0)
    known: Mapping[Ratio, str] = dict.fromkeys(guessed, "") | stated
    debts = [(each, debt) for each in known for debt in _negative_terms(each)]
    slack, tries = 1e-9 * abs(region.values(number)), iter(range(_MOST_TRIES))

    def paid(rest: Coefficient, depth: int) -> list[Payment] | None:
        if context.is_plain(Fact(Form.of(rest), goal.relation)):
            return []
        owed = next(_negative_terms(rest), None)
        for each, debt in debts if owed is not None and depth < _DEEPEST else ():
            size = cast(Coefficient, owed) / debt
            if isinstance(size, Ratio) and not size.bottom.is_one():
                continue
            if next(tries, None) is None:
                return None
            budget.spend(6)
            left = rest - each * size
            is_promising = context.is_plain(Fact(Form.of(size))) and (region.values(left) >= -slack).all()
            if is_promising and (later := paid(left, depth + 1)) is not None:
                return [(size, each, known[each]), *later]
        return None

    return paid(number, 0)


def _terms(number: Coefficient) -> Iterator[tuple[fmpq, Coefficient]]:
    if not isinstance(number, Ratio):
        yield number, number
        return
    for powers, size in number.top.terms():
        yield size, number.over(number.top.context().term(size, powers), number.bottom)


def _negative_terms(number: Coefficient) -> Iterator[Coefficient]:
    return (term for size, term in _terms(number) if size < 0)


def _bounds_on_roots(context: Context, number: Ratio) -> Iterator[Ratio]:
    """The root of a sum is at most the sum of the roots, and perhaps a multiple of another root."""
    roots = {each: own[1] for each in number.symbols if (own := meaning(context, each)) and own[0] == 2}
    for symbol, base in roots.items():
        if isinstance(base, Ratio) and base.bottom.is_one() and len(base.top) > 1:
            terms = list(base.top.terms())
            if all(
                size > 0 and reals.exact_root(size, 2) and not any(k % 2 for k in powers)
                for powers, size in terms
            ):
                total = sum((base.top.context().term(c, powers).sqrt() for powers, c in terms), base.top * 0)
                yield cast(Ratio, base.over(total) - context.variable(symbol))
    for larger, smaller in permutations(map(context.variable, roots), 2):
        yield cast(Ratio, larger - smaller)
        for each in (each for each in number.symbols if each not in roots):
            yield cast(Ratio, larger * context.variable(each) - smaller)
