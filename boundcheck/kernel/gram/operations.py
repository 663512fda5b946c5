"""The Gram reading of each operation on numbers and points that has one."""

from collections.abc import Callable

from boundcheck.kernel.expressions import Op
from boundcheck.kernel.gram.algebra import Coefficient, Form, Vec
from boundcheck.kernel.gram.functions import Blend
from boundcheck.kernel.gram.model import Model, NoReadingError
from boundcheck.kernel.gram.names import text


def _coefficient(model: Model, number: Form) -> Coefficient:
    if (found := model.coefficient(number)) is None:
        raise NoReadingError("a random multiple of a function")
    return found


READINGS: dict[Op, Callable[..., Form | Vec | Blend]] = {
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
    Op.OPERATOR_VALUE: lambda _, operator, point: operator.gradient(point),
    Op.SUBGRADIENTS: lambda _, function: function,
    Op.MIXTURE_ADD: lambda _, left, right: left.plus(right),
    Op.MIXTURE_SCALE: lambda model, function, number: function.times(_coefficient(model, number)),
    Op.CONSTANT_FUNCTION: lambda _, number, dimension: Blend((), text(number), offset=number),
    Op.RIDGE: lambda model, c, dimension: Blend((), f"ridge({text(c)})", ridge=_coefficient(model, c)),
    Op.LINEAR: lambda model, slope: Blend((), f"linear({model.name(slope)})", tilt=slope),
}
