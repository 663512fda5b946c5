"""The Gram model of a claim whose sizes and numbers are given."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from math import isfinite
from typing import Any, Literal, cast

from flint import fmpq

from boundcheck.kernel import reals
from boundcheck.kernel.gram.algebra import Depends, Form, Symbol, Vec
from boundcheck.kernel.gram.model import Fact, Model, Relation
from boundcheck.kernel.reals import Real

KnobKind = Literal["factor", "share", "truth"]


class OutsideError(Exception):
    """No case with these sizes and numbers is inside the claim."""


def rounded(number: Real) -> fmpq:
    if isinstance(number, fmpq):
        return number
    if not isfinite(nearest := reals.to_float(number)):
        raise OutsideError
    return reals.rational(nearest)


def as_form(number: Any) -> Form:
    return number if isinstance(number, Form) else Form.of(rounded(number))


class KnobbedModel(Model):
    """What would make the program nonlinear is a knob: a number that is set outside it, and then demanded.

    A factor is any number, such as an adaptive step. A share is what is left of a shortened vector. A truth
    is 1 or 0, and chooses a branch. Each is 1 unless it is given.
    """

    def __init__(self, given: Sequence[Fraction]) -> None:
        super().__init__()
        self._given = given
        self.knobs: list[KnobKind] = []
        """In the order in which they were met."""
        self.demands: dict[Fact, None] = {}

    @property
    def atoms(self) -> list[Symbol]:
        return [symbol for key, symbol in self.symbols.items() if cast(tuple[object], key)[0] == "atom"]

    def knob(self, key: Hashable, kind: KnobKind) -> fmpq:
        def new() -> fmpq:
            index = len(self.knobs)
            self.knobs.append(kind)
            value = reals.rational(self._given[index]) if index < len(self._given) else fmpq(1)
            return value if kind == "factor" else min(abs(value), fmpq(1))

        return self.once(("knob", key), new)

    def parameter(self, key: Hashable, name: str, depends: Depends = frozenset()) -> Form:
        return Form.of(self.knob(key, "factor"))

    def assume(self, name: str, form: Form, relation: Relation = ">=") -> str:
        # The others say what a root or a maximum is, which the program knows.
        if relation == "==":
            self.require(Fact(form, relation), name)
        return name

    def require(self, fact: Fact, purpose: str = "") -> None:
        fact = Fact(_squared(fact.form), fact.relation)
        if fact.truth is False:
            raise OutsideError
        if fact.truth is None:
            self.demands[fact] = None

    def shortened(self, point: Vec, limit: Form) -> Vec:
        share, room = self.knob((point, limit), "share"), limit - self.norm(point)
        self.require(Fact(room) if share == 1 else Fact(limit - self.norm(point) * share, "=="))
        return point.times(share)


def _squared(form: Form) -> Form:
    """A form of the same sign. Two roots, or a root and a constant, compare as their squares do."""
    roots = [monomial[0][0].square for monomial in form.terms if len(monomial) == 1]
    others = len(form.terms) - len(roots) - (() in form.terms)
    if others or not roots or None in roots or len(form.terms) > 2:
        return form
    parts = (Form([term]) for term in form.terms.items())
    signs = [1 if isinstance(each, fmpq) and each > 0 else -1 for each in form.terms.values()]
    if signs in ([1, 1], [-1, -1]):
        return form
    return _squared(Form().plus(*(part * part * sign for part, sign in zip(parts, signs, strict=True))))


@dataclass(frozen=True, eq=False)
class SymbolicBall:
    """A case's domain is a ball, so the inequalities of a convex set would allow more than it can show."""

    model: KnobbedModel
    center: Vec
    radius: fmpq

    def room(self, point: Vec) -> Form:
        return self.radius - self.model.norm(point.minus(self.center))

    def project(self, point: Vec) -> Vec:
        def nearest() -> Vec:
            found = self.center.plus(self.model.shortened(point.minus(self.center), Form.of(self.radius)))
            return self.model.once((self, found), lambda: found)

        return self.model.once((self, point), nearest)
