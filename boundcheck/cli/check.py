"""`boundcheck check`, `prove`, `eval` and `probe`."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from boundcheck.cli import inline
from boundcheck.cli.outputs import (
    Destinations,
    HtmlOption,
    JsonOption,
    JunitOption,
    LatexOption,
    MarkdownOption,
    SeedOption,
)
from boundcheck.errors import InputError

Targets = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="CLAIM",
        help="Files, folders or catalogue ids. With none, the whole catalogue.",
        show_default=False,
    ),
]
EffortOption = Annotated[
    str, typer.Option("--effort", metavar="WORD", help="quick, normal or deep: a fixed amount of work.")
]
BudgetOption = Annotated[
    float | None, typer.Option("--budget", metavar="SECONDS", help="Search each claim for this long instead.")
]
JobsOption = Annotated[
    int | None, typer.Option("--jobs", metavar="N", min=1, help="Processes. Default: one for each core.")
]
NoExamplesOption = Annotated[
    bool, typer.Option("--no-examples", help="Search from nothing: no examples, no kept cases.")
]
VerboseOption = Annotated[bool, typer.Option("--verbose", "-v", help="Show every result in full.")]


def check(
    context: typer.Context,
    targets: Targets = None,
    seed: SeedOption = 0,
    seeds: Annotated[
        int, typer.Option(metavar="N", min=1, max=10_000, help="Search with this many seeds, from --seed on.")
    ] = 1,
    effort: EffortOption = "normal",
    budget: BudgetOption = None,
    jobs: JobsOption = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster.")
    ] = None,
    no_examples: NoExamplesOption = False,
    cache: Annotated[
        Path, typer.Option(metavar="FOLDER", help="Where found cases are kept, to try first.")
    ] = Path(".boundcheck"),
    no_cache: Annotated[bool, typer.Option("--no-cache", help="Neither read nor write that folder.")] = False,
    save: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Write ID.claim.toml for each refuted claim.")
    ] = None,
    json: JsonOption = None,
    html: HtmlOption = None,
    junit: JunitOption = None,
    markdown: MarkdownOption = None,
    latex: LatexOption = None,
    verbose: VerboseOption = False,
    claim: inline.ClaimOption = None,
    var: inline.VarOption = None,
    random: inline.RandomOption = None,
    let: inline.LetOption = None,
    assume: inline.AssumeOption = None,
    setting: inline.SettingOption = None,
    losses: inline.LossesOption = None,
    risk: inline.RiskOption = None,
    domain: inline.DomainOption = None,
    algorithm: inline.AlgorithmOption = None,
    step_size: inline.StepSizeOption = None,
    sampling: inline.SamplingOption = None,
    batch: inline.BatchOption = None,
    start: inline.StartOption = None,
    output: inline.OutputOption = None,
    expect: inline.ExpectOption = None,
    data: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A CSV file whose rows become the losses.")
    ] = None,
    target: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="With --data: the column to predict.")
    ] = None,
    loss: Annotated[
        str | None,
        typer.Option(metavar="WORD", help="With --data: logistic, hinge, huber, absolute, square or phase."),
    ] = None,
) -> None:
    """Search claims for counterexamples, say how tight they are, and try to prove them."""
    from boundcheck.checks.check import effort_of
    from boundcheck.checks.running.batch import Task, check_task
    from boundcheck.checks.running.cache import CaseCache
    from boundcheck.cli.running import Runner, load_all

    fields = inline.fields_of(
        claim=claim, vars=var, random=random, let=let, assume=assume,
        setting=setting, losses=losses, risk=risk,
        domain=domain,
        algorithm=algorithm, step_size=step_size, sampling=sampling, batch=batch, start=start, output=output,
        expect=expect,
    )  # fmt: skip
    if fields and (claim is None or targets):
        raise InputError(
            "The options that describe a claim go with --claim and no file. Give one or the other."
        )
    claims = [inline.claim_of(fields)] if fields else load_all(targets)
    amount = effort_of(effort, budget)
    # One-line claims all share an id, and a cluster's workers may not share this folder.
    kept = None if no_cache or fields or scheduler else CaseCache(cache)
    task: Task = partial(check_task, effort=amount, examples=not no_examples, cache=kept)
    if data or target or loss:
        from boundcheck.checks.data import data_task, read_rows

        if not (data and target and loss and (targets or fields)):
            raise InputError(
                "To check on your data, name a claim and give all of --data, --target and --loss."
            )
        task = partial(data_task, effort=amount, rows=read_rows(data, target, loss))
    outputs = Destinations(json, html, junit, markdown, latex, context.obj)
    Runner(claims, outputs, range(seed, seed + seeds), jobs, scheduler, save, verbose).run(task)


def prove(
    context: typer.Context,
    targets: Targets = None,
    effort: EffortOption = "normal",
    jobs: JobsOption = None,
    save: Annotated[
        Path | None,
        typer.Option(
            metavar="FOLDER", help="Write ID.claim.toml, with its certificate, for each proved claim."
        ),
    ] = None,
    json: JsonOption = None,
    html: HtmlOption = None,
    junit: JunitOption = None,
    markdown: MarkdownOption = None,
    latex: LatexOption = None,
    verbose: VerboseOption = False,
) -> None:
    """Only look for proofs, and print them."""
    from boundcheck.checks.check import effort_of, run_prove
    from boundcheck.cli.running import Runner, load_all

    claims, outputs = load_all(targets), Destinations(json, html, junit, markdown, latex, context.obj)
    task = partial(run_prove, effort=effort_of(effort, None))
    Runner(claims, outputs, jobs=jobs, save=save, verbose=verbose, is_proving=True).run(task)


def evaluate(
    context: typer.Context,
    targets: Targets = None,
    jobs: JobsOption = None,
    json: JsonOption = None,
    html: HtmlOption = None,
    junit: JunitOption = None,
    markdown: MarkdownOption = None,
    latex: LatexOption = None,
    verbose: VerboseOption = False,
) -> None:
    """Evaluate only the claims' own examples and saved certificates, in exact arithmetic."""
    from boundcheck.checks.check import evaluate_examples
    from boundcheck.cli.running import Runner, load_all

    claims = load_all(targets)
    Runner(
        claims, Destinations(json, html, junit, markdown, latex, context.obj), jobs=jobs, verbose=verbose
    ).run(evaluate_examples)


def probe(
    context: typer.Context,
    targets: Annotated[list[str], typer.Argument(metavar="CLAIM", help="Files, folders or catalogue ids.")],
    seed: SeedOption = 0,
    effort: EffortOption = "normal",
    budget: BudgetOption = None,
    jobs: JobsOption = None,
    no_examples: NoExamplesOption = False,
    json: JsonOption = None,
    html: HtmlOption = None,
    junit: JunitOption = None,
    markdown: MarkdownOption = None,
    latex: LatexOption = None,
) -> None:
    """Ask how tight a bound is, whether each assumption is needed, and whether its rate is right."""
    from boundcheck.checks.check import effort_of
    from boundcheck.checks.probe import run_probe
    from boundcheck.cli.running import Runner, load_all

    claims = load_all(targets)
    task = partial(run_probe, effort=effort_of(effort, budget), examples=not no_examples)
    Runner(
        claims, Destinations(json, html, junit, markdown, latex, context.obj), [seed], jobs, verbose=True
    ).run(task)
