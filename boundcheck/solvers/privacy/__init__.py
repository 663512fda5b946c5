"""Float estimates of privacy loss, for the search to climb on and for the kernel to start from."""

from boundcheck.solvers.privacy.estimates import FloatBracket, estimate, guesser

__all__ = ["FloatBracket", "estimate", "guesser"]
