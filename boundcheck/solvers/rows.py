"""Many losses of one form, from which a sampled draw picks its own instead of weighing them all."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from boundcheck.kernel.losses import Loss, ProfileTerm
from boundcheck.solvers.arrays import PATH_AXIS, Array


class LossRows(list[Loss[Array, Array]]):
    """Losses that every case of a batch shares."""

    @cached_property
    def stack(self) -> Loss[Array, Array] | None:
        """If each is one term of one fixed kind: one loss that lists them along the path axis."""
        terms = [term for loss in self for term in loss.terms if isinstance(term, ProfileTerm)]
        if any(len(loss.terms) > 1 for loss in self) or len(terms) < len(self):
            return None
        if len({term.kind for term in terms}) > 1 or terms[0].knots:
            return None

        def joined(owners: Sequence[object], name: str) -> Array:
            return np.concatenate([getattr(owner, name) for owner in owners], axis=PATH_AXIS)

        term = replace(terms[0], a=joined(terms, "a"), b=joined(terms, "b"), scale=joined(terms, "scale"))
        return Loss((term,), joined(self, "ridge"), joined(self, "offset"))


def gathered(stack: Loss[Array, Array], indices: Array) -> Loss[Array, Array]:
    """The losses of a stack at an array of indices."""
    term = stack.terms[0]
    assert isinstance(term, ProfileTerm)
    a, b, scale, ridge, offset = (
        values[..., 0, 0, :, 0][..., indices]
        for values in (term.a, term.b, term.scale, stack.ridge, stack.offset)
    )
    return Loss((replace(term, a=a, b=b, scale=scale),), ridge, offset)
