"""Proximal points and minimisers on floats: whole batches for the search, and guesses for the kernel."""

from boundcheck.solvers.prox.floats import cost, minimiser, proximal_point
from boundcheck.solvers.prox.guesses import guesser

__all__ = ["cost", "guesser", "minimiser", "proximal_point"]
