"""Functions, known by their values and subgradients at the points that a formula reads."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass
from itertools import permutations

from flint import fmpq

from boundcheck.kernel.classes import CLASSES, Triple, curvature_slacks
from boundcheck.kernel.gram.algebra import Coefficient, Depends, Form, Vec
from boundcheck.kernel.gram.model import Fact, Model
from boundcheck.kernel.gram.names import text
from boundcheck.kernel.gram.sets import ConvexSet


@dataclass(frozen=True, eq=False)
class Tabled:
    """One function of a class. The constants are by word, and any number for a word that has none."""

    model: Model
    name: str
    constants: Mapping[str, Form]
    domain: ConvexSet | None = None
    depends: Depends = frozenset()

    @property
    def table(self) -> tuple[Triple[Form, Vec], ...]:
        return self.model.noted(self, Triple)

    @property
    def whole(self) -> Blend:
        return Blend(((self, fmpq(1)),), self.name)

    def value(self, point: Vec) -> Form:
        name = f"{self.name}({self.model.name(point)})"
        return self.model.scalar((self, point), name, self.depends | point.depends)

    def at(self, point: Vec, gradient: Vec | None = None) -> Triple[Form, Vec]:
        """With this subgradient, or else the one that `grad` chooses. At a kink they may differ."""

        def entered() -> Triple[Form, Vec]:
            name, slope = f"grad({self.name}, {self.model.name(point)})", gradient
            if slope is None:
                slope = self.model.atom((self, point), name, self.depends | point.depends)
            self.model.once(("function", self), lambda: self.model.note("functions", self))
            self.model.note(self, triple := Triple(point, slope, self.value(point)))
            return triple

        triple = self.model.once((self, point, gradient), entered)
        if any(CLASSES[word].has_ceiling for word in self.constants):
            self.model.known.setdefault((self, point, None), triple)
        return triple

    def is_on_domain(self, point: Vec) -> bool:
        return self.domain is None or point in self.domain.points

    def inequalities(self) -> Iterator[tuple[str, Fact]]:
        rows = [(triple, self._row_name(triple)) for triple in self.table]
        for word, constant in self.constants.items():
            for triple, where in rows:
                if not CLASSES[word].on_domain or self.is_on_domain(triple.x):
                    for index, slack in enumerate(CLASSES[word].pointwise):
                        name = f"{self.name} is {word}{' above' * index}, at {where}"
                        yield name, Fact(slack(triple, constant, Vec.dot))
        for (at, here), (other, there) in permutations(rows, 2):
            for words, surplus in curvature_slacks(self.constants, at, other, Vec.minus, Vec.dot):
                yield f"{self.name} is {words}, at ({here}, {there})", Fact(surplus)

    def _row_name(self, triple: Triple[Form, Vec]) -> str:
        earlier = [each.x for each in self.table[: self.table.index(triple)]]
        return self.model.name(triple.x) + "'" * earlier.count(triple.x)


@dataclass(frozen=True)
class Blend:
    """A mean of functions of one class. No weight is negative, and the first is positive."""

    parts: tuple[tuple[Tabled, Coefficient], ...]
    name: str

    @property
    def model(self) -> Model:
        return self.parts[0][0].model

    @property
    def depends(self) -> Depends:
        return frozenset().union(*(part.depends for part, _ in self.parts))

    def value(self, point: Vec) -> Form:
        return Form().plus(*(_any_row(part, point).value.times(weight) for part, weight in self.parts))

    def gradient(self, point: Vec) -> Vec:
        return Vec().plus(*(part.at(point).gradient.times(weight) for part, weight in self.parts))

    def prox(self, point: Vec, step: Form, within: ConvexSet | None) -> Vec:
        """The caller has shown that the step is positive and short enough."""
        model, key = self.model, ("prox", self.parts, point, step, within)
        name = f"prox({self.name}, {model.name(point)}, {text(step)})"
        pull = model.divide(Form.of(1), step)
        depends = point.depends | step.depends
        return self._stationary(key, name, depends, within, lambda at: model.scale(point.minus(at), pull))

    def minimiser(self, within: ConvexSet | None) -> Vec:
        """The caller has shown that there is one."""
        key = ("argmin", self.parts, within)
        return self._stationary(key, f"argmin({self.name})", frozenset(), within, lambda at: Vec())

    def _stationary(
        self,
        key: Hashable,
        name: str,
        depends: Depends,
        within: ConvexSet | None,
        slope: Callable[[Vec], Vec],
    ) -> Vec:
        """A point where some subgradient of each part, and a normal of the set, add up to `slope`."""
        model, depends = self.model, depends | self.depends
        point = model.atom(key, name, depends)
        (first, share), *others = self.parts
        rest = slope(point)
        if within:
            normal = model.atom((key, "normal"), f"normal({model.name(point)})", depends)
            within.support(point, normal)
            rest = rest.minus(normal)
        for part, weight in others:
            own = model.atom((key, part), f"subgradient({part.name}, {model.name(point)})", depends)
            rest = rest.minus(part.at(point, own).gradient.times(weight))
        first.at(point, rest.times(1 / share))
        return point


def _any_row(function: Tabled, point: Vec) -> Triple[Form, Vec]:
    return next((row for row in function.table if row.x == point), None) or function.at(point)
