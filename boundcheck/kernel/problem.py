"""A claim's one meaning: its unknowns, its assumptions and the comparison that it asserts."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from boundcheck.kernel.expressions import Expr
from boundcheck.kernel.sorts import Sort


@dataclass(frozen=True)
class Assumption:
    text: str
    condition: Expr


@dataclass(frozen=True)
class Comparison:
    relation: Literal["<=", "<", "=="]
    lhs: Expr
    """The side claimed to be smaller."""
    rhs: Expr


@dataclass(frozen=True, eq=False)
class Problem:
    """For all values of the unknowns that meet the assumptions, the claim is true."""

    unknowns: Mapping[str, Sort]
    """A sort may name unknowns that stand before it."""
    assumptions: tuple[Assumption, ...]
    """In order: one may be undefined where an earlier one fails."""
    claim: Comparison

    @property
    def roots(self) -> tuple[Expr, ...]:
        return self.claim.lhs, self.claim.rhs, *(each.condition for each in self.assumptions)

    @cached_property
    def parts(self) -> list[Expr]:
        return list(dict.fromkeys(part for root in self.roots for part in root.parts()))

    @cached_property
    def reads(self) -> frozenset[str]:
        return frozenset().union(*(root.reads for root in self.roots))

    @cached_property
    def forms(self) -> frozenset[type[Expr]]:
        return frozenset().union(*(root.forms for root in self.roots))
