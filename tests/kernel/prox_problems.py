"""Prox problems for the tests, some of them built backward from a known answer."""

import random
from dataclasses import dataclass, replace
from fractions import Fraction

import mpmath
import numpy as np
from flint import ctx

from boundcheck.kernel import prox as checked
from boundcheck.kernel import reals
from boundcheck.kernel.arithmetic import EXACT
from boundcheck.kernel.kinds import KIND_NAMES
from boundcheck.kernel.losses import build_domain, build_loss
from boundcheck.kernel.terms import Region, Term
from boundcheck.solvers import prox as solver
from boundcheck.solvers.arrays import FLOATS

CONVEX_KINDS = ("absolute", "square", "linear", "huber", "hinge", "logistic", "exp", "max_affine")
CONCAVITY = {"cap": 1, "mcp": 1, "phase": 2, "sigmoid": Fraction(1, 10), "spline": 1}
SPLINE = {"knots": tuple(map(Fraction, (-1, 0, 0, 2))), "slopes": tuple(map(Fraction, (-1, -2, 0, 1)))}


@dataclass(frozen=True)
class ProxProblem:
    terms: tuple
    x: tuple
    lam: Fraction = Fraction(1)
    region: Region | None = None

    def arguments(self, ops):
        losses = [build_loss((term,), ops) for term in self.terms]
        return losses, [ops.number(1)] * len(losses), self.region and build_domain(self.region, ops)

    def prox(self, reference=False, precision=128):
        losses, weights, domain = self.arguments(EXACT)
        mixture, x = list(zip(losses, weights, strict=True)), EXACT.point(self.x)
        with ctx.workprec(precision):
            return checked.proximal_point(
                mixture, x, EXACT.number(self.lam), domain, solver.guesser(reference)
            )

    def argmin(self, reference=False, precision=128):
        losses, weights, domain = self.arguments(EXACT)
        mixture = list(zip(losses, weights, strict=True))
        with ctx.workprec(precision):
            return checked.minimiser(mixture, len(self.x), domain, solver.guesser(reference))

    def fast(self):
        losses, weights, domain = self.arguments(FLOATS)
        with np.errstate(all="ignore"):
            return solver.proximal_point(
                losses, weights, FLOATS.point(self.x), FLOATS.number(self.lam), domain
            ).ravel()

    def fast_argmin(self):
        losses, weights, domain = self.arguments(FLOATS)
        with np.errstate(all="ignore"):
            point, exists = solver.minimiser(losses, weights, len(self.x), domain)
        return point.ravel(), exists.item()


def has_no_minimiser(point):
    return all(isinstance(each, reals.Missing) and each.kind == "outside" for each in point)


def to_floats(point):
    return np.array([reals.to_float(each) for each in point])


def term(kind, a=(1,), b=0, scale=1, ridge=0):
    planes, offsets = (a, b) if kind == "max_affine" else ([a], [b])
    return Term(
        kind,
        tuple(tuple(map(Fraction, plane)) for plane in planes),
        tuple(map(Fraction, offsets)),
        Fraction(scale),
        Fraction(ridge),
        **(SPLINE if kind == "spline" else {}),
    )


def region(center, radius):
    return Region(tuple(map(Fraction, center)), Fraction(radius))


def ends(value):
    if isinstance(value, reals.Interval):
        return reals.fraction(value.low), reals.fraction(value.high)
    return reals.fraction(value), reals.fraction(value)


def middle(point):
    return [sum(ends(value)) / 2 for value in point]


def width(point):
    return max(high - low for low, high in map(ends, point))


def encloses(point, truth, slack=0):
    pairs = zip(map(ends, point), truth, strict=True)
    return all(low - slack <= Fraction(value) <= high + slack for (low, high), value in pairs)


def concavity(terms):
    return sum(CONCAVITY.get(t.kind, 0) * t.scale * sum(entry**2 for entry in t.a[0]) for t in terms)


def random_problem(rng, most_dimensions=3, most_terms=6, kinds=KIND_NAMES, decades=0, skew=None):
    """Small dyadic numbers, which often coincide, times powers of ten up to `decades` either way.

    With `skew`, all the losses point the same way, up to an angle of about that size.
    """

    def number():
        return Fraction(rng.randint(-2, 2)) if rng.random() < 0.6 else Fraction(rng.randint(-32, 32), 16)

    def scale():
        return Fraction(10) ** rng.randint(-decades, decades)

    def point(size=1):
        return tuple(size * number() for _ in range(dimension))

    def direction():
        if skew is None:
            return point(scale())
        return tuple(entry + offset for entry, offset in zip(common, point(skew), strict=True))

    dimension = rng.randint(1 if skew is None else 2, most_dimensions)
    common, terms = point(), []
    for _ in range(rng.randint(1, most_terms)):
        kind = rng.choice(kinds)
        a, b = direction(), number() * (skew or scale())
        if kind == "max_affine":
            a, b = [a, direction(), direction()], [b, number(), number()]
        terms.append(term(kind, a, b, abs(number()) * scale(), rng.random() < 0.1))
    lam = scale() * Fraction(rng.randint(1, 4), 2)
    if rho := concavity(terms):
        lam = min(lam, Fraction(rng.randint(1, 3), 4) / rho)
    ball = Region(point(), (abs(number()) + Fraction(1, 4)) * scale()) if rng.random() < 0.3 else None
    return ProxProblem(tuple(terms), point(scale()), lam, ball)


def _sigmoid(u):
    # Beyond this the value is within 1e-430 of its limit.
    return _digits(lambda u: 1 / (1 + mpmath.exp(-u)), max(-1000, min(u, 1000)))


def _digits(function, value):
    with mpmath.workdps(300):
        result = function(mpmath.mpf(value.numerator) / value.denominator)
        return Fraction(int(mpmath.nint(result * 2**900)), 2**900)


def _sign(u):
    return (u > 0) - (u < 0)


# A subgradient of each h, written from its definition, and the places where it has a kink.
SLOPES = {
    "linear": lambda u: 1,
    "square": lambda u: u,
    "absolute": _sign,
    "hinge": lambda u: int(u > 0),
    "huber": lambda u: max(-1, min(u, 1)),
    "logistic": _sigmoid,
    "sigmoid": lambda u: _sigmoid(u) * _sigmoid(-u),
    "exp": lambda u: _digits(mpmath.exp, u),
    "cap": lambda u: -u if abs(u) < 1 else 0,
    "mcp": lambda u: _sign(u) - u if abs(u) < 1 else 0,
    "phase": lambda u: 2 * u * _sign(u * u - 1),
    "spline": lambda u: -1 if u < -1 else -2 - u if u < 0 else min(u / 2, 1),
}
KINKS = {"absolute": 0, "hinge": 0, "huber": 1, "cap": -1, "mcp": 0, "phase": 1, "spline": 0}
STEEPEST_EXPONENT = 3
"""Far up the exponential, x would be too large for a float to say where the answer is."""
PLANTING_ERROR = Fraction(1, 10**100)


def planted(rng, **options):
    """A problem built backward from its answer, and that answer, to within PLANTING_ERROR.

    The answer v is put on some of the kinks, and on the sphere if there is one. Then x is v plus lam
    times a subgradient there.
    """
    problem = random_problem(rng, **options)
    answer, terms = problem.x, []
    gradient = np.zeros(len(answer), dtype=object)
    for each in problem.terms:
        heights = [sum(a * v for a, v in zip(plane, answer, strict=True)) for plane in each.a]
        if rng.random() < 0.4:
            each = replace(each, b=tuple(height - KINKS.get(each.kind, 0) for height in heights))
        if each.kind == "exp" and heights[0] - each.b[0] > STEEPEST_EXPONENT:
            each = replace(each, b=(heights[0] - STEEPEST_EXPONENT,))
        residuals = [height - b for height, b in zip(heights, each.b, strict=True)]
        top = residuals.index(max(residuals))
        slope = 1 if each.kind == "max_affine" else SLOPES[each.kind](residuals[top])
        gradient += each.scale * slope * np.array(each.a[top]) + each.ridge * np.array(answer)
        terms.append(each)
    ball = None
    if problem.region and (outward := np.array(answer) - problem.region.center).any():
        ball = Region(problem.region.center, _digits(mpmath.sqrt, outward @ outward))
        gradient += rng.randint(0, 3) * outward / problem.lam
    return ProxProblem(tuple(terms), tuple(answer + problem.lam * gradient), problem.lam, ball), answer


FAMILIES = {
    "scales from 1e-6 to 1e6": {"decades": 6},
    "parallel to within 1e-3": {"skew": Fraction(1, 10**3), "decades": 2},
    "parallel to within 1e-9": {"skew": Fraction(1, 10**9)},
}


def count_certified(options, problems):
    """How many planted problems get an enclosure of relative width below 1e-9, and how many a wrong one."""
    certified = wrong = 0
    for seed in range(problems):
        problem, answer = planted(random.Random(seed), **options)
        point = problem.prox(reference=True, precision=256)
        if not isinstance(point[0], reals.Missing):
            certified += width(point) <= Fraction(1, 10**9) * (max(map(abs, answer)) or 1)
            wrong += not encloses(point, answer, PLANTING_ERROR)
    return certified, wrong
