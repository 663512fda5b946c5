"""Whether a case's functions and operators are in their classes, in exact arithmetic."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import lru_cache, partial, reduce
from operator import and_
from typing import NamedTuple, cast

from flint import ctx

from boundcheck.kernel import prox, reals, regularity, text
from boundcheck.kernel.arithmetic import EXACT, Vector
from boundcheck.kernel.bounds import TermwiseBounds
from boundcheck.kernel.classes import CLASSES, VARIANCE, Bounds, FunctionClass
from boundcheck.kernel.line_bounds import line_bounds
from boundcheck.kernel.losses import Loss, build_domain, build_loss
from boundcheck.kernel.maps import OPERATOR_CLASSES, operator_bounds
from boundcheck.kernel.reals import Real
from boundcheck.kernel.sorts import (
    Case,
    Fault,
    Faults,
    Function,
    Number,
    Operator,
    OperatorRecord,
    Risk,
    Root,
    Scalar,
    Several,
    Sort,
    Value,
    entry_of,
)
from boundcheck.kernel.terms import ExactPoint, Hull, Region, Term, Terms

_TINY, _HUGE = Fraction(1, 10**300), Fraction(10**300)
_RISKS = {"counts": "F_S", "counts2": "F_S2", "probs": "F"}


class _Demand(NamedTuple):
    """That one function or operator of an unknown is in one class."""

    unknown: str
    label: str
    word: str
    constant: str | None
    best: Real
    """The best value of the constant that can be shown."""
    is_lower_bound: bool = False
    meets_the_rest: Callable[[prox.Guesser], bool] = lambda guesser: True


def _demands(unknowns: Mapping[str, Sort], case: Case) -> Iterator[_Demand]:
    for name in filter(case.__contains__, unknowns):
        sort, found = unknowns[name], {name: case[name]}
        while isinstance(sort, Several):
            listed = cast("dict[str, tuple[Value, ...]]", found).items()
            sort, found = (
                sort.entry,
                {f"{at}[{i}]": each for at, some in listed for i, each in enumerate(some)},
            )
        if isinstance(sort, Operator):
            for label, record in found.items():
                yield from _of_an_operator(name, label, sort, cast(OperatorRecord, record))
        elif isinstance(sort, Function):
            losses = cast("dict[str, Terms]", found)
            region = cast(Region | Hull, case[sort.domain]) if sort.domain else None
            yield from _of_functions(name, losses, sort, region, case)
            for weights in sort.risk.weights if sort.risk else ():
                yield from _of_a_risk(name, [*losses.values()], cast(Risk, sort.risk), weights, region, case)


def _of_an_operator(name: str, label: str, sort: Operator, record: OperatorRecord) -> Iterator[_Demand]:
    shown = operator_bounds(record)
    for word, constant in sort.classes.items():
        of = OPERATOR_CLASSES[word]
        best = getattr(shown, of.bound)
        if of.fixed is None:
            yield _Demand(name, label, word, constant, best, of.is_lower_bound)
        elif not (_at_most(of.fixed, best) if of.is_lower_bound else _at_most(best, of.fixed)):
            yield _Demand(name, label, word, None, reals.INFINITY)


def _of_functions(
    name: str, losses: Mapping[str, Terms], words: Function | Risk, region: Region | Hull | None, case: Case
) -> Iterator[_Demand]:
    for word in filter(CLASSES.__contains__, words.classes):
        of, given = CLASSES[word], case.get(words.parameters.get(word, ""))
        parameter = reals.rational(given) if isinstance(given, Fraction) else None
        for label, terms in losses.items():
            is_open = of.parameter and parameter is None
            best = reals.INFINITY if is_open else of.best(*_bounds(ctx.prec, terms, region), parameter)
            rest = partial(_is_not_negative, of, terms, region)
            yield _Demand(name, label, word, words.classes[word], best, of.is_lower_bound, rest)


def _of_a_risk(
    name: str, losses: Sequence[Terms], risk: Risk, weights: str, region: Region | Hull | None, case: Case
) -> Iterator[_Demand]:
    given, label = cast(tuple[Fraction, ...], case[weights]), _RISKS[weights]
    present = [
        (loss, Fraction(weight) / sum(given)) for loss, weight in zip(losses, given, strict=True) if weight
    ]
    mean = tuple(
        replace(term, scale=term.scale * share, ridge=term.ridge * share, offset=term.offset * share)
        for loss, share in present
        for term in loss
    )
    # The slopes of linear terms may cancel, which bounds on each alone would not show.
    if lines := [term for term in mean if term.kind == "linear"]:
        slope = tuple(
            map(sum, zip(*([term.scale * each for each in term.a[0]] for term in lines), strict=True))
        )
        level, ridge = (
            sum(term.offset - term.scale * term.b[0] for term in lines),
            sum(term.ridge for term in lines),
        )
        line = Term("linear", (cast(ExactPoint, slope),), ridge=Fraction(ridge), offset=Fraction(level))
        mean = (*(term for term in mean if term.kind != "linear"), line)
    yield from _of_functions(name, {label: mean}, risk, region, case)
    if VARIANCE in risk.classes:
        yield _Demand(name, label, VARIANCE, risk.classes[VARIANCE], _spread(present))


def _spread(present: Sequence[tuple[Terms, Fraction]]) -> Real:
    """The terms that all the losses have move no gradient away from the mean."""
    if len({sum(term.ridge for term in loss) for loss, _ in present}) > 1:
        return reals.INFINITY
    bags = [Counter(part for term in loss for part in _expanded(term)) for loss, _ in present]
    common, nothing = reduce(and_, bags), Term("linear", present[0][0][0].a[:1], scale=Fraction(0))
    owns = [build_loss(tuple((bag - common).elements()) or (nothing,), EXACT).terms for bag in bags]
    return regularity.gradient_spread(owns, [reals.rational(share) for _, share in present])


def _expanded(term: Term) -> list[Term]:
    """Without ridge and offset, and a square as one about 0 and a linear term."""
    term = replace(term, ridge=Fraction(0), offset=Fraction(0))
    if term.kind != "square":
        return [term]
    slope = tuple(-term.b[0] * each for each in term.a[0])
    return [replace(term, b=(Fraction(0),)), Term("linear", (slope,), scale=term.scale)]


@lru_cache(maxsize=256)
def _bounds(
    precision: int, terms: Terms, region: Region | Hull | None
) -> tuple[Loss[Real, Vector], Bounds[Real]]:
    """The precision is part of the key, or a verdict could depend on what was asked before it."""
    loss, domain = build_loss(terms, EXACT), build_domain(region, EXACT) if region else None
    return loss, line_bounds(loss, domain) or TermwiseBounds(loss, domain)


def _usable(demand: _Demand) -> Fraction:
    if not EXACT.is_finite(demand.best):
        return _HUGE
    return EXACT.fraction(EXACT.down(demand.best) if demand.is_lower_bound else EXACT.up(demand.best))


def _is_usable(demand: _Demand) -> bool:
    best = demand.best
    return reals.is_true(reals.less(0, best) if demand.is_lower_bound else reals.less(best, reals.INFINITY))


def _constants(unknowns: Mapping[str, Sort]) -> Iterator[str]:
    for sort in map(entry_of, unknowns.values()):
        for words in (sort, getattr(sort, "risk", None)):
            yield from filter(None, getattr(words, "classes", {}).values())


def with_constants(unknowns: Mapping[str, Sort], case: Case) -> Case:
    """The case with each class constant that it leaves out set to the tightest, where that is positive."""
    filled, shown = dict(case), dict[str, list[_Demand]]()
    implied = {name: sort for name, sort in unknowns.items() if isinstance(sort, Scalar) and sort.implied}
    filled = {name: sort.range.low for name, sort in implied.items() if sort.range} | filled
    for demand in () if set(_constants(unknowns)) <= filled.keys() else _demands(unknowns, filled):
        if demand.constant and demand.constant not in filled:
            shown.setdefault(demand.constant, []).append(demand)
    for constant, demands in shown.items():
        if all(map(_is_usable, demands)):
            above = [_usable(each) for each in demands if not each.is_lower_bound]
            if (value := max(above) if above else min(map(_usable, demands))) > 0 or constant in implied:
                filled[constant] = value or _TINY
    return filled


def class_fault(unknowns: Mapping[str, Sort], case: Case, guesser: prox.Guesser) -> Fault | None:
    """The name at fault and what is wrong, unless everything is shown to be in each of its classes."""
    demands = list(_demands(unknowns, case))
    faults = (fault for demand in demands for fault in _faults(demand, unknowns, case, guesser))
    if fault := next(faults, None):
        return fault
    for demand in demands:
        if (name := demand.constant) and name not in case:
            return (
                demand.unknown,
                f"the tightest `{name}` is 0, but a class constant is positive. Give it a value.",
            )
    return None


def _faults(demand: _Demand, unknowns: Mapping[str, Sort], case: Case, guesser: prox.Guesser) -> Faults:
    unknown, label, word, constant, best, is_lower_bound, meets_the_rest = demand
    doubt = f"{label} cannot be shown to be {word}"
    if not (_is_usable(demand) and meets_the_rest(guesser)):
        is_a_loss = unknown in ("f", "Z") and label not in _RISKS.values()
        remedy = (
            "Change the loss, or drop the word from `losses`" if is_a_loss else "Change it, or drop the word"
        )
        yield unknown, f"{doubt}. {remedy}."
    elif constant and constant in case:
        given = cast(Number, case[constant])
        for end in map(reals.rational, given.ends if isinstance(given, Root) else [given]):
            if not (_at_most(end, best) if is_lower_bound else _at_most(best, end)):
                bound = f"The best bound that can be shown is {text.in_full(_usable(demand))}"
                if isinstance(sort := unknowns.get(constant), Scalar) and sort.implied:
                    yield unknown, f"{label} cannot be shown to be {constant}. {bound}: change {label}."
                yield (
                    constant,
                    f"{doubt} with `{constant}` = {text.brief(end)}. {bound}: use it, or leave the key out.",
                )


def _at_most(left: Real | int, right: Real | int) -> bool:
    return reals.is_true(reals.less_equal(left, right))


def _is_not_negative(
    of: FunctionClass, terms: Terms, region: Region | Hull | None, guesser: prox.Guesser
) -> bool:
    loss, shown = _bounds(ctx.prec, terms, region)
    if not of.not_negative or _at_most(0, of.not_negative(shown, EXACT)):
        return True
    # For a convex loss whose terms are negative in places, the minimum itself settles it.
    domain = build_domain(region, EXACT) if region and of.on_domain else None
    return _at_most(0, shown.least_curvature) and _at_most(
        0, loss.value(prox.minimiser([(loss, reals.ONE)], terms[0].dimension, domain, guesser))
    )
