"""Three constructs that the general claims lack, since each needs its own idea of agreement."""

from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction
from functools import partial, wraps
from typing import NamedTuple

from tests.meaning import comparison, noise_claims, product, risk_claims, root_claims
from tests.meaning.arithmetic import TooLargeError, precise, to_precise
from tests.meaning.comparison import AGREED, DISAGREED, Comparison, are_close, encloses, end_of, shown
from tests.meaning.noise import noisy_meaning
from tests.meaning.reference import meaning
from tests.meaning.risks import ERROR, LOWER_BOUNDS, USUAL_NAMES, demands
from tests.meaning.roots import meaning_at_roots
from tests.meaning.sets import rational

_TELLING_WIDTH = 0.5
_TOO_GOOD = Fraction(1, 10**9)


class Family(NamedTuple):
    generate: Callable
    compare: Callable


class _PackageError(Exception):
    pass


def _ask(question, claim):
    try:
        return question(claim)
    except Exception as error:
        raise _PackageError(repr(error)) from error


def _of_a_loaded_claim(compare):
    @wraps(compare)
    def guarded(fields):
        try:
            return compare(fields, product.load(fields))
        except product.RefusedError as error:
            return Comparison(comparison.REFUSED, str(error))
        except TooLargeError:
            return Comparison(comparison.TOO_LARGE)
        except _PackageError as error:
            return Comparison(DISAGREED, f"the package raised {error}")

    return guarded


@_of_a_loaded_claim
def compare_noisy(fields, claim):
    """The intervals must hold the exact sides, and whatever rests on noise must not be `refuted`."""
    expected, is_noisy = noisy_meaning(fields)
    status, sides = _ask(product.exact_answer, claim)
    if status == "too large":
        return Comparison(comparison.OVER_A_LIMIT)
    against = {"suspect"} if is_noisy else {"suspect", "refuted"}
    allowed = {"undecided", *({"holds"} if expected.status == "holds" else against)}
    # Sides within rounding of each other are a tie, which counts as `holds`.
    allowed |= {"holds"} if are_close(*expected.sides, 1e-8) else set()
    if status not in allowed or not all(map(encloses, sides, expected.sides)):
        return Comparison(DISAGREED, f"the reference: {shown(expected)}\nsamples: {status}, {sides}")
    is_telling = all(
        "inf" not in repr(ends) and are_close(*map(end_of, ends), _TELLING_WIDTH) for ends in sides
    )
    return Comparison(AGREED if is_telling else comparison.WIDE)


@_of_a_loaded_claim
def compare_at_roots(fields, claim):
    if (expected := meaning_at_roots(fields)) is None:
        status, sides = _ask(product.exact_answer, claim)
        if status in ("undecided", "outside"):
            return Comparison(comparison.NO_SOLUTION)
        return Comparison(DISAGREED, f"the reference: no solution there\nexact arithmetic: {status}, {sides}")
    # Floats take the number as it is written, so they cannot meet the equation.
    floats = partial(product.float_sides, assuming=False) if expected.sides else lambda *_: product.LEFT_OUT
    return comparison.compare(fields, lambda _: expected, floats)


@_of_a_loaded_claim
def compare_classes(fields, claim):
    """The kernel may fail to show a word. It may not show a false one, or with too good a constant."""
    asked, constants = list(demands(fields)), _ask(product.class_constants, claim)
    for demand in asked if constants else ():
        if demand.is_false:
            return Comparison(DISAGREED, f"accepted, but not {demand.word}: {demand.of}")
        if demand.constant is not None and _is_too_good(constants[USUAL_NAMES[demand.word]], demand):
            derived, needed = float(constants[USUAL_NAMES[demand.word]]), precise.nstr(demand.constant, 17)
            return Comparison(
                DISAGREED, f"derived {derived} for {demand.word}, but {demand.of} needs {needed}"
            )
    for given in _with_too_good_a_constant(fields, asked):
        if (status := _ask(product.exact_answer, product.load(given))[0]) != "outside":
            return Comparison(DISAGREED, f"{status} with too good a constant: {given}")
    if constants:
        return comparison.compare(fields, _meaning_of_a_member)
    return Comparison(comparison.NO_MEMBER if any(each.is_false for each in asked) else comparison.NOT_SHOWN)


def _meaning_of_a_member(fields):
    """The prox solver sees terms offset each other's bends only within one loss, as docs/prox.md says."""
    expected = meaning(fields)
    if "undefined" not in expected.leeway:
        return expected
    # The word makes the problem well posed, so the package may no longer call it undefined.
    return replace(expected, leeway=expected.leeway - {"undefined"} | {"undecided"})


def _is_too_good(constant, demand):
    excess = (to_precise(constant) - demand.constant) * (1 if demand.word in LOWER_BOUNDS else -1)
    return excess > ERROR * (1 + abs(demand.constant))


def _with_too_good_a_constant(fields, asked):
    """The claim with its first word's constant just past a witness: in the example, and in the word."""
    word, (example,) = fields["risk"][0], fields["example"]
    needed = [each.constant for each in asked if each.word == word and each.constant is not None]
    is_lower = word in LOWER_BOUNDS
    if not needed or not 1e-6 < (limit := min(needed) if is_lower else max(needed)) < 1e40:
        return
    constant = Fraction(float(rational(limit) * (1 + _TOO_GOOD if is_lower else 1 - _TOO_GOOD)))
    yield {**fields, "example": [example | {USUAL_NAMES[word]: str(constant)}]}
    if word not in fields.get("losses", ()):
        form = {"holder_smooth": "{}(alpha, {})", "l0_l1_smooth": "{}({}, L1)"}.get(word, "{}({})")
        for text in (constant, f"{constant} + 0 * n"):
            yield {**fields, "risk": [form.format(word, text), *fields["risk"][1:]]}


FAMILIES = {
    "normal": Family(noise_claims.generate, compare_noisy),
    "roots": Family(root_claims.generate, compare_at_roots),
    "risk": Family(risk_claims.generate, compare_classes),
}
