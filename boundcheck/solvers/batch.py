"""Many cases of one problem and of the same sizes, on floats.

A number is an array with the axes (dataset, swap, path, case), of which only the last is longer than 1
here. By sort, a batch holds:

- `Size`: an int. Only a number of examples that follows from a `Multiset` is a number, and may vary;
- `Scalar`: a number. `Point`: an array with its coordinates in front;
- `Several` scalars, a `Law` and a `Multiset` (of int64): an array with its entries in front;
- `Function`: a loss on floats; `Several` functions: a list of them; `Ball`: a ball on floats;
- `ClosedSet`: a polytope on floats; `Operator`: its parts, each with its weight;
- `Outputs`: a function from counts, with their entries in front, to an array of (coins, coordinates, ...);
- `Laws`: an array with (laws, the three parts of each, atoms) in front;
- `Label`: the word.
"""

from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from typing import Any, assert_never, cast

import numpy as np

from boundcheck.kernel import sorts
from boundcheck.kernel.losses import build_domain, build_loss
from boundcheck.kernel.problem import Problem
from boundcheck.kernel.sorts import Case, OutputTable, Root, Sort, Value
from boundcheck.kernel.terms import Hull, Region, Terms
from boundcheck.solvers.arrays import FLOATS, NUMBER_AXES, Array, number
from boundcheck.solvers.maps import float_operator
from boundcheck.solvers.rows import LossRows


@dataclass
class Batch:
    size: int
    """The number of cases."""
    values: dict[str, Any]


def batch_of(problem: Problem, case: Case) -> Batch:
    """A batch of one."""
    return Batch(
        1, {name: _on_floats(sort, case[name]) for name, sort in problem.unknowns.items() if name in case}
    )


def _on_floats(sort: Sort, value: Value) -> object:
    entries = cast("tuple[Value, ...]", value)
    match sort:
        case sorts.Size() | sorts.Label():
            return value
        case sorts.Scalar():
            return number(value.near if isinstance(value, Root) else cast(Fraction, value))
        case sorts.Point() | sorts.Probabilities() | sorts.Distribution():
            return np.array([_on_floats(sorts.Scalar(), entry) for entry in entries])
        case sorts.Several():
            converted: list[Any] = [_on_floats(sort.entry, entry) for entry in entries]
            if isinstance(sort.entry, sorts.Function):
                return LossRows(converted)
            return np.array(converted) if isinstance(converted[0], np.ndarray) else converted
        case sorts.Laws():
            return _table(cast("tuple[sorts.FiniteLaw, ...]", value))
        case sorts.Multiset():
            return np.array(entries, dtype=np.int64).reshape(-1, *(1,) * NUMBER_AXES)
        case sorts.Function():
            return build_loss(cast(Terms, value), FLOATS)
        case sorts.Operator():
            return float_operator(sort, cast(sorts.OperatorRecord, value))
        case sorts.Ball() | sorts.ClosedSet():
            return build_domain(cast(Region | Hull, value), FLOATS)
        case sorts.Outputs():
            return partial(_looked_up, cast(OutputTable, value))
        case _:
            assert_never(sort)


def _table(laws: tuple[sorts.FiniteLaw, ...]) -> Array:
    """A law with fewer atoms than another repeats its last, with no chance."""
    table = np.zeros((len(laws), 3, max(len(law[0]) for law in laws)))
    for row, law in zip(table, laws, strict=True):
        row[:] = [[float(number(part[-1]).item())] for part in (law[0], (0,), law[2])]
        row[:, : len(law[0])] = [[number(each).item() for each in part] for part in law]
    return table.reshape(*table.shape, *(1,) * NUMBER_AXES)


def _looked_up(table: OutputTable, counts: Array) -> Array:
    rows = {key: row for row, key in enumerate(table)}
    chosen = [
        rows.get(tuple(dataset), rows.get(None)) for dataset in counts.reshape(len(counts), -1).T.tolist()
    ]
    points: Array = np.array(list(table.values()), dtype=float)[np.array(chosen).reshape(counts.shape[1:])]
    return np.moveaxis(points, (-2, -1), (0, 1))
