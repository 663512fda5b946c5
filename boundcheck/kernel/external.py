"""Calls of a user's own functions. A verdict is about the floats that they return."""

import math
import numbers
from typing import TypeAlias

from boundcheck.kernel import reals
from boundcheck.kernel.expressions import External
from boundcheck.kernel.reals import Interval, Real

Returns: TypeAlias = dict[tuple[str, tuple[str, ...], tuple[float, ...]], float | str]


def returned(external: External, arguments: tuple[float, ...], returns: Returns) -> float | str:
    """The float that the function gave, or what went wrong. The search shares each call."""
    key = (external.name, external.keywords, arguments)
    if key not in returns:
        returns[key] = _call(external, arguments)
    return returns[key]


def _call(external: External, arguments: tuple[float, ...]) -> float | str:
    positional = len(arguments) - len(external.keywords)
    named = dict(zip(external.keywords, arguments[positional:], strict=True))
    try:
        result: object = external.function(*arguments[:positional], **named)
        if getattr(result, "size", None) == 1 and hasattr(result, "item"):
            result = result.item()
        if not isinstance(result, numbers.Real):
            return f"returned {type(result).__name__}, not a float"
        return "returned NaN" if math.isnan(result) else float(result)
    except Exception as error:
        return f"raised {type(error).__name__}: {error}"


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
    text = f"{external.name}({', '.join(f'{label}{x!r}' for label, x in zip(labels, floats, strict=True))})"
    result = returned(external, floats, returns)
    if isinstance(result, str):
        return reals.undefined(f"{text} {result}")
    shown[text] = repr(result)
    if math.isinf(result):
        return reals.INFINITY if result > 0 else -reals.INFINITY
    return reals.rational(result)
