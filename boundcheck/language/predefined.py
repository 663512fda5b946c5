"""What each name means when it is not a let or a loop variable: its type, and whether it is random."""

import ast
import re
from difflib import get_close_matches
from typing import cast

from boundcheck.language import calls, laws, names
from boundcheck.language.algorithms import NEVER_ASSIGNED, TABLE, Algorithm
from boundcheck.language.declared import element_of
from boundcheck.language.fields import Spec
from boundcheck.language.functions import FUNCTIONS
from boundcheck.language.grammar import Grammar
from boundcheck.language.nodes import (
    DATASET,
    ELEMENTS,
    NUMBERS_AND_POINTS,
    PICKS,
    PRIVACY,
    RAGGED,
    RUN,
    Node,
    Type,
    as_element,
    innermost,
)
from boundcheck.language.random_variables import LAWS, UnknownLaw
from boundcheck.language.runs import Runs, step_size_error
from boundcheck.language.scope import Scope

_TRUTHS = {"true": True, "false": False}


class ClaimChecker(Grammar):
    """The checker of one claim under one of its algorithms."""

    def __init__(self, spec: Spec, algorithm: Algorithm | None) -> None:
        super().__init__(spec)
        self._algorithm, self._random = algorithm, dict[str, Node | None]()
        self.runs = Runs(self, algorithm) if algorithm and algorithm.is_iterative else None
        self._defined = {paired: names.defined_names(spec, algorithm, paired) for paired in (False, True)}
        self._state = (
            {line.target for line in algorithm.init} if algorithm and algorithm.name == TABLE else set()
        )

    def defines(self, name: str, scope: Scope) -> bool:
        is_own = scope.own_names and (
            name in self.spec.lets or name in self.spec.variables or name in self.spec.random
        )
        return (
            is_own
            or name in scope.variables
            or name in self._defined[scope.paired]
            or self._is_state(name, scope)
        )

    @property
    def random_numbers(self) -> dict[str, Node]:
        read = {name: node for name, node in self._random.items() if node}
        # The table of a run is wide enough without its lets.
        if read or not self.spec.algorithms:
            read |= {name: node for name, node in self.random_lets.items() if PRIVACY not in node.reads}
        return {
            name: node for name, node in read.items() if innermost(as_element(node)) in NUMBERS_AND_POINTS
        }

    def _is_state(self, name: str, scope: Scope) -> bool:
        return name in self._state or (scope.paired and name.endswith("2") and name[:-1] in self._state)

    def unknown(self, name: str) -> Node:
        sort = self.spec.variables.get(name)
        return self.graph.entry(
            "name", element_of(sort) if sort else Type.NUMBER, value=name, reads=frozenset({name})
        )

    def predefined(self, name: str, tree: ast.expr, scope: Scope) -> Node:
        spec = self.spec
        if scope.own_names and name in spec.variables:
            self.used.add(name)
            return self.unknown(name)
        if scope.own_names and name in spec.random:
            self.used.add(name)
            return self._random_variable(name, tree, scope)
        if scope.in_algorithm and spec.has_dataset and name in names.OF_THE_PAIR | names.OF_THE_POPULATION:
            raise scope.error(
                tree,
                f"the algorithm cannot read `{name}`, which is the other run's or the population's",
                "Each run sees its own data as S, counts and F_S.",
            )
        if self._is_state(name, scope):
            return self._state_history(name, tree, scope)
        if name in _TRUTHS:
            return self.truth(_TRUTHS[name])
        if name not in self._defined[scope.paired]:
            raise scope.error(tree, f"`{name}` is not defined", self._remedy(name, scope))
        type_, element = self._defined[scope.paired][name]
        random, reads = False, frozenset({name})
        if name in names.OF_THE_DATASET:
            random, reads = self._dataset_is_random(scope), reads | {DATASET}
        elif name in names.OF_THE_RUN or name == "eta":
            random, reads = self._of_the_run(name, tree, scope)
        own = names.SECOND_RUN.get(name, name) if scope.second else name
        if name == "path" and scope.part == "step":
            return self.graph.node(
                "variable", type_, value=(1, name), element=element, random=random, reads=reads, level=1
            )
        return self.graph.node("name", type_, value=own, element=element, random=random, reads=reads)

    def _random_variable(self, name: str, tree: ast.expr, scope: Scope) -> Node:
        if name not in self._random:
            self._random[name] = None
            with self.apart():
                self._random[name] = self._drawn(name)
        if (node := self._random[name]) is None:
            raise scope.error(tree, f"the law of `{name}` depends on `{name}`", "Define it without itself.")
        return node

    def _drawn(self, name: str) -> Node:
        variable, paired = self.spec.random[name], self.spec.setting == "neighbors"
        if isinstance(variable, UnknownLaw):
            return laws.of_an_unknown_law(self, name, variable, Scope(variable.span.low, paired=paired))
        scope, tree = Scope(variable.law, paired=paired), cast(ast.Call, variable.law.tree)
        law = cast(ast.Name, tree.func).id
        written = calls.arguments_of(law, tree, scope, LAWS[law])
        given = laws.arguments(self, law, written, scope)
        for argument, node in zip(written.values(), given, strict=True):
            if node.random or RUN in node.reads or (self._dataset_is_random(scope) and DATASET in node.reads):
                raise scope.error(
                    argument,
                    f"the law of `{name}` is random, or depends on the run",
                    "Use only sizes, constants and variables in it, or draw it in an [algorithm] table.",
                )
        return laws.of_a_known_law(self, name, law, given, variable.lengths, scope)

    def _of_the_run(self, name: str, tree: ast.expr, scope: Scope) -> tuple[bool, frozenset[str]]:
        """Whether the name is random, and what it depends on."""
        runs = self.runs
        if runs is None:
            return True, frozenset({RUN, DATASET, "outputs"})
        if scope.part == "step_size":
            raise step_size_error(scope, tree)
        if name == "eta":
            return False, frozenset({name, *(runs.step_size.reads if runs.step_size else ())})
        if name == "random_t":
            return True, frozenset({name, RUN})
        is_output = name.startswith("w") and self.spec.output and not scope.in_algorithm
        if name.startswith(("w", "path")) and not (is_output or runs.has_iterates):
            raise scope.error(tree, *NEVER_ASSIGNED)
        if scope.in_algorithm and (name == "w" or scope.part in ("start", "init")):
            remedy = (
                "Use path[T] for the last iterate." if scope.part == "output" else "The run has not begun."
            )
            raise scope.error(tree, f"`{scope.part}` cannot read `{name}`", remedy)
        if name == "drawn" and scope.part == "step":
            return runs.draws_are_random(scope.paired), frozenset({RUN, "drawn"})
        run = runs.in_view(scope, second=name.endswith("2"))
        if name.startswith("w") and run.output:
            return run.output.random, run.reads | run.output.reads
        if name.startswith(("w", "path")):
            return run.state["w"].random, run.reads
        if name == "hit" and PICKS in run.reads | (run.output.reads if run.output else frozenset()):
            # Either run's draw(S) may hit.
            runs.in_view(scope, second=True)
            return True, frozenset({RUN, name})
        if run.draws_examples:
            return runs.draws_are_random(scope.paired), frozenset({RUN, "drawn"})
        # With no draw, `drawn[t]` is the empirical risk and `hit` is false.
        return name != "hit" and self._dataset_is_random(scope), frozenset({RUN, DATASET})

    def _dataset_is_random(self, scope: Scope) -> bool:
        return self.spec.setting == "population" and not scope.paired

    def _state_history(self, name: str, tree: ast.expr, scope: Scope) -> Node:
        second = name not in self._state
        if scope.part not in ("claim", "output") or (second and scope.in_algorithm):
            raise scope.error(
                tree, f"`{name}` has no value here", "Set it earlier in `init`, or read it in `step`."
            )
        assert self.runs is not None
        run = self.runs.in_view(scope, second)
        variable = run.state[name[:-1] if second else name]
        if variable.type not in (*ELEMENTS, Type.SEQUENCE):
            raise scope.error(
                tree,
                f"`{name}` is {variable.type.value}, which only the table can read",
                "Keep a number, a point or a sequence as state.",
            )
        return self.graph.node(
            "state",
            Type.SEQUENCE,
            value=(variable.value[1], second or scope.second),
            element=as_element(variable),
            random=variable.random,
            reads=run.reads - {RAGGED} | variable.reads & {RAGGED},
        )

    def _remedy(self, name: str, scope: Scope) -> str:
        if name in FUNCTIONS or name in names.FORMS:
            return f"It is a function: write {name}(...). For a variable, declare another name under [vars]."
        if self._algorithm and any(line.target == name for line in self._algorithm.step) and name != "w":
            return "A table's name lasts beyond one step only if `init` sets it."
        if known_remedy := names.how_to_define(name, self.spec):
            return known_remedy
        known = [
            *scope.variables,
            *self.spec.variables,
            *self.spec.random,
            *self.spec.lets,
            *self._defined[scope.paired],
        ]
        if (subscripted := re.fullmatch(r"(\w+?)_(\w+)", name)) and subscripted[1] in known:
            sequence = "path" if subscripted[1] == "w" else subscripted[1]
            return f"A subscript goes in brackets: {sequence}[{subscripted[2]}]."
        by_lower_case = {other.lower(): other for other in reversed(known)}
        nearest = get_close_matches(name.lower(), by_lower_case, n=1)
        hint = f"Did you mean `{by_lower_case[nearest[0]]}`? If not, declare" if nearest else "Declare"
        declared = names.fitting_declaration(name, scope.formula.tree)
        return f"{hint} it under [vars], as in {name} = {declared}, or define it under [let]."
