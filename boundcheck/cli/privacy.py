"""The command that brackets the epsilon of noisy SGD from its numbers, with no claim file."""

import re
from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import Annotated, TypeAlias

import typer

from boundcheck.cli.outputs import (
    Destinations,
    HtmlOption,
    JsonOption,
    JunitOption,
    LatexOption,
    MarkdownOption,
)
from boundcheck.errors import InputError, suggestion
from boundcheck.results import Run

_Numbers: TypeAlias = dict[str, Fraction]
"""By the keywords of `noisy_sgd`."""

_LARGEST, _MOST_PHASES = 10**100, 1000
_KEYWORDS = {
    "noise": "noise_std",
    "noise-std": "noise_std",
    "noise-multiplier": "noise_multiplier",
    **{name: name for name in ("clip", "n", "batch", "rate", "steps", "epochs")},
}
_RIVALS = (("noise_std", "noise_multiplier"), ("steps", "epochs"), ("batch", "rate"))
_DECIMAL = r"[-+]?(?:\d+(?:_\d+)*\.?\d*|\.\d+)(?:[eE][-+]?\d{1,3})?"


def privacy(
    context: typer.Context,
    *,
    noise_multiplier: Annotated[
        str | None,
        typer.Option(metavar="Z", help="The noise's standard deviation over the clip, as Opacus takes it."),
    ] = None,
    noise: Annotated[
        str | None,
        typer.Option(
            "--noise",
            "--noise-std",
            metavar="STD",
            help="Standard deviation of the noise on a batch's sum: the noise multiplier times the clip.",
        ),
    ] = None,
    clip: Annotated[
        str | None, typer.Option(metavar="NORM", help="The bound on each gradient's norm. --noise needs it.")
    ] = None,
    n: Annotated[str | None, typer.Option("--n", metavar="N", help="The number of records.")] = None,
    batch: Annotated[
        str | None, typer.Option(metavar="N", help="The batch size; for poisson, its mean.")
    ] = None,
    rate: Annotated[
        str | None, typer.Option(metavar="Q", help="For poisson, in place of --n and --batch.")
    ] = None,
    steps: Annotated[str | None, typer.Option(metavar="N", help="The number of updates.")] = None,
    epochs: Annotated[str | None, typer.Option(metavar="N", help="In place of --steps.")] = None,
    phase: Annotated[
        list[str] | None,
        typer.Option(
            metavar="KEY=X,...",
            help="One phase of the run, as in noise-multiplier=1.5,steps=7000. Repeat it for each phase. "
            "The flags above give what a phase leaves out.",
        ),
    ] = None,
    sampling: Annotated[str, typer.Option(metavar="WORD", help="fixed_size, poisson or shuffle.")],
    adjacency: Annotated[str, typer.Option(metavar="WORD", help="replace, add_remove or zero_out.")],
    group: Annotated[
        str | None, typer.Option(metavar="K", help="Protect K records together; for poisson with add_remove.")
    ] = None,
    delta: Annotated[
        str, typer.Option(metavar="D", help="The delta at which to find eps, such as 1e-5 or 1/60000.")
    ],
    epsilon: Annotated[
        str | None,
        typer.Option(
            "--epsilon",
            "--eps",
            metavar="E",
            help="A claimed eps to check. With no noise, the eps to find it for.",
        ),
    ] = None,
    json: JsonOption = None,
    html: HtmlOption = None,
    junit: JunitOption = None,
    markdown: MarkdownOption = None,
    latex: LatexOption = None,
) -> None:
    """Bracket the true eps of noisy SGD, check a claimed one, or find the noise for one."""
    flags = {"noise": noise, "noise-multiplier": noise_multiplier, "clip": clip, "n": n, "batch": batch}
    flags |= {"rate": rate, "steps": steps, "epochs": epochs}
    shared = _numbers([(name, value) for name, value in flags.items() if value is not None], "--{} ")
    at = _number("--delta ", delta)
    _require(1e-320 < at < 1, f"--delta {delta}", "a number above 0 and below 1, such as 1e-5")
    claimed = None if epsilon is None else _number("--epsilon ", epsilon)
    _require(
        claimed is None or 0 <= claimed < 1e308,
        f"--epsilon {epsilon}",
        "a finite number that is not negative",
    )
    records = 1 if group is None else _positive("--group ", group, whole=True)
    outputs = Destinations(json, html, junit, markdown, latex, context.obj)

    from boundcheck.checks.calibration import TrainingRun, account
    from boundcheck.report import print_result

    phases = _phases(shared, phase or [])
    for number, numbers in enumerate(phases, start=1):
        _check_phase(numbers, sampling, claimed, f"Phase {number}" if phase else "The run")
    training = TrainingRun(tuple(phases), sampling, adjacency, at, int(records))
    result = account(training, claimed)
    _warn_of_a_clip(phases)
    print_result(result)
    outputs.finish(Run((result,)))


def _warn_of_a_clip(phases: Sequence[_Numbers]) -> None:
    """A multiplier passed as --noise gives an eps that looks fine and is far too small."""
    if scaled := next((each for each in phases if "noise_std" in each and each["clip"] != 1), None):
        noise, clip = float(scaled["noise_std"]), float(scaled["clip"])
        typer.echo(
            f"Warning: --noise is a standard deviation, so {noise:g} with a clip of {clip:g} is a noise "
            f"multiplier of {noise / clip:g}. If {noise:g} is your multiplier, use --noise-multiplier.",
            err=True,
        )


def _number(label: str, written: str) -> Fraction:
    """Exactly what is written."""
    found = (
        re.fullmatch(rf"\s*({_DECIMAL})\s*(?:/\s*({_DECIMAL})\s*)?", written) if len(written) < 400 else None
    )
    if not found or not Fraction(found[2] or 1):
        raise InputError(f"{label}{written[:40]} is not a number. Write it like 60000, 1.1, 1e8 or 1/60000.")
    return Fraction(found[1]) / Fraction(found[2] or 1)


def _positive(label: str, written: str, whole: bool) -> Fraction:
    value = _number(label, written)
    _require(
        Fraction(1, _LARGEST) <= value <= _LARGEST, label + written, "a positive number, from 1e-100 to 1e100"
    )
    _require(value.denominator == 1 or not whole, label + written, "a whole number")
    return value


def _numbers(written: Sequence[tuple[str, str]], label: str) -> _Numbers:
    numbers: _Numbers = {}
    names: dict[str, str] = {}
    for name, value in written:
        keyword = _KEYWORDS[name]
        if earlier := next((names[each] for each in _alternatives(keyword) if each in names), None):
            both = " and ".join(label.format(each).rstrip("= ") for each in (earlier, name))
            raise InputError(f"{both} say the same thing. Give one of them.")
        names[keyword], numbers[keyword] = (
            name,
            _positive(label.format(name), value, keyword in ("n", "steps")),
        )
        _require(keyword != "rate" or numbers[keyword] <= 1, label.format(name) + value, "at most 1")
    return numbers


def _alternatives(keyword: str) -> Sequence[str]:
    return next((pair for pair in _RIVALS if keyword in pair), (keyword,))


def _phases(shared: _Numbers, written: Sequence[str]) -> list[_Numbers]:
    if len(written) > _MOST_PHASES:
        raise InputError(
            f"The run is over the limit of {_MOST_PHASES:,} phases. Join some, at the least noise of each."
        )
    own = [_numbers(_settings(each), "--phase {}=") for each in written] or [{}]
    inherited = [{key: shared[key] for key in shared if not each.keys() & _alternatives(key)} for each in own]
    # Someone who meant the flags as a first phase would be told too small an eps.
    for key in ("steps", "epochs"):
        if key in shared and not any(key in each for each in inherited):
            raise InputError(
                f"--{key} is not used, since every --phase has its own length. "
                "Give each phase of the run a --phase, the first one too."
            )
    if any("n" in each and "rate" in defaults for defaults, each in zip(inherited, own, strict=True)):
        raise InputError("A --phase changes n, which --rate does not read. Give it a batch or a rate too.")
    phases = [defaults | each for defaults, each in zip(inherited, own, strict=True)]
    return [{key: each[key] for key in each if key != "n" or "rate" not in each} for each in phases]


def _settings(phase: str) -> list[tuple[str, str]]:
    settings = []
    for part in re.split(r"[,\s]+", re.sub(r"\s*([=/])\s*", r"\1", phase).strip(", \t")):
        name, equals, value = part.partition("=")
        if not equals:
            raise InputError(
                f"--phase has `{part}` where KEY=X is needed. Write it like noise-multiplier=1.5,steps=7000."
            )
        if (name := name.lstrip("-").replace("_", "-")) not in _KEYWORDS:
            raise InputError(f"--phase has no key `{name}`. {suggestion(name, _KEYWORDS)}")
        settings.append((name, value))
    return settings


def _check_phase(
    numbers: Mapping[str, Fraction], sampling: str, claimed: Fraction | None, owner: str
) -> None:
    if not numbers.keys() & _alternatives("noise_std") and claimed is None:
        raise InputError(
            f"{owner} has no noise. Give --noise-multiplier, or --epsilon to find the noise for it."
        )
    if "noise_std" in numbers and "clip" not in numbers:
        raise InputError(
            "--noise is a standard deviation, so it needs --clip. Give that, or --noise-multiplier."
        )
    if not numbers.keys() & _alternatives("steps"):
        raise InputError(f"{owner} has no length. Give --steps or --epochs.")
    if "rate" in numbers:
        return
    if missing := [f"--{name}" for name in ("n", "batch") if name not in numbers]:
        raise InputError(
            f"{owner} has no {' or '.join(missing)}. Give --n and --batch, or for poisson --rate."
        )
    batch = f"--batch {float(numbers['batch']):.15g}"
    _require(numbers["batch"] <= numbers["n"], batch, f"at most --n, which is {numbers['n']}")
    _require(numbers["batch"].denominator == 1 or sampling == "poisson", batch, "a whole number")


def _require(valid: bool, given: str, wanted: str) -> None:
    if not valid:
        raise InputError(f"{given} is out of range. Give {wanted}.")
