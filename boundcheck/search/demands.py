"""Assumptions about points that a set or an operator can be made to meet, since chance never meets them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from boundcheck.kernel import sorts
from boundcheck.kernel.expressions import Apply, Basic, Expr, Logic, Loop, Op, Reduce, SequenceOf, Unknown
from boundcheck.kernel.problem import Problem
from boundcheck.search.formulas import constant, operands


@dataclass(frozen=True)
class Demand:
    """A set holds the points, an operator has the values at the points, or a point is the value."""

    name: str
    how: Literal["holds", "maps", "is"]
    parts: tuple[Expr, ...]
    """The points and then the values, as far as it has them. Each is a point, or a sequence of points."""


def _conditions(condition: Expr, loop: Loop | None = None) -> Iterator[tuple[Expr, Loop | None]]:
    match condition:
        case Logic(how="and"):
            for part in condition.conditions:
                yield from _conditions(part, loop)
        case Reduce(how="all", sequence=Loop(test=None, flatten=False) as inner) if loop is None:
            yield from _conditions(inner.body, inner)
        case _ if not condition.random:
            yield condition, loop


def _isolated(own: Expr, other: Expr) -> Iterator[tuple[Expr, Expr]]:
    """Each term of `own`, with what it must be for `own` to equal `other`."""

    def point(op: Op, *parts: Expr) -> Expr:
        return Apply(Basic.POINT, op, parts)

    yield own, other
    match own:
        case Apply(op=Op.VECTOR_ADD, operands=(left, right)):
            yield from _isolated(left, point(Op.VECTOR_SUBTRACT, other, right))
            yield from _isolated(right, point(Op.VECTOR_SUBTRACT, other, left))
        case Apply(op=Op.VECTOR_SUBTRACT, operands=(left, right)):
            yield from _isolated(left, point(Op.VECTOR_ADD, other, right))
            yield from _isolated(right, point(Op.VECTOR_SUBTRACT, left, other))
        case Apply(op=Op.SCALE, operands=(inner, factor)) if constant(factor):
            yield from _isolated(inner, point(Op.VECTOR_DIVIDE, other, factor))
        case Apply(op=Op.VECTOR_DIVIDE, operands=(inner, divisor)):
            yield from _isolated(inner, point(Op.SCALE, other, divisor))


def _for_each(loop: Loop | None, *parts: Expr) -> tuple[Expr, ...]:
    if loop is None:
        return parts
    return tuple(replace(loop, type=SequenceOf(Basic.POINT), body=each, one_by_one=True) for each in parts)


def _of_an_equation(left: Expr, right: Expr, loop: Loop | None, settled: set[str]) -> Demand | None:
    """A point gives way sooner than an operator, which may not stay in its class."""
    terms = [*_isolated(left, right), *_isolated(right, left)]
    for term, value in terms:
        if not loop and isinstance(term, Unknown) and term.name not in settled | value.reads:
            return Demand(term.name, "is", (value,))
    for term, value in terms:
        if (call := operands(term, Op.OPERATOR_VALUE)) and isinstance(call[0], Unknown):
            return Demand(call[0].name, "maps", _for_each(loop, call[1], value))
    return None


def seldom_met(demands: Sequence[Demand]) -> list[str]:
    """The operators of which more is demanded than the one value that an offset gives."""
    found, seen = dict[str, None](), set[str]()
    for name, parts in ((each.name, each.parts) for each in demands if each.how == "maps"):
        if name in seen or any(name in part.reads or part.type is not Basic.POINT for part in parts):
            found[name] = None
        seen.add(name)
    return [*found]


def demands_of(problem: Problem, fixed: set[str]) -> list[Demand]:
    """The `fixed` unknowns are already solved for."""
    objects = {
        name
        for name, sort in problem.unknowns.items()
        if isinstance(sorts.entry_of(sort), sorts.Operator | sorts.ClosedSet)
    }
    found, settled = list[Demand](), set(fixed)
    for condition, loop in (each for whole in problem.assumptions for each in _conditions(whole.condition)):
        if (sides := operands(condition, Op.SAME_POINT)) and condition.reads & objects:
            found += filter(None, [_of_an_equation(sides[0], sides[1], loop, settled)])
            settled |= condition.reads
        elif (inside := operands(condition, Op.CONTAINS)) and isinstance(inside[0], Unknown):
            name, (points,) = inside[0].name, _for_each(loop, inside[1])
            # A hull takes in the declared points as it is decoded.
            is_declared = isinstance(inside[1], Unknown) or (
                loop and isinstance(loop.over, Unknown) and not inside[1].args
            )
            if name in objects and not is_declared and name not in points.reads:
                found.append(Demand(name, "holds", (points,)))
                settled |= points.reads
    return found
