"""The classes of functions: how a member shows that it belongs, and what any two of its points obey."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Generic, Literal, Protocol, TypeVar

from boundcheck.kernel import regularity
from boundcheck.kernel.arithmetic import Arithmetic, N, P
from boundcheck.kernel.bounds import TermwiseBounds
from boundcheck.kernel.losses import Loss

_Shown = TypeVar("_Shown", covariant=True)


class Bounds(Protocol[_Shown]):
    @property
    def least_curvature(self) -> _Shown: ...
    @property
    def greatest_curvature(self) -> _Shown: ...
    @property
    def steepest_slope(self) -> _Shown: ...
    @property
    def infimum(self) -> _Shown: ...
    @property
    def values(self) -> tuple[_Shown, _Shown]: ...


class Tightest(Protocol):
    def __call__(self, shown: Bounds[N], ops: Arithmetic[N, P], /) -> N: ...


class OfTerms(Protocol):
    def __call__(self, loss: Loss[N, P], parameter: N, /) -> N: ...


@dataclass(frozen=True)
class Triple(Generic[N, P]):
    """A point, with a subgradient and the value there."""

    x: P
    gradient: P
    value: N


class Slack(Protocol):
    def __call__(self, at: Triple[N, P], constant: N, dot: Callable[[P, P], N], /) -> N: ...


@dataclass(frozen=True)
class FunctionClass:
    meaning: str
    constant: str | None = None
    """Its usual name."""
    tightest: Tightest | None = None
    """The best value of the constant that can be shown."""
    is_lower_bound: bool = False
    not_negative: Tightest | None = None
    """A number that is at least 0 for a member."""
    on_domain: bool = False
    floor: Literal[-1, 0, 1] | None = None
    """The curvature is at least this many times the constant."""
    has_ceiling: bool = False
    """The curvature is at most the constant."""
    pointwise: tuple[Slack, ...] = ()
    """Each is at least 0 at every point, or inside the domain if `on_domain`."""
    of_terms: OfTerms | None = None
    """In place of `tightest`, from the terms. For a word with no constant it is finite on a member."""
    parameter: str | None = None
    """The usual name of a second number, which is given and never tightened."""

    def best(self, loss: Loss[N, P], shown: Bounds[N], parameter: N | None = None) -> N:
        """The best value of the constant that can be shown."""
        one = loss.ops.number(1)
        if self.of_terms:
            found = self.of_terms(loss, one if parameter is None else parameter)
            return loss.ops.maximum(found, shown.least_curvature) if self.is_lower_bound else found
        return self.tightest(shown, loss.ops) if self.tightest else one

    def admits(self, shown: TermwiseBounds[N, P], ops: Arithmetic[N, P], parameter: N | None = None) -> N:
        """The truth of some constant putting the loss in the class."""
        one, best = ops.number(1), self.best(shown.loss, shown, parameter)
        least = self.not_negative(shown, ops) if self.not_negative else one
        usable = ops.less(-best, 0) if self.is_lower_bound else ops.less(best, ops.infinity)
        return usable * (one - ops.less(least, 0))


CLASSES = {
    "nonnegative": FunctionClass(
        "nonnegative", not_negative=lambda shown, _: shown.infimum, pointwise=(lambda at, _, dot: at.value,)
    ),
    "convex": FunctionClass("convex", not_negative=lambda shown, _: shown.least_curvature, floor=0),
    "strongly_convex": FunctionClass(
        "mu-strongly convex", "mu", lambda shown, _: shown.least_curvature, is_lower_bound=True, floor=1
    ),
    "weakly_convex": FunctionClass(
        "rho-weakly convex", "rho", lambda shown, ops: ops.maximum(-shown.least_curvature, 0), floor=-1
    ),
    "smooth": FunctionClass(
        "beta-smooth",
        "beta",
        lambda shown, ops: ops.maximum(shown.greatest_curvature, -shown.least_curvature),
        floor=-1,
        has_ceiling=True,
    ),
    "lipschitz": FunctionClass(
        "G-Lipschitz on the domain",
        "G",
        lambda shown, _: shown.steepest_slope,
        on_domain=True,
        pointwise=(lambda at, limit, dot: limit * limit - dot(at.gradient, at.gradient),),
    ),
    "bounded": FunctionClass(
        "between 0 and M on the domain",
        "M",
        lambda shown, _: shown.values[1],
        not_negative=lambda shown, _: shown.values[0],
        on_domain=True,
        pointwise=(lambda at, _, dot: at.value, lambda at, limit, dot: limit - at.value),
    ),
    "differentiable": FunctionClass("differentiable", of_terms=regularity.roughness),
    "quadratic": FunctionClass("a polynomial of degree at most 2", of_terms=regularity.beyond_quadratic),
    "pl": FunctionClass("mu-PL", "mu", is_lower_bound=True, of_terms=regularity.pl_constant),
    "holder_smooth": FunctionClass(
        "(alpha, H)-Holder smooth", "H", of_terms=regularity.holder_constant, parameter="alpha"
    ),
    "l0_l1_smooth": FunctionClass("(L0, L1)-smooth", "L0", of_terms=regularity.l0_constant, parameter="L1"),
}
VARIANCE = "bounded_variance"
RISK_CLASSES = CLASSES | {VARIANCE: FunctionClass("of gradient variance at most sigma^2", "sigma")}
CONVEX_WORDS = frozenset(word for word, each in CLASSES.items() if each.floor in (0, 1))


def curvature_slacks(
    constants: Mapping[str, N],
    at: Triple[N, P],
    other: Triple[N, P],
    minus: Callable[[P, P], P],
    dot: Callable[[P, P], N],
) -> Iterator[tuple[str, N]]:
    """Numbers that are at least 0 at any two points of a member, each with the words that it rests on.

    For given constants each is affine in the values and the dot products, so it can be read on symbols.
    """
    step, change = minus(other.x, at.x), minus(other.gradient, at.gradient)
    gap, length = other.value - at.value - dot(at.gradient, step), dot(step, step)
    ceilings = {word: constant for word, constant in constants.items() if CLASSES[word].has_ceiling}
    for word, constant in constants.items():
        if (sign := CLASSES[word].floor) is not None:
            # Less low / 2 * norm(x)^2, the function is convex and (high - low)-smooth.
            low = constant * sign
            surplus = gap - low * length / 2
            yield word, surplus
            for ceiling, high in ceilings.items():
                bent = dot(change, change) - low * dot(change, step) * 2 + low * low * length
                yield f"no more {word} than {ceiling}", high - low
                both = f"{word} both ways" if word == ceiling else f"{word} and {ceiling}"
                yield both, (high - low) * surplus * 2 - bent
