"""From a claim with given sizes and numbers to its two sides and its demands, as forms in symbols."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from flint import ctx

from boundcheck.kernel import reals
from boundcheck.kernel.evaluator import Oracles
from boundcheck.kernel.gram.algebra import Form, Vec
from boundcheck.kernel.gram.model import Fact
from boundcheck.kernel.judge import PRECISIONS
from boundcheck.kernel.problem import Problem
from boundcheck.kernel.sorts import Case
from boundcheck.search.worst_case.evaluator import SharedReading, SymbolicEvaluator
from boundcheck.search.worst_case.shortcuts import dictated, maxima_over
from boundcheck.search.worst_case.symbols import KnobbedModel, OutsideError, as_form
from boundcheck.search.worst_case.unknowns import symbolic_unknown
from boundcheck.solvers.work import Meter


@dataclass(frozen=True)
class Symbolic:
    """A claim as it was read."""

    model: KnobbedModel
    unknowns: Mapping[str, Any]
    lhs: Form
    rhs: Form
    minimisers: frozenset[Vec]


def read(
    problem: Problem,
    numbers: Case,
    model: KnobbedModel,
    oracles: Oracles,
    meter: Meter,
    most_vectors: int,
    spare: str | None = None,
    one_sequence: int | None = None,
) -> Symbolic:
    """`spare` names the losses if no dataset holds the last. `one_sequence` picks a single outcome."""
    forced = dict(pair for each in problem.assumptions for pair in dictated(each.condition, True))
    context = SharedReading(
        oracles,
        meter=meter,
        model=model,
        most_vectors=most_vectors,
        forced=forced,
        for_the_spare=frozenset(maxima_over(spare, problem.claim.lhs)) - set(problem.claim.rhs.parts()),
        one_sequence=one_sequence,
    )
    with ctx.workprec(PRECISIONS[0]):
        unknowns: dict[str, Any] = {}
        for name, sort in problem.unknowns.items():
            unknowns[name] = symbolic_unknown(name, sort, numbers.get(name), unknowns, model)
        reading = SymbolicEvaluator(unknowns, context)
        for assumption in problem.assumptions:
            if reals.is_false(reading.number(assumption.condition)):
                raise OutsideError
        lhs, rhs = (as_form(reading.value(side)) for side in (problem.claim.lhs, problem.claim.rhs))
        for region, reach in context.reaches.items():
            for point in region.points:
                model.require(Fact(reach**2 - point.dot(point)))
    return Symbolic(model, unknowns, lhs, rhs, frozenset(context.minimisers))
