"""An operator as a table that is filled in while the claim is evaluated.

A table answers only at its own points, and those depend on its values. So the genes are the values alone:
each new point takes the next, moved as far as the earlier rows and the class demand.
"""

import math
from dataclasses import dataclass

import numpy as np

from boundcheck.errors import TooLargeError
from boundcheck.kernel.losses import Loss
from boundcheck.search.codecs.jacobians import Limits, balls_of
from boundcheck.solvers.arrays import Array, number
from boundcheck.solvers.maps import OperatorParts

MOST_ROWS = 32
_SAME_POINT, _TOLERANCE, _MARGIN, _PULLS = 1e-11, 1e-13, 2.0**-24, 5


@dataclass(frozen=True)
class TableSketch:
    values: tuple[tuple[float, ...], ...]
    lengths: int
    """The sum of the sizes for which it was made. A longer run would outgrow it."""


class Rows:
    """The axes are the row, the coordinate and the case. A case that has no such row has NaN there."""

    def __init__(self, genes: Array, limits: Limits) -> None:
        self._genes, (_, dimension, cases) = genes, genes.shape
        self._limits = {bound: np.ravel(limit) for bound, limit in limits.items()}
        self._all = np.empty((2, MOST_ROWS, dimension, cases))
        self.miss = np.ones(cases)
        """As for a `Decoding`. It rises as rows are added."""
        self.clear()

    def clear(self) -> None:
        self.points, self.values = self._all[:, :0]
        self._taken = np.zeros(len(self.miss), dtype=int)
        self.miss[:] = 1
        self.effective = self._genes.copy()

    def value_at(self, point: Array, wanted: Array | None = None) -> Array:
        """A new row has the value that is `wanted`, whatever the class says."""
        shape, cases = self._genes.shape[1:], np.arange(len(self.miss))
        point = np.broadcast_to(point.reshape(len(point), -1), shape)
        is_same = abs(self.points - point).max(axis=1) <= _SAME_POINT * abs(point).max(axis=0)
        known, is_new = (np.where(is_same[:, None], self.values, 0)).sum(axis=0), ~is_same.any(axis=0)
        if is_new.any():
            if wanted is None:
                value = self._allowed(point, self._genes[self._taken % len(self._genes), :, cases].T)
                fresh = is_new & (self._taken < len(self._genes)) & np.isfinite(value).all(axis=0)
                self.effective[self._taken[fresh], :, cases[fresh]] = value.T[fresh]
                self._taken += is_new
            else:
                value = np.broadcast_to(wanted.reshape(len(point), -1), shape)
            self._add(np.where(is_new, point, math.nan), value)
            known = np.where(is_new, value + 0 * point, known)
        return np.asarray(known[:, None, None, None])

    def _add(self, point: Array, value: Array) -> None:
        if (count := len(self.points)) == MOST_ROWS:
            raise TooLargeError("an operator is read at too many points for a table.")
        if count and self._limits:
            np.maximum(self.miss, 1 + self._excesses(point, value)[0].max(axis=0), out=self.miss)
        self._all[:, count] = point, value
        self.points, self.values = self._all[:, : count + 1]

    def _excesses(self, point: Array, value: Array) -> tuple[Array, Array]:
        """For each row and bound, by what share the value breaks it, and the move to just inside it."""
        steps, changes = point - self.points, value - self.values
        run, rise = (np.sqrt(np.square(each).sum(axis=1)) for each in (steps, changes))
        found = []
        for center, radius in balls_of(self._limits):
            outward = changes - center * steps
            length = np.sqrt(np.square(outward).sum(axis=1))
            found.append((length - radius * run, radius * run, -outward / length[:, None]))
        if (least := self._limits.get("monotonicity")) is not None:
            along = (changes * steps).sum(axis=1) / run
            found.append((least * run - along, least * run + rise, steps / run[:, None]))
        gaps, scales, ways = map(np.concatenate, zip(*found, strict=True))
        shares = np.where(gaps > _TOLERANCE * scales, gaps / scales, 0)
        # On a line, exact arithmetic can put a value on the very edge.
        return shares, (gaps + _MARGIN * scales * (len(point) > 1))[:, None] * ways

    def _allowed(self, point: Array, value: Array) -> Array:
        for _ in range(_PULLS if self._limits and len(self.points) else 0):
            shares, moves = self._excesses(point, value)
            if not shares.any():
                break
            farthest = np.where(shares > 0, np.square(moves).sum(axis=1), -1).argmax(axis=0)
            move = np.take_along_axis(moves, farthest[None, None], axis=0)[0]
            value = np.where(shares.any(axis=0), value + move, value)
        return value


@dataclass(frozen=True, eq=False)
class GrowingTable(Loss[Array, Array]):
    rows: Rows

    @staticmethod
    def of(genes: Array, limits: Limits) -> "GrowingTable":
        return GrowingTable((), number(0), number(0), Rows(genes.reshape(*genes.shape[:2], -1), limits))

    def gradient(self, w: Array) -> Array:
        return self.rows.value_at(w)


def rows_of(operator: OperatorParts) -> Rows | None:
    first = operator[0][0]
    return first.rows if isinstance(first, GrowingTable) else None
