"""The typed expression graph. `Expr` is a closed union, so mypy reports a reader that misses a case.

Runs, draws and projections are explicit: an expression means the same to whoever reads it. Expressions
compare by identity, and the loader makes equal parts one object.
"""

from __future__ import annotations

import builtins
from collections.abc import Callable, Iterator
from dataclasses import dataclass, fields
from enum import Enum, auto
from fractions import Fraction
from functools import cached_property
from typing import Literal, TypeAlias, cast


class Basic(Enum):
    NUMBER = auto()
    TRUTH = auto()
    """A number that is 1 or 0."""
    POINT = auto()
    FUNCTION = auto()
    OPERATOR = auto()
    SET = auto()
    WORD = auto()
    MECHANISM = auto()
    DATASET = auto()
    TABLE = auto()


@dataclass(frozen=True)
class SequenceOf:
    element: ExprType


ExprType: TypeAlias = Basic | SequenceOf
ReductionName: TypeAlias = Literal["sum", "prod", "mean", "min", "max", "all", "any"]
Sampling: TypeAlias = Literal["iid", "shuffle", "cyclic"]


class Op(Enum):
    """The operations that need every argument. A missing argument makes the result missing."""

    # On numbers. Only these can stand in `Coordinatewise`.
    ADD = auto()
    SUBTRACT = auto()
    MULTIPLY = auto()
    DIVIDE = auto()
    POWER = auto()
    SQRT = auto()
    EXP = auto()
    LOG = auto()
    LOG1P = auto()
    ABS = auto()
    SIGN = auto()
    FLOOR = auto()
    PHI = auto()
    PI = auto()
    INFINITY = auto()
    LESS = auto()
    AT_MOST = auto()
    EQUAL = auto()
    NOT = auto()
    COMB = auto()
    FACTORIAL = auto()

    # On vectors. None of these depends on the choice of axes.
    ORIGIN = auto()  # (dimension)
    VECTOR_ADD = auto()
    VECTOR_SUBTRACT = auto()
    SCALE = auto()  # (point, number)
    VECTOR_DIVIDE = auto()  # (point, number)
    DOT = auto()
    NORM = auto()
    SAME_POINT = auto()
    CLIP = auto()  # (point, number)
    PROJECT = auto()  # (point, set)
    CONTAINS = auto()  # (set, point)
    RADIUS = auto()
    MAX_NORM = auto()
    VALUE = auto()  # (function, point)
    GRADIENT = auto()  # (function, point)
    AVERAGE = auto()  # (functions, weights): their mean, with weights that need not add up to 1

    # On functions, operators and sets. A `set?` may be left out, and is then all of R^d.
    MIXTURE_ADD = auto()  # two functions, or two operators
    MIXTURE_SCALE = auto()  # (function or operator, number)
    MIXTURE_SUM = auto()  # (a sequence of either, dimension)
    CONSTANT_FUNCTION = auto()  # (number, dimension)
    RIDGE = auto()  # (c, dimension): c / 2 * norm(x)^2
    LINEAR = auto()  # (a): dot(a, x)
    POSED = auto()  # (function, step?): itself, if it is convex or step * its concavity < 1; else undefined
    INFIMUM = auto()  # (function, dimension, set?): the case is outside the claim unless it is finite
    LOWEST_POINT = auto()  # (function, dimension, set?): any minimiser; outside the claim if there is none
    SUBGRADIENTS = auto()  # (function): as an operator
    OPERATOR_VALUE = auto()  # (operator, point)
    RESOLVENT = auto()  # (operator, point, step): undefined unless step > 0 and it is as POSED demands
    ROOT = auto()  # (operator, dimension, set?): any; outside the claim if there is none
    FIXED_POINT = auto()  # (operator, dimension): likewise
    DIAMETER = auto()
    LMO = auto()  # (set, a): any minimiser of dot(a, x); outside the claim if there is none

    # On coordinates.
    FILL = auto()  # (number, dimension)
    COORDINATES = auto()
    POINT = auto()  # (sequence): the point with these coordinates

    # On sequences.
    RANGE = auto()  # (start, stop, step)
    LENGTH = auto()
    INDEX = auto()
    SLICE = auto()  # (sequence, start, stop)
    LOOKUP = auto()  # (table, counts): one point for each value of a coin

    # On laws.
    DISTRIBUTION = auto()  # (weights): divided by their sum, which must not be shown to differ from 1
    BINOMIAL = auto()  # (tosses, rate): the chances of 0, 1, ... successes
    DIVERGENCE = auto()  # (distribution, distribution): Kullback and Leibler's
    ADMITS = auto()  # (laws, low, high, perhaps a mean)
    INFORMATION = auto()  # (joint law of x, y and z): between x and y, given z
    MEANS = auto()  # (joint law of y and x): the mean of x for each value of y
    MEAN_AT = auto()  # (those means, y)


OBJECT_OPS = frozenset(op for op in Op if Op.MIXTURE_ADD.value <= op.value <= Op.LMO.value)


@dataclass(frozen=True, eq=False)
class _Node:
    type: ExprType

    @cached_property
    def args(self) -> tuple[Expr, ...]:
        """The expressions directly beneath this one."""
        return tuple(_expressions(tuple(getattr(self, each.name) for each in fields(self))))

    @cached_property
    def levels(self) -> frozenset[int]:
        """The enclosing loops, or run, whose variables it reads. The outermost is level 1."""
        match self:
            case Variable() | Turn():
                return frozenset({self.level})
            case Trajectory():
                return frozenset()
            case Loop():
                return frozenset().union(*(arg.levels for arg in self.args)) - {self.level}
        return frozenset().union(*(arg.levels for arg in self.args))

    @cached_property
    def depth(self) -> int:
        return max(self.levels, default=0)

    @cached_property
    def reads(self) -> frozenset[str]:
        """The unknowns that it mentions."""
        own = frozenset({self.name} if isinstance(self, Unknown) else ())
        return own.union(*(arg.reads for arg in self.args))

    @cached_property
    def forms(self) -> frozenset[builtins.type[Expr]]:
        """The classes of this expression and of all beneath it."""
        return frozenset({type(cast("Expr", self))}).union(*(arg.forms for arg in self.args))

    @cached_property
    def random(self) -> bool:
        """Whether it can differ between the outcomes of one case."""
        match self:
            case Independent() | Bernoulli() | Normal() | Uniform() | Choice() | Copies() | Picked():
                return True
            case Drawn() | Hit():
                return self.schedule.sampling != "cyclic" or self.schedule.data.random
            case Expectation() | Worst() | Law() | Joint() | OverPairs() | Differing():
                return False
            case Variable() | Trajectory():
                return self.varies
        return any(arg.random for arg in self.args)

    def parts(self) -> list[Expr]:
        """This expression and all beneath it, each once."""
        found = [cast("Expr", self)]
        seen = set(found)
        for part in found:
            found += [arg for arg in dict.fromkeys(part.args) if arg not in seen]
            seen.update(part.args)
        return found


def _expressions(value: object) -> Iterator[Expr]:
    if isinstance(value, _Node):
        yield cast("Expr", value)
    elif isinstance(value, Recurrence | Schedule):
        yield from _expressions(tuple(getattr(value, each.name) for each in fields(value)))
    elif isinstance(value, tuple):
        for entry in value:
            yield from _expressions(entry)


@dataclass(frozen=True, eq=False)
class Constant(_Node):
    value: Fraction


@dataclass(frozen=True, eq=False)
class Word(_Node):
    text: str


@dataclass(frozen=True, eq=False)
class Unknown(_Node):
    """What the case gives under this name."""

    name: str


@dataclass(frozen=True, eq=False)
class Variable(_Node):
    """The variable of the loop at this level, or at level 1 a name of the enclosing run."""

    level: int
    name: str
    varies: bool = False
    """Whether it is random."""


@dataclass(frozen=True, eq=False)
class Turn(_Node):
    """How many turns the loop at this level has finished, or how many updates the run."""

    level: int


@dataclass(frozen=True, eq=False)
class Apply(_Node):
    op: Op
    operands: tuple[Expr, ...]


@dataclass(frozen=True, eq=False)
class Coordinatewise(_Node):
    """An operation on numbers, applied to each coordinate of points."""

    op: Op
    operands: tuple[Expr, ...]


@dataclass(frozen=True, eq=False)
class If(_Node):
    test: Expr
    if_true: Expr
    if_false: Expr


@dataclass(frozen=True, eq=False)
class Logic(_Node):
    """Read from the left, and only until the answer is known."""

    how: Literal["and", "or"]
    conditions: tuple[Expr, ...]


@dataclass(frozen=True, eq=False)
class Listed(_Node):
    entries: tuple[Expr, ...]


@dataclass(frozen=True, eq=False)
class Loop(_Node):
    """[body for name in over if test]. With `flatten` the body is a sequence, and its entries are joined."""

    level: int
    name: str
    over: Expr
    body: Expr
    test: Expr | None = None
    flatten: bool = False
    one_by_one: bool = False
    """Otherwise equal neighbours in `over` share one turn, and a flattened result is in no fixed order.
    Only a loop that goes one by one has a `Turn`."""


@dataclass(frozen=True, eq=False)
class Reduce(_Node):
    """On points, `sum` and `mean` are vector operations, and the others act on each coordinate."""

    how: ReductionName
    sequence: Expr
    empty: Expr | None = None
    """The value of a sum or a product of no entries."""


@dataclass(frozen=True, eq=False)
class Prox(_Node):
    """The v that minimises function(v) + norm(v - point)^2 / (2 * step), over `within` or all of R^d.

    It is defined if step > 0, and the function is convex or step * concavity < 1.
    """

    function: Expr
    point: Expr
    step: Expr
    within: Expr | None
    concavity: Expr | None
    """The class's rho. None is the largest that the function's own losses show."""


@dataclass(frozen=True, eq=False)
class Argmin(_Node):
    """The minimiser of least norm of a convex function. A case that has none is outside the claim."""

    function: Expr
    dimension: Expr
    within: Expr | None


Assignment: TypeAlias = tuple[str, "Expr"]


@dataclass(frozen=True, eq=False)
class Recurrence:
    """Assignments: `init` once, and `step` at each update. They read their names as variables of level 1.

    Beside its own names, `step` has `t`, and `path`, the values that any `w` had after 0 to t updates.
    """

    init: tuple[Assignment, ...]
    step: tuple[Assignment, ...]
    steps: Expr


@dataclass(frozen=True, eq=False)
class Trajectory(_Node):
    """The values of a name set in `init`, after 0, 1, ... updates."""

    run: Recurrence
    name: str
    varies: bool
    """Whether it is random."""


@dataclass(frozen=True, eq=False)
class Given(_Node):
    """A dataset with `counts` copies of `losses`, in their order.

    With `counts2` it is a pair, whose second dataset has the first copy of one loss replaced.
    """

    losses: Expr
    counts: Expr
    counts2: Expr | None


@dataclass(frozen=True, eq=False)
class Independent(_Node):
    """A random dataset: `size` independent draws from `losses`, with the chances `probs`."""

    losses: Expr
    probs: Expr
    size: Expr


@dataclass(frozen=True, eq=False)
class ThePair(_Node):
    """The pair of ordered datasets of the nearest `OverPairs`."""

    losses: Expr


Data: TypeAlias = Given | Independent | ThePair


@dataclass(frozen=True, eq=False)
class OverPairs(_Node):
    """Over an ordered sample, one of its positions and the loss that replaces it there.

    `worst` takes every such pair, whatever its chance. `mean` draws the sample and the new loss from the
    population, and the position uniformly.
    """

    how: Literal["worst", "mean"]
    population: Independent
    value: Expr


@dataclass(frozen=True, eq=False)
class Counts(_Node):
    data: Data
    second: bool


@dataclass(frozen=True, eq=False)
class Examples(_Node):
    """A dataset as a sequence of losses."""

    data: Data
    second: bool
    in_order: bool
    """Otherwise equal losses stand together, which is the same to a sum and costs far less."""


@dataclass(frozen=True, eq=False)
class Differing(_Node):
    """The loss at the position where a pair differs."""

    data: Data
    second: bool


@dataclass(frozen=True, eq=False)
class Schedule:
    """Which positions of the data each update reads. Both datasets of a pair share them."""

    data: Data
    sampling: Sampling
    batch: int
    steps: Expr


@dataclass(frozen=True, eq=False)
class Drawn(_Node):
    """For each update, the mean of the losses at its positions."""

    schedule: Schedule
    second: bool


@dataclass(frozen=True, eq=False)
class Hit(_Node):
    """Whether any update reads the position where a pair differs."""

    schedule: Schedule


@dataclass(frozen=True, eq=False)
class Bernoulli(_Node):
    """A point of independent coins. Two draws are one if their sites and all their turns are equal."""

    site: int
    turns: tuple[Turn, ...]
    rate: Expr
    dimension: Expr


@dataclass(frozen=True, eq=False)
class Normal(_Node):
    """A standard Gaussian point, shared as a `Bernoulli` is. It can only be sampled."""

    site: int | str
    turns: tuple[Turn, ...]
    dimension: Expr


@dataclass(frozen=True, eq=False)
class Choice(_Node):
    """The index at which a distribution's running sum passes a uniform number.

    That number is shared as a `Bernoulli` is. With one site, turns and `second`, the chances are the same.
    """

    site: int | str
    """A name where the draw may be read at several times."""
    turns: tuple[Turn, ...]
    chances: Expr
    second: bool


@dataclass(frozen=True, eq=False)
class Copies(_Node):
    """`size` independent entries of `values`, by a distribution that is not random."""

    site: str
    turns: tuple[Turn, ...]
    values: Expr
    chances: Expr
    size: Expr
    in_order: bool
    """As for `Examples`."""


@dataclass(frozen=True, eq=False)
class Picked(_Node):
    """The loss at a uniform position, shared as a `Bernoulli` is. As a truth: if a pair differs there."""

    data: Data
    second: bool
    site: int
    turns: tuple[Turn, ...]


@dataclass(frozen=True, eq=False)
class Uniform(_Node):
    """One of 0 to size - 1, the same wherever the label is."""

    label: str
    size: Expr


@dataclass(frozen=True, eq=False)
class Expectation(_Node):
    """Over all the randomness, even inside another. The variables around it stay as they are."""

    value: Expr
    given: Expr | None = None


@dataclass(frozen=True, eq=False)
class Worst(_Node):
    """The largest value that has positive probability."""

    value: Expr
    given: Expr | None = None


@dataclass(frozen=True, eq=False)
class Law(_Node):
    """The distribution of a value with finitely many outcomes, over all the randomness."""

    value: Expr
    given: None = None


@dataclass(frozen=True, eq=False)
class Joint(_Node):
    """The joint law of values with finitely many outcomes, over all the randomness."""

    values: tuple[Expr, ...]


@dataclass(frozen=True, eq=False)
class Release(_Node):
    """A privacy mechanism, by its name in formulas, with its arguments."""

    name: str
    arguments: tuple[Assignment, ...]


@dataclass(frozen=True, eq=False)
class Measure(_Node):
    """A privacy measure of a mechanism, such as `dp_epsilon` at a delta."""

    name: str
    mechanism: Expr
    argument: Expr | None


@dataclass(frozen=True, eq=False)
class External(_Node):
    """A user's Python function. The last arguments go by these keywords."""

    name: str
    function: Callable[..., float]
    keywords: tuple[str, ...]
    operands: tuple[Expr, ...]


Expr: TypeAlias = (
    Constant | Word | Unknown | Variable | Turn
    | Apply | Coordinatewise | If | Logic | Listed | Loop | Reduce | Prox | Argmin
    | Trajectory | Given | Independent | ThePair | OverPairs | Counts | Examples | Differing | Drawn | Hit
    | Bernoulli | Normal | Uniform | Choice | Copies | Picked | Expectation | Worst | Law | Joint
    | Release | Measure | External
)  # fmt: skip
