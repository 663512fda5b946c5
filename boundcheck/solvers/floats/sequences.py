"""Ranges, entries, slices and reductions of sequences."""

import math
from collections.abc import Iterator, Sequence
from typing import cast

import numpy as np

from boundcheck.kernel import limits
from boundcheck.kernel.expressions import ExprType
from boundcheck.solvers import arrays as ops
from boundcheck.solvers.arrays import Array
from boundcheck.solvers.floats.values import Entries, FloatElement, Lazy, Numeric
from boundcheck.solvers.floats.workspace import LARGEST_INT, Workspace, lift
from boundcheck.solvers.work import Price

_MOST_KEPT = 2**22


def _is_whole(value: Array) -> Array:
    return ops.equal(np.floor(value), value)


def _shared_int(value: Numeric) -> Numeric:
    """The value as an int, if it is the same whole number in every case and outcome."""
    if isinstance(value, int):
        return value
    first = value.flat[0]
    return (
        int(first) if abs(first) < LARGEST_INT and first == int(first) and (value == first).all() else value
    )


def rows(space: Workspace, table: Array, depth: int) -> FloatElement:
    """A sequence, of sequences to this depth, from an array with their entries in front."""
    if not depth:
        return table

    def at(positions: Array) -> FloatElement:
        aligned, positions = space.align(table, positions.astype(np.int64))
        positions = positions.reshape((1,) * (table.ndim - positions.ndim) + positions.shape)
        found = np.take_along_axis(aligned, positions, axis=0)[0]
        space.meter.spend(Price.OPERATION + space.entry_price * found.size)
        return rows(space, found, depth - 1)

    entries = Lazy(len(table), lambda index: rows(space, table[index], depth - 1))
    return Entries(cast("Sequence[FloatElement]", table) if depth == 1 else entries, at=at, table=table)


def walked(space: Workspace, entries: Entries[FloatElement]) -> Entries[FloatElement]:
    """Charges for going through them."""
    space.meter.spend(Price.ITEM * len(entries.values))
    return entries


def make_range(space: Workspace, start: Numeric, stop: Numeric, step: Numeric) -> Entries[Numeric]:
    start, stop, step = map(_shared_int, (start, stop, step))
    longest = space.options.longest_range
    if isinstance(start, int) and isinstance(stop, int) and isinstance(step, int) and step:
        shared = range(start, stop, step)
        limits.require_short_range(len(shared), longest)
        space.longest_range = max(space.longest_range, len(shared))
        return Entries(shared)
    # Each turn keeps an array as wide as the batch.
    longest = min(longest, _MOST_KEPT // space.batch.size)
    first, last, stride = space.align(start, stop, step)
    whole = _is_whole(first) * _is_whole(last) * _is_whole(stride)
    size = space.undefined_unless(whole, -np.floor(ops.divide(first - last, stride)))
    sizes = (np.nan_to_num(size, nan=1) * space.wanted).max(axis=(0, 1, 2))
    limits.require_short_range(int(sizes.min()), longest)
    space.too_long |= sizes > longest
    count = max(0, int(np.where(sizes > longest, 0, sizes).max()))
    space.longest_range = max(space.longest_range, count)
    return Entries(
        Lazy(count, lambda index: space.add(start, space.multiply(index, step))),
        Lazy(count, lambda index: ops.less(lift(index), size)),
    )


def _stretches(
    space: Workspace, entries: Entries[FloatElement]
) -> Iterator[tuple[FloatElement, Array, Array]]:
    """Each value, with the positions before which it starts and ends."""
    before: Numeric = 0
    for value, copies in walked(space, entries):
        before, after = space.align(before, space.add(before, 1 if copies is None else copies))
        yield value, before, after
        before = after


def one_by_one(space: Workspace, element: ExprType, entries: Entries[FloatElement]) -> Entries[FloatElement]:
    """The same sequence with entry i at position i, in every case and outcome."""
    if entries.copies is None:
        return entries
    positions = make_range(space, 0, length(space, entries), 1)
    found: dict[int, FloatElement] = {}
    for value, before, after in _stretches(space, entries):
        stands = after > before
        first, last = np.where(stands, before, math.inf).min(), np.where(stands, after, 0).max()
        for position in range(int(min(first, last)), int(min(last, len(positions.values)))):
            space.meter.spend(Price.OPERATION + space.entry_price * stands.size)
            is_here = ((before <= position) & (position < after)) * 1.0
            found[position] = space.select(is_here, value, found[position]) if position in found else value
    values = [found.get(position, space.undefined(element)) for position in range(len(positions.values))]
    return Entries(values, positions.copies)


def length(space: Workspace, entries: Entries[FloatElement]) -> Numeric:
    if entries.copies is None:
        return len(entries.values)
    total: Numeric = 0
    for copies in walked(space, entries).copies or ():
        total = space.add(total, 1 if copies is None else copies)
    return total


def entry(space: Workspace, type_: ExprType, entries: Entries[FloatElement], index: Numeric) -> FloatElement:
    index = _shared_int(index)
    if entries.copies is None and isinstance(index, int):
        return entries.values[index] if 0 <= index < len(entries.values) else space.undefined(type_)
    index, result = lift(index), space.undefined(type_)
    if entries.copies is not None:
        is_found = lift(0)
        for value, before, after in _stretches(space, entries):
            low, at, high, is_found = space.align(before, index, after, is_found)
            is_here = np.where(is_found == 1, 0, ops.less_equal(low, at) * ops.less(at, high) * _is_whole(at))
            result, is_found = space.select(is_here, value, result), is_found + is_here
            space.meter.spend(Price.STRETCH + space.entry_price * is_found.size)
        return result
    is_valid = (index == np.floor(index)) & (index >= 0) & (index < len(entries.values))
    if isinstance(steps := entries.values, range):
        return np.where(is_valid, steps.start + steps.step * index, math.nan)
    if entries.at:
        chosen = entries.at(np.where(is_valid, index, 0))
        return chosen if is_valid.all() else space.select(is_valid * 1.0, chosen, result)
    if isinstance(result, Entries) and is_valid.all():
        result = entries.values[int(index.flat[0])]
    for position in np.unique(index[is_valid]).tolist():
        value = entries.values[int(position)]
        if not isinstance(value, np.ndarray | int):
            result = space.select((index == position) * 1.0, value, result)
        else:
            result = np.where(*space.align(index == position, value, cast(Array, result)))
        space.meter.spend(Price.OPERATION + space.entry_price * getattr(result, "size", index.size))
    return result


def never_bare(space: Workspace, element: ExprType, entries: Entries[FloatElement]) -> Entries[FloatElement]:
    """An empty sequence gets an entry with no copies, whose number of copies can then be undefined."""
    return entries if len(entries.values) else Entries([space.undefined(element)], [lift(0)])


def section(
    space: Workspace, element: ExprType, entries: Entries[FloatElement], start: Numeric, stop: Numeric
) -> Entries[FloatElement]:
    start, stop = _shared_int(start), _shared_int(stop)
    if entries.copies is None and isinstance(start, int) and isinstance(stop, int) and min(start, stop) >= 0:
        indices = range(len(entries.values))[start:stop]
        return Entries(Lazy(len(indices), lambda index: entries.values[indices[index]]))
    first, last = space.align(start, stop)
    is_valid = _is_whole(first) * _is_whole(last) * (np.minimum(first, last) >= 0)
    if entries.copies is None and (reach := np.where(is_valid == 1, last, 0).max()) < len(entries.values):
        entries = section(space, element, entries, 0, int(reach))
    entries, kept = never_bare(space, element, entries), []
    for _, before, after in _stretches(space, entries):
        low, high, first, last = space.align(before, after, first, last)
        overlap = np.where(low >= last, 0, np.maximum(np.minimum(high, last) - np.maximum(low, first), 0))
        kept.append(space.undefined_unless(is_valid, overlap))
    return Entries(entries.values, kept)


def reduce(
    space: Workspace, how: str, type_: ExprType, entries: Entries[Numeric], empty: Numeric | None
) -> Numeric:
    walked(space, entries)
    if how in ("min", "max"):
        return _extreme(space, entries, type_, largest=how == "max")
    if how in ("all", "any"):
        return _logical(space, entries, how == "all")
    if how == "mean" and not len(entries.values):
        return cast(Array, space.undefined(type_))
    result = int(how == "prod") if empty is None else empty
    for value, copies in entries:
        if how != "prod":
            result = space.add(result, value if copies is None else space.masked_product(copies, value))
        elif copies is None:
            result = space.multiply(result, value)
        else:
            powered = space.where(ops.equal(copies, 0), 1, ops.power(*space.align(value, copies)))
            result = space.multiply(result, powered)
    return ops.divide(*space.align(result, length(space, entries))) if how == "mean" else result


def _extreme(space: Workspace, entries: Entries[Numeric], type_: ExprType, largest: bool) -> Numeric:
    if not len(entries.values):
        return cast(Array, space.undefined(type_))
    on_ints, on_arrays = (max, np.maximum) if largest else (min, np.minimum)
    absent, result = ops.number(-math.inf if largest else math.inf), None
    for value, copies in entries:
        value = value if copies is None else space.where(ops.equal(copies, 0), absent, value)
        result = value if result is None else space.combine(on_ints, on_arrays, result, value)
    assert result is not None
    if entries.copies is None:
        return result
    return space.undefined_unless(ops.less(-lift(length(space, entries)), 0), result)


def _logical(space: Workspace, entries: Entries[Numeric], is_all: bool) -> Array:
    result = lift(int(is_all))
    for value, copies in entries:
        if copies is not None:
            value = space.where(ops.equal(copies, 0), int(is_all), value)
        result = space.where(result, value, 0) if is_all else space.where(result, 1, value)
    return result
