"""Runs and their draws.

Updates from time 0, or from the anchor, are written out. Any other state is a symbol, of which only this is
known: it exists, it lies in any set that every update projects onto, and it keeps the plan's signs.
"""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import fields, is_dataclass, replace
from typing import TypeAlias, cast

from boundcheck.kernel import expressions as e
from boundcheck.kernel.gram.algebra import Depends, Form, Vec
from boundcheck.kernel.gram.functions import Blend
from boundcheck.kernel.gram.model import Fact, NoReadingError
from boundcheck.kernel.gram.names import text
from boundcheck.kernel.gram.sets import ConvexSet
from boundcheck.kernel.proof import scalars
from boundcheck.kernel.proof.certificate import Plan
from boundcheck.kernel.proof.chance import ChanceSource, sources
from boundcheck.kernel.proof.data import Unknowns
from boundcheck.kernel.proof.views import Bindings, Reading, Span, View, chosen

SymbolicState: TypeAlias = Mapping[str, Reading]
ReadInView: TypeAlias = Callable[[e.Expr, View, Bindings], Reading]
WHOLE_RUN = ChanceSource("coin", Form.of(-1))
"""Runs given `hit` or given no hit are taken as copies, which are independent of the true run."""
_LONGEST_WRITTEN_OUT = 30
_NOT_IN_A_TABLE = {e.Expectation, e.Worst, e.OverPairs, e.Uniform, e.Trajectory, e.Hit}


class SymbolicRuns:
    def __init__(self, unknowns: Unknowns, plan: Plan, read: ReadInView) -> None:
        self._unknowns, self._plan, self._read = unknowns, plan, read
        self._context, self._series = unknowns.context, unknowns.series
        self._shapes: dict[object, int] = {}
        self._shape_of: dict[Hashable, Hashable] = {}

    def _shape(self, part: object, swapped: bool, same_draws: bool) -> Hashable:
        """Equal for runs that do the same with the same data. With `same_draws`, both draw one loss."""
        if isinstance(part, tuple):
            return tuple(self._shape(each, swapped, same_draws) for each in part)
        if isinstance(part, e.Given | e.Independent | e.ThePair):
            return "data"
        if not (isinstance(part, e.Recurrence | e.Schedule | e.Expr) and is_dataclass(part)):
            return part
        if (key := (part, swapped, same_draws)) not in self._shape_of:
            own = {each.name: getattr(part, each.name) for each in fields(part) if each.name != "varies"}
            if "second" in own:
                own["second"] = own["second"] != swapped and not (same_draws and isinstance(part, e.Drawn))
            shape = type(part), self._shape(tuple(own.values()), swapped, same_draws)
            self._shape_of[key] = self._shapes.setdefault(shape, len(self._shapes))
        return self._shape_of[key]

    def trajectory(self, expr: e.Trajectory, view: View, height: int) -> Span:
        if not (isinstance(expr.run.steps, e.Unknown) and expr.run.steps.name == self._unknowns.steps_name):
            raise NoReadingError("a process that is not the algorithm's run")
        view = replace(view, random_time=None)
        return Span(
            Form(), cast(Form, view.horizon) + 1, lambda t: self._state(expr, t, view, height)[expr.name]
        )

    def _state(self, expr: e.Trajectory, time: Form, view: View, height: int) -> SymbolicState:
        view = replace(view, horizon=self._unknowns.steps)
        shape = self._shape(expr.run, view.swapped, False)
        if ("run", shape) not in self._context.known:
            self._check(expr, shape, replace(view, choices=None), height)
        if self._is_by_hit(expr, view):
            is_hit = self.hit(next(each.schedule for each in expr.parts() if isinstance(each, e.Drawn)), view)
            key = (self._shape(expr.run, view.swapped, not is_hit), is_hit)
            depends = self._unknowns.of_the_data | {WHOLE_RUN}
            return self._unread(expr, time, view, key, depends, " given hit" if is_hit else " given no hit")
        if not self._is_written_out(time - 1) and time:
            draws = {ChanceSource("before", time)} if {e.Drawn, e.Bernoulli} & expr.forms else set()
            return self._unread(expr, time, view, shape, self._unknowns.of_the_data | draws)

        def written_out() -> SymbolicState:
            state = (
                self._after(expr, time - 1, view, height) if time else self._lines(expr.run.init, {}, view)
            )
            for name, value in state.items():
                if isinstance(value, Vec) and value and not view.choices:
                    self._context.label(value, self._name(expr, name, time, view))
            return state

        return self._context.once(("state", shape, time, view.choices), written_out)

    def _is_by_hit(self, expr: e.Expr, view: View) -> bool:
        return (
            self._plan.by_hit
            and self._unknowns.is_pair
            and view.choices is not None
            and e.Drawn in expr.forms
        )

    def _is_written_out(self, update: Form) -> bool:
        if update.constant is not None and update.constant > _LONGEST_WRITTEN_OUT:
            return False
        is_early = update.constant is not None and update.constant >= 0
        return not self._plan.by_hit and (is_early or self._series.since_anchor(update) is not None)

    def _name(self, expr: e.Trajectory, name: str, time: Form, view: View) -> str:
        is_second = any(getattr(part, "second", False) for part in expr.parts()) != view.swapped
        return f"{'path' if name == 'w' else name}{'2' * is_second}[{text(time)}]"

    def _lines(self, lines: tuple[e.Assignment, ...], before: SymbolicState, view: View) -> SymbolicState:
        values = dict(before)
        for name, line in lines:
            values[name] = self._read(line, view, Bindings({(1, key): each for key, each in values.items()}))
        return values

    def _after(
        self, expr: e.Trajectory, time: Form, view: View, height: int, state: SymbolicState | None = None
    ) -> SymbolicState:
        path = Span(Form(), time + 1, lambda t: self._state(expr, t, view, height)["w"])
        before = {**(state or self._state(expr, time, view, height)), "t": time, "path": path}
        after = self._lines(expr.run.step, before, view)
        return {name: after[name] for name, _ in expr.run.init}

    def _check(self, expr: e.Trajectory, shape: Hashable, view: View, height: int) -> None:
        """By induction over the updates: every one is defined, and keeps what `_unread` says of a state."""
        context = self._context
        if any(line.forms & _NOT_IN_A_TABLE for _, line in (*expr.run.init, *expr.run.step)):
            raise NoReadingError("a table that reads an expectation, `random_t` or a whole run")
        if self._plan.by_hit and e.Bernoulli in expr.forms:
            raise NoReadingError("`bernoulli` beside `hit`")
        first = self._lines(expr.run.init, {}, view)
        self._require_signs(first)
        context.known["run", shape] = dict.fromkeys(first, ())
        try:
            with self._series.general_index(height, Form(), cast(Form, view.horizon)) as (time, _):
                last = self._after(expr, time, view, height)
                self._require_signs(last)
                self._require_no_later_draw(expr, last, time)
                kept = {name: self._sets(value) for name, value in last.items()}
        except NoReadingError:
            # A few updates can be taken one by one, as a list of steps needs.
            steps, kept = cast(Form, view.horizon), {name: [] for name in first}
            if steps.constant is None or not self._is_written_out(steps - 1):
                raise
            with context.aside():
                for update in map(Form.of, range(int(steps.constant))):
                    self._require_signs(last := self._after(expr, update, view, height))
                    self._require_no_later_draw(expr, last, update)
        finally:
            del context.known["run", shape]
        context.known["run", shape] = {
            name: tuple(each for each in self._sets(value) if each in kept[name])
            for name, value in first.items()
        }

    def _require_no_later_draw(self, expr: e.Trajectory, state: SymbolicState, time: Form) -> None:
        """Only under `iid` is anything concluded from the time of a draw."""
        if any(isinstance(part, e.Drawn) and part.schedule.sampling == "iid" for part in expr.parts()):
            for source in (each for value in state.values() for each in sources(cast(Form, value).depends)):
                is_past = source.at is not None and self._context.is_plain(
                    Fact(time + int(source.kind == "before") - source.at)
                )
                if source.group == "algorithm" and not is_past:
                    raise NoReadingError("a table that may read a later update's draw")

    def _sets(self, value: Reading) -> list[ConvexSet]:
        return [
            each
            for each in self._context.noted("sets", ConvexSet)
            if value in each.points and not each.depends
        ]

    def _require_signs(self, state: SymbolicState) -> None:
        for name, value in state.items():
            if name in self._plan.positive and isinstance(value, Form):
                self._context.require(Fact(value, self._plan.positive[name]), f"the sign of `{name}`")

    def _unread(
        self, expr: e.Trajectory, time: Form, view: View, key: Hashable, depends: Depends, given: str = ""
    ) -> SymbolicState:
        context, depends, state = self._context, depends | time.depends, dict[str, Reading]()
        sets = cast(
            Mapping[str, tuple[ConvexSet, ...]],
            context.known["run", self._shape(expr.run, view.swapped, False)],
        )
        for name, _ in expr.run.init:
            label = self._name(expr, name, time, view) + given
            lines = [line for target, line in (*expr.run.init, *expr.run.step) if target == name]
            if all(line.type is e.Basic.POINT for line in lines):
                state[name] = point = context.atom((key, name, time), label, depends)
                for each in sets[name]:
                    each.include(point)
            elif all(line.type in (e.Basic.NUMBER, e.Basic.TRUTH) for line in lines):
                reads_points = any(part.type is e.Basic.POINT for line in lines for part in line.parts())
                make = context.scalar if reads_points or depends != time.depends else context.parameter
                state[name] = number = make((key, name, time), label, depends)
                if name in self._plan.positive:
                    context.assume(f"the sign of {label}", number, self._plan.positive[name])
            else:
                raise NoReadingError(f"the state `{name}`, which is neither a number nor a point")
        return state

    def hit(self, schedule: e.Schedule, view: View) -> bool:
        """Each update reads the differing position with a chance of at most batch / n."""
        context, size, steps = self._context, self._unknowns.size, cast(Form, self._unknowns.steps)
        if (
            not self._plan.by_hit
            or view.choices is None
            or schedule.sampling == "cyclic"
            or view.horizon != steps
        ):
            raise NoReadingError("`hit`, in this plan")
        p = context.parameter("hit", "Pr(hit)")
        context.assume("Pr(hit) > 0", p, ">")
        may_miss = schedule.sampling == "iid" and context.is_plain(Fact(size - 1, ">"))
        context.assume(f"Pr(hit) {'<' if may_miss else '<='} 1", 1 - p, ">" if may_miss else ">=")
        context.assume("the union bound on Pr(hit)", steps * schedule.batch - p * size)
        return chosen(view, "hit", p)

    def drawn(self, expr: e.Drawn, view: View) -> Span:
        return Span(Form(), cast(Form, view.horizon), lambda time: self._draw(expr, time, view))

    def _draw(self, expr: e.Drawn, time: Form, view: View) -> Blend:
        unknowns, schedule, second = self._unknowns, expr.schedule, expr.second != view.swapped
        if self._is_by_hit(expr, view):
            raise NoReadingError("`drawn` beside `hit`")
        is_simple = schedule.sampling == "iid" and schedule.batch == 1
        if unknowns.is_pair and is_simple and view.choices is not None and self._is_written_out(time):
            if chosen(view, ChanceSource("hit", time), self._context.divide(scalars.ONE, unknowns.size)):
                return unknowns.differing(second)
            source = ChanceSource("other", time)
            return unknowns.loss(
                source, f"other[{text(time)}]", unknowns.of_the_data | {source}, source, unknowns.rest
            )
        return self.true_draw(schedule, time, second)

    def true_draw(self, schedule: e.Schedule, time: Form, second: bool) -> Blend:
        unknowns, is_fresh = self._unknowns, schedule.sampling == "iid"
        source = ChanceSource("draw", time) if is_fresh else ChanceSource("run")
        depends = unknowns.of_the_data | {source} | time.depends
        average = unknowns.risk(second) if is_fresh else None
        return unknowns.loss(
            ("drawn", time, second), f"drawn{'2' * second}[{text(time)}]", depends, source, average
        )
