"""Calibrate the probe's alarm for a wrong rate, on claims whose true growth is known.

    python -m benchmarks.rates [--seed 0] [--effort quick] [--held-out] [NAME ...]

The claims and their labels are model-made; `why` gives the worst ratio that each label rests on.
"""

import argparse
import sys
import time
import tomllib
from pathlib import Path

import boundcheck
from boundcheck.checks.check import effort_of
from boundcheck.checks.growth import growth_of

TUNED, HELD_OUT = (
    tomllib.loads(Path(__file__).with_name(name).read_text(encoding="utf-8"))
    for name in ("rates.toml", "rates_held_out.toml")
)
ENTRIES = TUNED | HELD_OUT


def alarms(name: str, seed: int, effort: str) -> set[str]:
    fields = {key: value for key, value in ENTRIES[name].items() if key not in ("unbounded", "why")}
    claim = boundcheck.load(fields["catalog"]) if "catalog" in fields else boundcheck.Claim(**fields)
    closest = claim.read_case(boundcheck.check(claim, seed=seed, effort=effort).tightest.case)
    growth = growth_of(claim, seed, effort_of(effort, None), closest)
    return {f"{each.name} {each.direction}" for each in growth if each.unbounded}


def outcome(name: str, raised: set[str]) -> str:
    """An alarm must name a true cause, and no other."""
    causes = set(ENTRIES[name]["unbounded"])
    return "false alarm" if raised - causes else "miss" if causes and not raised else "ok"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*")
    parser.add_argument("--held-out", action="store_true")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--effort", default="quick")
    options = parser.parse_args()
    names, outcomes = options.names or list(HELD_OUT if options.held_out else TUNED), []
    for name in names:
        began, raised = time.process_time(), alarms(name, options.seed, options.effort)
        outcomes.append(outcome(name, raised))
        seconds = time.process_time() - began
        print(f"{outcomes[-1]:12}{name:32}{seconds:5.1f} s  {', '.join(sorted(raised))}", flush=True)
    wrong = sum(bool(ENTRIES[name]["unbounded"]) for name in names)
    print(
        f"{len(outcomes) - wrong} right rates and {wrong} wrong: "
        f"{outcomes.count('false alarm')} false alarms, {outcomes.count('miss')} misses"
    )
    return 1 if "false alarm" in outcomes else 0


if __name__ == "__main__":
    sys.exit(main())
