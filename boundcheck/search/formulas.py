"""Formulas derived from a claim's own. They only steer the search, so none has to be exact."""

import operator
from collections.abc import Callable, Iterator
from dataclasses import replace
from fractions import Fraction
from functools import cache, cached_property

from boundcheck.kernel.expressions import (
    Apply,
    Basic,
    Constant,
    Coordinatewise,
    Counts,
    Drawn,
    Examples,
    Expectation,
    Expr,
    External,
    Given,
    Hit,
    Logic,
    Loop,
    Measure,
    Op,
    OverPairs,
    Reduce,
    ThePair,
    Trajectory,
    Unknown,
    Worst,
)
from boundcheck.kernel.problem import Problem
from boundcheck.kernel.sorts import Scalar

COMPARISONS = (Op.LESS, Op.AT_MOST, Op.EQUAL)
_ARITHMETIC: dict[Op, Callable[[Fraction, Fraction], Fraction]] = {
    Op.ADD: operator.add,
    Op.SUBTRACT: operator.sub,
    Op.MULTIPLY: operator.mul,
    Op.DIVIDE: operator.truediv,
    Op.POWER: operator.pow,
}
_SUMS = {Op.ADD: Op.ADD, Op.SUBTRACT: Op.ADD, Op.VECTOR_ADD: Op.VECTOR_ADD, Op.VECTOR_SUBTRACT: Op.VECTOR_ADD}
_INCREASING = (Op.MULTIPLY, Op.SCALE, Op.ABS, Op.NORM, Op.DOT)
_LARGEST_POWER, _MOST_BITS, _MOST_LITERALS, _MOST_JUMPS = 400, 1024, 12, 8
_SOLVED_TO = Fraction(1, 10**14)


def number(value: Fraction | int) -> Expr:
    return Constant(Basic.NUMBER, Fraction(value))


def apply(op: Op, *operands: Expr) -> Expr:
    """An operation on numbers, or on each coordinate of points."""
    if operands[0].type is Basic.POINT and op is not Op.NORM:
        return Coordinatewise(Basic.POINT, op, operands)
    return Apply(Basic.TRUTH if op in COMPARISONS else Basic.NUMBER, op, operands)


def operands(expr: Expr, *ops: Op) -> tuple[Expr, ...]:
    """Empty unless it is one of these operations."""
    return expr.operands if isinstance(expr, Apply) and expr.op in ops else ()


def fractional_counts(problem: Problem) -> list[str]:
    """The variables that stand where only a whole number can, and are not declared to be one."""
    places = (
        place
        for part in problem.parts
        for place in (
            *operands(part, Op.RANGE, Op.COMB, Op.FACTORIAL),
            *operands(part, Op.BINOMIAL)[:1],
            *operands(part, Op.INDEX, Op.SLICE)[1:],
        )
    )

    def summands(expr: Expr) -> Iterator[str]:
        yield from [expr.name] if isinstance(expr, Unknown) else []
        yield from (name for each in operands(expr, Op.ADD, Op.SUBTRACT) for name in summands(each))

    sorts = {name: problem.unknowns[name] for place in places for name in summands(place)}
    return [
        name
        for name, sort in sorts.items()
        if isinstance(sort, Scalar) and sort.range and not sort.range.integer
    ]


def reads_coordinates(part: Expr) -> bool:
    return isinstance(part, Coordinatewise) or bool(operands(part, Op.FILL, Op.COORDINATES, Op.POINT))


def is_read_at_many_points(problem: Problem, name: str) -> bool:
    """In a loop, and not along a run, which has hard instances of its own."""
    loops = (part for part in problem.parts if isinstance(part, Loop))
    is_looped = any(name in loop.body.reads and name not in loop.over.reads for loop in loops)
    return is_looped and Trajectory not in problem.forms


def reads_the_order(problem: Problem) -> bool:
    """Whether listing a given dataset's losses in another order could change the value of a formula."""
    listings = {part.losses for part in problem.parts if isinstance(part, Given)}

    def is_listed(sequence: Expr) -> bool:
        if isinstance(sequence, Loop):
            return is_listed(sequence.over)
        return sequence in listings or isinstance(sequence, Counts)

    return any(
        (isinstance(part, Examples) and part.in_order)
        or (isinstance(part, Drawn | Hit) and part.schedule.sampling == "cyclic")
        or any(map(is_listed, operands(part, Op.INDEX, Op.SLICE)[:1]))
        for part in problem.parts
    )


def constant(expr: Expr) -> Fraction | None:
    """The value of plain arithmetic on written numbers."""
    if isinstance(expr, Constant):
        return expr.value
    if expr.reads or not isinstance(expr, Apply) or expr.op not in _ARITHMETIC:
        return None
    left, right = map(constant, expr.operands)
    if left is None or right is None or max(_bits(left), _bits(right)) > _MOST_BITS:
        return None
    if expr.op is Op.POWER and (right.denominator > 1 or abs(right) > _LARGEST_POWER or not left):
        return None
    return _ARITHMETIC[expr.op](left, right) if right or expr.op is not Op.DIVIDE else None


def _bits(value: Fraction) -> int:
    return max(value.numerator.bit_length(), value.denominator.bit_length())


def comparisons(condition: Expr) -> Iterator[tuple[Apply, Loop | None]]:
    """The comparisons that a condition demands, each with the loop that it is in."""
    match condition:
        case Logic(how="and"):
            for part in condition.conditions:
                yield from comparisons(part)
        case Apply() if condition.op in COMPARISONS:
            yield condition, None
        case Reduce(how="all", sequence=Loop(test=None, flatten=False) as loop):
            yield from ((part, loop) for part, inner in comparisons(loop.body) if inner is None)


class Formulas:
    """What is derived from one problem, each thing once, so that the evaluator can share its value."""

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self.magnitude = cache(self._magnitude)
        self.is_dear = bool(problem.forms & {Measure, External})

    def _magnitude(self, expr: Expr, deep: bool) -> Expr:
        """The formula with every term counted as positive: the scale against which its value is small.

        Only with `deep` does it go into loops, which then run a second time.
        """
        new = expr
        match expr:
            case Apply() | Coordinatewise() if expr.op in _SUMS:
                sizes = tuple(self.magnitude(each, deep) for each in expr.operands)
                return replace(expr, op=_SUMS[expr.op], operands=sizes)
            case Apply() | Coordinatewise() if expr.op in _INCREASING:
                new = replace(expr, operands=tuple(self.magnitude(each, deep) for each in expr.operands))
            case Apply(operands=(first, second)) | Coordinatewise(operands=(first, second)) if expr.op in (
                Op.DIVIDE,
                Op.VECTOR_DIVIDE,
            ) or (expr.op is Op.POWER and constant(second) == 2):
                new = replace(expr, operands=(self.magnitude(first, deep), apply(Op.ABS, second)))
            case Apply(op=Op.INFIMUM, operands=(function, dimension, *_)):
                # A solver stops when it is close in terms of the values that it started from.
                start = Apply(Basic.NUMBER, Op.VALUE, (function, Apply(Basic.POINT, Op.ORIGIN, (dimension,))))
                return apply(Op.ADD, apply(Op.ABS, expr), apply(Op.ABS, start))
            case Expectation() | Worst() | OverPairs() if expr.value.type is Basic.NUMBER:
                new = replace(expr, value=self.magnitude(expr.value, deep))
            case Reduce(type=Basic.NUMBER, sequence=Loop() as loop) if deep and not loop.flatten:
                return replace(expr, sequence=replace(loop, body=self.magnitude(loop.body, deep)))
        # With no sum beneath it, the value itself will do, and that is known already.
        has_sum = any(
            operands(size, Op.ABS) != (arg,)
            for size, arg in zip(new.args, expr.args, strict=True)
            if size is not arg
        )
        return new if has_sum else apply(Op.ABS, expr)

    @cached_property
    def conditions(self) -> list[Expr]:
        """The assumptions, with their equations met to within rounding."""
        return [self._relaxed(each.condition) for each in self._problem.assumptions]

    def _relaxed(self, condition: Expr) -> Expr:
        match condition:
            case Logic(how="and"):
                return replace(condition, conditions=tuple(map(self._relaxed, condition.conditions)))
            case Reduce(how="all", sequence=Loop(flatten=False) as loop):
                return replace(condition, sequence=replace(loop, body=self._relaxed(loop.body)))
            case Apply(op=Op.EQUAL, operands=sides) if sides[0].type is Basic.NUMBER:
                scale = apply(Op.ADD, *(self.magnitude(side, False) for side in sides))
                gap = apply(Op.ABS, apply(Op.SUBTRACT, *sides))
                return apply(Op.AT_MOST, gap, apply(Op.MULTIPLY, number(_SOLVED_TO), scale))
        return condition

    @cached_property
    def literals(self) -> tuple[Fraction, ...]:
        """The numbers written in the claim, where a bound or a pole is likely to be."""
        found = dict.fromkeys(map(constant, self._problem.parts))
        short = (each for each in found if each is not None and _bits(each) < _MOST_BITS // 4)
        return tuple(each for each in short if each not in (-1, 0, 1, 2))[:_MOST_LITERALS]

    @cached_property
    def jumps(self) -> list[Expr]:
        """The parts of the two sides whose values are whole, and one for a case."""
        claim = self._problem.claim
        parts = dict.fromkeys((*claim.lhs.parts(), *claim.rhs.parts()))
        return [
            apply(Op.LESS, *sides) if (sides := operands(part, Op.EQUAL)) else part
            for part in parts
            if operands(part, Op.FLOOR, Op.SIGN, *COMPARISONS)
            and part.reads
            and not (
                part.levels or part.random or part.forms & {Measure, External, Expectation, Worst, ThePair}
            )
        ][:_MOST_JUMPS]
