"""The moves that end a search. They hand the judge cases that floats cannot reach, or cannot tell.

Each yields after every case, so that they take turns.
"""

import math
from collections.abc import Iterable, Iterator
from fractions import Fraction
from itertools import chain, zip_longest
from typing import Any, TypeVar

import numpy as np

from boundcheck.kernel.sorts import Case, Range
from boundcheck.search.examiner import Trial
from boundcheck.search.forms import Candidate
from boundcheck.search.landing import at_the_edge, landed
from boundcheck.search.progress import Progress
from boundcheck.search.scorer import Round
from boundcheck.solvers.arrays import Array

Visits = Iterator[None]
_Entry = TypeVar("_Entry")
_DIGITS_FROM_AN_END = (9, 300, 30, 15, 100, 4)
_DECIMALS = (Fraction(1, 10), Fraction(3, 10), Fraction(1, 3), Fraction(7, 10), Fraction(1, 100))
_GRID, _DEAR_GRID, _BLIND_VISITS, _REFINEMENTS = 257, 17, 48, 16
_MOST_JUMPS, _SPLITS = 48, 8


def _in_turn(*sources: Iterable[_Entry]) -> Iterator[_Entry]:
    gone: Any = object()
    return (each for each in chain.from_iterable(zip_longest(*sources, fillvalue=gone)) if each is not gone)


def _quick_cases(progress: Progress) -> list[Trial]:
    """Those of the closest cases that are quick to judge."""
    return [each for each in progress.found.closest if each.candidate and each.candidate.form.is_small]


def _variables(progress: Progress, bases: int = 1) -> Iterator[tuple[Trial, str, Range]]:
    """Each variable of the first cases that hold and are quick to judge."""
    for trial in [each for each in _quick_cases(progress) if each.status == "holds"][:bases]:
        for name, codec in trial.space.codecs.items():
            if codec.bounds and codec.bounds.low < codec.bounds.high:
                yield trial, name, codec.bounds


def _visit(progress: Progress, base: Trial, changed: Case) -> Trial | None:
    """A case that is moved off an assumption is put back on it by some other unknown."""
    others = [each for each in base.space.solved if changed[each.name] is base.case[each.name]]
    trial = progress.judge_case(
        base.space, landed(base.space, changed, progress.tools.examiner.oracles, bounds=others)
    )
    progress.keep(trial)
    return trial


def _with(case: Case, name: str, value: Fraction) -> Case:
    old = case[name]
    return {**case, name: (value,) * len(old) if isinstance(old, tuple) else value}


def _visits(progress: Progress, base: Trial, name: str, values: Iterable[Fraction]) -> Iterator[Trial]:
    bounds = base.space.codecs[name].bounds
    for value in dict.fromkeys(values):
        if bounds and value in bounds:
            if (trial := _visit(progress, base, _with(base.case, name, value))) is None:
                return
            yield trial


def _turns(sources: Iterable[Iterable[object]]) -> Visits:
    return (None for _ in _in_turn(*sources))


def written_numbers(progress: Progress) -> Visits:
    def values(base: Trial, bounds: Range) -> Iterator[Fraction]:
        yield from (bounds.high, bounds.low)
        yield from (
            value for number in base.space.formulas.literals for value in (number, -number, 1 / number)
        )
        yield from _DECIMALS[:3]
        for tenths in (5, 9, 1, 7, 3, 8, 2, 6, 4):
            value = bounds.low + (bounds.high - bounds.low) * Fraction(tenths, 10)
            yield Fraction(round(value)) if bounds.integer else value
        yield from _DECIMALS[3:]

    return _turns(
        _visits(progress, base, name, values(base, bounds)) for base, name, bounds in _variables(progress, 2)
    )


def _ends(bounds: Range) -> list[tuple[Fraction, int]]:
    """Each with the side from which it is approached. A range that holds 0 has two more there."""
    return [
        (bounds.low, 1),
        (bounds.high, -1),
        *[(Fraction(0), 1), (Fraction(0), -1)] * (bounds.low < 0 < bounds.high),
    ]


def open_ends(progress: Progress) -> Visits:
    def values(bounds: Range) -> Iterator[Fraction]:
        width = min(bounds.high - bounds.low, Fraction(1))
        return (
            end + side * width / Fraction(10**digits)
            for digits in _DIGITS_FROM_AN_END
            for end, side in _ends(bounds)
        )

    def edges(base: Trial) -> Iterator[Trial | None]:
        for digits in _DIGITS_FROM_AN_END:
            for solved in (each for each in base.space.solved if each.strict):
                oracles, margin = progress.tools.examiner.oracles, Fraction(1, 10**digits)
                yield _visit(progress, base, at_the_edge(base.space, solved, base.case, oracles, margin))

    bases = _quick_cases(progress)[:1]
    in_ranges = (_visits(progress, base, name, values(bounds)) for base, name, bounds in _variables(progress))
    return _turns((*map(edges, bases), *in_ranges))


def _simplest_near(value: Fraction, tolerance: float) -> Fraction:
    options = (value.limit_denominator(10**digits) for digits in range(7))
    return next(
        (
            each
            for each in options
            if abs(each - value) <= tolerance * abs(value) or each == 0 == round(value, 9)
        ),
        value,
    )


def plain_fractions(progress: Progress) -> Visits:
    for base in _quick_cases(progress)[:2]:
        for tolerance in (1e-8, 1e-5, 1e-3):
            case = base.case
            for codec in base.space.codecs.values():
                for path, number in codec.numbers(case).items() if codec.is_movable else ():
                    if isinstance(number, Fraction):
                        *_, case = case, *codec.roundings(case, path, _simplest_near(number, tolerance))
            if case != base.case:
                _visit(progress, base, case)
                yield


def _genes_along(start: Candidate, name: str, values: Array) -> Array:
    """With one variable at each of these values."""
    genes = np.repeat(start.genes[:, None], len(values), axis=1)
    genes[start.form.layout.rows[name]] = values
    return genes


def _along(progress: Progress, base: Trial, name: str, values: Array) -> Round | None:
    assert base.candidate is not None
    return progress.tools.scorer.round(
        base.candidate.form, _genes_along(base.candidate, name, values), count=False
    )


def _grid(base: Trial, bounds: Range) -> Array:
    spaced = np.geomspace if bounds.log else np.linspace
    values = spaced(
        float(bounds.low), float(bounds.high), _DEAR_GRID if base.space.formulas.is_dear else _GRID
    )
    return np.unique(np.round(values)) if bounds.integer else np.asarray(values)


def _spread(count: int) -> list[int]:
    """The indices, in an order whose every beginning is spread evenly."""
    return sorted(range(count), key=lambda index: f"{index + 1:032b}"[::-1])


def _short(value: float, bounds: Range) -> Fraction:
    return Fraction(round(value)) if bounds.integer else Fraction(f"{value:.12g}")


def sweeps(progress: Progress) -> Visits:
    def sweep(base: Trial, name: str, bounds: Range) -> Iterator[object]:
        values = grid = _grid(base, bounds)
        if not (bounds.integer or base.space.formulas.is_dear):
            distances = float(bounds.high - bounds.low) * np.geomspace(1e-3, 1e-300, 200)
            approach = np.concatenate([float(end) + side * distances for end, side in _ends(bounds)])
            values = np.concatenate([grid, np.setdiff1d(np.clip(approach, grid[0], grid[-1]), grid)])
        if (latest := _along(progress, base, name, values)) is None:
            return
        scores, tried = latest.scores, dict[float, float]()
        violating = values[scores.violated & ~scores.tied][
            np.argsort(-scores.score[scores.violated & ~scores.tied])
        ]
        for value in violating[_spread(len(violating))][:3]:
            for trial in _visits(progress, base, name, [Fraction(value)]):
                progress.doubt(trial)
                yield trial
        is_blind = scores.blind | scores.missing
        inner, outer = (
            np.sort(part[is_blind[rows]])
            for rows in (slice(len(grid)), slice(len(grid), None))
            for part in [values[rows]]
        )

        def visit(value: float) -> Iterator[Trial]:
            for trial in _visits(progress, base, name, [_short(value, bounds)] * (value not in tried)):
                ratio = trial.finding.ratio
                tried[value] = -math.inf if ratio is None else ratio
                yield trial

        def visit_blind(value: float) -> Iterator[Trial]:
            for trial in visit(value):
                if start := base.candidate:
                    genes = _genes_along(start, name, np.array([value]))
                    progress.settle(trial, Candidate(start.form, genes[:, 0]))
                yield trial

        progress.is_blind |= len(inner) > 2
        for value in _in_turn(inner[_spread(len(inner))][:_BLIND_VISITS], outer[_spread(len(outer))][:6]):
            yield from visit_blind(value)
        # The exact ratio leads toward a window that is narrower than the gaps between those.
        for _ in range(_REFINEMENTS * (len(inner) > 2 and len(tried) > 2)):
            ordered = sorted(tried)
            place = max(range(len(ordered)), key=lambda index: tried[ordered[index]])
            for other in ordered[max(place - 1, 0) : place + 2]:
                yield from visit((ordered[place] + other) / 2)
        for value in inner[_spread(len(inner))][_BLIND_VISITS:]:
            yield from visit_blind(value)

    return _turns(sweep(*each) for each in _variables(progress))


def jumps(progress: Progress) -> Visits:
    def across(base: Trial, name: str, bounds: Range) -> Iterator[object]:
        rows, rng = _grid(base, bounds)[None], progress.tools.rng
        lows = highs = np.zeros(0)
        for _ in range(18):
            latest = _along(progress, base, name, rows.ravel())
            if latest is None or not len(latest.scores.jumps):
                return
            seen = np.nan_to_num(latest.scores.jumps).reshape(-1, *rows.shape)
            row, column = np.nonzero((seen[..., 1:] != seen[..., :-1]).any(axis=0))
            kept = np.sort(rng.permutation(len(row))[:_MOST_JUMPS])
            lows, highs = rows[row, column][kept], rows[row, column + 1][kept]
            if (highs - lows <= np.maximum(1e-14 * abs(highs), bounds.integer)).all():
                break
            rows = np.linspace(lows, highs, _SPLITS + 1, axis=1)
            rows = np.round(rows) if bounds.integer else rows
        edges = (
            [*map(Fraction, (*highs, *lows))]
            if bounds.integer
            else [_simplest_near(Fraction(each), 1e-13) for each in highs]
        )
        edges = [edges[index] for index in _spread(len(edges))]
        for trial in _visits(progress, base, name, sorted(edges, key=lambda each: each.denominator > 10**6)):
            progress.doubt(trial)
            yield trial

    chosen = (
        each
        for each in _variables(progress)
        if any(each[1] in jump.reads for jump in each[0].space.formulas.jumps)
    )
    return _turns(across(*each) for each in chosen)


def blind_spots(progress: Progress) -> Visits:
    for candidate in progress.blind_spots:
        if candidate.form.is_small and not progress.found.undefined:
            progress.keep(trial := progress.judge_genes(candidate, levels=2))
            progress.settle(trial, candidate)
            yield
