"""The reference's reading of a formula: Python's syntax tree, walked afresh at every use."""

import ast
import math
import re
from fractions import Fraction
from typing import NamedTuple

from tests.meaning.arithmetic import TooLargeError, precise
from tests.meaning.losses import as_function
from tests.meaning.outcomes import Outcome, Pair

OPERATORS = {
    ast.Add: "+",
    ast.Sub: "-",
    ast.Mult: "*",
    ast.Div: "/",
    ast.Pow: "^",
    ast.Mod: "%",
    ast.FloorDiv: "//",
}
RELATIONS = {ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Eq: "==", ast.NotEq: "!="}
PASTED = {
    "≤": "<=",
    "≥": ">=",
    "≠": "!=",
    "−": "-",
    " × ": " * ",
    " ÷ ": " / ",
    "**": "^",
    "½": "0.5",
    "∞": "inf",
}
PASTED |= {" ∈ ": " in ", "√(": "sqrt(", "ln(": "log(", "β": "beta"}
_COORDINATEWISE = ("sqrt", "exp", "log", "abs", "sign", "floor", "ceil", "Phi")


class Broken(list):
    """The entries of a sequence up to where a missing value hides how it goes on."""


class Scope(NamedTuple):
    variables: dict
    outcome: Outcome | None = None
    pair: Pair | None = None
    run: int | None = None
    """Inside the algorithm: 0 on S, and 1 on S2."""
    update: int | None = None
    uses: tuple = ()
    """The uses of lets that lead to this text."""
    turns: tuple = ()
    """Of the loops around it, from the outermost."""


def parse(text):
    """The one statement of the text: a formula, or a line of a table."""
    for pasted, plain in PASTED.items():
        text = text.replace(pasted, plain)
    text = re.sub(r"(\w+)²", r"(\1^2)", text.strip())
    return ast.parse(text.replace("^", "**")).body[0]


class Formulas:
    """The grammar. A subclass gives the predefined names, and the functions that need the case."""

    def __init__(self, numbers, lets, declared, most_work):
        self.numbers, self.declared, self._work_left = numbers, declared, most_work
        headings = {key: re.findall(r"\w+", key) for key in lets}
        self.lets = {headings[key][0]: parse(text).value for key, text in lets.items()}
        self._parameters = {name: parameters for name, *parameters in headings.values() if parameters}

    def predefined(self, name, scope):
        raise NotImplementedError

    def call(self, name, tree, scope):
        raise NotImplementedError

    def spend(self, work):
        self._work_left -= work
        if self._work_left < 0:
            raise TooLargeError

    def value(self, tree, scope):
        self.spend(1)
        return getattr(self, f"_{type(tree).__name__}")(tree, scope)

    def _Constant(self, tree, scope):
        return tree.value if isinstance(tree.value, int) else Fraction(str(tree.value))

    def _Name(self, tree, scope):
        if tree.id in scope.variables:
            return scope.variables[tree.id]
        if tree.id in self.lets:
            return self.value(self.lets[tree.id], scope._replace(uses=(*scope.uses, tree)))
        if tree.id in ("pi", "inf"):
            self.numbers.inexact = True
            return +getattr(precise, tree.id)
        return self.predefined(tree.id, scope)

    def _BinOp(self, tree, scope):
        left, right = self.value(tree.left, scope), self.value(tree.right, scope)
        return self.numbers.combine(OPERATORS[type(tree.op)], left, right)

    def _UnaryOp(self, tree, scope):
        value = self.value(tree.operand, scope)
        if isinstance(tree.op, ast.Not):
            return None if value is None else not value
        return self.numbers.combine("-" if isinstance(tree.op, ast.USub) else "+", 0, value)

    def _BoolOp(self, tree, scope):
        truths = (self.value(part, scope) for part in tree.values)
        return _until(isinstance(tree.op, ast.Or), truths)

    def _Compare(self, tree, scope):
        left = self.value(tree.left, scope)
        if isinstance(tree.ops[0], ast.In | ast.NotIn):
            region, point = self.value(tree.comparators[0], scope), self.numbers.point(left)
            if region is None or None in point:
                return None
            return region.contains(self.numbers, point) == isinstance(tree.ops[0], ast.In)
        for relation, operand in zip(tree.ops, tree.comparators, strict=True):
            right = self.value(operand, scope)
            truth = self.numbers.compare(RELATIONS[type(relation)], left, right)
            if not truth:
                return truth
            left = right
        return True

    def _IfExp(self, tree, scope):
        truth = self.value(tree.test, scope)
        return None if truth is None else self.value(tree.body if truth else tree.orelse, scope)

    def _List(self, tree, scope):
        return [self.value(entry, scope) for entry in tree.elts]

    def _GeneratorExp(self, tree, scope):
        entries = []
        return entries if self._loop(tree.elt, tree.generators, scope, entries) else Broken(entries)

    _Tuple, _ListComp = _List, _GeneratorExp

    def _loop(self, entry, clauses, scope, entries):
        """Adds to `entries`, and says whether it came to the end."""
        if not clauses:
            entries.append(self.value(entry, scope))
            return True
        clause, *inner_clauses = clauses
        items = self._sequence(clause.iter, scope)
        for turn, item in enumerate(items):
            variables = {**scope.variables, **_unpacked(clause.target, item)}
            inner = scope._replace(variables=variables, turns=(*scope.turns, turn))
            kept = self.all_true(clause.ifs, inner)
            if kept is None or (kept and not self._loop(entry, inner_clauses, inner, entries)):
                return False
        return not isinstance(items, Broken)

    def all_true(self, conditions, scope):
        return _until(False, (self.value(condition, scope) for condition in conditions))

    def _sequence(self, tree, scope):
        value = self.value(tree, scope)
        if value is None and not isinstance(tree, ast.Name | ast.BinOp) and _holds_rows(tree):
            return Broken()
        return value if isinstance(value, list) else list(self.numbers.point(value))

    def _Subscript(self, tree, scope):
        part = tree.slice
        if getattr(tree.value, "id", "") in ("E", "Pr"):
            return self._Call(ast.Call(tree.value, getattr(part, "elts", [part]), []), scope)
        items = self._sequence(tree.value, scope)
        if not isinstance(part, ast.Slice):
            index = self._position(part, scope)
            return items[index] if index is not None and index < len(items) else self.numbers.missing()
        start = self._position(part.lower, scope) if part.lower else 0
        stop = self._position(part.upper, scope) if part.upper else len(items)
        if start is None or stop is None:
            return Broken()
        is_cut_short = isinstance(items, Broken) and (not part.upper or stop > max(start, len(items)))
        return (Broken if is_cut_short else list)(items[start:stop])

    def _position(self, tree, scope):
        index = self.numbers.whole(self.value(tree, scope))
        return self.numbers.missing() if index is None or index < 0 else index

    def _Call(self, tree, scope):
        name, numbers = getattr(tree.func, "id", None), self.numbers
        if name in self._parameters:
            arguments = zip(
                self._parameters[name], (self.value(each, scope) for each in tree.args), strict=True
            )
            inner = scope._replace(variables={**scope.variables, **dict(arguments)}, uses=(*scope.uses, tree))
            return self.value(self.lets[name], inner)
        if name in ("zip", "enumerate"):
            first, *others = (self.value(argument, scope) for argument in tree.args)
            items = zip(first, *others, strict=False) if name == "zip" else enumerate(first, *others)
            return Broken() if isinstance(first, Broken) else [list(item) for item in items]
        if name in ("comb", "factorial"):
            whole = [numbers.whole(self.value(argument, scope)) for argument in tree.args]
            return None if None in whole else getattr(math, name)(*whole)
        if name == "log2":
            return numbers.scalar("/", numbers.apply("log", self.value(tree.args[0], scope)), numbers.log(2))
        if name in (
            None,
            "f",
            "F",
            "F_S",
            "F_S2",
            "removed",
            "added",
            *scope.variables,
            *self.lets,
            *self.declared,
        ):
            loss, point = self.value(tree.func, scope), numbers.point(self.value(tree.args[0], scope))
            return None if loss is None or None in point else self.of_loss(loss, "value", point)
        if name in _COORDINATEWISE:
            return numbers.apply(name, self.value(tree.args[0], scope))
        if name in ("norm", "dot", "clip"):
            arguments = [self.value(argument, scope) for argument in tree.args]
            if name == "norm" and len(arguments) == 2 and (order := arguments.pop()) != 2:
                items = arguments[0] if isinstance(arguments[0], list) else numbers.point(arguments[0])
                sizes = type(items)(numbers.apply("abs", each) for each in items)
                return self._reduce("sum" if order == 1 else "max", sizes)
            return getattr(numbers, name)(
                *(tuple(each) if type(each) is list else each for each in arguments)
            )
        if name == "range":
            ends = [numbers.whole(self.value(argument, scope)) for argument in tree.args]
            return Broken() if None in ends else list(range(*ends))
        if name in ("len", "sum", "prod", "mean", "min", "max", "all", "any"):
            several = len(tree.args) > 1
            listed = ast.List(tree.args) if several else tree.args[0]
            return self._reduce(name, self._sequence(listed, scope))
        return self.call(name, tree, scope)

    def of_loss(self, loss, what, point):
        loss = as_function(loss)
        self.spend(5 * len(loss.parts))
        return getattr(loss, what)(self.numbers, point)

    def _reduce(self, name, items):
        numbers = self.numbers
        if name in ("all", "any"):
            return _until(name == "any", [*items, None] if isinstance(items, Broken) else items)
        if isinstance(items, Broken):
            return None
        if name == "len":
            return len(items)
        if name in ("min", "max"):
            return numbers.fold(name, items[1:], items[0]) if items else numbers.missing()
        if name == "prod":
            return numbers.fold("*", items, 1)
        total = numbers.fold("+", items, 0)
        return total if name == "sum" else numbers.combine("/", total, len(items))


def _holds_rows(tree):
    """Whether a choice is one between sequences, so that where it is missing, so is the length."""
    if isinstance(tree, ast.IfExp):
        return isinstance(tree.body, ast.List)
    inner = getattr(tree, "value", None)
    return getattr(inner, "id", "") in ("grid", "rv_s") or isinstance(
        getattr(inner, "elts", [0])[0], ast.List
    )


def _unpacked(target, item):
    if isinstance(target, ast.Name):
        return {target.id: item}
    return {name: x for pair in zip(target.elts, item, strict=True) for name, x in _unpacked(*pair).items()}


def _until(decisive, truths):
    """Lazy `or` if `decisive` is true, and lazy `and` if it is false."""
    for truth in truths:
        if truth is None or bool(truth) == decisive:
            return truth
    return not decisive
