"""The prover and the search, each without the other, and claims to try them on."""

from contextlib import suppress
from pathlib import Path

from boundcheck import InputError
from boundcheck.checks.check import effort_of, run_check
from boundcheck.language.claim import read_claim
from boundcheck.prover.budget import Budget
from boundcheck.prover.plans import Hints
from boundcheck.prover.proving import find_proof

ROOT = Path(__file__).parents[2]
_SWAPS = [
    ("<=", "<"), ("<=", "=="), ("<= ", "<= 0.99 * "), (">=", ">"), ("E(", "worst("), ("max(", "min("),
    (" + ", " - "), (" - ", " + "), ("range(T)", "range(T - 1)"), ("[t]", "[0]"), ("^2", ""), ("F_S", "F"),
]  # fmt: skip
_FIELDS = [
    ("sampling", "shuffle"), ("sampling", "cyclic"), ("batch", 2), ("domain", "ball"), ("domain", "free"),
    ("algorithm", "gd"), ("algorithm", "adagrad_norm"), ("step_size", "1 / T"), ("output", "path[random_t]"),
    ("start", "grad(F_S, zero)"),
]  # fmt: skip


def attempt(claim, units):
    """The proofs for all its algorithms, or None, and the work spent. A crash of the finder is not caught."""
    budget, proofs = Budget(units), []
    hints = Hints(claim.proof.invariants, claim.proof.base, claim.proof.points)
    for algorithm in claim.problems:
        found = find_proof(claim.spec, algorithm, hints, budget, partial=False)
        if not found.judgement.proved:
            return None, budget.spent
        proofs.append(found.proof)
    return proofs, budget.spent


def searched(claim):
    """The verdict of the search alone."""
    return run_check(claim, 0, effort_of("quick", None)).verdict


def mutants(claim):
    """The claim with one change each. Some are still true."""
    fields, formula = claim.fields, claim.fields["claim"]
    changes = [{"claim": formula.replace(old, new, 1)} for old, new in _SWAPS if old in formula]
    for key in ("assume", "losses"):
        entries = [fields[key]] if isinstance(fields.get(key), str) else fields.get(key, [])
        changes += [{key: [other for other in entries if other != each]} for each in entries]
    changes += [{key: value} for key, value in _FIELDS if fields.get(key) != value]
    for change in changes:
        with suppress(InputError):
            yield claim.changed(**change)


def refuted_claims():
    for folder in ("boundcheck", "examples", "tests"):
        for path in sorted((ROOT / folder).rglob("*.claim.toml")):
            if b'"refuted"' in path.read_bytes():
                with suppress(InputError):
                    if (claim := read_claim(path)).expect == "refuted":
                        yield claim
