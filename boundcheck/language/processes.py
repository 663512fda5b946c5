"""Two things that are lowered to the lines of a run: an adapted sequence, and what draw(S) adds to `hit`."""

from boundcheck.kernel import expressions as e
from boundcheck.kernel.expressions import Expr, Op, SequenceOf
from boundcheck.language.builder import NUMBER, TRUTH, Builder

HIT = "<hit>"


def adapted(build: Builder, name: str, laws: Expr, size: Expr) -> Expr:
    """It begins at the first law. Each entry is one of its law's values, which names the next law."""
    row, side = (build.make(e.Variable, NUMBER, 1, each, True) for each in ("row", "side"))
    values, chances, ahead = (build.index(build.index(laws, row), build.number(part)) for part in range(3))
    step = (
        ("side", build.make(e.Choice, NUMBER, name, (build.make(e.Turn, NUMBER, 1),), chances, False)),
        ("value", build.index(values, side)),
        ("row", build.index(ahead, side)),
    )
    run = build.make(e.Recurrence, (("row", build.number(0)), ("value", build.number(0))), step, size)
    entries = build.make(e.Trajectory, SequenceOf(NUMBER), run, "value", True)
    return build.apply(
        Op.SLICE, entries.type, entries, build.number(1), build.arithmetic("+", size, build.number(1))
    )


def noting_hits(build: Builder, lines: tuple[e.Assignment, ...]) -> tuple[e.Assignment, ...]:
    """Before each line that picks from S, one that notes whether it picks the position that differs."""
    so_far, found = build.make(e.Variable, TRUTH, 1, HIT, True), list[e.Assignment]()
    for name, line in lines:
        if _picks(line):
            found.append((HIT, either(build, so_far, hits(build, line))))
        found.append((name, line))
    return tuple(found)


def _picks(expr: Expr) -> bool:
    return e.Picked in expr.forms and expr.random and not isinstance(expr, e.Trajectory)


def either(build: Builder, *truths: Expr) -> Expr:
    possible = tuple(each for each in truths if each is not build.number(0, TRUTH))
    return build.make(e.Logic, TRUTH, "or", possible) if possible else build.number(0, TRUTH)


def hits(build: Builder, expr: Expr) -> Expr:
    """Whether a draw that the expression makes, in the branches that it takes, is at that position."""
    never = build.number(0, TRUTH)

    def branches(test: Expr, if_true: Expr, if_false: Expr) -> Expr:
        return either(build, hits(build, test), build.make(e.If, TRUTH, test, if_true, if_false))

    match expr:
        case _ if not _picks(expr):
            return never
        case e.Picked():
            return build.make(e.Picked, TRUTH, expr.data, False, expr.site, expr.turns)
        case e.If():
            return branches(expr.test, hits(build, expr.if_true), hits(build, expr.if_false))
        case e.Logic():
            found = never
            for condition in reversed(expr.conditions):
                found = branches(condition, *((found, never) if expr.how == "and" else (never, found)))
            return found
        case e.Loop():
            body = branches(expr.test, hits(build, expr.body), never) if expr.test else hits(build, expr.body)
            each = build.make(
                e.Loop,
                SequenceOf(TRUTH),
                expr.level,
                expr.name,
                expr.over,
                body,
                None,
                False,
                expr.one_by_one,
            )
            return either(build, hits(build, expr.over), build.reduce("any", TRUTH, each))
    return either(build, *(hits(build, arg) for arg in expr.args))
