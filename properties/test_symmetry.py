"""Definition 4.9 of Lei 2023: the algorithms of Remarks 4.12 and 4.13 are symmetric, in distribution.

No claim file says this, since a claim's algorithm cannot be run on a reordered dataset.
"""

from collections import Counter
from fractions import Fraction
from functools import partial
from itertools import product
from math import isqrt

import pytest
from hypothesis import Phase, find, given, settings
from hypothesis import strategies as st

SEEDED = settings(derandomize=True, deadline=None, database=None, max_examples=60)
QUARTERS = st.fractions(-2, 2, max_denominator=4)
ORIGIN = (Fraction(0),) * 2
# A loss is curvature * norm(w)^2 / 2 + dot(slope, w).
LOSSES = st.tuples(QUARTERS, st.tuples(QUARTERS, QUARTERS))
RUNS = st.tuples(st.lists(LOSSES, min_size=2, max_size=4), st.fractions(Fraction(1, 4), 2, max_denominator=4))


def combine(weighted_points):
    """The sum of weight * point."""
    scaled = [[weight * a for a in point] for weight, point in weighted_points]
    return tuple(sum(column) for column in zip(*scaled, strict=True))


def gradient(loss, w):
    curvature, slope = loss
    return combine([(curvature, w), (1, slope)])


def root(x):
    """The square root, rounded down to 32 binary places so that runs stay rational and compare exactly."""
    return Fraction(isqrt(int(x * 4**32)), 2**32)


def sgd(dataset, indices, step):
    w = ORIGIN
    for i in indices:
        w = combine([(1, w), (-step, gradient(dataset[i], w))])
    return w


def adagrad_norm(dataset, indices, step):
    w, total = ORIGIN, 1
    for i in indices:
        g = gradient(dataset[i], w)
        total += sum(a * a for a in g)
        w = combine([(1, w), (-step / root(total), g)])
    return w


def adam(dataset, indices, step, decay=Fraction(9, 10), square_decay=Fraction(999, 1000)):
    w = first = second = ORIGIN
    for t, i in enumerate(indices, start=1):
        g = gradient(dataset[i], w)
        first = combine([(decay, first), (1 - decay, g)])
        second = combine([(square_decay, second), (1 - square_decay, [a * a for a in g])])
        scales = [root(v / (1 - square_decay**t)) + Fraction(1, 10**8) for v in second]
        direction = [m / (1 - decay**t) / scale for m, scale in zip(first, scales, strict=True)]
        w = combine([(1, w), (-step, direction)])
    return w


def from_a_table_of_zeros(dataset, indices, step, unbiased):
    """SAGA if unbiased, else SAG."""
    w, table, share = ORIGIN, [ORIGIN] * len(dataset), Fraction(1, len(dataset))
    weight = 1 if unbiased else share
    for i in indices:
        g = gradient(dataset[i], w)
        direction = combine([(weight, g), (-weight, table[i]), *((share, entry) for entry in table)])
        w, table[i] = combine([(1, w), (-step, direction)]), g
    return w


ALGORITHMS = {
    "sgd": sgd,
    "adagrad_norm": adagrad_norm,
    "adam": adam,
    "sag": partial(from_a_table_of_zeros, unbiased=False),
    "saga": partial(from_a_table_of_zeros, unbiased=True),
}


def is_symmetric(algorithm, dataset, step):
    """After two updates the law of the output is the same for the dataset and for a rotation of it."""

    def law(losses):
        return Counter(algorithm(losses, drawn, step) for drawn in product(range(len(losses)), repeat=2))

    return law(dataset) == law(dataset[1:] + dataset[:1])


@pytest.mark.parametrize("name", ALGORITHMS)
@SEEDED
@given(run=RUNS)
def test_algorithm_is_symmetric(name, run):
    assert is_symmetric(ALGORITHMS[name], *run)


def test_symmetry_holds_only_in_distribution():
    at_zero, at_one = (1, (0, 0)), (1, (-1, 0))
    assert sgd([at_zero, at_one], [0], 1) != sgd([at_one, at_zero], [0], 1)


def test_a_favoured_position_is_caught():
    def ends_on_the_first(dataset, indices, step):
        return sgd(dataset, [*indices, 0], step)

    unshrunk = settings(SEEDED, phases=[Phase.generate])
    assert find(RUNS, lambda run: not is_symmetric(ends_on_the_first, *run), settings=unshrunk)
