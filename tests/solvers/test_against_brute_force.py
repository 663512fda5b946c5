"""Both backends against the brute-force reference, on seeded small cases of every setting and algorithm."""

import os
import random
import re
from fractions import Fraction
from itertools import product

import numpy as np
import pytest

from boundcheck import Claim
from boundcheck.kernel import reals
from tests.judging import ends, judged
from tests.meaning.arithmetic import to_precise
from tests.meaning.formulas import parse
from tests.meaning.losses import PIECEWISE
from tests.meaning.reference import Reference
from tests.solvers.batches import on_floats

ROUNDS = int(os.environ.get("BOUNDCHECK_TEST_ROUNDS", "1"))
# Floats and fractions may land on opposite sides of a kink.
WITHOUT_KINKS = ("square", "huber", "linear")
ALGORITHMS = {
    "sgd": "sgd",
    "gd": "gd",
    "adagrad": "adagrad_norm",
    "momentum": {"init": ["m = zero"], "step": ["m = m / 2 + clip(grad(f, w), 2)", "w = w - eta[t] * m"]},
    "dropout": {"step": ["q = 1 / (t + 1)", "w = w - eta[t] * bernoulli(q)[0] * grad(f, w)"]},
    "anchored": {
        "init": ["m = grad(F_S, w)"],
        "step": ["w = w - eta[t] * (grad(f, w) - grad(f, path[0]) + m) if t % 2 == 0 else mean(path)"],
    },
    "no draws": {"init": ["m = 1"], "step": ["m = m + counts[0] / n", "w = w - grad(S[n - 1], w) / m"]},
}
OF_THE_DATA = [
    "E(sum(z(zero) for z in S) + len(S) + S[n - 1](zero + 1) + max(z(zero) for z in S))",
    "E(prod(1 + z(zero) / 8 for z in S if z(zero) > 1 / 2) + len([z for z in S if z(zero) > 1 / 2]))",
    "E(sum(z(zero) for z in S[1:]) + sum(i * counts[i] for i in range(len(Z)) if counts[i] > 0))",
    "len(S[1:]) + E([z(zero) + k for z in S for k in range(2)][n])",
    "E(sum(1 / c for c in counts if c > 0) + mean(y(zero) * z(zero + 1) for y in S for z in S))",
    "Pr(all(z(zero) > 1 / 3 for z in S)) + 2 * Pr(any(c == 1 for c in counts))",
]
OF_THE_OUTPUT = [
    "E(F_S(w))",
    "worst(norm(w))",
    "E((w[0] - E(w[0]))^2) + norm(E(w))",
    "max(E(z(w)) for z in Z)",
    "E(w[0], given=w[0] > 1 / 7)",
    "Pr(F_S(w) >= E(F_S(w)) + 1 / 1001) + E(counts[0] * w[0])",
]
OF_THE_RUN = [
    "E(sum(eta[k] * drawn[k](path[k]) for k in range(T)))",
    "E(drawn[T - 1](zero)) + sum(E(path[k][0] * w[0]) for k in range(len(path)))",
    "E(min(F_S(x) for x in path[1:]), given=drawn[0](zero) > 2 / 7)",
]
AT_RANDOM = ["E(F_S(path[random_t]) + drawn[random_t](w) + sum(eta[k] for k in range(T) if k < random_t))"]
OF_THE_PAIR = [
    "max(E(z(w) - z(w2)) for z in Z)",
    "E(removed(w2) - added(w) + F_S2(w) + counts2[0] * S2[0](w)) + worst(norm(w - w2))",
]
OF_THE_PAIRED_RUNS = [
    "Pr(hit) + E(norm(w - w2), given=not hit)",
    "E(dot(path[1] - path2[1], w2) + drawn2[T - 1](w), given=hit)",
]


def a_shape(rng, setting, algorithm, sampling, batch):
    """The fields of a claim, and the sizes that the cases of one batch share."""
    fields = {"setting": setting, "algorithm": algorithm, "domain": rng.choice(["free", "ball"])}
    sizes = {"d": rng.choice([1, 1, 2]), "n": rng.choice([1, 2, 2]), "T": 0}
    losses = 1 if setting == "function" else 2 if setting == "population" else rng.choice([2, 3])
    kinds = rng.choice([WITHOUT_KINKS, WITHOUT_KINKS, list(PIECEWISE)])
    sizes["kinds"] = [rng.choice(kinds) for _ in range(losses)]
    if algorithm != "arbitrary":
        sizes["T"] = rng.randint(1, 2 if batch > 1 and sampling == "iid" else 3)
        fields |= {"sampling": sampling, "batch": batch}
        if rng.random() < 0.3:
            fields["step_size"] = "1 / (t + d)"
        if rng.random() < 0.3:
            fields["start"] = "project(zero + 3)" if setting == "function" else "project(grad(F_S, zero))"
        if rng.random() < 0.3:
            fields["output"] = rng.choice(["mean(path[1:])", "path[random_t] + grad(drawn[0], zero)"])
    return fields, sizes


def an_example(rng, fields, sizes):
    def number(low=-8, high=8):
        return Fraction(rng.randint(low, high), 4)

    def point(reach=8):
        return [number(-reach, reach) for _ in range(sizes["d"])]

    losses = [
        {
            "kind": kind,
            "a": point(),
            "b": number(),
            "scale": number(1),
            "ridge": number(0, 1),
            "offset": number(0, 2),
        }
        for kind in sizes["kinds"]
    ]
    setting, indices = fields["setting"], range(len(losses))
    example = {"f": losses[0]} if setting == "function" else {"Z": losses}
    if setting == "population":
        share = Fraction(rng.choice([0, 1, 2, 2, 4, 5]), 5)
        example |= {"n": sizes["n"], "probs": [share, 1 - share]}
    elif setting != "function":
        data = rng.choices(indices, k=rng.randint(1, 3))
        example["counts"] = [data.count(index) for index in indices]
        if setting == "neighbors":
            data[0] = rng.choice([index for index in indices if index != data[0]])
            example["counts2"] = [data.count(index) for index in indices]
    if fields["domain"] == "ball":
        example["W"] = {"center": point(2), "radius": number(5, 8)}
    if fields["algorithm"] == "arbitrary":
        listed = ",".join(map(str, example.get("counts", [example.get("n"), 0])))
        keys = ["*"] if setting == "function" else ["*", listed]
        example["outputs"] = {key: [point(1), point(1), point(1)] for key in keys}
    elif "step_size" in fields:
        example["T"] = sizes["T"]
    else:
        example["eta"] = [number(1, 4) for _ in range(sizes["T"])]
    if fields["algorithm"] == "adagrad_norm":
        example["b0"] = number(1)
    return example


def formulas_for(fields):
    setting, algorithm = fields["setting"], fields["algorithm"]
    iterative = algorithm != "arbitrary"
    found = OF_THE_OUTPUT + (OF_THE_RUN + AT_RANDOM) * iterative
    paired = OF_THE_PAIR + OF_THE_PAIRED_RUNS * iterative
    if isinstance(algorithm, dict) and "init" in algorithm:
        found.append("E(norm(zero + m[T] - m[0]))")
        paired.append("E(norm(zero + m[T] - m2[1]))")
    if setting == "function":
        return [text.replace("F_S", "f") for text in found if not re.search(r"\b(Z|counts)\b", text)]
    found += OF_THE_DATA
    if setting == "population":
        found += ["E(F(w) - F_S(w))", "E(F(w)^2) + probs[0]", "max(worst_pair(E(z(w) - z(w2))) for z in Z)"]
        found += [f"{form}({text})" for form in ("worst_pair", "mean_pair") for text in paired[:3]]
    return found + paired * (setting == "neighbors")


def scenarios():
    schemes = [("iid", 1), ("iid", 2), ("shuffle", 1), ("shuffle", 2), ("cyclic", 1), ("cyclic", 2)]
    for setting, name, (sampling, batch) in product(
        ("dataset", "neighbors", "population"), ALGORITHMS, schemes
    ):
        draws = name not in ("gd", "no draws")
        if draws or (sampling, batch) == ("iid", 1):
            yield setting, name, sampling, batch
    for setting in ("function", "dataset", "neighbors", "population"):
        yield setting, "arbitrary", "iid", 1
    for name in ("sgd", "gd", "adagrad", "momentum", "dropout"):
        yield "function", name, "iid", 1


@pytest.mark.parametrize("seed", range(ROUNDS))
@pytest.mark.parametrize(("setting", "name", "sampling", "batch"), list(scenarios()))
def test_both_backends_agree_with_brute_force(setting, name, sampling, batch, seed):
    rng = random.Random(f"{setting} {name} {sampling} {batch} {seed}")
    fields, sizes = a_shape(rng, setting, ALGORITHMS.get(name, name), sampling, batch)
    if name == "dropout" and batch > 1:
        # The reference's time for an E inside an E is the square of the outcomes, which each coin doubles.
        sizes["d"] = 1
    examples = [an_example(rng, fields, sizes) for _ in range(1 if name == "arbitrary" else 5)]
    formulas = formulas_for(fields)
    if name not in ("sgd", "arbitrary"):
        formulas = rng.sample(formulas, 6)
    reference = Reference(fields, examples[0])
    for text in formulas:
        claim = Claim(f"{text} <= inf", example=examples, **fields)
        expected = reference.fixed_value(parse(text).value)
        certificate = judged(claim, claim.examples[0])
        if expected is None:
            assert certificate.status == "undefined", text
        else:
            errors = [abs(to_precise(end) - to_precise(expected)) for end in ends(certificate.lhs)]
            assert max(errors) < 1e-20 * (1 + abs(expected)), text
        if set(sizes["kinds"]) <= set(WITHOUT_KINKS):
            alone = [on_floats(claim, [case])[0] for case in claim.examples]
            close = {"rtol": 1e-9, "atol": 1e-12, "err_msg": text}
            np.testing.assert_allclose(alone[0], reals.to_float(certificate.lhs), **close)
            np.testing.assert_allclose(on_floats(claim, claim.examples), alone, **close)
