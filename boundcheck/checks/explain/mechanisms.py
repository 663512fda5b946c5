"""The two datasets behind the low end of a bracket, its event and the event's two probabilities."""

from fractions import Fraction

from flint import arb

from boundcheck.kernel import reals, text
from boundcheck.kernel.privacy import Bracket
from boundcheck.kernel.privacy.bounds import Parameter, ThresholdEvent, ball
from boundcheck.kernel.privacy.reduction import Neighbours
from boundcheck.kernel.rounding import directed
from boundcheck.results import Explanation

_PROBABILITY_DIGITS = 10


def explain_bracket(bracket: Bracket) -> Explanation:
    if bracket.separation is None:
        return Explanation()
    measure, argument, low, reduction, neighbours, event = bracket.separation
    numbers = {name: _brief(value) for name, value in reduction.numbers.items()}
    facts = [
        ("Dataset S", neighbours.story.first.format(**numbers)),
        ("Dataset S'", neighbours.story.second.format(**numbers)),
    ]
    if event is not None:
        facts += [
            ("Event", _event(event, neighbours, reduction.times)),
            ("Pr[event on S]", f"at least {rounded(event.first, _PROBABILITY_DIGITS, upward=False)}"),
            ("Pr[event on S']", f"at most {rounded(event.second, _PROBABILITY_DIGITS, upward=True)}"),
        ]
    if low.is_finite():
        name, given = {"dp_epsilon": ("eps", "delta"), "dp_delta": ("delta", "eps")}.get(
            measure, ("the Renyi divergence of S from S'", "order")
        )
        facts.append(
            ("So", f"at {given} = {_brief(argument)}, {name} is at least {rounded(low, 6, upward=False)}")
        )
    else:
        facts.append(("So", f"the likelihood ratio of {neighbours.story.statistic} has no bound"))
    return Explanation(tuple(facts))


def rounded(end: arb, digits: int, upward: bool) -> str:
    """An exact end in a few digits, rounded so that it stays a bound."""
    exact = text.bounds(reals.Interval(end, end))[upward]
    if exact.endswith("inf"):
        return exact
    short = directed(Fraction(exact), digits, upward).normalize()
    return f"{short:f}" if -5 <= short.adjusted() < digits else f"{short:e}"


def _brief(value: Parameter | arb) -> str:
    if isinstance(value, int):
        return str(value)
    return f"{float(value if isinstance(value, arb) else ball(value)):.10g}"


def _event(event: ThresholdEvent, neighbours: Neighbours, times: int) -> str:
    statistic = neighbours.story.statistic
    if event.kind == "loss":
        return (
            f"the log likelihood ratio of {statistic}, summed over {times} releases and rounded to a grid "
            f"as it is added up, is at least {_brief(event.threshold)}"
        )
    summed = times if event.kind == "sum" else 1
    deviation = ball(neighbours.scale) * arb(summed * neighbours.terms).sqrt()
    threshold = _brief(summed * ball(neighbours.origin) + deviation * event.threshold)
    if times == 1:
        return f"{statistic} exceeds {threshold}"
    where = {"first": " of the first release", "sum": f", summed over {times} releases,"}.get(
        event.kind, f" of each of {times} releases"
    )
    return f"{statistic}{where} exceeds {threshold}"
