"""Values that are computed one case at a time: privacy measures, and the user's own functions."""

import math
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from boundcheck.kernel.expressions import External
from boundcheck.kernel.external import returned
from boundcheck.kernel.privacy import MECHANISMS, Mechanism
from boundcheck.solvers import privacy
from boundcheck.solvers.arrays import Array
from boundcheck.solvers.floats.values import MechanismFields, Numeric
from boundcheck.solvers.floats.workspace import Workspace
from boundcheck.solvers.work import Price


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


def _numbers(mechanism: MechanismFields) -> Iterator[Numeric]:
    for value in mechanism.fields.values():
        if isinstance(value, MechanismFields):
            yield from _numbers(value)
        elif not isinstance(value, str):
            yield value


def _with_numbers(mechanism: MechanismFields, numbers: Iterator[float]) -> Mechanism:
    def filled(value: Numeric | str | MechanismFields) -> Mechanism | str | float:
        if isinstance(value, MechanismFields):
            return _with_numbers(value, numbers)
        return value if isinstance(value, str) else next(numbers)

    return MECHANISMS[mechanism.name](**{name: filled(value) for name, value in mechanism.fields.items()})


def measure(space: Workspace, name: str, mechanism: MechanismFields, argument: Numeric) -> Array:
    memo, high_end = space.options.memo, space.options.high_end

    def estimate(at: float, *numbers: float) -> float:
        key = (name, _with_numbers(mechanism, iter(numbers)), at)
        if key not in memo:
            memo[key] = privacy.estimate(*key)
            space.meter.spend(memo[key].cost)
        return float(memo[key].high if high_end else memo[key].low)

    return _each_case(space, [argument, *_numbers(mechanism)], estimate)


def call(space: Workspace, external: External, arguments: Sequence[Numeric]) -> Array:
    memo = space.options.memo

    def on_floats(*numbers: float) -> float:
        known = len(memo)
        result = returned(external, numbers, memo)
        space.meter.spend(Price.USER_CALL * (len(memo) - known))
        return math.nan if isinstance(result, str) else result

    return _each_case(space, arguments, on_floats)
