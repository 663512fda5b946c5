"""The privacy targets: python -m benchmarks.privacy [PART]..., where a part is a function below.

Times are CPU seconds. The exit status is 1 if a part misses its target.
"""

import math
import random
import statistics
import sys
import time
from fractions import Fraction
from pathlib import Path

from boundcheck import check
from boundcheck.checks.calibration import TrainingRun, least_noise
from boundcheck.kernel.privacy import composition, epochs, pairs
from boundcheck.solvers.privacy import estimate
from tests.privacy.references import (
    ALGORITHM_1,
    KNOWN,
    PAIRS,
    compose,
    ends,
    laplace,
    noisy_sgd,
    poisson,
    shuffled_mnist,
    subsampled,
)

SECONDS_FOR_A_BRACKET, WIDEST_BRACKET = 5, 1.2
SECONDS_FOR_A_KNOWN_VALUE, SECONDS_FOR_A_SCHEDULE, WIDEST_KNOWN_VALUE = 3, 10, 1.01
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


def afresh(*arguments):
    """The two ends as floats, and the time that they take when nothing is remembered."""
    for cached in (composition._merged, composition._spread, pairs._mixture_cells, epochs._scored_cells):
        cached.cache_clear()
    (low, high), seconds = timed(ends, *arguments)
    return float(low), float(high), seconds


def known():
    """Each reference value, and a schedule of 100 phases, at the level that a verdict tries first."""
    met = True
    for name, (measure, mechanism, argument, digits) in KNOWN.items():
        low, high, seconds = afresh(measure, mechanism, argument)
        print(f"{name}: {digits} in {low:.8g} to {high:.8g}, width {high / low - 1:.3%}, {seconds:.2f} s")
        met &= high <= WIDEST_KNOWN_VALUE * low and seconds < SECONDS_FOR_A_KNOWN_VALUE
    schedule = compose(tuple(poisson(2 - phase / 100, 256 / 60000, steps=140) for phase in range(100)))
    low, high, seconds = afresh("dp_epsilon", schedule, 1e-5)
    print(f"100 phases: {low:.6g} to {high:.6g}, width {high / low - 1:.3%}, {seconds:.2f} s")
    return met and high <= WIDEST_KNOWN_VALUE * low and seconds < SECONDS_FOR_A_SCHEDULE


def accountant():
    """Both ends as the command finds them, beside the one end of dp-accounting's PLD accountant."""
    import dp_accounting as accounting

    def steps(multiplier, rate, count):
        step = accounting.PoissonSampledDpEvent(rate, accounting.GaussianDpEvent(multiplier))
        return accounting.SelfComposedDpEvent(step, count)

    def theirs(event, relation):
        return accounting.pld.PLDAccountant(relation).compose(event).get_epsilon(1e-5)

    rate, relations, met = 256 / 60000, accounting.NeighboringRelation, True
    first, second = steps(1.5, rate, 7000), steps(1, 4 * rate, 1500)
    pair = accounting.dp_event.MixtureOfGaussiansDpEvent(
        1.1, [0, 1, 2], [(1 - rate) ** 2, 2 * rate * (1 - rate), rate**2]
    )
    for name, event in {
        "MNIST": steps(1.1, rate, 14063),
        "its first phase": first,
        "its second phase": second,
        "resumed": accounting.ComposedDpEvent([first, second]),
        "replace-one": steps(1.1, rate, 14063),
        "group of 2": accounting.SelfComposedDpEvent(pair, 14063),
    }.items():
        *question, digits = KNOWN[name]
        relation = relations.REPLACE_ONE if name == "replace-one" else relations.ADD_OR_REMOVE_ONE
        # The least of a few times, except where the accountant needs many seconds.
        tries = range(1 if name == "group of 2" else 3)
        low, high, ours = min(afresh(*question, 1) for _ in tries)
        upper, seconds = min(timed(theirs, event, relation) for _ in tries)
        gaps = [f"{value - float(digits):+.1e}" for value in (low, high, upper)]
        print(f"{name}: {gaps[0]} to {gaps[1]} in {ours:.2f} s; the accountant {gaps[2]} in {seconds:.2f} s")
        met &= ours <= seconds and low <= upper
    return met


def shuffles():
    """60 shuffled epochs of MNIST. There is no target."""
    for adjacency in ("zero_out", "replace"):
        for multiplier in (0.6, 1.1, 2, 4):
            low, high, seconds = afresh("dp_epsilon", shuffled_mnist(adjacency, multiplier), 1e-5, 1)
            print(f"{adjacency}, multiplier {multiplier}: {low:.5g} to {high:.5g} in {seconds:.2f} s")
    return True


def cases():
    """The claims of the tests about each mechanism, searched from nothing."""
    met = True
    for path in sorted((Path(__file__).parents[1] / "tests" / "data" / "privacy").iterdir()):
        runs = [timed(check, path, seed=seed, examples=False) for seed in range(3)]
        expected, slowest = sum(result.as_expected for result, _ in runs), max(run[1] for run in runs)
        print(f"{path.name}: {runs[0][0].expect} on {expected} of 3 seeds, slowest {slowest:.1f} s")
        met &= expected == len(runs)
    return met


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
        guess, seconds = timed(estimate, "dp_epsilon", mechanism, delta, scores=True)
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
    parts = {
        part.__name__: part for part in (known, accountant, shuffles, cases, algorithm, estimates, mistakes)
    }
    outcomes = [parts[name]() for name in sys.argv[1:] or parts]
    sys.exit(not all(outcomes))
