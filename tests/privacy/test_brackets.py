import dataclasses
import itertools
import math
import re
from fractions import Fraction

import numpy as np
import pytest
from flint import arb, ctx, fmpq
from scipy import integrate, stats

from boundcheck.checks.explain.mechanisms import explain_bracket
from boundcheck.errors import InputError
from boundcheck.kernel import reals
from boundcheck.kernel.privacy import MEASURES
from boundcheck.solvers.privacy import estimate
from tests.privacy.references import (
    ALGORITHM_1,
    PAIRS,
    approx_dp,
    compose,
    discrete_gaussian,
    discrete_laplace,
    enclosure,
    ends,
    finite,
    gaussian,
    gaussian_delta,
    laplace,
    noisy_sgd,
    poisson,
    precise,
    subsampled,
)

ARGUMENTS = {"dp_epsilon": 1e-5, "dp_delta": 0.5, "renyi": 2.5, "tradeoff": 0.05, "zcdp": 0}
EVERY_KIND = [
    gaussian(2, 1),
    laplace(1, 1),
    subsampled(0.1, 1, 1),
    compose(compose(laplace(4, 1), 3), 5),
    compose(subsampled(0.1, 1.5, 1), 20),
    *(noisy_sgd(1.5, 1, 40, 4, 30, *pair) for pair in PAIRS),
    noisy_sgd(1.5, 1, 42, 4, 27, "shuffle", "replace"),
    poisson(2, 0.05, steps=20, group=3),
    compose((poisson(1, 0.01, steps=300), gaussian(5, 1), laplace(4, 1))),
    compose(finite((0.5, 0.25, 0.25), (0.75, 0.125, 0.125)), 12),
    compose((discrete_gaussian(3, 2), discrete_laplace(4, 3))),
]


@pytest.mark.parametrize(("n", "steps", "claimed", "delta", "noise", "true", "least"), ALGORITHM_1)
def test_algorithm_1_matches_the_reference(n, steps, claimed, delta, noise, true, least):
    low, high = ends("dp_epsilon", noisy_sgd(noise, 1, n, 1, steps, "fixed_size", "replace"), delta)
    assert (float(low), float(high)) == pytest.approx(true, rel=0.003)
    assert high < 1.2 * low


@pytest.mark.parametrize(
    ("mechanism", "delta", "expected"),
    [
        (gaussian(2, 2), 1e-5, 4.377),
        (gaussian(0.25, 1), 1e-5, 24.38),
        (noisy_sgd(0.8, 1, 1000, 1, 10**4, "poisson", "add_remove"), 1e-6, 0.947),
        (noisy_sgd(0.5, 1, 10**4, 1, 10**4, "poisson", "zero_out"), 1e-6, 1.953),
        (noisy_sgd(0.5, 1, 10**4, 1, 10**4, "shuffle", "zero_out"), 1e-6, 10.996),
    ],
)
def test_both_ends_meet_known_values(mechanism, delta, expected):
    for end in ends("dp_epsilon", mechanism, delta, level=1):
        assert float(end) == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("measure", MEASURES)
@pytest.mark.parametrize("mechanism", EVERY_KIND, ids=repr)
def test_the_estimate_and_the_bracket_agree(measure, mechanism):
    low, high = ends(measure, mechanism, ARGUMENTS[measure])
    guess = estimate(measure, mechanism, ARGUMENTS[measure], scores=True)
    assert 0 < low <= high
    assert guess[:2] == pytest.approx((float(low), float(high)), rel=0.04)


@pytest.mark.parametrize("guess", [math.nan, -1.0, 0.0, 1e-300, 1.0, 1e9, math.inf])
@pytest.mark.parametrize(("measure", "argument"), [("dp_delta", 3), ("dp_epsilon", 1e-200)])
def test_a_wrong_guess_still_gives_a_bracket(measure, argument, guess):
    # Two steps that sample all but 2^-50 of the time are within 1e-12 of one Gaussian release.
    run = noisy_sgd(1, 1, 1, 1 - 2.0**-50, 2, "poisson", "add_remove")
    true, _ = ends(measure, compose(gaussian(1, 1), 2), argument)
    low, high = ends(measure, run, argument, guesser=lambda *_: (guess, guess))
    assert low <= true <= high * (1 + 1e-12)


def test_a_finer_level_narrows_the_bracket():
    run = noisy_sgd(1, 1, 100, 1, 50, "poisson", "add_remove")
    (low, high), (finer_low, finer_high) = (ends("dp_epsilon", run, 1e-5, level) for level in (0, 1))
    assert low < finer_low < finer_high < high
    assert finer_high - finer_low < (high - low) / 8


@pytest.mark.parametrize("measure", ["dp_epsilon", "dp_delta", "renyi"])
@pytest.mark.parametrize(
    "mechanism", [gaussian(3, 1), laplace(1, 1), compose(gaussian(1e-7, 1), 7)], ids=repr
)
def test_closed_forms_tighten_with_the_precision(measure, mechanism):
    with ctx.workprec(2048):
        low, high = reals.ends(enclosure(measure, mechanism, ARGUMENTS[measure], level=2).value)
        assert 0 <= high - low < high * arb(10) ** -500


@pytest.mark.parametrize("epsilon", [0, 0.1, 2, 8])
def test_two_laplace_releases_match_an_integral(epsilon):
    def after(loss):
        rest = epsilon - loss
        return -math.expm1(rest) if rest < -5 else max(0, -math.expm1((rest - 5) / 2))

    inside, _ = integrate.quad(
        lambda x: math.exp(x - 5) / 2 * after(2 * x - 5), 0, 5, points=[min(epsilon / 2, 5)]
    )
    expected = after(5) / 2 + math.exp(-5) / 2 * after(-5) + inside
    low, high = ends("dp_delta", compose(laplace(1, 5), 2), epsilon)
    assert expected * 0.999 < low <= expected <= high < expected * 1.001


@pytest.mark.parametrize(("rate", "shift", "epsilon"), [(0.25, 1, 0.5), (0.01, 3, 4), (0.5, 0.5, 6)])
def test_two_poisson_steps_match_an_integral(rate, shift, epsilon):
    x = np.linspace(-12, 25, 200_001)
    density = (1 - rate) * stats.norm.pdf(x) + rate * stats.norm.pdf(x - shift)
    factor = math.exp(epsilon) * stats.norm.pdf(x) / density
    threshold = np.log(np.maximum((factor - 1 + rate) / rate, 1e-300)) / shift + shift / 2
    second_step = rate * stats.norm.sf(threshold - shift) - (factor - 1 + rate) * stats.norm.sf(threshold)
    expected = np.trapezoid(density * second_step, x)
    run = noisy_sgd(1, shift, 100, 100 * rate, 2, "poisson", "add_remove")
    low, high = ends("dp_delta", run, epsilon)
    assert expected * 0.95 < low <= expected <= high < expected * 1.05


@pytest.mark.parametrize(("times", "delta"), [(3, 1e-3), (1000, 1e-30), (10**9 + 7, 1e-9)])
def test_convolution_reproduces_the_gaussian_when_nearly_everything_is_sampled(times, delta):
    noise = math.sqrt(times)
    low, _ = ends("dp_epsilon", compose(subsampled(1 - 2.0**-50, noise, 1), times), delta)
    shift = precise.sqrt(times) / noise
    assert gaussian_delta(shift, low * 1.005) < delta < gaussian_delta(shift, low)


@pytest.mark.parametrize("order", [2, 5, 40])
def test_poisson_renyi_is_the_binomial_sum(order):
    rate = precise.mpf(1) / 100
    moment = sum(
        math.comb(order, k) * (1 - rate) ** (order - k) * rate**k * precise.exp(precise.mpf(k * (k - 1)) / 8)
        for k in range(order + 1)
    )
    low, high = ends("renyi", noisy_sgd(2, 1, 100, 1, 7, "poisson", "add_remove"), order)
    assert low <= 7 * precise.log(moment) / (order - 1) <= high < low * (1 + 1e-12)


def test_renyi_of_a_subsample_uses_means_that_are_not_collinear():
    rate, squared = 1e-6, 1 / 0.67
    triangle = 2 * rate**2 * (math.exp(squared) - math.exp(squared / 2))
    low, high = ends("renyi", subsampled(rate, math.sqrt(0.67), 1), 2)
    assert 0.99 * triangle < low < triangle < high


def test_the_event_of_a_shuffle_has_the_stated_probabilities():
    run = noisy_sgd(0.5, 1, 12, 3, 4, "shuffle", "zero_out")
    facts = dict(explain_bracket(enclosure("dp_epsilon", run, 0.1)).facts)
    threshold = float(re.fullmatch(r"the epoch's largest output exceeds (\S+)", facts["Event"])[1])
    random = np.random.default_rng(0)
    for target, label in ((1, "Pr[event on S]"), (0, "Pr[event on S']")):
        gradients = random.permuted(np.tile([target] + [-1] * 11, (100_000, 1)), axis=1)
        outputs = gradients.reshape(-1, 4, 3).sum(axis=2) + 0.5 * random.standard_normal((100_000, 4))
        assert np.mean(outputs.max(axis=1) > threshold) == pytest.approx(
            float(facts[label].split()[-1]), rel=0.05
        )


@pytest.mark.parametrize("mechanism", EVERY_KIND, ids=repr)
def test_the_two_probabilities_give_the_low_end(mechanism):
    facts = dict(explain_bracket(enclosure("dp_epsilon", mechanism, 1e-5)).facts)
    first, second = (float(line.split()[-1]) for label, line in facts.items() if label.startswith("Pr"))
    assert facts["Dataset S"] != facts["Dataset S'"]
    assert math.log((first - 1e-5) / second) == pytest.approx(float(ends("dp_epsilon", mechanism, 1e-5)[0]))


@pytest.mark.parametrize("measure", MEASURES)
def test_wide_parameters_give_the_hull_of_their_values(measure):
    small, large = (ARGUMENTS[measure] * factor for factor in (1, 2))
    noise, argument = reals.Interval(arb(1), arb(2)), reals.Interval(arb(small), arb(large))
    low, high = ends(measure, gaussian(noise, reals.Interval(arb(1), arb(3))), argument)
    corners = [
        float(ends(measure, gaussian(noise, sensitivity), at)[0])
        for noise, sensitivity, at in itertools.product((1, 2), (1, 3), (small, large))
    ]
    assert (float(low), float(high)) == pytest.approx((min(corners), max(corners)))


@pytest.mark.parametrize(
    ("measure", "mechanism", "argument", "expected"),
    [
        ("dp_epsilon", gaussian(1, 0), 0, 0),
        ("dp_epsilon", gaussian(1, 1), 0, math.inf),
        ("dp_epsilon", gaussian(1, 1), 1, 0),
        ("dp_epsilon", gaussian(100, 1), 0.5, 0),
        ("dp_epsilon", subsampled(0, 1, 1), 0, 0),
        ("dp_epsilon", subsampled(0.01, 0.01, 1), 0.01, 0),
        ("dp_epsilon", compose(laplace(2, 1), 6), 0, 3),
        ("dp_epsilon", compose(gaussian(1, 1), 0), 0, 0),
        ("dp_delta", laplace(fmpq(3), fmpq(1)), Fraction(1, 3), 0),
        ("dp_delta", compose(laplace(2, 1), 6), 3, 0),
        ("dp_delta", gaussian(1, 1), math.inf, 0),
        ("renyi", compose(gaussian(2, 1), 4), 3, 1.5),
        ("renyi", laplace(2, 1), math.inf, 0.5),
    ],
)
def test_edge_values_are_exact(measure, mechanism, argument, expected):
    exact = reals.INFINITY if argument == math.inf else argument
    assert ends(measure, mechanism, exact) == (expected, expected)
    assert estimate(measure, mechanism, float(argument))[:2] == (expected, expected)


@pytest.mark.parametrize(
    ("measure", "mechanism", "argument", "reason"),
    [
        ("dp_epsilon", gaussian(0, 1), 0.1, "noise_std is not positive"),
        ("dp_epsilon", laplace(1, -1), 0.1, "sensitivity is negative"),
        ("dp_epsilon", gaussian(math.nan, 1), 0.1, "not finite"),
        ("dp_epsilon", gaussian(1, 1), 1.5, "delta"),
        ("dp_delta", gaussian(1, 1), -1, "epsilon"),
        ("renyi", gaussian(1, 1), 1, "order"),
        ("renyi", subsampled(1.5, 1, 1), 2, "rate is above 1"),
        ("renyi", compose(gaussian(1, 1), 2.5), 2, "times is not a whole number"),
        ("renyi", noisy_sgd(1, 1, 4, 5, 1, "poisson", "zero_out"), 2, "batch is above n"),
        ("renyi", noisy_sgd(1, 1, 4, 1.5, 1, "fixed_size", "replace"), 2, "batch is not a whole number"),
        ("renyi", poisson(1, 0, epochs=1), 2, "rate is not positive"),
        ("renyi", poisson(1, 0.5, steps=1, group=1.5), 2, "group is not a whole number"),
        ("renyi", finite((0.5, 0.6), (0.5, 0.5)), 2, "p does not add up to 1"),
        ("renyi", finite((0.5, 0.5), (1.5, -0.5)), 2, "q has a negative entry"),
        ("renyi", finite((0.5, 0.5), (1,)), 2, "differ in length"),
        ("renyi", approx_dp(1, 2), 2, "delta is above 1"),
        ("renyi", discrete_gaussian(1, 0.5), 2, "sensitivity is not a whole number"),
        ("tradeoff", gaussian(1, 1), 1.5, "alpha"),
    ],
)
def test_invalid_parameters_have_no_value(measure, mechanism, argument, reason):
    value = enclosure(measure, mechanism, argument).value
    assert value.kind == "undefined"
    assert reason in value.reason
    assert math.isnan(estimate(measure, mechanism, argument).low)


def test_a_count_that_may_be_whole_is_unknown():
    assert (
        enclosure("renyi", compose(gaussian(1, 1), reals.Interval(arb(1.5), arb(2.5))), 2).value
        == reals.UNKNOWN
    )


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("noise", [1e-200, 1e-7, 1e12, 1e200])
@pytest.mark.parametrize("measure", MEASURES)
def test_extreme_noise_still_gives_a_bracket(measure, noise):
    for mechanism in (
        gaussian(noise, 1),
        compose(laplace(noise, 1), 3),
        compose(subsampled(0.5, noise, 1), 2),
    ):
        low, high = ends(measure, mechanism, ARGUMENTS[measure])
        guess = estimate(measure, mechanism, ARGUMENTS[measure])
        assert 0 <= low <= high
        assert 0 <= guess.low <= guess.high


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ({"sampling": "poison", "adjacency": "replace"}, "Did you mean `poisson`"),
        ({"sampling": "shuffle", "adjacency": "add_remove"}, "Use `zero_out`"),
        ({"sampling": "poisson"}, "`adjacency` has no default"),
    ],
)
def test_unsupported_words_are_refused_with_a_remedy(words, message):
    with pytest.raises(InputError, match=message):
        noisy_sgd.check_arguments(words)


def test_the_released_arguments_keep_their_places():
    released = ["noise_std", "clip", "n", "batch", "steps", "sampling", "adjacency"]
    assert [field.name for field in dataclasses.fields(noisy_sgd)][:7] == released
