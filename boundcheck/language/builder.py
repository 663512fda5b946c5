"""Making kernel expressions, so that equal ones are one object and each operation has the right type."""

from collections.abc import Callable
from fractions import Fraction
from typing import ParamSpec, TypeVar, cast

from boundcheck.kernel import expressions as e
from boundcheck.kernel.expressions import Basic, Expr, Op, SequenceOf

NUMBER, TRUTH, POINT, FUNCTION = Basic.NUMBER, Basic.TRUTH, Basic.POINT, Basic.FUNCTION
Made = TypeVar("Made")
Fields = ParamSpec("Fields")

_OF_NUMBERS = {"+": Op.ADD, "-": Op.SUBTRACT, "*": Op.MULTIPLY, "/": Op.DIVIDE, "^": Op.POWER}
_OF_VECTORS = {"+": Op.VECTOR_ADD, "-": Op.VECTOR_SUBTRACT}


class Builder:
    def __init__(self, has_domain: bool, concavity: str | int | None) -> None:
        """`concavity` is that of every loss: an unknown's name, 0, or None if the class does not say."""
        self._made: dict[tuple[object, ...], object] = {}
        self.posed: set[Expr] = set()
        """The functions whose prox needs no test against `concavity`."""
        self.dimension = self.unknown("d")
        self.domain = self.unknown("W", Basic.SET) if has_domain else None
        self.concavity = (
            self.unknown(concavity)
            if isinstance(concavity, str)
            else None
            if concavity is None
            else self.number(0)
        )

    def make(self, kind: Callable[Fields, Made], *fields: Fields.args, **named: Fields.kwargs) -> Made:
        key = (kind, *fields, *named.items())
        if key not in self._made:
            self._made[key] = kind(*fields, **named)
        return cast(Made, self._made[key])

    def number(self, value: Fraction | int, type_: Basic = NUMBER) -> Expr:
        return self.make(e.Constant, type_, Fraction(value))

    def unknown(self, name: str, type_: e.ExprType = NUMBER) -> Expr:
        return self.make(e.Unknown, type_, name)

    def apply(self, op: Op, type_: e.ExprType, *operands: Expr) -> Expr:
        return self.make(e.Apply, type_, op, operands)

    def point(self, value: Expr) -> Expr:
        """A number stands for every coordinate."""
        if value.type is POINT:
            return value
        if isinstance(value, e.Constant) and not value.value:
            return self.apply(Op.ORIGIN, POINT, self.dimension)
        return self.apply(Op.FILL, POINT, value, self.dimension)

    def on_coordinates(self, op: Op, *operands: Expr) -> Expr:
        if all(operand.type is not POINT for operand in operands):
            return self.apply(op, NUMBER, *operands)
        return self.make(e.Coordinatewise, POINT, op, tuple(map(self.point, operands)))

    def arithmetic(self, symbol: str, left: Expr, right: Expr) -> Expr:
        points = (left.type is POINT, right.type is POINT)
        if symbol == "//":
            return self.on_coordinates(Op.FLOOR, self.arithmetic("/", left, right))
        if symbol == "%":
            return self.arithmetic("-", left, self.arithmetic("*", right, self.arithmetic("//", left, right)))
        if symbol in _OF_VECTORS and any(points):
            return self.apply(_OF_VECTORS[symbol], POINT, self.point(left), self.point(right))
        if symbol == "*" and sum(points) == 1:
            return self.apply(Op.SCALE, POINT, *((left, right) if points[0] else (right, left)))
        if symbol == "/" and points == (True, False):
            return self.apply(Op.VECTOR_DIVIDE, POINT, left, right)
        return self.on_coordinates(_OF_NUMBERS[symbol], left, right)

    def negated(self, value: Expr) -> Expr:
        return self.arithmetic("-", self.number(0), value)

    def compare(self, symbol: str, left: Expr, right: Expr) -> Expr:
        if POINT in (left.type, right.type):
            return self.apply(Op.SAME_POINT, TRUTH, self.point(left), self.point(right))
        return self.apply({"<": Op.LESS, "<=": Op.AT_MOST, "==": Op.EQUAL}[symbol], TRUTH, left, right)

    def project(self, point: Expr) -> Expr:
        return self.apply(Op.PROJECT, POINT, point, self.domain) if self.domain else point

    def index(self, sequence: Expr, position: Expr) -> Expr:
        assert isinstance(sequence.type, SequenceOf)
        return self.apply(Op.INDEX, sequence.type.element, sequence, position)

    def range(self, stop: Expr) -> Expr:
        return self.apply(Op.RANGE, SequenceOf(NUMBER), self.number(0), stop, self.number(1))

    def reduce(self, how: e.ReductionName, type_: e.ExprType, sequence: Expr) -> Expr:
        has_empty = type_ is POINT and how in ("sum", "prod")
        empty = self.point(self.number(int(how == "prod"))) if has_empty else None
        return self.make(e.Reduce, type_, how, sequence, empty)
