"""What the package says about a claim's example. No other file of this folder imports the package."""

import numpy as np

from boundcheck import Claim, InputError
from boundcheck.checks.check import evaluate_examples
from boundcheck.solvers.batch import batch_of
from boundcheck.solvers.floats import FloatEvaluator, FloatOptions


class RefusedError(Exception):
    """The claim does not load."""


def load(fields):
    try:
        return Claim(**fields)
    except InputError as error:
        raise RefusedError(str(error)) from None


def exact_answer(claim):
    """What `boundcheck eval` finds: a status, and [low, high] of each side as text, the smaller side first.

    The status is `holds`, `refuted`, `undefined`, `undecided`, `outside` or `too large`.
    """
    try:
        result = evaluate_examples(claim)
    except InputError as error:
        if "over the limit" in str(error):
            return "too large", None
        if "is outside the claim" not in str(error):
            raise
        return "outside", None
    status = result.verdict if result.decided else "undefined" if result.undefined else "undecided"
    return status, (result.examples[0].lhs, result.examples[0].rhs)


def float_sides(claim):
    """What the search's evaluator finds on the same case, with NaN for a missing value."""
    (case,) = claim.examples
    problem = claim.problem_of(case)
    with np.errstate(all="ignore"):
        evaluator = FloatEvaluator(batch_of(problem, case), FloatOptions())
        return tuple(evaluator.array(side).item() for side in (problem.claim.lhs, problem.claim.rhs))
