"""The audits' long sweeps: python -m benchmarks.audits [broken|correct|boundary|published|rare|stability]...

Times are CPU seconds. The exit status is 1 if a sweep misses its target.
"""

import sys
import time

import numpy as np

from boundcheck.audits.binomial import Count
from boundcheck.audits.privacy import audit_privacy
from boundcheck.audits.stability import audit_stability
from examples.mechanisms import CALIBRATIONS, EPSILON, STANDARD, laplace

SECONDS_TO_REFUTE = 30
SEEDS = 20
SNIPER_ERROR_RATE = 0.1
BOUNDARY_RUNS = 200
# More refutations than this in 200 runs have a chance under 1% when the true rate is 5%.
MOST_AT_BOUNDARY = 18
# Lower bounds on epsilon from DP-Sniper's published logs: its own, then StatDP's. Then our `samples`.
PUBLISHED = {
    "laplace": (0.097, 0.100, 20_000_000),
    "histogram": (0.098, 0.083, 20_000_000),
    "histogram_wrong_scale": (4.602, 9.717, 20_000_000),
    "noisy_max_index": (0.092, 0.092, 10_000_000),
    "noisy_max_value": (0.248, 0.199, 10_000_000),
    "noisy_max_value_exponential": (0.346, 0.196, 10_000_000),
    "sparse_vector_1": (0.086, 0.030, 10_000_000),
    "sparse_vector_3": (0.172, 0.023, 10_000_000),
    "sparse_vector_4": (0.169, 0.171, 10_000_000),
    "sparse_vector_5": (1.761, 14.314, 10_000_000),
    "sparse_vector_6": (0.272, 0.322, 10_000_000),
}


def timed(example, **options):
    started = time.process_time()
    result = audit_privacy(example.mechanism, example.neighbors, epsilon=example.epsilon, **options)
    return result, time.process_time() - started


def broken():
    met = True
    for example in STANDARD + CALIBRATIONS:
        if not example.private:
            result, seconds = timed(example)
            print(f"{result.id:36} {result.verdict} {seconds:5.1f} s  epsilon >= {result.epsilon_lower:.3f}")
            met &= result.verdict == "refuted" and seconds <= SECONDS_TO_REFUTE
    return met


def correct():
    met = True
    for example in STANDARD:
        if example.private:
            results, seconds = zip(*(timed(example, seed=seed) for seed in range(SEEDS)), strict=True)
            holding = sum(result.verdict == "holds" for result in results)
            largest = max(result.epsilon_lower for result in results)
            print(
                f"{results[0].id:36} holds on {holding} of {SEEDS} seeds, largest bound {largest:.4f}, "
                f"{np.mean(seconds):.1f} s each"
            )
            met &= all(result.verdict != "refuted" for result in results)
    return met


def boundary():
    """True claims with no slack. Without `samples`, the audits look repeatedly."""

    def coin(data, rng, size):
        return rng.random(size, dtype=np.float32) < (0.5 if data else 0.25)

    def mean(features, targets):
        return lambda points: np.full(len(points), targets.mean())

    labels = np.arange(2)
    audits = {
        "Laplace, samples=20000": lambda **options: audit_privacy(
            laplace, [([0], [1]), ([1], [2])], epsilon=EPSILON, samples=20_000, **options
        ),
        "a biased coin, adaptive": lambda **options: audit_privacy(
            coin, [(0, 1)], epsilon=np.log(2), **options
        ),
        "the mean of coin flips, adaptive": lambda **options: audit_stability(
            mean, labels, labels, n=1, epsilon=0.1, delta=0.5, **options
        ),
    }
    met = True
    for name, audit in audits.items():
        refuted = sum(audit(seed=seed, error_rate=0.05).verdict == "refuted" for seed in range(BOUNDARY_RUNS))
        print(f"{name:36} refuted in {refuted} of {BOUNDARY_RUNS} runs at an error rate of 0.05")
        met &= refuted <= MOST_AT_BOUNDARY
    return met


def published():
    """A comparison and no target: the hardware, the error rates and the pairs all differ."""
    for example in STANDARD:
        sniper, statdp, samples = PUBLISHED[example.mechanism.__name__]
        result, seconds = timed(example, samples=samples)
        likely, unlikely = (
            Count(hits, samples) for hits in (result.counterexample or result.tightest).case["hits"]
        )
        lenient = np.log(likely.lower(SNIPER_ERROR_RATE / 2) / unlikely.upper(SNIPER_ERROR_RATE / 2))
        print(
            f"{result.id:36} {result.epsilon_lower:7.4f} ({lenient:.4f} at {SNIPER_ERROR_RATE}) "
            f"in {seconds:4.1f} s from {samples:.0e} samples; "
            f"DP-Sniper {sniper}, StatDP {statdp}; {result.event}"
        )
    return True


def thresholded_key(count, rng, size):
    """Released when the count plus discrete Laplace noise reaches 14: delta is 1.65e-6 at epsilon = 1."""
    noise = rng.geometric(1 - 1 / np.e, size) - rng.geometric(1 - 1 / np.e, size)
    return (count + noise >= 14) & (count > 0)


def rare():
    met = True
    for delta, expected in ((6.1e-7, "refuted"), (1.66e-6, "holds"), (1e-9, "refuted")):
        started = time.process_time()
        result = audit_privacy(thresholded_key, [(0, 1)], epsilon=1, delta=delta)
        drawn = dict(result.explanation.facts)["outputs drawn, with the search's"]
        print(f"delta = {delta:g}: {result.verdict}, {drawn} outputs, {time.process_time() - started:.0f} s")
        met &= result.verdict == expected
    return met


def stability():
    from sklearn.datasets import load_breast_cancer, load_diabetes
    from sklearn.linear_model import Ridge
    from sklearn.tree import DecisionTreeRegressor

    met = True
    for name, data, epsilon, delta in (
        ("diabetes", load_diabetes(return_X_y=True, scaled=False), 20, 0.05),
        ("breast cancer", load_breast_cancer(return_X_y=True), 0.5, 0.005),
    ):
        for estimator, expected in ((Ridge(), "holds"), (DecisionTreeRegressor(), "refuted")):
            result = audit_stability(estimator, *data, n=100, epsilon=epsilon, delta=delta)
            print(f"{name}, {result.id}: {result.verdict}; {result.reason}")
            print(f"    {dict(result.explanation.facts)['against n']}")
            met &= result.verdict == expected
    return met


SWEEPS = {sweep.__name__: sweep for sweep in (broken, correct, boundary, published, rare, stability)}


def main(names):
    if unknown := set(names) - set(SWEEPS):
        sys.exit(f"No sweep is named {', '.join(sorted(unknown))}. Use any of: {', '.join(SWEEPS)}.")
    missed = []
    for name in names or SWEEPS:
        started = time.process_time()
        if not SWEEPS[name]():
            missed.append(name)
        print(f"{name}: {'MISSED' if name in missed else 'done'} in {time.process_time() - started:.0f} s\n")
    return int(bool(missed))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
