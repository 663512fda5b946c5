"""From a formula and an example to what the judge says of them."""

from boundcheck import Claim
from boundcheck.kernel import reals
from boundcheck.kernel.judge import judge
from boundcheck.solvers.oracles import oracles


def judged(claim, case):
    return judge(claim.problem_of(case), case, oracles())


def certified(formula, example=None, **fields):
    claim = Claim(formula, example=[example or {}], **fields)
    return judged(claim, claim.examples[0])


def ends(value):
    assert not isinstance(value, reals.Missing), value
    if isinstance(value, reals.Interval):
        return reals.fraction(value.low), reals.fraction(value.high)
    return reals.fraction(value), reals.fraction(value)
