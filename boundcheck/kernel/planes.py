"""A maximum of planes that may be bent down, limited in slope, floored and smoothed, in exact arithmetic."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Generic, TypeAlias, TypeVar, cast

from flint import arb, ctx, fmpq, fmpq_mat

from boundcheck.kernel import reals
from boundcheck.kernel.reals import ONE, ZERO, Real
from boundcheck.kernel.rounding import middle_and_error

_N = TypeVar("_N")
_P = TypeVar("_P")
_Vector: TypeAlias = tuple[Real, ...]
_MOST_BITS = 128
_ROUNDS_PER_BIT = 8
"""Of drawing tangents, times the number of planes. Stopping early only widens an enclosure."""


@dataclass(frozen=True, eq=False)
class Planes(Generic[_N, _P]):
    """The Moreau envelope, with parameter `smoothing`, of the largest of the pieces and the floor.

    A piece is dot(a, y) - b - concavity / 2 * norm(y)^2 as far as its slope is at most `limit`, and goes on
    from there as a cone. The curvature is from -concavity / (1 - smoothing * concavity) to 1 / smoothing.
    """

    a: Sequence[_P]
    b: Sequence[_N]
    smoothing: _N
    concavity: _N
    limit: _N | None = None
    floor: _N | None = None


ExactPlanes: TypeAlias = Planes[Real, _Vector]


def is_curved(planes: ExactPlanes) -> bool:
    """Whether a limit or a floor makes them more than planes and a quadratic."""
    return planes.concavity != 0 and (planes.limit is not None or planes.floor is not None)


def best_mix(a: fmpq_mat, gains: Sequence[fmpq], softness: fmpq) -> tuple[fmpq, fmpq_mat]:
    """The largest dot(p, gains) - softness / 2 * norm(p a)^2 over probability vectors p, and that p.

    Weight moves to the row that gains most, until it ties with the rows in use. Every round raises the
    value, so the loop ends, and only with no row above those in use.
    """
    bends, rows = a * a.transpose() * softness, range(len(gains))
    shares = {max(rows, key=lambda row: gains[row] - bends[row, row] / 2): ONE}
    entering = None
    while True:
        mix = fmpq_mat(1, len(gains), [shares.get(row, ZERO) for row in rows])
        heights = [gain - drop for gain, drop in zip(gains, (mix * bends).entries(), strict=True)]
        if entering is None or len(shares) == 1:
            entering = max(rows, key=heights.__getitem__)
        tied = [row for row in shares if row != entering]
        if not tied or not (lead := heights[entering] - heights[tied[0]]):
            return sum((share * (gains[row] + heights[row]) / 2 for row, share in shares.items()), ZERO), mix
        system = fmpq_mat(
            [[*(bends[row, other] for other in tied), ONE] for row in tied] + [[ONE] * len(tied) + [ZERO]]
        )
        *losses, drop = system.solve(fmpq_mat([[bends[row, entering]] for row in tied] + [[1]])).entries()
        rates = dict(zip(tied, losses, strict=True))
        fading = bends[entering, entering] - drop - sum(bends[row, entering] * rates[row] for row in tied)
        stops = [shares[row] / rate for row, rate in rates.items() if rate > 0]
        step = min([*stops, lead / fading] if fading else stops)
        moved = {row: shares[row] - step * rate for row, rate in rates.items()}
        moved[entering] = shares.get(entering, ZERO) + step
        shares = {row: share for row, share in moved.items() if share}
        entering = None if step * fading == lead else entering


def nearest_in_hull(corners: Sequence[_Vector], point: _Vector) -> _Vector:
    """The corners are rational. A projection moves no farther than its point, which bounds the error."""
    if missing := [each for each in point if isinstance(each, reals.Missing)]:
        return (sum(missing, cast(Real, ZERO)),) * len(point)
    try:
        middles, errors = zip(*map(middle_and_error, point), strict=True)
    except OverflowError:
        return (reals.UNKNOWN,) * len(point)
    a, error = fmpq_mat([cast(list[fmpq], list(each)) for each in corners]), sum(errors)
    _, mix = best_mix(a, (_row(middles) * a.transpose()).entries(), ONE)
    return tuple(each + reals.hull(-error, error) for each in (mix * a).entries())


def _row(point: Sequence[Real]) -> fmpq_mat:
    return fmpq_mat([cast(list[fmpq], list(point))])


def shortened(point: Sequence[fmpq], bits: int) -> tuple[fmpq, ...]:
    """With longer coordinates rounded to the working precision, since they make tangents slow."""
    return tuple(each if each.height_bits() <= bits else arb(each).mid().fmpq() for each in point)


def _squared_norm(point: Sequence[Real]) -> Real:
    return sum((reals.power(each, 2) for each in point), ZERO)


def _pieces(planes: ExactPlanes) -> Iterator[tuple[_Vector, Real, Real | None]]:
    """Each a, b and limit. The floor is a piece whose slope is limited to 0."""
    yield from ((a, b, planes.limit) for a, b in zip(planes.a, planes.b, strict=True))
    if planes.floor is not None:
        yield (ZERO,) * len(planes.a[0]), -planes.floor, ZERO


def _heights_and_slopes(planes: ExactPlanes, y: _Vector) -> Iterator[tuple[Real, Real, _Vector]]:
    """Of each piece: its value, and its gradient as a factor and a point."""
    concavity, sag = planes.concavity, planes.concavity * _squared_norm(y) / 2
    for a, b, limit in _pieces(planes):
        if limit == 0:
            yield -b, ZERO, a
            continue
        height = sum((left * right for left, right in zip(a, y, strict=True)), -b - sag)
        slope, factor = (
            tuple(left - concavity * right for left, right in zip(a, y, strict=True)),
            cast(Real, ONE),
        )
        if limit is not None and not reals.is_true(
            reals.less_equal(square := _squared_norm(slope), limit * limit)
        ):
            length = reals.maximum(reals.sqrt(square), limit)
            height, factor = height + reals.power(length - limit, 2) / (2 * concavity), limit / length
        yield height, factor, slope


def _unsmoothed(planes: ExactPlanes, y: _Vector) -> tuple[Real, _Vector]:
    """At a tie, the gradient is that of the first piece."""
    pieces = _heights_and_slopes(planes, y)
    highest, factor, slope = next(pieces)
    gradient = [factor * each for each in slope]
    for height, factor, slope in pieces:
        if not reals.is_false(wins := reals.less(highest, height)):
            gradient = [
                reals.where(wins, factor * new, old) for new, old in zip(slope, gradient, strict=True)
            ]
            highest = reals.maximum(highest, height)
    return highest, tuple(gradient)


def tangents(planes: ExactPlanes, touch: Sequence[fmpq] | None) -> ExactPlanes:
    """Planes with no limit or floor that are nowhere higher, and that meet these at `touch`, up to rounding.

    With u = a - concavity * y, a limit adds the largest dot(s, u) - limit * norm(s) - concavity / 2 *
    norm(s)^2 to a piece. So any one s gives a lower bound.
    """
    concavity, lower = planes.concavity, []
    for a, b, limit in _pieces(planes):
        if touch is not None and limit is not None and concavity != 0:
            slope = tuple(left - concavity * right for left, right in zip(a, touch, strict=True))
            if reals.is_true(reals.less(limit * limit, square := _squared_norm(slope))):
                reach = limit * reals.sqrt(square)
                share = middle_and_error(1 - reach / square)[0]
                inner = sum((left * right for left, right in zip(a, slope, strict=True)), ZERO)
                b += (
                    sum(middle_and_error(abs(share) * reach), share * (share * square / 2 - inner))
                    / concavity
                )
                a = tuple(left - share * right for left, right in zip(a, slope, strict=True))
        lower.append((a, b))
    return Planes([a for a, _ in lower], [b for _, b in lower], planes.smoothing, concavity)


def _smoothed(planes: ExactPlanes, x: fmpq_mat) -> tuple[Real, fmpq_mat, Real]:
    """The envelope at a rational point, its minimiser, and a bound on that one's error."""
    smoothing, concavity = cast(fmpq, planes.smoothing), cast(fmpq, planes.concavity)
    firmness, touch = 1 - smoothing * concavity, None
    sag = concavity / firmness * _squared_norm(x.entries()) / 2
    # More bits would take minutes. The enclosure is sound wherever the rounds stop.
    bits = min(ctx.prec, _MOST_BITS)
    for _ in range(2 + _ROUNDS_PER_BIT * bits // max(len(planes.a), _ROUNDS_PER_BIT)):
        lower = tangents(planes, None if touch is None else touch.entries())
        a = fmpq_mat([cast(list[fmpq], list(each)) for each in lower.a])
        gains = (x * a.transpose() / firmness - _row(lower.b)).entries()
        low, mix = best_mix(a, gains, smoothing / firmness)
        foot = (x - mix * a * smoothing) / firmness
        if not is_curved(planes):
            return low - sag, foot, ZERO
        foot = _row(shortened(foot.entries(), 4 * bits))
        highest = reduce(
            reals.maximum, (each[0] for each in _heights_and_slopes(planes, tuple(foot.entries())))
        )
        gap = reals.maximum(highest + _squared_norm((foot - x).entries()) / (2 * smoothing) - low + sag, 0)
        if reals.is_true(reals.less(gap, fmpq(1, 2 ** (3 * bits // 4)))):
            break
        # The tangents bend too far down, so a whole step toward their foot could overshoot.
        touch = x if touch is None else touch + (foot - touch) * firmness
        touch = _row(shortened(touch.entries(), bits))
    return low - sag + reals.hull(ZERO, gap), foot, reals.sqrt(2 * gap * smoothing / firmness)


def evaluate(planes: ExactPlanes, point: _Vector) -> tuple[Real, _Vector]:
    """The value and the gradient. All the numbers of the planes are rational."""
    if (smoothing := planes.smoothing) == 0:
        return _unsmoothed(planes, point)
    if missing := [each for each in point if isinstance(each, reals.Missing)]:
        return (lacking := sum(missing, cast(Real, ZERO))), (lacking,) * len(point)
    try:
        middles, errors = zip(*map(middle_and_error, point), strict=True)
    except OverflowError:
        return reals.UNKNOWN, (reals.UNKNOWN,) * len(point)
    x = _row(shortened(middles, 4 * ctx.prec) if is_curved(planes) else middles)
    error = sum(errors) + sum(map(abs, (x - _row(middles)).entries()))
    value, foot, radius = _smoothed(planes, x)
    slope = ((x - foot) / cast(fmpq, smoothing)).entries()
    # Neither bound on the curvature is larger in size than this.
    sharpest = 1 / (smoothing * (1 - smoothing * planes.concavity))
    doubt = radius / smoothing + sharpest * error
    rise = (sum(map(abs, slope), ZERO) + doubt) * error
    return value + reals.hull(-rise, rise), tuple(each + reals.hull(-doubt, doubt) for each in slope)
