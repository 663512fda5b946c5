"""The standard hard instances of the field, at any size. Hypothesis draws what each leaves open.

Each gives a draft whose equal numbers are then tied, so that a climb keeps its symmetry.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from boundcheck.kernel.expressions import Argmin, Basic, Drawn, Expectation, Independent, Op, Prox
from boundcheck.kernel.kinds import MAX_AFFINE, SPLINE
from boundcheck.kernel.sorts import Function, Several
from boundcheck.kernel.terms import Term
from boundcheck.search.codecs.base import Draft, Picker
from boundcheck.search.codecs.data import OutputsCodec
from boundcheck.search.codecs.kinds import blank_term
from boundcheck.search.codecs.numbers import PointCodec
from boundcheck.search.codecs.sequences import SeveralCodec
from boundcheck.search.formulas import operands
from boundcheck.search.space import Space

Recipe = tuple[Any, ...]


@dataclass(frozen=True)
class Construction:
    name: str
    why: str
    of: str
    """The size along which it grows."""
    sizes: range
    """Below these, the other moves come upon it by themselves."""
    suits: Callable[[Space], bool]
    drawn: Callable[[Picker, Space], Recipe]
    built: Callable[[Space, Recipe, int], Draft]
    share: Callable[[Space], float] = lambda space: 0
    """Of the effort, where it deserves more than any line gets."""
    holds_losses: bool = False
    """Whether a climb must leave the losses as they are, or it would slide to a case that ties."""
    is_stretched: bool = True
    """Whether the best case of one rung can be stretched to the next. Otherwise its recipe is built anew."""
    variants: Callable[[Space, Recipe], Sequence[Recipe]] = lambda space, recipe: [recipe]
    """What to build anew from the best recipe of the rung below."""


def term(kind: str, a: Any, b: float = 0.0) -> Term:
    return replace(blank_term(kind), a=(tuple(map(float, a)),), b=(b,))  # type: ignore[arg-type]


def _axis(index: int, dimension: int, length: float = 1.0) -> tuple[float, ...]:
    return tuple(length * (each == index) for each in range(dimension))


def kinds_of(space: Space) -> tuple[str, ...]:
    return space.losses.kinds if space.losses else ()


def words_of(space: Space) -> set[str]:
    sort = space.problem.unknowns[space.losses.name] if space.losses else None
    entry = sort.entry if isinstance(sort, Several) else sort
    return set(entry.classes) if isinstance(entry, Function) else set()


def _simple_kinds(space: Space) -> list[str]:
    """Those with exact values first."""
    kinds = (kind for kind in kinds_of(space) if kind not in (SPLINE, MAX_AFFINE))
    return sorted(kinds, key=lambda kind: kind in ("logistic", "sigmoid", "exp"))


def _can_be_wide(space: Space) -> bool:
    """Off a line, each prox is solved by iteration, which is too dear in many dimensions."""
    return not space.problem.forms & {Prox, Argmin} and space.sizes["dimension"].limit > 4


def _has_a_tail(space: Space) -> bool:
    """Whether the claim speaks of a probability or an exponential moment of a random sample."""
    means = (part.value for part in space.problem.parts if isinstance(part, Expectation))
    is_tail = any(
        value.type is Basic.TRUTH or any(operands(part, Op.EXP) for part in value.parts()) for value in means
    )
    return is_tail and Independent in space.problem.forms


def _minimises_a_sample(space: Space) -> bool:
    return {Independent, Argmin} <= space.problem.forms and "steps" not in space.sizes


def _is_long_and_cyclic(space: Space) -> bool:
    """Such a run has one outcome, so a swarm is cheap for what it tries."""
    is_cyclic = any(isinstance(part, Drawn) and not part.random for part in space.problem.parts)
    return is_cyclic and space.sizes["steps"].high > 64


def _has_a_table(space: Space) -> bool:
    return any(isinstance(codec, OutputsCodec) for codec in space.codecs.values())


def _lists_of_points(space: Space) -> list[str]:
    codecs = space.codecs.values()
    return [
        each.name for each in codecs if isinstance(each, SeveralCodec) and isinstance(each.entry, PointCodec)
    ]


def _can_overfit(space: Space) -> bool:
    has_learner = _has_a_table(space) or "steps" in space.sizes or bool(_lists_of_points(space))
    return (
        has_learner
        and Independent in space.problem.forms
        and bool(_simple_kinds(space))
        and _can_be_wide(space)
    )


def _can_turn_gradients(space: Space) -> bool:
    problem = space.problem
    reads_gradients = Prox in problem.forms or any(operands(part, Op.GRADIENT) for part in problem.parts)
    is_learning = _has_a_table(space) and Independent in problem.forms and space.sizes["dimension"].limit > 8
    return reads_gradients and is_learning and "huber" in kinds_of(space)


def with_losses(space: Space, losses: Sequence[tuple[Term, ...]], counts: tuple[float | None, ...]) -> Draft:
    """A claim of one loss takes the last. In a pair, the first two losses are those that differ."""
    assert space.losses is not None
    draft: Draft = {space.losses.name: space.losses.holding(losses)}
    if space.counts:
        draft = {**draft, space.counts.name: counts}
    return space.resized(draft, losses=len(losses), dimension=losses[0][0].dimension)


def is_paired(space: Space) -> bool:
    return bool(space.counts and space.counts.neighbour)


def _linear(space: Space, recipe: Recipe, steps: int) -> Draft:
    rare, period = recipe
    losses = [(term("linear", [slope]),) for slope in (1, -1 / rare)]
    counts = (period - 1, None) if is_paired(space) else (1, period - 1)
    return space.resized(with_losses(space, losses, counts), steps=steps, examples=period)


def _bowls(space: Space) -> list[str]:
    return [kind for kind in ("square", "huber", "absolute", "mcp") if kind in kinds_of(space)]


def _opposed(space: Space, recipe: Recipe, steps: int) -> Draft:
    kind, examples = recipe
    losses = [(term(kind, [1], center),) for center in (1.0, -1.0)]
    counts = (examples - 1 or None, None) if is_paired(space) else (1, 1)
    return space.resized(with_losses(space, losses, counts), steps=steps, examples=examples)


def _pairs_of_losses(space: Space) -> list[Recipe]:
    """Two that differ as much as they can at the origin: in value if the class bounds that, or in slope."""
    kinds = sorted(_simple_kinds(space), key=lambda kind: kind != "linear" and _minimises_a_sample(space))
    apart = [("cap", (1, 0.0), (1, 16.0))] * ("cap" in kinds and "bounded" in words_of(space))
    shapes = (((1, 0.0), (-1, 0.0)), ((1, -16.0), (1, 16.0)), ((1, 0.0), (1, -1.0)))
    return apart or [(kind, *shape) for kind in kinds[:3] for shape in shapes]


def _two_points(space: Space, recipe: Recipe, examples: int) -> Draft:
    kind, *shapes = recipe
    losses = [(term(kind, [slope], center),) for slope, center in shapes]
    return space.resized(with_losses(space, losses, ()), examples=examples)


def _with_learner(space: Space, draft: Draft, outputs: Sequence[Sequence[float]]) -> Draft:
    """Given a sample of only loss i, it returns `outputs[i]`. Given any other, it mixes them by share."""
    first, *others = outputs
    pulls = {(k,): ([x - y for x, y in zip(far, first, strict=True)],) for k, far in enumerate(others)}
    tables = (codec.name for codec in space.codecs.values() if isinstance(codec, OutputsCodec))
    return {**draft, **{name: {None: (tuple(first),), **pulls} for name in tables}}


def _exchangeable(space: Space, recipe: Recipe, count: int) -> Draft:
    (kind, center), examples = recipe
    losses = [(term(kind, _axis(index, count), center),) for index in range(count)]
    draft = space.resized(with_losses(space, losses, (1,) * count), examples=examples)
    far = tuple(_axis(index, count, 8.0) for index in range(count))
    return _with_learner(space, {**draft, **dict.fromkeys(_lists_of_points(space), far)}, far)


def _nearly_parallel(space: Space, recipe: Recipe, count: int) -> Draft:
    """All slope along the first axis. A far move along its own axis puts each on either side of its bend."""
    (examples,), axes = recipe, [_axis(index, count) for index in range(count)]
    losses = [(term("huber", (1, *(each / 16 for each in axis))),) for axis in axes]
    draft = space.resized(with_losses(space, losses, (1,) * count), examples=examples)
    outputs = [(0.0, *(256 - 512 * examples * each for each in axis)) for axis in axes]
    return _with_learner(space, draft, outputs)


def _rare_coin(space: Space, recipe: Recipe, coins: int) -> Draft:
    """On one value of its coin the learner strays, and depends more on its sample."""
    (examples,) = recipe
    table = {None: ((1.0,), *((0.0,),) * (coins - 1)), (0,): ((4.0,), *((0.0,),) * (coins - 1))}
    tables = {codec.name: table for codec in space.codecs.values() if isinstance(codec, OutputsCodec)}
    return space.resized(tables, coins=coins, losses=2, examples=examples)


def _orthogonal_planes(space: Space, recipe: Recipe, steps: int) -> Draft:
    (position,), count = recipe, min(steps + 1, space.sizes["dimension"].limit)
    # Of two runs, one rests on a flat plane while the other is sent along axis after axis.
    axes: Any = tuple(_axis(index, count) for index in range(-is_paired(space), count))
    losses = [(replace(blank_term(MAX_AFFINE, len(axes)), a=axes, b=(0.0,) * len(axes)),)]  # type: ignore[arg-type]
    if is_paired(space):
        losses = [*((term(_simple_kinds(space)[0], [side / count] * count),) for side in (1, -1)), *losses]
    points = {
        name: (position / math.sqrt(count),) * count
        for name, codec in space.codecs.items()
        if isinstance(codec, PointCodec)
    }
    counts = (None, None, 9999) if is_paired(space) else (1,)
    return space.resized({**with_losses(space, losses, counts), **points}, steps=steps)


CONSTRUCTIONS = (
    Construction(
        "linear losses",
        "A rare large gradient among small opposite ones misleads an adaptive step, and a random walk "
        "has few distinct states, so its long runs are exact.",
        "steps",
        range(16, 10**5),
        lambda space: "linear" in kinds_of(space) and "losses" in space.sizes,
        lambda pick, space: (pick((1, 8, 3, 32)), pick((2, 3, 4, 8, 100))),
        _linear,
        lambda space: 5.0 * _is_long_and_cyclic(space),
    ),
    Construction(
        "opposed losses",
        "From the minimum of their mean, two losses that pull apart make a run worse than its start.",
        "steps",
        range(4, 10**5),
        lambda space: bool(_bowls(space)) and "losses" in space.sizes,
        lambda pick, space: (pick(_bowls(space)[:2]), pick((1, 2))),
        _opposed,
        holds_losses=True,
    ),
    Construction(
        "two points",
        "A wrong exponent of a tail, or a wrong rate, shows only once n has outgrown the factor in front.",
        "examples",
        range(64, 10**4),
        lambda space: (_has_a_tail(space) or _minimises_a_sample(space)) and bool(_simple_kinds(space)),
        lambda pick, space: pick(_pairs_of_losses(space)),
        _two_points,
        lambda space: 0.5,
    ),
    Construction(
        "exchangeable losses",
        "A learner can overfit only where most losses are missing from its sample.",
        "losses",
        range(8, 33),
        _can_overfit,
        lambda pick, space: (
            (pick(_simple_kinds(space)), pick((0.0, 1.0))),
            pick((8, 8, 1, 2) if _has_a_table(space) else (2, 1)),
        ),
        _exchangeable,
        lambda space: 0.6 * bool(_has_a_table(space) or _lists_of_points(space)),
        is_stretched=False,
        variants=lambda space, recipe: [recipe, (recipe[0], 8 if _has_a_table(space) else 1)],
    ),
    Construction(
        "nearly parallel losses",
        "A learner that has seen an example can turn that example's whole gradient around.",
        "losses",
        range(8, 17),
        _can_turn_gradients,
        lambda pick, space: (pick((2, 3)),),
        _nearly_parallel,
        lambda space: 0.6,
        is_stretched=False,
    ),
    Construction(
        "rare coin",
        "A bound on an algorithm's mean says little of what it does on a rare draw of its own.",
        "coins",
        range(16, 257),
        _has_a_table,
        lambda pick, space: (pick((1, 2)),),
        _rare_coin,
        is_stretched=False,
    ),
    Construction(
        "orthogonal planes",
        "A subgradient method does worst where each step meets a new axis.",
        "steps",
        range(4, 65),
        lambda space: MAX_AFFINE in kinds_of(space) and _can_be_wide(space),
        lambda pick, space: (pick((-1.0, 0.0)),),
        _orthogonal_planes,
        is_stretched=False,
    ),
)
