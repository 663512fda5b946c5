"""Multipliers by linear programming.

The program is solved at one sample of the parameters. Only its support is kept, on which the multipliers are
then solved for exactly, as rational functions. So nothing is rounded, and a tight claim costs no more.
"""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from flint import fmpq
from scipy import sparse
from scipy.optimize import linprog

from boundcheck.kernel.gram.algebra import Coefficient
from boundcheck.prover.budget import Budget
from boundcheck.prover.regions import FloatRegion
from boundcheck.solvers.arrays import Array

_TINY, _UNBOUNDED = 1e-9, 3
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
        self._shape = (len(rows), len(columns))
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

    def _matrix(self, sample: int) -> sparse.csc_array:
        return sparse.csc_array((self._values[:, sample], (self._rows, self._places)), shape=self._shape)

    def _support(self, sample: int, is_greedy: bool, shunned: list[int]) -> tuple[int, ...] | None:
        """The tightest proof is the likeliest to have one shape everywhere, and a greedy one seeks it."""
        self._budget.spend(30 + len(self._rows) // 12)
        matrix, free = self._matrix(sample), np.flatnonzero(self._is_free)
        if not np.isfinite(matrix.data).all():
            return None
        sizes = np.maximum(abs(matrix).max(axis=0).toarray().ravel(), 1e-300)
        matrix = matrix @ sparse.diags_array(1 / sizes)
        costs = self._rng.uniform(1, 1.3, len(sizes)) * self._costs / self._costs.min()
        if is_greedy:
            costs = np.where(self._is_slack, -1, costs / (100 * np.median(costs)))
        tops = np.full(len(sizes), np.inf)
        tops[[*self.banned, *shunned]] = 0
        target = np.eye(1, self._shape[0])[0] * abs(matrix[[0]]).max()
        result = linprog(
            np.r_[costs, costs[free]],
            A_eq=sparse.hstack([matrix, -matrix[:, free]]),
            b_eq=target,
            bounds=np.c_[np.zeros(len(sizes) + len(free)), np.r_[tops, tops[free]]],
            method="highs-ds",
        )
        if result.status == _UNBOUNDED and is_greedy:
            return self._support(sample, False, shunned)
        if result.status or not target.any() or not result.x.any():
            return None
        found = result.x[: len(sizes)]
        found[free] -= result.x[len(sizes) :]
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
