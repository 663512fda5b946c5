"""The finder on claims outside the catalogue, and on the claims that others use."""

from pathlib import Path

import pytest

import boundcheck
from boundcheck.language.hints import hinted_problem
from boundcheck.language.printing import Printer

PROVABLE = sorted((Path(__file__).parents[1] / "data" / "provable").glob("*.claim.toml"))
NEAR_THE_TOP = """
setting = "function"
losses = ["smooth", "bounded"]
claim = "norm(grad(f, x))^2 <= 2 * beta * (M - f(x))"
vars = { x = "point" }
proof = { points = ["x + grad(f, x) / beta"] }
"""
TWO_POINTS = """
setting = "function"
losses = ["smooth", "bounded"]
claim = "norm(grad(f, x) + grad(f, y))^2 <= {constant} * beta * (2 * M - f(x) - f(y))"
vars = {{ x = "point", y = "point" }}
proof = {{ using = ["lemma.claim.toml"] }}
"""
GAP = """
setting = "neighbors"
losses = ["convex", "smooth", "lipschitz"]
algorithm = "sgd"
assume = ["max(eta) <= 2 / beta"]
claim = "E(norm(grad(removed, w) - grad(removed, w2))) <= {constant} * beta * G / n * sum(eta)"
proof = {{ using = ["notes-eq-14.18"] }}
"""


@pytest.mark.parametrize("path", PROVABLE, ids=lambda path: path.name.removesuffix(".claim.toml"))
def test_a_textbook_claim_is_proved_with_no_hint(path):
    assert boundcheck.prove(path).proved


@pytest.mark.parametrize(
    ("text", "true", "false"), [(TWO_POINTS, 4, 3.9), (GAP, 2, 0.1)], ids=["lemma", "run"]
)
def test_a_used_claim_proves_what_follows_from_it_and_no_more(tmp_path, text, true, false):
    (tmp_path / "lemma.claim.toml").write_text(NEAR_THE_TOP)

    def is_proved(claim):
        (path := tmp_path / "user.claim.toml").write_text(claim)
        return boundcheck.prove(path, effort="quick").proved

    assert is_proved(text.format(constant=true))
    assert not is_proved(text.format(constant=false))
    assert not is_proved(text.format(constant=true).partition("proof =")[0])


@pytest.mark.parametrize("domain", ["free", "convex"])
@pytest.mark.parametrize(
    "point",
    [
        "resolvent(2 * (A + grad(g)), x - A(x), 1) - fixed_point(A - grad(g) / 3)",
        "project(root(A), onto=C) + project(x) * diameter(C) - root(A, within=C)",
        "argmin(g + 1 + ridge(2) + linear(x), within=C) * infimum(g) + lmo(C, A(x))",
        "prox(g - ridge(1 / 2), A(x), 1, within=C) * infimum(sum([g, g]), within=C) + argmin(g)",
    ],
)
def test_a_printed_guess_reads_back_as_itself(point, domain):
    variables = {
        "x": "point",
        "A": {"type": "operator", "is": ["monotone"]},
        "g": {"type": "function", "is": ["convex"]},
        "C": {"type": "set"},
    }
    spec = boundcheck.Claim("g(A(x)) <= diameter(C)", domain=domain, vars=variables).spec
    printed = Printer({})(hinted_problem(spec, None, (), [point]).points[0])
    first, second = hinted_problem(spec, None, (), [point, printed]).points
    assert first is second, printed


def test_an_argument_that_the_kernel_refuses_is_followed_by_another():
    """Beside the denial, the sign of beta - 1/4 is no longer plain."""
    claim = boundcheck.Claim("1 / (4 * beta) < 1", setting="function", losses="smooth", assume="beta >= 1/2")
    assert boundcheck.prove(claim).proved
