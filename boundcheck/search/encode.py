"""From a known case to genes, so that a climb can start from a user's example.

The genes need only come close: the case itself is certified as it stands.
"""

from collections.abc import Sequence
from fractions import Fraction
from itertools import pairwise

from boundcheck.kernel.terms import Term
from boundcheck.language.case import Case
from boundcheck.learning.kinds import SPLINE
from boundcheck.search.genes import Key
from boundcheck.search.reshape import Draft
from boundcheck.search.shape import MOST_LOSSES, MOST_TERMS, LossShape, Shape, TermShape
from boundcheck.search.space import Space


def draft_of(case: Case, space: Space) -> Draft | None:
    terms = [term for loss in case.losses for term in loss]
    too_large = len(case.losses) > MOST_LOSSES or any(len(loss) > MOST_TERMS for loss in case.losses)
    if too_large or any(term.kind not in space.kinds or len(term.knots) == 1 for term in terms):
        return None
    shared = list(map(min, case.counts, case.counts2 or case.counts))
    order = list(range(len(case.losses)))
    if case.counts2:
        order.sort(
            key=lambda index: (
                case.counts2[index] == case.counts[index],
                case.counts2[index] - case.counts[index],
            )
        )
    vectors: dict[Key, Sequence[Fraction | int]] = {("eta",): case.eta, ("b0",): (case.b0 or 1,)}
    losses = []
    for index, source in enumerate(order):
        loss = case.losses[source]
        ridge = sum(term.ridge for term in loss)
        vectors |= {
            ("ridge", index): (ridge,),
            ("offset", index): (sum(term.offset for term in loss),),
            ("count", index): shared[source : source + 1],
            ("weight", index): case.probs[source : source + 1],
        }
        for position, term in enumerate(loss):
            vectors |= {
                (role, index, position, *rest): values
                for (role, *rest), values in _term_vectors(term).items()
            }
        shapes = tuple(TermShape(term.kind, len(term.knots) or len(term.a)) for term in loss)
        losses.append(LossShape(shapes, ridge > 0, bool(shared and shared[source])))
    if case.region:
        vectors |= {("radius",): (case.region.radius,), ("center",): case.region.center}
    by_coin = next(iter(case.outputs.values()), ())
    vectors |= {("output", coin): point for coin, point in enumerate(by_coin)}
    for name, value in case.variables.items():
        vectors["variable" if space.spec.variables[name] else "point", name] = (
            value if isinstance(value, tuple) else (value,)
        )
    genes: dict[Key, float] = {
        (*owner, position): float(max(-(10**300), min(value, 10**300)))
        for owner, values in vectors.items()
        for position, value in enumerate(values)
    }
    return Shape(case.algorithm, case.dimension, case.steps, case.n, tuple(losses), len(by_coin)), genes


def _term_vectors(term: Term) -> dict[Key, Sequence[Fraction | int]]:
    middle = (term.knots[0] + term.knots[-1]) / 2 if term.kind == SPLINE else 0
    vectors: dict[Key, Sequence[Fraction | int]] = {
        ("scale",): (term.scale,),
        ("gap",): [right - left for left, right in pairwise(term.knots)],
        ("slope",): term.slopes,
    }
    for plane, (a, b) in enumerate(zip(term.a, term.b, strict=True)):
        vectors |= {("a", plane): a, ("b", plane): (b + middle,)}
    return vectors
