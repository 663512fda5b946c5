"""Testing a claim of differential privacy from a mechanism's outputs alone.

A search picks pairs of inputs and events. A test then counts one event on one ordered pair in new outputs.
The greatest number of looks at such counts is fixed in advance, and their shares of the error rate add up
to it, so it covers every pair, event, direction and moment of stopping. If that refutes nothing, events
that only one input seems to give are tested with a share that was set aside for them.
"""

import math
import time
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from boundcheck.audits import arguments, one_sided
from boundcheck.audits.binomial import DOUBT, Count
from boundcheck.audits.event_search import Lead, PlannedTest
from boundcheck.audits.pair_search import Contender, halving, most_leads, search, with_warm_up
from boundcheck.audits.privacy_result import AuditEffort, privacy_result
from boundcheck.audits.sampling import BlackBox, InputPair, OutputSampler, distinct_pairs
from boundcheck.audits.trials import EventTrial, PrivacyClaim, extended, untried
from boundcheck.results import Result

_PAIRS_FROM_STRATEGY = 48
_ONE_SIDED_SHARE = 0.1
_SEARCH_SAMPLES = 5 * 2**20
_FINALIST_SAMPLES = 2**19
_DOUBLINGS = 5
"""How often a finalist's test may double its samples while a refutation is within reach."""
_FULL_EFFORT_WIDTH = 16
"""Longer outputs get fewer samples, in proportion."""


def audit_privacy(
    mechanism: BlackBox,
    neighbors: Any,
    *,
    epsilon: float,
    delta: float = 0,
    seed: int = 0,
    samples: int | None = None,
    error_rate: float = 1e-6,
    low_bits: bool = False,
) -> Result:
    """Test whether `mechanism` is (epsilon, delta)-differentially private on the given neighbours.

    `mechanism(data, rng, size)` returns `size` independent outputs, each a number, a text, None, or
    a vector of these.
    `neighbors` is a list of pairs of inputs or a Hypothesis strategy of pairs; both orders are tried.
    The audit stops once it can refute the claim, unless `samples` fixes how many outputs of each input
    the test draws. A true claim is refuted with a probability of at most `error_rate`.
    `low_bits` also looks for leaks through the rounding of floats.
    """
    started = time.perf_counter()
    claim = PrivacyClaim(
        arguments.name_of(mechanism),
        arguments.nonnegative("epsilon", epsilon, below=700),
        arguments.nonnegative("delta", delta, below=1),
        arguments.valid_error_rate(error_rate),
    )
    seed = arguments.whole_number("seed", seed, 0)
    samples = None if samples is None else arguments.whole_number("samples", samples, 1)
    sampler = OutputSampler(mechanism, seed)
    pairs = distinct_pairs(neighbors, seed, _PAIRS_FROM_STRATEGY)
    widths = {pair: sampler.width(pair) for pair in pairs}

    set_aside = _ONE_SIDED_SHARE * claim.error_rate
    rest = replace(claim, error_rate=claim.error_rate - set_aside)
    if samples is None:
        for trial in _adaptive_trials(sampler, widths, rest):
            if trial.refutes(claim):
                break
    else:
        trial = _fixed_trial(sampler, widths, rest, samples)
    plan = one_sided.plan(claim, widths, samples, set_aside)
    if not trial.refutes(claim):
        for other in one_sided.one_sided_trials(sampler, widths, claim, plan, set_aside, low_bits):
            if other.refutes(claim):
                trial = other
                break
            if replace(other, error_rate=DOUBT * other.error_rate / set_aside).refutes(claim):
                trial = other
    effort = AuditEffort(len(pairs), sampler.drawn, plan.smallest_delta, bool(low_bits))
    result = privacy_result(claim, trial, trial.event.text(sampler.categories), effort)
    return replace(result, seed=seed, seconds=time.perf_counter() - started)


def _fixed_trial(
    sampler: OutputSampler, widths: dict[InputPair, int], claim: PrivacyClaim, samples: int
) -> EventTrial:
    target = _target(claim, samples, claim.error_rate)
    *_, finalists = search(sampler, widths, target, halving(len(widths), min(samples, _SEARCH_SAMPLES)))
    size = samples // (2 * len(finalists)) + 1
    rehearsals = [
        trial
        for finalist in finalists
        for trial in _new_trials(finalist, finalist.leads, sampler, size, claim.error_rate)
    ]
    best = max(rehearsals, key=lambda trial: target.promise(trial.first.hits, trial.second.hits, size, 0.5))
    # The rehearsal chose the event, so its counts are not evidence.
    return extended([replace(best, first=Count(), second=Count())], sampler, samples)[0]


def _adaptive_trials(
    sampler: OutputSampler, widths: dict[InputPair, int], claim: PrivacyClaim
) -> Iterator[EventTrial]:
    """Every look, in turn. If none refutes the claim, the last is the one to report."""
    scale = min(1.0, _FULL_EFFORT_WIDTH / max(widths.values()))
    samples = math.ceil(_FINALIST_SAMPLES * scale)
    most = samples << _DOUBLINGS
    rounds = with_warm_up(halving(len(widths), int(_SEARCH_SAMPLES * scale)))
    share = claim.error_rate / (len(rounds) + most_leads(rounds) * (1 + _DOUBLINGS))

    for contenders in search(sampler, widths, _target(claim, most // 2, share), rounds):
        lead = contenders[0].leads[0]
        for size in (samples // 128 + 1, samples // 16 + 1, samples // 2 + 1):
            if lead.promise(_target(claim, size // 2 + 1, share)) > claim.factor:
                yield from _new_trials(contenders[0], [lead], sampler, size, share)
                break

    trials = []
    for finalist in contenders:
        trials += _new_trials(finalist, finalist.leads, sampler, samples, share)
        yield max(trials, key=lambda trial: trial.epsilon_lower(claim.delta))
    while True:
        # Equal bounds are mostly all 0, and then the commonest event says most.
        trials.sort(key=lambda trial: (trial.projected(most).epsilon_lower(claim.delta), trial.first.rate))
        best = trials[-1]
        if best.samples > samples and (best.samples == most or not best.projected(most).refutes(claim)):
            break
        [trials[-1]] = extended([best], sampler, best.samples)
        yield trials[-1]
    yield max(reversed(trials), key=lambda trial: trial.epsilon_lower(claim.delta))


def _target(claim: PrivacyClaim, samples: int, error_rate: float) -> PlannedTest:
    return PlannedTest.of(claim.factor, claim.delta, samples, error_rate)


def _new_trials(
    contender: Contender, leads: list[Lead], sampler: OutputSampler, samples: int, error_rate: float
) -> list[EventTrial]:
    trials = [untried(contender.pair, contender.width, lead, error_rate) for lead in leads]
    return extended(trials, sampler, samples)
