"""Goals about parameters that are not just polynomials: each tactic trades a goal for simpler ones."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from fractions import Fraction
from functools import partial
from itertools import permutations
from typing import Literal, TypeAlias, cast

from flint import fmpq

from boundcheck.errors import TooLargeError
from boundcheck.kernel import reals
from boundcheck.kernel.gram.algebra import Coefficient, Form, Ratio, Symbol
from boundcheck.kernel.gram.model import Fact, NoReadingError
from boundcheck.kernel.gram.names import short
from boundcheck.kernel.proof import boxes
from boundcheck.kernel.proof.arguments import DENIAL
from boundcheck.kernel.proof.certificate import Argument, Citation, Lemma, Summand
from boundcheck.kernel.proof.citations import RULES
from boundcheck.kernel.proof.context import Context
from boundcheck.kernel.proof.gaussians import measured
from boundcheck.kernel.proof.scalars import meaning
from boundcheck.kernel.proof.signs import sign_of
from boundcheck.prover.bisection import by_boxes
from boundcheck.prover.budget import Budget
from boundcheck.prover.regions import about_parameters, region_of
from boundcheck.prover.subtracting import payments
from boundcheck.prover.writing import written

_DEEPEST, _MOST_TERMS_TO_SQUARE = 7, 30
_FEW_BOXES, _MANY_BOXES = 400, 9000
"""In units of work."""
_Relation: TypeAlias = Literal[">=", ">"]
_Term: TypeAlias = tuple[Coefficient, tuple[str, ...]]
"""A multiplier and facts."""
_ONE = fmpq(1)


class _StuckError(Exception):
    pass


class NumberProver:
    def __init__(
        self, context: Context, budget: Budget, direct: Callable[[Fact], Argument | None], is_main: bool
    ) -> None:
        """`direct` looks for a single identity."""
        self.context, self.budget, self.direct = context, budget, direct
        self._is_main = is_main
        self._open: list[Fact] = []

    def argument(self, goal: Fact) -> Argument | None:
        return next(self.arguments(goal), None)

    def arguments(self, goal: Fact) -> Iterator[Argument]:
        """One for each tactic that succeeds. The denial may hide a sign that an earlier one needs."""
        if goal.truth is not None:
            yield from filter(None, [] if self._open else [self.direct(goal)])
        elif len(self._open) <= _DEEPEST and goal not in self._open:
            self.budget.spend(10)
            tactics = _tactics(self.context, cast(Ratio, goal.form.coefficient), self._is_main)
            yield from filter(None, (self._by(tactic, goal) for tactic in tactics))

    def _by(self, tactic: "_Tactic", goal: Fact) -> Argument | None:
        self._open.append(goal)
        try:
            with suppress(_StuckError, NoReadingError, TooLargeError), self.context.aside():
                return tactic(_Draft(self, goal))
            return None
        finally:
            self._open.pop()


class _Draft:
    """An argument in the making."""

    def __init__(self, numbers: NumberProver, goal: Fact) -> None:
        self.numbers, self.context, self.goal = numbers, numbers.context, goal
        self.number, self.relation = cast(Ratio, goal.form.coefficient), cast(_Relation, goal.relation)
        self.steps: list[Citation | Lemma] = []
        self.denial = DENIAL
        while self.denial in self.context.facts:
            self.denial += "'"

    def cite(self, rule: str, *arguments: Coefficient) -> str:
        self.steps.append(Citation(rule, tuple(written(self.context, each) for each in arguments)))
        return cast(str, RULES[rule][0](self.context, *map(Form.of, arguments)))

    def term(self, number: Coefficient, relation: _Relation = ">=") -> _Term:
        """The number as a summand, by a lemma unless its sign is plain."""
        context, fact = self.context, Fact(Form.of(number), relation)
        if context.is_plain(fact):
            return number, ()
        # The denial leaves no samples to steer by, so only its name is taken.
        context.facts[self.denial] = Fact(Form())
        if (argument := self.numbers.argument(fact)) is None:
            raise _StuckError
        name = context.assume(short(str(fact), "lemma"), fact.form, relation)
        self.steps.append(Lemma(name, written(context, number), relation, argument))
        return _ONE, (name,)

    def closed(self, *terms: _Term) -> Argument:
        summands = (Summand(written(self.context, size), names) for size, names in terms if size)
        return Argument(tuple(self.steps), tuple(summands))


_Tactic: TypeAlias = Callable[[_Draft], Argument]


def _tactics(context: Context, number: Ratio, is_main: bool) -> Iterator[_Tactic]:
    variables = {each: context.variable(each) for each in sorted(number.symbols, reverse=True)}
    if private := list(_about_privacy(context, number, variables)):
        yield from private
        return
    values = region_of(context).values(number)
    if len(values) and values.min() < -1e-9 * max(1, abs(values).max()):
        return
    functions = {each: own[0] for each in variables if (own := meaning(context, each))}
    roots = [each for each, function in functions.items() if isinstance(function, int)]
    is_algebraic = len(roots) == len(functions)
    if not is_algebraic:
        yield partial(_by_boxes, _FEW_BOXES)
    yield _by_a_multiple
    is_reducible = roots and _core(context, _reduced(context, number)[1])[1] / number not in (1, -1)
    yield from (_by_its_core,) if is_reducible else (_by_subtracting, _directly)
    is_product = sum(max(power, 0) for _, power in number.factors()[1]) > 1
    if not is_reducible and (is_product or not sign_of(context, number.over(number.bottom))):
        yield _by_its_factors
    for first, second in permutations(functions, 2):
        if functions[first] == functions[second] and _is_opposed(context, number, first, second):
            yield partial(_eliminating, first, "increasing", (variables[first], variables[second]))
    if roots and functions[roots[0]] == 2 and len(number.top) <= _MOST_TERMS_TO_SQUARE:
        yield partial(_by_squaring, roots[0])
    if is_main and not is_reducible:
        yield partial(_by_boxes, _FEW_BOXES if is_algebraic else _MANY_BOXES)


def _by_a_multiple(draft: _Draft) -> Argument:
    """A fact may be the goal times a positive number, as its square is."""
    context = draft.context
    if len(draft.number.top) > 1:
        for name, (number, fact) in about_parameters(context).items():
            if number.symbols and set(number.symbols) <= set(draft.number.symbols) and len(number.top) > 1:
                factor = number / draft.number
                is_strict = ">" in (fact.relation, draft.goal.negated.relation)
                if is_strict and context.is_plain(Fact(Form.of(factor), ">")):
                    return draft.closed((factor, (draft.denial,)), (_ONE, (name,)))
    raise _StuckError


def _by_subtracting(draft: _Draft) -> Argument:
    scale = draft.number.over(draft.number.bottom)
    cleared = Fact(draft.goal.form * scale, draft.relation)
    if not draft.context.is_plain(Fact(Form.of(scale), ">")) or cleared.truth is not None:
        raise _StuckError
    if (found := payments(draft.context, cleared, draft.numbers.budget)) is None:
        raise _StuckError
    terms: list[_Term] = [(scale, (draft.denial,))]
    rest = draft.number * scale
    for size, number, name in found:
        own, names = (_ONE, (name,)) if name else draft.term(number)
        terms.append((size * own, names))
        rest -= number * size
    return draft.closed(*terms, (rest, ()))


def _by_its_factors(draft: _Draft) -> Argument:
    context, region = draft.context, region_of(draft.context)
    rest, above, below = cast(Coefficient, draft.number), list[str](), list[str]()
    for factor, power in draft.number.factors()[1]:
        signed = factor * (1 if (region.values(factor) > 0).any() else -1)
        if names := draft.term(signed, ">" if power < 0 else draft.relation)[1]:
            for _ in range(abs(power)):
                (above if power > 0 else below).extend(names)
                rest = rest / signed if power > 0 else rest * signed
    if not context.is_plain(Fact(Form.of(rest), draft.relation)):
        raise _StuckError
    return draft.closed((_ONE, (draft.denial, *below)), (rest, tuple(above)))


def _directly(draft: _Draft) -> Argument:
    if (found := draft.numbers.direct(draft.goal)) is None:
        raise _StuckError
    return found


def _by_boxes(work: int, draft: _Draft) -> Argument:
    _bound_roots(draft)
    if (citation := by_boxes(draft.context, draft.goal, draft.numbers.budget, work)) is None:
        raise _StuckError
    draft.steps.append(citation)
    return draft.closed((_ONE, (draft.denial,)), (_ONE, (boxes.title(draft.goal),)))


def _bound_roots(draft: _Draft) -> None:
    """An unknown that is written as a power of its root has a range, and so has the root."""
    context, variables = draft.context, boxes.BoxFormula(draft.context, draft.number, {}).variables
    for name, (number, _) in about_parameters(context).items():
        degree = int(number.top.total_degree())
        if " end of " in name and degree > 1 and len(number.top) == 2 and set(number.symbols) <= variables:
            (side, constant), root = number.top.coeffs(), context.variable(number.symbols[0])
            if (end := reals.exact_root(-constant * side, degree)) is None:
                end = reals.rational(
                    Fraction(f"{float(-constant * side) ** (1 / degree) * (1 - int(side) / 1e3):.3e}")
                )
            gap = (root - end) * side
            factor = ((Form.of(root) ** degree - end**degree) / (root - end)).coefficient
            terms = [(factor, (draft.denial + "'",)), (_ONE, (name,)), (-(end**degree) * side - constant, ())]
            argument = Argument(
                (), tuple(Summand(written(context, size), each) for size, each in terms if size)
            )
            title = context.assume(f"{name}, for its root", Form.of(gap))
            draft.steps.append(Lemma(title, written(context, gap), ">=", argument))


def _by_power(number: Coefficient, symbol: Symbol) -> list[Coefficient]:
    """Its coefficients as a polynomial in the symbol."""
    if not isinstance(number, Ratio):
        return [number]
    place, rest, found = number.parameters.index(symbol), number.top, []
    if number.bottom.degrees()[place]:
        raise _StuckError
    while not rest.is_zero():
        rest, own = divmod(rest, number.top.context().gen(place))
        found.append(number.over(own, number.bottom))
    return found


def _linear(number: Coefficient, symbol: Symbol) -> tuple[Coefficient, Coefficient]:
    """The rest, and the symbol's coefficient."""
    if len(parts := _by_power(number, symbol)) != 2:
        raise _StuckError
    return parts[0], parts[1]


def _is_opposed(context: Context, number: Ratio, larger: Symbol, smaller: Symbol) -> bool:
    """Whether the number is a multiple of their difference, and a rest."""
    with suppress(_StuckError):
        factor = _linear(number, larger)[1]
        return factor == -_linear(number, smaller)[1] and context.is_plain(Fact(Form.of(factor)))
    return False


def _about_privacy(context: Context, number: Ratio, variables: dict[Symbol, Ratio]) -> Iterator[_Tactic]:
    for symbol in variables:
        if (name := f"sampling can only lower {symbol.name}") in context.facts:
            yield partial(_eliminating, symbol, name, ())
            return
    measures = {
        each: own.name for each, value in variables.items() if (own := measured(context, Form.of(value)))
    }
    for first, second in permutations(measures, 2):
        if measures[first] == measures[second] and _is_opposed(context, number, first, second):
            yield partial(_eliminating, first, "privacy-order", (variables[second], variables[first]))
    for symbol, name in list(measures.items())[:1]:
        with suppress(_StuckError):
            rest, factor = _linear(number, symbol)
            if name == "dp_epsilon" and context.is_plain(Fact(Form.of(-factor))):
                yield partial(_eliminating, symbol, "gaussian-tail", (variables[symbol],))
            bound = -rest / factor if name == "dp_epsilon" else fmpq(0)
            yield partial(_eliminating, symbol, "gaussian-profile", (variables[symbol], bound))


def _eliminating(symbol: Symbol, rule: str, arguments: Sequence[Coefficient], draft: _Draft) -> Argument:
    """By a stated fact, or by what a rule says of the arguments."""
    context = draft.context
    if rule == "gaussian-profile":
        draft.term(arguments[1])
    name = draft.cite(rule, *arguments) if arguments else rule
    fact = context.facts[name]
    stated = cast(Ratio, fact.form.coefficient)
    factor = _linear(draft.number, symbol)[1] / _linear(stated, symbol)[1]
    size, names = (factor, ()) if fact.relation == "==" else draft.term(factor)
    terms, rest = [(_ONE, (draft.denial,)), (size, (*names, name))], draft.number - stated * factor
    for slope in (each for each in stated.symbols if each in context.noted("slopes", Symbol)):
        rest, rise = _linear(rest, slope)
        size, names = draft.term(rise)
        terms.append((size * context.variable(slope), names))
    return draft.closed(*terms, draft.term(rest, draft.relation))


def _reduced(context: Context, number: Coefficient) -> tuple[Coefficient, Coefficient, list[_Term]]:
    """A positive scale, the scaled number with each root to a power below its degree, and the difference."""
    scale: Coefficient = _ONE
    used: list[_Term] = []
    for symbol in (*reversed(context.parameters), None):
        if isinstance(number, Ratio) and not number.bottom.is_one():
            below = number.over(number.bottom)
            below *= sign.side if (sign := sign_of(context, below)) and sign.strict else below
            scale, number, used = scale * below, number * below, [(size * below, each) for size, each in used]
        if symbol is None or not (own := meaning(context, symbol)) or not isinstance(degree := own[0], int):
            continue
        root, parts, quotient = (
            context.variable(symbol),
            _by_power(number, symbol),
            cast(Coefficient, fmpq(0)),
        )
        equation = Form.of(root) ** degree - own[1]
        name = next((name for name, fact in context.facts.items() if fact == Fact(equation, "==")), None)
        if name and len(parts) > degree:
            for power in reversed(range(degree, len(parts))):
                quotient = quotient * root + parts[power]
                parts[power - degree] += parts[power] * own[1]
            number -= quotient * cast(Ratio, equation.coefficient)
            used.append((quotient, (name,)))
    return scale, number, used


def _core(context: Context, number: Coefficient) -> tuple[Coefficient, Coefficient]:
    """The product of the factors that are plainly positive, and the rest."""
    scale: Coefficient = _ONE
    for factor, power in number.factors()[1] if isinstance(number, Ratio) else ():
        if (sign := sign_of(context, factor)) and sign.strict:
            scale *= cast(Coefficient, (Form.of(factor * sign.side) ** power).coefficient)
    return scale, number / scale


def _by_its_core(draft: _Draft) -> Argument:
    scale, number, used = _reduced(draft.context, draft.number)
    positive, core = _core(draft.context, number)
    size, names = draft.term(core, draft.relation)
    return draft.closed((scale, (draft.denial,)), (size * positive, names), *used)


def _by_squaring(root: Symbol, draft: _Draft) -> Argument:
    """Of two parts, one is not negative and has the larger square."""
    context, region = draft.context, region_of(draft.context)
    rest = _linear(draft.number, root)[0]
    parts = [rest, draft.number - rest]
    large, small = (
        parts if (region.values(rest) >= -1e-9 * abs(region.values(parts[1]))).all() else parts[::-1]
    )
    size, names = draft.term(large, draft.relation if (region.values(small) >= 0).all() else ">=")
    if (region.values(small) >= 0).all():
        return draft.closed((_ONE, (draft.denial,)), (size, names), draft.term(small))
    draft.numbers.budget.spend(20 + len(context.facts))
    gap = draft.term(large * large - small * small, draft.relation)
    return draft.closed((_ONE, (draft.denial,) * 2), (size * 2, (draft.denial, *names)), gap)
