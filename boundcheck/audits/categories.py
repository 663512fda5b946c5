"""Outputs that are text or None. Each gets a code, so that the search for events sees only numbers."""

import hashlib
import numbers
from collections.abc import Callable
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import NDArray

CODES_BELOW = -(2.0**300)
"""Codes lie far below any real output, and still have finite squares."""
MOST_CATEGORIES = 2**16


class Categories(dict[Any, float]):
    """The code of each category seen so far. Looking up a number gives that number."""

    has_numbers = False

    def __missing__(self, item: Any) -> float:
        if item is None or isinstance(item, str):
            # Codes given in order of arrival would depend on which input was sampled first, and so leak it.
            category = None if item is None else str(item)
            digest = hashlib.sha256(ascii(category).encode()).digest()
            self[category] = CODES_BELOW * (1.5 + int.from_bytes(digest[:6]) / 2**49)
            return self[category]
        if not isinstance(item, float | int | numbers.Real | np.bool_ | Decimal):
            raise TypeError(f"{item!r} is no output")
        self.has_numbers = True
        return float(item)

    def encoded(self, returned: Any) -> NDArray[Any] | None:
        """What a mechanism returned, as an array of real numbers, if it has such a form."""
        try:
            array = np.asarray(returned)
            if array.dtype.kind in "biuf":
                self.has_numbers = True
                return array
            # Beside text, numpy would turn a list's numbers into text too.
            items = np.asarray(returned, dtype=object).ravel().tolist()
            return np.fromiter(map(self.__getitem__, items), np.float64, len(items)).reshape(array.shape)
        except (TypeError, ValueError, OverflowError):
            return None

    def condition(self, name: str, contains: Callable[[Any], Any], of_numbers: str | bool) -> str:
        """Python for a set of outputs. `of_numbers` is a condition on numbers, or all or none."""
        inside = sorted((item for item, code in self.items() if contains(np.float64(code))), key=repr)
        outside = sorted(self.keys() - set(inside), key=repr)
        if not of_numbers or not self.has_numbers:
            return f"{name} == {inside[0]!r}" if len(inside) == 1 else f"{name} in {inside}"
        if of_numbers is True:
            return f"{name} != {outside[0]!r}" if len(outside) == 1 else f"{name} not in {outside}"
        numeric = f"({of_numbers})" if " or " in of_numbers else of_numbers
        guarded = f"{name} not in {outside} and {numeric}" if outside else numeric
        return f"({name} in {inside} or {guarded})" if inside else guarded


def are_codes(values: NDArray[np.float64]) -> NDArray[np.bool_]:
    return (values >= 2 * CODES_BELOW) & (values < CODES_BELOW)
