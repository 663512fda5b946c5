"""What all the searches of one check share."""

from dataclasses import dataclass

import numpy as np

from boundcheck.search.examiner import Examiner
from boundcheck.search.forms import Forms
from boundcheck.search.scorer import Scorer
from boundcheck.solvers.work import Meter


@dataclass(frozen=True)
class Tools:
    rng: np.random.Generator
    meter: Meter
    forms: Forms
    scorer: Scorer
    examiner: Examiner


def tools_for(seed: int) -> Tools:
    meter = Meter()
    examiner = Examiner(seed, meter)
    scorer = Scorer(seed, meter, examiner.oracles.returns)
    return Tools(np.random.default_rng(seed), meter, Forms(), scorer, examiner)
