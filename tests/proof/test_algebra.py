"""Symbolic arithmetic and plain signs, against the same steps on fractions."""

import operator
import random
from fractions import Fraction
from math import prod

import pytest
from flint import fmpq

from boundcheck.kernel.gram.algebra import Form, Ratio, Vec
from boundcheck.kernel.gram.model import Fact
from boundcheck.kernel.proof import signs
from boundcheck.kernel.proof.context import Context
from boundcheck.kernel.proof.notation import read
from boundcheck.prover.writing import written

AXES = 3


def dot(first, second):
    return sum(map(operator.mul, first, second))


class Sample:
    """Random symbolic values, each beside its true one."""

    def __init__(self, seed):
        self.rng, self.model = random.Random(seed), Context(lambda *_: ())
        self.true = {name: self.fraction() for name in "pqrs"}
        self.true |= {"u": (Fraction(2), Fraction(3), Fraction(6)), "norm(u)": Fraction(7)}
        self.true["v"] = tuple(self.fraction() for _ in range(AXES))
        self.parameters = [(self.model.parameter(name, name), self.true[name]) for name in "pqr"]
        self.atoms = [(self.model.atom(name, name), self.true[name]) for name in "uv"]
        self.scalars = [(self.model.scalar("s", "s"), self.true["s"]), (self.model.norm(self.atoms[0][0]), 7)]

    def fraction(self):
        return Fraction(self.rng.randint(-3, 3), self.rng.randint(1, 2))

    def coefficient(self, depth, divides=True):
        if not depth:
            return self.rng.choice(
                [*self.parameters, (Form.of(whole := self.rng.randint(-2, 2)), Fraction(whole))]
            )
        (left, a), (right, b) = self.coefficient(depth - 1, divides), self.coefficient(depth - 1, divides)
        if divides and b and self.rng.random() < 0.25:
            return left / right.coefficient, a / b
        step = self.rng.choice([operator.add, operator.sub, operator.mul])
        return step(left, right), step(a, b)

    def point(self):
        (first, a), (second, b), (factor, c) = *self.rng.choices(self.atoms, k=2), self.coefficient(1)
        return first.minus(second.times(factor.coefficient)), tuple(
            x - c * y for x, y in zip(a, b, strict=True)
        )

    def number(self, depth):
        if not depth:
            (first, a), (second, b) = self.point(), self.point()
            return self.rng.choice([*self.scalars, self.coefficient(1), (first.dot(second), dot(a, b))])
        (left, a), (right, b) = self.number(depth - 1), self.number(depth - 1)
        step = self.rng.choice([operator.add, operator.sub, operator.mul, lambda x, y: x**2 - y])
        return step(left, right), step(a, b)

    def value(self, symbolic):
        if isinstance(symbolic, fmpq):
            return Fraction(int(symbolic.p), int(symbolic.q))
        if isinstance(symbolic, Ratio):
            at = [fmpq(each.numerator, each.denominator) for _, each in self.parameters]
            at += [fmpq(0)] * (symbolic.top.context().nvars() - len(at))
            return self.value(symbolic.top(*at) / symbolic.bottom(*at))
        factors = ([[self.true[each.name] for each in factor] for factor in key] for key in symbolic.terms)
        products = (prod(dot(*each) if len(each) == 2 else each[0] for each in key) for key in factors)
        return dot(products, map(self.value, symbolic.terms.values()))


def test_forms_have_the_values_of_their_steps():
    for seed in range(150):
        form, true = (sample := Sample(seed)).number(2)
        assert sample.value(form) == true, seed


def test_equal_values_are_equal_keys():
    for seed in range(50):
        sample = Sample(seed)
        a, b, c = (sample.number(1)[0] for _ in range(3))
        assert {(a + b) * c: 1}[c * b + a * c] == 1
        assert not a - a
    assert Form() != Vec()


def test_factors_multiply_to_the_number():
    for seed in range(150):
        form, true = (sample := Sample(seed)).coefficient(3)
        if isinstance(form.coefficient, Ratio):
            constant, factors = form.coefficient.factors()
            assert (
                sample.value(constant) * prod(sample.value(each) ** power for each, power in factors) == true
            )


def test_what_is_written_reads_back():
    for seed in range(50):
        sample = Sample(seed)
        form = sample.coefficient(2, divides=False)[0] * sample.scalars[1][0] + sample.scalars[0][0] ** 2
        assert read(sample.model, written(sample.model, form)) == form


@pytest.mark.parametrize("seed", range(3))
def test_a_plain_sign_is_the_true_one(seed):
    """The facts are true of small fractions, so that many values are exactly 0."""
    plain = 0
    for index in range(100):
        sample = Sample(f"{seed} {index}")
        for form, true in [*sample.parameters[:2], *(sample.coefficient(1) for _ in range(4))]:
            fact = Fact(-form if true < 0 else form, sample.rng.choice([">", ">="]) if true else ">=")
            sample.model.assume("a fact", fact.form, fact.relation)
        for form, true in (sample.coefficient(depth) for depth in (1, 1, 2, 2, 2)):
            if isinstance(form.coefficient, Ratio) and (
                sign := signs.sign_of(sample.model, form.coefficient)
            ):
                plain += 1
                assert true * sign.side > 0 or (not true and not sign.strict), index
    assert plain > 100
