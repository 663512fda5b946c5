"""Losses that are given, one for each row of a user's data, in place of searched ones."""

from functools import cache

import numpy as np

from boundcheck.evaluate.instances import Instances
from boundcheck.kernel.rounding import up
from boundcheck.kernel.terms import Terms
from boundcheck.language.fields import Spec
from boundcheck.learning.classes import WORDS, TermwiseBounds
from boundcheck.learning.datasets import Fixed, loss_indices
from boundcheck.learning.losses import Loss, build_loss, gathered, stacked
from boundcheck.solvers import arrays as ops
from boundcheck.solvers.arrays import FLOATS, Array, Backend

_LEAST_CONSTANT = 2.0**-20


class Rows:
    """S is all the rows. A pair swaps one for a copy of another, and a population is uniform on them."""

    def __init__(self, terms: tuple[Terms, ...]) -> None:
        self.terms, self.dimension = terms, terms[0][0].dimension
        lengths = [sum(float(entry) ** 2 for entry in loss[0].a[0]) for loss in terms]
        self.longest = tuple(sorted(range(len(terms)), key=lengths.__getitem__, reverse=True)[:16])
        self._built = cache(self._build)

    def _build(self, backend: Backend) -> tuple[list[Loss], Loss]:
        losses = [build_loss(terms, backend) for terms in self.terms]
        stack = stacked(losses)
        assert stack is not None
        return losses, stack

    def fill(self, instances: Instances, spec: Spec, row_genes: Array) -> None:
        """Gives `instances` their losses, data and class constants."""
        backend, count = instances.backend, len(self.terms)
        losses, stack = self._built(backend)
        chosen = ops.to_float(row_genes).astype(np.int64)
        if spec.setting == "function":
            instances.losses = [stack := gathered(stack, chosen[0])]
        else:
            instances.losses, instances.stack = losses, stack if backend is FLOATS else None
        if spec.setting == "population":
            instances.probs = backend.point([1] * count) / count
        elif spec.setting == "dataset":
            instances.datasets = Fixed(np.ones_like(loss_indices(count)))
        elif spec.setting == "neighbors":
            removed, added = chosen[0], np.where(chosen[1] == chosen[0], (chosen[0] + 1) % count, chosen[1])
            instances.datasets = Fixed((loss_indices(count) != removed).astype(np.int64), removed, added)
        shown = TermwiseBounds(stack, instances.ball)
        for word in (WORDS[name] for name in spec.words):
            if word.constant and word.tightest:
                best = up(ops.largest_along(word.tightest(shown), (ops.PATH_AXIS,)))
                instances.numbers[word.constant] = ops.where(
                    ops.equal(best, 0), backend.array([_LEAST_CONSTANT]), best
                )
