"""What a formula shows of a random value without any sample: its range, and how fast it can grow."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, fields, is_dataclass, replace
from functools import cache, cached_property, reduce
from typing import TypeAlias, cast

import numpy as np

from boundcheck.kernel import expressions as e
from boundcheck.kernel.expressions import Expr, Op
from boundcheck.kernel.losses import Domain, Loss
from boundcheck.solvers.floats import Entries, FloatEvaluator
from boundcheck.solvers.floats.values import FloatLoss, FloatValue

INF = math.inf
_EXPONENTIAL, _PASSES = 1e6, 12


@dataclass(frozen=True)
class Extent:
    """Of every coordinate and entry of a value."""

    low: float = -INF
    high: float = INF
    degree: float = 0
    """As a polynomial in the Gaussian noise. It is huge for exp of a quadratic, and infinite for worse."""
    noisy: bool = False
    """Otherwise it has finitely many values."""

    def within(self, low: float, high: float) -> Extent:
        low, high = -INF if math.isnan(low) else low, INF if math.isnan(high) else high
        return Extent(low, high, 0 if high - low < INF else self.degree, self.noisy)

    def __or__(self, other: Extent) -> Extent:
        low, high = min(self.low, other.low), max(self.high, other.high)
        return Extent(low, high, max(self.degree, other.degree), self.noisy or other.noisy)

    def __add__(self, other: Extent) -> Extent:
        return (self | other).within(self.low + other.low, self.high + other.high)

    def __neg__(self) -> Extent:
        return self.within(-self.high, -self.low)

    def __abs__(self) -> Extent:
        return self.within(max(self.low, -self.high, 0), max(self.high, -self.low))

    def __mul__(self, other: Extent) -> Extent:
        ends = [a and b and a * b for a in (self.low, self.high) for b in (other.low, other.high)]
        return replace(self | other, degree=self.degree + other.degree).within(min(ends), max(ends))

    def inverse(self) -> Extent:
        if self.low > 0 or self.high < 0:
            return self.within(1 / self.high, 1 / self.low)
        return Extent(0 if self.low == 0 else -INF, INF, INF if self.noisy else 0, self.noisy)

    def exp(self) -> Extent:
        degree = INF if self.degree > 2 else self.degree and _EXPONENTIAL
        return replace(self, degree=degree).within(*np.exp([self.low, self.high]).tolist())

    def log(self) -> Extent:
        degree = max(self.degree, _EXPONENTIAL * (self.noisy and self.low <= 0))
        return replace(self, degree=degree).within(*np.log([self.low, self.high]).tolist())

    def power(self, exponent: Extent) -> Extent:
        if exponent.noisy:
            return (exponent * self.log()).exp()
        if exponent.low < 0:
            size = self.power(abs(exponent))
            return size.inverse() if exponent.high <= 0 else size | size.inverse()
        bases, exponents = [abs(self).low, abs(self).high], [exponent.low, exponent.high]
        ends = np.power.outer(bases, exponents)
        degree = self.degree and self.degree * min(exponent.high, _EXPONENTIAL)
        size = replace(self, degree=degree).within(ends.min(), ends.max())
        return (
            size
            if self.low >= 0 or (exponent.low == exponent.high and exponent.low % 2 == 0)
            else size | -size
        )

    def summed(self) -> Extent:
        """Of any number of such values."""
        return self.within(0 if self.low >= 0 else -INF, 0 if self.high <= 0 else INF)


_TRUTH = Extent(0, 1)
ExtentsByName: TypeAlias = Mapping[tuple[int, str], Extent]


def extent_of(value: FloatValue) -> Extent:
    if isinstance(value, Entries):
        return reduce(Extent.__or__, map(extent_of, value.values)) if len(value.values) else Extent()
    if isinstance(value, Domain):
        return Extent().within(-value.max_norm().max(), value.max_norm().max())
    return (
        Extent().within(float(np.min(value)), float(np.max(value)))
        if isinstance(value, np.ndarray | int)
        else Extent()
    )


def has_arithmetic(parts: Iterable[Expr]) -> bool:
    return any(isinstance(part, e.Apply) and part.op in e.OBJECT_OPS for part in parts)


def _losses_in(value: object) -> Iterator[FloatLoss]:
    """Of an unknown as a batch holds it, which may be in rows or be part of an operator."""
    if isinstance(value, Loss) and value.terms:
        yield value
    for entry in value if isinstance(value, list | tuple) else ():
        yield from _losses_in(entry)


class Extents:
    """The extents of expressions on one case, given those of the variables around them."""

    def __init__(self, evaluator: FloatEvaluator, combines: bool) -> None:
        """With `combines`, the claim has arithmetic on functions, which a variable may then hold."""
        self._evaluator, self._combines = evaluator, combines
        pairs = evaluator.pairs
        self._is_one_dataset = pairs is not None and bool(np.all(pairs.removed == pairs.added))
        self._runs: dict[e.Recurrence, ExtentsByName] = {}
        self._known: dict[tuple[Expr, frozenset[tuple[tuple[int, str], Extent]]], Extent] = {}

    def of(self, expr: Expr, bound: ExtentsByName) -> Extent:
        key = (expr, frozenset(bound.items() if expr.depth else ()))
        if key not in self._known:
            is_fixed = not (expr.random or expr.depth)
            self._known[key] = (
                extent_of(self._evaluator.value(expr)) if is_fixed else self._derive(expr, bound)
            )
        return self._known[key]

    def _derive(self, expr: Expr, bound: ExtentsByName) -> Extent:
        if expr.type is e.Basic.TRUTH:
            return _TRUTH
        match expr:
            case e.Apply() | e.Coordinatewise():
                return self._applied(expr, [self.of(operand, bound) for operand in expr.operands])
            case e.Variable():
                return bound[expr.level, expr.name]
            case e.Normal():
                return Extent(degree=1, noisy=True)
            case e.Bernoulli():
                return _TRUTH
            case e.Copies():
                return self.of(expr.values, bound)
            case e.Choice() if expr.chances.random or expr.chances.depth:
                return Extent(0)
            case e.Choice():
                return Extent(0, len(cast("Entries[object]", self._evaluator.value(expr.chances)).values) - 1)
            case e.Turn() | e.Uniform() | e.Counts():
                return Extent(0)
            case e.If():
                return self.of(expr.if_true, bound) | self.of(expr.if_false, bound)
            case e.Listed():
                return reduce(Extent.__or__, (self.of(entry, bound) for entry in expr.entries))
            case e.Loop():
                return self.of(expr.body, {**bound, (expr.level, expr.name): self.of(expr.over, bound)})
            case e.Reduce():
                return self._reduced(expr, bound)
            case e.Trajectory():
                return self._run(expr.run)[1, expr.name]
            case e.Prox():
                point, step = self.of(expr.point, bound), self.of(expr.step, bound)
                free = Extent(degree=point.degree + step.degree, noisy=point.noisy or step.noisy)
                reach = self.of(expr.within, bound).high if expr.within else INF
                return replace(free, degree=0).within(-reach, reach) if reach < INF else free
            case e.Release() | e.Measure() | e.External() if any(
                self.of(arg, bound).noisy for arg in expr.args
            ):
                return Extent(degree=INF, noisy=True)
        return Extent()

    def _reduced(self, expr: e.Reduce, bound: ExtentsByName) -> Extent:
        entry = self.of(expr.sequence, bound)
        if expr.how == "prod":
            return entry.power(Extent(0))
        if isinstance(expr.sequence, e.Listed) and expr.how in ("min", "max"):
            each, pick = (
                [self.of(one, bound) for one in expr.sequence.entries],
                min if expr.how == "min" else max,
            )
            return entry.within(pick(one.low for one in each), pick(one.high for one in each))
        return entry.summed() if expr.how == "sum" else entry

    def _applied(self, expr: e.Apply | e.Coordinatewise, operands: list[Extent]) -> Extent:
        first, last = operands[0], operands[-1]
        match expr.op:
            case Op.SUBTRACT | Op.VECTOR_SUBTRACT if self._is_one_dataset and _mirror(*expr.operands):
                return Extent(0, 0)
            case Op.ADD | Op.VECTOR_ADD:
                return first + last
            case Op.SUBTRACT | Op.VECTOR_SUBTRACT:
                return first + -last
            case Op.MULTIPLY | Op.SCALE | Op.DOT:
                product = abs(first * last) if expr.operands[0] is expr.operands[1] else first * last
                return product.summed() if expr.op is Op.DOT else product
            case Op.DIVIDE | Op.VECTOR_DIVIDE:
                return (
                    replace(last, degree=0).within(-INF, INF)
                    if _is_a_direction(*expr.operands)
                    else first * last.inverse()
                )
            case Op.POWER | Op.SQRT:
                return first.power(last) if expr.op is Op.POWER else abs(first).power(Extent(0.5, 0.5))
            case Op.EXP:
                return first.exp()
            case Op.LOG | Op.LOG1P:
                return (first if expr.op is Op.LOG else first + Extent(1, 1)).log()
            case Op.ABS | Op.NORM:
                size = abs(first)
                coordinates = self._evaluator.batch.values["d"] if expr.op is Op.NORM else 1
                return size.within(size.low, size.high * math.sqrt(coordinates))
            case Op.SIGN | Op.PHI:
                return first.within(-1 if expr.op is Op.SIGN else 0, 1)
            case Op.FLOOR:
                return first.within(*np.floor([first.low, first.high]).tolist())
            case Op.CLIP | Op.PROJECT:
                return replace(first | last, degree=min(first.degree, last.degree)).within(
                    -last.high, last.high
                )
            case op if op in e.OBJECT_OPS or (op in (Op.VALUE, Op.GRADIENT) and self._may_be_combined(expr)):
                joined = reduce(Extent.__or__, operands)
                degree = max(2 * joined.degree, 0 if self._losses[1] else joined.exp().degree)
                return Extent(degree=degree, noisy=joined.noisy)
            case Op.VALUE | Op.GRADIENT:
                values, is_quadratic = self._losses
                grown = last * last if expr.op is Op.VALUE else last
                grown = replace(grown, degree=grown.degree if is_quadratic else last.exp().degree)
                return (
                    grown.within(values.low, values.high) if expr.op is Op.VALUE else grown.within(-INF, INF)
                )
            case Op.COMB | Op.FACTORIAL if (first | last).noisy:
                return Extent(0, INF, INF, noisy=True)
            case Op.FILL | Op.COORDINATES | Op.POINT | Op.INDEX | Op.SLICE:
                return first
            case Op.RANGE:
                return first | operands[1]
        return Extent(0 if expr.op is Op.LENGTH else -INF)

    def _may_be_combined(self, expr: e.Apply | e.Coordinatewise) -> bool:
        return has_arithmetic(expr.parts()) or (self._combines and expr.operands[0].depth > 0)

    @cached_property
    def _losses(self) -> tuple[Extent, bool]:
        """The values of the case's losses, and whether they all grow at most as a quadratic."""
        losses, extents = [*_losses_in([*self._evaluator.batch.values.values()])], []
        for loss in losses:
            low, high = np.sum([term.value_range(None) for term in loss.terms], axis=0) + loss.offset
            extents.append(Extent().within(low.item(), INF if loss.has_ridge else high.item()))
        return reduce(Extent.__or__, extents or [Extent()]), all(
            term.kind != "exp" for loss in losses for term in loss.terms
        )

    def _run(self, run: e.Recurrence) -> ExtentsByName:
        """Extents that hold after any number of updates. What keeps growing is taken to have no end."""
        if run not in self._runs:
            state = self._assigned(run.init, {})
            for done in range(3 * _PASSES):
                after = self._assigned(
                    run.step, {**state, (1, "t"): Extent(0), (1, "path"): state.get((1, "w"), Extent())}
                )
                before, state = (
                    state,
                    {key: _widened(old, old | after[key], done) for key, old in state.items()},
                )
                if state == before:
                    break
            self._runs[run] = state
        return self._runs[run]

    def _assigned(self, lines: tuple[e.Assignment, ...], bound: ExtentsByName) -> ExtentsByName:
        for name, line in lines:
            bound = {**bound, (1, name): self.of(line, bound)}
        return bound


def _widened(old: Extent, new: Extent, passes: int) -> Extent:
    if passes < 2:
        return new
    low = new.low if new.low == old.low else new.summed().low
    is_growing = new.degree > old.degree and passes > _PASSES
    degree = max(new.degree, _EXPONENTIAL * is_growing)
    return Extent(low, new.high if new.high == old.high else INF, degree, new.noisy)


def _mirror(first: Expr, second: Expr) -> bool:
    """Whether they differ only in which dataset of a pair they read."""

    @cache
    def alike(left: object, right: object) -> bool:
        if left is right or type(left) is not type(right):
            return left is right
        if isinstance(left, tuple) and isinstance(right, tuple):
            return len(left) == len(right) and all(map(alike, left, right))
        if not is_dataclass(left):
            return left == right
        names = [each.name for each in fields(left) if each.name != "second"]
        return all(alike(getattr(left, name), getattr(right, name)) for name in names)

    return alike(first, second)


def _is_a_direction(numerator: Expr, denominator: Expr) -> bool:
    """x / norm(x) has no pole, also with a factor that is not random."""
    if not (isinstance(denominator, e.Apply) and denominator.op in (Op.NORM, Op.ABS)):
        return False
    is_scaled = isinstance(numerator, e.Apply) and numerator.op in (Op.SCALE, Op.MULTIPLY)
    factors = [each for each in cast(e.Apply, numerator).operands if each.random] if is_scaled else []
    return denominator.operands[0] is numerator or factors == [denominator.operands[0]]
