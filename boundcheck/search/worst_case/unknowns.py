"""The unknowns of a problem as symbols. A function is a `Mixture` whose members hold tables for losses."""

from collections.abc import Mapping
from fractions import Fraction
from typing import Any, cast

from flint import fmpq

from boundcheck.kernel import reals, sorts
from boundcheck.kernel.gram.algebra import Vec
from boundcheck.kernel.gram.functions import Tabled
from boundcheck.kernel.gram.model import Fact, NoReadingError
from boundcheck.kernel.gram.operators import TabledOperator
from boundcheck.kernel.gram.sets import ConvexSet
from boundcheck.kernel.reals import ONE
from boundcheck.kernel.sorts import Root
from boundcheck.kernel.terms import Region
from boundcheck.kernel.values import Member, Mixture, listed
from boundcheck.search.worst_case.symbols import KnobbedModel, SymbolicBall, as_form


def symbolic_unknown(
    name: str, sort: sorts.Sort, value: Any, earlier: Mapping[str, Any], model: KnobbedModel
) -> object:
    match sort:
        case sorts.Size() | sorts.Scalar():
            if isinstance(value, Root):
                return reals.hull(*map(reals.rational, value.ends))
            return reals.rational(value)
        case sorts.Probabilities() | sorts.Multiset():
            return listed([reals.rational(each) for each in value])
        case sorts.Label():
            return value
        case sorts.Several():
            length = int(earlier[sort.length]) if isinstance(sort.length, str) else sort.length
            entries = enumerate(value or (None,) * length)
            return listed(
                [
                    cast(Any, symbolic_unknown(f"{name}[{i}]", sort.entry, each, earlier, model))
                    for i, each in entries
                ]
            )
        case sorts.Point():
            point = model.atom(name, name)
            if sort.within and isinstance(earlier[sort.within], ConvexSet):
                earlier[sort.within].include(point)
            elif sort.within:
                model.require(Fact(earlier[sort.within].room(point)))
            return point
        case sorts.Ball():
            ball = SymbolicBall(model, model.atom(name, name), reals.rational(cast(Region, value).radius))
            if sort.holds_origin:
                model.require(Fact(ball.room(Vec())))
            return ball
        case sorts.ClosedSet():
            region = ConvexSet(model, name)
            if sort.holds_origin:
                region.include(Vec())
            return region
        case sorts.Function() | sorts.Operator():
            constants = {word: as_form(earlier[each] if each else ONE) for word, each in sort.classes.items()}
            table = (Tabled if isinstance(sort, sorts.Function) else TabledOperator)(model, name, constants)
            return Mixture(((Member(name, (), cast(Any, table)), ONE),))
    raise NoReadingError(f"`{name}`")


def constants_of(function: Tabled) -> dict[str, Fraction]:
    return {word: reals.fraction(cast(fmpq, each.constant)) for word, each in function.constants.items()}
