"""Plain Hypothesis over the same class members, evaluator and certifier: no climb and no clamping."""

import time

import numpy as np
from boundcheck.search.lab import Laboratory
from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis import strategies as st

from boundcheck.search import fresh
from boundcheck.search.genes import Candidate


class _Stop(BaseException):
    """Hypothesis would replay an ordinary exception."""


def _values(gene):
    low, high = (
        (gene.low, gene.high) if gene.ranged or gene.whole else (max(gene.low, -10), min(gene.high, 10))
    )
    return st.integers(int(low), int(high)) if gene.whole else st.floats(low, high)


def refutes(claim, run_seed, seconds):
    lab = Laboratory(claim, run_seed)
    lab.space.handles = {algorithm: [] for algorithm in lab.space.handles}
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
        layout = lab.layout(data.draw(fresh.shapes(lab.space)))
        genes = np.array([data.draw(_values(gene)) for gene in layout.genes.values()], dtype=float)
        evaluated = lab.evaluate(layout, genes[:, None])
        if evaluated and evaluated[0].violated[0]:
            certificate = lab.certify(Candidate(layout, genes))
            found.extend([certificate] if certificate and certificate.status == "refuted" else [])
        if found or time.process_time() > deadline:
            raise _Stop

    try:
        attempt()
    except _Stop:
        return bool(found)
    return False
