"""Exact (Clopper-Pearson) confidence bounds on a probability. Every audit's verdict rests on these alone."""

import math
from bisect import bisect_left
from dataclasses import dataclass
from fractions import Fraction

from boundcheck.kernel.rounding import directed

POWER = 0.99
"""A pass names what it would have refuted with at least this probability."""
DOUBT = 1e-3
"""Evidence at this error rate is too weak to refute a claim, and too strong to let it pass."""


@dataclass(frozen=True)
class Count:
    """How often something happened in independent trials."""

    hits: int = 0
    trials: int = 0

    def __add__(self, other: "Count") -> "Count":
        return Count(self.hits + other.hits, self.trials + other.trials)

    def __str__(self) -> str:
        return f"{self.hits:,} of {self.trials:,}"

    @property
    def rate(self) -> float:
        return self.hits / self.trials

    def lower(self, error_rate: float) -> float:
        """A bound that is above the true probability with a chance of at most `error_rate`."""
        from scipy.special import betaincinv

        return float(betaincinv(self.hits, self.trials - self.hits + 1, error_rate)) if self.hits else 0.0

    def upper(self, error_rate: float) -> float:
        """A bound that is below the true probability with a chance of at most `error_rate`."""
        from scipy.special import betainccinv

        misses = self.trials - self.hits
        return float(betainccinv(self.hits + 1, misses, error_rate)) if misses else 1.0


def detectable(level: float, trials: int, error_rate: float, power: float = POWER) -> float | None:
    """The least true probability whose lower bound exceeds `level` with chance `power`, if there is one."""
    needed = bisect_left(range(trials + 1), True, key=lambda k: Count(k, trials).lower(error_rate) > level)
    return Count(needed, trials).lower(power) if needed <= trials else None


def most_hits_within(level: float, trials: int, error_rate: float) -> int | None:
    """The largest count whose upper bound is at most `level`, if there is one."""
    beyond = bisect_left(range(trials + 1), True, key=lambda k: Count(k, trials).upper(error_rate) > level)
    return beyond - 1 if beyond else None


def round_down(bound: float, digits: int = 4) -> float:
    return float(directed(Fraction(repr(bound)), digits, upward=False)) if math.isfinite(bound) else bound


def round_up(bound: float, digits: int = 4) -> float:
    return float(directed(Fraction(repr(bound)), digits, upward=True)) if math.isfinite(bound) else bound


def side(low: float, high: float) -> tuple[str, str]:
    """One side of a witness, rounded outward."""
    return repr(round_down(low, 9)), repr(round_up(high, 9))
