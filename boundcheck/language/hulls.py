"""Fixed ranges that hold every value of the variables whose ends are formulas.

The ends themselves are assumptions. The ranges only tell the search where to look, but they must lose no
case, so they come from the kernel's interval arithmetic.
"""

import math
from collections.abc import Mapping
from dataclasses import replace
from fractions import Fraction
from typing import cast

from flint import ctx, fmpq

from boundcheck.errors import TooLargeError
from boundcheck.kernel import expressions as e
from boundcheck.kernel import reals, sorts
from boundcheck.kernel.evaluator import Attempt, Evaluator, Oracles
from boundcheck.kernel.expressions import Expr
from boundcheck.kernel.reals import INFINITY, Real
from boundcheck.kernel.sorts import Range, Sort
from boundcheck.language import limits
from boundcheck.language.declared import with_entry
from boundcheck.language.fields import Spec
from boundcheck.language.ranges import SIZE_LIMITS, FormulaRange

_ARITHMETIC = {e.Constant, e.Unknown, e.Apply, e.If, e.Logic, e.Listed, e.Reduce}
_PASSES, _BITS, _DENOMINATOR = 4, 128, 10**6


def with_hulls(spec: Spec, unknowns: Mapping[str, Sort], ends: Mapping[str, tuple[Expr, Expr]]) -> Spec:
    variables, bounds = dict(spec.variables), dict(spec.bounds)
    with ctx.workprec(_BITS):
        numbers = {
            name: each for name, each in unknowns.items() if isinstance(each, sorts.Size | sorts.Scalar)
        }
        known = {name: _enclosure(sort) for name, sort in numbers.items()}
        found, exact = dict[str, reals.Interval](), dict[str, list[Fraction | None]]()
        # One end may read a variable whose own ends are formulas.
        for name in [*ends] * _PASSES:
            low, high = (value_of(known, end) for end in ends[name])
            first, last = reals.ends(low)[0], reals.ends(high)[1]
            found[name] = reals.Interval(first, max(first, last))
            exact[name] = [reals.fraction(end) if isinstance(end, fmpq) else None for end in (low, high)]
            if name in known:
                known[name] = found[name]
        for name, values in found.items():
            span = spec.spans.get(name) or spec.unknown_laws[name].span
            hull = _range(values, exact[name], span)
            if name in variables:
                variables[name] = with_entry(variables[name], sorts.Scalar(hull))
            elif hull and name in spec.random:
                bounds[name] = hull
            elif hull and 0 < hull.high < (SIZE_LIMITS[name] if span.integer else math.inf):
                bounds[name] = replace(hull, low=max(hull.low, Fraction(span.integer)))
    return replace(spec, variables=variables, bounds=bounds)


def _enclosure(sort: sorts.Size | sorts.Scalar) -> Real:
    if sort.range:
        return reals.hull(reals.rational(sort.range.low), reals.rational(sort.range.high))
    return reals.hull(1 if isinstance(sort, sorts.Size) else 0 if sort.positive else -INFINITY, INFINITY)


def value_of(known: Mapping[str, Real], end: Expr) -> fmpq | reals.Interval:
    value: Real = reals.UNKNOWN
    if end.forms <= _ARITHMETIC and end.reads <= known.keys():
        try:
            # Arithmetic on numbers asks no oracle.
            value = Evaluator(known, Attempt(cast(Oracles, None))).number(end)
        except TooLargeError:
            value = reals.UNKNOWN
    return reals.Interval((-INFINITY).low, INFINITY.high) if isinstance(value, reals.Missing) else value


def _range(values: reals.Interval, exact: list[Fraction | None], span: FormulaRange) -> Range | None:
    """A whole number that nothing else bounds is held to the limit on sizes."""
    low, high = (
        reals.fraction(end) if abs(float(end)) < limits.VARIABLE_SIZE else None for end in reals.ends(values)
    )
    if span.integer:
        first = -limits.DATASET_SIZE if low is None else math.ceil(low)
        last = max(first, limits.DATASET_SIZE if high is None else math.floor(high))
        return Range(Fraction(first), Fraction(last), True, span.log and first > 0, loose=True)
    if low is None or high is None:
        return None
    low, high = exact[0] or _below(low), exact[1] or -_below(-high)
    return Range(low, max(low, high), False, span.log and low > 0, loose=True)


def _below(end: Fraction) -> Fraction:
    """An enclosure of a written number, such as 0.1, is too long to read."""
    if end.denominator <= _DENOMINATOR:
        return end
    unit = Fraction(10) ** (math.floor(math.log10(abs(end.numerator)) - math.log10(end.denominator)) - 2)
    return end // unit * unit
