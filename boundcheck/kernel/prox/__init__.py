"""Proximal points and minimisers, one problem at a time: a solver guesses, and the check here decides."""

from boundcheck.kernel.prox.answers import (
    Guesser,
    Question,
    WeightedLosses,
    free_guesses,
    minimiser,
    proximal_point,
    stationary_point,
)

__all__ = [
    "Guesser",
    "Question",
    "WeightedLosses",
    "free_guesses",
    "minimiser",
    "proximal_point",
    "stationary_point",
]
