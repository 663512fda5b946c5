"""The classes' inequalities on members and on tables, and membership of a case's functions."""

from fractions import Fraction
from itertools import permutations

import pytest
from flint import ctx, fmpq
from hypothesis import given, settings
from hypothesis import strategies as st

from boundcheck.kernel import reals
from boundcheck.kernel.arithmetic import EXACT
from boundcheck.kernel.bounds import TermwiseBounds
from boundcheck.kernel.classes import CLASSES, Triple
from boundcheck.kernel.kinds import KIND_NAMES
from boundcheck.kernel.losses import build_domain, build_loss
from boundcheck.kernel.membership import class_fault, with_constants
from boundcheck.kernel.prox import free_guesses
from boundcheck.kernel.sorts import Function, Root, Several
from tests.kernel.inequalities import slacks
from tests.kernel.prox_problems import region, term

numbers = st.fractions(-2, 2, max_denominator=2)


@st.composite
def losses_and_points(draw):
    points = st.tuples(*[numbers] * draw(st.integers(1, 3)))
    terms = []
    for kind in draw(st.lists(st.sampled_from(KIND_NAMES), min_size=1, max_size=3)):
        a, b = draw(points), draw(numbers)
        if kind == "max_affine":
            a, b = [a, draw(points)], [b, draw(numbers)]
        terms.append(term(kind, a, b, abs(draw(numbers)), draw(st.sampled_from([0, 0, 1]))))
    return tuple(terms), draw(st.lists(points, min_size=2, max_size=3))


def all_slacks(constants, table):
    pairs = permutations(table, 2)
    return [slack for pair in pairs for slack in slacks(constants, *pair, EXACT.minus, EXACT.dot)]


@settings(derandomize=True, deadline=None, database=None, max_examples=250)
@given(losses_and_points())
def test_a_member_meets_the_inequalities_of_all_its_classes_at_their_tightest(drawn):
    terms, points = drawn
    ball = region([0] * len(points[0]), 4)
    with ctx.workprec(128):
        loss, constants = build_loss(terms, EXACT), {}
        shown = TermwiseBounds(loss, build_domain(ball, EXACT))
        for word, of in CLASSES.items():
            if reals.is_true(of.admits(shown, EXACT)):
                best = of.tightest(shown, EXACT) if of.tightest else reals.ZERO
                constants[word] = EXACT.down(best) if of.is_lower_bound else EXACT.up(best)
        table = [Triple(x, loss.gradient(x), loss.value(x)) for x in map(EXACT.point, points)]
        for slack in all_slacks(constants, table):
            # Rational slacks are compared exactly. An enclosure of a true 0 has a little on both sides.
            assert slack >= 0 if isinstance(slack, fmpq) else slack.high >= 0 and slack.low > -1e-20


def table_of(*rows):
    return [Triple(EXACT.point([x]), EXACT.point([g]), EXACT.number(Fraction(v))) for x, g, v in rows]


@pytest.mark.parametrize(
    ("constants", "lowest", "highest"),
    [
        ({"convex": 0}, "0", "1"),
        ({"strongly_convex": "1/2"}, "1/4", "3/4"),
        ({"weakly_convex": 2}, "-1", "2"),
        ({"convex": 0, "smooth": 2}, "1/4", "3/4"),
        ({"smooth": 2}, "1/8", "7/8"),
        ({"strongly_convex": "1/2", "smooth": 2}, "1/3", "2/3"),
        ({"weakly_convex": 1, "smooth": 2}, "1/6", "5/6"),
        ({"strongly_convex": 1, "smooth": 1}, "1/2", "1/2"),
    ],
)
def test_the_inequalities_allow_just_the_values_that_a_member_can_take(constants, lowest, highest):
    """From slope 0 at 0 to slope 1 at 1, the extremes bend as far as allowed one way, and then the other."""
    constants, hair = (
        {word: EXACT.number(Fraction(each)) for word, each in constants.items()},
        Fraction(1, 10**9),
    )
    values = Fraction(lowest) - hair, lowest, highest, Fraction(highest) + hair
    allowed = [min(all_slacks(constants, table_of((0, 0, 0), (1, 1, value)))) >= 0 for value in values]
    assert allowed == [False, True, True, False]


def test_no_table_is_in_an_empty_class():
    constants = {"strongly_convex": fmpq(2), "smooth": fmpq(1)}
    assert min(all_slacks(constants, table_of((0, 0, 0), (1, 2, 1)))) < 0


def test_only_convexity_rules_out_a_leap_between_small_gradients():
    leap = table_of((0, 0, 0), (1, 0, 5))
    assert min(all_slacks({"lipschitz": fmpq(1)}, leap)) >= 0
    assert min(all_slacks({"lipschitz": fmpq(1), "convex": fmpq(0)}, leap)) < 0


LIPSCHITZ = Function("d", {"lipschitz": "G"})
SHARING = {"f": LIPSCHITZ, "Z": Several(LIPSCHITZ, 2)}
SHARED = {"f": (term("absolute"),), "Z": ((term("huber", scale=2),), (term("hinge", scale=3),))}


def fault_of(unknowns, case):
    return class_fault(unknowns, with_constants(unknowns, case), free_guesses)


def test_a_shared_constant_covers_every_function():
    assert with_constants(SHARING, SHARED)["G"] == 3
    assert fault_of(SHARING, SHARED) is None
    assert fault_of(SHARING, {**SHARED, "G": Fraction(2)}) == (
        "G",
        "Z[1] cannot be shown to be lipschitz with `G` = 2. "
        "The best bound that can be shown is 3: use it, or leave the key out.",
    )


def test_a_constant_that_an_equation_defines_must_fit_wherever_it_lies():
    assert fault_of(SHARING, {**SHARED, "G": Root(Fraction(3))})[0] == "G"
    assert fault_of(SHARING, {**SHARED, "G": Root(Fraction(4))}) is None


@pytest.mark.parametrize(
    ("classes", "terms", "message"),
    [
        ({"convex": None}, [term("cap")], "f cannot be shown to be convex. Change"),
        ({"smooth": "beta"}, [term("absolute")], "f cannot be shown to be smooth. Change"),
        ({"strongly_convex": "mu"}, [term("huber")], "f cannot be shown to be strongly_convex. Change"),
        ({"weakly_convex": "rho"}, [term("huber")], "the tightest `rho` is 0"),
        ({"nonnegative": None}, [term("linear", (1, 1))], "f cannot be shown to be nonnegative"),
        ({"nonnegative": None}, [term("linear", (1, 1)), term("absolute", (1, 1))], None),
    ],
)
def test_membership_says_what_cannot_be_shown(classes, terms, message):
    fault = fault_of({"f": Function("d", classes)}, {"f": tuple(terms)})
    assert fault is None if message is None else fault[1].startswith(message)
