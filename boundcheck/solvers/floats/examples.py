"""The examples of a dataset as functions: by position, by count, or as a schedule draws them."""

from collections.abc import Hashable, Sequence

import numpy as np

from boundcheck.kernel.expressions import Schedule
from boundcheck.solvers.arrays import NUMBER_AXES, PATH_AXIS, Array
from boundcheck.solvers.floats.datasets import Datasets, Sorted
from boundcheck.solvers.floats.draws import Counted
from boundcheck.solvers.floats.values import Entries, FloatLoss, FloatMixture, Lazy, Numeric
from boundcheck.solvers.floats.workspace import Workspace, lift
from boundcheck.solvers.rows import LossRows, gathered
from boundcheck.solvers.work import Price

# Picking holds every loss's values at once, where weighting holds one loss's.
_FEW_LOSSES = 8


def each_alone(losses: Sequence[FloatLoss]) -> Lazy[FloatMixture]:
    return Lazy(len(losses), lambda index: FloatMixture(((losses[index], None),)))


class ExampleReader:
    """Reads the first dataset of a pair, or with `second` the other."""

    def __init__(
        self, space: Workspace, losses: Sequence[FloatLoss], datasets: Datasets, second: bool
    ) -> None:
        self._space, self._losses, self._datasets, self._second = space, losses, datasets, second
        self._differing = datasets.differing(second)

    def counts(self) -> Entries[Array]:
        return Entries(self._datasets.counts(self._second).astype(float))  # type: ignore[arg-type]

    def differing(self) -> FloatMixture:
        return self._chosen(np.array(len(self._losses), ndmin=NUMBER_AXES))

    def by_count(self) -> Entries[FloatMixture]:
        return Entries(each_alone(self._losses), list(self.counts().values))

    def in_order(self) -> Entries[FloatMixture]:
        datasets = self._datasets
        if not isinstance(datasets, Sorted):
            return Entries(Lazy(int(datasets.size.item()), self._at), at=self._at)
        if datasets.removed is None or not self._second:
            return self.by_count()
        values, copies = list(each_alone(self._losses)), list(datasets.shared.astype(float))
        for index in reversed(np.unique(datasets.removed).tolist()):
            values.insert(index, self.differing())
            copies.insert(index, (datasets.removed == index) * 1.0)
        return Entries(values, copies)

    def _at(self, position: Numeric) -> FloatMixture:
        branches = self._space.draws.at(position)
        self._space.meter.spend(Price.DRAW + Price.SAMPLE * branches.size)
        return self._chosen(branches)

    def picked(self, key: Hashable, is_hit: bool) -> FloatMixture | Array:
        branches = self._space.draws.picked(key)
        self._space.meter.spend(Price.DRAW + Price.SAMPLE * branches.size)
        return (branches == len(self._losses)) * 1.0 if is_hit else self._chosen(branches)

    def _chosen(self, branches: Array) -> FloatMixture:
        losses, last, differing = self._losses, len(self._losses), self._differing
        if differing is not None and differing.size > 1:
            branches, differing = np.where(branches == last, differing, branches), None
        loss_of = np.append(np.arange(last), last if differing is None else differing)
        occurs = np.bincount(branches.ravel(), minlength=last + 1) > 0
        present = sorted(set(loss_of[occurs].tolist()))
        if len(present) == 1:
            return FloatMixture(((losses[present[0]], None),))
        if (
            last > _FEW_LOSSES
            and self._space.options.sampling
            and isinstance(losses, LossRows)
            and losses.stack
        ):
            return FloatMixture(((gathered(losses.stack, loss_of.take(branches)), None),))
        parts = Lazy(
            len(present), lambda i: (losses[present[i]], (loss_of.take(branches) == present[i]) * 1.0)
        )
        if branches.size > branches.shape[PATH_AXIS] or last > _FEW_LOSSES:
            return FloatMixture(parts)
        return FloatMixture(
            parts, ([losses[index] for index in np.where(occurs, loss_of, present[0])], branches)
        )

    def _batch(self, schedule: Schedule, steps: int, step: int) -> list[Array] | Counted:
        draws = self._space.draws
        draws.planned = max(draws.planned, steps * schedule.batch)
        batch = draws.batch(schedule.sampling, step, schedule.batch)
        arrays = [batch.times] if isinstance(batch, Counted) else batch
        self._space.meter.spend(sum(Price.DRAW + Price.SAMPLE * array.size for array in arrays))
        return batch

    def drawn(self, schedule: Schedule, steps: int, step: int) -> FloatMixture:
        batch, share = self._batch(schedule, steps, step), lift(1) / schedule.batch
        if isinstance(batch, Counted):
            drawn = ((np.array(branch, ndmin=NUMBER_AXES), times) for branch, times in enumerate(batch.times))
            return self._space.mix(
                [(self._chosen(each), share * times) for each, times in drawn if times.any()]
            )
        if len(batch) == 1:
            return self._chosen(batch[0])
        return self._space.mix([(self._chosen(branch), share) for branch in batch])

    def hit(self, schedule: Schedule, steps: int) -> Array:
        hit, differing = np.zeros((1,) * NUMBER_AXES, dtype=bool), len(self._losses)
        for batch in (self._batch(schedule, steps, step) for step in range(steps)):
            hits = (
                [batch.times[-1] > 0] if isinstance(batch, Counted) else [each == differing for each in batch]
            )
            for latest in hits:
                hit = np.logical_or(*self._space.align(hit, latest))
        return hit * 1.0
