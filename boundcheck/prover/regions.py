"""Sample values of the parameters, inside the region that the facts about them leave."""

from collections.abc import Callable, Sequence
from typing import Any, cast

import numpy as np
from flint import fmpq, fmpq_mpoly

from boundcheck.kernel.gram.algebra import Coefficient, Ratio
from boundcheck.kernel.gram.model import Fact, Model
from boundcheck.kernel.proof.signs import sign_of
from boundcheck.prover.writing import key_of
from boundcheck.solvers.arrays import Array, normal_cdf

_OF_EACH_SPREAD, _TRIED, _ROUNDS, _SPREADS = 14, 96, 120, (0.7, 1.5, 3.5)
_FUNCTIONS: dict[str, Callable[[Array], Array]] = {
    "exp": np.exp,
    "log": np.log,
    "Phi": normal_cdf,
    "pi": lambda zeros: zeros + np.pi,
}


def about_parameters(model: Model) -> dict[str, tuple[Ratio, Fact]]:
    found = ((name, fact.form.coefficient, fact) for name, fact in model.facts.items())
    return {name: (number, fact) for name, number, fact in found if isinstance(number, Ratio)}


class _Polynomials:
    """Several, evaluated at many points at once."""

    def __init__(self, polynomials: Sequence[fmpq_mpoly], parameters: int) -> None:
        terms = [(place, *term) for place, each in enumerate(polynomials) for term in each.terms()]
        self.terms, rows = len(terms), dict[tuple[int, ...], int]()
        sizes = np.zeros((len(terms), len(polynomials)))
        for place, powers, size in terms:
            sizes[rows.setdefault(tuple(map(int, powers[:parameters])), len(rows)), place] = float(size)
        exponents = np.array(list(rows), dtype=float).reshape(len(rows), parameters).T
        self._read = np.flatnonzero(exponents.any(axis=1))
        self._powers, self._sizes = exponents[self._read], sizes[: len(rows)]

    def at(self, points: Array) -> Array:
        points = points[:, self._read]
        sizes = np.exp(np.log(np.maximum(abs(points), 1e-300)) @ self._powers)
        if (is_negative := points < 0).any():
            sizes *= 1 - 2 * ((is_negative @ self._powers).astype(int) & 1)
        return np.asarray(sizes @ self._sizes)


class FloatRegion:
    def __init__(self, model: Model) -> None:
        facts, self._count = list(about_parameters(model).values()), len(model.parameters)
        inequalities = [number.top * number.bottom for number, fact in facts if fact.relation != "=="]
        self._inequalities = _Polynomials(inequalities, self._count)
        self._equations = [
            each for number, fact in facts if fact.relation == "==" for each in self._solvable(number)
        ]
        self._functions = [
            (
                place,
                _FUNCTIONS[key[1][0]],
                _Polynomials(_ends(key[1][1].coefficient, model.variable(each)), self._count),
            )
            for place, each in enumerate(model.parameters)
            if isinstance((key := cast(Any, key_of(model, each)))[1], tuple) and key[1][0] in _FUNCTIONS
        ]
        signs = [sign_of(model, model.variable(each)) for each in model.parameters]
        self._sides = np.array([sign.side if sign else 0 for sign in signs])
        self._known: dict[Ratio, Array] = {}
        self._model = model
        with np.errstate(all="ignore"):
            self.points = self._sampled(np.random.default_rng(0))

    def _solvable(self, equation: Ratio) -> list[tuple[int, int, _Polynomials]]:
        """Its newest parameter x for which it reads a * x^k + b == 0, with k."""
        for place in sorted(map(equation.parameters.index, equation.symbols), reverse=True):
            if len(degrees := {int(powers[place]) for powers in equation.top.monoms()} - {0}) == 1:
                return [(place, min(degrees), _Polynomials([equation.top], self._count))]
        return []

    def values(self, number: Coefficient) -> Array:
        if isinstance(number, fmpq):
            return np.full(len(self.points), float(number))
        if number not in self._known:
            with np.errstate(all="ignore"):
                top, bottom = _Polynomials([number.top, number.bottom], self._count).at(self.points).T
                self._known[number] = top / bottom
        return self._known[number]

    def _sampled(self, rng: np.random.Generator) -> Array:
        """Tame values come first, since they make the linear programs well scaled."""
        found, shape = [], (_TRIED, self._count)
        for spread in _SPREADS:
            sides = np.where(self._sides, self._sides, rng.choice([-1, 1], shape))
            points = self._solved(sides * np.exp(rng.uniform(-spread, spread, shape)))
            faults = self._faults(points)
            for _ in range(_ROUNDS):
                if (faults == 0).sum() >= _OF_EACH_SPREAD:
                    break
                steps = np.exp(rng.uniform(-spread, spread, shape) * (rng.random(shape) < 0.3))
                moved = self._solved(
                    points * steps * np.where((self._sides == 0) & (rng.random(shape) < 0.1), -1, 1)
                )
                is_better = (after := self._faults(moved)) < faults
                points, faults = np.where(is_better[:, None], moved, points), np.minimum(after, faults)
            found.append(points[faults == 0][:_OF_EACH_SPREAD])
        return np.concatenate(found)

    def _solved(self, points: Array) -> Array:
        # Roots and functions may stand inside one another.
        for _ in range(3 if self._functions and self._equations else 1):
            self._solve_once(points)
        return points

    def _solve_once(self, points: Array) -> None:
        for place, degree, equation in self._equations:
            points[:, place] = 0
            constant = equation.at(points)[:, 0]
            points[:, place] = 1
            points[:, place] = (constant / (constant - equation.at(points)[:, 0])) ** (1 / degree)
        for place, function, argument in self._functions:
            points[:, place] = function(np.divide(*argument.at(points).T))

    def _faults(self, points: Array) -> Array:
        """0 inside the region, and larger the farther outside."""
        self._model.spend(4 + self._inequalities.terms // 4)
        values = self._inequalities.at(points)
        total = np.where(values >= -1e-12, 0, 1 + np.log1p(abs(values))).sum(axis=1) + 0 * points.sum(axis=1)
        return np.asarray(np.nan_to_num(total, nan=np.inf, posinf=np.inf))


def _ends(number: Coefficient, other: Ratio) -> list[fmpq_mpoly]:
    """Its numerator and denominator."""
    return [number.top, number.bottom] if isinstance(number, Ratio) else [other.bottom * number, other.bottom]


def region_of(model: Model) -> FloatRegion:
    facts = (fact for _, fact in about_parameters(model).values())
    return model.once(("region", len(model.parameters), *facts), lambda: FloatRegion(model))
