"""From a formula's syntax tree to typed nodes, with every let written out where it is used."""

import ast
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter

from boundcheck.errors import InputError
from boundcheck.kernel import reals
from boundcheck.language import calls, limits, loops, objects
from boundcheck.language.checker import Checker
from boundcheck.language.fields import Spec
from boundcheck.language.identities import better_form
from boundcheck.language.nodes import ELEMENTS, NUMBERS, NUMBERS_AND_POINTS, Node, Type, as_element
from boundcheck.language.scope import Scope
from boundcheck.language.syntax import name_of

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


class Grammar(Checker):
    def __init__(self, spec: Spec) -> None:
        super().__init__(spec)
        self.used: set[str] = set()
        self.plain_lets: dict[str, Node] = {}
        self.random_lets: dict[str, Node] = {}
        self._open_lets: list[str] = []
        self._nesting = self._parts = 0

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
                operands = [self.expect(side, scope, *ELEMENTS) for side in (left, right)]
                if any(each.type in objects.MIXTURES for each in operands):
                    return objects.arithmetic(
                        self, _ARITHMETIC[type(operator)], operands[0], operands[1], tree, scope
                    )
                return self._arithmetic(_ARITHMETIC[type(operator)], *operands, tree=right, scope=scope)
            case ast.UnaryOp(ast.USub() | ast.UAdd() as sign, operand):
                node = self.expect(operand, scope, *ELEMENTS)
                if node.type in objects.MIXTURES and isinstance(sign, ast.USub):
                    return objects.negated(self, node)
                return node if isinstance(sign, ast.UAdd) else self.arithmetic("-", self.number(0), node)
            case ast.UnaryOp(ast.Not(), operand):
                return self.graph.node("not", Type.TRUTH, self.condition(operand, scope))
            case ast.BoolOp(operator, operands):
                op = "and" if isinstance(operator, ast.And) else "or"
                return self.graph.node(op, Type.TRUTH, *(self.condition(part, scope) for part in operands))
            case ast.Compare(ops=[ast.In() | ast.NotIn()]):
                return objects.contains(self, tree, scope)
            case ast.Compare():
                return self._comparison(tree, scope)
            case ast.IfExp(test, if_true, if_false):
                branches = self.alike([if_true, if_false], scope, *ELEMENTS, Type.SEQUENCE)
                return self.graph.entry("if", as_element(branches[0]), self.condition(test, scope), *branches)
            case ast.List(entries) | ast.Tuple(entries) if entries:
                return loops.listed(
                    self, self.alike(entries, scope, *ELEMENTS, Type.MECHANISM, Type.SEQUENCE)
                )
            case ast.GeneratorExp(entry, clauses) | ast.ListComp(entry, clauses):
                return loops.check_generator(self, entry, clauses, scope)
            case ast.Subscript(ast.Name("E" | "Pr" as name), inside) if name not in scope.variables:
                arguments = inside.elts if isinstance(inside, ast.Tuple) else [inside]
                call = ast.copy_location(ast.Call(tree.value, arguments, []), tree)
                return calls.check_call(self, call, scope)
            case ast.Subscript():
                return loops.check_subscript(self, tree, scope)
            case ast.Call(ast.Name() as called) if self._takes_arguments(name_of(called), scope):
                return self._called_let(name_of(called), tree, scope)
            case ast.Call():
                return calls.check_call(self, tree, scope)
        raise scope.error(
            tree, "this is not part of the language", "See the language reference for what there is."
        )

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
        elif self._takes_arguments(name, scope):
            usage = f"Write {name}({', '.join(self.spec.lets[name].parameters)})."
            raise scope.error(tree, f"the let `{name}` takes arguments", usage)
        elif scope.own_names and name in self.spec.lets:
            return self._let(name, tree, scope)
        else:
            node = self.predefined(name, tree, scope)
        if node.random:
            self.loose_chance.append((scope.formula, tree))
        return node

    def _takes_arguments(self, name: str, scope: Scope) -> bool:
        let = self.spec.lets.get(name) if scope.own_names and name not in scope.variables else None
        return bool(let and let.parameters)

    def _called_let(self, name: str, tree: ast.Call, scope: Scope) -> Node:
        given = calls.arguments_of(name, tree, scope, self.spec.lets[name].parameters)
        arguments = {key: self.check(argument, scope) for key, argument in given.items()}
        return self._let(name, tree, scope.with_names(arguments))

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
        reads_an_argument = formula.parameters or any(
            self.spec.lets[each].parameters for each in self._open_lets
        )
        # A draw in a loop of its own still depends on the turns around the let, which `levels` omits.
        draws_at_each_turn = sites != self.draw_sites and scope.in_algorithm and scope.depth
        if is_outermost and not (node.levels or reads_an_argument or draws_at_each_turn):
            if node.random:
                self.random_lets.setdefault(name, node)
            elif node.type in NUMBERS_AND_POINTS:
                self.plain_lets.setdefault(name, node)
        return node

    def _cycle_error(self, tree: ast.expr, scope: Scope) -> InputError | None:
        """A long circle of lets reaches the depth limit before it closes."""
        lets = self.spec.lets
        reads = {name: formula.names & lets.keys() for name, formula in lets.items()}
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


def _cycle(names: list[str], tree: ast.expr, scope: Scope) -> InputError:
    circle = " -> ".join(names if len(names) <= 8 else [*names[:4], "...", *names[-2:]])
    return scope.error(tree, f"the lets form a cycle: {circle}", "Define one of them without the others.")
