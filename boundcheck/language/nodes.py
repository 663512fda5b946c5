"""A checked formula: a graph of typed nodes in which equal parts are one node."""

from dataclasses import dataclass
from enum import Enum
from typing import Any, TypeAlias

from boundcheck.kernel.reals import Real


class Type(Enum):
    NUMBER = "a number"
    TRUTH = "a condition"
    POINT = "a point"
    LOSS = "a loss"
    OPERATOR = "an operator"
    SET = "a set"
    TEXT = "a word in quotes"
    MECHANISM = "a mechanism"
    SEQUENCE = "a sequence"


@dataclass(frozen=True)
class Row:
    """The type of an entry that is itself a sequence."""

    element: "Element"


Element: TypeAlias = Type | Row
NUMBERS = (Type.NUMBER, Type.TRUTH)
NUMBERS_AND_POINTS = (*NUMBERS, Type.POINT)
ELEMENTS = (*NUMBERS_AND_POINTS, Type.LOSS, Type.OPERATOR)


@dataclass(frozen=True, eq=False)
class Node:
    op: str
    args: tuple["Node", ...]
    value: Any
    """What the op needs beside its arguments: a name, a number, a function, a level."""
    type: Type
    element: Element | None
    """The type of a sequence's entries."""
    random: bool
    levels: frozenset[int]
    """The enclosing loops, or table, whose variables it reads. The outermost is level 1."""
    chance_levels: frozenset[int]
    """Those of `levels` where the variable belongs to one outcome of the run."""
    depth: int
    """The innermost of `levels`, or 0. Its value is kept for as long as that level's variables stand."""
    reads: frozenset[str]
    """The names that it depends on, and the features below that it uses."""
    constant: Real | None
    height: int

    def parts(self) -> list["Node"]:
        """This node and all beneath it, each once."""
        found, pending = {self: None}, [self]
        while pending:
            for arg in pending.pop().args:
                if arg not in found:
                    found[arg] = None
                    pending.append(arg)
        return list(found)


def as_element(node: Node) -> Element:
    return node.type if node.element is None else Row(node.element)


def innermost(element: Element) -> Type:
    return innermost(element.element) if isinstance(element, Row) else element


# These cannot clash with a name.
PAIRS, PRIVACY, RUN, DATASET = "<pairs>", "<privacy>", "<run>", "<dataset>"
PICKS, RAGGED = "<picks>", "<ragged>"
"""These mark draw(S), and a variable whose length, or that of one of its rows, may be random."""


class Graph:
    """Makes nodes, and hands back the earlier one where two are equal."""

    def __init__(self) -> None:
        self._nodes: dict[tuple[Any, ...], Node] = {}

    def entry(self, op: str, element: Element, *args: Node, **fields: Any) -> Node:
        """A node of this type, which may be that of a sequence."""
        if isinstance(element, Row):
            return self.node(op, Type.SEQUENCE, *args, element=element.element, **fields)
        return self.node(op, element, *args, **fields)

    def with_arguments(self, node: Node, *args: Node) -> Node:
        """Of a node that is neither a variable nor a draw."""
        binds = node.value[0] if node.op == "for" else None
        fields = {"value": node.value, "element": node.element, "random": node.random, "reads": node.reads}
        return self.node(node.op, node.type, *args, binds=binds, **fields)

    def node(
        self,
        op: str,
        type_: Type,
        *args: Node,
        value: Any = None,
        element: Element | None = None,
        random: bool | None = None,
        reads: frozenset[str] = frozenset(),
        level: int | None = None,
        binds: int | None = None,
        by_chance: bool = False,
        constant: Real | None = None,
    ) -> Node:
        """`level` is that of a variable that the node reads itself, and `binds` that of its own loop."""
        if random is None:
            random = any(arg.random for arg in args)
        key = (op, args, value, type_, element, random, reads, level, by_chance)
        if key not in self._nodes:
            own = frozenset(() if level is None else (level,))
            levels = own.union(*(arg.levels for arg in args)) - {binds}
            chance_levels = (own if by_chance else frozenset()).union(*(arg.chance_levels for arg in args))
            self._nodes[key] = Node(
                op,
                args,
                value,
                type_,
                element,
                random,
                levels,
                chance_levels - {binds},
                max(levels, default=0),
                reads.union(*(arg.reads for arg in args)),
                constant,
                1 + max((arg.height for arg in args), default=0),
            )
        return self._nodes[key]
