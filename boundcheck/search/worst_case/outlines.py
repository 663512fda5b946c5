"""What a program takes as given: the sizes, the steps and constants, the counts and the knobs."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import cast

from boundcheck.kernel import sorts
from boundcheck.kernel.classes import CLASSES, FunctionClass
from boundcheck.kernel.expressions import Op
from boundcheck.kernel.judge import Oracles
from boundcheck.kernel.sorts import Case, Value
from boundcheck.kernel.terms import Region
from boundcheck.search.codecs.base import near
from boundcheck.search.codecs.losses import LossesCodec
from boundcheck.search.formulas import operands, reads_the_order
from boundcheck.search.landing import landed
from boundcheck.search.space import Space
from boundcheck.search.worst_case.symbols import KnobKind

_WIDE_RADIUS, _MOST_KINDS, _MOST_SAMPLED = Fraction(64), 4, 8


@dataclass(frozen=True)
class Outline:
    space: Space
    steps: int
    examples: int
    kinds: int
    """How many different losses the dataset holds, or its two versions share."""
    scalars: tuple[tuple[str, tuple[Fraction, ...]], ...]
    """A sequence goes on as it ends. A ball has its radius, and a law its weights."""
    knobs: tuple[Fraction, ...] = ()
    branch: int = 0
    differs_last: bool = False
    """Whether a pair of datasets differs in its last position, or else in its first."""

    def with_scalar(self, name: str, values: Sequence[Fraction]) -> "Outline":
        return replace(self, scalars=tuple({**dict(self.scalars), name: tuple(values)}.items()))

    def resized(self, steps: int, examples: int) -> "Outline":
        return replace(
            self,
            steps=_within(self.space, "steps", steps),
            examples=_within(self.space, "examples", examples),
        )


def _within(space: Space, of: str, size: int) -> int:
    if of == "examples" and not space.counts:
        # Every dataset that a population can give is read.
        size = min(size, _MOST_SAMPLED)
    return min(max(size, space.sizes[of].low), space.sizes[of].high) if of in space.sizes else 0


def _constants(space: Space) -> dict[str, tuple[FunctionClass, Fraction | None, Fraction | None]]:
    codecs = (getattr(codec, "entry", codec) for codec in space.codecs.values())
    return {
        name: own
        for codec in codecs
        if isinstance(codec, LossesCodec)
        for name, own in codec.constants.items()
    }


def _of_operators(space: Space) -> list[str]:
    entries = map(sorts.entry_of, space.problem.unknowns.values())
    return [
        name for sort in entries if isinstance(sort, sorts.Operator) for name in sort.classes.values() if name
    ]


def _ends(space: Space, name: str, sort: sorts.Scalar) -> tuple[Fraction | None, Fraction | None]:
    if name in (constants := _constants(space)):
        return constants[name][1:]
    return (sort.range.low, sort.range.high) if sort.range else (None, None)


def _scalar_sort(sort: sorts.Sort) -> sorts.Scalar | None:
    entry = sort.entry if isinstance(sort, sorts.Several) else sort
    if isinstance(entry, sorts.Ball | sorts.Probabilities):
        return sorts.Scalar(positive=True)
    return entry if isinstance(entry, sorts.Scalar) else None


def _clamped(space: Space, name: str, number: Fraction) -> Fraction:
    sort = cast(sorts.Scalar, _scalar_sort(space.problem.unknowns[name]))
    low, high = _ends(space, name, sort)
    number = Fraction(round(number)) if sort.range and sort.range.integer else number
    number = number if low is None else max(number, low)
    return number if high is None else min(number, high)


def plainest(space: Space) -> Outline:
    """The least sizes, and numbers that are 1 where they can be."""
    problem, values = space.problem, {}
    is_measured = any(operands(part, Op.RADIUS, Op.MAX_NORM) for part in problem.parts)
    for name, sort in problem.unknowns.items():
        if isinstance(sort, sorts.Ball) and not is_measured:
            values[name] = _WIDE_RADIUS
        elif _scalar_sort(sort):
            values[name] = Fraction(1)
    constants = _constants(space)
    highest = [_clamped(space, name, values[name]) for name in constants if constants[name][0].has_ceiling]
    for name in constants:
        # A class whose curvature is pinned between equal bounds has no room for a margin.
        if highest and constants[name][0] is CLASSES["strongly_convex"]:
            values[name] = highest[0] / 4
    scalars = tuple((name, (_clamped(space, name, value),)) for name, value in values.items())
    outline = Outline(space, 0, 0, 1, scalars).resized(1, 2)
    return outline if space.counts and space.counts.neighbour else replace(outline, kinds=2)


def beginnings(space: Space) -> list[Outline]:
    """One for each end at which a pair may differ, since no slope leads from one to the other."""
    has_two = space.counts and space.counts.neighbour and reads_the_order(space.problem)
    return [replace(plainest(space), differs_last=each) for each in (False, True)[: 2 if has_two else 1]]


def like(outline: Outline, case: Case) -> Outline:
    """With the numbers of any case."""
    space = outline.space
    outline = outline.resized(space.size(case, "steps"), space.size(case, "examples"))
    for name, _ in outline.scalars:
        value = case[name]
        entries = (
            (value.radius,) if isinstance(value, Region) else value if isinstance(value, tuple) else (value,)
        )
        short = (Fraction(f"{float(near(each)):.3g}") for each in entries)
        outline = outline.with_scalar(name, [_clamped(space, name, each) for each in short])
    return outline


def spare_of(space: Space) -> str | None:
    """The losses, if formulas can read one that is in no dataset."""
    if not (space.counts and space.losses):
        return None
    parts = space.problem.parts
    is_read = (getattr(arg, "name", None) == space.losses.name for part in parts for arg in _looped(part))
    return space.losses.name if any(is_read) else None


def _looped(part: object) -> list[object]:
    return [over] if (over := getattr(part, "over", None)) else []


def _counts(outline: Outline) -> Mapping[str, Value]:
    space = outline.space
    if "losses" not in space.sizes:
        return {}
    size = space.sizes["losses"]
    if not space.counts:
        return {size.name: max(size.low, min(outline.kinds, size.limit))}
    is_pair, has_spare = bool(space.counts.neighbour), bool(spare_of(space))
    shared = outline.examples - is_pair
    kinds = max(min(outline.kinds, shared, size.limit - 2 * is_pair - has_spare), 0)
    counts = [(shared + kind) // kinds for kind in range(kinds)]
    own = 0 if kinds else shared
    counts += [0] * max(has_spare * (size.limit > 2 * is_pair + kinds), size.low - 2 * is_pair - kinds)
    if not space.counts.neighbour:
        return {size.name: len(counts), space.counts.name: tuple(counts) if kinds else (own, *counts[1:])}
    order = -1 if outline.differs_last else 1
    return {
        size.name: len(counts) + 2,
        space.counts.name: (own + 1, 0, *counts)[::order],
        space.counts.neighbour: (own, 1, *counts)[::order],
    }


def numbers_of(outline: Outline, oracles: Oracles) -> Case:
    """A case without its points and losses, moved onto the assumptions that read neither."""
    space, unknowns, scalars = outline.space, outline.space.problem.unknowns, dict(outline.scalars)
    sizes = {"dimension": 1, "steps": outline.steps, "examples": outline.examples}
    case = {codec.name: max(sizes.get(of, 1), codec.low) for of, codec in space.sizes.items()} | {
        **_counts(outline)
    }
    for name, sort in unknowns.items():
        values = scalars.get(name, ())
        if isinstance(sort, sorts.Label):
            case[name] = sort.word
        elif isinstance(sort, sorts.Ball):
            case[name] = Region((Fraction(0),) * space.size(case, "dimension"), values[0])
        elif isinstance(sort, sorts.Several | sorts.Probabilities) and values:
            length = cast(int, case[sort.length]) if isinstance(sort.length, str) else sort.length
            values = (*values, *values[-1:] * length)[:length]
            total = sum(values) if isinstance(sort, sorts.Probabilities) else 1
            case[name] = tuple(each / (total or 1) for each in values)
        elif values:
            case[name] = values[0]
    bounds = (each for each in space.solved if each.name in scalars and each.bound.reads <= case.keys())
    return landed(space, case, oracles, bounds=bounds)


def settled(outline: Outline, numbers: Case) -> Outline:
    """With its numbers where the assumptions moved them."""
    for name, _ in outline.scalars:
        if not isinstance(value := numbers[name], Region):
            outline = outline.with_scalar(name, [*map(near, value if isinstance(value, tuple) else (value,))])
    return outline


def neighbours(outline: Outline, knobs: Sequence[KnobKind], factor: Fraction) -> Iterator[Outline]:
    """One number, or one sequence, larger or smaller by the factor. Whole sequences come first."""
    space, factors = outline.space, (factor, 1 / factor)

    def scaled(values: Sequence[Fraction], places: Sequence[int], by: Fraction) -> list[Fraction]:
        moved = (Fraction(f"{float(each * by):.4g}") if each else by - 1 for each in values)
        return [new if i in places else old for i, (old, new) in enumerate(zip(values, moved, strict=True))]

    def with_scalars(name: str, values: Sequence[Fraction], places: Sequence[int]) -> Iterator[Outline]:
        for by in factors:
            yield outline.with_scalar(
                name, [_clamped(space, name, each) for each in scaled(values, places, by)]
            )

    settings = (*outline.knobs, *(Fraction(1),) * len(knobs))[: len(knobs)]

    def with_knobs(places: Sequence[int]) -> Iterator[Outline]:
        for by in factors if places else ():
            pairs = zip(scaled(settings, places, by), knobs, strict=True)
            yield replace(
                outline,
                knobs=tuple(min(each, Fraction(1)) if kind == "share" else each for each, kind in pairs),
            )

    yield from with_knobs([place for place, kind in enumerate(knobs) if kind == "factor"])
    matter = {*space.problem.reads, *_constants(space), *_of_operators(space)}
    by_length = sorted(
        (each for each in outline.scalars if each[0] in matter), key=lambda each: -len(each[1])
    )
    for name, values in by_length:
        yield from with_scalars(name, values, range(len(values)))
    yield from with_knobs([place for place, kind in enumerate(knobs) if kind == "share"])
    for name, values in by_length:
        for place in reversed(range(len(values) * (len(values) > 1))):
            yield from with_scalars(name, values, [place])
    for place, kind in enumerate(knobs):
        if kind == "truth":
            yield replace(outline, knobs=(*settings[:place], 1 - settings[place], *settings[place + 1 :]))
        else:
            yield from with_knobs([place])


def uneven(outline: Outline) -> Iterator[Outline]:
    """Each sequence rising, and falling. Equal entries hide a bound that reads the wrong one."""
    space = outline.space
    for name, (first, *_) in outline.scalars:
        if isinstance(space.problem.unknowns[name], sorts.Several):
            lower = _clamped(space, name, first / 4)
            yield from (outline.with_scalar(name, each) for each in ((lower, first), (first, lower)))


def larger(outline: Outline) -> Iterator[Outline]:
    yield outline.resized(outline.steps + 1, outline.examples)
    yield outline.resized(2 * outline.steps, outline.examples)
    yield outline.resized(outline.steps, 4 * outline.examples)
    yield outline.resized(outline.steps, outline.examples // 2)
    if "losses" in outline.space.sizes and outline.kinds < _MOST_KINDS:
        yield replace(outline, kinds=outline.kinds + 1)
