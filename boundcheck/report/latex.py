"""Results as a LaTeX fragment for a review or an appendix: each statement, then its case or its proof."""

from collections.abc import Iterable, Iterator

from boundcheck.report import numbers, tex, wording
from boundcheck.report.notation import notation, pieces
from boundcheck.report.results_file import versions
from boundcheck.results import Explanation, Formula, Proof, ProofTerm, Result, Run, Table, Witness

_HEAD = r"% Written by boundcheck. \input it into a document that has \usepackage{amsmath,amssymb}."
_LINE_CHARACTERS = 80
_TIGHT = r"\setlength{\itemsep}{0pt}\setlength{\parskip}{0pt}"


def to_latex(run: Run) -> str:
    """A fragment that needs only amsmath and amssymb. Each result is a group that can be copied out alone."""
    blocks = [_HEAD]
    if run.partial or not run.results:
        blocks.append(tex.text(wording.summary_text(run)))
    blocks += ["\n\n".join(filter(None, _result(result))) for result in run.results]
    lines = (
        f"{label}: {tex.code(line) if label == 'Command' else tex.text(line)}."
        for label, line in wording.provenance(run, versions(run))
    )
    blocks.append(rf"\noindent{{\footnotesize\raggedright {' '.join(lines)}\par}}")
    return "\n\n".join(blocks) + "\n"


def _result(result: Result) -> Iterator[str]:
    statement = result.statement
    yield r"\begingroup\raggedright\setlength{\parskip}{\smallskipamount}"
    yield rf"\subsection*{{{tex.text(statement.title or result.id)}}}"
    yield _run_in("Source", tex.text(statement.source))
    if statement.stated:
        yield _run_in(wording.stated_heading(statement), _display(Formula("", statement.stated)))
    claimed = wording.checked_heading(statement) if statement.stated else "Claim"
    yield _run_in(claimed, f"{tex.text(' '.join(statement.scope))} {_display(statement.formula)}")
    yield _run_in("Where", _formulas(statement.definitions))
    yield _run_in("Assuming", _formulas(statement.assumptions))
    yield _run_in("Notation", " ".join(rf"\emph{{{_mixed(s)}:}} {_mixed(m)}" for s, m in notation(result)))
    yield _run_in("Note", tex.text(statement.note))
    yield _run_in("Verdict", tex.text(wording.outcome(result).rstrip(".") + "." + wording.caveat(result)))
    yield from (_run_in("Warning", tex.text(warning)) for warning in result.warnings)
    yield from (_run_in(label, tex.text(line)) for label, line in wording.proof_summary(result))
    if result.proof:
        yield from _proof(result.proof)
    if not result.proved:
        yield from _explanation(result.explanation)
        for heading, witness in wording.featured_cases(result):
            yield from _case(heading, witness)
    if result.verdict != "refuted" and not result.proved:
        yield from (_run_in(label, tex.text(line)) for label, line in wording.coverage(result))
    if result.probe:
        yield from (_run_in(label, tex.text(line)) for label, line in wording.probe_findings(result.probe))
        for need in result.probe.assumptions:
            yield _run_in("Without", f"{tex.code(need.dropped)}: {tex.text(need.summary)}")
            if need.counterexample:
                yield from _case("Counterexample", need.counterexample)
    settings = tex.text(", ".join([result.id, *wording.settings(result)]))
    yield rf"\noindent{{\footnotesize Checked as {settings}.\par}}"
    yield r"\endgroup"


def _run_in(label: str, body: str) -> str:
    return rf"\noindent\textbf{{{tex.text(label)}:}} {body.strip()}" if body.strip() else ""


def _formula(formula: Formula) -> str:
    return tex.formula(formula.latex, formula.text) if formula.latex or formula.text else ""


def _formulas(formulas: Iterable[Formula]) -> str:
    return "; \\quad\n".join(map(_formula, formulas))


def _display(formula: Formula) -> str:
    """Not \\[ \\], in which a long formula could not break."""
    return (body := _formula(formula)) and f"\\begin{{center}}\n{body}\n\\end{{center}}"


def _mixed(line: str) -> str:
    return "".join(
        f"${piece}$" if is_latex else " ".join(map(tex.text, piece.split(" ")))
        for piece, is_latex in pieces(line)
    )


def _list(items: Iterable[str]) -> str:
    body = "".join(f"\\item {item}\n" for item in items)
    return body and f"\\begin{{itemize}}{_TIGHT}\n{body}\\end{{itemize}}"


def _case(heading: str, witness: Witness) -> Iterator[str]:
    yield rf"\noindent\textbf{{{tex.text(heading)}:}}\nopagebreak"
    if not wording.is_described(witness):
        yield _list(map(tex.code, numbers.case_lines(witness.case)))
    yield from _explanation(witness.explanation)
    if wording.has_sides(witness):
        yield rf"\noindent Then {tex.text(wording.sides_line(witness))}."
    if wording.is_described(witness):
        exact = tex.code("; ".join(numbers.case_lines(witness.case)))
        yield rf"\noindent{{\footnotesize The case exactly, as an example of the claim: {exact}\par}}"


def _explanation(explanation: Explanation) -> Iterator[str]:
    yield _list(f"{tex.code(label)}: {tex.code(line)}" for label, line in explanation.facts)
    yield from map(_table, explanation.tables)


def _table(table: Table) -> str:
    title, rows = rf"\noindent\emph{{{tex.text(table.title)}}}\nopagebreak", numbers.uniform_rows(table)
    columns = list(zip(table.header, *rows, strict=False))
    width = sum(max(map(len, column)) + 3 for column in columns)
    if not columns or width > _LINE_CHARACTERS or any(len(row) != len(table.header) for row in rows):
        # Too wide for a page, so each row is spelled out.
        pairs = (zip(table.header, row, strict=False) for row in rows)
        lines = ("; ".join(f"{tex.text(name)}: {tex.code(cell)}" for name, cell in row) for row in pairs)
        return f"{title}\n{_list(lines)}"
    head, *body = (" & ".join(map(tex.code, row)) + r" \\" for row in (table.header, *rows))
    opening = rf"\begin{{center}}\footnotesize\begin{{tabular}}{{{'l' * len(columns)}}}"
    return "\n".join([title, opening, head + r" \hline", *body, r"\end{tabular}\end{center}"])


def _proof(proof: Proof) -> Iterator[str]:
    yield from (_run_in("Invariant", _display(invariant)) for invariant in proof.invariants)
    yield _run_in("Write", _formulas(proof.definitions))
    for step in proof.steps:
        yield rf"\noindent\emph{{{tex.text(step.title)}}}\nopagebreak {_display(step.shows)}"
        yield step.note and rf"\noindent {tex.text(step.note)}"
        yield _list(map(_term, step.terms))
    if proof.omitted:
        yield rf"\noindent {tex.text(wording.omitted_note(proof))}"
    if proof.counterexample:
        yield from _case(wording.false_invariant_heading(proof), proof.counterexample)


def _term(term: ProofTerm) -> str:
    factors = [_formula(term.multiplier), *(f"{{[}}{tex.text(fact)}]" for fact in term.facts)]
    if {"+", "-"} & set(term.multiplier.text) and (term.facts or term.square.text):
        factors[0] = f"({factors[0]})"
    return r" $\times$ ".join(filter(None, [*factors, _formula(term.square)]))
