"""Whether a case's functions are in their classes, in exact arithmetic."""

from collections.abc import Iterator, Mapping
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple, cast

from flint import ctx

from boundcheck.kernel import prox, reals, text
from boundcheck.kernel.arithmetic import EXACT
from boundcheck.kernel.bounds import TermwiseBounds
from boundcheck.kernel.classes import CLASSES, Bounds, FunctionClass
from boundcheck.kernel.line_bounds import line_bounds
from boundcheck.kernel.losses import build_domain, build_loss
from boundcheck.kernel.reals import Real
from boundcheck.kernel.sorts import Case, Fault, Faults, Function, Number, Root, Several, Sort, Value
from boundcheck.kernel.terms import Region, Terms


class _Demand(NamedTuple):
    """That one function of an unknown is in one class."""

    unknown: str
    label: str
    word: str
    constant: str | None
    terms: Terms
    region: Region | None


def _demands(unknowns: Mapping[str, Sort], case: Case) -> Iterator[_Demand]:
    for name in filter(case.__contains__, unknowns):
        sort, found = unknowns[name], {name: case[name]}
        while isinstance(sort, Several):
            listed = cast("dict[str, tuple[Value, ...]]", found).items()
            sort, found = (
                sort.entry,
                {f"{at}[{i}]": each for at, some in listed for i, each in enumerate(some)},
            )
        if isinstance(sort, Function):
            region = cast(Region, case[sort.domain]) if sort.domain else None
            for word, constant in sort.classes.items():
                yield from (_Demand(name, at, word, constant, cast(Terms, found[at]), region) for at in found)


@lru_cache(maxsize=256)
def _bounds(precision: int, terms: Terms, region: Region | None) -> Bounds[Real]:
    """The precision is part of the key, or a verdict could depend on what was asked before it."""
    loss, domain = build_loss(terms, EXACT), build_domain(region, EXACT) if region else None
    return line_bounds(loss, domain) or TermwiseBounds(loss, domain)


def _usable(of: FunctionClass, bound: Real) -> Fraction:
    return EXACT.fraction(EXACT.down(bound) if of.is_lower_bound else EXACT.up(bound))


def with_constants(unknowns: Mapping[str, Sort], case: Case) -> Case:
    """The case with each class constant that it leaves out set to the tightest, where that is positive."""
    shown: dict[str, list[tuple[FunctionClass, Real]]] = {}
    for _, _, word, constant, terms, region in _demands(unknowns, case):
        if (of := CLASSES[word]).tightest and constant and constant not in case:
            shown.setdefault(constant, []).append((of, of.tightest(_bounds(ctx.prec, terms, region), EXACT)))
    filled = dict(case)
    for constant, bounds in shown.items():
        if all(EXACT.is_finite(bound) for _, bound in bounds):
            above = [_usable(of, bound) for of, bound in bounds if not of.is_lower_bound]
            if (value := max(above) if above else min(_usable(*each) for each in bounds)) > 0:
                filled[constant] = value
    return filled


def class_fault(unknowns: Mapping[str, Sort], case: Case, guesser: prox.Guesser) -> Fault | None:
    """The name at fault and what is wrong, unless every function is shown to be in each of its classes."""
    demands = list(_demands(unknowns, case))
    if fault := next((fault for demand in demands for fault in _faults(demand, case, guesser)), None):
        return fault
    for unknown, _, _, name, _, _ in demands:
        if name and name not in case:
            return unknown, f"the tightest `{name}` is 0, but a class constant is positive. Give it a value."
    return None


def _faults(demand: _Demand, case: Case, guesser: prox.Guesser) -> Faults:
    unknown, label, word, constant, terms, region = demand
    of, shown = CLASSES[word], _bounds(ctx.prec, terms, region)
    doubt = f"{label} cannot be shown to be {word}"
    best = of.tightest(shown, EXACT) if of.tightest else reals.ONE
    fits = reals.is_true(reals.less(0, best) if of.is_lower_bound else reals.less(best, reals.INFINITY))
    if fits and of.not_negative and not _at_most(0, of.not_negative(shown, EXACT)):
        # For a convex loss whose terms are negative in places, the minimum itself settles it.
        is_convex = _at_most(0, shown.least_curvature)
        fits = is_convex and _at_most(0, _minimum(terms, region if of.on_domain else None, guesser))
    if not fits:
        yield unknown, f"{doubt}. Change the loss, or drop the word from `losses`."
    elif constant and constant in case:
        given = cast(Number, case[constant])
        for end in map(reals.rational, given.ends if isinstance(given, Root) else [given]):
            if not (_at_most(end, best) if of.is_lower_bound else _at_most(best, end)):
                remedy = f"The best bound that can be shown is {text.in_full(_usable(of, best))}: use it"
                yield (
                    constant,
                    f"{doubt} with `{constant}` = {text.brief(end)}. {remedy}, or leave the key out.",
                )


def _at_most(left: Real | int, right: Real) -> bool:
    return reals.is_true(reals.less_equal(left, right))


def _minimum(terms: Terms, region: Region | None, guesser: prox.Guesser) -> Real:
    loss, domain = build_loss(terms, EXACT), build_domain(region, EXACT) if region else None
    return loss.value(prox.minimiser([(loss, reals.ONE)], terms[0].dimension, domain, guesser))
