"""The outcomes of a case, as a tree with one draw at each node. A draw is made when it is first read.

A formula is evaluated on one path of the tree at a time. `deepest` records the last draw that it has read,
so a value stands for the whole subtree beneath that draw, and for nothing else.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import TypeAlias, TypeVar, cast

from boundcheck.kernel import limits
from boundcheck.kernel.reals import ONE, Real, settle
from boundcheck.kernel.urns import Urn
from boundcheck.kernel.values import Exact

Urns: TypeAlias = Mapping[Hashable, Urn]
Found = TypeVar("Found")
Options: TypeAlias = Callable[[Urns], Iterable[tuple[Found, Real, Urns]]]
"""From what is known of the datasets to each result of a draw, its chance, and what is known after it."""


@dataclass(eq=False, slots=True)
class Branch:
    depth: int
    weight: Real
    urns: Urns
    draw: Hashable = None
    result: object = None
    next_sibling: Branch | None = None
    first_child: Branch | None = None
    states: dict[Hashable, Mapping[str, Exact]] = field(default_factory=dict)
    """The states of runs that depend on this draw and on no later one."""


class Outcomes:
    def __init__(self) -> None:
        self.path = [Branch(0, ONE, {})]
        self.deepest = 0
        self.leaves = 1
        self._made: dict[Hashable, Branch] = {}

    def reaches(self, branch: Branch) -> bool:
        """Whether what was computed at the branch is true of this outcome. If so, that counts as read."""
        if branch.depth >= len(self.path) or self.path[branch.depth] is not branch:
            return False
        self.deepest = max(self.deepest, branch.depth)
        return True

    def traced(self, compute: Callable[[], Found]) -> tuple[Found, Branch]:
        """A value, and the last draw that it read."""
        before, self.deepest = self.deepest, 0
        value = compute()
        branch, self.deepest = self.path[self.deepest], max(before, self.deepest)
        return value, branch

    def draw(self, key: Hashable, options: Options[Found]) -> Found:
        """The same key gives the same result on one outcome."""
        if key not in self._made:
            self._descend()
        if key not in self._made:
            leaf = self.path[-1]
            for result, chance, urns in reversed(list(options(leaf.urns))):
                self.leaves += leaf.first_child is not None
                weight = settle(leaf.weight * chance)
                leaf.first_child = Branch(leaf.depth + 1, weight, urns, key, result, leaf.first_child)
            limits.require_few_outcomes(self.leaves)
            self._descend()
        branch = self._made[key]
        self.deepest = max(self.deepest, branch.depth)
        return cast(Found, branch.result)

    def result_of(self, key: Hashable) -> object:
        """For the options of a later draw. None if this one was not made before it."""
        return self._made[key].result if key in self._made else None

    def each(self, compute: Callable[[], Found], start: Branch | None = None) -> list[tuple[Found, Branch]]:
        """The value on every outcome, with the branch that it stands for.

        `start` is a branch of depth 1 from outside the tree, for a set of outcomes that were merged.
        """
        around, leaves = (self.path, self._made, self.deepest), self.leaves
        self.path, self._made = [self.path[0], start] if start else self.path[:1], {}
        found = list(self._visit(compute, len(self.path) - 1))
        self.path, self._made, self.deepest = around
        self.leaves = leaves if start else self.leaves
        return found

    def _visit(self, compute: Callable[[], Found], top: int) -> Iterator[tuple[Found, Branch]]:
        while True:
            self._descend()
            value, branch = self.traced(compute)
            yield value, self.path[max(branch.depth, top)]
            while len(self.path) > top + 1:
                left = self.path.pop()
                del self._made[left.draw]
                if left.depth <= branch.depth and left.next_sibling:
                    self._enter(left.next_sibling)
                    break
            else:
                return

    def _descend(self) -> None:
        while child := self.path[-1].first_child:
            self._enter(child)

    def _enter(self, branch: Branch) -> None:
        self.path.append(branch)
        self._made[branch.draw] = branch
