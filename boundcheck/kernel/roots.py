"""Numbers that an assumed equation defines, such as the y of `x^2 + y^2 == 1`.

If the difference of the equation's sides is continuous on an interval and changes sign across it, then the
interval holds a solution. The case is that solution: it is enclosed, and the equation is known to be true.
Roots are settled one at a time, and those still to come have no value, so none can undo an earlier one.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from typing import TypeAlias

from flint import ctx, fmpq

from boundcheck.kernel import expressions as e
from boundcheck.kernel import reals
from boundcheck.kernel.evaluator import Attempt, Evaluator, Stack, State
from boundcheck.kernel.expressions import Expr, Op
from boundcheck.kernel.reals import ONE, ZERO, Interval, Real
from boundcheck.kernel.sorts import Root
from boundcheck.kernel.values import Exact

Place: TypeAlias = tuple[int, ...]
"""Where a condition stands among the assumptions, their conjunctions and the turns of their loops."""
RootPlace: TypeAlias = tuple[str, int]
"""An unknown, and the index of one of its numbers."""
_STEPS_OF_THE_SECANT = 12
_JUMPING = (
    Op.LESS,
    Op.AT_MOST,
    Op.EQUAL,
    Op.SAME_POINT,
    Op.CONTAINS,
    Op.FLOOR,
    Op.SIGN,
    Op.ADMITS,
    Op.GRADIENT,
    *e.OBJECT_OPS,
)


class _MayJumpError(Exception):
    pass


class _Continuous(Evaluator):
    """Refuses whatever may be discontinuous on the enclosures that it is given."""

    def compute(self, expr: Expr, stack: Stack) -> Exact:
        value = super().compute(expr, stack)
        jumps = isinstance(expr, e.Apply | e.Coordinatewise) and expr.op in _JUMPING
        numbers = value if isinstance(value, tuple) else (value,)
        is_constant = not any(isinstance(number, Interval) for number in numbers)
        if isinstance(expr, e.External | e.Measure | e.Joint) or (
            (jumps or isinstance(expr, e.Argmin)) and not is_constant
        ):
            raise _MayJumpError
        return value

    def combined(self, weighted: list[tuple[Exact, Real]], is_worst: bool) -> Exact:
        # An outcome counts in full for `worst` as soon as its chance leaves 0.
        if is_worst and any(isinstance(reals.equal(weight, 0), Interval) for _, weight in weighted):
            raise _MayJumpError
        return super().combined(weighted, is_worst)


def conjuncts(
    evaluator: Evaluator, expr: Expr, stack: Stack, place: Place
) -> Iterator[tuple[Place, Expr, Stack]]:
    """The conditions that together make up this one, in the order in which they are read."""
    if isinstance(expr, e.Logic) and expr.how == "and":
        for index, part in enumerate(expr.conditions):
            yield from conjuncts(evaluator, part, stack, (*place, index))
        return
    if isinstance(expr, e.Reduce) and expr.how == "all" and isinstance(loop := expr.sequence, e.Loop):
        turns = list(evaluator.turns(loop, stack))
        if all(reals.is_true(present) for _, _, present in turns):
            body = e.Reduce(expr.type, "all", loop.body) if loop.flatten else loop.body
            for index, (inner, _, _) in enumerate(turns):
                yield from conjuncts(evaluator, body, inner, (*place, index))
            return
    yield place, expr, stack


@dataclass
class Equations:
    conditions: tuple[Expr, ...]
    unknowns: Callable[[Mapping[RootPlace, Real]], State]
    """The case's values, given those of its roots. A root that is left out has none."""
    attempt: Attempt
    enclosures: dict[RootPlace, Real] = field(default_factory=dict)
    solved: set[Place] = field(default_factory=set)

    def settle(self, roots: Mapping[RootPlace, Root]) -> RootPlace | None:
        """Encloses the roots. Returns one that no equation could be shown to define, if there is any."""
        pending = list(roots)
        while pending:
            slot = next((slot for slot in pending if self._settle(slot, roots[slot])), None)
            if slot is None:
                return pending[0]
            pending.remove(slot)
        return None

    def truth(self, evaluator: Evaluator, index: int) -> Real:
        """Of one assumption."""
        if not self.solved:
            return evaluator.number(self.conditions[index])
        result: Real = ONE
        for place, expr, stack in conjuncts(evaluator, self.conditions[index], (evaluator.root,), (index,)):
            if place not in self.solved and not reals.is_false(result):
                result = reals.where(result, evaluator.number(expr, stack), ZERO)
        return result

    def _differences(
        self, slot: RootPlace, value: Real, kind: type[Evaluator]
    ) -> dict[Place, Callable[[], Real]]:
        """For each equation that is not yet solved, how to find its left side less its right."""
        evaluator = kind(self.unknowns({**self.enclosures, slot: value}), self.attempt)

        def difference(equation: e.Apply, stack: Stack) -> Callable[[], Real]:
            left, right = equation.operands
            return lambda: evaluator.number(left, stack) - evaluator.number(right, stack)

        return {
            place: difference(expr, stack)
            for index, condition in enumerate(self.conditions)
            for place, expr, stack in conjuncts(evaluator, condition, (evaluator.root,), (index,))
            if isinstance(expr, e.Apply) and expr.op is Op.EQUAL and place not in self.solved
        }

    def _settle(self, slot: RootPlace, root: Root) -> bool:
        low, high = map(reals.rational, root.ends)
        at_low, at_high = (self._differences(slot, end, Evaluator) for end in (low, high))
        for place in at_low.keys() & at_high.keys():
            if _changes_sign(at_low[place](), at_high[place]()) and self._is_continuous(
                slot, place, low, high
            ):
                self.enclosures[slot] = self._narrowed(slot, place, low, high)
                self.solved.add(place)
                return True
        return False

    def _is_continuous(self, slot: RootPlace, place: Place, low: fmpq, high: fmpq) -> bool:
        try:
            difference = self._differences(slot, reals.hull(low, high), _Continuous).get(place)
            return difference is not None and reals.is_true(
                reals.less(reals.absolute(difference()), reals.INFINITY)
            )
        except _MayJumpError:
            return False

    def _narrowed(self, slot: RootPlace, place: Place, low: fmpq, high: fmpq) -> Real:
        """The secant method suggests a narrower interval, which must show its own change of sign."""

        def at(number: fmpq) -> Real:
            difference = self._differences(slot, number, Evaluator).get(place)
            return difference() if difference else reals.UNKNOWN

        before, now = (low, _middle(at(low))), (high, _middle(at(high)))
        for _ in range(_STEPS_OF_THE_SECANT):
            if now[1] == before[1]:
                break
            guess = _middle(
                min(max(now[0] - now[1] * (now[0] - before[0]) / (now[1] - before[1]), low), high)
            )
            before, now = now, (guess, _middle(at(guess)))
        for bits in (ctx.prec - 16, ctx.prec // 2):
            reach = abs(low) / 2**bits
            left, right = max(now[0] - reach, low), min(now[0] + reach, high)
            if _changes_sign(at(left), at(right)):
                return reals.hull(left, right)
        return reals.hull(low, high)


def _changes_sign(first: Real, second: Real) -> bool:
    return reals.is_true(reals.less(first * second, 0))


def _middle(number: Real) -> fmpq:
    if isinstance(number, reals.Missing):
        return ZERO
    ends = (end for end in reals.ends(number) if end.is_finite())
    return reals.rational(sum(map(reals.fraction, ends), Fraction(0)) / 2)
