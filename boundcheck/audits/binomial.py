"""Exact (Clopper-Pearson) confidence bounds on a probability. Every audit's verdict rests on these alone."""

import math
from bisect import bisect_left
from collections.abc import Callable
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
        from scipy.special import betainc, betaincinv

        if not self.hits:
            return 0.0
        shape = self.hits, self.trials - self.hits + 1
        return _checked(betaincinv(*shape, error_rate), lambda p: betainc(*shape, p), error_rate)

    def upper(self, error_rate: float) -> float:
        """A bound that is below the true probability with a chance of at most `error_rate`."""
        from scipy.special import betaincc, betainccinv

        if self.hits == self.trials:
            return 1.0
        shape = self.hits + 1, self.trials - self.hits
        return _checked(betainccinv(*shape, error_rate), lambda p: betaincc(*shape, p), error_rate)


def _checked(inverse: float, tail: Callable[[float], float], error_rate: float) -> float:
    """SciPy 1.17's inverses are far off near 1,000 hits in over 1e8 trials, where its tails are right."""
    if math.isclose(tail(inverse), error_rate, rel_tol=1e-6):
        return float(inverse)
    from scipy.optimize import brentq

    return float(brentq(lambda p: tail(p) - error_rate, 0, 1, xtol=1e-300, maxiter=2000))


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
