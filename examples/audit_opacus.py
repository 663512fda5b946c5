"""Put Opacus's three accountants under test: is the eps that each reports ever below the truth?

The runs are DP-SGD with Poisson sampling, and neighbours differ by adding or removing a record. The GDP
accountant rests on a central limit approximation, and Opacus itself warns that it can underestimate.
This shows a run where it does, and by how much.

Run it with `python examples/audit_opacus.py`, after `pip install opacus==1.6.0`. It takes a
minute or two, mostly in the PRV accountant.
"""

import warnings

from opacus.accountants import create_accountant

import boundcheck
from boundcheck.report import print_result

RECORDS, BATCH, DELTA = 60_000, 256, 1e-5
MNIST = {"z": 1.1, "updates": 14_063}


def reported_epsilon(name: str, noise_multiplier: float, updates: int) -> float:
    with warnings.catch_warnings(action="ignore"):
        accountant = create_accountant(name)
        for _ in range(int(updates)):
            accountant.step(noise_multiplier=noise_multiplier, sample_rate=BATCH / RECORDS)
        return float(accountant.get_epsilon(DELTA))


def never_understates(name: str) -> boundcheck.Claim:
    run = (
        f"noisy_sgd(noise_std=z, clip=1, n={RECORDS}, batch={BATCH}, steps=updates, "
        "sampling='poisson', adjacency='add_remove')"
    )
    return boundcheck.Claim(
        id=f"opacus-{name}",
        claim=f"dp_epsilon({run}, {DELTA}) <= reported(z, updates)",
        functions={"reported": lambda z, updates: reported_epsilon(name, z, updates)},
        vars={"z": {"min": 0.8, "max": 3}, "updates": {"min": 100, "max": 15_000, "integer": True}},
        example=[MNIST],
    )


if __name__ == "__main__":
    for name in ("gdp", "rdp", "prv"):
        result = boundcheck.check(never_understates(name), seed=0, effort="quick")
        print_result(result)
        low, high = map(float, result.examples[0].lhs)
        print(
            f"\nAfter 60 epochs at z = 1.1, `{name}` reports {reported_epsilon(name, *MNIST.values()):.4f}, "
            f"and the truth is between {low:.4f} and {high:.4f}.\n"
        )
