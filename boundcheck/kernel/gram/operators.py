"""Operators, known by their values at the points that a formula reads. The values are a table's gradients."""

from collections.abc import Callable, Iterator
from itertools import combinations

from boundcheck.kernel.gram.algebra import Form, Vec
from boundcheck.kernel.gram.functions import Tabled
from boundcheck.kernel.gram.model import Fact

_SLACKS: dict[str, Callable[[Form, Vec, Vec], Form]] = {
    "monotone": lambda _, step, change: change.dot(step),
    "strongly_monotone": lambda m, step, change: change.dot(step) - m * step.dot(step),
    "nonexpansive": lambda _, step, change: step.dot(step) - change.dot(change),
    "lipschitz": lambda limit, step, change: limit * limit * step.dot(step) - change.dot(change),
    "cocoercive": lambda c, step, change: change.dot(step) - c * change.dot(change),
}


class TabledOperator(Tabled):
    @property
    def curvature(self) -> tuple[Form | None, Form | None]:
        """Bounds on dot(A(x) - A(y), x - y) / norm(x - y)^2. With an upper one it has a single value."""
        words = self.constants
        limit = Form.of(1) if "nonexpansive" in words else words.get("lipschitz")
        floor = Form() if {"monotone", "cocoercive"} & words.keys() else None if limit is None else -limit
        if limit is None and "cocoercive" in words:
            limit = self.model.divide(Form.of(1), words["cocoercive"])
        return words.get("strongly_monotone", floor), limit

    def inequalities(self) -> Iterator[tuple[str, Fact]]:
        for at, other in combinations(self.table, 2):
            step, change = other.x.minus(at.x), other.gradient.minus(at.gradient)
            for word, constant in self.constants.items():
                name = f"{self.name} is {word}, at ({self.row_name(at)}, {self.row_name(other)})"
                yield name, Fact(_SLACKS[word](constant, step, change))
