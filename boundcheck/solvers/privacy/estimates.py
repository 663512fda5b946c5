"""Quick floats for the two ends of a bracket, for the search to climb on."""

import math
from typing import NamedTuple

import numpy as np

from boundcheck.kernel.privacy.mechanisms import Mechanism
from boundcheck.kernel.privacy.pairs import (
    AttainedPair,
    DominatingPair,
    GaussianPair,
    LaplacePair,
    Largest,
    MixturePair,
    Reversed,
    Triangle,
)
from boundcheck.kernel.privacy.reduction import NoValueError, ParameterReader, Reduction
from boundcheck.solvers.privacy import closed_floats, fourier, quadrature

_FLOATS = ParameterReader("float")
_CLOSED_FORM_COST, _QUADRATURE_COST, _FOURIER_COST = 30.0, 120.0, 550.0
# The relative error allowed to a numerical value, so that a near tie is left for the bracket to decide.
_FOURIER_MARGIN, _QUADRATURE_MARGIN = 2e-3, 1e-3


class FloatBracket(NamedTuple):
    low: float
    high: float
    cost: float
    """Roughly the microseconds spent, as a count that does not depend on the machine."""


def estimate(measure: str, mechanism: Mechanism, argument: float) -> FloatBracket:
    """Roughly the ends of the finest bracket, or NaN where the measure is undefined."""
    valid = {"dp_epsilon": 0 <= argument <= 1, "dp_delta": argument >= 0, "renyi": argument > 1}[measure]
    if measure == "renyi" and argument == math.inf:
        measure, argument = "dp_epsilon", 0.0
    try:
        if valid:
            return _estimate(measure, mechanism.reduced(_FLOATS), float(argument))
    except NoValueError:
        pass
    except (ArithmeticError, ValueError):
        # The parameters are valid and beyond the range of floats, which leaves the case undecided.
        return FloatBracket(0.0, 1.0 if measure == "dp_delta" else math.inf, _CLOSED_FORM_COST)
    return FloatBracket(math.nan, math.nan, _CLOSED_FORM_COST)


def guesser(measure: str, mechanism: Mechanism, argument: float) -> tuple[float, float]:
    return estimate(measure, mechanism, argument)[:2]


def _estimate(measure: str, reduction: Reduction, argument: float) -> FloatBracket:
    trivial = argument == (1 if measure == "dp_epsilon" else math.inf)
    if trivial or not (reduction.attained and reduction.times):
        return FloatBracket(0.0, 0.0, _CLOSED_FORM_COST)
    attained = [
        side.pair for side in reduction.attained if measure == "renyi" or type(side.pair) is not Triangle
    ]
    # The reversed pair has never been the larger. The bracket does not rely on that.
    dominating = [pair for pair in reduction.dominating if type(pair) is not Reversed]
    unsampled = [reduction.unsampled] if reduction.unsampled else []
    found = {
        pair: _of_pair(measure, pair, reduction.times, argument)
        for pair in {*attained, *dominating, *unsampled}
    }
    high = min([max(found[pair].high for pair in dominating)] + [found[pair].high for pair in unsampled])
    low = max(found[pair].low for pair in attained)
    if math.isnan(low) or math.isnan(high):
        raise FloatingPointError
    return FloatBracket(min(low, high), high, sum(each.cost for each in found.values()))


def _of_pair(measure: str, pair: AttainedPair | DominatingPair, times: int, argument: float) -> FloatBracket:
    assert not isinstance(pair, Reversed)
    value = _closed_form(measure, pair, times, argument)
    if value is not None:
        return FloatBracket(value, value, _CLOSED_FORM_COST)
    assert not isinstance(pair, GaussianPair)
    with np.errstate(all="ignore"):
        if measure == "renyi":
            value = times * quadrature.renyi(pair, argument)
            margin = 0 if isinstance(pair, MixturePair) and not pair.other else _QUADRATURE_MARGIN
            return FloatBracket(value * (1 - margin), value * (1 + margin), _QUADRATURE_COST)
        if measure == "dp_epsilon":
            value = fourier.epsilon(pair, times, argument)
            margin, most = (
                _FOURIER_MARGIN,
                times * float(pair.shift) if isinstance(pair, LaplacePair) else math.inf,
            )
        else:
            value = fourier.delta(pair, times, argument)
            # A relative error in epsilon moves log delta in proportion to log delta.
            margin, most = _FOURIER_MARGIN * (1 - 2 * math.log(max(value, 1e-300))), 1.0
    return FloatBracket(min(value / (1 + margin), most), min(value * (1 + margin), most), _FOURIER_COST)


def _closed_form(
    measure: str, pair: AttainedPair | DominatingPair, times: int, argument: float
) -> float | None:
    if isinstance(pair, LaplacePair):
        return _laplace(measure, float(pair.shift), times, argument)
    if measure == "renyi":
        return argument * times * float(pair.squared_shift) / 2 if isinstance(pair, GaussianPair) else None
    if measure == "dp_epsilon" and argument == 0:
        return math.inf
    if isinstance(pair, GaussianPair):
        parameters = 1.0, math.sqrt(times * pair.squared_shift), 0.0
    elif times > 1 or isinstance(pair, Largest | Triangle):
        return None
    else:
        mixture = pair if isinstance(pair, MixturePair) else pair.mixture
        parameters = float(mixture.rate), float(mixture.shift), float(mixture.other)
    solve = closed_floats.mixture_delta if measure == "dp_delta" else closed_floats.mixture_epsilon
    return solve(*parameters, argument)


def _laplace(measure: str, shift: float, times: int, argument: float) -> float | None:
    if measure == "renyi":
        return times * closed_floats.laplace_renyi(shift, argument)
    if measure == "dp_epsilon":
        return closed_floats.laplace_epsilon(times * shift, argument) if times == 1 or argument == 0 else None
    whole = closed_floats.laplace_delta(times * shift, argument)
    return whole if times == 1 or whole == 0 else None
