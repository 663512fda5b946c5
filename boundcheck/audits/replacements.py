"""Replacing one training example: at random, at several sizes, and as badly as a short search can."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from boundcheck.audits.learners import Learner, NoScoreError, RowIndices, Training
from boundcheck.errors import InputError

_POINTS = 256
"""Predicting costs little beside fitting, so the descriptions look at many points of each trial."""
_POINTS_IN_CLIMB = 4096
_MOST_REDRAWS = 1000


@dataclass(frozen=True, eq=False)
class Replacement:
    """Two training sets that differ at `position`, and how far their predictions differ at some points."""

    training: Training
    position: int
    new_row: int
    points: RowIndices
    changes: NDArray[np.float64]

    @property
    def severity(self) -> tuple[float, float]:
        return float(self.changes.max()), float(self.changes.mean())


@dataclass(frozen=True)
class Level:
    """The change at one size of training set."""

    n: int
    mean: float
    standard_error: float


def random_replacement(learner: Learner, n: int, rng: np.random.Generator, points: int = 2) -> Replacement:
    """The training rows, the new row and the points are independent draws from the population."""
    for _ in range(_MOST_REDRAWS):
        try:
            return _drawn_replacement(learner, n, rng, points)
        except NoScoreError as error:
            cause = error
    raise InputError(f"{_MOST_REDRAWS:,} draws in a row had only one class. Raise n. {cause}")


def _drawn_replacement(learner: Learner, n: int, rng: np.random.Generator, points: int) -> Replacement:
    training = Training(rng.integers(learner.population, size=n), int(rng.integers(2**31)))
    position, new_row = int(rng.integers(n)), int(rng.integers(learner.population))
    fresh = rng.integers(learner.population, size=points)
    changes = learner.changes(
        learner.predictions(training, fresh), training.replaced(position, new_row), fresh
    )
    return Replacement(training, position, new_row, fresh, changes)


def fresh_changes(learner: Learner, n: int, rng: np.random.Generator, trials: int) -> list[float]:
    """Independent changes. Points that share their two fits are dependent, so only one of them counts."""
    return [float(random_replacement(learner, n, rng).changes[0]) for _ in range(trials)]


def explore(learner: Learner, n: int, rng: np.random.Generator, trials: int) -> tuple[Level, Replacement]:
    """The mean change at this size, and the worst of the trials."""
    worst = random_replacement(learner, n, rng, _POINTS)
    means = [worst.changes.mean()]
    for _ in range(trials - 1):
        trial = random_replacement(learner, n, rng, _POINTS)
        means.append(trial.changes.mean())
        worst = max(worst, trial, key=lambda replacement: replacement.severity)
    return Level(n, float(np.mean(means)), float(np.std(means, ddof=1) / np.sqrt(trials))), worst


def worsened(learner: Learner, start: Replacement, rng: np.random.Generator, steps: int) -> Replacement:
    """Climb by trying other new rows and other positions, with the whole population as points."""
    points = np.sort(rng.choice(learner.population, min(learner.population, _POINTS_IN_CLIMB), replace=False))
    points = np.union1d(points, start.points)
    before = learner.predictions(start.training, points)

    def measured(position: int, new_row: int) -> Replacement:
        try:
            changes = learner.changes(before, start.training.replaced(position, new_row), points)
        except NoScoreError:
            changes = np.zeros(len(points))
        return replace(start, position=position, new_row=new_row, points=points, changes=changes)

    worst = measured(start.position, start.new_row)
    for step in range(steps):
        if step == 0:
            # The point that moved most usually moves further when it is itself the new row.
            tried = measured(worst.position, int(points[np.argmax(worst.changes)]))
        elif step % 2:
            tried = measured(int(rng.integers(len(start.training.rows))), worst.new_row)
        else:
            tried = measured(worst.position, int(rng.integers(learner.population)))
        worst = max(worst, tried, key=lambda replacement: replacement.severity)
    return worst


def is_repeatable(learner: Learner, example: Replacement) -> bool:
    """Whether fitting the same rows with the same seed gives the same predictions, near enough."""
    before = learner.predictions(example.training, example.points)
    noise = learner.changes(before, example.training, example.points).max()
    return bool(noise <= 1e-6 * example.changes.max())


def other_levels(
    learner: Learner, sizes: list[int], rng: np.random.Generator, trials: int
) -> tuple[list[Level], list[str]]:
    """The levels at these sizes, and a warning for each size at which the learner fails."""
    levels, warnings = [], []
    for size in sizes:
        try:
            levels.append(explore(learner, size, rng, trials)[0])
        except InputError as error:
            warnings.append(f"n = {size} is left out of the trend: {error}")
    return levels, warnings


def exponent(levels: list[Level]) -> float | None:
    """The slope of log change against log n."""
    moving = [(level.n, level.mean) for level in levels if level.mean > 0]
    if len(moving) < 3:
        return None
    log_sizes, log_means = np.log(moving).T
    return float(np.polyfit(log_sizes, log_means, 1)[0])
