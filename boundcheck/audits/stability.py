"""Testing how far a learner's predictions move when one training example is replaced."""

import math
import time
import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from boundcheck.audits import arguments, replacements
from boundcheck.audits.binomial import DOUBT, POWER, Count, detectable, most_hits_within, round_up
from boundcheck.audits.learners import Learner, global_generators_restored
from boundcheck.audits.stability_result import StabilityFinding, Survey, stability_result
from boundcheck.results import Result, Verdict

_FIRST_LOOK = 100
_USUAL_TRIALS = 1600
_MOST_TRIALS = 25600
_HITS_AT_BOUNDARY = 25
"""A small delta gets the trials in which a claim that is just true expects this many large changes."""
_MEASURING_TRIALS = 500
_MEASURED_DELTA = 0.1
_EXPLORING_TRIALS = 100
_TREND_FACTORS = (0.5, 2, 4)
_MOST_WARNINGS = 3

Changes = Callable[[int], list[float]]
"""Gives so many new, independent changes."""


def audit_stability(
    estimator: Any,
    features: Any,
    targets: Any,
    *,
    n: int,
    epsilon: float | None = None,
    delta: float | None = None,
    method: str = "predict",
    seed: int = 0,
    samples: int | None = None,
    error_rate: float = 1e-6,
) -> Result:
    """Test the claim Pr(change > epsilon) <= delta, with the given rows as the population.

    A trial fits to n rows drawn at random, replaces one of them, fits again with the same seed, and takes
    the change in the prediction at a fresh row. `estimator` is a scikit-learn estimator or pipeline, or a
    function `fit(features, targets)` that returns a predictor; it gets the seed if it has a parameter
    `rng`, `seed` or `random_state`. Whichever of `epsilon` and `delta` is left out is measured, and then
    no claim is tested. `samples` fixes the number of trials.
    """
    started = time.perf_counter()
    n = arguments.whole_number("n", n, 1, most=10**6)
    epsilon = None if epsilon is None else arguments.nonnegative("epsilon", epsilon)
    delta = None if delta is None else arguments.nonnegative("delta", delta, below=1)
    seed = arguments.whole_number("seed", seed, 0)
    samples = None if samples is None else arguments.whole_number("samples", samples, 1)
    error_rate = arguments.valid_error_rate(error_rate)
    learner = Learner(estimator, features, targets, method)
    testing, exploring = np.random.default_rng(seed).spawn(2)
    draw = partial(replacements.fresh_changes, learner, n, testing)

    # The same warning from thousands of fits is worth one line.
    with global_generators_restored(), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        if epsilon is not None and delta is not None:
            finding = _test(draw, epsilon, delta, samples, error_rate)
        elif epsilon is not None:
            finding = _measure_delta(draw(samples or _MEASURING_TRIALS), epsilon, error_rate)
        else:
            finding = _measure_epsilon(draw, delta, samples, error_rate)
        fits = replace(learner.fits)
        if fits.refused == fits.total:
            conclusion = f"But every training set had one class, and {learner.name} fitted none. Raise n."
            finding = replace(finding, verdict="inconclusive", conclusion=conclusion)
        survey = _survey(learner, n, exploring, min(_EXPLORING_TRIALS, max(2, (samples or 10**6) // 4)))
    messages = dict.fromkeys(f"{learner.name} warned: {str(item.message).strip()}" for item in caught)
    survey = replace(survey, warnings=(*survey.warnings, *list(messages)[:_MOST_WARNINGS]))
    result = stability_result(learner, n, finding, fits, survey, error_rate)
    return replace(result, seed=seed, seconds=time.perf_counter() - started)


def _test(
    draw: Changes, epsilon: float, delta: float, samples: int | None, error_rate: float
) -> StabilityFinding:
    looks = [samples] if samples else _looks(delta)
    # Every look has a lower and an upper bound, and all of them hold together.
    each = error_rate / (2 * len(looks))
    changes: list[float] = []
    for trials in looks:
        changes += draw(trials - len(changes))
        count = _exceeding(changes, epsilon)
        if count.lower(each) > delta or count.upper(each) <= delta:
            break
    verdict, conclusion = _conclusion(count, delta, each)
    return StabilityFinding(
        verdict, conclusion, epsilon, delta, tuple(changes), count, count.lower(each), count.upper(each)
    )


def _looks(delta: float) -> list[int]:
    wanted = min(max(_USUAL_TRIALS, _HITS_AT_BOUNDARY / delta if delta else 0), _MOST_TRIALS)
    return [_FIRST_LOOK << doublings for doublings in range(math.ceil(math.log2(wanted / _FIRST_LOOK)) + 1)]


def _conclusion(count: Count, delta: float, each: float) -> tuple[Verdict, str]:
    if count.lower(each) > delta:
        return "refuted", f"That is above the claimed {delta:g}."
    least = detectable(delta, count.trials, each)
    power = (
        ""
        if least is None
        else (
            f" A true probability of {round_up(least, 3):g} or more would have been refuted by these trials "
            f"with probability {POWER:g}."
        )
    )
    if count.upper(each) <= delta:
        return "holds", f"That is within the claimed {delta:g}.{power}"
    if least is None:
        return "inconclusive", f"So few trials cannot refute the claimed {delta:g}. Raise `samples`."
    if count.lower(DOUBT) > delta:
        return "inconclusive", f"That speaks against the claimed {delta:g}, but too weakly. Raise `samples`."
    return "holds", f"The claimed {delta:g} is neither refuted nor confirmed.{power}"


def _measure_delta(changes: list[float], epsilon: float, error_rate: float) -> StabilityFinding:
    count = _exceeding(changes, epsilon)
    low, high = count.lower(error_rate / 2), count.upper(error_rate / 2)
    return StabilityFinding(
        "holds", "", epsilon, round_up(high, 3), tuple(changes), count, low, high, measured=True
    )


def _measure_epsilon(
    draw: Changes, delta: float | None, samples: int | None, error_rate: float
) -> StabilityFinding:
    """An order statistic is a tolerance limit: its rank is fixed before any change is seen."""
    level = _MEASURED_DELTA if delta is None else delta
    enough = math.ceil(-2 * math.log(error_rate) / level) if level else 0
    changes = draw(samples or min(max(_MEASURING_TRIALS, enough), _MOST_TRIALS))
    rank = most_hits_within(level, len(changes), error_rate)
    epsilon = round_up(sorted(changes, reverse=True)[rank or 0], 3)
    high = Count(rank or 0, len(changes)).upper(error_rate)
    count = _exceeding(changes, epsilon)
    finding = StabilityFinding("holds", "", epsilon, level, tuple(changes), count, 0.0, high, measured=True)
    if rank is not None:
        return finding
    if delta is None:
        return replace(finding, delta=round_up(high, 3))
    remedy = "Raise `samples`" if delta else "No number of trials can: give a positive delta, or an epsilon"
    return replace(finding, verdict="inconclusive", conclusion=f"That does not reach {delta:g}. {remedy}.")


def _exceeding(changes: list[float], epsilon: float) -> Count:
    return Count(sum(change > epsilon for change in changes), len(changes))


def _survey(learner: Learner, n: int, rng: np.random.Generator, trials: int) -> Survey:
    """What describes the learner beside the test. It has its own samples, and no say in the verdict."""
    level, worst = replacements.explore(learner, n, rng, trials)
    worst = replacements.worsened(learner, worst, rng, steps=trials)
    sizes = sorted({math.ceil(n * factor) for factor in _TREND_FACTORS} - {n})
    levels, problems = replacements.other_levels(learner, sizes, rng, trials)
    if not replacements.is_repeatable(learner, worst):
        problems.append(
            f"{learner.name} gives other predictions for the same rows and seed, so the change includes "
            "its own randomness. Give it a parameter `rng`, `seed` or `random_state`, and use it."
        )
    return Survey(tuple(sorted([level, *levels], key=lambda item: item.n)), worst, tuple(problems))
