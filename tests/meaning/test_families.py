"""`normal()`, `~` values and `risk`: the package against their references, and those against closed forms."""

from fractions import Fraction

import pytest

from tests.meaning import comparison, product
from tests.meaning.arithmetic import precise, to_precise
from tests.meaning.families import FAMILIES
from tests.meaning.noise import noisy_meaning
from tests.meaning.risks import demands
from tests.meaning.roots import meaning_at_roots

SEED, CLAIMS = 0, 9
_SEARCHED_FOR_A_FAULT = 400
_COULD_TELL = {
    "the runs share no noise": {"normal(): the gap of two runs"},
    "one draw for all turns": {"normal(): a draw at each turn"},
    "samples refute": {"normal(): a second moment"},
    "a jump is a solution": {"~ at a jump: rounding"},
    "the number as written": {"~ in h"},
    "F_S2 is not checked": {"risk: neighbors", "risk: a loss with no weight"},
    "ridges add no variance": {"risk: bounded_variance", "risk: a part that is nearly common"},
}


@pytest.mark.parametrize("name", FAMILIES)
def test_the_package_agrees_with_the_reference(name):
    family, kinds = FAMILIES[name], []
    for index in range(CLAIMS):
        found = family.compare(fields := family.generate(SEED, index).fields)
        replay = f"python -m benchmarks.meaning --family {name} --seed {SEED} --start {index} --claims 1"
        assert found.kind != comparison.DISAGREED, f"{replay}\n{comparison.report(fields, found)}"
        kinds.append(found.kind)
    # A package that decided nothing would never disagree.
    assert kinds.count(comparison.AGREED) >= CLAIMS / 3


@pytest.mark.parametrize("fault", product.PLANTED_IN_FAMILIES, ids=": ".join)
def test_a_fault_that_is_planted_in_the_package_is_found(fault, monkeypatch):
    family = FAMILIES[fault[0]]
    monkeypatch.setattr(*product.PLANTED_IN_FAMILIES[fault])
    for index in range(_SEARCHED_FOR_A_FAULT):
        claim = family.generate(SEED, index)
        if claim.constructs >= _COULD_TELL[fault[1]]:
            found = family.compare(claim.fields)
            if found.kind == comparison.DISAGREED:
                assert "raised" not in found.detail
                monkeypatch.undo()
                assert family.compare(claim.fields).kind != comparison.DISAGREED
                return
    pytest.fail("no claim shows it")


@pytest.mark.parametrize(
    ("formula", "line", "expected"),
    [
        ("E(w[0]^4)", "w += normal()", 3 * 2**2),
        ("Var(w)", "w += sum(normal() for i in range(3))", 2 * 3 * 2),
        ("E(w[0] * w[1])", "w += normal()", 0),
        ("E(dot(w - w2, w - w2))", "w += normal()", 0),
        ("E((w - w2)[0]^2)", "w += counts[0] * normal() / 3", Fraction(2, 9)),
        ("Pr(w[0] > 2)", "w += normal() * (t + 3)", precise.ncdf(precise.mpf(-2) / 5)),
    ],
)
def test_a_gaussian_closed_form(formula, line, expected):
    example = {"Z": [{"kind": "linear", "a": [1, 0]}] * 2, "counts": [2, 0], "counts2": [1, 1], "T": 2}
    found, is_noisy = noisy_meaning(
        {"claim": f"{formula} <= 0", "algorithm": {"step": [line]}, "example": [example]}
    )
    assert is_noisy
    assert abs(to_precise(found.sides[0]) - to_precise(expected)) < 1e-60


@pytest.mark.parametrize(
    ("equation", "written", "solution"),
    [
        ("x^2 == 2", "~-1.4142135624", -precise.sqrt(2)),
        ("x * exp(x) == 1", "~0.5671432904", precise.lambertw(1)),
        ("x^2 == 2", "~1.41421356", None),
        ("floor(3 * x) == 1 / 2", "~0.3333333333", None),
        ("1 / (3 * x - 1) == 0", "~0.3333333333", None),
    ],
)
def test_a_root_in_closed_form(equation, written, solution):
    fields = {"claim": "x <= 0", "assume": [equation], "vars": {"x": {}}, "example": [{"x": written}]}
    found = meaning_at_roots(fields)
    assert found is None if solution is None else abs(found.sides[0] - solution) < 1e-40


@pytest.mark.parametrize(
    ("word", "losses", "is_false", "constant"),
    [
        ("smooth", [{"kind": "square", "a": [3, 4]}, {"kind": "linear", "a": [1, 0]}], False, 12.5),
        ("strongly_convex", [{"kind": "square", "a": [1, 1]}, {"kind": "square", "a": [2, -2]}], False, 1),
        ("convex", [{"kind": "phase"}, {"kind": "square", "scale": 2}], False, None),
        ("convex", [{"kind": "phase"}, {"kind": "square", "scale": "1.999"}], True, None),
        ("differentiable", [{"kind": "hinge"}, {"kind": "square"}], True, None),
        ("quadratic", [{"kind": "huber", "b": 50}, {"kind": "square"}], True, None),
        ("nonnegative", [{"kind": "linear", "offset": "0.49"}, {"kind": "square"}], True, None),
        ("lipschitz", [{"kind": "linear", "a": [-3]}, {"kind": "hinge"}], False, 1.5),
        ("pl", [{"kind": "square", "a": [1, 2], "b": 1}] * 2, False, 5),
        ("bounded_variance", [{"kind": "square", "b": 3}, {"kind": "square", "b": -1}], False, 2),
    ],
)
def test_what_a_word_demands_of_a_mean(word, losses, is_false, constant):
    example = {"Z": losses, "counts": [1, 1], "u": losses[0].get("a", [1])}
    (demand,) = demands({"risk": [word], "example": [example]})
    assert demand.is_false == is_false
    assert demand.constant is None if constant is None else abs(demand.constant - constant) < 1e-12
