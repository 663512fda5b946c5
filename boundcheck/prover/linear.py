"""Multipliers by linear programming.

The program is solved at one sample of the parameters. Only its support is kept, on which the multipliers are
then solved for exactly, as rational functions. So nothing is rounded, and a tight claim costs no more.
"""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from flint import fmpq

from boundcheck.kernel.gram.algebra import Coefficient
from boundcheck.prover.budget import Budget
from boundcheck.prover.regions import FloatRegion
from boundcheck.solvers.arrays import Array
from boundcheck.solvers.simplex import minimise

_TINY = 1e-9
Coefficients = Mapping[Hashable, Coefficient]


@dataclass(frozen=True, eq=False)
class Column:
    """A quantity that is never negative."""

    entries: Coefficients
    is_zero: bool = False
    """If so, its multiplier may have either sign."""
    is_positive: bool = False
    cost: float = 1.0


class LinearProgram:
    """Multipliers under which the columns add up to 0, and those of the positive ones add up to 1."""

    def __init__(self, columns: Sequence[Column], region: FloatRegion | None, budget: Budget) -> None:
        self._columns, self._budget = columns, budget
        self._rng = np.random.default_rng(0)
        self.banned: set[int] = set()
        rows: dict[Hashable, int] = {None: 0}
        cells = [
            (rows.setdefault(row, len(rows)), place, entry)
            for place, column in enumerate(columns)
            for row, entry in (*column.entries.items(), *([(None, fmpq(1))] * column.is_positive))
        ]
        self._rows, self._places = np.array([cell[:2] for cell in cells], dtype=int).reshape(-1, 2).T
        self._values = np.array([region.values(cell[2]) if region else [float(cell[2])] for cell in cells])  # type: ignore[arg-type]
        self._height = len(rows)
        self._is_free = np.array([column.is_zero for column in columns])
        self._costs = np.array([column.cost for column in columns], dtype=float)
        self._is_slack = np.array([list(each.entries) == [()] and not each.is_positive for each in columns])
        budget.spend(len(cells) // 20)

    def solutions(self, tries: int) -> Iterator[dict[int, Coefficient]]:
        """The caller bans a column of any solution that it cannot use."""
        sample, seen, tested, support = 0, set[tuple[int, ...]](), set[int](), tuple[int, ...]()
        for turn in range(tries if self._values.size else 0):
            # Costs alone cannot dislodge a column that all the nearby supports share.
            shunned = [each for each in support if each not in tested and turn > 3][-1:]
            tested.update(shunned)
            found = self._support(sample, turn % 3 == 1, shunned)
            if found is None and shunned:
                continue
            if found is None:
                return
            support = found
            sample, wrong = self._fails_elsewhere(support, sample)
            if wrong is None and support not in seen:
                seen.add(support)
                if solution := self._exactly(support):
                    yield solution
            self._costs[list(support)] *= self._rng.uniform(1, 2, len(support))
            self._costs[wrong or []] *= 4

    def _support(self, sample: int, is_greedy: bool, shunned: list[int]) -> tuple[int, ...] | None:
        """The tightest proof is the likeliest to have one shape everywhere, and a greedy one seeks it."""
        self._budget.spend(30 + len(self._rows) // 12)
        entries, count, free = self._values[:, sample], len(self._columns), np.flatnonzero(self._is_free)
        if not np.isfinite(entries).all():
            return None
        sizes = np.full(count, 1e-300)
        np.maximum.at(sizes, self._places, abs(entries))
        entries = entries * (1 / sizes)[self._places]
        costs = self._rng.uniform(1, 1.3, count) * self._costs / self._costs.min()
        if is_greedy:
            costs = np.where(self._is_slack, -1, costs / (100 * np.median(costs)))
        tops = np.full(count, np.inf)
        tops[[*self.banned, *shunned]] = 0
        target = np.eye(1, self._height)[0] * abs(entries[self._rows == 0]).max(initial=0)
        # A multiplier of either sign is the difference of two.
        again = self._is_free[self._places]
        cells = (
            np.r_[self._rows, self._rows[again]],
            np.r_[self._places, count + np.searchsorted(free, self._places[again])],
            np.r_[entries, -entries[again]],
        )
        vertex = minimise(np.r_[costs, costs[free]], np.r_[tops, tops[free]], cells, target)
        if vertex.is_unbounded and is_greedy:
            return self._support(sample, False, shunned)
        if vertex.x is None or not target.any() or not vertex.x.any():
            return None
        found = vertex.x[:count]
        found[free] -= vertex.x[count:]
        return tuple(np.flatnonzero(abs(found) > _TINY * abs(found).max() / 100).tolist())

    def _fails_elsewhere(self, support: tuple[int, ...], sample: int) -> tuple[int, list[int] | None]:
        """A sample at which some multipliers on this support turn negative, and their columns."""
        cells = np.flatnonzero(np.isin(self._places, support))
        rows, places = (np.unique(each[cells], return_inverse=True)[1] for each in (self._rows, self._places))
        matrices = np.zeros((self._values.shape[1], rows.max() + 1, len(support)))
        matrices[:, rows, places] = np.nan_to_num(self._values[cells].T, posinf=0, neginf=0)
        matrices /= np.maximum(abs(matrices).max(axis=1, keepdims=True), 1e-300)
        multipliers: Array = np.linalg.pinv(matrices)[:, :, 0]
        is_wrong = multipliers < -_TINY * abs(multipliers).max(axis=1, keepdims=True)
        is_wrong &= ~self._is_free[list(support)]
        if not is_wrong.any():
            return sample, None
        # Where many go wrong, the claim is likely to be tight, and only its natural proof will do.
        odds = is_wrong.sum(axis=1) ** 3.0
        sample = int(self._rng.choice(len(odds), p=odds / odds.sum()))
        return sample, [support[place] for place in np.flatnonzero(is_wrong[sample])]

    def _exactly(self, support: tuple[int, ...]) -> dict[int, Coefficient] | None:
        """By elimination. The first positive column gets the multiplier 1, which keeps the others short."""
        self._budget.spend(len(support) ** 2 // 4)
        lead = next((place for place in support if self._columns[place].is_positive), None)
        equations: dict[Hashable, dict[int, Coefficient]] = {}
        for place in support:
            for row, entry in self._columns[place].entries.items():
                equations.setdefault(row, {})[place] = entry
        pending, solved = list(equations.values()), dict[int, dict[int, Coefficient]]()
        for place in (each for each in support if each != lead):
            if pivot := min((row for row in pending if place in row), key=len, default=None):
                unit = {other: entry / pivot[place] for other, entry in pivot.items()}
                pending = [_cleared(row, unit, place) for row in pending if row is not pivot]
                solved = {other: _cleared(row, unit, place) for other, row in solved.items()} | {place: unit}
        if lead is None or any(lead in row for row in pending):
            return None
        return {lead: fmpq(1)} | {place: -row[lead] for place, row in solved.items() if lead in row}


def _cleared(row: dict[int, Coefficient], unit: dict[int, Coefficient], place: int) -> dict[int, Coefficient]:
    if place not in row:
        return row
    changed = {other: row.get(other, fmpq(0)) - row[place] * entry for other, entry in unit.items()}
    return {other: entry for other, entry in (row | changed).items() if entry}
