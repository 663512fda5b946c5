"""The reference against closed forms."""

import math
import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import pytest

from tests.meaning.arithmetic import to_precise
from tests.meaning.losses import PIECEWISE, SMOOTH
from tests.meaning.reference import meaning

# The loss k has the value k at 1, and the gradient k.
LINES = [{"kind": "linear", "a": [slope]} for slope in (1, 2, 3)]
FUNCTION = {"f": LINES[0], "eta": [1, 1, 1]}
DATASET = {"Z": LINES, "counts": [1, 1, 1], "eta": [1, 1]}
NEIGHBORS = {"Z": LINES, "counts": [2, 1, 0], "counts2": [1, 1, 1], "eta": [1, 1]}
POPULATION = {"Z": LINES, "probs": ["1/4", "3/4", 0], "n": 2, "eta": [1, 1]}


def meaning_of(claim, example, fault=None, **fields):
    return meaning({"claim": claim, "example": [example], **fields}, fault, math.inf)


def value(formula, example, fault=None, **fields):
    sides = meaning_of(f"{formula} <= 0", example, fault, **fields).sides
    return sides and sides[0]


@pytest.mark.parametrize(
    ("line", "coins"),
    [
        ("w += bernoulli(1/3)", 3),
        ("w += sum(bernoulli(1/3) for i in range(2))", 6),
        ("w = sum(bernoulli(1/3) for i in range(2) for j in range(3) if j > 0) if t == 2 else w", 4),
        ("w += sum(1 for i in [5, 5] if bernoulli(1/3)[0] == 1)", 6),
        ("w += bernoulli(1/3) + bernoulli(1/3)", 6),
        ("w += coin + coin", 6),
    ],
)
def test_fresh_coins_add_up_to_a_binomial(line, coins):
    fields = {"algorithm": {"step": [line]}, "let": {"coin": "bernoulli(1/3)"}}
    assert value("E(w[0]^2) - E(w[0])^2", FUNCTION, **fields) == coins * Fraction(2, 9)


def test_a_local_name_holds_one_draw():
    table = {"step": ["coin = bernoulli(1/2)", "w += coin - coin"]}
    assert value("worst(norm(w))", FUNCTION, algorithm=table) == 0


def test_the_faults_give_the_wrong_closed_forms():
    table = {"step": ["w += sum(bernoulli(1/2) for i in range(1))"]}
    assert value("E(w[0]^2) - E(w[0])^2", FUNCTION, "reused draw", algorithm=table) == Fraction(9, 4)
    assert value("Pr(S[0](1) == 2)", POPULATION, "sorted sample") == Fraction(9, 16)


def test_the_two_runs_share_a_draw_by_position():
    table = {"step": ["w += sum(z(1) * bernoulli(1/2) for z in S)"]}
    # Only the coins of the first position are left, one for each update.
    assert value("E((w2 - w)[0]^2)", NEIGHBORS, algorithm=table) == 4 * Fraction(3, 2)


@pytest.mark.parametrize(
    ("formula", "example", "fields", "expected"),
    [
        ("E(w[0]^2)", DATASET, {}, 16 + 2 * Fraction(2, 3)),
        ("E(w[0]^2)", DATASET, {"sampling": "shuffle"}, Fraction(9 + 16 + 25, 3)),
        ("E(w[0]^2)", DATASET, {"batch": 2}, 16 + Fraction(2, 3)),
        ("w[0]", DATASET, {"sampling": "cyclic", "batch": 2}, -Fraction(1 + 2 + 3 + 1, 2)),
        ("E(path[random_t][0])", DATASET, {}, -1),
        ("E(w[0], given=drawn[0](1) == 3)", DATASET, {}, -5),
        ("E(w[0], given=drawn[0](1) == 4)", DATASET, {}, None),
        ("w[0]", DATASET | {"W": {"center": [1], "radius": 2}}, {"algorithm": "gd"}, -1),
        ("sum(10^i * S2[i](1) for i in range(n))", NEIGHBORS, {}, 213),
        ("Pr(hit)", NEIGHBORS, {}, 1 - Fraction(2, 3) ** 2),
        ("Pr[hit, random_t == 0]", NEIGHBORS, {"sampling": "shuffle"}, Fraction(1, 3)),
        ("hit + (w - w2)[0]", NEIGHBORS, {"sampling": "cyclic"}, 3),
        ("Pr(S[0](1) == 2, S[1](1) == 1)", POPULATION, {}, Fraction(3, 16)),
        ("E(w[0]^2) - E(w[0])^2", POPULATION, {"sampling": "cyclic"}, 2 * Fraction(3, 16)),
        ("worst(S[0](1))", POPULATION, {}, 2),
        ("worst_pair(S[0](1) - S2[0](1))", POPULATION, {}, 2),
        ("mean_pair((S[0](1) - S2[0](1))^2)", POPULATION, {}, Fraction(3, 16)),
        ("mean_pair(hit)", POPULATION | {"eta": [1]}, {"sampling": "cyclic"}, Fraction(1, 2)),
    ],
)
def test_a_closed_form(formula, example, fields, expected):
    assert value(formula, example, **{"algorithm": "sgd", **fields}) == expected


@pytest.mark.parametrize("kind", [*PIECEWISE, *SMOOTH])
@pytest.mark.parametrize("at", ["-2", "-1", "-0.3", "0", "0.6", "1", "1.5"])
def test_a_gradient_is_the_symmetric_difference(kind, at):
    gap = f"grad(f, {at})[0] - (f({at} + 1e-20) - f({at} - 1e-20)) / 2e-20"
    assert abs(value(gap, {"f": {"kind": kind, "ridge": 1, "scale": 3}})) < 1e-18


def test_the_prox_and_the_minimiser_are_stationary():
    example = {"f": {"kind": "square", "a": [1, -2], "b": 3, "ridge": "1/2"}}
    assert value("norm(grad(f, prox(f, zero + 1, 3)) - env_grad(f, zero + 1, 3))", example) == 0
    assert value("norm(grad(f, argmin(f)))", example) == 0
    assert value("env(f, 2, 3)", {"f": {"kind": "square"}}) == Fraction(4, 2 * (1 + 3))


# The norm of the first coordinate, a quarter turn about (0, 1), and a triangle.
OBJECTS = {
    "g": ("function", {"kind": "absolute", "a": [1, 0]}),
    "bump": ("function", {"kind": "phase", "a": [1, 0]}),
    "soft": ("function", {"kind": "logistic", "a": [1, 2]}),
    "A": ("operator", {"matrix": [[0, 1], [-1, 0]], "offset": [-1, 0]}),
    "C": ("set", {"hull": [[1, 1], [3, 1], [1, 3]]}),
}


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("prox(g, 3, 2)", (1, 3)),
        ("prox(g, 1, 2)", (0, 1)),
        ("prox(g + ridge(1) - linear(1), 3, 1, within=C)", (Fraction(3, 2), 2)),
        ("prox(g - g, 3, 1, within=C)", (2, 2)),
        ("prox(-g, 3, 1)", None),
        ("prox(bump, 3, 1)", None),
        ("prox(0 * g, 3, 1, within=W) * sqrt(2)", (2, 2)),
        ("prox(soft, 0, 1) + grad(soft, prox(soft, 0, 1))", (0, 0)),
        ("argmin(g, within=C)", (1, 1)),
        ("argmin(linear(1), within=C) + infimum(-g, within=C)", (-2, -2)),
        ("zero + infimum(bump + g / 2, within=C)", (Fraction(1, 2),) * 2),
        ("root(A)", (0, 1)),
        ("root(A + grad(2 * g + ridge(1)))", (0, 0)),
        ("root(A, within=C)", (1, 3)),
        ("fixed_point(A)", (Fraction(-1, 2), Fraction(1, 2))),
        ("resolvent(A, 1, 1)", (Fraction(1, 2), Fraction(3, 2))),
        ("project(zero + 3, onto=C) + lmo(C, -1)", (5, 3)),
        ("zero + diameter(C)^2 + (zero + 2 in C) + (zero in C)", (9, 9)),
    ],
)
def test_a_point_that_is_known_in_closed_form(formula, expected):
    example = {name: written for name, (_, written) in OBJECTS.items()}
    example |= {"d": 2, "W": {"center": [0, 0], "radius": 2}}
    declared = {name: {"type": type_} for name, (type_, _) in OBJECTS.items()}
    found = [value(f"({formula})[{axis}]", example, vars=declared) for axis in range(2)]
    if expected is None:
        assert found == [None, None]
    else:
        assert all(abs(to_precise(x) - to_precise(y)) < 1e-30 for x, y in zip(found, expected, strict=True))


@pytest.mark.parametrize("formula", ["infimum(g - linear(2))", "infimum(-g)", "argmin(linear(1))[0]"])
def test_a_function_that_falls_for_ever_puts_the_case_outside(formula):
    example, declared = {"d": 2, "g": OBJECTS["g"][1]}, {"g": {"type": "function"}}
    assert meaning_of(f"{formula} <= 0", example, vars=declared).status == "outside"


@pytest.mark.parametrize(
    ("claim", "status"),
    [
        ("0.1 + 0.2 == 0.3", "holds"),
        ("1 < 1", "refuted"),
        ("sqrt(2) * sqrt(2) > 2", "refuted"),
        ("floor(log(9) / log(3)) == 2", "holds"),
        ("2²^3 == 64", "holds"),
        ("-2^2 == -4", "holds"),
        ("(0 > 0 and 1 / 0 > 0) == 0", "holds"),
        ("(1 / 0 > 0 and 0 > 0) == 0", "undefined"),
        ("[1, 2][0 - 1] == 2", "undefined"),
        ("sum(i for i in range(2) if 1 / i > 0) == 1", "undefined"),
    ],
)
def test_a_verdict(claim, status):
    assert meaning_of(claim, {}).status == status


def test_only_a_jump_that_floats_could_miss_is_noted():
    assert meaning_of("(1 / 3 * 3 >= 1) <= 1", {}).near_jump
    assert meaning_of("grad(f, 0)[0] <= 1", {"f": {"kind": "hinge"}}).near_jump
    assert not meaning_of("sum(i == 1 for i in range(3)) <= 1", {}).near_jump


def test_the_reference_imports_nothing_from_the_package():
    modules = (
        "reference",
        "grammar",
        "noise",
        "noise_claims",
        "roots",
        "root_claims",
        "risks",
        "risk_claims",
    )
    imports = "".join(f"import tests.meaning.{name}; " for name in modules)
    code = f"{imports}import sys; sys.exit('boundcheck' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True, cwd=Path(__file__).parents[2])
