"""Checking the formulas about functions, operators and sets. Their names give way to a user's own."""

import ast
import math
from collections.abc import Iterator, Mapping
from functools import partial, reduce

from boundcheck.kernel.expressions import Op
from boundcheck.language import loops
from boundcheck.language.checker import RANDOM_SET, Checker
from boundcheck.language.curvature import LOSSES, Curvatures, End
from boundcheck.language.nodes import NUMBERS, Node, Type
from boundcheck.language.scope import Scope

MIXTURES = (Type.LOSS, Type.OPERATOR)
_NUMBER, _POINT, _LOSS, _OPERATOR, _SET = Type.NUMBER, Type.POINT, Type.LOSS, Type.OPERATOR, Type.SET
FORMS: dict[str, tuple[Op, dict[str, Type], Type]] = {
    "ridge": (Op.RIDGE, {"c": _NUMBER}, _LOSS),
    "linear": (Op.LINEAR, {"a": _POINT}, _LOSS),
    "infimum": (Op.INFIMUM, {"f": _LOSS, "within": _SET}, _NUMBER),
    "resolvent": (Op.RESOLVENT, {"A": _OPERATOR, "x": _POINT, "lam": _NUMBER}, _POINT),
    "root": (Op.ROOT, {"A": _OPERATOR, "within": _SET}, _POINT),
    "fixed_point": (Op.FIXED_POINT, {"A": _OPERATOR}, _POINT),
    "diameter": (Op.DIAMETER, {"C": _SET}, _NUMBER),
    "lmo": (Op.LMO, {"C": _SET, "a": _POINT}, _POINT),
}
_READ_THE_DIMENSION = (
    Op.RIDGE,
    Op.INFIMUM,
    Op.ROOT,
    Op.FIXED_POINT,
    Op.LOWEST_POINT,
    Op.CONSTANT_FUNCTION,
    Op.MIXTURE_SUM,
)


def _name(checker: Checker, name: str, type_: Type = _NUMBER) -> Node:
    return checker.graph.node("name", type_, value=name, reads=frozenset({name}))


def operation(checker: Checker, op: Op, type_: Type, first: Node, *others: Node) -> Node:
    checker.has_arithmetic |= type_ is _LOSS
    dimension = [_name(checker, "d")] * (op in _READ_THE_DIMENSION)
    return checker.graph.node("object", type_, first, *dimension, *others, value=op)


def check_form(
    checker: Checker, name: str, given: Mapping[str, ast.expr], tree: ast.Call, scope: Scope
) -> Node:
    op, parameters, returns = FORMS[name]
    if not checker.spec.has_points:
        raise scope.error(
            tree, f"`{name}` needs a dimension", "Declare a point, function, operator or set under [vars]."
        )
    nodes = [argument(checker, each, scope, parameters[key]) for key, each in given.items()]
    if op is Op.INFIMUM and len(nodes) == 1 and checker.spec.domain:
        nodes.append(_name(checker, checker.spec.domain, _SET))
    if op is Op.RESOLVENT:
        curvatures = Curvatures(checker)
        low, high = curvatures.least(summands := [*curvatures.summands(nodes[0]).values()])
        if high == -math.inf:
            raise scope.error(
                given["A"],
                "`resolvent` needs an operator that is monotone or Lipschitz",
                'Add "monotone" to its words.',
            )
        _require_a_short_step(curvatures, high, nodes[2], tree, scope)
        if low < 0 and (bound := curvatures.on_a_case(summands)):
            nodes[0] = _guarded(checker, nodes[0], *bound, nodes[2])
    return operation(checker, op, returns, *nodes)


def argument(checker: Checker, tree: ast.expr, scope: Scope, type_: Type) -> Node:
    """A number stands for a point whose coordinates it is, and for a constant function."""
    if type_ is _NUMBER:
        return checker.expect(tree, scope, *NUMBERS)
    node = checker.expect(tree, scope, type_, *NUMBERS * (type_ is _POINT))
    return checker.widen(node, type_)


def arithmetic(checker: Checker, symbol: str, left: Node, right: Node, tree: ast.expr, scope: Scope) -> Node:
    """For operands of which one at least is a function or an operator."""
    type_ = _OPERATOR if _OPERATOR in (left.type, right.type) else _LOSS
    mixture, other = (left, right) if left.type is type_ else (right, left)
    if symbol in "+-" and (other.type is type_ or (other.type in NUMBERS and type_ is _LOSS)):
        left, right = (
            each if each.type is type_ else operation(checker, Op.CONSTANT_FUNCTION, _LOSS, each)
            for each in (left, right)
        )
        return operation(
            checker, Op.MIXTURE_ADD, type_, left, right if symbol == "+" else negated(checker, right)
        )
    if other.type in NUMBERS and (symbol == "*" or (symbol == "/" and mixture is left)):
        factor = other if symbol == "*" else checker.arithmetic("/", checker.number(1), other)
        return operation(checker, Op.MIXTURE_SCALE, type_, mixture, factor)
    kinds, example = ("losses", "f(w)") if type_ is _LOSS else ("operators", "A(w)")
    raise scope.error(
        tree,
        f"`{symbol}` cannot join {left.type.value} and {right.type.value}",
        f"Apply it to a point, as in {example}. Otherwise {kinds} can only be added and scaled.",
    )


def negated(checker: Checker, mixture: Node) -> Node:
    return operation(checker, Op.MIXTURE_SCALE, mixture.type, mixture, checker.number(-1))


def reduction(checker: Checker, name: str, sequence: Node) -> Node:
    """The sum or the mean of functions, or of operators."""
    assert isinstance(sequence.element, Type)
    total = operation(checker, Op.MIXTURE_SUM, sequence.element, sequence)
    if name == "sum":
        return total
    share = checker.arithmetic("/", checker.number(1), loops.length(checker, sequence))
    return operation(checker, Op.MIXTURE_SCALE, total.type, total, share)


def _require_a_short_step(
    curvatures: Curvatures, most: End, step: Node, tree: ast.expr, scope: Scope
) -> None:
    """`most` is the greatest that the bound on the curvature from below can be."""
    if most < 0 and curvatures.span(step)[0] * most <= -1:
        raise scope.error(
            tree,
            "this step is too long for the words to give one solution",
            f"Use a step below {float(-1 / most):.6g}, or a word that asks for more.",
        )


def _posed(checker: Checker, function: Node, step: Node | None = None) -> Node:
    return checker.graph.node("object", _LOSS, function, *filter(None, [step]), value=Op.POSED)


def _guarded(
    checker: Checker, mixture: Node, terms: list[Node], needs: list[Node], step: Node | None
) -> Node:
    """Undefined where its words, with the case's constants, do not make it convex enough.

    Ridges that are as convex as the words say take the test, and their value at 0 carries its outcome.
    """
    ridge = partial(operation, checker, Op.RIDGE, _LOSS)
    total = reduce(partial(operation, checker, Op.MIXTURE_ADD, _LOSS), map(ridge, terms))
    origin, one = checker.widen(checker.number(0), _POINT), checker.number(1)
    for test in (_posed(checker, total, step), *(_posed(checker, ridge(each)) for each in needs)):
        one = checker.arithmetic("+", one, checker.graph.node("apply", _NUMBER, test, origin))
    return operation(checker, Op.MIXTURE_SCALE, mixture.type, mixture, one)


def minimised(
    checker: Checker, name: str, nodes: dict[str, Node], tree: ast.expr, scope: Scope
) -> Node | None:
    """Marks the function of an `argmin` or a prox as convex, or as to be tested on each case.

    The result is the whole call, if that is the `argmin` of a function that is only `pl`.
    """
    curvatures, function = Curvatures(checker), nodes["f"]
    summands = list(curvatures.summands(function).values())
    low, high = curvatures.least(summands)
    is_one = len(summands) == 1 and summands[0].weight[0] > 0
    is_a_loss = (
        is_one and summands[0].source == LOSSES and all(part.op != "object" for part in _heads(function))
    )
    if name == "argmin" and low < 0 and is_one and "pl" in summands[0].words:
        domain = checker.spec.domain
        within = nodes.get("within") or (_name(checker, domain, _SET) if domain else None)
        return operation(checker, Op.LOWEST_POINT, _POINT, function, *filter(None, [within]))
    if is_a_loss and name == "argmin" and high < 0:
        raise scope.error(tree, "`argmin` needs convex losses", 'Add "convex" to `losses`.')
    if is_a_loss and not checker.spec.loss.risk:
        return None
    if high < 0 if name == "argmin" else high == -math.inf and not is_a_loss:
        needed = "convex" if name == "argmin" else "weakly convex"
        raise scope.error(
            tree,
            f"`{name}` needs a function whose words make it {needed}",
            'Add "convex" to what is added, and "smooth" to what is subtracted, or add a ridge(c).',
        )
    if "lam" in nodes and not is_a_loss:
        _require_a_short_step(curvatures, high, nodes["lam"], tree, scope)
    if low < 0:
        bound, step = curvatures.on_a_case(summands), nodes.get("lam")
        function = _guarded(checker, function, *bound, step) if bound else function
        # Bounds on each loss may not show what is true of their risk.
        if not (bound and checker.spec.loss.risk):
            function = _posed(checker, function, step)
    nodes["f"] = checker.graph.node("posed", _LOSS, function)
    return None


def _heads(function: Node) -> Iterator[Node]:
    yield function
    for arg in function.args:
        if _LOSS in (arg.type, arg.element):
            yield from _heads(arg)


def contains(checker: Checker, tree: ast.Compare, scope: Scope) -> Node:
    region = checker.check(tree.comparators[0], scope)
    if region.type is not _SET:
        raise scope.error(
            tree,
            "`in` and `is` do not compare",
            "Use one of <=, >=, <, >, == and !=, or put a set after `in`.",
        )
    if region.random:
        raise scope.error(tree, "a set may not be random", RANDOM_SET)
    truth = inside(checker, region, argument(checker, tree.left, scope, _POINT))
    return truth if isinstance(tree.ops[0], ast.In) else checker.graph.node("not", Type.TRUTH, truth)


def inside(checker: Checker, region: Node, point: Node) -> Node:
    """A point that the set itself gave is inside, though an enclosure on its edge could not show it."""
    if point.op == "object" and point.value in (Op.PROJECT, Op.LMO) and region in point.args:
        return checker.compare("<=", *[operation(checker, Op.NORM, _NUMBER, point)] * 2)
    return operation(checker, Op.CONTAINS, Type.TRUTH, region, point)


def of_a_known_function(checker: Checker, name: str, tree: ast.Call, scope: Scope) -> Node | None:
    """The forms of `grad` and `project` that their signatures leave out."""
    keys = [keyword.arg for keyword in tree.keywords]
    if name == "grad" and len(tree.args) == 1 and not keys:
        return operation(checker, Op.SUBGRADIENTS, _OPERATOR, checker.expect(tree.args[0], scope, _LOSS))
    if name == "project" and (len(tree.args), keys) in ((1, ["onto"]), (2, [])):
        x, onto = (*tree.args, *(keyword.value for keyword in tree.keywords))
        return operation(
            checker, Op.PROJECT, _POINT, checker.expect(x, scope, _POINT), checker.expect(onto, scope, _SET)
        )
    return None
