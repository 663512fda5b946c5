"""The data of the plots of a case's unknown laws and distributions."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from itertools import islice
from typing import Any

import numpy as np

from boundcheck.checks.explain.describe import law_names
from boundcheck.checks.explain.plots import series_of
from boundcheck.kernel import sorts
from boundcheck.kernel.problem import Problem
from boundcheck.results import Plot

_MOST_PLOTS, _MOST_LAWS, _RARE = 4, 5, 1e-3
Atoms = Mapping[Fraction, Fraction]
"""The chance of each value."""


def _atoms(values: Iterable[Fraction], chances: Iterable[Fraction]) -> Atoms:
    found = defaultdict[Fraction, Fraction](Fraction)
    for value, chance in zip(values, chances, strict=True):
        found[value] += chance
    return found


def _plot(title: str, x_label: str, laws: Mapping[str, Atoms]) -> Plot:
    series = tuple(
        series_of(label, "points", *np.array([*atoms.items()], dtype=float).T)
        for label, atoms in islice(laws.items(), _MOST_LAWS)
    )
    # On a plain axis, the rare value that breaks a tail bound would look impossible.
    is_log = 0 < min(chance for each in series for chance in each.y) < _RARE
    note = f"The first {_MOST_LAWS} of {len(laws)}." * (len(laws) > _MOST_LAWS)
    return Plot(title, x_label, "chance", series, y_log=is_log, note=note, y_from_zero=True, stems=True)


def _distributions(name: str, sort: sorts.Sort, value: Any) -> Iterator[tuple[str, Sequence[Fraction]]]:
    if isinstance(sort, sorts.Distribution):
        yield name, value
    elif isinstance(sort, sorts.Several) and isinstance(sorts.entry_of(sort), sorts.Distribution):
        for index, entry in enumerate(value):
            yield from _distributions(f"{name}[{index}]", sort.entry, entry)


def law_plots(problem: Problem, case: Mapping[str, Any]) -> list[Plot]:
    """One for each unknown law, and one for all the distributions of one length, to compare them."""
    plots, by_length = [], defaultdict[int, dict[str, Atoms]](dict)
    for name, sort in problem.unknowns.items():
        if isinstance(sort, sorts.Laws):
            labels = law_names(name, sort, len(case[name]))
            laws = {label: _atoms(*law[:2]) for label, law in zip(labels, case[name], strict=True)}
            plots.append(_plot(f"The law{'s' * (len(laws) > 1)} of {name}", "value", laws))
        for label, chances in _distributions(name, sort, case.get(name)):
            by_length[len(chances)][label] = _atoms(map(Fraction, range(len(chances))), chances)
    for alike in by_length.values():
        title = f"The distribution{'s' * (len(alike) > 1)} {', '.join(islice(alike, _MOST_LAWS))}"
        plots.append(_plot(title, "entry", alike))
    return plots[:_MOST_PLOTS]
