"""Sets so large that they stand in for cones, half-spaces and subspaces, which no case can hold."""

from collections.abc import Iterator
from fractions import Fraction

from boundcheck.kernel.terms import ExactPoint, Hull
from boundcheck.search.progress import Progress

_FACTORS, _MOST_CORNERS = (10**30, 10**4), 32


def _dilated(hull: Hull, center: ExactPoint, factor: int) -> Hull:
    """It holds all that it held before."""
    return Hull(
        tuple(
            tuple(c + factor * (x - c) for x, c in zip(point, center, strict=True)) for point in hull.points
        )
    )


def unbounded_sets(progress: Progress) -> Iterator[None]:
    """The closest case, with a set blown up about a corner or its middle, further than floats can follow."""
    trials = (each for each in progress.found.closest if each.status == "holds" and not each.is_dear)
    if (base := next(trials, None)) is None or (base.candidate and not base.candidate.form.is_small):
        return
    for name, given in base.case.items():
        if isinstance(given, Hull) and len(given.points) <= _MOST_CORNERS:
            (first, *others), hull = given.points, given
            if not others:
                hull = Hull((first, (first[0] + 1, *first[1:])))
            middle = tuple(sum(axis, Fraction(0)) / len(axis) for axis in zip(*hull.points, strict=True))
            nearest = min(hull.points, key=lambda point: sum(map(abs, point)))
            for factor in _FACTORS:
                for center in (nearest, middle):
                    case = {**base.case, name: _dilated(hull, center, factor)}
                    progress.judge_case(base.space, case, levels=1)
                    yield
