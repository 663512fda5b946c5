"""From where an expression is read, and the values that only a proof has."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field
from typing import TypeAlias

from boundcheck.kernel.gram.algebra import Form, Vec
from boundcheck.kernel.gram.functions import Blend
from boundcheck.kernel.gram.model import NoReadingError
from boundcheck.kernel.gram.sets import ConvexSet

_LONGEST_LISTED = 1000
Choices: TypeAlias = tuple[tuple[Hashable, bool], ...]


@dataclass(frozen=True)
class View:
    horizon: Form | None = None
    """The time at which the run is stopped."""
    in_pair: bool = False
    swapped: bool = False
    """Whether the two datasets have changed places."""
    choices: Choices | None = None
    """Inside an expectation, the coins whose sides are supposed. Elsewhere each value is the true one."""
    random_time: Form | None = None


@dataclass(frozen=True, eq=False)
class Bindings:
    """By level and name."""

    values: Mapping[tuple[int, str], Reading] = field(default_factory=dict)

    def adding(self, level: int, name: str, value: Reading) -> Bindings:
        return Bindings({**self.values, (level, name): value})


@dataclass(frozen=True, eq=False)
class Span:
    """The sequence entry(start), ..., entry(stop - 1). It has been shown that start <= stop."""

    start: Form
    stop: Form
    entry: Callable[[Form], Reading]

    def listed(self) -> list[Reading] | None:
        """If its length is a constant."""
        length = (self.stop - self.start).constant
        if length is not None and length > _LONGEST_LISTED:
            raise NoReadingError(f"a sequence of more than {_LONGEST_LISTED:,} entries")
        return None if length is None else [self.entry(self.start + i) for i in range(int(length))]


@dataclass(frozen=True, eq=False)
class Losses:
    """A sequence with one entry for each loss of Z, or of the first or the second dataset."""

    second: bool | None
    """None for Z."""
    entry: Callable[[Blend], Reading]


Reading: TypeAlias = Form | Vec | Blend | ConvexSet | Span | Losses


class UnchosenError(Exception):
    """The expectation around this value must first suppose a side of this coin."""

    def __init__(self, coin: Hashable, chance: Form) -> None:
        self.coin, self.chance = coin, chance


def chosen(view: View, coin: Hashable, chance: Form) -> bool:
    assert view.choices is not None
    if coin not in dict(view.choices):
        raise UnchosenError(coin, chance)
    return dict(view.choices)[coin]
