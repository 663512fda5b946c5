"""Closed convex sets, as the hulls of a few points and as balls."""

from collections.abc import Iterator, Mapping
from fractions import Fraction
from typing import Any, cast

import numpy as np

from boundcheck.kernel.expressions import Loop, Op, Reduce, Unknown
from boundcheck.kernel.losses import Polytope
from boundcheck.kernel.problem import Problem
from boundcheck.kernel.sorts import Ball, Case, ClosedSet, Scalar, Several, Sort, Value, entry_of
from boundcheck.kernel.terms import Hull, Region
from boundcheck.search.codecs.base import (
    Codec,
    Decoding,
    Draft,
    Freedom,
    Picker,
    Reindex,
    Sketch,
    Sources,
    Take,
    entries_at,
    fractions,
    without,
)
from boundcheck.search.codecs.numbers import BallCodec
from boundcheck.search.formulas import comparisons, constant, operands
from boundcheck.search.genes import Gene, Quantity
from boundcheck.solvers.arrays import Array

MOST_CORNERS = 8
"""That a climb adds up to. A known case may have more."""
_USUAL_CORNERS, _PRICE_OF_A_CORNER, _PRICE_OF_A_PAIR, _PRICE_OF_A_MEMBER = 5, 60, 8, 150
_CORNER = Gene(Quantity.POSITION, (1, -1, 2, -2, 0, 0.5, -0.5, 4, -4, 1, -1, 16, -16, 0.25, 256, -256))
_ANY_BALL = Region((), cast(Fraction, np.nan))
_OTHER_CORNER = Gene(Quantity.POSITION, tuple(-each for each in _CORNER.suggestions))


def corners_of(name: str) -> str:
    return f"corners of {name}"


def _widest(problem: Problem, name: str) -> Fraction | None:
    """The largest diameter that the assumptions can allow."""
    limits = []
    for comparison, loop in (
        each for assumption in problem.assumptions for each in comparisons(assumption.condition)
    ):
        left, right = comparison.operands
        if any(
            getattr(loop.over if loop else each, "name", None) == name for each in operands(left, Op.DIAMETER)
        ):
            sort = problem.unknowns[right.name] if isinstance(right, Unknown) else None
            limits.append(sort.range.high if isinstance(sort, Scalar) and sort.range else constant(right))
    return min((each for each in limits if each is not None), default=None)


def _guests(problem: Problem, name: str) -> list[str]:
    """The points, and the sequences of points, that the assumptions put in the set."""
    found = []
    for assumption in problem.assumptions:
        for condition in getattr(assumption.condition, "conditions", [assumption.condition]):
            loop = condition.sequence if isinstance(condition, Reduce) and condition.how == "all" else None
            inside = operands(loop.body if isinstance(loop, Loop) else condition, Op.CONTAINS)
            if inside and getattr(inside[0], "name", None) == name:
                guest = loop.over if isinstance(loop, Loop) else inside[1]
                found += [guest.name] if isinstance(guest, Unknown) else []
    return found


class _HullCodec(Codec):
    """The hull takes in the origin and any point that it must hold, since a search would seldom hit them."""

    def __init__(self, name: str, sort: ClosedSet, freedom: Freedom) -> None:
        super().__init__(name)
        self._sort, self.widest = sort, _widest(freedom.problem, name)
        self.guests = [
            each
            for each in _guests(freedom.problem, name)
            if getattr(freedom.problem.unknowns[each], "within", None) != name
        ]

    def drawn(self, pick: Picker, draft: Draft) -> Sketch:
        return Hull(((),) * pick((2, 2, 1) if draft[self._sort.dimension] == 1 else (2, 3, 4, 3, 2, 1, 5)))

    def legal(self, draft: Draft, is_known: bool) -> Sketch:
        return draft.get(self.name) or Hull(((),) * 2)

    def walk(self, draft: Draft, take: Take) -> Sketch:
        dimension, points = draft[self._sort.dimension], enumerate(draft[self.name].points)
        genes = (_CORNER, _OTHER_CORNER)
        return Hull(
            tuple(
                take([genes[(index >> axis) % 2] for axis in range(dimension)], each)
                for index, each in points
            )
        )

    def decode(self, decoding: Decoding) -> None:
        ops, corners = decoding.ops, list(decoding.sketches[self.name].points)
        if self._sort.holds_origin:
            corners.append(ops.times(ops.number(0), corners[0]))
        decoding.values[self.name] = self._narrowed(corners, decoding)

    def _narrowed(self, corners: list[Any], decoding: Decoding) -> Polytope[Any, Any]:
        """Shrunk toward its last corner, as far as the diameter demands."""
        ops, whole = decoding.ops, Polytope.of(corners, decoding.ops)
        if self.widest is None or self.widest <= 0:
            return whole
        widest = ops.number(self.widest)
        share = ops.down(ops.divide(widest, ops.maximum(whole.diameter(), widest)))
        return Polytope.of(
            [ops.plus(corners[-1], ops.times(share, ops.minus(each, corners[-1]))) for each in corners], ops
        )

    def record(self, decoding: Decoding) -> Value:
        corners = fractions(tuple(decoding.values[self.name].corners), decoding.ops)
        return Hull(tuple(dict.fromkeys(cast(Any, corners))))

    def sketch(self, case: Case) -> Sketch:
        points, added = cast(Hull, case[self.name]).points, set[Any]()
        for guest in (cast(Any, case.get(name, ())) for name in self.guests):
            added |= {guest, *guest}
        own = tuple(
            each for each in points if each not in added and (any(each) or not self._sort.holds_origin)
        )
        return Hull(own or points[:1])

    def reindexed(self, value: Sketch, size: str, sources: Sources) -> Sketch:
        is_axis = size == self._sort.dimension
        return Hull(tuple(entries_at(each, sources) for each in value.points)) if is_axis else value

    def smaller(self, draft: Draft, reindex: Reindex) -> Iterator[Draft]:
        points = draft[self.name].points
        for index in range(len(points) * (len(points) > 1)):
            yield {**draft, self.name: Hull(without(points, index))}

    def nearby(self, draft: Draft, reindex: Reindex, rng: np.random.Generator) -> dict[str, Draft]:
        points = draft[self.name].points
        if len(points) >= min(MOST_CORNERS, 2 * draft[self._sort.dimension]):
            return {}
        return {f"corner of {self.name}": {**draft, self.name: Hull((*points, ()))}}


def _count(sort: Sort, draft: Draft) -> int:
    if not isinstance(sort, Several):
        return 1
    return int(draft[sort.length] if isinstance(sort.length, str) else sort.length) * _count(
        sort.entry, draft
    )


def _inscribed(ball: Region) -> Hull:
    """The ends of its diameters along the first two axes."""
    return Hull(
        tuple(
            tuple(each + way * ball.radius * (index == axis) for index, each in enumerate(ball.center))
            for axis in range(2 if len(ball.center) > 1 else 1)
            for way in (1, -1)
        )
    )


class SetCodec(Codec):
    """A hull. The domain is a ball as often, so that `convex` is searched wherever `ball` is."""

    def __init__(self, name: str, sort: ClosedSet, freedom: Freedom) -> None:
        super().__init__(name)
        self._hull = _HullCodec(name, sort, freedom)
        self._ball = BallCodec(name, Ball(sort.dimension, sort.holds_origin))
        self.guests = self._hull.guests
        declared = freedom.problem.unknowns.values()
        self._members = [each for each in declared if getattr(entry_of(each), "within", None) == name]
        """The points that are projected onto it as they are decoded."""
        # Only a hull can grow around a guest, or shrink to a diameter.
        self._may_be_round = sort.holds_origin and not self.guests and self._hull.widest is None

    def _shape(self, value: Sketch) -> Codec:
        return self._ball if isinstance(value, Region) else self._hull

    def drawn(self, pick: Picker, draft: Draft) -> Sketch:
        is_round = self._may_be_round and pick((False, True))
        return _ANY_BALL if is_round else self._hull.drawn(pick, draft)

    def upkeep(self, draft: Draft) -> float:
        corners = len(given.points) if isinstance(given := draft[self.name], Hull) else 0
        if corners <= _USUAL_CORNERS:
            return 0
        members = sum(_count(sort, draft) for sort in self._members)
        return corners * (_PRICE_OF_A_CORNER + _PRICE_OF_A_PAIR * corners + _PRICE_OF_A_MEMBER * members)

    def parts(self, draft: Draft) -> Mapping[str, int]:
        """Only their own line sets the higher rungs, or a longer run would pass for a gain of the corners."""
        is_usual = isinstance(given := draft[self.name], Hull) and len(given.points) <= _USUAL_CORNERS
        return {corners_of(self.name): len(given.points)} if is_usual else {}

    def legal(self, draft: Draft, is_known: bool) -> Sketch:
        return self._shape(draft.get(self.name)).legal(draft, is_known)

    def walk(self, draft: Draft, take: Take) -> Sketch:
        return self._shape(draft[self.name]).walk(draft, take)

    def decode(self, decoding: Decoding) -> None:
        self._shape(decoding.sketches[self.name]).decode(decoding)

    def record(self, decoding: Decoding) -> Value:
        return self._shape(decoding.sketches[self.name]).record(decoding)

    def effective(self, values: Mapping[str, Any], draft: Draft) -> Array | None:
        return self._shape(draft[self.name]).effective(values, draft)

    def sketch(self, case: Case) -> Sketch:
        if isinstance(value := case[self.name], Region) and not self._may_be_round:
            return _inscribed(value)
        return self._shape(value).sketch(case)

    def reindexed(self, value: Sketch, size: str, sources: Sources) -> Sketch:
        return self._shape(value).reindexed(value, size, sources)

    def smaller(self, draft: Draft, reindex: Reindex) -> Iterator[Draft]:
        return self._shape(draft[self.name]).smaller(draft, reindex)

    def nearby(self, draft: Draft, reindex: Reindex, rng: np.random.Generator) -> dict[str, Draft]:
        if isinstance(value := draft[self.name], Region):
            return {f"corner of {self.name}": {**draft, self.name: _inscribed(value)}}
        return self._hull.nearby(draft, reindex, rng)
