"""Interval arithmetic on sampled runs, for a formula that reads a sampled E inside another.

The case axis has two entries: on each run, the least and the greatest that a value can be while every
inner E stays within its confidence interval.
"""

from __future__ import annotations

from functools import reduce
from itertools import product
from typing import cast

import numpy as np

from boundcheck.kernel import expressions as e
from boundcheck.kernel.expressions import Expr, Op
from boundcheck.solvers import arrays as ops
from boundcheck.solvers.arrays import Array
from boundcheck.solvers.floats import FloatEvaluator
from boundcheck.solvers.floats.evaluator import Frames
from boundcheck.solvers.floats.operations import OPERATIONS
from boundcheck.solvers.floats.values import Entries, FloatValue, Numeric
from boundcheck.solvers.floats.workspace import lift

ENDS = 2
# Each end of these depends on the same end of the operands alone.
_INCREASING = frozenset({
    Op.ADD, Op.VECTOR_ADD, Op.SQRT, Op.EXP, Op.LOG, Op.LOG1P, Op.SIGN, Op.FLOOR, Op.PHI,
    Op.FILL, Op.COORDINATES, Op.POINT, Op.LENGTH,
})  # fmt: skip
# These are monotone in each operand on either side of 0, coordinate by coordinate.
_MONOTONE_BY_SIGN = frozenset({
    Op.SUBTRACT, Op.VECTOR_SUBTRACT, Op.MULTIPLY, Op.SCALE, Op.DIVIDE, Op.VECTOR_DIVIDE, Op.POWER, Op.ABS,
    Op.LESS, Op.AT_MOST, Op.NOT,
})  # fmt: skip


class NoEnclosureError(Exception):
    """An inner interval reached a place that the rules here do not cover."""


def require_one_value(value: FloatValue | None) -> None:
    if not _has_one_value(value):
        raise NoEnclosureError


def _has_one_value(value: FloatValue | None) -> bool:
    if isinstance(value, Entries):
        return all(map(_has_one_value, value.values))
    return not isinstance(value, np.ndarray) or np.array_equal(value[..., 0], value[..., -1], equal_nan=True)


def both_ends(*values: Array) -> Array:
    """The least interval that holds them all. It is NaN if any of them is."""
    low = reduce(np.minimum, (each.min(axis=-1, keepdims=True) for each in values))
    high = reduce(np.maximum, (each.max(axis=-1, keepdims=True) for each in values))
    return np.concatenate([low, high], axis=-1)


def _extremes(value: Numeric) -> list[Numeric]:
    """Both ends, and the number between them that is nearest 0."""
    if _has_one_value(value):
        return [value]
    low, high = np.split(both_ends(lift(value)), ENDS, axis=-1)
    return [low, high, np.clip(0, low, high)]


class IntervalEvaluator(FloatEvaluator):
    """With a batch of one case it is a plain evaluator."""

    def compute(self, expr: Expr, frames: Frames) -> FloatValue:
        if self.batch.size < ENDS:
            return super().compute(expr, frames)
        if (enclosure := self._enclosure(expr, frames)) is not None:
            return enclosure
        for arg in _needed_exactly(expr):
            require_one_value(self.value(arg, frames))
        result = super().compute(expr, frames)
        for copies in (isinstance(expr, e.Loop) and cast("Entries[object]", result).copies) or ():
            require_one_value(copies)
        return result

    def _enclosure(self, expr: Expr, frames: Frames) -> Array | None:
        """None where each end can be computed on its own."""
        if isinstance(expr, e.If) and _is_numeric(expr):
            if _has_one_value(test := self.array(expr.test, frames)):
                return None
            branches = self.array(expr.if_true, frames), self.array(expr.if_false, frames)
            return both_ends(*(self.where(truth, *branches) for truth in _extremes(test)))
        if not isinstance(expr, e.Apply | e.Coordinatewise) or not _has_a_rule(expr.op):
            return None
        operands = {operand: cast(Numeric, self.value(operand, frames)) for operand in expr.operands}
        if all(map(_has_one_value, operands.values())):
            return None
        if expr.op is Op.NORM:
            (point,) = operands.values()
            return ops.norm(both_ends(*(np.abs(lift(each)) for each in _extremes(point))))
        if expr.op is Op.POWER and not _is_monotone_in_the_exponent(
            *map(operands.__getitem__, expr.operands)
        ):
            raise NoEnclosureError
        # An operand that stands twice takes the same value in both places, so that a square is not negative.
        corners = (
            dict(zip(operands, each, strict=True)) for each in product(*map(_extremes, operands.values()))
        )
        operation = OPERATIONS[Op.MULTIPLY if expr.op is Op.DOT else expr.op]
        found = both_ends(*(cast(Array, operation(self, *map(each.get, expr.operands))) for each in corners))
        return found.sum(axis=0) if expr.op is Op.DOT else found


def _has_a_rule(op: Op) -> bool:
    return op in _MONOTONE_BY_SIGN or op in (Op.NORM, Op.DOT)


def _is_monotone_in_the_exponent(base: Numeric, exponent: Numeric) -> bool:
    return _has_one_value(exponent) or not (base is exponent or np.less(base, 0).any())


def _is_numeric(expr: Expr) -> bool:
    return expr.type in (e.Basic.NUMBER, e.Basic.TRUTH, e.Basic.POINT)


def _needed_exactly(expr: Expr) -> tuple[Expr, ...]:
    """The arguments in which it is not known to be increasing."""
    match expr:
        case e.Apply(op=Op.INDEX | Op.SLICE):
            return expr.operands[1:]
        case e.Apply() | e.Coordinatewise():
            return () if expr.op in _INCREASING else expr.operands
        case e.If():
            return (expr.test,)
        case e.Reduce():
            return (expr.sequence,) if expr.how == "prod" else ()
        case e.Expectation() | e.Worst():
            return (expr.given,) if expr.given else ()
        case e.Prox() | e.Argmin() | e.Bernoulli() | e.Choice() | e.Copies() | e.Joint() | e.Law():
            return expr.args
        case e.Release() | e.Measure() | e.External():
            return expr.args
    return ()
