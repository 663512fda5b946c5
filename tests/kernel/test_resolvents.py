"""Resolvents of operators that are no gradients, against their defining equation."""

import random

import pytest

from tests.judging import certified, ends


@pytest.mark.parametrize("kind", ["logistic", "exp"])
def test_the_resolvent_of_a_twist_and_a_curve_solves_its_equation(kind):
    for seed in range(15):
        rng = random.Random(seed)
        twist, a, offset = rng.randint(1, 6), *([rng.randint(-3, 3) for _ in range(2)] for _ in range(2))
        curve = {"kind": kind, "a": a, "b": rng.randint(-2, 2), "scale": rng.choice([1, 10])}
        found = certified(
            "norm(v + 2 * A(v)) <= 1e-15",
            {"A": {"matrix": [[rng.randint(0, 2), twist], [-twist, 0]], "offset": offset, "gradient": curve}},
            vars={"A": {"type": "operator", "is": ["monotone"]}},
            let={"v": "resolvent(A, 0, 2)"},
        )
        assert found.status == "holds", seed
        assert ends(found.lhs)[1] < 1e-15
