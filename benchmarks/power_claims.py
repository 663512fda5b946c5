"""The claims that search power is measured on, and errors planted in them."""

import ast
from fractions import Fraction
from functools import cache
from pathlib import Path

from boundcheck import catalog
from boundcheck.checks.check import EFFORTS, spaces_of
from boundcheck.kernel.sorts import Size
from boundcheck.search.engine import Search
from boundcheck.search.examiner import Examiner
from boundcheck.search.progress import Effort
from boundcheck.search.tools import tools_for

EXAMPLES = Path(__file__).parent.parent / "examples"
# Drawn at random from the claims that can be planted, and listed so that a new claim does not move the
# published figures or the gate in properties/test_power.py.
SAMPLE = (
    "hrs-dropout-upper",
    "hrs-expansive-smooth",
    "hrs-strongly-convex-decaying",
    "hrs-weight-decay",
    "hrs-weight-decay-any",
    "lei-cor-4.15a",
    "lei-env-smooth",
    "lei-eq-A.11",
    "lei-eq-A.11-squared",
    "lei-eq-F.8",
    "lei-lem-D.1a",
    "lei-lem-F.5",
    "lei-lem-F.7",
    "lei-prop-5.7",
    "lei-prop-5.7-rate",
    "momentum-buffer",
    "nesterov-rate",
    "notes-eq-14.9",
    "notes-erm-argument",
    "notes-strongly-convex-finite",
)


@cache
def claims():
    paths = [*catalog.files().values(), *sorted(EXAMPLES.glob("*.claim.toml"))]
    return {claim.id: claim for claim in map(catalog.load, paths)}


@cache
def witness(claim_id):
    """The first example, certified. It was written down before any search ran."""
    claim = claims()[claim_id]
    return Examiner().finding(claim.problem_of(claim.examples[0]), claim.examples[0])


def can_be_planted(claim):
    """A true inequality with an exact witness of positive ratio: scaled below that ratio it is false."""
    known = witness(claim.id)
    is_inequality = all(problem.claim.relation != "==" for problem in claim.problems.values())
    return claim.expect == "holds" and is_inequality and not known.sampled and (known.ratio or 0) > 1e-3


def sample():
    """The fixed sample for planted errors and the baseline."""
    return list(SAMPLE)


def planted(claim_id, scale):
    """The claim with its larger side scaled to this share of what the witness needs."""
    claim = claims()[claim_id]
    formula = claim.spec.claim
    smaller, larger = formula.tree.left, formula.tree.comparators[0]
    if isinstance(formula.tree.ops[0], ast.GtE | ast.Gt):
        smaller, larger = larger, smaller
    factor = Fraction(f"{scale * witness(claim_id).ratio:.6g}")
    return claim.changed(claim=f"{formula.spelled(smaller)} <= {factor} * ({formula.spelled(larger)})")


def is_refuted_from_nothing(claim, seed=0, effort="normal"):
    """Whether the search certifies a counterexample. Simplifying it would take longer than finding it."""
    return Search(spaces_of(claim), tools_for(seed), Effort(EFFORTS[effort])).run().refutation is not None


def size(claim, case):
    unknowns = claim.problem_of(case).unknowns
    sizes = {sort.of: case[name] for name, sort in unknowns.items() if isinstance(sort, Size)}
    return [sizes.get(of, 0) for of in ("dimension", "steps", "losses")]


def has_plain_numbers(claim, case):
    """No numerator or denominator over 100."""

    def numbers(value):
        if isinstance(value, dict):
            return [
                number
                for key, part in value.items()
                if key not in ("kind", "algorithm")
                for number in numbers(part)
            ]
        return (
            [number for part in value for number in numbers(part)]
            if isinstance(value, list)
            else [Fraction(str(value))]
        )

    return all(
        max(abs(number.numerator), number.denominator) <= 100 for number in numbers(claim.write_case(case))
    )
