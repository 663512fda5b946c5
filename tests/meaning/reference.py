"""What a claim means on one example, by brute force. It shares no code with the package.

A dataset is an ordered list, every draw is listed one by one, and no value of a formula is kept for a second
use. It reads claims that load, and leaves the class of the losses and the ranges unchecked.
"""

import ast
import math
from dataclasses import dataclass
from fractions import Fraction
from itertools import product

from tests.meaning import laws
from tests.meaning.arithmetic import Arithmetic
from tests.meaning.formulas import OPERATORS, RELATIONS, Formulas, Scope, parse
from tests.meaning.losses import RIDGE, Risk, as_function, exact, linear, mixture, read_loss, read_operator
from tests.meaning.objects import Solver
from tests.meaning.outcomes import Outcome, Pair, every_outcome
from tests.meaning.sets import Ball, Hull

MOST_WORK = 25_000
FAULTS = ("reused draw", "sorted sample")
"""Wrong meanings that can be switched on, to show that the generated claims tell them from the right one."""

_ENVELOPES = ("prox", "resolvent", "env", "env_grad")
_TABLES = {
    "sgd": {"step": ["w = w - eta[t] * grad(f, w)"]},
    "gd": {"step": ["w = w - eta[t] * grad(F_S, w)"]},
    "adagrad_norm": {
        "init": ["_squares = b0^2"],
        "step": ["_g = grad(f, w)", "_squares += dot(_g, _g)", "w = w - eta[t] * _g / sqrt(_squares)"],
    },
}


@dataclass(frozen=True)
class Meaning:
    status: str
    """`holds`, `refuted`, `undefined`, `undecided` or `outside`."""
    sides: tuple | None
    """The side that is claimed to be smaller comes first."""
    near_jump: bool
    """A value came within 1e-9 of a discontinuity. The claim's own comparison does not count."""
    inexact: bool
    absences: set
    leeway: set
    """As `Arithmetic` has them."""


def meaning(fields, fault=None, most_work=MOST_WORK):
    """Of a claim file's fields, on its first example. Raises `TooLargeError` beyond `most_work`."""
    return Reference(fields, fields["example"][0], fault, most_work).meaning()


def _listed(value):
    return value if isinstance(value, list) else [value]


def read_set(written):
    return (
        Hull(exact(written["hull"]))
        if "hull" in written
        else Ball(*exact([written["center"], written["radius"]]))
    )


_READERS = {"function": read_loss, "operator": read_operator, "set": read_set}
_CURVATURE_WORDS = [("smooth", "beta", 0, 1), ("weakly_convex", "rho", -1, None), ("lipschitz", "L", -1, 1)]


def _declared_objects(fields, example):
    found = {"W": read_set(example["W"])} if "W" in example else {}
    for name, declared in fields.get("vars", {}).items():
        if read := isinstance(declared, dict) and _READERS.get(declared.get("type")):
            found[name] = [*map(read, example[name])] if "length" in declared else read(example[name])
    return found


def _promised_curvatures(fields, example, declared):
    """What the words say of each object that has a constant, put on the first of its terms."""
    found = {}
    for name, table in fields.get("vars", {}).items():
        for word, constant, low, high in _CURVATURE_WORDS:
            if isinstance(table, dict) and word in table.get("is", ()) and constant in example:
                (weight, first), *others = declared[name].parts
                size = exact(example[constant]) / weight
                found |= {term: (0, 0) for _, term in others} | {first: (low * size, high and high * size)}
    return found


def _dimension(example):
    if "d" in example or not (losses := example.get("Z") or ([example["f"]] if "f" in example else [])):
        return example.get("d", 0)
    a = _listed(losses[0])[0].get("a", [1])
    return len(a[0] if isinstance(a[0], list) else a)


class Reference(Formulas):
    arithmetic = Arithmetic

    def __init__(self, fields, example, fault=None, most_work=math.inf):
        assert fault in (None, *FAULTS)
        self._fields, self._example, self._fault = fields, example, fault
        self._losses = [
            read_loss(loss) for loss in example.get("Z", [example["f"]] if "f" in example else [])
        ]
        numbers = self.arithmetic(_dimension(example))
        super().__init__(numbers, fields.get("let", {}), _declared_objects(fields, example), most_work)
        promised = _promised_curvatures(fields, example, self.declared)
        self._solver, self._domain = Solver(numbers, self.spend, promised), self.declared.get("W")
        self._probs = exact(example.get("probs", []))
        self._n = example.get("n") or sum(example.get("counts", [1]))
        self._steps = len(example.get("eta", [])) or example.get("T", 0)
        self._batch = fields.get("batch", 1)
        algorithm = example.get("algorithm") or _listed(fields.get("algorithm"))[0]
        table = algorithm if isinstance(algorithm, dict) else _TABLES.get(algorithm, {})
        self._init, self._step = ([*map(parse, _listed(table.get(key, [])))] for key in ("init", "step"))
        self._start = parse(fields.get("start", "zero")).value
        self._output = parse(fields.get("output", "path[T]")).value
        self._step_size = parse(fields["step_size"]).value if "step_size" in fields else None
        self._draws_examples = any(self._reads_the_draw(line.value, {"f", "drawn"}) for line in self._step)

    def _reads_the_draw(self, tree, names):
        """A loop's own `f` hides the table's."""
        if isinstance(tree, ast.Name):
            return tree.id in names or (
                tree.id in self.lets and self._reads_the_draw(self.lets[tree.id], names)
            )
        if not isinstance(tree, ast.GeneratorExp | ast.ListComp):
            return any(self._reads_the_draw(child, names) for child in ast.iter_child_nodes(tree))
        for clause in tree.generators:
            if self._reads_the_draw(clause.iter, names):
                return True
            names = names - {part.id for part in ast.walk(clause.target) if isinstance(part, ast.Name)}
            if any(self._reads_the_draw(test, names) for test in clause.ifs):
                return True
        return self._reads_the_draw(tree.elt, names)

    def meaning(self):
        numbers, claim = self.numbers, parse(self._fields["claim"]).value

        def conclude(status, sides=None):
            return Meaning(
                status, sides, numbers.near_jump, numbers.inexact, numbers.absences, numbers.leeway
            )

        def absent():
            return conclude(max(numbers.absences, default="undefined"))

        positive_steps = ["all(_step > 0 for _step in eta)"] if self._step_size else []
        for assumption in (*_listed(self._fields.get("assume", [])), *positive_steps):
            if not (truth := self.fixed_value(parse(assumption).value)):
                return absent() if truth is None else conclude("outside")
        left, right = self.fixed_value(claim.left), self.fixed_value(claim.comparators[0])
        if left is None or right is None:
            return absent()
        relation = RELATIONS[type(claim.ops[0])]
        is_true = Arithmetic(0).compare(relation, left, right)
        return conclude(
            "holds" if is_true else "refuted", (right, left) if ">" in relation else (left, right)
        )

    def fixed_value(self, tree):
        """Of a formula that is not random."""
        return self._whatever_is_drawn(tree, Scope({}, pair=self._own_pair()))

    def _whatever_is_drawn(self, tree, scope):
        # Some outcome has to stand behind `len(S)`, or a run that draws nothing.
        return self.value(tree, scope._replace(outcome=Outcome()))

    def _own_pair(self):
        if "counts2" not in self._example:
            return None
        first = self._in_the_order_of_z()
        change = [
            new - old for old, new in zip(self._example["counts"], self._example["counts2"], strict=True)
        ]
        return _replaced(first, first.index(change.index(-1)), change.index(1))

    def _in_the_order_of_z(self):
        counts = self._example.get("counts", [1])
        return tuple(index for index, count in enumerate(counts) for _ in range(count))

    def _dataset(self, scope, run):
        if scope.pair:
            return scope.pair.second if run else scope.pair.first
        if not self._probs:
            return self._in_the_order_of_z()
        options = [(chance, index) for index, chance in enumerate(self._probs)]
        return tuple(scope.outcome.draw(("S", position), options) for position in range(self._n))

    def predefined(self, name, scope):
        if name in self.declared:
            return self.declared[name]
        if name in self._fields.get("vars", {}) and name not in ("n", "T", "d"):
            value, declared = exact(self._example[name]), self._fields["vars"][name]
            if "integer" in declared:
                return int(value)
            is_sequence = type(value) is tuple and "length" in declared
            return [list(each) if type(each) is tuple else each for each in value] if is_sequence else value
        if name in self._fields.get("random", {}):
            return self._random_variable(name, scope.outcome)
        match name:
            case "d":
                return self.numbers.dimension
            case "n":
                return self._n
            case "T":
                return self._steps
            case "zero":
                return self.numbers.point(0)
            case "f":
                return self._drawn(scope, scope.run or 0, scope.update)
            case "Z":
                return self._losses
            case "probs":
                return list(self._probs)
            case "F":
                return mixture(self._losses, self._probs)
            case "removed" | "added":
                return self._losses[self._dataset(scope, name == "added")[scope.pair.position]]
            case "eta" if self._step_size:
                return [self.value(self._step_size, Scope({"t": t})) for t in range(self._steps)]
            case "eta":
                return list(exact(self._example["eta"]))
            case "random_t":
                return scope.outcome.uniform(name, range(self._steps))
            case "hit":
                draws = range(self._steps * self._batch if self._draws_examples else 0)
                positions = [self._drawn_position(scope, draw) for draw in draws]
                if "draw(S)" in repr(self._fields):
                    for run in (0, 1):
                        self._of_one_run("path", scope, run), self._of_one_run("w", scope, run)
                    positions += [at for key, (_, at) in scope.outcome.made.items() if key[0] == "picked"]
                return scope.pair.position in positions
            case "b0" | "G" | "M" | "beta" | "mu" | "rho" | "L":
                return exact(self._example[name])
        if name.endswith("2"):
            return self._of_one_run(name[:-1], scope, 1)
        return self._of_one_run(name, scope, scope.run or 0)

    def _random_variable(self, name, outcome):
        declared = self._fields["random"][name]
        declared = {"law": declared} if isinstance(declared, str) else declared
        if "law" not in declared:
            return laws.of_unknown_laws(outcome, name, declared, self._example[name])
        law = parse(declared["law"]).value
        if law.func.id == "bernoulli":
            sides = laws.options_of("coin", [self.value(law.args[0], Scope({}))])
            return tuple(outcome.draw((name, axis), sides) for axis in range(self.numbers.dimension))
        options = laws.options_of(law.func.id, [self.value(each, Scope({})) for each in law.args])

        def copies(lengths, *place):
            if not lengths:
                return outcome.draw((name, place), options)
            return [copies(lengths[1:], *place, position) for position in range(lengths[0])]

        return copies(_listed(declared.get("length", [])))

    def _of_one_run(self, name, scope, run):
        match name:
            case "S":
                dataset = self._dataset(scope, run)
                ordered = sorted(dataset) if self._fault == "sorted sample" else dataset
                return [self._losses[index] for index in ordered]
            case "counts":
                return [self._dataset(scope, run).count(index) for index in range(len(self._losses))]
            case "F_S":
                return mixture([self._losses[index] for index in self._dataset(scope, run)])
            case "drawn":
                return [self._drawn(scope, run, t) for t in range(self._steps)]
            case "w" if "outputs" in self._example:
                outputs, counts = self._example["outputs"], self._of_one_run("counts", scope, run)
                points = outputs.get(",".join(map(str, counts))) or outputs["*"]
                return exact(points[scope.outcome.uniform("coin", range(len(points)))])
            case "w":
                return self.numbers.point(self.value(self._output, Scope({}, scope.outcome, scope.pair, run)))
        if run not in scope.outcome.runs:
            scope.outcome.runs[run] = self._run(Scope({}, scope.outcome, scope.pair, run))
        return scope.outcome.runs[run]["w" if name == "path" else name]

    def _drawn_position(self, scope, draw):
        sampling = self._fields.get("sampling", "iid")
        if sampling == "cyclic":
            return draw % self._n
        if sampling == "iid":
            return scope.outcome.uniform(("position", draw), range(self._n))
        left = list(range(self._n))
        for earlier in range(draw - draw % self._n, draw + 1):
            left.remove(position := scope.outcome.uniform(("position", earlier), left))
        return position

    def _drawn(self, scope, run, t):
        if "f" in self._example:
            return self._losses[0]
        if not self._draws_examples:
            return self._of_one_run("F_S", scope, run)
        dataset, draws = self._dataset(scope, run), range(t * self._batch, (t + 1) * self._batch)
        return mixture([self._losses[dataset[self._drawn_position(scope, draw)]] for draw in draws])

    def _run(self, scope):
        """Each name of the state after 0, 1, ..., T updates."""
        state = self._assign(self._init, {"w": self.numbers.point(self.value(self._start, scope))}, scope)
        history = {name: [value] for name, value in state.items()}
        for t in range(self._steps):
            known = {name: values[t] for name, values in history.items()} | {"t": t, "path": history["w"][:]}
            after = self._assign(self._step, known, scope._replace(update=t))
            after["w"] = self._project(after["w"], self._domain)
            for name, values in history.items():
                values.append(after[name])
        return history

    def _assign(self, lines, variables, scope):
        for line in lines:
            value = self.value(line.value, scope._replace(variables=variables))
            target, own = (
                getattr(line, "target", None) or line.targets[0],
                scope._replace(variables=variables),
            )
            name, is_entry = getattr(target, "value", target).id, isinstance(target, ast.Subscript)
            index = self.numbers.whole(self.value(target.slice, own)) if is_entry else None
            if isinstance(line, ast.AugAssign):
                old = variables[name][index or 0] if is_entry else variables[name]
                value = self.numbers.combine(OPERATORS[type(line.op)], old, value)
            if is_entry:
                value = [
                    None if index is None else value if at == index else x
                    for at, x in enumerate(variables[name])
                ]
            variables = {**variables, name: value}
        return variables

    def _project(self, point, region):
        point = self.numbers.point(point)
        if None in point or not region:
            return self.numbers.point(None) if region else point
        self.spend(10)
        return region.project(self.numbers, point)

    def call(self, name, tree, scope):
        if name in ("E", "Pr", "Var", "worst"):
            return self._over_outcomes(name, tree, scope)
        if name in ("entropy", "info"):
            return self._information(tree, scope)
        if name == "dp_delta":
            return self._privacy(tree, scope)
        if name == "draw" and getattr(tree.args[0], "id", "") == "S":
            position = scope.outcome.uniform(
                ("picked", tree, scope.uses, scope.update, scope.turns), range(self._n)
            )
            return self.predefined("S", scope)[position]
        if name in ("mean_pair", "worst_pair"):
            return self._over_pairs(name, tree.args[0], scope)
        numbers, arguments = self.numbers, [self.value(argument, scope) for argument in tree.args]
        if name in laws.LAWS:
            options, key = laws.options_of(name, arguments), self._key(tree, scope)
            return laws.inverted(scope.outcome, key, options) if options else numbers.missing()
        match name, *arguments:
            case "kl" | "tv", p, q:
                return None if p is None else laws.distance(numbers, name, p, q)
            case "bernoulli", rate:
                return self._bernoulli(rate, tree, scope)
        named = {each.arg: self.value(each.value, scope) for each in tree.keywords}
        if name == "project" and None not in named.values():
            return self._project(arguments[0], named.get("onto", self._domain))
        if _is_missing([*arguments, *named.values()]):
            # What else is missing, the problem may also be ill posed.
            numbers.leeway |= {"undefined"} if name in _ENVELOPES else set()
            return None
        is_pl = name == "argmin" and "pl" in self._words_of(tree.args[0])
        return self._of_objects("lowest_point" if is_pl else name, arguments, named.get("within"))

    def _words_of(self, tree):
        return self._fields.get("vars", {}).get(getattr(tree, "id", None), {}).get("is", ())

    def _of_objects(self, name, arguments, within):
        numbers, solver = self.numbers, self._solver
        match name, *arguments:
            case "radius", ball:
                return ball.radius
            case "max_norm" | "diameter", region:
                return getattr(region, name)(numbers)
            case "lmo", region, a:
                return region.lowest(numbers, numbers.point(a))
            case "ridge", factor:
                return Risk([(factor, RIDGE)])
            case "linear", a:
                return linear(numbers.point(a))
            case "grad", function:
                return Risk(as_function(function).parts, is_operator=True)
            case "grad", function, point:
                return self.of_loss(function, "gradient", numbers.point(point))
            case "argmin" | "infimum" | "lowest_point", function:
                return getattr(solver, name)(as_function(function), within or self._domain)
            case "root", operator:
                return solver.root(operator, within)
            case "fixed_point", operator:
                return solver.fixed_point(operator)
            case _, function, point, step if name in _ENVELOPES:
                return self._envelope(name, as_function(function), numbers.point(point), step, within)
        raise NotImplementedError(name)

    def _key(self, tree, scope):
        """It does not name the run, so the two runs of a pair share the draw."""
        if self._fault == "reused draw" and scope.turns:
            return tree, scope.uses, scope.turns[-1]
        return tree, scope.uses, scope.update, scope.turns

    def _bernoulli(self, rate, tree, scope):
        rates, key = (
            rate if isinstance(rate, tuple) else (rate,) * self.numbers.dimension,
            self._key(tree, scope),
        )
        if any(each is None or not 0 <= each <= 1 for each in rates):
            return self.numbers.missing()
        return tuple(
            laws.inverted(scope.outcome, (key, axis), [(1 - each, 0), (each, 1)])
            for axis, each in enumerate(rates)
        )

    def _envelope(self, name, loss, point, step, within):
        numbers = self.numbers
        if (nearest := self._solver.resolvent(loss, point, step, within)) is None:
            return None
        move = numbers.combine("-", point, nearest)
        if name == "env":
            penalty = numbers.scalar("/", numbers.dot(move, move), 2 * step)
            return numbers.scalar("+", loss.value(numbers, nearest), penalty)
        return numbers.combine("/", move, step) if name == "env_grad" else nearest

    def _privacy(self, tree, scope):
        """dp_delta(observed(x, x2), eps)."""
        observed, eps = tree.args
        found = [
            every_outcome(lambda each, one=one: self.value(one, scope._replace(outcome=each)))
            for one in observed.args
        ]
        if _is_missing(found):
            return None
        return laws.hockey_stick(self.numbers, *found, self.value(eps, scope))

    def _over_outcomes(self, name, tree, scope):
        numbers, named = self.numbers, {keyword.arg: keyword.value for keyword in tree.keywords}
        conditions, knowing = [named[key] for key in named if key == "given"], named.get("knowing")
        known = knowing and laws.key_of(self.value(knowing, scope))

        def experiment(outcome):
            inner = scope._replace(outcome=outcome)
            if knowing and (seen := laws.key_of(self.value(knowing, inner))) != known:
                return None if _is_missing(seen) else False, None
            if not (is_given := self.all_true(conditions, inner)):
                return is_given, None
            return True, self.all_true(tree.args, inner) if name == "Pr" else self.value(tree.args[0], inner)

        outcomes = every_outcome(experiment)
        kept = [(chance, value) for chance, (is_given, value) in outcomes if is_given]
        if (
            not kept
            or (knowing and _is_missing(known))
            or any(is_given is None for _, (is_given, _) in outcomes)
        ):
            return numbers.missing()
        if name == "Var":
            gaps = [(chance, numbers.combine("-", value, self._average(kept))) for chance, value in kept]
            kept = [
                (p, numbers.dot(gap, gap) if type(gap) is tuple else numbers.scalar("*", gap, gap))
                for p, gap in gaps
            ]
        return self._largest(kept) if name == "worst" else self._average(kept)

    def _information(self, tree, scope):
        """By entropies: I(x; y | z) = H(x, z) + H(y, z) - H(x, y, z) - H(z)."""
        trees = [tree.args[0], tree.args[-1], *(keyword.value for keyword in tree.keywords)]
        outcomes = every_outcome(
            lambda each: [self.value(one, scope._replace(outcome=each)) for one in trees]
        )
        if any(_is_missing(values) for _, values in outcomes):
            return self.numbers.missing()
        xz, yz, xyz, z = (
            laws.entropy(
                self.numbers, [(p, [values[i] for i in kept] + values[2:]) for p, values in outcomes]
            )
            for kept in ([0], [1], [0, 1], [])
        )
        return self.numbers.scalar("-", self.numbers.scalar("+", xz, yz), self.numbers.scalar("+", xyz, z))

    def _over_pairs(self, name, tree, scope):
        found = []
        for *dataset, added in product(range(len(self._losses)), repeat=self._n + 1):
            chance = math.prod(self._probs[index] for index in (*dataset, added))
            # The worst case is over the sample space, whatever the probabilities.
            if chance or name == "worst_pair":
                for position in range(self._n):
                    pair = _replaced(tuple(dataset), position, added)
                    found.append((chance, self._whatever_is_drawn(tree, scope._replace(pair=pair))))
        return self._largest(found) if name == "worst_pair" else self._average(found)

    def _largest(self, weighted):
        return self.numbers.fold("max", (value for _, value in weighted), weighted[0][1])

    def _average(self, weighted):
        numbers = self.numbers
        total = numbers.fold("+", (numbers.combine("*", chance, value) for chance, value in weighted), 0)
        return numbers.combine("*", total, 1 / Fraction(sum(chance for chance, _ in weighted)))


def _is_missing(value):
    return any(map(_is_missing, value)) if isinstance(value, list | tuple) else value is None


def _replaced(dataset, position, added):
    return Pair(dataset, (*dataset[:position], added, *dataset[position + 1 :]), position)
