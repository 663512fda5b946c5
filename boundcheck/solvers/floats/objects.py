"""Each operation on functions, operators and sets, on floats."""

from collections.abc import Callable

from boundcheck.kernel.expressions import Op
from boundcheck.kernel.mixtures import CONSTANT, RIDGE
from boundcheck.solvers.floats import inclusions, infima, mixtures
from boundcheck.solvers.floats.values import FloatValue

OBJECT_OPERATIONS: dict[Op, Callable[..., FloatValue]] = {
    Op.MIXTURE_ADD: lambda space, first, second: mixtures.combined(space, (first, 1), (second, 1)),
    Op.MIXTURE_SCALE: lambda space, mixture, factor: mixtures.combined(space, (mixture, factor)),
    Op.MIXTURE_SUM: mixtures.total,
    Op.CONSTANT_FUNCTION: lambda _, factor, dimension: mixtures.fixed(CONSTANT, factor, dimension),
    Op.RIDGE: lambda _, factor, dimension: mixtures.fixed(RIDGE, factor, dimension),
    Op.LINEAR: lambda _, a: mixtures.linear(a),
    Op.POSED: mixtures.posed,
    Op.INFIMUM: infima.infimum,
    Op.LOWEST_POINT: infima.lowest_point,
    Op.SUBGRADIENTS: lambda _, function: function,
    Op.OPERATOR_VALUE: inclusions.operator_value,
    Op.RESOLVENT: inclusions.resolvent,
    Op.ROOT: inclusions.root,
    Op.FIXED_POINT: inclusions.fixed_point,
    Op.DIAMETER: lambda _, region: region.diameter(),
    Op.LMO: lambda space, region, a: region.lowest(a),
}
