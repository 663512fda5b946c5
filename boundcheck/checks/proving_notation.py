"""The numbers and points of a certificate as a person would write them."""

import ast
import re
from collections.abc import Iterator
from fractions import Fraction

from boundcheck.errors import InputError
from boundcheck.kernel.gram.names import wrapped
from boundcheck.language.latex import formula_latex
from boundcheck.language.syntax import ParsedFormula
from boundcheck.results import Formula


def typeset(text: str) -> Formula:
    """A name that the claim language cannot read leaves the formula as text."""
    formula = f"norm({text[1:-3]})^2" if text.startswith("|") else re.sub(r"^(\w+) = ", r"\1 == ", text)
    try:
        return Formula(text, text and formula_latex(ParsedFormula(formula, "")))
    except (InputError, KeyError):
        return Formula(text)


def spoken(notation: str) -> str:
    """`1/4/{beta}` is `1 / (4 * beta)`. The kernel has read the notation already."""
    names = re.findall(r"\{(.*?)\}", notation)
    places = iter(range(len(names)))
    python = re.sub(r"\{.*?\}", lambda _: f"symbol({next(places)})", notation.strip())
    try:
        return _Speaker(names).sum(ast.parse(python, mode="eval").body)
    except RecursionError:
        return re.sub("[{}]", "", notation)


class _Speaker:
    def __init__(self, names: list[str]) -> None:
        self._names = names

    def sum(self, tree: ast.expr, sign: int = 1) -> str:
        terms = [self._product(term, own) for term, own in _terms(tree, sign)]
        lead = next((place for place, (is_negative, _) in enumerate(terms) if not is_negative), 0)
        terms.insert(0, terms.pop(lead))
        line = "".join(f" {'+-'[is_negative]} {text}" for is_negative, text in terms)
        return "-" * terms[0][0] + line[3:]

    def _product(self, tree: ast.expr, sign: int) -> tuple[bool, str]:
        """Whether it has a minus sign, and the rest."""
        constant, factors = Fraction(sign), []
        for factor, power in _factors(tree, 1):
            if isinstance(factor, ast.Constant) and isinstance(factor.value, int):
                constant *= Fraction(factor.value) ** power
            else:
                factors.append((factor, power))
        sides: dict[int, list[str]] = {1: [], -1: []}
        for factor, power in factors:
            # -(a - 2) reads better as (2 - a).
            turns = constant < 0 and isinstance(factor, ast.BinOp) and isinstance(factor.op, ast.Sub)
            constant = -constant if turns else constant
            sides[power].append(f"({self.sum(factor, -1)})" if turns else self._factor(factor))
        top = [str(abs(constant.numerator))] * (abs(constant.numerator) != 1 or not sides[1]) + sides[1]
        bottom = [str(constant.denominator)] * (constant.denominator != 1) + sides[-1]
        under = " * ".join(bottom)
        return constant < 0, " * ".join(top) + (f" / ({under})" if bottom[1:] else under and f" / {under}")

    def _factor(self, tree: ast.expr) -> str:
        match tree:
            case ast.Call(ast.Name("symbol"), [ast.Constant(int(place))]):
                return wrapped(self._names[place])
            case ast.Call(ast.Name(name), [argument]):
                return f"{name}({self.sum(argument)})"
            case ast.BinOp(left, ast.MatMult(), right):
                first, second = self.sum(left), self.sum(right)
                return f"norm({first})^2" if first == second else f"dot({first}, {second})"
            case ast.BinOp(left, ast.Pow(), right):
                base = self._factor(left)
                return f"{base if '^' not in base or base[-1] == ')' else f'({base})'}^{self._factor(right)}"
            case ast.Name() | ast.Constant():
                return ast.unparse(tree)
        return f"({self.sum(tree)})"


def _terms(tree: ast.expr, sign: int) -> Iterator[tuple[ast.expr, int]]:
    if isinstance(tree, ast.BinOp) and isinstance(tree.op, ast.Add | ast.Sub):
        yield from _terms(tree.left, sign)
        yield from _terms(tree.right, sign if isinstance(tree.op, ast.Add) else -sign)
    else:
        yield tree, sign


def _factors(tree: ast.expr, power: int) -> Iterator[tuple[ast.expr, int]]:
    if isinstance(tree, ast.BinOp) and isinstance(tree.op, ast.Mult | ast.Div):
        yield from _factors(tree.left, power)
        yield from _factors(tree.right, power if isinstance(tree.op, ast.Mult) else -power)
    elif isinstance(tree, ast.UnaryOp):
        yield ast.Constant(-1), 1
        yield from _factors(tree.operand, power)
    else:
        yield tree, power
