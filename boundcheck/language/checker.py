"""From a formula's syntax tree to typed nodes, with every let written out where it is used."""

import ast
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from fractions import Fraction
from graphlib import CycleError, TopologicalSorter

from boundcheck.errors import InputError
from boundcheck.kernel import reals
from boundcheck.language import calls, limits, loops
from boundcheck.language.fields import Spec
from boundcheck.language.identities import better_form
from boundcheck.language.nodes import ELEMENTS, NUMBERS, NUMBERS_AND_POINTS, Graph, Node, Type
from boundcheck.language.scope import Scope
from boundcheck.language.syntax import Formula, name_of

_ARITHMETIC = {
    ast.Add: "+",
    ast.Sub: "-",
    ast.Mult: "*",
    ast.Div: "/",
    ast.Pow: "^",
    ast.Mod: "%",
    ast.FloorDiv: "//",
}
COMPARISONS = {ast.LtE: "<=", ast.GtE: ">=", ast.Lt: "<", ast.Gt: ">", ast.Eq: "==", ast.NotEq: "!="}
_FOLDS: dict[str, Callable[[reals.Real, reals.Real], reals.Real]] = {
    "+": lambda left, right: left + right,
    "-": lambda left, right: left - right,
    "*": lambda left, right: left * right,
    "/": reals.divide,
    "^": reals.power,
}
_REMEDIES = {
    Type.POINT: "Take its norm(...), a dot(...) or a coordinate x[0].",
    Type.SEQUENCE: "Take an entry x[t], or reduce it, as in sum(e^2 for e in eta).",
    Type.LOSS: "Apply it to a point, as in f(w).",
    Type.MECHANISM: "Measure it, as in dp_epsilon(m, delta).",
    Type.BALL: "Use radius(W) or max_norm(W).",
}


class Checker(ABC):
    """The grammar. A subclass says what the predefined names mean."""

    def __init__(self, spec: Spec) -> None:
        self.spec = spec
        self.graph = Graph()
        self.used: set[str] = set()
        self.loose_chance: list[tuple[Formula, ast.expr]] = []
        """Where the current formula reads something random outside any E."""
        self.draw_sites = 0
        self.plain_lets: dict[str, Node] = {}
        self.turns: dict[Node, float] = {}
        """For each loop, the turns that it is known to take, with those of the loops inside it."""
        self._open_lets: list[str] = []
        self._nesting = self._parts = 0

    @abstractmethod
    def predefined(self, name: str, tree: ast.expr, scope: Scope) -> Node: ...

    @abstractmethod
    def defines(self, name: str, scope: Scope) -> bool: ...

    @contextmanager
    def apart(self) -> Iterator[None]:
        """For a run, which is a computation of its own, outside whatever formula first reads it."""
        outer = self._open_lets, self.loose_chance, self.draw_sites
        self._open_lets, self.loose_chance = [], []
        yield
        self._open_lets, self.loose_chance, self.draw_sites = outer

    def check(self, tree: ast.expr, scope: Scope) -> Node:
        self._nesting += 1
        self._parts += 1
        if self._nesting > limits.FORMULA_DEPTH:
            raise self._cycle_error(tree, scope) or scope.formula.too_deep()
        if self._parts > limits.FORMULA_PARTS:
            raise scope.error(
                None,
                f"with its lets written out, the claim is over the limit of {limits.FORMULA_PARTS:,} parts",
                "Simplify it.",
            )
        node = better_form(self.graph, self._dispatch(tree, scope))
        self._nesting -= 1
        if node.height > limits.FORMULA_DEPTH:
            raise scope.formula.too_deep()
        return node

    def _dispatch(self, tree: ast.expr, scope: Scope) -> Node:
        match tree:
            case ast.Constant(bool(truth)):
                return self.truth(truth)
            case ast.Constant(str(text)):
                return self.graph.node("text", Type.TEXT, value=text)
            case ast.Constant(int() | float()):
                return self.number(scope.formula.number(tree))
            case ast.Name():
                return self._name(tree, scope)
            case ast.BinOp(left, operator, right) if type(operator) in _ARITHMETIC:
                operands = (self.expect(side, scope, *NUMBERS_AND_POINTS) for side in (left, right))
                return self._arithmetic(_ARITHMETIC[type(operator)], *operands, tree=right, scope=scope)
            case ast.UnaryOp(ast.USub() | ast.UAdd() as sign, operand):
                node = self.expect(operand, scope, *NUMBERS_AND_POINTS)
                return node if isinstance(sign, ast.UAdd) else self.arithmetic("-", self.number(0), node)
            case ast.UnaryOp(ast.Not(), operand):
                return self.graph.node("not", Type.TRUTH, self.condition(operand, scope))
            case ast.BoolOp(operator, operands):
                op = "and" if isinstance(operator, ast.And) else "or"
                return self.graph.node(op, Type.TRUTH, *(self.condition(part, scope) for part in operands))
            case ast.Compare():
                return self._comparison(tree, scope)
            case ast.IfExp(test, if_true, if_false):
                branches = self.alike([if_true, if_false], scope, *ELEMENTS)
                return self.graph.node("if", branches[0].type, self.condition(test, scope), *branches)
            case ast.List(entries) | ast.Tuple(entries) if entries:
                nodes = self.alike(entries, scope, *ELEMENTS, Type.MECHANISM)
                return self.graph.node("list", Type.SEQUENCE, *nodes, element=nodes[0].type)
            case ast.GeneratorExp(entry, clauses) | ast.ListComp(entry, clauses):
                return loops.check_generator(self, entry, clauses, scope)
            case ast.Subscript(ast.Name("E" | "Pr" as name), inside) if name not in scope.variables:
                arguments = inside.elts if isinstance(inside, ast.Tuple) else [inside]
                call = ast.copy_location(ast.Call(tree.value, arguments, []), tree)
                return calls.check_call(self, call, scope)
            case ast.Subscript():
                return loops.check_subscript(self, tree, scope)
            case ast.Call():
                return calls.check_call(self, tree, scope)
        raise scope.error(
            tree, "this is not part of the language", "See the language reference for what there is."
        )

    def expect(self, tree: ast.expr, scope: Scope, *types: Type) -> Node:
        node = self.check(tree, scope)
        if node.type not in types:
            remedy = _REMEDIES.get(
                node.type, "Use a comparison such as x > 0." if types == (Type.TRUTH,) else ""
            )
            if types == (Type.POINT,) and node.type in NUMBERS:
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
        node = self.expect(tree, scope, Type.SEQUENCE, Type.POINT)
        if node.type is Type.POINT:
            return self.graph.node("coordinates", Type.SEQUENCE, node, element=Type.NUMBER)
        return node

    def alike(self, trees: list[ast.expr], scope: Scope, *types: Type) -> list[Node]:
        """Values of one type, a number widening to a point."""
        nodes = [self.expect(tree, scope, *types) for tree in trees]
        found = {node.type for node in nodes}
        if Type.LOSS in found and len(found) > 1:
            raise scope.error(trees[0], "a loss stands beside something else", "Apply it to a point: f(w).")
        if Type.MECHANISM in found and len(found) > 1:
            raise scope.error(trees[0], "a mechanism stands beside something else", _REMEDIES[Type.MECHANISM])
        widest = max(found, key=(Type.TRUTH, Type.NUMBER, Type.POINT, Type.LOSS, Type.MECHANISM).index)
        return [self.widen(node, widest) for node in nodes]

    def widen(self, node: Node, type_: Type) -> Node:
        return node if node.type is type_ else self.graph.node("widen", type_, node)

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

    def _arithmetic(self, op: str, left: Node, right: Node, *, tree: ast.expr, scope: Scope) -> Node:
        if op == "^" and right.constant is not None and abs(reals.to_float(right.constant)) > limits.EXPONENT:
            raise scope.error(
                tree, f"the exponent is over the limit of {limits.EXPONENT:,}", "Compare logarithms instead."
            )
        return self.arithmetic(op, left, right)

    def _name(self, tree: ast.Name, scope: Scope) -> Node:
        name = name_of(tree)
        if name in scope.variables:
            node = scope.variables[name]
        elif scope.own_names and name in self.spec.lets:
            return self._let(name, tree, scope)
        else:
            node = self.predefined(name, tree, scope)
        if node.random:
            self.loose_chance.append((scope.formula, tree))
        return node

    def _let(self, name: str, tree: ast.expr, scope: Scope) -> Node:
        if name in scope.expanded:
            return scope.expanded[name]
        if name in self._open_lets:
            raise _cycle([*self._open_lets[self._open_lets.index(name) :], name], tree, scope)
        self.used.add(name)
        self._open_lets.append(name)
        formula, sites = self.spec.lets[name], self.draw_sites
        node = self.check(formula.tree, replace(scope, formula=formula))
        self._open_lets.pop()
        # Like a macro, a let that holds bernoulli() or normal() draws afresh at each use.
        if sites == self.draw_sites:
            scope.expanded[name] = node
        is_outermost = scope.paired == (self.spec.setting == "neighbors") and not scope.second
        if is_outermost and node.type in NUMBERS_AND_POINTS and not (node.random or node.levels):
            self.plain_lets.setdefault(name, node)
        return node

    def _cycle_error(self, tree: ast.expr, scope: Scope) -> InputError | None:
        """A long circle of lets reaches the depth limit before it closes."""
        lets = self.spec.lets
        reads = {
            name: {name_of(part) for part in ast.walk(formula.tree) if isinstance(part, ast.Name)}
            & lets.keys()
            for name, formula in lets.items()
        }
        try:
            TopologicalSorter(reads).prepare()
        except CycleError as error:
            return _cycle(error.args[1][::-1], tree, scope)
        return None

    def _comparison(self, tree: ast.Compare, scope: Scope) -> Node:
        if any(type(operator) not in COMPARISONS for operator in tree.ops):
            raise scope.error(tree, "`in` and `is` do not compare", "Use one of <=, >=, <, >, == and !=.")
        symbols = [COMPARISONS[type(operator)] for operator in tree.ops]
        types = NUMBERS_AND_POINTS if set(symbols) <= {"==", "!="} else NUMBERS
        sides = [self.expect(side, scope, *types) for side in (tree.left, *tree.comparators)]
        links = [self.compare(symbol, *sides[index : index + 2]) for index, symbol in enumerate(symbols)]
        return links[0] if len(links) == 1 else self.graph.node("and", Type.TRUTH, *links)

    def compare(self, symbol: str, left: Node, right: Node) -> Node:
        """The result has the smaller side first."""
        if symbol == "!=":
            return self.graph.node("not", Type.TRUTH, self.compare("==", left, right))
        if symbol.startswith(">"):
            symbol, left, right = symbol.replace(">", "<"), right, left
        return self.graph.node(symbol, Type.TRUTH, left, right)


def _cycle(names: list[str], tree: ast.expr, scope: Scope) -> InputError:
    circle = " -> ".join(names if len(names) <= 8 else [*names[:4], "...", *names[-2:]])
    return scope.error(tree, f"the lets form a cycle: {circle}", "Define one of them without the others.")
