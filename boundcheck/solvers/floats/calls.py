"""Values that are computed one case at a time: privacy mechanisms and measures, and the user's functions.

A mechanism stands in an array as its number in the memo, so that sequences of them are like any other.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from itertools import islice
from typing import cast

import numpy as np

from boundcheck.errors import TooLargeError
from boundcheck.kernel.expressions import Basic, External, Release, SequenceOf
from boundcheck.kernel.external import returned
from boundcheck.kernel.privacy import MECHANISMS, Mechanism
from boundcheck.solvers import privacy
from boundcheck.solvers.arrays import NUMBER_AXES, Array
from boundcheck.solvers.floats.chance import weighted
from boundcheck.solvers.floats.values import Entries, FloatLaw, FloatValue, Numeric
from boundcheck.solvers.floats.workspace import Workspace, lift
from boundcheck.solvers.work import Price

# Outputs that agree to this many digits count as one.
_OUTPUT_DIGITS = 11


def _each_case(space: Workspace, arguments: Sequence[Numeric], compute: Callable[..., float]) -> Array:
    arrays = np.broadcast_arrays(*space.align(0, *arguments))
    shape = arrays[0].shape
    # A key with a NaN in it would never be found again.
    wanted = (space.wanted if shape[-1] > 1 else True) & ~np.isnan(arrays).any(axis=0)
    result = np.full(shape, np.nan)
    space.meter.spend(Price.LOOKUP * int(wanted.sum()))
    rows = zip(*(array[wanted].tolist() for array in arrays), strict=True)
    result[wanted] = [compute(*row[1:]) for row in rows]
    return result


def _numbered(space: Workspace, mechanism: Mechanism) -> float:
    memo = space.options.memo
    number = memo.setdefault(mechanism, len(memo))
    memo[Mechanism, number] = mechanism
    return float(number)


def release(space: Workspace, expr: Release, values: Mapping[str, FloatValue]) -> Array:
    if expr.name == "observed":
        return _observed(space, *cast("Mapping[str, FloatLaw]", values).values())
    words = {key: value for key, value in values.items() if isinstance(value, str)}
    types = {key: argument.type for key, argument in expr.arguments if key not in words}
    # Each argument as entries and their copies. Anything but a sequence is one entry.
    columns = {
        key: [
            each
            for entry, copies in (value if isinstance(value, Entries) else [(value, None)])
            for each in (
                _unless_absent(space, cast("Numeric", entry), copies),
                1 if copies is None else copies,
            )
        ]
        for key, value in values.items()
        if key in types
    }

    def build(*row: float) -> float:
        numbers, fields = iter(row), dict[str, object](words)
        for key, type_ in types.items():
            own = list(islice(numbers, len(columns[key])))
            entries = [x for x, copies in zip(own[::2], own[1::2], strict=True) for _ in range(int(copies))]
            if type_ in (Basic.MECHANISM, SequenceOf(Basic.MECHANISM)):
                entries = [space.options.memo[Mechanism, int(number)] for number in entries]
            fields[key] = tuple(entries) if isinstance(type_, SequenceOf) else entries[0]
        return _numbered(space, MECHANISMS[expr.name](**fields))

    return _each_case(space, [each for column in columns.values() for each in column], build)


def _unless_absent(space: Workspace, entry: Numeric, copies: Array | None) -> Numeric:
    return entry if copies is None else space.where(copies != 0, entry, 0)


def law(space: Workspace, value: Numeric | Entries[Numeric]) -> FloatLaw:
    if space.options.sampling and not space.draws.only_counts:
        raise TooLargeError(
            "`observed` needs every outcome listed, so it cannot read normal() or very many draws. "
            "Use fewer steps and only finite draws."
        )
    parts = [
        part
        for entry, copies in (value if isinstance(value, Entries) else [(value, None)])
        for part in ([entry] if copies is None else [_unless_absent(space, entry, copies), copies])
    ]
    rows = [row for part in map(lift, parts or [0]) for row in part.reshape(-1, *part.shape[-NUMBER_AXES:])]
    stacked = np.array(np.broadcast_arrays(*space.align(*rows)))
    stacked, chances, axes = weighted(space, stacked, None)
    space.meter.spend(Price.OPERATION * len(rows) + 8 * space.entry_price * stacked.size)
    shape = np.broadcast_shapes(stacked.shape[1:], chances.shape)
    joint = np.concatenate(
        (np.broadcast_to(chances, (1, *shape)), np.broadcast_to(stacked, (len(rows), *shape)))
    )
    kept = [1 if axis - NUMBER_AXES in axes else size for axis, size in enumerate(shape)]
    by_case = np.moveaxis(joint, (*axes, 0), range(-len(axes) - 1, 0))
    return FloatLaw(
        by_case.reshape(math.prod(kept), -1, len(joint)), np.arange(math.prod(kept)).reshape(kept)
    )


def _observed(space: Workspace, first: FloatLaw, second: FloatLaw) -> Array:
    def build(row: float, second_row: float) -> float:
        sides = [
            side[side[:, 0] != 0] for side in (first.outcomes[int(row)], second.outcomes[int(second_row)])
        ]
        width = max(side.shape[1] for side in sides)
        if sides[0].shape[1] != sides[1].shape[1]:
            sides = [
                np.pad(side, ((0, 0), (0, width - side.shape[1])), constant_values=math.pi) for side in sides
            ]
        both = np.concatenate(sides)
        space.meter.spend(8 * Price.LOOKUP + Price.ITEM * len(both))
        if np.isnan(both).any():
            return math.nan
        scale = np.abs(both[:, 1:]).max(initial=1e-300, where=np.isfinite(both[:, 1:]))
        seen: dict[bytes, int] = {}
        rounded = np.round(both[:, 1:] / scale, _OUTPUT_DIGITS) + 0.0
        labels = np.split([seen.setdefault(each.tobytes(), len(seen)) for each in rounded], [len(sides[0])])
        p, q = (np.bincount(own, side[:, 0], len(seen)) for own, side in zip(labels, sides, strict=True))
        return _numbered(space, MECHANISMS["finite"](**{"p": tuple(p.tolist()), "q": tuple(q.tolist())}))

    return _each_case(space, [first.rows, second.rows], build)


def measure(space: Workspace, name: str, mechanisms: Array, argument: Numeric) -> Array:
    memo, high_end = space.options.memo, space.options.high_end

    def estimate(number: float, at: float) -> float:
        key = (name, number, at)
        if key not in memo:
            memo[key] = privacy.estimate(name, memo[Mechanism, int(number)], at)
            space.meter.spend(memo[key].cost)
        return float(memo[key].high if high_end else memo[key].low)

    return _each_case(space, [mechanisms, argument], estimate)


def call(space: Workspace, external: External, arguments: Sequence[Numeric]) -> Array:
    memo = space.options.memo

    def on_floats(*numbers: float) -> float:
        known = len(memo)
        result = returned(external, numbers, memo)
        space.meter.spend(Price.USER_CALL * (len(memo) - known))
        return math.nan if isinstance(result, str) else result

    return _each_case(space, arguments, on_floats)
