"""From what the judge found to the record that people read."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import cast

import numpy as np
from flint import ctx

from boundcheck.checks.explain import plots, worked
from boundcheck.checks.explain.attained import attained_facts
from boundcheck.checks.explain.describe import Description, case_facts, value_text
from boundcheck.checks.explain.law_plots import law_plots
from boundcheck.checks.explain.mechanisms import explain_bracket
from boundcheck.checks.explain.object_plots import declared_objects, object_plots
from boundcheck.checks.explain.sweeps import privacy_plots, side_names
from boundcheck.errors import TooLargeError
from boundcheck.kernel import text
from boundcheck.kernel.evaluator import Attempt
from boundcheck.kernel.expressions import Measure
from boundcheck.kernel.judge import PRECISIONS, Finding, Oracles, evaluator_of
from boundcheck.language.claim import Claim
from boundcheck.language.lowering import Formulation
from boundcheck.results import Explanation, Plot, Table, Witness
from boundcheck.solvers.batch import batch_of
from boundcheck.solvers.floats import FloatEvaluator, FloatOptions, MonteCarlo

_HARD_TO_TELL_APART = 1e-4
_PLOTTED_SAMPLES, _MOST_CALLS, _MOST_MECHANISMS = 64, 20, 4


def witness_of(claim: Claim, finding: Finding, oracles: Oracles, explained: bool = True) -> Witness:
    case, formulation = finding.case, claim.formulation_of(finding.case)
    with ctx.workprec(PRECISIONS[0]), np.errstate(all="ignore"):
        facts = tuple(case_facts(formulation.problem, case))
        return Witness(
            claim.write_case(case),
            text.bounds(finding.lhs),
            text.bounds(finding.rhs),
            finding.evidence,
            finding.ratio,
            _explanation(formulation, finding, oracles, list(facts)) if explained else Explanation(facts),
            claim.file_text([case]) if explained else "",
            side_names(formulation.problem),
        )


def _explanation(
    formulation: Formulation, finding: Finding, oracles: Oracles, facts: list[Description]
) -> Explanation:
    case = finding.case
    if finding.status == "refuted" and abs((finding.ratio or 0) - 1) < _HARD_TO_TELL_APART:
        facts.append(("lhs - rhs", text.brief(finding.lhs - finding.rhs)))
    tables: list[Table] = []
    figures = law_plots(formulation.problem, case)
    # The verdict may not have needed a value that is too dear to show.
    with suppress(TooLargeError):
        figures += _plots(formulation, finding, oracles)
    with suppress(TooLargeError):
        if not finding.sampled:
            evaluator, _, _ = evaluator_of(formulation.problem, case, Attempt(oracles))
            for name, expr in formulation.values.items():
                facts.append((name, value_text(evaluator.value(expr))))
            is_short = (formulation.paths or formulation.states or formulation.random) and cast(
                int, case.get("T", 0)
            ) <= worked.MOST_STEPS
            is_short = is_short and not (
                formulation.random and cast(int, case.get("n", 0)) > worked.MOST_STEPS
            )
            facts += attained_facts(formulation.problem, evaluator)
            if is_short and cast(int, case.get("d", 0)) <= worked.MOST_DIMENSIONS:
                tables += filter(None, [worked.draws_table(formulation, evaluator)])
    if (formulation.paths or formulation.states) and not tables:
        facts.append(("Table of steps", f"left out: {_why_no_table(finding)}"))
    explanations = list(dict.fromkeys(map(explain_bracket, finding.brackets[:_MOST_MECHANISMS])))
    for number, explanation in enumerate(explanations, start=1):
        owner = f"Mechanism {number}: " * (len(explanations) > 1)
        facts += [(owner + label, line) for label, line in explanation.facts]
        tables += explanation.tables
    facts += [(call, f"returned {returned}") for call, returned in list(finding.calls.items())[:_MOST_CALLS]]
    return Explanation(tuple(facts), tuple(tables), tuple(figures))


def _plots(formulation: Formulation, finding: Finding, oracles: Oracles) -> Iterator[Plot]:
    problem = formulation.problem
    sampling = MonteCarlo(_PLOTTED_SAMPLES, (0,)) if finding.sampled else None
    batch, options = batch_of(problem, finding.case), FloatOptions(sampling=sampling, memo=oracles.returns)
    if declared := declared_objects(problem, batch, ("f", "Z") if formulation.risk else ()):
        marks, note = plots.marked_points(formulation, FloatEvaluator(batch, options))
        yield from (replace(plot, note=note) for plot in object_plots(declared, batch.values["d"], marks))
    if formulation.risk:
        yield from plots.loss_plots(formulation, finding.case, batch, options)
    elif Measure in problem.forms:
        yield from privacy_plots(problem, finding, batch, options)


def _why_no_table(finding: Finding) -> str:
    if finding.sampled:
        return "the draws were sampled, not listed"
    if cast(int, finding.case.get("T", 0)) > worked.MOST_STEPS:
        return f"the run has over {worked.MOST_STEPS} steps"
    if cast(int, finding.case.get("d", 0)) > worked.MOST_DIMENSIONS:
        return f"the points have over {worked.MOST_DIMENSIONS} coordinates"
    return "there are too many sequences of draws to list"
