"""Evaluating and certifying the candidates of one claim, and counting the work."""

import zlib
from dataclasses import replace
from functools import lru_cache, partial

import numpy as np

from boundcheck.certify import PRECISIONS, Certificate, Certifier
from boundcheck.errors import TooLargeError
from boundcheck.evaluate.session import Options, Sampling
from boundcheck.language import limits
from boundcheck.language.claim import Claim
from boundcheck.language.nodes import EXTERNAL, PRIVACY
from boundcheck.search.decode import Decoded, exact_case
from boundcheck.search.genes import Candidate, Layout
from boundcheck.search.reshape import Draft
from boundcheck.search.rows import Rows
from boundcheck.search.score import NOT_ADMITTED, Scores, score_batch
from boundcheck.search.shape import Shape
from boundcheck.search.space import Space
from boundcheck.search.tally import Tally
from boundcheck.solvers.arrays import FLOATS, Array

WIDEST_BATCH, NARROWEST_BATCH = 192, 8
_ENTRIES_OF_A_BATCH = 2**14
WORK_OF_A_DEAR_BATCH = 12_000
_WORK_OF_A_ROUND, _WORK_OF_A_GENE = 520, 0.07
_SEARCH_SAMPLES, _FEW_ENOUGH_OUTCOMES = 256, 2**12
LONG_RANGE = 2**13


class Laboratory:
    def __init__(self, claim: Claim, seed: int, rows: Rows | None = None) -> None:
        self.space, self.seed = Space(claim, rows), seed
        self.rng = np.random.default_rng(seed)
        self.certifier = Certifier(claim, seed)
        self.tally = Tally()
        self.work = 0.0
        self.limit_reached = ""
        # Not a closure over self: that cycle would keep the tally's table long after the check.
        self.layout = lru_cache(maxsize=256)(partial(Layout, self.space))
        self._options = Options(outcomes=2**16, memo=self.certifier.memo)

    def candidate(self, draft: Draft, keep_sizes: bool = True) -> Candidate:
        layout = self.layout(self.space.fit(draft[0], keep_sizes))
        return Candidate(layout, layout.vector(draft[1]))

    def batch_size(self, shape: Shape) -> int:
        if self.space.rows and len(self.space.rows.terms) > 50:
            return NARROWEST_BATCH
        if self.space.program(shape).reads & {PRIVACY, EXTERNAL}:
            return 3 * NARROWEST_BATCH
        outcomes = _SEARCH_SAMPLES if shape.sampled else self.space.outcomes(shape)
        entries = max(outcomes * shape.dimension, shape.steps / 32, len(self.layout(shape)) / 8, 1)
        # A long run costs much the same however many cases share it.
        widest = WIDEST_BATCH * min(1 + shape.steps // 16, 4)
        return int(np.clip(_ENTRIES_OF_A_BATCH // entries, NARROWEST_BATCH, widest))

    def evaluate(
        self,
        layout: Layout,
        genes: Array,
        noise: float = 0.0,
        longest_range: int = LONG_RANGE,
        count: bool = True,
    ) -> tuple[Scores, Array] | None:
        """The scores and the effective genes, or None if the batch is too large to evaluate."""
        shape, program = layout.shape, self.space.program(layout.shape)
        sampling = Sampling(_SEARCH_SAMPLES, (self.seed, 0)) if shape.sampled else None
        options = replace(self._options, sampling=sampling, longest_range=longest_range)
        at_limit = longest_range == limits.RANGE_LENGTH
        self.work += _WORK_OF_A_ROUND + _WORK_OF_A_GENE * genes.size
        try:
            with np.errstate(all="ignore"):
                decoded = Decoded(layout, genes, FLOATS, options)
                scores = score_batch(self.space.spec, program, decoded.instances, options, noise)
        except TooLargeError as error:
            self.limit_reached = str(error)
            self.tally.skipped += count * genes.shape[1]
            self.work += WORK_OF_A_DEAR_BATCH if "operations" not in str(error) else options.work / 4
            return None
        self.work += decoded.work + scores.work
        if decoded.miss.any():
            _reject(scores, decoded.miss)
        if count:
            texts = [condition.text for condition in program.conditions]
            self.tally.add(shape, _salt(shape), decoded.effective, decoded.instances, scores, texts, at_limit)
        return scores, decoded.effective

    def certify(self, candidate: Candidate, *, levels: int = len(PRECISIONS)) -> Certificate | None:
        try:
            case = exact_case(candidate, self._options)
            return self.certifier.certify(case, sampled=self._needs_samples(candidate), levels=levels)
        except (TooLargeError, ArithmeticError):
            return None

    def _needs_samples(self, candidate: Candidate) -> bool:
        """A case of a sampled shape may have few outcomes after all, and can then refute."""
        if not candidate.shape.sampled or self.space.rows:
            return candidate.shape.sampled
        options = replace(self._options, outcomes=_FEW_ENOUGH_OUTCOMES)
        try:
            instances = Decoded(candidate.layout, candidate.genes[:, None], FLOATS, options).instances
            score_batch(self.space.spec, self.space.program(candidate.shape), instances, options)
        except TooLargeError:
            return True
        return False


@lru_cache(maxsize=256)
def _salt(shape: Shape) -> int:
    return zlib.crc32(repr(shape).encode())


def _reject(scores: Scores, miss: Array) -> None:
    """Cases whose losses no constant in its range can bound."""
    outside = np.broadcast_to(miss > 0, scores.score.shape)
    scores.score = np.where(outside, 2 * NOT_ADMITTED - 10 * miss, scores.score)
    scores.rejected_by = np.where(outside, -2, scores.rejected_by)
    scores.ratio = np.where(outside, np.nan, scores.ratio)
    for name in ("missing", "decided", "violated", "tied"):
        setattr(scores, name, getattr(scores, name) & ~outside)
