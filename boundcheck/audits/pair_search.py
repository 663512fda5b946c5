"""Finding the pair of inputs that leaks most, by successive halving on ever larger samples."""

from collections.abc import Iterator
from dataclasses import dataclass

from boundcheck.audits.event_search import Lead, PlannedTest, best_leads
from boundcheck.audits.sampling import InputPair, OutputSampler

_FINALISTS = 3
_SERIOUS_PAIRS = 12
"""While more pairs than this are left, a round has few samples: it is meant for gross leaks."""
_LEAST_SAMPLES = 2**9
_MOST_SAMPLES = 2**20
_WARM_UP_SAMPLES = (2**12, 2**16)
_VALUES_IN_MEMORY = 3 * 2**22
# With full caution, a pair that leaks in rare events would lose to one that only just meets the claim.
_WARINESS_IN_RANKING = 0.6
_WARINESSES = (1, 2, 4)
"""A rare event may leak more than a common one or only seem to, so a finalist enters one of each kind."""


@dataclass(frozen=True)
class HalvingRound:
    pairs: int
    samples: int
    """Outputs of each input."""


@dataclass(frozen=True)
class Contender:
    pair: InputPair
    width: int
    leads: list[Lead]
    """The boldest first."""


def most_leads(rounds: list[HalvingRound]) -> int:
    """How many events the last round can put forward."""
    return rounds[-1].pairs * len(_WARINESSES)


def halving(pairs: int, budget: int) -> list[HalvingRound]:
    """Rounds that each keep the better half, with about `budget` outputs on each side of the pairs in all."""
    counts = [pairs]
    while counts[-1] > _FINALISTS:
        counts.append(max(_FINALISTS, (counts[-1] + 1) // 2))
    weights = {count: min(1, _SERIOUS_PAIRS / count) for count in counts}
    sizes = {count: int(budget * weight / sum(weights.values()) / count) for count, weight in weights.items()}
    return [
        HalvingRound(count, min(max(size, _LEAST_SAMPLES), _MOST_SAMPLES)) for count, size in sizes.items()
    ]


def with_warm_up(rounds: list[HalvingRound]) -> list[HalvingRound]:
    """The same, after small rounds that drop no pair, so that a gross leak is found at once."""
    opening = rounds[0]
    return [
        HalvingRound(opening.pairs, size) for size in _WARM_UP_SAMPLES if 8 * size <= opening.samples
    ] + rounds


def search(
    sampler: OutputSampler, widths: dict[InputPair, int], target: PlannedTest, rounds: list[HalvingRound]
) -> Iterator[list[Contender]]:
    """Each round's pairs with their events, the best first."""
    ranking = list(widths)
    scores = dict.fromkeys(widths, 0.0)
    for stage in rounds:
        contenders = []
        for pair in ranking[: stage.pairs]:
            width = widths[pair]
            size = min(stage.samples, max(_VALUES_IN_MEMORY // width, 16))
            first, second = (sampler.outputs(data, size, width) for data in (pair.first, pair.second))
            leads = best_leads(first, second, target, _WARINESSES if stage is rounds[-1] else (1,))
            # Earlier rounds keep a say, in proportion to their samples.
            scores[pair] += stage.samples * leads[0].promise(target, _WARINESS_IN_RANKING)
            contenders.append(Contender(pair, width, leads))
        contenders.sort(key=lambda contender: -scores[contender.pair])
        ranking = [contender.pair for contender in contenders]
        yield contenders
