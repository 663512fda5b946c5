"""The check of an argument: one exact identity for each of its cases."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import TypeAlias

from boundcheck.kernel.gram.algebra import Form
from boundcheck.kernel.gram.functions import Infimum, Tabled
from boundcheck.kernel.gram.model import Fact, Model
from boundcheck.kernel.gram.names import short, text
from boundcheck.kernel.gram.sets import ConvexSet
from boundcheck.kernel.proof import chance
from boundcheck.kernel.proof.certificate import Argument, Citation, Summand
from boundcheck.kernel.proof.chance import SourceFamily
from boundcheck.kernel.proof.citations import cite
from boundcheck.kernel.proof.notation import BadProofError, read, read_number
from boundcheck.kernel.proof.signs import is_whole, sign_of

Fixed: TypeAlias = frozenset[SourceFamily]
"""The chance that a hypothesis has pinned to one outcome. No mean may be taken over it."""
_RANDOM: Fixed = frozenset({"data", "pick", "algorithm"})
_DEEPEST = 12
DENIAL = "the goal fails"


@dataclass(frozen=True)
class Attained:
    """A worst case: on some outcome of these groups, the value is at most one of the options."""

    value: Form
    options: tuple[tuple[Form, Form], ...]
    """Each with its chance, which is positive if it is the one."""
    over: Fixed


def all_facts(model: Model) -> Mapping[str, Fact]:
    """Those stated, and the inequalities of every function and set at the points read so far."""
    found: dict[str, Fact] = {}
    for function in model.noted("functions", Tabled):
        state = function.table, function.domain and function.domain.points
        found |= model.once(("inequalities", function, state), partial(dict, function.inequalities()))
    for convex_set in model.noted("sets", ConvexSet):
        found |= convex_set.inequalities()
    for least in model.noted("infima", Infimum):
        found |= least.inequalities()
    return {name: fact for name, fact in found.items() if not fact.truth} | model.facts


def deny(model: Model, goal: Fact, fixed: Fixed) -> tuple[str, Fixed]:
    """Supposes that the goal fails on some outcome. Returns the name of that fact."""
    name = model.assume(DENIAL, goal.negated.form, goal.negated.relation)
    return name, fixed | chance.groups(goal.form.depends)


def averaged(model: Model, form: Form, fixed: Fixed) -> Form:
    return chance.mean(model, form, chance.over_groups(_RANDOM - fixed))


def cases_of(model: Model, number: Form, fixed: Fixed) -> list[tuple[list[Fact], Fixed]]:
    """On every outcome, the facts of one case are true."""
    fixed |= chance.groups(number.depends)
    for most, options in model.noted("maxima", tuple):
        if most == number:
            return [([Fact(option - most, "==")], fixed) for option in options]
    for worst in model.noted("worst cases", Attained):
        if worst.value == number and not worst.over & fixed:
            return [
                ([Fact(option - number), Fact(p, ">")], fixed | worst.over) for option, p in worst.options
            ]
    below = Fact(-number - 1) if is_whole(model, number) else Fact(-number, ">")
    return [([Fact(number)], fixed), ([below], fixed)]


def suppose(model: Model, facts: list[Fact]) -> None:
    for fact in facts:
        model.assume(f"the case {short(str(fact), 'at_hand')}", fact.form, fact.relation)


def check(model: Model, goal: Fact, argument: Argument, fixed: Fixed = frozenset(), depth: int = 0) -> None:
    """Raises `BadProofError` unless the argument shows that the goal is true on every outcome."""
    with model.aside():
        _contradict(model, argument, deny(model, goal, fixed)[1], depth)


def _contradict(model: Model, argument: Argument, fixed: Fixed, depth: int) -> None:
    if depth > _DEEPEST:
        raise BadProofError(f"its lemmas and cases are nested more than {_DEEPEST} deep")
    for step in argument.steps:
        model.spend()
        if isinstance(step, Citation):
            cite(model, step)
        elif step.relation in (">=", ">"):
            lemma = Fact(read_number(model, step.form), step.relation)
            check(model, lemma, step.argument, fixed, depth + 1)
            model.assume(step.name, lemma.form, lemma.relation)
    if not argument.split:
        return _add_up(model, argument.summands, fixed)
    cases = cases_of(model, read_number(model, argument.split), fixed)
    if len(cases) != len(argument.cases):
        raise BadProofError(f"it argues {len(argument.cases)} cases of {len(cases)}")
    for (facts, inside), own in zip(cases, argument.cases, strict=True):
        with model.aside():
            suppose(model, facts)
            _contradict(model, own, inside, depth + 1)
    return None


def _add_up(model: Model, summands: tuple[Summand, ...], fixed: Fixed) -> None:
    is_stated = all(name in model.facts for each in summands for name in each.facts)
    facts = model.facts if is_stated else all_facts(model)
    values = list(_values(model, summands, facts))
    if not any(is_positive for _, is_positive in values):
        raise BadProofError("none of its summands is plainly positive")
    if rest := averaged(model, Form().plus(*(value for value, _ in values)), fixed):
        raise BadProofError(f"its summands add up to {text(rest)[:200]}, and not to 0")


def _values(
    model: Model, summands: tuple[Summand, ...], facts: Mapping[str, Fact]
) -> Iterator[tuple[Form, bool]]:
    """Each is at least 0 on every outcome. With it, whether it is above 0 on every one."""
    for summand in summands:
        model.spend(1 + len(summand.facts))
        if unknown := next((name for name in summand.facts if name not in facts), None):
            raise BadProofError(f"it uses `{unknown[:200]}`, which is not a fact of the claim")
        used = [facts[name] for name in summand.facts]
        value, is_positive = read_number(model, summand.multiplier), False
        if not any(fact.relation == "==" for fact in used):
            sign = None if value.coefficient is None else sign_of(model, value.coefficient)
            if not sign or sign.side < 0:
                raise BadProofError(f"the multiplier {text(value)[:200]} may be negative")
            is_positive = sign.strict and not summand.square and all(fact.relation == ">" for fact in used)
        for fact in used:
            value = model.product(value, fact.form)
        if summand.square:
            root = read(model, summand.square)
            value = model.product(value, model.product(root, root))
        yield value, is_positive
