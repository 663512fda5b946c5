"""A summary for a pull request: what needs attention in full, and the rest folded away."""

import re
from collections.abc import Iterator

from boundcheck.report import wording
from boundcheck.report.groups import ResultGroup, grouped
from boundcheck.report.numbers import counted, shortened
from boundcheck.report.results_file import versions
from boundcheck.report.text import witness_lines
from boundcheck.results import Result, Run

# GitHub refuses a comment of over 65,536 characters.
MAX_CHARACTERS = 60_000
_MAX_CELL = 400
_MAX_BLOCK = 3_000
_MAX_CLOSING_LINES = 8


def to_markdown(run: Run) -> str:
    """GitHub-flavoured Markdown that fits in one comment."""
    blocks = [f"## boundcheck: {wording.headline(run)}", wording.summary_text(run)]
    if run.unfinished:
        blocks.append(f"Not finished: {cell_text(', '.join(run.unfinished))}")
    closing = "<br>".join(
        f"{label}: {cell_text(line)}"
        for label, line in wording.provenance(run, versions(run))[-_MAX_CLOSING_LINES:]
    )
    for group in grouped(run.results):
        blocks.append(_group(group, room=MAX_CHARACTERS - len(closing) - sum(map(len, blocks))))
    return "\n\n".join([*blocks, closing]) + "\n"


def _group(group: ResultGroup, room: int) -> str:
    title = f"{group.title} ({len(group.results):,})"
    rows = _fitting(list(map(_row, group.results)), room)
    lines = [group.meaning, "", "| claim | title | result |", "|---|---|---|", *rows]
    if left_out := len(group.results) - len(rows):
        lines += ["", f"{counted(left_out, 'more claim')} did not fit here. The HTML report has them all."]
    if not group.needs_attention:
        return "\n".join([f"<details><summary>{title}</summary>", "", *lines, "", "</details>"])
    # Half the room stays free, so that worked cases do not crowd out the groups below.
    cases = [block for result in group.results for block in _worked_cases(result)]
    return "\n".join([f"### {title}", "", *lines, *_fitting(cases, (room - sum(map(len, rows))) // 2)])


def _fitting(pieces: list[str], room: int) -> list[str]:
    for count, piece in enumerate(pieces):
        room -= len(piece) + 1
        if room < 0:
            return pieces[:count]
    return pieces


def _row(result: Result) -> str:
    lines = [cell_text(wording.outcome(result)), *(cell_text(f"Warning: {text}") for text in result.warnings)]
    if expected := wording.against_expectation(result):
        lines.insert(0, f"**{expected}**")
    outcome = "<br>".join(lines)
    return f"| {cell_text(result.id)} | {cell_text(result.statement.title)} | {outcome} |"


def _worked_cases(result: Result) -> Iterator[str]:
    witness = result.counterexample or result.undefined
    if witness is None:
        return
    lines = [result.statement.formula.text, "", *witness_lines(witness, explained=False)]
    body = shortened(wording.printable("\n".join(lines).strip()), _MAX_BLOCK)
    fence = "`" * max([3, *(len(ticks) + 1 for ticks in re.findall("`+", body))])
    heading = wording.featured_cases(result)[0][0]
    yield f"\n{heading} ({cell_text(result.id)}):\n\n{fence}text\n{body}\n{fence}"


def cell_text(text: str) -> str:
    """Text that stays text in a table cell: no markup, link, formula, mention or issue reference."""
    escaped = re.sub(r"[\\`*_\[\]<>|&~$!]", r"\\\g<0>", shortened(wording.one_line(text), _MAX_CELL))
    # GitHub finds these after it has read the escapes. An invisible word joiner breaks them up.
    return re.sub(r"[@#](?=\w)|:(?=//)|\bwww(?=\.)", r"\g<0>&#8288;", escaped)
