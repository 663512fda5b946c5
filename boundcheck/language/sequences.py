"""Forms that are loops in disguise: norms and products of sequences, and changing one entry."""

import ast
from collections.abc import Callable, Sequence
from dataclasses import replace

from boundcheck.language import loops
from boundcheck.language.checker import Checker
from boundcheck.language.nodes import NUMBERS, Node, Type, as_element
from boundcheck.language.scope import Scope

_ENTRY = "<entry>"


def numbers(checker: Checker, node: Node, tree: ast.expr, scope: Scope) -> Node:
    """A sequence of numbers, or a point's coordinates."""
    sequence = checker.entries(node)
    if sequence.element not in NUMBERS:
        raise scope.error(tree, "these entries are not numbers", "Give a sequence of numbers, or one entry.")
    return sequence


def total(checker: Checker, sequence: Node, how: str = "sum") -> Node:
    return checker.graph.node("reduce", Type.NUMBER, sequence, value=how)


def absolute(checker: Checker, number: Node) -> Node:
    return checker.graph.node("function", Type.NUMBER, number, value="abs")


def norm(checker: Checker, x: Node, order: ast.expr | None, tree: ast.expr, scope: Scope) -> Node:
    p = checker.expect(order, scope, *NUMBERS) if order else checker.number(2)
    is_largest = (p.op, p.value) == ("name", "inf")
    if not is_largest and p.constant not in (1, 2):
        raise scope.error(
            order, "`p` is not 1, 2 or inf", "Write another as sum(abs(e)^p for e in x)^(1 / p)."
        )
    if p.constant == 2 and x.type is Type.POINT:
        return checker.graph.node("function", Type.NUMBER, x, value="norm")
    entries = numbers(checker, x, tree, scope)
    if p.constant == 2:
        squares = loops.mapped(checker, entries, scope, lambda each, _: checker.arithmetic("^", each, p))
        return checker.graph.node("euclidean", Type.NUMBER, total(checker, squares))
    sizes = loops.mapped(checker, entries, scope, lambda each, _: absolute(checker, each))
    return total(checker, sizes, "max" if is_largest else "sum")


def paired(
    checker: Checker, first: Node, second: Node, scope: Scope, of: Callable[[Node, Node], Node]
) -> Node:
    """Entry by entry. Where the lengths differ, an index is out of range."""
    longest = loops.extreme(checker, "max", [loops.length(checker, each) for each in (first, second)])
    return loops.mapped(
        checker,
        loops.counting(checker, longest),
        scope,
        lambda i, _: of(loops.entry(checker, first, i), loops.entry(checker, second, i)),
    )


def dot(checker: Checker, x: Node, y: Node, tree: ast.expr, scope: Scope) -> Node:
    if x.type is y.type is Type.POINT:
        return checker.graph.node("function", Type.NUMBER, x, y, value="dot")
    first, second = (numbers(checker, each, tree, scope) for each in (x, y))
    return total(checker, paired(checker, first, second, scope, lambda a, b: checker.arithmetic("*", a, b)))


def with_entry_assigned(checker: Checker, scope: Scope) -> Node:
    """For the line `m[i] = ...`, the whole of the new m."""
    line = scope.formula
    if line.target not in scope.variables:
        raise line.error(None, f"`{line.target}` has no entries yet", "Assign the whole of it first.")
    positions = [loops.position(checker, index, scope) for index in line.indices]
    entry = whole = scope.variables[line.target]
    for index, position in zip(line.indices, positions, strict=True):
        if entry.type not in (Type.SEQUENCE, Type.POINT):
            raise line.error(index, f"this indexes {entry.type.value}", "Remove the index.")
        entry = loops.entry(checker, checker.entries(entry), position)
    tree = line.tree
    if line.is_augmented and isinstance(tree, ast.BinOp):
        # A draw in the index is made once.
        old = ast.copy_location(ast.Name(_ENTRY), tree.left)
        tree = ast.copy_location(ast.BinOp(old, tree.op, tree.right), tree)
    value = checker.check(tree, replace(scope, variables={**scope.variables, _ENTRY: entry}))
    return _changed(checker, whole, positions, value, scope)


def _changed(checker: Checker, old: Node, positions: Sequence[Node], value: Node, scope: Scope) -> Node:
    if not positions:
        return value
    entries, tree = checker.entries(old), scope.formula.tree
    indices = loops.counting(checker, loops.length(checker, entries))
    # Read from the range, so that a position outside it is undefined.
    position = loops.entry(checker, indices, positions[0])
    new = _changed(checker, loops.entry(checker, entries, position), positions[1:], value, scope)

    def at(index: Node, _: Scope) -> Node:
        branches = checker.unified([new, loops.entry(checker, entries, index)], tree, scope)
        return checker.graph.entry(
            "if", as_element(branches[0]), checker.compare("==", index, position), *branches
        )

    changed = loops.mapped(checker, indices, scope, at)
    if old.type is not Type.POINT:
        return changed
    return checker.graph.node("point", Type.POINT, numbers(checker, changed, tree, scope))
