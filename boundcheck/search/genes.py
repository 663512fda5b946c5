"""The numbers of a case, as a vector of floats: what each may be, and which are worth moving together."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property

import numpy as np

from boundcheck.solvers.arrays import Array

SUGGESTIONS = 48
_HUGE = 2.0**30
_SIGNIFICANT_BITS, _BITS_OF_A_VARIABLE = 22, 42


class Quantity(Enum):
    """What a gene measures. Genes of one quantity are moved together, and take each other's values."""

    POSITION = auto()
    WIDTH = auto()
    STEP = auto()
    VARIABLE = auto()
    SLACK = auto()
    WEIGHT = auto()
    SCALE = auto()
    DIRECTION = auto()
    SLOPE = auto()
    RIDGE = auto()
    OFFSET = auto()


_LENGTHS = (Quantity.POSITION, Quantity.WIDTH)


@dataclass(frozen=True)
class Gene:
    quantity: Quantity
    suggestions: tuple[float, ...]
    """Values worth a try, the simplest first."""
    low: float = -(2.0**20)
    high: float = 2.0**20
    log: bool = False
    whole: bool = False
    unit: float = 1.0
    """The size of an ordinary step."""
    ranged: bool = False
    """Whether the bounds are the claim's own, and so worth trying."""
    plain: int = 4
    """How many of the first suggestions are as plain as can be."""
    in_sequence: bool = False
    may_be_tiny: bool = False
    """Whether it keeps its digits near 0, where others are rounded to it."""

    @cached_property
    def cycled(self) -> Array:
        return np.resize(np.array(self.suggestions, dtype=float), SUGGESTIONS)


def positive(quantity: Quantity, suggestions: tuple[float, ...], plain: int = 4) -> Gene:
    return Gene(quantity, suggestions, 1 / _HUGE, _HUGE, log=True, plain=plain)


POSITION = Gene(
    Quantity.POSITION,
    (0, 1, -1, 0, 0.5, -0.5, 2, -2, 0, 4, -4, 0.25,
     -0.25, 1, -1, 0.75, -1.5, 3, -8, 16, -32, 1 / 8, -1 / 16, 0),
)  # fmt: skip


class Layout:
    """Genes in blocks. A block is one number, point or sequence, and belongs to one unknown."""

    def __init__(self, blocks: Sequence[tuple[str, Sequence[Gene]]]) -> None:
        self.genes = genes = [gene for _, block in blocks for gene in block]
        self.blocks: list[slice] = []
        self.rows: dict[str, slice] = {}
        """The genes of each unknown."""
        end = 0
        for name, block in blocks:
            self.blocks.append(slice(end, end := end + len(block)))
            self.rows[name] = slice(self.rows.get(name, self.blocks[-1]).start, end)
        self._roles = [(name, gene.quantity) for name, block in blocks for gene in block]
        self.low, self.high, self.unit, self.plain = (
            np.array([getattr(gene, name) for gene in genes], dtype=float)
            for name in ("low", "high", "unit", "plain")
        )
        self.log, self.whole, self.ranged = (
            np.array([getattr(gene, name) for gene in genes], dtype=bool)
            for name in ("log", "whole", "ranged")
        )
        self.suggestions = np.array([gene.cycled for gene in genes]).reshape(-1, SUGGESTIONS)
        # A variable may have to come very near a point of its range.
        self._bits = np.where(self.ranged, _BITS_OF_A_VARIABLE, _SIGNIFICANT_BITS).astype(np.int32)[:, None]
        is_fine = np.array([gene.log or gene.may_be_tiny for gene in genes], dtype=bool)
        self._grain = np.where(is_fine, 0, np.minimum(self.unit, 1))[:, None] * np.exp2(-self._bits * 1.0)

    def __len__(self) -> int:
        return len(self.genes)

    def of_rows(self, rows: Array) -> "Layout":
        kept = set(rows.tolist())
        blocks = ([row for row in range(block.start, block.stop) if row in kept] for block in self.blocks)
        return Layout([(self._roles[own[0]][0], [self.genes[row] for row in own]) for own in blocks if own])

    def is_like(self, other: "Layout") -> bool:
        return self._roles == other._roles

    def measuring(self, *quantities: Quantity) -> Array:
        return np.array([gene.quantity in quantities for gene in self.genes], dtype=bool)

    @cached_property
    def sequences(self) -> list[slice]:
        return [
            rows for rows in self.blocks if rows.stop - rows.start > 1 and self.genes[rows.start].in_sequence
        ]

    @cached_property
    def roles(self) -> Array:
        """A number for each quantity of each unknown."""
        numbers = {role: number for number, role in enumerate(dict.fromkeys(self._roles))}
        return np.array([numbers[role] for role in self._roles], dtype=int)

    @cached_property
    def _by_quantity(self) -> dict[Quantity, list[int]]:
        found = defaultdict(list)
        for row, gene in enumerate(self.genes):
            found[gene.quantity].append(row)
        return found

    @cached_property
    def groups(self) -> list[Array]:
        """Sets of genes that are worth moving together."""
        found = [
            *(range(rows.start, rows.stop) for rows in self.blocks),
            *(np.flatnonzero(self.roles == role) for role in range(self.roles.max(initial=0) + 1)),
            *self._by_quantity.values(),
            np.flatnonzero(self.measuring(*_LENGTHS)),
            np.flatnonzero(self.measuring(*_LENGTHS, Quantity.STEP)),
        ]
        return [np.array(rows) for rows in dict.fromkeys(tuple(rows) for rows in found if len(rows) > 1)]

    @cached_property
    def peers(self) -> Array:
        """For each gene, the rows of some that measure the same."""
        peers = np.zeros((len(self), 8), dtype=int)
        for rows in self._by_quantity.values():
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

    def completed(self, genes: Array) -> Array:
        """A gene that is NaN takes its simplest value."""
        return self.tidy(np.where(np.isnan(genes), self.suggestions[:, 0], genes)[:, None])[:, 0]

    def wildness(self, genes: Array) -> Array:
        """For each column, how many octaves its free genes stray from ordinary sizes."""
        octaves = abs(np.frexp(genes[~self.ranged & ~self.whole])[1])
        return np.asarray(np.maximum(octaves - 4, 0).sum(axis=0))
