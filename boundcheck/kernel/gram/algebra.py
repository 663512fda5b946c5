"""Symbolic numbers and points.

A `Ratio` is a rational function of parameters. With those as coefficients, a `Vec` is a combination of atoms,
and a `Form` is a polynomial in scalar symbols and in dot products of atoms.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache, reduce
from typing import Generic, Self, TypeAlias, TypeVar

from flint import fmpq, fmpq_mpoly

from boundcheck.errors import TooLargeError

_MOST_TERMS, _MOST_DEGREE, _MOST_BITS, _MOST_PRODUCTS = 800, 150, 40_000, 300_000
_MOST_TERMS_TO_FACTOR, _MOST_DEGREE_TO_FACTOR = 60, 40
_TOO_LARGE = "a symbolic expression is over the limit on size. Simplify the claim or its proof."

Depends: TypeAlias = frozenset[Hashable]


@dataclass(frozen=True, eq=False)
class Symbol:
    """An atom, a scalar or a parameter. The name is only a label."""

    serial: int
    name: str
    depends: Depends
    """What it varies with, such as a draw."""
    square: Form | None = None
    """For a square root."""

    def __lt__(self, other: Symbol) -> bool:
        return self.serial < other.serial

    def __repr__(self) -> str:
        return self.name


class Parameters(list[Symbol]):
    """Those of one model, with the meter on which it counts work."""

    def __init__(self, spend: Callable[[int], None]) -> None:
        self.spend = spend


class Ratio:
    """In lowest terms, and never constant. Variable i of the polynomials is `parameters[i]`."""

    def __init__(self, top: fmpq_mpoly, bottom: fmpq_mpoly, parameters: Parameters) -> None:
        self.top, self.bottom, self.parameters = top, bottom, parameters

    def over(self, top: fmpq_mpoly, bottom: fmpq_mpoly | None = None) -> Coefficient:
        """Another quotient in the same parameters."""
        bottom = self.top**0 if bottom is None else bottom
        if max(len(top), len(bottom)) > _MOST_TERMS or top.total_degree() > _MOST_DEGREE:
            raise TooLargeError(_TOO_LARGE)
        self.parameters.spend((len(top) + len(bottom)) // (8 if bottom.is_one() else 3))
        if not bottom.is_one():
            if bottom.is_zero():
                raise ZeroDivisionError
            if bottom.total_degree() > _MOST_DEGREE:
                raise TooLargeError(_TOO_LARGE)
            common = top.gcd(bottom)
            common *= bottom.leading_coefficient() / common.leading_coefficient()
            top, bottom = top / common, bottom / common
        if top.is_constant() and bottom.is_one():
            return fmpq(top.leading_coefficient())
        return Ratio(top, bottom, self.parameters)

    def __add__(self, other: Coefficient | int) -> Coefficient:
        if not isinstance(other, Ratio):
            return self.over(self.top + self.bottom * other, self.bottom)
        if self.bottom == other.bottom:
            return self.over(self.top + other.top, self.bottom)
        return self.over(self.top * other.bottom + other.top * self.bottom, self.bottom * other.bottom)

    def __mul__(self, other: Coefficient | int) -> Coefficient:
        if isinstance(other, Ratio):
            return self.over(self.top * other.top, self.bottom * other.bottom)
        return Ratio(self.top * other, self.bottom, self.parameters) if other else fmpq(0)

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> Coefficient:
        return self * -1

    def __sub__(self, other: Coefficient | int) -> Coefficient:
        return self + -other

    def __rsub__(self, other: fmpq | int) -> Coefficient:
        return -self + other

    def __truediv__(self, other: Coefficient | int) -> Coefficient:
        return self * (fmpq(1) / other)

    def __rtruediv__(self, other: fmpq | int) -> Coefficient:
        return self.over(self.bottom * other, self.top)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Ratio) and self.top == other.top and self.bottom == other.bottom

    def __hash__(self) -> int:
        return self._hash

    @cached_property
    def _hash(self) -> int:
        return hash((self.top.str(), self.bottom.str()))

    @cached_property
    def symbols(self) -> tuple[Symbol, ...]:
        degrees = zip(self.parameters, self.top.degrees(), self.bottom.degrees(), strict=False)
        return tuple(parameter for parameter, above, below in degrees if above > 0 or below > 0)

    def factors(self) -> tuple[fmpq, list[tuple[Ratio, int]]]:
        """A constant, and polynomials with their exponents, which are negative below the line."""
        self.parameters.spend(2 * (len(self.top) + len(self.bottom) - 2))
        (above, over), (below, under) = _factored(_ByValue(self.top)), _factored(_ByValue(self.bottom))
        powers = [*over, *((factor, -power) for factor, power in under)]
        return above / below, [(Ratio(p, p**0, self.parameters), int(power)) for p, power in powers]

    def monomials(self) -> Iterator[tuple[fmpq, dict[Symbol, int]]]:
        """Of the numerator."""
        for powers, coefficient in self.top.terms():
            yield coefficient, {p: int(k) for p, k in zip(self.parameters, powers, strict=False) if k}


@dataclass(frozen=True)
class _ByValue:
    polynomial: fmpq_mpoly

    def __hash__(self) -> int:
        return hash(self.polynomial.str())


@lru_cache(maxsize=4096)
def _factored(key: _ByValue) -> tuple[fmpq, Sequence[tuple[fmpq_mpoly, int]]]:
    """Factoring a long polynomial can take minutes, so that only loses its monomial factors."""
    polynomial = key.polynomial
    if len(polynomial) <= _MOST_TERMS_TO_FACTOR and polynomial.total_degree() <= _MOST_DEGREE_TO_FACTOR:
        return polynomial.factor()
    constant, factors = (monomial := polynomial.term_content()).factor()
    rest = polynomial / monomial
    lead = rest.leading_coefficient()
    return constant * lead, [*factors, *([] if rest.is_constant() else [(rest / lead, 1)])]


Coefficient: TypeAlias = fmpq | Ratio
Factor: TypeAlias = tuple[Symbol, ...]
"""One scalar, or the two atoms of a dot product."""
Monomial: TypeAlias = tuple[Factor, ...]
_Key = TypeVar("_Key", bound=Hashable)


class _Combination(Generic[_Key]):
    def __init__(self, terms: Iterable[tuple[_Key, Coefficient]] = ()) -> None:
        total: dict[_Key, Coefficient] = {}
        for key, coefficient in terms:
            total[key] = total[key] + coefficient if key in total else coefficient
        self.terms: Mapping[_Key, Coefficient] = {key: each for key, each in total.items() if each}

    def plus(self, *others: Self) -> Self:
        return type(self)(term for each in (self, *others) for term in each.terms.items())

    def minus(self, other: Self) -> Self:
        return self.plus(other.times(fmpq(-1)))

    def times(self, factor: Coefficient) -> Self:
        return type(self)((key, each * factor) for key, each in self.terms.items())

    def __bool__(self) -> bool:
        return bool(self.terms)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Combination) and type(other) is type(self) and self.terms == other.terms

    def __hash__(self) -> int:
        return hash(frozenset(self.terms))

    @property
    def size(self) -> int:
        return sum(len(each.top) if isinstance(each, Ratio) else 1 for each in self.terms.values())

    @cached_property
    def parameters(self) -> frozenset[Symbol]:
        return frozenset(p for each in self.terms.values() if isinstance(each, Ratio) for p in each.symbols)

    @property
    def symbols(self) -> frozenset[Symbol]:
        """Besides its parameters."""
        raise NotImplementedError

    @cached_property
    def depends(self) -> Depends:
        return frozenset().union(*(symbol.depends for symbol in self.symbols | self.parameters))


class Vec(_Combination[Symbol]):
    @property
    def symbols(self) -> frozenset[Symbol]:
        return frozenset(self.terms)

    def dot(self, other: Vec) -> Form:
        _limit_products(self, other)
        pairs = ((a, b, p * q) for a, p in self.terms.items() for b, q in other.terms.items())
        return Form((((a, b) if a.serial < b.serial else (b, a),), product) for a, b, product in pairs)


class Form(_Combination[Monomial]):
    @staticmethod
    def of(value: Form | Symbol | Coefficient | int) -> Form:
        if isinstance(value, Form):
            return value
        if isinstance(value, Symbol):
            return Form([(((value,),), fmpq(1))])
        return Form([((), value if isinstance(value, Ratio) else fmpq(value))])

    @cached_property
    def symbols(self) -> frozenset[Symbol]:
        return frozenset(symbol for monomial in self.terms for factor in monomial for symbol in factor)

    @property
    def coefficient(self) -> Coefficient | None:
        """Its value, if it has only parameters."""
        return None if any(self.terms) else self.terms.get((), fmpq(0))

    @property
    def constant(self) -> fmpq | None:
        return value if isinstance(value := self.coefficient, fmpq) else None

    def __add__(self, other: Form | Coefficient | int) -> Form:
        return self.plus(Form.of(other))

    def __sub__(self, other: Form | Coefficient | int) -> Form:
        return self.minus(Form.of(other))

    def __rsub__(self, other: fmpq | int) -> Form:
        return Form.of(other).minus(self)

    def __neg__(self) -> Form:
        return self.times(fmpq(-1))

    def __truediv__(self, other: Coefficient | int) -> Form:
        return self.times(fmpq(1) / other)

    def __mul__(self, other: Form | Coefficient | int) -> Form:
        other = Form.of(other)
        _limit_products(self, other)
        pairs = ((a, b, p * q) for a, p in self.terms.items() for b, q in other.terms.items())
        return Form(term for a, b, product in pairs for term in _product(a, b, product))

    __radd__, __rmul__ = __add__, __mul__

    def __pow__(self, exponent: int) -> Form:
        if not 0 <= exponent <= _MOST_DEGREE:
            raise TooLargeError(_TOO_LARGE)
        return reduce(Form.__mul__, [self] * exponent, Form.of(1))


def _product(left: Monomial, right: Monomial, scale: Coefficient) -> Iterable[tuple[Monomial, Coefficient]]:
    """The square of a root is what is under it."""
    if not (left and right):
        return [(left or right, scale)]
    factors = sorted((*left, *right))
    for index, factor in enumerate(factors[1:]):
        if factor == factors[index] and factor[0].square is not None:
            return (
                Form([((*factors[:index], *factors[index + 2 :]), scale)]) * factor[0].square
            ).terms.items()
    if len(factors) > _MOST_DEGREE:
        raise TooLargeError(_TOO_LARGE)
    return [(tuple(factors), scale)]


def _limit_products(left: Vec | Form, right: Vec | Form) -> None:
    def bits(side: Vec | Form) -> int:
        tops = (each.top.coeffs() if isinstance(each, Ratio) else [each] for each in side.terms.values())
        return max((number.height_bits() for top in tops for number in top), default=0)

    if left.size * right.size > _MOST_PRODUCTS or bits(left) + bits(right) > _MOST_BITS:
        raise TooLargeError(_TOO_LARGE)
