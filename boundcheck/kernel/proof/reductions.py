"""Reductions over time, over Z and over a dataset."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import cast

from boundcheck.kernel import expressions as e
from boundcheck.kernel.gram.algebra import Form, Vec
from boundcheck.kernel.gram.functions import Blend
from boundcheck.kernel.gram.model import Fact, NoReadingError
from boundcheck.kernel.gram.names import text
from boundcheck.kernel.problem import Problem
from boundcheck.kernel.proof import chance, moments, scalars
from boundcheck.kernel.proof.chance import ChanceSource
from boundcheck.kernel.proof.data import Unknowns
from boundcheck.kernel.proof.runs import ReadInView, SymbolicRuns
from boundcheck.kernel.proof.series import Instance, Universal
from boundcheck.kernel.proof.views import Bindings, Losses, Reading, Span, View

_OF_CHANCE = {e.Expectation, e.Worst, e.OverPairs}


class Reductions:
    def __init__(self, problem: Problem, unknowns: Unknowns, runs: SymbolicRuns, read: ReadInView) -> None:
        self._unknowns, self._runs, self._read = unknowns, runs, read
        self._context, self._series = unknowns.context, unknowns.series
        self._names: dict[object, str] = {}
        self._schedule = next((part.schedule for part in problem.parts if isinstance(part, e.Drawn)), None)

    def reduce(self, expr: e.Reduce, view: View, bindings: Bindings, height: int) -> Reading:
        context, is_point = self._context, expr.type is e.Basic.POINT
        if expr.type is e.Basic.FUNCTION or (is_point and expr.how not in ("sum", "mean")):
            raise NoReadingError(f"`{expr.how}` of points or functions")
        if expr.how in ("min", "max") and not expr.levels and self._is_over_time(expr.sequence):
            view = replace(view, horizon=self._unknowns.steps)
        sequence = cast(Span | Losses, self._read(expr.sequence, view, bindings))
        if expr.how in ("min", "max"):
            side = 1 if expr.how == "max" else -1
            return self._largest(sequence, side, expr, view, height) * side
        if expr.how in ("sum", "mean"):
            if isinstance(sequence, Losses):
                result, factor = (
                    self._mean_over(sequence, expr, height),
                    self._unknowns.size ** (expr.how == "sum"),
                )
            else:
                result = self._series.total(sequence, height, cast(Form, Vec() if is_point else Form()))
                factor = (
                    context.divide(scalars.ONE, sequence.stop - sequence.start)
                    if expr.how == "mean"
                    else scalars.ONE
                )
            return context.scale(result, factor) if isinstance(result, Vec) else result * factor
        if isinstance(sequence, Losses):
            raise NoReadingError(f"`{expr.how}` over losses")
        if expr.how != "any":
            return self._series.product(sequence, height)
        return 1 - self._series.product(
            replace(sequence, entry=lambda at: 1 - cast(Form, sequence.entry(at))), height
        )

    def _is_over_time(self, sequence: e.Expr) -> bool:
        while isinstance(sequence, e.Loop):
            sequence = sequence.over
        is_range = isinstance(sequence, e.Apply) and sequence.op in (e.Op.RANGE, e.Op.SLICE)
        return is_range or isinstance(sequence, e.Trajectory | e.Drawn) or "eta" in sequence.reads

    def _largest(self, sequence: Span | Losses, side: int, expr: e.Reduce, view: View, height: int) -> Form:
        # The symbol is the true maximum. A supposed side of a coin would give terms that are not its own.
        may_state = not view.choices
        if isinstance(sequence, Span):
            signed = replace(sequence, entry=lambda at: cast(Form, sequence.entry(at)) * side)
            return self._series.largest(signed, height, _is_cheap(expr), may_state)
        context, unknowns = self._context, self._unknowns

        def term(loss: Instance) -> Form:
            return cast(Form, sequence.entry(cast(Blend, loss))) * side

        with self._series.binder(height) as source:
            general = term(self._general_loss(source))
            is_signed = context.shows(Fact(general))
        key, where = (
            ("max", general, source, sequence.second),
            {None: "Z", False: "S", True: "S2"}[sequence.second],
        )
        depends = general.depends - {source} | (
            unknowns.of_the_data if sequence.second is not None else set()
        )
        most = context.scalar(key, f"max({text(general)} for z in {where})", depends)
        if may_state:
            attained = (
                None
                if depends
                else lambda: unknowns.loss(
                    key, self._names.setdefault(key, f"z{len(self._names) + 1}"), frozenset()
                )
            )
            context.once(
                key, lambda: self._series.bound(most, self._of_losses(sequence, term, view), attained)
            )
            if sequence.second is not None and not expr.forms & _OF_CHANCE:
                with self._pick(sequence, height) as (pick, _):
                    context.assume(f"{text(most)} is no less at a pick", most - term(pick))
        if is_signed:
            context.assume(f"the sign of {text(most)}", most)
        return most

    def _general_loss(self, source: ChanceSource) -> Blend:
        return self._unknowns.loss(source, "z", frozenset({source}))

    def _of_losses(self, sequence: Losses, state: Callable[[Instance], object], view: View) -> Universal:
        """No expectation in the term may average over the loss, so it can be random only in a pair."""
        for second in (False, True) * (
            self._unknowns.is_pair and (view.in_pair or not self._unknowns.is_population)
        ):
            self._series.consider(self._unknowns.differing(second))

        def covers(loss: Instance) -> bool:
            if not isinstance(loss, Blend) or (loss.depends and not view.in_pair):
                return False
            return sequence.second is None or (
                self._unknowns.is_pair and loss == self._unknowns.differing(sequence.second)
            )

        return Universal(covers, state)

    @contextmanager
    def _pick(self, sequence: Losses, height: int) -> Iterator[tuple[Blend, ChanceSource]]:
        """A uniform example, which no mean inside may take for its own."""
        unknowns, second = self._unknowns, bool(sequence.second)
        source, name = (
            ChanceSource("pick", Form.of(height * 2 + second)),
            f"pick{'2' * second}" + "'" * (height - 1),
        )
        if source in self._context.known:
            raise NoReadingError("a sequence of means that is read inside another mean")
        pick = unknowns.loss(source, name, unknowns.of_the_data | {source}, source, unknowns.risk(second))
        self._context.known[source] = True
        try:
            yield pick, source
        finally:
            del self._context.known[source]

    def _mean_over(self, sequence: Losses, expr: e.Reduce, height: int) -> Form | Vec:
        """The mean over a uniform pick. One update's draw is such a pick too."""
        if sequence.second is None:
            raise NoReadingError("a sum over Z")
        context = self._context
        with self._pick(sequence, height) as (pick, source):
            term = cast(Form, sequence.entry(pick))
        mean = chance.mean(context, term, source.__eq__)
        schedule, time, steps = self._schedule, self._series.anchor, self._unknowns.steps
        if (
            schedule
            and time is not None
            and steps is not None
            and isinstance(mean, Form)
            and not expr.forms & _OF_CHANCE
        ):
            draw = ChanceSource("draw", time)
            is_pick = (schedule.sampling, schedule.batch) == ("iid", 1) and context.is_plain(
                Fact(steps - time, ">")
            )
            if (
                schedule.batch > 1
                and context.is_plain(Fact(steps - time, ">"))
                and not self._unknowns.is_pair
            ):
                losses = pick, self._runs.true_draw(schedule, time, False), self._unknowns.risk(False)
                moments.state_variances(context, schedule, time, self._unknowns.size, losses, source)
            if is_pick and draw.is_independent(term.depends) and not self._unknowns.is_pair:
                at_the_draw = cast(
                    Form, sequence.entry(self._runs.true_draw(schedule, time, sequence.second))
                )
                if draw.is_independent(at_the_draw.depends - {draw}):
                    gap = mean - chance.mean(context, at_the_draw, draw.__eq__)
                    context.assume(f"drawn[{text(time)}] is a uniform example", gap, "==")
        return mean

    def for_every(self, conditions: Span | Losses, expr: e.Reduce, view: View, height: int) -> None:
        """Reading an entry of `conditions` assumes it. Each must be defined."""
        if isinstance(conditions, Losses):
            with self._series.binder(height) as source:
                conditions.entry(self._general_loss(source))
            self._series.for_all(
                self._of_losses(conditions, lambda loss: conditions.entry(cast(Blend, loss)), view)
            )
            if conditions.second is not None and not expr.forms & _OF_CHANCE:
                with self._pick(conditions, height) as (pick, _):
                    conditions.entry(pick)
        elif conditions.listed() is None:
            with self._series.general_index(height, conditions.start, conditions.stop) as (index, _):
                conditions.entry(index)
            state = Universal(
                self._series.covering(conditions),
                lambda at: conditions.entry(cast(Form, at)),
                _is_cheap(expr),
            )
            self._series.for_all(state)


def _is_cheap(expr: e.Expr) -> bool:
    return not any(part.type is e.Basic.POINT for part in expr.parts())
