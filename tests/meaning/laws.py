"""The reference's random variables, draws and measures of information. Every copy is drawn one by one."""

import math
from collections import defaultdict
from fractions import Fraction

from tests.meaning.losses import exact

LAWS = ("coin", "rademacher", "binomial", "choice", "draw")


def options_of(name, arguments):
    """(probability, value) in the order in which a uniform number is inverted. None if there is no law."""
    match name, *arguments:
        case ("rademacher",):
            return [(Fraction(1, 2), -1), (Fraction(1, 2), 1)]
        case "coin", q if q is not None and 0 <= q <= 1:
            return [(1 - q, 0), (q, 1)]
        case "binomial", n, q if q is not None and 0 <= q <= 1:
            return [(math.comb(n, k) * q**k * (1 - q) ** (n - k), k) for k in range(n + 1)]
        case "choice", p if None not in p and min(p) >= 0 and sum(p) == 1:
            return [(chance, index) for index, chance in enumerate(p)]
        case "draw", values if values:
            return [(Fraction(1, len(values)), value) for value in values]
    return None


def inverted(outcome, key, options):
    """Asks of one uniform number, threshold by threshold, whether it lies below."""
    threshold = 0
    for chance, value in options:
        threshold += chance
        asked = [(own[1], below) for own, (_, below) in outcome.made.items() if own[:1] == (("below", key),)]
        low = max((at for at, below in asked if not below), default=0)
        high = min((at for at, below in asked if below), default=1)
        share = min(max(Fraction(threshold - low) / (high - low), 0), 1)
        if outcome.draw((("below", key), threshold), [(share, True), (1 - share, False)]):
            return value
    raise AssertionError("the chances do not add up to 1")


def of_unknown_laws(outcome, name, declared, written):
    laws, entries, row = written if isinstance(written, list) else [written], [], 0
    for position in range(declared.get("length", 1)):
        row = position if declared.get("identical") is False else row
        law = laws[row]
        atom = outcome.draw((name, position), [(p, atom) for atom, p in enumerate(exact(law["probs"]))])
        entries.append(exact(law["values"])[atom])
        row = law["next"][atom] if "next" in law else row
    return entries if "length" in declared else entries[0]


def key_of(value):
    """A loss is known by which one it is."""
    return (
        tuple(map(key_of, value))
        if isinstance(value, list | tuple)
        else id(value)
        if hasattr(value, "parts")
        else value
    )


def _chances(outcomes):
    chances = defaultdict(Fraction)
    for chance, value in outcomes:
        chances[key_of(value)] += chance
    return chances


def entropy(numbers, outcomes):
    chances = _chances(outcomes).values()
    return numbers.fold("-", (numbers.scalar("*", p, numbers.log(p)) for p in chances if p != 1), 0)


def hockey_stick(numbers, first, second, eps):
    """The larger over both orders."""

    def excess(p, q):
        gaps = (numbers.scalar("-", p[x], numbers.scalar("*", numbers.exp(eps), q[x])) for x in p)
        return numbers.fold("+", (gap for gap in gaps if gap > 0), 0)

    p, q = _chances(first), _chances(second)
    return numbers.scalar("max", excess(p, q), excess(q, p))


def distance(numbers, name, p, q):
    p, q = (each if isinstance(each, list) else [1 - each, each] for each in (p, q))
    if name == "tv":
        return Fraction(sum(abs(a - b) for a, b in zip(p, q, strict=True))) / 2
    terms = (
        numbers.scalar("*", a, numbers.log(Fraction(a) / b))
        for a, b in zip(p, q, strict=True)
        if a and a != b
    )
    return numbers.fold("+", terms, 0)
