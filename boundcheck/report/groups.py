"""The order in which a reader should meet results: surprises first, and faults apart from variants."""

from collections.abc import Iterable
from dataclasses import dataclass

from boundcheck.results import Result


@dataclass(frozen=True)
class ResultGroup:
    key: str
    title: str
    meaning: str
    results: tuple[Result, ...]

    @property
    def needs_attention(self) -> bool:
        return self.key in ("unexpected", "undecided")


_GROUPS = {
    "unexpected": (
        "Against expectation",
        "Refuted though expected to hold, or without the refutation or the proof that was expected.",
    ),
    "undecided": ("Not decided", "Neither a pass nor a refutation. Each gives its reason."),
    "misprint": ("Misprints in a source", "False as printed, through a slip in writing the statement down."),
    "missing-assumption": (
        "Missing assumptions in a source",
        "False without a condition that the source leaves unstated. "
        "Where the tag is “derived”, the constant checked is not the source's own.",
    ),
    "gap": (
        "Gaps in a proof",
        "The proof does not give the statement. What is refuted is a step, and the statement may be true.",
    ),
    "ambiguous": (
        "One reading of an ambiguous source",
        "False on this reading of the source. Another reading has no known counterexample.",
    ),
    "hidden-constant": (
        "Constants hidden in a rate",
        "The source's rate stands, with a constant that depends on something it does not show. "
        "What is refuted is a constant that leaves this out.",
    ),
    "mistake": ("Known mistakes", "Mistakes that are made in practice, kept to show that they are caught."),
    "variant": (
        "Variants altered on purpose",
        "Changed so that they fail. These are no fault of any source.",
    ),
    "refuted": ("Refuted as expected", "Marked as false by whoever wrote the claim, and found to be so."),
    "proved": ("Proved", "A certificate, checked in exact arithmetic, covers every case of each."),
    "holds": ("No counterexample found", "Each holds on the cases tried, which is evidence and not a proof."),
}


def grouped(results: Iterable[Result]) -> list[ResultGroup]:
    """The groups that have any result, in reading order."""
    members: dict[str, list[Result]] = {key: [] for key in _GROUPS}
    for result in results:
        members[_key(result)].append(result)
    return [ResultGroup(key, *_GROUPS[key], tuple(found)) for key, found in members.items() if found]


def _key(result: Result) -> str:
    if not result.decided:
        return "undecided"
    if not result.as_expected:
        return "unexpected"
    if result.verdict == "holds":
        return "proved" if result.proved else "holds"
    # The mildest cause is first: a claim that was altered is never laid at its source's door.
    causes = ("variant", "ambiguous", "hidden-constant", "gap", "misprint", "missing-assumption", "mistake")
    return next((tag for tag in causes if tag in result.statement.tags), "refuted")
