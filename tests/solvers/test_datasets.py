"""Datasets as counts, against listing them one by one."""

from itertools import product

import pytest

from boundcheck.solvers.floats import compositions, number_of_datasets


@pytest.mark.parametrize(("n", "losses"), [(0, 3), (4, 1), (3, 2), (4, 4)])
def test_every_vector_of_counts_is_listed_once_and_in_order(n, losses):
    expected = [list(counts) for counts in product(range(n + 1), repeat=losses) if sum(counts) == n]
    assert compositions(n, losses).T.tolist() == expected
    assert number_of_datasets(n, losses) == len(expected)
