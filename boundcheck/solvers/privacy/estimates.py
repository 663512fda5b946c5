"""Quick floats for the two ends of a bracket, for the search to climb on.

Continuous pairs and one finite release have float code. The rest take the kernel's roughest bracket.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, cast

import numpy as np
from flint import ctx

from boundcheck.kernel import reals
from boundcheck.kernel.privacy import Mechanism, brackets, products
from boundcheck.kernel.privacy.base import OutputPair, Product, Repetition
from boundcheck.kernel.privacy.epochs import Largest, Scored
from boundcheck.kernel.privacy.pairs import GaussianPair, LaplacePair, MixturePair, Symmetrised, Triangle
from boundcheck.kernel.privacy.reduction import NoValueError, ParameterReader, Phase
from boundcheck.kernel.privacy.tables import FinitePair, TablePair
from boundcheck.solvers.privacy import closed_floats, fourier, quadrature

_FLOATS = ParameterReader("float")
_CLOSED_FORM_COST, _QUADRATURE_COST, _FOURIER_COST = 30.0, 120.0, 550.0
_LISTED_COST, _ROOT_COST, _CELLS_COST, _DOUBLING_COST = 200.0, 1500.0, 3000.0, 450.0
_TIE = 2e-15
_ROUGH_BITS, _ROUGH_DELTAS = 56, (1e-12, 1e-40, 1e-150)
# The relative error allowed to a numerical value, so that a near tie is left for the bracket to decide.
_FOURIER_MARGIN, _QUADRATURE_MARGIN = 2e-3, 1e-3


class FloatBracket(NamedTuple):
    low: float
    high: float
    cost: float
    """Roughly the microseconds spent, as a count that does not depend on the machine."""


def estimate(measure: str, mechanism: Mechanism, argument: float, scores: bool = False) -> FloatBracket:
    """Roughly the ends of the finest bracket, or NaN where the measure is undefined.

    `scores` adds a shuffle's best attack, which would cost the search dozens of cases each time.
    """
    is_chance = 0 <= argument <= 1
    valid = {"dp_delta": argument >= 0, "renyi": argument > 1, "zcdp": True}.get(measure, is_chance)
    if measure == "renyi" and argument == math.inf:
        measure, argument = "dp_epsilon", 0.0
    try:
        if valid:
            phases = [each for each in mechanism.phases(_FLOATS) if each.attained and each.times]
            phases = phases if scores else list(map(_unscored, phases))
            with np.errstate(all="ignore"):
                return _estimate(measure, phases, float(argument))
    except NoValueError:
        pass
    except (ArithmeticError, ValueError):
        # The parameters are valid and beyond the range of floats, which leaves the case undecided.
        return FloatBracket(0.0, 1.0 if measure in ("dp_delta", "tradeoff") else math.inf, _CLOSED_FORM_COST)
    return FloatBracket(math.nan, math.nan, _CLOSED_FORM_COST)


def guesser(measure: str, mechanism: Mechanism, argument: float) -> tuple[float, float]:
    return estimate(measure, mechanism, argument)[:2]


def _unscored(phase: Phase) -> Phase:
    return (
        replace(phase, attained=phase.attained[:-1]) if isinstance(phase.attained[-1].pair, Scored) else phase
    )


def _estimate(measure: str, phases: Sequence[Phase], argument: float) -> FloatBracket:
    if not phases or (measure, argument) == ("dp_epsilon", 1):
        return (
            FloatBracket(1 - argument, 1 - argument, _CLOSED_FORM_COST)
            if measure == "tradeoff"
            else FloatBracket(0.0, 0.0, _CLOSED_FORM_COST)
        )
    first, releases = phases[0].dominating[0], sum(each.times for each in phases)
    if releases == 1 and isinstance(first, FinitePair) and measure != "zcdp":
        p, q = (np.array([low for low, _ in side]) for side in (first.first, first.second))
        value = closed_floats.finite(measure, p / p.sum(), q / q.sum(), argument)
        return FloatBracket(value, value, 4 * _CLOSED_FORM_COST + 6 * len(p))
    if not all(_has_floats(measure, each.attained[0].pair, releases) for each in phases):
        return _rough(measure, phases, argument)
    if (measure, argument) == ("dp_delta", math.inf):
        return FloatBracket(0.0, 0.0, _CLOSED_FORM_COST)

    def product(pairs: Sequence[OutputPair]) -> Product:
        return products.simplified(
            tuple(Repetition(pair, each.times) for pair, each in zip(pairs, phases, strict=True))
        )

    options = [
        [side.pair for side in each.attained if measure == "renyi" or not isinstance(side.pair, Triangle)]
        for each in phases
    ]
    attained = [
        product([own[min(i, len(own) - 1)] for own in options]) for i in range(max(map(len, options)))
    ]
    # The reversed direction has never been the larger. The bracket does not rely on that.
    dominating = [product([each.dominating[0] for each in phases])]
    if all(each.unsampled for each in phases):
        dominating.append(product([cast(OutputPair, each.unsampled) for each in phases]))
    found = {each: _of_product(measure, each, argument) for each in {*attained, *dominating}}
    low, high = max(found[each].low for each in attained), min(found[each].high for each in dominating)
    if math.isnan(low) or math.isnan(high):
        raise FloatingPointError
    return FloatBracket(min(low, high), high, sum(each.cost for each in found.values()))


def _has_floats(measure: str, pair: OutputPair, releases: int) -> bool:
    if measure in ("tradeoff", "zcdp"):
        return False
    if isinstance(pair, MixturePair) and (pair.group > 1 or pair.other < 0):
        # A grid would not do justice to a closed form.
        return releases > 1 and measure != "renyi"
    return isinstance(pair, GaussianPair | LaplacePair | MixturePair | Largest)


def _rough(measure: str, phases: Sequence[Phase], argument: float) -> FloatBracket:
    # An eps that is the sum of the largest losses, or a delta that is the leak, may be rounded just below it.
    argument *= 1 + _TIE * (measure in ("dp_delta", "dp_epsilon"))
    exact = reals.INFINITY if argument == math.inf else reals.rational(argument)
    cost = 0.0
    # How much of the tail to keep is found by trying.
    for delta in _ROUGH_DELTAS:

        def guess(name: str, at: float, delta: float = delta) -> tuple[float, float]:
            return _estimate(name, phases, at)[:2] if name == "renyi" else (delta, delta)

        with ctx.workprec(_ROUGH_BITS):
            value = brackets.enclose(measure, phases, phases, exact, 0, guess).value
            low, high = (
                (math.nan, math.nan) if isinstance(value, reals.Missing) else map(float, reals.ends(value))
            )
        cost += _rough_cost(measure, phases, is_closed=low == high)
        if measure != "dp_delta" or low == high or not 0 < high < delta:
            break
    if (
        measure == "tradeoff"
        and low == 0
        and high < _TIE**2
        and isinstance(phases[0].dominating[0], TablePair)
    ):
        high = 0.0
    return FloatBracket(min(low, high), high, cost)


def _rough_cost(measure: str, phases: Sequence[Phase], is_closed: bool) -> float:
    pairs = [each.attained[-1].pair for each in phases]
    quadratures = sum(getattr(pair, "group", 1) for pair in pairs if not pair.has_closed_renyi)
    if measure == "zcdp":
        return _CLOSED_FORM_COST * len(pairs) + (not is_closed) * _ROOT_COST * (len(pairs) + 15 * quadratures)
    roots = quadratures + (measure == "tradeoff") * any(isinstance(pair, GaussianPair) for pair in pairs)
    cost = _LISTED_COST * len(pairs) + _ROOT_COST * roots
    if is_closed:
        return cost
    cells = sum(not isinstance(pair, TablePair) for pair in pairs) + quadratures
    return cost + _CELLS_COST * cells + _DOUBLING_COST * sum(each.times.bit_length() + 1 for each in phases)


def _of_product(measure: str, product: Product, argument: float) -> FloatBracket:
    if measure == "renyi":
        ends = np.array([times * np.array(_renyi(pair, argument)) for pair, times in product]).sum(axis=0)
        return FloatBracket(float(ends[0]), float(ends[1]), _QUADRATURE_COST * len(product))
    value = _closed_form(measure, product, argument)
    if value is not None:
        return FloatBracket(value, value, _CLOSED_FORM_COST)
    if measure == "dp_epsilon":
        value, margin, most = fourier.epsilon(product, argument), _FOURIER_MARGIN, _largest_loss(product)
    else:
        value = fourier.delta(product, argument)
        # A relative error in epsilon moves log delta in proportion to log delta.
        margin, most = _FOURIER_MARGIN * (1 - 2 * math.log(max(value, 1e-300))), 1.0
    return FloatBracket(
        min(value / (1 + margin), most), min(value * (1 + margin), most), _FOURIER_COST * len(product)
    )


def _renyi(pair: OutputPair, order: float) -> tuple[float, float]:
    if isinstance(pair, GaussianPair):
        return (order * float(pair.squared_shift) / 2,) * 2
    if isinstance(pair, LaplacePair):
        return (closed_floats.laplace_renyi(float(pair.shift), order),) * 2
    value = quadrature.renyi(pair, order)
    margin = 0 if isinstance(pair, MixturePair) and not pair.other else _QUADRATURE_MARGIN
    return value * (1 - margin), value * (1 + margin)


def _largest_loss(product: Product) -> float:
    return sum(
        times * float(pair.shift) if isinstance(pair, LaplacePair) else math.inf for pair, times in product
    )


def _closed_form(measure: str, product: Product, argument: float) -> float | None:
    (pair, times), largest = product[0], _largest_loss(product)
    is_one = len(product) == times == 1
    if measure == "dp_epsilon" and argument == 0:
        return largest
    if largest < math.inf:
        if measure == "dp_epsilon":
            return closed_floats.laplace_epsilon(largest, argument) if is_one else None
        whole = closed_floats.laplace_delta(largest, argument)
        return whole if is_one or whole == 0 else None
    if isinstance(pair, GaussianPair) and len(product) == 1:
        parameters = 1.0, math.sqrt(times * pair.squared_shift), 0.0
    elif is_one and isinstance(pair, MixturePair | Symmetrised):
        mixture = pair if isinstance(pair, MixturePair) else pair.mixture
        parameters = float(mixture.rate), float(mixture.shift), float(mixture.other)
    else:
        return None
    solve = closed_floats.mixture_delta if measure == "dp_delta" else closed_floats.mixture_epsilon
    return solve(*parameters, argument)
