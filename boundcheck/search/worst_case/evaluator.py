"""The kernel's evaluator on symbolic points. Runs, loops and draws are its own; only the values differ.

A number stays exact until it meets a point. From there on it is a `Form`, with irrational coefficients
rounded.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial, reduce
from math import isfinite, prod
from typing import Any, cast

from flint import fmpq

from boundcheck.errors import TooMuchWorkError
from boundcheck.kernel import expressions as e
from boundcheck.kernel import reals
from boundcheck.kernel.evaluator import Attempt, Evaluator, Frame, Stack, State
from boundcheck.kernel.expressions import Basic, Expr, Op
from boundcheck.kernel.gram.algebra import Form, Vec
from boundcheck.kernel.gram.functions import Blend, Tabled
from boundcheck.kernel.gram.model import Fact, NoReadingError
from boundcheck.kernel.gram.operations import READINGS
from boundcheck.kernel.gram.sets import ConvexSet
from boundcheck.kernel.operations import OPERATIONS, entries_of, reduction
from boundcheck.kernel.proof.existence import require_posed
from boundcheck.kernel.reals import ONE, ZERO, Interval, Missing, Real
from boundcheck.kernel.samples import Pair
from boundcheck.kernel.values import Grouped, Mixture
from boundcheck.search.worst_case.shortcuts import OneSequence
from boundcheck.search.worst_case.symbols import KnobbedModel, OutsideError, SymbolicBall, as_form, rounded
from boundcheck.solvers.work import Meter, Price

_COMPARISONS = (Op.LESS, Op.AT_MOST, Op.EQUAL, Op.SAME_POINT, Op.CONTAINS)
_STRUCTURAL = (Op.RANGE, Op.LENGTH, Op.INDEX, Op.SLICE, Op.AVERAGE)


@dataclass(frozen=True)
class _Diameter:
    of: ConvexSet


_SYMBOLIC = (Form, Vec, SymbolicBall, Blend, ConvexSet, _Diameter)


@dataclass(kw_only=True)
class SharedReading(Attempt):
    """What the evaluators of all pairs share."""

    model: KnobbedModel
    most_vectors: int
    forced: Mapping[Expr, bool]
    """The comparisons whose truth the assumptions dictate."""
    for_the_spare: frozenset[Expr]
    one_sequence: int | None
    meter: Meter
    minimisers: set[Vec] = field(default_factory=set)
    reaches: dict[ConvexSet, fmpq] = field(default_factory=dict)
    """What each `max_norm` was taken to be."""

    def spend(self, operations: int) -> None:
        self.meter.spend(Price.SYMBOLIC_OPERATION * operations)


def _lowered(value: Any) -> Any:
    return value.constant if isinstance(value, Form) and value.constant is not None else value


def _weighted_sum(entries: list[tuple[Any, Real]]) -> Any:
    if isinstance(entries[0][0], Vec):
        return Vec().plus(*(point.times(rounded(weight)) for point, weight in entries))
    return Form().plus(*(as_form(number).times(rounded(weight)) for number, weight in entries))


class SymbolicEvaluator(Evaluator):
    def __init__(self, unknowns: State, attempt: Attempt, pair: Pair | None = None) -> None:
        super().__init__(unknowns, attempt, pair)
        self._context = context = cast(SharedReading, attempt)
        self._model = context.model
        if context.one_sequence is not None:
            self.outcomes = OneSequence(context.one_sequence)

    def compute(self, expr: Expr, stack: Stack) -> Any:
        value: Any
        match expr:
            case e.Apply():
                value = self._operation(expr, [self._operand(expr, each, stack) for each in expr.operands])
            case e.Reduce():
                value = self._reduction(expr, stack)
            case e.Prox() | e.Argmin():
                value = self._stationary_point(expr, stack)
            case _:
                value = super().compute(expr, stack)
        if isinstance(value, Missing):
            raise OutsideError
        if isinstance(value, Form | Vec):
            self._context.spend(len(value.terms))
        # A comparison that rounding leaves open is taken to be met.
        return ONE if expr.type is Basic.TRUTH and isinstance(value, Interval) else _lowered(value)

    def _operand(self, parent: e.Apply, expr: Expr, stack: Stack) -> Any:
        """A set's diameter has no value here, but a comparison may bound it."""
        is_bounded = parent.op in _COMPARISONS and isinstance(expr, e.Apply) and expr.op is Op.DIAMETER
        if is_bounded and isinstance(of := self.value(expr.args[0], stack), ConvexSet):
            return _Diameter(of)
        return self.value(expr, stack)

    def _operation(self, expr: e.Apply, operands: list[Any]) -> Any:
        op, model = expr.op, self._model
        if op in e.OBJECT_OPS and op not in READINGS:
            return self._of_objects(op, list(map(self._symbolic, operands)))
        is_symbolic = op in (Op.ORIGIN, *e.OBJECT_OPS) or any(
            isinstance(each, _SYMBOLIC) for each in operands
        )
        if not is_symbolic:
            return OPERATIONS[op](*operands)
        if op in _STRUCTURAL:
            raise NoReadingError("an index or a weight that depends on a point")
        if op in _COMPARISONS:
            return self._branch(expr, *operands)
        if op is Op.POWER:
            return self._power(*operands)
        if op is Op.MAX_NORM and isinstance(operands[0], ConvexSet):
            return self._context.reaches.setdefault(operands[0], model.knob((op, operands[0]), "factor"))
        if op is Op.RADIUS:
            return operands[0].radius
        if op is Op.MAX_NORM:
            return model.norm(operands[0].center) + operands[0].radius
        if op is Op.CLIP:
            is_endless = isinstance(operands[1], Interval) and not isfinite(reals.to_float(operands[1]))
            return operands[0] if is_endless else model.shortened(operands[0], as_form(operands[1]))
        if op not in READINGS:
            raise NoReadingError(
                f"`{op.name.lower().removesuffix('1p')}` of a number that depends on a point"
            )
        found = READINGS[op](model, *map(self._symbolic, operands))
        if op in (Op.VALUE, Op.GRADIENT, Op.OPERATOR_VALUE):
            self._limit_vectors()
        return found

    def _of_objects(self, op: Op, operands: list[Any]) -> Any:
        model, first = self._model, operands[0]
        match op:
            case Op.MIXTURE_SUM:
                return reduce(Blend.plus, map(self._symbolic, entries_of(first)), Blend((), ""))
            case Op.POSED:
                require_posed(model, first, *(operands[1:] or [None]))
                return first
            case Op.RESOLVENT:
                require_posed(model, first, operands[2])
                return first.prox(model, *operands[1:], None)
            case Op.FIXED_POINT:
                return first.root(model, None, op, is_fixed=True)
            case Op.ROOT | Op.LOWEST_POINT | Op.INFIMUM:
                floor = first.least_curvature(model)
                if op is not Op.ROOT and (floor is None or not model.shows(Fact(floor))):
                    raise NoReadingError("the least value of a nonconvex function")
                within = operands[2] if operands[2:] else None
                point = self._stationary(first, within, is_root=op is Op.ROOT)
                return first.value(point) if op is Op.INFIMUM else point
            case Op.LMO if isinstance(first, ConvexSet):
                return first.lowest(operands[1])
            case Op.DIAMETER if isinstance(first, SymbolicBall):
                return first.radius * 2
            case Op.DIAMETER:
                raise NoReadingError("a `diameter` that is not just assumed to be at most a number")
        raise NoReadingError(f"`{op.name.lower()}` on a ball")

    def _limit_vectors(self) -> None:
        if len(self._model.atoms) > self._context.most_vectors:
            raise TooMuchWorkError

    def _symbolic(self, value: Any) -> Any:
        if isinstance(value, Mixture):
            parts = tuple((cast(Tabled, member.loss), rounded(weight)) for member, weight in value.parts)
            return Blend(parts, "F")
        return as_form(value) if isinstance(value, fmpq | Interval) else value

    def _power(self, base: Any, exponent: Any) -> Form:
        if not isinstance(exponent, fmpq) or exponent.q > 2:
            raise NoReadingError("a power of a number that depends on a point")
        power = cast(Form, (base if exponent.q == 1 else self._model.sqrt(base)) ** abs(int(exponent.p)))
        return power if exponent >= 0 else self._model.divide(Form.of(1), power)

    def _branch(self, expr: e.Apply, left: Any, right: Any) -> fmpq:
        model = self._model
        if isinstance(left, ConvexSet | _Diameter) or isinstance(right, _Diameter):
            return self._about_a_set(expr, left, right)
        if expr.op is Op.CONTAINS:
            fact = Fact(left.room(right))
        elif expr.op is Op.SAME_POINT:
            fact = Fact(-(way := left.minus(right)).dot(way))
        else:
            relation = {Op.LESS: ">", Op.AT_MOST: ">=", Op.EQUAL: "=="}[expr.op]
            fact = Fact(as_form(right) - as_form(left), cast(Any, relation))
        if (truth := fact.truth) is None:
            if (truth := self._context.forced.get(expr)) is None:
                # An equation is seldom true, so its knob starts on the other branch.
                truth = bool(model.knob(fact, "truth")) != (expr.op in (Op.EQUAL, Op.SAME_POINT))
            if truth or fact.relation != "==":
                model.require(fact if truth else fact.negated)
        return ONE if truth else ZERO

    def _about_a_set(self, expr: e.Apply, left: Any, right: Any) -> fmpq:
        if not self._context.forced.get(expr) or isinstance(right, _Diameter) or expr.op is Op.EQUAL:
            raise NoReadingError("a condition on a set that is not an assumed upper bound or membership")
        if isinstance(left, _Diameter):
            self._model.note((left.of, "diameters"), as_form(right))
        else:
            left.include(right)
        return ONE

    def _reduction(self, expr: e.Reduce, stack: Stack) -> Any:
        if expr in self._context.for_the_spare:
            # A loss that no dataset holds can do whatever another does.
            loop = cast(e.Loop, expr.sequence)
            last = Frame({loop.name: entries_of(cast(Any, self.value(loop.over, stack)))[-1]})
            return self.value(loop.body, (*(*stack, *(self.root,) * loop.level)[: loop.level], last))
        groups = list(cast(Any, self.value(expr.sequence, stack)).groups)
        if not any(isinstance(group.value, Form | Vec) for group in groups):
            return reduction(expr.how, Grouped(groups), self.value(expr.empty, stack) if expr.empty else None)
        if expr.how in ("sum", "mean"):
            total = sum(group.copies for group in groups) if expr.how == "mean" else 1
            return _weighted_sum([(group.value, fmpq(group.copies, total)) for group in groups])
        if expr.type is Basic.POINT:
            raise NoReadingError(f"`{expr.how}` on the coordinates of points")
        if expr.how == "prod":
            return prod(as_form(group.value) ** group.copies for group in groups)
        sign = 1 if expr.how == "max" else -1
        return self._model.largest([as_form(group.value) * sign for group in groups], "max") * sign

    def combined(self, weighted: list[tuple[Any, Real]], is_worst: bool) -> Any:
        possible = [(value, weight) for value, weight in weighted if not reals.is_false(weight)]
        if not any(isinstance(value, Form | Vec) for value, _ in possible):
            return super().combined(weighted, is_worst)
        if is_worst:
            return self._model.largest([as_form(value) for value, _ in possible], "worst")
        return _weighted_sum(possible)

    def _stationary_point(self, expr: e.Prox | e.Argmin, stack: Stack) -> Vec:
        function = self._symbolic(self.value(expr.function, stack))
        within = self.value(expr.within, stack) if expr.within else None
        if isinstance(expr, e.Argmin):
            return self._stationary(function, within)
        step = as_form(self.value(expr.step, stack))
        self._model.require(Fact(step, ">"))
        if expr.concavity:
            self._model.require(Fact(1 - step * as_form(self.value(expr.concavity, stack)), ">"))
        return self._inside(within, partial(function.prox, self._model, self.value(expr.point, stack), step))

    def _stationary(self, function: Blend, within: Any, is_root: bool = False) -> Vec:
        root = partial(function.root, self._model, formula=Op.ROOT, is_fixed=False)
        point = self._inside(within, root if is_root else partial(function.minimiser, self._model))
        self._context.minimisers.add(point)
        return point

    def _inside(self, within: Any, solve: Callable[[ConvexSet | None], Vec]) -> Vec:
        point = solve(None if isinstance(within, SymbolicBall) else within)
        if isinstance(within, SymbolicBall):
            # Only points inside the ball are tried. The climb may take them to its edge.
            self._model.require(Fact(within.room(point)))
        self._limit_vectors()
        return point
