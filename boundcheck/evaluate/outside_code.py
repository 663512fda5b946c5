"""Values that are computed one case at a time: privacy measures, and the user's own functions."""

import math
import numbers
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from boundcheck import privacy
from boundcheck.evaluate.algebra import Algebra
from boundcheck.evaluate.session import Session
from boundcheck.kernel import reals
from boundcheck.language.functions import Release
from boundcheck.solvers.arrays import Array

# Nothing is known of a user's function, so each call is charged as a typical accountant's.
_WORK_OF_A_CALL = 2000
_WORK_OF_A_LOOKUP, _WORK_OF_A_BRACKET = 6, 10_000


def _each_case(
    algebra: Algebra, session: Session, arguments: Sequence[Any], compute: Callable[..., Any]
) -> Array:
    arrays = np.broadcast_arrays(*algebra.align(0, *arguments))
    shape = arrays[0].shape
    wanted = np.broadcast_to(session.wanted if shape[-1] > 1 else True, shape)
    result = np.full(shape, np.nan, dtype=arrays[0].dtype)
    session.spend(_WORK_OF_A_LOOKUP * int(wanted.sum()))
    rows = zip(*(array[wanted].tolist() for array in arrays), strict=True)
    result[wanted] = [compute(*row[1:]) for row in rows]
    return result


def _numeric_fields(release: Release) -> Iterator[Any]:
    for value in release.fields.values():
        if isinstance(value, Release):
            yield from _numeric_fields(value)
        elif not isinstance(value, str):
            yield value


def _mechanism(release: Release, values: Iterator[Any]) -> Any:
    def field(value: Any) -> Any:
        if isinstance(value, Release):
            return _mechanism(value, values)
        return value if isinstance(value, str) else next(values)

    return release.kind(**{name: field(value) for name, value in release.fields.items()})


def measure(algebra: Algebra, session: Session, name: str, release: Release, argument: Array) -> Array:
    options = session.options

    def estimate(at: float, *values: float) -> float:
        # A key with a NaN in it would never be found again.
        if math.isnan(at) or any(map(math.isnan, values)):
            return math.nan
        key = (name, _mechanism(release, iter(values)), at)
        if key not in options.memo:
            options.memo[key] = privacy.estimate(*key)
            session.work += options.memo[key].cost
        return float(options.memo[key].high if options.high_end else options.memo[key].low)

    def bracket(at: reals.Real, *values: reals.Real) -> reals.Real:
        if missing := [value for value in (at, *values) if isinstance(value, reals.Missing)]:
            return missing[0]
        found = privacy.bracket(name, _mechanism(release, iter(values)), at, options.privacy_level)
        session.work += _WORK_OF_A_BRACKET
        session.explanations.append(found.explanation)
        return found.value

    compute = bracket if algebra.backend.exact else estimate
    return _each_case(algebra, session, [argument, *_numeric_fields(release)], compute)


def call_external(
    algebra: Algebra, session: Session, name: str, keywords: tuple[str, ...], arguments: Sequence[Any]
) -> Array:
    positional = len(arguments) - len(keywords)

    def returned(values: tuple[float, ...]) -> float | str:
        """The float that the function gave, or what went wrong. One call decides for both backends."""
        key = (name, keywords, values)
        if key not in session.options.memo:
            session.work += _WORK_OF_A_CALL
            named = dict(zip(keywords, values[positional:], strict=True))
            session.options.memo[key] = _call(session.spec.functions[name], values[:positional], named)
        result: float | str = session.options.memo[key]
        return result

    def on_floats(*values: float) -> float:
        result = math.nan if any(map(math.isnan, values)) else returned(values)
        return math.nan if isinstance(result, str) else result

    def exactly(*values: reals.Real) -> reals.Real:
        if missing := [value for value in values if isinstance(value, reals.Missing)]:
            return missing[0]
        if not all(map(_is_one_float, values)):
            return reals.UNKNOWN
        floats = tuple(map(reals.to_float, values))
        labels = [""] * positional + [f"{keyword}=" for keyword in keywords]
        call = (
            f"{name}({', '.join(f'{label}{value!r}' for label, value in zip(labels, floats, strict=True))})"
        )
        result = returned(floats)
        if isinstance(result, str):
            return reals.undefined(f"{call} {result}")
        session.calls[call] = repr(result)
        if math.isinf(result):
            return reals.INFINITY if result > 0 else -reals.INFINITY
        return reals.rational(result)

    return _each_case(algebra, session, arguments, exactly if algebra.backend.exact else on_floats)


def _is_one_float(value: reals.Real) -> bool:
    """A wide enclosure, such as a privacy bracket, must not pass as its midpoint."""
    return not isinstance(value, reals.Interval) or math.isclose(
        float(value.low), float(value.high), rel_tol=1e-15
    )


def _call(
    function: Callable[..., float], positional: tuple[float, ...], named: dict[str, float]
) -> float | str:
    try:
        result = function(*positional, **named)
        if isinstance(result, np.ndarray) and result.size == 1:
            result = result.item()
        if not isinstance(result, numbers.Real):
            return f"returned {type(result).__name__}, not a float"
        return "returned NaN" if math.isnan(result) else float(result)
    except Exception as error:
        return f"raised {type(error).__name__}: {error}"
