"""New squares, boxes, Gaussian privacy and moments prove true claims, and not their false neighbours."""

import itertools
import math
import tomllib
from pathlib import Path

import pytest
from flint import ctx, fmpq
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import ndtr

from boundcheck.kernel import privacy, reals
from boundcheck.kernel.gram.algebra import Form
from boundcheck.kernel.proof import boxes, scalars
from boundcheck.kernel.proof.context import Context
from boundcheck.kernel.proof.notation import BadProofError
from boundcheck.language.claim import Claim
from boundcheck.prover.budget import Budget
from boundcheck.prover.plans import Hints
from boundcheck.prover.proving import find_proof

ROOT = Path(__file__).parents[2]


def is_proved(fields, work=30_000):
    fields = {key: value for key, value in fields.items() if key not in ("example", "expect")}
    hints = fields.pop("proof", {})
    claim = Claim(**fields)
    given_hints = Hints(tuple(hints.get("invariant", ())), hints.get("base"))
    attempts = (find_proof(claim.spec, name, given_hints, Budget(work), False) for name in claim.problems)
    return all(each.judgement.proved for each in attempts)


def fields_of(name, folder):
    return tomllib.loads((ROOT / folder / f"{name}.claim.toml").read_text())


def changed(fields, old, new):
    assert old in fields["claim"]
    return fields | {"claim": fields["claim"].replace(old, new)}


def about(claim, assume=(), **ranges):
    variables = {name: {"min": a, "max": b, "integer": name == "k"} for name, (a, b) in ranges.items()}
    return {"claim": claim, "vars": variables, "assume": list(assume)}


@pytest.mark.parametrize(
    "name",
    [
        "gd-T2", "halpern-by-hand-T5", "heavy-ball-T5", "nesterov-T5", "proximal-point-T5", "sgd-one-step",
        "sgd-no-noise", "subgradient-best-T2", "inexact-gd-T2", "epsilon-subgradient-T2", "silver-T3",
    ],
)  # fmt: skip
def test_an_exact_worst_case_is_proved_from_above_only(name):
    fields = fields_of(name, "tests/data/worst-cases")
    assert is_proved(fields)
    assert not is_proved(changed(fields, "1.001", "0.999"))


def test_a_bound_with_no_slack_is_proved_on_a_face_of_the_cone():
    assert is_proved(changed(fields_of("gd-T2", "tests/data/worst-cases"), "1.001", "1"))


@pytest.mark.parametrize("name", ["gd-tight-rate", "nesterov-rate"])
def test_a_rate_is_proved_for_every_horizon_from_its_invariant(name):
    fields = fields_of(name, "examples")
    assert is_proved(fields)
    assert not is_proved(changed(fields, "<= ", "<= 0.99 * " if "tight" in name else "<= 0.3 * "), 3000)


def test_a_list_of_steps_must_last_for_the_whole_run():
    fields = fields_of("silver-T3", "tests/data/worst-cases")
    fields |= {"claim": "norm(path[1]) >= 0", "let": {"h": "[1, 2, 1 / (T - 3)]"}}
    assert not is_proved(fields)
    assert is_proved(fields | {"let": {"h": "[1, 2, 1 / T]"}})


@pytest.mark.parametrize(
    ("name", "folder", "old", "new"),
    [
        ("hrs-dropout-lower", "boundcheck/catalog", ">= s", ">= 1.01 * s"),
        ("hrs-dropout-upper", "boundcheck/catalog", "sqrt(s)", "s"),
        ("minibatch-variance", "examples", "/ 2", "/ 2 * (n - 1) / n"),
        ("minibatch-without-replacement", "examples", " * (n - 2) / (n - 1)", ""),
    ],
)
def test_a_moment_of_a_draw_is_proved_and_a_wrong_one_is_not(name, folder, old, new):
    fields = fields_of(name, folder)
    assert is_proved(fields)
    assert not is_proved(changed(fields, old, new), 3000)


@pytest.mark.parametrize(
    ("step", "claim", "is_true"),
    [
        (["w = w + bernoulli(s) * u"], "E(dot(w, u)) == 2 * s * norm(u)^2", True),
        (["w = w + bernoulli(s) * u"], "E(norm(w)^2) == 2 * s * (1 + s) * norm(u)^2", True),
        (["w = w + bernoulli(s) * u"], "E(norm(w)^2) == norm(E(w))^2", False),
        (["w = bernoulli(s) * u - bernoulli(s) * u"], "E(norm(w)) <= 0", False),
        (["m = bernoulli(s)", "w = m * (m * u)"], "E(dot(w, u)) == s^2 * norm(u)^2", False),
        (["w = bernoulli(2 * s) * u"], "E(norm(w)) >= 0", False),
    ],
)
def test_masks_are_independent_only_where_they_are_drawn_apart(step, claim, is_true):
    variables = {"T": {"min": 2, "max": 2}, "s": {"min": 0, "max": 1}, "u": "point"}
    fields = {"setting": "function", "algorithm": {"step": step}, "claim": claim, "vars": variables}
    assert is_proved(fields, 3000) == is_true


def test_a_batch_s_variance_is_not_known_at_a_point_that_it_moved():
    fields = fields_of("minibatch-variance", "examples")
    single = "mean(norm(grad(f, w) - grad(F_S, w))^2 for f in S)"
    claim = f"E(norm(grad(drawn[0], w) - grad(F_S, w))^2) == E({single}) / 2"
    assert not is_proved(fields | {"claim": claim, "let": {}}, 3000)


@pytest.mark.parametrize("name", ["5.6", "5.7", "E.1"])
def test_a_rate_with_roots_is_proved_and_a_third_of_it_is_not(name):
    fields = fields_of(f"lei-prop-{name}-rate", "boundcheck/catalog")
    assert is_proved(fields)
    assert not is_proved(changed(fields, "* rate", "* rate / 3"), 3000)


GAUSSIAN = "gaussian(noise_std=s, sensitivity=1)"
EPOCH = 'noisy_sgd(noise_std=s, clip=1, n=k, batch=1, steps={}, sampling="shuffle", adjacency="{}")'
TRUE_AND_FALSE = [
    (about("log(1 + x) <= 1 * x", x=(-0.5, 10)), "1 * x", "0.99 * x"),
    (about("log(1 + x) <= x", x=(0, 10)), "<=", "<"),
    (about("log(1 + x) <= x", x=(-0.5, 10)), "1 + x) <= x", "0.5 + x) <= 9"),
    (about("exp(x) <= 1 + x + 0.72 * x^2", x=(-1, 1)), "0.72", "0.718"),
    (about("exp(x) >= 1 + x + x^2 / 2 + x^3 / 6", x=(-5, 5)), "/ 6", "/ 5.99"),
    (about("1 - Phi(x) <= exp(-x^2 / 2) / 2", x=(0, 6)), "2) / 2", "2) / 2.01"),
    (about("Phi(x) <= 1 / 2 + x / sqrt(2 * pi)", x=(0, 8)), "2 * pi", "2.01 * pi"),
    (about("Phi(x) + Phi(-x) == 1", x=(-8, 8)), "-x", "-2 * x"),
    (about("Phi(x) <= Phi(y)", ["x <= y"], x=(-9, 9), y=(-9, 9)), "<=", "<"),
    (about("pi < 3.1416"), "3.1416", "3.1415"),
    (about("log(1 + x) <= 0.81 * sqrt(x)", x=(0.001, 1000)), "0.81", "0.8"),
    (about("log(1 - p + p * exp(x)) - p * x <= x^2 / 8", p=(0, 1), x=(0, 4)), "/ 8", "/ 8.01"),
    (about("exp(x * y) <= 3", ["x + y <= 2"], x=(0, 2), y=(0, 2)), "<= 3", "<= 2.7"),
    (about("sqrt(x + y) <= sqrt(x) + sqrt(y)", x=(0, 9), y=(0, 9)), "+ sqrt(y)", "+ 0.99 * sqrt(y)"),
    (about(f"renyi(compose({GAUSSIAN}, k), 3) == 3 * k / (2 * s^2)", s=(0.1, 9), k=(1, 99)), "3 * k", "3"),
    (about(f"renyi({GAUSSIAN}, a) <= a / s^2", s=(1, 9), a=(2, 9)), ", a)", ", a - 1)"),
    (about(f"dp_delta({GAUSSIAN}, e + 1) <= dp_delta({GAUSSIAN}, e)", s=(1, 9), e=(0, 9)), "<=", ">="),
    (about(f"dp_delta({GAUSSIAN}, 0) <= 1 / (s * sqrt(2 * pi))", s=(0.1, 9)), "<= 1", "<= 0.99"),
    (about(f"dp_epsilon({GAUSSIAN}, 1e-5) >= 4.377", s=(1, 1)), "4.377", "4.378"),
    (about(f"dp_epsilon({GAUSSIAN}, 1e-5) <= 4.378", s=(1, 1)), "4.378", "4.377"),
    (about(f"dp_epsilon({GAUSSIAN}, 1e-5) >= 0", s=(1, 2)), "1e-5", "2"),
    (
        about(f"zcdp({EPOCH.format('k', 'zero_out')}) <= 1 / (2 * s^2)", s=(1, 9), k=(1, 9)),
        "zero_out",
        "replace",
    ),
    (about(f"zcdp({EPOCH.format('k', 'replace')}) <= 2 / s^2", s=(1, 9), k=(1, 9)), "steps=k", "steps=k + 1"),
    (about(f"renyi({EPOCH.format('k', 'replace')}, 2) <= 4 / s^2", s=(1, 9), k=(1, 9)), "<=", ">="),
]


@pytest.mark.parametrize(
    ("fields", "old", "new"), TRUE_AND_FALSE, ids=[each[0]["claim"] for each in TRUE_AND_FALSE]
)
def test_a_claim_about_numbers_is_proved_and_its_false_neighbour_is_not(fields, old, new):
    assert is_proved(fields)
    assert not is_proved(changed(fields, old, new), 3000)


@pytest.mark.parametrize(
    "name",
    [
        "noise-divided-twice",
        "replace-as-add-remove",
        "shuffle-as-poisson",
        "variance-as-std",
        "large-epsilon",
    ],
)
def test_a_privacy_mistake_is_not_proved_and_its_correction_is(name):
    assert is_proved(fields_of(f"dp-{name}-corrected", "boundcheck/catalog"))
    assert not is_proved(fields_of(f"dp-{name}", "boundcheck/catalog"), 3000)


@pytest.mark.parametrize(
    ("sampling", "adjacency"),
    [(sampling, each) for sampling, own in privacy.training.ADJACENCIES.items() for each in own],
)
def test_no_proved_bound_on_training_is_outside_the_evaluator_s_bracket(sampling, adjacency):
    for batch, (length, count) in itertools.product((4, 2, 3), (("steps", 3), ("steps", 4), ("epochs", 2))):
        numbers = {"noise_std": 3, "clip": 2, "n": 4, "batch": batch, length: count}
        exact = {key: fmpq(each) for key, each in numbers.items()}
        mechanism = privacy.MECHANISMS["noisy_sgd"](**exact, sampling=sampling, adjacency=adjacency)
        bracket = privacy.bracket("renyi", mechanism, fmpq(2), -1, lambda *_: (0.0, 0.0)).value
        low, high = map(float, reals.ends(bracket))
        keywords = ", ".join(f"{key}={each}" for key, each in numbers.items())
        value = f'renyi(noisy_sgd({keywords}, sampling="{sampling}", adjacency="{adjacency}"), 2)'
        assert not is_proved(about(f"{value} <= {low * 0.999}"))
        assert not is_proved(about(f"{value} >= {high * 1.001}"))
        assert batch < 4 or is_proved(about(f"{value} <= {high * 1.001}"))


def on_a_range(low, high):
    context = Context(lambda *_: ())
    x = context.parameter("x", "x")
    context.assume("low", x - fmpq(low))
    context.assume("high", fmpq(high) - x)
    return context, x


@settings(max_examples=30, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(["exp", "log", "Phi", 2, 3]), min_size=1, max_size=3), st.integers(1, 19))
def test_enclosures_and_derivatives_agree_with_floats(functions, tenths):
    plain = {"exp": math.exp, "log": math.log, "Phi": ndtr, 2: math.sqrt, 3: math.cbrt}
    context, x = on_a_range(0, 2)
    number = x

    def in_floats(at):
        value = at
        for function in functions:
            value = plain[function](1 + value / (2 + at)) * at
        return value

    for function in functions:
        number = scalars.applied(context, function, number / (x + 2).coefficient + 1) * x
    formula, point = boxes.BoxFormula(context, number.coefficient, {context.parameters[0]: 0}), tenths / 10
    box, wide = ((fmpq(tenths, 10),) * 2,), ((fmpq(tenths - 1, 10), fmpq(tenths + 1, 10)),)
    with ctx.workprec(boxes.BITS):
        low, high = reals.ends(formula.on(wide))
        assert low < in_floats(point) < high
        assert reals.to_float(formula.at(0, box[0][0]).on(wide)) == pytest.approx(in_floats(point))
        slope = (in_floats(point + 1e-6) - in_floats(point - 1e-6)) / 2e-6
        assert reals.to_float(formula.derivative(0, -1).on(box)) == pytest.approx(-slope, rel=1e-5)


@pytest.mark.parametrize(
    ("ranges", "tree"),
    [
        *(
            ("-1 ; 2 ; {x}", tree)
            for tree in ("", ".", "!", "0+ . .", "0- . .", "0:2 . .", "0:0 . .", "1+ . .")
        ),
        ("-1 ; 2 ; {x}", "0+ " * 400),
        ("-1 ; 2 ; {x}", "0:1/0 . ."),
        ("1 ; 2 ; {x}", "."),
        ("1 ; 1 ; {x} * {x}", "."),
        ("-1 ; 2", "."),
        ("", "."),
    ],
)
def test_a_forged_tree_of_boxes_is_rejected(ranges, tree):
    context, x = on_a_range(-1, 2)
    with pytest.raises(BadProofError):
        boxes.on_a_box(context, scalars.exp(context, x) - 1, ">=", ranges, tree)


def test_a_derivative_does_not_carry_a_sign_across_a_pole():
    context, x = on_a_range(-1, 2)
    with pytest.raises(BadProofError):
        boxes.on_a_box(context, Form.of(-1 / x.coefficient), ">=", "-1 ; 2 ; {x}", "0+ . .")


def test_a_fact_excuses_no_point_on_the_way_to_the_case():
    context, x = on_a_range("-3/2", 2)
    context.assume("far from 0", x * x - fmpq(11, 10))
    # It is positive at -3/2, falls only where the fact is false, and is negative at 11/10.
    number = x**3 - x * 3 + 1
    with pytest.raises(BadProofError):
        boxes.on_a_box(context, number, ">=", "-3/2 ; 2 ; {x}", "0+ . 0:-1 . 0:1 ! .")
