"""Kernel expressions on floats, for a batch of cases at once. Nothing here is trusted."""

from boundcheck.solvers.floats.datasets import compositions, number_of_datasets
from boundcheck.solvers.floats.evaluator import FloatEvaluator
from boundcheck.solvers.floats.merged import mergeable_runs
from boundcheck.solvers.floats.options import FloatOptions, MonteCarlo
from boundcheck.solvers.floats.values import Entries, FloatMixture
from boundcheck.solvers.rows import LossRows, gathered

__all__ = [
    "Entries",
    "FloatEvaluator",
    "FloatMixture",
    "FloatOptions",
    "LossRows",
    "MonteCarlo",
    "compositions",
    "gathered",
    "mergeable_runs",
    "number_of_datasets",
]  # fmt: skip
