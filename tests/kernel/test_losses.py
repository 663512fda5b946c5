"""Losses against their definitions, and their class bounds against evaluation at many points."""

import random
from fractions import Fraction

import numpy as np
import pytest
from flint import ctx

from boundcheck.kernel import reals
from boundcheck.kernel.arithmetic import EXACT
from boundcheck.kernel.bounds import TermwiseBounds
from boundcheck.kernel.kinds import KIND_NAMES
from boundcheck.kernel.line_bounds import line_bounds
from boundcheck.kernel.losses import build_domain, build_loss
from boundcheck.kernel.terms import Region
from boundcheck.language.values import read_loss, write_loss
from boundcheck.solvers.arrays import FLOATS
from boundcheck.solvers.losses import record_of

DEFINITIONS = {
    "linear": lambda u: u,
    "square": lambda u: u**2 / 2,
    "absolute": np.abs,
    "hinge": lambda u: np.maximum(0, u),
    "huber": lambda u: np.where(abs(u) <= 1, u**2 / 2, abs(u) - 1 / 2),
    "logistic": lambda u: np.logaddexp(0, u),
    "sigmoid": lambda u: (1 + np.tanh(u / 2)) / 2,
    "exp": np.exp,
    "cap": lambda u: np.maximum(0, (1 - u**2) / 2),
    "mcp": lambda u: np.where(abs(u) <= 1, abs(u) - u**2 / 2, 1 / 2),
    "phase": lambda u: abs(u**2 - 1),
}


def spline(knots, slopes, u):
    """By the midpoint rule, which is exact between knots."""
    fine = np.linspace(knots[0], knots[-1], 20_001)
    grid = np.unique(np.concatenate([u, knots, fine]))
    heights = np.concatenate(
        [[0], np.cumsum(np.diff(grid) * np.interp((grid[1:] + grid[:-1]) / 2, knots, slopes))]
    )
    return np.interp(u, grid, heights - heights.min())


def defined_value(tables, w):
    total = 0
    for term in tables:
        u = np.array(term["a"]) @ w - np.array(term["b"])[..., None]
        if term["kind"] == "max_affine":
            h = u.max(axis=0)
        else:
            h = spline(term["knots"], term["slopes"], u) if "knots" in term else DEFINITIONS[term["kind"]](u)
        total = total + term["scale"] * h + term["ridge"] / 2 * (w**2).sum(axis=0) + term["offset"]
    return total


def a_term(rng, kind, dimension):
    def numbers(count):
        return [rng.randint(-4, 4) / 2 for _ in range(count)]

    term = {"kind": kind, "a": numbers(dimension), "b": numbers(1)[0], "offset": numbers(1)[0]}
    term |= {"scale": rng.choice([0, 0.5, 1, 1, 3]), "ridge": rng.choice([0, 0, 0, 0.5])}
    if kind == "max_affine":
        term |= {"a": [numbers(dimension) for _ in range(3)], "b": numbers(3)}
    if kind == "spline":
        term["knots"] = rng.choice([[-2, -1, 0.5, 2], [-1, 0, 0, 1]])
        term["slopes"] = [-rng.randint(0, 2), *sorted(numbers(2)), rng.randint(0, 2)]
    return term


def a_loss(rng, kind):
    dimension = rng.choice([1, 1, 2, 3, 3, 21])
    kinds = [kind, *rng.choices(KIND_NAMES, k=rng.randint(0, 2))]
    return [a_term(rng, each, dimension) for each in kinds], dimension


def on_floats(compute, w):
    return compute(w[:, None, None, :, None])[..., 0, 0, :, 0]


@pytest.mark.parametrize("kind", KIND_NAMES)
def test_values_and_gradients_follow_the_definitions(kind):
    rng, points = random.Random(kind), np.random.default_rng(0)
    for _ in range(6):
        tables, dimension = a_loss(rng, kind)
        terms = read_loss(tables, "f")
        assert read_loss(write_loss(terms), "f") == terms
        w, direction = points.normal(size=(2, dimension, 12)) * 2
        loss, exact = build_loss(terms, FLOATS), build_loss(terms, EXACT)
        values, gradients = on_floats(loss.value, w), on_floats(loss.gradient, w)
        np.testing.assert_allclose(values, defined_value(tables, w), atol=1e-6)
        ahead, behind = (on_floats(loss.value, w + step * direction) for step in (1e-6, -1e-6))
        np.testing.assert_allclose((gradients * direction).sum(axis=0), (ahead - behind) / 2e-6, atol=1e-4)
        for point, value, gradient in zip(map(EXACT.point, w.T), values, gradients.T, strict=True):
            found = [exact.value(point), *exact.gradient(point)]
            np.testing.assert_allclose(list(map(reals.to_float, found)), [value, *gradient], atol=1e-10)
            assert reals.to_float(build_loss(record_of(exact), EXACT).value(point)) == reals.to_float(
                found[0]
            )


@pytest.mark.parametrize(
    ("term", "at", "slope"),
    [
        ({"kind": "absolute"}, 0, 0),
        ({"kind": "hinge"}, 0, Fraction(1, 2)),
        ({"kind": "cap"}, 1, Fraction(-1, 2)),
        ({"kind": "phase", "a": [3]}, Fraction(-1, 3), 0),
        ({"kind": "spline", "knots": [0, 0, 0], "slopes": [-1, 0, 4]}, 0, Fraction(3, 2)),
        ({"kind": "max_affine", "a": [[2], [-1]], "b": [0, 0]}, 0, 2),
    ],
)
def test_the_gradient_at_a_kink(term, at, slope):
    gradient = build_loss(read_loss(term, "f"), EXACT).gradient(EXACT.point([at]))
    assert gradient == EXACT.point([slope])


def numbers_of(bounds):
    shown = (
        bounds.least_curvature,
        bounds.greatest_curvature,
        bounds.steepest_slope,
        bounds.infimum,
        *bounds.values,
    )
    return [value.item() if isinstance(value, np.ndarray) else reals.to_float(value) for value in shown]


def observed(loss, region, dimension, points):
    """The same six numbers, as far as sampled points reach."""
    anywhere = points.normal(size=(dimension, 4000)) * points.choice([0.1, 1, 3, 30], size=4000)
    inside = anywhere
    if region:
        reach = np.minimum(1, float(region.radius) / np.linalg.norm(anywhere, axis=0))
        inside = np.array(region.center, dtype=float)[:, None] + anywhere * reach
    step = points.normal(size=anywhere.shape) * 0.02
    change = on_floats(loss.gradient, anywhere + step) - on_floats(loss.gradient, anywhere)
    bends = (change * step).sum(axis=0) / (step**2).sum(axis=0)
    values, slopes = on_floats(loss.value, inside), np.linalg.norm(on_floats(loss.gradient, inside), axis=0)
    return (
        bends.min(),
        bends.max(),
        slopes.max(),
        on_floats(loss.value, anywhere).min(),
        values.min(),
        values.max(),
    )


@pytest.mark.parametrize("kind", KIND_NAMES)
def test_no_point_breaks_a_class_bound(kind):
    rng, points = random.Random(kind), np.random.default_rng(0)
    for _ in range(14):
        tables, dimension = a_loss(rng, kind)
        terms = read_loss(tables, "f")
        region = rng.choice([None, Region((Fraction(1, 2),) * dimension, Fraction(rng.randint(1, 9), 4))])
        with ctx.workprec(128), np.errstate(all="ignore"):
            floats, exact = (
                (build_loss(terms, ops), region and build_domain(region, ops)) for ops in (FLOATS, EXACT)
            )
            seen, termwise = (
                observed(floats[0], region, dimension, points),
                numbers_of(TermwiseBounds(*exact)),
            )
            np.testing.assert_allclose(
                numbers_of(TermwiseBounds(*floats)), termwise, atol=1e-9, err_msg=str(tables)
            )
            best = line_bounds(*exact)
        for shown in [termwise, *([numbers_of(best)] if best else [])]:
            for sign, bound, value in zip((-1, 1, 1, -1, -1, 1), shown, seen, strict=True):
                assert sign * value <= sign * bound + 1e-6, (tables, region)
        if best and region:
            np.testing.assert_allclose(numbers_of(best)[4:], seen[4:], atol=0.1, err_msg=str(tables))
