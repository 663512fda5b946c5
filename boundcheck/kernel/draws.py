"""Finite laws, and draws from them."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from functools import reduce
from operator import add, sub
from typing import NamedTuple, cast

from flint import fmpq

from boundcheck.kernel import counting, limits, reals
from boundcheck.kernel.outcomes import Outcomes, Urns
from boundcheck.kernel.reals import ONE, ZERO, Missing, Real, settle
from boundcheck.kernel.urns import KindCounts, Urn, multinomial
from boundcheck.kernel.values import Exact, ExactEntries, certain_entries, listed

_NO_DISTRIBUTION = reals.undefined("chances that are negative or do not add up to 1")


def distribution(weights: ExactEntries) -> Exact:
    """Divided by their sum, which must not be shown to differ from 1."""
    if isinstance(found := certain_entries(weights), Missing):
        return found
    chances = cast(list[Real], found)
    total, are_valid = reduce(add, chances, ZERO), reals.less_equal(0, reduce(reals.minimum, [ONE, *chances]))
    if reals.is_false(are_valid) or reals.is_false(reals.equal(total, 1)):
        return _NO_DISTRIBUTION
    if not reals.is_true(are_valid * reals.less(0, total)):
        return reals.UNKNOWN
    return listed([settle(reals.divide(chance, total)) for chance in chances])


def binomial(tosses: Real, rate: Real) -> Exact:
    """The chances of 0, 1, ... successes."""
    size, coin = counting.count(tosses), distribution(listed([ONE - rate, rate]))
    if isinstance(size, Missing):
        return size
    if isinstance(coin, Missing):
        return coin
    limits.require_few_outcomes(size + 1)
    chances = {successes: chance for (successes, _), chance in multinomial(size, (rate, ONE - rate))}
    return listed([chances.get(successes, ZERO) for successes in range(size + 1)])


def admits(laws: ExactEntries, low: Real, high: Real, mean: Real | None = None) -> Real:
    """Whether each law of a table has its values between the ends, and this mean."""
    truth: Real = ONE
    for law in laws.groups:
        values, chances, _ = (_numbers(each.value) for each in cast(ExactEntries, law.value).groups)
        for value in values:
            truth *= reals.less_equal(low, value) * reals.less_equal(value, high)
        if mean is not None:
            truth *= reals.equal(reduce(add, (p * x for p, x in zip(chances, values, strict=True))), mean)
    return truth


def _numbers(sequence: Exact) -> list[Real]:
    return cast(list[Real], certain_entries(cast(ExactEntries, sequence)))


class _Side(NamedTuple):
    number: int
    start: Real
    chance: Real


def choice(outcomes: Outcomes, key: Hashable, second: bool, chances: Exact) -> Real:
    """The side on which a uniform number falls. The draws of two runs with one key share that number."""

    def options(urns: Urns) -> Iterator[tuple[_Side, Real, Urns]]:
        other, start = cast("_Side | None", outcomes.result_of((key, not second))), cast(Real, ZERO)
        for number, chance in enumerate(_numbers(chances)):
            share = chance
            if other:
                end = reals.minimum(start + chance, other.start + other.chance)
                overlap = reals.maximum(end - reals.maximum(start, other.start), ZERO)
                share = ZERO if reals.is_false(overlap) else reals.divide(overlap, other.chance)
            if not (reals.is_false(chance) or reals.is_false(share)):
                yield _Side(number, start, chance), share, urns
            start = settle(start + chance)

    return fmpq(outcomes.draw((key, second), options).number)


@dataclass(frozen=True)
class DrawnCopies:
    """Independent draws from one law. Their counts and their entries may be read in any order."""

    outcomes: Outcomes
    key: Hashable
    size: int
    chances: Exact

    def _known(self, urns: Urns) -> tuple[list[Real], KindCounts | None, KindCounts]:
        """The chances, the counts if they were read, and the tally of the entries that were."""
        chances, urn = _numbers(self.chances), urns.get(self.key)
        return (chances, urn.counts, urn.piles["read"]) if urn else (chances, None, (0,) * len(chances))

    def _after(self, urns: Urns, counts: KindCounts | None, read: KindCounts) -> Urns:
        return {**urns, self.key: Urn(self.size, counts, piles={"read": read})}

    def side_at(self, position: int) -> int:
        def options(urns: Urns) -> Iterator[tuple[int, Real, Urns]]:
            chances, counts, read = self._known(urns)
            if counts:
                chances = [fmpq(left, self.size - sum(read)) for left in map(sub, counts, read)]
            for side, chance in enumerate(chances):
                if not reals.is_false(chance):
                    yield (
                        side,
                        chance,
                        self._after(urns, counts, (*read[:side], read[side] + 1, *read[side + 1 :])),
                    )

        return self.outcomes.draw((self.key, "entry", position), options)

    def counts(self) -> KindCounts:
        def options(urns: Urns) -> Iterator[tuple[KindCounts, Real, Urns]]:
            chances, _, read = self._known(urns)
            for others, chance in multinomial(self.size - sum(read), chances):
                counts = tuple(map(add, read, others))
                yield counts, chance, self._after(urns, counts, read)

        return self.outcomes.draw((self.key, "counts"), options)
