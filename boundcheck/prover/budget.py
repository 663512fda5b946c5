"""Counted work, so that what is proved does not depend on the machine. A unit is about 0.1 ms."""

from collections.abc import Callable
from dataclasses import dataclass


class OutOfBudgetError(Exception):
    pass


@dataclass
class Budget:
    limit: float
    spent: int = 0
    is_late: Callable[[], bool] = lambda: False
    """Only under a budget of time."""

    def spend(self, units: int) -> None:
        self.spent += units
        if self.spent > self.limit or self.is_late():
            raise OutOfBudgetError
