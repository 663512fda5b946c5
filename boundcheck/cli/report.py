"""`boundcheck report`: render saved results without checking again."""

from pathlib import Path
from typing import Annotated

import typer

from boundcheck.cli.outputs import (
    Destinations,
    HtmlOption,
    JsonOption,
    JunitOption,
    LatexOption,
    MarkdownOption,
)
from boundcheck.errors import InputError
from boundcheck.files import read_text

DEFAULT_REPORT = Path("report.html")


def report(
    files: Annotated[
        list[Path], typer.Argument(metavar="RESULTS.json...", help="Results files written by --json.")
    ],
    html: HtmlOption = None,
    json: JsonOption = None,
    junit: JunitOption = None,
    markdown: MarkdownOption = None,
    latex: LatexOption = None,
) -> None:
    """Merge saved results and render them, without checking again."""
    from boundcheck.report import from_json, print_result, summary_text
    from boundcheck.report.merge import merge

    run = merge([from_json(read_text(path), str(path)) for path in files])
    use_default = not (html or json or junit or markdown or latex)
    if use_default:
        html = DEFAULT_REPORT
    outputs = Destinations(json=json, html=html, junit=junit, markdown=markdown, latex=latex)
    for output in filter(None, (html, junit, markdown, latex)):
        if output.exists() and any(output.samefile(path) for path in files):
            raise InputError(f"{output}: writing there would replace the results. Choose another path.")
    for result in run.results:
        if not result.as_expected:
            print_result(result, detail=False)
    typer.echo(summary_text(run))
    if use_default:
        typer.echo(f"Writing the report to {DEFAULT_REPORT}. Use --html FILE to put it elsewhere.")
    outputs.finish(run)
