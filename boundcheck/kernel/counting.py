"""Factorials and binomial coefficients: exact while they are short, and enclosed beyond that."""

import math

from flint import arb, ctx, fmpq

from boundcheck.kernel import reals
from boundcheck.kernel.reals import ZERO, Missing, Real
from boundcheck.kernel.values import whole

_MOST_EXACT_FACTORS = 20_000
_NO_COUNT = reals.undefined("comb or factorial of a number that is negative or not whole")


def count(number: Real) -> int | Missing:
    found = whole(number, _NO_COUNT)
    return _NO_COUNT if isinstance(found, int) and found < 0 else found


def factorial(number: Real) -> Real:
    if isinstance(n := count(number), Missing):
        return n
    if n <= _MOST_EXACT_FACTORS:
        return reals.settle(fmpq(math.factorial(n)))
    return reals.enclose(arb(n + 1).gamma())


def comb(top: Real, bottom: Real) -> Real:
    n, k = count(top), whole(bottom, _NO_COUNT)
    if isinstance(n, Missing):
        return n
    if isinstance(k, Missing):
        return k
    if not 0 <= k <= n:
        return ZERO
    if min(k, n - k) * n.bit_length() <= 64 * ctx.prec:
        return reals.settle(fmpq(math.comb(n, k)))
    return reals.enclose(arb(n + 1).gamma() / arb(k + 1).gamma() / arb(n - k + 1).gamma())
