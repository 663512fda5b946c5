"""Testing events that seem to occur on one input alone: rare outputs, and patterns in the low bits.

Every event is chosen before any is counted, and the looks at each are limited in advance. The error rate
is divided evenly among all of those looks.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

from boundcheck.audits.binomial import DOUBT, POWER
from boundcheck.audits.event_search import Lead, PlannedTest
from boundcheck.audits.low_bits import low_bit_leads
from boundcheck.audits.rare_outputs import LEADS_OF_EACH_INPUT, rare_leads
from boundcheck.audits.sampling import InputPair, OutputSampler
from boundcheck.audits.trials import EventTrial, PrivacyClaim, extended, untried

LEAK = 2
"""A delta counts as tested if an unshared output this many times as likely would refute it."""
_HITS_AT_DELTA = 16
"""The search draws enough outputs to expect this many of an event whose probability is delta."""
_LEAST_SEARCH = 2**21
_MOST_SEARCH = 2**27
"""Outputs on each side of the pairs in all."""
_MOST_SAMPLES = 2**29
_FULL_EFFORT_WIDTH = 4
_LOW_BIT_VALUES = 2**17


@dataclass(frozen=True)
class SamplePlan:
    search: int
    """Outputs of each input of each pair in which rare ones are counted."""
    most: int
    """Outputs of each input at the last look."""
    smallest_delta: float

    @property
    def looks(self) -> list[int]:
        doublings = math.ceil(math.log2(self.most / self.search))
        return [min(self.search << step, self.most) for step in range(doublings + 1)]


def plan(
    claim: PrivacyClaim, widths: dict[InputPair, int], samples: int | None, error_rate: float
) -> SamplePlan:
    """As many samples as the claimed delta calls for, within `samples` or the default limits."""
    # The share of each look depends on how many there are, and a first plan tells that.
    share = error_rate / (2 * LEADS_OF_EACH_INPUT * len(widths))
    looks = len(_plan(claim, widths, samples, share).looks)
    return _plan(claim, widths, samples, share / looks)


def _plan(claim: PrivacyClaim, widths: dict[InputPair, int], samples: int | None, share: float) -> SamplePlan:
    scale = min(1.0, _FULL_EFFORT_WIDTH / max(widths.values()))
    limit = samples or math.ceil(_MOST_SAMPLES * scale)
    # Counts are nearly Poisson, so the delta that a test resolves is inversely proportional to its samples.
    hits = _hits_to_resolve(claim.factor, share / 2)
    if samples:
        affordable = wanted = samples / len(widths)
    else:
        affordable = _MOST_SEARCH * scale / len(widths)
        wanted = max(_LEAST_SEARCH * scale / len(widths), _HITS_AT_DELTA / claim.delta if claim.delta else 0)
    useful = max(limit * _HITS_AT_DELTA / hits, min(limit, _LEAST_SEARCH * scale) / len(widths))
    search = math.ceil(min(wanted, affordable, useful))
    most = samples or math.ceil(min(limit, max(search, search * hits / _HITS_AT_DELTA)))
    return SamplePlan(search, most, min(1.0, max(_HITS_AT_DELTA / search, hits / most)))


def _hits_to_resolve(factor: float, error_rate: float) -> float:
    """The least delta * samples at which an unshared event of probability LEAK * delta is refuted."""
    from scipy.optimize import brentq
    from scipy.special import gammaincinv

    # What the claim allows an event that the neighbour never gave, beyond delta.
    allowance = min(-factor * math.log(error_rate), 1e300)
    if allowance > 1e8:
        # Beside so large a count, chance hardly matters.
        return 1.01 * allowance / (LEAK - 1)

    def margin(count: float) -> float:
        return float(gammaincinv(count, error_rate) - gammaincinv(count, POWER) / LEAK - allowance)

    return float(gammaincinv(brentq(margin, 1, 1e9), POWER)) / LEAK


def one_sided_trials(
    sampler: OutputSampler,
    widths: dict[InputPair, int],
    claim: PrivacyClaim,
    effort: SamplePlan,
    error_rate: float,
    low_bits: bool,
) -> Iterator[EventTrial]:
    """The last look at each event. One that refutes the claim comes as soon as it does."""
    leads = {pair: _leads(sampler, pair, width, claim, effort, low_bits) for pair, width in widths.items()}
    share = error_rate / (len(effort.looks) * max(1, sum(map(len, leads.values()))))
    for pair, width in widths.items():
        trials = [untried(pair, width, lead, share) for lead in leads[pair]]
        for samples in effort.looks:
            if not trials:
                break
            counted, trials = extended(trials, sampler, samples - trials[0].samples), []
            for trial in sorted(counted, key=lambda trial: -trial.epsilon_lower(claim.delta)):
                if trial.refutes(claim) or samples == effort.most or not _is_open(trial, claim, effort):
                    yield trial
                else:
                    trials.append(trial)


def _leads(
    sampler: OutputSampler,
    pair: InputPair,
    width: int,
    claim: PrivacyClaim,
    effort: SamplePlan,
    low_bits: bool,
) -> list[Lead]:
    if low_bits:
        size = min(effort.most, max(_LOW_BIT_VALUES // width, 2**10))
        first, second = (sampler.outputs(data, size, width) for data in (pair.first, pair.second))
        target = PlannedTest.of(claim.factor, claim.delta, effort.most, claim.error_rate)
        patterns = low_bit_leads(first, second, target)
    else:
        patterns = []
    least_hits = max(claim.delta * effort.search, _HITS_AT_DELTA / 2)
    return patterns + rare_leads(sampler, pair, width, effort.search, least_hits)


def _is_open(trial: EventTrial, claim: PrivacyClaim, effort: SamplePlan) -> bool:
    """Whether more samples are worth drawing. Giving up costs power, and never the error rate."""
    if replace(trial, error_rate=DOUBT).refutes(claim):
        return True
    if trial.first.hits < 2 * claim.factor * trial.second.hits:
        return False
    if trial.first.rate > 1.2 * claim.delta and trial.projected(effort.most).refutes(claim):
        return True
    leak = LEAK * max(claim.delta, effort.smallest_delta)
    return not trial.second.hits and trial.first.upper(DOUBT) > leak
