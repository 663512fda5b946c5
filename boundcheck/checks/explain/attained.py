"""Which entry attains each maximum or minimum of a claim."""

from collections.abc import Iterator
from typing import cast

from boundcheck.checks.explain.describe import Description, value_text
from boundcheck.kernel import expressions as e
from boundcheck.kernel import reals
from boundcheck.kernel.evaluator import Evaluator
from boundcheck.kernel.operations import entries_of
from boundcheck.kernel.problem import Problem
from boundcheck.kernel.values import ExactEntries

_MOST_FACTS = 3


def attained_facts(problem: Problem, evaluator: Evaluator) -> list[Description]:
    """Of those that have one value for the case: neither random nor inside a loop."""
    parts = dict.fromkeys((*problem.claim.lhs.parts(), *problem.claim.rhs.parts()))
    return [fact for part in parts for fact in _attained(part, evaluator)][:_MOST_FACTS]


def _attained(part: e.Expr, evaluator: Evaluator) -> Iterator[Description]:
    if not (isinstance(part, e.Reduce) and part.how in ("max", "min") and part.type is e.Basic.NUMBER):
        return
    loop = part.sequence
    if not isinstance(loop, e.Loop) or loop.test or loop.flatten or part.random or part.levels:
        return
    is_range = isinstance(loop.over, e.Apply) and loop.over.op is e.Op.RANGE
    if e.ThePair in part.forms or not (is_range or isinstance(loop.over, e.Unknown)):
        return
    # In a branch that the case does not take, it may have no value.
    if isinstance(extreme := evaluator.value(part), reals.Missing):
        return
    entries = entries_of(cast(ExactEntries, evaluator.value(loop)))
    if len(entries) > 1:
        heights = [reals.to_float(cast(reals.Real, entry)) for entry in entries]
        index = heights.index(max(heights) if part.how == "max" else min(heights))
        if isinstance(loop.over, e.Unknown):
            where = f"{loop.over.name}[{index}]"
        else:
            where = value_text(entries_of(cast(ExactEntries, evaluator.value(loop.over)))[index])
        yield f"{part.how} over {loop.name}", f"{value_text(extreme)}, at {loop.name} = {where}"
