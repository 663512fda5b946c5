"""Which drafts can be evaluated: by enumerating their outcomes, or else by sampling them."""

import math
from collections.abc import Iterator

from boundcheck.kernel import expressions as e
from boundcheck.search.codecs.base import Draft, with_number
from boundcheck.search.codecs.sizes import HABITS, draws_for_each_example
from boundcheck.search.space import Space
from boundcheck.solvers.floats import mergeable_runs, number_of_datasets

# What exact arithmetic judges in about a second.
_MOST_OUTCOMES, _MOST_OUTCOMES_WITH_PROX = 2**13, 2**10
_MOST_SAMPLED_PAIRS = _FEW_OUTCOMES = 64
_MOST_UPDATES = 129 * 128
_USUAL_STEPS = HABITS["steps"].usual


class Fitter:
    def __init__(self, space: Space) -> None:
        self.space, parts, forms = space, space.problem.parts, space.problem.forms
        self._size = space.size
        schedules = (part.schedule for part in parts if isinstance(part, e.Drawn | e.Hit) and part.random)
        self._schedule = next(schedules, None)
        self._picks_a_step = any(
            isinstance(part, e.Uniform) and space.sizes["steps"].name in part.reads
            for part in parts
            if "steps" in space.sizes
        )
        self._reads_the_sample = any(
            isinstance(part, e.Counts | e.Examples) and isinstance(part.data, e.Independent) for part in parts
        )
        tosses = space.sizes["examples"].high if draws_for_each_example(space.problem) else 1
        self._tosses = tosses * (e.Bernoulli in forms)
        self._has_pairs, self._has_noise = e.OverPairs in forms, e.Normal in forms
        self._has_prox = bool(forms & {e.Prox, e.Argmin})
        self._is_paired = bool(space.counts and space.counts.neighbour)
        self._has_given_losses = (
            "dimension" in space.sizes and bool(space.freedom.pinned) and not space.losses
        )

    def _least(self, of: str) -> int:
        return self.space.sizes[of].low if of in self.space.sizes else 0

    def _paths(self, draft: Draft) -> float:
        steps = self._size(draft, "steps")
        log_paths = math.log(max(self._size(draft, "coins"), 1) * (steps if self._picks_a_step else 1))
        if schedule := self._schedule:
            branches = self._branches(draft)
            is_iid = schedule.sampling == "iid"
            per_step = number_of_datasets(schedule.batch, branches) if is_iid else branches**schedule.batch
            if schedule.sampling == "cyclic" and (n := self._size(draft, "examples")):
                steps_that_draw = min(steps, math.ceil(n / schedule.batch))
            else:
                steps_that_draw = steps
            log_paths += steps_that_draw * math.log(per_step)
        log_paths += self._tosses * self._size(draft, "dimension") * max(steps, 1) * math.log(2)
        return math.exp(min(log_paths, 200))

    def _branches(self, draft: Draft) -> int:
        branches = len(self._shared(draft)) if self.space.counts else self._size(draft, "losses")
        return branches + (self._is_paired or self._has_pairs)

    def states(self, draft: Draft) -> float:
        """How many outcomes differ, if a run depends only on how often it has drawn each example."""
        draws = self._size(draft, "steps") * (self._schedule.batch if self._schedule else 0)
        n, losses = self._size(draft, "examples"), self._size(draft, "losses")
        datasets = max(self._datasets(draft), number_of_datasets(n, losses) if n else 1)
        return min(number_of_datasets(draws, max(self._branches(draft), 1)) * datasets, 10**100)

    def exact_relatives(self, draft: Draft, held: str) -> Iterator[tuple[Draft, bool]]:
        """Drafts like this one that keep one size and need no sampling, and whether by merging states."""
        space, draft = self.space, self.space.legal(draft, is_known=True)
        leaner = [draft] if held == "losses" or not space.losses else [draft, *self._with_fewer_losses(draft)]
        steps, has_merged = self._size(draft, "steps"), False
        for each in leaner:
            if self.is_enumerable(each):
                yield each, False
            elif not has_merged and self._may_merge(each) and self.states(each) * steps <= _MOST_UPDATES:
                has_merged = True
                yield space.reindexed(each, space.sizes["steps"].name, [0] * steps), True
        for each in [leaner[-1], self._with_no_choice(leaner[-1])][
            : 1 + (held == "steps" and bool(space.losses))
        ]:
            if self.is_enumerable(each := self._shrunk(each, held=held)):
                yield each, False

    def enumerable(self, draft: Draft) -> Draft | None:
        """With its lengths lowered until it needs no sampling, and its losses and laws as they are."""
        draft = self._shrunk(self.space.legal(draft, is_known=True))
        return draft if self.is_enumerable(draft) else None

    def _may_merge(self, draft: Draft) -> bool:
        losses = self.space.losses
        is_linear = losses and all(kind == "linear" for loss in losses.kinds_in(draft) for kind in loss)
        return bool(
            is_linear and self._schedule and not self._has_noise and mergeable_runs(self.space.problem)
        )

    def _shared(self, draft: Draft) -> list[int]:
        counts = draft[self.space.counts.name] if self.space.counts else ()
        return [index for index, count in enumerate(counts) if count is not None]

    def _datasets(self, draft: Draft) -> float:
        n, losses, schedule = self._size(draft, "examples"), self._size(draft, "losses"), self._schedule
        if self._has_pairs:
            return number_of_datasets(n - 1, losses) * losses**2
        reads_again = (
            schedule and schedule.sampling != "iid" and self._size(draft, "steps") * schedule.batch > n
        )
        return (
            min(number_of_datasets(n, losses), 10**100)
            if n and (self._reads_the_sample or reads_again)
            else 1
        )

    def outcomes(self, draft: Draft) -> float:
        """About how many outcomes an enumeration has. With given losses, each may read them all."""
        entries = self._size(draft, "losses") * self._size(draft, "dimension") * self._has_given_losses
        return self._paths(draft) * self._datasets(draft) * max(1, entries / 8)

    def is_enumerable(self, draft: Draft) -> bool:
        # A table of outputs lists one for every dataset.
        limit = _MOST_OUTCOMES_WITH_PROX if self._has_prox or self._size(draft, "coins") else _MOST_OUTCOMES
        return not self._has_noise and self.outcomes(draft) <= limit + 0.5

    def is_plain(self, draft: Draft) -> bool:
        is_dear = self._has_prox or any(codec.is_dear(draft) for codec in self.space.codecs.values())
        in_a_line = self._size(draft, "dimension") <= self._least("dimension") or not is_dear
        if not in_a_line or self.outcomes(draft) <= _FEW_OUTCOMES:
            return in_a_line
        plain = self.plain(draft)
        return all(self._size(plain, of) == self._size(draft, of) for of in self.space.sizes)

    def plain(self, draft: Draft) -> Draft:
        """A draft like this one that costs little to climb."""
        losses = min(self._size(draft, "losses"), self._least("losses") + 1)
        draft = self.space.losses.with_terms(draft, 1) if self.space.losses else draft
        return self.quick_to_judge(self.fit(self.space.resized(draft, dimension=0, losses=losses), False)[0])

    def quick_to_judge(self, draft: Draft) -> Draft:
        while (outcomes := self.outcomes(draft)) > _FEW_OUTCOMES:
            halves = {of: self._size(draft, of) // 2 for of in ("steps", "examples")}
            less = self.fit(self.space.resized(draft, **halves), False)[0]
            if self.outcomes(less) == outcomes and all(
                self._size(less, of) == self._size(draft, of) for of in halves
            ):
                break
            draft = less
        return draft

    def extremes(self) -> Iterator[Draft]:
        """For each size, a draft at the far end of its range, the others being small."""
        space = self.space
        if "dimension" not in space.sizes:
            return
        most = dict.fromkeys(HABITS, 0) | {of: codec.high for of, codec in space.sizes.items()}
        base = space.resized({}, steps=2, examples=2, losses=2)
        if space.counts and self._is_paired:
            base = {**base, space.counts.name: (math.nan, None)}
        longest = space.resized(base, steps=most["steps"])
        yield from (space.resized(base, dimension=most["dimension"]), longest)
        yield space.resized(longest, examples=most["examples"], losses=0)
        yield space.resized(base, losses=most["losses"])
        if self._is_paired and most["steps"] > _USUAL_STEPS:
            yield self._with_no_choice(space.legal(longest))
        for steps in space.sizes["steps"].written[:3] if most["steps"] else ():
            if steps > _USUAL_STEPS:
                yield space.resized(base, steps=steps)

    def shapes(self) -> Iterator[Draft]:
        """A small draft for each shape of each unknown."""
        base = self.space.resized({}, steps=2, examples=2, losses=2)
        for name, codec in self.space.codecs.items():
            yield from ({**base, name: shape} for shape in codec.shapes())

    def fit(self, draft: Draft, keep_sizes: bool, is_known: bool = False) -> tuple[Draft, bool]:
        """A draft like this one that can be evaluated, and whether only by sampling.

        With `keep_sizes` the losses give way before T and n do, and sizes that the claim asks for but that
        no two losses can enumerate are sampled.
        """
        draft = self.space.legal(draft, is_known)
        if self.is_enumerable(draft):
            return draft, False
        if self._has_given_losses:
            return draft, self._has_noise or self._paths(draft) * self._datasets(draft) > 1
        leanest = [draft, *self._with_fewer_losses(draft)][-1]
        smallest, forced = self._shrunk(leanest), self._shrunk(self._with_no_choice(leanest))
        can_shrink = self.is_enumerable(smallest)
        if not (keep_sizes or can_shrink) and self.is_enumerable(forced):
            return forced, False
        if not can_shrink or (
            keep_sizes and not self.is_enumerable(self._shrunk(leanest, only_unlisted=True))
        ):
            if sampled := self._sampled(draft, keep_sizes):
                return sampled, True
            if not can_shrink:
                return forced, False
        options = (
            each if keep_sizes else self._shrunk(each) for each in (draft, *self._with_fewer_losses(draft))
        )
        return next(filter(self.is_enumerable, options), smallest), False

    def _with_losses(self, draft: Draft, most: int) -> Draft:
        losses = min(self._size(draft, "losses"), most)
        return self.space.legal(self.space.resized(draft, losses=losses), is_known=True)

    def _sampled(self, draft: Draft, keep_sizes: bool) -> Draft | None:
        resized, least = self.space.resized, self._least("examples")
        if not keep_sizes:
            draft = resized(draft, steps=min(self._size(draft, "steps"), self._least("steps") + _USUAL_STEPS))
        if not self._has_pairs:
            return draft
        # The pairs are never sampled.
        draft = self._with_losses(draft, 2)
        while self._datasets(draft) > _MOST_SAMPLED_PAIRS and self._size(draft, "examples") > least:
            draft = resized(draft, examples=max(least, self._size(draft, "examples") // 2))
        if self._datasets(draft) > _MOST_SAMPLED_PAIRS:
            draft = self._with_losses(draft, 1)
        return None if self.is_enumerable(draft) else draft

    def _with_fewer_losses(self, draft: Draft) -> Iterator[Draft]:
        """Down to the fewest that still leave the algorithm something to choose between."""
        if (counts := self.space.counts) and self._is_paired:
            for index in reversed(self._shared(draft)[1:]):
                yield (draft := {**draft, counts.name: with_number(draft[counts.name], (index,), None)})
        else:
            yield from (
                self._with_losses(draft, most) for most in range(self._size(draft, "losses") - 1, 1, -1)
            )

    def _with_no_choice(self, draft: Draft) -> Draft:
        """One loss, or a pair with n = 1: every draw is forced, so a run of any length has one path."""
        if (counts := self.space.counts) and self._is_paired:
            return self.space.legal({**draft, counts.name: (None,) * len(draft[counts.name])}, is_known=True)
        return self._with_losses(draft, 1)

    def _shrunk(self, draft: Draft, only_unlisted: bool = False, held: str = "") -> Draft:
        """With T, n and d lowered until it can be enumerated, or as far as they go."""

        def floor(of: str) -> int:
            # A large batch would leave room for only a step or two. And pairs are never sampled, so
            # sampling is no way to a larger n there.
            is_listed = of in self.space.sizes and self.space.sizes[of].listed
            is_asked_for = is_listed or (of == "steps" and self._schedule and self._schedule.batch > 1)
            is_held = of == held or (
                only_unlisted and is_asked_for and not (of == "examples" and self._has_pairs)
            )
            return self._size(draft, of) if is_held else min(self._size(draft, of), self._least(of))

        least_steps, least_n, least_dimension = floor("steps"), floor("examples"), floor("dimension")
        while not self.is_enumerable(draft):
            steps, n, dimension = (self._size(draft, of) for of in ("steps", "examples", "dimension"))
            datasets = self._datasets(draft)
            if n > least_n and datasets > 1 and (datasets >= self._paths(draft) or steps == least_steps):
                draft = self.space.resized(draft, examples=max(least_n, n * 2 // 3))
            elif steps > least_steps:
                draft = self.space.resized(draft, steps=max(least_steps, steps * 7 // 8))
            elif dimension > least_dimension and self._tosses:
                draft = self.space.resized(draft, dimension=dimension - 1)
            else:
                break
        return draft
