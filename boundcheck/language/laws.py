"""Checking draws: from a law in a table, and the names under [random]."""

import ast
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from boundcheck.kernel.expressions import Op
from boundcheck.language import loops, sequences
from boundcheck.language.checker import Checker
from boundcheck.language.declared import Length
from boundcheck.language.nodes import DATASET, NUMBERS, PICKS, RUN, Node, Row, Type
from boundcheck.language.random_variables import UnknownLaw
from boundcheck.language.scope import Scope

Site = int | str
"""A draw's place in a table, or the name under [random] that it belongs to."""


@dataclass(frozen=True)
class _Law:
    chances: Node
    values: Node | None = None
    """None is 0, 1, ..."""


def distribution(checker: Checker, weights: Node) -> Node:
    """A number is the chance of a coin."""
    if weights.type is not Type.SEQUENCE:
        weights = loops.listed(checker, [checker.arithmetic("-", checker.number(1), weights), weights])
    return checker.graph.entry("operation", Row(Type.NUMBER), weights, value=Op.DISTRIBUTION)


def arguments(checker: Checker, law: str, given: Mapping[str, ast.expr], scope: Scope) -> list[Node]:
    def checked(key: str, tree: ast.expr) -> Node:
        if key in ("n", "q"):
            return checker.expect(tree, scope, *NUMBERS, *[Type.POINT] * (law == "bernoulli"))
        sequence = checker.sequence(tree, scope)
        return sequences.numbers(checker, sequence, tree, scope) if key == "p" else sequence

    return [checked(key, tree) for key, tree in given.items()]


def _finite(checker: Checker, name: str, given: Sequence[Node], scope: Scope) -> _Law:
    one = checker.number(1)
    if name == "rademacher":
        half = checker.arithmetic("/", one, checker.number(2))
        return _Law(distribution(checker, half), loops.listed(checker, [checker.number(-1), one]))
    if name == "binomial":
        return _Law(checker.graph.entry("operation", Row(Type.NUMBER), *given, value=Op.BINOMIAL))
    if name != "draw":
        return _Law(distribution(checker, given[0]))
    size = loops.length(checker, given[0])
    even = loops.mapped(
        checker, loops.counting(checker, size), scope, lambda *_: checker.arithmetic("/", one, size)
    )
    return _Law(distribution(checker, even), given[0])


def _drawn(
    checker: Checker,
    op: str,
    element: Type | Row,
    *args: Node,
    site: Site,
    scope: Scope,
    second: bool = False,
) -> Node:
    checker.draw_sites += isinstance(site, str)
    return checker.graph.entry(
        op,
        element,
        *args,
        value=(site, scope.depth, second),
        random=True,
        level=scope.depth or None,
        reads=frozenset({PICKS, RUN, DATASET} if op == "picked" else ()),
    )


def _one(checker: Checker, law: _Law, site: Site, scope: Scope) -> Node:
    # Where both runs have the same chances, they make one draw.
    second = scope.second and scope.depends_on_run(law.chances)
    side = _drawn(checker, "choice", Type.NUMBER, law.chances, site=site, scope=scope, second=second)
    return loops.entry(checker, law.values, side) if law.values else side


def draw(checker: Checker, name: str, given: Sequence[Node], site: Site, scope: Scope) -> Node:
    if name == "draw" and scope.in_algorithm and loops.is_dataset(given[0]):
        return _drawn(checker, "picked", Type.LOSS, site=site, scope=scope, second=scope.second)
    if name not in ("bernoulli", "normal"):
        return _one(checker, _finite(checker, name, given, scope), site, scope)
    has_own_rates = name == "bernoulli" and given[0].type is Type.POINT
    if name == "normal" or (isinstance(site, int) and not (has_own_rates or scope.depends_on_run(given[0]))):
        return _drawn(checker, name, Type.POINT, *given, site=site, scope=scope)

    def toss(axis: Node, inner: Scope) -> Node:
        checker.draw_sites += 1
        rate = loops.entry(checker, checker.entries(given[0]), axis) if has_own_rates else given[0]
        return _one(checker, _Law(distribution(checker, rate)), site, inner)

    axes = loops.counting(checker, loops.size(checker, "d"))
    return checker.graph.node("point", Type.POINT, loops.mapped(checker, axes, scope, toss))


def _size(checker: Checker, length: Length) -> Node:
    return checker.number(length) if isinstance(length, int) else loops.size(checker, length)


def _repeated(
    checker: Checker, lengths: Sequence[Length], scope: Scope, each: Callable[[Scope], Node]
) -> Node:
    if not lengths:
        return each(scope)
    positions = loops.counting(checker, _size(checker, lengths[0]))
    return loops.mapped(
        checker, positions, scope, lambda _, inner: _repeated(checker, lengths[1:], inner, each)
    )


def _copies(checker: Checker, law: _Law, name: str, lengths: Sequence[Length], scope: Scope) -> Node:
    if not lengths:
        return _one(checker, law, name, scope)
    values = law.values or loops.counting(checker, loops.length(checker, law.chances))
    assert values.element is not None
    element, parts = Row(values.element), (values, law.chances, _size(checker, lengths[-1]))
    return _repeated(
        checker,
        lengths[:-1],
        scope,
        lambda inner: _drawn(checker, "copies", element, *parts, site=name, scope=inner),
    )


def of_a_known_law(
    checker: Checker, name: str, law: str, given: Sequence[Node], lengths: Sequence[Length], scope: Scope
) -> Node:
    if law in ("bernoulli", "normal"):
        return _repeated(checker, lengths, scope, lambda inner: draw(checker, law, given, name, inner))
    return _copies(checker, _finite(checker, law, given, scope), name, lengths, scope)


def table_of(checker: Checker, name: str) -> Node:
    """The case's laws for this name: for each its values, its chances and the laws that follow."""
    return checker.graph.entry("laws", Row(Row(Row(Type.NUMBER))), value=name, reads=frozenset({name}))


def of_an_unknown_law(checker: Checker, name: str, variable: UnknownLaw, scope: Scope) -> Node:
    table, lengths = table_of(checker, name), variable.lengths

    def law(row: Node) -> _Law:
        values, chances = (
            loops.entry(checker, loops.entry(checker, table, row), checker.number(i)) for i in (0, 1)
        )
        return _Law(chances, values)

    if variable.is_identical:
        return _copies(checker, law(checker.number(0)), name, lengths, scope)
    size = _size(checker, lengths[0])
    if variable.is_adapted:
        return _drawn(checker, "adapted", Row(Type.NUMBER), table, size, site=name, scope=scope)
    rows = loops.counting(checker, size)
    return loops.mapped(checker, rows, scope, lambda row, inner: _one(checker, law(row), name, inner))
