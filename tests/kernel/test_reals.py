"""Every enclosure holds the value that mpmath finds at a much higher precision."""

import operator
import random
from fractions import Fraction

import mpmath
import numpy as np
import pytest
from flint import arb, ctx, fmpq

from boundcheck.kernel import reals, rounding, text
from boundcheck.kernel.reals import INFINITY, MAYBE, UNKNOWN, Interval, Missing
from boundcheck.solvers import arrays as ops

FUNCTIONS = {
    "sqrt": mpmath.sqrt,
    "exp": mpmath.exp,
    "log": mpmath.log,
    "softplus": lambda x: mpmath.log1p(mpmath.exp(x)),
    "sigmoid": lambda x: 1 / (1 + mpmath.exp(-x)),
    "normal_cdf": mpmath.ncdf,
    "absolute": abs,
    "sign": mpmath.sign,
    "floor": mpmath.floor,
}
ON_FLOATS = {
    name: getattr(np if name in ("sqrt", "exp", "absolute", "sign", "floor") else ops, name)
    for name in FUNCTIONS
}
OPERATIONS = {
    "add": (operator.add, operator.add),
    "subtract": (operator.sub, operator.sub),
    "multiply": (operator.mul, operator.mul),
    "divide": (reals.divide, operator.truediv),
    "power": (reals.power, operator.pow),
    "maximum": (reals.maximum, max),
    "minimum": (reals.minimum, min),
    "less": (reals.less, operator.lt),
    "less_equal": (reals.less_equal, operator.le),
    "equal": (reals.equal, operator.eq),
}


@pytest.fixture(autouse=True)
def _precisions():
    with ctx.workprec(128), mpmath.workprec(700):
        yield


def precise(value):
    if isinstance(value, arb):
        mantissa, exponent = value.man_exp() if value.is_finite() else (float(value), 0)
        return mpmath.ldexp(mantissa if isinstance(mantissa, float) else int(mantissa), int(exponent))
    return mpmath.mpf(int(value.p)) / int(value.q)


def an_operand(rng):
    """A real, and one number inside it."""
    number = fmpq(rng.randint(-40, 40), rng.choice([1, 1, 2, 3, 7, 1000, 10**12]))
    if rng.random() < 0.5:
        return number, precise(number)
    below, above = (fmpq(rng.choice([0, 1]), rng.choice([1, 8, 10**20])) for _ in range(2))
    return reals.hull(number - below, number + above), precise(number)


def assert_encloses(result, compute, *inside):
    try:
        true = compute(*inside)
    except ZeroDivisionError:
        true = None
    if true is None or isinstance(true, mpmath.mpc) or mpmath.isinf(true):
        assert isinstance(result, Missing), inside
    elif isinstance(result, Missing):
        assert result.kind == "unknown", inside
    else:
        low, high = (result.low, result.high) if isinstance(result, Interval) else (result, result)
        slack = mpmath.ldexp(abs(true + mpmath.mpf(0)), -600)
        assert precise(low) - slack <= true <= precise(high) + slack, inside


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_function_encloses_its_true_value(name):
    rng = random.Random(name)
    for _ in range(200):
        operand, inside = an_operand(rng)
        result = getattr(reals, name)(operand)
        assert_encloses(result, FUNCTIONS[name], inside)
        if isinstance(operand, fmpq):
            assert result != UNKNOWN
            if isinstance(result, Interval):
                assert precise(result.high) - precise(result.low) <= 1e-30 * abs(precise(result.high))
            with np.errstate(all="ignore"):
                on_floats = ON_FLOATS[name](np.array([float(inside)]))
            np.testing.assert_allclose(on_floats, reals.to_float(result), rtol=1e-11, atol=1e-300)


@pytest.mark.parametrize("name", OPERATIONS)
def test_an_operation_encloses_its_true_value(name):
    rng, (ours, theirs) = random.Random(name), OPERATIONS[name]
    for _ in range(400):
        (left, x), (right, y) = an_operand(rng), an_operand(rng)
        assert_encloses(ours(left, right), theirs, x, y)


def test_rational_roots_stay_exact():
    assert reals.sqrt(fmpq(9, 49)) == fmpq(3, 7)
    assert reals.power(fmpq(8, 27), fmpq(-2, 3)) == fmpq(9, 4)


def test_infinity_times_what_may_be_zero_has_no_certain_value():
    near_zero = reals.hull(-1, 1)
    assert near_zero * INFINITY == -INFINITY * near_zero == UNKNOWN


def test_infinity_follows_the_extended_reals():
    assert reals.divide(1, INFINITY) == 0
    assert reals.exp(-INFINITY) == 0
    assert reals.less(fmpq(10) ** 5000, INFINITY) == 1
    for result in (INFINITY - INFINITY, INFINITY * fmpq(0), reals.divide(INFINITY, INFINITY)):
        assert result.kind == "undefined"


def test_an_undecided_branch_covers_both_sides():
    both = reals.where(MAYBE, fmpq(2), fmpq(5))
    assert (both.low, both.high) == (2, 5)
    assert reals.where(MAYBE, fmpq(2), reals.undefined("a reason")) == UNKNOWN


def test_a_float_cannot_enter_an_interval():
    with pytest.raises(TypeError):
        MAYBE + 0.1


@pytest.mark.parametrize("value", [fmpq(2, 3) ** 700, -(fmpq(3, 2) ** 700), fmpq(10) ** -5000, fmpq(-1, 3)])
def test_text_and_rationals_are_rounded_outward(value):
    true, settled = reals.fraction(value), Interval(*reals.ends(value))
    for low, high in (text.bounds(value), text.bounds(settled)):
        assert max(len(low), len(high)) <= 100
        assert Fraction(low) <= true <= Fraction(high)
    assert -rounding.rational_above(-settled) <= value <= rounding.rational_above(settled)
