"""A proof as data. Nothing in it is trusted.

Numbers and points are text, in the notation of `notation`. Facts go by their names.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from boundcheck.kernel.expressions import Expr
from boundcheck.kernel.problem import Comparison


@dataclass(frozen=True)
class Summand:
    """multiplier * facts * square, which is not negative. With an equation among the facts it is 0."""

    multiplier: str
    facts: tuple[str, ...] = ()
    square: str = ""


@dataclass(frozen=True)
class Citation:
    """One use of a rule from `citations`, which states further facts."""

    rule: str
    arguments: tuple[str, ...]


@dataclass(frozen=True)
class Lemma:
    """That `form` is at least 0, or above 0. Once argued it is a fact, under its name."""

    name: str
    form: str
    relation: Literal[">=", ">"]
    argument: Argument


@dataclass(frozen=True)
class Argument:
    """A contradiction, from the facts and the denial of a goal.

    After the steps come summands that add up to 0, though one is positive, or else an argument for each
    case of `split`. That is a maximum, by where it is attained, or any other number, by its sign.
    """

    steps: tuple[Citation | Lemma, ...] = ()
    summands: tuple[Summand, ...] = ()
    split: str = ""
    cases: tuple[Argument, ...] = ()


@dataclass(frozen=True)
class Plan:
    """How to read a problem. Every plan is sound, and decides only which goals arise."""

    invariants: tuple[Comparison, ...] = ()
    """Shown by induction, for the run stopped at each time. Maxima over time stay whole."""
    points: tuple[Expr, ...] = ()
    """Read beside each goal, so that an argument can speak of them."""
    base: int = 0
    """The time at which the induction starts."""
    last_update: bool = False
    """Whether to write out the last update in the claim."""
    by_hit: bool = False
    """Whether to take whole runs apart by `hit`, and never write out an update."""
    by_cases: bool = False
    """Whether to read again for each outcome of a comparison, maximum or `abs` that is not random."""
    positive: Mapping[str, Literal[">=", ">"]] = field(default_factory=dict)
    """State that keeps its sign through every update."""
    powers: Mapping[str, int] = field(default_factory=dict)
    """Unknowns to write as this power of their root, so that their roots are polynomials."""
    each: Mapping[str, tuple[int, ...]] = field(default_factory=dict)
    """Whole numbers to take one value at a time. Unless that is all of their range, the proof is partial."""


@dataclass(frozen=True)
class Certificate:
    plan: Plan
    arguments: Mapping[str, tuple[Argument, ...]]
    """By the title of the goal. Each is tried in turn."""
