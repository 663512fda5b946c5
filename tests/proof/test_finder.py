"""The finder on claims outside the catalogue, and on the claims that others use."""

from pathlib import Path

import pytest

import boundcheck

PROVABLE = sorted((Path(__file__).parents[1] / "data" / "provable").glob("*.claim.toml"))
NO_DESCENT = """
setting = "function"
losses = ["smooth", "nonnegative"]
claim = "norm(grad(f, x) + grad(f, y))^2 <= {constant} * beta * (f(x) + f(y))"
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


@pytest.mark.parametrize(("text", "true", "false"), [(NO_DESCENT, 4, 3.9), (GAP, 2, 0.1)])
def test_a_used_claim_proves_what_follows_from_it_and_no_more(tmp_path, text, true, false):
    (tmp_path / "lemma.claim.toml").write_text(
        next(p for p in PROVABLE if "self-bounding" in p.name).read_text()
    )
    for constant, is_proved in ((true, True), (false, False)):
        (path := tmp_path / "user.claim.toml").write_text(text.format(constant=constant))
        assert boundcheck.prove(path, effort="quick").proved is is_proved
