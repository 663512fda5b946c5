"""A case worked through: each sequence of draws, with its chance and its iterates."""

from collections.abc import Mapping
from itertools import count
from typing import cast

from boundcheck.checks.explain.describe import dataset_text, number_text, row_text, value_text
from boundcheck.kernel import limits, reals
from boundcheck.kernel.evaluator import Evaluator
from boundcheck.kernel.expressions import Counts, Examples, Expr
from boundcheck.kernel.operations import entries_of
from boundcheck.kernel.reals import ZERO, Real
from boundcheck.kernel.values import Exact, ExactEntries, Mixture
from boundcheck.language.lowering import Formulation
from boundcheck.results import Table

_MOST_ROWS, _MOST_OUTCOMES = 32, 128
MOST_STEPS, MOST_DIMENSIONS = 12, 4


def _loss_text(function: Exact) -> str:
    parts = sorted(cast(Mixture, function).parts, key=lambda part: part[0].place)
    return " + ".join(
        f"{number_text(share)} Z{list(member.place)}".removeprefix("1 ") for member, share in parts
    )


def draws_table(formulation: Formulation, evaluator: Evaluator) -> Table | None:
    """None, or `TooLargeError`, if the table would be too long to read."""
    outputs = {**formulation.random, **formulation.outputs}
    sequences: Mapping[str, Expr] = {**formulation.paths, **formulation.states}
    columns = (*formulation.draws.values(), *sequences.values(), *outputs.values())
    reads_the_sample = any(column.forms & {Counts, Examples} for column in columns)
    counts, visits = formulation.random_counts if reads_the_sample else None, count(1)

    def entries(expr: Expr) -> list[Exact]:
        return entries_of(cast(ExactEntries, evaluator.value(expr)))

    def row() -> tuple[str, ...]:
        limits.require_few_outcomes(next(visits), _MOST_OUTCOMES)
        return (
            *(
                [dataset_text([int(reals.to_float(cast(Real, c))) for c in entries(counts)])]
                if counts
                else []
            ),
            *(", ".join(map(_loss_text, entries(expr))) for expr in formulation.draws.values()),
            *(" -> ".join(map(row_text, entries(expr))) for expr in sequences.values()),
            *(value_text(evaluator.value(expr)) for expr in outputs.values()),
        )

    # Outcomes that look the same, such as two values of random_t with one output, share a row.
    chances: dict[tuple[str, ...], Real] = {}
    for cells, branch in evaluator.outcomes.each(row):
        chances[cells] = chances.get(cells, ZERO) + branch.weight
    if len(chances) > _MOST_ROWS:
        return None
    by_draws = sorted(chances, key=lambda cells: cells[: bool(counts) + len(formulation.draws)])
    return Table(
        "Every sequence of draws" if len(chances) > 1 else "The run",
        ("probability", *["S"] * bool(counts), *formulation.draws, *sequences, *outputs),
        tuple((number_text(chances[cells]), *cells) for cells in by_draws),
    )
