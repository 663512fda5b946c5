"""Making a violating candidate smaller and rounder, on floats. Only a certified result is kept."""

from collections.abc import Callable, Iterable

import numpy as np

from boundcheck.certify import Certificate
from boundcheck.language.case import Case
from boundcheck.search import moves, reshape
from boundcheck.search.climb import Climb
from boundcheck.search.engine import Effort, Search
from boundcheck.search.genes import Candidate, Layout
from boundcheck.search.lab import Laboratory
from boundcheck.search.minimise import numbers_of
from boundcheck.search.score import Scores
from boundcheck.solvers.arrays import Array

Found = tuple[Candidate, Certificate]
_WORK_OF_SHRINKING = 900_000
_WORK_OF_A_SMALLER_SEARCH = 350_000
_PLAIN_HEIGHT = 100
_PLAIN = np.array([0, 1, -1, 1, 2, -2, 0.5, -0.5, 3, 4, 0, 1])
_ODD_DENOMINATORS = np.array([3, 5, 6, 7, 9, 10, 100])[:, None, None]


def deepest(lab: Laboratory, found: Found, rounds: int = 8) -> Found:
    """The same shape, climbed a little further: the worst case, to keep beside the simplest."""
    climb = Climb(lab, found[0], loyalty=1)
    for _ in range(rounds):
        climb.step()
    return _certified(lab, climb.best) or found if climb.violated else found


def shrink(lab: Laboratory, found: Found) -> Found:
    limit = lab.work + _WORK_OF_SHRINKING
    found = _descend(lab, found, limit)
    # A smaller counterexample may be of another nature, with no path to it from this one.
    for size in ("d", "losses", "T"):
        with lab.space.below(found[0].shape, size) as has_room:
            other = (
                Search(lab, Effort(_WORK_OF_A_SMALLER_SEARCH), [found[1].case]).refutation()
                if has_room
                else None
            )
        found = _descend(lab, other, lab.work + _WORK_OF_SHRINKING / 3) if other else found
    found = _rounded(lab, found)
    if not _is_plain(found[1].case) and (plain := _on_plain_grid(lab, found[0])):
        found = min(found, _rounded(lab, plain), key=lambda each: _tallest(each[1].case))
    return found


def _rounded(lab: Laboratory, found: Found) -> Found:
    rounder = simplified(lab, found[0], lambda scores: scores.violated)
    return next(filter(None, (_certified(lab, candidate) for candidate in reversed(rounder[-6:]))), found)


def _tallest(case: Case) -> int:
    return max((max(abs(number.numerator), number.denominator) for _, number in numbers_of(case)), default=0)


def _is_plain(case: Case) -> bool:
    return _tallest(case) <= _PLAIN_HEIGHT


def _on_plain_grid(lab: Laboratory, start: Candidate) -> Found | None:
    """Rounding one number at a time can get stuck. This rounds them all, and climbs back over the bound."""
    layout, limit = start.layout, lab.work + _WORK_OF_SHRINKING / 2

    def snapped(genes: Array) -> Array:
        grain = np.exp2(np.maximum(np.frexp(genes)[1] - 4, -6))
        on_grid = np.clip(np.round(genes / grain) * grain, -96, 96)
        return layout.tidy(np.where(layout.log[:, None], np.maximum(on_grid, 1 / 64), on_grid))

    while lab.work < limit and len(layout):
        climb = Climb(lab, Candidate(layout, snapped(start.genes[:, None])[:, 0]), loyalty=0.8, snap=snapped)
        if found := _first_refutation(lab, [climb], limit):
            return found
    return None


def _certified(lab: Laboratory, candidate: Candidate) -> Found | None:
    certificate = lab.certify(candidate)
    return (candidate, certificate) if certificate and certificate.status == "refuted" else None


def _descend(lab: Laboratory, found: Found, limit: float) -> Found:
    while True:
        options = [lab.candidate(draft) for draft in reshape.smaller(found[0])]
        options = [option for option in options if option.shape != found[0].shape]
        climbs = (Climb(lab, option, loyalty) for loyalty in (1, 0.4) for option in options)
        smaller = _first_refutation(lab, climbs, limit)
        if smaller is None:
            return found
        found = smaller


def _first_refutation(lab: Laboratory, climbs: Iterable[Climb], limit: float) -> Found | None:
    for climb in climbs:
        while lab.work < limit and not climb.violated and climb.step(stop_at_violation=True):
            if climb.gain(3) * 15 < -climb.score or climb.gain(3) < 1e-9 or len(climb.history) > 25:
                break
        if climb.violated and (found := _certified(lab, climb.best)):
            return found
    return None


def simplified(
    lab: Laboratory, candidate: Candidate, is_acceptable: Callable[[Scores], Array], patience: int = 10
) -> list[Candidate]:
    """Ever rounder candidates of the same shape."""
    layout, genes, effective = candidate.layout, candidate.genes, candidate.genes
    found: list[Candidate] = []
    stalls, limit = 0, lab.work + _WORK_OF_SHRINKING * patience / 20
    while stalls < patience and lab.work < limit and len(layout):
        with np.errstate(all="ignore"):
            batch = _rounder(layout, genes, effective, lab.batch_size(layout.shape), lab.rng)
        evaluated = lab.evaluate(layout, batch, count=False)
        if evaluated is None:
            break
        scores, values = evaluated
        costs = _ugliness(layout, values)
        # Among equally plain cases, a larger excess leaves more room for the next rounding.
        costs = np.where(is_acceptable(scores), costs - 1e-3 * np.tanh(scores.score), np.inf)
        winner = int(costs.argmin())
        stalls = 0 if costs[winner] < costs[0] - 0.01 else stalls + 1
        genes, effective = batch[:, winner].copy(), values[:, winner]
        if winner:
            found.append(Candidate(layout, genes))
    return found


def _rounder(layout: Layout, genes: Array, effective: Array, size: int, rng: np.random.Generator) -> Array:
    moved = moves.neighbours(layout, genes, effective, [], size, rng)
    moved[:, : size // 2] = genes[:, None]
    start = np.where(moved == genes[:, None], effective[:, None], moved)
    mantissa, exponent = np.frexp(start)
    bits = 1 + (8 * rng.random(moved.shape) ** 3).astype(int)
    coarse = np.ldexp(np.round(np.ldexp(mantissa, bits)), exponent - bits)
    how = rng.random(moved.shape)
    rounded = np.select(
        [how < 0.2, how < 0.35, how < 0.5, how < 0.6],
        [
            layout.suggestions[:, :1],
            rng.choice(_PLAIN, moved.shape),
            np.round(start),
            coarse * np.exp2(-np.sign(exponent)),
        ],
        coarse,
    )
    chosen = (moved != genes[:, None]) | (rng.random(moved.shape) < rng.random(size) ** 5)
    chosen[rng.integers(len(layout), size=size), np.arange(size)] = True
    batch = layout.tidy(np.where(chosen, rounded, moved))
    batch[:, 0] = genes
    return batch


def _ugliness(layout: Layout, values: Array) -> Array:
    """About the number of bits that the genes take to write as fractions."""
    size = np.nan_to_num(abs(values), posinf=1e300)
    mantissa, exponent = np.frexp(size)
    whole = np.ldexp(mantissa, 53).astype(np.int64)
    binary_places = np.maximum(53 - exponent - np.log2(np.maximum(whole & -whole, 1)), 0) * (size > 0)
    scaled = np.minimum(size, 1e6) * _ODD_DENOMINATORS
    fits = abs(scaled - np.round(scaled)) < 1e-12 * scaled
    places = np.minimum(binary_places, np.where(fits, np.log2(_ODD_DENOMINATORS), np.inf).min(axis=0))
    is_default = values == layout.suggestions[:, :1]
    is_tall = (places > np.log2(_PLAIN_HEIGHT) + 0.01) | (size * np.exp2(places) > _PLAIN_HEIGHT + 0.5)
    return np.asarray(
        (places + np.log2(1 + size) + 8 * is_tall + 0.1 * (values < 0) - 0.5 * is_default).sum(axis=0)
    )


def plainest(lab: Laboratory, candidate: Candidate) -> Certificate | None:
    """A case that comes as close as this one, in rounder numbers."""
    if not lab.space.is_small(candidate.shape):
        return None
    rounder = simplified(lab, candidate, lambda scores: scores.score >= scores.score[0] - 1e-12, patience=3)
    return lab.certify(rounder[-1]) if rounder else None
