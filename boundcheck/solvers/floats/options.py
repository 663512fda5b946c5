"""The limits of an evaluation on floats, and whether it samples."""

from dataclasses import dataclass, field
from typing import Any

from boundcheck.kernel import limits
from boundcheck.kernel.expressions import Recurrence
from boundcheck.solvers.work import Price

WORK_LIMIT = Price.OPERATION * limits.OPERATIONS


@dataclass(frozen=True)
class MonteCarlo:
    samples: int
    seed: tuple[int, ...]
    margin: float = 0
    """Each sampled expectation is moved by this many of its standard errors."""
    leans: bool = False
    """Whether some runs favour one side of every coin and one example, to see the tails of long runs."""


@dataclass(frozen=True)
class FloatOptions:
    outcomes: int = limits.OUTCOMES
    work: float = WORK_LIMIT
    entry_weight: float = 1
    """How much more than usual each entry of an array counts toward `work`."""
    longest_range: int = limits.RANGE_LENGTH
    sampling: MonteCarlo | None = None
    """None enumerates."""
    merged: tuple[Recurrence, ...] = ()
    """Runs whose equal states are merged when they are enumerated: `mergeable_runs`, or none."""
    high_end: bool = False
    """Take the high end of each privacy estimate."""
    memo: dict[Any, Any] = field(default_factory=dict)
    """Privacy values and the returns of users' functions, which are too dear to compute twice."""
