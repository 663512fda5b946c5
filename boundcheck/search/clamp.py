"""Moving variables onto the bounds that the assumptions give them."""

from dataclasses import replace
from fractions import Fraction

import numpy as np

from boundcheck.evaluate.instances import Instances
from boundcheck.evaluate.interpreter import Interpreter
from boundcheck.evaluate.session import Options, Session
from boundcheck.evaluate.values import Items
from boundcheck.kernel import reals
from boundcheck.kernel.rounding import down, up
from boundcheck.language.nodes import RUN
from boundcheck.learning.datasets import Fixed
from boundcheck.search.handles import Handle, Side
from boundcheck.search.shape import Shape
from boundcheck.search.space import Space
from boundcheck.solvers import arrays as ops
from boundcheck.solvers.arrays import Array

_STRICT_MARGIN = Fraction(1, 2**20)
_WORK_OF_A_HANDLE = 70


def apply_handles(space: Space, shape: Shape, instances: Instances, options: Options) -> float:
    """Changes `instances`, and returns the work that it took."""
    work = 0.0
    for handle in space.handles[shape.algorithm]:
        if shape.sampled and RUN in handle.bound.reads:
            continue
        session = Session(space.spec, space.program(shape), instances, options)
        store = instances.sequences if handle.name in instances.sequences else instances.numbers
        if handle.name in store:
            values = store[handle.name]
            moved = _moved(handle, values, _bound(Interpreter(session), handle, values))
            store[handle.name] = _admissible(space, handle, moved, values)
        elif handle.name == "n" and handle.how == "entries":
            _resize(space, shape, handle, Interpreter(session))
        work += _WORK_OF_A_HANDLE + session.work
    return work


def _resize(space: Space, shape: Shape, handle: Handle, interpreter: Interpreter) -> None:
    """n is the sum of the counts, so the first shared loss makes up the difference."""
    instances = interpreter.session.instances
    datasets, shared = instances.datasets, [index for index, loss in enumerate(shape.losses) if loss.shared]
    if datasets is None or not shared:
        return
    size = instances.backend.array(datasets.size)
    wanted = _whole(handle.side, _moved(handle, size, _bound(interpreter, handle, size)))
    counts = datasets.shared.copy()
    change = np.clip(ops.to_float(wanted), *space.sizes["n"]).astype(np.int64) - datasets.size
    counts[shared[0]] = np.maximum(counts[shared[0]] + change, 0)
    if (counts.sum(axis=0) + (datasets.removed is not None) > 0).all():
        instances.datasets = Fixed(counts, datasets.removed, datasets.added)


def _bound(interpreter: Interpreter, handle: Handle, values: Array) -> Array:
    found = interpreter.value(handle.bound)
    if not isinstance(found, Items):
        return interpreter.algebra.lift(found)
    entries = [interpreter.algebra.lift(entry) for entry in list(found.values)[: len(values)]]
    return np.stack(np.broadcast_arrays(*entries, *values[len(entries) :], values[0])[:-1])


def _toward(handle: Handle, values: Array, bound: Array) -> Array:
    if handle.side == "exactly":
        return np.asarray(bound + 0 * values)
    if handle.side == "at least":
        return -_toward(replace(handle, side="at most"), -values, -bound)
    if not handle.strict:
        return ops.minimum(values, bound)
    margin = ops.where(ops.equal(bound, 0), 1, ops.absolute(bound)) * ops.backend_of(values).number(
        _STRICT_MARGIN
    )
    return ops.where(ops.less(values, bound), values, bound - margin)


def _moved(handle: Handle, values: Array, bound: Array) -> Array:
    if handle.how == "entries":
        moved = _rational(handle.side, _toward(handle, values, bound), values)
        if handle.entry is None:
            return moved
        is_chosen = np.arange(len(values)).reshape(-1, *(1,) * ops.NUMBER_AXES) == handle.entry
        return np.where(is_chosen, moved, values)
    if handle.how == "norm" and handle.side == "exactly" and ops.is_exact(values):
        values = _on_rational_sphere(values)
    if handle.how in ("sum", "mean"):
        size = values.sum(axis=0) / (len(values) if handle.how == "mean" else 1)
    else:
        size = ops.norm(values) if handle.how == "norm" else ops.absolute(values)
    factor = ops.divide(_toward(handle, size, bound), size)
    return np.asarray(values * _rational(handle.side, factor, ops.backend_of(values).number(1)))


def _on_rational_sphere(point: Array) -> Array:
    """A point in nearly this direction whose norm is rational, by stereographic projection."""
    length = ops.norm(point)
    if not isinstance(length.item(), reals.Interval):
        return point
    pole = 1 if point[0].item() >= 0 else -1
    shadow = down(ops.divide(point[1:], length + pole * point[0]))
    return np.concatenate([pole * (1 - ops.squared_norm(shadow))[None], 2 * shadow])


def _whole(side: Side, values: Array) -> Array:
    return ops.floor(values) if side == "at most" else -ops.floor(-values)


def _rational(side: Side, values: Array, otherwise: Array) -> Array:
    usable = np.where(np.isfinite(ops.to_float(values)), values, otherwise)
    return down(usable) if side == "at most" else up(usable)


def _admissible(space: Space, handle: Handle, moved: Array, before: Array) -> Array:
    """Back in the variable's own range, even if the assumption then fails."""
    if handle.name not in space.spec.variables:
        return ops.where(ops.less(-moved, 0), moved, before)
    bounds, backend = space.spec.variables[handle.name], ops.backend_of(moved)
    if bounds is None:
        return moved
    if bounds.integer:
        moved = _whole(handle.side, moved)
    return ops.clamp(moved, backend.number(bounds.low), backend.number(bounds.high))
