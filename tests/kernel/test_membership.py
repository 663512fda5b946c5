"""Whatever the judge admits obeys its class's definition at many points.

The candidates are arbitrary, so many are no members. Each constant is left out, and so is the tightest that
the judge accepts, or else it is given at random.
"""

import os
import random
from fractions import Fraction
from itertools import combinations, product

import numpy as np
import pytest

from boundcheck import Claim, InputError
from boundcheck.kernel.classes import CLASSES, RISK_CLASSES
from boundcheck.kernel.kinds import KIND_NAMES, POWER
from boundcheck.kernel.losses import build_loss
from boundcheck.kernel.maps import OPERATOR_CLASSES
from boundcheck.kernel.terms import Hull
from boundcheck.solvers.arrays import FLOATS
from tests.judging import judged

ROUNDS = int(os.environ.get("BOUNDCHECK_TEST_ROUNDS", "1"))
POINTS, FEWEST = 600, 5
# The members that are in no plainer class: the kinds of their terms, and whether they have a ridge.
RARE_MEMBERS = {
    "pl": ([["spline"]], True),
    "holder_smooth": ([[POWER], [POWER, "huber"]], False),
    "l0_l1_smooth": ([["exp", "linear"], ["exp", "huber"], ["logistic"]], False),
}


class Candidates:
    """Tables as a claim file has them. Those of one case are often alike, or few would be members."""

    def __init__(self, seed, word):
        self.rng = rng = random.Random(seed)
        self.d, self._kinds = rng.choice([1, 2, 2]), rng.sample([*KIND_NAMES, POWER, "square", "linear"], 2)
        self._shared, self._ridge = self._term(), rng.choice([0, 0, self.number(1)])
        self._rare = RARE_MEMBERS.get(word) if seed % 2 else None

    def number(self, low=-8, high=8):
        return str(Fraction(self.rng.randint(low, high), 4))

    def point(self):
        return [self.number() for _ in range(self.d)]

    def _term(self, kind=None):
        rng, number, kind = self.rng, self.number, kind or self.rng.choice(self._kinds)
        term = {"kind": kind, "a": self.point(), "b": number(), "scale": number(0), "offset": number(-1, 4)}
        if kind == "spline":
            knots = sorted(Fraction(number()) for _ in range(4))
            slopes = [number(-4, 0), number(-4, 4), number(-4, 4), number(0, 4)]
            term |= {"knots": [*map(str, knots)], "slopes": slopes}
        elif kind == "max_affine":
            planes = range(rng.randint(1, 3))
            shape = {"smoothing": number(1, 2), "concavity": number(1, 4), "floor": number()}
            shape = {key: value for key, value in shape.items() if rng.random() < 0.4}
            shape |= {"limit": number(1)} if "concavity" in shape and rng.random() < 0.5 else {}
            term |= {"a": [self.point() for _ in planes], "b": [number() for _ in planes], **shape}
        return term | ({"exponent": rng.choice(["3/2", "3/2", "5/4", 2])} if kind == POWER else {})

    def loss(self):
        rng = self.rng
        if self._rare:
            kinds, has_ridge = self._rare
            return [
                self._term(kind) | {"ridge": self.number(1) if has_ridge else 0} for kind in rng.choice(kinds)
            ]
        first, *others = rng.choice(
            [[self._term()]] * 2 + [[self._term(), self._term()], [self._shared, self._term()]]
        )
        return [first | {"ridge": self._ridge if rng.random() < 0.9 else self.number(0)}, *others]

    def constants(self, names):
        return {name: self.number(1, 24) for name in names if name and self.rng.random() < 0.3}

    def parameters(self, word):
        values = {"holder_smooth": {"alpha": self.rng.choice(["1/2", "1/2", "1/4", 1, 1, "3/2"])}}
        return (values | {"l0_l1_smooth": {"L1": self.number(1, 12)}}).get(word, {})

    def domain(self, kind):
        if kind == "convex":
            return {"W": {"hull": [[0] * self.d, self.point(), self.point()]}}
        return (
            {"W": {"center": [self.number(-2, 2)] * self.d, "radius": self.number(3)}}
            if kind == "ball"
            else {}
        )


def admitted(claim, make, count, word=None):
    """The cases that are not outside the claim, with their constants."""
    found = []
    for seed in range(count * ROUNDS):
        try:
            case = claim.read_case(make(Candidates(seed, word)))
        except InputError:
            continue
        if (judgement := judged(claim, case)).status != "outside":
            found.append(judgement.case)
    assert FEWEST <= len(found) < count * ROUNDS
    return found


def floats(values):
    return np.array(values, dtype=float)


def norm(points):
    return np.linalg.norm(points, axis=0)


def pairs(dimension):
    """At all scales, both near each other and far apart."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(dimension, 1, 1, 1, POINTS)) * np.geomspace(0.1, 8, POINTS)
    return x, x + rng.normal(size=x.shape) * rng.choice([0.001, 0.1, 1, 4], POINTS)


def in_the_domain(case, x):
    if (domain := case.get("W")) is None:
        return x * np.geomspace(1, 5, POINTS)
    if isinstance(domain, Hull):
        shares = np.random.default_rng(0).dirichlet([0.2] * len(domain.points), POINTS)
        return (shares @ floats(domain.points)).T.reshape(x.shape)
    return floats(domain.center).reshape(-1, 1, 1, 1, 1) + x / np.maximum(norm(x), 1) * float(domain.radius)


def at_most(left, right):
    """Up to rounding. What overflows counts as too large."""
    return bool((left <= right + 1e-6 * (np.abs(right) + 1e-3)).all())


def jump(gradient, x, y):
    """What is left of the gradient's change from x to y, after halving the way again and again."""
    y = x + (y - x) / np.maximum(10 * norm(y - x), 1)
    at_x, at_y = gradient(x), gradient(y)
    for _ in range(45):
        at_middle = gradient(middle := (x + y) / 2)
        is_first = norm(at_middle - at_x) > norm(at_middle - at_y)
        x, at_x = np.where(is_first, x, middle), np.where(is_first, at_x, at_middle)
        y, at_y = np.where(is_first, middle, y), np.where(is_first, at_middle, at_y)
    return norm(at_x - at_y) / (1 + norm(at_x))


def is_true_of(word, losses, weights, case):
    """Of the weighted mean of the losses."""
    losses, shares = [build_loss(terms, FLOATS) for terms in losses], floats(weights) / float(sum(weights))
    present = [(loss, share) for loss, share in zip(losses, shares, strict=True) if share]

    def value(at):
        return sum(share * loss.value(at) for loss, share in present)

    def gradient(at):
        return sum(share * loss.gradient(at) for loss, share in present) + 0 * at

    of, (x, y) = RISK_CLASSES[word], pairs(case["d"])
    constant, parameter = (float(case.get(name, 0)) for name in (of.constant, of.parameter))
    change, run = gradient(x) - gradient(y), norm(x - y)
    bend = (change * (x - y)).sum(0) / run**2
    match word:
        case "nonnegative":
            return at_most(-value(x), 0)
        case "convex" | "strongly_convex" | "weakly_convex":
            return at_most(-constant if word == "weakly_convex" else constant, bend)
        case "smooth":
            return at_most(norm(change), constant * run)
        case "lipschitz":
            return at_most(norm(gradient(in_the_domain(case, x))), constant)
        case "bounded":
            return at_most(abs(value(in_the_domain(case, x)) - constant / 2), constant / 2)
        case "differentiable":
            return at_most(jump(gradient, x, y), 2e-3)
        case "quadratic":
            return at_most(norm(gradient(x) + gradient(y) - 2 * gradient((x + y) / 2)), 1e-9)
        case "pl":
            return at_most(
                2 * constant * (value(x) - min(value(x).min(), value(y).min())), norm(gradient(x)) ** 2
            )
        case "holder_smooth":
            return 0 < parameter <= 1 and at_most(norm(change), constant * run**parameter)
        case "l0_l1_smooth":
            # The bound on the Hessian, integrated along the way.
            growth = np.expm1(parameter * run) / parameter
            return at_most(norm(change), (constant + parameter * norm(gradient(x))) * growth)
        case "bounded_variance":
            spread = sum(share * norm(loss.gradient(x) - gradient(x)) ** 2 for loss, share in present)
            return at_most(spread[norm(gradient(x)) < 1e6], constant**2)
    raise AssertionError(f"no definition of {word}")


def domains_of(words):
    return [
        (word, kind)
        for word, of in words.items()
        for kind in ["free", "ball", "convex"][: 3 if of.on_domain else 1]
    ]


def extras(make, word, domain):
    return make.constants([RISK_CLASSES[word].constant]) | make.parameters(word) | make.domain(domain)


@pytest.mark.parametrize(("word", "domain"), domains_of(CLASSES))
@np.errstate(all="ignore")
def test_an_admitted_loss_is_a_member(word, domain):
    claim = Claim("f(0) <= inf", setting="function", losses=[word], domain=domain)
    for case in admitted(claim, lambda make: {"f": make.loss(), **extras(make, word, domain)}, 100, word):
        assert is_true_of(word, [case["f"]], [1], case), case


DATA = {
    "dataset": [{"counts": [2, 1, 0]}, {"counts": [1, 0, 0]}],
    "neighbors": [{"counts": [2, 0, 0], "counts2": [1, 1, 0]}, {"counts": [1, 0, 0], "counts2": [0, 0, 1]}],
    "population": [{"probs": ["9/10", 0, "1/10"], "n": 1}, {"probs": [0, 1, 0], "n": 2}],
}


@pytest.mark.parametrize(("word", "domain"), domains_of(RISK_CLASSES))
@np.errstate(all="ignore")
def test_an_admitted_risk_is_a_member(word, domain):
    # The settings take turns, since they differ only in which weights they read.
    setting = list(DATA)[domains_of(RISK_CLASSES).index((word, domain)) % len(DATA)]
    claim = Claim("Z[0](0) <= inf", setting=setting, risk=[word], domain=domain)

    def table(make):
        return {
            "Z": [make.loss() for _ in range(3)],
            **make.rng.choice(DATA[setting]),
            **extras(make, word, domain),
        }

    for case in admitted(claim, table, 100, word):
        for weights in ("counts", "counts2", "probs"):
            assert weights not in case or is_true_of(word, case["Z"], case[weights], case), case


def obeys(word, case, step, change):
    inner, run, rise = (step * change).sum(0), norm(step), norm(change)
    constant = float(case.get(OPERATOR_CLASSES[word].constant, 0))
    sides = {
        "monotone": (-inner, 0),
        "nonexpansive": (rise, run),
        "strongly_monotone": (constant * run**2, inner),
        "lipschitz": (rise, constant * run),
        "cocoercive": (constant * rise**2, inner),
    }
    return at_most(*sides[word])


def operator_claim(words):
    return Claim("norm(A(0)) <= inf", vars={"A": {"type": "operator", "is": list(words)}})


def a_matrix(make):
    """Mostly near the edge of being monotone, and of any rank."""
    a, rng = floats([*map(Fraction, make.point())]) / 2, make.rng
    twist = rng.choice([0, 0, 0.25, 1]) * np.subtract.outer(range(make.d), range(make.d))
    return np.outer(a, a) + twist + rng.choice([0, 0, 0.25, 0.25, -0.25]) * np.eye(make.d)


@pytest.mark.parametrize(
    "words", [*combinations(OPERATOR_CLASSES, 1), *combinations(OPERATOR_CLASSES, 2)], ids=" ".join
)
@np.errstate(all="ignore")
def test_an_admitted_operator_is_a_member(words):
    def table(make):
        bend = {"gradient": make.loss(), "factor": make.rng.choice(["1/16", "1/16", 1, "-1/16"])}
        record = {
            "matrix": a_matrix(make).tolist(),
            "offset": make.point(),
            **make.rng.choice([{}, bend, bend]),
        }
        return {"A": record, **make.constants(OPERATOR_CLASSES[word].constant for word in words)}

    for case in admitted(operator_claim(words), table, 60):
        record, (x, y) = case["A"], pairs(case["d"])
        change = np.tensordot(floats(record.matrix), x - y, 1)
        if record.gradient:
            loss = build_loss(record.gradient, FLOATS)
            change = change + float(record.factor) * (loss.gradient(x) - loss.gradient(y))
        assert all(obeys(word, case, x - y, change) for word in words), case


def a_table(make):
    """A point may stand twice, with two values."""
    points = floats([[*map(Fraction, make.point())] for _ in range(3)])[[0, 1, make.rng.choice([0, 2, 2])]]
    noise = floats([[*map(Fraction, make.point())] for _ in points]) * make.rng.choice([0, 0.125, 1])
    return {"points": points.tolist(), "values": (points @ a_matrix(make).T + noise).tolist()}


@pytest.mark.parametrize("word", OPERATOR_CLASSES)
def test_an_admitted_table_meets_its_word_on_every_pair(word):
    def table(make):
        return {"A": a_table(make), **make.constants([OPERATOR_CLASSES[word].constant])}

    for case in admitted(operator_claim([word]), table, 60):
        x, values = floats(case["A"].points).T, floats(case["A"].values).T
        assert obeys(word, case, x[:, None] - x[..., None], values[:, None] - values[..., None]), case


@pytest.mark.parametrize("words", [*combinations(OPERATOR_CLASSES, 2)], ids=" ".join)
def test_no_table_is_admitted_with_two_words(words):
    claim, half = operator_claim(words), {"points": [[0], [2]], "values": [[0], [1]]}
    with pytest.raises(InputError, match="a table cannot show"):
        claim.read_case({"A": half})


@pytest.mark.parametrize("word", ["diameter(D)", "diameter(2)"])
def test_an_admitted_set_is_no_wider_than_its_word(word):
    claim = Claim("norm(lmo(C, 1)) <= inf", vars={"C": {"type": "set", "is": [word]}})

    def table(make):
        hull = [make.point() for _ in range(make.rng.randint(1, 4))]
        return {"C": {"hull": hull}, **({"D": make.number(1, 16)} if "D" in word else {})}

    for case in admitted(claim, table, 60):
        for first, second in product(case["C"].points, repeat=2):
            assert sum((a - b) ** 2 for a, b in zip(first, second, strict=True)) <= case.get("D", 2) ** 2
