"""What the package says about a claim's example. No other file of this folder imports the package."""

from dataclasses import replace

import numpy as np
from flint import ctx

from boundcheck import Claim, InputError
from boundcheck.checks.check import evaluate_examples
from boundcheck.errors import TooLargeError
from boundcheck.kernel import judge, membership, text
from boundcheck.kernel.evaluator import Evaluator
from boundcheck.kernel.judge import PRECISIONS, estimate
from boundcheck.kernel.membership import class_fault, with_constants
from boundcheck.kernel.roots import Equations
from boundcheck.kernel.samples import Sample
from boundcheck.solvers.batch import batch_of
from boundcheck.solvers.floats import FloatEvaluator, FloatOptions, mergeable_runs
from boundcheck.solvers.floats import evaluator as float_evaluator
from boundcheck.solvers.floats.examples import ExampleReader
from boundcheck.solvers.floats.sampled import Sampled
from boundcheck.solvers.oracles import oracles
from boundcheck.solvers.sampling import Looks, sampler_for

LEFT_OUT = "the case counts for nothing"


class RefusedError(Exception):
    """The claim does not load."""


def load(fields):
    try:
        return Claim(**fields)
    except InputError as error:
        raise RefusedError(str(error)) from None


def exact_answer(claim):
    """What `boundcheck eval` finds: a status, and [low, high] of each side as text, the smaller side first.

    The status is `holds`, `refuted`, `suspect`, `undefined`, `undecided`, `outside` or `too large`.
    """
    try:
        result = evaluate_examples(claim)
    except InputError as error:
        if "over the limit" in str(error):
            return "too large", None
        if "is outside the claim" not in str(error):
            raise
        return "outside", None
    has_a_verdict = result.decided or result.verdict == "suspect"
    status = result.verdict if has_a_verdict else "undefined" if result.undefined else "undecided"
    return status, (result.examples[0].lhs, result.examples[0].rhs)


def float_sides(claim, merged=False, assuming=True):
    """What the search's evaluator finds on the same case, with NaN for a missing value.

    There are no sides if the case fails an assumption, and `LEFT_OUT` if a point was not found.
    With `merged`, equal states are merged wherever the search may do so.
    """
    (case,) = claim.examples
    problem = claim.problem_of(case)
    with np.errstate(all="ignore"):
        evaluator = FloatEvaluator(
            batch_of(problem, case), FloatOptions(merged=mergeable_runs(problem) * merged)
        )
        for assumption in problem.assumptions if assuming else ():
            if (truth := evaluator.array(assumption.condition).item()) != 1:
                return LEFT_OUT if evaluator.outside.any() else () if truth == 0 else (np.nan, np.nan)
        sides = tuple(evaluator.array(side).item() for side in (problem.claim.lhs, problem.claim.rhs))
    return LEFT_OUT if evaluator.outside.any() else sides


def sampled_answer(claim, seed):
    """The same as `exact_answer`, with each expectation sampled."""
    (case,) = claim.examples
    problem = claim.problem_of(case)
    try:
        found = estimate(problem, case, oracles(), sampler_for(problem, case, seed, Looks(), {}), levels=1)
    except TooLargeError:
        return "too large", None
    return found.status, (text.bounds(found.lhs), text.bounds(found.rhs))


def class_constants(claim):
    """The example as the kernel completes it, or None if it is not shown to be in the class."""
    (case,) = claim.examples
    unknowns = claim.problem_of(case).unknowns
    with ctx.workprec(PRECISIONS[0]):
        case = with_constants(unknowns, case)
        return None if class_fault(unknowns, case, oracles().prox) else case


def _toss_once_for_all_turns(evaluator, expr, stack, toss=Evaluator._bernoulli):
    return toss(evaluator, replace(expr, turns=expr.turns[:1]), stack)


def _key_of_the_update_alone(expr, frames):
    return expr.site, *(frames[turn.level].turn for turn in expr.turns[:1])


def _order_statistic(sample, position, kind_at=Sample.kind_at):
    if not sample.probs:
        return kind_at(sample, position)
    return [kind for kind, copies in enumerate(sample.tally()) for _ in range(copies)][position]


PLANTED = {
    ("reused draw", "exact arithmetic"): (Evaluator, "_bernoulli", _toss_once_for_all_turns),
    ("reused draw", "floats"): (float_evaluator, "_draw_key", _key_of_the_update_alone),
    ("sorted sample", "exact arithmetic"): (Sample, "kind_at", _order_statistic),
    ("sorted sample", "floats"): (ExampleReader, "in_order", ExampleReader.by_count),
}
"""For each fault and evaluator, the attribute to replace and its faulty version."""


def _noise_of_its_own(draws, key, dimension, normal=Sampled.normal):
    return normal(draws, object(), dimension)


def _refuting(outcome, violated, status=judge._status):
    return status(outcome, "refuted")


def _of_the_first_risk(name, losses, risk, weights, region, case, demands=membership._of_a_risk):
    return demands(name, losses, risk, risk.weights[0], region, case)


def _without_ridges(present, spread=membership._spread):
    return spread([(tuple(replace(term, ridge=0) for term in loss), share) for loss, share in present])


PLANTED_IN_FAMILIES = {
    ("normal", "the runs share no noise"): (Sampled, "normal", _noise_of_its_own),
    ("normal", "one draw for all turns"): (float_evaluator, "_draw_key", _key_of_the_update_alone),
    ("normal", "samples refute"): (judge, "_status", _refuting),
    ("roots", "a jump is a solution"): (Equations, "_is_continuous", lambda *_: True),
    ("roots", "the number as written"): (Equations, "_narrowed", lambda *given: sum(given[-2:]) / 2),
    ("risk", "F_S2 is not checked"): (membership, "_of_a_risk", _of_the_first_risk),
    ("risk", "ridges add no variance"): (membership, "_spread", _without_ridges),
}
