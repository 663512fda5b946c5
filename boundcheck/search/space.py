"""All the cases of one problem, as drafts: the codecs of its unknowns, working together."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TypeVar

import numpy as np

from boundcheck.kernel.problem import Problem
from boundcheck.kernel.sorts import Case, Value
from boundcheck.search.codecs import codecs_of
from boundcheck.search.codecs.base import Codec, Draft, Freedom, Picker, Sketch, Sources, Take
from boundcheck.search.codecs.data import MultisetCodec
from boundcheck.search.codecs.laws import LawsCodec
from boundcheck.search.codecs.losses import LossesCodec
from boundcheck.search.codecs.operators import OperatorCodec
from boundcheck.search.codecs.sizes import SizeCodec
from boundcheck.search.demands import demands_of
from boundcheck.search.formulas import Formulas
from boundcheck.search.solving import solved_bounds

_Codec = TypeVar("_Codec", bound=Codec)


class Space:
    def __init__(
        self,
        problem: Problem,
        pinned: Mapping[str, Sequence[Value]] | None = None,
        most: Mapping[str, int] | None = None,
    ) -> None:
        self.problem, self.formulas = problem, Formulas(problem)
        self.freedom = Freedom(problem, self.formulas.literals, pinned or {}, most or {})
        self.codecs = codecs_of(self.freedom)
        self.sizes: dict[str, SizeCodec] = {codec.of: codec for codec in self._all(SizeCodec)}
        self.losses = next(self._all(LossesCodec), None)
        """None if there are none to search."""
        self.laws = list(self._all(LawsCodec))
        self.counts = next(self._all(MultisetCodec), None)
        movable = {name: codec.is_whole for name, codec in self.codecs.items() if codec.is_movable}
        # Of two unknowns that serve equally, a variable is moved sooner than a step or a size.
        movable = dict(sorted(movable.items(), key=lambda each: self.codecs[each[0]].bounds is None))
        self.solved = solved_bounds(problem, movable, lambda solved: self.codecs[solved.name].accepts(solved))
        self.demands = demands_of(problem, {each.name for each in self.solved if each.side == "exactly"})
        self.tabled = [codec for codec in self._all(OperatorCodec) if codec.takes_a_table(1)]
        """The operators that may be tables."""

    def _all(self, kind: type[_Codec]) -> Iterator[_Codec]:
        return (codec for codec in self.codecs.values() if isinstance(codec, kind))

    def size(self, draft: Draft, of: str) -> int:
        """0 if the problem has no such size, or it is not the draft's to say."""
        return (draft.get(self.sizes[of].name) or 0) if of in self.sizes else 0

    def resized(self, draft: Draft, **sizes: int) -> Draft:
        """Sizes that the problem does not have are left out."""
        return {**draft, **{self.sizes[of].name: size for of, size in sizes.items() if of in self.sizes}}

    def drawn(self, pick: Picker) -> Draft:
        draft: dict[str, Sketch] = {}
        for name, codec in self.codecs.items():
            draft[name] = codec.drawn(pick, draft)
        return draft

    def legal(self, draft: Draft, is_known: bool = False) -> Draft:
        found = dict(draft)
        for name, codec in self.codecs.items():
            found[name] = codec.legal(found, is_known)
        return found

    def walk(self, draft: Draft, take: Take) -> Draft:
        return {name: codec.walk(draft, take) for name, codec in self.codecs.items()}

    def draft_of(self, case: Case) -> Draft:
        """It need only come close: the case itself is judged as it stands."""
        for codec in self.codecs.values():
            case = codec.ordered(case, self.reindexed)
        return {name: codec.sketch(case) for name, codec in self.codecs.items() if name in case}

    def conformed(self, case: Case) -> Case:
        return {name: codec.conformed(case) for name, codec in self.codecs.items()}

    def owns(self, case: Case) -> bool:
        """Whether the case is of this problem, and not of another of the same claim."""
        return all(codec.owns(case) for codec in self.codecs.values())

    def reindexed(self, draft: Draft, size: str, sources: Sources) -> Draft:
        changed = {name: self.codecs[name].reindexed(value, size, sources) for name, value in draft.items()}
        return changed | {size: len(sources)}

    def smaller(self, draft: Draft) -> Iterator[Draft]:
        """Every draft, or exact case, that is one step simpler in structure. The sizes come first."""
        sizes = (
            self.sizes[of] for of in ("dimension", "steps", "losses", "coins", "examples") if of in self.sizes
        )
        for codec in dict.fromkeys((*sizes, *self.codecs.values())):
            yield from codec.smaller(draft, self.reindexed)

    def nearby(self, draft: Draft, rng: np.random.Generator) -> dict[str, Draft]:
        """One random change of each kind, keeping the genes that still apply."""
        options = {"restart": draft}
        for codec in self.codecs.values():
            options |= codec.nearby(draft, self.reindexed, rng)
        if simpler := list(self.smaller(draft)):
            options |= {f"simpler {turn}": simpler[rng.integers(len(simpler))] for turn in (1, 2)}
        return options
