"""Fitting a user's estimator or fit function to rows of a population, with a chosen seed."""

import copy
import inspect
import random
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boundcheck.audits.arguments import name_of, shown
from boundcheck.errors import InputError, suggestion

RowIndices = NDArray[np.int64]
"""Positions in the population, counted from 0."""

METHODS = ("predict", "predict_proba", "decision_function")
_SEED_PARAMETERS = ("rng", "seed", "random_state")
# Without this, a mean of n labels would sometimes move by more than 1/n.
_RELATIVE_ROUNDING = {np.dtype(np.float64): 2.0**-46, np.dtype(np.float32): 2.0**-21}


class NoScoreError(InputError):
    """A training set has one class, and the learner has no decision function for it."""


@dataclass
class Fits:
    """How many training sets there have been, how many had one class, and how many of those failed."""

    total: int = 0
    one_class: int = 0
    refused: int = 0


@dataclass(frozen=True, eq=False)
class Training:
    rows: RowIndices
    seed: int

    def replaced(self, position: int, row: int) -> "Training":
        rows = self.rows.copy()
        rows[position] = row
        return Training(rows, self.seed)


@contextmanager
def global_generators_restored() -> Iterator[None]:
    """Each fit seeds the global generators, for code that uses them. The caller gets its own state back."""
    python_state, numpy_state = random.getstate(), np.random.get_state()
    try:
        yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)


class Learner:
    def __init__(self, estimator: Any, features: Any, targets: Any, method: str) -> None:
        if method not in METHODS:
            raise InputError(f"the method `{method}` is unknown. {suggestion(str(method), METHODS)}")
        if inspect.isclass(estimator):
            raise InputError(f"the estimator is a class. Give an instance: {estimator.__name__}().")
        if not hasattr(estimator, "fit") and not callable(estimator):
            raise InputError(
                f"the estimator is {shown(estimator)}. Give an object with a method `fit`, "
                "or a function of (features, targets) that returns a predictor."
            )
        self.name = name_of(estimator)
        self._estimator, self.method = estimator, method
        self._features, self._targets = _table("features", features), _table("targets", targets)
        self.population = int(self._features.shape[0])
        if self.population != self._targets.shape[0]:
            raise InputError(
                f"features has {self.population} rows and targets has {self._targets.shape[0]}. "
                "Give one target for each row."
            )
        if self.population < 2:
            raise InputError("the population has fewer than 2 rows, so no example can change. Add rows.")
        self._fit = self._fit_estimator if hasattr(estimator, "fit") else self._fit_function
        self._seed_parameters = _seed_parameters(estimator)
        self._compares_labels = False
        self._classes, self._class_of_row = _classes(self._targets)
        self.fits = Fits()

    @property
    def measure(self) -> str:
        """What a change is, in words."""
        if self._compares_labels:
            return "1 if the two predicted labels differ, else 0"
        return f"the absolute difference in `{self.method}` (for a vector, the largest)"

    def predictions(self, training: Training, points: RowIndices) -> NDArray[Any]:
        """One row for each point. A learner that cannot fit one class alone is taken to predict it."""
        self.fits.total += 1
        if len(self._classes) < 2 or np.ptp(self._class_of_row[training.rows]):
            return self._predictions(training, points)
        self.fits.one_class += 1
        try:
            return self._predictions(training, points)
        except InputError as error:
            self.fits.refused += 1
            if self.method == "decision_function":
                raise NoScoreError(str(error)) from error
        only = self._class_of_row[training.rows[0]]
        if self.method == "predict_proba":
            return np.tile(np.arange(len(self._classes)) == only, (len(points), 1)).astype(np.float64)
        labels = np.full((len(points), 1), self._classes[only])
        if labels.dtype.kind in "US":
            self._compares_labels = True
            return labels
        return labels.astype(np.float64)

    def _predictions(self, training: Training, points: RowIndices) -> NDArray[Any]:
        random.seed(training.seed)
        np.random.seed(training.seed)
        features, targets = _take(self._features, training.rows), _take(self._targets, training.rows)
        try:
            model = self._fit(features, targets, training.seed)
            is_function = callable(model) and not hasattr(model, "predict") and self.method == "predict"
            predict = model if is_function else getattr(model, self.method)
            predicted = np.asarray(predict(_take(self._features, points)))
        except Exception as error:
            raise self._error(training, points, f"raised {type(error).__name__}: {error}") from error
        if predicted.ndim == 0 or len(predicted) != len(points) or predicted.size == 0:
            problem = (
                f"returned the shape {predicted.shape} for {len(points)} points. Return one row for each"
            )
            raise self._error(training, points, problem)

        predicted = predicted.reshape(len(points), -1)
        classes = getattr(model, "classes_", None)
        is_text = predicted.dtype.kind in "US" or all(isinstance(item, str) for item in predicted.flat)
        self._compares_labels = is_text or (classes is not None and self.method == "predict")
        if is_text:
            return predicted
        predicted = self._numbers(predicted, training, points)
        if self.method == "predict_proba" and classes is not None and self._targets.ndim == 1:
            if predicted.shape[1] != len(classes):
                problem = f"returned {predicted.shape[1]} probabilities for {len(classes)} classes"
                raise self._error(training, points, problem)
            # A class that is missing from this training set has probability 0.
            return np.asarray(predicted @ (np.asarray(classes)[:, None] == np.unique(self._targets)))
        return predicted

    def changes(self, before: NDArray[Any], training: Training, points: RowIndices) -> NDArray[np.float64]:
        """How far this training's predictions are from `before` at each point, less any rounding error."""
        after = self.predictions(training, points)
        if after.shape != before.shape:
            problem = f"returned the shape {after.shape}, and {before.shape} with one example replaced"
            raise self._error(training, points, problem)
        if (before.dtype.kind == "f") != (after.dtype.kind == "f"):
            problem = "predicted numbers from one training set and text from its neighbour. Code the labels"
            raise self._error(training, points, problem)
        if self._compares_labels:
            return np.asarray((before != after).any(axis=1), dtype=np.float64)
        rounding = _RELATIVE_ROUNDING[after.dtype] * np.maximum(np.abs(before), np.abs(after))
        return np.asarray((np.abs(before - after) - rounding).max(axis=1, initial=0), dtype=np.float64)

    def _numbers(self, predicted: NDArray[Any], training: Training, points: RowIndices) -> NDArray[Any]:
        if predicted.dtype.kind == "c":
            raise self._error(training, points, "predicted complex numbers. Return real ones")
        try:
            numbers = predicted if predicted.dtype == np.float32 else predicted.astype(np.float64)
        except (TypeError, ValueError):
            raise self._error(training, points, f"predicted {shown(predicted[0])}. Return numbers") from None
        finite = np.isfinite(numbers).all(axis=1)
        if not finite.all():
            what = "NaN" if np.isnan(numbers[~finite][0]).any() else "an infinity"
            raise self._error(training, points[~finite][:1], f"predicted {what}")
        return numbers

    def _fit_estimator(self, features: Any, targets: Any, seed: int) -> Any:
        model = _unfitted_copy(self._estimator)
        if self._seed_parameters:
            model.set_params(**dict.fromkeys(self._seed_parameters, seed))
        model.fit(features, targets)
        return model

    def _fit_function(self, features: Any, targets: Any, seed: int) -> Any:
        seeds = {
            name: np.random.default_rng(seed) if name == "rng" else seed for name in self._seed_parameters
        }
        model = self._estimator(features, targets, **seeds)
        if not callable(model) and not hasattr(model, self.method):
            raise TypeError(f"it returned {shown(model, 60)}, which is neither a function nor a fitted model")
        return model

    def _error(self, training: Training, points: RowIndices, problem: str) -> InputError:
        return InputError(
            f"`{self.name}` {problem.rstrip('.')}.\nIt was fitted with the seed {training.seed} to the rows "
            f"{shown(training.rows, 2000)} and asked about the rows {shown(points, 200)} "
            "(examples count from 0)."
        )


def _classes(targets: Any) -> tuple[NDArray[Any], RowIndices]:
    """The classes and each row's position among them, if the targets are texts or whole numbers."""
    values = (
        np.asarray(targets) if targets.shape[1:] in ((), (1,)) and not hasattr(targets, "tocsr") else None
    )
    if values is not None and values.dtype == object:
        values = values.astype(str) if all(isinstance(item, str) for item in values.flat) else None
    if values is None or (values.dtype.kind == "f" and np.any(values != np.round(values))):
        return np.empty(0), np.empty(0, dtype=np.int64)
    return np.unique(values.ravel(), return_inverse=True)


def _unfitted_copy(estimator: Any) -> Any:
    if not hasattr(estimator, "__sklearn_clone__"):
        return copy.deepcopy(estimator)
    from sklearn.base import clone

    return clone(estimator)


def _seed_parameters(estimator: Any) -> list[str]:
    """Where the seed goes: an estimator's unset `random_state`s, or a function's parameters for one."""
    if hasattr(estimator, "fit"):
        parameters = estimator.get_params() if hasattr(estimator, "set_params") else {}
        unset = (name for name, value in parameters.items() if value is None)
        return [name for name in unset if name.rpartition("__")[2] == "random_state"]
    try:
        declared = inspect.signature(estimator).parameters
    except ValueError:
        return []
    fixed = getattr(estimator, "keywords", {})
    return [name for name in _SEED_PARAMETERS if name in declared and name not in fixed]


def _table(name: str, data: Any) -> Any:
    """Data frames and sparse matrices stay as they are, since a pipeline may need them so."""
    if hasattr(data, "tocsr"):
        return data.tocsr()
    try:
        table = data if hasattr(data, "iloc") else np.asarray(data)
    except ValueError:
        raise InputError(f"the rows of {name} differ in length. Give a rectangular array.") from None
    if table.ndim == 0:
        raise InputError(f"{name} is {shown(data, 60)}. Give an array with one row for each example.")
    return table


def _take(table: Any, rows: RowIndices) -> Any:
    return table.iloc[rows].reset_index(drop=True) if hasattr(table, "iloc") else table[rows]
