"""A result as text for a terminal or a test failure."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from boundcheck.report import numbers, wording
from boundcheck.results import Explanation, Probe, Proof, ProofTerm, Result, Statement, Table, Witness

if TYPE_CHECKING:
    from rich.console import Console

_COLOURS = {"holds": "green", "refuted": "red", "suspect": "magenta", "inconclusive": "yellow"}
_ID_WIDTH, _MULTIPLIER_WIDTH = 34, 32
_MOST_TERMS, _MOST_STEPS = 14, 24


def result_text(result: Result, detail: bool = True, steps: bool = False) -> str:
    """One line with the verdict; with `detail` the claim and its cases; with `steps` any proof."""
    return "".join(text for text, _ in _styled_parts(result, detail, steps))


def print_result(
    result: Result, detail: bool = True, console: "Console | None" = None, steps: bool = False
) -> None:
    """Print `result_text` with the verdict in colour."""
    from rich.console import Console
    from rich.text import Text

    (console or Console()).print(Text.assemble(*_styled_parts(result, detail, steps)), soft_wrap=True)


def _styled_parts(result: Result, detail: bool, steps: bool) -> Iterator[tuple[str, str]]:
    name = wording.one_line(result.id)
    yield (f"{name}: ", "bold") if detail else (f"{name:<{_ID_WIDTH}} ", "")
    verdict = wording.verdict_phrase(result) if result.proved else result.verdict
    yield verdict, f"bold {_COLOURS[result.verdict]}"
    yield wording.outcome(result, with_reason=not detail).removeprefix(verdict), ""
    if expected := wording.against_expectation(result):
        yield "  ", ""
        yield f"[UNEXPECTED: {expected}]", "bold reverse"
    if detail:
        yield (
            wording.printable("".join(f"\n{line}".rstrip(" ") for line in _indented(_body(result, steps)))),
            "",
        )


def _body(result: Result, steps: bool) -> Iterator[str]:
    yield from _labelled(
        [
            ("Reason", result.reason),
            *_statement(result.statement),
            *wording.proof_summary(result),
            *wording.coverage(result),
        ]
    )
    if steps and result.proof:
        yield from _proof(result.proof)
    if result.proof and result.proof.counterexample:
        yield from ("", wording.false_invariant_heading(result.proof))
        yield from _indented(witness_lines(result.proof.counterexample))
    yield from _explanation(result.explanation)
    for heading, witness in wording.featured_cases(result):
        yield from ("", heading)
        yield from _indented(witness_lines(witness))
    worst, simplest = result.tightest, result.counterexample
    if worst and simplest and worst.case != simplest.case and worst.ratio != simplest.ratio:
        yield from ("", f"The worst case found is less simple: {wording.sides_line(worst)}")
    if result.probe:
        yield from ("", "Probe")
        yield from _indented(_probe(result.probe))
    if result.warnings:
        yield ""
        yield from (f"Warning: {warning}" for warning in result.warnings)


def _statement(statement: Statement) -> list[tuple[str, str]]:
    return [
        ("Title", statement.title),
        ("Source", statement.source),
        ("Claim", statement.formula.text),
        ("Where", "\n".join(formula.text for formula in statement.definitions)),
        ("Assuming", "\n".join(formula.text for formula in statement.assumptions)),
        ("Scope", "\n".join(statement.scope)),
        ("Note", statement.note),
    ]


def _proof(proof: Proof) -> Iterator[str]:
    if proof.invariants:
        yield from ("", "Invariant, of the run stopped at any T")
        yield from _indented(formula.text for formula in proof.invariants)
    if proof.definitions:
        yield from ("", "Write")
        yield from _indented(formula.text for formula in proof.definitions)
    for step in proof.steps[:_MOST_STEPS]:
        heading = step.title + f": {step.shows.text}" * bool(step.shows.text)
        lines = (heading, *_indented((step.note, *_indented(_terms(step.terms)))))
        yield from ("", *("  " * min(step.depth, _MOST_STEPS) + line for line in lines))
    if more := len(proof.steps[_MOST_STEPS:]):
        yield from ("", f"… and {numbers.counted(more, 'more step')}, which --html shows.")
    if proof.omitted:
        yield from ("", wording.omitted_note(proof))


def _terms(terms: tuple[ProofTerm, ...]) -> Iterator[str]:
    widths = (len(term.multiplier.text) for term in terms[:_MOST_TERMS])
    width = max((each for each in widths if each <= _MULTIPLIER_WIDTH), default=0)
    for term in terms[:_MOST_TERMS]:
        factors = "  ×  ".join(filter(None, (*term.facts, term.square.text)))
        times = "×" if term.multiplier.text and factors else " "
        yield f"{term.multiplier.text:<{width}}  {times}  {factors}"
    if more := len(terms[_MOST_TERMS:]):
        yield f"… and {numbers.counted(more, 'more term')}, which --html shows."


def witness_lines(witness: Witness, explained: bool = True) -> Iterator[str]:
    if wording.has_sides(witness):
        yield wording.sides_line(witness)
    if not (explained and wording.is_described(witness)):
        yield from numbers.case_lines(witness.case)
    if explained:
        yield from _explanation(witness.explanation)


def _explanation(explanation: Explanation) -> Iterator[str]:
    if explanation.facts:
        yield ""
        yield from _labelled(explanation.facts)
    for table in explanation.tables:
        yield ""
        yield from _table(table)


def _table(table: Table) -> Iterator[str]:
    rows = [[wording.one_line(cell) for cell in row] for row in (table.header, *numbers.uniform_rows(table))]
    columns = range(max(map(len, rows)))
    widths = [max(len(row[column]) for row in rows if column < len(row)) for column in columns]
    yield table.title
    for row in rows:
        yield "  " + "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=False))


def _probe(probe: Probe) -> Iterator[str]:
    yield from _labelled(wording.probe_findings(probe))
    for necessity in probe.assumptions:
        yield f"Without {necessity.dropped}: {necessity.summary}"
        if necessity.counterexample:
            yield from _indented(witness_lines(necessity.counterexample, explained=False))


def _labelled(pairs: Iterable[tuple[str, str]]) -> Iterator[str]:
    filled = [(label, text) for label, text in pairs if text]
    width = max((len(label) for label, _ in filled), default=0)
    for label, text in filled:
        for index, line in enumerate(text.strip().split("\n")):
            yield f"{'' if index else label:<{width}}  {line}"


def _indented(lines: Iterable[str]) -> Iterator[str]:
    return (f"  {part}" for line in lines for part in line.split("\n"))
