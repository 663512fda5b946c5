"""Worker processes are replaced before they grow large."""

import os
from collections import Counter

from boundcheck.checks.running.workers import run_locally


def test_every_job_is_done_once_and_no_worker_does_more_than_fifty():
    outcomes = dict(run_locally([os.getpid] * 120, 1))
    assert sorted(outcomes) == list(range(120))
    assert sorted(Counter(outcomes.values()).values()) == [20, 50, 50]
