"""One release, cut into cells whose two probabilities are known rigorously.

Telling only the cell is post-processing, so the cells are a lower bound. Moving a cell's mass to the
losses at its two edges, keeping both probabilities, can be undone by post-processing, so that is an upper
bound. The error of each is of second order in the width of a cell.
"""

from itertools import pairwise
from typing import NamedTuple, TypeAlias

import numpy as np
from flint import arb, ctx

from boundcheck.kernel.privacy.pairs import (
    Laplace,
    Largest,
    Mixture,
    Reversed,
    Symmetrised,
    Triangle,
    ball,
    normal_tail,
)

Cell: TypeAlias = tuple[arb, arb]
"""A probability under P and under Q."""

# The left tail of the loss adds little to any delta, so it needs no more depth than this.
LEFT_DEPTH = 8.5


class Atom(NamedTuple):
    mass: arb
    """Under P."""
    loss: arb


def merged(pair: Laplace | Mixture | Largest, count: int, depth: float) -> list[Cell]:
    """About `count` cells that cover every output, the last `depth` standard deviations out."""
    if isinstance(pair, Laplace):
        return _laplace(pair, count)[0]
    shift = pair.means()[0]
    if isinstance(pair, Largest):
        typical = (2 * arb(pair.count).log()).sqrt()
        low = (shift - LEFT_DEPTH).max(typical - (3 if typical > 5 else LEFT_DEPTH))
        return between(pair, line(low, (shift + depth).max((typical**2 + depth**2).sqrt()), count))
    return between(pair, _windows(arb(-LEFT_DEPTH), shift, count, depth))


def spread(
    pair: Laplace | Mixture | Reversed | Symmetrised, count: int, depth: float
) -> tuple[list[Atom], arb]:
    """Atoms that dominate the pair, and the mass at infinite loss."""
    match pair:
        case Laplace():
            cells, losses = _laplace(pair, count)
            ends = [Atom(cells[0][0], losses[0]), Atom(cells[-1][0], losses[-1])]
            return ends + to_edges(cells[1:-1], losses), arb(0)
        case Mixture():
            cells, losses = _with_losses(pair, arb(-LEFT_DEPTH), count, depth)
            return [Atom(cells[0][0], losses[0]), *to_edges(cells[1:-1], losses)], cells[-1][0]
        case Reversed():
            # The cells that matter are now on the left, where they are differences of numbers near 1.
            with ctx.workprec(ctx.prec + int(depth**2)):
                cells, losses = _with_losses(pair.mixture, arb(-depth), count, LEFT_DEPTH)
            return [Atom(cells[-1][1], -losses[-1]), *_mirrored(to_edges(cells[1:-1], losses))], cells[0][1]
        case Symmetrised():
            first, second = pair.mixture.means()
            cells, losses = _with_losses(pair.mixture, (first + second) / 2, count, depth)
            positive = to_edges(cells[1:-1], losses)
            rest = Atom(cells[0][0] + cells[0][1] - 1, arb(0))
            return [rest, Atom(cells[-1][1], -losses[-1]), *positive, *_mirrored(positive)], cells[-1][0]


def triangle(pair: Triangle, count: int) -> list[Cell]:
    """Rectangles with sides along and across a - a', on which every component factorises."""
    side, rate, rest = ball(pair.side), ball(pair.rate), ball(1 - pair.rate)
    height, reach = side * arb(3).sqrt() / 2, float((2 * side).min(arb(6)))
    along, across = (
        line(arb(-4.5 - reach / 2), arb(4.5 + reach / 2), count),
        line(arb(-4), arb(4.5 + reach), count),
    )
    columns = list(zip(*(_normal_cells(along, mean) for mean in (arb(0), side / 2, -side / 2)), strict=True))
    cells = []
    for level, raised in zip(_normal_cells(across, arb(0)), _normal_cells(across, height), strict=True):
        plain, sampled = rest * level, rate * raised
        cells += [(plain * b + sampled * a, plain * b + sampled * other) for b, a, other in columns]
    return cells


def line(low: arb, high: arb, count: int) -> list[arb]:
    """Evenly spaced edges. The first is `low` itself, even if that is not exact."""
    return [low] + [low + (high - low) * float(share) for share in np.linspace(0, 1, count)[1:]]


def between(pair: Mixture | Largest, edges: list[arb]) -> list[Cell]:
    """The cells below the first edge, between the edges, and above the last."""
    tails = [(arb(1), arb(1)), *map(pair.tails, edges), (arb(0), arb(0))]
    return [(left[0] - right[0], left[1] - right[1]) for left, right in pairwise(tails)]


def to_edges(cells: list[Cell], losses: list[arb]) -> list[Atom]:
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


def _mirrored(atoms: list[Atom]) -> list[Atom]:
    return [Atom(mass * (-loss).exp(), -loss) for mass, loss in atoms]


def _with_losses(pair: Mixture, low: arb, count: int, depth: float) -> tuple[list[Cell], list[arb]]:
    edges = _windows(low, pair.means()[0], count, depth)
    return between(pair, edges), list(map(pair.loss, edges))


def _windows(low: arb, shift: arb, count: int, depth: float) -> list[arb]:
    """Edges from `low` to `depth` past the shift, that skip any stretch where P has no mass."""
    resume = shift - LEFT_DEPTH
    pause = low.max(arb(depth)) + 1
    if not resume > pause + 1:
        return line(low, shift + depth, count)
    return line(low, pause, count // 2) + line(resume, shift + depth, count // 2)


def _normal_cells(edges: list[arb], mean: arb) -> list[arb]:
    tails = [arb(1), *(normal_tail(edge - mean) for edge in edges), arb(0)]
    return [left - right for left, right in pairwise(tails)]


def _laplace(pair: Laplace, count: int) -> tuple[list[Cell], list[arb]]:
    """The cells, and the losses at their edges. The loss is constant on the two outer cells."""
    shift = ball(pair.shift)
    edges = [arb(0), *line(shift - 80, shift, count)] if shift > 81 else line(arb(0), shift, count)
    below = [arb(0), *((edge - shift).exp() / 2 for edge in edges), arb(1)]
    above = [arb(1), *((-edge).exp() / 2 for edge in edges), arb(0)]
    cells = [(b - a, c - d) for (a, b), (c, d) in zip(pairwise(below), pairwise(above), strict=True)]
    return cells, [2 * edge - shift for edge in edges]
