"""Means and variances, also knowing another value, and the measures of information."""

import ast
from collections.abc import Mapping

from boundcheck.kernel.expressions import Op
from boundcheck.kernel.sorts import Distribution, entry_of
from boundcheck.language import laws, sequences
from boundcheck.language.checker import Checker
from boundcheck.language.declared import lengths_of
from boundcheck.language.nodes import ELEMENTS, NUMBERS, Node, Type, as_element, innermost
from boundcheck.language.scope import Scope


def observable(checker: Checker, tree: ast.expr, scope: Scope) -> Node:
    """A value whose outcomes can be told apart. Values of unlike types may stand in one list."""
    if isinstance(tree, ast.List | ast.Tuple) and tree.elts:
        return checker.graph.node(
            "together", Type.TEXT, *(observable(checker, each, scope) for each in tree.elts)
        )
    node = checker.check(tree, scope)
    if innermost(as_element(node)) not in ELEMENTS:
        raise scope.error(
            tree, "this has no outcomes to tell apart", "Give a number, a point, a sequence or S."
        )
    variables = checker.spec.variables
    in_rows = any(len(lengths_of(variables[name])) > 1 for name in node.reads & variables.keys())
    if in_rows and innermost(as_element(node)) is Type.LOSS:
        raise scope.error(tree, "functions in rows cannot be told apart", "Give their indices instead.")
    return node


def refuse_a_distribution(checker: Checker, node: Node, tree: ast.expr, scope: Scope) -> None:
    """Its entropy as a value is 0, so a claim about H(p) would be about something else."""
    variables = checker.spec.variables
    reads_one = any(
        isinstance(entry_of(variables[name]), Distribution) for name in node.reads & variables.keys()
    )
    if node.type is Type.SEQUENCE and reads_one and not node.random and not node.chance_levels:
        raise scope.error(
            tree,
            "this is a fixed list of numbers, where a random value is needed",
            'For the entropy of p, put X = "choice(p)" under [random] and write entropy(X).',
        )


def _joint(checker: Checker, *parts: Node) -> Node:
    return checker.graph.node("joint", Type.TEXT, *parts, random=False)


def mean(checker: Checker, x: Node, given: Node | None, knowing: Node | None) -> Node:
    node, type_ = checker.graph.node, Type.POINT if x.type is Type.POINT else Type.NUMBER
    if knowing is None or not knowing.random:
        plain = node("E", type_, x, *filter(None, [given]), random=False)
        if knowing is None or knowing.op == "name" or knowing.constant is not None:
            return plain
        # A formula that is not random tells nothing, but it may have no value, and then nor has its entropy.
        return checker.arithmetic("+", plain, information(checker, {"x": knowing}))
    if given:
        kept = node("if", type_, given, x, checker.widen(checker.number(0), type_))
        return checker.arithmetic("/", *(mean(checker, each, None, knowing) for each in (kept, given)))
    table = node("operation", Type.TEXT, _joint(checker, knowing, x), value=Op.MEANS)
    return node("operation", type_, table, knowing, value=Op.MEAN_AT)


def variance(checker: Checker, x: Node, given: Node | None, knowing: Node | None) -> Node:
    gap = checker.arithmetic("-", x, mean(checker, x, given, knowing))
    if gap.type is Type.POINT:
        return mean(
            checker, checker.graph.node("function", Type.NUMBER, gap, gap, value="dot"), given, knowing
        )
    return mean(checker, checker.arithmetic("^", gap, checker.number(2)), given, knowing)


def information(checker: Checker, nodes: Mapping[str, Node]) -> Node:
    """The entropy of a value is the information that it has of itself."""
    parts = nodes["x"], nodes.get("y", nodes["x"]), nodes.get("knowing", checker.number(0))
    return checker.graph.node("operation", Type.NUMBER, _joint(checker, *parts), value=Op.INFORMATION)


def distance(checker: Checker, name: str, given: Mapping[str, ast.expr], scope: Scope) -> Node:
    nodes = [checker.expect(tree, scope, *NUMBERS, Type.SEQUENCE) for tree in given.values()]
    if len({node.type is Type.SEQUENCE for node in nodes}) > 1:
        raise scope.error(
            given["q"], "one is a number and one a sequence", "Give two numbers, or two distributions."
        )
    if nodes[0].type is Type.SEQUENCE:
        nodes = [sequences.numbers(checker, *each, scope) for each in zip(nodes, given.values(), strict=True)]
    p, q = (laws.distribution(checker, node) for node in nodes)
    if name == "kl":
        return checker.graph.node("operation", Type.NUMBER, p, q, value=Op.DIVERGENCE)
    gaps = sequences.paired(
        checker, p, q, scope, lambda a, b: sequences.absolute(checker, checker.arithmetic("-", a, b))
    )
    return checker.arithmetic("/", sequences.total(checker, gaps), checker.number(2))
