"""Unlike steps, groups, finite and whole-number mechanisms, against sums and integrals made here."""

import math
from fractions import Fraction
from functools import cache

import numpy as np
import pytest
from flint import arb, fmpq
from scipy import stats
from scipy.special import logsumexp

from boundcheck.checks.explain.mechanisms import explain_bracket
from boundcheck.errors import TooLargeError
from boundcheck.kernel import reals
from boundcheck.kernel.privacy import MECHANISMS, OutputLaw
from boundcheck.solvers.privacy import estimate
from tests.privacy.references import (
    KNOWN,
    SHUFFLED_AT_MOST,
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
    randomized_response,
    shuffled_mnist,
)

ROUNDING = 1e-11


def assert_brackets(expected, measure, mechanism, argument, width, level=0):
    low, high = map(float, ends(measure, mechanism, argument, level))
    assert low <= expected * (1 + ROUNDING)
    assert expected * (1 - ROUNDING) <= high
    assert high - low <= width * expected


def delta_of(p, q, epsilon):
    return np.maximum(p - math.exp(epsilon) * q, 0).sum()


def type_two_error(p, q, size):
    order = np.argsort(np.arctan2(q, p))
    return 1 - np.interp(size, np.append(0, np.cumsum(q[order])), np.append(0, np.cumsum(p[order])))


def assert_matches_the_laws(mechanism, p, q, width):
    """Every measure, where the two orders of (p, q) are all that can happen."""
    orders = (p, q), (q, p)
    for epsilon in (0.05, 0.4):
        delta = max(delta_of(*order, epsilon) for order in orders)
        assert_brackets(delta, "dp_delta", mechanism, epsilon, width, level=1)
        low, high = ends("dp_epsilon", mechanism, float(delta), level=1)
        assert epsilon - width - 1e-7 < low < epsilon + 1e-7
        assert epsilon - 1e-7 < high < epsilon + width + 1e-7
    for size in (0.01, 0.3, 0.8):
        error = min(type_two_error(*order, size) for order in orders)
        low, high = ends("tradeoff", mechanism, size, level=1)
        assert error - width < low < error + 1e-7
        assert error - 1e-7 < high < error + width


@pytest.mark.parametrize("name", KNOWN)
def test_a_known_value_lies_in_a_bracket_one_percent_wide(name):
    measure, mechanism, argument, digits = KNOWN[name]
    low, high = ends(measure, mechanism, argument)
    rounding = 10.0 ** -len(digits.split(".")[1]) / 2
    assert low - rounding <= float(digits) <= high + rounding
    assert high <= 1.01 * low
    assert estimate(measure, mechanism, argument)[:2] == pytest.approx((float(low), float(high)), rel=0.03)


@pytest.mark.parametrize("adjacency", SHUFFLED_AT_MOST)
def test_shuffled_epochs_cost_at_most_one_gaussian_each(adjacency):
    low, high = ends("dp_epsilon", shuffled_mnist(adjacency), 1e-5)
    assert 11.4 < low < high == pytest.approx(SHUFFLED_AT_MOST[adjacency], abs=1e-6)


@pytest.mark.parametrize("adjacency", ["zero_out", "replace"])
@pytest.mark.parametrize(("n", "batch", "chances"), [(3, 1, (1 / 3, 1 / 3)), (3, 2, (2 / 3, 1 / 3))])
def test_two_batches_of_a_shuffle_match_their_joint_density(adjacency, n, batch, chances):
    axis = np.linspace(-8, 12, 801)

    def law(shift):
        plain, moved = (stats.norm.pdf(axis - mean) * (axis[1] - axis[0]) for mean in (0, shift))
        absent = (1 - sum(chances)) * np.outer(plain, plain)
        return absent + chances[0] * np.outer(moved, plain) + chances[1] * np.outer(plain, moved)

    attained = delta_of(law(2), law(1 if adjacency == "zero_out" else 0), 1)
    low, high = ends("dp_delta", noisy_sgd(1, 1, n, batch, 2, "shuffle", adjacency), 1)
    # With a short last batch, a statistic that treats the batches alike loses a little.
    assert (0.97 if n % batch else 0.99) * attained < low <= attained * 1.0001 <= high


@pytest.mark.parametrize(("adjacency", "group"), [("replace", 1), ("add_remove", 1), ("add_remove", 3)])
def test_one_poisson_step_matches_its_densities(adjacency, group):
    x, spacing = np.linspace(-16, 16, 160_001, retstep=True)
    p = sum(stats.binom.pmf(k, group, 0.3) * stats.norm.pdf(x - k / 1.25) for k in range(group + 1)) * spacing
    q = (p[::-1] if adjacency == "replace" else stats.norm.pdf(x) * spacing).copy()
    run = poisson(1.25, 0.3, adjacency, steps=1, group=group if group > 1 else None)
    for epsilon in (0.05, 0.4):
        delta = max(delta_of(p, q, epsilon), delta_of(q, p, epsilon))
        assert list(map(float, ends("dp_delta", run, epsilon, level=1))) == pytest.approx(
            [delta] * 2, rel=1e-6
        )
    for size in (0.01, 0.3, 0.8):
        error = min(type_two_error(p, q, size), type_two_error(q, p, size))
        assert list(map(float, ends("tradeoff", run, size))) == pytest.approx([error] * 2, rel=1e-6)
    for order in (1.5, 3):
        moments = (logsumexp(order * np.log(a) + (1 - order) * np.log(b)) for a, b in ((p, q), (q, p)))
        assert_brackets(max(moments) / (order - 1), "renyi", run, order, 1e-12)


def whole_noise(kind, noise, shift):
    x = np.arange(-int(60 * noise) - 20, int(60 * noise) + 20 + shift)
    logs = [-abs(y) / noise if kind is discrete_laplace else -((y / noise) ** 2) / 2 for y in (x - shift, x)]
    return [each - logsumexp(each) for each in logs]


@pytest.mark.parametrize("kind", [discrete_laplace, discrete_gaussian])
@pytest.mark.parametrize(("noise", "shift"), [(0.5, 1), (3, 4), (70, 90)])
def test_whole_number_noise_matches_a_direct_sum(kind, noise, shift):
    log_p, log_q = whole_noise(kind, noise, shift)
    assert_matches_the_laws(kind(noise, shift), np.exp(log_p), np.exp(log_q), 1e-9)
    assert_brackets(logsumexp(1.3 * log_p - 0.3 * log_q) / 0.3, "renyi", kind(noise, shift), 1.3, 1e-20)


@pytest.mark.parametrize("kind", [discrete_laplace, discrete_gaussian])
def test_unlike_releases_match_their_joint_law(kind):
    p, q = (
        np.outer(np.exp(side), answers).ravel()
        for side, answers in zip(
            whole_noise(kind, 3, 2),
            ([0.05, 0.95 * 2 / 3, 0.95 / 3, 0], [0, 0.95 / 3, 0.95 * 2 / 3, 0.05]),
            strict=True,
        )
    )
    assert_matches_the_laws(compose((kind(3, 2), approx_dp(math.log(2), 0.05))), p, q, 2e-3)


@pytest.mark.parametrize(
    ("p", "q"),
    [((0.5, 0.375, 0.125), (0.125, 0.125, 0.75)), ((0.125, 0.75, 0.125, 0), (0, 0.25, 0.6875, 0.0625))],
)
def test_one_finite_release_takes_the_worse_order(p, q):
    assert_matches_the_laws(finite(p, q), np.array(p), np.array(q), 1e-9)


def adaptive_delta(tables, epsilon):
    """Each release chooses its order after seeing the earlier outputs."""

    @cache
    def after(done, ratio):
        if done == len(tables):
            return max(0.0, 1 - math.exp(epsilon) * ratio)
        orders = tables[done], tables[done][::-1]
        return max(
            sum(float(a) * after(done + 1, ratio * b / a) for a, b in zip(*each, strict=True) if a)
            for each in orders
        )

    return after(0, Fraction(1))


SKEWED = (Fraction(1, 2), Fraction(1, 2)), (Fraction(3, 4), Fraction(1, 4))
LEAKY = (Fraction(1, 64), Fraction(21, 64), Fraction(42, 64)), (Fraction(0), Fraction(1, 2), Fraction(1, 2))
EVEN = (Fraction(2, 3), Fraction(1, 3)), (Fraction(1, 3), Fraction(2, 3))


@pytest.mark.parametrize(
    ("tables", "width"),
    [
        ([SKEWED] * 4, 1e-20),
        ([LEAKY, EVEN, SKEWED], 1e-20),
        ([SKEWED] * 25, 0.01),
        ([EVEN, LEAKY, SKEWED] * 6, 0.01),
    ],
)
def test_each_release_chooses_its_order_after_the_earlier_outputs(tables, width):
    mechanism = compose(
        tuple(finite(*(tuple(map(reals.rational, side)) for side in each)) for each in tables)
    )
    for epsilon in (0.25, 1.25):
        delta = adaptive_delta(tables, epsilon)
        assert_brackets(delta, "dp_delta", mechanism, epsilon, width)
        low, high = ends("dp_epsilon", mechanism, delta)
        assert 0.99 * epsilon < low < epsilon + 1e-9
        assert epsilon - 1e-9 < high < 1.01 * epsilon


def test_a_repeated_list_keeps_its_order():
    first, second = (finite(*(tuple(map(reals.rational, side)) for side in each)) for each in (SKEWED, LEAKY))
    expected = adaptive_delta([SKEWED, LEAKY] * 2, 0.5)
    assert expected != pytest.approx(adaptive_delta([SKEWED, SKEWED, LEAKY, LEAKY], 0.5))
    assert_brackets(expected, "dp_delta", compose(compose((first, second)), 2), 0.5, 1e-20)
    with pytest.raises(TooLargeError, match="10,000 phases"):
        ends("dp_delta", compose(compose((first, second)), 10**6), 0.5)


def test_very_many_finite_releases_still_bracket_a_fixed_order():
    times, (p, q) = 10**5, ((0.5, 0.5), (0.5 + 2.0**-9, 0.5 - 2.0**-9))
    fixed = delta_of(*(stats.binom.pmf(np.arange(times + 1), times, side[0]) for side in (p, q)), 2)
    low, high = ends("dp_delta", compose(finite(p, q), times), 2, level=1)
    assert 0.99 * fixed < low <= fixed * 1.001
    assert fixed <= high < 1.02 * fixed


def test_gaussians_of_different_scales_are_told_apart_by_their_loss():
    facts = dict(explain_bracket(enclosure("dp_delta", compose((gaussian(1, 1), gaussian(2, 2))), 1)).facts)
    assert facts["Event"] == "the log likelihood ratio of the output, summed over 2 releases, exceeds 1"
    expected = stats.norm.sf(1, loc=1, scale=math.sqrt(2))
    assert float(facts["Pr[event on S]"].split()[-1]) == pytest.approx(expected)


def test_unlike_gaussians_compose_in_closed_form():
    low, high = ends("dp_delta", compose((gaussian(1, 3), compose(gaussian(1, 2), 4))), 7)
    assert low <= gaussian_delta(5, 7) <= high < low * (1 + 1e-15)


@pytest.mark.parametrize(
    ("mechanism", "size", "expected", "width"),
    [
        (laplace(1, 1), 0.1, 1 - math.e / 10, 1e-20),
        (laplace(1, 1), 0.25, 1 / math.e, 1e-20),
        (laplace(1, 1), 0.75, 0.25 / math.e, 1e-20),
        (approx_dp(1, 0.25), 0, 0.75, 1e-20),
        (gaussian(1, 0), 0.25, 0.75, 0),
        (poisson(4, 1 - 2.0**-50, steps=16), 0.01, stats.norm.cdf(stats.norm.isf(0.01) - 1), 2e-3),
        (poisson(4, 1 - 2.0**-50, steps=16), 0.9, stats.norm.cdf(stats.norm.isf(0.9) - 1), 0.02),
    ],
)
def test_trade_offs_match_their_closed_forms(mechanism, size, expected, width):
    assert_brackets(expected, "tradeoff", mechanism, size, width)


@pytest.mark.parametrize(
    ("mechanism", "expected"),
    [
        (laplace(2, 1), 0.5 + math.expm1(-0.5)),
        (compose(randomized_response(0.5), 3), 1.5 * math.tanh(0.25)),
        (compose((gaussian(1, 1), laplace(1, 1))), 0.5 + 1 / math.e),
        (discrete_gaussian(0.5, 3), 18),
        # Sampling does not help at high orders.
        (poisson(2, 0.01, steps=8), 1),
    ],
)
def test_zcdp_matches_its_closed_forms(mechanism, expected):
    assert_brackets(expected, "zcdp", mechanism, 0, 1e-9, level=1)


def test_zcdp_finds_a_supremum_at_a_middle_order():
    p, q = np.array([1 - 2.0**-10, 2.0**-10]), np.array([1 - 2.0**-16, 2.0**-16])
    orders = np.linspace(1.01, 30, 200_000)[:, None]
    ratios = logsumexp(orders * np.log(p) + (1 - orders) * np.log(q), axis=1, keepdims=True) / (
        orders * (orders - 1)
    )
    low, high = ends("zcdp", finite(tuple(p), tuple(q)), 0)
    assert ratios.max() * (1 - 1e-4) < low < ratios.max() + 1e-8
    assert ratios.max() <= high < low * (1 + 1e-4)


@pytest.mark.parametrize(
    ("measure", "mechanism", "argument", "expected"),
    [
        ("dp_epsilon", approx_dp(1, 0.25), 0.125, math.inf),
        ("dp_epsilon", compose(approx_dp(1, 0.25), 100), 0.5, math.inf),
        ("dp_epsilon", finite((1, 0), (0, 1)), 0.5, math.inf),
        ("dp_epsilon", finite((0.5, 0.5), (0.5, 0.5)), 0, 0),
        ("dp_epsilon", compose((randomized_response(2), discrete_laplace(4, 1))), 0, 2.25),
        ("dp_delta", compose((randomized_response(2), laplace(4, 1))), 2.25, 0),
        ("renyi", finite((0.5, 0.5), (1, 0)), 2, math.inf),
        ("zcdp", approx_dp(1, 0.25), 0, math.inf),
        ("tradeoff", finite((1, 0), (0, 1)), 0.5, 0),
        ("tradeoff", gaussian(1, 1), 0, 1),
        ("tradeoff", gaussian(1, 1), 1, 0),
        ("dp_epsilon", compose(()), 0, 0),
    ],
)
def test_edge_values_are_exact(measure, mechanism, argument, expected):
    assert ends(measure, mechanism, argument) == (expected, expected)
    assert estimate(measure, mechanism, argument)[:2] == (expected, expected)


def test_outcomes_that_cannot_be_told_apart_widen_the_bracket():
    def law(chance):
        close = reals.Interval(arb(1), arb(1) + 2.0**-40)
        return OutputLaw((((close,), chance), ((fmpq(5),), 1 - chance)))

    low, high = ends("dp_delta", MECHANISMS["observed"](law(fmpq(1, 2)), law(fmpq(1, 4))), 0)
    assert (float(low), float(high)) == pytest.approx((0.25, 0.5))


def test_the_event_of_a_finite_mechanism_names_its_outputs_and_its_order():
    facts = dict(
        explain_bracket(enclosure("dp_delta", finite((0.5, 0.375, 0.125), (0.125, 0.125, 0.75)), 1)).facts
    )
    assert facts["Event"] == "the output is 2"
    assert (facts["Pr[event on S']"], facts["Pr[event on S]"]) == ("at least 0.75", "at most 0.125")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("size", [1e-60, 1e-4, 1e4, 1e60])
@pytest.mark.parametrize(
    ("measure", "argument"),
    [("dp_epsilon", 1e-6), ("dp_delta", 1), ("renyi", 2.5), ("tradeoff", 0.1), ("zcdp", 0)],
)
def test_extreme_parameters_still_give_a_bracket(measure, argument, size):
    rare = min(size, 1 / size)
    for mechanism in (
        discrete_gaussian(size, 1),
        compose(discrete_laplace(size, 2), 3),
        compose((randomized_response(size), finite((1 - rare, rare), (0.5, 0.5)), gaussian(size, 1))),
        poisson(size, 0.5, steps=1, group=2),
    ):
        low, high = ends(measure, mechanism, argument)
        guess = estimate(measure, mechanism, argument)
        assert 0 <= low <= high
        assert 0 <= guess.low <= guess.high
