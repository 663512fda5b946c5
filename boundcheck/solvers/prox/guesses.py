"""The order in which the kernel is offered guesses."""

from collections.abc import Iterator
from itertools import count

import numpy as np

from boundcheck.kernel import reals
from boundcheck.kernel.losses import Domain, build_loss
from boundcheck.kernel.prox import Guesser, Question, free_guesses
from boundcheck.kernel.prox.program import Rationals
from boundcheck.solvers.arrays import FLOATS, Array, number
from boundcheck.solvers.losses import record_of
from boundcheck.solvers.prox import floats

_MOST_ASKED_OF_CVXPY = 16
"""It takes about 30 times as long as the exact check, which reaches the same answer from any guess."""


def guesser(reference: bool) -> Guesser:
    """With `reference`, cvxpy guesses first on the first problems. Otherwise it is the last resort."""
    asked = count()

    def guesses(question: Question) -> Iterator[Rationals]:
        leads = reference and next(asked) < _MOST_ASKED_OF_CVXPY
        if leads:
            yield from _if_finite(_by_cvxpy(question))
        yield from free_guesses(question)
        yield from _if_finite(_by_numpy(question))
        if not leads:
            yield from _if_finite(_by_cvxpy(question))

    return guesses


def _if_finite(guess: Array) -> list[Rationals]:
    return [tuple(map(reals.rational, guess.ravel()))] if np.isfinite(guess).all() else []


def _by_cvxpy(question: Question) -> Array:
    # Importing cvxpy takes a second.
    from boundcheck.solvers.prox import reference

    return reference.solve(question.program, question.sphere)


def _by_numpy(question: Question) -> Array:
    losses = [build_loss(record_of(loss), FLOATS) for loss, _ in question.mixture]
    weights, sphere = [_float(weight) for _, weight in question.mixture], question.sphere
    domain = Domain(_floats(sphere.center), _float(sphere.radius), FLOATS) if sphere else None
    with np.errstate(all="ignore"):
        if not question.strength:
            return floats.minimiser(losses, weights, len(question.anchor), domain)[0]
        return floats.proximal_point(
            losses, weights, _floats(question.anchor), _float(1 / question.strength), domain
        )


def _float(value: reals.Real) -> Array:
    return number(reals.to_float(value))


def _floats(point: Rationals) -> Array:
    return np.stack([_float(each) for each in point])
