"""`boundcheck new`."""

import os
import shlex
from pathlib import Path
from typing import Annotated

import typer

from boundcheck.errors import InputError
from boundcheck.files import read_text, write_text

TOPICS = ("random", "information", "functions", "operators", "sets")


def new(
    name: Annotated[str, typer.Argument(metavar="NAME", help="The file becomes NAME.claim.toml.")],
    setting: Annotated[
        str | None,
        typer.Option(
            metavar="WORD", help="numbers (the default), function, dataset, neighbors or population."
        ),
    ] = None,
    topic: Annotated[
        str | None, typer.Option(metavar="WORD", help=f"Or a claim about: {', '.join(TOPICS)}.")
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

    given = [flag for flag, word in (("--setting", setting), ("--topic", topic), ("--from", source)) if word]
    if len(given) > 1:
        raise InputError(
            f"{given[1]} brings a claim with its own setting. Give {given[0]} or {given[1]}, not both."
        )
    if not os.path.basename(name.removesuffix(SUFFIX)).strip(". "):
        raise InputError(f"`{name}` does not name a file. Give a name such as draft.")
    path = Path(name.removesuffix(SUFFIX).removesuffix(".toml") + SUFFIX)
    if os.path.lexists(path):
        raise InputError(f"{path} already exists. Choose another name, or remove it first.")
    if source:
        text = catalog.load(source).spec.source.without("id")
    else:
        word = (
            read_word(topic, "--topic", TOPICS)
            if topic
            else read_word(setting or SETTINGS[0], "--setting", SETTINGS)
        )
        text = read_text(Path(__file__).parent / "templates" / f"{word}.toml")
    write_text(path, text)
    typer.echo(f"Wrote {path}. Edit it, then run: boundcheck check {shlex.quote(str(path))}")
