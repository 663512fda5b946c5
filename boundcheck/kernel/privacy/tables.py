"""Pairs with finitely many outputs."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import pairwise

from flint import arb

from boundcheck.kernel import reals
from boundcheck.kernel.privacy import cells
from boundcheck.kernel.privacy.base import OutputPair, fits
from boundcheck.kernel.privacy.bounds import (
    Parameter,
    ParameterEnds,
    PrivacyQuestion,
    ball,
    high_end,
    span_ball,
    upper_end,
)
from boundcheck.kernel.privacy.cells import Atom, Masses
from boundcheck.kernel.reals import Real

_HULL_POINTS = 48


class TablePair(OutputPair, ABC):
    has_closed_renyi = True

    @abstractmethod
    def masses(self) -> list[Masses]: ...

    def is_solved(self, times: int, question: PrivacyQuestion) -> bool:
        return False

    def least_leak(self) -> arb:
        return sum((first for first, second in self.masses() if second.is_zero()), arb(0)).lower()

    def extreme(self) -> Masses | None:
        return max(self._shared(), key=lambda cell: (cell[0] / cell[1]).lower(), default=None)

    def renyi_below(self, order: arb, level: int) -> arb:
        return max(_renyi_below(each.merged(0, 0), order) for each in self.orders())

    def renyi_above(self, order: arb, level: int) -> arb:
        if self.leak():
            return arb.pos_inf()
        moments = (
            sum((q * (p.upper() / q) ** order for p, q in each.merged(0, 0) if not p.is_zero()), arb(0))
            for each in self.orders()
        )
        return max(upper_end(moment.log() / (order - 1)) for moment in moments)

    def fits(self) -> bool:
        return fits(max(1.0, float(high_end(self.largest_loss()))))

    def merged(self, count: int, depth: float) -> list[Masses]:
        return self.masses()

    def spread(self, count: int, depth: float) -> tuple[list[Atom], arb]:
        possible = [(first.upper(), second) for first, second in self.masses() if not first.is_zero()]
        atoms = [Atom(first, (first / second.lower()).log()) for first, second in possible if second > 0]
        return atoms, sum((first for first, second in possible if not second > 0), arb(0))

    def _shared(self) -> list[Masses]:
        return [(first, second) for first, second in self.masses() if first > 0 and second > 0]


def _renyi_below(masses: list[Masses], order: arb) -> arb:
    if any(first > 0 and second.is_zero() for first, second in masses):
        return arb.pos_inf()
    moment = sum((q * (p / q) ** order for p, q in masses if p > 0 and q > 0), arb(0))
    return (moment.log() / (order - 1)).lower() if moment > 1 else arb(0)


@dataclass(frozen=True)
class WorstCase(TablePair):
    """With chance delta the dataset is revealed, and otherwise a randomized response tells which it is."""

    epsilon: Parameter
    delta: Parameter

    def masses(self) -> list[Masses]:
        rest, odds, leak = ball(1 - self.delta), ball(self.epsilon).exp(), ball(self.delta)
        truth, lie = rest * odds / (1 + odds), rest / (1 + odds)
        return [(truth, lie), (lie, truth), *([(leak, arb(0)), (arb(0), leak)] if self.delta else [])]

    def leak(self) -> Parameter:
        return self.delta

    def largest_loss(self) -> Real:
        return reals.rational(self.epsilon)


@dataclass(frozen=True)
class FinitePair(TablePair):
    """Each distribution is divided by its sum."""

    first: tuple[ParameterEnds, ...]
    second: tuple[ParameterEnds, ...]
    either_order: bool = True

    def masses(self) -> list[Masses]:
        first, second = (list(map(span_ball, side)) for side in (self.first, self.second))
        totals = sum(first, arb(0)), sum(second, arb(0))
        return [(p / totals[0], q / totals[1]) for p, q in zip(first, second, strict=True)]

    def orders(self) -> tuple[OutputPair, ...]:
        return self._orders

    @cached_property
    def _orders(self) -> tuple[FinitePair, ...]:
        first, second = self.first, self.second
        if not self.either_order or sorted(zip(first, second, strict=True)) == sorted(
            zip(second, first, strict=True)
        ):
            return (self,)
        return FinitePair(first, second, False), FinitePair(second, first, False)

    def sizes(self) -> list[Parameter]:
        return [min((low for low, _ in (*self.first, *self.second) if low), default=1)]

    def leak(self) -> Parameter:
        def one_way(each: FinitePair) -> Parameter:
            unmatched = zip(each.first, each.masses(), strict=True)
            leaked = sum(high for (_, high), (_, second) in unmatched if not second > 0)
            total = sum(low for low, _ in each.first)
            return leaked and (leaked / total if leaked < total else 1)

        return max(map(one_way, self._orders))

    def largest_loss(self) -> Real:
        cells = [
            cell for each in self._orders for cell in each.masses() if cell[1] > 0 and not cell[0].is_zero()
        ]
        low = max([arb(1), *((first / second).lower() for first, second in cells)])
        high = max([arb(1), *(upper_end(first / second) for first, second in cells)])
        return reals.between(low.log().lower(), upper_end(high.log()))

    def spread(self, count: int, depth: float) -> tuple[list[Atom], arb]:
        """With a choice of order: the chords, in exp(eps), of the larger of the two curves of delta."""
        if len(self._orders) == 1:
            return super().spread(count, depth)
        own = sorted(
            {abs(float((first / second).log())) * (1 + 1e-15) for first, second in self._shared()} | {0}
        )
        even = (own[-1] * index / _HULL_POINTS for index in range(_HULL_POINTS))
        losses = list(map(arb, sorted({*own[:: -1 - len(own) // _HULL_POINTS], *even})))
        tables, ratios = [each.masses() for each in self._orders], [loss.exp() for loss in losses]
        curve = [
            reduce(
                arb.max, (sum(((p - ratio * q).max(arb(0)) for p, q in table), arb(0)) for table in tables)
            )
            for ratio in ratios
        ]
        slopes = [(a - b) / (y - x) for (a, b), (x, y) in zip(pairwise(curve), pairwise(ratios), strict=True)]
        bends = zip(pairwise([*slopes, arb(0)]), ratios[1:], losses[1:], strict=True)
        atoms = [Atom((left - right) * ratio, loss) for (left, right), ratio, loss in bends]
        atoms += cells.mirrored(atoms)
        return [*atoms, Atom(1 - sum((atom.mass for atom in atoms), curve[-1]), arb(0))], curve[-1]
