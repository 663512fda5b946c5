"""The numbers of a case, as a vector of genes. Any vector decodes to losses inside the class."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property, lru_cache

import numpy as np

from boundcheck.language.fields import Range
from boundcheck.learning.datasets import number_of_datasets
from boundcheck.learning.kinds import MAX_AFFINE, SPLINE
from boundcheck.search.shape import LossShape, Shape, TermShape
from boundcheck.search.space import Space
from boundcheck.solvers.arrays import Array

Key = tuple[str | int, ...]
"""The role first, then whose it is, and last its position in a point or sequence."""

SUGGESTIONS = 48
MOST_TABLE_ROWS = 6
_HUGE = 2.0**30
_SIGNIFICANT_BITS, _BITS_OF_A_VARIABLE = 22, 42


@dataclass(frozen=True)
class Gene:
    low: float
    high: float
    suggestions: tuple[float, ...]
    """Values worth a try, the simplest first."""
    log: bool = False
    whole: bool = False
    unit: float = 1.0
    """The size of an ordinary step."""
    ranged: bool = False
    """Whether the bounds are the claim's own, and so worth trying."""
    plain: int = 4


def _signed(*suggestions: float) -> Gene:
    return Gene(-(2.0**20), 2.0**20, suggestions)


def _positive(*suggestions: float) -> Gene:
    return Gene(1 / _HUGE, _HUGE, suggestions, log=True)


def _not_negative(*suggestions: float) -> Gene:
    return Gene(0, 2.0**20, suggestions)


_POSITION = _signed(
    0, 1, -1, 0, 0.5, -0.5, 2, -2, 0, 4, -4, 0.25, -0.25, 1, -1, 0.75, -1.5, 3, -8, 16, -32, 0.125, -0.0625, 0
)
_DIRECTION = _signed(1, -1, 1, -1, 1, -1, 2, -0.5, 0.5, -2, 4, 0.25)
_OTHER_DIRECTION = _signed(0, 1, -1, 0, 0.5, -0.5, 2, -2, 0, 0.25, -0.125, 4)
_SLOPE = _signed(1, -1, 0, 0.5, -0.5, 1, -1, 2)
_OFFSET = (0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1)
_SCALE = _positive(1, 1, 1, 1, 1, 1, 2, 0.5, 4, 0.25, 1, 1 / 16)
_STEP = _positive(1, 0.5, 2, 1, 0.25, 4, 1, 0.125, 16, 1 / 32, 64, 1 / 256)
_SLACK = replace(_positive(1, 1, 1, 0.5, 1, 0.25, 1, 1 / 16, 1, 2, 1 / 64, 1 / 1024), plain=1)


@lru_cache(maxsize=256)
def _ranged(bounds: Range, literals: tuple[Fraction, ...]) -> Gene:
    low, high = float(bounds.low), float(bounds.high)
    plain = [value for value in (1, 0, 2, 0.5, -1, 3, 0.25, 4) if low <= value <= high]
    written = [float(value) for number in literals for value in (number, -number) if value in bounds][:12]
    fractions = np.linspace(0, 1, 17)[1:-1]
    if bounds.log:
        spread = np.exp2(np.round(2 * (math.log2(low) + fractions * (math.log2(high) - math.log2(low)))) / 2)
    else:
        spread = low + fractions * (high - low)
    values = np.clip([*plain[:4], low, high, low, high, *spread, *plain[4:], *written], low, high)
    values = np.round(values) if bounds.integer else values
    return Gene(
        low,
        high,
        tuple(values.tolist()),
        bounds.log,
        bounds.integer,
        (high - low) / 4,
        True,
        len(plain[:4]) + 4,
    )


class Layout:
    """The genes of one shape."""

    def __init__(self, space: Space, shape: Shape) -> None:
        self.space, self.shape = space, shape
        self.genes = dict(self._genes())
        self.index = {key: row for row, key in enumerate(self.genes)}
        genes = list(self.genes.values())
        self.low, self.high, self.unit = (
            np.array([getattr(gene, name) for gene in genes], dtype=float) for name in ("low", "high", "unit")
        )
        self.log, self.whole, self.ranged = (
            np.array([getattr(gene, name) for gene in genes], dtype=bool)
            for name in ("log", "whole", "ranged")
        )
        self.suggestions = np.array([_cycled(gene) for gene in genes]).reshape(-1, SUGGESTIONS)

    def __len__(self) -> int:
        return len(self.genes)

    @cached_property
    def _vectors(self) -> dict[Key, slice]:
        found: dict[Key, slice] = {}
        for key, row in self.index.items():
            found[key[:-1]] = slice(found[key[:-1]].start if key[:-1] in found else row, row + 1)
        return found

    def rows(self, *owner: str | int) -> slice:
        """The genes of one point or sequence."""
        return self._vectors.get(owner, slice(0, 0))

    @cached_property
    def sequences(self) -> list[slice]:
        return [
            rows
            for owner, rows in self._vectors.items()
            if owner[0] in ("eta", "variable") and rows.stop - rows.start > 1
        ]

    @cached_property
    def roles(self) -> Array:
        """A number for each gene's role. Each variable has a role of its own."""
        names = [key[:2] if key[0] in ("variable", "point", "slack") else key[:1] for key in self.genes]
        numbers = {name: number for number, name in enumerate(dict.fromkeys(names))}
        return np.array([numbers[name] for name in names], dtype=int)

    @cached_property
    def plain_choices(self) -> Array:
        """How many of each gene's first suggestions are as plain as can be."""
        return np.array([gene.plain for gene in self.genes.values()])

    @cached_property
    def groups(self) -> list[Array]:
        """Sets of genes that are worth moving together."""
        found: dict[object, list[int]] = defaultdict(list)
        for key, row in self.index.items():
            found[key[:-1]].append(row)
            found[key[0]].append(row)
            if key[0] in ("b", "gap", "point", "center", "radius", "output", "pull"):
                found["lengths"].append(row)
                found["lengths and steps"].append(row)
            elif key[0] == "eta":
                found["lengths and steps"].append(row)
        distinct = dict.fromkeys(tuple(rows) for rows in found.values() if len(rows) > 1)
        return [np.array(rows) for rows in distinct]

    @cached_property
    def peers(self) -> Array:
        """For each gene, the rows of some that play the same role."""
        by_role: dict[object, list[int]] = defaultdict(list)
        for key, row in self.index.items():
            by_role["b" if key[0] in ("point", "output", "center") else key[0]].append(row)
        peers = np.zeros((len(self), 8), dtype=int)
        for rows in by_role.values():
            for place, row in enumerate(rows):
                peers[row] = [rows[(place + hop) % len(rows)] for hop in (1, -1, 2, -2, 3, -3, -place, 1)]
        return peers

    def tidy(self, genes: Array) -> Array:
        """In range, and on a binary grid where floats add exactly and so agree with rationals on kinks."""
        mantissa, exponent = np.frexp(genes)
        rounded = np.ldexp(np.round(np.ldexp(mantissa, self._bits)), exponent - self._bits)
        low, high = self.low[:, None], self.high[:, None]
        rounded = np.where(abs(rounded) < self._grain, 0.0, rounded)
        rounded = np.where(self.whole[:, None], np.round(genes), rounded)
        return np.where(genes >= high, high, np.where(genes > low, np.clip(rounded, low, high), low))

    @cached_property
    def _bits(self) -> Array:
        # A variable may have to come very near a point of its range.
        return np.where(self.ranged, _BITS_OF_A_VARIABLE, _SIGNIFICANT_BITS).astype(np.int32)[:, None]

    @cached_property
    def _grain(self) -> Array:
        return np.where(self.log, 0, np.minimum(self.unit, 1))[:, None] * np.exp2(-self._bits * 1.0)

    def wildness(self, genes: Array) -> Array:
        """For each column, how many octaves its free genes stray from ordinary sizes."""
        octaves = abs(np.frexp(genes[~self.ranged & ~self.whole])[1])
        return np.asarray(np.maximum(octaves - 4, 0).sum(axis=0))

    def named(self, genes: Array) -> dict[Key, float]:
        return dict(zip(self.genes, genes.tolist(), strict=True))

    def vector(self, named: Mapping[Key, float]) -> Array:
        """A gene that is not named repeats the entry before it in a sequence, or takes its simplest value."""
        values: list[float] = []
        for key, gene in self.genes.items():
            repeats = key[0] == "eta" and key[-1] != 0
            values.append(named.get(key, values[-1] if repeats else gene.suggestions[0]))
        return self.tidy(np.array(values, dtype=float)[:, None])[:, 0]

    @property
    def output_features(self) -> int:
        """An `arbitrary` algorithm moves its output by one pull for each dataset, or for each loss."""
        shape = self.shape
        if self.space.spec.setting != "population":
            return int(self.space.spec.setting == "neighbors")
        datasets = number_of_datasets(shape.n, len(shape.losses))
        return (datasets if datasets <= MOST_TABLE_ROWS else len(shape.losses)) - 1

    def _genes(self) -> Iterator[tuple[Key, Gene]]:
        space, shape, spec = self.space, self.shape, self.space.spec
        for index, loss in enumerate(shape.losses):
            yield from self._loss_genes(index, loss)
        for index, loss in enumerate(shape.losses):
            if spec.setting == "population" and len(shape.losses) > 1:
                yield ("weight", index, 0), _not_negative(1, 1, 1, 1, 1, 2, 3, 0.25, 16, 1 / 64, 1, 0)
            elif spec.setting in ("dataset", "neighbors") and loss.shared:
                most = space.sizes["n"][1]
                written = (size - (spec.setting == "neighbors") for size in space.written_sizes("n")[:4])
                counts = (1, 0, 1, 2, 1, 3, 0, 9, 1, 99, 1000, most, *written)
                yield (
                    ("count", index, 0),
                    Gene(0, most, tuple(min(count, most) for count in counts), whole=True),
                )
        if space.rows:
            # The rows with the longest features move the iterates most.
            row = Gene(0, len(space.rows.terms) - 1, space.rows.longest, whole=True, ranged=True)
            yield from (
                (("row", which), row) for which in range({"function": 1, "neighbors": 2}.get(spec.setting, 0))
            )
        else:
            yield from ((("slack", name, 0), _SLACK) for name in spec.constants)
        if spec.has_ball:
            yield ("radius", 0), _positive(1, 1024, 2, 0.5, 4, 1, 16, 0.25, 256)
            yield from self._point("center", gene=_POSITION)
        if shape.steps and spec.step_size is None:
            yield from ((("eta", t), _STEP) for t in range(shape.steps))
        if shape.algorithm == "adagrad_norm" or (
            "b0" in space.program(shape).reads and "b0" not in spec.variables
        ):
            yield ("b0", 0), _STEP
        for coin in range(shape.coins):
            yield from self._point("output", coin, gene=_POSITION)
            for feature in range(self.output_features):
                yield from self._point("pull", coin, feature, gene=_POSITION)
        for name, bounds in spec.variables.items():
            if bounds is None:
                yield from self._point("point", name, gene=_POSITION)
            else:
                gene = _ranged(bounds, space.literals)
                yield from ((("variable", name, entry), gene) for entry in range(bounds.length or 1))

    def _point(self, *owner: str | int, gene: Gene) -> Iterator[tuple[Key, Gene]]:
        return (((*owner, axis), gene) for axis in range(self.shape.dimension))

    def _loss_genes(self, index: int, loss: LossShape) -> Iterator[tuple[Key, Gene]]:
        words = self.space.spec.words
        for position, term in enumerate(loss.terms):
            yield ("scale", index, position, 0), _SCALE
            for plane in range(term.pieces if term.kind == MAX_AFFINE else 1):
                main = (position + plane) % self.shape.dimension
                for axis in range(self.shape.dimension):
                    yield (
                        ("a", index, position, plane, axis),
                        _DIRECTION if axis == main else _OTHER_DIRECTION,
                    )
                yield ("b", index, position, plane, 0), _POSITION
            if term.kind == SPLINE:
                yield from self._spline_genes(index, position, term)
        if loss.ridge:
            yield ("ridge", index, 0), _positive(1, 1, 0.5, 2, 0.125, 1 / 64)
        is_floored = "nonnegative" in words or "bounded" in words
        yield ("offset", index, 0), (_not_negative if is_floored else _signed)(*_OFFSET)

    def _spline_genes(self, index: int, position: int, term: TermShape) -> Iterator[tuple[Key, Gene]]:
        gap = _positive(1, 2, 0.5, 1, 4, 0.125)
        if "smooth" not in self.space.spec.words:
            gap = _not_negative(1, 0, 2, 0.5, 0, 4)
        yield from ((("gap", index, position, knot), gap) for knot in range(term.pieces - 1))
        for knot in range(term.pieces):
            slope = replace(_SLOPE, high=0, suggestions=(-1, 0, -1, -0.5)) if knot == 0 else _SLOPE
            slope = _not_negative(1, 0, 1, 0.5) if knot == term.pieces - 1 else slope
            yield ("slope", index, position, knot), slope


@lru_cache(maxsize=512)
def _cycled(gene: Gene) -> Array:
    return np.resize(np.array(gene.suggestions, dtype=float), SUGGESTIONS)


def exact_value(value: float, bounds: Range | None) -> Fraction:
    """The rational that a gene stands for. An end of a range, such as 0.1, is not a binary number."""
    ends = (bounds.low, bounds.high) if bounds else ()
    return next((end for end in ends if float(end) == value), Fraction(value))


@dataclass(frozen=True)
class Candidate:
    layout: Layout
    genes: Array

    @property
    def shape(self) -> Shape:
        return self.layout.shape
