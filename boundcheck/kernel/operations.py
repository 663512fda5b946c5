"""The exact value of each operation and reduction."""

from collections.abc import Callable
from functools import partial, reduce
from typing import cast

from flint import fmpq

from boundcheck.kernel import closed_forms, counting, draws, information, limits, reals
from boundcheck.kernel.arithmetic import EXACT, Vector
from boundcheck.kernel.expressions import Op
from boundcheck.kernel.inclusions import contains
from boundcheck.kernel.losses import Polytope, clip
from boundcheck.kernel.objects import OBJECT_OPERATIONS
from boundcheck.kernel.reals import INFINITY, ONE, ZERO, Missing, Real, settle
from boundcheck.kernel.sorts import OutputTable
from boundcheck.kernel.values import (
    OUT_OF_RANGE,
    Exact,
    ExactDomain,
    ExactEntries,
    Indexed,
    Mixture,
    average,
    choose,
    first_missing,
    listed,
    on_coordinates,
    whole,
)


def require(condition: Real, value: Callable[[], Exact], reason: str) -> Exact:
    return choose(condition, value, lambda: reals.undefined(reason))


def _plus(left: Real, right: Real) -> Real:
    return settle(closed_forms.add(left, right))


def _times(left: Real, right: Real) -> Real:
    return settle(closed_forms.multiply(left, right))


def _over(left: Real, right: Real) -> Real:
    return settle(closed_forms.divide(left, right))


def _at_most(left: Real, right: Real) -> Real:
    return ONE - closed_forms.less(right, left)


def _equal(left: Real, right: Real) -> Real:
    return _at_most(left, right) * _at_most(right, left)


def _absolute(number: Real) -> Real:
    sign = reals.sign(number)
    return _times(number, sign) if isinstance(sign, fmpq) else reals.absolute(number)


def _dot(left: Vector, right: Vector) -> Real:
    # The square of an interval is never negative, but its product with itself may seem so.
    products = (closed_forms.power(x, fmpq(2)) for x in left) if left is right else map(_times, left, right)
    return reduce(_plus, products)


def _norm(point: Vector) -> Real:
    return _absolute(point[0]) if len(point) == 1 else closed_forms.sqrt(_dot(point, point))


def _clip(point: Vector, limit: Real) -> Exact:
    def clipped() -> Exact:
        return choose(reals.less(limit, INFINITY), lambda: clip(point, limit, EXACT), lambda: point)

    return require(reals.less_equal(0, limit), clipped, "clipping to a negative norm")


def _contains(domain: ExactDomain, point: Vector) -> Real:
    if isinstance(domain, Polytope):
        return contains(domain, point)
    offset = tuple(map(closed_forms.subtract, point, domain.center))
    return reals.less_equal(_dot(offset, offset), domain.radius * domain.radius)


def _average(functions: ExactEntries, weights: ExactEntries) -> Mixture:
    return average(cast(list[Mixture], entries_of(functions)), cast(list[Real], entries_of(weights)))


def entries_of(sequence: ExactEntries) -> list[Exact]:
    """For a sequence that passed no filter."""
    return [group.value for group in sequence.groups for _ in range(group.copies)]


def _range(*ends: Real) -> Exact:
    numbers = [whole(end, reals.undefined("a range whose ends are not whole numbers")) for end in ends]
    if missing := first_missing(number for number in numbers if isinstance(number, Missing)):
        return missing
    start, stop, step = cast(list[int], numbers)
    if not step:
        return reals.undefined("a range with a step of 0")
    length = max(0, -((start - stop) // step))
    limits.require_short_range(length)
    return Indexed(length, lambda position: fmpq(start + position * step))


def _position(number: Real) -> int | Missing:
    position = whole(number, OUT_OF_RANGE)
    return OUT_OF_RANGE if isinstance(position, int) and position < 0 else position


def _index(sequence: ExactEntries, number: Real) -> Exact:
    position = _position(number)
    return position if isinstance(position, Missing) else sequence.at(position)


def _slice(sequence: ExactEntries, first: Real, last: Real) -> Exact:
    start, stop = _position(first), _position(last)
    if isinstance(start, Missing):
        return start
    return stop if isinstance(stop, Missing) else sequence.section(start, stop)


def _lookup(table: OutputTable, counts: ExactEntries) -> Exact:
    key = tuple(int(cast(fmpq, count)) for count in entries_of(counts))
    return listed([tuple(map(reals.rational, point)) for point in table[key if key in table else None]])


OPERATIONS: dict[Op, Callable[..., Exact]] = {
    Op.ADD: _plus,
    Op.SUBTRACT: closed_forms.subtract,
    Op.MULTIPLY: _times,
    Op.DIVIDE: _over,
    Op.POWER: lambda base, exponent: settle(closed_forms.power(base, exponent)),
    Op.SQRT: closed_forms.sqrt,
    Op.EXP: closed_forms.exp,
    Op.LOG: closed_forms.log,
    Op.LOG1P: lambda number: closed_forms.log(number + 1),
    Op.ABS: _absolute,
    Op.SIGN: reals.sign,
    Op.FLOOR: reals.floor,
    Op.PHI: reals.normal_cdf,
    Op.PI: reals.pi,
    Op.INFINITY: lambda: INFINITY,
    Op.LESS: closed_forms.less,
    Op.AT_MOST: _at_most,
    Op.EQUAL: _equal,
    Op.NOT: lambda truth: ONE - truth,
    Op.COMB: counting.comb,
    Op.FACTORIAL: counting.factorial,
    Op.ORIGIN: lambda dimension: (ZERO,) * int(dimension),
    Op.VECTOR_ADD: lambda left, right: tuple(map(_plus, left, right)),
    Op.VECTOR_SUBTRACT: lambda left, right: tuple(map(settle, map(closed_forms.subtract, left, right))),
    Op.SCALE: lambda point, factor: tuple(_times(x, factor) for x in point),
    Op.VECTOR_DIVIDE: lambda point, divisor: tuple(_over(x, divisor) for x in point),
    Op.DOT: _dot,
    Op.NORM: _norm,
    Op.SAME_POINT: lambda left, right: reduce(reals.minimum, map(_equal, left, right)),
    Op.CLIP: _clip,
    Op.PROJECT: lambda point, domain: tuple(map(settle, domain.project(point))),
    Op.CONTAINS: _contains,
    Op.RADIUS: lambda domain: domain.radius,
    Op.MAX_NORM: lambda domain: domain.max_norm(),
    Op.VALUE: Mixture.value,
    Op.GRADIENT: Mixture.gradient,
    Op.AVERAGE: _average,
    Op.FILL: lambda number, dimension: (number,) * int(dimension),
    Op.COORDINATES: listed,
    Op.POINT: lambda entries: tuple(cast(list[Real], entries_of(entries))),
    Op.RANGE: _range,
    Op.LENGTH: lambda sequence: sequence.length(),
    Op.INDEX: _index,
    Op.SLICE: _slice,
    Op.LOOKUP: _lookup,
    Op.DISTRIBUTION: draws.distribution,
    Op.BINOMIAL: draws.binomial,
    Op.DIVERGENCE: information.divergence,
    Op.ADMITS: draws.admits,
    Op.INFORMATION: information.information,
    Op.MEANS: information.means,
    Op.MEAN_AT: information.mean_at,
    **OBJECT_OPERATIONS,
}

# For each reduction: its value on no entries, and how it takes in some copies of one more.
_REDUCTIONS: dict[str, tuple[Real, Callable[[int, Real, Real], Real]]] = {
    "sum": (ZERO, lambda copies, total, entry: _plus(total, _times(entry, fmpq(copies)))),
    "prod": (ONE, lambda copies, total, entry: _times(total, closed_forms.power(entry, fmpq(copies)))),
    "min": (INFINITY, lambda _, least, entry: reals.minimum(least, entry)),
    "max": (-INFINITY, lambda _, most, entry: reals.maximum(most, entry)),
    "all": (ONE, lambda _, truth, entry: reals.where(truth, entry, ZERO)),
    "any": (ZERO, lambda _, truth, entry: reals.where(truth, ONE, entry)),
}


def reduction(how: str, sequence: ExactEntries, empty: Exact | None) -> Exact:
    start, take = _REDUCTIONS["sum" if how == "mean" else how]
    result: Exact = start if empty is None else empty
    for value, copies, present in sequence.groups:
        taken = on_coordinates(partial(take, copies), result, value)
        if reals.is_true(present):
            result = taken
        elif not (how in ("all", "any") and isinstance(result, fmpq) and result != start):
            result = on_coordinates(partial(reals.where, present), taken, result)
    if how == "mean":
        return on_coordinates(_over, result, sequence.length())
    if how in ("min", "max"):
        reason = "the min or max of an empty sequence"
        return require(reals.less(0, sequence.length()), lambda: result, reason)
    return result
