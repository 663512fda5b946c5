"""Formulas as people paste them."""

import re

import pytest

from boundcheck import Claim, InputError
from tests.judging import certified, ends

FIELDS = {"setting": "neighbors", "losses": ["smooth", "lipschitz"], "algorithm": "sgd"}
EXAMPLE = {
    "Z": [{"kind": "huber", "b": -4}, {"kind": "huber", "b": 4}],
    "counts": [3, 0],
    "counts2": [2, 1],
    "eta": [1, "1/2"],
    "G": 4,
    "β": 5,
}


@pytest.mark.parametrize(
    ("pasted", "plain"),
    [
        ("G ≤ β", "G <= beta"),
        ("G − 1 ≥ 2 × n · T ÷ 5", "G - 1 >= 2 * n * T / 5"),
        ("−G² + n³ ⩽ 10⁻³ + G¹⁰", "-(G^2) + n^3 <= 0.001 + G^10"),
        ("√(G + 5) + √G / 2 ≤ √2", "3 + 1 <= sqrt(2)"),
        ("G**2 <= ln(β) * π", "G^2 <= log(beta) * pi"),
        ("E[norm(w − w2)] ≤ Pr[hit] + 𝔼[w[0]]", "E(norm(w - w2)) <= Pr(hit) + E(w[0])"),
        ("sum(η[t]² for t ∈ range(T)) < Φ(1) + ½", "5 / 4 < Phi(1) + 0.5"),
        ("\tG\u00a0+\n 1_000\u200b <= 1e−2 ", "G + 1000 <= 0.01"),
    ],
)
def test_a_pasted_formula_means_what_it_plainly_means(pasted, plain):
    first, second = (certified(text, EXAMPLE, **FIELDS) for text in (pasted, plain))
    assert (ends(first.lhs), ends(first.rhs)) == (ends(second.lhs), ends(second.rhs))


@pytest.mark.parametrize(
    ("declared", "used"),
    [("λ", "lambda"), ("lambda", "λ"), ("ϵ", "ε"), ("µ", "mu"), ("Delta", "∆"), ("x1", "x₁")],
)
def test_a_name_is_the_same_in_each_spelling(declared, used):
    assert certified(f"{used} <= 0", {used: 3}, vars={declared: {"min": 0, "max": 4}}).lhs == 3


@pytest.mark.parametrize(
    ("pasted", "advice"),
    [
        ("2G <= 1", "2 * G"),
        ("2(G + 1) <= 1", "2 * (...)"),
        ("G(n + 1) <= 1", "product with *"),
        ("G²n <= 1", "product"),
        ("log n <= 1", "log(n)"),
        ("E(||w − w2||) <= 1", "norm(w − w2)"),
        ("E(‖w‖) <= 1", "norm(w)"),
        ("|G| <= 1", "abs(G)"),
        ("E(norm(w - w')) <= 1", "w2"),
        ("E(norm(path[1]')) <= 1", "path2[t]"),
        (r"\frac{G}{n} <= 1", "(a) / (b)"),
        (r"G \le 1", "<="),
        ("G^{2} <= 1", "LaTeX"),
        ("√G² <= 1", "sqrt(...)"),
        ("G = 1", "=="),
        ("G =< 1", "<="),
        ("G <= 1,000", "separators"),
        ("e^G <= 1", "exp(x)"),
        ("log10(G) <= 1", "log(x) / log(10)"),
        ("np.sqrt(G) <= 1", "sqrt(x)"),
        ("eta_0 <= 1", "eta[0]"),
        ("eta[-1] <= 1", "len(x) - 1"),
        ("betta <= 1", "Did you mean `beta`?"),
        ("sqr(G) <= 1", "Did you mean `sqrt`?"),
        ("E(G, givn=hit) <= 1", "Did you mean `given`?"),
        ("(G <= 1", "brackets"),
        ("H(w | S) <= 1", "entropy(X, knowing=Y)"),
        ("entropy(w, S) <= 1", "entropy([X, Y])"),
        ("I(w; S) <= 1", "info(X, Y)"),
        ("KL(counts || counts2) <= 1", "kl(p, q)"),
        ("kl(2 * |G|, 1) <= 1", "abs(G)"),
        ("norm(eta + eta) <= 1", "zip(p, q)"),
    ],
)
def test_the_error_shows_the_right_spelling(pasted, advice):
    with pytest.raises(InputError, match=re.escape(advice)):
        Claim(pasted, **FIELDS)


def test_the_caret_points_into_the_formula_as_it_was_written():
    with pytest.raises(InputError) as error:
        Claim("β² × √G ≤ 2 · L", **FIELDS)
    _, formula, caret, _ = str(error.value).split("\n")
    assert formula[caret.index("^")] == "L"


@pytest.mark.parametrize(
    "code",
    [
        "__import__('os')",
        "(1).real",
        "(lambda: 1)()",
        "eval('1')",
        "open('x')",
        "(x := 1)",
        "f'{1}'",
        "[*[1]][0]",
    ],
)
def test_no_formula_reaches_python(code):
    with pytest.raises(InputError):
        Claim(f"{code} <= 1")
