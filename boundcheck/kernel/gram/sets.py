"""Closed convex sets, known by the points that lie in them and the normal vectors there."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

from boundcheck.kernel.gram.algebra import Depends, Form, Vec
from boundcheck.kernel.gram.model import Fact, Model


@dataclass(frozen=True, eq=False)
class ConvexSet:
    model: Model
    name: str
    diameter: Form | None = None
    reach: Form | None = None
    """No point of it has a larger norm."""
    depends: Depends = frozenset()
    is_ball: bool = False

    @property
    def points(self) -> tuple[Vec, ...]:
        return self.model.noted((self, "points"), Vec)

    @property
    def normals(self) -> tuple[tuple[Vec, Vec], ...]:
        """A point, and a vector that makes no acute angle there with any way into the set."""
        return self.model.noted((self, "normals"), tuple)

    @property
    def diameters(self) -> tuple[Form, ...]:
        """Upper bounds. With one, the set is compact."""
        return (
            *self.model.noted((self, "diameters"), Form),
            *([] if self.diameter is None else [self.diameter]),
        )

    def lowest(self, slope: Vec) -> Vec:
        """The caller has shown that dot(slope, x) has a minimum here."""
        name = f"lmo({self.name}, {self.model.name(slope)})"
        point = self.model.atom(("lmo", self, slope), name, slope.depends | self.depends)
        self.support(point, Vec().minus(slope))
        return point

    def include(self, point: Vec) -> None:
        if not self.points:
            self.model.note("sets", self)
        if point not in self.points:
            self.model.note((self, "points"), point)

    def support(self, point: Vec, normal: Vec) -> None:
        self.include(point)
        if (point, normal) not in self.normals:
            self.model.note((self, "normals"), (point, normal))

    def project(self, point: Vec) -> Vec:
        if point in self.points:
            return point
        nearest = self.model.atom(
            ("project", self, point), f"project({self.model.name(point)})", point.depends | self.depends
        )
        self.support(nearest, point.minus(nearest))
        return nearest

    def inequalities(self) -> Iterator[tuple[str, Fact]]:
        name = self.model.name
        for at, normal in self.normals:
            for other in self.points:
                yield (
                    f"{self.name} is convex, at ({name(at)}, {name(other)})",
                    Fact(normal.dot(at.minus(other))),
                )
        if self.reach is not None:
            for point in self.points:
                yield f"{name(point)} is in {self.name}", Fact(self.reach**2 - point.dot(point))
        for place, diameter in enumerate(self.diameters):
            for first, second in combinations(self.points, 2):
                room = diameter**2 - (way := first.minus(second)).dot(way)
                yield f"{name(first)} and {name(second)} are in {self.name}" + "'" * place, Fact(room)
