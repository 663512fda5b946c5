"""The public function."""

import warnings
from fractions import Fraction

import mpmath
import pytest

from boundcheck.checks.prox import ProxResult, prox
from boundcheck.errors import InputError
from boundcheck.kernel.prox import enclosure
from boundcheck.kernel.prox.program import UncertifiedError

ABSOLUTE = {"kind": "absolute"}


def test_numbers_mean_what_they_spell():
    found = prox({"kind": "absolute", "b": 0.1}, ["3/4"], Fraction(1, 5))
    assert found == ProxResult((Fraction(11, 20),), Fraction(11, 20), (Fraction(1),), Fraction(0))
    assert found.exact


def test_a_list_is_a_weighted_sum():
    assert prox([ABSOLUTE, ABSOLUTE], [5], 1).point == (3,)
    assert prox([[ABSOLUTE, ABSOLUTE], {"kind": "cap"}], [5], 1, weights=[2, 0]).point == (1,)


def test_a_ball_confines_the_point():
    found = prox(ABSOLUTE, [5], 1, within={"center": [0], "radius": 2})
    assert (found.point, found.envelope, found.gradient) == ((2,), Fraction(13, 2), (3,))


def test_the_radius_covers_an_irrational_answer():
    with mpmath.workdps(200):
        point = mpmath.findroot(lambda v: v + 2 / (1 + mpmath.exp(-v)) - 3, 1)
        truths = [point, mpmath.log1p(mpmath.exp(point)) + (point - 3) ** 2 / 4, (3 - point) / 2]
        truths = [Fraction(str(truth)) for truth in truths]
    found = prox({"kind": "logistic"}, [3], 2)
    assert not found.exact
    for value, truth in zip([*found.point, found.envelope, *found.gradient], truths, strict=True):
        assert abs(value - truth) <= found.radius < 1e-15


def test_extreme_numbers_raise_no_warning():
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        found = prox([{"kind": "logistic", "a": [1e9]}, {"kind": "hinge", "scale": 1e12}], [-1e9], 1e-9)
    assert abs(found.point[0] + 10**9) <= found.radius + Fraction(1, 10**100) < 1e-15


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        (({"kind": "absolut"}, [1], 1), {}, "Did you mean `absolute`"),
        (([], [1], 1), {}, "losses"),
        (("absolute", [1], 1), {}, "losses"),
        ((ABSOLUTE, [1, 2], 1), {}, "dimension is 2"),
        ((ABSOLUTE, [float("nan")], 1), {}, "not a finite number"),
        ((ABSOLUTE, [1], 0), {}, "Make it positive"),
        (({"kind": "phase"}, [1], 0.5), {}, "rho = 2"),
        ((ABSOLUTE, [1], 1), {"weights": [1, 1]}, "one for each loss"),
        ((ABSOLUTE, [1], 1), {"weights": [-1]}, "at least 0"),
        ((ABSOLUTE, [1], 1), {"within": {"center": [0, 0], "radius": 1}}, "within.center"),
    ],
)
def test_bad_input_names_its_cause(arguments, options, message):
    with pytest.raises(InputError, match=message):
        prox(*arguments, **options)


def test_an_uncertified_answer_is_never_returned(monkeypatch):
    def fail(*_):
        raise UncertifiedError

    monkeypatch.setattr(enclosure, "polish", fail)
    with pytest.raises(InputError, match="could be certified"):
        prox(ABSOLUTE, [3], 1)
