"""The unknown laws of random variables: a few atoms each, fitted to the range and the mean."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import lru_cache
from typing import Any, cast

import numpy as np

from boundcheck.kernel.arithmetic import EXACT
from boundcheck.kernel.expressions import Expr, Op
from boundcheck.kernel.reals import Real
from boundcheck.kernel.sorts import Case, FiniteLaw, Laws, Value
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
    with_number,
    without,
)
from boundcheck.search.codecs.grids import PlainValues, grids_of
from boundcheck.search.codecs.numbers import ranged
from boundcheck.search.formulas import operands
from boundcheck.search.genes import POSITION, Gene, Layout, Quantity
from boundcheck.solvers.arrays import Array

_WEIGHT = Gene(Quantity.WEIGHT, (1, 1, 0, 2, 1, 3, 0.5, 0, 0.25, 16, 1 / 16, 1 / 256), low=0)
_MOST_ATOMS, _MOST_KNOWN_ATOMS, _MOST_ROWS, _MOST_DROPPED = 5, 128, 130, 8


@lru_cache(maxsize=64)
def _successors(length: int, atoms: int) -> tuple[tuple[int, ...], ...]:
    """A law for each time and each of the last few atoms before it: as many of them as there is room for."""
    memory = max(
        (m for m in range(min(length, 8)) if sum(atoms ** min(t, m) for t in range(length)) <= _MOST_ROWS),
        default=0,
    )
    rows: list[tuple[int, ...]] = []
    for time in range(length):
        width, later = atoms ** min(time, memory), atoms ** min(time + 1, memory)
        first = len(rows) + width
        for past in range(width):
            ahead = (first + (past * atoms + atom) % later for atom in range(atoms))
            rows.append(tuple(ahead) if time < length - 1 else (len(rows),) * atoms)
    return tuple(rows)


def _fitted(values: Array, chances: Array, low: Any, high: Any, mean: Any = None) -> tuple[Array, Array]:
    """With the atoms in front, on floats or fractions. The chances give way, so atoms stay at the ends."""
    values = np.minimum(np.maximum(values, low), high)
    if mean is None:
        return values, chances

    def pulls() -> list[Array]:
        return [
            (chances * np.maximum(sign * (values - mean), 0)).sum(axis=0, keepdims=True) for sign in (1, -1)
        ]

    above, below = pulls()
    atom = np.arange(len(values)).reshape(-1, *(1,) * (values.ndim - 1))
    values = np.where((atom == 0) & (below == 0) & (above > 0), low, values)
    values = np.where((atom == len(values) - 1) & (above == 0) & (below > 0), high, values)
    above, below = pulls()
    is_flat = (above == 0) | (below == 0)
    scaled = chances * np.where(values > mean, below, np.where(values < mean, above, (above + below) / 2))
    scaled = np.where(is_flat, chances, scaled)
    return np.where(is_flat, mean, values), scaled / scaled.sum(axis=0)


def singles_out_values(formula: Expr, name: str) -> bool:
    """Whether it puts a draw through a floor or an equation, and reads this law."""
    jumps = (part for part in formula.parts() if operands(part, Op.FLOOR, Op.EQUAL))
    return name in formula.reads and any(part.random for part in jumps)


class LawsCodec(Codec):
    """The sketch has as many atoms in each law."""

    def __init__(self, name: str, sort: Laws, freedom: Freedom) -> None:
        super().__init__(name)
        self._sort, self.of = sort, f"values of {name}"
        demands = (operands(each.condition, Op.ADMITS) for each in freedom.problem.assumptions)
        self._demands: Sequence[Expr] = next(each[1:] for each in demands if each and each[0].reads == {name})
        """The two ends, and any mean."""
        gene = ranged(sort.range, freedom.literals) if sort.range else POSITION
        ends = (gene.low, gene.high) if sort.range and gene.high - gene.low < 1e5 else (-16, 16)
        self._genes = [replace(gene, suggestions=(end,) * 6 + gene.suggestions) for end in ends] + [gene]
        self._plain = PlainValues(freedom.literals)
        is_particular = gene.whole or any(singles_out_values(root, name) for root in freedom.problem.roots)
        self.grids = grids_of(freedom.literals, *ends) if is_particular else []

    def atoms(self, draft: Draft) -> int:
        return max((len(law[0]) for law in draft.get(self.name) or ()), default=2)

    def parts(self, draft: Draft) -> Mapping[str, int]:
        return {self.of: self.atoms(draft)}

    def rows_of_values(self, layout: Layout) -> Array:
        rows = np.arange(len(layout))[layout.rows[self.name]]
        return np.asarray(rows[~layout.measuring(Quantity.WEIGHT)[rows]])

    def with_atoms(self, draft: Draft, atoms: int) -> Draft:
        return {**draft, self.name: self._shaped(draft, atoms, self._is_chain(draft))}

    @property
    def can_spread(self) -> bool:
        return not self._sort.adapted

    def spread(self, draft: Draft, atoms: int) -> Draft:
        """Equal chances on an even grid, which is as near as a finite law comes to one without ties."""
        values = np.linspace(self._genes[0].suggestions[0], self._genes[1].suggestions[0], atoms).tolist()
        return self.evenly_on(draft, values)

    def evenly_on(self, draft: Draft, values: Sequence[float]) -> Draft:
        return {**draft, self.name: ((tuple(values), (1.0,) * len(values), ()),)}

    def _is_chain(self, draft: Draft) -> bool:
        """Whether each law depends on the last atom alone, and not on the time. That takes few genes."""
        laws = draft.get(self.name) or ()
        return len(laws) > 1 and all(tuple(law[2]) == tuple(range(1, len(laws))) for law in laws)

    def _length(self, draft: Draft) -> int:
        return int(draft[length]) if isinstance(length := self._sort.length, str) else length

    def _shaped(self, draft: Draft, atoms: int, is_chain: bool) -> Sketch:
        length, given = self._length(draft), tuple(draft.get(self.name) or [((), (), ())])
        ahead = (
            _successors(length, atoms) if self._sort.adapted else [(row,) * atoms for row in range(length)]
        )

        if is_chain and self._sort.adapted:
            ahead = [tuple(range(1, atoms + 1))] * (atoms + 1)

        def padded(numbers: Sequence[Any], filler: float) -> tuple[Any, ...]:
            return (*numbers, *(filler,) * atoms)[:atoms]

        laws = (given[min(row, len(given) - 1)] for row in range(len(ahead)))
        return tuple(
            (padded(values, math.nan), padded(weights, 0.0 if len(values) == 1 else math.nan), own)
            for (values, weights, _), own in zip(laws, ahead, strict=True)
        )

    def drawn(self, pick: Picker, draft: Draft) -> Sketch:
        return self._shaped(draft, pick((2, 2, 2, 3, 2, 3, 2, 4)), self._sort.adapted and pick((True, False)))

    def legal(self, draft: Draft, is_known: bool) -> Sketch:
        most = _MOST_KNOWN_ATOMS if is_known and self.can_spread else _MOST_ATOMS
        return self.with_atoms(draft, min(max(self.atoms(draft), 2), most))[self.name]

    def walk(self, draft: Draft, take: Take) -> Sketch:
        atoms = self.atoms(draft)
        genes = [self._genes[min(atom, 2)] for atom in range(atoms)]
        return tuple(
            (take(genes, values), take([_WEIGHT] * atoms, weights), ahead)
            for values, weights, ahead in draft[self.name]
        )

    def decode(self, decoding: Decoding) -> None:
        laws = decoding.sketches[self.name]
        if decoding.ops is not EXACT:
            values, weights, ahead = (np.array([law[part] for law in laws], dtype=float) for part in range(3))
            weights = weights + (weights.sum(axis=1, keepdims=True) == 0)
            values = self._plain.floats(values)
            parts = values, weights / weights.sum(axis=1, keepdims=True), ahead[..., None, None, None, None]
            decoding.values[self.name] = np.stack(np.broadcast_arrays(*parts), axis=1)

    def record(self, decoding: Decoding) -> Value:
        bounds = self._sort.range
        ends = {Fraction(float(end)): end for end in (bounds.low, bounds.high)} if bounds else {}
        laws = []
        for values, weights, ahead in decoding.sketches[self.name]:
            shares = [EXACT.fraction(each) + (not any(weights)) for each in weights]
            numbers = tuple(ends.get(each, self._plain.exact(each)) for each in map(EXACT.fraction, values))
            laws.append((numbers, tuple(share / sum(shares) for share in shares), ahead))
        return tuple(laws)

    def fitted_floats(self, table: Array, evaluate: Callable[[Expr], Array]) -> Array:
        values, chances, ahead = np.moveaxis(table, (1, 2), (0, 1))
        low, high, *mean = map(evaluate, self._demands)
        if self._sort.range and self._sort.range.integer:
            low, high = np.ceil(low), np.floor(high)
        parts = np.broadcast_arrays(*_fitted(values, chances, low, high, *mean), ahead)
        return np.moveaxis(np.array(parts), (0, 1), (1, 2))

    def fitted(self, case: Case, evaluate: Callable[[Expr], Real]) -> Value:
        demands = list(map(evaluate, self._demands))
        if not all(map(EXACT.is_finite, demands)):
            return case[self.name]
        low, high, *mean = map(EXACT.fraction, (EXACT.up(demands[0]), *map(EXACT.down, demands[1:])))
        if self._sort.range and self._sort.range.integer:
            low, high = Fraction(math.ceil(low)), Fraction(math.floor(high))
        laws = []
        for values, chances, ahead in cast(Sequence[FiniteLaw], case[self.name]):
            found = _fitted(np.array(values, dtype=object), np.array(chances, dtype=object), low, high, *mean)
            laws.append((tuple(map(Fraction, found[0])), tuple(map(Fraction, found[1])), ahead))
        return self.conformed({**case, self.name: tuple(laws)})

    def conformed(self, case: Case) -> Value:
        """Without atoms of no chance, atoms that repeat another, or laws that are never reached."""
        laws, length = cast(Sequence[FiniteLaw], case[self.name]), self._length(case)
        depths = {0: 1} if self._sort.adapted else dict.fromkeys(range(len(laws)), length)
        kept, found = list(depths), []
        for place, row in enumerate(kept):
            atoms: dict[tuple[Fraction, int], Fraction] = {}
            for value, chance, ahead in zip(*laws[row], strict=True):
                if chance and depths[row] < length and ahead not in depths:
                    depths[ahead] = depths[row] + 1
                    kept.append(ahead)
                if chance:
                    atom = value, kept.index(ahead) if depths[row] < length else place
                    atoms[atom] = atoms.get(atom, Fraction(0)) + chance
            found.append(
                (tuple(atom[0] for atom in atoms), tuple(atoms.values()), tuple(atom[1] for atom in atoms))
            )
        return tuple(found)

    def effective(self, values: Mapping[str, Any], draft: Draft) -> Array:
        return np.asarray(values[self.name][:, :2])

    def covered(self, values: Mapping[str, Any]) -> Mapping[str, Array | int]:
        return {self.name: values[self.name][:, 0]}

    def reindexed(self, value: Sketch, size: str, sources: Sources) -> Sketch:
        if size != self._sort.length or self._sort.adapted:
            return value
        return tuple(value[min(source or 0, len(value) - 1)] for source in sources)

    def smaller(self, draft: Draft, reindex: Reindex) -> Iterator[Draft]:
        laws = draft[self.name]
        if self._sort.adapted and len(laws) > 1:
            for values, chances, _ in laws[:_MOST_DROPPED]:
                yield {**draft, self.name: ((values, chances, (0,) * len(values)),)}
        for atom in reversed(range(min(self.atoms(draft), _MOST_DROPPED))):
            fewer = [[without(part, atom) for part in law] for law in laws]
            if all(sum(law[1]) > 0 for law in fewer):
                shared = ((values, tuple(p / sum(ps) for p in ps), ahead) for values, ps, ahead in fewer)
                yield {**draft, self.name: tuple(shared)}

    def nearby(self, draft: Draft, reindex: Reindex, rng: np.random.Generator) -> dict[str, Draft]:
        atoms = self.atoms(draft)
        changes = {f"atom of {self.name}": self.with_atoms(draft, atoms + 1)}
        if self._sort.adapted:
            other = self._shaped(draft, atoms, not self._is_chain(draft))
            changes[f"memory of {self.name}"] = {**draft, self.name: other}
        return changes

    def roundings(self, case: Case, path: Path, number: Fraction) -> Iterator[Case]:
        laws = cast(Sequence[FiniteLaw], case[self.name])
        row, part, atom = path
        if part == 1:
            if not 0 <= number <= 1 or (old := laws[row][1][atom]) == 1:
                return
            laws = with_number(
                laws, (row, 1), tuple(each * (1 - number) / (1 - old) for each in laws[row][1])
            )
        yield {**case, self.name: with_number(laws, path, number)}
