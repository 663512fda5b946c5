"""The unknowns and the data of a problem, as symbols, for every size at once.

Two datasets that differ in one position have the risks (1 - 1/n) * rest + removed / n, and the same with
`added`. A random dataset is the first of such a pair, in which a uniform position is drawn again.
"""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from typing import cast

from flint import fmpq

from boundcheck.kernel import expressions as e
from boundcheck.kernel import reals, sorts
from boundcheck.kernel.classes import Triple
from boundcheck.kernel.gram.algebra import Coefficient, Depends, Form, Vec
from boundcheck.kernel.gram.functions import Blend, Tabled
from boundcheck.kernel.gram.model import Fact, NoReadingError, Relation
from boundcheck.kernel.gram.names import text
from boundcheck.kernel.gram.operators import TabledOperator
from boundcheck.kernel.gram.sets import ConvexSet
from boundcheck.kernel.problem import Problem
from boundcheck.kernel.proof import chance, scalars
from boundcheck.kernel.proof.certificate import Plan
from boundcheck.kernel.proof.chance import DATA, ChanceSource
from boundcheck.kernel.proof.context import Context
from boundcheck.kernel.proof.series import SymbolicSums
from boundcheck.kernel.proof.views import Losses, Reading, Span, View

_KEPT_BY_MEANS = frozenset(
    {"nonnegative", "convex", "strongly_convex", "weakly_convex", "smooth", "lipschitz", "bounded"}
)


@dataclass(frozen=True, eq=False)
class SampledLoss(Tabled):
    """A loss that one source draws uniformly. Its mean is known at any point independent of that source."""

    source: ChanceSource = DATA
    average: Blend | None = None

    def value(self, point: Vec) -> Form:
        value = super().value(point)
        if self.average and self.source.is_independent(point.depends):
            chance.centre(self.model, value, self.source, self.average.value(point))
        return value

    def at(self, point: Vec, gradient: Vec | None = None) -> Triple[Form, Vec]:
        is_new = gradient is None and (self, point, None) not in self.model.known
        triple = super().at(point, gradient)
        if is_new and self.average and self.source.is_independent(point.depends):
            chance.centre(self.model, triple.gradient, self.source, self.average.gradient(point))
        return triple


def _key(name: str) -> Hashable:
    """No name of the user's can be taken for a key of the rules' own."""
    return "unknown", name


class Unknowns:
    def __init__(self, problem: Problem, plan: Plan, pinned: Mapping[str, int], context: Context) -> None:
        self.context, self._sorts, self._plan = context, problem.unknowns, plan
        self._pinned = {_key(name): value for name, value in pinned.items()}
        self.series = SymbolicSums(context, None)
        self._made: dict[Hashable, Tabled | ConvexSet] = {}
        self._ops = {part.op for part in problem.parts if isinstance(part, e.Apply)}
        sizes = {sort.of: name for name, sort in self._sorts.items() if isinstance(sort, sorts.Size)}
        self.steps_name, self._size_name = sizes.get("steps"), sizes.get("examples")
        self._space = next(
            (sort.entry for sort in self._sorts.values()
             if isinstance(sort, sorts.Several) and sort.length == sizes.get("losses")), None
        )  # fmt: skip
        counted = [sort for sort in self._sorts.values() if isinstance(sort, sorts.Multiset)]
        self.is_population = self._space is not None and not counted
        self.is_pair = self.is_population or any(sort.neighbour_of for sort in counted)
        self.of_the_data: Depends = frozenset({DATA} if self.is_population else ())
        for name, sort in self._sorts.items():
            if isinstance(sort, sorts.Scalar) or name in (self.steps_name, self._size_name):
                self.number(name)
            elif isinstance(sort, sorts.Ball | sorts.ClosedSet):
                self.convex_set(name)

    @property
    def steps(self) -> Form | None:
        return self.number(self.steps_name) if self.steps_name else None

    @property
    def size(self) -> Form:
        return self.number(cast(str, self._size_name))

    def number(self, name: str) -> Form:
        return self.context.once(key := _key(name), lambda: self._number(key, name, self._sorts[name]))

    def _number(self, key: Hashable, name: str, sort: sorts.Sort, depends: Depends = frozenset()) -> Form:
        assert isinstance(sort, sorts.Size | sorts.Scalar)
        context, bounds, is_size = self.context, sort.range, isinstance(sort, sorts.Size)
        if key in self._pinned:
            return Form.of(self._pinned[key])
        if bounds and bounds.low == bounds.high and not bounds.loose:
            return Form.of(reals.rational(bounds.low))
        is_positive = not isinstance(sort, sorts.Scalar) or sort.positive or bool(bounds and bounds.low > 0)
        if (degree := self._plan.powers.get(name, 1)) > 1 and (is_positive or (bounds and bounds.low >= 0)):
            root = context.parameter((key, "root"), f"{name}^(1/{degree})", depends)
            relation: Relation = ">" if is_positive else ">="
            context.assume(f"{text(root)} {relation} 0", root, relation)
            if is_size or (bounds and bounds.low >= 1):
                context.assume(f"{text(root)} >= 1", root - 1)
            number = root**degree
        else:
            number = context.parameter(key, name, depends)
            if is_size or (bounds and bounds.integer):
                context.known.update({("whole", parameter): True for parameter in number.parameters})
        if is_positive or (bounds and bounds.low >= 0):
            context.assume(f"{name} {'>' if is_positive else '>='} 0", number, ">" if is_positive else ">=")
        if is_size or (bounds and bounds.low >= 1):
            context.assume(f"{name} >= 1", number - 1)
        # Loose ends are only the search's limits. The claim's own are among its assumptions.
        if bounds and not bounds.loose:
            context.assume(f"the low end of {name}", number - reals.rational(bounds.low))
            context.assume(f"the high end of {name}", reals.rational(bounds.high) - number)
        return number

    def read(self, name: str, view: View) -> Reading:
        sort = self._sorts[name]
        if isinstance(sort, sorts.Size | sorts.Scalar):
            return view.horizon if name == self.steps_name and view.horizon is not None else self.number(name)
        if isinstance(sort, sorts.Several) and sort.entry is self._space:
            return Losses(None, lambda loss: loss)
        return self._of_a_sort(_key(name), name, sort, view, frozenset())

    def _of_a_sort(self, key: Hashable, name: str, sort: sorts.Sort, view: View, depends: Depends) -> Reading:
        match sort:
            case sorts.Scalar():
                return self._number(key, name, sort, depends)
            case sorts.Point():
                point = self.context.atom(key, name, depends)
                if sort.within:
                    self.convex_set(sort.within).include(point)
                return point
            case sorts.Ball() | sorts.ClosedSet() if name in self._sorts:
                return self.convex_set(name)
            case sorts.Operator():
                new = TabledOperator(self.context, name, self._constants(sort), None, depends)
                return cast(Tabled, self._made.setdefault(("operator", key), new)).whole
            case sorts.Function():
                return self._function(key, name, sort, depends).whole
            case sorts.Several(entry=entry, length=length):
                stop = Form.of(length) if isinstance(length, int) else cast(Form, self.read(length, view))

                def at(index: Form) -> Reading:
                    own = depends | index.depends
                    return self._of_a_sort((key, index), f"{name}[{text(index)}]", entry, view, own)

                return Span(Form(), stop, at)
        raise NoReadingError(f"`{name}`, entry by entry")

    def convex_set(self, name: str) -> ConvexSet:
        context, sort = self.context, self._sorts[name]
        if not isinstance(sort, sorts.Ball | sorts.ClosedSet):
            raise NoReadingError(f"the set `{name}`")
        sizes = {}
        for op, word in ((e.Op.RADIUS, "radius"), (e.Op.MAX_NORM, "max_norm")):
            if op in self._ops and isinstance(sort, sorts.Ball):
                sizes[op] = context.parameter((op, name), f"{word}({name})")
                context.assume(f"{word}({name}) > 0", sizes[op], ">")
        diameter = sizes[e.Op.RADIUS] * 2 if e.Op.RADIUS in sizes else None
        ball = cast(
            ConvexSet,
            self._made.setdefault(
                name,
                ConvexSet(
                    context, name, diameter, sizes.get(e.Op.MAX_NORM), is_ball=isinstance(sort, sorts.Ball)
                ),
            ),
        )
        if sort.holds_origin:
            ball.include(Vec())
        return ball

    def ball_about_zero(self, radius: Form) -> ConvexSet:
        self.context.require(Fact(radius), "clip")
        new = ConvexSet(self.context, f"the ball of radius {text(radius)}", None, radius, radius.depends)
        (ball := cast(ConvexSet, self._made.setdefault(("ball", radius), new))).include(Vec())
        return ball

    def _constants(self, sort: sorts.Function | sorts.Operator) -> dict[str, Form]:
        return {word: self.number(own) if own else scalars.ONE for word, own in sort.classes.items()}

    def _function(
        self, key: Hashable, name: str, sort: sorts.Function, depends: Depends,
        source: ChanceSource = DATA, average: Blend | None = None,
    ) -> Tabled:  # fmt: skip
        constants = self._constants(sort)
        domain = self.convex_set(sort.domain) if sort.domain else None
        if "smooth" in constants and "strongly_convex" in constants:
            self.context.assume(
                "no more strongly_convex than smooth", constants["smooth"] - constants["strongly_convex"]
            )
        new = SampledLoss(self.context, name, constants, domain, depends, source, average)
        return cast(Tabled, self._made.setdefault(("function", key), new))

    def loss(
        self,
        key: Hashable,
        name: str,
        depends: Depends,
        source: ChanceSource = DATA,
        average: Blend | None = None,
    ) -> Blend:
        """A loss of Z, or a mean of some. The source draws it from a dataset whose risk is `average`."""
        sort = cast(sorts.Function, self._space)
        sort = replace(
            sort, classes={word: own for word, own in sort.classes.items() if word in _KEPT_BY_MEANS}
        )
        return self._function(key, name, sort, depends, source, average).whole

    def output(self, table: str, second: bool) -> Vec:
        """Of any map from a dataset and a shared coin to a point."""
        sort, depends = cast(sorts.Outputs, self._sorts[table]), self.of_the_data | {ChanceSource("coin")}
        return cast(
            Vec, self._of_a_sort((table, second), "w2" if second else "w", sort.point, View(), depends)
        )

    def differing(self, second: bool) -> Blend:
        name = "added" if second else "removed"
        return self.loss(("data", name), name, self.of_the_data)

    @property
    def rest(self) -> Blend:
        return self.loss(("data", "rest"), "rest", self.of_the_data)

    @property
    def population_risk(self) -> Blend:
        return self.loss(("data", "F"), "F", frozenset())

    def risk(self, second: bool) -> Blend:
        if not self.is_pair:
            return self.loss(("data", "F_S"), "F_S", frozenset())
        share = cast(Coefficient, self.context.divide(scalars.ONE, self.size).coefficient)
        parts = ((self.differing(second).parts[0][0], share), (self.rest.parts[0][0], fmpq(1) - share))
        return Blend(tuple(part for part in parts if part[1]), "F_S2" if second else "F_S")
