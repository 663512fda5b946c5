"""Datasets and pairs of them: their counts, their order, and the positions that an algorithm reads."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Literal, TypeAlias

from flint import fmpq

from boundcheck.kernel import limits
from boundcheck.kernel.expressions import Sampling
from boundcheck.kernel.outcomes import Outcomes, Urns
from boundcheck.kernel.reals import ONE, Real
from boundcheck.kernel.urns import REPLACED, KindCounts, Urn, multinomial, splits

Stretches: TypeAlias = Sequence[tuple[int, int]]
"""A dataset's order: the kind of each stretch of positions, and its length."""
Detail: TypeAlias = Literal["swap", "counts", "order"]
DETAILS: tuple[Detail, ...] = ("swap", "counts", "order")


class TooLittleDetailError(Exception):
    """A formula can tell apart two pairs that were listed as one."""


@dataclass(frozen=True)
class Pair:
    """Two datasets. A position's kind is the index of its loss, or one past the last where they differ."""

    size: int
    removed: int
    added: int
    shared: KindCounts | None = None
    """The counts of the other positions."""
    layout: Stretches | None = None


def given_pair(counts: KindCounts, counts2: KindCounts) -> Pair:
    change = [new - old for old, new in zip(counts, counts2, strict=True)]
    removed, shared = change.index(-1), tuple(map(min, counts, counts2))
    layout = list(enumerate(shared))
    layout.insert(removed, (len(counts), 1))
    return Pair(sum(counts), removed, change.index(1), shared, layout)


def all_pairs(size: int, probs: tuple[fmpq, ...], detail: Detail) -> Iterator[tuple[Pair, Real]]:
    """With their chances when the sample and the new loss are independent and the position is uniform."""
    kinds = range(len(probs))
    rests: list[tuple[KindCounts | None, Stretches | None, Real]] = [(None, None, ONE)]
    if detail == "counts":
        chances = dict(multinomial(size - 1, probs))
        rests = [(each, None, chances.get(each, fmpq(0))) for each in splits(size - 1, (True,) * len(probs))]
    elif detail == "order":
        limits.require_few_outcomes(size * size * len(probs) ** min(size + 1, 64))
        rests = []
        for others, position in product(product(kinds, repeat=size - 1), range(size)):
            order, chance = (*others[:position], len(probs), *others[position:]), fmpq(1, size)
            for kind in others:
                chance *= probs[kind]
            rests.append((tuple(map(others.count, kinds)), [(kind, 1) for kind in order], chance))
    limits.require_few_outcomes(len(rests) * len(probs) ** 2)
    for (shared, layout, weight), removed, added in product(rests, kinds, kinds):
        yield Pair(size, removed, added, shared, layout), weight * probs[removed] * probs[added]


@dataclass(frozen=True, eq=False)
class Sample:
    """One dataset or a pair, as the current outcome has it."""

    outcomes: Outcomes
    size: int
    known: KindCounts | None
    """The number of positions of each kind, unless it is random or was not listed."""
    layout: Stretches | None = None
    probs: tuple[fmpq, ...] = ()
    """For a random dataset."""
    swap: tuple[int, int] | None = None
    """For a pair, the loss that each dataset has where they differ."""

    def by_loss(self, tally: KindCounts, second: bool) -> KindCounts:
        if self.swap is None:
            return tally
        return tuple(count + tally[-1] * (loss == self.swap[second]) for loss, count in enumerate(tally[:-1]))

    def loss_of(self, kind: int, second: bool) -> int:
        return self.swap[second] if self.swap and kind == len(self.tally()) - 1 else kind

    def tally(self) -> KindCounts:
        if self.probs:
            return self._draw("counts", Urn.count)
        if self.known is None:
            raise TooLittleDetailError
        return self.known

    def stretches(self) -> Stretches:
        if self.layout is None:
            raise TooLittleDetailError
        return self.layout

    def kind_at(self, position: int) -> int:
        if self.probs:
            return self._draw(("position", position), lambda urn: urn.pick("order", 1)).index(1)
        for kind, length in self.stretches():
            if (position := position - length) < 0:
                return kind
        raise IndexError(position)

    def batch(self, sampling: Sampling, size: int, step: int) -> KindCounts:
        """How often update number `step` reads each kind of position."""
        first, last = step * size, (step + 1) * size
        if sampling == "cyclic":
            kinds = Counter(self.kind_at(index % self.size) for index in range(first, last))
            return tuple(kinds[kind] for kind in range(len(self.probs or self.tally())))
        if sampling == "iid":
            return self._pick(step, REPLACED, size)
        epochs = Counter(index // self.size for index in range(first, last))
        tallies = [self._pick(step, epoch, picks) for epoch, picks in epochs.items()]
        return tuple(map(sum, zip(*tallies, strict=True)))

    def kind_drawn(self, key: Hashable) -> int:
        """At a uniform position, whatever else is drawn."""
        return self._pick(key, REPLACED, 1).index(1)

    def _pick(self, step: Hashable, pile: Hashable, picks: int) -> KindCounts:
        known = self.probs or self.tally()
        if sum(map(bool, known)) == 1:
            return tuple(picks * bool(each) for each in known)
        return self._draw(("batch", step, pile), lambda urn: urn.pick(pile, picks))

    def _draw(
        self, key: Hashable, results: Callable[[Urn], Iterator[tuple[KindCounts, Real, Urn]]]
    ) -> KindCounts:
        def options(urns: Urns) -> Iterator[tuple[KindCounts, Real, Urns]]:
            for result, chance, after in results(urns.get(self) or Urn(self.size, self.known, self.probs)):
                yield result, chance, {**urns, self: after}

        return self.outcomes.draw((self, key), options)
