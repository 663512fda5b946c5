"""Many claims in one run: a job for each claim and seed, and a result for each whatever becomes of it."""

from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial

from boundcheck.checks.check import check_and_prove
from boundcheck.checks.explain.statement import statement_of
from boundcheck.checks.running import workers
from boundcheck.checks.running.cache import CaseCache
from boundcheck.errors import InputError
from boundcheck.language.claim import Claim
from boundcheck.results import Result
from boundcheck.search.progress import Effort

Task = Callable[[Claim, int], Result]
"""From a claim and a seed to a result. It is sent to other processes, so it must pickle."""


@dataclass(frozen=True)
class Finished:
    claim: int
    """Its position among the claims."""
    result: Result
    is_bad_input: bool = False


def check_task(claim: Claim, seed: int, *, effort: Effort, examples: bool, cache: CaseCache | None) -> Result:
    return check_and_prove(claim, seed, effort, examples, cache)


def _job(task: Task, claim: Claim, seed: int) -> Result | InputError:
    try:
        return task(claim, seed)
    except InputError as error:
        return InputError(str(error))


def run_all(
    task: Task,
    claims: Sequence[Claim],
    seeds: Sequence[int],
    processes: int,
    scheduler: str | None = None,
    while_idle: Callable[[], None] = lambda: None,
) -> Generator[Finished, None, None]:
    jobs = [partial(_job, task, claim, seed) for claim in claims for seed in seeds]
    running = (
        workers.run_on_cluster(jobs, scheduler)
        if scheduler
        else workers.run_locally(jobs, processes, while_idle)
    )
    with closing(running):
        for index, outcome in running:
            position, seed = divmod(index, len(seeds))
            if isinstance(outcome, Result):
                yield Finished(position, outcome)
            else:
                reason = outcome.reason if isinstance(outcome, workers.Lost) else str(outcome)
                yield Finished(
                    position,
                    unchecked(claims[position], reason, seeds[seed]),
                    isinstance(outcome, InputError),
                )


def unchecked(claim: Claim, reason: str, seed: int | None = None) -> Result:
    return Result(
        claim.id, "inconclusive", claim.expect, reason=reason, statement=statement_of(claim), seed=seed
    )
