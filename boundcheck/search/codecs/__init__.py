"""One codec for each sort. A new sort needs its codec, and its line in `_codec`."""

from collections.abc import Iterator, Mapping
from typing import assert_never, cast

from boundcheck.kernel import sorts
from boundcheck.kernel.terms import Terms
from boundcheck.search.codecs.base import Codec, Freedom
from boundcheck.search.codecs.constants import ConstantCodec
from boundcheck.search.codecs.data import (
    LawCodec,
    MultisetCodec,
    NeighbourCodec,
    OutputsCodec,
    PlacedNeighbourCodec,
    TotalCodec,
)
from boundcheck.search.codecs.laws import LawsCodec
from boundcheck.search.codecs.losses import LossesCodec
from boundcheck.search.codecs.numbers import BallCodec, ParameterCodec, PointCodec, ScalarCodec
from boundcheck.search.codecs.operators import OperatorCodec
from boundcheck.search.codecs.pinned import PinnedLossesCodec
from boundcheck.search.codecs.sequences import (
    FixedTotalCodec,
    FormulaLengthCodec,
    LengthCodec,
    SeveralCodec,
    Structure,
)
from boundcheck.search.codecs.sets import SetCodec
from boundcheck.search.codecs.sizes import LabelCodec, SizeCodec
from boundcheck.search.formulas import reads_the_order


def codecs_of(freedom: Freedom) -> dict[str, Codec]:
    found: dict[str, Codec] = {}
    structure = Structure(freedom.problem)
    for name, sort in freedom.problem.unknowns.items():
        found[name] = _of_a_length(name, sort, freedom, structure) or _codec(name, sort, freedom, found)
    return found


def _of_a_length(name: str, sort: sorts.Sort, freedom: Freedom, structure: Structure) -> Codec | None:
    if name in structure.formulas:
        return FormulaLengthCodec(name, structure.formulas[name])
    is_own = isinstance(sort, sorts.Size) and sort.of not in ("entries", "examples")
    if name in structure.names and isinstance(sort, sorts.Size | sorts.Scalar) and not is_own:
        return LengthCodec(name, sort, freedom, has_genes=name in structure.lengths)
    return None


def _functions(unknowns: Mapping[str, sorts.Sort]) -> Iterator[tuple[str, sorts.Function]]:
    for name, sort in unknowns.items():
        if isinstance(entry := sorts.entry_of(sort), sorts.Function):
            yield name, entry


def _parameters(unknowns: Mapping[str, sorts.Sort]) -> Iterator[str | None]:
    """The numbers from which a function or an operator is built."""
    for entry in map(sorts.entry_of, unknowns.values()):
        if isinstance(entry, sorts.Operator):
            yield from entry.classes.values()
        elif isinstance(entry, sorts.Function):
            yield from (name for words in (entry, entry.risk) if words for name in words.parameters.values())


def _constants(sort: sorts.Function) -> list[str | None]:
    return [name for words in (sort, sort.risk) if words for name in words.classes.values()]


def _codec(name: str, sort: sorts.Sort, freedom: Freedom, earlier: Mapping[str, Codec]) -> Codec:
    unknowns, pinned = freedom.problem.unknowns, freedom.pinned.get(name, ())
    multisets = {other: each for other, each in unknowns.items() if isinstance(each, sorts.Multiset)}
    match sort:
        case sorts.Size() if counted := [other for other, each in multisets.items() if each.total == name]:
            return TotalCodec(name, sort, freedom, counted)
        case sorts.Size():
            has_pair = any(each.neighbour_of and each.length == name for each in multisets.values())
            return SizeCodec(name, sort, freedom, least=1 + has_pair)
        case sorts.Scalar() if name in _parameters(unknowns):
            return ParameterCodec(name, sort, freedom)
        case sorts.Scalar():
            owners = [other for other, each in _functions(unknowns) if name in _constants(each)]
            return (
                ConstantCodec(name, owners[0] in freedom.pinned)
                if owners
                else ScalarCodec(name, sort, freedom)
            )
        case sorts.Function() if pinned:
            return PinnedLossesCodec(name, sort, cast(list[Terms], pinned), picks_one=True)
        case sorts.Function():
            return LossesCodec(name, sort, freedom, None)
        case sorts.Several(entry=sorts.Function() as entry) if pinned:
            return PinnedLossesCodec(name, entry, cast(list[Terms], pinned[0]), picks_one=False)
        case sorts.Several(entry=sorts.Function() as entry):
            return LossesCodec(
                name, entry, freedom, earlier[sort.length] if isinstance(sort.length, str) else sort.length
            )
        case sorts.Several(entry=sorts.Scalar() as number):
            return ScalarCodec(name, number, freedom, sort.length)
        case sorts.Several():
            return SeveralCodec(name, _codec(name, sort.entry, freedom, earlier), sort.length)
        case sorts.Point():
            hosts = (each for each in earlier.values() if isinstance(each, SetCodec))
            return PointCodec(name, sort, [each.name for each in hosts if name in each.guests])
        case sorts.ClosedSet():
            return SetCodec(name, sort, freedom)
        case sorts.Operator():
            return OperatorCodec(name, sort, freedom.problem)
        case sorts.Ball():
            return BallCodec(name, sort)
        case sorts.Probabilities() | sorts.Distribution():
            return LawCodec(name, sort, pinned)
        case sorts.Multiset() if sort.neighbour_of:
            given = (each.favourites for each in earlier.values() if isinstance(each, PinnedLossesCodec))
            favourites = next(given, [])
            is_placed = not (favourites or freedom.pinned.get(sort.neighbour_of)) and reads_the_order(
                freedom.problem
            )
            return (PlacedNeighbourCodec if is_placed else NeighbourCodec)(name, sort, favourites)
        case sorts.Multiset():
            neighbour = next((other for other, each in multisets.items() if each.neighbour_of == name), None)
            total = cast(SizeCodec, earlier[sort.total])
            counts = MultisetCodec if isinstance(total, TotalCodec) else FixedTotalCodec
            return counts(name, sort, total, neighbour, pinned)
        case sorts.Laws():
            return LawsCodec(name, sort, freedom)
        case sorts.Outputs():
            return OutputsCodec(name, sort)
        case sorts.Label():
            return LabelCodec(name, sort)
    assert_never(sort)
