"""A proved upper bound on lhs / rhs, which brackets the best constant together with the ratio found."""

import ast
import math
from fractions import Fraction

from boundcheck.checks.proving import ProofOutcome, ProofTask, proof_task
from boundcheck.checks.proving_results import proof_units
from boundcheck.errors import InputError
from boundcheck.language.claim import Claim
from boundcheck.results import Result
from boundcheck.search.progress import Effort

_ROOM = (1.001, 1.03, 1.25, 2, 4)
_ROUNDING = 1 - Fraction(1, 10**9)


def ratio_bound(claim: Claim, result: Result, effort: Effort) -> float | None:
    """The least of a few short constants c for which lhs <= c * rhs is proved."""
    formula, known = claim.spec.claim, 1.0 if result.proved else None
    match formula.tree:
        case ast.Compare(lhs, [ast.Lt() | ast.LtE()], [rhs]) | ast.Compare(
            rhs, [ast.Gt() | ast.GtE()], [lhs]
        ):
            sides = formula.written(lhs), formula.written(rhs)
        case _:
            return None
    if not (result.ratio and 1e-12 < result.ratio < 1e12):
        return known
    using, is_late = proof_task(claim).using, effort.begun().is_late
    hints = {key: value for key, value in claim.fields.get("proof", {}).items() if key != "certificate"}
    for constant in _constants(Fraction(result.ratio)):
        if is_late() or (known and constant >= known):
            break
        try:
            scaled = claim.changed(claim=f"({sides[0]}) <= {constant} * ({sides[1]})", proof=hints)
        except InputError:
            break
        if ProofTask(ProofOutcome(scaled), using).attempt(proof_units(effort, False), False, is_late).proved:
            return float(constant) if float(constant) >= constant else math.nextafter(constant, math.inf)
    return known


def _constants(ratio: Fraction) -> list[Fraction]:
    """A search stops a little short of the best constant, which is often a short fraction."""
    return sorted(
        {
            *(_simplest(ratio * _ROUNDING, ratio * Fraction(room)) for room in _ROOM),
            Fraction(math.ceil(2 * ratio)),
        }
    )


def _simplest(low: Fraction, high: Fraction) -> Fraction:
    """The fraction with the least denominator between two positive ones."""
    if math.ceil(low) <= high:
        return Fraction(math.ceil(low))
    whole = math.floor(low)
    return whole + 1 / _simplest(1 / (high - whole), 1 / (low - whole))
