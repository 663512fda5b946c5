"""Assumptions solved for one of their unknowns.

Worst cases lie on the edge of the assumptions, where filtering never lands. So the search moves an unknown
onto the bound that an assumption gives it. This only steers: every assumption is still tested, so a bound
that is wrong for some case costs that case and nothing else.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Literal

from boundcheck.kernel.expressions import (
    Apply,
    Basic,
    Expectation,
    Expr,
    External,
    Loop,
    Measure,
    Normal,
    Op,
    OverPairs,
    Reduce,
    SequenceOf,
    Turn,
    Unknown,
    Variable,
    Worst,
)
from boundcheck.kernel.problem import Problem
from boundcheck.kernel.sorts import Range
from boundcheck.search.formulas import apply, comparisons, constant, number, operands

BoundSide = Literal["at most", "at least", "exactly"]
_OPPOSITE: dict[BoundSide, BoundSide] = {"at most": "at least", "at least": "at most", "exactly": "exactly"}
_INVERSES = {Op.LOG: Op.EXP, Op.EXP: Op.LOG}
_UNDOING = {Op.ADD: Op.SUBTRACT, Op.SUBTRACT: Op.ADD, Op.MULTIPLY: Op.DIVIDE, Op.DIVIDE: Op.MULTIPLY}
_UNAFFORDABLE = {Normal, Measure, External}


@dataclass(frozen=True)
class SolvedBound:
    name: str
    how: Literal["entries", "sum", "mean", "norm", "abs", "zero"]
    """What is bounded: the number or each entry, or a measure of them. With `zero`, the equation cannot be
    rearranged, and `bound` is the difference of its sides."""
    side: BoundSide
    bound: Expr
    """A number, or a sequence with one for each entry."""
    strict: bool = False
    entry: int | None = None

    @property
    def is_dear_to_enumerate(self) -> bool:
        return bool(self.bound.forms & {Expectation, Worst, OverPairs})


def _constant_bounds(problem: Problem, name: str) -> Iterator[tuple[BoundSide, Fraction, bool]]:
    """What the assumptions say of an unknown in plain numbers, and whether strictly."""
    for assumption in problem.assumptions:
        for comparison, loop in comparisons(assumption.condition):
            for own, other, side in _readings(comparison):
                if not loop and _is_named(own, name) and (value := constant(other)) is not None:
                    yield side, value, comparison.op is Op.LESS


def narrowed(
    problem: Problem, name: str, bounds: Range | None, whole: bool = False
) -> tuple[Fraction, Fraction | None]:
    """The range of a size or a class constant, less what the assumptions rule out."""
    low, high = listed = (bounds.low, bounds.high) if bounds else (Fraction(whole), None)
    for side, value, strict in _constant_bounds(problem, name):
        margin = strict * (Fraction(value.denominator == 1, 2) if whole else abs(value) / 1024)
        if side != "at most":
            low = max(low, value + margin)
        if side != "at least":
            high = value - margin if high is None else min(high, value - margin)
    # If no case meets the assumptions, the search will find that out and say so.
    return listed if high is not None and (high < low or high <= 0) else (low, high)


def _is_named(expr: Expr, name: str) -> bool:
    """A point's coordinates stand for the point."""
    (expr,) = operands(expr, Op.COORDINATES) or (expr,)
    return isinstance(expr, Unknown) and expr.name == name


def _readings(comparison: Apply) -> list[tuple[Expr, Expr, BoundSide]]:
    left, right = comparison.operands
    if comparison.op is Op.EQUAL:
        return [(left, right, "exactly"), (right, left, "exactly")]
    return [(left, right, "at most"), (right, left, "at least")]


def solved_bounds(
    problem: Problem, is_whole: Mapping[str, bool], accepts: Callable[[SolvedBound], bool]
) -> list[SolvedBound]:
    """At most one for each comparison. `is_whole` has the unknowns that can be moved."""
    chosen: list[SolvedBound] = []
    earlier: set[str] = set()
    for assumption in problem.assumptions:
        for comparison, loop in comparisons(assumption.condition):
            solvers = [_Solver(name, comparison.op is Op.LESS, loop) for name in is_whole]
            options = [
                solved
                for own, other, side in _readings(comparison)
                for solver in solvers
                if (solved := solver.solve(own, other, side))
            ]
            if comparison.op is Op.EQUAL:
                options += [
                    each
                    for solver in solvers
                    if not is_whole[solver.name]
                    for each in solver.zero(comparison)
                ]
            # Moving an unknown that an earlier assumption reads could undo that assumption.
            disturbing = earlier - {each.name for each in chosen if not each.bound.reads}
            solved_for = {each.name for each in chosen if each.side == "exactly" and each.entry is None}
            options.sort(
                key=lambda each: (
                    each.name in solved_for,
                    # Rounding to a whole number breaks an equation.
                    is_whole[each.name] and each.side == "exactly",
                    each.name in disturbing,
                    is_whole[each.name],
                    each.how == "zero",
                    _height(each.bound),
                )
            )
            chosen += [*filter(accepts, options)][:1]
            earlier |= comparison.reads
    return chosen


def _height(expr: Expr) -> int:
    layer, height = {expr}, 0
    while layer := {arg for part in layer for arg in part.args}:
        height += 1
    return height


@dataclass(frozen=True)
class _Solver:
    name: str
    strict: bool
    loop: Loop | None

    def _reads(self, expr: Expr) -> bool:
        loops_over_it = self.loop is not None and _is_named(self.loop.over, self.name)
        return self.name in expr.reads or (loops_over_it and bool(expr.levels))

    def zero(self, equation: Apply) -> Iterator[SolvedBound]:
        gap = apply(Op.SUBTRACT, *equation.operands)
        if not self._reads(gap) or gap.forms & _UNAFFORDABLE:
            return
        if gap.levels:
            if any(self._is_entry(part) for part in gap.parts()):
                yield SolvedBound(self.name, "zero", "exactly", self._for_each(gap))
            return
        entries = [self._entry(part) for part in gap.parts()]
        is_number = any(_is_named(part, self.name) and part.type is Basic.NUMBER for part in gap.parts())
        entry = None if is_number else next((each for each in entries if each is not None), 0)
        yield SolvedBound(self.name, "zero", "exactly", gap, entry=entry)

    def solve(self, own: Expr, bound: Expr, side: BoundSide) -> SolvedBound | None:
        """Peel operations off `own` until the unknown stands alone. Factors are taken to be positive."""
        if not self._reads(own) or self._reads(bound) or bound.forms & _UNAFFORDABLE:
            return None
        match own:
            case Apply(operands=(left, right)) if own.op in _UNDOING or own.op is Op.POWER:
                return self._peel(own.op, left, right, bound, side)
            case Apply(operands=(inner,)) if own.op in _INVERSES:
                return self.solve(inner, apply(_INVERSES[own.op], bound), side)
            case Apply(op=Op.DOT, operands=(left, right)) if left is right:
                return self.solve(apply(Op.NORM, left), apply(Op.SQRT, bound), side)
            case Apply(op=Op.SQRT, operands=(inner,)):
                return self.solve(inner, apply(Op.MULTIPLY, bound, bound), side)
        return self._alone(own, bound, side)

    def _peel(self, op: Op, left: Expr, right: Expr, bound: Expr, side: BoundSide) -> SolvedBound | None:
        if self._reads(left) and self._reads(right):
            return None
        inner, other = (left, right) if self._reads(left) else (right, left)
        value = constant(other)
        if op not in (Op.ADD, Op.SUBTRACT) and value is not None and value < 0:
            side = _OPPOSITE[side]
        if inner is right and op in (Op.SUBTRACT, Op.DIVIDE):
            return self.solve(inner, apply(op, other, bound), _OPPOSITE[side])
        if op is not Op.POWER:
            return self.solve(inner, apply(_UNDOING[op], bound, other), side)
        if inner is right:
            return None
        if value is not None and value % 2 == 0 and isinstance(inner, Unknown):
            # An even power bounds the size, and leaves the sign free.
            inner = apply(Op.ABS, inner)
        return self.solve(inner, apply(Op.POWER, bound, apply(Op.DIVIDE, number(1), other)), side)

    def _alone(self, own: Expr, bound: Expr, side: BoundSide) -> SolvedBound | None:
        solved = SolvedBound(self.name, "entries", side, bound, self.strict)
        if own.levels:
            return replace(solved, bound=self._for_each(bound)) if self._is_entry(own) else None
        if bound.levels:
            return None
        if (entry := self._entry(own)) is not None or _is_named(own, self.name):
            return replace(solved, entry=entry)
        if not _is_named(own.args[0], self.name):
            return None
        match own:
            case Reduce() if (own.how, side) in (("max", "at most"), ("min", "at least")):
                return solved
            case Reduce(how="sum" | "mean" as how):
                return replace(solved, how=how)
            case Apply(op=Op.NORM | Op.ABS):
                return replace(solved, how="norm" if own.op is Op.NORM else "abs")
        return None

    def _entry(self, expr: Expr) -> int | None:
        """The index, if this is one fixed entry of the unknown."""
        found = operands(expr, Op.INDEX)
        index = constant(found[1]) if found and _is_named(found[0], self.name) else None
        return None if index is None else int(index)

    def _is_entry(self, expr: Expr) -> bool:
        """Whether it runs through the entries of the unknown as the loop turns."""
        if self.loop is None:
            return False
        if isinstance(expr, Variable):
            return _is_named(self.loop.over, self.name)
        found, span = operands(expr, Op.INDEX), operands(self.loop.over, Op.RANGE)
        from_start = bool(span) and constant(span[0]) == 0 and constant(span[2]) == 1
        return (
            from_start
            and bool(found)
            and _is_named(found[0], self.name)
            and isinstance(found[1], Variable | Turn)
        )

    def _for_each(self, body: Expr) -> Expr:
        if self.loop is None or not body.levels:
            return body
        return replace(self.loop, type=SequenceOf(Basic.NUMBER), body=body, one_by_one=True)
