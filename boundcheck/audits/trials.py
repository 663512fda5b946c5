"""A claim of privacy, and the counts of new outputs that test it."""

import math
from dataclasses import dataclass, replace

from boundcheck.audits.binomial import Count
from boundcheck.audits.event_search import Lead
from boundcheck.audits.events import Event
from boundcheck.audits.sampling import InputPair, OutputSampler


@dataclass(frozen=True)
class PrivacyClaim:
    name: str
    epsilon: float
    delta: float
    error_rate: float

    @property
    def factor(self) -> float:
        return math.exp(self.epsilon)


@dataclass(frozen=True)
class EventTrial:
    """One event, counted in outputs of both inputs that were drawn after it was chosen."""

    pair: InputPair
    width: int
    event: Event
    first: Count
    second: Count
    error_rate: float
    """This test's share of the audit's error rate. Each of its two bounds takes half."""

    @property
    def samples(self) -> int:
        return self.first.trials

    def epsilon_lower(self, delta: float) -> float:
        excess = self.first.lower(self.error_rate / 2) - delta
        return math.log(max(1.0, excess / self.second.upper(self.error_rate / 2)))

    def refutes(self, claim: PrivacyClaim) -> bool:
        return self.epsilon_lower(claim.delta) > claim.epsilon

    def projected(self, samples: int) -> "EventTrial":
        """The test as it would stand if the same rates went on to `samples`."""
        first, second = (Count(round(count.rate * samples), samples) for count in (self.first, self.second))
        return replace(self, first=first, second=second)


def untried(pair: InputPair, width: int, lead: Lead, error_rate: float) -> EventTrial:
    ordered = pair.swapped() if lead.favours_second else pair
    return EventTrial(ordered, width, lead.event, Count(), Count(), error_rate)


def extended(trials: list[EventTrial], sampler: OutputSampler, samples: int) -> list[EventTrial]:
    """Trials of one pair, in either order, each with `samples` more outputs of both inputs."""
    pair, width, events = trials[0].pair, trials[0].width, [trial.event for trial in trials]
    on_first, on_second = (sampler.count(data, events, samples, width) for data in (pair.first, pair.second))
    longer = []
    for trial, *counts in zip(trials, on_first, on_second, strict=True):
        first, second = counts if trial.pair.first is pair.first else reversed(counts)
        longer.append(replace(trial, first=trial.first + first, second=trial.second + second))
    return longer
