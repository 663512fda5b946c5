"""Handing a file's rows to an estimator in a form that it takes: arrays or a DataFrame, labels or codes."""

import unicodedata
import warnings
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any

import numpy as np

from boundcheck.audits.learners import Learner, Training, global_generators_restored
from boundcheck.datasets import MixedDataset
from boundcheck.errors import InputError

_MOST_REHEARSED_ROWS = 10**6


@dataclass(frozen=True, eq=False)
class Inputs:
    features: Any
    targets: Any
    facts: tuple[tuple[str, str], ...]


def inputs_for(estimator: Any, dataset: MixedDataset, n: int, method: str) -> Inputs:
    """The first form that the estimator can fit. Nothing declares whether a pipeline needs column names."""
    rows = np.random.default_rng(0).integers(len(dataset.targets), size=min(n, _MOST_REHEARSED_ROWS))
    # A draw with one class would pass in any form, as a constant predictor.
    others = np.flatnonzero(dataset.targets != dataset.targets[rows[0]])
    if len(others) and np.ptp(dataset.targets[rows]) == 0:
        rows[-1] = others[0]
    errors: dict[str, InputError] = {}
    for form, features in _feature_forms(estimator, dataset):
        for targets, facts in _target_forms(estimator, dataset):
            learner = Learner(estimator, features, targets, method)
            try:
                with global_generators_restored(), warnings.catch_warnings(action="ignore"):
                    learner.predictions(Training(rows, 0), rows[:2])
            except InputError as error:
                errors.setdefault(form, error)
            else:
                return Inputs(features, targets, (("features", form), *facts))
    raise InputError("\n".join([*dataset.warnings, _failure(errors, dataset)]))


def _feature_forms(estimator: Any, dataset: MixedDataset) -> Iterator[tuple[str, Any]]:
    if dataset.is_numeric:
        yield "an array", np.column_stack(dataset.columns)
        if not hasattr(estimator, "fit"):
            return
    repeated = [name for name, count in Counter(dataset.feature_names).items() if count > 1]
    if repeated or not find_spec("pandas"):
        if dataset.is_numeric:
            return
        raise InputError(
            f"several columns are named `{repeated[0]}`. Rename all but one."
            if repeated
            else "text columns and empty cells reach the estimator in a DataFrame. Run: pip install pandas."
        )
    import pandas

    # An accent is one character or two, and a pipeline may name its columns either way.
    composed = dataset.feature_names
    for names in dict.fromkeys([composed, tuple(unicodedata.normalize("NFD", name) for name in composed)]):
        yield "a DataFrame", pandas.DataFrame(dict(zip(names, dataset.columns, strict=True)))


def _target_forms(estimator: Any, dataset: MixedDataset) -> list[tuple[Any, tuple[tuple[str, str], ...]]]:
    if not dataset.labels:
        return [(dataset.targets, ())]
    texts = np.array(dataset.labels, dtype=object)[dataset.targets.astype(int)]
    as_text = texts, (("labels", ", ".join(dataset.labels)),)
    coding = ", ".join(f"{label} = {code}" for code, label in enumerate(dataset.labels))
    as_codes = dataset.targets, (("labels", coding),)
    # Code that is written for arrays of numbers may misread text without failing.
    return (
        [as_codes, as_text] if dataset.is_numeric and not _is_classifier(estimator) else [as_text, as_codes]
    )


def _is_classifier(estimator: Any) -> bool:
    if not hasattr(estimator, "__sklearn_clone__"):
        return False
    from sklearn.base import is_classifier

    return bool(is_classifier(estimator))


def _failure(errors: dict[str, InputError], dataset: MixedDataset) -> str:
    causes = {str(error).rpartition("\nIt was fitted")[0]: form for form, error in errors.items()}
    lines = [
        f"with the features in {form}, {cause}" if len(causes) > 1 else cause
        for cause, form in causes.items()
    ]
    for names, problem, step in (
        (dataset.text_columns, "Columns of text", "OneHotEncoder"),
        (dataset.incomplete_columns, "Columns with missing values", "SimpleImputer"),
    ):
        if names:
            shown = ", ".join(f"`{name}`" for name in names[:8]) + (", ..." if len(names) > 8 else "")
            lines.append(f"{problem}: {shown}. A pipeline can take them with {step}, or drop them.")
    return "\n".join(lines)
