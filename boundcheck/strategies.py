"""Hypothesis strategies for your own properties.

`cases` and its parts take a claim, a claim file or a catalogue id, and give `[[example]]` tables or
pieces of them. The rest give pairs of neighbouring datasets for `audit_privacy`.
"""

from typing import Any

from hypothesis import assume
from hypothesis import strategies as st

from boundcheck.audits.adjacency import add_remove_one, replace_one, shift_all, shift_one, zero_out_one
from boundcheck.checks.check import Target, as_claim, spaces_of
from boundcheck.errors import InputError
from boundcheck.kernel import sorts
from boundcheck.search import fresh
from boundcheck.search.climb import admitted
from boundcheck.search.tools import tools_for
from boundcheck.threads import one_at_a_time

__all__ = [
    "add_remove_one",
    "cases",
    "datasets",
    "distributions",
    "functions",
    "hyperparameters",
    "laws",
    "losses",
    "neighbors",
    "operators",
    "replace_one",
    "sets",
    "shift_all",
    "shift_one",
    "zero_out_one",
]

_DATA_KEYS = ("f", "Z", "counts", "counts2", "probs", "n")


def cases(claim: Target) -> st.SearchStrategy[dict[str, Any]]:
    """Cases that are certified to be in the claim's class and ranges, and to meet its assumptions."""
    loaded, tools = as_claim(claim), tools_for(0)
    starts = fresh.candidates(spaces_of(loaded), tools.forms, small=True)

    @st.composite
    def admissible(draw: st.DrawFn) -> dict[str, Any]:
        with one_at_a_time():
            case = admitted(tools, draw(starts), seed=draw(st.integers(0, 99)))
        assume(case is not None)
        assert case is not None
        return loaded.write_case(case)

    return admissible()


def _cases_in(claim: Target, *settings: str) -> st.SearchStrategy[dict[str, Any]]:
    claim = as_claim(claim)
    if claim.spec.setting not in settings:
        raise InputError(
            f"{claim.id} has the setting {claim.spec.setting}. Give a claim of: {', '.join(settings)}."
        )
    return cases(claim)


def _data(case: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in case.items() if key in _DATA_KEYS}


def losses(claim: Target) -> st.SearchStrategy[Any]:
    """One loss of the claim's class: a term, or a list of terms."""
    with_losses = _cases_in(claim, "function", "dataset", "neighbors", "population")
    return with_losses.map(lambda case: case["Z"][-1] if "Z" in case else case["f"])


def datasets(claim: Target) -> st.SearchStrategy[dict[str, Any]]:
    """`Z` and `counts`."""
    return _cases_in(claim, "dataset", "neighbors").map(
        lambda case: {"Z": case["Z"], "counts": case["counts"]}
    )


def neighbors(claim: Target) -> st.SearchStrategy[dict[str, Any]]:
    """`Z`, `counts` and `counts2`."""
    return _cases_in(claim, "neighbors").map(_data)


def _declared(claim: Target, kind: type[sorts.Sort], word: str) -> st.SearchStrategy[Any]:
    loaded = as_claim(claim)
    known = {**next(iter(loaded.problems.values())).unknowns}
    names = [
        name
        for name in ("W", *loaded.spec.variables)
        if name in known and isinstance(sorts.entry_of(known[name]), kind)
    ]
    if not names:
        raise InputError(f'{loaded.id} declares no {word}. Give a claim with type = "{word}" under [vars].')

    def one(case: dict[str, Any], name: str) -> Any:
        value, sort = case[name], known[name]
        while isinstance(sort, sorts.Several):
            value, sort = value[-1], sort.entry
        return value

    return st.builds(one, cases(loaded), st.sampled_from(names))


def functions(claim: Target) -> st.SearchStrategy[Any]:
    """One of the functions under [vars]: a term, or a list of terms."""
    return _declared(claim, sorts.Function, "function")


def operators(claim: Target) -> st.SearchStrategy[dict[str, Any]]:
    """One of the operators under [vars]."""
    return _declared(claim, sorts.Operator, "operator")


def sets(claim: Target) -> st.SearchStrategy[dict[str, Any]]:
    """One of the sets under [vars], or a `convex` domain."""
    return _declared(claim, sorts.ClosedSet, "set")


def distributions(claim: Target) -> st.SearchStrategy[list[Any]]:
    """One of the distributions under [vars]."""
    return _declared(claim, sorts.Distribution, "distribution")


def laws(claim: Target) -> st.SearchStrategy[dict[str, Any]]:
    """The `values` and `probs` of one of the unknown laws under [random]."""
    loaded = as_claim(claim)
    if not loaded.spec.unknown_laws:
        raise InputError(f"{loaded.id} has no unknown law. Give a claim with a range under [random].")

    def one(case: dict[str, Any], name: str) -> dict[str, Any]:
        law = case[name][-1] if isinstance(case[name], list) else case[name]
        return {"values": law["values"], "probs": law["probs"]}

    return st.builds(one, cases(loaded), st.sampled_from(list(loaded.spec.unknown_laws)))


def hyperparameters(claim: Target) -> st.SearchStrategy[dict[str, Any]]:
    """All of a case but its losses and data: the steps, the class constants and the variables."""
    claim = as_claim(claim)
    own = {*claim.spec.variables, *claim.spec.random, *claim.spec.added_sizes}
    return cases(claim).map(
        lambda case: {key: value for key, value in case.items() if key in own or key not in _DATA_KEYS}
    )
