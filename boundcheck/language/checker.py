"""What each rule of the grammar uses to check its parts and to make typed nodes."""

import ast
from abc import ABC, abstractmethod
from collections.abc import Callable
from fractions import Fraction

from boundcheck.kernel import reals
from boundcheck.language.fields import Spec
from boundcheck.language.nodes import NUMBERS, NUMBERS_AND_POINTS, Element, Graph, Node, Row, Type, as_element
from boundcheck.language.random_variables import KnownLaw
from boundcheck.language.scope import Scope
from boundcheck.language.syntax import ParsedFormula

_FOLDS: dict[str, Callable[[reals.Real, reals.Real], reals.Real]] = {
    "+": lambda left, right: left + right,
    "-": lambda left, right: left - right,
    "*": lambda left, right: left * right,
    "/": reals.divide,
    "^": reals.power,
}
_REMEDIES = {
    Type.POINT: "Take its norm(...), a dot(...) or a coordinate x[0].",
    Type.SEQUENCE: "Take an entry x[t], or reduce it, as in max(eta) or sum(e^2 for e in eta). "
    "To go entry by entry, write [a + b for a, b in zip(p, q)].",
    Type.LOSS: "Apply it to a point, as in f(w).",
    Type.MECHANISM: "Measure it, as in dp_epsilon(m, delta).",
    Type.SET: "Use diameter(W), radius(W) or max_norm(W).",
    Type.OPERATOR: "Apply it to a point, as in A(w).",
}
RANDOM_SET = "Choose among the results, as in [project(w, onto=C) for C in Cs][i]."


def _declares_a_point_of_coins(spec: Spec) -> bool:
    laws = (each.law.tree for each in spec.random.values() if isinstance(each, KnownLaw))
    return any(isinstance(law, ast.Call) and ast.unparse(law.func) == "bernoulli" for law in laws)


class Checker(ABC):
    """Subclasses give the grammar and the meaning of the predefined names."""

    def __init__(self, spec: Spec) -> None:
        self.spec = spec
        self.graph = Graph()
        self.loose_chance: list[tuple[ParsedFormula, ast.expr]] = []
        """Where the current formula reads something random outside any E."""
        self.draw_sites = 0
        self.has_arithmetic = False
        """Whether a function has been made that is none of the case's own."""
        self.turns: dict[Node, float] = {}
        """For each loop, the turns that it is known to take, with those of the loops inside it."""

    @abstractmethod
    def predefined(self, name: str, tree: ast.expr, scope: Scope) -> Node: ...

    @abstractmethod
    def defines(self, name: str, scope: Scope) -> bool: ...

    @abstractmethod
    def check(self, tree: ast.expr, scope: Scope) -> Node: ...

    def expect(self, tree: ast.expr, scope: Scope, *types: Type) -> Node:
        node = self.check(tree, scope)
        if node.type is Type.SET and node.random:
            raise scope.error(tree, "a set may not be random", RANDOM_SET)
        if node.type not in types:
            remedy = _REMEDIES.get(
                node.type, "Use a comparison such as x > 0." if types == (Type.TRUTH,) else ""
            )
            if node.type is Type.POINT and _declares_a_point_of_coins(self.spec):
                remedy += " bernoulli(q) is a point of coins: for a single one, write coin(q)."
            if types in ((Type.POINT,), (Type.POINT, Type.SEQUENCE)) and node.type in NUMBERS:
                remedy = (
                    'For the size of a number write abs(x). A point is zero, w, or a "point" under [vars].'
                )
            raise scope.error(
                tree, f"this is {node.type.value}, where {types[0].value} is needed", remedy or "Replace it."
            )
        return node

    def condition(self, tree: ast.expr, scope: Scope) -> Node:
        return self.expect(tree, scope, Type.TRUTH)

    def sequence(self, tree: ast.expr, scope: Scope) -> Node:
        return self.entries(self.expect(tree, scope, Type.SEQUENCE, Type.POINT))

    def entries(self, node: Node) -> Node:
        """A point's are its coordinates."""
        if node.type is Type.POINT:
            return self.graph.node("coordinates", Type.SEQUENCE, node, element=Type.NUMBER)
        return node

    def alike(self, trees: list[ast.expr], scope: Scope, *types: Type) -> list[Node]:
        return self.unified([self.expect(tree, scope, *types) for tree in trees], trees[0], scope)

    def unified(self, nodes: list[Node], tree: ast.expr, scope: Scope) -> list[Node]:
        """Values of one type, a number widening to a point."""
        found = {node.type for node in nodes}
        if Type.LOSS in found and len(found) > 1:
            raise scope.error(tree, "a loss stands beside something else", "Apply it to a point: f(w).")
        if Type.MECHANISM in found and len(found) > 1:
            raise scope.error(tree, "a mechanism stands beside something else", _REMEDIES[Type.MECHANISM])
        if (widest := wider([as_element(node) for node in nodes])) is None:
            raise scope.error(tree, "these values are of different kinds", "Make them all of one kind.")
        return [self.widen(node, widest) for node in nodes]

    def widen(self, node: Node, element: Element) -> Node:
        return node if as_element(node) == element else self.graph.entry("widen", element, node)

    def truth(self, value: bool) -> Node:
        return self.graph.node("number", Type.TRUTH, value=Fraction(value))

    def number(self, value: Fraction | int) -> Node:
        return self.graph.node("number", Type.NUMBER, value=Fraction(value), constant=reals.rational(value))

    def arithmetic(self, op: str, left: Node, right: Node) -> Node:
        constant = None
        if op in _FOLDS and left.constant is not None and right.constant is not None:
            constant = reals.settle(_FOLDS[op](left.constant, right.constant))
        type_ = Type.POINT if Type.POINT in (left.type, right.type) else Type.NUMBER
        return self.graph.node(op, type_, left, right, constant=constant)

    def compare(self, symbol: str, left: Node, right: Node) -> Node:
        """The result has the smaller side first."""
        if symbol == "!=":
            return self.graph.node("not", Type.TRUTH, self.compare("==", left, right))
        if symbol.startswith(">"):
            symbol, left, right = symbol.replace(">", "<"), right, left
        return self.graph.node(symbol, Type.TRUTH, left, right)


def wider(elements: list[Element]) -> Element | None:
    """The type that values of all these types can take, if there is one."""
    rows = [each.element for each in elements if isinstance(each, Row)]
    if rows:
        inner = wider(rows) if len(rows) == len(elements) else None
        return inner and Row(inner)
    if len(set(elements)) == 1:
        return elements[0]
    if not set(elements) <= set(NUMBERS_AND_POINTS):
        return None
    return Type.POINT if Type.POINT in elements else Type.NUMBER
