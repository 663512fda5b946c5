"""Exact identities that put a formula in a form that both backends compute better."""

from fractions import Fraction

from boundcheck.kernel import reals
from boundcheck.language.nodes import Graph, Node, Type


def _is_call(node: Node, name: str) -> bool:
    return (node.op, node.value) == ("function", name)


def better_form(graph: Graph, node: Node) -> Node:
    """The node, or another with the same value everywhere."""

    def number(value: int) -> Node:
        return graph.node("number", Type.NUMBER, value=Fraction(value), constant=reals.rational(value))

    if node.op == "^" and _is_call(node.args[0], "norm") and node.args[1].constant in (2, 4):
        # The square of a norm is rational, though the norm seldom is.
        square = graph.node("function", Type.NUMBER, *node.args[0].args * 2, value="dot")
        return square if node.args[1].constant == 2 else graph.node("^", Type.NUMBER, square, number(2))
    if node.op == "^" and node.args[0].op == "euclidean" and node.args[1].constant == 2:
        return node.args[0].args[0]
    if node.op == "-" and node.args[0].constant == 1 and _is_call(node.args[1], "Phi"):
        # A tail probability would cancel to 0.
        negated = graph.node("-", node.type, number(0), *node.args[1].args)
        return graph.node("function", node.type, negated, value="Phi")
    if _is_call(node, "log") and node.args[0].op == "+":
        for one, other in (node.args[0].args, node.args[0].args[::-1]):
            if one.constant == 1:
                return graph.node("log1p", node.type, other)
    return node
