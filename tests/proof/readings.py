"""A claim as the proof checker reads it, and whether that reading is true of a case."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import islice, permutations
from unittest.mock import patch

from flint import ctx

from boundcheck import Claim, InputError
from boundcheck.errors import TooLargeError
from boundcheck.kernel import reals
from boundcheck.kernel.gram.algebra import Form
from boundcheck.kernel.gram.functions import Tabled
from boundcheck.kernel.gram.model import NoReadingError
from boundcheck.kernel.gram.names import text
from boundcheck.kernel.proof.arguments import all_facts
from boundcheck.kernel.proof.citations import RULES
from boundcheck.kernel.proof.context import Context
from boundcheck.kernel.proof.data import Unknowns
from boundcheck.kernel.proof.notation import BadProofError
from boundcheck.kernel.proof.reader import Reader
from boundcheck.kernel.proof.runs import SymbolicRuns
from boundcheck.kernel.proof.views import View
from boundcheck.prover.arguing import advisor
from boundcheck.prover.budget import Budget, OutOfBudgetError
from boundcheck.prover.plans import plain_plan
from tests.judging import judged
from tests.proof.worlds import UnsettledError, World

_CITED = (
    "point",
    "norm",
    "cauchy-schwarz",
    "triangle",
    "direction",
    "lipschitz",
    "exp-tangent",
    "log-tangent",
)


@dataclass
class Reading:
    problem: object
    plan: object
    context: Context
    sides: tuple = ()
    facts: dict = field(default_factory=dict)
    made: dict = field(default_factory=dict)
    """The key of each function and set."""
    states: dict = field(default_factory=dict)
    """For a state that is not written out: its run, name and time, and whether the datasets are swapped."""


def read(problem, last_update=False, cites=False):
    """Raises `NoReadingError` if the checker refuses the claim."""
    plan = replace(plain_plan(problem), last_update=last_update)
    found = Reading(problem, plan, context := Context(advisor(Budget(5000))))

    def unread(runs, expr, time, view, *rest, original=SymbolicRuns._unread):
        state = original(runs, expr, time, view, *rest)
        for name, value in state.items():
            (symbol,) = value.symbols | value.parameters
            found.states[symbol] = expr.run, name, time, view.swapped
        return state

    unknowns = Unknowns(problem, plan, {}, context)
    reader, view = Reader(problem, plan, unknowns, {}), View(steps := unknowns.steps)
    if last_update and steps is not None:
        unknowns.series.anchor = steps - 1
        for time in (steps - 1, steps):
            unknowns.series.consider(time)
    with patch.object(SymbolicRuns, "_unread", unread):
        for assumption in problem.assumptions:
            reader.assume(assumption.text, assumption.condition, view)
        found.sides = reader.number(problem.claim.lhs, view), reader.number(problem.claim.rhs, view)
        reader.state_exchanges()
    if cites:
        _cite_rules(context)
    found.facts, found.made = dict(all_facts(context)), {each: key for key, each in unknowns._made.items()}
    return found


def _cite_rules(context):
    functions = context.noted("functions", Tabled)[:1]
    points = [row.x for each in functions for row in each.table] + [
        p for p, _ in context.noted("norms", tuple)
    ]
    numbers = [
        number for topic in ("exponentials", "logarithms") for number, _ in context.noted(topic, tuple)
    ]
    values = {"_function": functions, "read_point": points, "read_number": [*numbers, Form.of(1)]}
    for rule, readers in map(RULES.get, _CITED):
        kinds = [each.__name__ for each in readers]
        firsts = [values["_function"][:1]] * (kinds[0] == "_function")
        for rest in islice(permutations(values[kinds[-1]], len(kinds) - len(firsts)), 2):
            with suppress(NoReadingError, BadProofError), context.arguing():
                if all(firsts):
                    rule(context, *(each[0] for each in firsts), *rest)


def untruths(reading, judgement):
    """What the reading says, and the case shows to be false. Raises `UnsettledError` if it cannot tell."""
    if judgement.status == "undefined":
        return [f"it has a value, but the case meets {judgement.reason}"]
    if judgement.status not in ("holds", "refuted"):
        raise UnsettledError
    world, found = World(reading, judgement.case), []
    with ctx.workprec(128):
        for side, true in zip(reading.sides, (judgement.lhs, judgement.rhs), strict=True):
            if any(_breaks(value - true, "==") for value in world.everywhere(side)):
                found.append(f"{text(side)} is not {true}")
        for name, fact in reading.facts.items():
            if any(_breaks(value, fact.relation) for value in world.everywhere(fact.form)):
                found.append(f"{name}: {fact}")
    return found


def _breaks(value, relation):
    if isinstance(value, reals.Missing):
        if value.kind != "undefined":
            raise UnsettledError
        return True
    truth = {">=": reals.less_equal, ">": reals.less, "==": reals.equal}[relation](0, value)
    return reals.is_false(truth)


def fuzzed(fields):
    """For each way to read a claim with one example: `true`, `false`, `refused` or `unsettled`, and why."""
    try:
        claim = Claim(**fields)
    except InputError:
        return
    (case,) = claim.examples
    for last_update in (False, True)[: 1 + ("T" in case)]:
        try:
            found = untruths(read(claim.problem_of(case), last_update), judged(claim, case))
            yield "false" if found else "true", found
        except (NoReadingError, OutOfBudgetError, TooLargeError) as error:
            yield "refused", str(error)
        except UnsettledError:
            yield "unsettled", ""
