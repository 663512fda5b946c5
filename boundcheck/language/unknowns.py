"""What a setting, a class and an algorithm leave free, as the kernel's unknowns."""

from boundcheck.kernel import sorts
from boundcheck.kernel.sorts import Sort
from boundcheck.language.algorithms import Algorithm
from boundcheck.language.fields import Spec

LOSSES, COINS = "len(Z)", "len(coin)"
"""Two sizes that formulas do not name."""


def unknowns_of(spec: Spec, algorithm: Algorithm | None, reads: frozenset[str]) -> dict[str, Sort]:
    found: dict[str, Sort] = {}
    if algorithm and len(spec.algorithms) > 1:
        found["algorithm"] = sorts.Label(algorithm.name)
    if spec.has_points:
        found |= _data(spec)
    if algorithm and algorithm.is_iterative:
        found["T"] = sorts.Size("steps", spec.bounds.get("T"))
        if "eta" in reads:
            found["eta"] = sorts.Several(sorts.Scalar(positive=True), "T")
    elif algorithm:
        found |= {COINS: sorts.Size("coins"), "outputs": _outputs(spec)}
    for name in spec.parameters:
        if name in reads or (algorithm and name in algorithm.parameters):
            found[name] = sorts.Scalar(positive=True)
    found |= {name: sorts.Size("entries", spec.bounds.get(name)) for name in spec.added_sizes}
    laws = {name: each.sort(spec.bounds.get(name)) for name, each in spec.unknown_laws.items()}
    if not (spec.lengths_named or laws):
        return {**found, **spec.variables}
    # A length stands before the sorts that name it, and after the variables that its formula reads.
    for name, sort in spec.variables.items():
        if isinstance(sort, sorts.Scalar):
            found[name] = sorts.Size("entries", sort.range) if name in spec.lengths_named else sort
    found |= {name: sorts.Size("entries") for name in spec.lengths}
    return found | {name: sort for name, sort in spec.variables.items() if name not in found} | laws


def _data(spec: Spec) -> dict[str, Sort]:
    found: dict[str, Sort] = {"d": sorts.Size("dimension", spec.bounds.get("d"))}
    if spec.domain:
        found["W"] = (sorts.Ball if spec.has_ball else sorts.ClosedSet)("d", holds_origin=spec.start is None)
    found |= {name: sort for name, sort in spec.variables.items() if isinstance(sort, sorts.ClosedSet)}
    found |= spec.constant_sorts
    if spec.setting == "numbers":
        return found
    if not spec.has_dataset:
        return {**found, "f": spec.loss}
    found |= {
        LOSSES: sorts.Size("losses"),
        "n": sorts.Size("examples", spec.bounds.get("n")),
        "Z": sorts.Several(spec.loss, LOSSES),
    }
    if spec.setting == "population":
        return {**found, "probs": sorts.Probabilities(LOSSES)}
    found["counts"] = sorts.Multiset(LOSSES, "n")
    if spec.setting == "neighbors":
        found["counts2"] = sorts.Multiset(LOSSES, "n", neighbour_of="counts")
    return found


def _outputs(spec: Spec) -> sorts.Outputs:
    point = sorts.Point("d", spec.domain)
    if not spec.has_dataset:
        return sorts.Outputs(point, COINS)
    needed = {"dataset": ("counts",), "neighbors": ("counts", "counts2")}.get(spec.setting)
    return sorts.Outputs(point, COINS, LOSSES, "n", needed)
