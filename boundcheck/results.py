"""The records that every check and audit returns, and that every output renders.

They hold only JSON values, so a saved result renders without the claim being checked again.
"""

import math
import sys
from collections.abc import Iterable
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, Literal, NamedTuple

Verdict = Literal["holds", "refuted", "suspect", "inconclusive"]
Evidence = Literal["exact", "interval", "statistical", "float"]


@dataclass(frozen=True)
class Table:
    title: str
    header: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]


@dataclass(frozen=True)
class Series:
    """Finite numbers to draw. A `band` runs from `y` up to `y_high`."""

    label: str
    style: Literal["line", "dashed", "points", "band"]
    x: tuple[float, ...]
    y: tuple[float, ...]
    y_high: tuple[float, ...] = ()


@dataclass(frozen=True)
class Gap:
    """A violation to mark on a plot: at `x`, the value `high` should not be above `low`."""

    x: float
    low: float
    high: float
    label: str


@dataclass(frozen=True)
class Plot:
    title: str
    x_label: str
    y_label: str
    series: tuple[Series, ...]
    x_log: bool = False
    y_log: bool = False
    gap: Gap | None = None
    note: str = ""
    y_from_zero: bool = False
    stems: bool = False
    """Whether each point stands on a line from the axis, as the atoms of a law do."""


@dataclass(frozen=True)
class Explanation:
    """What a reader needs to follow a case or an audit: labelled lines, tables and plots."""

    facts: tuple[tuple[str, str], ...] = ()
    tables: tuple[Table, ...] = ()
    plots: tuple[Plot, ...] = ()


class Side(NamedTuple):
    """The two ends of a side, exactly. Only an infinite end is a float."""

    low: Fraction | float
    high: Fraction | float

    def __float__(self) -> float:
        """The middle. It is NaN for a side that has no value."""
        if infinite := [end for end in self if isinstance(end, float)]:
            return sum(infinite)
        middle = (Fraction(self.low) + Fraction(self.high)) / 2
        if abs(middle) > sys.float_info.max:
            return math.inf if middle > 0 else -math.inf
        return float(middle)


def _number(end: str) -> Fraction | float:
    return float(end) if end.endswith("inf") else Fraction(end)


@dataclass(frozen=True)
class Witness:
    """One case and its two sides, each as [low, high]. `lhs` is the side claimed to be smaller."""

    case: dict[str, Any]
    lhs: tuple[str, str]
    rhs: tuple[str, str]
    evidence: Evidence
    ratio: float | None = None
    explanation: Explanation = field(default=Explanation(), repr=False)
    claim_file: str = field(default="", repr=False)
    """The claim with this case as its only example."""
    names: tuple[str, str] = field(default=("lhs", "rhs"), repr=False)
    """What a plot calls the two sides."""

    @property
    def left(self) -> Side:
        """`lhs` as numbers."""
        return Side(*map(_number, self.lhs))

    @property
    def right(self) -> Side:
        """`rhs` as numbers."""
        return Side(*map(_number, self.rhs))


@dataclass(frozen=True)
class Formula:
    text: str
    latex: str = ""


@dataclass(frozen=True)
class Statement:
    """What was claimed, for people."""

    formula: Formula = Formula("")
    title: str = ""
    source: str = ""
    note: str = ""
    tags: tuple[str, ...] = ()
    stated: str = ""
    """The source's own inequality, in LaTeX."""
    scope: tuple[str, ...] = ()
    """Sentences on the setting, the class of losses, the domain and the algorithm."""
    assumptions: tuple[Formula, ...] = ()
    definitions: tuple[Formula, ...] = ()
    words: tuple[str, ...] = ()
    """The language's own words that it uses, for a report to define."""


@dataclass(frozen=True)
class Histogram:
    """Counts of lhs / rhs. The first and last bins also hold the ratios beyond them."""

    edges: tuple[float, ...]
    counts: tuple[int, ...]


@dataclass(frozen=True)
class Necessity:
    """What the search found with one assumption or loss word dropped."""

    dropped: str
    verdict: Verdict
    summary: str
    counterexample: Witness | None = None


@dataclass(frozen=True)
class Growth:
    """The largest ratio as one quantity moves. It is evidence about a rate, never a refutation."""

    name: str
    direction: Literal["grows", "shrinks"]
    values: tuple[float, ...]
    ratios: tuple[float, ...]
    exponent: float | None
    """The fitted slope of log ratio against log value."""
    unbounded: bool

    @property
    def rises(self) -> bool:
        """Whether the ratio still climbs noticeably over the last values."""
        return self.unbounded or (self.exponent or 0) * (1 if self.direction == "grows" else -1) >= 0.02


@dataclass(frozen=True)
class Probe:
    tightness: str
    improvement: float | None
    """The right side can be divided by at most this much."""
    assumptions: tuple[Necessity, ...]
    growth: tuple[Growth, ...]
    rate: str
    untested: tuple[str, ...] = ()
    """The loss words and assumptions without which the claim cannot be stated."""
    ratio_bound: float | None = None
    """A proved upper bound on lhs / rhs."""


@dataclass(frozen=True)
class ProofTerm:
    """The multiplier, times the slack of each fact, times any square. A folded term has no multiplier."""

    multiplier: Formula
    facts: tuple[str, ...] = ()
    square: Formula = Formula("")


@dataclass(frozen=True)
class ProofStep:
    title: str
    shows: Formula = Formula("")
    note: str = ""
    terms: tuple[ProofTerm, ...] = ()
    depth: int = 0
    """A lemma or a case stands one deeper than the step that it serves."""


@dataclass(frozen=True)
class Proof:
    """What came of looking for a proof: a whole one, a partial one, or only the obligation that failed."""

    scope: str = ""
    """The cases that are proved. Empty if there are none."""
    method: str = ""
    failure: str = ""
    """Why there is no whole proof."""
    invariants: tuple[Formula, ...] = ()
    definitions: tuple[Formula, ...] = ()
    """Of the short names in the steps."""
    steps: tuple[ProofStep, ...] = ()
    omitted: int = 0
    """Signs and side conditions that were checked and are not among the steps."""
    false_invariant: str = ""
    counterexample: Witness | None = None
    """To `false_invariant`, which the claim gave as a hint."""
    claim_file: str = field(default="", repr=False)
    """The claim with its certificate."""


@dataclass(frozen=True)
class Result:
    id: str
    verdict: Verdict
    expect: Literal["holds", "refuted", "proved"] = "holds"
    cases: int = 0
    """Distinct cases that met the assumptions and were decided."""
    seconds: float = 0.0
    ratio: float | None = None
    tightest: Witness | None = None
    counterexample: Witness | None = None
    examples: tuple[Witness, ...] = ()
    evidence: Evidence | None = None
    reason: str = ""
    undefined: Witness | None = None
    """A case that met the assumptions and on which the claim has no value."""
    rejected: int = 0
    undecided: int = 0
    skipped: int = 0
    """Cases too large to evaluate."""
    ranges: dict[str, tuple[float, float]] = field(default_factory=dict)
    kinds: tuple[str, ...] = ()
    histogram: Histogram | None = None
    statement: Statement = Statement()
    explanation: Explanation = Explanation()
    probe: Probe | None = None
    seed: int | None = None
    warnings: tuple[str, ...] = ()
    epsilon_lower: float | None = None
    """From a privacy audit: a lower confidence bound on epsilon."""
    event: str | None = None
    """From a privacy audit: the event that gives `epsilon_lower`."""
    unread: str = ""
    """The part of the claim that kept its worst case over the whole class from being solved for."""
    proved: bool = False
    """Whether a checked certificate covers every case of the claim."""
    proof: Proof | None = None
    effort: str = ""
    """The name of the effort, or the budget of time."""

    # Python and notebooks ask the record itself for its looks, so these three reach up to the report.

    def __repr__(self) -> str:
        from boundcheck.report import wording

        return f"<Result {wording.one_line(self.id)}: {wording.outcome(self, with_reason=False)}>"

    def __str__(self) -> str:
        from boundcheck.report.text import result_text

        return result_text(self, steps=self.proved and not self.cases)

    def _repr_html_(self) -> str:
        from boundcheck.report.notebook import to_fragment

        return to_fragment(self)

    @property
    def decided(self) -> bool:
        return self.verdict in ("holds", "refuted")

    @property
    def as_expected(self) -> bool:
        return self.proved if self.expect == "proved" else self.verdict == self.expect


@dataclass(frozen=True)
class Run:
    """The results of one command or test run: the content of a results file."""

    results: tuple[Result, ...]
    partial: bool = False
    unfinished: tuple[str, ...] = ()
    """The ids that an interrupted run did not reach."""
    versions: dict[str, str] = field(default_factory=dict)
    format: int = 1
    commands: tuple[str, ...] = ()
    """The command lines that gave the results."""


def exit_status(results: Iterable[Result], partial: bool = False) -> int:
    unexpected = [result for result in results if not result.as_expected]
    if any(result.decided for result in unexpected):
        return 1
    return 3 if unexpected or partial else 0
