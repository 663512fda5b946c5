"""What the reference makes of minimisers, envelopes, resolvents and roots.

The language lets the package give less than the true value in a few places, which `leeway` notes.
"""

import math
from fractions import Fraction
from itertools import product

from tests.meaning.arithmetic import Irrational, TooLargeError
from tests.meaning.losses import RIDGE, Matrix, Risk, Table, linear
from tests.meaning.sets import Ball, Hull, like, rational
from tests.meaning.stationary import by_newton, stationary_points, total

_FAR = Fraction(10**12)
_PROBES = [Fraction(each, 101) for each in (-997, -151, -43, 7, 59, 173, 1009)]


def _least_curvature(parts):
    """The crude bounds, added."""
    ends = [(rational(weight), term.curvature[weight < 0]) for weight, term in parts]
    return -math.inf if any(end is None for _, end in ends) else sum(weight * end for weight, end in ends)


class Solver:
    def __init__(self, numbers, spend, promised):
        self._numbers, self._spend, self._promised = numbers, spend, promised

    def _points(self, operator, region):
        numbers, parts = self._numbers, operator.parts
        # An oracle may answer with an enclosure even where the point is rational.
        numbers.inexact, weights = True, [weight for weight, _ in parts]
        is_curved, least = any(term.is_curved for _, term in parts), _least_curvature(parts)
        on_a_disc = isinstance(region, Ball) and numbers.dimension == 2
        if least < 0 and (is_curved or on_a_disc):
            raise TooLargeError
        is_rough = is_curved or on_a_disc or Irrational in map(type, weights)
        if (is_rough and least <= 0) or any(weight < 0 and term.is_curved for weight, term in parts):
            numbers.leeway.add("undecided")

        def model_at(v):
            return [(rational(weight), term.model(v)) for weight, term in parts]

        if is_curved:
            return [by_newton(model_at, region, numbers.dimension, self._spend)]
        found = stationary_points(model_at(numbers.point(0)), region, numbers.dimension, self._spend)
        return [like([*weights, *each], rational(each)) for each in found]

    def _bends_down(self, operator, strictly):
        """Whether a concave kink, or the slope at one of a few points, shows that it is not monotone."""
        if any(
            weight < 0 and (term.has_a_kink or isinstance(term, Table)) for weight, term in operator.parts
        ):
            return True
        if any(isinstance(term, Table) or term.is_curved for _, term in operator.parts):
            return False
        dimension = self._numbers.dimension
        models = [(rational(weight), term.model((0,) * dimension)) for weight, term in operator.parts]
        probes = zip(_PROBES, _PROBES[2:] + _PROBES[:2], strict=True)
        slopes = (
            total([(w, each.pieces_at(v[:dimension])[0]) for w, each in models], dimension) for v in probes
        )
        return not all(slope.is_monotone(strictly) for slope in slopes)

    def _least_by_the_words(self, parts):
        ends = [
            (rational(weight), self._promised.get(term, (int(term is RIDGE), term.curvature[1]))[weight < 0])
            for weight, term in parts
        ]
        return -math.inf if any(end is None for _, end in ends) else sum(weight * end for weight, end in ends)

    def _is_posed(self, operator, strength):
        """Where the crude bounds cannot show it, the package may call it undefined."""
        numbers, strength = self._numbers, rational(strength)
        # A single loss of a risk counts with its whole concavity, whatever its share.
        sag = sum(
            -term.curvature[0] * max(rational(w), 1) for w, term in operator.parts if term.curvature[0] < 0
        )
        least = _least_curvature(operator.parts) + strength
        if self._promised.keys() & {term for _, term in operator.parts}:
            least = min(least, self._least_by_the_words(operator.parts) + strength)
        if not (least > 0 and sag < strength if strength else least >= 0):
            numbers.leeway.add("undefined")
            if self._bends_down(Risk([*operator.parts, (strength, RIDGE)]), strictly=bool(strength)):
                return numbers.missing()
        return True

    def _pulled(self, operator, x, strength):
        pull = Risk([(1, RIDGE), *linear(self._numbers.combine("-", 0, x)).parts])
        return self._numbers.combine("+", operator, self._numbers.combine("*", strength, pull))

    def resolvent(self, operator, x, step, region):
        """It is also the prox of a function."""
        numbers = self._numbers
        if numbers.side(step) <= 0:
            return numbers.missing()
        strength = numbers.scalar("/", 1, step)
        if not self._is_posed(operator, strength):
            return None
        found = self._roots(self._pulled(operator, x, strength), region)
        return found and (found[0] if len(set(found)) == 1 else numbers.missing())

    def _roots(self, operator, region):
        numbers = self._numbers
        tables = [(weight, term) for weight, term in operator.parts if isinstance(term, Table)]
        if not tables:
            return self._points(operator, region) or numbers.missing("outside")
        ((weight, table),), found = tables, []
        rest = Risk([part for part in operator.parts if part[1] is not table])
        if any(term.is_curved or type(own) is Irrational for own, term in operator.parts):
            numbers.leeway.add("undecided")
        for v, value in table.entries:
            force = numbers.combine("+", numbers.combine("*", value, weight), rest.gradient(numbers, v))
            stepped = numbers.combine("-", v, force)
            found += [v] * ((region.project(numbers, stepped) if region else stepped) == v)
        return found or numbers.missing("undecided")

    def root(self, operator, region):
        numbers, parts = self._numbers, operator.parts
        if any(weight < 0 and term.has_a_kink for weight, term in parts):
            raise TooLargeError
        if region or any(term.is_bent for _, term in parts):
            is_twisted = any(isinstance(term, Matrix) for _, term in parts)
            if _least_curvature(parts) < 0 or (is_twisted and _least_curvature(parts) == 0):
                numbers.leeway.add("undecided")
        return self._any_of(self._roots(operator, region))

    def fixed_point(self, operator):
        return self.root(self._numbers.combine("-", Risk([(1, RIDGE)]), operator), None)

    def _any_of(self, points):
        if points and len(set(points)) > 1:
            self._numbers.leeway.add("tie")
        return points and points[0]

    def argmin(self, function, region):
        """Of least norm."""
        found = self._is_posed(function, 0) and self._roots(function, region)
        if found and len(found) > 1 and isinstance(region, Ball) and self._numbers.dimension == 2:
            self._numbers.leeway.add("tie")
        return found and found[0]

    def _lowest_points(self, function, region):
        """Without convexity, the function is unbounded if it falls all the way to a far wall."""
        numbers = self._numbers
        if _least_curvature(function.parts) >= 0:
            return self._roots(function, region)
        if numbers.dimension > 1 or Irrational in (type(weight) for weight, _ in function.parts):
            numbers.leeway.add("undecided")
        box = Hull(list(product((-_FAR, _FAR), repeat=numbers.dimension)))
        heights = [(function.value(numbers, v), v) for v in self._points(function, region or box)]
        lowest = [v for height, v in heights if height == min(heights)[0]]
        return lowest if max(map(abs, lowest[0])) < _FAR / 1000 else numbers.missing("outside")

    def lowest_point(self, function, region):
        return self._any_of(self._lowest_points(function, region))

    def infimum(self, function, region):
        found = self._lowest_points(function, region)
        return found and function.value(self._numbers, found[0])
