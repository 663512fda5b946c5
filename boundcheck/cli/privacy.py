"""The command that brackets the epsilon of noisy SGD from its numbers, with no claim file."""

import math
from typing import Annotated

import typer

from boundcheck.cli.outputs import HtmlOption, JsonOption, JunitOption, MarkdownOption, Outputs
from boundcheck.errors import InputError
from boundcheck.results import Run

_LARGEST = 1e100


def privacy(
    noise: Annotated[
        float,
        typer.Option(
            "--noise",
            "--noise-std",
            metavar="STD",
            help="Standard deviation of the noise on a batch's sum: the noise multiplier times the clip.",
        ),
    ],
    clip: Annotated[float, typer.Option(metavar="NORM", help="The bound on each gradient's norm.")],
    n: Annotated[int, typer.Option("--n", metavar="N", help="The number of records.")],
    batch: Annotated[int, typer.Option(metavar="N", help="The batch size; for poisson, its mean.")],
    steps: Annotated[int, typer.Option(metavar="N", help="The number of updates.")],
    sampling: Annotated[str, typer.Option(metavar="WORD", help="fixed_size, poisson or shuffle.")],
    adjacency: Annotated[str, typer.Option(metavar="WORD", help="replace, add_remove or zero_out.")],
    delta: Annotated[float, typer.Option(metavar="D", help="The delta at which to find eps.")],
    epsilon: Annotated[
        float | None, typer.Option("--epsilon", "--eps", metavar="E", help="A claimed eps to check.")
    ] = None,
    json: JsonOption = None,
    html: HtmlOption = None,
    junit: JunitOption = None,
    markdown: MarkdownOption = None,
) -> None:
    """Bracket the true eps of noisy SGD, and check a claimed one."""
    for flag, value in (("noise", noise), ("clip", clip), ("n", n), ("batch", batch), ("steps", steps)):
        _require(1 / _LARGEST <= value <= _LARGEST, flag, value, "a positive number, from 1e-100 to 1e100")
    _require(batch <= n, "batch", batch, f"at most --n, which is {n}")
    _require(0 < delta < 1, "delta", delta, "a number above 0 and below 1, such as 1e-5")
    if epsilon is not None:
        _require(0 <= epsilon < math.inf, "epsilon", epsilon, "a finite number that is not negative")
    if sampling == "shuffle":
        _require_whole_epochs(n, batch, steps)
    outputs = Outputs(json, html, junit, markdown)

    from boundcheck.checks.calibration import TrainingRun, account
    from boundcheck.report import print_result

    result = account(TrainingRun(noise, clip, n, batch, steps, sampling, adjacency, delta), epsilon)
    print_result(result)
    outputs.finish(Run((result,)))


def _require_whole_epochs(n: int, batch: int, steps: int) -> None:
    batches = n // batch
    if n % batch:
        raise InputError(
            f"--batch {batch} does not divide --n {n}, and a shuffle needs whole epochs. "
            f"For {batches} batches an epoch, give --n {batches * batch}."
        )
    if steps % batches:
        raise InputError(
            f"--steps {steps} is not a whole number of epochs of {batches} batches. "
            f"To cover the last epoch, give --steps {steps + -steps % batches}."
        )


def _require(valid: bool, flag: str, value: float, wanted: str) -> None:
    if not valid:
        raise InputError(f"--{flag} {value} is out of range. Give {wanted}.")
