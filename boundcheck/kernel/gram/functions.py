"""Functions, known by their values and subgradients at the points that a formula reads."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import permutations

from flint import fmpq

from boundcheck.kernel.classes import CLASSES, Triple, curvature_slacks
from boundcheck.kernel.gram.algebra import Coefficient, Depends, Form, Vec
from boundcheck.kernel.gram.model import Fact, Model
from boundcheck.kernel.gram.names import text, wrapped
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

    @property
    def curvature(self) -> tuple[Form | None, Form | None]:
        """A lower and an upper bound, from the strongest words."""
        words = sorted(self.constants.items(), key=lambda each: CLASSES[each[0]].has_ceiling)
        floors = [
            (floor, constant * floor)
            for word, constant in words
            if (floor := CLASSES[word].floor) is not None
        ]
        ceiling = next((constant for word, constant in words if CLASSES[word].has_ceiling), None)
        return max(floors, key=lambda each: each[0])[1] if floors else None, ceiling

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
        if self.curvature[1] is not None or "differentiable" in self.constants:
            self.model.known.setdefault((self, point, None), triple)
        return triple

    def is_on_domain(self, point: Vec) -> bool:
        return self.domain is None or point in self.domain.points

    def inequalities(self) -> Iterator[tuple[str, Fact]]:
        rows = [(triple, self.row_name(triple)) for triple in self.table]
        for word, constant in self.constants.items():
            for triple, where in rows:
                if not CLASSES[word].on_domain or self.is_on_domain(triple.x):
                    for index, slack in enumerate(CLASSES[word].pointwise):
                        name = f"{self.name} is {word}{' above' * index}, at {where}"
                        yield name, Fact(slack(triple, constant, Vec.dot))
        for triple, where in rows if "pl" in self.constants else ():
            gap = triple.value - self.model.scalar(
                ("infimum", self.whole, None), f"infimum({self.name})", self.depends
            )
            yield f"{self.name} is above its minimum, at {where}", Fact(gap)
            yield (
                f"{self.name} is pl, at {where}",
                Fact(triple.gradient.dot(triple.gradient) - self.constants["pl"] * gap * 2),
            )
        for (at, here), (other, there) in permutations(rows, 2):
            for words, surplus in curvature_slacks(self.constants, at, other, Vec.minus, Vec.dot):
                yield f"{self.name} is {words}, at ({here}, {there})", Fact(surplus)

    def row_name(self, triple: Triple[Form, Vec]) -> str:
        earlier = [each.x for each in self.table[: self.table.index(triple)]]
        return self.model.name(triple.x) + "'" * earlier.count(triple.x)


@dataclass(frozen=True)
class Blend:
    """A weighted sum of functions, or of operators, plus ridge / 2 * norm(x)^2 + dot(tilt, x) + offset."""

    parts: tuple[tuple[Tabled, Coefficient], ...]
    name: str = field(compare=False)
    ridge: Coefficient = field(default_factory=lambda: fmpq(0))
    tilt: Vec = field(default_factory=Vec)
    offset: Form = field(default_factory=Form)

    @property
    def depends(self) -> Depends:
        numbers = (Form.of(each) for each in (self.ridge, self.offset, *(weight for _, weight in self.parts)))
        return self.tilt.depends.union(
            *(each.depends for each in numbers), *(part.depends for part, _ in self.parts)
        )

    def plus(self, other: Blend) -> Blend:
        """Like terms cancel."""
        weights = dict(self.parts)
        for part, weight in other.parts:
            weights[part] = weights.get(part, fmpq(0)) + weight
        parts = tuple(sorted((each for each in weights.items() if each[1]), key=lambda each: each[0].name))
        name = " + ".join(filter(None, (self.name, other.name))).replace("+ -1 * ", "- ")
        return Blend(
            parts, name, self.ridge + other.ridge, self.tilt.plus(other.tilt), self.offset + other.offset
        )

    def times(self, factor: Coefficient) -> Blend:
        parts = tuple((part, weight * factor) for part, weight in self.parts if factor)
        name = f"{wrapped(text(factor))} * {wrapped(self.name)}"
        return Blend(parts, name, self.ridge * factor, self.tilt.times(factor), self.offset * factor)

    def value(self, point: Vec) -> Form:
        own = self.offset + point.dot(self.tilt.plus(point.times(self.ridge / 2)))
        return own.plus(*(_any_row(part, point).value.times(weight) for part, weight in self.parts))

    def gradient(self, point: Vec) -> Vec:
        own = self.tilt.plus(point.times(self.ridge))
        return own.plus(*(part.at(point).gradient.times(weight) for part, weight in self.parts))

    def least_curvature(self, model: Model) -> Form | None:
        """Bounds add, and a negative factor swaps them."""
        total = Form.of(self.ridge)
        for part, weight in self.parts:
            side = next((each for each in (1, -1) if model.shows(Fact(Form.of(weight * each)))), None)
            if side is None or (bound := part.curvature[side < 0]) is None:
                return None
            total += bound * weight
        return total

    def prox(self, model: Model, point: Vec, step: Form, within: ConvexSet | None) -> Vec:
        """Or the resolvent. The caller has shown that the step is positive and short enough."""
        name = f"prox({self.name}, {model.name(point)}, {text(step)})"
        pull, depends = model.divide(Form.of(1), step), point.depends | step.depends
        key = ("prox", self, point, step, within)
        return self._stationary(
            model, key, name, depends, within, lambda at: model.scale(point.minus(at), pull)
        )

    def minimiser(self, model: Model, within: ConvexSet | None) -> Vec:
        """The caller has shown that there is one."""
        key, name = ("argmin", self, within), f"argmin({self.name})"
        point = self._stationary(model, key, name, frozenset(), within, lambda at: Vec())
        model.note(("minimisers", self, within), point)
        return point

    def root(self, model: Model, within: ConvexSet | None, formula: Hashable, is_fixed: bool) -> Vec:
        """Or a fixed point. There may be several, and each formula that asks may get another."""
        key, name = ("root", self, formula, within), f"{'fixed_point' if is_fixed else 'root'}({self.name})"
        return self._stationary(model, key, name, frozenset(), within, lambda at: at if is_fixed else Vec())

    def _stationary(
        self,
        model: Model,
        key: Hashable,
        name: str,
        depends: Depends,
        within: ConvexSet | None,
        slope: Callable[[Vec], Vec],
    ) -> Vec:
        """A point where some subgradient of each part, and a normal of the set, add up to `slope`."""
        depends |= self.depends | (within.depends if within else frozenset())
        point = model.atom(key, name, depends)
        rest = slope(point).minus(self.tilt).minus(point.times(self.ridge))
        if within:
            normal = model.atom((key, "normal"), f"normal({model.name(point)})", depends)
            within.support(point, normal)
            rest = rest.minus(normal)
        # One subgradient is what the others leave, which needs a weight that is not 0.
        last = next((each for each in self.parts if model.is_plain(Fact(Form.of(each[1]) ** 2, ">"))), None)
        for part, weight in (each for each in self.parts if each is not last):
            own = model.atom((key, part), f"subgradient({part.name}, {model.name(point)})", depends)
            rest = rest.minus(part.at(point, own).gradient.times(weight))
        if last:
            last[0].at(point, rest.times(1 / last[1]))
        else:
            model.assume(f"{model.name(point)} is stationary", -rest.dot(rest))
        return point

    def infimum(self, model: Model, within: ConvexSet | None) -> Form:
        """The caller has shown that it is finite."""
        name = f"infimum({self.name}{f', within={within.name}' if within else ''})"
        least = Infimum(model, self, within, model.scalar(("infimum", self, within), name, self.depends))
        model.once(("infimum", self, within), lambda: model.note("infima", least))
        return least.value


@dataclass(frozen=True)
class Infimum:
    model: Model
    function: Blend
    within: ConvexSet | None
    value: Form

    def inequalities(self) -> Iterator[tuple[str, Fact]]:
        """At the points where every part has been read."""
        name, parts = self.model.name, [part for part, _ in self.function.parts]
        for point in dict.fromkeys(row.x for part in parts[:1] for row in part.table):
            is_read = all(any(row.x == point for row in part.table) for part in parts)
            if is_read and (self.within is None or point in self.within.points):
                excess = self.function.value(point) - self.value
                yield f"{text(self.value)} is no more at {name(point)}", Fact(excess)
                if point in self.model.noted(("minimisers", self.function, self.within), Vec):
                    yield f"{text(self.value)} is attained at {name(point)}", Fact(-excess)


def _any_row(function: Tabled, point: Vec) -> Triple[Form, Vec]:
    return next((row for row in function.table if row.x == point), None) or function.at(point)
