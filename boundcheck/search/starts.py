"""The moves that say where a climb begins. Each yields a climb when it wants the turn, and otherwise None."""

import math
from collections import Counter
from collections.abc import Iterator

import numpy as np

from boundcheck.search import fresh
from boundcheck.search.climb import Climb
from boundcheck.search.codecs.base import Draft
from boundcheck.search.forms import Candidate, CaseForm
from boundcheck.search.genes import Quantity
from boundcheck.search.progress import Peak, Progress
from boundcheck.search.score import NO_RATIO
from boundcheck.search.space import Space
from boundcheck.search.swarm import swarm
from boundcheck.solvers.work import Price

Turns = Iterator[Climb | None]
_FRESH_AT_ONCE, _USED_OF_THEM = 24, 12
_MOST_KNOWN = 6
_SHARE_OF_CHANGES, _SHARE_OF_GRAFTS, _SHARE_OF_GRAFTS_WHEN_TIGHT = 0.5, 0.15, 0.35
_FAR_BEHIND, _ROUNDS_OF_A_GRAFT = 1.0, 3
_OF_A_TERM = (Quantity.SCALE, Quantity.DIRECTION, Quantity.POSITION, Quantity.WIDTH, Quantity.SLOPE)


def known_cases(progress: Progress) -> Turns:
    for case in progress.known[:_MOST_KNOWN]:
        space = next(space for space in progress.spaces if space.owns(case))
        yield Climb(progress.tools, progress.tools.forms.from_case(space, case), keep=1)


def survey(progress: Progress) -> Turns:
    forms, space = progress.tools.forms, progress.spaces[0]
    starts = (forms.candidate(space, draft) for draft in forms.fitter(space).extremes())
    for start in {start.form: start for start in starts}.values():
        yield Climb(progress.tools, start, is_glance=True)
    for draft in forms.fitter(space).shapes():
        yield Climb(progress.tools, forms.candidate(space, draft))


def _needs_plain(progress: Progress) -> bool:
    """Most counterexamples are small, and small cases are cheap: they get half of the work, unless they
    have fallen far behind."""
    least, work = max(progress.best_score - _FAR_BEHIND, NO_RATIO / 2), progress.work_by_plainness
    keeps_up = any(peak.candidate.form.is_plain and peak.score > least for peak in progress.peaks)
    return work[False] > work[True] * (1 if keeps_up else 5)


def fresh_cases(progress: Progress) -> Turns:
    tools, seen = progress.tools, Counter[object]()

    def familiarity(candidate: Candidate) -> float:
        traits = _traits(candidate.form)
        return sum(math.sqrt(seen[trait]) for trait in traits) / len(traits)

    strategy = fresh.candidates(progress.spaces, tools.forms)
    while True:
        pool = fresh.generate(strategy, _FRESH_AT_ONCE, int(tools.rng.integers(2**32)))
        tools.meter.spend(Price.FRESH_CASE * (len(pool) + 4))
        for _ in range(max(1, len(pool) - _FRESH_AT_ONCE + _USED_OF_THEM)):
            # Hypothesis begins with the simplest case, and then often varies one that it drew before.
            chosen = min(pool, key=familiarity) if progress.fresh_climbs else pool[0]
            pool = [each for each in pool if each is not chosen]
            progress.fresh_climbs += 1
            if _needs_plain(progress):
                space = chosen.form.space
                chosen = tools.forms.candidate(space, tools.forms.fitter(space).plain(chosen.draft))
            seen.update(_traits(chosen.form))
            yield Climb(tools, chosen)


def _traits(form: CaseForm) -> list[object]:
    sizes = [(of, form.size(of)) for of in ("dimension", "steps", "examples", "losses")]
    whole = form.space, form.size("dimension"), form.size("steps"), repr(form.kinds)
    return [form.space, *sizes, *{loss[0] for loss in form.kinds}, whole, whole]


def _changes(progress: Progress, parent: Candidate) -> dict[str, tuple[Space, Draft]]:
    space, draft, rng = parent.form.space, parent.draft, progress.tools.rng
    options = {name: (space, changed) for name, changed in space.nearby(draft, rng).items()}
    if len(progress.spaces) > 1:
        options["problem"] = progress.spaces[int(rng.integers(len(progress.spaces)))], draft
    return options


def changes_of_structure(progress: Progress) -> Turns:
    rng, forms = progress.tools.rng, progress.tools.forms
    tried, helped = Counter[str](), Counter[str]()
    again: tuple[str, Peak] | None = None
    while progress.spaces[0].sizes:
        if again:
            (name, parent), again = again, None
            changes = _changes(progress, parent.candidate)
            options = {name: changes[name]} if name in changes else {}
        elif progress.peaks and rng.random() < min(_SHARE_OF_CHANGES, progress.fresh_climbs / 8):
            rivals = [peak for peak in progress.peaks if peak.score > progress.best_score - _FAR_BEHIND]
            parent = rivals[int(len(rivals) * rng.random() ** 2)]
            options = _changes(progress, parent.candidate)
            # Where a bound is met exactly, no single change gains anything, but two or three may.
            while rng.random() < (0.6 if abs(parent.score) < 1e-3 else 0.15):
                options = _changes(
                    progress, forms.candidate(*[*options.values()][rng.integers(len(options))])
                )
        else:
            options = {}
        # Changes that have helped on this claim are chosen more often.
        odds = {name: rng.beta(1 + 2 * helped[name], 1 + tried[name] - helped[name]) for name in options}
        for name in sorted(options, key=odds.__getitem__, reverse=True):
            start = forms.candidate(*options[name], keep_sizes=rng.random() < 0.8)
            is_new = start.form.salt != parent.candidate.form.salt or name in ("reorder", "restart")
            if is_new and (start.form.is_plain or not _needs_plain(progress) or len(options) == 1):
                yield (climb := Climb(progress.tools, start, keep=0.3 if name == "restart" else 0.7))
                tried[name] += 1
                if climb.score > parent.score + 2e-3:
                    helped[name] += 1
                    # What helped is done again, but not so often in a row that nothing else gets a turn.
                    again = (name, Peak(climb.best, climb.score, climb.ratio)) if rng.random() < 0.8 else None
                break
        else:
            yield None


def grafts(progress: Progress) -> Turns:
    work = 0.0
    while progress.spaces[0].losses:
        level = [
            peak for peak in progress.peaks if peak.score > max(progress.best_score - 0.01, NO_RATIO / 2)
        ]
        share = _SHARE_OF_GRAFTS_WHEN_TIGHT if progress.is_tight else _SHARE_OF_GRAFTS
        if work >= share * progress.work or not (len(level) > 1 or progress.is_tight):
            yield None
            continue
        before = progress.work
        parent = min((peak.candidate for peak in level), key=lambda candidate: len(candidate.form.layout))
        if start := _grafted(progress, parent):
            yield Climb(progress.tools, start, keep=1, is_glance=True)
        work += progress.work - before


def _grafted(progress: Progress, parent: Candidate) -> Candidate | None:
    """The best case of one richer form, the parent's terms being held. None if it would cost too much."""
    tools, rng, form = progress.tools, progress.tools.rng, parent.form
    space, dimension, losses = form.space, form.size("dimension"), max(form.size("losses"), 1)
    assert space.losses is not None
    tools.meter.spend(Price.GRAFT)
    draft = Candidate(form, np.where(form.layout.measuring(Quantity.SLACK), np.nan, parent.genes)).draft
    if dimension < space.sizes["dimension"].high and rng.random() < 0.5 / dimension:
        # A new term lies along the first axis, so the parent moves over to leave that free.
        draft = space.reindexed(draft, space.sizes["dimension"].name, [None, *range(dimension)])
    draft = space.resized(draft, steps=max(form.size("steps"), int(rng.choice([2, 2, 2, 3, 3, 4]))))
    is_new_loss = "losses" in space.sizes and losses < space.sizes["losses"].high and rng.random() < 0.8
    if is_new_loss and space.counts and space.counts.neighbour:
        draft = {**draft, space.counts.name: (None, None, *draft[space.counts.name][2:], math.inf)}
    draft = space.losses.with_new_term(draft, losses if is_new_loss else int(rng.integers(losses)), rng)
    form, genes = tools.forms.unfinished(space, draft, keep_sizes=True)
    held, rows = np.zeros(len(genes), dtype=bool), form.layout.rows[space.losses.name]
    held[rows] = (~np.isnan(genes) & form.layout.measuring(*_OF_A_TERM))[rows]
    return (
        swarm(tools, Candidate(form, form.layout.completed(genes)), 0.3, held, _ROUNDS_OF_A_GRAFT)
        if form.is_plain
        else None
    )


def swarm_first(progress: Progress, climb: Climb) -> None:
    form = climb.best.form
    if (
        climb.keep < 1
        and not (climb.is_glance or climb.rounds)
        and progress.peaks
        and len(form.layout)
        and form.is_plain
    ):
        chance = (0.6 if progress.is_tight else 0.05) / (3 if form.size("steps") == 1 else 1)
        if progress.tools.rng.random() < chance:
            climb.best, climb.keep = swarm(progress.tools, climb.best, climb.keep), 1
