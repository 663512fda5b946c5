"""The plans to try on a problem, the likeliest first."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain
from typing import Literal

from boundcheck.kernel import expressions as e
from boundcheck.kernel import sorts
from boundcheck.kernel.expressions import Basic, Expr, Op
from boundcheck.kernel.problem import Problem
from boundcheck.kernel.proof.certificate import Plan
from boundcheck.language.hints import HintedProblem
from boundcheck.language.proofs import UsedClaim, WrittenPlan
from boundcheck.prover.invariants import guesses

_FEW_VALUES = 8


@dataclass(frozen=True)
class Hints:
    """What the user offers. None of it is trusted."""

    invariants: tuple[str, ...] = ()
    base: int | None = None
    points: tuple[str, ...] = ()
    using: tuple[UsedClaim, ...] = ()


def whole_plans(hinted: HintedProblem, hints: Hints, fitted: Iterable[WrittenPlan]) -> Iterator[WrittenPlan]:
    """Those that cover every case. The `fitted` ones cost work to make, so they are drawn only if needed."""
    problem = hinted.problem
    plain = plain_plan(problem)
    has_cases = any(_is_a_choice(part) for part in problem.parts)
    bases = (0, 1) if hints.base is None else (hints.base,)

    def plan(invariants: tuple[str, ...] = (), **options: object) -> WrittenPlan:
        return WrittenPlan(invariants, hints.points, replace(plain, **options))  # type: ignore[arg-type]

    if hints.invariants:
        yield from (plan(hints.invariants, base=base) for base in bases)
    if e.Hit in problem.forms:
        yield plan(by_hit=True)
        return
    direct = [plan(), *[plan(by_cases=True)] * has_cases]
    name, bounds = steps_of(problem) or ("", None)
    if not name or (bounds and bounds.low == bounds.high):
        yield from direct
        return
    direct.append(plan(last_update=True))
    inductions = [plan(invariants, base=base) for invariants in guesses(hinted) for base in bases]
    yield from (
        chain(direct, inductions, fitted) if _compares_states(problem) else chain(inductions, fitted, direct)
    )
    if bounds and bounds.high - bounds.low < _FEW_VALUES:
        yield plan(each={name: tuple(range(math.ceil(bounds.low), math.floor(bounds.high) + 1))})


def _compares_states(problem: Problem) -> bool:
    """Whether the bound reads the run at given times, so that there may be nothing to carry along it."""
    pending = [problem.claim.rhs]
    for part in pending:
        if isinstance(part, e.Trajectory):
            return True
        pending += part.args * (not isinstance(part, e.Loop) or isinstance(part.over, e.Unknown))
    return not {e.Trajectory, e.Reduce} & problem.forms


def steps_of(problem: Problem) -> tuple[str, sorts.Range | None] | None:
    sizes = ((name, sort) for name, sort in problem.unknowns.items() if isinstance(sort, sorts.Size))
    return next(((name, sort.range) for name, sort in sizes if sort.of == "steps"), None)


def plain_plan(problem: Problem) -> Plan:
    return Plan(positive=dict(_signed_states(problem)), powers=_roots(problem))


def _is_a_choice(part: Expr) -> bool:
    if isinstance(part, e.Reduce):
        return part.how in ("min", "max") and isinstance(part.sequence, e.Listed) and not part.random
    is_absolute = isinstance(part, e.Apply) and part.op is Op.ABS
    return not part.random and (isinstance(part, e.If) or (is_absolute and e.Expectation not in part.forms))


def _signed_states(problem: Problem) -> Iterator[tuple[str, Literal[">=", ">"]]]:
    """Numbers of a table's state that stand under a root or a division."""
    for run in dict.fromkeys(part.run for part in problem.parts if isinstance(part, e.Trajectory)):
        guarded = [
            part.operands[-1]
            for _, line in run.step
            for part in line.parts()
            if isinstance(part, e.Apply) and part.op in (Op.SQRT, Op.DIVIDE, Op.VECTOR_DIVIDE)
        ]
        read = {part.name for each in guarded for part in each.parts() if isinstance(part, e.Variable)}
        for name, line in run.init:
            if line.type is Basic.NUMBER and name in read:
                yield name, ">=" if isinstance(line, e.Constant) and not line.value else ">"


def _roots(problem: Problem) -> dict[str, int]:
    """For each unknown whose own root is taken, the degree that makes all of them polynomial."""
    degrees: dict[str, int] = {}
    pending, seen = [(part, 1) for part in problem.parts], set()
    for part, degree in pending:
        if (part, degree) in seen:
            continue
        seen.add((part, degree))
        match part:
            case e.Unknown():
                degrees[part.name] = math.lcm(degrees.get(part.name, 1), degree)
            case e.Apply(op=Op.SQRT, operands=(base,)):
                pending.append((base, degree * 2))
            case e.Apply(op=Op.POWER, operands=(base, e.Constant(value=exponent))):
                pending.append((base, (exponent / degree).denominator))
            case e.Apply(op=Op.MULTIPLY | Op.DIVIDE):
                pending += [(operand, degree) for operand in part.operands]
    steps = steps_of(problem)
    return {
        name: degree for name, degree in degrees.items() if degree > 1 and not (steps and name == steps[0])
    }
