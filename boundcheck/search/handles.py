"""Assumptions turned into ranges.

Worst cases lie on the edge of the assumptions, where filtering never lands. So an assumption is solved for
one of its variables, and the search clamps that variable to the bound. This only steers: every assumption
is still tested, so a bound that is wrong for some case costs that case and nothing else.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import Literal

from flint import fmpq

from boundcheck.kernel import reals
from boundcheck.language.fields import Spec
from boundcheck.language.nodes import DATASET, EXTERNAL, NOISE, PRIVACY, RUN, Graph, Node, Type
from boundcheck.language.program import Program

Side = Literal["at most", "at least", "exactly"]
_OPPOSITE: dict[Side, Side] = {"at most": "at least", "at least": "at most", "exactly": "exactly"}
_INVERSES = {"log": "exp", "exp": "log"}


@dataclass(frozen=True)
class Handle:
    name: str
    how: Literal["entries", "sum", "mean", "norm", "abs"]
    """What is bounded: the number or each entry, or a measure of them."""
    side: Side
    bound: Node
    """A number, or a sequence with a bound for each entry."""
    strict: bool
    entry: int | None = None


def comparisons(node: Node) -> Iterator[tuple[Node, Node | None]]:
    """The comparisons that a condition demands, each with the loop that it is in."""
    if node.op == "and":
        for part in node.args:
            yield from comparisons(part)
    elif node.op in ("<", "<=", "=="):
        yield node, None
    elif (
        node.op == "reduce"
        and node.value == "all"
        and node.args[0].op == "for"
        and len(node.args[0].args) == 2
    ):
        loop = node.args[0]
        yield from ((part, loop) for part, inner in comparisons(loop.args[1]) if inner is None)


def constant_bounds(program: Program, name: str) -> Iterator[tuple[Side, Fraction, bool]]:
    """What the assumptions say of a size or a class constant in plain numbers, and whether strictly."""
    for condition in program.conditions:
        for comparison, loop in comparisons(condition.node):
            for own, other, side in _readings(comparison):
                if not loop and own.op == "name" and own.value == name and isinstance(other.constant, fmpq):
                    yield side, reals.fraction(other.constant), comparison.op == "<"


def _readings(comparison: Node) -> list[tuple[Node, Node, Side]]:
    left, right = comparison.args
    if comparison.op == "==":
        return [(left, right, "exactly"), (right, left, "exactly")]
    return [(left, right, "at most"), (right, left, "at least")]


def find_handles(spec: Spec, program: Program) -> list[Handle]:
    names = [
        *spec.variables,
        *(["eta"] if program.step_size is None else []),
        *(["b0"] * ("b0" in program.reads)),
    ]
    names += ["n"] * (spec.setting in ("dataset", "neighbors"))
    chosen: list[Handle] = []
    earlier: set[str] = set()
    for condition in program.conditions:
        for comparison, loop in comparisons(condition.node):
            options = [
                handle
                for own, other, side in _readings(comparison)
                for name in names
                if (handle := _Solver(name, comparison.op == "<", loop).solve(own, other, side))
                and not (name == "n" and handle.bound.reads & {DATASET, RUN})
            ]
            # Moving a variable that an earlier assumption reads could undo that assumption.
            disturbing = earlier - {handle.name for handle in chosen if handle.bound.constant is not None}
            options.sort(
                key=lambda handle: (handle.name in disturbing, _is_whole(spec, handle), handle.bound.height)
            )
            chosen += options[:1]
            earlier |= comparison.reads
    return chosen


def _is_whole(spec: Spec, handle: Handle) -> bool:
    bounds = spec.variables.get(handle.name)
    return bounds.integer if bounds else handle.name == "n"


@dataclass
class _Solver:
    name: str
    strict: bool
    loop: Node | None

    def __post_init__(self) -> None:
        self._graph = Graph()

    def _reads(self, node: Node) -> bool:
        loops_over_it = (
            self.loop is not None and self.name in self.loop.args[0].reads and self.loop.args[0].op == "name"
        )
        return self.name in node.reads or (loops_over_it and bool(node.levels))

    def _op(self, op: str, *args: Node, value: str | None = None) -> Node:
        return self._graph.node(op, Type.NUMBER, *args, value=value)

    def _number(self, value: Fraction) -> Node:
        return self._graph.node("number", Type.NUMBER, value=value, constant=reals.rational(value))

    def solve(self, own: Node, bound: Node, side: Side) -> Handle | None:
        """Peel operations off `own` until the variable stands alone. Factors are taken to be positive."""
        if not self._reads(own) or self._reads(bound) or bound.reads & {NOISE, PRIVACY, EXTERNAL}:
            return None
        if own.op in ("+", "-", "*", "/", "^") and own.type is Type.NUMBER:
            return self._peel_arithmetic(own, bound, side)
        if own.op == "function" and own.value in _INVERSES:
            return self.solve(own.args[0], self._op("function", bound, value=_INVERSES[own.value]), side)
        if own.op == "function" and own.value == "dot" and own.args[0] is own.args[1]:
            length = self._op("function", own.args[0], value="norm")
            return self.solve(length, self._op("function", bound, value="sqrt"), side)
        if own.op == "function" and own.value == "sqrt":
            return self.solve(own.args[0], self._op("*", bound, bound), side)
        return self._alone(own, bound, side)

    def _peel_arithmetic(self, own: Node, bound: Node, side: Side) -> Handle | None:
        left, right = own.args
        if self._reads(left) and self._reads(right):
            return None
        inner, other = (left, right) if self._reads(left) else (right, left)
        if own.op in "*/^" and other.constant is not None and reals.to_float(other.constant) < 0:
            side = _OPPOSITE[side]
        if inner is right and own.op in "-/":
            return self.solve(inner, self._op(own.op, other, bound), _OPPOSITE[side])
        if own.op == "^":
            root = self._op("/", self._number(Fraction(1)), other)
            if (
                isinstance(other.constant, fmpq)
                and other.constant.q == 1
                and other.constant.p % 2 == 0
                and inner.op == "name"
            ):
                # An even power bounds the size, and leaves the sign free.
                inner = self._op("function", inner, value="abs")
                return self.solve(inner, self._op("^", bound, root), side)
            return self.solve(inner, self._op("^", bound, root), side) if inner is left else None
        return self.solve(
            inner, self._op({"+": "-", "-": "+", "*": "/", "/": "*"}[own.op], bound, other), side
        )

    def _alone(self, own: Node, bound: Node, side: Side) -> Handle | None:
        if self.loop is not None and own.levels:
            return self._in_loop(own, bound, side)
        if bound.levels or bound.type is Type.POINT:
            return None
        if own.op == "name" and own.type is Type.NUMBER:
            return Handle(self.name, "entries", side, bound, self.strict)
        if not own.args or own.args[0].op != "name" or own.args[0].value != self.name:
            return None
        if own.op == "index" and isinstance(own.args[1].constant, fmpq):
            return Handle(self.name, "entries", side, bound, self.strict, int(own.args[1].constant))
        if own.op == "reduce" and (own.value, side) in (("max", "at most"), ("min", "at least")):
            return Handle(self.name, "entries", side, bound, self.strict)
        if own.op in ("reduce", "function") and own.value in ("sum", "mean", "norm", "abs"):
            return Handle(self.name, own.value, side, bound, self.strict)
        return None

    def _in_loop(self, own: Node, bound: Node, side: Side) -> Handle | None:
        assert self.loop is not None
        over = self.loop.args[0]
        by_index = own.op == "index" and own.args[0].op == "name" and own.args[1].op == "variable"
        from_start = over.op == "range" and [over.args[0].constant, over.args[2].constant] == [0, 1]
        if not ((by_index and from_start) or (own.op == "variable" and over.op == "name")):
            return None
        if bound.levels:
            level = self.loop.value[0]
            bound = self._graph.node("for", Type.SEQUENCE, over, bound, value=self.loop.value, binds=level)
        return Handle(self.name, "entries", side, bound, self.strict)
