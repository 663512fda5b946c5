"""One claim, evaluated by the reference and by the package, and whether they agree."""

import math
from dataclasses import dataclass
from fractions import Fraction

import tomli_w

from tests.meaning import product
from tests.meaning.arithmetic import Irrational, precise, to_precise
from tests.meaning.formulas import TooLargeError
from tests.meaning.reference import meaning

AGREED, UNDEFINED, OUTSIDE = "agreed", "undefined in both", "outside the claim in both"
OPEN_TIE = "an irrational tie that the package leaves open"
UNREAD = "a missing value that is never read, which the package reports"
REFUSED, TOO_LARGE, DISAGREED = "refused at load", "too large for the reference", "disagreements"
OVER_A_LIMIT = "too large for the package"
NOT_SAMPLED, LOST_IN_NOISE = "not sampled: a missing value or a jump", "covered, but left undecided"
KINDS = (
    AGREED, UNDEFINED, OUTSIDE, OPEN_TIE, UNREAD, REFUSED, TOO_LARGE, OVER_A_LIMIT, NOT_SAMPLED,
    LOST_IN_NOISE, DISAGREED,
)  # fmt: skip

_FLOAT_ERROR, _WIDEST_ENCLOSURE, _REFERENCE_ERROR = 1e-6, 1e-6, 1e-30


@dataclass(frozen=True)
class Comparison:
    kind: str
    detail: str = ""
    floats_skipped: bool = False


def compare(fields):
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
        floats = None if expected.near_jump else product.float_sides(claim)
    except Exception as error:
        return Comparison(DISAGREED, f"the package raised {error!r}")
    kind = _exact_kind(expected, status, sides)
    if kind == DISAGREED:
        return Comparison(kind, f"the reference: {_shown(expected)}\nexact arithmetic: {status}, {sides}")
    if kind in (AGREED, UNDEFINED, OUTSIDE) and floats is not None and not _floats_agree(expected, floats):
        return Comparison(DISAGREED, f"the reference: {_shown(expected)}\nfloats: {floats}")
    return Comparison(kind, floats_skipped=kind in (AGREED, UNDEFINED) and floats is None)


def compare_sampled(fields, seed=0):
    """Whether the confidence intervals cover the reference's sides. They may say nothing."""
    try:
        claim, expected = product.load(fields), meaning(fields)
    except product.RefusedError as error:
        return Comparison(REFUSED, str(error))
    except TooLargeError:
        return Comparison(TOO_LARGE)
    if expected.sides is None or expected.near_jump or expected.met_missing:
        return Comparison(NOT_SAMPLED)
    try:
        status, sides = product.sampled_answer(claim, seed)
    except Exception as error:
        return Comparison(DISAGREED, f"the package raised {error!r}")
    if status == "too large":
        return Comparison(OVER_A_LIMIT)
    if status in ("undefined", "outside") or not all(map(_encloses, sides, expected.sides)):
        return Comparison(DISAGREED, f"the reference: {_shown(expected)}\nsamples: {status}, {sides}")
    return Comparison(LOST_IN_NOISE if status == "undecided" else AGREED)


def report(fields, comparison):
    """A claim file to paste, with what went wrong as its first lines."""
    return "".join(f"# {line}\n" for line in comparison.detail.splitlines()) + tomli_w.dumps(fields)


def _exact_kind(expected, status, sides):
    # The language does not say whether `[1 / 0, 2][1]` has a value.
    if status == "undefined" != expected.status and expected.met_missing:
        return UNREAD
    if status == "undecided" and expected.inexact and expected.near_jump:
        return OPEN_TIE
    if expected.sides is None or sides is None:
        return DISAGREED if status != expected.status else UNDEFINED if status == "undefined" else OUTSIDE
    pairs = list(zip(expected.sides, sides, strict=True))
    if status == "undefined" or not all(_encloses(ends, value) for value, ends in pairs):
        return DISAGREED
    if not (expected.inexact and expected.near_jump) and not all(_is_narrow(ends) for ends in sides):
        return DISAGREED
    if status == expected.status:
        return AGREED
    # Enclosures that overlap refute nothing, even where the sides are equal.
    overlap = not all(low == high for low, high in sides) and _are_close(*expected.sides, 1e-8)
    return OPEN_TIE if overlap and status != "refuted" else DISAGREED


def _end(text):
    return Irrational(text) if "inf" in text else to_precise(Fraction(text))


def _encloses(ends, value):
    if ends[0] == ends[1] and type(value) is not Irrational:
        return Fraction(ends[0]) == value
    value = to_precise(value)
    slack = _REFERENCE_ERROR * (1 + abs(value))
    return _end(ends[0]) - slack <= value <= _end(ends[1]) + slack


def _is_narrow(ends):
    return not any("inf" in end for end in ends) and _are_close(*map(_end, ends), _WIDEST_ENCLOSURE)


def _are_close(first, second, tolerance):
    first, second = to_precise(first), to_precise(second)
    return abs(first - second) <= tolerance * (1 + abs(first))


def _floats_agree(expected, floats):
    if expected.status == "outside":
        return not floats or (expected.met_missing and all(map(math.isnan, floats)))
    if not floats:
        return False
    if expected.sides is None:
        return not all(map(math.isfinite, floats))
    return all(
        _are_close(value, Irrational(found), _FLOAT_ERROR) or (expected.met_missing and math.isnan(found))
        for value, found in zip(expected.sides, floats, strict=True)
    )


def _shown(expected):
    return ", ".join([expected.status, *(precise.nstr(to_precise(x), 17) for x in expected.sides or ())])
