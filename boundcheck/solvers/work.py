"""The one place where work is priced and counted.

A unit is roughly a microsecond. Work is counted and never timed, so an effort is the same on any machine.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

from boundcheck.errors import TooMuchWorkError


class Price:
    # Evaluating a batch on floats.
    OPERATION, ENTRY, ITEM = 5, 0.003, 1
    LOSS_TERM, LOSS_ENTRY, SMOOTHED_PIECE = 22, 0.012, 0.35
    DRAW, SAMPLE = 70, 0.03
    LOOKUP, MERGE, STRETCH = 6, 120, 60
    USER_CALL = 2000
    """Nothing is known of a user's function, so each call is charged as a typical accountant's."""

    # Searching.
    ROUND, GENE, SCORING = 580, 0.07, 170
    DECODED_PIECE, SOLVED_BOUND = 45, 70
    DEAR_BATCH = 12_000
    """Also what a batch is charged that turns out too large."""
    FRESH_CASE, GRAFT, DRAFT = 1300, 1000, 400

    # Solving for a worst case. Rows and squared entries of the Gram matrix are paid for in each iteration.
    OUTLINE, INEQUALITY, SYMBOLIC_OPERATION = 2000, 100, 10
    PROGRAM, PROGRAM_ROW, PROGRAM_ENTRY = 2000, 4, 0.12

    # Judging one case.
    JUDGEMENT, EXACT_PIECE, EXACT_OPERATION, EXACT_NUMBER = 500, 300, 4, 10
    REHEARSED = 2
    """For each unit that the same case costs on floats."""
    ESTIMATE = 40_000


@dataclass
class Meter:
    limit: float = math.inf
    spent: float = 0.0
    is_late: Callable[[], bool] = lambda: False
    """Whether a budget of time has run out. `spend` does not ask: each search ends at a turn of its own."""
    dearest: float = math.inf
    """Under a budget, the most work for one batch or case, since neither can be left halfway."""

    def spend(self, work: float) -> None:
        """Refuses before the work is done."""
        if self.spent + work > self.limit:
            raise TooMuchWorkError
        self.spent += work
