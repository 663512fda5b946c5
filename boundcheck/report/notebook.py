"""A result as a fragment of HTML for a notebook. Notebooks drop scripts and style sheets."""

from collections.abc import Iterable, Iterator, Sequence
from html import escape

from boundcheck.report import numbers, wording
from boundcheck.report.mathml import typeset
from boundcheck.report.text import result_text
from boundcheck.results import Formula, Result, Witness

_COLOURS = {"holds": "#2e9e5b", "refuted": "#d9403a", "suspect": "#b455c4", "inconclusive": "#c28a00"}
_CELL = 'style="text-align: left; vertical-align: top; white-space: pre-wrap"'


def to_fragment(result: Result) -> str:
    border = f"border-left: 4px solid {_COLOURS[result.verdict]}; padding-left: 1em"
    return wording.printable(f'<div style="{border}; overflow-x: auto">{"".join(_parts(result))}</div>')


def _parts(result: Result) -> Iterator[str]:
    statement = result.statement
    yield f"<p><b>{escape(result.id)}</b>: {escape(wording.outcome(result, with_reason=False))}</p>"
    rows = [
        ("Reason", escape(result.reason)),
        ("Claim", _formulas([statement.formula])),
        ("Where", _formulas(statement.definitions)),
        ("Assuming", _formulas(statement.assumptions)),
        ("Scope", escape("\n".join(statement.scope))),
        *(
            (label, escape(text))
            for label, text in (*wording.proof_summary(result), *result.explanation.facts)
        ),
        ("Warning", escape("\n".join(result.warnings))),
    ]
    yield _table((escape(label), html) for label, html in rows if html)
    for heading, witness in wording.featured_cases(result):
        yield f"<p><b>{escape(heading)}</b></p>"
        yield from _case(witness)
    text = escape(result_text(result, steps=True))
    summary = "In full, with the proof" if result.proved else "In full"
    yield f"<details><summary>{summary}</summary><pre>{text}</pre></details>"


def _formulas(formulas: Iterable[Formula]) -> str:
    return "<br>".join((each.latex and typeset(each.latex)) or escape(each.text) for each in formulas)


def _case(witness: Witness) -> Iterator[str]:
    if wording.has_sides(witness):
        yield f"<p>{escape(wording.sides_line(witness))}</p>"
    if not wording.is_described(witness):
        yield f"<pre>{escape(chr(10).join(numbers.case_lines(witness.case)))}</pre>"
    yield _table((escape(label), escape(text)) for label, text in witness.explanation.facts)


def _table(rows: Iterable[Sequence[str]]) -> str:
    """Each row is a label and its HTML."""
    body = "".join(f"<tr><th {_CELL}>{label}</th><td {_CELL}>{html}</td></tr>" for label, html in rows)
    return body and f'<table style="margin-left: 0">{body}</table>'
