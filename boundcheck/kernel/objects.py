"""The exact value of each operation on functions, operators and sets."""

from collections.abc import Callable
from functools import partial

from boundcheck.kernel import closed_forms, inclusions, infima, mixtures
from boundcheck.kernel.expressions import Op
from boundcheck.kernel.reals import ONE
from boundcheck.kernel.values import Exact, Mixture

OBJECT_OPERATIONS: dict[Op, Callable[..., Exact]] = {
    Op.MIXTURE_ADD: lambda first, second: mixtures.combined((first, ONE), (second, ONE)),
    Op.MIXTURE_SCALE: lambda mixture, factor: mixtures.combined((mixture, factor)),
    Op.MIXTURE_SUM: mixtures.total,
    Op.CONSTANT_FUNCTION: partial(mixtures.fixed, mixtures.CONSTANT),
    Op.RIDGE: partial(mixtures.fixed, mixtures.RIDGE),
    Op.LINEAR: mixtures.linear,
    Op.POSED: mixtures.posed,
    Op.SUBGRADIENTS: lambda function: function,
    Op.OPERATOR_VALUE: Mixture.gradient,
    Op.RESOLVENT: inclusions.resolvent,
    Op.ROOT: inclusions.root,
    Op.FIXED_POINT: inclusions.fixed_point,
    Op.DIAMETER: lambda region: closed_forms.sqrt(region.squared_diameter()),
    Op.LMO: lambda region, a: region.lowest(a),
}
WITH_GUESSES: dict[Op, Callable[..., Exact]] = {
    Op.INFIMUM: infima.infimum,
    Op.LOWEST_POINT: infima.lowest_point,
}
"""These take the prox oracle's guesser first."""
