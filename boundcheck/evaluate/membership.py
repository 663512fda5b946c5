"""Whether a case's losses are in the claim's class, in exact arithmetic."""

from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from functools import lru_cache, reduce

from flint import ctx, fmpq

from boundcheck import oracle
from boundcheck.kernel import reals, text
from boundcheck.kernel.reals import Real
from boundcheck.kernel.rounding import rational_above, rational_below
from boundcheck.kernel.terms import Region, Terms
from boundcheck.language.case import Case
from boundcheck.language.fields import Spec
from boundcheck.learning.classes import WORDS, Bounds, TermwiseBounds, Word
from boundcheck.learning.domain import build_ball
from boundcheck.learning.line import line_bounds
from boundcheck.learning.losses import build_loss
from boundcheck.solvers.arrays import EXACT


def _bounds(terms: Terms, region: Region | None) -> Bounds:
    return _bounds_at(ctx.prec, terms, region)


@lru_cache(maxsize=256)
def _bounds_at(precision: int, terms: Terms, region: Region | None) -> Bounds:
    """The precision is part of the key, or a verdict could depend on what was asked before it."""
    loss, ball = build_loss(terms, EXACT), build_ball(region, EXACT) if region else None
    return line_bounds(loss, ball) or TermwiseBounds(loss, ball)


def _tightest(word: Word, case: Case) -> Iterator[Real]:
    assert word.tightest is not None
    return (word.tightest(_bounds(terms, case.region)).item() for terms in case.losses)


def tightest_constant(word: Word, case: Case) -> Fraction | None:
    """The best rational value that can be shown for the word's constant. None if there is no finite one."""
    best = reduce(reals.minimum if word.is_lower_bound else reals.maximum, _tightest(word, case))
    if not reals.is_true(reals.less(best, reals.INFINITY)):
        return None
    return _safe_side(word, best)


def _safe_side(word: Word, bound: Real) -> Fraction:
    return reals.fraction(rational_below(bound) if word.is_lower_bound else rational_above(bound))


def with_constants(case: Case, spec: Spec) -> Case:
    """The case with each class constant that it leaves out set to the tightest, where that is positive."""
    constants = {}
    for word in (WORDS[name] for name in spec.words):
        if word.constant:
            value = case.constants.get(word.constant) or tightest_constant(word, case)
            if value and value > 0:
                constants[word.constant] = value
    return replace(case, constants=constants)


def class_fault(case: Case, spec: Spec) -> tuple[str, str] | None:
    """The key at fault and what is wrong, unless every loss is shown to satisfy every word."""
    key = "Z" if spec.has_dataset else "f"
    for name in spec.words:
        word = WORDS[name]
        for index, terms in enumerate(case.losses):
            loss = f"Z[{index}]" if spec.has_dataset else "f"
            bounds = _bounds(terms, case.region)
            outside = (
                key,
                f"{loss} cannot be shown to be {name}. Change the loss, or drop the word from `losses`.",
            )
            if word.not_negative and not reals.is_true(reals.less_equal(0, word.not_negative(bounds).item())):
                region = case.region if name == "bounded" else None
                if name == "convex" or not _minimum_is_not_negative(terms, region):
                    return outside
            if not (word.constant and word.tightest):
                continue
            best = word.tightest(bounds).item()
            if not reals.is_true(
                reals.less(0, best) if word.is_lower_bound else reals.less(best, reals.INFINITY)
            ):
                return outside
            given = case.constants.get(word.constant)
            if given is None:
                continue
            pair = (reals.rational(given), best) if word.is_lower_bound else (best, reals.rational(given))
            if not reals.is_true(reals.less_equal(*pair)):
                usable = text.in_full(_safe_side(word, best))
                return word.constant, (
                    f"{loss} cannot be shown to be {name} with `{word.constant}` = {text.brief(given)}. "
                    f"The best bound that can be shown is {usable}: use it, or leave the key out."
                )
        if word.constant and word.constant not in case.constants:
            return (
                key,
                f"the tightest `{word.constant}` is 0, but a class constant is positive. Give it a value.",
            )
    return None


def _minimum_is_not_negative(terms: Terms, region: Region | None) -> bool:
    """For a convex loss whose terms are negative in places, the minimum itself settles it."""
    if not reals.is_true(reals.less_equal(fmpq(0), _bounds(terms, region).least_curvature.item())):
        return False
    loss, ball = build_loss(terms, EXACT), build_ball(region, EXACT) if region else None
    point, exists = oracle.minimiser([loss], [EXACT.number(1)], terms[0].dimension, ball, False)
    return reals.is_true(exists.item()) and reals.is_true(reals.less_equal(0, loss.value(point).item()))
