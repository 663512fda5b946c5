"""The privacy audit: what it finds, what it says, and how it treats code that breaks the contract."""

import dataclasses
import json
import math

import numpy as np
import pytest
from hypothesis import strategies as st

from boundcheck.audits.privacy import audit_privacy
from boundcheck.errors import InputError

PAIR = [(0, 1)]


def laplace(data, rng, size):
    return data + rng.laplace(size=size)


def reused_noise(data, rng, size):
    return np.array([data, 0]) + rng.laplace(0, 100, (size, 1))


def rare_raw_value(data, rng, size):
    return np.where(rng.random(size) < 0.005, data + 0.5, laplace(data, rng, size))


def even_noise(data, rng, size):
    return data + 2 * (rng.geometric(0.1, size) - rng.geometric(0.1, size))


def parity_of_bits(data, rng, size):
    bits = rng.integers(2, size=(size, 4))
    bits[:, 3] = (bits[:, :3].sum(axis=1) + data) % 2
    return bits


def stops_early(data, rng, size):
    answers = data + rng.laplace(0, 5, (size, 3))
    return np.where(answers > rng.laplace(0, 5, (size, 1)), answers, -np.inf if data else np.inf)


def two_counts_move(data, rng, size):
    return np.array([data, 0, -data]) + rng.laplace(size=(size, 3))


LEAKS = {
    "noise shared by coordinates": reused_noise,
    "a rare raw value": rare_raw_value,
    "the parity of a number": even_noise,
    "the parity of bits": parity_of_bits,
    "infinities": stops_early,
    "two coordinates": two_counts_move,
    "bounded noise": lambda data, rng, size: data + rng.uniform(-50, 50, size),
    "noise on one side": lambda data, rng, size: data + rng.exponential(20, size),
    "the variance": lambda data, rng, size: rng.normal(0, 1 + data, (size, 3)),
    "many small leaks": lambda data, rng, size: data + rng.laplace(0, 4, (size, 20)),
    "one of many coordinates": lambda data, rng, size: rng.normal(
        3.0 * data * (np.arange(50) == 37), 1, (size, 50)
    ),
    "a huge offset": lambda data, rng, size: 1e12 + data + rng.laplace(0, 0.2, size),
    "a tiny scale": lambda data, rng, size: 1e-200 * (data + rng.laplace(0, 0.2, (size, 2))),
    "no noise": lambda data, rng, size: [data] * size,
}


@pytest.mark.parametrize("mechanism", LEAKS.values(), ids=LEAKS)
def test_each_kind_of_leak_is_found_and_its_event_reads_as_python(mechanism):
    result = audit_privacy(mechanism, PAIR, epsilon=1, samples=40_000)
    assert (result.verdict, result.evidence) == ("refuted", "statistical")
    witness = result.counterexample
    assert float(witness.lhs[0]) > float(witness.rhs[1])

    # A reader who counts the printed event on new outputs must get what the audit got.
    event, trials = compile(result.event, "event", "eval"), 1500
    for data, hits in zip(
        (witness.case["data"], witness.case["neighbor"]), witness.case["hits"], strict=True
    ):
        outputs = mechanism(data, np.random.default_rng(1), trials)
        names = {"inf": math.inf, "abs": np.abs}
        recounted = sum(bool(eval(event, names, {"output": row})) for row in np.asarray(outputs).tolist())
        expected = hits / 40_000 * trials
        assert abs(recounted - expected) <= 5 * math.sqrt(expected) + 2


def test_it_finds_the_one_bad_pair_and_its_direction():
    def mechanism(data, rng, size):
        return rng.random(size) < (0.01 if data == 17 else 0.4)

    result = audit_privacy(mechanism, [(17, 18)] + [(k, k + 1) for k in range(20, 50)], epsilon=1)
    case = result.counterexample.case
    assert (case["data"], case["neighbor"]) == (18, 17)
    assert 1 < result.epsilon_lower < math.log(40)


def test_a_strategy_of_the_users_own():
    pairs = st.lists(st.integers(0, 5), min_size=1, max_size=4).map(lambda values: (values, values[1:]))
    result = audit_privacy(lambda data, rng, size: laplace(sum(data), rng, size), pairs, epsilon=1)
    assert result.counterexample.case["hits"][0] > 0


def test_it_stops_early_unless_the_effort_is_fixed():
    early, fixed = (audit_privacy(laplace, [(0, 5)], epsilon=1, samples=size) for size in (None, 100_000))
    assert early.cases < 20_000
    assert fixed.cases == 200_000
    assert 1 < early.epsilon_lower < fixed.epsilon_lower < 5


def test_delta_excuses_a_rare_failure():
    assert audit_privacy(rare_raw_value, PAIR, epsilon=1, delta=0.005, samples=40_000).verdict == "holds"
    assert audit_privacy(rare_raw_value, PAIR, epsilon=1, delta=0.001, samples=40_000).verdict == "refuted"


def test_a_pass_says_what_it_could_have_detected_and_that_is_true():
    result = audit_privacy(laplace, PAIR, epsilon=1, samples=20_000)
    assert (result.verdict, result.counterexample) == ("holds", None)
    rarity, least = result.explanation.tables[0].rows[1]
    assert f"probability {rarity} with a true epsilon of {least}" in result.reason

    def coin(data, rng, size):
        return rng.random(size) < float(rarity) * math.exp(data * float(least.split()[0]))

    assert all(audit_privacy(coin, PAIR, epsilon=1, samples=20_000, seed=s).counterexample for s in range(10))


@pytest.mark.parametrize(("epsilon", "samples"), [(1, 1), (1, 10), (30, 5000)])
def test_a_test_that_cannot_fail_does_not_pass(epsilon, samples):
    result = audit_privacy(LEAKS["no noise"], PAIR, epsilon=epsilon, samples=samples)
    assert result.verdict == "inconclusive"
    assert "cannot refute" in result.reason


def test_a_constant_is_private():
    result = audit_privacy(lambda data, rng, size: np.zeros((size, 2)), PAIR, epsilon=0, samples=1000)
    assert (result.verdict, result.epsilon_lower) == ("holds", 0)


def test_the_result_is_json_and_depends_only_on_the_seed():
    def mechanism(data, rng, size):
        data["values"] += 1
        return laplace(data["values"].sum(), rng, size)

    pair = ({"values": np.zeros(2), "cap": math.inf}, {"values": np.ones(2), "cap": {1}})
    first, again, other = (
        audit_privacy(mechanism, [pair], epsilon=1, samples=3000, seed=s) for s in (1, 1, 2)
    )
    assert first.counterexample == again.counterexample != other.counterexample
    assert pair[0]["values"].tolist() == [0, 0]
    json.dumps(dataclasses.asdict(first), allow_nan=False)


BROKEN = {
    "raised ZeroDivisionError": lambda data, rng, size: np.full(size, 1 / (data - 7)),
    "returned NaN": lambda data, rng, size: np.where(rng.random(size) < 0.001 * (data == 7), np.nan, 0),
    r"returned the shape \(3,\)": lambda data, rng, size: np.zeros(3),
    r"returned the shape \(\)": lambda data, rng, size: 1.0,
    "returned None": lambda data, rng, size: None,
    "real numbers": lambda data, rng, size: [1j] * size,
    "length alone tells them apart": lambda data, rng, size: np.zeros((size, data)),
    "same outputs twice": lambda data, rng, size: laplace(data, np.random.default_rng(0), size),
}


@pytest.mark.parametrize("message", BROKEN)
def test_broken_code_is_reported_with_its_input(message):
    with pytest.raises(InputError, match=f"on the input 7, `lambda` .*{message}"):
        audit_privacy(BROKEN[message], [(7, 8)], epsilon=1, samples=10_000)


@pytest.mark.parametrize("own_noise", [0.001, 2])
def test_noise_drawn_once_a_call_is_reported_and_refutes_nothing(own_noise):
    def mechanism(data, rng, size):
        return data + rng.laplace() + rng.normal(0, own_noise, size)

    def outcome(seed):
        try:
            return audit_privacy(mechanism, PAIR, epsilon=1, samples=20_000, seed=seed).verdict
        except InputError as error:
            return "reported" if "not independent" in str(error) else error

    # It goes unnoticed only if the chosen event hardly occurs again, and then the event shows nothing.
    assert {"reported"} <= set(map(outcome, range(20))) <= {"reported", "holds"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"neighbors": []}, "no pair of different inputs"),
        ({"neighbors": [([1], [1])]}, "no pair of different inputs"),
        ({"neighbors": [1, 2]}, "not a pair"),
        ({"neighbors": ([0, 1], [1, 1])}, "Put it in a list"),
        ({"neighbors": 3}, "a list of pairs or a Hypothesis strategy"),
        ({"neighbors": st.nothing()}, "strategy of neighbors raised"),
        ({"mechanism": "laplace"}, "Give a function"),
        ({"epsilon": -1}, "epsilon is -1"),
        ({"epsilon": math.nan}, "epsilon is nan"),
        ({"delta": 1}, "delta is 1"),
        ({"samples": 0}, "samples is 0"),
        ({"seed": -1}, "seed is -1"),
        ({"error_rate": 0}, "error rate is 0"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(InputError, match=message):
        audit_privacy(**{"mechanism": laplace, "neighbors": PAIR, "epsilon": 1, **arguments})
