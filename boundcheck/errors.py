"""The errors that boundcheck raises on purpose."""

import difflib
from collections.abc import Iterable


class InputError(ValueError):
    """Bad input. The message names the cause and the remedy; the command exits with status 2."""


class TooLargeError(InputError):
    """A case is beyond one of the stated limits. The search skips such a case and counts it."""


class TooMuchWorkError(TooLargeError):
    def __init__(
        self,
        message: str = "the case is over the limit on operations. "
        "Use fewer steps or outcomes, or shorter ranges and sequences.",
    ) -> None:
        super().__init__(message)


class OverBudgetError(TooLargeError):
    def __init__(self, message: str = "the case would take too much of the budget. Raise it.") -> None:
        super().__init__(message)


def suggestion(word: str, known: Iterable[str], slips_only: bool = False) -> str:
    """A sentence that offers the nearest known word, or else lists them all.

    `slips_only` is for words whose neighbours mean something else, as `concave` is near `convex`.
    """
    by_lower_case = {name.lower(): name for name in known}
    nearest = difflib.get_close_matches(word.lower(), by_lower_case, n=1)
    if nearest and (not slips_only or _is_slip(word.lower(), nearest[0])):
        return f"Did you mean `{by_lower_case[nearest[0]]}`?"
    return f"Use one of: {', '.join(by_lower_case.values())}."


def _is_slip(word: str, meant: str) -> bool:
    """Whether it is cut short or off by a letter or two. A prefix such as `un` or `non` is no slip."""
    if word.endswith(meant):
        return len(word) - len(meant) < 2
    changes = difflib.SequenceMatcher(None, word, meant).get_opcodes()
    wrong = sum(max(i2 - i1, j2 - j1) for tag, i1, i2, j1, j2 in changes if tag != "equal")
    return wrong <= 2 or meant.startswith(word)
