"""Running claims from a command: progress, printing, interruption, saving and the exit status."""

import shlex
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import NoReturn

import typer
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, SpinnerColumn, TimeElapsedColumn

from boundcheck import catalog, report
from boundcheck.checks.running import batch, workers
from boundcheck.checks.running.saving import save_claim_file
from boundcheck.cli.interruption import Interruption
from boundcheck.cli.outputs import Destinations
from boundcheck.errors import InputError
from boundcheck.files import require_writable_folder
from boundcheck.language.claim import Claim
from boundcheck.report.merge import merge
from boundcheck.results import Result, Run, exit_status
from boundcheck.threads import Abandoned, stop_if_abandoned


def load_all(targets: list[str] | None) -> list[Claim]:
    """Every file is read before any search, and every bad one is reported."""
    claims, errors = [], []
    for path in catalog.expand(targets or []):
        try:
            claims.append(catalog.load(path))
        except InputError as error:
            errors.append(str(error))
    if errors:
        raise InputError("\n\n".join(errors))
    return claims


@dataclass
class Runner:
    claims: Sequence[Claim]
    outputs: Destinations
    seeds: Sequence[int] = (0,)
    jobs: int | None = None
    scheduler: str | None = None
    save: Path | None = None
    verbose: bool = False
    is_proving: bool = False
    """Whether proofs are what is printed and saved."""
    _results: dict[int, list[Result]] = field(default_factory=dict)
    _errors: list[str] = field(default_factory=list)
    _was_interrupted: bool = False

    def run(self, task: batch.Task) -> NoReturn:
        if self.save:
            require_writable_folder(self.save)
        console = Console()
        with Interruption() as interruption:
            try:
                self._gather(task, console)
                interruption.is_allowed = False
            except (KeyboardInterrupt, Abandoned):
                interruption.is_allowed = False
                self._was_interrupted = True
            self._finish(console)

    def _gather(self, task: batch.Task, console: Console) -> None:
        total = len(self.claims) * len(self.seeds)
        progress = Progress(
            SpinnerColumn(),
            BarColumn(),
            MofNCompleteColumn(),
            TimeElapsedColumn(),
            console=console,
            transient=True,
            # It redraws from a thread, and a worker must not be forked while one runs.
            auto_refresh=total == 1 or bool(self.scheduler),
            disable=not console.is_terminal,
        )
        bar = progress.add_task("", total=total)
        processes = self.jobs or workers.cores()
        running = batch.run_all(task, self.claims, self.seeds, processes, self.scheduler, progress.refresh)
        with progress, closing(running):
            for finished in running:
                # An interrupted import fails with an error of its own, which is no verdict on the claim.
                stop_if_abandoned()
                results = self._results.setdefault(finished.claim, [])
                results.append(finished.result)
                if finished.is_bad_input:
                    self._errors.append(finished.result.reason)
                elif len(results) == len(self.seeds) and len(self.claims) > 1:
                    report.print_result(_merged(results), detail=False, console=console)
                progress.update(bar, advance=1, refresh=True)

    def _finish(self, console: Console) -> NoReturn:
        results = {position: _merged(self._results[position]) for position in sorted(self._results)}
        unfinished = tuple(
            claim.id
            for position, claim in enumerate(self.claims)
            if len(self._results.get(position, ())) < len(self.seeds)
        )
        run = Run(tuple(results.values()), bool(unfinished), unfinished)
        # Files come first, since printing to a pipe can block.
        with self._noting_errors():
            self.outputs.write(run)
        saved = {position: self._saved(result) for position, result in results.items()}
        if self._was_interrupted:
            typer.echo("Interrupted. Keeping the finished results.")
        for position, result in results.items():
            if result.reason not in self._errors:
                self._print(position, result, console)
            if path := saved[position]:
                typer.echo(f"Saved. Replay it with: boundcheck eval {shlex.quote(str(path))}")
        if len(self.claims) > 1 or run.partial:
            typer.echo(f"\n{report.summary_text(run)}")
        if self._errors:
            raise InputError("\n\n".join(dict.fromkeys(self._errors)))
        raise typer.Exit(exit_status(run.results, run.partial))

    def _print(self, position: int, result: Result, console: Console) -> None:
        fits_its_line = result.as_expected or (
            self.is_proving and result.proof and not result.proof.counterexample
        )
        if len(self.claims) > 1 and fits_its_line and not self.verbose:
            for warning in dict.fromkeys(text for seed in self._results[position] for text in seed.warnings):
                typer.echo(f"Warning: {warning}", err=True)
            return
        if len(self.claims) > 1:
            typer.echo()
        if sum(claim.id == result.id for claim in self.claims) > 1:
            typer.echo(f"In {self.claims[position].spec.source.name}:")
        report.print_result(result, console=console, steps=self.is_proving)

    def _saved(self, result: Result) -> Path | None:
        refutation = result.counterexample if result.verdict == "refuted" else None
        found = result.proof if self.is_proving else refutation
        if self.save and found and found.claim_file:
            with self._noting_errors():
                return save_claim_file(self.save, result.id, found.claim_file)
        return None

    @contextmanager
    def _noting_errors(self) -> Iterator[None]:
        """A full disk must not cost the verdicts too."""
        try:
            yield
        except InputError as error:
            self._errors.append(str(error))


def _merged(results: list[Result]) -> Result:
    """One claim's seeds, in an order that does not depend on which finished first."""
    return merge([Run(tuple(sorted(results, key=lambda result: result.seed or 0)))]).results[0]
