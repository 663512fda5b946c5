"""The guessers that the kernel checks."""

from boundcheck.kernel.external import Returns
from boundcheck.kernel.judge import Oracles
from boundcheck.solvers import privacy, prox


def oracles(reference: bool = False, returns: Returns | None = None) -> Oracles:
    """`reference` has cvxpy solve each prox first. `returns` holds what the user's functions returned."""
    return Oracles(prox.guesser(reference), privacy.guesser, {} if returns is None else returns)
