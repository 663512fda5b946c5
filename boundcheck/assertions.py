"""A claim as an assertion, for any test runner."""

from boundcheck.checks.check import EffortName, Target, check
from boundcheck.report import result_text
from boundcheck.results import Result


def assert_holds(
    claim: Target,
    *,
    seed: int = 0,
    effort: EffortName = "normal",
    budget: float | None = None,
    examples: bool = True,
) -> Result:
    """`check`, raising AssertionError unless the claim holds, with a proof if it expects one."""
    __tracebackhide__ = True
    result = check(claim, seed=seed, effort=effort, budget=budget, examples=examples)
    if result.verdict != "holds" or (result.expect == "proved" and not result.proved):
        raise AssertionError(result_text(result))
    return result
