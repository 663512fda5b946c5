"""The text of a certificate's numbers and points.

A symbol's name stands in braces. There are whole numbers, `+ - * / **`, `@` for the dot product, `zero`,
`norm(x)`, and `E(x)` for the mean over all chance.
"""

import ast
import re
from collections.abc import Callable
from functools import reduce

from flint import fmpq

from boundcheck.errors import InputError
from boundcheck.kernel.gram.algebra import Coefficient, Form, Vec
from boundcheck.kernel.gram.model import Model
from boundcheck.kernel.proof import chance
from boundcheck.kernel.proof.signs import sign_of

_LONGEST, _LETTERS_OF_A_STEP, _HIGHEST_POWER = 100_000, 50, 150
_NAME = r"\{([^{}]*)\}"


class BadProofError(InputError):
    """A certificate does not show what it should."""


def read_number(model: Model, text: str) -> Form:
    value = read(model, text)
    if not isinstance(value, Form):
        raise BadProofError(f"`{text[:80]}` is a point where a number is needed")
    return value


def read_point(model: Model, text: str) -> Vec:
    value = read(model, text)
    if not isinstance(value, Vec):
        raise BadProofError(f"`{text[:80]}` is a number where a point is needed")
    return value


def read(model: Model, text: str) -> Form | Vec:
    model.spend(len(text) // _LETTERS_OF_A_STEP)
    names = re.findall(_NAME, text)
    places = iter(range(len(names)))
    try:
        if len(text) > _LONGEST:
            raise SyntaxError
        tree = ast.parse(re.sub(_NAME, lambda _: f"symbol({next(places)})", text.strip()), mode="eval")
        return _value(model, tree.body, lambda place: model.named(names[place]))
    except (SyntaxError, ValueError, RecursionError, MemoryError, IndexError) as error:
        if isinstance(error, InputError):
            raise
        raise BadProofError(f"`{text[:80]}` is not a number or a point") from None
    except KeyError as error:
        raise BadProofError(f"the claim has nothing called {error}") from None


def _value(model: Model, tree: ast.expr, symbol: Callable[[int], Form | Vec]) -> Form | Vec:
    match tree:
        case ast.Constant(value=int(whole)):
            return Form.of(int(whole))
        case ast.Name(id="zero"):
            return Vec()
        case ast.Call(func=ast.Name(id="symbol"), args=[ast.Constant(value=int(place))]):
            return symbol(place)
        case ast.Call(func=ast.Name(id=name), args=[argument]):
            match name, _value(model, argument, symbol):
                case "norm", Vec() as point:
                    return model.norm(point)
                case "E", Vec() as point:
                    return chance.mean(model, point, lambda source: source.group != "index")
                case "E", Form() as number:
                    return chance.mean(model, number, lambda source: source.group != "index")
        case ast.UnaryOp(op=ast.USub()):
            return _value(model, tree.operand, symbol).times(fmpq(-1))
        case ast.BinOp():
            return _combined(
                model, _value(model, tree.left, symbol), tree.op, _value(model, tree.right, symbol)
            )
    raise SyntaxError


def _combined(model: Model, left: Form | Vec, op: ast.operator, right: Form | Vec) -> Form | Vec:
    match left, op, right:
        case Form(), ast.Add(), Form():
            return left + right
        case Form(), ast.Sub(), Form():
            return left - right
        case Form(), ast.Mult(), Form():
            return model.product(left, right)
        case Form(), ast.Pow(), Form() if right.constant is not None and right.constant.q == 1:
            if not 0 <= right.constant <= _HIGHEST_POWER:
                raise BadProofError(f"an exponent is not from 0 to {_HIGHEST_POWER}")
            return reduce(model.product, [left] * int(right.constant), Form.of(1))
        case Vec(), ast.Add(), Vec():
            return left.plus(right)
        case Vec(), ast.Sub(), Vec():
            return left.minus(right)
        case Vec(), ast.MatMult(), Vec():
            return model.product(left, right)
        case Form(), ast.Mult(), Vec():
            return right.times(_coefficient(left))
        case _, ast.Div(), Form():
            divisor = _coefficient(right)
            if not ((sign := sign_of(model, divisor)) and sign.strict):
                raise BadProofError("it divides by a number that may be 0")
            return left.times(1 / divisor)
    raise SyntaxError


def _coefficient(number: Form) -> Coefficient:
    if number.coefficient is None:
        raise SyntaxError
    return number.coefficient
