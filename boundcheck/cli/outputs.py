"""The output options that commands share, and what every command does with its results."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer

from boundcheck.files import require_outputs, write_each

if TYPE_CHECKING:
    from boundcheck.results import Run

JsonOption = Annotated[Path | None, typer.Option("--json", metavar="FILE", help="Write the results as JSON.")]
HtmlOption = Annotated[Path | None, typer.Option("--html", metavar="FILE", help="Write the HTML report.")]
JunitOption = Annotated[Path | None, typer.Option("--junit", metavar="FILE", help="Write JUnit XML.")]
MarkdownOption = Annotated[
    Path | None, typer.Option("--markdown", metavar="FILE", help="Write a summary for a pull request.")
]
LatexOption = Annotated[
    Path | None, typer.Option("--latex", metavar="FILE", help="Write LaTeX for a review or an appendix.")
]
SeedOption = Annotated[int, typer.Option("--seed", metavar="N", min=0, help="Seed of the search.")]


@dataclass(frozen=True)
class Destinations:
    """Where the results go. Making one refuses any path that cannot be written."""

    json: Path | None = None
    html: Path | None = None
    junit: Path | None = None
    markdown: Path | None = None
    latex: Path | None = None
    command: str | None = None
    """The command line to record with the results."""

    def __post_init__(self) -> None:
        require_outputs((self.json, self.html, self.junit, self.markdown, self.latex))

    def finish(self, run: "Run") -> NoReturn:
        """Write every output and exit with the run's status."""
        from boundcheck.results import exit_status

        self.write(run)
        raise typer.Exit(exit_status(run.results, run.partial))

    def write(self, run: "Run") -> None:
        from boundcheck import report

        run = replace(run, commands=(self.command,)) if self.command else run
        renderers = (
            (self.json, report.to_json),
            (self.junit, report.to_junit),
            (self.markdown, report.to_markdown),
            (self.latex, report.to_latex),
            (self.html, report.to_html),
        )
        write_each((path, partial(render, run)) for path, render in renderers if path is not None)
