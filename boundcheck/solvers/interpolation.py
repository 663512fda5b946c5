"""From a table of points, gradients and values to a loss of the class that passes through them.

Each triple gives one piece of a `max_affine`: the lowest function of the class that has that triple. The
table is met exactly when no piece rises above another's triple, which is what the conditions say.
"""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import permutations
from typing import Any, Generic, TypeAlias, TypeVar

import numpy as np

from boundcheck.kernel import prox
from boundcheck.kernel.arithmetic import EXACT
from boundcheck.kernel.classes import CLASSES, Triple
from boundcheck.kernel.kinds import MAX_AFFINE
from boundcheck.kernel.losses import build_loss
from boundcheck.kernel.terms import ExactPoint, Region, Term, Terms
from boundcheck.solvers.arrays import Array

ConstantsByWord: TypeAlias = Mapping[str, Fraction | None]
"""By class word. None for a word that has no constant."""
_Number = TypeVar("_Number")
_Point = TypeVar("_Point")
_ZERO = Fraction(0)


@dataclass(frozen=True)
class InterpolationRule(Generic[_Number]):
    """slack >= max(0, excess)^2, or slack >= 0 if there is no excess."""

    slack: _Number
    excess: _Number | None = None


@dataclass(frozen=True)
class Shape:
    """The keys that give a `max_affine` the curvature of a class."""

    ridge: Fraction
    smoothing: Fraction
    concavity: Fraction

    @staticmethod
    def of(constants: ConstantsByWord) -> "Shape | None":
        """None if no word bounds the curvature."""
        signs = {word: CLASSES[word].floor for word in constants}
        lows = [sign * (constants[word] or _ZERO) for word, sign in signs.items() if sign is not None]
        if not lows:
            return None
        low, high = max(lows), constants.get("smooth")
        if low >= 0:
            return Shape(low, 1 / (high - low) if high and high > low else _ZERO, _ZERO)
        smoothing = 1 / high if high else _ZERO
        return Shape(_ZERO, smoothing, -low / (1 - smoothing * low))


def conditions(
    constants: ConstantsByWord,
    at: Triple[Any, _Point],
    other: Triple[Any, _Point],
    minus: Callable[[_Point, _Point], _Point],
    dot: Callable[[_Point, _Point], _Number],
    ball: tuple[_Point, float] | None = None,
) -> Iterator[InterpolationRule[_Number]]:
    """What `interpolant` needs of each ordered pair, beyond `classes.slacks`. The two may be one triple.

    Every number is affine in the values and the dot products. `ball` is the domain's center and radius.
    """
    shape, limit, most = Shape.of(constants), constants.get("lipschitz"), constants.get("bounded")
    step: _Point = minus(other.x, at.x)
    length: Any = dot(step, step)
    if shape is None:
        if limit and other is not at:
            yield InterpolationRule(length, (other.value - at.value) * float(1 / limit))
        return
    steepness: Any = dot(at.gradient, at.gradient)
    level = at.value - steepness * float(shape.smoothing / 2)
    if not shape.ridge and shape.smoothing and (most or "nonnegative" in constants):
        yield InterpolationRule(level)
    if shape.concavity and most:
        yield InterpolationRule(-level - steepness * float(1 / (2 * shape.concavity)) + float(most))
    if shape.concavity and limit and other is not at:
        yield _below_the_cone(shape, float(limit), at, other, minus, dot)
    if shape.ridge and limit and ball:
        ridge, offset = float(shape.ridge), minus(at.x, ball[0])
        along: Any = dot(at.gradient, offset)
        distance: Any = dot(offset, offset)
        room = float(limit) - ridge * ball[1]
        yield InterpolationRule(along * (2 * ridge) - steepness - distance * ridge**2 + room * abs(room))


def _below_the_cone(
    shape: Shape,
    limit: float,
    at: Triple[Any, _Point],
    other: Triple[Any, _Point],
    minus: Callable[[_Point, _Point], _Point],
    dot: Callable[[_Point, _Point], Any],
) -> InterpolationRule[Any]:
    """The piece of `at` is not above the other's foot, x - smoothing * gradient."""
    smoothing, concavity = float(shape.smoothing), float(shape.concavity)
    step, change = minus(other.x, at.x), minus(other.gradient, at.gradient)
    steepness = dot(at.gradient, at.gradient)
    rise = other.value - at.value - (dot(other.gradient, other.gradient) - steepness) * (smoothing / 2)
    along = dot(at.gradient, step) - dot(at.gradient, change) * smoothing
    length = dot(step, step) - dot(step, change) * (2 * smoothing) + dot(change, change) * smoothing**2
    excess = (steepness - rise * (2 * concavity) - limit**2) * (1 / (limit * math.sqrt(8 * concavity)))
    return InterpolationRule(rise - along + length * (concavity / 2), excess)


def interpolant(
    triples: Sequence[Triple[Any, Array]],
    constants: ConstantsByWord,
    digits: int,
    minimiser: int | None = None,
    ball: Region | None = None,
) -> Terms:
    """A member of the classes, with `digits` decimals, that meets the triples if they obey the conditions.

    The triple with the index `minimiser`, if its gradient is 0, becomes the minimiser of least norm.
    Only `bounded` with a convex word may fail to be shown of the result.
    """
    shape = Shape.of(constants) or _bent_enough(triples, constants)
    ridge, smoothing, concavity = float(shape.ridge), float(shape.smoothing), float(shape.concavity)
    limit, most = constants.get("lipschitz"), constants.get("bounded")
    planes, feet = dict[ExactPoint, Fraction](), []
    for triple in triples:
        slope = triple.gradient - ridge * triple.x
        foot = triple.x - smoothing * slope
        level = triple.value - (ridge * triple.x @ triple.x + smoothing * slope @ slope) / 2
        a = _rounded(slope + concavity * foot, digits)
        if limit and not concavity:
            a = _shortened(a, limit, shape.ridge, ball, digits)
        b = round(Fraction(np.array(a, float) @ foot - concavity * foot @ foot / 2 - level), digits)
        if most and concavity:
            b = max(b, _above(_squared_norm(a) / (2 * shape.concavity) - most, digits))
        planes[a] = min(b, planes.get(a, b))
        feet.append((foot, level))
    if shape.ridge and shape.ridge == constants.get("smooth"):
        planes = dict([planes.popitem()])

    floor = _ZERO if most or "nonnegative" in constants else None
    flat = (_ZERO,) * len(triples[0].x)
    if floor is not None and not (concavity or ridge):
        planes[flat] = min(floor, planes.get(flat, floor))
    if minimiser is not None and not ridge and not any(_rounded(triples[minimiser].gradient, digits)):
        if concavity:
            lowest = round(Fraction(triples[minimiser].value), digits)
            floor = lowest if floor is None else max(floor, min(lowest, most or lowest))
        elif any(bottom := _rounded(triples[minimiser].x, digits)):
            for a, b in _wall(bottom, -planes[flat], feet, limit, digits).items():
                planes[a] = min(b, planes.get(a, b))
    # At a tie the first plane gives the gradient, and at the bottom that should be 0.
    planes = dict(sorted(planes.items(), key=lambda plane: any(plane[0])))
    term = Term(
        MAX_AFFINE,
        tuple(planes),
        tuple(planes.values()),
        ridge=shape.ridge,
        smoothing=shape.smoothing,
        concavity=shape.concavity,
        limit=limit if concavity else None,
        floor=floor if concavity else None,
    )
    return (_lifted(term, digits) if ridge and floor is not None else term,)


def _bent_enough(triples: Sequence[Triple[Any, Array]], constants: ConstantsByWord) -> Shape:
    """For a class that leaves the curvature free."""
    limit = float(constants.get("lipschitz") or 1e100)
    for power in range(12):
        shape = Shape(_ZERO, _ZERO, Fraction(4**power))
        pairs = (
            _below_the_cone(shape, limit, *pair, np.subtract, np.dot) for pair in permutations(triples, 2)
        )
        if all(each.slack >= max(each.excess or 0, 0) ** 2 for each in pairs):
            break
    return shape


def _rounded(point: Array, digits: int) -> ExactPoint:
    return tuple(Fraction(round(each * 10**digits), 10**digits) for each in point.tolist())


def _above(value: Fraction, digits: int) -> Fraction:
    return Fraction(math.ceil(value * 10**digits), 10**digits)


def _squared_norm(point: Sequence[Fraction]) -> Fraction:
    return sum((each * each for each in point), _ZERO)


def _shortened(
    a: ExactPoint, limit: Fraction, ridge: Fraction, ball: Region | None, digits: int
) -> ExactPoint:
    """The nearest slope, roughly, with which the gradient stays within the limit on the ball."""
    pull = [ridge * each for each in ball.center] if ball else [_ZERO] * len(a)
    room = max(limit - ridge * ball.radius, _ZERO) if ball else limit
    total = [own + shared for own, shared in zip(a, pull, strict=True)]
    while (square := _squared_norm(total)) > room**2:
        factor = Fraction(min(float(room) / math.sqrt(square), 1 - 1e-15))
        total = [Fraction(math.trunc(each * factor * 10**digits), 10**digits) for each in total]
    return tuple(own - shared for own, shared in zip(total, pull, strict=True))


def _wall(
    bottom: ExactPoint,
    lowest: Fraction,
    feet: Sequence[tuple[Array, float]],
    limit: Fraction | None,
    digits: int,
) -> dict[ExactPoint, Fraction]:
    """A plane through the bottom that rises toward the origin, too gently to reach any other triple."""
    center, square, tilt = np.array(bottom, float), _squared_norm(bottom), Fraction(1)
    others = [
        (center @ (center - foot), level - lowest) for foot, level in feet if level - lowest > 10.0**-digits
    ]
    while (limit and tilt**2 * square > limit**2) or any(2 * tilt * run > rise for run, rise in others):
        tilt /= 10
    return {tuple(-tilt * each for each in bottom): -tilt * square - lowest}


def _lifted(term: Term, digits: int) -> Term:
    """A strongly convex term, raised until it is nowhere negative."""
    loss = build_loss((term,), EXACT)
    lowest = loss.value(prox.minimiser([(loss, EXACT.number(1))], term.dimension, None, prox.free_guesses))
    return replace(term, offset=max(_above(-EXACT.fraction(lowest), digits), _ZERO))
