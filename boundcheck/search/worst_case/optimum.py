"""Solving a program: for its worst ratio, and then for a point of low rank with room to be rounded.

A root that should be large, and a maximum that should be small, are cones. The other way round each is
replaced by a tangent, which only narrows the program, and the tangents are moved until nothing is gained.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from boundcheck.search.worst_case.program import GramProgram
from boundcheck.search.worst_case.quantities import ConicQuantity, Curved
from boundcheck.solvers import conic
from boundcheck.solvers.arrays import Array
from boundcheck.solvers.conic import Block
from boundcheck.solvers.work import Meter, Price

LARGEST_RATIO = 16.0
_MOST_ROUNDS, _RANK_ROUNDS, _USUAL_ITERATIONS = 6, 3, 16
_DEAR_SOLVE = 400_000
_REACH, _PULL, _FIRM_PULL, _WIDEST_MARGIN = 1e4, 1e-8, 1e-4, 1e-2
_CLEARLY_NEGATIVE = -1e-6


@dataclass(frozen=True)
class Optimum:
    program: GramProgram
    value: float
    point: Array
    by_excess: bool
    """If so the value is 1 + lhs - rhs on a bounded part of the cases, and otherwise it is lhs / rhs."""
    branch: int
    has_branches: bool

    @property
    def has_drifted(self) -> bool:
        """Far from the origin, the solver's relative tolerance admits what no points or losses have."""
        gram = conic.unpacked(self.point[: self.program.entries])
        slacks = (slack.at(self.point) for slack in self.program.slacks)
        return bool(min(np.linalg.eigvalsh(gram)[0], *slacks, 0) < _CLEARLY_NEGATIVE)

    def value_at(self, point: Array) -> float:
        lhs, rhs = self.program.lhs.at(point), self.program.rhs.at(point)
        if self.by_excess:
            return 1 + lhs - rhs
        return lhs / rhs if rhs > 0 else math.inf if lhs > 0 else 0.0


def most_vectors(work: float) -> float:
    """About as many as one solve can have for this work."""
    return math.sqrt(2 * math.sqrt(max(work, 0) / (_USUAL_ITERATIONS * Price.PROGRAM_ENTRY)))


def price_of(program: GramProgram, iterations: int = _USUAL_ITERATIONS) -> float:
    entries, rows = int(program.entries), len(program.slacks)
    return Price.PROGRAM + iterations * (Price.PROGRAM_ROW * rows + Price.PROGRAM_ENTRY * entries**2)


class _Cones:
    """The convex program at some tangents.

    The number 1 is a variable too, which turns a ratio into a linear objective (Charnes and Cooper). After
    the program's point come a variable for each cone, and then the one that is maximised.
    """

    def __init__(self, program: GramProgram, near: Array | None, by_excess: bool, branch: int) -> None:
        self._program, self._near, self._branch = program, near, branch
        self.has_tangents = self.has_branches = False
        parts, curved = [program.lhs, program.rhs, *program.slacks, *program.equations], set[Curved]()
        for part in parts:
            parts += [argument for each in part.curved if each not in curved for argument in each.arguments]
            curved.update(part.curved)
        self._width = program.width + len(curved) + 1
        self._variables: dict[Curved, Array] = {}
        self._blocks: list[Block] = []
        self.one, self.goal = self._unit(program.width - 1), self._unit(self._width - 1)
        self.trace = self._below(program.linear(np.eye(program.order)))
        self.lhs = self._below(program.lhs - program.rhs + 1 if by_excess else program.lhs)
        self.slacks = np.array([*map(self._below, program.slacks)]).reshape(-1, self._width)
        equations = [self._below(each) for each in program.equations if not each.curved]
        bent = [self._below(each * sign) for each in program.equations if each.curved for sign in (1, -1)]
        reach = program.order + 1 if by_excess else _REACH
        self._blocks += [
            Block("zero", np.array(equations)),
            Block("nonnegative", np.array([*bent, self.one - self.trace / reach])),
            Block("semidefinite", np.eye(program.entries, self._width)),
        ]
        if not by_excess:
            self._blocks.append(Block("nonnegative", self._below(-program.rhs)[None], 1.0))
        has_scale = any(part.linear[-1] for part in parts)
        self.scale = 1.0 if by_excess or not has_scale else None

    def _unit(self, column: int) -> Array:
        return np.eye(1, self._width, column).ravel()

    def _below(self, quantity: ConicQuantity) -> Array:
        """A linear form that is never above it."""
        row = np.zeros(self._width)
        row[: self._program.width] = quantity.linear
        for curved, weight in quantity.curved.items():
            is_cone = (weight > 0) == (curved.kind == "root")
            row += weight * (self._variable(curved) if is_cone else self._tangent(curved))
        return row

    def _variable(self, curved: Curved) -> Array:
        if curved not in self._variables:
            own = self._variables[curved] = self._unit(self._program.width + len(self._variables))
            if curved.kind == "root":
                first, second = map(self._below, curved.arguments)
                block = Block("second order", np.array([first + second, first - second, 2 * own]))
            else:
                block = Block(
                    "nonnegative", np.array([own + self._below(-each) for each in curved.arguments])
                )
            self._blocks.append(block)
        return self._variables[curved]

    def _tangent(self, curved: Curved) -> Array:
        self.has_tangents, near, arguments = True, self._near, curved.arguments
        if curved.kind == "largest":
            self.has_branches = True
            start = arguments[(-1 - self._branch) % len(arguments)]
            return self._below(start if near is None else max(arguments, key=lambda each: each.at(near)))
        first, second = (1.0 if near is None else max(each.at(near), 0) for each in arguments)
        slope = float(np.clip(np.sqrt((second + 1e-12) / (first + 1e-12)), 1e-4, 1e4))
        return -(self._below(-arguments[0]) * slope + self._below(-arguments[1]) / slope) / 2

    def solve(
        self, objective: Array, blocks: Sequence[Block], meter: Meter, tolerance: float
    ) -> Array | None:
        if self.scale is None:
            bounds = Block("nonnegative", np.array([-self.one / _REACH]), 1.0)
        else:
            bounds = Block("zero", self.one[None], -self.scale)
        found = conic.maximise(objective, [*self._blocks, bounds, *blocks], tolerance)
        meter.spend(price_of(self._program, found.iterations))
        return found.x if found.x is not None and found.x @ self.one > 1e-9 else None

    def point(self, solution: Array) -> Array:
        return np.asarray(solution[: self._program.width] / (solution @ self.one))


def worst(program: GramProgram, meter: Meter, branch: int = 0, is_firm: bool = False) -> Optimum | None:
    """A value above 1 means that the claim fails. `branch` says which option of a maximum is tried first.

    If `is_firm`, the points are held near the origin, which loses a worst case that lies far from it.
    """
    pull, has_ratio = _FIRM_PULL if is_firm else _PULL, program.rhs.size or program.rhs.linear[-1] > 0
    by_ratio = _worst(program, meter, branch, False, pull) if has_ratio else None
    if by_ratio and (by_ratio.value > 1 + 1e-5 or _is_never_negative(program, program.rhs)):
        return by_ratio
    # Where both sides are negative, no ratio shows that the claim fails.
    by_excess = _worst(program, meter, branch, True, pull)
    return by_excess if by_excess and (by_excess.value > 1 + 1e-5 or not by_ratio) else by_ratio


def _is_never_negative(program: GramProgram, quantity: ConicQuantity) -> bool:
    linear = quantity.linear
    return (
        all(each.kind == "root" and weight > 0 for each, weight in quantity.curved.items())
        and linear[-1] >= 0
        and not linear[program.entries : -1].any()
        and np.linalg.eigvalsh(conic.unpacked(linear[: program.entries])).min(initial=0) > -1e-12
    )


def _worst(program: GramProgram, meter: Meter, branch: int, by_excess: bool, pull: float) -> Optimum | None:
    best: Optimum | None = None
    for _ in range(_MOST_ROUNDS):
        cones = _Cones(program, best.point if best else None, by_excess, branch)
        goal = cones.goal
        blocks = [
            Block("nonnegative", np.vstack([cones.slacks, cones.lhs - goal])),
            Block("nonnegative", -goal[None], LARGEST_RATIO),
        ]
        # A slight pull keeps the point from drifting along directions that cost nothing.
        found = cones.solve(goal - pull * (cones.trace + cones.one), blocks, meter, 1e-8)
        if found is None:
            break
        gain = (value := float(found @ goal)) - (best.value if best else -np.inf)
        if gain > 0:
            best = Optimum(program, value, cones.point(found), by_excess, branch, cones.has_branches)
        if not cones.has_tangents or gain < 1e-4 * abs(value) or value > LARGEST_RATIO - 1e-3:
            break
    return best


def interior(optimum: Optimum, level: float, meter: Meter, rank_of: Callable[[Array], int]) -> Array | None:
    """A point that reaches the level with a margin in every inequality, and is near a low rank."""
    program = optimum.program
    cones = _Cones(program, optimum.point, optimum.by_excess, optimum.branch)
    goal, reached = cones.goal, Block("nonnegative", cones.lhs[None], -level)
    blocks = [
        reached,
        Block("nonnegative", cones.slacks - goal),
        Block("nonnegative", -goal[None], _WIDEST_MARGIN),
    ]
    found = cones.solve(goal - _PULL * (cones.trace + cones.one), blocks, meter, 1e-9)
    if found is None:
        return None
    margin, cones.scale, best = float(found @ goal), float(found @ cones.one), cones.point(found)
    blocks, least = [reached, Block("nonnegative", cones.slacks, -margin / 2)], rank_of(best)
    # The log-det heuristic: each round weighs the trace against the directions that were small.
    for turn in range(_RANK_ROUNDS if least > 1 and price_of(program) < _DEAR_SOLVE else 0):
        gram = conic.unpacked(found[: program.entries])
        weights = np.linalg.inv(1e3 * gram / np.trace(gram) + np.eye(len(gram)))
        objective = np.zeros(len(goal))
        objective[: program.entries] = -conic.packed(weights)
        if (found := cones.solve(objective, blocks, meter, 1e-9)) is None:
            break
        rank = rank_of(point := cones.point(found))
        if rank == 1 or (turn and rank >= least):
            return point if rank <= least else best
        if rank <= least:
            best, least = point, rank
    return best
