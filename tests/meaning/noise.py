"""What a claim with `normal()` means. A noisy number is a polynomial in the Gaussian coordinates drawn.

Its expectation follows from their moments, so the reference is exact and samples nothing.
"""

import ast
import math
from collections import Counter, defaultdict
from fractions import Fraction

from tests.meaning.arithmetic import Arithmetic, TooLargeError
from tests.meaning.formulas import parse
from tests.meaning.outcomes import every_outcome
from tests.meaning.reference import MOST_WORK, Reference

_MOST_PRODUCTS = 5_000


class Polynomial:
    """Rational coefficients by monomial, which is a sorted tuple of the numbers of its coordinates.

    It has no order, so a formula that is no polynomial in the noise raises a TypeError.
    """

    def __init__(self, terms):
        self.terms = {monomial: factor for monomial, factor in terms.items() if factor}

    @staticmethod
    def of(x):
        return x if isinstance(x, Polynomial) else Polynomial({(): Fraction(x)})

    def __add__(self, other):
        terms = defaultdict(Fraction, self.terms)
        for monomial, factor in Polynomial.of(other).terms.items():
            terms[monomial] += factor
        return Polynomial(terms)

    def __mul__(self, other):
        terms, others = defaultdict(Fraction), Polynomial.of(other).terms
        if len(self.terms) * len(others) > _MOST_PRODUCTS:
            raise TooLargeError
        for first, factor in self.terms.items():
            for second, other_factor in others.items():
                terms[tuple(sorted(first + second))] += factor * other_factor
        return Polynomial(terms)

    __radd__, __rmul__ = __add__, __mul__

    def __sub__(self, other):
        return self + other * -1

    def __rsub__(self, other):
        return self * -1 + other

    def __pow__(self, exponent):
        return math.prod([self] * exponent)

    def mean(self):
        return sum(
            (factor * math.prod(map(_moment, Counter(each).values())) for each, factor in self.terms.items()),
            Fraction(0),
        )


def _moment(power):
    return 0 if power % 2 else math.prod(range(1, power, 2))


def _mean(x):
    return tuple(map(_mean, x)) if type(x) is tuple else x.mean() if isinstance(x, Polynomial) else x


class _NoisyArithmetic(Arithmetic):
    def scalar(self, op, x, y):
        if op == "/" and isinstance(x, Polynomial):
            op, y = "*", super().scalar("/", 1, y)
        return super().scalar(op, x, y)


class _NoisyReference(Reference):
    arithmetic = _NoisyArithmetic

    def __init__(self, fields, most_work):
        super().__init__(fields, fields["example"][0], most_work=most_work)
        self.coordinates = {}
        """The number of each Gaussian coordinate, by its draw and its axis."""

    def _normal(self, key):
        axes = range(self.numbers.dimension)
        drawn = [self.coordinates.setdefault((key, axis), len(self.coordinates)) for axis in axes]
        return tuple(Polynomial({(number,): Fraction(1)}) for number in drawn)

    def _random_variable(self, name, outcome):
        declared = self._fields["random"][name]
        if declared == "normal()":
            return self._normal(name)
        if isinstance(declared, dict) and declared.get("law") == "normal()":
            length = self.fixed_value(parse(str(declared["length"])).value)
            return [self._normal((name, position)) for position in range(length)]
        return super()._random_variable(name, outcome)

    def call(self, name, tree, scope):
        if name == "normal":
            return self._normal(self._key(tree, scope))
        if name == "Pr":
            return self._chance_of_exceeding(tree.args[0], scope)
        return super().call(name, tree, scope)

    def _average(self, weighted):
        return super()._average([(chance, _mean(value)) for chance, value in weighted])

    def _chance_of_exceeding(self, comparison, scope):
        """Of `a > b`, where a - b is Gaussian once the finite draws are known."""
        assert isinstance(comparison.ops[0], ast.Gt)
        numbers, difference = self.numbers, ast.BinOp(comparison.left, ast.Sub(), comparison.comparators[0])

        def chance(outcome):
            gap = Polynomial.of(self.value(difference, scope._replace(outcome=outcome)))
            assert all(len(monomial) <= 1 for monomial in gap.terms)
            if not (variance := ((gap - gap.mean()) ** 2).mean()):
                return numbers.compare(">", gap.mean(), 0)
            return numbers.Phi(numbers.scalar("/", gap.mean(), numbers.sqrt(variance)))

        return self._average(every_outcome(chance))


def noisy_meaning(fields, most_work=MOST_WORK):
    """The meaning, and whether the example draws any noise."""
    reference = _NoisyReference(fields, most_work)
    return reference.meaning(), bool(reference.coordinates)
