"""The sizes of a case, and its label. They have no genes: every case of a batch has the same."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, cast

import numpy as np

from boundcheck.kernel.expressions import Bernoulli, Examples, Loop
from boundcheck.kernel.problem import Problem
from boundcheck.kernel.sorts import Case, Label, Root, Size, Value
from boundcheck.search.codecs.base import Codec, Decoding, Draft, Freedom, Path, Picker, Reindex, without
from boundcheck.search.solving import narrowed
from boundcheck.solvers.arrays import Array


@dataclass(frozen=True)
class Habit:
    """How one kind of size is searched."""

    usual: int
    """The most, unless the claim lists a range."""
    largest: int
    above_least: tuple[int, ...]
    far: int
    """How often the far end is drawn, beside `above_least`."""
    changes: Callable[[int, int, int, np.random.Generator], dict[str, int]]
    """From the size and its range."""
    lower: Callable[[int], set[int]] = lambda size: set()
    dropped: Callable[[int], range] = range
    """The entries that are each worth dropping."""


HABITS = {
    "dimension": Habit(
        3,
        100,
        (0, 0, 0, 1, 0, 1, 0, 2),
        1,
        lambda size, *_: {"wider": size + 1},
        dropped=lambda size: range(min(size, 8)),
    ),
    "steps": Habit(
        8,
        100_000,
        (0, 1, 0, 2, 1, 3, 0, 1, 2, 4, 5, 7),
        2,
        lambda size, low, high, rng: {
            "next step": size + 1,
            "twice the steps": 2 * size,
            "all steps": high,
            "any steps": int(rng.integers(low, high + 1)),
        },
        lambda size: {1, size // 2, size - 1},
        lambda size: range(1),
    ),
    "examples": Habit(
        10**6,
        10**15,
        (0, 1, 0, 2, 3, 7, 24, 99, 9999),
        3,
        lambda size, low, high, rng: {
            "one example": 1,
            "next example": size + 1 + size // 2,
            "more examples": 5 * size,
            "all examples": high,
        },
        lambda size: {1, 2, 10, 100, size // 2, 10 ** (len(str(size - 1)) - 1)},
        lambda size: range(0),
    ),
    "losses": Habit(
        4, 10**6, (0, 1, 0, 1, 0, 2, 1, 3), 0, lambda *_: {}, dropped=lambda size: range(size)[::-1]
    ),
    "coins": Habit(
        3,
        10**6,
        (0, 0, 1, 0, 1, 2),
        0,
        lambda size, *_: {"coin": size + 1},
        lambda size: {size // 2, size * 7 // 8},
        lambda size: range(min(size, 4)),
    ),
}
# A draw for each example makes the number of outcomes exponential in n.
_FEW_EXAMPLES = 4


def draws_for_each_example(problem: Problem) -> bool:
    loops = (part for part in problem.parts if isinstance(part, Loop))
    return any(isinstance(loop.over, Examples) and Bernoulli in loop.forms for loop in loops)


class SizeCodec(Codec):
    def __init__(self, name: str, sort: Size, freedom: Freedom, least: int = 1) -> None:
        super().__init__(name)
        self.of, self.listed, self._habit = sort.of, sort.range, HABITS[sort.of]
        usual, largest = self._habit.usual, self._habit.largest
        low, high = narrowed(freedom.problem, name, sort.range, whole=True)
        self.low = max(least, min(math.ceil(low), largest))
        self.most = min(math.inf if high is None else math.floor(high), freedom.most.get(name, math.inf))
        """What the claim allows."""
        self.limit = int(min(self.most, largest))
        """What a known case may have."""
        if sort.of == "examples" and draws_for_each_example(freedom.problem):
            usual = self.low + _FEW_EXAMPLES - 1
        elif self.low > usual:
            usual += self.low - 1
        self.limit = max(self.low, self.limit)
        self.high = self.limit if sort.range else min(usual, self.limit)
        if name in freedom.pinned:
            self.low = self.high = self.limit = self.most = cast(int, freedom.pinned[name][0])
        self.written = [
            int(each) for each in freedom.literals if each.denominator == 1 and self.low <= each <= self.high
        ]

    def drawn(self, pick: Picker, draft: Draft) -> int | None:
        low, high = self.low, self.high
        options = [min(low + extra, high) for extra in self._habit.above_least]
        if high > options[-1]:
            share = pick(range(1, 25)) / 25
            options += [high] * self._habit.far
            options += [round(low + share * (high - low)), round(low * (high / low) ** share)]
        return pick(options + self.written[:3] * bool(self._habit.far))

    def legal(self, draft: Draft, is_known: bool) -> int | None:
        return min(max(draft.get(self.name) or 0, self.low), self.limit if is_known else self.high)

    def record(self, decoding: Decoding) -> Value:
        return int(decoding.values[self.name])

    def covered(self, values: Mapping[str, Any]) -> Mapping[str, Array | int]:
        return (
            {} if self.of == "coins" else {self.of if self.of == "losses" else self.name: values[self.name]}
        )

    def smaller(self, draft: Draft, reindex: Reindex) -> Iterator[Draft]:
        size = draft[self.name]
        if size > self.low:
            for lower in sorted({max(lower, self.low) for lower in self._habit.lower(size) if lower < size}):
                yield reindex(draft, self.name, range(lower))
            for entry in self._habit.dropped(size):
                yield reindex(draft, self.name, without(range(size), entry))

    def nearby(self, draft: Draft, reindex: Reindex, rng: np.random.Generator) -> dict[str, Draft]:
        changes = self._habit.changes(draft[self.name], self.low, self.high, rng)
        return {change: {**draft, self.name: size} for change, size in changes.items()}

    def numbers(self, case: Case) -> dict[Path, Fraction | Root]:
        return {(): Fraction(cast(int, case[self.name]))}

    def roundings(self, case: Case, path: Path, number: Fraction) -> Iterator[Case]:
        if number.denominator == 1 and self.low <= number <= self.limit:
            yield {**case, self.name: int(number)}


class LabelCodec(Codec):
    def __init__(self, name: str, sort: Label) -> None:
        super().__init__(name)
        self._word = sort.word

    def legal(self, draft: Draft, is_known: bool) -> str:
        return self._word

    def record(self, decoding: Decoding) -> Value:
        return self._word

    def owns(self, case: Case) -> bool:
        return case[self.name] == self._word
