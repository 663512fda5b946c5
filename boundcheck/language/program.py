"""A claim under one of its algorithms, checked and ready to be written out as a problem."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from boundcheck.language.nodes import Node


@dataclass(frozen=True)
class CheckedRun:
    """An iterative algorithm, as one of the runs sees it."""

    start: Node
    init: tuple[tuple[str, Node], ...]
    step: tuple[tuple[str, Node], ...]
    output: Node | None
    """None is the last iterate."""
    state: Mapping[str, Node]
    """The variables that last from step to step, `w` among them."""
    reads: frozenset[str]

    @property
    def draws_examples(self) -> bool:
        return "drawn" in self.reads


@dataclass(frozen=True)
class Condition:
    text: str
    node: Node


@dataclass(frozen=True)
class CheckedClaim:
    algorithm: str | None
    relation: str
    """`<=`, `<` or `==`, with `lhs` the side claimed to be smaller."""
    lhs: Node
    rhs: Node
    conditions: tuple[Condition, ...]
    """The assumptions in order, with the language's own conditions among them."""
    step_size: Node | None = None
    runs: Mapping[tuple[bool, bool], CheckedRun] = field(default_factory=dict)
    """By whether the run is one of a pair, and whether it is the second."""
    lets: Mapping[str, Node] = field(default_factory=dict)
    """Those that are one number or point for the whole case, to show beside it."""
    invariants: tuple[Node, ...] = ()
    points: tuple[Node, ...] = ()
    """These two are hints for a proof."""
    ends: Mapping[str, tuple[Node, Node]] = field(default_factory=dict)
    """Of the ranges that have a formula for one."""
    random: Mapping[str, Node] = field(default_factory=dict)
    """The names under [random] that are made of numbers, and then the random lets, to show beside a case."""

    @cached_property
    def parts(self) -> list[Node]:
        return list(dict.fromkeys(part for root in self._roots for part in root.parts()))

    @property
    def _roots(self) -> tuple[Node, ...]:
        return self.lhs, self.rhs, *(condition.node for condition in self.conditions)

    @property
    def height(self) -> int:
        """How deep evaluation can go: a formula reads the output, that the run, and that the step size."""
        runs = self.runs.values()
        layers = (
            self._roots,
            [run.output for run in runs],
            [run.start for run in runs] + [node for run in runs for _, node in (*run.init, *run.step)],
            [self.step_size],
        )
        return sum(max((node.height for node in layer if node), default=0) for layer in layers)

    @property
    def draws_examples(self) -> bool:
        return any(run.draws_examples for run in self.runs.values())
