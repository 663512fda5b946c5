"""The symbolic value of an expression, for every case at once. What no rule covers is refused."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache, partial, reduce
from typing import cast

from boundcheck.kernel import expressions as e
from boundcheck.kernel import reals
from boundcheck.kernel.expressions import Expr, Op
from boundcheck.kernel.gram.algebra import Form, Vec
from boundcheck.kernel.gram.functions import Blend
from boundcheck.kernel.gram.model import Fact, NoReadingError
from boundcheck.kernel.gram.operations import READINGS
from boundcheck.kernel.gram.sets import ConvexSet
from boundcheck.kernel.problem import Problem
from boundcheck.kernel.proof import chance, existence, gaussians, moments, scalars, sequences
from boundcheck.kernel.proof.certificate import Plan
from boundcheck.kernel.proof.data import Unknowns
from boundcheck.kernel.proof.expectations import Expectations
from boundcheck.kernel.proof.reductions import Reductions
from boundcheck.kernel.proof.runs import SymbolicRuns
from boundcheck.kernel.proof.views import Bindings, Losses, Reading, Span, View

NO_BINDINGS = Bindings()
_OF_NUMBERS: dict[Op, Callable[..., Form]] = {
    Op.POWER: scalars.power,
    Op.SQRT: partial(scalars.root, degree=2),
    Op.EXP: scalars.exp,
    Op.LOG: scalars.log,
    Op.LOG1P: lambda model, number: scalars.log(model, number + 1),
    Op.PHI: scalars.normal_cdf,
    Op.PI: scalars.pi,
    Op.FLOOR: scalars.floor,
    Op.LESS: lambda model, left, right: model.indicator(Fact(right - left, ">")),
    Op.AT_MOST: lambda model, left, right: model.indicator(Fact(right - left)),
    Op.EQUAL: lambda model, left, right: (
        model.indicator(Fact(right - left)) * model.indicator(Fact(left - right))
    ),
    Op.NOT: lambda _, truth: 1 - truth,
}


class Reader:
    def __init__(self, problem: Problem, plan: Plan, unknowns: Unknowns, labels: Mapping[Expr, str]) -> None:
        self._context, self._unknowns, self._labels = unknowns.context, unknowns, labels
        self._surely_read = existence.surely_read(problem, unknowns.steps_name)
        self._read_at_every_update = existence.read_at_every_update(problem, self._surely_read)
        self._runs = SymbolicRuns(unknowns, plan, self.read)
        self._expectations = Expectations(unknowns, self.read)
        self._reductions = Reductions(problem, unknowns, self._runs, self.read)
        self._height = cache(self._binders_in)
        self._exchanged: dict[Expr, None] = {}

    def _binders_in(self, expr: Expr) -> int:
        own = isinstance(expr, e.Reduce | e.Trajectory) or (
            isinstance(expr, e.Expectation) and e.Uniform in expr.forms
        )
        return own + max(map(self._height, expr.args), default=0)

    def read(self, expr: Expr, view: View, bindings: Bindings = NO_BINDINGS) -> Reading:
        bindings = bindings if expr.levels else NO_BINDINGS
        value = self._context.once((expr, view, bindings), partial(self._read, expr, view, bindings))
        if (
            expr in self._labels
            and isinstance(value, Vec)
            and not view.swapped
            and e.Trajectory not in expr.forms
        ):
            self._context.label(value, self._labels[expr])
        return value

    def number(self, expr: Expr, view: View, bindings: Bindings = NO_BINDINGS) -> Form:
        return cast(Form, self.read(expr, view, bindings))

    def _read(self, expr: Expr, view: View, bindings: Bindings) -> Reading:
        self._context.spend()
        read, unknowns = partial(self.read, view=view, bindings=bindings), self._unknowns
        match expr:
            case e.Constant():
                return Form.of(reals.rational(expr.value))
            case e.Unknown():
                return unknowns.read(expr.name, view)
            case e.Variable():
                return bindings.values[expr.level, expr.name]
            case e.Apply():
                return self._apply(expr, view, bindings)
            case e.If():
                test = cast(Form, read(expr.test))
                if test.constant is not None:
                    return read(expr.if_true if test else expr.if_false)
                if isinstance(first := read(expr.if_true), Form) and isinstance(
                    second := read(expr.if_false), Form
                ):
                    return test * first + (1 - test) * second
            case e.Logic():
                is_open = scalars.ONE
                for condition in expr.conditions:
                    if is_open:
                        is_open *= (
                            cast(Form, read(condition))
                            if expr.how == "and"
                            else 1 - cast(Form, read(condition))
                        )
                return is_open if expr.how == "and" else 1 - is_open
            case e.Listed():
                return sequences.of_entries([partial(read, entry) for entry in expr.entries])
            case e.Loop():
                return sequences.looped(expr, self.read, self.read, view, bindings)
            case e.Reduce():
                return self._reductions.reduce(expr, view, bindings, self._height(expr))
            case e.Prox():
                self._note_for_exchange(expr, view)
                function, point, step = cast(tuple[Blend, Vec, Form], tuple(map(read, expr.args[:3])))
                within, stated = (each and read(each) for each in (expr.within, expr.concavity))
                existence.require_posed(self._context, function, step, cast(Form | None, stated))
                return function.prox(self._context, point, step, cast(ConvexSet | None, within))
            case e.Argmin():
                function, within = cast(Blend, read(expr.function)), expr.within and read(expr.within)
                return self._solution(expr, function, cast(ConvexSet | None, within), bindings)
            case e.Trajectory():
                return self._runs.trajectory(expr, view, self._height(expr))
            case e.Drawn():
                return self._runs.drawn(expr, view)
            case e.Hit():
                return Form.of(int(self._runs.hit(expr.schedule, view)))
            case e.Examples():
                return Losses(expr.second != view.swapped, lambda loss: loss)
            case e.Differing():
                return unknowns.differing(expr.second != view.swapped)
            case e.Uniform(label="random_t") if view.random_time is not None:
                return view.random_time
            case e.Expectation():
                return self._expectations.expectation(expr, view, bindings, self._height(expr))
            case e.Coordinatewise():
                return moments.masked(self._context, expr, bindings, read)
            case e.Measure():
                return gaussians.measure(
                    self._context, expr, partial(self.number, view=view, bindings=bindings)
                )
            case e.Worst():
                return self._expectations.worst(expr, view, bindings)
            case e.OverPairs():
                return self._expectations.over_pairs(expr, view, bindings)
        raise NoReadingError(_NAMES.get(type(expr), f"the form `{type(expr).__name__.lower()}`"))

    def _apply(self, expr: e.Apply, view: View, bindings: Bindings) -> Reading:
        context, unknowns = self._context, self._unknowns
        match expr.op, expr.operands:
            case Op.AVERAGE, (losses, e.Counts() as counts) if losses is counts.data.losses:
                return unknowns.risk(counts.second != view.swapped)
            case Op.AVERAGE, (e.Unknown(name="Z"), e.Unknown(name="probs")) if unknowns.is_population:
                return unknowns.population_risk
            case Op.INDEX, (
                e.Apply(op=Op.LOOKUP, operands=(e.Unknown(name=table), counts)),
                e.Uniform(label="coin"),
            ):
                return unknowns.output(table, isinstance(counts, e.Counts) and counts.second != view.swapped)
            case Op.VALUE, (_, point):
                self._note_for_exchange(point, view)
        operands = [self.read(operand, view, bindings) for operand in expr.operands]
        if reading := _OF_NUMBERS.get(expr.op) or READINGS.get(expr.op):
            return reading(context, *operands)
        match expr.op, operands:
            case Op.CLIP, [Vec() as vector, Form() as limit]:
                return unknowns.ball_about_zero(limit).project(vector)
            case Op.MIXTURE_SUM, [Span() as span, _] if (terms := span.listed()) is not None:
                return reduce(Blend.plus, cast(list[Blend], terms), Blend((), ""))
            case Op.POSED, [Blend() as function, *step]:
                existence.require_posed(context, function, cast(Form, step[0]) if step else None)
                return function
            case Op.RESOLVENT, [Blend() as operator, Vec() as vector, Form() as length]:
                existence.require_posed(context, operator, length)
                return operator.prox(context, vector, length, None)
            case Op.INFIMUM | Op.LOWEST_POINT | Op.ROOT | Op.FIXED_POINT, [Blend() as function, _, *within]:
                return self._solution(
                    expr, function, cast(ConvexSet, within[0]) if within else None, bindings
                )
            case Op.LMO, [ConvexSet() as region, Vec() as vector]:
                existence.require_a_solution(
                    context, None, region, self._is_surely_read(expr, vector, bindings)
                )
                return region.lowest(vector)
            case Op.RADIUS, [ConvexSet(diameter=Form() as diameter)]:
                return diameter / 2
            case Op.MAX_NORM, [ConvexSet(reach=Form() as reach)]:
                return reach
            case Op.RANGE, [Form() as start, Form() as stop, Form() as step]:
                return sequences.whole_range(context, start, stop, step)
            case Op.LENGTH, [Span() as span]:
                return span.stop - span.start
            case Op.LENGTH, [Losses(second=bool())]:
                return unknowns.size
            case Op.INDEX, [Span() as span, Form() as position]:
                return sequences.entry(context, span, position)
            case Op.SLICE, [Span() as span, Form() as start, Form() as stop]:
                return sequences.section(context, span, start, stop)
        raise NoReadingError(_NAMES.get(expr.op, f"`{expr.op.name.lower()}` of such a value"))

    def _is_surely_read(self, expr: Expr, argument: Blend | Vec, bindings: Bindings) -> bool:
        if expr.levels == {1} and {(1, "t"), (1, "path")} <= bindings.values.keys():
            is_needed = expr in self._read_at_every_update and not self._unknowns.is_pair
            return is_needed and chance.groups(argument.depends) <= {"index"}
        is_fixed = not (expr.levels or argument.depends or self._unknowns.steps_name in expr.reads)
        return is_fixed and expr in self._surely_read

    def _solution(self, expr: Expr, function: Blend, within: ConvexSet | None, bindings: Bindings) -> Reading:
        context, op = self._context, expr.op if isinstance(expr, e.Apply) else None
        if not self._is_surely_read(expr, function, bindings):
            if op in (Op.ROOT, Op.FIXED_POINT):
                raise NoReadingError("a root or a fixed point that the claim may not read")
            existence.require_a_solution(context, function, within, is_read=False)
        if op is Op.INFIMUM:
            return function.infimum(context, within)
        if op in (Op.ROOT, Op.FIXED_POINT):
            return function.root(context, within, expr, is_fixed=op is Op.FIXED_POINT)
        return function.minimiser(context, within)

    def _note_for_exchange(self, point: Expr, view: View) -> None:
        if (
            self._unknowns.is_population
            and point.random
            and not (point.levels or view.in_pair or view.swapped)
        ):
            self._exchanged[point] = None

    def state_exchanges(self) -> None:
        for point in list(self._exchanged):
            with suppress(NoReadingError):
                self._expectations.exchange(point)

    def assume(self, name: str, expr: Expr, view: View, bindings: Bindings = NO_BINDINGS) -> Form:
        """States that a condition is true. Returns 1, so that it can stand for a loop's body."""
        context, number = self._context, partial(self.number, view=view, bindings=bindings)
        match expr:
            case e.Logic(how="and"):
                for condition in expr.conditions:
                    self.assume(name, condition, view, bindings)
            case e.Reduce(how="all", sequence=e.Loop() as loop):
                each = sequences.looped(loop, self.read, partial(self.assume, name), view, bindings)
                self._reductions.for_every(each, expr, view, self._height(expr))
            case e.Apply(op=Op.AT_MOST, operands=(e.Apply(op=Op.DIAMETER, operands=(measured,)), bound)):
                context.note((self.read(measured, view, bindings), "diameters"), number(bound))
                context.assume(name, number(bound))
            case _ if inside := _membership(expr):
                within, point = (self.read(operand, view, bindings) for operand in inside.operands)
                cast(ConvexSet, within).include(cast(Vec, point))
            case e.Apply(op=Op.AT_MOST | Op.LESS | Op.EQUAL, operands=(left, right)):
                relation = {Op.AT_MOST: ">=", Op.LESS: ">", Op.EQUAL: "=="}[expr.op]
                context.assume(name, -number(left) + number(right), relation)  # type: ignore[arg-type]
            case e.Apply(
                op=Op.NOT, operands=(e.Apply(op=Op.AT_MOST | Op.LESS, operands=(left, right)) as denied,)
            ):
                context.assume(name, number(left) - number(right), ">" if denied.op is Op.AT_MOST else ">=")
            case _:
                context.assume(name, number(expr) - 1)
        return scalars.ONE


def _membership(condition: Expr) -> e.Apply | None:
    """If the condition says that a set holds a point, on every outcome."""
    match condition:
        case e.Apply(op=Op.AT_MOST, operands=(e.Worst(given=None) as worst, e.Constant(value=0))):
            is_denial = isinstance(worst.value, e.Apply) and worst.value.op is Op.NOT
            return _membership(worst.value.args[0]) if is_denial and not worst.value.random else None
        case e.Apply(op=Op.CONTAINS):
            return condition
    return None


_ON_COORDINATES = "an operation on coordinates"
_NAMES: dict[object, str] = {
    Op.FILL: _ON_COORDINATES,
    Op.COORDINATES: _ON_COORDINATES,
    Op.SAME_POINT: "`==` between points here",
    e.If: "a choice between points by a condition that stays open",
    e.Counts: "`counts`",
    e.Copies: "independent copies of a random variable",
    e.Choice: "this draw",
    e.Joint: "`knowing`, `entropy` or `info`",
    e.Uniform: "`random_t` outside `E`",
    e.Release: "a privacy mechanism",
    e.External: "a Python function",
}
