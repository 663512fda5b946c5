"""The privacy targets: python -m benchmarks.privacy [algorithm|estimates|mistakes]...

Times are CPU seconds. The exit status is 1 if a part misses its target.
"""

import math
import random
import statistics
import sys
import time
from fractions import Fraction

from boundcheck import check
from boundcheck.checks.calibration import TrainingRun, least_noise
from boundcheck.solvers.privacy import estimate
from tests.privacy.references import ALGORITHM_1, PAIRS, compose, ends, laplace, noisy_sgd, subsampled

SECONDS_FOR_A_BRACKET, WIDEST_BRACKET = 5, 1.2
SECONDS_TO_REFUTE, SEEDS = 10, 10
ESTIMATES, LARGEST_ERROR = 150, 0.05
MISTAKES = (
    "dp-large-epsilon",
    "dp-replace-as-add-remove",
    "dp-fixed-size-as-poisson",
    "dp-shuffle-as-poisson",
    "dp-noise-divided-twice",
    "dp-variance-as-std",
)


def timed(function, *arguments, **options):
    started = time.process_time()
    return function(*arguments, **options), time.process_time() - started


def algorithm():
    """Algorithm 1 with the paper's noise: the bracket at each level, and the least noise."""
    met = True
    for n, steps, claimed, delta, noise, (true_low, true_high), _ in ALGORITHM_1:
        run = noisy_sgd(noise, 1, n, 1, steps, "fixed_size", "replace")
        print(f"n = {n}, T = {steps}, eps = {claimed}, delta = {delta}, sigma / G = {noise}")
        for level in range(3):
            (low, high), seconds = timed(ends, "dp_epsilon", run, delta, level)
            print(f"  level {level}: {float(low):.5g} to {float(high):.5g} in {seconds:.2f} s")
            met &= low <= true_high and true_low <= high < WIDEST_BRACKET * low
            met &= seconds < SECONDS_FOR_A_BRACKET
        numbers = {"noise_std": noise, "clip": 1, "n": n, "batch": 1, "steps": steps}
        phase = {key: Fraction(value) for key, value in numbers.items()}
        training = TrainingRun((phase,), "fixed_size", "replace", Fraction(delta))
        print(
            "  least sigma / G: {:g} to {:g}".format(
                *least_noise(training.with_first_noise, Fraction(claimed))
            )
        )
    return met


def estimates():
    """How far the search's floats lie from the level-1 bracket for epsilon, on random compositions."""
    source = random.Random(0)

    def between(low, high):
        return math.exp(source.uniform(math.log(low), math.log(high)))

    errors, times = [], []
    for _ in range(ESTIMATES):
        noise, n, steps = between(0.3, 30), round(between(2, 1e6)), round(between(2, 1e6))
        runs = [
            noisy_sgd(noise, 1, n, 1, n * min(steps, 100) if sampling == "shuffle" else steps, sampling, word)
            for sampling, word in PAIRS
        ]
        mechanism = source.choice(
            [*runs, compose(laplace(noise, 1), steps), compose(subsampled(1 / n, noise, 1), steps)]
        )
        delta = between(1e-30, 1e-2)
        guess, seconds = timed(estimate, "dp_epsilon", mechanism, delta)
        pairs = zip(guess[:2], map(float, ends("dp_epsilon", mechanism, delta, 1)), strict=True)
        errors.append(max(abs(rough - end) / max(rough, end, 1e-300) for rough, end in pairs))
        times.append(seconds)
    print(f"{ESTIMATES} estimates: median {1e3 * statistics.median(times):.2f} ms each")
    print(f"  relative error: median {statistics.median(errors):.2%}, largest {max(errors):.2%}")
    return max(errors) < LARGEST_ERROR


def mistakes():
    """Each mistake and its corrected twin, searched from nothing."""
    met = True
    for mistake in MISTAKES:
        for claim in (mistake, f"{mistake}-corrected"):
            runs = [timed(check, claim, seed=seed, examples=False) for seed in range(SEEDS)]
            expected, slowest = sum(result.as_expected for result, _ in runs), max(run[1] for run in runs)
            print(f"{claim}: {runs[0][0].expect} on {expected} of {SEEDS} seeds, slowest {slowest:.1f} s")
            met &= expected == SEEDS and slowest < SECONDS_TO_REFUTE
    return met


if __name__ == "__main__":
    parts = {part.__name__: part for part in (algorithm, estimates, mistakes)}
    outcomes = [parts[name]() for name in sys.argv[1:] or parts]
    sys.exit(not all(outcomes))
