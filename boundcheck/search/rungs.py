"""The best case at each value of each size, and what that says of the sizes that were not tried."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from boundcheck.search.codecs.sizes import SizeCodec
from boundcheck.search.forms import Candidate

LADDERED = ("steps", "examples", "dimension", "losses")
LEAST_EXPONENT = 0.02


@dataclass(frozen=True)
class Rung:
    size: int
    ratio: float
    """On floats. It is positive."""
    is_exact: bool
    """Whether every outcome was counted. Otherwise it is the cautious end of a sampled estimate."""
    candidate: Candidate


@dataclass(frozen=True)
class Ladder:
    name: str
    of: str
    rungs: tuple[Rung, ...]
    """The smallest first. A size at which no case had a positive ratio is left out."""
    is_rising: bool
    """Whether the last rung is the highest, and clearly above the one before."""
    uncovered: tuple[int, int] | None
    """The part of a listed range above every case that could be evaluated."""


def sizes_of(codec: SizeCodec) -> list[int]:
    """Each rung at least twice the one below, or else the top of the range."""
    sizes = [codec.low]
    while sizes[-1] < codec.high:
        factor = 4 if codec.of == "examples" and sizes[-1] >= 4 else 2
        power = 2 ** (sizes[-1] * factor).bit_length() // 2
        sizes.append(codec.high if power * 1.25 > codec.high else power)
    return sizes


def sizes_past(codec: SizeCodec) -> list[int]:
    """The rungs above a limit that the claim does not list."""
    if codec.of == "examples" and codec.high > 10**5:
        return []
    return [2**power for power in range(17) if 1.25 * codec.high < 2**power <= codec.limit]


def exponent(lower: Rung, upper: Rung) -> float:
    """The power of the size like which the ratio grows between the two."""
    return math.log(upper.ratio / lower.ratio) / math.log(upper.size / lower.size)


def is_rising(rungs: Sequence[Rung]) -> bool:
    if len(rungs) < 2 or rungs[-1].ratio < max(rung.ratio for rung in rungs):
        return False
    return exponent(*rungs[-2:]) >= LEAST_EXPONENT


def ladder_of(codec: SizeCodec, best: Mapping[int, Rung], reached: int, climbed: set[int]) -> Ladder:
    """Of the sizes that were only met by chance, just the one with the best case of all is a rung."""
    top = max(best.values(), key=lambda rung: (round(rung.ratio, 3), rung.size in climbed), default=None)
    rungs = tuple(best[size] for size in sorted(best) if size in climbed or best[size] is top)
    uncovered = (
        (max(reached + 1, codec.low), int(codec.most)) if codec.listed and reached < codec.most else None
    )
    return Ladder(codec.name, codec.of, rungs, is_rising(rungs), uncovered)
