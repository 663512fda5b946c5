"""The search by size: a climb at each rung of T, n, d and the number of losses, from the rung below."""

from collections.abc import Iterator

from boundcheck.search.climb import Climb
from boundcheck.search.progress import Progress
from boundcheck.search.rungs import sizes_of


def ladder(progress: Progress, of: str) -> Iterator[Climb]:
    forms, below = progress.tools.forms, progress.peaks[0].candidate
    space = below.form.space
    for size in sizes_of(space.sizes[of]):
        progress.climbed[of].add(size)
        start = forms.candidate(space, space.resized(below.draft, **{of: size}))
        yield (climb := Climb(progress.tools, start, keep=0.7))
        below = climb.best
