"""Which problems the program can read at all."""

from boundcheck.kernel import expressions as e
from boundcheck.kernel import sorts
from boundcheck.kernel.classes import CLASSES
from boundcheck.kernel.expressions import Basic, Op
from boundcheck.kernel.problem import Problem
from boundcheck.search.formulas import operands, reads_coordinates

_AS_THE_KERNEL_READS = (
    *(e.Constant, e.Word, e.Unknown, e.Variable, e.Turn, e.If, e.Logic, e.Listed, e.Loop, e.Trajectory),
    *(e.Given, e.Independent, e.ThePair, e.OverPairs, e.Counts, e.Examples, e.Differing, e.Drawn, e.Hit),
    *(e.Uniform, e.Expectation, e.Worst),
)
_READ_HERE = (e.Apply, e.Reduce, e.Prox, e.Argmin)


def unreadable_part(problem: Problem) -> str | None:
    """What is known to have no reading before any is tried."""
    for name, sort in problem.unknowns.items():
        entry = sort.entry if isinstance(sort, sorts.Several) else None
        if isinstance(own := entry or sort, sorts.Operator) and len(own.classes) > 1:
            return f"an operator with two words, such as `{name}`"
        if isinstance(own, sorts.Function):
            if new := [word for word in own.classes if CLASSES[word].of_terms and word != "differentiable"]:
                return f"the word `{new[0]}`"
            if own.risk:
                return "the field `risk`"
        if isinstance(sort, sorts.Distribution | sorts.Laws) or isinstance(
            entry, sorts.Several | sorts.Distribution
        ):
            return f"`{name}`"
        if not name.isidentifier() and isinstance(sort, sorts.Size) and sort.of == "entries":
            return f"the length {name}"
    for part in problem.parts:
        if reads_coordinates(part):
            return "an operation on the coordinates of a point"
        if isinstance(part, e.Choice | e.Copies) or operands(part, Op.DISTRIBUTION, Op.BINOMIAL):
            return "a distribution"
        if isinstance(part, e.Joint):
            return "`knowing`, `entropy` or `info`"
        if isinstance(part, e.Apply) and part.op is Op.LOOKUP:
            return "an arbitrary algorithm"
        if isinstance(part, e.Expectation) and part.given and part.type is Basic.POINT:
            return "a conditional mean of points"
        if not isinstance(part, (*_AS_THE_KERNEL_READS, *_READ_HERE)):
            return f"`{getattr(part, 'name', type(part).__name__.lower())}`"
    return None
