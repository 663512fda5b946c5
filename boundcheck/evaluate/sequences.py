"""Ranges, entries, slices and reductions of sequences."""

import numpy as np

from boundcheck.errors import TooLargeError
from boundcheck.evaluate.algebra import Algebra
from boundcheck.evaluate.session import WORK_OF_AN_OPERATION, Session
from boundcheck.evaluate.values import Items, Lazy, Value
from boundcheck.language.nodes import Type
from boundcheck.solvers import arrays as ops
from boundcheck.solvers.arrays import Array

_OUT_OF_RANGE = "an index out of range"
_WORK_OF_A_PICK = 0.003


def _is_whole(value: Array) -> Array:
    return ops.equal(ops.floor(value), value)


def _shared_int(value: Value) -> Value:
    """The value as an int, if it is the same whole number in every case and outcome."""
    if isinstance(value, int):
        return value
    floats = ops.to_float(value)
    first = floats.flat[0]
    if abs(first) < 2**53 and (floats == first).all() and ops.is_true(_is_whole(value)).all():
        return int(first)
    return value


def make_range(algebra: Algebra, session: Session, start: Value, stop: Value, step: Value) -> Items:
    start, stop, step = map(_shared_int, (start, stop, step))
    longest = session.options.longest_range
    if isinstance(start, int) and isinstance(stop, int) and isinstance(step, int) and step:
        shared = range(start, stop, step)
        if len(shared) > longest:
            raise _too_long(longest)
        session.longest_range = max(session.longest_range, len(shared))
        return Items(shared)
    first, last, stride = algebra.align(start, stop, step)
    whole = _is_whole(first) * _is_whole(last) * _is_whole(stride)
    length = algebra.undefined_unless(
        whole, -ops.floor(ops.divide(first - last, stride)), "a range whose ends are not whole numbers"
    )
    lengths = np.nan_to_num(ops.to_float(length), nan=1) * session.wanted
    too_long = (lengths > longest).any(axis=(0, 1, 2))
    if too_long.all():
        raise _too_long(longest)
    session.too_long = session.too_long | too_long
    count = max(0, int(np.where(too_long, 0, lengths).max()))
    session.longest_range = max(session.longest_range, count)
    return Items(
        Lazy(count, lambda index: algebra.arithmetic("+", start, algebra.arithmetic("*", index, step))),
        Lazy(count, lambda index: ops.less(algebra.lift(index), length)),
    )


def one_by_one(algebra: Algebra, session: Session, items: Items) -> Items:
    """The same sequence with an entry for each copy."""
    if items.copies is None:
        return items
    values: list[Value] = []
    present: list[Array | None] = []
    for value, copies in items.entries():
        turns = make_range(algebra, session, 0, 1 if copies is None else copies, 1)
        session.spend(WORK_OF_AN_OPERATION * len(turns.values))
        for _, is_present in turns.entries():
            values.append(value)
            present.append(is_present)
    return Items(values, present)


def _too_long(longest: int) -> TooLargeError:
    return TooLargeError(
        f"a range is over the limit of {longest:,} entries. Shorten it, or use a closed form."
    )


def length(algebra: Algebra, items: Items) -> Value:
    if items.copies is None:
        return len(items.values)
    total: Value = 0
    for copies in items.copies:
        total = algebra.arithmetic("+", total, 1 if copies is None else copies)
    return total


def entry(algebra: Algebra, session: Session, type_: Type, items: Items, index: Value) -> Value:
    index = _shared_int(index)
    if items.copies is None and isinstance(index, int):
        in_range = 0 <= index < len(items.values)
        return items.values[index] if in_range else algebra.undefined(type_, _OUT_OF_RANGE)
    index = algebra.lift(index)
    result = algebra.undefined(type_, _OUT_OF_RANGE)
    if items.copies is None:
        positions = ops.to_float(index)
        for position in (int(each) for each in np.unique(positions) if 0 <= each < len(items.values)):
            if type_ is Type.LOSS:
                session.spend(
                    WORK_OF_AN_OPERATION + _WORK_OF_A_PICK * session.options.entry_weight * index.size
                )
                result = algebra.select(ops.equal(index, position), items.values[position], result)
            else:
                result = np.where(*algebra.align(positions == position, items.values[position], result))
                session.spend(WORK_OF_AN_OPERATION + _WORK_OF_A_PICK * result.size)
        # The floats of the positions can be trusted only where the index is certainly whole.
        return algebra.select(_is_whole(index), result, algebra.undefined(type_, _OUT_OF_RANGE))
    before: Value = 0
    for value, copies in items.entries():
        after = algebra.arithmetic("+", before, 1 if copies is None else copies)
        low, at, high = algebra.align(before, index, after)
        result = algebra.select(ops.less_equal(low, at) * ops.less(at, high) * _is_whole(at), value, result)
        before = after
    return result


def never_bare(algebra: Algebra, element: Type | None, items: Items) -> Items:
    """An empty sequence gets an entry with no copies, whose number of copies can then be undefined."""
    return (
        items if len(items.values) else Items([algebra.undefined(element, _OUT_OF_RANGE)], [algebra.lift(0)])
    )


def section(algebra: Algebra, element: Type | None, items: Items, start: Value, stop: Value) -> Items:
    start, stop = _shared_int(start), _shared_int(stop)
    if items.copies is None and isinstance(start, int) and isinstance(stop, int) and min(start, stop) >= 0:
        return Items([items.values[index] for index in range(start, min(stop, len(items.values)))])
    items = never_bare(algebra, element, items)
    first, last = algebra.align(start, stop)
    valid = _is_whole(first) * _is_whole(last) * ops.less_equal(-first, 0) * ops.less_equal(-last, 0)
    kept = []
    before: Value = 0
    for _, copies in items.entries():
        after = algebra.arithmetic("+", before, 1 if copies is None else copies)
        low, high, first, last = algebra.align(before, after, first, last)
        overlap = ops.maximum(ops.minimum(high, last) - ops.maximum(low, first), 0)
        kept.append(algebra.undefined_unless(valid, overlap, _OUT_OF_RANGE))
        before = after
    return Items(items.values, kept)


def reduce(algebra: Algebra, name: str, items: Items, type_: Type) -> Value:
    if name in ("min", "max"):
        return _extreme(algebra, items, type_, largest=name == "max")
    if name in ("all", "any"):
        return _logical(algebra, items, name == "all")
    result: Value = int(name == "prod")
    for value, copies in items.entries():
        if name == "prod":
            if copies is not None:
                value = algebra.select(ops.equal(copies, 0), 1, algebra.arithmetic("^", value, copies))
            result = algebra.arithmetic("*", result, value)
        else:
            result = algebra.arithmetic(
                "+", result, value if copies is None else algebra.masked_product(copies, value)
            )
            result = result if isinstance(result, int) else ops.settle(result)
    if name == "mean":
        result = algebra.arithmetic("/", result, length(algebra, items))
    return algebra.point(result) if type_ is Type.POINT else result


def _extreme(algebra: Algebra, items: Items, type_: Type, largest: bool) -> Value:
    empty = "the min or max of an empty sequence"
    if not len(items.values):
        return algebra.undefined(type_, empty)
    if items.copies is None and all(isinstance(value, int) for value in items.values):
        return (max if largest else min)(items.values)
    better = ops.maximum if largest else ops.minimum
    absent = -algebra.backend.infinity() if largest else algebra.backend.infinity()
    result = None
    for value, copies in items.entries():
        value = algebra.lift(value) if copies is None else algebra.select(ops.equal(copies, 0), absent, value)
        result = value if result is None else better(*algebra.align(result, value))
    if items.copies is None:
        return result
    return algebra.undefined_unless(ops.less(-algebra.lift(length(algebra, items)), 0), result, empty)


def _logical(algebra: Algebra, items: Items, is_all: bool) -> Array:
    result = algebra.lift(int(is_all))
    for value, copies in items.entries():
        if copies is not None:
            value = algebra.select(ops.equal(copies, 0), int(is_all), value)
        result = algebra.select(result, value, 0) if is_all else algebra.select(result, 1, value)
    return result
