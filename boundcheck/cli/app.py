"""The `boundcheck` command and its subcommands."""

import io
import shlex
import signal
import sys
from collections.abc import Callable
from typing import Annotated

import typer

from boundcheck.cli import catalog, check, new, privacy, report, stability
from boundcheck.errors import InputError
from boundcheck.version import __version__

BAD_INPUT = 2

app = typer.Typer(
    add_completion=False, no_args_is_help=True, rich_markup_mode=None, pretty_exceptions_enable=False
)
_COMMANDS: dict[str, Callable[..., None]] = {
    "check": check.check,
    "prove": check.prove,
    "eval": check.evaluate,
    "probe": check.probe,
    "new": new.new,
    "list": catalog.list_claims,
    "show": catalog.show,
    "privacy": privacy.privacy,
    "stability": stability.stability,
    "report": report.report,
}
for name, command in _COMMANDS.items():
    app.command(name)(command)


def _print_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"boundcheck {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version.")
    ] = False,
) -> None:
    """Check a claimed inequality: a proof, how tight it is, or a small, certified counterexample.

    Exit status: 0 if every verdict is the expected one; 1 if a claim holds or is refuted against its
    `expect`; otherwise 3 if one is suspect, inconclusive or unfinished; 2 for bad input.
    """


def run(arguments: list[str] | None = None) -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        command = shlex.join(["boundcheck", *(sys.argv[1:] if arguments is None else arguments)])
        app(arguments, prog_name="boundcheck", obj=command)
    except InputError as error:
        typer.echo(str(error), err=True)
        sys.exit(BAD_INPUT)
    finally:
        signal.signal(signal.SIGTERM, previous)
