"""From a goal to an argument: split where a maximum must be bounded, then try ever richer identities."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import cast

from boundcheck.kernel.gram.algebra import Coefficient, Form
from boundcheck.kernel.gram.model import Fact
from boundcheck.kernel.proof import arguments
from boundcheck.kernel.proof.arguments import Fixed
from boundcheck.kernel.proof.certificate import Argument, Citation, Lemma, Summand
from boundcheck.kernel.proof.citations import cite
from boundcheck.kernel.proof.context import Context, Goal
from boundcheck.prover import columns
from boundcheck.prover.budget import Budget
from boundcheck.prover.columns import FactProduct
from boundcheck.prover.focus import lengths_of, near_symbols, to_split, with_attained
from boundcheck.prover.linear import LinearProgram
from boundcheck.prover.numbers import NumberProver
from boundcheck.prover.offers import Conjecture, Offer, Offers, unwrapped
from boundcheck.prover.polynomials import about_a_polynomial, sign_lemmas
from boundcheck.prover.regions import region_of
from boundcheck.prover.squares import Squares
from boundcheck.prover.stages import (
    OF_A_CONDITION,
    OF_A_GOAL,
    OF_A_LEMMA,
    Ingredients,
    offer_stage,
    offer_tangents,
)
from boundcheck.prover.writing import key_of, written

_MOST_SPLITS, _TRIES, _STEPS_OF_A_UNIT = 4, 24, 3


class Arguer:
    def __init__(self, context: Context, budget: Budget, borrowed: Sequence[Offer] = ()) -> None:
        self._context, self._budget, self._borrowed = context, budget, borrowed
        self._open: list[Fact] = []
        self._served: Ingredients | None = None

    def arguments(
        self, goal: Fact, stages: Sequence[Ingredients], fixed: Fixed = frozenset()
    ) -> Iterator[Argument]:
        """Each is looked for only when it is asked for."""
        if goal.form.coefficient is not None:
            is_main = stages is not OF_A_CONDITION
            direct = partial(self._about_parameters, with_tangents=is_main)
            yield from NumberProver(self._context, self._budget, direct, is_main).arguments(goal)
        elif found := self._by_denial(goal, stages, fixed):
            yield found

    def _by_denial(self, goal: Fact, stages: Sequence[Ingredients], fixed: Fixed) -> Argument | None:
        context = self._context
        self._open.append(goal)
        try:
            with context.aside():
                denial, fixed = arguments.deny(context, goal, fixed)
                return self._contradiction(
                    denial, [context.facts.get(denial, goal.negated).form], stages, fixed, ()
                )
        finally:
            self._open.pop()

    def _about_parameters(self, goal: Fact, with_tangents: bool) -> Argument | None:
        context = self._context
        if (found := about_a_polynomial(context, goal, self._budget)) or not with_tangents:
            return found
        with context.aside():
            offer_tangents(offers := Offers(context))
            found = about_a_polynomial(context, goal, self._budget) if offers.needs else None
        if found is None:
            return None
        used = (offers.needs[name] for each in found.summands for name in each.facts if name in offers.needs)
        return replace(found, steps=cast(tuple[Citation, ...], tuple(dict.fromkeys(used))))

    def _contradiction(
        self,
        denial: str,
        focus: list[Form],
        stages: Sequence[Ingredients],
        fixed: Fixed,
        split: tuple[Form, ...],
    ) -> Argument | None:
        """`focus` is the denial, and the hypotheses of the case."""
        context = self._context
        if not len(region_of(context).points):
            # An impossible case needs no more. Impossible assumptions are the user's to hear of.
            if not (split or context.decisions or len(self._open) > 1):
                return None
            return about_a_polynomial(context, Fact(Form.of(-1)), self._budget)
        focus = with_attained(context, focus)
        most = next((each for each in to_split(context, focus, fixed) if each not in split), None)
        if most is None or len(split) >= _MOST_SPLITS:
            # What served one case is likely to serve the next.
            for stage in sorted(stages, key=lambda stage: stage not in (stages[0], split and self._served)):
                if found := self._identity(denial, focus, stage, fixed):
                    self._served = stage if len(self._open) == 1 else self._served
                    return found
            return None
        cases = []
        for facts, inside in arguments.cases_of(context, most, fixed):
            with context.aside():
                arguments.suppose(context, facts)
                case = self._contradiction(denial, [*focus, facts[0].form], stages, inside, (*split, most))
            if case is None:
                return None
            cases.append(case)
        return Argument(split=written(context, most), cases=tuple(cases))

    def _identity(self, denial: str, focus: list[Form], stage: Ingredients, fixed: Fixed) -> Argument | None:
        context = self._context
        with context.aside():
            offers = Offers(context)
            for offer in self._borrowed if len(self._open) == 1 else ():
                offer(offers)
            if not offer_stage(offers, focus, stage):
                return None
            near = near_symbols(context, focus) if len(self._open) > 1 else None
            facts = {
                name: fact
                for name, fact in arguments.all_facts(context).items()
                if (fact.form.coefficient is None or name == denial)
                and not (isinstance(offers.needs.get(name), Conjecture) and fact in self._open)
                and (near is None or fact.form.symbols <= near)
                and (name == denial or not name.startswith(arguments.DENIAL))
            }
            live = {symbol for fact in facts.values() for symbol in fact.form.symbols}
            live = set(unwrapped(context, map(Form.of, sorted(live))))
            candidates = [
                FactProduct(),
                *columns.single_facts(context, facts, offers.needs),
                *(columns.squares(context, live) if stage.squares else ()),
            ]
            if stage.products:
                lengths = lengths_of(context, focus, facts)
                candidates += columns.products(context, facts, denial, lengths, fixed)
            self._budget.spend(4 * len(candidates))
            if stage.new_squares:
                terms = Squares(context, facts, denial, fixed, self._budget).identity(candidates)
                facts |= context.facts
            else:
                averaged = columns.averaged_columns(context, candidates, facts, denial, fixed)
                program = LinearProgram(averaged, region_of(context), self._budget)
        lemmas: dict[str, Argument | None] = {}
        if stage.new_squares:
            with context.aside():
                whole = terms and self._written_out(
                    [(0, *each) for each in terms], facts, offers, lemmas, fixed
                )
            return whole if isinstance(whole, Argument) else None
        for solution in program.solutions(_TRIES):
            with context.aside():
                used = [(place, candidates[place], size) for place, size in solution.items()]
                found = self._written_out(used, facts, offers, lemmas, fixed)
            if isinstance(found, Argument):
                return found
            program.banned |= {place for place, each in enumerate(candidates) if found in each.facts}
        return None

    def _written_out(
        self,
        used: list[tuple[int, FactProduct, Coefficient]],
        facts: Mapping[str, Fact],
        offers: Offers,
        lemmas: dict[str, Argument | None],
        fixed: Fixed,
    ) -> Argument | str | None:
        """The argument with all the steps that it needs, or else the name of any lemma that failed."""
        context, summands = self._context, []
        names = list(dict.fromkeys(name for _, each, _ in used for name in each.facts))
        needs = list(dict.fromkeys(offers.needs[name] for name in names if name in offers.needs))
        steps: list[Citation | Lemma] = [
            *offers.always,
            *(each for each in needs if isinstance(each, Citation)),
        ]
        for citation in steps:
            cite(context, citation)  # type: ignore[arg-type]
        for order, (_, each, size) in enumerate(used):
            is_equation = any(facts[name].relation == "==" for name in each.facts)
            found = sign_lemmas(
                context, size, "defined" if is_equation else ">=" if order else ">", self._budget
            )
            if found is None:
                return None
            steps += found
            square = "" if each.square is None else written(context, each.square)
            summands.append(Summand(written(context, size), each.facts, square))
        for lemma in (each for each in needs if isinstance(each, Conjecture)):
            for symbol in sorted(lemma.fact.form.symbols):
                if (key := key_of(context, symbol))[0] == "norm":
                    context.norm(key[1])  # type: ignore[arg-type]
            stages = OF_A_LEMMA if len(self._open) < 2 else OF_A_LEMMA[:2]
            if (argument := next(self.arguments(lemma.fact, stages, fixed), None)) is None:
                return lemma.name
            context.assume(lemma.name, lemma.fact.form)
            steps.append(Lemma(lemma.name, written(context, lemma.fact.form), ">=", argument))
        return Argument(tuple(steps), tuple(summands))


def advisor(budget: Budget, borrowed: Sequence[Offer] = ()) -> Callable[[Context, Goal], Iterator[Argument]]:
    counted: dict[Context, int] = {}

    def advise(context: Context, goal: Goal) -> Iterator[Argument]:
        budget.spend((context.steps - counted.get(context, 0)) // _STEPS_OF_A_UNIT)
        counted[context] = context.steps
        left = min((budget.limit - budget.spent) * _STEPS_OF_A_UNIT, context.most_steps - context.steps)
        context.most_steps = context.steps + int(left)
        stages = OF_A_GOAL if goal.is_main else OF_A_CONDITION
        # A number beyond the range of floats leaves the linear programs nothing to go by.
        with suppress(OverflowError):
            arguer = Arguer(context, budget, borrowed if goal.is_main else ())
            if goal.fact.truth is None:
                yield from arguer.arguments(goal.fact, stages)

    return advise
