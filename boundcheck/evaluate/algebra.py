"""Arithmetic and logic on values, wherever in the tree of draws each of them stands."""

from collections.abc import Callable, Sequence
from functools import cache

import numpy as np

from boundcheck.evaluate.values import Risk, Value
from boundcheck.kernel import reals
from boundcheck.language.nodes import Type
from boundcheck.learning.draws import Draws
from boundcheck.solvers import arrays as ops
from boundcheck.solvers.arrays import Array, Backend

# Floats this close count as equal, as they would exactly where a case sits on the edge of an assumption.
_FLOAT_TIE = 1e-14
_LARGEST_INT = 2**53


def _floor_divide(left: Array, right: Array) -> Array:
    return ops.floor(ops.divide(left, right))


_ARITHMETIC: dict[str, Callable[[Array, Array], Array]] = {
    "+": np.add,
    "-": np.subtract,
    "*": lambda left, right: ops.settle(left * right),
    "/": lambda left, right: ops.settle(ops.divide(left, right)),
    "^": lambda left, right: ops.settle(ops.power(left, right)),
    "//": _floor_divide,
    "%": lambda left, right: left - right * _floor_divide(left, right),
}
_ON_INTS: dict[str, Callable[[int, int], int]] = {"+": int.__add__, "-": int.__sub__, "*": int.__mul__}
ARITHMETIC = tuple(_ARITHMETIC)


@cache
def _small_number(backend: Backend, value: int) -> Array:
    return backend.number(value)


class Algebra:
    """Whole numbers that every case shares, such as T and loop indices, stay Python ints."""

    def __init__(self, draws: Draws, dimension: int) -> None:
        self.backend, self.dimension = draws.backend, dimension
        self._align = draws.align

    def lift(self, value: Array | int) -> Array:
        if isinstance(value, int):
            return _small_number(self.backend, value) if abs(value) < 1024 else self.backend.number(value)
        return value

    def align(self, *values: Array | int) -> Sequence[Array]:
        return self._align(*map(self.lift, values))

    def arithmetic(self, op: str, left: Value, right: Value) -> Value:
        if isinstance(right, int):
            if isinstance(left, int) and op in _ON_INTS:
                result = _ON_INTS[op](left, right)
                return result if abs(result) < _LARGEST_INT else self.backend.number(result)
            if op == "^" and right == 2:
                return ops.settle(ops.square(self.lift(left)))
        return _ARITHMETIC[op](*self.align(left, right))

    def compare(self, op: str, left: Value, right: Value) -> Array:
        left, right = self.align(left, right)
        if op == "<":
            return np.asarray(1 - self._at_most(right, left))
        if op == "<=":
            return self._at_most(left, right)
        same = self._at_most(left, right) * self._at_most(right, left)
        return ops.smallest(same) if same.ndim > ops.NUMBER_AXES else same

    def _at_most(self, left: Array, right: Array) -> Array:
        truth = ops.less_equal(left, right)
        if self.backend.exact:
            return truth
        return np.where(left - right < _FLOAT_TIE * np.minimum(abs(left), abs(right)), 1.0, truth)

    def select(self, truth: Array, if_true: Value, if_false: Value) -> Value:
        if not isinstance(if_true, Risk):
            return ops.where(*self.align(truth, if_true, if_false))
        return self.mix([(if_true, truth), (if_false, 1 - truth)])

    def mix(self, weighted: Sequence[tuple[Risk, Array]]) -> Risk:
        by_index: dict[int, Array] = {}
        gathered: list[tuple[int | Array, Array | None]] = []
        for risk, share in weighted:
            for index, weight in risk.parts:
                scaled = share if weight is None else self.masked_product(share, weight)
                if not isinstance(index, int):
                    gathered.append((index, scaled))
                else:
                    by_index[index] = (
                        self.arithmetic("+", by_index[index], scaled) if index in by_index else scaled
                    )
        return Risk((*by_index.items(), *gathered))

    def masked_product(self, weight: Array, value: Value) -> Array:
        """weight * value, where a weight of 0 hides a value that is missing or infinite."""
        weight, value = self.align(weight, value)
        product: Array = weight * value
        if not self.backend.exact and np.isfinite(product).all():
            return product
        return ops.where(ops.equal(weight, 0), 0, product)

    def point(self, value: Value) -> Array:
        array = self.lift(value)
        return (
            array if array.ndim > ops.NUMBER_AXES else np.broadcast_to(array, (self.dimension, *array.shape))
        )

    def undefined(self, type_: Type | None, reason: str) -> Value:
        number = self.backend.real(reals.undefined(reason))
        if type_ is Type.LOSS:
            return Risk(((0, number),))
        return self.point(number) if type_ is Type.POINT else number

    def undefined_unless(self, condition: Array, value: Value, reason: str) -> Array:
        if ops.is_true(condition).all():
            return self.lift(value)
        return np.asarray(self.select(condition, value, self.undefined(Type.NUMBER, reason)))
