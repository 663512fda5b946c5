"""An independent check of the tool: its privacy brackets against closed forms and other accountants."""

import math

import numpy as np
import pytest
from hypothesis import Phase, example, given, settings
from hypothesis import strategies as st
from scipy.special import logsumexp

from tests.privacy.references import (
    approx_dp,
    compose,
    discrete_gaussian,
    discrete_laplace,
    ends,
    finite,
    gaussian,
    gaussian_delta,
    laplace,
    laplace_delta,
    noisy_sgd,
    poisson,
    precise,
    randomized_response,
    subsampled,
)

ROUNDING = 1e-9


def seeded(count):
    return settings(
        max_examples=count,
        derandomize=True,
        deadline=None,
        database=None,
        phases=(Phase.explicit, Phase.generate),
    )


def log_uniform(low, high):
    return st.floats(math.log(low), math.log(high)).map(math.exp)


def renyi(first, second, order):
    return logsumexp(order * np.log(first) + (1 - order) * np.log(second)) / (order - 1)


def hockey_stick(first, second, epsilon):
    return np.maximum(first - math.exp(min(epsilon, 700)) * second, 0).sum()


@seeded(60)
@given(log_uniform(0.05, 500), log_uniform(1e-30, 0.1), st.integers(1, 1000))
@example(1.0, 1e-30, 1)
def test_the_gaussian_closed_form_lies_inside_the_bracket(noise, delta, times):
    mechanism, shift = compose(gaussian(noise, 1), times), precise.sqrt(times) / noise
    low, high = ends("dp_epsilon", mechanism, delta)
    assert gaussian_delta(shift, high) <= delta
    assert low == 0 or delta <= gaussian_delta(shift, low)
    assert high - low <= 1e-20 * high
    low, high = ends("dp_delta", mechanism, epsilon := float(high))
    assert low <= gaussian_delta(shift, epsilon) <= high <= low * (1 + 1e-15)


@seeded(60)
@given(log_uniform(0.01, 100), log_uniform(1e-30, 0.5), st.floats(0, 1.25))
@example(1.0, 1e-30, 0.5)
def test_the_laplace_closed_form_lies_inside_the_bracket(shift, delta, share):
    low, high = ends("dp_epsilon", laplace(1, shift), delta)
    assert low <= max(0, shift + 2 * precise.log1p(-delta)) <= high <= low + 1e-35
    low, high = ends("dp_delta", laplace(1, shift), share * shift)
    assert low <= laplace_delta(shift, share * shift) <= high <= low + 1e-35


@seeded(40)
@given(log_uniform(1e-6, 1), log_uniform(0.2, 20), st.floats(0, 10))
def test_one_subsample_amplifies_privacy_exactly(rate, noise, epsilon):
    inner = precise.log1p(precise.expm1(epsilon) / rate)
    low, high = ends("dp_delta", subsampled(rate, noise, 1), epsilon)
    assert low <= rate * gaussian_delta(1 / precise.mpf(noise), inner) <= high <= low * (1 + 1e-15)


@seeded(12)
@given(log_uniform(0.7, 20), st.integers(20, 10**5), st.integers(1, 10**4), log_uniform(1e-30, 1e-3))
@example(5.404, 1000, 10**4, 1e-30)
def test_the_low_end_never_exceeds_the_renyi_accountants(noise, n, steps, delta):
    accounting = pytest.importorskip("dp_accounting")
    relation, orders = accounting.NeighboringRelation, [2, 3, 5, 8, 16, 32, 64]
    fixed = accounting.SampledWithoutReplacementDpEvent(n, 10, accounting.GaussianDpEvent(noise / 2))
    poisson = accounting.PoissonSampledDpEvent(10 / n, accounting.GaussianDpEvent(noise))
    for event, neighbours, words in (
        (fixed, relation.REPLACE_ONE, ("fixed_size", "replace")),
        (poisson, relation.ADD_OR_REMOVE_ONE, ("poisson", "add_remove")),
    ):
        upper = accounting.rdp.RdpAccountant(orders, neighbours).compose(event, steps).get_epsilon(delta)
        assert ends("dp_epsilon", noisy_sgd(noise, 1, n, 10, steps, *words), delta)[0] <= upper


@seeded(5)
@given(log_uniform(1, 3), st.integers(5, 50), st.integers(2, 300), log_uniform(1e-9, 1e-3))
def test_the_bracket_agrees_with_the_loss_distribution_accountant(noise, n, steps, delta):
    accounting = pytest.importorskip("dp_accounting")
    for event, mechanism in (
        (
            accounting.PoissonSampledDpEvent(1 / n, accounting.GaussianDpEvent(noise)),
            noisy_sgd(noise, 1, n, 1, steps, "poisson", "add_remove"),
        ),
        (accounting.LaplaceDpEvent(4 * noise), compose(laplace(4 * noise, 1), steps)),
    ):
        accountant = accounting.pld.PLDAccountant(value_discretization_interval=1e-3)
        upper = accountant.compose(event, steps).get_epsilon(delta)
        low, high = ends("dp_epsilon", mechanism, delta)
        assert 0.98 * upper < low <= upper < 1.02 * high


def loss_distributions(noise, rate, size):
    """Each form that dp-accounting has too: ours, and a function that makes its pessimistic distribution."""
    accounting = pytest.importorskip("dp_accounting")
    pld, grid = accounting.pld.privacy_loss_distribution, {"value_discretization_interval": 0.01}
    relations, counts = accounting.NeighboringRelation, range(size + 1)
    chances = [math.comb(size, k) * rate**k * (1 - rate) ** (size - k) for k in counts]
    guarantee = accounting.pld.common.DifferentialPrivacyParameters(1 / noise, 1e-12)
    table = [0.5 - rate, rate, 0.5], [0.5, rate, 0.5 - rate]
    logs = [dict(enumerate(map(math.log, side))) for side in table]
    return {
        "poisson": (
            poisson(noise, rate, steps=1),
            lambda: pld.from_gaussian_mechanism(noise, sampling_prob=rate, **grid),
        ),
        "replace": (
            poisson(noise, rate, "replace", steps=1),
            lambda: pld.from_gaussian_mechanism(
                noise, sampling_prob=rate, neighboring_relation=relations.REPLACE_ONE, **grid
            ),
        ),
        "group": (
            poisson(noise, rate, steps=1, group=size),
            lambda: pld.from_mixture_gaussian_mechanism(noise, list(counts), chances, **grid),
        ),
        "gaussian": (gaussian(noise, 1), lambda: pld.from_gaussian_mechanism(noise, **grid)),
        "laplace": (laplace(noise, 1), lambda: pld.from_laplace_mechanism(noise, **grid)),
        "discrete_laplace": (
            discrete_laplace(noise, size),
            lambda: pld.from_discrete_laplace_mechanism(1 / noise, size, **grid),
        ),
        "discrete_gaussian": (
            discrete_gaussian(noise, size),
            lambda: pld.from_discrete_gaussian_mechanism(noise, size, **grid),
        ),
        "randomized_response": (
            randomized_response(math.log(2 / (1 - rate) - 1)),
            lambda: pld.from_randomized_response(1 - rate, 2, **grid),
        ),
        "approx_dp": (approx_dp(1 / noise, 1e-12), lambda: pld.from_privacy_parameters(guarantee, **grid)),
        "finite": (
            finite(*map(tuple, table)),
            lambda: pld.from_two_probability_mass_functions(*logs, **grid),
        ),
    }


FORMS = [
    "poisson",
    "replace",
    "group",
    "gaussian",
    "laplace",
    "discrete_laplace",
    "discrete_gaussian",
    "randomized_response",
    "approx_dp",
    "finite",
]


@pytest.mark.parametrize("form", FORMS)
@seeded(3)
@given(
    st.sampled_from(FORMS[:2] + FORMS[3:]),
    log_uniform(1.5, 6),
    log_uniform(0.01, 0.3),
    st.integers(2, 3),
    st.integers(1, 30),
    st.integers(0, 5),
    log_uniform(1e-8, 1e-3),
)
def test_the_low_end_never_exceeds_the_loss_distribution_accountants(
    form, other, noise, rate, size, times, more, delta
):
    forms = loss_distributions(noise, rate, size)
    (ours, theirs), (our_other, their_other) = forms[form], forms[other]
    total = theirs().self_compose(times)
    upper = (total.compose(their_other().self_compose(more)) if more else total).get_epsilon_for_delta(delta)
    low, high = ends("dp_epsilon", compose((compose(ours, times), compose(our_other, more))), delta)
    assert low <= upper + ROUNDING
    # Its grid may round each loss up by one step.
    assert upper <= 1.02 * high + 0.01 * (times + more)


@seeded(12)
@given(
    st.lists(st.floats(0, 2 * math.pi), min_size=4, max_size=4),
    st.sampled_from(["replace", "zero_out"]),
    st.sampled_from([0, 0.25, 1, 2]),
)
@example([0, math.pi, math.pi, math.pi], "zero_out", 1)
@example([0, math.pi, math.pi, math.pi], "replace", 1)
def test_no_gradients_in_the_plane_beat_the_high_end_of_a_fixed_size_batch(angles, adjacency, epsilon):
    target, replacement, *others = (np.exp(1j * angle) for angle in angles)
    axis, spacing = np.linspace(-8, 8, 201, retstep=True)
    plane = axis[:, None] + 1j * axis

    def output(gradients):
        return (
            sum(np.exp(-(np.abs(plane - gradient) ** 2) / 2) for gradient in gradients)
            * spacing**2
            / (6 * math.pi)
        )

    first, second = output([target, *others]), output([replacement if adjacency == "replace" else 0, *others])
    run = noisy_sgd(1, 1, 3, 1, 1, "fixed_size", adjacency)
    for pair in ((first, second), (second, first)):
        assert hockey_stick(*pair, epsilon) <= ends("dp_delta", run, epsilon)[1] * 1.002
        assert renyi(*pair, 2 + epsilon) <= ends("renyi", run, 2 + epsilon)[1]


@seeded(40)
@given(st.integers(1, 99), log_uniform(0.5, 5), log_uniform(1.01, 20))
def test_removing_a_record_bounds_adding_one_in_renyi_divergence(batch, noise, order):
    x, spacing = np.linspace(-12, 12, 2001, retstep=True)
    without = np.exp(-(x**2) / 2) * spacing / math.sqrt(2 * math.pi)
    mixed = without * (1 + batch / 100 * np.expm1((x - 0.5 / noise) / noise))
    run = noisy_sgd(noise, 1, 100, batch, 1, "poisson", "add_remove")
    assert renyi(without, mixed, order) <= ends("renyi", run, order)[1] + ROUNDING
