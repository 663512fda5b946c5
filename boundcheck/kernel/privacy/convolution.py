"""Rigorous bounds after many releases, by repeated squaring of the privacy loss distribution.

The convolutions are direct, not by FFT. They only add and multiply positive floats, so each mass keeps a
small relative error however far out in the tail it lies, and `slack` bounds the logarithm of that error.
Before each one the losses go onto two grids: a fine one for the bulk and a coarse one for the tails.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self, TypeAlias

import numpy as np
from flint import arb
from numpy.typing import NDArray

from boundcheck.kernel.privacy.bounds import PrivacyQuestion, ThresholdEvent, not_negative, upper_end
from boundcheck.kernel.privacy.cells import Atom, Masses

Floats: TypeAlias = NDArray[np.floating]

SMALLEST_MASS = 1e-200
"""Smaller masses are cut off, so that underflow never matters."""
UNDERFLOW = 1e-280
# Roundings allowed for the few elementary functions applied to a mass, apart from exp's conditioning.
_FUNCTION_ROUNDINGS = 32
# With this many copies still to be multiplied in, double precision would show in the result.
_MANY_COPIES = 2**22


class _Grid(NamedTuple):
    start: int
    rows: Floats
    roundings: int


@dataclass(frozen=True)
class _Distribution(ABC):
    losses: Floats
    rows: Floats
    """One column for each loss. The first row is the mass under P."""
    slack: float = 0.0
    infinite: float = 0.0
    """The chance of an infinite loss."""

    @classmethod
    def total(cls, parts: Sequence[tuple[Self, int]], cells: int, negligible: float, copies: int) -> Self:
        """The sum of each part's losses, of which `copies` will be added up in turn."""
        left, right = 16 / cells**2 / len(parts) / copies, negligible / len(parts) / copies
        sums = [part._power(times, cells, left, right) for part, times in parts]
        while len(sums) > 1:
            sums = [*sums[2:], sums[0]._plus(sums[1], cells)._trimmed(left, right)]
        return sums[0]

    def _power(self, times: int, cells: int, tolerance: float, negligible: float) -> Self:
        """The sum of `times` losses, giving up about so much of the lower and upper tail at each step."""
        single = result = self._trimmed(tolerance / times, negligible / times)
        for position in range(times.bit_length() - 2, -1, -1):
            copies = times / (times >> position)
            result = result._as(np.longdouble if copies > _MANY_COPIES else np.float64)
            result = result._plus(result, cells)._trimmed(tolerance / copies, negligible / copies)
            if times >> position & 1:
                result = result._plus(single._as(result.rows.dtype.type), cells)
                result = result._trimmed(tolerance / copies, negligible / copies)
        return result._as(np.float64)

    @abstractmethod
    def on_grid(self, chosen: NDArray[np.bool_], spacing: float) -> _Grid: ...

    @abstractmethod
    def _cut(self, first: int, last: int) -> Self:
        """Without the sorted losses outside first..last."""

    def _as(self, kind: type[np.floating]) -> Self:
        if self.rows.dtype.type is kind:
            return self
        # Losses are doubles or multiples of a power of two, and convert exactly.
        return replace(
            self, losses=self.losses.astype(kind), rows=self.rows.astype(kind), slack=self.slack + 2.0**-52
        )

    def _trimmed(self, left: float, right: float) -> Self:
        order = np.argsort(self.losses, kind="stable")
        ordered = replace(self, losses=self.losses[order], rows=self.rows[:, order])
        mass = ordered.rows[0]
        last = max(0, len(mass) - 1 - int(np.searchsorted(np.cumsum(mass[::-1]), right)))
        return ordered._cut(min(int(np.searchsorted(np.cumsum(mass), left)), last), last)

    def _centre(self) -> float:
        mass = np.cumsum(self.rows[0])
        return float(self.losses[np.searchsorted(mass, mass[-1] / 2)])

    def _spacings(self, cells: int) -> tuple[float, float]:
        mass = self.rows[0] / self.rows[0].sum()
        deviation = math.sqrt(mass @ (self.losses - mass @ self.losses) ** 2)
        # The floor keeps every multiple of a spacing that can occur exact in double precision.
        floor = max(float(np.abs(self.losses).max()) * 2.0**-45, 2.0**-400)
        coarse = max(float(self.losses[-1] - self.losses[0]) / cells, floor)
        fine = min(coarse, max(16 * deviation / cells, 32 * coarse / cells, floor))
        return 2.0 ** math.ceil(math.log2(fine)), 2.0 ** math.ceil(math.log2(coarse))

    def _layers(self, fine: float, coarse: float, cells: int) -> tuple[_Grid, _Grid | None, _Grid | None]:
        """The bulk on the fine grid; if there are tails, the bulk and the tails on the coarse one."""
        in_bulk = np.abs(self.losses - self._centre()) <= fine * cells * (1 if fine == coarse else 0.5)
        bulk = self.on_grid(in_bulk, fine)
        if fine == coarse and in_bulk.all():
            return bulk, bulk, None
        return (
            bulk,
            self.on_grid(in_bulk, coarse),
            None if in_bulk.all() else self.on_grid(~in_bulk, coarse),
        )

    def _plus(self, other: Self, cells: int) -> Self:
        fine, coarse = map(max, self._spacings(cells), other._spacings(cells))
        mine = self._layers(fine, coarse, cells)
        theirs = mine if other is self else other._layers(fine, coarse, cells)
        losses, rows, roundings = [], [], 0
        for left, right, spacing in (
            (mine[0], theirs[0], fine),
            (mine[1], theirs[2], coarse),
            (mine[2], theirs[1], coarse),
            (mine[2], theirs[2], coarse),
        ):
            if left is not None and right is not None:
                rows.append(np.array(list(map(np.convolve, left.rows, right.rows))))
                losses.append(spacing * (left.start + right.start + np.arange(rows[-1].shape[1])))
                terms = min(left.rows.shape[1], right.rows.shape[1])
                roundings = max(roundings, left.roundings + right.roundings + terms + 1)
        return replace(
            self,
            losses=np.concatenate(losses, dtype=self.rows.dtype),
            rows=np.concatenate(rows, axis=1),
            slack=self.slack + other.slack + roundings * self._rounding(),
            infinite=self.infinite + other.infinite * max(0.0, 1 - self.infinite),
        )

    def _rounding(self) -> float:
        """Twice the unit roundoff. The factor covers second-order terms and the sums of slacks."""
        return float(np.finfo(self.rows.dtype).eps)


def _gathered(indices: Floats, rows: Floats, conditioning: float) -> _Grid:
    start = int(indices.min())
    columns = (indices - start).astype(np.intp)
    counts = np.bincount(columns)
    gathered = np.zeros((len(rows), len(counts)), rows.dtype)
    for target, row in zip(gathered, rows, strict=True):
        np.add.at(target, columns, row)
    return _Grid(start, gathered, int(counts.max()) + math.ceil(min(conditioning, 750)) + _FUNCTION_ROUNDINGS)


def _float_above(value: arb) -> float:
    return math.nextafter(float(upper_end(value)), math.inf)


@dataclass(frozen=True)
class SpreadLoss(_Distribution):
    """An upper bound. A loss between two grid points is shared between them, keeping both probabilities."""

    @classmethod
    def of(cls, atoms: Sequence[Atom], infinite: arb) -> Self:
        losses = np.array([_float_above(atom.loss) for atom in atoms])
        rows = np.array([[max(0.0, _float_above(atom.mass)) for atom in atoms]])
        return cls(losses, rows, infinite=_float_above(infinite))

    def upper(self, question: PrivacyQuestion) -> arb:
        given = question.argument
        if question.wants_power:
            # Any eps gives a bound. The best is where the tail under Q has the size.
            tails = np.logaddexp.accumulate((np.log(self.rows[0]) - self.losses)[::-1])
            epsilon = arb(
                self.losses[::-1][min(int(np.searchsorted(tails, float(given.log()))), len(tails) - 1)]
            )
            return upper_end(self.delta(epsilon) + epsilon.exp() * given)
        return self.delta(given) if question.wants_delta else self.epsilon(given)

    def delta(self, epsilon: arb) -> arb:
        return upper_end(self._delta(-_float_above(-epsilon)) * self._inflation())

    def epsilon(self, delta: arb) -> arb:
        allowed = -_float_above(-delta / self._inflation())
        low, high = 0.0, max(0.0, float(self.losses[-1]))
        if self._delta(low) <= allowed:
            return arb(0)
        if not self._delta(high) <= allowed:
            return arb.pos_inf()
        for _ in range(48):
            middle = (low + high) / 2
            low, high = (low, middle) if self._delta(middle) <= allowed else (middle, high)
        return arb(high)

    def _delta(self, epsilon: float) -> float:
        above = int(np.searchsorted(self.losses, epsilon))
        return (
            self.infinite + UNDERFLOW + float(self.rows[0, above:] @ -np.expm1(epsilon - self.losses[above:]))
        )

    def _inflation(self) -> arb:
        # The roundings of `infinite` and of the last sum, which no later step multiplies.
        return arb(self.slack + 1e-10).exp()

    def on_grid(self, chosen: NDArray[np.bool_], spacing: float) -> _Grid:
        losses, mass = self.losses[chosen], self.rows[0, chosen]
        below = np.floor(losses / spacing)
        down, up = below * spacing - losses, losses - (below + 1) * spacing
        scaled = mass / np.expm1(self.rows.dtype.type(-spacing))
        shares = np.concatenate((scaled * np.exp(down) * np.expm1(up), scaled * np.expm1(down)))
        return _gathered(np.concatenate((below, below + 1)), shares[None], spacing)

    def _cut(self, first: int, last: int) -> Self:
        mass = self.rows[0]
        kept = mass[first : last + 1].copy()
        kept[0] += mass[:first].sum()
        present = kept > SMALLEST_MASS
        lost = float(mass[last + 1 :].sum() + kept[~present].sum())
        return replace(
            self,
            losses=self.losses[first : last + 1][present],
            rows=kept[None, present],
            slack=self.slack + (first + 1) * self._rounding(),
            infinite=min(1.0, self.infinite + lost + UNDERFLOW),
        )


@dataclass(frozen=True)
class MergedLoss(_Distribution):
    """A lower bound. Each column is a set of outputs, and its loss is only a label by which sets are merged.

    The second row is the mass under Q times exp(label), which keeps it within the range of floats.
    """

    @classmethod
    def of(cls, cells: Sequence[Masses]) -> Self:
        ends = [(first.lower(), second) for first, second in cells if first > SMALLEST_MASS]
        kept = [
            (first, second.upper()) for first, second in ends if second.upper() > 0 and second.is_finite()
        ]
        labels = [float((first / second).log()) for first, second in kept]
        scaled = [
            _float_above(second * arb(label).exp()) for (_, second), label in zip(kept, labels, strict=True)
        ]
        infinite = -_float_above(-sum((first for first, second in ends if second.is_zero()), arb(0)))
        rows = np.array([[-_float_above(-first) for first, _ in kept], scaled])
        return cls(np.array(labels), rows, infinite=max(0.0, infinite))

    def events(self, question: PrivacyQuestion) -> list[ThresholdEvent]:
        given = question.argument
        if question.wants_delta:
            return [self._event(float(given))]
        losses, (first, scaled) = self.losses[::-1], self.rows[:, ::-1]
        firsts = (np.cumsum(first) + self.infinite) * math.exp(-self.slack)
        log_second = np.logaddexp.accumulate(np.log(scaled) - losses)
        if question.wants_power:
            places = (
                np.searchsorted(log_second, float(given.log())),
                np.searchsorted(firsts, float(1 - given)),
            )
            (inner, outer), (small, large) = (
                (self._event(math.nextafter(at, math.inf)), self._event(at))
                for at in losses[np.minimum(places, len(losses) - 1)].tolist()
            )
            return [inner.mixed(outer, given), large.complement().mixed(small.complement(), given)]
        excess = firsts - float(given)
        scores = np.where(excess > 0, np.log(np.maximum(excess, UNDERFLOW)) - log_second, -np.inf)
        return [self._event(float(losses[np.argmax(scores)]))]

    def _event(self, threshold: float) -> ThresholdEvent:
        inside = self.losses >= threshold
        if not inside.any():
            return ThresholdEvent("loss", arb(threshold), arb(0), arb(0))
        losses, (first, scaled) = self.losses[inside], self.rows[:, inside]
        least = float(losses.min())
        second = float(scaled @ np.exp(least - losses)) + UNDERFLOW
        inflation = arb(self.slack + (len(losses) + 800) * self._rounding()).exp()
        return ThresholdEvent(
            "loss",
            arb(threshold),
            not_negative((float(first.sum()) / inflation + self.infinite * arb(1 - 1e-10)).lower()),
            upper_end(second * inflation * arb(-least).exp()),
        )

    def on_grid(self, chosen: NDArray[np.bool_], spacing: float) -> _Grid:
        losses, (first, scaled) = self.losses[chosen], self.rows[:, chosen]
        # Round to nearest, but never far upward, where exp(label) would overflow.
        indices = np.floor((losses + min(spacing / 2, 20)) / spacing)
        # Overstating Q is always safe, and keeps it from underflowing.
        scaled = np.maximum(scaled * np.exp(indices * spacing - losses), first * math.exp(-80))
        return _gathered(indices, np.array([first, scaled]), spacing)

    def shared_on_grid(self, spacing: float) -> _Grid:
        """A coin sends each set to the grid point below or above it, so that the labels do not drift."""
        below = np.floor(self.losses / spacing)
        # These shares are multiples of 2^-20, so the two add up to 1 exactly.
        up = np.rint(np.expm1(self.losses - below * spacing) / math.expm1(spacing) * 2**20) / 2**20
        indices, rows = np.concatenate((below, below + 1)), np.hstack((self.rows * (1 - up), self.rows * up))
        rows[1] *= np.exp(indices * spacing - np.tile(self.losses, 2))
        return _gathered(indices, rows, spacing)

    def _trimmed(self, left: float, right: float) -> Self:
        """Also label each set by its own log likelihood ratio, so that roundings do not build up."""
        present = self.rows[0] > SMALLEST_MASS
        old, (first, scaled) = self.losses[present], self.rows[:, present]
        new = (old + np.log(first / scaled)).astype(np.float64).astype(old.dtype)
        roundings = float(np.abs(new - old).max()) + _FUNCTION_ROUNDINGS
        relabelled = replace(
            self,
            losses=new,
            rows=np.array([first, scaled * np.exp(new - old)]),
            slack=self.slack + roundings * self._rounding(),
        )
        return _Distribution._trimmed(relabelled, left, right)

    def _cut(self, first: int, last: int) -> Self:
        return replace(self, losses=self.losses[first : last + 1], rows=self.rows[:, first : last + 1])
