"""One release, cut into cells whose two probabilities are known rigorously.

Telling only the cell is post-processing, so the cells are a lower bound. Moving a cell's mass to the
losses at its two edges, keeping both probabilities, can be undone by post-processing, so that is an upper
bound. The error of each is of second order in the width of a cell.
"""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple, TypeAlias, TypeVar

from flint import arb

from boundcheck.kernel.privacy.bounds import normal_tail

_Edge = TypeVar("_Edge", arb, int)
Masses: TypeAlias = tuple[arb, arb]
"""A cell's probability under P and under Q."""

# The left tail of the loss adds little to any delta, so it needs no more depth than this.
LEFT_DEPTH = 8.5


class Atom(NamedTuple):
    mass: arb
    """Under P."""
    loss: arb


def line(low: arb, high: arb, count: int) -> list[arb]:
    """Evenly spaced edges. The first is `low` itself, even if that is not exact."""
    step = (high - low) / (count - 1)
    return [low + step * index for index in range(count)]


def between(above: Callable[[_Edge], Masses], edges: Sequence[_Edge]) -> list[Masses]:
    """The cells below the first edge, between the edges, and above the last."""
    tails = [(arb(1), arb(1)), *map(above, edges), (arb(0), arb(0))]
    return [(left[0] - right[0], left[1] - right[1]) for left, right in pairwise(tails)]


def to_edges(cells: list[Masses], losses: list[arb]) -> list[Atom]:
    """Each cell's mass, shared between the increasing losses at its two edges."""
    masses, unshared = [arb(0)] * len(losses), []
    for index, ((first, second), (low, high)) in enumerate(zip(cells, pairwise(losses), strict=True)):
        raised = (first - low.exp() * second) / -(low - high).expm1()
        if raised.rad() < first.mid() * 2.0**-60:
            masses[index] += first - raised
            masses[index + 1] += raised
        else:
            # The loss is flat to within rounding, so a ball that covers it does as well.
            unshared.append(Atom(first, low.union(high)))
    return [*map(Atom, masses, losses), *unshared]


def mirrored(atoms: list[Atom]) -> list[Atom]:
    return [Atom(mass * (-loss).exp(), -loss) for mass, loss in atoms]


def dominating(cells: list[Masses], losses: list[arb]) -> tuple[list[Atom], arb]:
    """For a loss that grows with the output: atoms, and the last cell's mass, which goes to infinity."""
    return [Atom(cells[0][0], losses[0]), *to_edges(cells[1:-1], losses)], cells[-1][0]


def normal_masses(edges: list[arb], mean: arb) -> list[arb]:
    tails = [arb(1), *(normal_tail(edge - mean) for edge in edges), arb(0)]
    return [left - right for left, right in pairwise(tails)]
