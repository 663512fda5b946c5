"""Rare outputs, the low bits of floats, and outputs that are text or None."""

import math

import numpy as np
import pytest
from scipy import stats

from boundcheck.audits import one_sided
from boundcheck.audits.privacy import audit_privacy
from boundcheck.audits.sampling import InputPair, OutputSampler
from boundcheck.audits.trials import PrivacyClaim
from boundcheck.errors import InputError

PAIR = [(0.0, 1.0)]
SMALLEST = "smallest delta that it could have tested"


def laplace(data, rng, size):
    return data + rng.laplace(0, 1, size)


def leaking(usual, rare, chance):
    def mechanism(data, rng, size):
        outputs = usual(rng, size)
        leaks = rng.choice(size, rng.binomial(size, chance * data), replace=False)
        outputs[leaks] = rare(rng, len(leaks))
        return outputs

    return mechanism


RARE = {
    "a new value": (lambda rng, size: np.zeros(size), lambda rng, size: 1),
    "a value amid continuous ones": (lambda rng, size: rng.random(size), lambda rng, size: 0.5),
    "an odd number": (lambda rng, size: 2 * rng.integers(300, size=size), lambda rng, size: 301),
    "a tail": (lambda rng, size: rng.random(size), lambda rng, size: 1 + rng.random(size)),
    "a gap": (
        lambda rng, size: rng.random(size) + 3 * rng.integers(2, size=size),
        lambda rng, size: 1.5 + rng.random(size),
    ),
    "one coordinate": (lambda rng, size: rng.random((size, 2)), lambda rng, size: [0.5, np.inf]),
}


def refutes(mechanism, claim, samples, seed, low_bits=False):
    """The test of one-sided events alone, with the whole error rate."""
    sampler, pair = OutputSampler(mechanism, seed), InputPair(*PAIR[0])
    widths = {pair: sampler.width(pair)}
    plan = one_sided.plan(claim, widths, samples, claim.error_rate)
    trials = one_sided.one_sided_trials(sampler, widths, claim, plan, claim.error_rate, low_bits)
    return any(trial.refutes(claim) for trial in trials)


@pytest.mark.parametrize("kind", RARE)
def test_a_leak_of_twice_the_smallest_delta_is_refuted(kind):
    private = audit_privacy(leaking(*RARE[kind], 0), PAIR, epsilon=1, samples=50_000)
    delta = float(dict(private.explanation.facts)[SMALLEST])
    claim, leak = PrivacyClaim("leak", 1, delta, 1e-7), leaking(*RARE[kind], 2 * delta)
    assert sum(refutes(leak, claim, 50_000, seed) for seed in range(20)) >= 18


def test_the_samples_grow_with_a_small_delta():
    kind = RARE["a value amid continuous ones"]
    result = audit_privacy(leaking(*kind, 2e-5), PAIR, epsilon=1, delta=5e-6)
    assert (result.verdict, result.event) == ("refuted", "output == 0.5")
    assert audit_privacy(leaking(*kind, 5e-6), PAIR, epsilon=1, delta=5e-6).verdict == "holds"


def test_a_delta_out_of_reach_does_not_pass():
    def thresholded_key(count, rng, size):
        noise = rng.geometric(1 - 1 / math.e, size) - rng.geometric(1 - 1 / math.e, size)
        return (count + noise >= 14) & (count > 0)

    result = audit_privacy(thresholded_key, [(0, 1)], epsilon=1, delta=6.1e-7, samples=100_000)
    assert result.verdict == "inconclusive"
    assert f"could have tested is {dict(result.explanation.facts)[SMALLEST]}" in result.reason


def test_true_claims_with_no_slack_are_rarely_refuted():
    claim, mechanism = PrivacyClaim("boundary", 0, 0.02, 0.1), leaking(*RARE["a tail"], 0.02)
    alarms = sum(refutes(mechanism, claim, 2000, seed, low_bits=True) for seed in range(100))
    assert alarms <= stats.binom.ppf(0.999, 100, 0.1)


def assert_the_event_recounts(result, mechanism, trials=3000):
    case, event = result.counterexample.case, compile(result.event, "event", "eval")
    for data, hits in zip((case["data"], case["neighbor"]), case["hits"], strict=True):
        outputs = np.asarray(mechanism(data, np.random.default_rng(1), trials), dtype=object).tolist()
        recounted = sum(bool(eval(event, {"inf": math.inf}, {"output": row})) for row in outputs)
        expected = hits / case["samples"] * trials
        assert abs(recounted - expected) <= 5 * math.sqrt(expected) + 2


@pytest.mark.parametrize("pair", [(0.0, 1.0), (2.5, 3.0), (-0.3, 0.7)])
def test_the_low_bits_of_laplace_noise_leak_but_only_on_request(pair):
    assert audit_privacy(laplace, [pair], epsilon=1, samples=50_000).verdict == "holds"
    result = audit_privacy(laplace, [pair], epsilon=1, samples=50_000, low_bits=True)
    assert "% 2**" in result.event
    assert_the_event_recounts(result, laplace)


def test_rounded_outputs_have_no_low_bits_to_leak():
    def rounded(data, rng, size):
        return np.round(laplace(data, rng, size) * 16) / 16

    assert audit_privacy(rounded, PAIR, epsilon=1, samples=50_000, low_bits=True).verdict == "holds"


def answer(data, rng, size):
    return np.where(rng.random(size) < 0.1 + 0.8 * data, "it's so", "no")


def count_or_none(data, rng, size):
    return [value if value > 1 else None for value in laplace(3 * data, rng, size)]


def number_or_words(data, rng, size):
    return [
        ["low", None][int(value) % 2] if value < 0 else value for value in rng.normal(1, 1 + 3 * data, size)
    ]


def agreeing_words(data, rng, size):
    first = rng.integers(2, size=size)
    return np.array(["above", None])[np.column_stack([first, (first + int(data)) % 2])]


def word_and_number(data, rng, size):
    return [("ab"[int(value > 0) ^ int(data)], value) for value in rng.normal(size=size)]


@pytest.mark.parametrize(
    "mechanism", [answer, count_or_none, number_or_words, agreeing_words, word_and_number]
)
@pytest.mark.parametrize("seed", range(2))
def test_text_and_none_are_categories_and_the_event_reads_as_python(mechanism, seed):
    result = audit_privacy(mechanism, PAIR, epsilon=1, samples=10_000, seed=seed)
    assert "e+90" not in result.event
    assert_the_event_recounts(result, mechanism)


def test_a_private_answer_in_words_holds():
    assert audit_privacy(answer, PAIR, epsilon=math.log(9), samples=10_000).verdict == "holds"


def test_texts_that_never_repeat_show_nothing_and_too_many_are_refused():
    def token(data, rng, size):
        return rng.random(size).astype(str)

    assert audit_privacy(token, PAIR, epsilon=0, samples=2000).verdict == "holds"
    with pytest.raises(InputError, match="different texts"):
        audit_privacy(token, PAIR, epsilon=0, samples=50_000)
