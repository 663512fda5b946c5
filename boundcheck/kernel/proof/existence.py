"""When a minimiser, a root or a proximal point may be taken to exist."""

from boundcheck.kernel import expressions as e
from boundcheck.kernel.expressions import Op
from boundcheck.kernel.gram.algebra import Form
from boundcheck.kernel.gram.functions import Blend
from boundcheck.kernel.gram.model import Fact, Model, NoReadingError
from boundcheck.kernel.gram.sets import ConvexSet
from boundcheck.kernel.problem import Problem


def surely_read(problem: Problem, steps: str | None) -> set[e.Expr]:
    """The parts that every case needs. One that lacks such a minimiser is outside the claim."""
    return _needed_from(list(problem.roots), steps)


def read_at_every_update(problem: Problem, needed: set[e.Expr]) -> set[e.Expr]:
    """The parts of a table that every update needs wherever they stand, for a last state that is needed."""
    runs = {part.run for part in problem.parts if isinstance(part, e.Trajectory)}
    if len(runs) != 1:
        return set()
    (run,) = runs
    indexed = (part.operands for part in needed if isinstance(part, e.Apply) and part.op is Op.INDEX)
    names = frozenset(each.name for each, at in indexed if isinstance(each, e.Trajectory) and at is run.steps)
    found, seen = {part for _, line in run.step for part in line.parts()}, set[frozenset[str]]()
    while names not in seen:
        seen.add(names)
        for name, line in reversed(run.step):
            own = _needed_from([line], None) if name in names else set()
            found -= {part for part in line.parts() if part not in own}
            read = {part.name for part in own if isinstance(part, e.Variable) and part.level == 1}
            names = names - {name} | read
    return found


def _needed_from(pending: list[e.Expr], steps: str | None) -> set[e.Expr]:
    found = set[e.Expr]()
    while pending:
        if (part := pending.pop()) not in found:
            found.add(part)
            pending += _needed_by(part, steps)
    return found


def _needed_by(part: e.Expr, steps: str | None) -> tuple[e.Expr, ...]:
    match part:
        case e.Apply(op=Op.INDEX | Op.LENGTH | Op.SLICE):
            return ()
        case (
            e.Apply()
            | e.Prox()
            | e.Argmin()
            | e.Expectation(given=None)
            | e.Worst(given=None)
            | e.OverPairs()
        ):
            return part.args
        case e.Reduce(how="sum" | "prod" | "mean" | "min" | "max", sequence=e.Listed() as listed):
            return listed.entries
        case e.Reduce(
            how="sum" | "prod" | "mean" | "min" | "max", sequence=e.Loop(test=None, flatten=False) as loop
        ):
            return (loop.body,) if _is_never_empty(loop.over, steps) else ()
    return ()


def _is_never_empty(sequence: e.Expr, steps: str | None) -> bool:
    match sequence:
        case e.Apply(op=Op.RANGE, operands=(e.Constant(value=0), e.Unknown(name=stop), e.Constant(value=1))):
            return stop == steps
    return isinstance(sequence, e.Examples | e.Trajectory | e.Drawn)


def require_a_solution(model: Model, function: Blend | None, within: ConvexSet | None, is_read: bool) -> None:
    """A minimiser or a finite infimum: on a compact set, by strong convexity, or by the claim's word."""
    if is_read or (within and (within.is_ball or within.diameters)):
        return
    low = function.least_curvature(model) if function else None
    if low is None or not model.shows(Fact(low, ">")):
        raise NoReadingError("an `argmin`, `infimum`, `lmo` or `root` that need not exist in every case")


def require_posed(model: Model, function: Blend, step: Form | None, stated: Form | None = None) -> None:
    """Convex, or with a step, a strongly convex prox problem. The claim goes by the `stated` concavity."""
    if (low := function.least_curvature(model)) is None:
        raise NoReadingError("a prox or a minimiser of a function whose curvature has no lower bound")
    if step is None:
        return model.require(Fact(low), "a minimiser")
    model.require(Fact(step, ">"), "the prox")
    for floor in () if model.shows(Fact(low)) else (low, *([] if stated is None else [-stated])):
        model.require(Fact(1 + step * floor, ">"), "the prox")
    return None
