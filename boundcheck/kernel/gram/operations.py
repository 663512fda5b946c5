"""The Gram reading of each operation on numbers and points that has one."""

from collections.abc import Callable

from boundcheck.kernel.expressions import Op
from boundcheck.kernel.gram.algebra import Form, Vec
from boundcheck.kernel.gram.model import Model

READINGS: dict[Op, Callable[..., Form | Vec]] = {
    Op.ADD: lambda _, left, right: left + right,
    Op.SUBTRACT: lambda _, left, right: left - right,
    Op.MULTIPLY: lambda _, left, right: left * right,
    Op.DIVIDE: lambda model, top, bottom: model.divide(top, bottom),
    Op.SQRT: lambda model, number: model.sqrt(number),
    Op.ABS: lambda model, number: model.absolute(number),
    Op.ORIGIN: lambda _, dimension: Vec(),
    Op.VECTOR_ADD: lambda _, left, right: left.plus(right),
    Op.VECTOR_SUBTRACT: lambda _, left, right: left.minus(right),
    Op.SCALE: lambda model, point, number: model.scale(point, number),
    Op.VECTOR_DIVIDE: lambda model, point, number: model.scale(point, model.divide(Form.of(1), number)),
    Op.DOT: lambda _, left, right: left.dot(right),
    Op.NORM: Model.norm,
    Op.PROJECT: lambda _, point, onto: onto.project(point),
    Op.VALUE: lambda _, function, point: function.value(point),
    Op.GRADIENT: lambda _, function, point: function.gradient(point),
}
