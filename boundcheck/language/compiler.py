"""From a claim's fields to its programs: the two sides, and the conditions on a case."""

import ast
from collections.abc import Iterator, Sequence
from dataclasses import replace

from boundcheck.kernel.expressions import Op
from boundcheck.language import limits, names, shapes
from boundcheck.language.algorithms import TABLE, Algorithm
from boundcheck.language.fields import Spec
from boundcheck.language.grammar import COMPARISONS
from boundcheck.language.nodes import NUMBERS, Node, Type
from boundcheck.language.predefined import ClaimChecker
from boundcheck.language.program import CheckedClaim, Condition
from boundcheck.language.runs import Runs
from boundcheck.language.scope import Scope
from boundcheck.language.syntax import ParsedFormula
from boundcheck.language.words import Constants

_POSITIVE_STEPS = "all(step > 0 for step in eta)"
_DEPTH_OF_A_USUAL_RUN = 20


def compile_claim(spec: Spec) -> dict[str | None, CheckedClaim]:
    """One program for each algorithm that the claim lists."""
    programs, used = _compile(spec)
    for table, what, declared in (
        ("vars", "variable", spec.variables),
        ("random", "random variable", spec.random),
        ("let", "let", spec.lets),
    ):
        for name in declared:
            if name not in used:
                raise spec.source.error(
                    (table, name), f"the {what} `{name}` is not used by the claim. Use it or remove it."
                )
    return programs


def compile_with_hints(
    spec: Spec, name: str | None, invariants: Sequence[ParsedFormula], points: Sequence[ParsedFormula]
) -> CheckedClaim:
    """The program for one algorithm, with formulas that a proof may speak of."""
    algorithm = spec.algorithm(name)
    program = _program(checker := ClaimChecker(spec, algorithm), algorithm)
    return replace(
        program,
        lets=dict(program.lets),
        invariants=tuple(checker.compare(*_sides(checker, each)) for each in invariants),
        points=tuple(checker.expect(each.tree, _scope(checker, each), Type.POINT) for each in points),
    )


def unused_names(spec: Spec) -> set[str]:
    return {*spec.variables, *spec.random, *spec.lets} - _compile(spec)[1]


def _compile(spec: Spec) -> tuple[dict[str | None, CheckedClaim], set[str]]:
    _check_own_names(spec)
    checkers = {algorithm: ClaimChecker(spec, algorithm) for algorithm in spec.algorithms or (None,)}
    programs = [_program(checker, algorithm) for algorithm, checker in checkers.items()]
    used = {name for checker in checkers.values() for name in checker.used}
    return {program.algorithm: program for program in programs}, used


def _check_own_names(spec: Spec) -> None:
    bare = replace(spec, classes=replace(spec.classes, constants=Constants()))
    for name in sorted(names.reserved_names(bare) & {*spec.constants}):
        raise spec.source.error(
            (), f"the constant `{name}` is a name that this claim's language uses. Rename it."
        )
    taken = dict.fromkeys(names.reserved_names(spec), "a name that this claim's language or examples use")
    for table, declared in (
        ("vars", spec.variables),
        ("random", spec.random),
        ("let", spec.lets),
        ("functions", spec.functions),
    ):
        for name in declared:
            if name in taken:
                raise spec.source.error(
                    (table, name), f"`{name}` under [{table}] is {taken[name]}. Rename it."
                )
            taken[name] = f"already under [{table}]"
    if table_algorithm := spec.algorithm(TABLE):
        for line in table_algorithm.init:
            if line.target == "w":
                raise line.error(
                    None, "`init` cannot set `w`", "Give the first iterate in the field `start`."
                )
        for line in (*table_algorithm.init, *table_algorithm.step):
            if line.target != "w" and line.target in taken:
                raise line.error(None, f"`{line.target}` is {taken[line.target]}", "Assign to another name.")


def _program(checker: ClaimChecker, algorithm: Algorithm | None) -> CheckedClaim:
    runs = checker.runs
    if runs:
        runs.check()
    conditions = [Condition(formula.text, _assumption(checker, formula)) for formula in checker.spec.assume]
    relation, lhs, rhs = _sides(checker, checker.spec.claim)
    own, ends = shapes.conditions_of(checker)
    conditions[:0] = own
    if runs:
        # A step size may be undefined on cases that an earlier assumption excludes.
        first = next((i for i, each in enumerate(conditions) if "eta" in each.node.reads), len(conditions))
        conditions[first:first] = _own_conditions(checker, runs)
    program = CheckedClaim(
        algorithm.name if algorithm else None,
        relation,
        lhs,
        rhs,
        tuple(conditions),
        runs.step_size if runs else None,
        runs.checked if runs else {},
        checker.plain_lets,
        ends=ends,
        random=checker.random_numbers,
    )
    if program.height > limits.FORMULA_DEPTH + _DEPTH_OF_A_USUAL_RUN:
        raise checker.spec.claim.too_deep()
    return program


def _scope(checker: ClaimChecker, formula: ParsedFormula) -> Scope:
    checker.loose_chance.clear()
    return Scope(formula, paired=checker.spec.setting == "neighbors")


def _assumption(checker: ClaimChecker, formula: ParsedFormula) -> Node:
    node = checker.condition(formula.tree, _scope(checker, formula))
    return _not_random(checker, node, formula, "the assumption")


def _sides(checker: ClaimChecker, formula: ParsedFormula) -> tuple[str, Node, Node]:
    tree = formula.tree
    if not isinstance(tree, ast.Compare) or COMPARISONS.get(type(tree.ops[0]), "!=") == "!=":
        raise formula.error(
            tree, "the claim is not a comparison", "Put <=, >=, ==, < or > between two sides."
        )
    if len(tree.ops) > 1:
        raise formula.error(
            tree.comparators[0], "the claim has more than one comparison", "Write one claim for each."
        )
    left, right = (
        _not_random(checker, checker.expect(side, _scope(checker, formula), *NUMBERS), formula, "this side")
        for side in (tree.left, tree.comparators[0])
    )
    whole = checker.compare(COMPARISONS[type(tree.ops[0])], left, right)
    return whole.op, whole.args[0], whole.args[1]


def _not_random(checker: ClaimChecker, node: Node, formula: ParsedFormula, what: str) -> Node:
    if node.random:
        formula, tree = next(iter(checker.loose_chance), (formula, formula.tree))
        raise formula.error(
            tree,
            f"{what} is still random",
            "Put it inside E(...), Pr(...) or worst(...), as the claim intends.",
        )
    return node


def _own_conditions(checker: ClaimChecker, runs: Runs) -> Iterator[Condition]:
    spec = checker.spec
    if spec.step_size:
        formula = ParsedFormula(_POSITIVE_STEPS, "step_size")
        node = checker.condition(formula.tree, Scope(formula, own_names=False))
        yield Condition(f"step_size {spec.step_size.text} > 0", node)
    if spec.start and spec.domain:
        paired = spec.setting == "neighbors"
        for start in dict.fromkeys(run.start for key, run in runs.checked.items() if key[0] == paired):
            # A projected start is inside, though an enclosure of a point on the edge could not show it.
            onto = [arg.value for arg in start.args[1:]] if start.value is Op.PROJECT else []
            if (start.op, start.value) != ("function", "project") and onto != [spec.domain]:
                outside = checker.graph.node("outside", Type.NUMBER, start)
                farthest = checker.graph.node("worst", Type.NUMBER, outside, random=False)
                yield Condition("W holds the start", checker.compare("<=", farthest, checker.number(0)))
