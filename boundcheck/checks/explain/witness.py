"""From a certificate to the record that people read."""

from contextlib import suppress

import numpy as np
from flint import ctx

from boundcheck.certify import PRECISIONS, Certificate, Certifier
from boundcheck.checks.explain import plots, worked
from boundcheck.checks.explain.describe import case_facts
from boundcheck.errors import TooLargeError
from boundcheck.evaluate.instances import instances_of
from boundcheck.evaluate.interpreter import Interpreter
from boundcheck.evaluate.session import Options, Sampling, Session
from boundcheck.kernel import text
from boundcheck.language.case import write_case
from boundcheck.language.nodes import PRIVACY
from boundcheck.results import Explanation, Plot, Table, Witness
from boundcheck.solvers.arrays import EXACT, FLOATS

_QUICK_WORK = 8000
_HARD_TO_TELL_APART = 1e-4
_PLOTTED_SAMPLES = 64


def witness_of(certifier: Certifier, certificate: Certificate, explained: bool = True) -> Witness:
    claim, case = certifier.claim, certificate.case
    with ctx.workprec(PRECISIONS[0]), np.errstate(all="ignore"):
        return Witness(
            write_case(case, claim.spec),
            text.bounds(certificate.lhs),
            text.bounds(certificate.rhs),
            certificate.evidence,
            certificate.ratio,
            _explanation(certifier, certificate)
            if explained
            else Explanation(tuple(case_facts(case, claim.spec))),
            claim.file_text([case]) if explained else "",
        )


def _explanation(certifier: Certifier, certificate: Certificate) -> Explanation:
    claim, case = certifier.claim, certificate.case
    program = claim.programs[case.algorithm]
    facts = list(case_facts(case, claim.spec))
    if certificate.status == "refuted" and abs((certificate.ratio or 0) - 1) < _HARD_TO_TELL_APART:
        facts.append(("lhs - rhs", text.brief(certificate.lhs - certificate.rhs)))
    tables: list[Table] = []
    figures: list[Plot] = []
    options = Options(
        sampling=Sampling(_PLOTTED_SAMPLES, (0,)) if certificate.sampled else None, memo=certifier.memo
    )
    floats = Interpreter(Session(claim.spec, program, instances_of(case, certifier.points, FLOATS), options))
    # The verdict may not have needed a run that is too long to show.
    with suppress(TooLargeError):
        floats.value(program.lhs)
        floats.value(program.rhs)
        shown = floats
        if floats.session.work < _QUICK_WORK and not certificate.sampled:
            shown = Interpreter(
                Session(claim.spec, program, instances_of(case, certifier.points, EXACT), options)
            )
        if not certificate.sampled:
            facts += worked.computed_facts(shown)
        if case.losses:
            figures += plots.loss_plots(floats)
        if PRIVACY in program.reads:
            figures += plots.privacy_plots(floats.session)
        if not certificate.sampled and worked.draws_table(floats) and (table := worked.draws_table(shown)):
            tables.append(table)
    explanations = list(dict.fromkeys(certificate.explanations[:4]))
    for number, explanation in enumerate(explanations, start=1):
        owner = f"Mechanism {number}: " * (len(explanations) > 1)
        facts += [(owner + label, line) for label, line in explanation.facts]
        tables += explanation.tables
    facts += [(call, f"returned {returned}") for call, returned in list(certificate.calls.items())[:20]]
    return Explanation(tuple(facts), tuple(tables), tuple(figures))
