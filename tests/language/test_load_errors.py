"""What is refused as it loads, and its nearest neighbours that are not."""

import re

import pytest

from boundcheck import Claim, InputError

RANGE = {"min": 0, "max": 1}
SGD = {"setting": "dataset", "algorithm": "sgd"}
PAIR = {"setting": "neighbors", "algorithm": "sgd"}
POPULATION = {"setting": "population", "algorithm": "sgd"}
Z = [{"kind": "huber"}, {"kind": "square"}]


def table(*step, init=(), setting="neighbors"):
    return {"setting": setting, "algorithm": {"init": list(init), "step": list(step)}}


def refused(words, claim="E(w[0]) <= 1", **fields):
    with pytest.raises(InputError, match=re.escape(words)):
        Claim(claim, **fields)


@pytest.mark.parametrize(
    ("fields", "is_random"),
    [
        (SGD, True),
        (SGD | {"sampling": "shuffle"}, True),
        (SGD | {"sampling": "cyclic"}, False),
        (SGD | {"algorithm": "gd"}, False),
        (SGD | {"algorithm": ["gd", "sgd"]}, True),
        (SGD | {"algorithm": "gd", "output": "path[random_t]"}, True),
        (SGD | {"algorithm": "arbitrary"}, True),
        (SGD | {"setting": "function"}, False),
        (POPULATION | {"algorithm": "gd"}, True),
        (table("w = w - grad(F_S, w)"), False),
        (table("w = w - m", "m = grad(f, w)", init=["m = 0"]), True),
        (table("w = w - bernoulli(1 / 2)", setting="function"), True),
        (table("w = w + normal()", setting="function"), True),
    ],
)
def test_randomness_is_read_off_the_formulas(fields, is_random):
    if is_random:
        refused("still random", "w[0] <= 1", **fields)
        refused("still random", "1 <= 1", assume=["w[0] <= 1"], **fields)
    else:
        assert Claim("w[0] <= 1", **fields).expect == "holds"


@pytest.mark.parametrize(
    ("words", "claim", "fields"),
    [
        ("still random", "sum(1 for z in S if z(zero) > 0) <= 1", POPULATION),
        ("still random", "worst_pair(w[0]) <= 1", POPULATION),
        ("may not be random", "E(sum(range(counts[0]))) <= 1", POPULATION),
        ("slice is random", "E(sum(eta[:random_t])) <= 1", SGD),
        ("random loop variable", "E(sum(E(x[0]) for x in path)) <= 1", SGD),
        ("random loop variable", "E(sum(worst_pair(E(z(w))) for z in S)) <= 1", POPULATION),
        ("inside worst_pair", "E(w2[0]) <= 1", POPULATION),
        ('setting = "population"', "E(F(w)) <= 1", SGD),
        ("convex", "norm(argmin(F_S)) <= 1", SGD),
        ("only inside the algorithm", "E(bernoulli(1 / 2)[0]) <= 1", SGD),
        ("a point, where a number", "E(w) <= 1", SGD),
        ("not a comparison", "1 != 2", {}),
        ("not distinct", "own(a=1, a=2) <= 1", {"functions": {"own": abs}}),
        ("already under [vars]", "x <= 1", {"vars": {"x": RANGE}, "let": {"x": "1"}}),
        ("Rename", "b0 <= 1", SGD | {"algorithm": "adagrad_norm", "vars": {"b0": RANGE}}),
        ("Rename", "w2 <= 1", POPULATION | {"let": {"w2": "1"}}),
        ("cycle", "a <= 1", {"let": {"a": "a + 1"}}),
    ],
)
def test_a_formula_is_refused(words, claim, fields):
    refused(words, claim, **fields)


@pytest.mark.parametrize(
    ("words", "fields"),
    [
        ("`step_size` depends on the run", SGD | {"step_size": "1 / norm(path[t])"}),
        ("`step_size` depends on the run", PAIR | {"step_size": "1 / counts[0]"}),
        ("`step_size` depends on the run", POPULATION | {"step_size": "1 / E(counts[0])"}),
        ("local name", table("w = E(w)")),
        ("local name", table("w = E(grad(f, zero))")),
        ("cannot take `E`", table("w = E(path[t]) + grad(f, w)")),
        ("cannot take `E`", POPULATION | {"output": "E(path[T])"}),
        ("other run's", table("w = grad(removed, w)")),
        ("other run's", PAIR | {"start": "grad(F_S2, zero)"}),
        ("other run's", POPULATION | {"output": "grad(F, zero)"}),
        ("cannot read `w`", SGD | {"output": "w"}),
        ("only if `init` sets it", table("w = m", "m = 1")),
        ("Assign to another name", table("w = w", "eta = 1")),
        ("needs an iterative algorithm", SGD | {"algorithm": "arbitrary", "batch": 2}),
        ("Did you mean `shuffle`?", SGD | {"sampling": "shufle"}),
        ("Upgrade", SGD | {"format": 2}),
    ],
)
def test_an_algorithm_is_refused(words, fields):
    refused(words, **fields)


@pytest.mark.parametrize(
    ("words", "change"),
    [
        ("not a neighbour", {"counts2": [2, 0]}),
        ("not a neighbour", {"counts2": [0, 2]}),
        ("one for each loss", {"counts": [2]}),
        ("whole number", {"counts": [1.5, 0.5]}),
        ("not positive", {"eta": [1, 0]}),
        ("same length", {"Z": [Z[0], {"kind": "huber", "a": [1, 1]}]}),
        ("negative `scale`", {"Z": [Z[0], {"kind": "huber", "scale": -1}]}),
        ("jumps down", {"Z": [Z[0], {"kind": "spline", "knots": [0, 1, 1], "slopes": [0, 2, 1]}]}),
        ("does not hold `zero`", {"W": {"center": [2], "radius": 1}, "x": [2]}),
        ("does not hold `x`", {"x": [2]}),
        ("not a finite number", {"eta": [float("nan")]}),
        ("two ways", {"η": [1]}),
        ("unknown key `T`", {"T": 1}),
    ],
)
def test_an_example_is_refused(words, change):
    example = {
        "Z": Z,
        "counts": [2, 0],
        "counts2": [1, 1],
        "eta": [1],
        "x": [0],
        "W": {"center": [0], "radius": 1},
    }
    fields = PAIR | {"domain": "ball", "vars": {"x": "point"}}
    assert len(Claim("E(w[0]) <= x[0]", example=[example], **fields).examples) == 1
    refused(words, "E(w[0]) <= x[0]", example=[example | change], **fields)


@pytest.mark.parametrize(
    "name", ["n", "T", "G", "eta", "w", "f", "clip", "radius", "normal", "hit", "ln", "true"]
)
def test_a_name_that_this_claim_does_not_define_is_the_users(name):
    assert list(Claim(f"{name} <= 1", vars={name: RANGE}).spec.variables) == [name]
