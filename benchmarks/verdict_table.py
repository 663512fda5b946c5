"""The table of verdicts in reports/: python -m benchmarks.verdict_table RESULTS.json TABLE.md"""

import argparse
from pathlib import Path

from boundcheck.errors import InputError
from boundcheck.files import read_text, write_text
from boundcheck.report import from_json, wording
from boundcheck.report.markdown import cell_text
from boundcheck.results import Result, Run

_HEAD = """# The catalogue's verdicts

`make report` writes this table, and the full report in `reports/catalog.html`. "Proved" means a checked
certificate. "Holds" means that no counterexample was found, which is not a proof. A refuted `variant` was
altered on purpose, and is no fault of its source. [The other tags](../docs/reports.md#the-html-report) say
what kind of fault a claim shows.

| claim | source | verdict | tags |
|---|---|---|---|
"""


def verdict_table(run: Run) -> str:
    """It has no time, count or ratio, so it changes only with a claim or its verdict."""
    return _HEAD + "".join(map(_row, sorted(run.results, key=lambda result: result.id)))


def _row(result: Result) -> str:
    verdict = ", ".join(filter(None, (wording.verdict_word(result), wording.against_expectation(result))))
    cells = result.id, result.statement.source, verdict, ", ".join(result.statement.tags)
    return f"| {' | '.join(map(cell_text, cells))} |\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, help="a file written by `boundcheck check --json`")
    parser.add_argument("table", type=Path)
    arguments = parser.parse_args()
    run = from_json(read_text(arguments.results), str(arguments.results))
    if run.partial:
        raise InputError("The run did not finish, so the table stays as it was. Run it again.")
    write_text(arguments.table, verdict_table(run))


if __name__ == "__main__":
    try:
        main()
    except InputError as error:
        raise SystemExit(str(error)) from None
