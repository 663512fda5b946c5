"""The prox oracle for use from Python."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np
from flint import ctx, fmpq

from boundcheck.errors import InputError
from boundcheck.kernel import reals
from boundcheck.kernel.arithmetic import EXACT, Vector
from boundcheck.kernel.losses import build_domain, build_loss
from boundcheck.kernel.prox import WeightedLosses, proximal_point
from boundcheck.kernel.prox.program import loss_program, rationals, weighted_sum
from boundcheck.kernel.text import brief
from boundcheck.language.values import (
    read_list,
    read_loss,
    read_number,
    read_point,
    read_region,
    require_dimension,
)
from boundcheck.solvers.prox import guesser
from boundcheck.threads import one_at_a_time

_Spelled = int | float | Fraction | str
TermTable = Mapping[str, Any]
_PRECISIONS = (128, 512, 2048)
_WANTED_RADIUS = Fraction(1, 10**15)


@dataclass(frozen=True)
class ProxResult:
    """A proximal point, with the Moreau envelope and its gradient."""

    point: tuple[Fraction, ...]
    envelope: Fraction
    gradient: tuple[Fraction, ...]
    radius: Fraction
    """A rigorous bound on the error of each of the three, in the Euclidean norm."""

    @property
    def exact(self) -> bool:
        return self.radius == 0


@one_at_a_time()
def prox(
    losses: TermTable | Sequence[TermTable | Sequence[TermTable]],
    x: Sequence[_Spelled],
    lam: _Spelled,
    *,
    weights: Sequence[_Spelled] | None = None,
    within: TermTable | None = None,
) -> ProxResult:
    """Minimise sum(weights[i] * losses[i](v)) + norm(v - x)^2 / (2 * lam), over R^d or `within` a ball.

    `losses` is one term, such as {"kind": "absolute", "b": 1}, or a list of losses, each a term or a list
    of terms to add. `within` is {"center": [...], "radius": r}. A float means the decimal that it spells.
    Raises InputError for a problem that is malformed, is not strongly convex, or cannot be certified.
    """
    if isinstance(losses, Mapping):
        tables = [read_loss(losses, "losses")]
    else:
        entries = read_list(losses, "losses", '[{"kind": "huber"}]')
        tables = [read_loss(entry, f"losses[{index}]") for index, entry in enumerate(entries)]
    anchor, step = read_point(x, "x"), read_number(lam, "lam")
    shares = (Fraction(1),) * len(tables) if weights is None else read_point(weights, "weights")
    region = None if within is None else read_region(within, "within")
    require_dimension((terms[0].a[0] for terms in tables), len(anchor), "A loss's `a`")
    require_dimension([region.center] if region else [], len(anchor), "within.center")
    if len(shares) != len(tables):
        raise InputError(f"There are {len(shares)} weights for {len(tables)} losses. Give one for each loss.")
    if min(shares) < 0:
        raise InputError(f"A weight is {min(shares)}. Make every weight at least 0.")
    if step <= 0:
        raise InputError(f"lam is {step}. Make it positive.")
    mixture = [
        (build_loss(terms, EXACT), EXACT.number(share)) for terms, share in zip(tables, shares, strict=True)
    ]
    _require_strongly_convex(mixture, step, len(anchor))

    start, length = EXACT.point(anchor), reals.rational(step)
    domain, best = build_domain(region, EXACT) if region else None, None
    for precision in _PRECISIONS:
        with ctx.workprec(precision):
            point = proximal_point(mixture, start, length, domain, guesser(reference=True))
            risk = EXACT.total(weight * loss.value(point) for loss, weight in mixture)
            move = EXACT.minus(start, point)
            envelope = risk + EXACT.squared_norm(move) / (2 * length)
            best = _record(point, (envelope,), EXACT.times(1 / length, move)) or best
        if best and best.radius <= _WANTED_RADIUS:
            break
    if best is None:
        raise InputError(
            "No solver's answer to this prox problem could be certified, so none is given. "
            "Bring its numbers nearer to 1, or use a smaller lam."
        )
    return best


def _require_strongly_convex(mixture: WeightedLosses, lam: Fraction, dimension: int) -> None:
    parts = [loss_program(loss, dimension) for loss, _ in mixture]
    total = weighted_sum(parts, rationals(weight for _, weight in mixture), dimension)
    if total.pulled(reals.rational(1 / lam), (reals.ZERO,) * dimension).modulus():
        return
    entries = list(map(reals.fraction, total.quadratic.entries()))
    unit = max(map(abs, entries))
    scaled = np.array([float(entry / unit) for entry in entries]).reshape(dimension, dimension)
    rho = unit * Fraction(-np.linalg.eigvalsh(scaled)[0])
    raise InputError(
        f"lam is {brief(lam)}, but the losses can only be shown to be rho-weakly convex for rho = "
        f"{brief(rho)}, so the minimiser may not be unique. Make lam * rho less than 1."
    )


def _record(*enclosures: Vector) -> ProxResult | None:
    """From the enclosures of the point, the envelope and the gradient."""
    middles, radius = [], Fraction(0)
    for enclosure in enclosures:
        ends = [_rational_ends(value) for value in enclosure if not isinstance(value, reals.Missing)]
        if len(ends) < len(enclosure):
            return None
        middles.append(tuple((low + high) / 2 for low, high in ends))
        radius = max(radius, sum(((high - low) / 2 for low, high in ends), Fraction(0)))
    point, (envelope,), gradient = middles
    return ProxResult(point, envelope, gradient, radius)


def _rational_ends(value: fmpq | reals.Interval) -> tuple[Fraction, Fraction]:
    if not isinstance(value, reals.Interval):
        return reals.fraction(value), reals.fraction(value)
    # Rounding outward to a grid keeps an end like exp(-10^9) from becoming a vast fraction.
    grid = 2**ctx.prec
    low, high = (value.low * grid).lower().floor().lower(), (value.high * grid).upper().ceil().upper()
    return reals.fraction(low) / grid, reals.fraction(high) / grid
