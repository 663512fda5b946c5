"""The exact minimiser of a strongly convex program without curves.

A guess says which kinks hold the point. The optimality conditions on that face are linear, and are
solved in rationals. Where a sign comes out wrong, a dual active-set method mends it. Each of its rounds
raises the dual objective, so it ends, and it ends only with every condition met exactly.
"""

from dataclasses import dataclass

from flint import fmpq, fmpq_mat

from boundcheck.kernel.prox.program import PlaneRow, Program, Rationals, UncertifiedError, dot, moved, size
from boundcheck.kernel.reals import ONE, ZERO

_NEAR = fmpq(1, 2**14)
"""How close to a kink, relatively, a solver's guess is taken to lie on it."""


@dataclass(frozen=True)
class Solution:
    point: Rationals
    slopes: tuple[fmpq, ...]
    """The y of each row."""
    free: tuple[int, ...]
    """The rows whose y the optimality conditions gave; the others are at a bound."""


def polish(program: Program, guess: Rationals) -> Solution:
    face = _Face(program, *_guessed_face(program, guess))
    face.settle()
    for _ in range(100 + 20 * len(program.rows)):
        entering = face.most_wrong()
        if entering is None:
            return Solution(face.point, tuple(face.slopes), tuple(face.free))
        face.release(entering)
    raise UncertifiedError


def on_same_face(program: Program, solution: Solution) -> Rationals:
    """The stationary point of this program on the face of another's solution, with no sign checked."""
    face = _Face(program, list(solution.slopes), list(solution.free))
    face.solve()
    return face.point


def _guessed_face(program: Program, guess: Rationals) -> tuple[list[fmpq], list[int]]:
    rows = program.rows
    residuals = [row.residual(guess) for row in rows]
    slopes = [row.slope(residual) for row, residual in zip(rows, residuals, strict=True)]
    in_use = [indices for _, indices in program.maxima(guess)]
    free, near, length = [index for indices in in_use for index in indices], [], size(guess)
    for index, (row, residual) in enumerate(zip(rows, residuals, strict=True)):
        if row.softness:
            if slopes[index] * row.softness == residual:
                free.append(index)
            continue
        normal = row.a
        if row.group is not None:
            if program.groups[row.group].softness:
                continue
            leader = in_use[row.group][0]
            normal, residual = moved(normal, -1, rows[leader].a), residual - residuals[leader]
        if (steepness := size(normal)) and abs(residual) <= _NEAR * steepness * (length + _NEAR):
            near.append((abs(residual) / steepness, index, normal))
    if near:
        # Only independent kinks have determined slopes, so keep the nearest that are.
        near.sort()
        echelon, rank = fmpq_mat([list(normal) for _, _, normal in near]).transpose().rref()
        for line in echelon.tolist()[:rank]:
            free.append(near[next(column for column, entry in enumerate(line) if entry)][1])
    return slopes, free


def _rise(row: PlaneRow, point: Rationals, slope: fmpq, levels: Rationals, shifts: list[Rationals]) -> fmpq:
    """The part of a row's urge that is linear in the unknowns."""
    if row.group is None:
        return dot(row.a, point) - row.softness * slope
    shift = shifts[row.group]
    return dot(row.a, moved(point, -1, shift) if any(shift) else point) - levels[row.group]


class _Face:
    """Slopes within their bounds, and the point and the maxima's levels at which the free ones are best."""

    def __init__(self, program: Program, slopes: list[fmpq], free: list[int]) -> None:
        self.program, self.rows, self.slopes, self.free = program, program.rows, slopes, free
        self.point: Rationals = ()
        self.levels: Rationals = ()

    def _respond(self, force: Rationals, offsets: list[fmpq], totals: list[fmpq]) -> tuple[Rationals, ...]:
        """Solve the optimality conditions for the point, the free slopes and the levels."""
        dimension = self.program.dimension
        first_level = dimension + len(self.free)
        count = first_level + len(totals)
        matrix = fmpq_mat(count, count)
        for row_index in range(dimension):
            for column in range(dimension):
                matrix[row_index, column] = self.program.quadratic[row_index, column]
        for place, index in enumerate(self.free, dimension):
            row = self.rows[index]
            for axis, entry in enumerate(row.a):
                matrix[axis, place] = matrix[place, axis] = entry
            matrix[place, place] = -row.softness
            if row.group is not None:
                matrix[place, first_level + row.group] = -1
                matrix[first_level + row.group, place] = 1
                for other, overlap in enumerate(self._overlaps(index), dimension):
                    matrix[place, other] = -overlap
        right = fmpq_mat(count, 1, [*(-each for each in force), *offsets, *totals])
        answer = tuple(matrix.solve(right).entries())
        return answer[:dimension], answer[dimension:first_level], answer[first_level:]

    def _overlaps(self, index: int) -> list[fmpq]:
        """How fast this row's slope lowers each free row of its group, if that is smoothed."""
        row = self.rows[index]
        softness = ZERO if row.group is None else self.program.groups[row.group].softness
        others = (self.rows[each] for each in self.free)
        return [
            softness * dot(row.a, other.a) if softness and other.group == row.group else ZERO
            for other in others
        ]

    def solve(self) -> None:
        force = self.program.linear
        for index, (row, slope) in enumerate(zip(self.rows, self.slopes, strict=True)):
            if slope and index not in self.free:
                force = moved(force, slope, row.a)
        offsets = [self.rows[index].b for index in self.free]
        weights = [group.weight for group in self.program.groups]
        self.point, slopes, self.levels = self._respond(force, offsets, weights)
        for index, slope in zip(self.free, slopes, strict=True):
            self.slopes[index] = slope

    def settle(self) -> None:
        """Fix at its bound each free slope that oversteps it, until none does."""
        while True:
            self.solve()
            clamped = [row.clamp(slope) for row, slope in zip(self.rows, self.slopes, strict=True)]
            if clamped == self.slopes:
                return
            self.free = [index for index in self.free if clamped[index] == self.slopes[index]]
            self.slopes = clamped

    def _urge(self, index: int, shifts: list[Rationals]) -> fmpq:
        """The derivative of the dual objective in this row's slope."""
        row = self.rows[index]
        return _rise(row, self.point, self.slopes[index], self.levels, shifts) - row.b

    def most_wrong(self) -> int | None:
        worst, found, shifts = ZERO, None, self.program.shifts(enumerate(self.slopes))
        for index, row in enumerate(self.rows):
            urge = self._urge(index, shifts)
            bound = row.high if urge > 0 else row.low
            if abs(urge) > worst and (bound is None or self.slopes[index] != bound):
                worst, found = abs(urge), index
        return found

    def release(self, entering: int) -> None:
        """Move one slope the way it is urged, fixing each free slope that meets a bound on the way."""
        row = self.rows[entering]
        while True:
            urge = self._urge(entering, self.program.shifts(enumerate(self.slopes)))
            sign = ONE if urge > 0 else -ONE
            totals = [-sign * int(row.group == group) for group in range(len(self.levels))]
            drift, changes, lifts = self._respond(
                tuple(sign * each for each in row.a),
                [sign * each for each in self._overlaps(entering)],
                totals,
            )
            rates = {entering: sign, **dict(zip(self.free, changes, strict=True))}
            fading = -sign * _rise(row, drift, sign, lifts, self.program.shifts(rates.items()))
            stops: list[tuple[fmpq, int | None]] = [(abs(urge) / fading, None)] if fading else []
            for index, rate in rates.items():
                bound = self.rows[index].high if rate > 0 else self.rows[index].low
                if rate and bound is not None:
                    stops.append(((bound - self.slopes[index]) / rate, index))
            if not stops:
                raise UncertifiedError
            length, blocker = min(stops, key=lambda stop: stop[0])
            self.point, self.levels = moved(self.point, length, drift), moved(self.levels, length, lifts)
            for index, rate in rates.items():
                self.slopes[index] += length * rate
            if blocker == entering:
                return
            if blocker is None:
                self.free.append(entering)
                return
            self.free.remove(blocker)
            if row.group is not None and all(self.rows[index].group != row.group for index in self.free):
                # The entering plane has taken the whole weight of its maximum, and now sets the level.
                self.free.append(entering)
                self.solve()
                return
