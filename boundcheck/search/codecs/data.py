"""Laws, datasets as counts, and the table of an algorithm that may be any map from datasets to points."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import permutations
from typing import Any, cast

import numpy as np

from boundcheck.kernel.sorts import (
    Case,
    Distribution,
    Multiset,
    Outputs,
    OutputTable,
    Probabilities,
    Root,
    Size,
    Value,
)
from boundcheck.search.codecs.base import (
    Codec,
    Decoding,
    Draft,
    Freedom,
    Path,
    Picker,
    Reindex,
    Sketch,
    Sources,
    Take,
    entries_at,
    fractions,
    with_number,
    without,
)
from boundcheck.search.codecs.numbers import inside, whole
from boundcheck.search.codecs.sizes import SizeCodec
from boundcheck.search.genes import POSITION, Gene, Quantity
from boundcheck.search.solving import BoundSide, SolvedBound
from boundcheck.solvers.arrays import FLOATS, NUMBER_AXES, Array
from boundcheck.solvers.floats import compositions, number_of_datasets

_WEIGHT = Gene(Quantity.WEIGHT, (1, 1, 1, 1, 1, 2, 3, 0.25, 16, 1 / 64, 1, 0), low=0)
_CHANCE = replace(_WEIGHT, suggestions=(*_WEIGHT.suggestions, 2.0**-40, 2.0**-500), may_be_tiny=True)
"""A divergence grows only like the logarithm of a chance."""
_PULL = replace(POSITION, quantity=Quantity.WIDTH)
_MOST_TABLE_ROWS, _MOST_PLACES = 6, 4


def _column(numbers: Sequence[Any]) -> Array:
    """Whole numbers of either arithmetic, with their entries in front of a number's axes."""
    if isinstance(numbers, np.ndarray):
        return numbers.astype(np.int64)
    return np.array([int(each) for each in numbers], dtype=np.int64).reshape(-1, *(1,) * NUMBER_AXES)


class LawCodec(Codec):
    def __init__(self, name: str, sort: Probabilities | Distribution, pinned: Sequence[Value]) -> None:
        super().__init__(name)
        self._length, self._pinned = sort.length, cast(Sequence[tuple[Fraction, ...]], pinned)
        self._gene = _CHANCE if isinstance(sort, Distribution) else _WEIGHT

    def walk(self, draft: Draft, take: Take) -> Sketch:
        length = draft[self._length] if isinstance(self._length, str) else self._length
        return (
            take([self._gene] * length, draft[self.name] or ()) if length > 1 and not self._pinned else None
        )

    def decode(self, decoding: Decoding) -> None:
        ops, weights = decoding.ops, decoding.sketches[self.name]
        if weights is None:
            decoding.values[self.name] = ops.point(self._pinned[0] if self._pinned else [1])
            return
        is_void = ops.equal(ops.total(weights), 0)
        total = ops.where(is_void, len(weights), ops.total(weights))
        decoding.values[self.name] = ops.join([ops.divide(each + is_void, total) for each in weights])

    def reindexed(self, value: Sketch, size: str, sources: Sources) -> Sketch:
        if size != self._length or value is None:
            return value
        kept = entries_at(value, sources)
        return tuple(each / (sum(kept) or 1) for each in kept) if isinstance(kept[0], Fraction) else kept

    def numbers(self, case: Case) -> dict[Path, Fraction | Root]:
        return {} if self._pinned else super().numbers(case)

    def roundings(self, case: Case, path: Path, number: Fraction) -> Iterator[Case]:
        chances = cast(tuple[Fraction, ...], case[self.name])
        if 0 <= number <= 1 and (old := chances[path[0]]) != 1:
            # The others keep their proportions, so that the total stays 1.
            others = tuple(each * (1 - number) / (1 - old) for each in chances)
            yield {**case, self.name: with_number(others, path, number)}


@dataclass(frozen=True)
class Swap:
    """The places, in the list of losses, of the one that a neighbour loses and of the one that it gains."""

    removed: int = 0
    added: int = 1


class MultisetCodec(Codec):
    """If it has a neighbour, the sketch counts what the two share. None there keeps a loss out of that."""

    def __init__(
        self, name: str, sort: Multiset, total: SizeCodec, neighbour: str | None, pinned: Sequence[Value]
    ) -> None:
        super().__init__(name)
        self.neighbour, self._sort, self._pinned = neighbour, sort, cast(Sequence[tuple[int, ...]], pinned)
        self._least, self._most = (size - bool(neighbour) for size in (total.low, total.high))
        written = (size - bool(neighbour) for size in total.written[:4])
        counts = (1, 0, 1, 2, 1, 3, 0, 9, 1, 99, 1000, total.high, *written)
        suggestions = tuple(min(count, total.high) for count in counts)
        self._gene = Gene(Quantity.WEIGHT, suggestions, 0, total.high, whole=True)

    def drawn(self, pick: Picker, draft: Draft) -> Sketch:
        if not self.neighbour or self._pinned:
            return None
        length = draft[self._sort.length]
        is_shared = (index == 2 * (length > 2) or pick((False, False, True)) for index in range(length))
        return tuple(math.nan if shared else None for shared in is_shared)

    def legal(self, draft: Draft, is_known: bool) -> Sketch:
        length = draft[self._sort.length]
        counts = (*(draft.get(self.name) or ()), *(math.nan,) * length)[:length]
        is_void = self._least > 0 and all(count is None for count in counts)
        return self._pinned[0] if self._pinned else (math.nan, *counts[1:]) if is_void else counts

    def walk(self, draft: Draft, take: Take) -> Sketch:
        if self._pinned:
            return self._pinned[0]
        gene = self._gene_for(draft)
        return tuple(None if count is None else take([gene], [count])[0] for count in draft[self.name])

    def _gene_for(self, draft: Draft) -> Gene:
        return self._gene

    def decode(self, decoding: Decoding) -> None:
        sketch = decoding.sketches[self.name]
        if self._pinned:
            counts = _column(sketch)
        else:
            shared = {index: count for index, count in enumerate(sketch) if count is not None}
            wanted = _column(decoding.ops.join([*shared.values()]) if shared else [0])
            counts = np.zeros((len(sketch), *wanted.shape[1:]), dtype=np.int64)
            for index, count in reversed([*zip(shared, wanted, strict=False)]):
                counts[index] = np.minimum(count, self._most - counts.sum(axis=0))
            counts[[*shared][:1]] += np.maximum(self._least - counts.sum(axis=0), 0)
            if self.neighbour:
                swap = decoding.sketches[self.neighbour]
                counts[swap.removed if isinstance(swap, Swap) else 0] += 1
        decoding.values |= {self.name: counts, self._sort.total: counts.sum(axis=0).astype(float)}

    def record(self, decoding: Decoding) -> Value:
        return tuple(decoding.values[self.name].ravel().tolist())

    def _shared(self, counts: Mapping[str, Any]) -> Array:
        return np.asarray(np.minimum(counts[self.name], counts[self.neighbour or self.name]))

    def effective(self, values: Mapping[str, Any], draft: Draft) -> Array | None:
        return None if self._pinned else self._shared(values)[[each is not None for each in draft[self.name]]]

    def sketch(self, case: Case) -> Sketch:
        return tuple(count if count or not self.neighbour else None for count in self._shared(case).tolist())

    def reindexed(self, value: Sketch, size: str, sources: Sources) -> Sketch:
        if size != self._sort.length:
            return value
        # A copy takes over the shared examples, so that they are free to differ from the original.
        is_copied = [
            bool(self.neighbour) and each in sources[index + 1 :] for index, each in enumerate(sources)
        ]
        return tuple(
            None if copied else each
            for copied, each in zip(is_copied, entries_at(value, sources), strict=True)
        )

    def nearby(self, draft: Draft, reindex: Reindex, rng: np.random.Generator) -> dict[str, Draft]:
        if not self.neighbour or self._pinned:
            return {}
        counts, index = draft[self.name], int(rng.integers(len(draft[self.name])))
        flipped = with_number(counts, (index,), math.nan if counts[index] is None else None)
        return {"sharing": {**draft, self.name: flipped}}

    def numbers(self, case: Case) -> dict[Path, Fraction | Root]:
        shared = enumerate(self._shared(case).tolist())
        return {} if self._pinned else {(index,): Fraction(count) for index, count in shared}

    def roundings(self, case: Case, path: Path, number: Fraction) -> Iterator[Case]:
        if number.denominator == 1 and number >= 0:
            change = int(number) - int(self._shared(case)[path])
            both = {name: cast(tuple[int, ...], case[name]) for name in (self.name, self.neighbour) if name}
            yield {**case} | {
                name: with_number(old, path, old[path[0]] + change) for name, old in both.items()
            }


class NeighbourCodec(Codec):
    """One example of the first loss becomes one of the second, where the order of the losses is free.

    Where the losses are pinned, two genes choose among them, beginning with the `favourites`.
    """

    def __init__(self, name: str, sort: Multiset, favourites: Sequence[int]) -> None:
        super().__init__(name)
        self._sort, self._first = sort, sort.neighbour_of or ""
        self._genes = [choice_among(favourites)] * 2 if favourites else []

    def walk(self, draft: Draft, take: Take) -> Sketch:
        return take(self._genes, draft[self.name] or ()) if self._genes else None

    def _places(self, sketch: Sketch) -> Sequence[Any]:
        return (0, 1) if sketch is None else cast(Sequence[Any], sketch)

    def decode(self, decoding: Decoding) -> None:
        counts = decoding.values[self._first]
        removed, added = _column(self._places(decoding.sketches[self.name]))
        added, indices = (
            np.where(added == removed, (added + 1) % len(counts), added),
            _column(range(len(counts))),
        )
        decoding.values[self.name] = counts - (indices == removed) + (indices == added)

    def record(self, decoding: Decoding) -> Value:
        return tuple(decoding.values[self.name].ravel().tolist())

    def ordered(self, case: Case, reindex: Reindex) -> Case:
        if self._genes:
            return case
        change = np.subtract(cast(Any, case[self.name]), cast(Any, case[self._first]))
        return reindex(case, self._sort.length, np.lexsort((change, change == 0)).tolist())

    def sketch(self, case: Case) -> Sketch:
        change = np.subtract(cast(Any, case[self.name]), cast(Any, case[self._first]))
        return change.argmin(), change.argmax()

    def reindexed(self, value: Sketch, size: str, sources: Sources) -> Sketch:
        return entries_at(value, sources) if size == self._sort.length and value else value


class PlacedNeighbourCodec(NeighbourCodec):
    """For a claim that can tell where in the dataset the two differ. Its sketch is a `Swap`."""

    def _swaps(self, draft: Draft) -> list[Swap]:
        places = range(min(draft[self._sort.length], _MOST_PLACES))
        return [Swap(*each) for each in permutations(places, 2)]

    def drawn(self, pick: Picker, draft: Draft) -> Swap:
        return pick(self._swaps(draft))

    def legal(self, draft: Draft, is_known: bool) -> Swap:
        swap = draft.get(self.name) or Swap()
        return swap if max(swap.removed, swap.added) < draft[self._sort.length] else Swap()

    def walk(self, draft: Draft, take: Take) -> Sketch:
        return draft[self.name]

    def _places(self, sketch: Sketch) -> Sequence[Any]:
        return sketch.removed, sketch.added

    def ordered(self, case: Case, reindex: Reindex) -> Case:
        return case

    def sketch(self, case: Case) -> Swap:
        return Swap(*map(int, super().sketch(case)))

    def reindexed(self, value: Sketch, size: str, sources: Sources) -> Sketch:
        if size != self._sort.length or not isinstance(value, Swap):
            return super().reindexed(value, size, sources)
        places = self._places(value)
        return Swap(*map(sources.index, places)) if set(places) <= set(sources) else Swap()

    def nearby(self, draft: Draft, reindex: Reindex, rng: np.random.Generator) -> dict[str, Draft]:
        swaps = self._swaps(draft)
        changes: dict[str, Draft] = {"position": {**draft, self.name: swaps[rng.integers(len(swaps))]}}
        if len(counts := draft[self._first]) <= _MOST_PLACES:
            removed = draft[self.name].removed
            behind = reindex(draft, self._sort.length, [*without(range(len(counts)), removed), removed])
            changes["last position"] = {**behind, self._first: (math.nan, *behind[self._first][1:-1], None)}
        return changes


def choice_among(favourites: Sequence[int]) -> Gene:
    return Gene(Quantity.VARIABLE, tuple(favourites[:16]), 0, len(favourites) - 1, whole=True, ranged=True)


class TotalCodec(SizeCodec):
    """A number of examples that is the sum of some counts, and so may differ within a batch."""

    is_movable = is_whole = True

    def __init__(self, name: str, sort: Size, freedom: Freedom, multisets: Sequence[str]) -> None:
        super().__init__(name, sort, freedom)
        self.multisets = multisets

    def drawn(self, pick: Picker, draft: Draft) -> None:
        return None

    def legal(self, draft: Draft, is_known: bool) -> None:
        return None

    def decode(self, decoding: Decoding) -> None:
        """The first multiset gives it."""

    def record(self, decoding: Decoding) -> Value:
        return int(decoding.values[self.name].item())

    def conformed(self, case: Case) -> Value:
        return sum(cast(tuple[int, ...], case[self.multisets[0]]))

    def accepts(self, solved: SolvedBound) -> bool:
        return (
            self.low < self.high and solved.how == "entries" and solved.bound.reads.isdisjoint(self.multisets)
        )

    def moved(self, values: Mapping[str, Any], wanted: Array, side: BoundSide) -> dict[str, Array]:
        """The loss with the most shared examples makes up the difference."""
        size = np.clip(whole(side, wanted), self.low, self.high).astype(np.int64)
        counts = {name: np.asarray(values[name]).astype(np.int64) for name in self.multisets}
        counts = {name: each.reshape(len(each), *size.shape[:-1], -1) for name, each in counts.items()}
        shared = np.minimum.reduce([*counts.values()])
        index = shared.reshape(len(shared), -1).sum(axis=1).argmax()
        change = np.maximum(size - counts[self.multisets[0]].sum(axis=0), -shared[index])
        is_chosen = np.arange(len(shared)).reshape(-1, *(1,) * size.ndim) == index
        counts = {
            name: each + is_chosen * change * (shared.any() or len(shared) == 1)
            for name, each in counts.items()
        }
        return counts | {self.name: counts[self.multisets[0]].sum(axis=0).astype(wanted.dtype)}

    def smaller(self, draft: Draft, reindex: Reindex) -> Iterator[Draft]:
        return iter(())

    def nearby(self, draft: Draft, reindex: Reindex, rng: np.random.Generator) -> dict[str, Draft]:
        return {}

    def roundings(self, case: Case, path: Path, number: Fraction) -> Iterator[Case]:
        return iter(())


class OutputsCodec(Codec):
    """Under None the sketch has a point for each value of the coin, and under (k,) the k-th pull on it.

    There is one pull for each dataset but the first, or else one for each loss but the first.
    """

    def __init__(self, name: str, sort: Outputs) -> None:
        super().__init__(name)
        self._sort = sort

    def _datasets(self, sizes: Mapping[str, Any]) -> int:
        sort = self._sort
        if sort.needed is not None or not (sort.total and sort.length):
            return max(len(sort.needed or ()), 1)
        return number_of_datasets(sizes[sort.total], sizes[sort.length])

    def _anchors(self, values: Mapping[str, Any]) -> list[Any]:
        """The datasets at which no pull acts, and then each one alone."""
        sort = self._sort
        if sort.needed is not None or not (sort.total and sort.length):
            return [values[name] for name in sort.needed or ()] or [(0,)]
        n, length = values[sort.total], values[sort.length]
        is_listed = self._datasets(values) <= _MOST_TABLE_ROWS
        return [
            *map(tuple, (compositions(n, length).T if is_listed else n * np.eye(length, dtype=int)).tolist())
        ]

    def walk(self, draft: Draft, take: Take) -> Sketch:
        sort, given, datasets = self._sort, draft[self.name] or {}, self._datasets(draft)
        pulls = (datasets if datasets <= _MOST_TABLE_ROWS else draft[sort.length or ""]) - 1

        def points(key: tuple[int] | None) -> tuple[Any, ...]:
            known = (*given.get(key, ()), *((),) * draft[sort.coins])[: draft[sort.coins]]
            return tuple(
                take([_PULL if key else POSITION] * draft[sort.point.dimension], each) for each in known
            )

        return {key: points(key) for key in (None, *((pull,) for pull in range(pulls)))}

    def _points(self, decoding: Decoding, counts: Array) -> list[Any]:
        ops, values, sort = decoding.ops, decoding.values, self._sort
        if self._datasets(values) > _MOST_TABLE_ROWS:
            shares, total = list(counts[1:]), values[sort.total or ""]
        else:
            anchors = (_column(each) for each in self._anchors(values)[1:])
            shares, total = [(counts == anchor).all(axis=0) for anchor in anchors], 1
        weights = [
            each / total if ops is FLOATS else ops.number(Fraction(int(each.item()), total))
            for each in shares
        ]
        points, *pulls = decoding.sketches[self.name].values()
        for weight, by_coin in zip(weights, pulls, strict=True):
            points = [
                ops.plus(point, ops.times(weight, pull)) for point, pull in zip(points, by_coin, strict=True)
            ]
        return [inside(point, values.get(sort.point.within or "")) for point in points]

    def decode(self, decoding: Decoding) -> None:
        # A copy, since a function that held its own batch would keep it alive.
        seen = replace(decoding, values={**decoding.values})
        decoding.values[self.name] = lambda counts: np.stack(self._points(seen, counts))

    def record(self, decoding: Decoding) -> Value:
        sort, values = self._sort, decoding.values
        listed = self._anchors(values)
        if self._datasets(values) > _MOST_TABLE_ROWS:
            listed = compositions(values[sort.total or ""], values[sort.length or ""]).T.tolist()
        table: dict[tuple[int, ...] | None, Any] = {
            tuple(counts.ravel().tolist()): fractions(tuple(self._points(decoding, counts)), decoding.ops)
            for counts in map(_column, listed)
        }
        return {None: next(iter(table.values()))} if len(set(table.values())) == 1 else table

    def sketch(self, case: Case) -> Sketch:
        table = cast(OutputTable, case[self.name])
        first, *others = (np.array(table.get(each) or table[None]) for each in self._anchors(case))
        return {None: first.tolist()} | {(pull,): (each - first).tolist() for pull, each in enumerate(others)}

    def reindexed(self, value: Sketch, size: str, sources: Sources) -> Sketch:
        if size == self._sort.coins:
            return {key: entries_at(points, sources) for key, points in value.items()}
        if size == self._sort.point.dimension:
            return {key: tuple(entries_at(each, sources) for each in points) for key, points in value.items()}
        return value

    def smaller(self, draft: Draft, reindex: Reindex) -> Iterator[Draft]:
        if len(table := draft[self.name]) > 1:
            yield {**draft, self.name: {None: next(iter(table.values()))}}
