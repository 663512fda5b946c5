"""The terms that add up to a bound, in the claim's own words."""

import ast
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from itertools import product

from boundcheck.errors import InputError
from boundcheck.language.claim import Claim
from boundcheck.language.syntax import ParsedFormula, name_of

_MOST_TERMS, _HANDICAP = 6, 16


@dataclass(frozen=True)
class BoundTerm:
    text: str
    isolated: Claim
    """The same claim with the other terms moved over, so that its ratio is the share of this one that a
    case needs."""
    favoured: Claim
    """With the other terms made larger, so that its closest cases are those that this one pays for."""


def summands(claim: Claim) -> list[BoundTerm]:
    """Empty unless the larger side is a sum of a few terms."""
    formula = claim.spec.claim
    match formula.tree:
        case ast.Compare(smaller, [ast.Lt() | ast.LtE() as order], [larger]):
            pass
        case ast.Compare(larger, [ast.Gt() | ast.GtE() as order], [smaller]):
            pass
        case _:
            return []
    relation = "<" if isinstance(order, ast.Lt | ast.Gt) else "<="

    def summand(term: str, others: list[str]) -> BoundTerm:
        rest = " - ".join(f"({part})" for part in (formula.written(smaller), *others))
        favoured = f"({formula.written(smaller)}) <= ({term}) + {_HANDICAP} * (({') + ('.join(others)}))"
        return BoundTerm(
            term, claim.changed(claim=f"{rest} {relation} ({term})"), claim.changed(claim=favoured)
        )

    try:
        terms = _Splitter(claim.spec.lets).terms(formula, larger)
        return [summand(term, terms[:i] + terms[i + 1 :]) for i, term in enumerate(terms) if len(terms) > 1]
    except InputError:
        # Written out, the formula is past a limit of length or depth.
        return []


class _Splitter:
    """A common factor is multiplied out. A difference is one quantity, as f(x) - f(y) is."""

    def __init__(self, lets: Mapping[str, ParsedFormula]) -> None:
        self._lets = lets
        self.terms = cache(self._terms)

    def _terms(self, formula: ParsedFormula, node: ast.expr) -> list[str]:
        found: list[str] = []
        match node:
            case ast.Name() if let := self._lets.get(name_of(node)):
                found = self.terms(let, let.tree)
            case ast.BinOp(left, ast.Add(), right):
                found = self.terms(formula, left) + self.terms(formula, right)
            case ast.BinOp(left, ast.Sub(), right):
                *first, last = self.terms(formula, left)
                found = [*first, f"{_factor(last)} - {_factor(formula.written(right))}"]
            case ast.BinOp(left, ast.Div(), right):
                divisor = _factor(formula.written(right), (ast.Pow,))
                found = [f"{_factor(term)} / {divisor}" for term in self.terms(formula, left)]
            case ast.BinOp(left, ast.Mult(), right):
                lefts = self.terms(formula, left)
                rights = [formula.written(right)] if len(lefts) > 1 else self.terms(formula, right)
                found = [
                    " * ".join(_factor(each) for each in pair if each != "1") or "1"
                    for pair in product(lefts, rights)
                ]
        return found if 1 < len(found) <= _MOST_TERMS else [formula.written(node)]


def _factor(text: str, tight: tuple[type[ast.operator], ...] = (ast.Mult, ast.Div, ast.Pow)) -> str:
    """In brackets, unless it is an atom or its last operation is `tight`."""
    tree = ParsedFormula(text, "claim").tree
    is_atom = isinstance(tree, ast.Name | ast.Constant | ast.Call | ast.Subscript)
    return text if is_atom or (isinstance(tree, ast.BinOp) and isinstance(tree.op, tight)) else f"({text})"
