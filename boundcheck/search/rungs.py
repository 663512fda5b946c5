"""The best case at each value of each size, and what that says of the sizes that were not tried."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

from boundcheck.search.codecs.sizes import SizeCodec
from boundcheck.search.forms import Candidate

LADDERED = ("steps", "examples", "dimension", "losses")
LEAST_EXPONENT = 0.02
_MOST_DOUBLINGS = 10


@dataclass(frozen=True)
class RatioAt:
    size: int
    ratio: float
    """On floats. It is positive."""
    is_exact: bool = True
    """Whether every outcome was counted. Otherwise it is the cautious end of a sampled estimate."""


@dataclass(frozen=True, kw_only=True)
class Rung(RatioAt):
    candidate: Candidate


@dataclass(frozen=True)
class Ladder:
    name: str
    of: str
    rungs: tuple[Rung, ...]
    """The smallest first. A size at which no case had a positive ratio is left out."""
    solved: tuple[RatioAt, ...] = ()
    """The optima of the worst-case programs, the smallest size first."""
    cut_short_at: int | None = None
    """Above this size, cases like the best have too many outcomes, so only plainer ones were tried."""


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
    if codec.of == "coins":
        return [16, 256]
    return [2**power for power in range(17) if 1.25 * codec.high < 2**power <= codec.limit]


def exponent(lower: RatioAt, upper: RatioAt) -> float:
    """The power of the size like which the ratio grows between the two."""
    return math.log(upper.ratio / lower.ratio) / math.log(upper.size / lower.size)


def is_rising(rungs: Sequence[RatioAt]) -> bool:
    """Whether the last is the highest, and clearly above the one before."""
    if len(rungs) < 2 or rungs[-1].ratio < max(rung.ratio for rung in rungs):
        return False
    return exponent(*rungs[-2:]) >= LEAST_EXPONENT


def may_reach_the_bound(scores: Mapping[int, float], top: int) -> bool:
    """Whether the ratio passes 1 by that size if it goes on rising, and slowing, as over the last rungs."""
    rungs = [(math.log2(size), scores[size]) for size in sorted(scores)[-3:]]
    gains = [(high[1] - low[1]) / (high[0] - low[0]) for low, high in pairwise(rungs)]
    if not gains or gains[-1] < LEAST_EXPONENT * math.log(2):
        return False
    slowing = min(1, gains[-1] / gains[0]) ** (1 / (rungs[-1][0] - rungs[-2][0])) if gains[0] > 0 else 1
    doublings = min(_MOST_DOUBLINGS, math.ceil(math.log2(top) - rungs[-1][0]))
    return bool(rungs[-1][1] + gains[-1] * sum(slowing**each for each in range(1, doublings + 1)) > 0.01)


def size_past_the_bound(scores: Mapping[int, float]) -> int:
    """A tenth beyond where the power law through the last two rungs, which must rise, passes 1."""
    below, last = sorted(scores)[-2:]
    power = (scores[last] - scores[below]) / math.log(last / below)
    return math.ceil(1.1 * last * math.exp(min(-scores[last] / power, _MOST_DOUBLINGS)))


def ladder_of(
    name: str, of: str, best: Mapping[int, Rung], climbed: set[int], solved: Mapping[int, float]
) -> Ladder:
    """Of the sizes that were only met by chance, just the one with the best case of all is a rung."""
    top = max(best.values(), key=lambda rung: (round(rung.ratio, 3), rung.size in climbed), default=None)
    rungs = tuple(best[size] for size in sorted(best) if size in climbed or best[size] is top)
    return Ladder(name, of, rungs, tuple(RatioAt(size, solved[size]) for size in sorted(solved)))
