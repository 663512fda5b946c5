"""From a goal to an argument: split where a maximum must be bounded, then try ever richer identities."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations, permutations
from typing import cast

from flint import fmpq

from boundcheck.kernel.gram.algebra import Coefficient, Form, Symbol, Vec
from boundcheck.kernel.gram.functions import Tabled
from boundcheck.kernel.gram.model import Fact
from boundcheck.kernel.gram.names import text
from boundcheck.kernel.gram.sets import ConvexSet
from boundcheck.kernel.proof import arguments, chance
from boundcheck.kernel.proof.arguments import Attained, Fixed
from boundcheck.kernel.proof.certificate import Argument, Citation, Lemma, Summand
from boundcheck.kernel.proof.citations import cite
from boundcheck.kernel.proof.context import Context, Goal
from boundcheck.prover import columns
from boundcheck.prover.bounds import offer_bounds
from boundcheck.prover.budget import Budget
from boundcheck.prover.columns import Candidate
from boundcheck.prover.linear import Column, Program
from boundcheck.prover.numbers import Numbers
from boundcheck.prover.offers import Conjecture, Offer, Offers, unwrapped
from boundcheck.prover.polynomials import about_a_polynomial, sign_lemmas
from boundcheck.prover.regions import region_of
from boundcheck.prover.squares import Squares
from boundcheck.prover.writing import key_of, written

_MOST_SPLITS, _TRIES, _STEPS_OF_A_UNIT, _MOST_TANGENTS = 4, 24, 3, 5


@dataclass(frozen=True)
class Stage:
    """What an identity may be made of, besides the facts."""

    squares: bool = True
    bounds: bool = False
    triangles: bool = False
    products: bool = False
    new_squares: bool = False
    """Any at all, which takes a semidefinite program."""


_OF_A_CONDITION = (Stage(),)
_OF_A_LEMMA = (Stage(), Stage(products=True), Stage(bounds=True, products=True))
_OF_A_GOAL = (
    Stage(),
    Stage(bounds=True, squares=False),
    Stage(bounds=True, triangles=True, squares=False),
    Stage(products=True),
    Stage(bounds=True, products=True),
    Stage(squares=False, new_squares=True),
    Stage(squares=False, products=True, new_squares=True),
)


class Arguer:
    def __init__(self, context: Context, budget: Budget, borrowed: Sequence[Offer] = ()) -> None:
        self._context, self._budget, self._borrowed = context, budget, borrowed
        self._open: list[Fact] = []
        self._served: Stage | None = None

    def argument(self, goal: Fact, stages: Sequence[Stage], fixed: Fixed = frozenset()) -> Argument | None:
        context = self._context
        if goal.form.coefficient is not None:
            is_main = stages is not _OF_A_CONDITION
            direct = partial(self._about_parameters, with_tangents=is_main)
            return Numbers(context, self._budget, direct, is_main).argument(goal)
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
            _tangents(offers := Offers(context))
            found = about_a_polynomial(context, goal, self._budget) if offers.needs else None
        if found is None:
            return None
        used = (offers.needs[name] for each in found.summands for name in each.facts if name in offers.needs)
        return replace(found, steps=cast(tuple[Citation, ...], tuple(dict.fromkeys(used))))

    def _contradiction(
        self, denial: str, focus: list[Form], stages: Sequence[Stage], fixed: Fixed, split: tuple[Form, ...]
    ) -> Argument | None:
        """`focus` is the denial, and the hypotheses of the case."""
        context = self._context
        if not len(region_of(context).points):
            # An impossible case needs no more. Impossible assumptions are the user's to hear of.
            if not (split or context.decisions or len(self._open) > 1):
                return None
            return about_a_polynomial(context, Fact(Form.of(-1)), self._budget)
        focus = _with_attained(context, focus)
        most = next((each for each in _to_split(context, focus, fixed) if each not in split), None)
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

    def _identity(self, denial: str, focus: list[Form], stage: Stage, fixed: Fixed) -> Argument | None:
        context = self._context
        with context.aside():
            offers = Offers(context)
            for offer in self._borrowed if len(self._open) == 1 else ():
                offer(offers)
            if not _offer(offers, focus, stage):
                return None
            near = _near(context, focus) if len(self._open) > 1 else None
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
                Candidate(),
                *columns.single_facts(context, facts, offers.needs),
                *(columns.squares(context, live) if stage.squares else ()),
            ]
            if stage.products:
                candidates += columns.products(context, facts, denial, _lengths(context, focus, facts), fixed)
            self._budget.spend(4 * len(candidates))
            if stage.new_squares:
                terms = Squares(context, facts, denial, fixed, self._budget).identity(candidates)
                facts |= context.facts
            else:
                values = _averaged(context, [each.value(facts) for each in candidates], fixed)
                pairs = zip(candidates, values, strict=True)
                program = Program(
                    [_column(each, value, facts, denial) for each, value in pairs],
                    region_of(context),
                    self._budget,
                )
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
        used: list[tuple[int, Candidate, Coefficient]],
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
            stages = _OF_A_LEMMA if len(self._open) < 2 else _OF_A_LEMMA[:2]
            if (argument := self.argument(lemma.fact, stages, fixed)) is None:
                return lemma.name
            context.assume(lemma.name, lemma.fact.form)
            steps.append(Lemma(lemma.name, written(context, lemma.fact.form), ">=", argument))
        return Argument(tuple(steps), tuple(summands))


def _averaged(context: Context, forms: list[Form], fixed: Fixed) -> list[Form]:
    means = {
        monomial: arguments.averaged(context, Form([(monomial, fmpq(1))]), fixed)
        for monomial in dict.fromkeys(each for form in forms for each in form.terms)
    }
    return [
        Form(
            (key, size * own)
            for monomial, size in form.terms.items()
            for key, own in means[monomial].terms.items()
        )
        for form in forms
    ]


def _near(context: Context, focus: list[Form]) -> set[Symbol]:
    """A lemma needs only the points that it speaks of, and what is known there."""
    near = set(unwrapped(context, focus))
    near |= {atom for symbol in near if symbol.square for atom in symbol.square.symbols}
    for row in (row for function in context.noted("functions", Tabled) for row in function.table):
        if row.value.symbols <= near or (len(row.gradient.terms) == 1 and row.gradient.symbols <= near):
            near |= row.x.symbols
    points = frozenset(near)
    for row in (row for function in context.noted("functions", Tabled) for row in function.table):
        if row.x.symbols <= points:
            near |= row.gradient.symbols | row.value.symbols
    for convex_set in context.noted("sets", ConvexSet):
        near |= {atom for at, normal in convex_set.normals if at.symbols <= points for atom in normal.symbols}
    norms = (length for point, length in context.noted("norms", tuple) if point.symbols <= near)
    return near.union(*[length.symbols for length in norms])


def _column(candidate: Candidate, value: Form, facts: Mapping[str, Fact], denial: str) -> Column:
    relations = {facts[name].relation for name in candidate.facts}
    is_positive = relations <= {">"} and candidate.square is None
    is_strict_denial = denial in facts and facts[denial].relation == ">"
    is_positive &= not is_strict_denial or denial in candidate.facts
    return Column(value.terms, "==" in relations, is_positive, candidate.cost)  # type: ignore[arg-type]


def _is_large(context: Context, form: Form, symbol: Symbol) -> bool:
    """Whether the form may grow with the symbol."""
    sizes = (size for monomial, size in form.terms.items() if (symbol,) in monomial)
    return any(region_of(context).values(size).max(initial=0) > 0 for size in sizes)


def _with_attained(context: Context, focus: list[Form]) -> list[Form]:
    """A maximum that the focus needs to be large is attained somewhere, and a root has its square."""
    found = list(focus)
    for form in found:
        for symbol in (each for each in sorted(form.symbols) if _is_large(context, form, each)):
            attained = context.facts.get(f"{symbol.name} is attained")
            inner = (
                attained.form if attained else symbol.square if key_of(context, symbol)[0] == "sqrt" else None
            )
            found += [inner] if inner and inner not in found else []
    return found


def _to_split(context: Context, focus: list[Form], fixed: Fixed) -> Iterator[Form]:
    maxima = [
        most for most, _ in context.noted("maxima", tuple) if chance.groups(most.depends) <= fixed | {"index"}
    ]
    worst = [each.value for each in context.noted("worst cases", Attained) if not each.over & fixed]
    for most in (*worst, *maxima):
        if any(_is_large(context, form, symbol) for form in focus for symbol in most.symbols):
            yield most


def _norms(context: Context, symbols: set[Symbol] | None = None) -> list[Vec]:
    return [
        point
        for point, length in context.noted("norms", tuple)
        if symbols is None or length.symbols <= symbols
    ]


def _lengths(context: Context, focus: list[Form], facts: Mapping[str, Fact]) -> set[Symbol]:
    """The roots and norms, and whatever else the focus is linear in."""
    linear = {symbol for form in focus if columns.is_of_lengths(form) for symbol in form.symbols}
    inside = set(unwrapped(context, (fact.form for fact in facts.values())))
    scalars = {
        factor[0]
        for form in focus
        for monomial in form.terms
        if len(monomial) > 1
        for factor in monomial
        if len(factor) == 1
    }
    return linear | scalars | {symbol for symbol in inside if symbol.square is not None}


def _offer(offers: Offers, focus: list[Form], stage: Stage) -> bool:
    """False if the stage has nothing to add."""
    context = offers.context
    for point in context.noted("hinted points", Vec):
        for function in context.noted("functions", Tabled):
            offers.gradient(function, point)
    aimed = set(unwrapped(context, focus))
    _tangents(offers)
    if stage.bounds:
        linked = [fact.form for fact in context.facts.values() if fact.relation == "==" and fact.form.symbols]
        before = len(context.facts)
        offer_bounds(offers, aimed | set(unwrapped(context, linked)), stage.products)
        if (
            len(context.facts) == before
            and not offers.always
            and not (stage.triangles and len(_norms(context)) > 1)
        ):
            return False
    norms = _norms(context)
    if stage.triangles:
        _triangles(offers, focus)
    if stage.products:
        if (
            all(columns.is_of_lengths(form) and not any(each.square for each in aimed) for form in focus)
            and not stage.bounds
        ):
            return False
        for first, second in _pairs(_norms(context, aimed) or norms, norms):
            offers.cite("cauchy-schwarz", first, second)
            offers.cite("cauchy-schwarz", first, Vec().minus(second))
    return True


def _pairs(aimed: list[Vec], norms: list[Vec]) -> Iterator[tuple[Vec, Vec]]:
    return ((a, b) for a, b in combinations(norms, 2) if a in aimed or b in aimed)


def _triangles(offers: Offers, focus: list[Form]) -> None:
    """Bounds each norm that must be small by those that are known to be."""
    context = offers.context
    forms = [*focus, *(fact.form for fact in context.facts.values() if len(fact.form.terms) > 1)]
    large, small = (
        set(
            unwrapped(
                context,
                (Form.of(s) for form in forms for s in form.symbols if _is_large(context, form * side, s)),
            )
        )
        for side in (1, -1)
    )
    parts = _norms(context, small)
    for whole in _norms(context, large):
        reach = whole.symbols.union(*(each.symbols for each in parts if each.symbols & whole.symbols))
        near = [each for each in parts if each != whole and (each.symbols <= reach or not whole.depends)]
        for part in near:
            offers.cite("direction", whole, part)
            offers.cite("direction", whole, Vec().minus(part))


def _tangents(offers: Offers) -> None:
    for topic, rule, plain in (("exponentials", "exp-tangent", 0), ("logarithms", "log-tangent", 1)):
        read = [number for number, _ in offers.context.noted(topic, tuple) if len(text(number)) < 200]
        read = read[-_MOST_TANGENTS:]
        gaps = [a - b for a, b in permutations(read, 2)] if not plain else []
        for number, at in permutations(dict.fromkeys([*read, *gaps[:6], Form.of(plain)]), 2):
            offers.cite(rule, number, at)


def advisor(budget: Budget, borrowed: Sequence[Offer] = ()) -> Callable[[Context, Goal], Iterator[Argument]]:
    counted: dict[Context, int] = {}

    def advise(context: Context, goal: Goal) -> Iterator[Argument]:
        budget.spend((context.steps - counted.get(context, 0)) // _STEPS_OF_A_UNIT)
        counted[context] = context.steps
        left = min((budget.limit - budget.spent) * _STEPS_OF_A_UNIT, context.most_steps - context.steps)
        context.most_steps = context.steps + int(left)
        stages = _OF_A_GOAL if goal.is_main else _OF_A_CONDITION
        # A number beyond the range of floats leaves the linear programs nothing to go by.
        with suppress(OverflowError):
            arguer = Arguer(context, budget, borrowed if goal.is_main else ())
            if goal.fact.truth is None and (found := arguer.argument(goal.fact, stages)):
                yield found

    return advise
