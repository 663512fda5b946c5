"""Resolvents, roots and fixed points of operators, and membership of sets."""

from itertools import product
from typing import cast

from flint import fmpq

from boundcheck.kernel import prox, reals
from boundcheck.kernel.arithmetic import EXACT, Vector
from boundcheck.kernel.losses import Polytope
from boundcheck.kernel.maps import NOT_IN_THE_TABLE, TableMap
from boundcheck.kernel.mixtures import RIDGE, combined, fixed, posed
from boundcheck.kernel.prox.facets import facets
from boundcheck.kernel.reals import ONE, ZERO, Real
from boundcheck.kernel.values import Exact, ExactDomain, Mixture, first_missing


def resolvent(operator: Mixture, x: Vector, step: Real) -> Exact:
    checked = posed(operator, step)
    return _solution(checked, x, reals.divide(1, step), None) if isinstance(checked, Mixture) else checked


def root(operator: Mixture, dimension: fmpq, within: ExactDomain | None = None) -> Exact:
    return _solution(operator, (ZERO,) * int(dimension), ZERO, within)


def fixed_point(operator: Mixture, dimension: fmpq) -> Exact:
    return root(combined((fixed(RIDGE, ONE, dimension), ONE), (operator, -ONE)), dimension)


def _solution(operator: Mixture, x: Vector, strength: Real, within: ExactDomain | None) -> Exact:
    """A v at which the operator, strength * (v - x) and a normal of the set can add up to 0."""
    parts = operator.losses
    table = next((loss for loss, _ in parts if isinstance(loss, TableMap)), None)
    if table is None:
        return prox.stationary_point(parts, x, strength, within)
    for v, _ in table.entries:
        options = (
            [EXACT.times(weight, value) for point, value in loss.entries if point == v]
            if isinstance(loss, TableMap)
            else [EXACT.times(weight, loss.gradient(v))]
            for loss, weight in parts
        )
        for values in product([EXACT.times(strength, EXACT.minus(v, x))], *options):
            stepped = EXACT.minus(v, tuple(map(EXACT.total, zip(*values, strict=True))))
            if (within.project(stepped) if within else stepped) == v:
                return v
    return NOT_IN_THE_TABLE


def contains(polytope: Polytope[Real, Vector], point: Vector) -> Real:
    if all(isinstance(each, fmpq) for each in point):
        return ONE if polytope.project(point) == point else ZERO
    truth = cast(Real, first_missing(point) or ONE)
    for row in facets(polytope):
        excess = EXACT.dot(row.a, point) - row.b
        truth *= reals.equal(excess, 0) if row.low is None else reals.less_equal(excess, 0)
    return truth
