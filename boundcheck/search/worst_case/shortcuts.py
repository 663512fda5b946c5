"""What keeps the program small: branches that need no knob, maxima that need one loss, and one outcome."""

from collections.abc import Hashable, Iterator
from random import Random
from typing import Any, cast

from boundcheck.kernel import expressions as e
from boundcheck.kernel.expressions import Expr, Op
from boundcheck.kernel.outcomes import Found, Options, Outcomes
from boundcheck.kernel.reals import ONE
from boundcheck.kernel.urns import KindCounts


def dictated(condition: Expr, truth: bool) -> Iterator[tuple[Expr, bool]]:
    match condition:
        case e.Logic() if (condition.how == "and") == truth:
            for part in condition.conditions:
                yield from dictated(part, truth)
        case e.Reduce() if (condition.how == "all") == truth:
            yield from dictated(condition.sequence, truth)
        case e.Loop():
            yield from dictated(condition.body, truth)
        case e.Apply(op=Op.NOT):
            yield from dictated(condition.operands[0], not truth)
        case e.Apply():
            yield condition, truth


def maxima_over(losses: str | None, side: Expr) -> Iterator[Expr]:
    """Those with which the side rises."""
    match side:
        case e.Reduce(how="max", sequence=e.Loop(over=e.Unknown(name=name), test=None, flatten=False)):
            if name == losses:
                yield side
        case e.Apply(op=Op.ADD | Op.MULTIPLY | Op.SQRT):
            for operand in side.operands:
                yield from maxima_over(losses, operand)
        case e.Apply(op=Op.SUBTRACT | Op.DIVIDE | Op.POWER) | e.Expectation() | e.Worst():
            yield from maxima_over(losses, side.args[0])


class OneSequence(Outcomes):
    """Each draw has one result. In sequence 0 only the first reads the position where a pair differs."""

    def __init__(self, sequence: int) -> None:
        super().__init__()
        self._sequence, self._chosen = sequence, dict[Hashable, int]()

    def draw(self, key: Hashable, options: Options[Found]) -> Found:
        def chosen(urns: Any) -> Any:
            results = sorted(options(urns), key=lambda each: cast(KindCounts, each[0])[::-1])
            turn = len(self._chosen)
            place = Random(f"{self._sequence} {turn}").getrandbits(16) if self._sequence else -(not turn)
            result, _, after = results[self._chosen.setdefault(key, place) % len(results)]
            return [(result, ONE, after)]

        return cast(Found, super().draw(key, chosen))
