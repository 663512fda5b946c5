"""One claim, evaluated by the reference and by the package, and whether they agree."""

import math
from dataclasses import dataclass
from fractions import Fraction

import tomli_w

from tests.meaning import product
from tests.meaning.arithmetic import Irrational, TooLargeError, precise, to_precise
from tests.meaning.reference import meaning

AGREED, UNDEFINED, OUTSIDE = "agreed", "undefined in both", "outside the claim in both"
OPEN_TIE = "an irrational tie that the package leaves open"
UNREAD = "a missing value that is never read, which the package reports"
REFUSED, TOO_LARGE, DISAGREED = "refused at load", "too large for the reference", "disagreements"
OVER_A_LIMIT = "too large for the package"
NOT_SAMPLED, LOST_IN_NOISE = "not sampled: a missing value or a jump", "covered, but left undecided"
OFF_THE_TABLE, OTHER_POINT = "off an operator's table in both", "a tie that the case breaks another way"
NOT_SHOWN_CONVEX = "convex by too little for bounds that add, so undefined in the package"
UNCERTIFIED = "a point or an infimum that the package does not certify"
LEFT_OUT = "agreed in exact arithmetic, but left out by floats"
WIDE = "covered, by an interval too wide to tell much"
NO_SOLUTION = "a `~` value near no solution, and undecided in the package"
NO_MEMBER, NOT_SHOWN = "outside the class in both", "not shown to be in the class, nor ruled out by points"
KINDS = (
    AGREED, NO_SOLUTION, NO_MEMBER, NOT_SHOWN,
    UNDEFINED, OUTSIDE, OFF_THE_TABLE, LEFT_OUT, OTHER_POINT, NOT_SHOWN_CONVEX, UNCERTIFIED,
    OPEN_TIE, UNREAD, REFUSED, TOO_LARGE, OVER_A_LIMIT, NOT_SAMPLED,
    LOST_IN_NOISE, WIDE, DISAGREED,
)  # fmt: skip

_ABSENT = {"undefined": UNDEFINED, "outside": OUTSIDE, "undecided": OFF_THE_TABLE}
_FLOAT_ERROR, _WIDEST_ENCLOSURE, _REFERENCE_ERROR = 1e-6, 1e-6, 1e-30


@dataclass(frozen=True)
class Comparison:
    kind: str
    detail: str = ""
    floats_skipped: bool = False


def compare(fields, meaning=meaning, float_sides=None):
    float_sides = float_sides or product.float_sides
    try:
        claim = product.load(fields)
    except product.RefusedError as error:
        return Comparison(REFUSED, str(error))
    try:
        expected = meaning(fields)
    except TooLargeError:
        return Comparison(TOO_LARGE)
    try:
        status, sides = product.exact_answer(claim)
        if status == "too large":
            return Comparison(OVER_A_LIMIT)
        floats = [] if expected.near_jump else [float_sides(claim, each) for each in (False, True)]
    except Exception as error:
        return Comparison(DISAGREED, f"the package raised {error!r}")
    kind = _exact_kind(expected, status, sides)
    wrong = f"exact arithmetic: {status}, {sides}" if kind == DISAGREED else ""
    if kind in (AGREED, *_ABSENT.values()):
        wrong = next((f"floats: {each}" for each in floats if not _floats_agree(expected, each)), "")
    if kind == AGREED and not wrong and product.LEFT_OUT in floats:
        return Comparison(LEFT_OUT)
    if wrong:
        kind = OTHER_POINT if "tie" in expected.leeway else DISAGREED
        return Comparison(kind, f"the reference: {shown(expected)}\n{wrong}")
    return Comparison(kind, floats_skipped=kind in (AGREED, UNDEFINED) and not floats)


def compare_sampled(fields, seed=0):
    """Whether the confidence intervals cover the reference's sides. They may say nothing."""
    try:
        claim, expected = product.load(fields), meaning(fields)
    except product.RefusedError as error:
        return Comparison(REFUSED, str(error))
    except TooLargeError:
        return Comparison(TOO_LARGE)
    if expected.sides is None or expected.near_jump or expected.absences or expected.leeway:
        return Comparison(NOT_SAMPLED)
    try:
        status, sides = product.sampled_answer(claim, seed)
    except Exception as error:
        return Comparison(DISAGREED, f"the package raised {error!r}")
    if status == "too large":
        return Comparison(OVER_A_LIMIT)
    if status in ("undefined", "outside") or not all(map(encloses, sides, expected.sides)):
        return Comparison(DISAGREED, f"the reference: {shown(expected)}\nsamples: {status}, {sides}")
    return Comparison(LOST_IN_NOISE if status == "undecided" else AGREED)


def report(fields, comparison):
    """A claim file to paste, with what went wrong as its first lines."""
    return "".join(f"# {line}\n" for line in comparison.detail.splitlines()) + tomli_w.dumps(fields)


def _exact_kind(expected, status, sides):
    # The language does not say whether `[1 / 0, 2][1]` has a value.
    if status != expected.status and status in expected.absences:
        return UNREAD
    if status == "undefined" != expected.status and status in expected.leeway:
        return NOT_SHOWN_CONVEX
    if status == "undecided" != expected.status and expected.inexact and expected.near_jump:
        return OPEN_TIE
    may_be_wide = "undecided" in expected.leeway
    if expected.sides is None or sides is None:
        if status == expected.status:
            return _ABSENT[status]
        return UNCERTIFIED if may_be_wide and status == "undecided" else DISAGREED
    pairs = list(zip(expected.sides, sides, strict=True))
    if status == "undefined" or not all(encloses(ends, value) for value, ends in pairs):
        return DISAGREED
    if not (expected.inexact and expected.near_jump) and not all(_is_narrow(ends) for ends in sides):
        return UNCERTIFIED if may_be_wide and status in ("undecided", expected.status) else DISAGREED
    if status == expected.status:
        return AGREED
    # Enclosures that overlap refute nothing, even where the sides are equal.
    overlap = not all(low == high for low, high in sides) and are_close(*expected.sides, 1e-8)
    return OPEN_TIE if overlap and status != "refuted" else DISAGREED


def end_of(text):
    return Irrational(text) if "inf" in text else to_precise(Fraction(text))


def encloses(ends, value):
    if ends[0] == ends[1] and type(value) is not Irrational:
        return Fraction(ends[0]) == value
    value = to_precise(value)
    slack = _REFERENCE_ERROR * (1 + abs(value))
    return end_of(ends[0]) - slack <= value <= end_of(ends[1]) + slack


def _is_narrow(ends):
    return not any("inf" in end for end in ends) and are_close(*map(end_of, ends), _WIDEST_ENCLOSURE)


def are_close(first, second, tolerance):
    first, second = to_precise(first), to_precise(second)
    return abs(first - second) <= tolerance * (1 + abs(first))


def _floats_agree(expected, floats):
    if floats == product.LEFT_OUT:
        return True
    if expected.status == "outside":
        return not floats or (len(expected.absences - {"outside"}) > 0 and any(map(math.isnan, floats)))
    if not floats:
        return False
    if expected.sides is None:
        return not all(map(math.isfinite, floats))
    may_be_missing = expected.absences or "undefined" in expected.leeway
    return all(
        are_close(value, Irrational(found), _FLOAT_ERROR) or (may_be_missing and math.isnan(found))
        for value, found in zip(expected.sides, floats, strict=True)
    )


def shown(expected):
    return ", ".join([expected.status, *(precise.nstr(to_precise(x), 17) for x in expected.sides or ())])
