"""The value of each kind of node."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from boundcheck.evaluate import chance, monte_carlo, outside_code, sequences
from boundcheck.evaluate.algebra import ARITHMETIC
from boundcheck.evaluate.session import WORK_OF_AN_OPERATION, Session
from boundcheck.evaluate.values import Items, Value, as_floats
from boundcheck.evaluate.world import Frame, Stack, World
from boundcheck.kernel import reals
from boundcheck.language.functions import FUNCTIONS
from boundcheck.language.nodes import NUMBERS_AND_POINTS, Node, Type
from boundcheck.learning.datasets import Pairs
from boundcheck.solvers import arrays as ops
from boundcheck.solvers.arrays import Array

_WORK_OF_AN_ENTRY, _WORK_OF_AN_ITEM = 0.003, 1
_PAIR_AXES = (ops.DATASET_AXIS, ops.SWAP_AXIS)


class Interpreter:
    def __init__(self, session: Session, all_pairs: bool = False) -> None:
        self.session, self._all_pairs = session, all_pairs
        self._entry_work = _WORK_OF_AN_ENTRY * session.options.entry_weight
        self.root = Frame({})
        self.world = World(session, self, all_pairs)
        self.algebra = self.world.algebra

    def value(self, node: Node, stack: Stack | None = None) -> Value:
        stack = stack or (self.root,)
        known = stack[node.depth].known
        result = known.get(node)
        if result is None:
            result = known[node] = _OPS[node.op](self, node, stack)
            session = self.session
            session.work += WORK_OF_AN_OPERATION + self._entry_work * getattr(result, "size", 0)
            if session.work > session.options.work:
                session.require_room(0)
        return result

    def array(self, node: Node, stack: Stack | None = None) -> Array:
        return self.algebra.lift(self.value(node, stack))

    def _arguments(self, node: Node, stack: Stack) -> list[Value]:
        return [self.value(arg, stack) for arg in node.args]

    def _number(self, node: Node, stack: Stack) -> Value:
        is_small_int = node.value.denominator == 1 and abs(node.value) < 2**53
        return int(node.value) if is_small_int else self.algebra.backend.number(node.value)

    def _variable(self, node: Node, stack: Stack) -> Value:
        level, name = node.value
        return stack[level].variables[name]

    def _state(self, node: Node, stack: Stack) -> Items:
        name, second = node.value
        return Items(self.world.history(second)[name])

    def _widen(self, node: Node, stack: Stack) -> Value:
        value = self.value(node.args[0], stack)
        return self.algebra.point(value) if node.type is Type.POINT else value

    def _arithmetic(self, node: Node, stack: Stack) -> Value:
        left, right = node.args
        return self.algebra.arithmetic(node.op, self.value(left, stack), self.value(right, stack))

    def _compare(self, node: Node, stack: Stack) -> Array:
        return self.algebra.compare(node.op, *self._arguments(node, stack))

    def _connective(self, node: Node, stack: Stack) -> Array:
        is_and = node.op == "and"
        result = self.array(node.args[0], stack)
        for arg in node.args[1:]:
            if (ops.is_false if is_and else ops.is_true)(result).all():
                break
            other = self.value(arg, stack)
            result = (
                self.algebra.select(result, other, 0) if is_and else self.algebra.select(result, 1, other)
            )
        return result

    def _conditional(self, node: Node, stack: Stack) -> Value:
        test, if_true, if_false = node.args
        truth = self.array(test, stack)
        if ops.is_true(truth).all():
            return self.value(if_true, stack)
        if ops.is_false(truth).all():
            return self.value(if_false, stack)
        return self.algebra.select(truth, self.value(if_true, stack), self.value(if_false, stack))

    def _loop(self, node: Node, stack: Stack) -> Items:
        (level, name), (_, body, *filters) = node.value, node.args
        items = self._walked(node, stack)
        # A loop that reads no outer variable may be evaluated outside the loops that it was written in.
        outer = (*stack[:level], *(self.root,) * (level - len(stack)))
        values: list[Value] = []
        kept: list[Array | None] = []
        for position, (item, copies) in enumerate(items.entries()):
            inner = (*outer, Frame({name: item}, position))
            if filters:
                copies = self._both(copies, self.array(filters[0], inner))
            if copies is not None and ops.is_false(copies).all():
                continue
            result = self.value(body, inner)
            if body.type is Type.SEQUENCE:
                self.session.spend(_WORK_OF_AN_ITEM * len(result.values))
                result = (
                    result if copies is None else sequences.never_bare(self.algebra, node.element, result)
                )
            # A second `for` in the same generator flattens.
            for value, own in result.entries() if body.type is Type.SEQUENCE else [(result, None)]:
                values.append(value)
                kept.append(self._both(copies, own))
        return Items(values, kept if any(copies is not None for copies in kept) else None)

    def _both(self, outer: Array | None, inner: Array | None) -> Array | None:
        if outer is None or inner is None:
            return inner if outer is None else outer
        return self.algebra.masked_product(outer, inner)

    def _function(self, node: Node, stack: Stack) -> Value:
        values = self._arguments(node, stack)
        numeric = [index for index, arg in enumerate(node.args) if arg.type in NUMBERS_AND_POINTS]
        if numeric and not FUNCTIONS[node.value].feature:
            for index, value in zip(numeric, self.algebra.align(*(values[i] for i in numeric)), strict=True):
                values[index] = value
        else:
            values = [self.algebra.lift(value) for value in values]
        result = FUNCTIONS[node.value].compute(self.algebra, *values)
        return ops.settle(result) if node.value == "dot" else result

    def _walked(self, node: Node, stack: Stack) -> Items:
        """The node's sequence, which it is about to go through."""
        items: Items = self.value(node.args[0], stack)
        self.session.spend(_WORK_OF_AN_ITEM * len(items.values))
        return items

    def _length(self, node: Node, stack: Stack) -> Value:
        items: Items = self.value(node.args[0], stack)
        if items.copies is None:
            return len(items.values)
        total = self.algebra.lift(sequences.length(self.algebra, self._walked(node, stack)))
        if node.random:
            return total
        # A part of a random S has the same length in every outcome.
        return total[:, :, :1] if self._all_pairs else total[:1, :, :1]

    def _index(self, node: Node, stack: Stack) -> Value:
        items, index = self._arguments(node, stack)
        if items.copies is not None:
            items = self._walked(node, stack)
        return sequences.entry(self.algebra, self.session, node.type, items, index)

    def _slice(self, node: Node, stack: Stack) -> Items:
        _, start, stop = self._arguments(node, stack)
        return sequences.section(self.algebra, node.element, self._walked(node, stack), start, stop)

    def _reduce(self, node: Node, stack: Stack) -> Value:
        return sequences.reduce(self.algebra, node.value, self._walked(node, stack), node.type)

    def _one_by_one(self, node: Node, stack: Stack) -> Items:
        (sequence,) = node.args
        by_position = node.op == "positions"
        items = self.world.by_position(sequence.value == "S2") if by_position else self.value(sequence, stack)
        return sequences.one_by_one(self.algebra, self.session, items)

    def _outside(self, node: Node, stack: Stack) -> Array:
        """Positive where the point is not in the ball."""
        ball = self.session.instances.ball
        assert ball is not None
        distance = ops.squared_norm(self.value(node.args[0], stack) - ball.center)
        return np.asarray(1 - self.algebra.compare("<=", distance, ops.square(ball.radius)))

    def _bernoulli(self, node: Node, stack: Stack) -> Array:
        algebra, rate = self.algebra, self.array(node.args[0], stack)
        is_rate = ops.less_equal(-rate, 0) * ops.less_equal(rate, 1)
        usable = ops.where(ops.is_true(is_rate).astype(bool) * algebra.lift(1), rate, 0)
        key = (node.value, *(frame.position for frame in stack))
        tosses = [
            self.world.draws.coin((*key, axis), [1 - usable, usable]) for axis in range(algebra.dimension)
        ]
        point = algebra.backend.array(np.stack(np.broadcast_arrays(*algebra.align(*tosses))))
        return algebra.undefined_unless(is_rate, point, "a rate of bernoulli outside [0, 1]")

    def _normal(self, node: Node, stack: Stack) -> Array:
        return self.world.draws.normal(
            (node.value, *(frame.position for frame in stack)), self.algebra.dimension
        )

    def _chance(self, node: Node, stack: Stack) -> Array:
        if self.session.options.sampling and any(arg.random for arg in node.args):
            self.session.sampled = True
            return self._sampled_chance(node, stack)
        return self._over_outcomes(node, stack)

    def _over_outcomes(self, node: Node, stack: Stack) -> Array:
        form = chance.expectation if node.op == "E" else chance.worst
        result = form(self.algebra, self.world.draws, *self._arguments(node, stack))
        entries = self.array(node.args[0], stack).size
        self.session.work += 6 * WORK_OF_AN_OPERATION + 4 * self._entry_work * entries
        return result

    def _sampled_chance(self, node: Node, stack: Stack) -> Array:
        """An estimate on floats, and a confidence interval in exact arithmetic."""
        if self.algebra.backend.exact:
            return self._sampler.enclosure(node, stack)
        return self._over_outcomes(node, stack)

    @cached_property
    def _sampler(self) -> "_Sampler":
        session = self.session
        assert session.floats is not None
        return _Sampler(
            Session(session.spec, session.program, session.floats, session.options), self._all_pairs
        )

    @cached_property
    def _pairs(self) -> "Interpreter":
        return self if self._all_pairs else type(self)(self.session, all_pairs=True)

    def _over_pairs(self, node: Node, stack: Stack) -> Array:
        pairs = self._pairs
        value = pairs.array(node.args[0], (pairs.root, *(Frame(frame.variables) for frame in stack[1:])))
        if node.op == "worst_pair":
            return ops.largest_along(value, _PAIR_AXES)
        datasets = pairs.world.datasets
        assert isinstance(datasets, Pairs)
        return ops.sum_along(pairs.algebra.masked_product(datasets.weights(value), value), _PAIR_AXES)


class _Sampler(Interpreter):
    """Sampled runs on floats, on behalf of an exact evaluation.

    An E inside another is uncertain too. It takes one or the other end of its own interval along the
    case axis, in patterns that give three such Es every combination, and the outer interval covers all.
    """

    _VARIANTS = np.arange(8)

    def __init__(self, session: Session, all_pairs: bool = False) -> None:
        super().__init__(session, all_pairs)
        self._inner_estimates = 0
        self._floats_failed = False

    def enclosure(self, node: Node, stack: Stack) -> Array:
        variables = (
            {name: as_floats(value) for name, value in frame.variables.items()} for frame in stack[1:]
        )
        with np.errstate(over="call", call=self._note_overflow):
            ends = self._ends(node, (self.root, *map(Frame, variables)))
        # A NaN shows an undefined value only if nothing else can have caused it.
        has_other_cause = self._floats_failed or self._inner_estimates or self.session.outside.any()
        return monte_carlo.intervals(
            ends, reals.UNKNOWN if has_other_cause else monte_carlo.UNDEFINED_ON_A_SAMPLE
        )

    def _note_overflow(self, *_: object) -> None:
        self._floats_failed = True

    def _ends(self, node: Node, stack: Stack) -> monte_carlo.Ends:
        sampling, draws, arguments = (
            self.session.options.sampling,
            self.world.draws,
            self._arguments(node, stack),
        )
        assert sampling is not None
        if node.op == "worst":
            return monte_carlo.worst_ends(self.algebra, draws, *arguments)
        is_truth = node.args[0].type is Type.TRUTH
        return monte_carlo.expectation_ends(self.algebra, draws, sampling.looks, is_truth, *arguments)

    def _sampled_chance(self, node: Node, stack: Stack) -> Array:
        low, high = self._ends(node, stack)
        self._inner_estimates += 1
        return np.where(self._VARIANTS >> self._inner_estimates % 3 & 1, high, low)


_OPS: dict[str, Callable[[Interpreter, Node, Stack], Value]] = {
    "number": Interpreter._number,
    "text": lambda self, node, stack: node.value,
    "name": lambda self, node, stack: self.world.value(node.value),
    "variable": Interpreter._variable,
    "state": Interpreter._state,
    "widen": Interpreter._widen,
    **dict.fromkeys(ARITHMETIC, Interpreter._arithmetic),
    **dict.fromkeys(("<", "<=", "=="), Interpreter._compare),
    **dict.fromkeys(("and", "or"), Interpreter._connective),
    "not": lambda self, node, stack: 1 - self.array(node.args[0], stack),
    "if": Interpreter._conditional,
    "list": lambda self, node, stack: Items(self._arguments(node, stack)),
    "coordinates": lambda self, node, stack: Items(list(self.value(node.args[0], stack))),
    "for": Interpreter._loop,
    "range": lambda self, node, stack: sequences.make_range(
        self.algebra, self.session, *self._arguments(node, stack)
    ),
    "len": Interpreter._length,
    "index": Interpreter._index,
    "slice": Interpreter._slice,
    "reduce": Interpreter._reduce,
    **dict.fromkeys(("one_by_one", "positions"), Interpreter._one_by_one),
    "apply": lambda self, node, stack: self.algebra.loss_value(*self._arguments(node, stack)),
    "function": Interpreter._function,
    "external": lambda self, node, stack: outside_code.call_external(
        self.algebra, self.session, node.value[0], node.value[1], self._arguments(node, stack)
    ),
    "log1p": lambda self, node, stack: ops.log1p(self.array(node.args[0], stack)),
    "outside": Interpreter._outside,
    "bernoulli": Interpreter._bernoulli,
    "normal": Interpreter._normal,
    **dict.fromkeys(("E", "worst"), lambda self, node, stack: self._chance(node, stack)),
    **dict.fromkeys(("worst_pair", "mean_pair"), Interpreter._over_pairs),
}
