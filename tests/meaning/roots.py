"""What a claim means whose example has `~` values. Each is found by bisection.

Continuity is not reasoned about: a change of sign is a solution if the gap vanishes where the bisection ends.
"""

import ast
import math
import re
from fractions import Fraction

from tests.meaning.arithmetic import to_precise
from tests.meaning.formulas import parse
from tests.meaning.reference import MOST_WORK, Reference
from tests.meaning.sets import rational

_REACH, _HALVINGS, _VANISHED = Fraction(1, 10**9), 120, Fraction(1, 10**35)
_UNKNOWN = object()


class _UnsolvedError(Exception):
    """A formula read a `~` value that is not yet known."""


def _tildes(example):
    """The number after each tilde, by its key and its index, which is None for a single number."""
    return {
        (name, index): Fraction(text[1:])
        for name, value in example.items()
        for index, text in (enumerate(value) if isinstance(value, list) else [(None, value)])
        if isinstance(text, str) and text.startswith("~")
    }


def _without_tildes(value):
    if isinstance(value, list):
        return [*map(_without_tildes, value)]
    return value.removeprefix("~") if isinstance(value, str) else value


class WithValues(Reference):
    """The reference with other numbers in some places of the example."""

    def __init__(self, fields, values, most_work=math.inf):
        example = {name: _without_tildes(value) for name, value in fields["example"][0].items()}
        super().__init__(fields, example, most_work=most_work)
        self.values = values

    def predefined(self, name, scope):
        value = super().predefined(name, scope)
        if any(own == name and index is not None for own, index in self.values):
            return type(value)(self.values.get((name, index), each) for index, each in enumerate(value))
        return self.values.get((name, None), value)

    def value(self, tree, scope):
        if (value := super().value(tree, scope)) is _UNKNOWN:
            raise _UnsolvedError
        return value


def _conjuncts(tree, reference):
    """With `all(... for t in range(...))` written out."""
    if isinstance(tree, ast.BoolOp) and isinstance(tree.op, ast.And):
        return [each for part in tree.values for each in _conjuncts(part, reference)]
    if isinstance(tree, ast.Call) and tree.func.id == "all":
        (clause,), entry = tree.args[0].generators, ast.unparse(tree.args[0].elt)
        turns = reference.fixed_value(clause.iter)
        return [parse(re.sub(rf"\b{clause.target.id}\b", str(turn), entry)).value for turn in turns]
    return [tree]


def _solution(reference, place, near, equation):
    difference = ast.BinOp(equation.left, ast.Sub(), equation.comparators[0])

    def gap(x):
        reference.values[place] = x
        found = reference.fixed_value(difference)
        if found is None:
            raise _UnsolvedError
        return rational(found)

    low, high = near * (1 - _REACH), near * (1 + _REACH)
    try:
        if (first := gap(low)) * gap(high) >= 0:
            return None
        for _ in range(_HALVINGS):
            middle = (low + high) / 2
            low, high = (middle, high) if gap(middle) * first > 0 else (low, middle)
        return low if max(abs(gap(low)), abs(gap(high))) < _VANISHED else None
    except _UnsolvedError:
        return None
    finally:
        reference.values[place] = _UNKNOWN


def _solve(reference, tildes, conditions):
    """Sets what values it can, and takes from `conditions` the equations that gave them."""
    for place, near in tildes.items():
        for each in conditions if reference.values[place] is _UNKNOWN else ():
            is_equation = isinstance(each, ast.Compare) and isinstance(each.ops[0], ast.Eq)
            if is_equation and (found := _solution(reference, place, near, each)):
                reference.values[place] = found
                conditions.remove(each)
                return _solve(reference, tildes, conditions)
    return _UNKNOWN not in reference.values.values()


def meaning_at_roots(fields, most_work=MOST_WORK):
    """None if some `~` value is near no solution."""
    tildes = _tildes(fields["example"][0])
    solver = WithValues(fields, dict.fromkeys(tildes, _UNKNOWN))
    conditions = [each for text in fields["assume"] for each in _conjuncts(parse(text).value, solver)]
    if not _solve(solver, tildes, conditions):
        return None
    # The reference's chances are fractions, and `q` is the variable that generated claims use as one.
    values = {place: x if place[0] == "q" else to_precise(x) for place, x in solver.values.items()}
    reference = WithValues({**fields, "assume": [*map(ast.unparse, conditions)]}, values, most_work)
    reference.numbers.inexact = True
    return reference.meaning()
