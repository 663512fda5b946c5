"""Plain Hypothesis over the same class members, evaluator and judge: no climb and no clamping."""

import time

import numpy as np
from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis import strategies as st

from boundcheck.checks.check import spaces_of
from boundcheck.search.codecs.base import Picker
from boundcheck.search.forms import Candidate
from boundcheck.search.tools import tools_for


class _Stop(BaseException):
    """Hypothesis would replay an ordinary exception."""


def _values(gene):
    low, high = (
        (gene.low, gene.high) if gene.ranged or gene.whole else (max(gene.low, -10), min(gene.high, 10))
    )
    return st.integers(int(low), int(high)) if gene.whole else st.floats(low, high)


@np.errstate(all="ignore")
def refutes(claim, run_seed, seconds):
    spaces, tools = spaces_of(claim), tools_for(run_seed)
    for space in spaces:
        space.solved = []
    deadline, found = time.process_time() + seconds, []

    @seed(run_seed)
    @settings(
        max_examples=10**9,
        database=None,
        deadline=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(st.data())
    def attempt(data):
        pick = Picker(data.draw)
        space = pick(spaces)
        form = tools.forms.candidate(space, space.drawn(pick), keep_sizes=False).form
        genes = np.array([data.draw(_values(gene)) for gene in form.layout.genes], dtype=float)
        scored = tools.scorer.round(form, genes[:, None])
        if scored and scored.scores.violated[0]:
            trial = tools.examiner.trial(Candidate(form, genes))
            found.extend([trial] if trial and trial.status == "refuted" else [])
        if found or time.process_time() > deadline:
            raise _Stop

    try:
        attempt()
    except _Stop:
        return bool(found)
    return False
