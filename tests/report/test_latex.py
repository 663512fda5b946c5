"""The LaTeX fragment, and pdfLaTeX's opinion of it."""

import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest

import boundcheck
from boundcheck.checks.check import evaluate_examples
from boundcheck.report import tex, to_latex
from boundcheck.report.notation import pieces, rows
from boundcheck.results import Run
from tests.report.records import HOLDS, RUN, STATEMENT, with_text

needs_tex = pytest.mark.skipif(not shutil.which("pdflatex"), reason="no `pdflatex` on PATH")
EXAMPLES = Path(__file__).parents[2] / "examples"
NOT_PLAIN_MATHEMATICS = [
    r"\errmessage{ran}", r"\input{other}", r"x^^5cerrmessage{ran}", r"x} \le {y", "50% of x", "a $ b",
    "a & b", r"a \\ b", r"x^a^b", r"\left( x", r"\frac{1}", "x_", r"\end{document}", r"\text{a_b}", "x ≤ 中",
    "x\\", "#1", r"\left x \right y", r"\unknown", r"\sqrt", r"\hat", r"x^2'", r"x_\sqrt{2}",
]  # fmt: skip


@pytest.fixture(scope="module")
def real():
    refuted = evaluate_examples(boundcheck.catalog.load("notes-thm-14.1-large-steps"))
    return Run((refuted, boundcheck.prove(EXAMPLES / "descent-lemma.claim.toml")))


def compiled(folder, fragment):
    """pdfLaTeX's log."""
    (folder / "fragment.tex").write_text(fragment, encoding="utf-8")
    (folder / "main.tex").write_text(
        r"\documentclass{article}\usepackage{amsmath,amssymb}\begin{document}\input{fragment}"
        r"\typeout{the end was reached}\end{document}"
    )
    command = [
        "pdflatex",
        "-no-shell-escape",
        "-draftmode",
        "-halt-on-error",
        "-interaction=nonstopmode",
        "main",
    ]
    finished = subprocess.run(
        command, cwd=folder, capture_output=True, errors="replace", timeout=120, check=False
    )
    assert finished.returncode == 0, finished.stdout[-1500:]
    assert "the end was reached" in finished.stdout
    return finished.stdout


def test_the_statement_comes_first_and_then_the_case_or_the_proof(real):
    refutation, proof = to_latex(real).split(r"\begingroup")[1:]
    for block, parts in (
        (refutation, (r"\mathbb{E}", "Notation", "refuted by exact", "Counterexample", "Then lhs = ")),
        (proof, (r"\nabla f", "proved", "sum of these terms", r"\frac{1}{4", "effort normal")),
    ):
        places = [block.index(part) for part in parts]
        assert places == sorted(places)


def test_a_claim_that_only_holds_is_not_called_proved():
    assert "That is evidence, and not a proof." in to_latex(Run((HOLDS,)))


@needs_tex
def test_real_results_compile_within_the_margins(real, tmp_path):
    assert "Overfull" not in compiled(tmp_path, to_latex(Run((*real.results, *RUN.results), partial=True)))


@needs_tex
def test_every_notation_compiles(tmp_path):
    words = tuple(word for words in rows() for word in words)
    fragment = to_latex(Run((replace(HOLDS, statement=replace(STATEMENT, words=words)),)))
    assert all(
        piece in fragment for _, meaning in rows().values() for piece, is_latex in pieces(meaning) if is_latex
    )
    compiled(tmp_path, fragment)


@needs_tex
def test_users_text_stays_text(real, tmp_path):
    text = '[x] }\\errmessage{ran} ^^5c %$&#_~ "<|>` -- \n\n Rényi β ≤ 中 😀 \x00 \\end{document} \\'
    stated = (replace(HOLDS, statement=replace(STATEMENT, stated=each)) for each in NOT_PLAIN_MATHEMATICS)
    run = with_text(Run((HOLDS, *real.results), commands=("command",)), text)
    compiled(tmp_path, to_latex(replace(run, results=(*run.results, *stated))))


@pytest.mark.parametrize("latex", NOT_PLAIN_MATHEMATICS)
def test_other_latex_is_shown_as_typed(latex):
    assert tex.formula(latex, "") == tex.code(latex)


def test_text_keeps_its_characters():
    assert tex.text("Rényi: 5% of β -- a_b") == r"R\'{e}nyi: 5\% of $\beta$ -{}- a\_b"
