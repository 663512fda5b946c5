"""`boundcheck new`."""

import os
import shlex
from pathlib import Path
from typing import Annotated

import typer

from boundcheck.errors import InputError
from boundcheck.files import read_text, write_text


def new(
    name: Annotated[str, typer.Argument(metavar="NAME", help="The file becomes NAME.claim.toml.")],
    setting: Annotated[
        str | None,
        typer.Option(
            metavar="WORD", help="numbers (the default), function, dataset, neighbors or population."
        ),
    ] = None,
    source: Annotated[
        str | None, typer.Option("--from", metavar="ID", help="Copy this catalogue claim or file instead.")
    ] = None,
) -> None:
    """Write a commented claim that already runs, to edit into your own."""
    from boundcheck import catalog
    from boundcheck.language.claim import SUFFIX
    from boundcheck.language.fields import SETTINGS
    from boundcheck.language.values import read_word

    if setting and source:
        raise InputError("--from copies a claim with its own setting. Give --setting or --from, not both.")
    if not os.path.basename(name.removesuffix(SUFFIX)).strip(". "):
        raise InputError(f"`{name}` does not name a file. Give a name such as draft.")
    path = Path(name.removesuffix(SUFFIX).removesuffix(".toml") + SUFFIX)
    if os.path.lexists(path):
        raise InputError(f"{path} already exists. Choose another name, or remove it first.")
    if source:
        text = catalog.load(source).spec.source.without("id")
    else:
        template = f"{read_word(setting or SETTINGS[0], '--setting', SETTINGS)}.toml"
        text = read_text(Path(__file__).parent / "templates" / template)
    write_text(path, text)
    typer.echo(f"Wrote {path}. Edit it, then run: boundcheck check {shlex.quote(str(path))}")
