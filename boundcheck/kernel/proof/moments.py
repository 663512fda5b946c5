"""Moments of what an update draws: a mask of coins, and the gradient of a batch."""

from collections.abc import Callable
from typing import cast

from boundcheck.kernel import expressions as e
from boundcheck.kernel.gram.algebra import Form, Vec
from boundcheck.kernel.gram.functions import Blend
from boundcheck.kernel.gram.model import Fact, Model, NoReadingError
from boundcheck.kernel.gram.names import text
from boundcheck.kernel.proof import chance
from boundcheck.kernel.proof.chance import ChanceSource
from boundcheck.kernel.proof.scalars import ONE
from boundcheck.kernel.proof.views import Bindings, Reading


def masked(
    model: Model, expr: e.Coordinatewise, bindings: Bindings, read: Callable[[e.Expr], Reading]
) -> Vec:
    """A vector times a `bernoulli` of an update, which projects it onto some of the axes."""
    place = next((i for i, each in enumerate(expr.operands) if _coins(each)), None)
    is_in_an_update = {(1, "t"), (1, "path")} <= bindings.values.keys()
    if expr.op is not e.Op.MULTIPLY or place is None or not is_in_an_update:
        raise NoReadingError("an operation on coordinates")
    mask, vector = expr.operands[place], read(expr.operands[1 - place])
    coins, time = cast(e.Bernoulli, _coins(mask)), cast(Form, bindings.values[1, "t"])
    rate, source = cast(Form, read(coins.rate)), ChanceSource("draw", time)
    if len(coins.turns) != 1 or rate.coefficient is None or not isinstance(vector, Vec):
        raise NoReadingError("a `bernoulli` in a loop, or at a rate that is not a parameter")
    for room in (rate, 1 - rate):
        model.require(Fact(room), "the rate of `bernoulli`")
    depends = vector.depends | rate.depends | time.depends | {source}
    name = f"kept({model.name(vector)}, {text(time)})"
    kept = model.atom(("masked", coins.site, time, rate, vector), name, depends)
    model.assume(f"{text(kept)} is a projection", kept.dot(vector.minus(kept)), "==")
    if source.is_independent(vector.depends | rate.depends):
        chance.centre(model, kept, source, vector.times(rate.coefficient))
    while isinstance(mask, e.Apply):
        kept, mask = model.scale(kept, cast(Form, read(mask.operands[1]))), mask.operands[0]
    return kept


def _coins(expr: e.Expr) -> e.Bernoulli | None:
    """If it is a multiple of them."""
    while isinstance(expr, e.Apply) and expr.op is e.Op.SCALE:
        expr = expr.operands[0]
    return expr if isinstance(expr, e.Bernoulli) else None


def state_variances(
    model: Model,
    schedule: e.Schedule,
    time: Form,
    size: Form,
    losses: tuple[Blend, Blend, Blend],
    pick: ChanceSource,
) -> None:
    """Of a batch's gradient, against that of one example. The losses are the pick, the batch and the risk.

    Draws with replacement are independent. In a shuffle's first batch their correlation is -1 / (n - 1).
    """
    example, batch, risk = losses
    share, source = ONE / schedule.batch, ChanceSource("draw", time)
    if schedule.sampling != "iid":
        if schedule.sampling != "shuffle" or time or not model.is_plain(Fact(size - schedule.batch)):
            return
        share, source = share * model.divide(size - schedule.batch, size - 1), ChanceSource("run")
    for point in dict.fromkeys(row.x for row in example.parts[0][0].table):
        is_fixed = chance.groups(point.depends) <= {"algorithm"} and source.is_independent(point.depends)
        if not point.depends or (schedule.sampling == "iid" and is_fixed):
            own, single = (each.gradient(point).minus(risk.gradient(point)) for each in (batch, example))
            gap = chance.mean(model, own.dot(own), source.__eq__)
            gap -= share * chance.mean(model, single.dot(single), pick.__eq__)
            model.assume(f"the variance of grad({batch.name}, {model.name(point)})", gap, "==")
