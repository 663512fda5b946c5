"""Checking generators, subscripts and lengths."""

import ast

from boundcheck.kernel import reals
from boundcheck.kernel.limits import OPERATIONS
from boundcheck.language import limits
from boundcheck.language.checker import Checker
from boundcheck.language.nodes import DATASET, ELEMENTS, NUMBERS, RUN, Node, Type
from boundcheck.language.scope import Scope
from boundcheck.language.syntax import name_of


def check_generator(
    checker: Checker, entry: ast.expr, clauses: list[ast.comprehension], scope: Scope
) -> Node:
    clause, *inner_clauses = clauses
    if not isinstance(clause.target, ast.Name) or clause.is_async:
        raise scope.error(
            clause.target, "a loop takes one name", "Loop over an index: for i in range(len(Z))."
        )
    if scope.depth >= limits.FORMULA_DEPTH // 2:
        raise scope.formula.too_deep()
    over = checker.sequence(clause.iter, scope)
    assert over.element is not None
    level, name = scope.depth + 1, name_of(clause.target)
    variable = checker.graph.node(
        "variable",
        over.element,
        value=(level, name),
        random=over.random,
        reads=over.reads & {RUN, DATASET},
        level=level,
        by_chance=over.random or bool(over.chance_levels),
    )
    inner, sites = scope.inside_loop(name, variable), checker.draw_sites
    filters = [checker.condition(test, inner) for test in clause.ifs]
    if inner_clauses:
        body = check_generator(checker, entry, inner_clauses, inner)
    else:
        body = checker.expect(entry, inner, *ELEMENTS, Type.MECHANISM)
    test = [checker.graph.node("and", Type.TRUTH, *filters)] if filters else []
    value, element = (level, name, checker.draw_sites > sites), body.element or body.type
    loop = checker.graph.node(
        "for", Type.SEQUENCE, over, body, *test, value=value, element=element, binds=level
    )
    _require_few_turns(checker, loop, clause.iter, scope)
    return loop


def _is_dataset(sequence: Node) -> bool:
    return sequence.op == "name" and sequence.value in ("S", "S2") and sequence.element is Type.LOSS


def known_length(sequence: Node) -> float:
    """The length, if the formula alone shows it; otherwise 1."""
    if sequence.op == "list":
        return len(sequence.args)
    constants = [arg.constant for arg in sequence.args if arg.constant is not None]
    if sequence.op != "range" or len(constants) < len(sequence.args):
        return 1
    start, stop, step = constants
    return max(1, reals.to_float(reals.divide(stop - start, step)))


def _require_few_turns(checker: Checker, loop: Node, tree: ast.expr, scope: Scope) -> None:
    over, body, *test = loop.args
    # A part that does not read the loop's variable is computed once, and a filter may skip the body.
    repeated = [part for part in (test or [body])[0].parts() if loop.value[0] in part.levels]
    if body.type is Type.SEQUENCE and not test:
        repeated.append(body)
    inner = max((checker.turns.get(part, 1) for part in repeated), default=1)
    checker.turns[loop] = known_length(over) * inner
    if checker.turns[loop] > OPERATIONS:
        raise scope.error(
            tree,
            f"these nested ranges are over the limit of {OPERATIONS:,} operations",
            "Shorten them, or use a closed form.",
        )


def check_subscript(checker: Checker, tree: ast.Subscript, scope: Scope) -> Node:
    sequence, part = checker.sequence(tree.value, scope), tree.slice
    assert sequence.element is not None
    if not isinstance(part, ast.Slice):
        return checker.graph.node("index", sequence.element, sequence, _position(checker, part, scope))
    if part.step:
        raise scope.error(part.step, "a slice has no step", "Use a generator over range(a, b, step).")
    start = _position(checker, part.lower, scope) if part.lower else checker.number(0)
    stop = _position(checker, part.upper, scope) if part.upper else length(checker, sequence)
    if start.random or stop.random:
        raise scope.error(
            tree, "the range of this slice is random", "Filter instead: for t in range(T) if ..."
        )
    return checker.graph.node("slice", Type.SEQUENCE, sequence, start, stop, element=sequence.element)


def _position(checker: Checker, tree: ast.expr, scope: Scope) -> Node:
    node = checker.expect(tree, scope, *NUMBERS)
    if node.constant is not None and reals.to_float(node.constant) < 0:
        raise scope.error(tree, "an index counts from 0", "For the last entry write x[len(x) - 1].")
    return node


def length(checker: Checker, sequence: Node) -> Node:
    """Where the sizes give the length, finding it runs nothing and lists no datasets."""

    def size(name: str) -> Node:
        return checker.graph.node("name", Type.NUMBER, value=name, reads=frozenset({name}))

    if _is_dataset(sequence):
        return size("n")
    if sequence.op == "coordinates":
        return size("d")
    if sequence.op == "state" or (sequence.op == "name" and sequence.element is Type.POINT):
        return checker.arithmetic("+", size("T"), checker.number(1))
    if sequence.op == "for" and len(sequence.args) == 2 and sequence.args[1].type is not Type.SEQUENCE:
        return length(checker, sequence.args[0])
    return checker.graph.node("len", Type.NUMBER, sequence, random=_has_random_length(sequence))


def _has_random_length(sequence: Node) -> bool:
    """Only a filter can make it so: even a random S always has n entries."""
    if sequence.op == "slice":
        return _has_random_length(sequence.args[0])
    if sequence.op == "variable":
        return sequence.random and sequence.value[1] != "path"
    if sequence.op != "for":
        return False
    over, body, *filters = sequence.args
    inner_is_random = body.type is Type.SEQUENCE and _has_random_length(body)
    return any(test.random for test in filters) or _has_random_length(over) or inner_is_random
