"""Catalogue claims that are identities, or read tables, can fail: one slip in each is refuted from nothing.

Scaling a side, as test_power.py does, says little about these.
"""

import tomllib

import pytest

import boundcheck
from benchmarks.power_claims import is_refuted_from_nothing
from boundcheck import catalog

# This takes xi at A(S), which has seen the example.
LEAKY = ("centred(swap(s, i, v), at(s, i))", "centred(swap(s, i, at(s, i)), at(s, i))")
SLIPS = {
    "lei-sec-3-composite": ("G * sqrt(m) * beta", "G * beta"),
    "lei-eq-3.1": ("F_S(w) - F_S(u)", "F_S(w) - F_S(w)"),
    "lei-eq-3.2": ("<= E(", "<= 0.99 * E("),
    "lei-eq-3.3": ("<= E(", "<= 0.99 * E("),
    "lei-rem-4.12-adam": ("g = grad(f, w)", "g = grad(f, w) + t * grad(F_S, w)"),
    "lei-rem-4.13-saga-zeros": ("[zero for", "[zero + (k == 0) * grad(S[k], w) for"),
    "lei-eq-A.1": ("2 * n * sqrt(eps2)", "n / 4 * sqrt(eps2)"),
    "lei-eq-A.2": LEAKY,
    "lei-eq-A.3": LEAKY,
    "lei-app-A-changes": ("<= eps2", "<= 0.49 * eps2"),
    "lei-app-A-variance": ("<= V", "<= 0.99 * V"),
    "lei-app-A-sum": ("<= n * V", "<= 0.99 * n * V"),
    "lei-eq-A.6": ("2 * rho * (other - own)", "1.99 * rho * (other - own)"),
    "lei-eq-A.7": ("rho / 2 * norm", "0.51 * rho * norm"),
    "lei-lem-F.6-finite": ("+ max(renyi", "+ mean(renyi"),
    "lei-lem-F.7-finite": ("/ (lambda - 1))", "/ lambda)"),
}


@pytest.mark.parametrize("name", SLIPS)
def test_a_slip_is_refuted(name):
    text, (right, wrong) = catalog.files()[name].read_text("utf-8"), SLIPS[name]
    assert text.count(right) == 1
    assert is_refuted_from_nothing(boundcheck.Claim(**tomllib.loads(text.replace(right, wrong))))
