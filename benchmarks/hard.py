"""False claims that fail only at large sizes: python -m benchmarks.hard [--seeds 3] [--only PATTERN] [FOLDER]

Each is checked with no example. The time includes simplifying the counterexample. The search was tuned on
tests/data/hard and tests/data/hard/more. The claims in tests/data/held-out were written afterwards,
and so were those in tests/data/pairs, each beside a true claim. All are model-made, and
docs/performance.md counts them at their first try.
"""

import argparse
import resource
import time
from pathlib import Path

import boundcheck

FOLDER = Path(__file__).parents[1] / "tests" / "data" / "hard"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", nargs="?", type=Path, default=FOLDER)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--effort", default="normal")
    parser.add_argument("--only", default="*", metavar="PATTERN")
    options = parser.parse_args()
    paths = sorted(options.folder.glob(f"{options.only}.claim.toml"))
    refuted = dict.fromkeys(range(options.first_seed, options.first_seed + options.seeds), 0)
    for path in paths:
        runs = []
        for seed in refuted:
            began = time.process_time()
            result = boundcheck.check(path, seed=seed, effort=options.effort, examples=False)
            refuted[seed] += result.verdict == "refuted"
            runs.append(f"{result.verdict:>12} {time.process_time() - began:5.1f} s")
        remark = "" if result.verdict == "refuted" else f"  {result.reason}"
        print(f"{path.name.removesuffix('.claim.toml'):32}{''.join(runs)}{remark}", flush=True)
    print(f"Refuted of {len(paths)}, by seed: {', '.join(map(str, refuted.values()))}")
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB")


if __name__ == "__main__":
    main()
