"""What makes a number plain, and plainer numbers near it: as fractions, and as genes."""

from collections.abc import Callable, Iterator
from decimal import Context, Decimal
from fractions import Fraction

import numpy as np

from boundcheck.search import variations
from boundcheck.search.forms import Candidate
from boundcheck.search.genes import Layout
from boundcheck.search.score import Scores
from boundcheck.search.scorer import batch_size
from boundcheck.search.tools import Tools
from boundcheck.solvers.arrays import Array

PLAIN_HEIGHT = 100
_DENOMINATORS = (1, 2, 4, 5, 10, 16, 32, 100)
_PLAIN = (0, 1, -1, 1, 2, -2, 0.5, -0.5, 3, 4, 0, 1)
_ODD_DENOMINATORS = np.array([3, 5, 6, 7, 9, 10, 100])[:, None, None]
_WORK_FOR_EACH_STALL = 45_000


def height(number: Fraction) -> int:
    """How hard the number is to read. 0 is the easiest, and then 1, -1 and 2."""
    return 2 * (abs(number.numerator) + number.denominator - 1) + (number < 0) if number else 0


def simpler_numbers(number: Fraction) -> Iterator[Fraction]:
    """Numbers of a smaller height, from the simplest to the nearest."""
    sign = -1 if number < 0 else 1
    found = {
        Fraction(0),
        Fraction(1),
        Fraction(-1),
        -number,
        *(sign * Fraction(small) for small in (2, 3, 4, 0.5)),
    }
    for denominator in _DENOMINATORS:
        below = Fraction(number * denominator // 1, denominator)
        found |= {below, below + Fraction(1, denominator), number.limit_denominator(denominator)}
    if number:
        exact = Decimal(number.numerator) / Decimal(number.denominator)
        for digits in (1, 2, 3, 4, 6, 9):
            for rounding in ("ROUND_FLOOR", "ROUND_CEILING"):
                found.add(Fraction(Context(prec=digits, rounding=rounding).plus(exact)))
        if abs(number) < 1:
            whole = abs(1 / number) // 1
            found |= {Fraction(sign, whole), Fraction(sign, whole + 1), Fraction(sign, max(1, whole // 2))}
        found |= {Fraction(number // 2), Fraction(number // 10)}
    yield from sorted(
        (each for each in found if height(each) < height(number)), key=lambda each: (height(each), each)
    )


def rounder_candidates(
    tools: Tools, candidate: Candidate, is_acceptable: Callable[[Scores], Array], patience: int = 10
) -> list[Candidate]:
    """Ever rounder candidates of the same form."""
    form, layout, genes, effective = candidate.form, candidate.form.layout, candidate.genes, candidate.genes
    found: list[Candidate] = []
    stalls, limit = 0, tools.meter.spent + _WORK_FOR_EACH_STALL * patience
    while stalls < patience and tools.meter.spent < limit and len(layout):
        latest = tools.scorer.round(
            form, _rounder(layout, genes, effective, batch_size(form), tools.rng), count=False
        )
        if latest is None:
            break
        # Among equally plain cases, a larger excess leaves more room for the next rounding.
        costs = _ugliness(layout, latest.effective) - 1e-3 * np.tanh(latest.scores.score)
        costs = np.where(is_acceptable(latest.scores), costs, np.inf)
        winner = int(costs.argmin())
        stalls = 0 if costs[winner] < costs[0] - 0.01 else stalls + 1
        genes, effective = latest.genes[:, winner].copy(), latest.effective[:, winner]
        if winner:
            found.append(Candidate(form, genes))
    return found


def on_plain_grid(layout: Layout, genes: Array) -> Array:
    grain = np.exp2(np.maximum(np.frexp(genes)[1] - 4, -6))
    on_grid = np.clip(np.round(genes / grain) * grain, -96, 96)
    return layout.tidy(np.where(layout.log[:, None], np.maximum(on_grid, 1 / 64), on_grid))


def _rounder(layout: Layout, genes: Array, effective: Array, size: int, rng: np.random.Generator) -> Array:
    moved = variations.neighbours(layout, genes, effective, [], size, rng)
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
    is_tall = (places > np.log2(PLAIN_HEIGHT) + 0.01) | (size * np.exp2(places) > PLAIN_HEIGHT + 0.5)
    return np.asarray(
        (places + np.log2(1 + size) + 8 * is_tall + 0.1 * (values < 0) - 0.5 * is_default).sum(axis=0)
    )
