"""Checking an iterative algorithm: its step size, and its lines as each run sees them."""

import ast
from dataclasses import replace

from boundcheck.errors import InputError
from boundcheck.language import loops, sequences
from boundcheck.language.algorithms import TABLE, Algorithm
from boundcheck.language.checker import wider
from boundcheck.language.grammar import Grammar
from boundcheck.language.nodes import DATASET, NUMBERS, PAIRS, RAGGED, RUN, Element, Node, Type, as_element
from boundcheck.language.program import CheckedRun
from boundcheck.language.scope import Part, Scope
from boundcheck.language.syntax import ParsedFormula


class Runs:
    """A run is known by whether it is one of a pair, and whether it is the second."""

    def __init__(self, checker: Grammar, algorithm: Algorithm) -> None:
        self._checker, self._spec, self._algorithm = checker, checker.spec, algorithm
        self._time = checker.graph.node("variable", Type.NUMBER, value=(1, "t"), level=1)
        self._unfinished: CheckedRun | None = None
        self.checked: dict[tuple[bool, bool], CheckedRun] = {}
        self.step_size: Node | None = None
        self.has_iterates = algorithm.assigns_w

    def draws_are_random(self, paired: bool) -> bool:
        spec = self._spec
        return spec.has_dataset and (
            spec.sampling != "cyclic" or (spec.setting == "population" and not paired)
        )

    def check(self) -> None:
        """The step size and the claim's own runs. Those inside a pair form wait until they are read."""
        paired = self._spec.setting == "neighbors"
        if formula := self._spec.step_size:
            scope = Scope(formula, "step_size", paired, depth=1, variables={"t": self._time})
            self.step_size = node = self._checker.expect(formula.tree, scope, *NUMBERS)
            # Inside a pair form even E of the dataset differs from pair to pair.
            in_population = self._spec.setting == "population" and node.reads & {DATASET, PAIRS}
            if in_population or scope.depends_on_run(node):
                raise step_size_error(scope, formula.tree)
        self._run(paired, second=False)
        if paired:
            self._run(paired, second=True)

    def in_view(self, scope: Scope, second: bool) -> CheckedRun:
        if scope.in_algorithm:
            assert self._unfinished is not None
            return self._unfinished
        return self._run(scope.paired, second)

    def _run(self, paired: bool, second: bool) -> CheckedRun:
        if (paired, second) not in self.checked:
            with self._checker.apart():
                state: dict[str, Node] = {}
                # A later line can turn an earlier one's number into a point, or make it random.
                while (run := self._one_pass(paired, second, state)).state != state:
                    state = dict(run.state)
            self.checked[paired, second] = run
        return self.checked[paired, second]

    def _one_pass(self, paired: bool, second: bool, assumed: dict[str, Node]) -> CheckedRun:
        checker, spec, algorithm = self._checker, self._spec, self._algorithm
        # Both runs number their draws alike, which is how they come to share them.
        checker.draw_sites = 0

        def point(formula: ParsedFormula, part: Part) -> Node:
            node = checker.expect(formula.tree, Scope(formula, part, paired, second), Type.POINT, *NUMBERS)
            return checker.widen(node, Type.POINT)

        def lines(
            part: Part, formulas: tuple[ParsedFormula, ...], variables: dict[str, Node]
        ) -> tuple[tuple[str, Node], ...]:
            checked = []
            for line in formulas:
                scope = Scope(line, part, paired, second, 1, dict(variables), algorithm.name == TABLE)
                node = (
                    sequences.with_entry_assigned(checker, scope)
                    if line.indices
                    else checker.check(line.tree, scope)
                )
                earlier = variables.get(line.target) or (assumed.get(line.target) if part == "init" else None)
                variables[line.target] = self._assigned(scope, node, earlier)
                checked.append((line.target, checker.widen(node, as_element(variables[line.target]))))
            return tuple(checked)

        start = point(spec.start, "start") if spec.start else checker.widen(checker.number(0), Type.POINT)
        state = {"w": self._local("w", Type.POINT, start.random, {RUN})} if self.has_iterates else {}
        init = lines("init", algorithm.init, state)
        state |= assumed
        self._unfinished = CheckedRun(start, (), (), None, state, frozenset({RUN}))
        variables = {**state, "t": self._time}
        if spec.setting != "numbers":
            variables["f"] = self._drawn_loss(paired, second)
        step = lines("step", algorithm.step, variables)
        reads = frozenset({RUN, "eta"}).union(start.reads, *(node.reads for _, node in (*init, *step)))
        self._unfinished = run = CheckedRun(
            start, init, step, None, {name: variables[name] for name in state}, reads
        )
        return replace(run, output=point(spec.output, "output")) if spec.output else run

    def _drawn_loss(self, paired: bool, second: bool) -> Node:
        drawn = self._checker.graph.node(
            "name",
            Type.SEQUENCE,
            value="drawn2" if second else "drawn",
            element=Type.LOSS,
            random=self.draws_are_random(paired),
            reads=frozenset({RUN, "drawn"} if self._spec.has_dataset else {"f"}),
        )
        return self._checker.graph.node("index", Type.LOSS, drawn, self._time, level=1, by_chance=True)

    def _assigned(self, scope: Scope, node: Node, earlier: Node | None) -> Node:
        line, sources = scope.formula, [node, earlier] if earlier else [node]
        if (element := wider([as_element(source) for source in sources])) is None:
            raise line.error(
                line.tree,
                f"`{line.target}` was {sources[-1].type.value}, and this is something else",
                "Keep each name to one kind of value.",
            )
        features = {RUN: any(map(scope.depends_on_run, sources)), RAGGED: any(map(loops.is_ragged, sources))}
        random = any(source.random for source in sources)
        return self._local(line.target, element, random, {each for each, has in features.items() if has})

    def _local(self, name: str, element: Element, random: bool, features: set[str]) -> Node:
        return self._checker.graph.entry(
            "variable",
            element,
            value=(1, name),
            random=random,
            reads=frozenset(features),
            level=1,
            by_chance=True,
        )


def step_size_error(scope: Scope, tree: ast.expr) -> InputError:
    return scope.error(
        tree,
        "`step_size` depends on the run",
        "Use only t, sizes, constants and variables. An adaptive step goes in an [algorithm] table.",
    )
