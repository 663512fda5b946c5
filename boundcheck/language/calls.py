"""Checking calls: of a loss, of a function, and of the forms over sequences and chance."""

import ast
import difflib
from collections.abc import Collection, Sequence
from dataclasses import replace

from boundcheck.errors import suggestion
from boundcheck.kernel.expressions import Op
from boundcheck.kernel.limits import RANGE_LENGTH
from boundcheck.language import information, laws, loops, mechanisms, names, objects, sequences
from boundcheck.language.checker import Checker
from boundcheck.language.functions import FUNCTIONS, LATER_SPELLINGS, Signature
from boundcheck.language.nodes import (
    DATASET,
    NUMBERS,
    NUMBERS_AND_POINTS,
    PAIRS,
    RUN,
    Node,
    Type,
)
from boundcheck.language.random_variables import LAWS
from boundcheck.language.scope import Scope
from boundcheck.language.spelling import MEASURES_ON_PAPER
from boundcheck.language.syntax import name_of

_OVER_OUTCOMES = {
    **dict.fromkeys(("E", "Pr", "Var"), ("x", "given", "knowing")),
    "worst": ("x", "given"),
    "entropy": ("x", "knowing"),
    "info": ("x", "y", "knowing"),
}


def check_call(checker: Checker, tree: ast.Call, scope: Scope) -> Node:
    name = name_of(tree.func) if isinstance(tree.func, ast.Name) else None
    if name is None or checker.defines(name, scope):
        return _loss_at_point(checker, tree, scope)
    if scope.own_names and name in checker.spec.functions:
        return _external(checker, name, tree, scope)
    name = LATER_SPELLINGS.get(name, name)
    if name in ("norm", "dot"):
        return _of_vectors(checker, name, tree, scope)
    if name in loops.WALKS:
        raise scope.error(tree, f"`{name}` stands only after `in`", "Write sum(a * b for a, b in zip(x, y)).")
    if name in objects.FORMS:
        given = arguments_of(name, tree, scope, list(objects.FORMS[name][1]), ["within"])
        return objects.check_form(checker, name, given, tree, scope)
    if name in FUNCTIONS:
        return objects.of_a_known_function(checker, name, tree, scope) or _function(
            checker, name, FUNCTIONS[name], tree, scope
        )
    if name in mechanisms.FORMS:
        given = arguments_of(name, tree, scope, *mechanisms.FORMS[name])
        return mechanisms.check_call(checker, name, given, tree, scope)
    if name in names.REDUCTIONS:
        return _reduction(checker, name, tree, scope)
    if name in ("kl", "tv"):
        return information.distance(checker, name, arguments_of(name, tree, scope, ["p", "q"]), scope)
    if name in _OVER_OUTCOMES:
        return _chance(checker, name, tree, scope)
    if name in names.PAIR_FORMS and checker.spec.setting == "population":
        return _over_pairs(checker, name, tree, scope)
    if name in LAWS:
        return _draw(checker, name, tree, scope)
    if name == "range":
        return _range(checker, tree, scope)
    if name == "len":
        return loops.length(checker, checker.sequence(arguments_of(name, tree, scope, ["x"])["x"], scope))
    known = [*FUNCTIONS, *objects.FORMS, *names.FORMS, *checker.spec.functions]
    if set(difflib.get_close_matches(name, known, n=1)) & set(mechanisms.FORMS):
        # Another mechanism would make another theorem.
        remedy = suggestion(name, mechanisms.FORMS, slips_only=True)
    else:
        remedy = suggestion(name, known)
    remedy = names.how_to_define(name, checker.spec) or _as_on_paper(name) or remedy
    raise scope.error(tree, f"`{name}` is not defined", remedy)


def arguments_of(
    name: str, tree: ast.Call, scope: Scope, parameters: Sequence[str], optional: Collection[str] = ()
) -> dict[str, ast.expr]:
    usage = f"Write {name}({', '.join(f'{key}=...' if key in optional else key for key in parameters)})."
    if len(tree.args) > len(parameters):
        raise scope.error(tree.args[len(parameters)], f"`{name}` has too many arguments", usage)
    found = dict(zip(parameters, tree.args, strict=False))
    for keyword in tree.keywords:
        key = keyword.arg or "**"
        if key not in parameters:
            raise scope.error(keyword.value, f"`{name}` has no argument `{key}`", suggestion(key, parameters))
        if key in found:
            raise scope.error(keyword.value, f"`{key}` is given twice", usage)
        found[key] = keyword.value
    if missing := [f"`{key}`" for key in parameters if key not in found and key not in optional]:
        raise scope.error(tree, f"`{name}` needs {' and '.join(missing)}, with no default", usage)
    return {key: found[key] for key in parameters if key in found}


def _loss_at_point(checker: Checker, tree: ast.Call, scope: Scope) -> Node:
    loss = checker.check(tree.func, scope)
    if loss.type not in objects.MIXTURES:
        remedy = "An entry is x[t]." if loss.type is Type.SEQUENCE else "Write a product with *: G * (a + b)."
        if isinstance(tree.func, ast.Name) and name_of(tree.func) == "inf":
            remedy = "`inf` is infinity. Write f(argmin(f)) for the least loss, or min(...) over a sequence."
        raise scope.error(tree, f"this is {loss.type.value}, which cannot be called", remedy)
    point = _point_of_a_loss(checker, arguments_of("f", tree, scope, ["x"])["x"], scope)
    if loss.type is Type.OPERATOR:
        return objects.operation(checker, Op.OPERATOR_VALUE, Type.POINT, loss, point)
    return checker.graph.node("apply", Type.NUMBER, loss, point)


def _point_of_a_loss(checker: Checker, tree: ast.expr, scope: Scope) -> Node:
    """A number broadcasts, so that f(0) and grad(f, 0) mean what they say."""
    return checker.widen(checker.expect(tree, scope, Type.POINT, *NUMBERS), Type.POINT)


def _function(checker: Checker, name: str, function: Signature, tree: ast.Call, scope: Scope) -> Node:
    given = arguments_of(name, tree, scope, list(function.parameters), function.optional)
    nodes: dict[str, Node] = {}
    for key, argument in given.items():
        type_ = function.parameters[key]
        accepted = NUMBERS_AND_POINTS if type_ is None else NUMBERS if type_ is Type.NUMBER else (type_,)
        if type_ is Type.POINT and Type.LOSS in function.parameters.values():
            nodes[key] = _point_of_a_loss(checker, argument, scope)
        else:
            nodes[key] = checker.expect(argument, scope, *accepted)
    if "within" in function.parameters and (whole := objects.minimised(checker, name, nodes, tree, scope)):
        return whole
    if name == "radius" and not (checker.spec.has_ball and nodes["W"].value == "W"):
        raise scope.error(tree, "`radius` needs a ball", 'Use diameter(...), or domain = "ball".')
    first = next(iter(nodes.values())).type
    return checker.graph.node(
        "function",
        function.returns or (Type.POINT if first is Type.POINT else Type.NUMBER),
        *nodes.values(),
        value=name,
    )


def _of_vectors(checker: Checker, name: str, tree: ast.Call, scope: Scope) -> Node:
    """Of points, or of sequences of numbers."""
    given = arguments_of(name, tree, scope, ["x", "p" if name == "norm" else "y"], ["p"])
    x, *y = (checker.expect(given[key], scope, Type.POINT, Type.SEQUENCE) for key in given if key != "p")
    if name == "dot":
        return sequences.dot(checker, x, y[0], tree, scope)
    return sequences.norm(checker, x, given.get("p"), given["x"], scope)


def _external(checker: Checker, name: str, tree: ast.Call, scope: Scope) -> Node:
    keys = tuple(keyword.arg or "" for keyword in tree.keywords)
    if "" in keys or len(set(keys)) < len(keys):
        raise scope.error(tree, f"the keywords of `{name}` are not distinct names", "Give each one once.")
    trees = [*tree.args, *(keyword.value for keyword in tree.keywords)]
    arguments = [checker.expect(argument, scope, *NUMBERS) for argument in trees]
    return checker.graph.node("external", Type.NUMBER, *arguments, value=(name, keys))


def _reduction(checker: Checker, name: str, tree: ast.Call, scope: Scope) -> Node:
    if name in ("min", "max") and len(tree.args) > 1 and not tree.keywords:
        entries = checker.alike(tree.args, scope, *NUMBERS_AND_POINTS)
        sequence = checker.graph.node("list", Type.SEQUENCE, *entries, element=entries[0].type)
    else:
        sequence = checker.sequence(arguments_of(name, tree, scope, ["sequence"])["sequence"], scope)
    if name in ("sum", "mean") and sequence.element in objects.MIXTURES:
        return objects.reduction(checker, name, sequence)
    is_logical = name in ("all", "any")
    if sequence.element not in ((Type.TRUTH,) if is_logical else NUMBERS_AND_POINTS):
        example = "e <= 1 for e in eta" if is_logical else "f(w) for f in Z"
        raise scope.error(tree, f"`{name}` cannot combine these entries", f"Write it like {name}({example}).")
    type_ = Type.TRUTH if is_logical else Type.POINT if sequence.element is Type.POINT else Type.NUMBER
    return checker.graph.node("reduce", type_, sequence, value=name)


def _range(checker: Checker, tree: ast.Call, scope: Scope) -> Node:
    parameters = ["stop"] if len(tree.args) < 2 else ["start", "stop", "step"]
    given = arguments_of("range", tree, scope, parameters, ["step"])
    nodes = {"start": checker.number(0), "stop": checker.number(0), "step": checker.number(1)}
    for key, argument in given.items():
        nodes[key] = checker.expect(argument, scope, *NUMBERS)
        if nodes[key].random:
            raise scope.error(
                argument,
                "a range may not be random",
                "Use a filter: sum(... for t in range(T) if t < random_t).",
            )
    node = checker.graph.node("range", Type.SEQUENCE, *nodes.values(), element=Type.NUMBER)
    if loops.known_length(node) > RANGE_LENGTH:
        raise scope.error(
            tree,
            f"the range is over the limit of {RANGE_LENGTH:,} entries",
            "Shorten it, or use a closed form.",
        )
    return node


def _as_on_paper(name: str) -> str | None:
    return f"Write {MEASURES_ON_PAPER[name]}." if name in MEASURES_ON_PAPER else None


def _chance(checker: Checker, name: str, tree: ast.Call, scope: Scope) -> Node:
    if name == "Pr" and len(tree.args) > 1:
        joint = ast.copy_location(ast.BoolOp(ast.And(), tree.args), tree.args[0])
        tree = ast.copy_location(ast.Call(tree.func, [joint], tree.keywords), tree)
    if len(tree.args) > 2 - (name == "entropy"):
        remedy = _as_on_paper(name) or "Name it: given=... or knowing=..."
        raise scope.error(tree.args[-1], f"`{name}` has too many arguments", remedy)
    written = arguments_of(name, tree, scope, _OVER_OUTCOMES[name], ["given", "knowing"])
    loose = len(checker.loose_chance)
    types = {"E": NUMBERS_AND_POINTS, "Var": NUMBERS_AND_POINTS, "Pr": (Type.TRUTH,), "worst": NUMBERS}.get(
        name
    )

    def checked(key: str, argument: ast.expr) -> Node:
        if key == "given":
            return checker.condition(argument, scope)
        if key == "x" and types:
            return checker.expect(argument, scope, *types)
        return information.observable(checker, argument, scope)

    found = {key: checked(key, argument) for key, argument in written.items()}
    nodes = list(found.values())
    del checker.loose_chance[loose:]
    _require_no_outcome_variable(name, nodes, tree, scope)
    # The output comes after every draw. In a population, though, E would see more than the run's data.
    may_average = not scope.in_algorithm or (scope.part == "output" and checker.spec.setting != "population")
    if not may_average and any(node.random for node in nodes):
        raise scope.error(
            tree,
            f"one run of the algorithm cannot take `{name}` of a random value",
            "Use mean(... for f in S).",
        )
    if name == "worst":
        return checker.graph.node("worst", Type.NUMBER, *nodes, random=False)
    if types is None:
        information.refuse_a_distribution(checker, found["x"], written["x"], scope)
        return information.information(checker, found)
    form = information.variance if name == "Var" else information.mean
    if (result := form(checker, found["x"], found.get("given"), found.get("knowing"))).random:
        checker.loose_chance.append((scope.formula, tree))
    return result


def _require_no_outcome_variable(name: str, nodes: list[Node], tree: ast.Call, scope: Scope) -> None:
    levels = frozenset().union(*(node.chance_levels for node in nodes))
    read = {part for node in nodes for part in node.parts()}
    for variable, node in scope.variables.items():
        if node.chance_levels & levels and (node in read or variable == "f"):
            raise scope.error(
                tree,
                f"`{name}` reads `{variable}`, a table's local name or a random loop variable",
                f"`{name}` is over all the randomness. Put it around the loop, or loop over range(T) or Z.",
            )


def _over_pairs(checker: Checker, name: str, tree: ast.Call, scope: Scope) -> Node:
    if scope.in_algorithm:
        raise scope.error(tree, f"the algorithm cannot read `{name}`", "It sees only its own dataset.")
    argument = arguments_of(name, tree, scope, ["x"])["x"]
    loose = len(checker.loose_chance)
    types = NUMBERS if name == "worst_pair" else NUMBERS_AND_POINTS
    node = checker.expect(argument, replace(scope, paired=True, expanded={}), *types)
    _require_no_outcome_variable(name, [node], tree, scope)
    _require_no_pair_variable(name, node, tree, scope)
    if node.random:
        formula, place = next(iter(checker.loose_chance[loose:]), (scope.formula, argument))
        raise formula.error(
            place,
            f"the argument of `{name}` is still random for a given pair",
            f"Write {name}(E(...)) or {name}(worst(...)).",
        )
    type_ = Type.POINT if node.type is Type.POINT else Type.NUMBER
    return checker.graph.node(name, type_, node, random=False, reads=frozenset({PAIRS}))


def _require_no_pair_variable(name: str, node: Node, tree: ast.Call, scope: Scope) -> None:
    for variable, value in scope.variables.items():
        if not value.levels and value.reads & {RUN, DATASET} and value in node.parts():
            raise scope.error(
                tree,
                f"`{name}` reads the argument `{variable}`, which has its value outside the pair",
                f"Put {name}(...) around the call of the let.",
            )
    if scope.paired and node.levels:
        raise scope.error(
            tree,
            f"`{name}` inside another pair reads a loop variable",
            "Move the loop inside it, or out of both.",
        )


def _draw(checker: Checker, name: str, tree: ast.Call, scope: Scope) -> Node:
    if not scope.in_algorithm:
        raise scope.error(
            tree,
            f"`{name}` draws only inside the algorithm",
            "Move it into the [algorithm] table, or give it a name under [random].",
        )
    given = laws.arguments(checker, name, arguments_of(name, tree, scope, LAWS[name]), scope)
    checker.draw_sites += 1
    checker.loose_chance.append((scope.formula, tree))
    return laws.draw(checker, name, given, checker.draw_sites, scope)
