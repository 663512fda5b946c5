"""The exact value of an expression on one case."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial, reduce
from typing import TypeAlias, assert_never, cast

from flint import fmpq

from boundcheck.errors import TooMuchWorkError
from boundcheck.kernel import chains, draws, external, information, limits, privacy, prox, reals, releases
from boundcheck.kernel import expressions as e
from boundcheck.kernel.arithmetic import Vector
from boundcheck.kernel.expressions import Expr, Op
from boundcheck.kernel.mixtures import least_curvature
from boundcheck.kernel.objects import WITH_GUESSES
from boundcheck.kernel.operations import OPERATIONS, entries_of, reduction, require
from boundcheck.kernel.outcomes import Branch, Found, Outcomes
from boundcheck.kernel.reals import INFINITY, ONE, ZERO, Missing, Real
from boundcheck.kernel.samples import DETAILS, Pair, Sample, TooLittleDetailError, all_pairs, given_pair
from boundcheck.kernel.values import (
    Exact,
    ExactDomain,
    ExactEntries,
    Group,
    Grouped,
    Indexed,
    JointLaw,
    Mixture,
    average,
    choose,
    first_missing,
    listed,
    on_coordinates,
)

Sampler: TypeAlias = Callable[
    [e.Expectation | e.Worst, Sequence[Mapping[str, Exact]], Pair | None, int], Real | Vector
]
"""A confidence interval, from the form, the variables of levels 1 and up, the pair and the level."""
State: TypeAlias = Mapping[str, Exact]

_OPERATIONS_OF_AN_OUTCOME, _MANY_STATES = 64, 4096
_ONLY_SAMPLED = Missing("unknown", "normal() has infinitely many outcomes, so it can only be sampled")
_IMPOSSIBLE = "conditioning on an event of probability 0"
_ON_EQUAL_OPERANDS = {Op.LESS: ZERO, Op.AT_MOST: ONE, Op.EQUAL: ONE}


@dataclass(frozen=True)
class Oracles:
    """Untrusted sources of guesses. A wrong guess can only leave a case undecided."""

    prox: prox.Guesser
    privacy: privacy.BracketGuesser
    returns: external.Returns = field(default_factory=dict)


@dataclass
class Attempt:
    """One evaluation of a case: what it may use, and what it notes on the way."""

    oracles: Oracles
    level: int = 0
    sampler: Sampler | None = None
    operations: int = 0
    allowed: int = 4 * limits.OPERATIONS
    sampled: bool = False
    brackets: list[privacy.Bracket] = field(default_factory=list)
    calls: dict[str, str] = field(default_factory=dict)

    def allow_an_outcome(self) -> None:
        self.allowed = min(self.allowed + _OPERATIONS_OF_AN_OUTCOME, 40 * limits.OPERATIONS)

    def spend(self, operations: int) -> None:
        self.operations += operations
        if self.operations > self.allowed:
            raise TooMuchWorkError


@dataclass(slots=True)
class Frame:
    """The variables of one turn of a loop or one line of a run, and the values that read no later ones."""

    variables: State
    turn: int = 0
    known: dict[Expr, tuple[Exact, Branch]] = field(default_factory=dict)


Stack: TypeAlias = tuple[Frame, ...]


class Evaluator:
    """A value is used again only while its variables stand and the draws that it read come out the same."""

    def __init__(self, unknowns: State, attempt: Attempt, pair: Pair | None = None) -> None:
        self._unknowns, self._attempt, self._pair = unknowns, attempt, pair
        self.outcomes, self.root = Outcomes(), Frame({})
        self._samples: dict[e.Data, Sample] = {}
        self._merged: dict[tuple[e.Recurrence, ...], list[Branch]] = {}
        self._states: dict[e.Recurrence, list[tuple[State, Branch]]] = {}

    def value(self, expr: Expr, stack: Stack = ()) -> Exact:
        stack = stack or (self.root,)
        known = stack[expr.depth].known
        found = known.get(expr)
        if found is None or not self.outcomes.reaches(found[1]):
            self._attempt.spend(1)
            found = known[expr] = self.outcomes.traced(partial(self.compute, expr, stack))
        return found[0]

    def number(self, expr: Expr, stack: Stack = ()) -> Real:
        return cast(Real, self.value(expr, stack))

    def _size(self, expr: Expr) -> int:
        return int(cast(fmpq, self.value(expr)))

    def _entries(self, expr: Expr) -> list[Exact]:
        return entries_of(cast(ExactEntries, self.value(expr)))

    def compute(self, expr: Expr, stack: Stack) -> Exact:
        match expr:
            case e.Apply():
                return self._apply(expr, stack)
            case e.Variable():
                return stack[expr.level].variables[expr.name]
            case e.Unknown():
                return self._unknowns[expr.name]
            case e.Constant():
                return reals.rational(expr.value)
            case e.Word():
                return expr.text
            case e.Turn():
                return fmpq(stack[expr.level].turn)
            case e.Coordinatewise():
                operation = cast(Callable[..., Real], OPERATIONS[expr.op])
                return on_coordinates(operation, *(self.value(each, stack) for each in expr.operands))
            case e.If():
                branches = (partial(self.value, each, stack) for each in (expr.if_true, expr.if_false))
                return choose(self.number(expr.test, stack), *branches)
            case e.Logic():
                return self._logic(expr, stack)
            case e.Listed():
                return listed([self.value(entry, stack) for entry in expr.entries])
            case e.Loop():
                return self._loop(expr, stack)
            case e.Reduce():
                return self._reduce(expr, stack)
            case e.Prox() | e.Argmin():
                return first_missing(self.value(arg, stack) for arg in expr.args) or self._solve(expr, stack)
            case e.Trajectory():
                return Indexed(self._size(expr.run.steps) + 1, lambda t: self._state(expr.run, t)[expr.name])
            case e.Counts() | e.Examples() | e.Differing():
                return self._of_the_data(expr)
            case e.Drawn() | e.Hit():
                return self._of_the_schedule(expr)
            case e.Bernoulli():
                return self._bernoulli(expr, stack)
            case e.Uniform():
                sides = self._size(expr.size)
                return self._toss(expr.label, lambda: [fmpq(1, sides)] * sides)
            case e.Choice() | e.Copies():
                return first_missing(self.value(arg, stack) for arg in expr.args) or self._drawn(expr, stack)
            case e.Picked():
                return self._picked(expr, stack)
            case e.Joint():
                return self._joint(expr, stack)
            case e.Normal():
                return _ONLY_SAMPLED
            case e.Expectation() | e.Worst() | e.Law():
                return self._over_outcomes(expr, stack)
            case e.OverPairs():
                return self._over_pairs(expr, stack)
            case e.Release() | e.Measure() | e.External():
                return first_missing(self.value(arg, stack) for arg in expr.args) or self._call(expr, stack)
            case e.Given() | e.Independent() | e.ThePair():
                raise TypeError("a dataset is read through its counts, its examples or a schedule")
            case _:
                assert_never(expr)

    def _apply(self, expr: e.Apply, stack: Stack) -> Exact:
        operands = [self.value(operand, stack) for operand in expr.operands]
        if missing := first_missing(operands):
            return missing
        if expr.op in _ON_EQUAL_OPERANDS and expr.operands[0] is expr.operands[1]:
            return _ON_EQUAL_OPERANDS[expr.op]
        if expr.op in WITH_GUESSES:
            return WITH_GUESSES[expr.op](self._attempt.oracles.prox, *operands)
        return OPERATIONS[expr.op](*operands)

    def _logic(self, expr: e.Logic, stack: Stack) -> Real:
        open_truth = ONE if expr.how == "and" else ZERO
        result: Real = open_truth
        for condition in expr.conditions:
            if isinstance(result, Missing) or (isinstance(result, fmpq) and result != open_truth):
                break
            other = self.number(condition, stack)
            result = reals.where(result, other, ZERO) if open_truth else reals.where(result, ONE, other)
        return result

    def turns(self, loop: e.Loop, stack: Stack) -> Iterator[tuple[Stack, int, Real]]:
        """For each turn that the filter may let through: its variables, its copies, and whether it does."""
        over = cast(ExactEntries | Missing, self.value(loop.over, stack))
        outer, turn = (*stack, *(self.root,) * loop.level)[: loop.level], 0
        for value, copies, present in [Group(over, 1, over)] if isinstance(over, Missing) else over.groups:
            if loop.one_by_one:
                limits.require_short_range(copies)
                # A turn after an undecided entry has no certain number.
                present = reals.UNKNOWN if isinstance(present, reals.Interval) else present
            for _ in range(copies if loop.one_by_one else 1):
                self._attempt.spend(1)
                inner, turn, passes = (*outer, Frame({loop.name: value}, turn)), turn + 1, present
                if loop.test and not isinstance(present, Missing):
                    passes = reals.where(present, self.number(loop.test, inner), ZERO)
                if not reals.is_false(passes):
                    yield inner, 1 if loop.one_by_one else copies, passes

    def _loop(self, loop: e.Loop, stack: Stack) -> Grouped:
        groups = []
        for inner, copies, present in self.turns(loop, stack):
            value = present if isinstance(present, Missing) else self.value(loop.body, inner)
            if not loop.flatten:
                groups.append(Group(value, copies, present))
            elif isinstance(value, Missing):
                groups.append(Group(value, copies, reals.where(present, value, ZERO)))
            else:
                for entry, own, passes in cast(ExactEntries, value).groups:
                    self._attempt.spend(1)
                    groups.append(Group(entry, copies * own, reals.where(present, passes, ZERO)))
        return Grouped(groups)

    def _reduce(self, expr: e.Reduce, stack: Stack) -> Exact:
        sequence = cast(ExactEntries | Missing, self.value(expr.sequence, stack))
        if isinstance(sequence, Missing):
            return sequence
        groups = list(sequence.groups)
        self._attempt.spend(len(groups))
        return reduction(expr.how, Grouped(groups), self.value(expr.empty, stack) if expr.empty else None)

    def _solve(self, expr: e.Prox | e.Argmin, stack: Stack) -> Exact:
        function = cast(Mixture, self.value(expr.function, stack))
        losses, guesser = function.losses, self._attempt.oracles.prox
        domain = cast(ExactDomain, self.value(expr.within, stack)) if expr.within else None
        if isinstance(expr, e.Argmin):
            return prox.minimiser(losses, self._size(expr.dimension), domain, guesser)
        point, step = cast(Vector, self.value(expr.point, stack)), self.number(expr.step, stack)
        stated = self.number(expr.concavity, stack) if expr.concavity else None
        is_posed = ZERO if stated is None else reals.less(step * stated, 1)
        if not reals.is_true(is_posed):
            shown = reduce(reals.maximum, (-least_curvature([(member, ONE)]) for member, _ in function.parts))
            is_short = reals.less(step * shown, 1) if stated is None else is_posed
            is_posed = reals.where(reals.less_equal(shown, 0), ONE, is_short)
        return require(
            reals.where(reals.less(0, step), is_posed, ZERO),
            lambda: prox.proximal_point(losses, point, step, domain, guesser),
            "the prox needs lam > 0, and convex losses or lam * rho < 1",
        )

    def _state(self, run: e.Recurrence, time: int) -> State:
        """The run's names after this many updates."""
        states, outcomes = self._states.setdefault(run, []), self.outcomes
        before = outcomes.deepest
        if len(outcomes.path) > 1 and (run, time) in outcomes.path[1].states:
            outcomes.deepest = max(before, 1)
            return outcomes.path[1].states[run, time]
        while states and not outcomes.reaches(states[-1][1]):
            states.pop()
        while len(states) <= time:
            key, depth = (run, len(states)), states[-1][1].depth if states else 0
            branch = next((each for each in outcomes.path[depth:] if key in each.states), None)
            if branch is None:
                state, branch = outcomes.traced(partial(self._update, run, len(states)))
                branch.states[key] = state
            states.append((branch.states[key], branch))
        outcomes.deepest = max(before, states[time][1].depth)
        return states[time][0]

    def _update(self, run: e.Recurrence, time: int) -> State:
        variables: dict[str, Exact] = {}
        if time:
            path = Indexed(time, lambda t: self._state(run, t)["w"])
            variables = {**self._state(run, time - 1), "t": fmpq(time - 1), "path": path}
        for name, line in run.step if time else run.init:
            variables[name] = self.value(line, (self.root, Frame(variables, max(time - 1, 0))))
        return {name: variables[name] for name, _ in run.init}

    def _last_states(self, runs: tuple[e.Recurrence, ...]) -> list[Branch]:
        """One branch for each distinct way in which the runs can end."""
        if runs not in self._merged:
            branches = [Branch(1, ONE, {})]
            for time in range(self._size(runs[0].steps) + 1):
                merged: dict[Hashable, Branch] = {}
                for start in branches:
                    self._attempt.allow_an_outcome()
                    update = partial(self._update_all, runs, time)
                    for states, end in self.outcomes.each(update, start):
                        new = Branch(1, ZERO, end.urns, states=states)
                        branch = merged.setdefault(chains.identity(states.values(), end.urns), new)
                        branch.weight = reals.settle(branch.weight + end.weight)
                    limits.require_few_outcomes(len(merged))
                if len(merged) >= max(2 * len(branches), _MANY_STATES):
                    # States that still double will hardly begin to merge, and the limit is minutes away.
                    limits.require_few_outcomes(len(merged) << min(self._size(runs[0].steps) - time, 64))
                branches = list(merged.values())
            self._merged[runs] = branches
        return self._merged[runs]

    def _update_all(self, runs: tuple[e.Recurrence, ...], time: int) -> dict[Hashable, State]:
        return {(run, time): self._update(run, time) for run in runs}

    def _sample(self, data: e.Data) -> Sample:
        if data not in self._samples:
            self._samples[data] = self._new_sample(data)
        return self._samples[data]

    def _new_sample(self, data: e.Data) -> Sample:
        if isinstance(data, e.Independent):
            return Sample(self.outcomes, self._size(data.size), None, probs=self._probs(data))
        pair = self._pair
        if isinstance(data, e.Given):
            counts, *others = (
                tuple(int(cast(fmpq, count)) for count in self._entries(each)) for each in data.args[1:]
            )
            if not others:
                return Sample(self.outcomes, sum(counts), counts, list(enumerate(counts)))
            pair = given_pair(counts, others[0])
        assert pair is not None
        known = None if pair.shared is None else (*pair.shared, 1)
        return Sample(self.outcomes, pair.size, known, pair.layout, swap=(pair.removed, pair.added))

    def _probs(self, population: e.Independent) -> tuple[fmpq, ...]:
        return tuple(cast(list[fmpq], self._entries(population.probs)))

    def _of_the_data(self, expr: e.Counts | e.Examples | e.Differing) -> Exact:
        sample, losses, second = self._sample(expr.data), self._entries(expr.data.losses), expr.second
        if isinstance(expr, e.Differing):
            assert sample.swap is not None
            return losses[sample.swap[second]]
        if isinstance(expr, e.Counts):
            return Indexed(len(losses), lambda loss: fmpq(sample.by_loss(sample.tally(), second)[loss]))
        if expr.in_order and sample.probs:
            return Indexed(sample.size, lambda position: losses[sample.kind_at(position)])
        stretches = sample.stretches() if expr.in_order else enumerate(sample.tally())
        return Grouped(
            [Group(losses[sample.loss_of(kind, second)], size) for kind, size in stretches if size]
        )

    def _of_the_schedule(self, expr: e.Drawn | e.Hit) -> Exact:
        schedule = expr.schedule
        sample, steps = self._sample(schedule.data), self._size(schedule.steps)
        batch = partial(sample.batch, schedule.sampling, schedule.batch)
        if isinstance(expr, e.Hit):
            return fmpq(int(any(batch(step)[-1] for step in range(steps))))
        losses = cast(list[Mixture], self._entries(schedule.data.losses))

        # The position that differs may hold the same loss as all the others, and then no draw matters.
        held = sample.by_loss(sample.known, expr.second) if sample.known else ()

        def drawn(step: int) -> Mixture:
            if sample.size in held:
                return losses[held.index(sample.size)]
            tally = sample.by_loss(batch(step), expr.second)
            return losses[tally.index(1)] if schedule.batch == 1 else average(losses, list(map(fmpq, tally)))

        return Indexed(steps, drawn)

    def _toss(self, key: object, chances: Callable[[], Sequence[Real]]) -> Real:
        (side,) = self.outcomes.draw(
            key,
            lambda urns: (((side,), p, urns) for side, p in enumerate(chances()) if not reals.is_false(p)),
        )
        return fmpq(side)

    def _bernoulli(self, expr: e.Bernoulli, stack: Stack) -> Exact:
        rate, key = self.number(expr.rate, stack), _key(expr, stack)
        is_rate = reals.less_equal(0, rate) * reals.less_equal(rate, 1)
        if isinstance(is_rate, reals.Interval):
            return reals.UNKNOWN
        axes = range(self._size(expr.dimension))
        return require(
            is_rate,
            lambda: tuple(self._toss((key, axis), lambda: (ONE - rate, rate)) for axis in axes),
            "a rate of bernoulli outside [0, 1]",
        )

    def _drawn(self, expr: e.Choice | e.Copies, stack: Stack) -> Exact:
        chances = self.value(expr.chances, stack)
        if isinstance(expr, e.Choice):
            return draws.choice(self.outcomes, _key(expr, stack), expr.second, chances)
        values = cast(ExactEntries, self.value(expr.values, stack))
        copies = draws.DrawnCopies(self.outcomes, _key(expr, stack), self._size(expr.size), chances)
        if expr.in_order:
            return Indexed(copies.size, lambda position: values.at(copies.side_at(position)))
        return Grouped([Group(values.at(side), count) for side, count in enumerate(copies.counts()) if count])

    def _picked(self, expr: e.Picked, stack: Stack) -> Exact:
        sample, losses = self._sample(expr.data), self._entries(expr.data.losses)
        kind = sample.kind_drawn(_key(expr, stack))
        return (
            fmpq(int(kind == len(losses)))
            if expr.type is e.Basic.TRUTH
            else losses[sample.loss_of(kind, expr.second)]
        )

    def _joint(self, expr: e.Joint, stack: Stack) -> JointLaw:
        def outcome() -> tuple[Exact, ...]:
            self._attempt.allow_an_outcome()
            return tuple(information.symbol(self.value(each, stack)) for each in expr.values)

        return JointLaw([each for each in self._on_each(expr, outcome) if not reals.is_false(each[1])])

    def _on_each(self, expr: Expr, outcome: Callable[[], Found]) -> list[tuple[Found, Real]]:
        if not any(arg.random for arg in expr.args):
            return [(outcome(), ONE)]
        around, self._states = self._states, {}
        runs = chains.merged_runs(expr.args)
        starts = self._last_states(runs) if runs else [None]
        found = [(x, end.weight) for start in starts for x, end in self.outcomes.each(outcome, start)]
        self._states = around
        return found

    def _over_outcomes(self, expr: e.Expectation | e.Worst | e.Law, stack: Stack) -> Exact:
        attempt = self._attempt

        def outcome() -> tuple[Real, Exact]:
            attempt.allow_an_outcome()
            given = self.number(expr.given, stack) if expr.given else ONE
            value = ZERO if reals.is_false(given) else self.value(expr.value, stack)
            return given, releases.symbol(value) if isinstance(expr, e.Law) else value

        if attempt.sampler and not isinstance(expr, e.Law) and any(arg.random for arg in expr.args):
            attempt.sampled = True
            return attempt.sampler(expr, [each.variables for each in stack[1:]], self._pair, attempt.level)
        weighted = [(value, weight * given) for (given, value), weight in self._on_each(expr, outcome)]
        if isinstance(expr, e.Law):
            return releases.law(weighted)
        total = self.combined(weighted, isinstance(expr, e.Worst))
        if expr.given is None:
            return total
        chance = cast(Real, _mean([(ONE, weight) for _, weight in weighted]))
        divisor = ONE if isinstance(expr, e.Worst) else chance
        return require(
            reals.less(0, chance), lambda: on_coordinates(reals.divide, total, divisor), _IMPOSSIBLE
        )

    def combined(self, weighted: list[tuple[Exact, Real]], is_worst: bool) -> Exact:
        return _largest(weighted) if is_worst else _mean(weighted)

    def _over_pairs(self, expr: e.OverPairs, stack: Stack) -> Exact:
        """Pairs are listed in as little detail as the formula allows."""

        def on(pair: Pair) -> Exact:
            self._attempt.allow_an_outcome()
            inside = type(self)(self._unknowns, self._attempt, pair)
            return inside.value(expr.value, (inside.root, *(Frame(f.variables, f.turn) for f in stack[1:])))

        for detail in DETAILS:
            pairs = all_pairs(self._size(expr.population.size), self._probs(expr.population), detail)
            try:
                weighted = ((pair, ONE if expr.how == "worst" else chance) for pair, chance in pairs)
                found = [(on(pair), weight) for pair, weight in weighted if not reals.is_false(weight)]
                return self.combined(found, expr.how == "worst")
            except TooLittleDetailError:
                continue
        raise AssertionError("an ordered pair leaves nothing open")

    def _call(self, expr: e.Release | e.Measure | e.External, stack: Stack) -> Exact:
        attempt = self._attempt
        if isinstance(expr, e.External):
            values = [self.number(operand, stack) for operand in expr.operands]
            return external.call(expr, values, attempt.oracles.returns, attempt.calls)
        if isinstance(expr, e.Release):
            return releases.mechanism(expr.name, {key: self.value(a, stack) for key, a in expr.arguments})
        mechanism = cast(privacy.Mechanism, self.value(expr.mechanism, stack))
        argument = self.number(expr.argument, stack) if expr.argument else None
        bracket = privacy.bracket(expr.name, mechanism, argument, attempt.level, attempt.oracles.privacy)
        attempt.brackets.append(bracket)
        return bracket.value


def _key(draw: e.Bernoulli | e.Choice | e.Copies | e.Picked, stack: Stack) -> Hashable:
    return draw.site, *(stack[turn.level].turn for turn in draw.turns)


def _mean(weighted: list[tuple[Exact, Real]]) -> Exact:
    """A weight of 0 hides a value that is missing or infinite."""

    def add(weight: Real, total: Real, value: Real) -> Real:
        return reals.settle(total + reals.where(reals.equal(weight, 0), ZERO, weight * value))

    if len(weighted) == 1 and reals.is_true(weighted[0][1]):
        return weighted[0][0]
    total: Exact = ZERO
    for value, weight in weighted:
        total = on_coordinates(partial(add, weight), total, value)
    return total


def _largest(weighted: list[tuple[Exact, Real]]) -> Real:
    values = (reals.where(reals.equal(weight, 0), -INFINITY, cast(Real, value)) for value, weight in weighted)
    return reduce(reals.maximum, values)
