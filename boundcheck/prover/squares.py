"""The semidefinite program of a goal: its facts and any squares, times polynomials in the parameters."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from itertools import combinations, combinations_with_replacement
from typing import cast

from flint import fmpq

from boundcheck.kernel.gram.algebra import Coefficient, Form, Monomial, Ratio, Symbol, Vec
from boundcheck.kernel.gram.model import Fact
from boundcheck.kernel.proof import arguments
from boundcheck.kernel.proof.arguments import Fixed
from boundcheck.kernel.proof.boxes import BoxFormula
from boundcheck.kernel.proof.context import Context
from boundcheck.kernel.proof.scalars import ONE, product
from boundcheck.kernel.proof.signs import sign_of
from boundcheck.prover.budget import Budget
from boundcheck.prover.columns import FactProduct
from boundcheck.prover.regions import about_parameters, region_of
from boundcheck.prover.semidefinite import Family, RowsOf, Squared, cancelling, needed
from boundcheck.prover.units import Units

_MOST_ATOMS, _MOST_SCALARS = 24, 12
_MOST_ATOMS_WITH_PARAMETERS, _MOST_PARAMETERS, _MOST_DEGREE = 7, 3, 6
_GRID, _SPARE = 10**12, fmpq(1, 10**8)
_SAMPLES = (0, 1, 2, 15, 16, 29)
Used = list[tuple[FactProduct, Coefficient]]


class Squares:
    def __init__(
        self, context: Context, facts: Mapping[str, Fact], denial: str, fixed: Fixed, budget: Budget
    ) -> None:
        self._context, self._facts, self._denial, self._budget = context, facts, denial, budget
        self._mean: Callable[[Monomial], Form] = cache(
            lambda monomial: arguments.averaged(context, Form([(monomial, fmpq(1))]), fixed)
        )
        self._fixed = fixed

    def identity(self, candidates: Sequence[FactProduct]) -> Used | None:
        """Summands that add up to 0, of which the first is positive."""
        values = {each: each.value(self._facts) for each in candidates if each.square is None}
        bases = self._bases(values.values())
        if len(bases[0]) > _MOST_ATOMS or len(bases[1]) > _MOST_SCALARS:
            return None
        parameters = frozenset().union(*(value.parameters for value in values.values()))
        if parameters and not any(_variables(self._context, each) for each in parameters):
            return self._with_irrationals(values, bases)
        if not any(value.parameters for each, value in values.items() if each.facts == (self._denial,)):
            plain = {each: value for each, value in values.items() if not value.parameters}
            found = self._solved(self._families(plain, bases, self._rows(_constant)))
            if found or len(plain) == len(values):
                return found
        return self._with_parameters(values, bases) if len(bases[0]) <= _MOST_ATOMS_WITH_PARAMETERS else None

    def _bases(self, values: Iterable[Form]) -> tuple[tuple[Squared, ...], tuple[Squared, ...]]:
        """The atoms, and the scalars that are multiplied by others."""
        monomials = {monomial for value in values for monomial in value.terms}
        atoms = {atom for each in monomials for factor in each if len(factor) == 2 for atom in factor}
        scalars = {
            factor[0]
            for each in monomials
            for factor in each
            if len(factor) == 1 and (len(each) > 1 or factor[0].square is not None)
        }
        lengths = (ONE, *map(Form.of, sorted(scalars))) if scalars else ()
        return tuple(Vec([(atom, fmpq(1))]) for atom in sorted(atoms)), lengths

    def _rows(self, spelled: Callable[[Coefficient], Iterable[tuple[Hashable, fmpq]]]) -> RowsOf:
        def rows(form: Form) -> dict[Hashable, fmpq]:
            mean = Form(
                (key, size * own)
                for each, size in form.terms.items()
                for key, own in self._mean(each).terms.items()
            )
            found = (((key, part), own) for key, size in mean.terms.items() for part, own in spelled(size))
            return {row: size for row, size in found if size}

        return rows

    def _family(self, candidate: FactProduct, size: Coefficient, weight: Form, rows: RowsOf) -> Family:
        relations = {self._relation(name) for name in candidate.facts}
        needs_denial = self._denial in self._facts and self._relation(self._denial) == ">"
        is_positive = relations <= {">"} and (not needs_denial or self._denial in candidate.facts)
        return Family((candidate, size), weight, rows, (), "==" in relations, is_positive)

    def _relation(self, name: str) -> str:
        return (self._facts.get(name) or self._context.facts[name]).relation

    def _families(
        self, values: Mapping[FactProduct, Form], bases: Iterable[tuple[Squared, ...]], rows: RowsOf
    ) -> list[Family]:
        found = [self._family(each, fmpq(1), value, rows) for each, value in values.items()]
        return found + [Family((FactProduct(), fmpq(1)), ONE, rows, basis) for basis in bases if basis]

    def _solved(self, families: Sequence[Family]) -> Used | None:
        used: Used = []
        for family, size, root in cancelling(families, self._budget) or ():
            candidate, scale = cast(tuple[FactProduct, Coefficient], family.label)
            used.append((replace(candidate, square=root), scale * size))
        return used or None

    def _with_irrationals(
        self, values: Mapping[FactProduct, Form], bases: Sequence[tuple[Squared, ...]]
    ) -> Used | None:
        """Solves with nearby rationals and a little to spare, and pays for the error in squares."""
        region = region_of(self._context)

        def nearby(size: Coefficient) -> fmpq:
            return size if isinstance(size, fmpq) else fmpq(round(region.values(size)[0] * _GRID), _GRID)

        rough = {
            each: Form((key, nearby(size)) for key, size in value.terms.items())
            for each, value in values.items()
        }
        moved = sorted(frozenset().union(*((values[each] - rough[each]).symbols for each in values)))
        atoms = [atom for each in moved if (atom := Vec([(each, fmpq(1))])) in bases[0]]
        if (denial := FactProduct((self._denial,))) not in rough or len(atoms) < len(moved):
            return None
        rough[denial] += Form().plus(*(atom.dot(atom) for atom in atoms)) * _SPARE
        if (used := self._solved(self._families(rough, bases, self._rows(_constant)))) is None:
            return None
        self._budget.spend(10 * len(used) + 30 * len(atoms) ** 2)
        rest = -Form().plus(*(each.value(self._facts) * size for each, size in used))
        self._budget.spend(sum(len(each.top) * 5 for each in rest.terms.values() if isinstance(each, Ratio)))
        share = cast(fmpq, dict(used).get(denial, fmpq(0))) * _SPARE / (4 * len(atoms))
        for first, second in (*combinations(atoms, 2), *((atom, atom) for atom in atoms)):
            size = rest.terms.get(min(first.dot(second).terms), fmpq(0))
            pair = [(first.plus(second), share + size / 2), (first.minus(second), share)]
            for root, own in [(first, size)] if first is second else pair * bool(size):
                used.append((FactProduct(square=root), own))
                rest -= root.dot(root) * own
        return None if rest else used

    def _with_parameters(
        self, values: Mapping[FactProduct, Form], bases: Sequence[tuple[Squared, ...]]
    ) -> Used | None:
        context = self._context
        values = {each: value for each, value in values.items() if self._clearing(value)}
        cleared = [value * cast(Coefficient, self._clearing(value)) for value in values.values()]
        parameters = frozenset().union(*(value.parameters for value in cleared))
        limits = {
            name: (scale, fact.form * scale)
            for name, (number, fact) in about_parameters(context).items()
            if fact.form.parameters <= parameters and (scale := self._clearing(fact.form))
            if name != self._denial and " end of " not in name
        }
        self._budget.spend(4 * len(cleared))
        units = Units(context, [*cleared, *(form for _, form in limits.values())])
        free = sorted(parameters - units.fixed.keys())
        if len(free) > _MOST_PARAMETERS or (kept := self._needed(values, bases)) is None:
            return None
        rows = self._rows(units.spelled)
        columns = [
            (each, scale := cast(Coefficient, self._clearing(value)) * units.inverse(form), value * scale)
            for (each, value), form in zip(values.items(), cleared, strict=True)
            if each in kept or not each.facts
        ]
        factors = _sharpest(context, units, limits)
        variables = [units.level(Form.of(context.variable(each))) for each in free]
        bases = [tuple(map(units.level, basis)) for basis in bases if basis]
        least = max(units.degree(value) for _, _, value in columns)
        for degree in range(least, min(least + 2 * bool(free), _MOST_DEGREE) + 1):
            families = []
            for names, size, weight in _products(units, factors, degree):
                room = degree - units.degree(weight)
                families += [
                    self._family(FactProduct((*each.facts, *names)), scale * size, value * weight, rows)
                    for each, scale, value in columns
                    if units.degree(value) <= room
                ]
                if len(set(names)) == len(names) <= 2:
                    powers = [
                        cast(Coefficient, each.coefficient) for each in _monomials(variables, room // 2)
                    ]
                    lifted = (tuple(root.times(each) for each in powers for root in basis) for basis in bases)
                    families += [Family((FactProduct(names), size), weight, rows, each) for each in lifted]
            if found := self._solved(families):
                return found
        return None

    def _clearing(self, form: Form) -> Coefficient | None:
        """A positive number that makes its coefficients polynomials."""
        scale: Coefficient = fmpq(1)
        for size in form.terms.values():
            if isinstance(scaled := size * scale, Ratio) and not scaled.bottom.is_one():
                scale *= scaled.over(scaled.bottom)
        sign = sign_of(self._context, scale)
        return scale * sign.side if sign and sign.strict else None

    def _needed(
        self, values: Mapping[FactProduct, Form], bases: Sequence[tuple[Squared, ...]]
    ) -> set[FactProduct] | None:
        """At samples of the parameters, where a goal that does not follow shows it cheaply."""
        region, kept = region_of(self._context), set[FactProduct]()
        for sample in (each for each in _SAMPLES if each < len(region.points)):

            def spelled(number: Coefficient, sample: int = sample) -> list[tuple[Hashable, fmpq]]:
                return [((), fmpq(*float(region.values(number)[sample]).as_integer_ratio()))]

            if (labels := needed(self._families(values, bases, self._rows(spelled)), self._budget)) is None:
                return None
            kept |= {cast(tuple[FactProduct], label)[0] for label in labels}
        return kept or None


def _variables(context: Context, parameter: Symbol) -> frozenset[Symbol]:
    return BoxFormula(context, context.variable(parameter), {}).variables


def _constant(number: Coefficient) -> list[tuple[Hashable, fmpq]]:
    if isinstance(number, fmpq):
        return [((), number)]
    return [((powers, number.bottom.str()), size) for powers, size in number.top.terms()]


_Factors = Mapping[str, tuple[Coefficient, Form]]
"""Facts about the parameters, each with a positive scale, and scaled by it."""


def _sharpest(context: Context, units: Units, limits: _Factors) -> _Factors:
    """Of those that differ by a constant, the one that implies the others."""
    found: dict[Form, tuple[fmpq, str, Coefficient, Form]] = {}
    for name, (scale, form) in limits.items():
        level = units.level(form)
        if units.degree(level):
            gap = sum(
                (size for powers, size in units.spelled(cast(Ratio, level.coefficient)) if not any(powers)),
                fmpq(0),
            )
            if level - gap not in found or gap < found[level - gap][0]:
                found[level - gap] = gap, name, scale * units.inverse(form), level
    return {name: (scale, level) for _, name, scale, level in found.values()}


def _products(
    units: Units, factors: _Factors, degree: int
) -> Iterator[tuple[tuple[str, ...], Coefficient, Form]]:
    found: list[tuple[tuple[str, ...], Coefficient, Form]] = [((), fmpq(1), ONE)]
    for name, (scale, form) in factors.items():
        for names, size, weight in found:
            if units.degree(weight) + units.degree(form) <= degree:
                found.append(((*names, name), size * scale, weight * form))
    return iter(found)


def _monomials(variables: Sequence[Form], degree: int) -> list[Form]:
    return [product(list(each)) for each in combinations_with_replacement([ONE, *variables], degree)]
