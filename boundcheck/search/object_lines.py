"""Lines of the standard sets, operators and laws, which a climb from a small case does not reach."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np

from boundcheck.errors import TooLargeError
from boundcheck.kernel import sorts
from boundcheck.kernel.expressions import Argmin, Prox
from boundcheck.kernel.terms import Hull, MatrixOperator, TableOperator
from boundcheck.search import placements, shapes, variations
from boundcheck.search.climb import Climb
from boundcheck.search.codecs.base import Draft
from boundcheck.search.codecs.grids import Grid
from boundcheck.search.codecs.laws import LawsCodec
from boundcheck.search.codecs.operators import OperatorCodec
from boundcheck.search.codecs.sets import corners_of
from boundcheck.search.codecs.sizes import HABITS
from boundcheck.search.codecs.tables import MOST_ROWS
from boundcheck.search.forms import Candidate
from boundcheck.search.lines import ROUNDS, USUAL_SHARE, Line, with_rows
from boundcheck.search.progress import Progress
from boundcheck.search.score import ADMITTED, NO_RATIO, NO_VALUE
from boundcheck.search.scorer import batch_size
from boundcheck.search.space import Space
from boundcheck.solvers.arrays import Array

_CORNERS, _DIMENSIONS = (4, 8, 16, 32), (2, 3, 4, 5, 6, 7, 8)
_ATOMS = (2, 3, 4, 8, 16, 32, 64, 128)
_SHARE_OF_CORNERS, _SHARE_OF_TABLES, _SHARE_OF_GRIDS = 0.2, 0.15, 0.15
_PLACEMENTS, _SOME_DRAWS, _LONG_CLIMB, _TURNS_OF_TABLES = 60, 4, 25, 3
_MOST_SIEVED, _WORK_OF_A_CLIMB = 256, 40_000


class _Trying(Line):
    """At each rung it glances at several starts, and climbs from the best."""

    def __init__(self, progress: Progress, space: Space, of: str, sizes: Sequence[int], due: int) -> None:
        super().__init__(progress, space, of, sizes, due)
        self._leader, self._work_of_a_glance = progress.peaks[0].candidate, 0.0

    @cached_property
    def _parent(self) -> Draft:
        """The best case before the line began, cut short if it is dear. Every rung starts from it."""
        space, draft = self.space, self._leader.draft
        short = space.resized(draft, steps=min(space.size(draft, "steps"), HABITS["steps"].usual))
        fitter = self.progress.tools.forms.fitter(space)
        return self._start(fitter.quick_to_judge(space.legal(short, is_known=True))).draft

    def _climb(self, start: Candidate, snap: Callable[[Array], Array] | None = None) -> Climb:
        """From the best of a glance, for fewer rounds where those are dear."""
        rounds = min(ROUNDS, max(2, int(_WORK_OF_A_CLIMB // (1 + self._work_of_a_glance))))
        return Climb(self.progress.tools, start, 1, snap=snap, rounds=rounds)

    def _in_dimension(self, draft: Draft, dimension: int) -> Draft:
        old, name = self.space.size(draft, "dimension"), self.space.sizes["dimension"].name
        return self.space.reindexed(draft, name, [each if each < old else None for each in range(dimension)])

    def _start(self, draft: Draft) -> Candidate:
        return self.progress.tools.forms.candidate(self.space, draft, keep_sizes=False, is_known=True)

    def _glance(self, start: Candidate, batch: Array) -> tuple[float, Candidate]:
        tools, before = self.progress.tools, self.progress.tools.meter.spent
        latest = tools.scorer.round(start.form, batch)
        self._work_of_a_glance = tools.meter.spent - before
        if latest is None:
            return NO_VALUE, start
        scores = latest.scores
        merit = scores.score - 1e-6 * start.form.layout.wildness(batch) + scores.violated
        return float(merit.max()), Candidate(start.form, batch[:, merit.argmax()].copy())


def _each(sort: sorts.Sort, sketch: object) -> object:
    """A sequence goes on as it began."""
    return (_each(sort.entry, sketch),) if isinstance(sort, sorts.Several) else sketch


def _sets(space: Space) -> list[str]:
    unknowns = space.problem.unknowns
    return [name for name in unknowns if isinstance(sorts.entry_of(unknowns[name]), sorts.ClosedSet)]


def _lengths_of_points(space: Space) -> list[str | int]:
    sequences = (sort for sort in space.problem.unknowns.values() if isinstance(sort, sorts.Several))
    return [sort.length for sort in sequences if isinstance(sort.entry, sorts.Point)]


class Cornering(_Trying):
    """A set with ever more corners. Widths, radii and packings are worst on the regular bodies."""

    def __init__(self, progress: Progress, space: Space, name: str) -> None:
        # A claim about so many points is often worst with a corner for each.
        written = (each for each in _lengths_of_points(space) if isinstance(each, int))
        first = sorted(each for each in written if _CORNERS[0] < each < _CORNERS[-1])
        sizes = [*dict.fromkeys((*first, *_CORNERS))]
        super().__init__(progress, space, corners_of(name), sizes, len(sizes) - 1)
        self._name, self._is_solved_in = name, bool(space.problem.forms & {Prox, Argmin})
        # Beside losses, the shape of a set seldom matters, and each case is dear.
        self.share = USUAL_SHARE if space.losses else _SHARE_OF_CORNERS / len(_sets(space))

    def _climbs(self, size: int) -> Iterator[Climb]:
        space, tools, codec = self.space, self.progress.tools, self.space.sizes["dimension"]
        parent, glances = self._parent, []
        free = {each.name for each in space.sizes.values()} & {*_lengths_of_points(space)}
        limit = tools.meter.spent + self.share * self.progress.effort.work
        # To solve for a point within a set takes far longer with each corner and each dimension.
        most = min(codec.limit, codec.high) if self._is_solved_in else codec.limit
        for body in shapes.bodies(size, codec.low, most):
            if tools.meter.spent > limit:
                break
            hull = _each(space.problem.unknowns[self._name], Hull(((),) * size))
            draft = self._in_dimension(parent, body.shape[1])
            start = self._start({**draft, self._name: hull, **dict.fromkeys(free - {codec.name}, size)})
            if start.form.size("dimension") == body.shape[1]:
                width = min(_PLACEMENTS // (1 + 3 * self._is_solved_in), batch_size(start.form))
                batch = placements.around_a_body(start, self._name, body, width, tools.rng)
                glances.append(self._glance(start, batch))
        score, best = max(glances, key=lambda each: each[0], default=(NO_VALUE, None))
        if best and (tools.meter.spent < limit or score > self.progress.best_score):
            yield (climb := self._climb(best))
            self.progress.add_rungs(climb.best, climb.sure_ratio, {self.of: size})


class Shifting(_Trying):
    """An operator that passes each coordinate on to the next. Its orbits close, or last long."""

    def __init__(self, progress: Progress, space: Space, name: str) -> None:
        codec = space.sizes["dimension"]
        sizes = [each for each in _DIMENSIONS if codec.low <= each <= codec.limit]
        super().__init__(progress, space, f"shifts of {name}", sizes, len(sizes))
        self._name = name

    def _climbs(self, size: int) -> Iterator[Climb]:
        tools, matrix = self.progress.tools, MatrixOperator((), ())
        draft = self._in_dimension(self._parent, size)
        start = self._start({**draft, self._name: _each(self.space.problem.unknowns[self._name], matrix)})
        if start.form.size("dimension") == size:
            width = min(_PLACEMENTS, batch_size(start.form))
            score, best = self._glance(
                start, placements.under_linear_maps(start, self._name, width, tools.rng)
            )
            if score > self.progress.best_score - 0.5:
                rows = best.form.layout.rows[self._name]
                held = partial(with_rows, rows, best.genes[rows, None])
                yield self._climb(best, held)


class Tabling(_Trying):
    """Operators whose values are free at each point where the claim reads them."""

    def __init__(self, progress: Progress, space: Space) -> None:
        codec = space.sizes["dimension"]
        sizes = [
            size
            for size in range(codec.low, min(codec.low + 2, codec.limit) + 1)
            if any(each.takes_a_table(size) for each in space.tabled)
        ]
        super().__init__(progress, space, "tables", sizes * _TURNS_OF_TABLES, len(sizes) * _TURNS_OF_TABLES)
        self.share = _SHARE_OF_TABLES

    def _with_rows(self, draft: Draft, rows: Sequence[tuple[OperatorCodec, int]]) -> Candidate:
        return self._start(
            {**draft, **{codec.name: codec.blank_table(draft, count) for codec, count in rows}}
        )

    def _climbs(self, size: int) -> Iterator[Climb]:
        tools, space = self.progress.tools, self.space
        draft = space.legal(self._in_dimension(self._parent, size), is_known=True)
        codecs = [each for each in space.tabled if each.takes_a_table(size)]
        roomy = self._with_rows(draft, [(each, MOST_ROWS) for each in codecs])
        layout = roomy.form.layout
        # At points in general position, no two readings share a row.
        apart = layout.tidy((roomy.genes + tools.rng.random(len(layout)) * ~layout.whole / 8)[:, None])[:, 0]
        try:
            case = tools.examiner.case_of(Candidate(roomy.form, apart))
        except (TooLargeError, ArithmeticError):
            return
        rows = [(each, _rows_in(case[each.name])) for each in codecs]
        if all(count <= MOST_ROWS for _, count in rows):
            yield Climb(tools, self._with_rows(draft, rows), 0.2, rounds=_LONG_CLIMB)


def _rows_in(record: Any) -> int:
    """With two words, they are the knots of a spline."""
    if isinstance(record, TableOperator):
        return len(record.points)
    return max((len(term.knots) for term in record.gradient), default=1)


class Gridding(_Trying):
    """An unknown law on whole numbers, on an even grid, or on the numbers that the claim writes."""

    def __init__(self, progress: Progress, space: Space, law: LawsCodec) -> None:
        sizes = _ATOMS if law.can_spread else _ATOMS[:3]
        super().__init__(progress, space, law.of, sizes, len(sizes))
        self._law, self._grids, self.share = law, law.grids, _SHARE_OF_GRIDS

    def _snapped(self, grid: Grid, start: Candidate, genes: Array) -> Array:
        genes, rows = genes.copy(), self._law.rows_of_values(start.form.layout)
        genes[rows] = grid.nearest(genes[rows])
        return start.form.layout.tidy(genes)

    def _sieved(self, grid: Grid) -> Iterator[Grid]:
        """Those of its values that, as constants, get furthest through the assumptions."""
        start = self._start(self._law.evenly_on(self._parent, grid.spread(2)))
        if len(grid.values) <= _MOST_SIEVED and start.form.is_small:
            batch = np.repeat(start.genes[:, None], len(grid.values), axis=1)
            batch[self._law.rows_of_values(start.form.layout)] = grid.values
            if latest := self.progress.tools.scorer.round(start.form, batch):
                failed = latest.scores.rejected_by
                is_kept = failed == (ADMITTED if ADMITTED in failed else failed.max())
                if 1 < is_kept.sum() < len(is_kept):
                    yield Grid(grid.values[is_kept])

    def _climbs(self, size: int) -> Iterator[Climb]:
        tools, space, glances = self.progress.tools, self.space, []
        if size == _ATOMS[0] and len(space.problem.assumptions) > len(space.laws):
            self._grids = [*self._grids, *(each for grid in self._grids for each in self._sieved(grid))]
        fitter, parent = tools.forms.fitter(space), self._parent
        longer = space.resized(parent, **{of: _SOME_DRAWS for of in space.sizes if of != "dimension"})
        for grid in (each for each in self._grids if 2 * len(each.values) > size):
            drafts = (self._law.evenly_on(each, grid.spread(size)) for each in (parent, longer))
            starts = map(self._start, filter(None, map(fitter.enumerable, drafts)))
            for start in {each.form: each for each in starts}.values():
                width = min(_PLACEMENTS, batch_size(start.form))
                batch = variations.scatter(start.form.layout, start.genes, width, tools.rng, 0.5)
                glances.append((*self._glance(start, self._snapped(grid, start, batch)), grid))
        glances.sort(key=lambda each: -each[0])
        if admitted := {id(grid): grid for score, _, grid in glances if score > 1.5 * NO_RATIO}:
            self._grids = [*admitted.values()]
        for _, start, grid in glances[:1]:
            yield self._climb(start, partial(self._snapped, grid, start))


def lines_of(progress: Progress, space: Space) -> Iterator[Line]:
    yield from (Cornering(progress, space, name) for name in _sets(space))
    for name, sort in space.problem.unknowns.items():
        if isinstance(sorts.entry_of(sort), sorts.Operator):
            yield Shifting(progress, space, name)
    if space.tabled:
        yield Tabling(progress, space)
    yield from (Gridding(progress, space, law) for law in space.laws if law.grids)
