"""What losses and classes ask of numbers and points, so that each is written once.

The kernel runs them on `EXACT`. The solvers run the same code on batches of floats.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import reduce
from operator import add, mul, sub
from typing import TYPE_CHECKING, Generic, Protocol, Self, TypeAlias, TypeVar, cast

from flint import acb, fmpq, fmpq_mat

from boundcheck.kernel import planes, reals
from boundcheck.kernel.reals import ZERO, Real
from boundcheck.kernel.rounding import rational_above

Vector: TypeAlias = tuple[Real, ...]
_MOST_ROWS = 20


if TYPE_CHECKING:

    class _Operators:
        def __add__(self, other: Self | int, /) -> Self: ...
        def __sub__(self, other: Self | int, /) -> Self: ...
        def __mul__(self, other: Self | int, /) -> Self: ...
        def __truediv__(self, other: int, /) -> Self: ...
        def __neg__(self) -> Self: ...

    class Ring(_Operators, Protocol):  # type: ignore[misc]
        """The operators are assumed: `Real` is closed under them only as a union, which mypy cannot see."""


N = TypeVar("N", bound="Ring")
P = TypeVar("P")


@dataclass(frozen=True, eq=False, repr=False)
class Arithmetic(Generic[N, P]):
    """N is a number and P a point. A truth is a number too, 1 or 0, and `*` is its "and"."""

    number: Callable[[Fraction | int], N]
    fraction: Callable[[N], Fraction]
    """Raises ArithmeticError unless the number is one rational."""
    infinity: N
    divide: Callable[[N, N], N]
    square: Callable[[N], N]
    sqrt: Callable[[N], N]
    power: Callable[[N, N], N]
    exp: Callable[[N], N]
    softplus: Callable[[N], N]
    sigmoid: Callable[[N], N]
    sign: Callable[[N], N]
    maximum: Callable[[N, N | int], N]
    minimum: Callable[[N, N | int], N]
    less: Callable[[N, N | int], N]
    equal: Callable[[N, N | int], N]
    where: Callable[[N, N | int, N | int], N]
    up: Callable[[N], N]
    """A rational that is not below the number. A float is one already."""
    is_zero: Callable[[N], bool]
    """Certainly, and in every case of a batch."""
    is_finite: Callable[[N], bool]
    join: Callable[[Sequence[N]], P]
    coordinates: Callable[[P], Sequence[N]]
    plus: Callable[[P, P], P]
    minus: Callable[[P, P], P]
    times: Callable[[N, P], P]
    choose: Callable[[N, P, P], P]
    """`where`, for points."""
    dot: Callable[[P, P], N]
    squared_norm: Callable[[P], N]
    norm: Callable[[P], N]
    top_eigenvalue: Callable[[Sequence[tuple[N, P]]], N]
    """Of the sum of weight * a a', for finite rationals."""
    evaluate_planes: Callable[[planes.Planes[N, P], P], tuple[N, P]]
    """The value and the gradient."""
    nearest_in_hull: Callable[[Sequence[P], P], P]

    def point(self, coordinates: Iterable[Fraction | int]) -> P:
        return self.join([self.number(each) for each in coordinates])

    def down(self, value: N) -> N:
        return -self.up(-value)

    def clamp(self, value: N, low: N | int, high: N | int) -> N:
        return self.minimum(self.maximum(value, low), high)

    def largest(self, values: Iterable[N]) -> N:
        return reduce(self.maximum, values)

    def smallest(self, values: Iterable[N]) -> N:
        return reduce(self.minimum, values)

    def total(self, values: Iterable[N]) -> N:
        return reduce(add, values)

    def weigh(self, factor: N, bound: N) -> N:
        """A product in which a factor of 0 cancels an infinite bound."""
        return self.where(self.equal(factor, 0), 0, factor * bound)


def exact(value: Real) -> fmpq:
    if not isinstance(value, fmpq):
        raise ArithmeticError("a number of the case is not rational")
    return value


def _square(value: Real) -> Real:
    # The square of an interval is never negative, but its product with itself may seem so.
    return value * value if isinstance(value, fmpq) else reals.power(value, 2)


def _squared_norm(point: Vector) -> Real:
    return sum(map(_square, point), ZERO)


def _top_eigenvalue(weighted: Sequence[tuple[Real, Vector]]) -> Real:
    rows = fmpq_mat([[*map(exact, a)] for _, a in weighted]).transpose()
    scaled = fmpq_mat([[exact(weight * each) for each in a] for weight, a in weighted])
    # A'WA and WAA' have the same eigenvalues but for zeros, and the second has one row for each term.
    is_wide = rows.nrows() > _MOST_ROWS
    top = largest_eigenvalue(scaled * rows if is_wide else rows * scaled)
    return reals.maximum(top, 0) if is_wide else top


def largest_eigenvalue(matrix: fmpq_mat) -> Real:
    """Of a matrix whose eigenvalues are real. It is exact if it is rational."""
    roots: list[Real] = []
    for factor, _ in matrix.charpoly().factor()[1]:
        if factor.degree() == 1:
            roots.append(fmpq(-factor[0] / factor[1]))
        else:
            roots += [reals.enclose(z.real) for z, _ in cast(list[tuple[acb, int]], factor.complex_roots())]
    return reduce(reals.maximum, roots)


EXACT = Arithmetic[Real, Vector](
    number=reals.rational,
    fraction=lambda value: reals.fraction(exact(value)),
    infinity=reals.INFINITY,
    divide=reals.divide,
    square=_square,
    sqrt=reals.sqrt,
    power=reals.power,
    exp=reals.exp,
    softplus=reals.softplus,
    sigmoid=reals.sigmoid,
    sign=reals.sign,
    maximum=reals.maximum,
    minimum=reals.minimum,
    less=reals.less,
    equal=reals.equal,
    where=reals.where,
    up=rational_above,
    is_zero=reals.is_false,
    is_finite=lambda value: reals.is_true(reals.less(reals.absolute(value), reals.INFINITY)),
    join=tuple,
    coordinates=tuple,
    plus=lambda first, second: tuple(map(add, first, second)),
    minus=lambda first, second: tuple(map(sub, first, second)),
    times=lambda factor, point: tuple([factor * each for each in point]),
    choose=lambda truth, yes, no: tuple([reals.where(truth, *pair) for pair in zip(yes, no, strict=True)]),
    dot=lambda first, second: _squared_norm(first) if first is second else sum(map(mul, first, second), ZERO),
    squared_norm=_squared_norm,
    norm=lambda point: reals.absolute(point[0]) if len(point) == 1 else reals.sqrt(_squared_norm(point)),
    top_eigenvalue=_top_eigenvalue,
    evaluate_planes=planes.evaluate,
    nearest_in_hull=planes.nearest_in_hull,
)
