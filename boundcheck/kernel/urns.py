"""The law of what is read from a dataset, stored as counts so that n may be large.

Given its counts, everything read from a dataset is a pick from a pile that holds each position once. Each
shuffled epoch is such a pile, and so is a random dataset's own order. Sampling with replacement puts its
picks back. Picks are exchangeable, so they can be made in whatever order a formula asks for them.
"""

import math
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import TypeAlias

from flint import fmpq, fmpq_poly

from boundcheck.kernel import limits
from boundcheck.kernel.reals import ONE, Real, divide, settle

KindCounts: TypeAlias = tuple[int, ...]
"""A number for each kind of position."""
REPLACED = "with replacement"


def splits(total: int, allowed: tuple[bool, ...]) -> list[KindCounts]:
    """Every tally with this total that is 0 where it is not allowed."""
    kinds = [kind for kind, is_allowed in enumerate(allowed) if is_allowed]
    limits.require_few_outcomes(math.comb(total + len(kinds) - 1, total))
    partial: list[tuple[dict[int, int], int]] = [({}, total)]
    for kind in kinds[:-1]:
        partial = [
            ({**given, kind: share} if share else given, left - share)
            for given, left in partial
            for share in range(left + 1)
        ]
    complete = ({**given, kinds[-1]: left} for given, left in partial)
    return [tuple(given.get(kind, 0) for kind in range(len(allowed))) for given in complete]


def multinomial(size: int, probs: Sequence[Real]) -> Iterator[tuple[KindCounts, Real]]:
    """The counts of `size` independent draws, with their chances."""
    tallies = splits(size, tuple(map(bool, probs)))
    if len(tallies) == 1:
        yield tallies[0], ONE
        return
    orders: Real = ONE
    shares: list[list[Real]] = [[ONE] for _ in probs]
    for copies in range(1, size + 1):
        orders = settle(orders * copies)
        for row, chance in zip(shares, probs, strict=True):
            row.append(settle(row[-1] * chance / copies))
    for tally in tallies:
        weight = orders
        for row, copies in zip(shares, tally, strict=True):
            weight = settle(weight * row[copies])
        yield tally, weight


def _ways(positions: int, used: int, picks: int, pile: Hashable) -> int:
    """To pick in order among the positions, of which some are used up."""
    return int(positions**picks) if pile == REPLACED else math.perm(max(positions - used, 0), picks)


@dataclass(frozen=True)
class Urn:
    """What is known of a dataset on one outcome."""

    size: int
    counts: KindCounts | None
    """None until they are read: `size` independent draws with the chances `probs`."""
    probs: tuple[fmpq, ...] = ()
    piles: Mapping[Hashable, KindCounts] = field(default_factory=dict)

    def pick(self, pile: Hashable, picks: int) -> Iterator[tuple[KindCounts, Real, "Urn"]]:
        """Each tally that the picks can have, its chance, and what is known after it."""
        allowed = tuple(map(bool, self.counts or self.probs))
        used = self.piles.get(pile, (0,) * len(allowed))
        for tally in splits(picks, allowed):
            piles = {**self.piles, pile: tuple(map(sum, zip(used, tally, strict=True)))}
            if self.counts and (pile == REPLACED or sum(piles[pile]) == self.size):
                # Such picks say nothing more about any later one.
                del piles[pile]
            after = Urn(self.size, self.counts, self.probs, piles)
            if self.counts is None:
                ways = after._mean_ways() / self._mean_ways()
            else:
                ways = fmpq(math.prod(map(_ways, self.counts, used, tally, [pile] * len(tally))))
            orders = math.factorial(picks) // math.prod(map(math.factorial, tally))
            if ways:
                yield tally, orders * ways / _ways(self.size, sum(used), picks, pile), after

    def count(self) -> Iterator[tuple[KindCounts, Real, "Urn"]]:
        """The counts that agree with the picks so far, each with its chance given them."""
        if self.counts:
            yield self.counts, ONE, self
            return
        for counts, chance in multinomial(self.size, self.probs):
            ways = math.prod(
                _ways(count, 0, picks, pile)
                for pile, tally in self.piles.items()
                for count, picks in zip(counts, tally, strict=True)
            )
            if ways:
                yield counts, divide(chance * ways, self._mean_ways()), replace(self, counts=counts)

    def _mean_ways(self) -> fmpq:
        used = tuple(
            tuple(
                0 if pile == REPLACED else before
                for pile, tally in self.piles.items()
                for before in range(tally[kind])
            )
            for kind in range(len(self.probs))
        )
        return _moment(self.size, tuple(str(chance) for chance in self.probs), used)


@lru_cache(maxsize=4096)
def _moment(size: int, probs: tuple[str, ...], used: tuple[KindCounts, ...]) -> fmpq:
    """The mean, over multinomial counts c, of the product of c[kind] - u for each u in used[kind].

    Each kind's factor is written in the falling powers of its count. A product of those, of total order r,
    has the mean size (size - 1) ... (size - r + 1) times the same powers of the chances.
    """
    product = fmpq_poly([1])
    for chance, shifts in zip(map(fmpq, probs), used, strict=True):
        falling = [1]
        for shift in shifts:
            falling = [
                lower + (order - shift) * own
                for order, (lower, own) in enumerate(zip([0, *falling], [*falling, 0], strict=True))
            ]
        product *= fmpq_poly([factor * chance**order for order, factor in enumerate(falling)])
    return sum((factor * math.perm(size, order) for order, factor in enumerate(product.coeffs())), fmpq(0))
