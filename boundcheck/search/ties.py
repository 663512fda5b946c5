"""Genes that move as one, so that a large case keeps its symmetry and has few numbers to climb."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from boundcheck.search.genes import Layout, Quantity
from boundcheck.solvers.arrays import Array

# Fewer equal genes than this are cheap to move apart, and are often equal by chance.
_LEAST_TIED = 5


@dataclass(frozen=True)
class Ties:
    leaders: Array
    """The rows that stay genes."""
    places: Array
    """For each row, the place among the leaders of the one that it follows."""
    signs: Array

    def spread(self, genes: Array) -> Array:
        return np.asarray((genes[self.places].T * self.signs).T)


def ties_of(layout: Layout, genes: Array) -> Ties | None:
    """Ties the genes of one role that are equal, or opposite."""
    groups = defaultdict(list)
    for name, rows in layout.rows.items():
        for row in range(rows.start, rows.stop):
            gene = layout.genes[row]
            quantity = Quantity.POSITION if gene.quantity is Quantity.WIDTH else gene.quantity
            groups[name, quantity, gene.low, gene.high, abs(genes[row])].append(row)
    followed = np.arange(len(genes))
    for group in groups.values():
        if len(group) >= _LEAST_TIED:
            followed[group] = group[0]
    leaders, places = np.unique(followed, return_inverse=True)
    signs = np.where(genes == genes[followed], 1.0, -1.0)
    return Ties(leaders, places, signs) if len(leaders) < len(genes) else None
