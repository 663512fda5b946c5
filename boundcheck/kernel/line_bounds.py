"""The best bounds of a piecewise quadratic loss in one dimension, where terms may offset each other."""

from itertools import combinations, pairwise
from typing import NamedTuple

from flint import fmpq

from boundcheck.kernel.arithmetic import EXACT, Vector, exact
from boundcheck.kernel.losses import Domain, Loss
from boundcheck.kernel.reals import INFINITY, ZERO, Real

_MOST_PIECES = 48


class LineBounds(NamedTuple):
    least_curvature: Real
    greatest_curvature: Real
    steepest_slope: Real
    infimum: Real
    values: tuple[Real, Real]


class _Cell:
    """A stretch on which the loss is one quadratic."""

    def __init__(self, loss: Loss[Real, Vector], left: fmpq, right: fmpq) -> None:
        third = (right - left) / 3
        near, far = (exact(loss.gradient((at,))[0]) for at in (left + third, right - third))
        self.left, self.right, self.curvature = left, right, (far - near) / third
        self.left_slope, self.right_slope = 2 * near - far, 2 * far - near


def line_bounds(loss: Loss[Real, Vector], domain: Domain[Real, Vector] | None) -> LineBounds | None:
    """None unless the loss is piecewise quadratic, of few pieces, and d = 1."""
    if (breaks := _breakpoints(loss)) is None:
        return None
    edges = [exact(domain.center[0] + side * domain.radius) for side in (-1, 1)] if domain else []
    inner = sorted({ZERO, *breaks, *edges})
    # The first and last cells stand for the two tails.
    cells = [_Cell(loss, left, right) for left, right in pairwise([inner[0] - 1, *inner, inner[-1] + 1])]
    first, last, curvatures = cells[0], cells[-1], [cell.curvature for cell in cells]
    has_kink = any(before.right_slope != after.left_slope for before, after in pairwise(cells))
    # A cell's vertex that falls outside it is just another point.
    vertices = [cell.left - cell.left_slope / cell.curvature for cell in cells if cell.curvature]
    heights = [(at, exact(loss.value((at,)))) for at in inner + vertices]
    falls = (not first.curvature and first.left_slope > 0) or (not last.curvature and last.right_slope < 0)
    infimum: Real = -INFINITY if falls else min(height for _, height in heights)
    slopes = [end for cell in cells for end in ((cell.left, cell.left_slope), (cell.right, cell.right_slope))]
    steepest: Real = max(abs(slope) for at, slope in slopes if not edges or edges[0] <= at <= edges[1])
    values: list[Real] = [height for at, height in heights if not edges or edges[0] <= at <= edges[1]]
    if not edges:
        steepest = INFINITY if first.curvature or last.curvature else steepest
        rises = first.curvature or last.curvature or first.left_slope < 0 or last.right_slope > 0
        values += [infimum, INFINITY] if rises else [infimum]
    greatest: Real = INFINITY if has_kink else max(curvatures)
    return LineBounds(
        min(curvatures), greatest, steepest, infimum, (EXACT.smallest(values), EXACT.largest(values))
    )


def _breakpoints(loss: Loss[Real, Vector]) -> list[fmpq] | None:
    parts = loss.parts
    pieces = [a for profile, a, _, _ in parts.piecewise for _ in profile.knots]
    pieces += [a for slopes, _, _ in parts.maxima for a in slopes]
    if parts.curves or parts.shaped or parts.has_others or len(pieces) > _MOST_PIECES or len(pieces[0]) != 1:
        return None
    roots = [(knot + b, a) for profile, (a,), b, _ in parts.piecewise for knot in profile.knots]
    for slopes, offsets, _ in parts.maxima:
        lines = zip(slopes, offsets, strict=True)
        roots += [(b - b2, a - a2) for ((a,), b), ((a2,), b2) in combinations(lines, 2)]
    return [exact(rise) / exact(run) for rise, run in roots if exact(run)]
