"""The value of each form of expression, for a batch of cases."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeAlias, cast

import numpy as np

from boundcheck.errors import TooLargeError
from boundcheck.kernel import expressions as e
from boundcheck.kernel.expressions import Basic, Expr, SequenceOf
from boundcheck.solvers import arrays as ops
from boundcheck.solvers.arrays import Array
from boundcheck.solvers.batch import Batch
from boundcheck.solvers.floats import calls, chance, functions, information, sequences
from boundcheck.solvers.floats.datasets import Datasets, Pairs, Population, Sorted, UnlistedPositionError
from boundcheck.solvers.floats.examples import ExampleReader, each_alone
from boundcheck.solvers.floats.laws import KeptDraws
from boundcheck.solvers.floats.merged import Merged
from boundcheck.solvers.floats.operations import OPERATIONS, TYPED_OPERATIONS
from boundcheck.solvers.floats.options import FloatOptions
from boundcheck.solvers.floats.sampled import Sampled
from boundcheck.solvers.floats.values import (
    Entries,
    FloatDomain,
    FloatElement,
    FloatMixture,
    FloatValue,
    Lazy,
    Numeric,
)
from boundcheck.solvers.floats.workspace import LARGEST_INT, Workspace, lift
from boundcheck.solvers.work import Price

_PAIR_AXES = (ops.DATASET_AXIS, ops.SWAP_AXIS)


@dataclass(slots=True)
class FloatFrame:
    """The variables of one turn of a loop or one line of a run, and the values that read no later ones."""

    variables: Mapping[str, FloatValue]
    turn: int = 0
    known: dict[Expr, FloatValue] = field(default_factory=dict)


Frames: TypeAlias = tuple[FloatFrame, ...]
History: TypeAlias = dict[str, list[FloatElement]]


class FloatEvaluator(Workspace):
    """`pairs` are what `ThePair` stands for."""

    def __init__(self, batch: Batch, options: FloatOptions, pairs: Datasets | None = None) -> None:
        super().__init__(batch, options)
        self.root, self.pairs = FloatFrame({}), pairs
        self._histories: dict[e.Recurrence, History] = {}
        self._laws = KeptDraws()
        self._by_order: dict[int, FloatEvaluator] = {}

    def value(self, expr: Expr, frames: Frames = ()) -> FloatValue:
        frames = frames or (self.root,)
        known = frames[expr.depth].known
        result = known.get(expr)
        if result is None:
            result = known[expr] = self.compute(expr, frames)
            self.meter.spend(Price.OPERATION + self.entry_price * getattr(result, "size", 0))
        return result

    def compute(self, expr: Expr, frames: Frames) -> FloatValue:
        return FORMS[type(expr)](self, expr, frames)

    def array(self, expr: Expr, frames: Frames = ()) -> Array:
        return lift(cast("Numeric", self.value(expr, frames)))

    def _optional(self, expr: Expr | None, frames: Frames) -> Array | None:
        return None if expr is None else self.array(expr, frames)

    def _size(self, expr: Expr) -> int:
        return int(self.array(expr).item())

    def _entries(self, expr: Expr, frames: Frames) -> Entries[FloatElement]:
        return cast("Entries[FloatElement]", self.value(expr, frames))

    def _constant(self, expr: e.Constant, frames: Frames) -> Numeric:
        is_small_int = expr.value.denominator == 1 and abs(expr.value.numerator) < LARGEST_INT
        return expr.value.numerator if is_small_int else ops.number(expr.value)

    def _given(self, expr: Expr) -> Any:
        """An unknown, as the batch holds it."""
        return self.batch.values[cast(e.Unknown, expr).name]

    def _unknown(self, expr: e.Unknown, frames: Frames) -> FloatValue:
        return self._declared(expr.type, self.batch.values[expr.name])

    def _declared(self, type_: e.ExprType, value: Any) -> FloatValue:
        if isinstance(value, np.ndarray):
            return sequences.rows(self, value.astype(float, copy=False), _nesting(type_))
        if type_ == SequenceOf(Basic.FUNCTION):
            return Entries(each_alone(value))
        if isinstance(type_, SequenceOf):
            return Entries([cast("FloatElement", self._declared(type_.element, each)) for each in value])
        if type_ is Basic.OPERATOR:
            return FloatMixture(value)
        return FloatMixture(((value, None),)) if type_ is Basic.FUNCTION else cast("FloatValue", value)

    def _apply(self, expr: e.Apply | e.Coordinatewise, frames: Frames) -> FloatValue:
        operands = [self.value(operand, frames) for operand in expr.operands]
        if operation := OPERATIONS.get(expr.op):
            return operation(self, *operands)
        return TYPED_OPERATIONS[expr.op](self, _element(expr.operands[0]), *operands)

    def _if(self, expr: e.If, frames: Frames) -> FloatValue:
        truth = self.array(expr.test, frames)
        if (truth == 1).all() or not truth.any():
            return self.value(expr.if_true if truth.any() else expr.if_false, frames)
        branches = (cast("FloatElement", self.value(each, frames)) for each in (expr.if_true, expr.if_false))
        return self.select(truth, *branches)

    def _logic(self, expr: e.Logic, frames: Frames) -> Array:
        is_and = expr.how == "and"
        result = self.array(expr.conditions[0], frames)
        for condition in expr.conditions[1:]:
            if (result != is_and).all():
                break
            other = self.array(condition, frames)
            result = self.where(result, other, 0) if is_and else self.where(result, 1, other)
        return result

    def _loop(self, loop: e.Loop, frames: Frames) -> Entries[FloatElement]:
        over = sequences.walked(self, self._entries(loop.over, frames))
        if loop.one_by_one:
            over = sequences.one_by_one(self, _element(loop.over), over)
        # A loop that reads no outer variable may be evaluated outside the loops that it was written in.
        outer = (*frames, *(self.root,) * loop.level)[: loop.level]
        found: list[tuple[FloatElement, Array | None]] = []
        for turn, (item, copies) in enumerate(over):
            inner = (*outer, FloatFrame({loop.name: item}, turn))
            if loop.test and (copies is None or copies.any()):
                copies = self._both(copies, self.array(loop.test, inner))
            if copies is not None and not copies.any():
                continue
            if not loop.flatten:
                found.append((cast("FloatElement", self.value(loop.body, inner)), copies))
                continue
            entries = sequences.walked(self, self._entries(loop.body, inner))
            entries = entries if copies is None else sequences.never_bare(self, _element(loop), entries)
            found += [(value, self._both(copies, own)) for value, own in entries]
        kept = [copies for _, copies in found]
        return Entries(
            [value for value, _ in found], kept if any(each is not None for each in kept) else None
        )

    def _both(self, outer: Array | None, inner: Array | None) -> Array | None:
        if outer is None or inner is None:
            return inner if outer is None else outer
        return self.masked_product(outer, inner)

    def _reduce(self, expr: e.Reduce, frames: Frames) -> Numeric:
        entries = cast("Entries[Numeric]", self.value(expr.sequence, frames))
        empty = cast("Numeric | None", expr.empty and self.value(expr.empty, frames))
        return sequences.reduce(self, expr.how, expr.type, entries, empty)

    def _solve(self, expr: e.Prox | e.Argmin, frames: Frames) -> Array:
        function = cast(FloatMixture, self.value(expr.function, frames))
        domain = cast("FloatDomain | None", expr.within and self.value(expr.within, frames))
        if isinstance(expr, e.Argmin):
            return functions.minimiser(self, function, self._size(expr.dimension), domain)
        point, step = self.array(expr.point, frames), self.array(expr.step, frames)
        return functions.proximal_point(
            self, function, point, step, domain, self._optional(expr.concavity, frames)
        )

    def _trajectory(self, expr: e.Trajectory, frames: Frames) -> Entries[FloatElement]:
        if expr.run not in self._histories:
            draws, steps = self.draws, self._size(expr.run.steps)
            draws.planned = max(draws.planned, steps)
            merges = isinstance(draws, Merged) and expr.run in self.options.merged and not draws.has_drawn
            runs = [*filter(self._can_run, self.options.merged)] if merges else [expr.run]
            histories: dict[e.Recurrence, History] = {run: {name: [] for name, _ in run.init} for run in runs}
            for t in range(-1, steps):
                for run, history in histories.items():
                    self._update(run, history, t)
                if merges and cast(Merged, draws).has_drawn:
                    states = [values for history in histories.values() for values in history.values()]
                    self.meter.spend(
                        Price.MERGE + 8 * self.entry_price * sum(getattr(s[-1], "size", 1) for s in states)
                    )
                    cast(Merged, draws).merge(states)
            self._histories |= histories
        return Entries(self._histories[expr.run][expr.name])

    def _can_run(self, run: e.Recurrence) -> bool:
        """A claim may have one run on a random sample, and others inside a pair form."""
        foreign = e.ThePair if self.pairs is None else e.Independent
        return not any(foreign in line.forms for _, line in (*run.init, *run.step))

    def _update(self, run: e.Recurrence, history: History, t: int) -> None:
        """Update number `t`, or for -1 the start."""
        variables: dict[str, FloatValue] = {name: values[-1] for name, values in history.items() if values}
        if t >= 0:
            variables |= {"t": t, "path": Entries(Lazy(t + 1, history.get("w", []).__getitem__))}
        for name, line in run.init if t < 0 else run.step:
            variables[name] = self.value(line, (self.root, FloatFrame(variables, max(t, 0))))
        for name, values in history.items():
            values.append(cast("FloatElement", variables[name]))

    def _reader(self, data: e.Data, second: bool = False) -> ExampleReader:
        datasets = self.draws.datasets or self.draws.use(self._datasets(data))
        return ExampleReader(self, self._given(data.losses), datasets, second)

    def _datasets(self, data: e.Data) -> Datasets:
        if isinstance(data, e.Independent):
            return Population(self._given(data.probs), self._size(data.size), self.limit)
        if isinstance(data, e.Given):
            return Sorted(self._given(data.counts), self._given(data.counts2) if data.counts2 else None)
        assert self.pairs is not None
        return self.pairs

    def _examples(self, expr: e.Examples, frames: Frames) -> Entries[FloatMixture]:
        reader = self._reader(expr.data, expr.second)
        return reader.in_order() if expr.in_order else reader.by_count()

    def _drawn(self, expr: e.Drawn, frames: Frames) -> Entries[FloatMixture]:
        reader, steps = self._reader(expr.schedule.data, expr.second), self._size(expr.schedule.steps)
        return Entries(Lazy(steps, partial(reader.drawn, expr.schedule, steps)))

    def _hit(self, expr: e.Hit, frames: Frames) -> Array:
        return self._reader(expr.schedule.data).hit(expr.schedule, self._size(expr.schedule.steps))

    def _bernoulli(self, expr: e.Bernoulli, frames: Frames) -> Array:
        rate, key = self.array(expr.rate, frames), _draw_key(expr, frames)
        is_rate = (rate >= 0) & (rate <= 1)
        chances = [np.where(is_rate, 1 - rate, 1), np.where(is_rate, rate, 0)]
        tosses = [self.draws.coin((*key, axis), chances) for axis in range(self._size(expr.dimension))]
        return self.undefined_unless(
            is_rate, np.array(np.broadcast_arrays(*self.align(*tosses)), dtype=float)
        )

    def _choice(self, expr: e.Choice, frames: Frames) -> Array:
        return self._laws.choice(
            self, _draw_key(expr, frames), expr.second, self._entries(expr.chances, frames)
        )

    def _copies(self, expr: e.Copies, frames: Frames) -> Entries[FloatElement]:
        size, values = self._size(expr.size), self._entries(expr.values, frames)
        copies = self._laws.copies(self, _draw_key(expr, frames), size, self._entries(expr.chances, frames))
        value_at = partial(sequences.entry, self, _element(expr), values)
        if expr.in_order:
            return Entries(Lazy(size, lambda position: value_at(copies.side_at(self, position))))
        counts = copies.counts(self)
        return Entries(Lazy(len(counts), value_at), list(counts))

    def _picked(self, expr: e.Picked, frames: Frames) -> FloatElement:
        return self._reader(expr.data, expr.second).picked(_draw_key(expr, frames), expr.type is Basic.TRUTH)

    def _joint(self, expr: e.Joint, frames: Frames) -> FloatValue:
        return information.joint(
            self, [(each, cast("FloatElement", self.value(each, frames))) for each in expr.values]
        )

    def _normal(self, expr: e.Normal, frames: Frames) -> Array:
        return self.draws.normal(_draw_key(expr, frames), self._size(expr.dimension))

    def _uniform(self, expr: e.Uniform, frames: Frames) -> Array:
        sides = self._size(expr.size)
        return self.draws.coin(expr.label, [ops.number(1 / sides)] * sides).astype(float)

    def _over_outcomes(self, expr: e.Expectation | e.Worst, frames: Frames) -> Array:
        given = self._optional(expr.given, frames)
        value, plan = self.array(expr.value, frames), self.options.sampling
        self.meter.spend(6 * Price.OPERATION + 4 * self.entry_price * value.size)
        is_sampled = isinstance(self.draws, Sampled) and any(arg.random for arg in expr.args)
        self.sampled |= is_sampled
        if isinstance(expr, e.Worst):
            return chance.worst(self, value, given)
        if plan and is_sampled and cast(Sampled, self.draws).varied:
            return chance.sampled_expectation(self, value, given, plan.margin)
        return chance.expectation(self, value, given)

    def _over_pairs(self, expr: e.OverPairs, frames: Frames) -> Array:
        """The pairs are listed with no more of their order than the formula reads."""
        for part in expr.value.parts() if expr.depth else ():
            if isinstance(part, e.Variable) and part.level in expr.levels:
                _require_one_outcome(frames[part.level].variables.get(part.name))
        ordered = 0
        while True:
            inside = self._inside_pairs(expr.population, ordered)
            fresh = (inside.root, *(FloatFrame(frame.variables, frame.turn) for frame in frames[1:]))
            try:
                value = inside.array(expr.value, fresh)
                break
            except UnlistedPositionError as error:
                ordered = error.position + 1
        self.sampled |= inside.sampled
        self.longest_range = max(self.longest_range, inside.longest_range)
        if expr.how == "worst":
            return np.asarray(value.max(axis=_PAIR_AXES, keepdims=True))
        weights = cast(Pairs, inside.pairs).weights(value)
        return np.asarray(inside.masked_product(weights, value).sum(axis=_PAIR_AXES, keepdims=True))

    def on_pairs(self, pairs: Datasets) -> FloatEvaluator:
        return FloatEvaluator(self.batch, self.options, pairs)

    def _inside_pairs(self, population: e.Independent, ordered: int) -> FloatEvaluator:
        if ordered not in self._by_order:
            pairs = Pairs(self._given(population.probs), self._size(population.size), ordered, self.limit)
            self._by_order[ordered] = self.on_pairs(pairs)
        inside = self._by_order[ordered]
        inside.meter, inside.limit, inside.draws.limit = self.meter, self.limit, self.limit
        inside.wanted, inside.outside, inside.too_long = self.wanted, self.outside, self.too_long
        inside.unsure, inside.envelopes = self.unsure, self.envelopes
        return inside

    def _release(self, expr: e.Release, frames: Frames) -> Array:
        return calls.release(self, expr, {key: self.value(each, frames) for key, each in expr.arguments})

    def _measure(self, expr: e.Measure, frames: Frames) -> Array:
        argument = self.array(expr.argument, frames) if expr.argument else 0
        return calls.measure(self, expr.name, self.array(expr.mechanism, frames), argument)

    def _external(self, expr: e.External, frames: Frames) -> Array:
        return calls.call(self, expr, [self.array(operand, frames) for operand in expr.operands])


def _element(sequence: Expr) -> e.ExprType:
    return cast(SequenceOf, sequence.type).element


def _nesting(type_: e.ExprType) -> int:
    return 1 + _nesting(type_.element) if isinstance(type_, SequenceOf) else 0


def _draw_key(
    expr: e.Bernoulli | e.Normal | e.Choice | e.Copies | e.Picked, frames: Frames
) -> tuple[int | str, ...]:
    return expr.site, *(frames[turn.level].turn for turn in expr.turns)


def _require_one_outcome(value: FloatValue | None) -> None:
    """The axes of the enclosing outcomes would be mistaken for those of the pairs."""
    for entry in value.values if isinstance(value, Entries) else ():
        _require_one_outcome(entry)
    arrays = [weight for _, weight in value.parts] if isinstance(value, FloatMixture) else [value]
    if any(
        isinstance(each, np.ndarray) and each.shape[-ops.NUMBER_AXES : -1] != (1, 1, 1) for each in arrays
    ):
        raise TooLargeError("a pair form reads a variable with many outcomes. Move it out of the loop.")


FORMS: dict[type[Expr], Callable[[FloatEvaluator, Any, Frames], FloatValue]] = {
    e.Constant: FloatEvaluator._constant,
    e.Word: lambda self, expr, frames: expr.text,
    e.Unknown: FloatEvaluator._unknown,
    e.Variable: lambda self, expr, frames: frames[expr.level].variables[expr.name],
    e.Turn: lambda self, expr, frames: frames[expr.level].turn,
    e.Apply: FloatEvaluator._apply,
    e.Coordinatewise: FloatEvaluator._apply,
    e.If: FloatEvaluator._if,
    e.Logic: FloatEvaluator._logic,
    e.Listed: lambda self, expr, frames: Entries(
        [cast("FloatElement", self.value(x, frames)) for x in expr.entries]
    ),
    e.Loop: FloatEvaluator._loop,
    e.Reduce: FloatEvaluator._reduce,
    e.Prox: FloatEvaluator._solve,
    e.Argmin: FloatEvaluator._solve,
    e.Trajectory: FloatEvaluator._trajectory,
    e.OverPairs: FloatEvaluator._over_pairs,
    e.Counts: lambda self, expr, frames: self._reader(expr.data, expr.second).counts(),
    e.Examples: FloatEvaluator._examples,
    e.Differing: lambda self, expr, frames: self._reader(expr.data, expr.second).differing(),
    e.Drawn: FloatEvaluator._drawn,
    e.Hit: FloatEvaluator._hit,
    e.Bernoulli: FloatEvaluator._bernoulli,
    e.Normal: FloatEvaluator._normal,
    e.Choice: FloatEvaluator._choice,
    e.Copies: FloatEvaluator._copies,
    e.Picked: FloatEvaluator._picked,
    e.Joint: FloatEvaluator._joint,
    e.Uniform: FloatEvaluator._uniform,
    e.Expectation: FloatEvaluator._over_outcomes,
    e.Worst: FloatEvaluator._over_outcomes,
    e.Law: lambda self, expr, frames: calls.law(self, cast("Numeric", self.value(expr.value, frames))),
    e.Release: FloatEvaluator._release,
    e.Measure: FloatEvaluator._measure,
    e.External: FloatEvaluator._external,
}
"""Every form but the datasets, which are read through their counts, their examples or a schedule."""
