"""The functions of the language. Each is one entry of `FUNCTIONS`: its signature, value and typesetting.

The forms that bind a variable or average over chance (`sum`, `range`, `E`...) are in `calls`.
"""

import dataclasses
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Protocol

from boundcheck import privacy
from boundcheck.language.nodes import PRIVACY, PROX, Type
from boundcheck.learning.domain import Ball, clip
from boundcheck.solvers import arrays as ops
from boundcheck.solvers.arrays import Array

NUMBER, POINT, LOSS, BALL = Type.NUMBER, Type.POINT, Type.LOSS, Type.BALL


class Context(Protocol):
    """What a function may ask of the interpreter. Its array arguments arrive aligned."""

    def align(self, *values: Array) -> Any: ...
    def undefined_unless(self, condition: Array, value: Array, reason: str) -> Array: ...
    def project(self, point: Array) -> Array: ...
    def loss_value(self, risk: Any, point: Array) -> Array: ...
    def loss_gradient(self, risk: Any, point: Array) -> Array: ...
    def prox(self, risk: Any, point: Array, step: Array, ball: Ball | None) -> Array: ...
    def argmin(self, risk: Any) -> Array: ...
    def measure(self, name: str, mechanism: "Release", argument: Array) -> Array: ...


@dataclass(frozen=True)
class Function:
    parameters: Mapping[str, Type | None]
    """None takes a number or a point."""
    returns: Type | None
    """None is the type of the first argument."""
    compute: Callable[..., Any]
    latex: str = ""
    """A template with <0>, <1>... for the arguments."""
    optional: frozenset[str] = frozenset()
    feature: str | None = None
    check_words: Callable[..., None] | None = None

    @property
    def needs_points(self) -> bool:
        return any(type_ in (POINT, LOSS, BALL) for type_ in self.parameters.values())


@dataclass(frozen=True)
class Release:
    """A mechanism whose numeric fields are arrays."""

    kind: type
    fields: Mapping[str, Any]


def _coordinatewise(compute: Callable[[Array], Array], latex: str = "") -> Function:
    return Function({"x": None}, None, lambda _, x: compute(x), latex)


def _clip(context: Context, x: Array, c: Array) -> Array:
    clipped = ops.where(ops.less(c, ops.backend_of(c).infinity()), clip(x, c), x)
    return context.undefined_unless(ops.less_equal(-c, 0), clipped, "clipping to a negative norm")


def _env_grad(context: Context, f: Any, x: Array, lam: Array, within: Ball | None = None) -> Array:
    nearest, x, lam = context.align(context.prox(f, x, lam, within), x, lam)
    return ops.divide(x - nearest, lam)


def _env(context: Context, f: Any, x: Array, lam: Array, within: Ball | None = None) -> Array:
    nearest = context.prox(f, x, lam, within)
    value, nearest, x, lam = context.align(context.loss_value(f, nearest), nearest, x, lam)
    result: Array = value + ops.divide(ops.squared_norm(x - nearest), 2 * lam)
    return result


def _envelope(returns: Type, compute: Callable[..., Array], latex: str) -> Function:
    parameters = {"f": LOSS, "x": POINT, "lam": NUMBER, "within": BALL}
    return Function(parameters, returns, compute, latex, frozenset({"within"}), PROX)


def _mechanism(kind: Any) -> Function:
    types = {"str": Type.TEXT, "Mechanism": Type.MECHANISM}
    parameters = {
        entry.name: types.get(str(getattr(entry.type, "__name__", entry.type)), NUMBER)
        for entry in dataclasses.fields(kind)
    }
    return Function(
        parameters,
        Type.MECHANISM,
        lambda _, *values: Release(kind, dict(zip(parameters, values, strict=True))),
        check_words=kind.check_words,
    )


def _measure(name: str, argument: str) -> Function:
    return Function(
        {"m": Type.MECHANISM, argument: NUMBER},
        NUMBER,
        lambda context, mechanism, value: context.measure(name, mechanism, value),
        feature=PRIVACY,
    )


FUNCTIONS: dict[str, Function] = {
    "sqrt": _coordinatewise(ops.sqrt, r"\sqrt{<0>}"),
    "exp": _coordinatewise(ops.exp),
    "log": _coordinatewise(ops.log),
    "abs": _coordinatewise(ops.absolute, r"\left|<0>\right|"),
    "sign": _coordinatewise(ops.sign),
    "floor": _coordinatewise(ops.floor, r"\left\lfloor <0>\right\rfloor"),
    "ceil": _coordinatewise(lambda x: -ops.floor(-x), r"\left\lceil <0>\right\rceil"),
    "Phi": _coordinatewise(ops.normal_cdf, r"\Phi\left(<0>\right)"),
    "norm": Function({"x": POINT}, NUMBER, lambda _, x: ops.norm(x), r"\left\|<0>\right\|"),
    "dot": Function(
        {"x": POINT, "y": POINT}, NUMBER, lambda _, x, y: ops.dot(x, y), r"\left\langle <0>, <1>\right\rangle"
    ),
    "project": Function({"x": POINT}, POINT, lambda context, x: context.project(x), r"\Pi_W\left(<0>\right)"),
    "clip": Function({"x": POINT, "c": NUMBER}, POINT, _clip),
    "radius": Function({"W": BALL}, NUMBER, lambda _, ball: ball.radius),
    "max_norm": Function({"W": BALL}, NUMBER, lambda _, ball: ball.max_norm()),
    "grad": Function(
        {"f": LOSS, "x": POINT},
        POINT,
        lambda context, f, x: context.loss_gradient(f, x),
        r"\nabla <0>\left(<1>\right)",
    ),
    "argmin": Function({"f": LOSS}, POINT, lambda context, f: context.argmin(f), feature=PROX),
    "prox": _envelope(
        POINT,
        lambda context, f, x, lam, within=None: context.prox(f, x, lam, within),
        r"\mathrm{prox}_{<2>,\, <0>}\left(<1>\right)",
    ),
    "env": _envelope(NUMBER, _env, r"\mathrm{env}_{<2>,\, <0>}\left(<1>\right)"),
    "env_grad": _envelope(POINT, _env_grad, r"\nabla\mathrm{env}_{<2>,\, <0>}\left(<1>\right)"),
    "dp_epsilon": _measure("dp_epsilon", "delta"),
    "dp_delta": _measure("dp_delta", "eps"),
    "renyi": _measure("renyi", "order"),
    **{name: _mechanism(kind) for name, kind in privacy.MECHANISMS.items()},
}

LATER_SPELLINGS = {"ln": "log"}
"""These give way to a user's own name."""
