"""The best bounds of a piecewise quadratic loss in one dimension, where terms may offset each other."""

from dataclasses import dataclass
from functools import reduce
from itertools import combinations, pairwise

from flint import fmpq

from boundcheck.kernel import reals
from boundcheck.kernel.reals import INFINITY, Real
from boundcheck.learning.domain import Ball
from boundcheck.learning.kinds import PiecewiseQuadratic, Range
from boundcheck.learning.losses import Loss, MaxAffineTerm, ProfileTerm
from boundcheck.solvers.arrays import EXACT, Array

_MOST_PIECES = 48


@dataclass(frozen=True)
class LineBounds:
    least_curvature: Array
    greatest_curvature: Array
    steepest_slope: Array
    infimum: Array
    values: Range


@dataclass(frozen=True)
class _Cell:
    """A stretch on which the loss is one quadratic."""

    left: fmpq
    right: fmpq
    left_slope: fmpq
    right_slope: fmpq

    @property
    def curvature(self) -> fmpq:
        return (self.right_slope - self.left_slope) / (self.right - self.left)


def line_bounds(loss: Loss, ball: Ball | None) -> LineBounds | None:
    """For one exact loss. None unless it is piecewise quadratic, of few pieces, and d = 1."""
    pieces = sum(map(_pieces, loss.terms))
    breaks = _breakpoints(loss) if pieces <= _MOST_PIECES else None
    if breaks is None:
        return None
    edges = [] if ball is None else [ball.center.item() + side * ball.radius.item() for side in (-1, 1)]
    inner = sorted({fmpq(0), *breaks, *edges})
    # The first and last cells stand for the two tails.
    cells = [_cell(loss, left, right) for left, right in pairwise([inner[0] - 1, *inner, inner[-1] + 1])]
    first, last = cells[0], cells[-1]
    has_kink = any(before.right_slope != after.left_slope for before, after in pairwise(cells))
    curvatures = [cell.curvature for cell in cells]
    points = [*inner, *_vertices(cells)]
    falls = (not first.curvature and first.left_slope > 0) or (not last.curvature and last.right_slope < 0)
    infimum: Real = -INFINITY if falls else min(_value(loss, point) for point in points)
    slopes = [(cell.left, cell.left_slope) for cell in cells] + [
        (cell.right, cell.right_slope) for cell in cells
    ]
    steepest: Real = max(abs(slope) for at, slope in slopes if not edges or edges[0] <= at <= edges[1])
    values: list[Real] = [_value(loss, at) for at in points if not edges or edges[0] <= at <= edges[1]]
    if not edges:
        values.append(infimum)
        if first.curvature or last.curvature:
            steepest = INFINITY
        if first.curvature or last.curvature or first.left_slope < 0 or last.right_slope > 0:
            values.append(INFINITY)
    return LineBounds(
        EXACT.real(min(curvatures)),
        EXACT.real(INFINITY if has_kink else max(curvatures)),
        EXACT.real(steepest),
        EXACT.real(infimum),
        (EXACT.real(reduce(reals.minimum, values)), EXACT.real(reduce(reals.maximum, values))),
    )


def _pieces(term: ProfileTerm | MaxAffineTerm) -> int:
    if isinstance(term, MaxAffineTerm):
        return len(term.a)
    return len(term.profile.knots) if isinstance(term.profile, PiecewiseQuadratic) else 1


def _breakpoints(loss: Loss) -> list[fmpq] | None:
    found: list[fmpq] = []
    for term in loss.terms:
        if isinstance(term, MaxAffineTerm):
            if len(term.a[0]) != 1:
                return None
            lines = [(a.item(), b.item()) for a, b in zip(term.a, term.b, strict=True)]
            found += [(b - b2) / (a - a2) for (a, b), (a2, b2) in combinations(lines, 2) if a != a2]
        elif len(term.a) != 1 or not isinstance(term.profile, PiecewiseQuadratic):
            return None
        elif term.a.item():
            found += [(knot.item() + term.b.item()) / term.a.item() for knot in term.profile.knots]
    return found


def _value(loss: Loss, at: fmpq) -> fmpq:
    return fmpq(loss.value(EXACT.real(at)[None]).item())


def _cell(loss: Loss, left: fmpq, right: fmpq) -> _Cell:
    third = (right - left) / 3
    near, far = (fmpq(loss.gradient(EXACT.real(at)[None]).item()) for at in (left + third, right - third))
    return _Cell(left, right, 2 * near - far, 2 * far - near)


def _vertices(cells: list[_Cell]) -> list[fmpq]:
    """Where each cell's quadratic is flat. One that falls outside its cell is just another point."""
    return [cell.left - cell.left_slope / cell.curvature for cell in cells if cell.curvature]
