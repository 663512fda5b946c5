"""Numbers, sequences of them, points and balls."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from typing import Any, cast

import numpy as np

from boundcheck.kernel.arithmetic import EXACT, Arithmetic, N, P
from boundcheck.kernel.losses import Domain, Polytope, build_domain, clip
from boundcheck.kernel.sorts import Ball, Case, Point, Range, Scalar, Value
from boundcheck.kernel.terms import Region
from boundcheck.search.codecs.base import (
    Codec,
    Decoding,
    Draft,
    Freedom,
    Path,
    Sketch,
    Sources,
    Take,
    entries_at,
)
from boundcheck.search.genes import POSITION, Gene, Quantity, positive
from boundcheck.search.solving import BoundSide
from boundcheck.solvers.arrays import Array

_STEP = positive(Quantity.STEP, (1, 0.5, 2, 1, 0.25, 4, 1, 0.125, 16, 1 / 32, 64, 1 / 256))
_WIDE = 10**5
_RADIUS = positive(Quantity.WIDTH, (1, 1024, 2, 0.5, 4, 1, 16, 0.25, 256))


def ranged(bounds: Range, literals: tuple[Fraction, ...]) -> Gene:
    low, high = float(bounds.low), float(bounds.high)
    if bounds.loose and bounds.integer and high - low > _WIDE:
        # Assumptions hold it to far less than its range.
        near = replace(bounds, low=max(bounds.low, min(bounds.high, Fraction(0)) - 16), loose=False)
        usual = ranged(replace(near, high=min(bounds.high, near.low + 32)), literals)
        return replace(usual, low=low, high=high)
    plain = [value for value in (1, 0, 2, 0.5, -1, 3, 0.25, 4) if low <= value <= high]
    written = [float(value) for number in literals for value in (number, -number) if value in bounds][:12]
    shares = np.linspace(0, 1, 17)[1:-1]
    if bounds.log:
        spread = np.exp2(np.round(2 * (math.log2(low) + shares * (math.log2(high) - math.log2(low)))) / 2)
    else:
        spread = low + shares * (high - low)
    values = np.clip([*plain[:4], low, high, low, high, *spread, *plain[4:], *written], low, high)
    suggestions = tuple((np.round(values) if bounds.integer else values).tolist())
    gene = Gene(Quantity.VARIABLE, suggestions, low, high, bounds.log, bounds.integer)
    return replace(gene, unit=(high - low) / 4, ranged=True, plain=len(plain[:4]) + 4)


def whole(side: BoundSide, values: Array) -> Array:
    if side == "exactly":
        return np.asarray((2 * values + 1) // 2)
    return np.asarray(values // 1 if side == "at most" else -(-values // 1))


class ScalarCodec(Codec):
    """A number, or with a `length` a sequence of them."""

    is_movable = True

    def __init__(self, name: str, sort: Scalar, freedom: Freedom, length: str | int | None = None) -> None:
        super().__init__(name)
        self.bounds, self._length, self._positive = sort.range, length, sort.positive
        self.is_whole = bool(sort.range and sort.range.integer)
        gene = ranged(sort.range, freedom.literals) if sort.range else _STEP if sort.positive else POSITION
        self._gene = replace(gene, in_sequence=True)

    def walk(self, draft: Draft, take: Take) -> Sketch:
        given = draft[self.name]
        if self._length is None:
            return take([self._gene], [] if given is None else [given])[0]
        length, given = draft[self._length] if isinstance(self._length, str) else self._length, given or ()
        # A sequence that grows goes on as it ended.
        return take([self._gene] * length, (*given, *given[-1:] * (length - len(given))))

    def record(self, decoding: Decoding) -> Value:
        # An end of a range, such as 0.1, is not a binary number.
        ends = (
            {Fraction(float(end)): end for end in (self.bounds.low, self.bounds.high)} if self.bounds else {}
        )
        value = super().record(decoding)
        if isinstance(value, tuple):
            return tuple(ends.get(cast(Fraction, each), cast(Fraction, each)) for each in value)
        return ends.get(cast(Fraction, value), value)

    def effective(self, values: Mapping[str, Any], draft: Draft) -> Array:
        return np.asarray(values[self.name])

    def covered(self, values: Mapping[str, Any]) -> Mapping[str, Array | int]:
        return {self.name: values[self.name]}

    def moved(self, values: Mapping[str, Any], wanted: Array, side: BoundSide) -> dict[str, Array]:
        if self.bounds is None:
            return {self.name: np.where((wanted > 0) | (not self._positive), wanted, values[self.name])}
        kind: Callable[[Fraction], Any] = Fraction if wanted.dtype == object else float
        wanted = whole(side, wanted) if self.is_whole else wanted
        return {self.name: np.minimum(np.maximum(wanted, kind(self.bounds.low)), kind(self.bounds.high))}

    def reindexed(self, value: Sketch, size: str, sources: Sources) -> Sketch:
        return entries_at(value, sources) if size == self._length and value else value

    def roundings(self, case: Case, path: Path, number: Fraction) -> Iterator[Case]:
        entries = cast(tuple[Fraction, ...], case[self.name])
        if path and entries.count(old := entries[path[0]]) > 1 and entries.index(old) == path[0]:
            yield {**case, self.name: tuple(number if each == old else each for each in entries)}
        yield from super().roundings(case, path, number)


class ParameterCodec(ScalarCodec):
    """A number from which a function or an operator is built, so that it cannot be moved afterwards."""

    is_movable = False


def shortened(point: P, limit: N, ops: Arithmetic[N, P]) -> P:
    """`clip`, with rational coordinates."""
    if len(ops.coordinates(point)) == 1:
        return clip(point, limit, ops)
    return ops.times(ops.down(ops.divide(limit, ops.maximum(ops.norm(point), limit))), point)


def inside(point: P, domain: Domain[N, P] | None) -> P:
    if domain is None:
        return point
    if isinstance(domain, Polytope):
        return cast("Domain[N, P]", domain).project(point)
    ops = domain.ops
    return ops.plus(domain.center, shortened(ops.minus(point, domain.center), domain.radius, ops))


class PointCodec(Codec):
    is_movable = True

    def __init__(self, name: str, sort: Point, hosts: Sequence[str] = ()) -> None:
        """The `hosts` are sets that must hold it, and grow to do so."""
        super().__init__(name)
        self._sort, self._hosts = sort, hosts

    def walk(self, draft: Draft, take: Take) -> Sketch:
        return take([POSITION] * draft[self._sort.dimension], draft[self.name] or ())

    def decode(self, decoding: Decoding) -> None:
        domain = decoding.values.get(self._sort.within or "")
        decoding.values[self.name] = point = inside(decoding.sketches[self.name], domain)
        for host in self._hosts:
            decoding.values[host] = Polytope.of([*decoding.values[host].corners, point], decoding.ops)

    def effective(self, values: Mapping[str, Any], draft: Draft) -> Array:
        return np.asarray(values[self.name])

    def covered(self, values: Mapping[str, Any]) -> Mapping[str, Array | int]:
        return {self.name: values[self.name]}

    def moved(self, values: Mapping[str, Any], wanted: Array, side: BoundSide) -> dict[str, Array]:
        domain = values.get(self._sort.within or "")
        if domain is None or wanted.dtype != object:
            return {self.name: inside(wanted, domain)}
        point = inside(EXACT.point(wanted[:, 0]), build_domain(domain, EXACT))
        return {self.name: np.array([[EXACT.fraction(each)] for each in point], dtype=object)}

    def reindexed(self, value: Sketch, size: str, sources: Sources) -> Sketch:
        return entries_at(value, sources) if size == self._sort.dimension else value


class BallCodec(Codec):
    def __init__(self, name: str, sort: Ball) -> None:
        super().__init__(name)
        self._sort = sort

    def walk(self, draft: Draft, take: Take) -> Sketch:
        given = draft[self.name]
        (radius,) = take([_RADIUS], [given.radius] if given else [])
        return Region(take([POSITION] * draft[self._sort.dimension], given.center if given else ()), radius)

    def decode(self, decoding: Decoding) -> None:
        ball, ops = decoding.sketches[self.name], decoding.ops
        center = shortened(ball.center, ball.radius, ops) if self._sort.holds_origin else ball.center
        decoding.values[self.name] = Domain(center, ball.radius, ops)

    def record(self, decoding: Decoding) -> Value:
        ball, fraction = decoding.values[self.name], decoding.ops.fraction
        return Region(tuple(map(fraction, ball.center)), fraction(ball.radius))

    def effective(self, values: Mapping[str, Any], draft: Draft) -> Array:
        return np.concatenate([values[self.name].radius[None], values[self.name].center])

    def reindexed(self, value: Sketch, size: str, sources: Sources) -> Sketch:
        is_axis = size == self._sort.dimension
        return replace(value, center=entries_at(value.center, sources)) if is_axis else value
