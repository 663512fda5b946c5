"""The functions of the language. Each is one entry of `FUNCTIONS`: its signature, meaning and typesetting.

The forms that bind a variable or average over chance (`sum`, `range`, `E`...) are in `calls`, and the
privacy forms in `mechanisms`.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from boundcheck.kernel import expressions as e
from boundcheck.kernel.expressions import Basic, Expr, Op
from boundcheck.language.builder import Builder
from boundcheck.language.nodes import Type

NUMBER, POINT, LOSS, SET = Type.NUMBER, Type.POINT, Type.LOSS, Type.SET


@dataclass(frozen=True)
class Signature:
    parameters: Mapping[str, Type | None]
    """None takes a number or a point."""
    returns: Type | None
    """None is the type of the first argument."""
    meaning: Callable[..., Expr]
    """From a builder and the arguments that were given, by name."""
    latex: str = ""
    """A template with <0>, <1>... for the arguments."""
    optional: frozenset[str] = frozenset()

    @property
    def needs_points(self) -> bool:
        return any(type_ in (POINT, LOSS, SET) for type_ in self.parameters.values())


def _coordinatewise(op: Op, latex: str = "") -> Signature:
    return Signature({"x": None}, None, lambda build, x: build.on_coordinates(op, x), latex)


def _operation(op: Op, parameters: Mapping[str, Type], returns: Type, latex: str = "") -> Signature:
    type_ = Basic.POINT if returns is POINT else Basic.NUMBER
    return Signature(
        parameters, returns, lambda build, **given: build.apply(op, type_, *given.values()), latex
    )


def _ceil(build: Builder, x: Expr) -> Expr:
    return build.negated(build.on_coordinates(Op.FLOOR, build.negated(x)))


def _log2(build: Builder, x: Expr) -> Expr:
    return build.arithmetic(
        "/", build.on_coordinates(Op.LOG, x), build.on_coordinates(Op.LOG, build.number(2))
    )


def _prox(build: Builder, f: Expr, x: Expr, lam: Expr, within: Expr | None = None) -> Expr:
    return build.make(
        e.Prox, Basic.POINT, f, x, lam, within, build.number(0) if f in build.posed else build.concavity
    )


def _env_grad(build: Builder, f: Expr, x: Expr, lam: Expr, within: Expr | None = None) -> Expr:
    return build.arithmetic("/", build.arithmetic("-", x, _prox(build, f, x, lam, within)), lam)


def envelope(build: Builder, f: Expr, x: Expr, lam: Expr, within: Expr | None = None) -> Expr:
    nearest = _prox(build, f, x, lam, within)
    move = build.arithmetic("-", x, nearest)
    squared, twice = (
        build.apply(Op.DOT, Basic.NUMBER, move, move),
        build.arithmetic("*", build.number(2), lam),
    )
    return build.arithmetic(
        "+", build.apply(Op.VALUE, Basic.NUMBER, f, nearest), build.arithmetic("/", squared, twice)
    )


def _of_the_prox(returns: Type, meaning: Callable[..., Expr], latex: str) -> Signature:
    parameters = {"f": LOSS, "x": POINT, "lam": NUMBER, "within": SET}
    return Signature(parameters, returns, meaning, latex, frozenset({"within"}))


FUNCTIONS: dict[str, Signature] = {
    "sqrt": _coordinatewise(Op.SQRT, r"\sqrt{<0>}"),
    "exp": _coordinatewise(Op.EXP),
    "log": _coordinatewise(Op.LOG),
    "log2": Signature({"x": None}, None, _log2, r"\log_{2}\left(<0>\right)"),
    "comb": _operation(Op.COMB, {"n": NUMBER, "k": NUMBER}, NUMBER, r"\binom{<0>}{<1>}"),
    "factorial": _operation(Op.FACTORIAL, {"n": NUMBER}, NUMBER, r"\left(<0>\right)!"),
    "abs": _coordinatewise(Op.ABS, r"\left|<0>\right|"),
    "sign": _coordinatewise(Op.SIGN),
    "floor": _coordinatewise(Op.FLOOR, r"\left\lfloor <0>\right\rfloor"),
    "ceil": Signature({"x": None}, None, _ceil, r"\left\lceil <0>\right\rceil"),
    "Phi": _coordinatewise(Op.PHI, r"\Phi\left(<0>\right)"),
    "norm": _operation(Op.NORM, {"x": POINT}, NUMBER, r"\left\|<0>\right\|"),
    "dot": _operation(Op.DOT, {"x": POINT, "y": POINT}, NUMBER, r"\left\langle <0>, <1>\right\rangle"),
    "project": Signature({"x": POINT}, POINT, lambda build, x: build.project(x), r"\Pi_W\left(<0>\right)"),
    "clip": _operation(Op.CLIP, {"x": POINT, "c": NUMBER}, POINT),
    "radius": _operation(Op.RADIUS, {"W": SET}, NUMBER),
    "max_norm": _operation(Op.MAX_NORM, {"W": SET}, NUMBER),
    "grad": _operation(Op.GRADIENT, {"f": LOSS, "x": POINT}, POINT, r"\nabla <0>\left(<1>\right)"),
    "argmin": Signature(
        {"f": LOSS, "within": SET},
        POINT,
        lambda build, f, within=None: build.make(
            e.Argmin, Basic.POINT, f, build.dimension, within or build.domain
        ),
        optional=frozenset({"within"}),
    ),
    "prox": _of_the_prox(POINT, _prox, r"\mathrm{prox}_{<2>,\, <0>}\left(<1>\right)"),
    "env": _of_the_prox(NUMBER, envelope, r"\mathrm{env}_{<2>,\, <0>}\left(<1>\right)"),
    "env_grad": _of_the_prox(POINT, _env_grad, r"\nabla\mathrm{env}_{<2>,\, <0>}\left(<1>\right)"),
}

RESERVED = (
    "sqrt", "exp", "log", "abs", "sign", "floor", "ceil", "Phi", "norm", "dot", "project", "clip", "radius",
    "max_norm", "grad", "argmin", "prox", "env", "env_grad",
)  # fmt: skip
"""The other functions give way to a user's own name."""
LATER_SPELLINGS = {"ln": "log"}
"""These give way to a user's own name."""
