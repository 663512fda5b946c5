"""From a checked claim to the kernel's `Problem`: every shorthand of the language is written out here."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, cast

from flint import fmpq

from boundcheck.kernel import expressions as e
from boundcheck.kernel import reals
from boundcheck.kernel.classes import CONVEX_WORDS
from boundcheck.kernel.expressions import Basic, Expr, Op, SequenceOf
from boundcheck.kernel.problem import Assumption, Comparison, Problem
from boundcheck.language import mechanisms, names, processes
from boundcheck.language.builder import FUNCTION, NUMBER, POINT, TRUTH, Builder
from boundcheck.language.fields import Spec
from boundcheck.language.functions import FUNCTIONS
from boundcheck.language.hulls import with_hulls
from boundcheck.language.nodes import (
    NUMBERS_AND_POINTS,
    PICKS,
    PRIVACY,
    Element,
    Node,
    Row,
    Type,
    as_element,
    innermost,
)
from boundcheck.language.program import CheckedClaim, CheckedRun
from boundcheck.language.unknowns import COINS, unknowns_of

_TYPES = {
    Type.NUMBER: NUMBER,
    Type.TRUTH: TRUTH,
    Type.POINT: POINT,
    Type.LOSS: FUNCTION,
    Type.OPERATOR: Basic.OPERATOR,
    Type.SET: Basic.SET,
    Type.TEXT: Basic.WORD,
    Type.MECHANISM: Basic.MECHANISM,
}
_FIRST_RUN = {second: first for first, second in names.SECOND_RUN.items()}
_NUMBERS, _POINTS, _FUNCTIONS = SequenceOf(NUMBER), SequenceOf(POINT), SequenceOf(FUNCTION)
_TYPES_OF_UNKNOWNS: dict[str, e.ExprType] = {
    "W": Basic.SET,
    "f": FUNCTION,
    "Z": _FUNCTIONS,
    "probs": _NUMBERS,
}


@dataclass(frozen=True)
class Formulation:
    """A problem, and the parts of it that a reader of a case wants to see, by the claim's own names."""

    problem: Problem
    values: Mapping[str, Expr]
    """Those that are not random: the steps that a formula gives, and the lets."""
    draws: Mapping[str, Expr]
    """For each run, the losses drawn."""
    paths: Mapping[str, Expr]
    states: Mapping[str, Expr]
    """The other sequences of a run that the claim reads."""
    outputs: Mapping[str, Expr]
    """Unless they are the last iterates."""
    random_counts: Expr | None
    risk: tuple[str, Expr] | None
    invariants: tuple[Expr, ...]
    points: tuple[Expr, ...]
    random: Mapping[str, Expr]
    """The names under [random] that are made of numbers, and then the random lets."""


def formulate(spec: Spec, claim: CheckedClaim) -> Formulation:
    concavity = 0 if CONVEX_WORDS & set(spec.words) else spec.loss.classes.get("weakly_convex")
    lowering = _Lowering(spec, claim, Builder(bool(spec.domain), concavity), in_pair=False)
    relation = cast(Literal["<=", "<", "=="], claim.relation)
    comparison = Comparison(relation, lowering.lower(claim.lhs), lowering.lower(claim.rhs))
    assumptions = tuple(Assumption(each.text, lowering.lower(each.node)) for each in claim.conditions)
    suffixes = ("", "2")[: 1 + lowering.paired] if claim.algorithm else ()

    def named(name: str, is_shown: object) -> dict[str, Expr]:
        return {name + suffix: lowering.name(name + suffix) for suffix in suffixes if is_shown}

    lets = {name: lowering.lower(let) for name, let in claim.lets.items() if PRIVACY not in let.reads}
    states = (
        each
        for each in claim.parts
        if each.op == "state" and innermost(as_element(each)) in NUMBERS_AND_POINTS
    )
    risk = {"function": "f", "population": "F"}.get(spec.setting, "F_S")
    paths = named("path", any("w" in run.state for run in claim.runs.values()))
    outputs = named("w", spec.output or not claim.runs)
    hints = tuple(map(lowering.lower, claim.invariants)), tuple(map(lowering.lower, claim.points))
    shown = (*paths.values(), *outputs.values(), *hints[0], *hints[1])
    reads = Problem({}, assumptions, comparison).reads.union(*(each.reads for each in shown))
    algorithm = spec.algorithm(claim.algorithm)
    ends = {name: (lowering.lower(low), lowering.lower(high)) for name, (low, high) in claim.ends.items()}
    bounded = with_hulls(spec, unknowns_of(spec, algorithm, reads), ends) if ends else spec
    problem = Problem(unknowns_of(bounded, algorithm, reads), assumptions, comparison)
    return Formulation(
        problem,
        {"eta": lowering.name("eta"), **lets} if claim.step_size else lets,
        named("drawn", claim.draws_examples and spec.has_dataset),
        paths,
        {s.value[0] + "2" * s.value[1]: lowering.lower(s) for s in states if s.value[1] <= lowering.paired},
        outputs,
        lowering.name("counts") if spec.setting == "population" else None,
        None if spec.setting == "numbers" else (risk, lowering.name(risk)),
        *hints,
        {name: lowering.lower(each, in_order=True) for name, each in claim.random.items()},
    )


def _type(node: Node) -> e.ExprType:
    return _kernel_type(as_element(node))


def _kernel_type(element: Element) -> e.ExprType:
    return SequenceOf(_kernel_type(element.element)) if isinstance(element, Row) else _TYPES[element]


class _Lowering:
    """Inside a pair form the same names mean other things, so that has a lowering of its own."""

    def __init__(self, spec: Spec, claim: CheckedClaim, build: Builder, in_pair: bool) -> None:
        self._spec, self._claim, self._build, self._in_pair = spec, claim, build, in_pair
        self.paired = in_pair or spec.setting == "neighbors"
        self._lowered: dict[tuple[Node, bool], Expr] = {}
        self._runs: dict[bool, e.Recurrence] = {}

    def lower(self, node: Node, in_order: bool = False) -> Expr:
        """`in_order` says that whatever reads this sequence can tell the order of its entries."""
        key = (node, in_order and node.type is Type.SEQUENCE)
        if key not in self._lowered:
            self._lowered[key] = self._sequence(*key) if node.type is Type.SEQUENCE else self._single(node)
        return self._lowered[key]

    def _arguments(self, node: Node) -> tuple[Expr, ...]:
        return tuple(self.lower(arg, in_order=True) for arg in node.args)

    def _single(self, node: Node) -> Expr:
        build, type_ = self._build, _type(node)
        if isinstance(node.constant, fmpq):
            return build.number(reals.fraction(node.constant))
        match node.op:
            case "number":
                return build.number(node.value, _TYPES[node.type])
            case "text":
                return build.make(e.Word, type_, node.value)
            case "name":
                return self._name(node)
            case "variable":
                return self._variable(node)
            case "widen":
                return self._widened(self._arguments(node)[0], type_)
            case "euclidean":
                return build.apply(Op.SQRT, NUMBER, *self._arguments(node))
            case "operation":
                return build.apply(node.value, type_, *self._arguments(node))
            case "together":
                return build.make(e.Listed, SequenceOf(Basic.TABLE), self._arguments(node))
            case "joint":
                return build.make(e.Joint, Basic.TABLE, self._arguments(node))
            case "point":
                return build.apply(Op.POINT, POINT, *self._arguments(node))
            case "+" | "-" | "*" | "/" | "^" | "%" | "//":
                return build.arithmetic(node.op, *self._arguments(node))
            case "<" | "<=" | "==":
                return build.compare(node.op, *self._arguments(node))
            case "and" | "or":
                return build.make(e.Logic, TRUTH, node.op, self._arguments(node))
            case "not":
                return build.apply(Op.NOT, TRUTH, *self._arguments(node))
            case "if":
                return build.make(e.If, type_, *self._arguments(node))
            case "log1p":
                return build.on_coordinates(Op.LOG1P, *self._arguments(node))
            case "apply":
                return build.apply(Op.VALUE, NUMBER, *self._arguments(node))
            case "function":
                function = FUNCTIONS[node.value]
                given = dict(zip(function.parameters, self._arguments(node), strict=False))
                return function.meaning(build, **given)
            case "object":
                return build.apply(node.value, _type(node), *map(self.lower, node.args))
            case "posed":
                build.posed.add(function_ := self.lower(node.args[0]))
                return function_
            case "privacy":
                return mechanisms.lowered(build, node, [self.lower(arg, in_order=True) for arg in node.args])
            case "external":
                name, keywords = node.value
                return build.make(
                    e.External, NUMBER, name, self._spec.functions[name], keywords, self._arguments(node)
                )
            case "outside":
                assert build.domain is not None
                inside = build.apply(Op.CONTAINS, TRUTH, build.domain, *self._arguments(node))
                return build.apply(Op.NOT, TRUTH, inside)
            case "index":
                return self._index(*node.args)
            case "len":
                return self._length(node)
            case "reduce":
                return self._reduce(node)
        return self._of_chance(node)

    def _widened(self, value: Expr, type_: e.ExprType) -> Expr:
        if not isinstance(type_, SequenceOf):
            return self._build.point(value) if type_ is POINT else value
        assert isinstance(value.type, SequenceOf)
        level = value.depth + 1
        entry = self._build.make(e.Variable, value.type.element, level, f"i_{level}", value.random)
        return self._build.make(e.Loop, type_, level, entry.name, value, self._widened(entry, type_.element))

    def _variable(self, node: Node) -> Expr:
        level, name = node.value
        return self._build.make(e.Variable, _type(node), level, name, node.random)

    def _of_chance(self, node: Node) -> Expr:
        build, type_ = self._build, _type(node)
        match node.op:
            case "E":
                return build.make(e.Expectation, type_, *self._arguments(node))
            case "worst":
                return build.make(e.Worst, type_, *self._arguments(node))
            case "worst_pair" | "mean_pair":
                how: Literal["worst", "mean"] = "worst" if node.op == "worst_pair" else "mean"
                return build.make(e.OverPairs, type_, how, self._population, self._pairs.lower(node.args[0]))
        (site, _, second), turns = node.value, self._turns(node)
        if node.op == "choice":
            return build.make(e.Choice, NUMBER, site, turns, self._arguments(node)[0], second)
        if node.op == "picked":
            return build.make(e.Picked, FUNCTION, self._data, second, site, turns)
        if node.op == "normal":
            return build.make(e.Normal, POINT, site, turns, build.dimension)
        assert node.op == "bernoulli"
        return build.make(e.Bernoulli, POINT, site, turns, self.lower(node.args[0]), build.dimension)

    def _turns(self, draw: Node) -> tuple[e.Turn, ...]:
        return tuple(self._build.make(e.Turn, NUMBER, level) for level in range(1, draw.value[1] + 1))

    def _sequence(self, node: Node, in_order: bool) -> Expr:
        build, type_ = self._build, _type(node)
        match node.op:
            case "name":
                return self._name(node, in_order)
            case "variable":
                return self._variable(node)
            case "state":
                name, second = node.value
                return build.make(e.Trajectory, type_, self._run(second), name, node.random)
            case "list":
                return build.make(e.Listed, type_, self._arguments(node))
            case "widen":
                return self._widened(self._arguments(node)[0], type_)
            case "if":
                return build.make(e.If, type_, *self._arguments(node))
            case "index":
                return self._index(*node.args)
            case "operation":
                return build.apply(node.value, type_, *self._arguments(node))
            case "laws":
                return build.unknown(node.value, type_)
            case "copies":
                values, chances, size = self._arguments(node)
                return build.make(
                    e.Copies, type_, node.value[0], self._turns(node), values, chances, size, in_order
                )
            case "adapted":
                return processes.adapted(build, node.value[0], *self._arguments(node))
            case "coordinates":
                return build.apply(Op.COORDINATES, type_, *self._arguments(node))
            case "range":
                return build.apply(Op.RANGE, type_, *self._arguments(node))
            case "slice":
                return build.apply(Op.SLICE, type_, *(self.lower(arg, in_order=True) for arg in node.args))
        assert node.op == "for"
        (level, name, draws, flatten), (over, body, *test) = node.value, node.args
        return build.make(
            e.Loop,
            type_,
            level,
            name,
            self.lower(over, in_order or draws),
            self.lower(body, in_order or not flatten),
            self.lower(test[0]) if test else None,
            flatten,
            draws or (flatten and in_order),
        )

    def _index(self, sequence: Node, position: Node) -> Expr:
        # Only a table's own `f`, where there is no dataset, is an entry of this sequence.
        if sequence.op == "name" and sequence.value == "drawn" and sequence.reads == {"f"}:
            return self.name("f")
        return self._build.index(self.lower(sequence, in_order=True), self.lower(position))

    def _length(self, node: Node) -> Expr:
        """A random sequence may have the same length on every outcome, which the expression must show."""
        length = self._build.apply(Op.LENGTH, NUMBER, self.lower(node.args[0]))
        is_of_one_outcome = node.random or node.chance_levels
        return length if is_of_one_outcome or not length.random else self._build.make(e.Worst, NUMBER, length)

    def _reduce(self, node: Node) -> Expr:
        build, how = self._build, node.value
        sequence = self.lower(node.args[0])
        if (
            how not in ("all", "any")
            or not sequence.forms & {e.Examples, e.Copies}
            or sequence is self.lower(node.args[0], True)
        ):
            return build.reduce(how, _type(node), sequence)
        if self._spec.setting != "population" and e.Copies not in sequence.forms:
            return build.reduce(how, TRUTH, self.lower(node.args[0], in_order=True))
        # These stop at the first entry that settles them. In a random order any entry may come first.
        met = build.reduce("sum", NUMBER, sequence)
        if how == "any":
            return build.compare("<", build.number(0), met)
        return build.compare("==", met, build.apply(Op.LENGTH, NUMBER, sequence))

    def _name(self, node: Node, in_order: bool = False) -> Expr:
        if node.value in self._spec.variables or node.value in (
            *self._spec.constant_sorts,
            *self._spec.parameters,
            *self._spec.lengths,
        ):
            return self._build.unknown(node.value, _type(node))
        return self.name(node.value, in_order)

    def name(self, name: str, in_order: bool = False) -> Expr:
        """The meaning of a predefined name."""
        build, second = self._build, name in _FIRST_RUN
        match _FIRST_RUN.get(name, name):
            case "pi" | "inf":
                return build.apply(Op.PI if name == "pi" else Op.INFINITY, NUMBER)
            case "d" | "n" | "T":
                return build.unknown(name)
            case "zero":
                return build.point(build.number(0))
            case "W" | "f" | "Z" | "probs":
                return build.unknown(name, _TYPES_OF_UNKNOWNS[name])
            case "counts":
                return build.make(e.Counts, _NUMBERS, self._data, second)
            case "S":
                return build.make(e.Examples, _FUNCTIONS, self._data, second, in_order)
            case "F_S" | "F":
                weights = "probs" if name == "F" else "counts2" if second else "counts"
                return build.apply(Op.AVERAGE, FUNCTION, self.name("Z"), self.name(weights))
            case "removed" | "added":
                return build.make(e.Differing, FUNCTION, self._data, name == "added")
        return self._of_the_algorithm(_FIRST_RUN.get(name, name), second)

    def _of_the_algorithm(self, name: str, second: bool) -> Expr:
        build, spec, steps = self._build, self._spec, self._build.unknown("T")
        if not self._claim.runs:
            none = build.make(e.Listed, _NUMBERS, (build.number(0),))
            counts = build.make(e.Counts, _NUMBERS, self._data, second) if spec.has_dataset else none
            points = build.apply(Op.LOOKUP, _POINTS, build.unknown("outputs", Basic.TABLE), counts)
            return build.index(points, build.make(e.Uniform, NUMBER, "coin", build.unknown(COINS)))
        run = self._claim.runs[self.paired, second] if name in ("w", "path", "drawn", "hit") else None
        match name:
            case "eta" if self._claim.step_size:
                return build.make(
                    e.Loop, _NUMBERS, 1, "t", build.range(steps), self.lower(self._claim.step_size)
                )
            case "eta":
                return build.unknown(name, _NUMBERS)
            case "random_t":
                return build.make(e.Uniform, NUMBER, name, steps)
        assert run is not None
        draws = spec.has_dataset and run.draws_examples
        schedule = build.make(e.Schedule, self._data, spec.sampling, spec.batch, steps) if draws else None
        match name:
            case "hit":
                hit = build.make(e.Hit, TRUTH, schedule) if schedule else build.number(0, TRUTH)
                return processes.either(build, hit, *self._picked_hits()) if self._notes_hits else hit
            case "drawn" if schedule:
                return build.make(e.Drawn, _FUNCTIONS, schedule, second)
            case "drawn":
                risk = self.name("f" if not spec.has_dataset else "F_S2" if second else "F_S")
                return build.make(e.Loop, _FUNCTIONS, 1, "t", build.range(steps), risk)
            case "w" if run.output:
                return self.lower(run.output)
        path = build.make(e.Trajectory, _POINTS, self._run(second), "w", run.state["w"].random)
        return path if name == "path" else build.index(path, steps)

    @cached_property
    def _notes_hits(self) -> bool:
        runs = self._claim.runs.values()
        picks = any(PICKS in part.reads for run in runs for part in (run, run.output) if part)
        return (
            self.paired
            and picks
            and any((part.op, part.value) == ("name", "hit") for part in self._claim.parts)
        )

    def _picked_hits(self) -> Iterator[Expr]:
        build = self._build
        for second in (False, True):
            noted = build.make(e.Trajectory, SequenceOf(TRUTH), self._run(second), processes.HIT, True)
            yield build.index(noted, build.unknown("T"))
            if output := self._claim.runs[True, second].output:
                yield processes.hits(build, self.lower(output))

    def _run(self, second: bool) -> e.Recurrence:
        if second not in self._runs:
            build, run = self._build, self._claim.runs[self.paired, second]
            in_order = _reads_a_local_in_order(run)
            init, step = (
                tuple((name, self.lower(line, in_order)) for name, line in lines)
                for lines in ((("w", run.start),) * ("w" in run.state) + run.init, run.step)
            )
            if self._notes_hits:
                init = ((processes.HIT, build.number(0, TRUTH)), *processes.noting_hits(build, init))
                step = processes.noting_hits(build, step)
            if build.domain and "w" in run.state:
                step += (("w", build.project(build.make(e.Variable, POINT, 1, "w", run.state["w"].random))),)
            self._runs[second] = build.make(e.Recurrence, init, step, build.unknown("T"))
        return self._runs[second]

    @cached_property
    def _pairs(self) -> "_Lowering":
        return self if self._in_pair else _Lowering(self._spec, self._claim, self._build, in_pair=True)

    @property
    def _population(self) -> e.Independent:
        return self._build.make(
            e.Independent, Basic.DATASET, self.name("Z"), self.name("probs"), self.name("n")
        )

    @property
    def _data(self) -> e.Data:
        build = self._build
        if self._in_pair:
            return build.make(e.ThePair, Basic.DATASET, self.name("Z"))
        if self._spec.setting == "population":
            return self._population
        second = build.unknown("counts2", _NUMBERS) if self.paired else None
        return build.make(e.Given, Basic.DATASET, self.name("Z"), build.unknown("counts", _NUMBERS), second)


def _reads_a_local_in_order(run: CheckedRun) -> bool:
    """Whether any line can tell the order of a sequence that the table keeps under a name."""
    if any(variable.type is Type.SEQUENCE for variable in run.state.values()):
        return True
    parts = [part for _, line in (*run.init, *run.step) for part in line.parts()]
    tellers = (
        part
        for part in parts
        if part.args
        and part.op != "len"
        and (part.op != "for" or part.value[2] or (not part.value[3] and part.args[1].type is Type.SEQUENCE))
        and (part.op != "reduce" or part.value in ("all", "any"))
    )
    return any(
        inner.op == "variable" and inner.type is Type.SEQUENCE and inner.value[1] != "path"
        for teller in tellers
        for read in teller.args
        if read.type is Type.SEQUENCE
        for inner in read.parts()
    )
