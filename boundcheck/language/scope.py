"""What a formula can see at the place where it is read."""

import ast
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

from boundcheck.errors import InputError
from boundcheck.language.nodes import DATASET, RUN, Node
from boundcheck.language.syntax import ParsedFormula

Part = Literal["claim", "step_size", "start", "init", "step", "output"]


@dataclass(frozen=True, eq=False)
class Scope:
    formula: ParsedFormula
    part: Part = "claim"
    paired: bool = False
    second: bool = False
    """Whether this is the second run's copy of the algorithm."""
    depth: int = 0
    variables: Mapping[str, Node] = field(default_factory=dict)
    own_names: bool = True
    """False in a built-in algorithm, whose lines must not see the user's names."""
    expanded: dict[str, Node] = field(default_factory=dict)
    """The lets already read in this scope."""

    @property
    def in_algorithm(self) -> bool:
        return self.part in ("start", "init", "step", "output")

    def depends_on_run(self, node: Node) -> bool:
        return node.random or RUN in node.reads or (self.paired and DATASET in node.reads)

    def inside_loop(self) -> "Scope":
        return replace(self, depth=self.depth + 1, expanded={})

    def with_names(self, names: Mapping[str, Node]) -> "Scope":
        return replace(self, variables={**self.variables, **names}, expanded={})

    def error(self, tree: ast.expr | None, problem: str, remedy: str) -> InputError:
        return self.formula.error(tree, problem, remedy)
