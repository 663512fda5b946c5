"""Expectations, worst cases, and the exchange of one example in a random dataset."""

from collections.abc import Callable, Hashable
from dataclasses import replace
from typing import cast

from boundcheck.kernel import expressions as e
from boundcheck.kernel.gram.algebra import Depends, Form, Vec
from boundcheck.kernel.gram.model import Fact, NoReadingError
from boundcheck.kernel.gram.names import text
from boundcheck.kernel.proof import chance, scalars
from boundcheck.kernel.proof.arguments import Attained, Fixed
from boundcheck.kernel.proof.chance import ChanceSource
from boundcheck.kernel.proof.data import Unknowns
from boundcheck.kernel.proof.runs import ReadInView
from boundcheck.kernel.proof.views import Bindings, Choices, Losses, Span, UnchosenError, View

_MOST_BRANCHES = 64
WeightedReading = tuple[Form, Form, Form | Vec]
"""Its chance, the truth of the condition, and the value."""


class Expectations:
    def __init__(self, unknowns: Unknowns, read: ReadInView) -> None:
        self._unknowns, self._context, self._read = unknowns, unknowns.context, read

    def _over(self, expr: e.Expr, view: View, bindings: Bindings) -> Fixed:
        over: Fixed = frozenset({"algorithm"} if view.in_pair else {"algorithm", "data"})
        for (level, name), value in bindings.values.items():
            if level in expr.levels and (
                isinstance(value, Span | Losses) or chance.groups(value.depends) & over
            ):
                raise NoReadingError(f"an expectation of `{name}`, which stands outside it")
        return over

    def _branches(
        self, expr: e.Expectation | e.Worst, view: View, bindings: Bindings
    ) -> list[WeightedReading]:
        """One for each way that the coins which are read can fall. Nothing in it depends on those coins."""
        pending: list[tuple[Choices, Form]] = [((), scalars.ONE)]
        found: list[WeightedReading] = []
        while pending:
            choices, weight = pending.pop()
            inside = replace(view, choices=choices)
            try:
                given = cast(Form, self._read(expr.given, inside, bindings)) if expr.given else scalars.ONE
                if given:
                    found.append((weight, given, cast(Form | Vec, self._read(expr.value, inside, bindings))))
                    _require_independent(choices, given.depends | found[-1][2].depends)
            except UnchosenError as unchosen:
                _require_independent(choices, frozenset({_source(unchosen.coin)}))
                sides = ((False, 1 - unchosen.chance), (True, unchosen.chance))
                pending += [((*choices, (unchosen.coin, side)), weight * p) for side, p in sides if p]
            if len(found) + len(pending) > _MOST_BRANCHES:
                raise NoReadingError(f"an expectation over more than {_MOST_BRANCHES} branches")
        return found

    def expectation(self, expr: e.Expectation, view: View, bindings: Bindings, height: int) -> Form | Vec:
        context, over = self._context, chance.over_groups(self._over(expr, view, bindings))
        zero: Form | Vec = Vec() if expr.type is e.Basic.POINT else Form()

        def mean(of: Callable[[Form, Form | Vec], Form | Vec], zero: Form | Vec) -> Form | Vec:
            def at(time: Form | None) -> Form | Vec:
                branches = self._branches(expr, replace(view, random_time=time), bindings)
                parts = (
                    self._times(chance.mean(context, cast(Form, of(*each[1:])), over), each[0])
                    for each in branches
                )
                return cast(Form, zero).plus(*cast(list[Form], list(parts)))

            if not _reads_a_time(expr.args):
                return at(None)
            steps = cast(Form, view.horizon)
            total = self._unknowns.series.total(Span(Form(), steps, at), height, cast(Form, zero))
            return self._times(total, context.divide(scalars.ONE, steps))

        total = mean(lambda given, value: self._times(value, given), zero)
        if expr.given is None:
            return total
        return self._times(
            total, context.divide(scalars.ONE, cast(Form, mean(lambda given, _: given, Form())))
        )

    def _times(self, value: Form | Vec, number: Form) -> Form | Vec:
        return self._context.scale(value, number) if isinstance(value, Vec) else value * number

    def worst(self, expr: e.Worst, view: View, bindings: Bindings) -> Form:
        over = self._over(expr, view, bindings)
        branches = self._branches(expr, replace(view, random_time=None), bindings)
        if any(given != scalars.ONE for _, given, _ in branches):
            raise NoReadingError("`worst` given a condition")
        if "data" in over and any(chance.DATA in value.depends for _, _, value in branches):
            # Its facts would be false of the pairs that have no chance, which `worst_pair` takes too.
            raise NoReadingError("`worst` over a random dataset")
        self._context.require(Fact(Form().plus(*(weight for weight, _, _ in branches)), ">"), "`worst`")
        return self._largest(
            tuple((cast(Form, value), p) for p, _, value in branches), over - {"data"}, "worst"
        )

    def _largest(self, options: tuple[tuple[Form, Form], ...], over: Fixed, word: str) -> Form:
        context, depends = (
            self._context,
            frozenset().union(*(each.depends for pair in options for each in pair)),
        )
        if len(options) == 1 and not chance.groups(depends) & over:
            return options[0][0]
        name = f"{word}({', '.join(text(value) for value, _ in options)})"
        most = context.scalar(
            (word, options), name, frozenset(s for s in chance.sources(depends) if s.group not in over)
        )
        context.once(("worst", most), lambda: context.note("worst cases", Attained(most, options, over)))
        for value, weight in options:
            room = most - value if context.is_plain(Fact(weight, ">")) else (most - value) * weight
            context.assume(f"{text(most)} is the worst", room)
        return most

    def over_pairs(self, expr: e.OverPairs, view: View, bindings: Bindings) -> Form:
        if view.in_pair:
            raise NoReadingError("a pair form inside another")
        self._over(expr, view, bindings)
        value = cast(Form, self._read(expr.value, View(view.horizon, in_pair=True), bindings))
        if expr.how == "mean":
            return chance.mean(self._context, value, chance.over_groups(["data"]))
        return self._largest(((value, scalars.ONE),), frozenset({"data"}), "worst_pair")

    def exchange(self, point: e.Expr) -> None:
        """For a point x that is made from S, and x2 made in the same way from S2.

        The position is uniform, so `removed` is a uniform example of S. It is fresh to S2, which has S's law.
        """
        unknowns, context = self._unknowns, self._context
        first, second = (
            cast(Vec, self._read(point, View(unknowns.steps, swapped=swapped), Bindings()))
            for swapped in (False, True)
        )
        removed = unknowns.differing(False)
        for risk, at in ((unknowns.risk(False), first), (unknowns.population_risk, second)):
            gap = chance.mean(
                context, removed.value(at) - risk.value(first), chance.over_groups(["data", "algorithm"])
            )
            context.assume(
                f"removed({context.name(at)}) has the mean of {risk.name}({context.name(first)})", gap, "=="
            )


def _source(coin: Hashable) -> ChanceSource:
    return coin if isinstance(coin, ChanceSource) else ChanceSource("hit")


def _require_independent(choices: Choices, depends: Depends) -> None:
    if not all(_source(coin).is_independent(depends) for coin, _ in choices):
        raise NoReadingError("a value that may read one draw under two names")


def _reads_a_time(parts: tuple[e.Expr, ...]) -> bool:
    """Whether they read `random_t`, outside any expectation of their own."""
    inner = (part for part in parts if e.Uniform in part.forms)
    return any(
        part.label == "random_t" if isinstance(part, e.Uniform)
        else not isinstance(part, e.Expectation | e.Worst | e.OverPairs) and _reads_a_time(part.args)
        for part in inner
    )  # fmt: skip
