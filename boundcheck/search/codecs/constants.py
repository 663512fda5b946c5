"""Class constants, which may be looser than their losses need."""

import math
from collections.abc import Mapping
from fractions import Fraction
from typing import Any

from boundcheck.kernel.arithmetic import Arithmetic, N, P
from boundcheck.kernel.sorts import Case, Root
from boundcheck.search.codecs.base import (
    Codec,
    Decoding,
    Draft,
    Path,
    Sketch,
    Take,
)
from boundcheck.search.genes import Quantity, positive
from boundcheck.solvers.arrays import Array

_SLACK = positive(Quantity.SLACK, (1, 1, 1, 0.5, 1, 0.25, 1, 1 / 16, 1, 2, 1 / 64, 1 / 1024), plain=1)


class ConstantCodec(Codec):
    """Its gene is the factor by which it is looser than it need be. The losses' codec gives its value."""

    def __init__(self, name: str, is_computed: bool) -> None:
        super().__init__(name)
        self._is_computed = is_computed

    def walk(self, draft: Draft, take: Take) -> Sketch:
        return None if self._is_computed else take([_SLACK], [draft[self.name] or math.nan])[0]

    def decode(self, decoding: Decoding) -> None:
        """Left to the losses."""

    def sketch(self, case: Case) -> Sketch:
        return None

    def covered(self, values: Mapping[str, Any]) -> Mapping[str, Array | int]:
        return {self.name: values[self.name]}

    def numbers(self, case: Case) -> dict[Path, Fraction | Root]:
        return {} if self._is_computed else super().numbers(case)


def loosened(
    best: N, slack: N, is_lower_bound: bool, low: N | None, high: N | None, ops: Arithmetic[N, P]
) -> N:
    if is_lower_bound:
        value = ops.divide(ops.down(best), ops.maximum(slack, 1))
    else:
        value = ops.where(ops.equal(best, 0), slack, ops.up(best) * ops.maximum(slack, 1))
    value = value if low is None else ops.maximum(value, low)
    return value if high is None else ops.minimum(value, high)
