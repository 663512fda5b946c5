"""Put diffprivlib's analytic Gaussian mechanism under test: does its noise give the delta asked for?

Version 0.6.6 computes a normal tail as (1 + erf(x)) / 2, which loses its digits when the tail is tiny,
and multiplies it by e^eps. So a large eps with a small delta can get too little noise. No audit of samples
could see so small a delta, but the noise's standard deviation is enough to compute it.

Run it with `python examples/audit_diffprivlib.py`, after
`pip install diffprivlib==0.6.6 "scikit-learn<1.6"`. That version fails to import with scikit-learn 1.9.
"""

import math

from diffprivlib.mechanisms import GaussianAnalytic

import boundcheck
from boundcheck.report import print_result


def noise_std(eps: float, delta: float) -> float:
    return math.sqrt(GaussianAnalytic(epsilon=eps, delta=delta, sensitivity=1).variance(0))


def keeps_its_delta(name: str, most_eps: float, example: dict[str, float]) -> boundcheck.Claim:
    return boundcheck.Claim(
        id=name,
        # The calibration aims at equality, so rounding alone would break a claim with no slack.
        claim="dp_delta(gaussian(noise_std=noise(eps, delta), sensitivity=1), eps) <= 1.01 * delta",
        functions={"noise": noise_std},
        vars={"eps": {"min": 0.1, "max": most_eps}, "delta": {"min": 1e-10, "max": 1e-3, "log": True}},
        example=[example],
    )


if __name__ == "__main__":
    for name, most_eps, eps in (("eps-up-to-5", 5, 1), ("eps-up-to-20", 20, 20)):
        result = boundcheck.check(keeps_its_delta(name, most_eps, {"eps": eps, "delta": 1e-9}), seed=0)
        print_result(result)
        print(
            f"\nAt eps = {eps} and delta = 1e-9, the true delta is {float(result.examples[0].lhs[0]):.2g}.\n"
        )
