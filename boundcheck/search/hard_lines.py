"""Lines that start from a pattern that is known to be hard, whatever the best small case looks like."""

import math
from collections.abc import Iterator
from functools import partial
from itertools import islice

from hypothesis import strategies as st

from boundcheck.kernel import limits
from boundcheck.search import bends, fresh
from boundcheck.search.climb import Climb
from boundcheck.search.codecs.base import Picker
from boundcheck.search.codecs.laws import LawsCodec
from boundcheck.search.constructions import Construction, Recipe
from boundcheck.search.forms import Candidate
from boundcheck.search.lines import (
    ROUNDS,
    SHARE_OF_A_LONG_RANGE,
    USUAL_SHARE,
    Line,
    sizes_to_climb,
    with_rows,
)
from boundcheck.search.progress import Progress
from boundcheck.search.score import NO_VALUE
from boundcheck.search.space import Space
from boundcheck.search.swarm import swarm
from boundcheck.solvers.work import Price

_FAR_BEHIND, _RECIPES, _FIRST_RECIPES, _SOME_DRAWS = 1.0, 12, 3, 4
_FLAT_CASES, _SHARE_OF_WIDENING = 12, 0.4
_PERIODS = ((0, 2), (1, 3), (0, 3))


class Repeating(Line):
    """Sequences that repeat the first entries of a short run. An adversary of an online method often does."""

    def __init__(self, progress: Progress, space: Space, of: str) -> None:
        super().__init__(progress, space, of, *sizes_to_climb(space, of, range(16, 2**62)))

    def _climbs(self, size: int) -> Iterator[Climb]:
        space, name = self.space, self.space.sizes[self.of].name
        rungs = (rung for rung in self.progress.best_at[self.of].values() if 1 < rung.size < size)
        own = [rung for rung in rungs if rung.candidate.form.space is space]
        if top := max(own, key=lambda rung: rung.ratio, default=None):
            self._reach(top.size, top.candidate, math.log(top.ratio))
            windows = (range(start, min(end, top.size)) for start, end in (*_PERIODS, (0, top.size)))
            for window in dict.fromkeys(each for each in windows if len(each) > 1):
                sources = [window[each % len(window)] for each in range(size)]
                yield from self.climbs_from(space.reindexed(top.candidate.draft, name, sources), size)


class Widening(Line):
    """One coordinate beside many that are alike, which is where norms, signs and clips differ most."""

    def __init__(self, progress: Progress, space: Space) -> None:
        super().__init__(
            progress, space, "dimension", sizes_to_climb(space, "dimension", range(16, 65))[0], 1
        )
        self.share = _SHARE_OF_WIDENING

    def _climbs(self, size: int) -> Iterator[Climb]:
        tools, space = self.progress.tools, self.space
        name, sources = space.sizes[self.of].name, [0, *[1] * (size - 1)]
        if self.best:
            yield from self.climbs_from(space.reindexed(self.best.draft, name, sources), size)
            return
        limit = tools.meter.spent + self.share * self.progress.effort.work
        tools.meter.spend(Price.FRESH_CASE * _FLAT_CASES)
        seed = int(tools.rng.integers(2**32))
        for drawn in fresh.generate(fresh.candidates([space], tools.forms), _FLAT_CASES, seed):
            draft = tools.forms.fitter(space).quick_to_judge(space.resized(drawn.draft, dimension=2))
            flat = tools.forms.candidate(space, draft)
            if flat.form.size(self.of) < 2 or tools.meter.spent > limit:
                continue
            # Genes that are equal by chance would be tied to each other.
            apart = flat.genes + 0.1 * tools.rng.random(len(flat.genes)) * ~flat.form.layout.whole
            draft = Candidate(flat.form, flat.form.layout.tidy(apart[:, None])[:, 0]).draft
            for start in islice(self._starts(space.reindexed(draft, name, sources)), 1):
                swarmed = swarm(tools, start, 0.2, limit=limit)
                yield Climb(tools, swarmed, 1, rounds=ROUNDS if tools.meter.spent < limit else 1)


class Constructing(Line):
    """At each rung, the best case of the rung below, and one that is freshly drawn."""

    def __init__(self, progress: Progress, space: Space, construction: Construction) -> None:
        of = construction.of
        sizes, due = sizes_to_climb(space, of, construction.sizes)
        super().__init__(progress, space, of, sizes, due if construction.is_stretched else 2)
        self._construction, self._recipes = construction, list[Recipe]()
        self._best_recipe: Recipe = ()
        self._holds_losses = construction.holds_losses
        self.share = max(self.share, construction.share(space))

    def _next_size(self) -> int:
        return self._within_reach(self.sizes.pop(0))

    def _drawn(self) -> Recipe:
        tools = self.progress.tools
        if not self._recipes:
            strategy = st.composite(lambda draw: self._construction.drawn(Picker(draw), self.space))()
            self._recipes = [
                *dict.fromkeys(fresh.generate(strategy, _RECIPES, int(tools.rng.integers(2**32))))
            ]
            tools.meter.spend(Price.FRESH_CASE * 6)
        return self._recipes.pop(0)

    def _climbs(self, size: int) -> Iterator[Climb]:
        construction, space = self._construction, self.space
        if construction.is_stretched:
            if self.best:
                yield from self.climbs_from(self.stretched(self.best, size), size)
            yield from self.climbs_from(construction.built(space, self._drawn(), size), size, is_fresh=True)
            return
        tries, below = _FIRST_RECIPES if self.share > USUAL_SHARE else 1, self.best
        recipes = (
            construction.variants(space, self._best_recipe)
            if below
            else (self._drawn() for _ in range(tries))
        )
        for recipe in dict.fromkeys(recipes):
            before = self.scores.get(size, NO_VALUE)
            yield from self.climbs_from(construction.built(space, recipe, size), size, like=below)
            if self.scores.get(size, NO_VALUE) > before:
                self._best_recipe = recipe
        # The next rung costs many times as much.
        if self.scores.get(size, NO_VALUE) < self.progress.best_score - _FAR_BEHIND:
            self.due = 0


class Bending(Line):
    def __init__(self, progress: Progress, space: Space) -> None:
        super().__init__(progress, space, "steps", sizes_to_climb(space, "steps", range(32, 1025))[0], 3)
        self.share = SHARE_OF_A_LONG_RANGE

    def _climbs(self, size: int) -> Iterator[Climb]:
        tools = self.progress.tools
        if start := bends.bent(tools, self.space, size, self.progress.peaks[0].candidate.draft):
            yield Climb(tools, start, keep=1, rounds=1)
        else:
            self.sizes.clear()


class Counting(Line):
    """A whole variable that says how long a sum is. Other climbs leave the long ones out, as too dear."""

    def __init__(self, progress: Progress, space: Space, name: str) -> None:
        bounds = space.codecs[name].bounds
        assert bounds is not None
        top = min(int(bounds.high), limits.RANGE_LENGTH)
        sizes = [size for size in (2**power for power in range(6, 17)) if bounds.low <= size < top]
        super().__init__(progress, space, name, [*sizes, top] if top >= bounds.low else [], 3)

    def _climbs(self, size: int) -> Iterator[Climb]:
        start = self.best or self.progress.peaks[0].candidate
        held = partial(with_rows, start.form.layout.rows[self.of], size)
        start = Candidate(start.form, held(start.genes))
        rounds = ROUNDS if len(start.genes) > 1 else 1
        yield Climb(
            self.progress.tools, start, 0.7, snap=held, rounds=rounds, longest_range=limits.RANGE_LENGTH
        )


class Spreading(Line):
    """An unknown law with ever more values. Ranks, maxima and entropies are worst where no two draws tie."""

    def __init__(self, progress: Progress, space: Space, law: LawsCodec) -> None:
        super().__init__(progress, space, law.of, (8, 16, 32, 64, 128), 2)
        self._law = law

    def _climbs(self, size: int) -> Iterator[Climb]:
        tools, space = self.progress.tools, self.space
        best = self._law.spread((self.best or self.progress.peaks[0].candidate).draft, size)
        # With few values the best case is often one draw, to which more values add nothing.
        longer = space.resized(best, **{of: _SOME_DRAWS for of in space.sizes if of != "dimension"})
        for draft in filter(None, map(tools.forms.fitter(space).enumerable, (best, longer))):
            yield Climb(tools, tools.forms.tied(space, draft, False), 0.7, rounds=ROUNDS)
