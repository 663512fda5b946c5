"""What a claim leaves to the search: the ranges of its sizes and constants, and the kinds in its class."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from fractions import Fraction
from functools import cache

import numpy as np
from flint import fmpq

from boundcheck.kernel import reals
from boundcheck.kernel.terms import Term
from boundcheck.language import limits
from boundcheck.language.claim import Claim
from boundcheck.language.fields import Range
from boundcheck.language.program import Program
from boundcheck.learning.classes import WORDS, TermwiseBounds
from boundcheck.learning.domain import Ball
from boundcheck.learning.kinds import KINDS, MAX_AFFINE, SPLINE
from boundcheck.learning.losses import build_loss
from boundcheck.search.handles import constant_bounds, find_handles
from boundcheck.search.rows import Rows
from boundcheck.search.shape import MOST_LOSSES, Shape
from boundcheck.solvers.arrays import FLOATS

DEFAULT_SIZES = {"n": 10**6, "T": 8, "d": 3}
_MOST_LITERALS = 12
# A draw for each example makes the number of outcomes exponential in n.
_FEW_EXAMPLES = 4
_LARGEST_SIZES = {"n": limits.DATASET_SIZE, "T": limits.STEPS, "d": limits.DIMENSION}


class Ranges:
    def __init__(self, claim: Claim, rows: Rows | None = None) -> None:
        """With `rows` the losses are given, and the search is over all the rest."""
        self.claim, self.spec, self.rows = claim, claim.spec, rows
        spec = claim.spec
        self.handles = {name: find_handles(spec, program) for name, program in claim.programs.items()}
        self.draws_for_each_example = any(
            part.op == "positions"
            for program in claim.programs.values()
            for run in program.runs.values()
            for node in (run.start, *(node for _, node in (*run.init, *run.step)), run.output or run.start)
            for part in node.parts()
        )
        self.sizes = {name: self._size_range(name) for name in DEFAULT_SIZES}
        self.constants = {name: self._narrowed(name, spec.bounds.get(name)) for name in spec.constants}
        self.least_losses = {"numbers": 0, "neighbors": 2}.get(spec.setting, 1)
        self.most_losses = MOST_LOSSES if spec.has_dataset else self.least_losses
        if rows:
            self.sizes |= {"d": (rows.dimension,) * 2, "n": (len(rows.terms),) * 2}
        self.kinds = _kinds(spec.words, spec.has_ball)
        self.literals = _literals(claim)
        """The numbers written in the claim, where a bound or a pole is likely to be."""
        self.needs_ridge = "strongly_convex" in spec.words
        self.allows_ridge = spec.has_ball or not {"lipschitz", "bounded"} & set(spec.words)

    def _narrowed(
        self, name: str, bounds: Range | None, whole: bool = False
    ) -> tuple[Fraction, Fraction | None]:
        low, high = (bounds.low, bounds.high) if bounds else (Fraction(whole), None)
        for side, value, strict in constant_bounds(next(iter(self.claim.programs.values())), name):
            margin = strict * (
                Fraction(1, 2) if whole and value.denominator == 1 else abs(value) / 1024 * (not whole)
            )
            if side != "at most":
                low = max(low, value + margin)
            if side != "at least":
                high = value - margin if high is None else min(high, value - margin)
        if high is not None and (high < low or high <= 0):
            # No case meets the assumptions; the search will find that out and say so.
            return (bounds.low, bounds.high) if bounds else (Fraction(whole), None)
        return low, high

    def _size_range(self, name: str) -> tuple[int, int]:
        bounds = self.spec.bounds.get(name)
        if name in self.spec.variables or name in self.spec.lets:
            return 1, 1
        low, high = self._narrowed(name, bounds, whole=True)
        least = min(math.ceil(low), _LARGEST_SIZES[name])
        default = max(
            DEFAULT_SIZES[name], least + DEFAULT_SIZES[name] - 1 if least > DEFAULT_SIZES[name] else 0
        )
        if name == "n" and self.draws_for_each_example:
            default = least + _FEW_EXAMPLES - 1
        most = math.floor(high) if high is not None and (bounds or high < default) else default
        return least, max(least, min(most, _LARGEST_SIZES[name]))

    @contextmanager
    def below(self, shape: Shape, size: str) -> Iterator[bool]:
        """For a while, only shapes that are no larger than this one, and smaller in d, T or losses."""
        sizes, most_losses = self.sizes, self.most_losses
        most = {"d": shape.dimension, "T": shape.steps, "losses": len(shape.losses)}
        most[size] -= 1
        has_room = most[size] >= max(1, self.least_losses if size == "losses" else sizes[size][0])
        if has_room:
            self.sizes = sizes | {name: (sizes[name][0], max(sizes[name][0], most[name])) for name in "dT"}
            self.most_losses = max(most["losses"], self.least_losses)
        try:
            yield has_room
        finally:
            self.sizes, self.most_losses = sizes, most_losses

    def written_sizes(self, name: str) -> list[int]:
        low, high = self.sizes[name]
        return [int(number) for number in self.literals if number.denominator == 1 and low <= number <= high]

    def program(self, shape: Shape) -> Program:
        return self.claim.programs[shape.algorithm]

    def is_iterative(self, algorithm: str | None) -> bool:
        return bool(self.claim.programs[algorithm].runs)


def _literals(claim: Claim) -> tuple[Fraction, ...]:
    parts = (part for program in claim.programs.values() for part in program.parts)
    constants = (part.constant for part in parts if isinstance(part.constant, fmpq))
    found = dict.fromkeys(reals.fraction(constant) for constant in constants if constant.height_bits() < 256)
    return tuple(number for number in found if number not in (0, 1, 2))[:_MOST_LITERALS]


@cache
def _kinds(words: tuple[str, ...], has_ball: bool) -> tuple[str, ...]:
    """The kinds that can be in the class, found by asking each for its bounds. A spline always can."""
    ball = Ball(FLOATS.point([0]), FLOATS.number(1)) if has_ball else None
    planes = Term(MAX_AFFINE, ((Fraction(0),), (Fraction(1),)), (Fraction(0), Fraction(0)))

    def is_member(term: Term) -> bool:
        # The search adds the ridge that strong convexity needs, and lifts a finite minimum to 0.
        shown = TermwiseBounds(build_loss((replace(term, offset=Fraction(2)),), FLOATS), ball)
        return all(WORDS["convex" if name == "strongly_convex" else name].admits(shown) for name in words)

    with np.errstate(all="ignore"):
        members = [term.kind for term in (*map(Term, KINDS), planes) if is_member(term)]
    return (*members, SPLINE)
