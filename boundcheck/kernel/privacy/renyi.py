"""Rigorous bounds on the mean of (P / Q)^order under Q, which gives the Renyi divergence of one release."""

from flint import arb

from boundcheck.kernel.privacy import cells
from boundcheck.kernel.privacy.bounds import normal_tail
from boundcheck.kernel.privacy.single import Smooth

_CELLS = (64, 256, 1024, 4096)
_DEPTH = 8


def divergence(moment: arb, order: arb) -> arb:
    return moment.log() / (order - 1)


def moment_below(partition: list[cells.Masses], order: arb) -> arb:
    """Every term is nonnegative, so any may be left out."""
    terms = (
        second * (first / second) ** order - second - order * (first - second)
        for first, second in partition
        if first > 0 and second > 0
    )
    return sum((term.lower() for term in terms if term > 0), arb(1))


def edges(shift: arb, order: arb, level: int, typical: arb | int = 0) -> list[arb]:
    """Edges for a lower bound, where the outputs lie about `typical` above their mean."""
    return _edges(arb(-_DEPTH), shift, typical, order, _DEPTH, level)


def _edges(low: arb, shift: arb, typical: arb | int, order: arb, depth: float, level: int) -> list[arb]:
    """Edges over the bulk, and on to where a high order puts the peak of the integrand."""
    joint = low.max(arb(0)) + shift.min(arb(_DEPTH)) + typical + _DEPTH
    end = (order * shift).max(joint) + depth
    return cells.line(low, joint, _CELLS[level]) + cells.line(joint, end, _CELLS[level])[1:]


def symmetrised(mixture: Smooth, rate: arb, order: arb, level: int) -> arb:
    """At least the moment of the symmetrised mixture."""
    shift = mixture.means()[0]
    # The tail must be negligible beside the whole, which is about (order - 1) * (rate * shift)^2.
    depth = float((64 - 2 * ((order - 1).min(arb(1)) * (rate * shift.min(arb(1))) ** 2).log()).sqrt())
    cuts = _edges(mixture.midpoint(), shift, 0, order, depth, level)
    losses = list(map(mixture.loss, cuts))
    moment = arb(1)
    for mass, loss in cells.to_edges(cells.between(mixture.tails, cuts)[1:-1], losses):
        moment += mass * ((order - 1) * loss).expm1() * -(-order * loss).expm1()
    # Beyond the last edge the loss grows with slope at most `shift`, which integrates in closed form.
    end, slope = cuts[-1], (order - 1) * shift
    for weight, mean in ((1 - rate, arb(0)), (rate, shift)):
        exponent = (order - 1) * losses[-1] + slope * (mean - end) + slope**2 / 2
        moment += weight * exponent.exp() * normal_tail(end - mean - slope)
    return moment


def gaussian_moment(shift: arb, order: arb) -> arb:
    return (order * (order - 1) * shift**2 / 2).exp()


def by_convexity(components: list[tuple[arb, arb]], order: arb) -> arb:
    """At least the moment of a mixture against N(0, 1): by Jensen's or Minkowski's inequality."""
    moments = [(weight, gaussian_moment(mean, order)) for weight, mean in components]
    norm = sum((weight * moment ** (1 / order) for weight, moment in moments), arb(0))
    return sum((weight * moment for weight, moment in moments), arb(0)).min(norm**order)
