"""Try to catch the prover proving a false claim.

    python -m benchmarks.proofs PART [--count 200] [--seed 0] [--units 12000]

near      each false claim of tests/proof/near_misses.py must be refuted by the search, and not proved
refuted   no claim of the repository that expects `refuted` may be proved
mutants   mutants of true claims: the search must refute none that is proved
readings  generated claims: each fact of their reading must be true of their example
fuzz      generated claims: the example must refute none that is proved, and give each a value
"""

import argparse
import random
import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

from boundcheck import Claim, InputError, catalog
from boundcheck.errors import TooLargeError
from tests.judging import judged
from tests.meaning import grammar
from tests.proof import formulas
from tests.proof.attempts import attempt, mutants, refuted_claims, searched
from tests.proof.near_misses import NEAR_MISSES, true_and_false
from tests.proof.readings import fuzzed

WRONG = "WRONG"
Findings = Iterator[tuple[str, object]]


def _near(options: argparse.Namespace) -> Findings:
    for _, false in (true_and_false(*each) for each in NEAR_MISSES):
        verdict = searched(false)
        is_wrong = attempt(false, options.units)[0] or verdict == "holds"
        yield WRONG if is_wrong else f"not proved, {verdict}", false.fields


def _refuted(options: argparse.Namespace) -> Findings:
    for claim in refuted_claims():
        yield WRONG if attempt(claim, options.units)[0] else "not proved", claim.id


def _mutants(options: argparse.Namespace) -> Findings:
    rng = random.Random(options.seed)
    claims = [true_and_false(*each)[0] for each in NEAR_MISSES]
    claims += [each for each in map(catalog.load, catalog.files()) if each.expect != "refuted"]
    for claim in rng.choices(claims, k=options.count):
        for mutant in rng.sample(found := [*mutants(claim)], min(1, len(found))):
            verdict = searched(mutant) if attempt(mutant, options.units)[0] else None
            kind = f"proved, {verdict}" if verdict else "not proved"
            yield WRONG if verdict == "refuted" else kind, mutant.fields


def _generated(options: argparse.Namespace) -> Iterator[dict[str, object]]:
    for index in range(options.count):
        yield from (formulas.generate(options.seed, index), grammar.generate(options.seed, index).fields)


def _readings(options: argparse.Namespace) -> Findings:
    for fields in _generated(options):
        yield from ((WRONG if kind == "false" else kind, (fields, why)) for kind, why in fuzzed(fields))


def _fuzz(options: argparse.Namespace) -> Findings:
    for fields in _generated(options):
        with suppress(InputError, TooLargeError):
            claim = Claim(**fields)
            status = judged(claim, claim.examples[0]).status
            if status in ("refuted", "undefined"):
                yield WRONG if attempt(claim, options.units)[0] else f"not proved, {status}", fields


PARTS = {"near": _near, "refuted": _refuted, "mutants": _mutants, "readings": _readings, "fuzz": _fuzz}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("part", choices=PARTS)
    parser.add_argument("--count", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--units", type=int, default=12_000, help="the finder's work on one claim")
    options, counts = parser.parse_args(), Counter[str]()
    for kind, claim in PARTS[options.part](options):
        counts[kind] += 1
        if kind == WRONG:
            print(WRONG, claim, flush=True)
    for kind, count in counts.most_common():
        print(f"{count:8,}  {kind}")
    print(f"{time.process_time():.0f} CPU seconds")
    return 1 if counts[WRONG] else 0


if __name__ == "__main__":
    sys.exit(main())
