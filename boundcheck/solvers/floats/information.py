"""Mutual information, conditional means and divergences on floats."""

import math
from collections.abc import Iterator, Sequence
from typing import cast

import numpy as np

from boundcheck.errors import TooLargeError
from boundcheck.kernel.expressions import Basic, Expr, ExprType, Listed, SequenceOf
from boundcheck.solvers import arrays as ops
from boundcheck.solvers.arrays import NUMBER_AXES, Array
from boundcheck.solvers.floats import sequences
from boundcheck.solvers.floats.laws import stacked
from boundcheck.solvers.floats.values import Entries, FloatElement, FloatJoint, FloatMixture, Numeric
from boundcheck.solvers.floats.workspace import Workspace, lift
from boundcheck.solvers.work import Price

# Values that agree to this many parts of the largest count as one.
_GRID, _ROUNDING = 1e11, 1e-14
_SORTING = 30
_MIXER, _SHIFT = np.uint64(0x9E3779B97F4A7C15), np.uint64(29)


def _rows(space: Workspace, type_: ExprType, value: FloatElement) -> Iterator[Array]:
    """Numbers that tell the value from others of its type."""
    if isinstance(value, FloatMixture):
        yield from (lift(1 if weight is None else weight) for _, weight in value.parts)
    elif isinstance(value, Entries):
        element = cast(SequenceOf, type_).element
        for entry, copies in sequences.one_by_one(space, element, value):
            for row in _rows(space, element, entry):
                yield row if copies is None else space.masked_product(copies, row)
            yield from () if copies is None else (copies,)
    else:
        yield from lift(value) if type_ is Basic.POINT else (lift(value),)


def _shown(space: Workspace, expr: Expr, value: FloatElement) -> Iterator[Array]:
    """The entries of a written list may be of unlike types."""
    if isinstance(expr, Listed) and isinstance(value, Entries):
        return (row for each in zip(expr.entries, value.values, strict=True) for row in _shown(space, *each))
    return _rows(space, expr.type, value)


def joint(space: Workspace, parts: Sequence[tuple[Expr, FloatElement]]) -> FloatJoint:
    if space.options.sampling and not space.draws.only_counts:
        raise TooLargeError(
            "`knowing`, `entropy` and `info` need every outcome listed, so they cannot read normal() or very "
            "many draws. Use fewer steps and only finite draws."
        )
    rows = [[*_shown(space, *part)] or [lift(0)] for part in parts]
    aligned = space.align(*(row for part in rows for row in part))
    shape = np.broadcast_shapes(*(row.shape for row in aligned))
    chances, axes = space.draws.weights(shape)
    shape = np.broadcast_shapes(shape, chances.shape)
    space.meter.spend((len(aligned) + 8) * (4 * Price.OPERATION + 8 * space.entry_price * math.prod(shape)))
    outcomes, last = math.prod(shape[axis] for axis in axes), range(-len(axes), 0)

    def flat(values: Array) -> Array:
        return np.moveaxis(np.broadcast_to(values, shape), axes, last).reshape(-1, outcomes)

    def restored(values: Array) -> Array:
        kept = [size for axis, size in enumerate(shape) if axis - NUMBER_AXES not in axes]
        listed = [shape[axis] if values.shape[1] > 1 else 1 for axis in axes]
        return np.moveaxis(values.reshape(*kept, *listed), last, axes)

    flattened = map(flat, aligned)
    return FloatJoint(
        [[next(flattened) for _ in part] for part in rows], flat(chances), restored, parts[-1][0].type
    )


def _hashed(law: FloatJoint, part: int) -> Array:
    found = np.zeros(law.chances.shape, dtype=np.uint64)
    for row in law.parts[part]:
        scale = abs(row).max(
            axis=1, keepdims=True, where=np.isfinite(row) & (law.chances > 0), initial=1e-300
        )
        steps = np.round(np.clip(np.nan_to_num(row / scale), -2, 2) * _GRID).astype(np.int64)
        found = _mixed(found, steps.view(np.uint64))
    return found


def _mixed(first: Array, second: Array) -> Array:
    product = (first + second + _SHIFT) * _MIXER
    return np.asarray((product ^ (product >> _SHIFT)) * _MIXER)


def _classes(space: Workspace, *hashes: Array) -> Array:
    """A number for each outcome of each case, the same where all these hashes are."""
    keys = np.arange(len(hashes[0]), dtype=np.uint64)[:, None]
    for each in hashes:
        keys = _mixed(_mixed(keys, keys), each)
    space.meter.spend(_SORTING * space.entry_price * keys.size)
    return np.asarray(np.unique(keys.ravel(), return_inverse=True)[1].reshape(keys.shape))


def _totals(classes: Array, weights: Array) -> Array:
    return np.bincount(classes.ravel(), weights.ravel())[classes]


def _is_missing(law: FloatJoint, parts: int) -> Array:
    is_nan = np.any([np.isnan(row) for part in law.parts[:parts] for row in part], axis=0)
    return np.asarray((is_nan & (law.chances > 0)).any(axis=1, keepdims=True))


def information(space: Workspace, law: FloatJoint) -> Array:
    x, y, z = (_hashed(law, part) for part in range(3))
    xyz, xz, yz, only_z = (
        _totals(_classes(space, *each), law.chances) for each in ((x, y, z), (x, z), (y, z), (z,))
    )
    logs = np.log((xyz / xz) * (only_z / yz))
    terms = np.where((law.chances > 0) & (abs(logs) > _ROUNDING), law.chances * logs, 0)
    return law.restored(
        np.where(_is_missing(law, 3), math.nan, np.maximum(terms.sum(axis=1, keepdims=True), 0))
    )


def means(space: Workspace, law: FloatJoint) -> Array:
    """On each outcome, the mean of the second part where the first has its value there."""
    classes = _classes(space, _hashed(law, 0))
    chances = np.where(_is_missing(law, 1), math.nan, _totals(classes, law.chances))
    weighted = (np.where(law.chances > 0, law.chances * row, 0) for row in law.parts[1])
    found = np.array([law.restored(ops.divide(_totals(classes, row), chances)) for row in weighted])
    return found if law.last_type is Basic.POINT else np.asarray(found[0])


def divergence(space: Workspace, first: Entries[FloatElement], second: Entries[FloatElement]) -> Numeric:
    tables = [stacked(space, each) for each in (first, second)]
    p, q = space.align(*(each[: min(map(len, tables))] for each in tables))
    # With p - q taken from each, no term is negative and none cancels another.
    logs = np.where(abs(p - q) < q / 2, np.log1p((p - q) / q), np.log(p) - np.log(q))
    space.meter.spend(6 * Price.OPERATION + 8 * space.entry_price * logs.size)
    total = np.maximum(np.where(p == 0, q, p * logs - (p - q)), 0).sum(axis=0)
    lengths = space.align(*(sequences.length(space, each) for each in (first, second)))
    return space.undefined_unless(ops.equal(*lengths), total)
