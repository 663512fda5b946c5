"""Sample values of the parameters, inside the region that the facts about them leave."""

from collections.abc import Iterable

import numpy as np
from flint import fmpq, fmpq_mpoly

from boundcheck.kernel.gram.algebra import Coefficient, Ratio
from boundcheck.kernel.gram.model import Fact, Model
from boundcheck.kernel.proof.signs import sign_of
from boundcheck.solvers.arrays import Array

SAMPLES = 48
_TRIED, _ROUNDS, _SPREADS = 600, 60, (0.7, 1.5, 3.0)


def about_parameters(model: Model) -> dict[str, tuple[Ratio, Fact]]:
    found = ((name, fact.form.coefficient, fact) for name, fact in model.facts.items())
    return {name: (number, fact) for name, number, fact in found if isinstance(number, Ratio)}


def _values(polynomial: fmpq_mpoly, points: Array) -> Array:
    powers = np.array(polynomial.monoms(), dtype=float)[:, : points.shape[1]]
    used = np.flatnonzero(powers.any(axis=0))
    sizes = np.array([float(each) for each in polynomial.coeffs()])
    return np.asarray((points[:, None, used] ** powers[None, :, used]).prod(axis=2) @ sizes)


class Region:
    def __init__(self, model: Model) -> None:
        facts = list(about_parameters(model).values())
        self._inequalities = [number for number, fact in facts if fact.relation != "=="]
        self._equations = [number for number, fact in facts if fact.relation == "=="]
        signs = [sign_of(model, model.variable(each)) for each in model.parameters]
        self._sides = np.array([sign.side if sign else 0 for sign in signs])
        self._known: dict[Ratio, Array] = {}
        with np.errstate(all="ignore"):
            self.points = self._sampled(np.random.default_rng(0))

    def values(self, number: Coefficient) -> Array:
        if isinstance(number, fmpq):
            return np.full(len(self.points), float(number))
        if number not in self._known:
            with np.errstate(all="ignore"):
                self._known[number] = _values(number.top, self.points) / _values(number.bottom, self.points)
        return self._known[number]

    def _fresh(self, rng: np.random.Generator, spread: float) -> Array:
        shape = (_TRIED, len(self._sides))
        sides = np.where(self._sides, self._sides, rng.choice([-1, 1], shape))
        return np.asarray(sides * np.exp(rng.uniform(-spread, spread, shape)))

    def _sampled(self, rng: np.random.Generator) -> Array:
        """Tame values come first, since they make the linear programs well scaled."""
        found = []
        for spread in _SPREADS:
            points = self._solved(self._fresh(rng, spread))
            faults = self._faults(points)
            for _ in range(_ROUNDS):
                if (faults == 0).sum() >= SAMPLES:
                    break
                moved = np.where(
                    rng.random(points.shape) < 0.3, points * abs(self._fresh(rng, spread)), points
                )
                moved = self._solved(np.where(self._sides | (rng.random(points.shape) < 0.9), moved, -moved))
                is_better = (after := self._faults(moved)) < faults
                points, faults = np.where(is_better[:, None], moved, points), np.minimum(after, faults)
            found.append(points[faults == 0][: SAMPLES // len(_SPREADS)])
            if not len(found[-1]) and spread == _SPREADS[1]:
                break
        return np.concatenate(found)

    def _solved(self, points: Array) -> Array:
        """Each equation a * x^k + b == 0 is solved for its newest parameter that it has in that way."""
        for equation in self._equations:
            for place in sorted((equation.parameters.index(each) for each in equation.symbols), reverse=True):
                if len(degrees := {int(powers[place]) for powers in equation.top.monoms()} - {0}) == 1:
                    points[:, place] = 0
                    constant = _values(equation.top, points)
                    points[:, place] = 1
                    points[:, place] = (constant / (constant - _values(equation.top, points))) ** (
                        1 / min(degrees)
                    )
                    break
        return points

    def _faults(self, points: Array) -> Array:
        """0 inside the region, and larger the farther outside."""
        total = np.where(np.isfinite(points).all(axis=1), 0.0, np.inf)
        for number in self._inequalities:
            top = _values(number.top, points) * np.sign(_values(number.bottom, points))
            total += np.where(top >= 0, 0, 1 + np.log1p(abs(top)))
        return np.nan_to_num(total, nan=np.inf, posinf=np.inf)


def region_of(model: Model) -> Region:
    facts: Iterable[Fact] = (fact for _, fact in about_parameters(model).values())
    return model.once(("region", len(model.parameters), *facts), lambda: Region(model))
