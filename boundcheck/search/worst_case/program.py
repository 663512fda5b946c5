"""From a claim as it was read to inequalities on one Gram matrix and some scalars."""

from collections.abc import Iterator
from itertools import islice, permutations
from typing import Any, cast

import numpy as np

from boundcheck.kernel.classes import CLASSES, Triple, curvature_slacks
from boundcheck.kernel.gram.algebra import Form, Monomial, Symbol, Vec
from boundcheck.kernel.gram.functions import Tabled
from boundcheck.kernel.gram.model import Fact, NoReadingError
from boundcheck.kernel.gram.operators import TabledOperator
from boundcheck.kernel.gram.sets import ConvexSet
from boundcheck.search.worst_case.quantities import ConicQuantity, Curved
from boundcheck.search.worst_case.reading import Symbolic
from boundcheck.search.worst_case.symbols import OutsideError, SymbolicBall
from boundcheck.search.worst_case.unknowns import constants_of
from boundcheck.solvers import conic, interpolation
from boundcheck.solvers.arrays import Array

_NEGLIGIBLE = 1e-11


class GramProgram:
    """Its point is the packed Gram matrix of `order` vectors, the scalars, and 1."""

    def __init__(self, symbolic: Symbolic, is_reversed: bool = False) -> None:
        self.symbolic, model = symbolic, symbolic.model
        tables = model.noted("functions", Tabled)
        self.functions = [each for each in tables if not isinstance(each, TabledOperator)]
        self._atoms = {atom: index for index, atom in enumerate(model.atoms)}
        self._options: dict[Symbol, tuple[Form, ...]] = {
            next(iter(most.symbols)): options for most, options in model.noted("maxima", tuple)
        }
        self._curved: dict[Monomial, ConicQuantity] = {}
        self._basis, units = self._scales()
        self._basis = self._basis @ self._face(list(model.demands))
        self.order = self._basis.shape[1]
        self.entries = self.order * (self.order + 1) // 2
        self._scalars = {symbol: (self.entries + i, unit) for i, (symbol, unit) in enumerate(units.items())}
        self.width = self.entries + len(units) + 1
        self.zero = ConicQuantity(np.zeros(self.width))

        lhs, rhs = map(self.quantity, (symbolic.lhs, symbolic.rhs)[:: -1 if is_reversed else 1])
        size = max(rhs.size, abs(rhs.linear[-1])) or lhs.size or 1
        self.lhs, self.rhs = lhs / size, rhs / size
        demands = [(self.quantity(fact.form), fact.relation == "==") for fact in model.demands]
        self.equations = _normalised([each for each, is_equation in demands if is_equation])
        of_classes = [slack for function in self.functions for slack in self._slacks(function)]
        facts = [fact for each in tables if each not in self.functions for fact in each.inequalities()]
        facts += [fact for each in model.noted("sets", ConvexSet) for fact in each.inequalities()]
        of_classes += [self.quantity(fact.form) for _, fact in facts]
        self.slacks = _normalised([*(each for each, is_equation in demands if not is_equation), *of_classes])
        self.equations += self._anchors()

    def _scales(self) -> tuple[Array, dict[Symbol, float]]:
        """The usual sizes of the atoms and the values, so that the solver meets numbers near 1."""
        scales, units = np.ones(len(self._atoms)), {}
        for function in self.functions:
            constants = {word: float(each) for word, each in constants_of(function).items()}
            slope = constants.get("lipschitz") or constants.get("smooth", 1)
            for triple in function.table:
                units[next(iter(triple.value.symbols))] = slope
                if len(own := triple.gradient.symbols) == 1 and not own & triple.x.symbols:
                    scales[self._atoms[next(iter(own))]] = slope
        return np.diag(scales), units

    def _face(self, demands: list[Fact]) -> Array:
        """A sum of squares that is at most 0 leaves no margin, so its directions are taken out."""
        squares = np.zeros((len(self._atoms),) * 2)
        for fact in demands:
            if all(len(monomial) == 1 and len(monomial[0]) == 2 for monomial in fact.form.terms):
                matrix = self._basis.T @ self._weights(fact.form) @ self._basis
                matrix = (matrix + matrix.T) / abs(matrix).max()
                for signed in (-matrix, matrix)[: 1 + (fact.relation == "==")]:
                    if np.linalg.eigvalsh(signed)[0] > -_NEGLIGIBLE:
                        squares += signed
        values, vectors = np.linalg.eigh(squares)
        return vectors[:, values < _NEGLIGIBLE] if squares.any() else np.eye(len(squares))

    def _weights(self, form: Form) -> Array:
        matrix = np.zeros((len(self._atoms),) * 2)
        for monomial, weight in form.terms.items():
            if len(monomial) == 1 and len(pair := monomial[0]) == 2:
                matrix[self._atoms[pair[0]], self._atoms[pair[1]]] = float(cast(Any, weight))
        return matrix

    def vector(self, point: Vec) -> Array:
        weights = np.zeros(len(self._atoms))
        for atom, weight in point.terms.items():
            weights[self._atoms[atom]] = float(cast(Any, weight))
        return weights @ self._basis

    def linear(self, matrix: Array) -> ConicQuantity:
        return ConicQuantity(np.concatenate([conic.packed(matrix), self.zero.linear[self.entries :]]))

    def dot(self, left: Array, right: Array) -> ConicQuantity:
        return self.linear(left[:, None] * right)

    def quantity(self, form: Form) -> ConicQuantity:
        linear, curved = self.linear(self._basis.T @ self._weights(form) @ self._basis).linear, []
        for monomial, weight in form.terms.items():
            if not monomial:
                linear[-1] = float(cast(Any, weight))
            elif len(monomial) == 1 and monomial[0][0] in self._scalars:
                column, unit = self._scalars[monomial[0][0]]
                linear[column] = float(cast(Any, weight)) * unit
            elif len(monomial) > 1 or len(monomial[0]) == 1:
                if monomial not in self._curved:
                    self._curved[monomial] = self._new_curved(monomial)
                curved.append(self._curved[monomial] * float(cast(Any, weight)))
        return sum(curved, ConicQuantity(linear))

    def _new_curved(self, monomial: Monomial) -> ConicQuantity:
        squares = [factor[0].square for factor in monomial]
        if len(squares) <= 2 and None not in squares:
            under = [self.quantity(cast(Form, square)) for square in squares]
            return under[0].root(under[1] if under[1:] else self.zero + 1)
        if len(monomial) > 1:
            raise NoReadingError("a product of two numbers that depend on points")
        options = [self.quantity(each) for each in self._options[monomial[0][0]]]
        size = max(each.size for each in options) or 1.0
        return ConicQuantity(
            self.zero.linear, {Curved("largest", tuple(each / size for each in options)): size}
        )

    def table(self, function: Tabled) -> list[Triple[Any, Array]]:
        return [
            Triple(self.vector(row.x), self.vector(row.gradient), cast(Any, self.quantity(row.value)))
            for row in function.table
        ]

    def _slacks(self, function: Tabled) -> Iterator[ConicQuantity]:
        exact, table, dot = constants_of(function), self.table(function), cast(Any, self.dot)
        constants: dict[str, Any] = {word: float(each) for word, each in exact.items()}
        ball = next(
            (each for each in self.symbolic.unknowns.values() if isinstance(each, SymbolicBall)), None
        )
        domain = (self.vector(ball.center), float(ball.radius)) if ball else None
        floors = {
            word: sign * constants[word] for word in constants if (sign := CLASSES[word].floor) is not None
        }
        # The highest floor, taken jointly with the ceiling, implies all the other inequalities of curvature.
        words = sorted(floors, key=floors.__getitem__)[-1:] + [w for w in floors if CLASSES[w].has_ceiling]
        curvature, count = {word: constants[word] for word in words}, 3 if len(words) > 1 else 1
        if len(words) > 1 and floors[words[0]] >= constants[words[1]]:
            raise OutsideError
        for at, other in (*zip(table, table, strict=True), *permutations(table, 2)):
            if at is other:
                for word, constant in constants.items():
                    yield from (slack(at, constant, dot) for slack in CLASSES[word].pointwise)
            elif words:
                *_, (_, joint) = islice(curvature_slacks(curvature, at, other, np.subtract, dot), count)
                yield joint
            else:
                yield dot(other.x - at.x, other.x - at.x)
            for condition in interpolation.conditions(exact, at, other, np.subtract, dot, domain):
                yield condition.slack
                if condition.excess is not None:
                    yield condition.slack.root(self.zero + 1) - condition.excess

    def _anchors(self) -> Iterator[ConicQuantity]:
        """Where adding a constant to a function changes nothing, its first value is 0."""
        parts = [self.lhs, self.rhs, *self.slacks, *self.equations]
        parts += [
            part for each in self._curved.values() for curved in each.curved for part in curved.arguments
        ]
        rows = np.array([each.linear for each in parts])
        for function in self.functions:
            columns = [self._scalars[next(iter(row.value.symbols))][0] for row in function.table]
            if abs(rows[:, columns].sum(axis=1)).max() < _NEGLIGIBLE:
                yield ConicQuantity(np.eye(1, self.width, columns[0])[0])


def _normalised(quantities: list[ConicQuantity]) -> list[ConicQuantity]:
    """Without repeats, and without those that no point can change."""
    sized = [each / size for each in quantities if (size := each.size) > _NEGLIGIBLE]
    return list({(each.linear.tobytes(), *each.curved): each for each in sized}.values())
