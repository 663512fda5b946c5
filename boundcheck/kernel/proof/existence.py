"""When a minimiser or a proximal point may be taken to exist."""

from boundcheck.kernel import expressions as e
from boundcheck.kernel.classes import CLASSES, CONVEX_WORDS
from boundcheck.kernel.expressions import Op
from boundcheck.kernel.gram.algebra import Form, Vec
from boundcheck.kernel.gram.functions import Blend
from boundcheck.kernel.gram.model import Fact, NoReadingError
from boundcheck.kernel.gram.sets import ConvexSet
from boundcheck.kernel.problem import Problem


def surely_read(problem: Problem, steps: str | None) -> set[e.Expr]:
    """The parts that every case needs. One that lacks such a minimiser is outside the claim."""
    found, pending = set[e.Expr](), list(problem.roots)
    while pending:
        if (part := pending.pop()) not in found:
            found.add(part)
            pending += _needed_by(part, steps)
    return found


def _needed_by(part: e.Expr, steps: str | None) -> tuple[e.Expr, ...]:
    match part:
        case e.Apply(op=Op.INDEX | Op.LENGTH | Op.SLICE):
            return ()
        case e.Apply() | e.Prox() | e.Expectation(given=None) | e.Worst(given=None) | e.OverPairs():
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


def minimiser(function: Blend, within: ConvexSet | None, is_read: bool) -> Vec:
    words = function.parts[0][0].constants.keys()
    if not CONVEX_WORDS & words:
        raise NoReadingError("`argmin` of a function that need not be convex")
    # Every set that a case gives is a ball, on which a convex function has a minimum.
    if not (within or "strongly_convex" in words or (is_read and not function.depends)):
        raise NoReadingError("an `argmin` that the claim may not read, and that need not exist")
    return function.minimiser(within)


def proximal_point(
    function: Blend, point: Vec, step: Form, within: ConvexSet | None, stated: Form | None
) -> Vec:
    """`stated` is the concavity by which the claim says whether the prox is defined."""
    model, constants = function.model, function.parts[0][0].constants
    model.require(Fact(step, ">"), "the prox")
    if not CONVEX_WORDS & constants.keys():
        bounds = [constant for word, constant in constants.items() if CLASSES[word].floor == -1]
        if not bounds or stated not in (None, *bounds):
            raise NoReadingError("the prox of a function whose curvature has no lower bound")
        model.require(Fact(1 - step * (stated or bounds[0]), ">"), "the prox")
    return function.prox(point, step, within)
