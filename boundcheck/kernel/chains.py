"""Runs that forget their past, so that outcomes with equal states can be merged after each update."""

from collections.abc import Hashable, Iterable, Mapping

from flint import fmpq

from boundcheck.kernel import expressions as e
from boundcheck.kernel.expressions import Expr, Op
from boundcheck.kernel.outcomes import Urns
from boundcheck.kernel.values import Exact


def merged_runs(roots: Iterable[Expr]) -> tuple[e.Recurrence, ...]:
    """The runs that these expressions read, if they read only the last states, and no draw twice."""
    runs: dict[e.Recurrence, None] = {}
    pending = [(root, False) for root in roots]
    seen: set[tuple[Expr, bool]] = set()
    while pending:
        expr, in_run = item = pending.pop()
        is_apart = isinstance(expr, e.Expectation | e.Worst | e.Law | e.Joint | e.OverPairs) and not in_run
        if item in seen or is_apart:
            continue
        seen.add(item)
        if isinstance(expr, e.Apply) and expr.op is Op.INDEX:
            sequence, position = expr.operands
            if isinstance(sequence, e.Trajectory) and position is sequence.run.steps and not in_run:
                runs[sequence.run] = None
                pending += [(line, True) for _, line in (*sequence.run.init, *sequence.run.step)]
                continue
            is_now = isinstance(position, e.Variable) and (position.level, position.name) == (1, "t")
            if in_run and is_now and isinstance(sequence, e.Drawn) and not _reads_an_order(sequence):
                continue
        if _remembers(expr, in_run):
            return ()
        pending += [(arg, in_run) for arg in expr.args]
    return tuple(runs)


def _reads_an_order(drawn: e.Drawn) -> bool:
    return drawn.schedule.sampling == "cyclic" and drawn.schedule.data.random


def _remembers(expr: Expr, in_run: bool) -> bool:
    if isinstance(expr, e.Examples):
        return expr.in_order and expr.random
    if isinstance(expr, e.Variable):
        return in_run and (expr.level, expr.name) == (1, "path")
    if isinstance(expr, e.Choice | e.Copies):
        return isinstance(expr.site, str)
    return isinstance(expr, e.Trajectory | e.Drawn | e.Hit | e.Uniform)


def identity(states: Iterable[Mapping[str, Exact]], urns: Urns) -> Hashable:
    """Equal only for outcomes that have the same future."""
    known = tuple((data, urn.counts, *urn.piles.items()) for data, urn in urns.items())
    return known, tuple(_identity(value) for state in states for value in state.values())


def _identity(value: Exact) -> Hashable:
    if isinstance(value, tuple):
        return tuple(map(_identity, value))
    # Hashing a rational is slow, and hashing its two integers is not.
    return (int(value.p), int(value.q)) if isinstance(value, fmpq) else id(value)
