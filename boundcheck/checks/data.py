"""A claim on the user's own data: each row of a table becomes a loss."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from fractions import Fraction
from pathlib import Path

import numpy as np

from boundcheck.checks.check import run_check, with_effort
from boundcheck.datasets import Dataset, read_dataset
from boundcheck.errors import InputError
from boundcheck.kernel import sorts
from boundcheck.kernel.bounds import TermwiseBounds
from boundcheck.kernel.classes import CLASSES
from boundcheck.kernel.expressions import OverPairs
from boundcheck.kernel.losses import Domain, build_loss
from boundcheck.kernel.sorts import Sort, Value
from boundcheck.kernel.terms import ExactPoint, Term, Terms
from boundcheck.language.claim import Claim
from boundcheck.language.values import read_word
from boundcheck.results import Result
from boundcheck.search.progress import Effort
from boundcheck.solvers.arrays import FLOATS

LOSSES = ("logistic", "hinge", "huber", "absolute", "square", "phase")
_CLASSIFYING = ("logistic", "hinge")
MOST_ROWS, MOST_ENTRIES = 5_000, 200_000
# Every case reads every row, so a fixed effort has to be larger to cover as much.
_ROWS_FOR_EACH_EFFORT, _MOST_EFFORTS = 100, 6
_WHY_NOT = {
    "convex": "it curves downward in places",
    "strongly_convex": "one row's loss does not curve upward in every direction",
    "smooth": "it has a kink",
    "lipschitz": 'its slope grows without bound. A claim with domain = "ball" would bound it',
    "bounded": 'it grows without bound. A claim with domain = "ball" would bound it',
}


@dataclass(frozen=True)
class RowLosses:
    name: str
    loss: str
    terms: tuple[Terms, ...]


def read_rows(path: Path, target: str, loss: str) -> RowLosses:
    loss = read_word(loss, "--loss", LOSSES)
    table = read_dataset(path, target, MOST_ROWS)
    if not 2 <= len(table.targets) <= MOST_ROWS or table.features.size > MOST_ENTRIES:
        raise InputError(
            f"{path}: --data takes from 2 rows up to the limit of {MOST_ROWS:,} rows and "
            f"{MOST_ENTRIES:,} numbers. Give a sample of the rows."
        )
    targets, features = _targets(path, table, loss), table.features
    if loss in _CLASSIFYING:
        features = features * -np.array(targets, dtype=float)[:, None]
    points = [tuple(map(_as_spelled, row)) for row in features.tolist()]
    return RowLosses(
        path.name, loss, tuple((_term(loss, x, y),) for x, y in zip(points, targets, strict=True))
    )


def _as_spelled(value: float) -> Fraction:
    return Fraction(*Decimal(repr(value)).as_integer_ratio())


def _targets(path: Path, table: Dataset, loss: str) -> list[Fraction]:
    values = np.unique(table.targets)
    if loss in _CLASSIFYING:
        if len(values) != 2:
            raise InputError(
                f"{path}: the {loss} loss needs two classes, but `{table.target_name}` has "
                f"{len(values)} values. Choose another --target, or a regression loss such as huber."
            )
        return [Fraction(1 if value == values[1] else -1) for value in table.targets]
    if len(table.labels) > 2:
        raise InputError(
            f"{path}: the {loss} loss needs numbers, but `{table.target_name}` is text. "
            "Choose another --target."
        )
    if loss == "phase" and values[0] <= 0:
        raise InputError(
            f"{path}: the phase loss needs positive measurements, but `{table.target_name}` holds "
            f"{values[0]:g}. Remove those rows, or choose another --loss."
        )
    return list(map(_as_spelled, table.targets.tolist()))


def _term(loss: str, x: ExactPoint, y: Fraction) -> Term:
    """A classifying loss is given its row already multiplied by -y."""
    if loss in _CLASSIFYING:
        return Term(loss, (x,), (Fraction(-(loss == "hinge")),))
    if loss == "phase":
        # abs(dot(x, w)^2 - y), with the root of y rounded to a float so that the term is rational.
        root = Fraction(math.sqrt(y))
        return Term(loss, (tuple(Fraction(float(entry / root)) for entry in x),), scale=y)
    return Term(loss, (x,), (y,))


def data_task(claim: Claim, seed: int, *, effort: Effort, rows: RowLosses) -> Result:
    effort = effort.begun()
    _require_fit(claim, rows)
    unknowns = next(iter(claim.problems.values())).unknowns
    own = {name: sort for name, sort in unknowns.items() if name not in claim.spec.variables}
    pinned = {name: values for name, sort in own.items() if (values := _values(sort, rows.terms))}
    more = min(1 + len(rows.terms) / _ROWS_FOR_EACH_EFFORT, _MOST_EFFORTS)
    result = run_check(claim, seed, replace(effort, work=effort.work * more), examples=False, pinned=pinned)
    about = (
        f"The verdict is about these data alone: the {len(rows.terms):,} rows of {rows.name} as they "
        f"stand, with the {rows.loss} loss and the class constants computed from them."
    )
    statement = replace(result.statement, scope=(*result.statement.scope, about))
    return with_effort(replace(result, statement=statement, kinds=(rows.loss,)), effort)


def _values(sort: Sort, losses: tuple[Terms, ...]) -> Sequence[Value]:
    """A dataset is all the rows, a population is uniform on them, and a single loss is any of them."""
    count = len(losses)
    match sort:
        case sorts.Size(of="dimension"):
            return [losses[0][0].dimension]
        case sorts.Size(of="examples" | "losses"):
            return [count]
        case sorts.Function():
            return losses
        case sorts.Several(entry=sorts.Function()):
            return [losses]
        case sorts.Multiset(neighbour_of=None):
            return [(1,) * count]
        case sorts.Probabilities():
            return [(Fraction(1, count),) * count]
    return []


def _require_fit(claim: Claim, rows: RowLosses) -> None:
    spec = claim.spec
    remedy = "Choose another claim."
    kinds = {type(sort) for problem in claim.problems.values() for sort in problem.unknowns.values()}
    if not spec.has_losses:
        raise InputError(f"{claim.id} is about numbers and has no losses, so it cannot take data. {remedy}")
    if spec.loss.risk or spec.loss.parameters or spec.classes.constants.implied:
        raise InputError(f"{claim.id} has `risk`, or a word whose constants the data do not give. {remedy}")
    if sorts.Outputs in kinds or any(OverPairs in problem.forms for problem in claim.problems.values()):
        raise InputError(
            f"{claim.id} ranges over every algorithm or every pair of datasets, "
            f"too many for real data. {remedy}"
        )
    dimension = rows.terms[0][0].dimension
    for name, size in (("n", len(rows.terms)), ("d", dimension)):
        if name in spec.bounds and size not in spec.bounds[name]:
            raise InputError(
                f"{claim.id} does not cover {name} = {size}, which {rows.name} has. Widen its range."
            )
    ball = Domain(FLOATS.point([0] * dimension), FLOATS.number(1), FLOATS) if spec.domain else None
    longest = max(rows.terms, key=lambda terms: sum(map(abs, map(float, terms[0].a[0]))))
    with np.errstate(all="ignore"):
        shown = TermwiseBounds(build_loss(longest, FLOATS), ball)
        for name in spec.words:
            if CLASSES[name].admits(shown, FLOATS).item() != 1:
                raise InputError(
                    f"{claim.id} needs losses that are {name}, and the {rows.loss} loss is not: "
                    f"{_WHY_NOT.get(name, 'that is not shown')}. Choose another --loss or another claim."
                )
