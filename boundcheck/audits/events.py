"""Sets of outputs that a person can read. The text of an event is exactly what is tested."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from boundcheck.audits.arguments import number
from boundcheck.audits.categories import CODES_BELOW, Categories

SampledOutputs = NDArray[np.float64]
"""One row for each coordinate, one column for each output."""
Values = NDArray[np.float64]
Cell = tuple[tuple[int, int], ...]
"""For some rows of `Grid.pieces`, the row and the piece that it must hold."""


class Event(Protocol):
    def holds(self, outputs: SampledOutputs) -> NDArray[np.bool_]: ...

    def text(self, categories: Categories) -> str: ...


@dataclass(frozen=True)
class Statistic:
    """A number computed from each output."""

    text: str
    of: Callable[[SampledOutputs], Values]


def coordinate(index: int, width: int) -> Statistic:
    return Statistic("output" if width == 1 else f"output[{index}]", lambda outputs: outputs[index])


SUMMARIES = (
    Statistic("sum(output)", lambda outputs: outputs.sum(axis=0)),
    Statistic("max(output)", lambda outputs: outputs.max(axis=0)),
    Statistic("min(output)", lambda outputs: outputs.min(axis=0)),
    Statistic("sum(abs(output))", lambda outputs: np.abs(outputs).sum(axis=0)),
)


def weighted_sum(weights: dict[int, float]) -> Statistic:
    terms = " ".join(
        f"{'-' if weight < 0 else '+'} {number(abs(weight))} * output[{index}]".replace(" 1 * ", " ")
        for index, weight in weights.items()
    )

    def total(outputs: SampledOutputs) -> Values:
        return sum((weight * outputs[index] for index, weight in weights.items()), np.zeros(outputs.shape[1]))

    return Statistic(terms.removeprefix("+ "), total)


def votes(conditions: Sequence["ValueRange"]) -> Statistic:
    """How many of the conditions hold."""

    def total(outputs: SampledOutputs) -> Values:
        return np.asarray(np.count_nonzero([item.holds(outputs) for item in conditions], axis=0), np.float64)

    return Statistic(f"sum([{', '.join(map(str, conditions))}])", total)


@dataclass(frozen=True)
class ValueRange:
    """A statistic lies between two numbers, both included; or, with `outside`, does not."""

    statistic: Statistic
    low: float = -math.inf
    high: float = math.inf
    outside: bool = False

    def holds(self, outputs: SampledOutputs) -> NDArray[np.bool_]:
        with np.errstate(all="ignore"):
            return self.contains(self.statistic.of(outputs))

    def contains(self, values: Values) -> NDArray[np.bool_]:
        if self.outside:
            return (values < self.low) | (values > self.high)
        return (self.low <= values) & (values <= self.high)

    def text(self, categories: Categories) -> str:
        if not categories:
            return str(self)
        numeric = replace(self, low=-math.inf) if self.low < CODES_BELOW else self
        of_numbers: str | bool = str(numeric)
        if self.high < CODES_BELOW:
            of_numbers = self.outside
        elif (numeric.low, numeric.high) == (-math.inf, math.inf):
            of_numbers = not self.outside
        return categories.condition(self.statistic.text, self.contains, of_numbers)

    def __str__(self) -> str:
        name, low, high = self.statistic.text, number(self.low), number(self.high)
        if self.low == self.high:
            return f"{name} {'!=' if self.outside else '=='} {low}"
        if self.low == -math.inf:
            return f"{name} {'>' if self.outside else '<='} {high}"
        if self.high == math.inf:
            return f"{name} {'<' if self.outside else '>='} {low}"
        return f"{name} < {low} or {name} > {high}" if self.outside else f"{low} <= {name} <= {high}"


@dataclass(frozen=True, eq=False)
class Grid:
    """Cuts some coordinates into pieces: a cell is one piece of each. A piece includes its upper edge."""

    width: int
    edges: dict[int, Values]

    def pieces(self, outputs: SampledOutputs) -> NDArray[np.intp]:
        return np.array([_piece(outputs[index], edges) for index, edges in self.edges.items()])

    def describe(self, cell: Cell, categories: Categories) -> str:
        indices, edges = list(self.edges), list(self.edges.values())
        conditions = [
            _mixed_piece_text(coordinate(indices[row], self.width).text, edges[row], piece, categories)
            for row, piece in cell
        ]
        values = [_only_value(text, f"output[{index}]") for index, text in enumerate(conditions)]
        if len(values) == self.width > 1 and all(values):
            return f"output == [{', '.join(values)}]"
        return " and ".join(conditions)


def _piece(values: Values, edges: Values) -> NDArray[Any]:
    if len(edges) > 32:
        return np.searchsorted(edges, values)
    # A few vectorised comparisons are several times faster than a binary search.
    return np.asarray((values > edges[:, None]).sum(axis=0, dtype=np.uint8))


def _only_value(condition: str, name: str) -> str:
    return condition.removeprefix(f"{name} == ") if condition.startswith(f"{name} == ") else ""


def _mixed_piece_text(name: str, edges: Values, piece: int, categories: Categories) -> str:
    if not categories:
        return _piece_text(name, edges, piece)
    codes = int(np.searchsorted(edges, CODES_BELOW))
    of_numbers = piece >= codes and (codes == len(edges) or _piece_text(name, edges[codes:], piece - codes))
    return categories.condition(name, lambda code: np.searchsorted(edges, code) == piece, of_numbers)


def _piece_text(name: str, edges: Values, piece: int) -> str:
    """A single value is the piece between it and the float just below it."""
    low = edges[piece - 1] if piece else -math.inf
    high = edges[piece] if piece < len(edges) else math.inf
    if np.nextafter(high, -math.inf) == low:
        return f"{name} == {number(high)}"
    below_value = piece + 1 < len(edges) and np.nextafter(high, math.inf) == edges[piece + 1]
    upper = f"< {number(edges[piece + 1])}" if below_value else f"<= {number(high)}"
    if piece == 0:
        return f"{name} {upper}"
    return f"{name} > {number(low)}" if high == math.inf else f"{number(low)} < {name} {upper}"


@dataclass(frozen=True)
class Cells:
    """The output lies in one of some cells of a grid."""

    grid: Grid
    cells: tuple[Cell, ...]

    def holds(self, outputs: SampledOutputs) -> NDArray[np.bool_]:
        pieces = self.grid.pieces(outputs)
        inside = np.zeros(outputs.shape[1], dtype=bool)
        for cell in self.cells:
            inside |= np.logical_and.reduce([pieces[row] == piece for row, piece in cell])
        return inside

    def text(self, categories: Categories) -> str:
        texts = [self.grid.describe(cell, categories) for cell in sorted(self.cells)]
        if len(texts) == 1:
            return texts[0]
        if all(text.startswith("output == ") for text in texts):
            return f"output in [{', '.join(text.removeprefix('output == ') for text in texts)}]"
        return " or ".join(f"({text})" if " and " in text else text for text in texts)

    def simplified(self, *samples: SampledOutputs) -> "Cells":
        """The same event on these outputs, without the conditions that the others imply."""
        pieces = np.concatenate([self.grid.pieces(outputs) for outputs in samples], axis=1)
        cells = []
        for cell in self.cells:
            failures = {condition: pieces[condition[0]] != condition[1] for condition in cell}
            failed = np.add.reduce(list(failures.values()), dtype=np.uint8)
            for condition in cell:
                if len(failures) > 1 and not np.any(failures[condition] & (failed == 1)):
                    failed -= failures.pop(condition)
            cells.append(tuple(failures))
        return Cells(self.grid, tuple(cells))
