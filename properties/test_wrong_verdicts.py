"""No true claim is refuted or suspect, no false one holds, and one with an exact witness is refuted.

benchmarks/wrong_verdicts.py tries more seeds, at the default effort.
"""

import pytest

import boundcheck
from benchmarks.wrong_verdicts import claim_files, right_verdicts, ways_to_check

CHECKS = [
    pytest.param(path, examples, id=path.name.removesuffix(".claim.toml") + "-with-examples" * examples)
    for path in claim_files()
    for examples in ways_to_check(path)
]


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(("path", "examples"), CHECKS)
def test_the_verdict_fits_the_truth(path, examples, seed):
    result = boundcheck.check(path, seed=seed, effort="quick", examples=examples)
    assert result.verdict in right_verdicts(path), result.reason
