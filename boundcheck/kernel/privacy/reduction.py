"""What a mechanism reduces to, and the reading of its parameters."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Literal, TypeAlias

from flint import arb, fmpq

from boundcheck.kernel import reals
from boundcheck.kernel.privacy.base import OutputPair
from boundcheck.kernel.privacy.bounds import Parameter, ParameterEnds
from boundcheck.kernel.privacy.laws import Output

GivenNumber: TypeAlias = float | fmpq | reals.Interval | reals.Missing

_LONGEST_EXPONENT = 4096
# A count such as epochs * n / batch reaches the search with a few rounding errors in it.
_COUNT_ROUNDING, _SUM_ROUNDING = 1e-15, 1e-9


class NoValueError(Exception):
    """The parameters are invalid, or their enclosures are too wide to tell."""

    def __init__(self, missing: reals.Missing) -> None:
        self.missing = missing


@dataclass(frozen=True)
class Story:
    """Two neighbouring datasets in words. Braces name the mechanism's numbers."""

    first: str
    second: str
    statistic: str
    """The number, computed from one release, whose two distributions are the pair."""


@dataclass(frozen=True)
class Neighbours:
    """Two concrete datasets. Their statistic is origin + scale * x, where x follows the pair."""

    pair: OutputPair
    story: Story
    scale: Parameter
    origin: Parameter = 0
    terms: int = 1
    """The statistic is a sum of this many outputs, so its noise is sqrt(terms) times the scale."""


@dataclass(frozen=True)
class Phase:
    """`times` adaptive releases that are alike. A mechanism is a sequence of phases."""

    attained: tuple[Neighbours, ...]
    """Each gives a lower bound. With none, the outputs do not depend on the data."""
    dominating: tuple[OutputPair, ...]
    """One pair, or one for removing a record and one for adding it. A composition keeps to one direction."""
    numbers: Mapping[str, Parameter]
    times: int = 1
    unsampled: OutputPair | None = None
    """A second upper bound, in closed form, that takes no credit for sampling."""
    outputs: Sequence[Output] = ()
    """Of a finite mechanism, for display."""


@dataclass(frozen=True)
class ParameterReader:
    """Checks parameters, and takes from each enclosure the end that makes the loss lowest or highest."""

    end: Literal["float", "low", "high"]

    def noise(self, name: str, value: GivenNumber) -> Parameter:
        low, high = self.ends(name, value)
        _require(low > 0, high > 0, f"{name} is not positive")
        return low if self.end == "high" else high

    def size(self, name: str, value: GivenNumber) -> Parameter:
        low, high = self.ends(name, value)
        _require(low >= 0, high >= 0, f"{name} is negative")
        return high if self.end == "high" else low

    def share(self, name: str, value: GivenNumber, whole: int, whole_name: str) -> Parameter:
        low, high = self.ends(name, value)
        _require(high <= whole, low <= whole, f"{name} is above {whole_name}")
        return self.size(name, value) / whole

    def count(self, name: str, value: GivenNumber, least: int) -> int:
        low, high = self.ends(name, value)
        if isinstance(low, float) and abs(low - round(low)) <= _COUNT_ROUNDING * low:
            low = high = round(low)
        _require(low == high == int(low), math.ceil(low) <= high, f"{name} is not a whole number")
        _require(low >= least, low >= least, f"{name} is below {least}")
        return int(low)

    def whole_steps(self, name: str, value: GivenNumber, each: ParameterEnds) -> int:
        """The ceiling of the value times a number between these ends."""
        self.size(name, value)
        low, high = (end * factor for end, factor in zip(self.ends(name, value), each, strict=True))
        if self.end == "float":
            low = high = low * (1 - 4 * _COUNT_ROUNDING)
        _require(math.ceil(low) == math.ceil(high), True, "")
        return math.ceil(low)

    def distribution(self, name: str, values: Sequence[GivenNumber]) -> tuple[ParameterEnds, ...]:
        spans = [self.ends(name, value) for value in values]
        _require(
            all(low >= 0 for low, _ in spans),
            all(high >= 0 for _, high in spans),
            f"{name} has a negative entry",
        )
        low, high = (sum(span[end] for span in spans) for end in (0, 1))
        slack = _SUM_ROUNDING if any(isinstance(value, float) for value in values) else 0
        _require(low - slack <= 1 <= high + slack, False, f"{name} does not add up to 1")
        _require(low > 0, True, "")
        return tuple(spans)

    def ends(self, name: str, value: GivenNumber) -> ParameterEnds:
        if isinstance(value, reals.Missing):
            raise NoValueError(value)
        if isinstance(value, reals.Interval):
            finite = value.low.is_finite() and value.high.is_finite()
            _require(finite, value.low != value.high or finite, f"{name} is not finite")
            low, high = _fraction(value.low), _fraction(value.high)
        elif isinstance(value, fmpq):
            low = high = reals.fraction(value)
        elif not math.isfinite(value):
            raise NoValueError(reals.undefined(f"{name} is not finite"))
        elif self.end == "float":
            return float(value), float(value)
        else:
            low = high = Fraction(value)
        return (float(low), float(high)) if self.end == "float" else (low, high)


def _fraction(end: arb) -> Fraction:
    mantissa, exponent = end.man_exp()
    if abs(exponent + mantissa.bit_length()) > _LONGEST_EXPONENT:
        raise NoValueError(reals.UNKNOWN)
    return reals.fraction(end)


def _require(surely: bool, possibly: bool, reason: str) -> None:
    if not surely:
        raise NoValueError(reals.UNKNOWN if possibly else reals.undefined(reason))


class Mechanism(ABC):
    """A frozen record of parameters. Its fields are its keywords in formulas."""

    @classmethod  # noqa: B027
    def check_arguments(cls, given: Mapping[str, object]) -> None:
        """Raise InputError unless these keywords go together, and the words among them are supported."""

    @abstractmethod
    def phases(self, read: ParameterReader) -> tuple[Phase, ...]:
        """Raises NoValueError for invalid parameters."""
