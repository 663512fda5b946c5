"""Hypothesis strategies for fresh cases."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import hypothesis
import numpy as np
from hypothesis import strategies as st

from boundcheck.search.codecs.base import Picker
from boundcheck.search.forms import Candidate, Forms
from boundcheck.search.space import Space

Generated = TypeVar("Generated")
_LONGEST_PATTERN = 6


@st.composite
def candidates(draw: st.DrawFn, spaces: Sequence[Space], forms: Forms, small: bool = False) -> Candidate:
    pick = Picker(draw)
    space = pick(spaces)
    draft, keep_sizes = space.drawn(pick), "steps" in space.sizes or "examples" in space.sizes
    form = forms.candidate(space, draft, keep_sizes and pick((False, True))).form
    if small:
        form = forms.candidate(space, forms.fitter(space).quick_to_judge(form.blank)).form
    numbers: list[float] = []
    for rows in form.layout.blocks:
        genes = form.layout.genes[rows]
        # A long sequence repeats a short pattern; the climb breaks it up.
        period = pick((1, _LONGEST_PATTERN)) if rows in form.layout.sequences else _LONGEST_PATTERN
        pattern = [pick(gene.suggestions[:24]) for gene in genes[:period]]
        numbers += [pattern[place % period] for place in range(len(genes))]
    return Candidate(form, form.layout.completed(np.array(numbers, dtype=float)))


def generate(strategy: st.SearchStrategy[Generated], count: int, seed: int) -> list[Generated]:
    """Up to `count` values, whatever Hypothesis profile the user has loaded."""
    if hypothesis.currently_in_test_context():
        # Hypothesis refuses to run inside a user's own @given, of which another thread knows nothing.
        with ThreadPoolExecutor(1) as apart:
            return apart.submit(np.errstate(all="ignore")(lambda: generate(strategy, count, seed))).result()
    found: list[Generated] = []

    @hypothesis.seed(seed)
    @hypothesis.settings(
        max_examples=count,
        backend="hypothesis",
        database=None,
        deadline=None,
        derandomize=False,
        phases=[hypothesis.Phase.generate],
        suppress_health_check=list(hypothesis.HealthCheck),
        verbosity=hypothesis.Verbosity.quiet,
    )
    @hypothesis.given(strategy)
    def collect(value: Generated) -> None:
        found.append(value)

    collect()
    return found
