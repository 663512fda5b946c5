"""The privacy forms: mechanisms, whose fields in the kernel are their keywords, and measures of them."""

from __future__ import annotations

import ast
import dataclasses
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, cast

from boundcheck.errors import InputError
from boundcheck.kernel import expressions as e
from boundcheck.kernel.expressions import Basic, Expr
from boundcheck.kernel.privacy import MEASURES, MECHANISMS, Mechanism
from boundcheck.language.builder import Builder
from boundcheck.language.nodes import NUMBERS, NUMBERS_AND_POINTS, PRIVACY, Node, Type

if TYPE_CHECKING:
    from boundcheck.language.checker import Checker
    from boundcheck.language.scope import Scope

RESERVED = frozenset(
    {"gaussian", "laplace", "subsampled_gaussian", "noisy_sgd", "compose", "dp_epsilon", "dp_delta", "renyi"}
)
"""The other privacy forms give way to a user's own name."""
_WORDS, _DISTRIBUTIONS, _RANDOM_VALUES = ("sampling", "adjacency"), ("p", "q"), ("x", "x2")


class Keywords(NamedTuple):
    parameters: Sequence[str]
    optional: Sequence[str] = ()


def _keywords(kind: type[Mechanism]) -> Keywords:
    fields = dataclasses.fields(cast(Any, kind))
    optional = [each.name for each in fields if each.default is None]
    return Keywords([each.name for each in fields], optional)


FORMS = {name: _keywords(kind) for name, kind in MECHANISMS.items()} | {
    name: Keywords(["m", argument] if argument else ["m"]) for name, argument in MEASURES.items()
}


def check_call(
    checker: Checker, name: str, given: Mapping[str, ast.expr], tree: ast.Call, scope: Scope
) -> Node:
    nodes = {key: _argument(checker, name, key, argument, scope) for key, argument in given.items()}
    value = (name, tuple(nodes))
    if name in MEASURES:
        return checker.graph.node(
            "privacy", Type.NUMBER, *nodes.values(), value=value, reads=frozenset({PRIVACY})
        )
    if name == "compose" and "times" not in nodes and nodes["m"].type is Type.MECHANISM:
        remedy = "Write compose(m, times), or compose([m1, m2]) for unlike mechanisms."
        raise scope.error(tree, "`compose` needs `times`, with no default", remedy)
    try:
        MECHANISMS[name].check_arguments({key: node.value for key, node in nodes.items()})
    except InputError as error:
        raise scope.error(tree, f"`{name}` cannot take these arguments", str(error)) from None
    return checker.graph.node("privacy", Type.MECHANISM, *nodes.values(), value=value)


def _argument(checker: Checker, name: str, key: str, tree: ast.expr, scope: Scope) -> Node:
    if key in _RANDOM_VALUES:
        return _law(checker, tree, scope)
    if key in _DISTRIBUTIONS:
        node = checker.sequence(tree, scope)
        if node.element not in NUMBERS:
            raise scope.error(tree, f"`{key}` is not a sequence of numbers", "Write it like [0.9, 0.1].")
        return node
    if (name, key) == ("compose", "m"):
        node = checker.expect(tree, scope, Type.MECHANISM, Type.SEQUENCE)
        if (node.element or node.type) is not Type.MECHANISM:
            raise scope.error(tree, "these entries are not mechanisms", "Write compose([m1, m2]).")
        return node
    types = (Type.MECHANISM,) if key == "m" else (Type.TEXT,) if key in _WORDS else NUMBERS
    return checker.expect(tree, scope, *types)


def _law(checker: Checker, tree: ast.expr, scope: Scope) -> Node:
    loose = len(checker.loose_chance)
    node = checker.expect(tree, scope, *NUMBERS_AND_POINTS, Type.SEQUENCE)
    del checker.loose_chance[loose:]
    if (node.element or node.type) not in NUMBERS_AND_POINTS:
        raise scope.error(tree, "a loss cannot be observed", "Observe numbers or points, such as w or path.")
    if scope.in_algorithm or node.chance_levels:
        raise scope.error(
            tree,
            "`observed` is over all the randomness, so it cannot stand inside one outcome",
            "Use it in the claim, outside any loop over a random sequence.",
        )
    return checker.graph.node("privacy", Type.MECHANISM, node, value=("law", ("value",)), random=False)


def lowered(build: Builder, node: Node, arguments: Sequence[Expr]) -> Expr:
    name, keys = node.value
    if name == "law":
        return build.make(e.Law, Basic.TABLE, arguments[0])
    if name in MEASURES:
        return build.make(e.Measure, Basic.NUMBER, name, arguments[0], next(iter(arguments[1:]), None))
    return build.make(e.Release, Basic.MECHANISM, name, tuple(zip(keys, arguments, strict=True)))
