"""Checking generators, subscripts and lengths."""

import ast
from collections.abc import Callable, Sequence
from functools import cache
from typing import TypeAlias

from boundcheck.kernel import reals
from boundcheck.kernel.limits import OPERATIONS
from boundcheck.language import limits
from boundcheck.language.checker import Checker
from boundcheck.language.nodes import DATASET, ELEMENTS, NUMBERS, RAGGED, RUN, Node, Type, as_element
from boundcheck.language.scope import Scope
from boundcheck.language.syntax import name_of

Item: TypeAlias = "Node | tuple[Item, ...]"
"""What one turn of a loop takes: an entry, or those of several sequences."""
WALKS = ("zip", "enumerate")


def check_generator(
    checker: Checker, entry: ast.expr, clauses: list[ast.comprehension], scope: Scope
) -> Node:
    clause, *inner_clauses = clauses
    if clause.is_async:
        raise scope.error(clause.target, "this is not part of the language", "Remove `async`.")
    if scope.depth >= limits.FORMULA_DEPTH // 2:
        raise scope.formula.too_deep()
    if _walk_of(checker, clause.iter, scope):
        count, item_at = _walk(checker, clause.iter, scope)
        over, by_chance = counting(checker, count), _is_by_chance(item_at(checker.number(0)))
    else:
        over, item_at, by_chance = checker.sequence(clause.iter, scope), lambda each: each, False
    is_plain = isinstance(clause.target, ast.Name) and not _walk_of(checker, clause.iter, scope)
    variable, inner = _variable(checker, over, scope, clause.target if is_plain else None, by_chance)
    inner, sites = (
        inner.with_names(_bound(checker, clause.target, item_at(variable), inner)),
        checker.draw_sites,
    )
    filters = [checker.condition(test, inner) for test in clause.ifs]
    if inner_clauses:
        body = check_generator(checker, entry, inner_clauses, inner)
    else:
        body = checker.expect(entry, inner, *ELEMENTS, Type.MECHANISM, Type.SEQUENCE)
    test = [checker.graph.node("and", Type.TRUTH, *filters)] if filters else []
    loop = _loop(checker, variable, [over, body, *test], checker.draw_sites > sites, bool(inner_clauses))
    _require_few_turns(checker, loop, clause.iter, scope)
    return _over_entries(checker, loop, variable, scope) or loop


def _over_entries(checker: Checker, loop: Node, position: Node, scope: Scope) -> Node | None:
    """`g(X[i]) for i in range(n)` as `g(x) for x in X`, which counts can enumerate where X is n copies."""
    (level, _, draws, flatten), (over, *parts) = loop.value, loop.args
    readers = [part for part in dict.fromkeys(parts) if level in part.levels]
    for reader in readers:
        readers += [arg for arg in dict.fromkeys(reader.args) if level in arg.levels and arg not in readers]
    direct = [part for part in readers if position in part.args]
    if draws or position in parts or len(direct) != 1 or direct[0].op != "index":
        return None
    copies = direct[0].args[0]
    # Inside an E or the like, X[i] is read on every outcome, and x would be that of one.
    if (
        copies.op != "copies"
        or level in copies.levels
        or any(not part.random for part in {*readers} - {position})
    ):
        return None
    if over is not counting(checker, length(checker, copies)):
        return None
    variable = _variable(checker, copies, scope)[0]

    @cache
    def rewritten(node: Node) -> Node:
        if level not in node.levels:
            return node
        return (
            variable if node is direct[0] else checker.graph.with_arguments(node, *map(rewritten, node.args))
        )

    return _loop(checker, variable, [copies, *map(rewritten, parts)], draws, flatten)


def mapped(checker: Checker, over: Node, scope: Scope, body: Callable[[Node, Scope], Node]) -> Node:
    """A loop that the language writes itself."""
    (variable, inner), sites = _variable(checker, over, scope), checker.draw_sites
    each = body(variable, inner)
    return _loop(checker, variable, [over, each], checker.draw_sites > sites, flatten=False)


def with_body(checker: Checker, loop: Node, body: Node) -> Node:
    """The same turns with other entries, which may read the loop's variable."""
    over, _, *test = loop.args
    return checker.graph.node(
        "for",
        Type.SEQUENCE,
        over,
        body,
        *test,
        value=loop.value,
        element=as_element(body),
        binds=loop.value[0],
    )


def _variable(
    checker: Checker, over: Node, scope: Scope, target: ast.expr | None = None, by_chance: bool = False
) -> tuple[Node, Scope]:
    assert over.element is not None
    level = scope.depth + 1
    variable = checker.graph.entry(
        "variable",
        over.element,
        value=(level, name_of(target) if isinstance(target, ast.Name) else f"i_{level}"),
        random=over.random,
        reads=over.reads & {RUN, DATASET} | ({RAGGED} if _has_ragged_rows(over) else set()),
        level=level,
        by_chance=by_chance or over.random or bool(over.chance_levels),
    )
    return variable, scope.inside_loop()


def _loop(checker: Checker, variable: Node, parts: list[Node], draws: bool, flatten: bool) -> Node:
    body = parts[1]
    return checker.graph.node(
        "for",
        Type.SEQUENCE,
        *parts,
        value=(*variable.value, draws, flatten),
        element=body.element if flatten else as_element(body),
        binds=variable.value[0],
    )


def _walk_of(checker: Checker, tree: ast.expr, scope: Scope) -> str | None:
    match tree:
        case ast.Call(ast.Name(name)) if name in WALKS and not checker.defines(name, scope):
            return name
    return None


def _walk(checker: Checker, tree: ast.expr, scope: Scope) -> tuple[Node, Callable[[Node], Item]]:
    """How many items there are, and the item at a position."""
    name = _walk_of(checker, tree, scope)
    if name is None or not isinstance(tree, ast.Call):
        sequence = checker.sequence(tree, scope)
        return length(checker, sequence), lambda index: entry(checker, sequence, index)
    starts = [*tree.args[1:], *(keyword.value for keyword in tree.keywords)]
    allowed = {"start"} if name == "enumerate" else set()
    if not tree.args or {each.arg for each in tree.keywords} - allowed or (allowed and len(starts) > 1):
        raise scope.error(tree, f"`{name}` cannot take these arguments", "Write zip(x, y) or enumerate(x).")
    if name == "zip":
        sizes, items = zip(*(_walk(checker, each, scope) for each in tree.args), strict=True)
        return extreme(checker, "min", sizes), lambda index: tuple(item(index) for item in items)
    count, item = _walk(checker, tree.args[0], scope)
    first = [checker.expect(each, scope, *NUMBERS) for each in starts]
    return count, lambda index: (checker.arithmetic("+", first[0], index) if first else index, item(index))


def _is_by_chance(item: Item) -> bool:
    return (
        item.random or bool(item.chance_levels) if isinstance(item, Node) else any(map(_is_by_chance, item))
    )


def _bound(checker: Checker, target: ast.expr, item: Item, scope: Scope) -> dict[str, Node]:
    """The names after `for`, with their values."""
    if isinstance(target, ast.Name):
        return {name_of(target): _as_node(checker, item, target, scope)}
    if not isinstance(target, ast.Tuple | ast.List):
        raise scope.error(target, "a loop takes names", "Write for x in xs, or for x, y in zip(xs, ys).")
    count = len(target.elts)
    if isinstance(item, Node) and item.type is Type.SEQUENCE:
        # A row of another length has no such entries.
        row, fits = item, checker.compare("==", length(checker, item), checker.number(count))
        places = ((checker.number(place), checker.number(-1)) for place in range(count))
        item = tuple(
            entry(checker, row, checker.graph.node("if", Type.NUMBER, fits, *each)) for each in places
        )
    if isinstance(item, Node) or len(item) != count:
        given = "one value" if isinstance(item, Node) else f"{len(item)} values"
        raise scope.error(
            target, f"the loop has {count} names for {given}", "Match them, as in for x, y in zip(xs, ys)."
        )
    parts = (_bound(checker, own, value, scope) for own, value in zip(target.elts, item, strict=True))
    return {name: node for part in parts for name, node in part.items()}


def _as_node(checker: Checker, item: Item, tree: ast.expr, scope: Scope) -> Node:
    if isinstance(item, Node):
        return item
    return listed(
        checker, checker.unified([_as_node(checker, each, tree, scope) for each in item], tree, scope)
    )


def listed(checker: Checker, entries: Sequence[Node]) -> Node:
    return checker.graph.node("list", Type.SEQUENCE, *entries, element=as_element(entries[0]))


def entry(checker: Checker, sequence: Node, index: Node) -> Node:
    assert sequence.element is not None
    return checker.graph.entry("index", sequence.element, sequence, index)


def counting(checker: Checker, stop: Node) -> Node:
    return checker.graph.node(
        "range", Type.SEQUENCE, checker.number(0), stop, checker.number(1), element=Type.NUMBER
    )


def extreme(checker: Checker, how: str, numbers: Sequence[Node]) -> Node:
    first, *others = dict.fromkeys(numbers)
    return (
        checker.graph.node("reduce", Type.NUMBER, listed(checker, [first, *others]), value=how)
        if others
        else first
    )


def is_dataset(sequence: Node) -> bool:
    return sequence.op == "name" and sequence.value in ("S", "S2") and DATASET in sequence.reads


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
    if not isinstance(part, ast.Slice):
        return entry(checker, sequence, position(checker, part, scope))
    if part.step:
        raise scope.error(part.step, "a slice has no step", "Use a generator over range(a, b, step).")
    start = position(checker, part.lower, scope) if part.lower else checker.number(0)
    stop = position(checker, part.upper, scope) if part.upper else length(checker, sequence)
    if start.random or stop.random:
        raise scope.error(
            tree, "the range of this slice is random", "Filter instead: for t in range(T) if ..."
        )
    return checker.graph.node("slice", Type.SEQUENCE, sequence, start, stop, element=sequence.element)


def position(checker: Checker, tree: ast.expr, scope: Scope) -> Node:
    node = checker.expect(tree, scope, *NUMBERS)
    if node.constant is not None and reals.to_float(node.constant) < 0:
        raise scope.error(tree, "an index counts from 0", "For the last entry write x[len(x) - 1].")
    return node


def size(checker: Checker, name: str) -> Node:
    return checker.graph.node("name", Type.NUMBER, value=name, reads=frozenset({name}))


def length(checker: Checker, sequence: Node) -> Node:
    """Where the sizes give the length, finding it runs nothing and lists no datasets."""
    if sequence.op in ("copies", "adapted"):
        return sequence.args[-1]
    if is_dataset(sequence):
        return size(checker, "n")
    if sequence.op == "coordinates":
        return size(checker, "d")
    is_path = sequence.op == "name" and sequence.element is Type.POINT and RUN in sequence.reads
    if sequence.op == "state" or is_path:
        return checker.arithmetic("+", size(checker, "T"), checker.number(1))
    if sequence.op == "for" and len(sequence.args) == 2 and not sequence.value[3]:
        return length(checker, sequence.args[0])
    return checker.graph.node("len", Type.NUMBER, sequence, random=has_random_length(sequence))


def has_random_length(sequence: Node) -> bool:
    """Only a filter or a choice between sequences can make it so: even a random S always has n entries."""
    args = sequence.args
    match sequence.op:
        case "slice" | "widen":
            return has_random_length(args[0])
        case "variable":
            return RAGGED in sequence.reads
        case "operation":
            return has_random_length(args[0]) if args[0].type is Type.SEQUENCE else args[0].random
        case "range":
            return sequence.random
        case "if":
            return args[0].random or any(map(has_random_length, args[1:]))
        case "index":
            return _has_ragged_rows(args[0]) or (args[1].random and not _is_declared(args[0]))
        case "for":
            inner_is_random = sequence.value[3] and (has_random_length(args[1]) or _has_ragged_rows(args[0]))
            return any(test.random for test in args[2:]) or has_random_length(args[0]) or inner_is_random
    return False


def _is_declared(sequence: Node) -> bool:
    """Then its rows have one length."""
    return sequence.op in ("name", "laws") or (
        sequence.op in ("index", "slice") and _is_declared(sequence.args[0])
    )


def _has_ragged_rows(sequence: Node) -> bool:
    """Whether the length of an entry, or of an entry's entry, may be random."""
    if not sequence.random or isinstance(sequence.element, Type) or _is_declared(sequence):
        return False
    if sequence.op in ("variable", "state"):
        return RAGGED in sequence.reads
    if sequence.op == "for":
        return has_random_length(sequence) or is_ragged(sequence.args[1])
    rows = (arg for arg in sequence.args if arg.type is Type.SEQUENCE)
    return any(map(is_ragged, rows)) or (sequence.op != "list" and has_random_length(sequence))


def is_ragged(node: Node) -> bool:
    return node.type is Type.SEQUENCE and (has_random_length(node) or _has_ragged_rows(node))
