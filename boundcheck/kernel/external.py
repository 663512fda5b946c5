"""Calls of a user's own functions. A verdict is about the floats that they return."""

import inspect
import math
import numbers
import re
from contextlib import suppress
from typing import TypeAlias

from boundcheck.kernel import reals
from boundcheck.kernel.expressions import External
from boundcheck.kernel.reals import Interval, Real

Returns: TypeAlias = dict[tuple[str, tuple[str, ...], tuple[float, ...]], float | str]
_INT = re.compile(r"""['"]?(int( ?\| ?None)?|(\w+\.)?(Optional\[int\]|Annotated\[int,.*))['"]?""")


def returned(external: External, arguments: tuple[float, ...], returns: Returns) -> float | str:
    """The float that the function gave, or what went wrong. The search shares each call."""
    key = (external.name, external.keywords, arguments)
    if key not in returns:
        returns[key] = _call(external, arguments)
    return returns[key]


def _call(external: External, arguments: tuple[float, ...]) -> float | str:
    positional = len(arguments) - len(external.keywords)
    given = _typed(external, arguments)
    try:
        result: object = external.function(
            *given[:positional], **dict(zip(external.keywords, given[positional:], strict=True))
        )
        if getattr(result, "size", None) == 1 and hasattr(result, "item"):
            result = result.item()
        if not isinstance(result, numbers.Real):
            return f"returned {type(result).__name__}, not a float"
        return "returned NaN" if math.isnan(result) else float(result)
    except Exception as error:
        return f"raised {type(error).__name__}: {error}"


def _typed(external: External, arguments: tuple[float, ...]) -> list[float]:
    """A whole number is an int where its parameter is annotated `int`."""
    positional, parameters = len(arguments) - len(external.keywords), dict[str, inspect.Parameter]()
    # Some built-in functions have no signature.
    with suppress(TypeError, ValueError):
        parameters = dict(inspect.signature(external.function).parameters)
    in_order = [each for each in parameters.values() if each.kind < each.KEYWORD_ONLY]
    rest = next((each for each in parameters.values() if each.kind is each.VAR_KEYWORD), None)
    receivers = [in_order[min(index, len(in_order) - 1)] if in_order else None for index in range(positional)]
    receivers += [parameters.get(key, rest) for key in external.keywords]
    return [
        int(x) if each and x.is_integer() and _is_int(each.annotation) else x
        for x, each in zip(arguments, receivers, strict=True)
    ]


def _is_int(annotation: object) -> bool:
    """Also as text, which is how `from __future__ import annotations` leaves it."""
    return (
        _INT.fullmatch(annotation if isinstance(annotation, str) else inspect.formatannotation(annotation))
        is not None
    )


def call(external: External, values: list[Real], returns: Returns, shown: dict[str, str]) -> Real:
    """Notes the call and its result in `shown`."""
    # A wide enclosure, such as a privacy bracket, must not pass as its midpoint.
    if any(
        isinstance(value, Interval) and not math.isclose(float(value.low), float(value.high), rel_tol=1e-15)
        for value in values
    ):
        return reals.UNKNOWN
    floats = tuple(map(reals.to_float, values))
    labels = [""] * (len(floats) - len(external.keywords)) + [f"{key}=" for key in external.keywords]
    arguments = (f"{label}{x!r}" for label, x in zip(labels, _typed(external, floats), strict=True))
    text = f"{external.name}({', '.join(arguments)})"
    result = returned(external, floats, returns)
    if isinstance(result, str):
        return reals.undefined(f"{text} {result}")
    shown[text] = repr(result)
    if math.isinf(result):
        return reals.INFINITY if result > 0 else -reals.INFINITY
    return reals.rational(result)
