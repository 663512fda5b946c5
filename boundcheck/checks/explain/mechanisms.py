"""The two datasets behind the low end of a bracket, its event and the event's two probabilities."""

from collections.abc import Iterator, Sequence
from fractions import Fraction

from flint import arb

from boundcheck.kernel import reals, text
from boundcheck.kernel.privacy import Bracket
from boundcheck.kernel.privacy.bounds import Parameter, ThresholdEvent, ball
from boundcheck.kernel.privacy.brackets import Attack, Separation
from boundcheck.kernel.privacy.pairs import LaplacePair
from boundcheck.kernel.privacy.reduction import Phase
from boundcheck.kernel.privacy.tables import FinitePair, TablePair
from boundcheck.kernel.rounding import directed
from boundcheck.results import Explanation

_PROBABILITY_DIGITS = 10
_MOST_STORIES, _MOST_OUTPUTS = 3, 8
_ANSWERS = ("1", "0", "that the bit is surely 1", "that the bit is surely 0")


def explain_bracket(bracket: Bracket) -> Explanation:
    found = bracket.separation
    if found is None:
        return Explanation()
    stories = [_stories(found.attack, second) for second in (False, True)]
    facts = [("Dataset S", stories[0]), ("Dataset S'", stories[1])]
    if (event := found.event) is not None:
        likely, unlikely = ("S'", "S") if event.swapped else ("S", "S'")
        facts += [
            ("Event", _event(found, event)),
            (f"Pr[event on {likely}]", f"at least {rounded(event.first, _PROBABILITY_DIGITS, upward=False)}"),
            (
                f"Pr[event on {unlikely}]",
                f"at most {rounded(event.second, _PROBABILITY_DIGITS, upward=True)}",
            ),
        ]
    return Explanation((*facts, ("So", _conclusion(found))))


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


def _filled(template: str, phase: Phase) -> str:
    return template.format(**{name: _brief(value) for name, value in phase.numbers.items()})


def _stories(attack: Attack, second: bool) -> str:
    """Each phase may ask its own query of the two datasets."""
    stories: dict[str, int] = {}
    for number, (phase, side) in enumerate(attack, start=1):
        stories.setdefault(_filled(side.story.second if second else side.story.first, phase), number)
    if len(stories) == 1:
        return next(iter(stories))
    lines = [f"in phase {number}, {story}" for story, number in stories.items()]
    return "; ".join(lines[:_MOST_STORIES] + ["and so on"] * (len(lines) > _MOST_STORIES))


def _conclusion(found: Separation) -> str:
    measure, given, shown = found.measure, _brief(found.argument), found.shown
    if measure == "tradeoff":
        return f"at a type I error of {given}, the type II error is at most {rounded(shown, 6, upward=True)}"
    if not shown.is_finite():
        return "the likelihood ratio of the outputs has no bound"
    least = rounded(shown, 6, upward=False)
    if measure == "zcdp":
        where = f"at order = {given}" if found.argument.is_finite() else "in the limit of high orders"
        return f"{where}, the Renyi divergence over its order is at least {least}"
    name, argument = {"dp_epsilon": ("eps", "delta"), "dp_delta": ("delta", "eps")}.get(
        measure, ("the Renyi divergence between S and S'", "order")
    )
    return f"at {argument} = {given}, {name} is at least {least}"


def _event(found: Separation, event: ThresholdEvent) -> str:
    (phase, side), releases = found.attack[0], sum(each.times for each, _ in found.attack)
    if releases == 1 and isinstance(side.pair, TablePair):
        words = _listed(phase, side.pair, event)
    elif event.kind in ("first", "sum") or (
        event.kind == "every" and isinstance(side.pair, LaplacePair) and len(found.attack) == 1
    ):
        words = _on_a_statistic(found.attack, event, releases)
    else:
        words = _on_the_loss(found.attack, event, releases)
    words += ", where each later release takes the order that the earlier outputs favour" * event.adapts
    has_coin = found.measure == "tradeoff" and event.kind in ("loss", "outputs", "first") and side.scale == 1
    return words + ("; a coin decides at the edge" if has_coin else "")


def _on_a_statistic(attack: Attack, event: ThresholdEvent, releases: int) -> str:
    phase, side = attack[0]
    statistic, summed = _filled(side.story.statistic, phase), releases if event.kind == "sum" else 1
    deviation = ball(side.scale) * arb(summed * side.terms).sqrt()
    x = event.threshold / releases if event.kind == "every" else event.threshold
    relation = (
        f"{'is at most' if event.negated else 'exceeds'} {_brief(summed * ball(side.origin) + deviation * x)}"
    )
    if releases == 1:
        return f"{statistic} {relation}"
    where = {"first": " of the first release", "sum": f", summed over {releases} releases,"}.get(
        event.kind, f" of each of {releases} releases"
    )
    return f"{statistic}{where} {relation}"


def _on_the_loss(attack: Attack, event: ThresholdEvent, releases: int) -> str:
    if event.kind == "impossible":
        return "some release gives an output that is impossible on the other dataset"
    if event.kind == "every":
        return "every release gives an output of its largest likelihood ratio"
    statistics = {_filled(side.story.statistic, phase) for phase, side in attack}
    statistic = statistics.pop() if len(statistics) == 1 else "each release"
    how = f", summed over {releases} releases" * (releases > 1)
    how += (" and rounded to a grid as it is added up" if how else ", rounded to a grid") * (
        event.kind == "loss"
    )
    relation = "is below" if event.negated else "is at least" if event.kind == "loss" else "exceeds"
    return (
        f"the log likelihood ratio of {statistic}{how}{',' * bool(how)} {relation} {_brief(event.threshold)}"
    )


def _listed(phase: Phase, table: TablePair, event: ThresholdEvent) -> str:
    masses = [cell[::-1] if event.swapped else cell for cell in table.masses()]
    names = list(_names(phase, table, len(masses)))
    ratio = event.threshold.exp() if event.threshold.is_finite() else arb(0)
    ratio *= 1 - 1e-12 if event.kind == "every" else 1 + 1e-30
    inside = [
        name
        for name, (p, q) in zip(names, masses, strict=True)
        if p > 0 and (q.is_zero() if event.kind == "impossible" else p > ratio * q)
    ]
    statistic = phase.attained[0].story.statistic
    return f"{statistic} is {_alternatives(inside)}" if inside else "no output"


def _names(phase: Phase, table: TablePair, count: int) -> Iterator[str]:
    if not isinstance(table, FinitePair):
        yield from _ANSWERS[:count]
    elif not phase.outputs:
        yield from map(str, range(count))
    for output in phase.outputs:
        numbers = ", ".join(map(text.brief, output.numbers))
        yield numbers if len(output.numbers) == 1 else f"[{numbers}]"


def _alternatives(names: Sequence[str]) -> str:
    rest = len(names) - _MOST_OUTPUTS
    return " or ".join(names[:_MOST_OUTPUTS]) + f" or one of {rest} more" * (rest > 0)
