"""The two ends for a sequence of releases: in closed form, by listing the outputs, or by convolution."""

import math
from collections import Counter
from dataclasses import replace
from itertools import groupby

from flint import arb, ctx

from boundcheck.kernel import reals
from boundcheck.kernel.privacy import base, composition, listing
from boundcheck.kernel.privacy.base import OutputPair, Product, Repetition, has_choice
from boundcheck.kernel.privacy.bounds import (
    PrivacyQuestion,
    ThresholdEvent,
    high_end,
    not_negative,
    upper_end,
)
from boundcheck.kernel.privacy.pairs import GaussianPair


def simplified(product: Product) -> Product:
    """With equal pairs together and Gaussians as one. No release moves past one that has a choice."""
    parts: list[Repetition] = []
    for _, run in groupby(product, lambda part: has_choice(part.pair) and part.pair):
        times: Counter[OutputPair] = Counter()
        for part in run:
            times[part.pair] += part.times
        gaussians = [pair for pair in times if isinstance(pair, GaussianPair)]
        if len(gaussians) > 1 or (gaussians and len(times) > 1):
            total = sum(times.pop(pair) * pair.squared_shift for pair in gaussians)
            times[GaussianPair(total)] = 1
        parts += (Repetition(*each) for each in times.items())
    return tuple(parts)


def lower(product: Product, question: PrivacyQuestion) -> list[tuple[arb, ThresholdEvent | None]]:
    if question.measure == "renyi" and question.argument.is_finite():
        return [(not_negative(_renyi(product, question, above=False).lower()), None)]
    leaks = _impossible_outputs(product)
    if question.asks_largest_loss:
        return [(arb.pos_inf(), each) for each in leaks] or [_largest_loss(product)]
    events = leaks + ([] if question.asks_leak else _events(product, question))
    return [(question.shown_by(event), event) for event in events]


def upper(product: Product, question: PrivacyQuestion, argument: reals.Real) -> arb:
    """`argument` is the exact value, of which the question has one end."""
    if question.measure == "renyi" and question.argument.is_finite():
        return upper_end(_renyi(product, question, above=True))
    # Unless an impossible output occurs, the loss is at most the sum of the largest.
    leak, largest = base.leak(product), _total_loss(product)
    if question.asks_largest_loss:
        return high_end(largest) if reals.is_false(leak) else arb.pos_inf()
    if question.asks_leak or (question.wants_delta and reals.is_true(reals.less_equal(largest, argument))):
        return high_end(leak)
    is_covered = question.measure == "dp_epsilon" and reals.is_true(reals.less_equal(leak, argument))
    high, product = high_end(largest) if is_covered else arb.pos_inf(), simplified(product)
    if len(product) == 1:
        ((pair, times),) = product
        high = min(high, pair.upper(times, question))
        if pair.is_solved(times, question):
            return high
    listed = listing.solve(product, question)
    return min(high, listed[1] if listed else composition.upper(product, question))


def _events(original: Product, question: PrivacyQuestion) -> list[ThresholdEvent]:
    product = simplified(original)
    if listed := listing.solve(product, question):
        return listed[0]
    pair, times = product[0]
    if len(product) == 1 < len(original) and isinstance(pair, GaussianPair):
        # The releases may differ in scale, so the event is on their loss and not on their sum.
        pair = GaussianPair(times * pair.squared_shift)
        return [
            replace(each, kind="ratio", threshold=pair.loss(each.threshold))
            for each in pair.events(1, question)
        ]
    events = pair.events(times, question) if len(product) == 1 else []
    if len(product) == 1 and pair.is_solved(times, question):
        return events
    if len(original) > 1 or len(product) > 1:
        # An event on the first release reaches depths that no convolution does.
        events += original[0].pair.events(1, question)
    extreme = _largest_loss(product)[1]
    return events + composition.events(product, question) + ([extreme] if extreme else [])


def _renyi(product: Product, question: PrivacyQuestion, above: bool) -> arb:
    total, order = arb(0), question.argument
    for pair, times in product:
        with ctx.workprec(ctx.prec if pair.has_closed_renyi else question.numerical_bits()):
            if above:
                each = upper_end(pair.renyi_above(order, question.level))
            else:
                each = not_negative(pair.renyi_below(order, question.level).lower())
        total += times * each
    return total


def _total_loss(product: Product) -> reals.Real:
    return sum((times * pair.largest_loss() for pair, times in product), reals.ZERO)


def _largest_loss(product: Product) -> tuple[arb, ThresholdEvent | None]:
    total = _total_loss(product)
    assert not isinstance(total, reals.Missing)
    low, first, second, swapped = reals.ends(total)[0], arb(1), arb(1), []
    for pair, times in product:
        options = [(cell, index) for index, each in enumerate(pair.orders()) if (cell := each.extreme())]
        if not options:
            return low, None
        (p, q), index = max(options, key=lambda option: (option[0][0] / option[0][1]).lower())
        first, second = first * p**times, second * q**times
        swapped.append(bool(index))
    return low, ThresholdEvent(
        "every", low, first.lower(), upper_end(second), swapped[0], adapts=len(set(swapped)) > 1
    )


def _impossible_outputs(product: Product) -> list[ThresholdEvent]:
    leaks = [
        max((not_negative(each.least_leak()), bool(index)) for index, each in enumerate(pair.orders()))
        for pair, _ in product
    ]
    hidden = math.prod((1 - leak) ** part.times for (leak, _), part in zip(leaks, product, strict=True))
    # Rounding may hide a tiny chance from the product, but not from its own release.
    first = max(arb(1 - hidden).lower(), *(leak for leak, _ in leaks))
    orders = [swapped for _, swapped in leaks]
    event = ThresholdEvent("impossible", arb.pos_inf(), first, arb(0), orders[0], adapts=len(set(orders)) > 1)
    return [event] if first > 0 else []
