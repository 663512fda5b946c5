"""What all the searches of one check share."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from boundcheck.search.examiner import Examiner
from boundcheck.search.forms import Forms
from boundcheck.search.scorer import Scorer
from boundcheck.solvers.work import Meter

_DEAREST_FOR_EACH_SECOND, _ALWAYS_AFFORDABLE = 100_000, 200_000


@dataclass(frozen=True)
class Tools:
    rng: np.random.Generator
    meter: Meter
    forms: Forms
    scorer: Scorer
    examiner: Examiner


def tools_for(seed: int, seconds: float | None = None, is_late: Callable[[], bool] = lambda: False) -> Tools:
    dearest = max(seconds * _DEAREST_FOR_EACH_SECOND, _ALWAYS_AFFORDABLE) if seconds else math.inf
    meter = Meter(is_late=is_late, dearest=dearest)
    examiner = Examiner(seed, meter)
    scorer = Scorer(seed, meter, examiner.oracles.returns)
    return Tools(np.random.default_rng(seed), meter, Forms(), scorer, examiner)
