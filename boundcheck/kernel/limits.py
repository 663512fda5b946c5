"""The stated limits on evaluating one case."""

from boundcheck.errors import TooLargeError

RANGE_LENGTH = 100_000
OUTCOMES = 2**18
OPERATIONS = 600_000
"""An operation on many outcomes counts for more than one."""


def require_few_outcomes(outcomes: int, limit: int = OUTCOMES) -> None:
    if outcomes > limit:
        raise TooLargeError(
            f"the case is over the limit of {limit:,} outcomes. Use fewer steps or losses, or a smaller n."
        )


def require_short_range(length: int, limit: int = RANGE_LENGTH) -> None:
    if length > limit:
        raise TooLargeError(
            f"a range is over the limit of {limit:,} entries. Shorten it, or use a closed form."
        )
