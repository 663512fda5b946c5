"""The search by size: which lines of growing cases a claim has, and how far each is followed."""

from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import replace

from boundcheck.kernel.expressions import Op
from boundcheck.kernel.sorts import Scalar, Several
from boundcheck.search import bends
from boundcheck.search.climb import Climb
from boundcheck.search.codecs.sequences import lengths_in
from boundcheck.search.constructions import CONSTRUCTIONS
from boundcheck.search.formulas import operands, reads_coordinates
from boundcheck.search.hard_lines import Bending, Constructing, Counting, Repeating, Spreading, Widening
from boundcheck.search.lines import Line, Onward, Stretching
from boundcheck.search.object_lines import lines_of
from boundcheck.search.progress import Progress
from boundcheck.search.rungs import Ladder, is_rising
from boundcheck.search.space import Space

BENDS, REPEATS, SPIKES = "bends", "repeats", "spikes"
# In efforts: what the lines take from the other moves, and the most that they spend in all.
_OUT_OF_THE_EFFORT, _WHILE_RISING = 0.25, 12.0
_BOOST_OF_ONE_LADDER, _SIZES_BETWEEN = 6, 8
_WORK_OF_A_SECOND, _LONG_SUM = 10**6, 256


def every_ladder(progress: Progress) -> Iterator[Climb]:
    lines = [line for of in progress.free_sizes for line in _stretching(progress, of)]
    for space in progress.spaces:
        lines += [line for of in space.sizes for line in _constructed(progress, space, of)]
        lines += [Counting(progress, space, name) for name in _lengths_of_sums(space)]
        lines += [Spreading(progress, space, law) for law in space.laws if law.can_spread]
    yield from _followed(progress, lines)


def standard_objects(progress: Progress) -> Iterator[Climb]:
    yield from _followed(progress, [line for space in progress.spaces for line in lines_of(progress, space)])


def onward(progress: Progress) -> Iterator[Climb]:
    ladders = map(progress.ladder, progress.free_sizes)
    yield from _followed(
        progress, [Onward(progress, each.rungs, each.of) for each in ladders if is_rising(each.rungs)]
    )


def within_the_limits(progress: Progress) -> Iterator[Climb]:
    """Upwards from the last rung that holds, since the least size that fails is the cheapest to judge."""
    for candidate in sorted(progress.too_large, key=lambda each: each.form.outcomes)[:1]:
        space = candidate.form.space
        for of, codec in space.sizes.items():
            line, top = Stretching(progress, space, of), candidate.form.size(of)
            holding = (size for size, rung in progress.best_at[of].items() if size < top and rung.ratio < 1)
            low = max((size for size in holding if size in progress.climbed[of]), default=codec.low)
            for size in range(low + 1, top, max(1, (top - low) // _SIZES_BETWEEN)):
                yield from line.climbs_from(line.stretched(candidate, size), size)


def down_again(progress: Progress) -> Iterator[Climb]:
    for of in progress.free_sizes:
        yield from _down_again(progress, of)


def _down_again(progress: Progress, of: str) -> Iterator[Climb]:
    rungs = progress.ladder(of).rungs
    if is_rising(rungs) and not (progress.effort.seconds and progress.spent >= 1):
        below, last = rungs[-2:]
        line = Stretching(progress, last.candidate.form.space, of)
        yield from line.climbs_from(line.stretched(last.candidate, below.size), below.size)


def one_ladder(progress: Progress, of: str) -> Iterator[Climb]:
    lines = [line for space in progress.spaces for line in _constructed(progress, space, of)]
    yield from _followed(progress, [*_stretching(progress, of), *lines], _BOOST_OF_ONE_LADDER)
    yield from _down_again(progress, of)


def finished(progress: Progress, of: str) -> Ladder:
    """The ladder, with the size at which it rose to its best if that case could grow no further."""
    ladder = progress.ladder(of)
    top = max(range(len(ladder.rungs)), key=lambda index: ladder.rungs[index].ratio, default=0)
    if not is_rising(ladder.rungs[: top + 1]):
        return ladder
    peak, space = ladder.rungs[top], ladder.rungs[top].candidate.form.space
    tried = {*(rung.size for rung in ladder.rungs), *progress.climbed[of]}
    if not (larger := [size for size in tried if size > peak.size]):
        return ladder
    # A construction may have leapt far ahead.
    size = min(*larger, (4 if of == "examples" else 2) * peak.size)
    grown = Stretching(progress, space, of).stretched(peak.candidate, size)
    can_grow = progress.tools.forms.fitter(space).is_enumerable(space.legal(grown, is_known=True))
    return ladder if can_grow else replace(ladder, cut_short_at=peak.size)


def _stretching(progress: Progress, of: str) -> list[Line]:
    return [Stretching(progress, progress.peaks[0].candidate.form.space, of)]


def _constructed(progress: Progress, space: Space, of: str) -> Iterator[Line]:
    without = progress.effort.without
    for construction in CONSTRUCTIONS:
        if construction.of == of and construction.name not in without and construction.suits(space):
            yield Constructing(progress, space, construction)
    if of == "steps" and BENDS not in without and bends.can_be_bent(space):
        yield Bending(progress, space)
    if REPEATS not in without and _counts_entries(space, of):
        yield Repeating(progress, space, of)
    if of == "dimension" and SPIKES not in without and any(map(reads_coordinates, space.problem.parts)):
        yield Widening(progress, space)


def _counts_entries(space: Space, of: str) -> bool:
    """Whether it is the length of a declared sequence. Steps and losses have lines of their own."""
    sequences = (sort for sort in space.problem.unknowns.values() if isinstance(sort, Several))
    return of not in ("dimension", "losses") and any(
        space.sizes[of].name in lengths_in(sort)
        and not (isinstance(sort.entry, Scalar) and sort.entry.positive)
        for sort in sequences
    )


def _lengths_of_sums(space: Space) -> Iterator[str]:
    ends = {name for part in space.problem.parts for end in operands(part, Op.RANGE) for name in end.reads}
    for name, codec in space.codecs.items():
        if name in ends and codec.bounds and codec.bounds.integer and codec.bounds.high > _LONG_SUM:
            yield name


def _followed(progress: Progress, lines: Sequence[Line], boost: float = 1) -> Iterator[Climb]:
    """The line that has cost least goes next. A rung costs at least as much as the one below."""
    effort, meter = progress.effort, progress.tools.meter
    unit, began = effort.seconds * _WORK_OF_A_SECOND if effort.seconds else effort.work, meter.spent

    def goes_on(line: Line) -> bool:
        is_due = line.due > 0 and line.work + line.last_work < boost * line.share * unit
        has_room = meter.spent - began + 2 * line.last_work < _WHILE_RISING * unit
        return bool(line.sizes) and has_room and (is_due or line.may_reach_the_bound)

    while (waiting := [*filter(goes_on, lines)]) and not (effort.seconds and progress.spent >= 0.9):
        line, before = min(waiting, key=lambda line: line.work), meter.spent
        with progress.on_top_of_the_effort() if before - began > _OUT_OF_THE_EFFORT * unit else nullcontext():
            yield from line.next_rung()
        line.last_work = meter.spent - before
        line.work += line.last_work
