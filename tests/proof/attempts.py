"""The finder and the kernel on a claim, with a set amount of work and no search."""

from boundcheck.prover.budget import Budget
from boundcheck.prover.plans import Hints
from boundcheck.prover.proving import find_proof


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
