"""Compare the package with a brute-force evaluator on generated claims.

    python -m benchmarks.meaning [--claims 20000] [--seed 0] [--start 0] [--show 5]
                                 [--sampled | --family normal|roots|risk]

A disagreement is printed as a claim file, and `--start N --claims 1` replays claim N.
"""

import argparse
import sys
import time
from collections import Counter

from tests.meaning import comparison
from tests.meaning.families import FAMILIES, Family
from tests.meaning.grammar import OBJECTS, generate


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--claims", type=int, default=20_000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--start", type=int, default=0, help="the number of the first claim")
    parser.add_argument("--show", type=int, default=5, help="how many disagreements to print in full")
    which = parser.add_mutually_exclusive_group()
    which.add_argument("--sampled", action="store_true", help="sample each expectation instead")
    which.add_argument(
        "--family", choices=FAMILIES, help="claims with normal(), `~` values or `risk` instead"
    )
    options = parser.parse_args()
    general = Family(generate, comparison.compare_sampled if options.sampled else comparison.compare)
    family = FAMILIES.get(options.family, general)
    numbers = {kind: [] for kind in comparison.KINDS}
    constructs, refusals = Counter(), Counter()
    floats_skipped, with_objects, began = 0, 0, time.process_time()
    for index in range(options.start, options.start + options.claims):
        claim = family.generate(options.seed, index)
        found = family.compare(claim.fields)
        numbers[found.kind].append(index)
        floats_skipped += found.floats_skipped
        with_objects += OBJECTS in claim.constructs
        if found.kind in (comparison.AGREED, comparison.NO_SOLUTION):
            constructs.update(claim.constructs)
        elif found.kind == comparison.REFUSED:
            refusals[found.detail.splitlines()[0]] += 1
        elif found.kind == comparison.DISAGREED and len(numbers[found.kind]) <= options.show:
            print(
                f"# seed {options.seed}, claim {index}\n{comparison.report(claim.fields, found)}", flush=True
            )
    _print_counts("Constructs, in the claims that agreed", constructs.most_common())
    _print_counts("Refusals", refusals.most_common(10))
    _print_counts(
        f"{options.claims:,} claims in {time.process_time() - began:.0f} CPU seconds",
        [
            *(
                (kind, len(indices))
                for kind, indices in numbers.items()
                if indices or kind == comparison.DISAGREED
            ),
            ("of those that agree, not compared on floats: within 1e-9 of a jump", floats_skipped),
            *[(f"of all, with {OBJECTS}", with_objects)] * (family is general),
        ],
    )
    if disagreed := numbers[comparison.DISAGREED]:
        print("\nThe first to disagree:", *disagreed[:50])
    return 1 if disagreed else 0


def _print_counts(title: str, counts: list[tuple[str, int]]) -> None:
    print(f"\n{title}")
    for name, count in counts:
        print(f"{count:8,}  {name}")


if __name__ == "__main__":
    sys.exit(main())
