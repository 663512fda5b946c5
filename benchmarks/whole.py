"""Whole checks of generated claims: python -m benchmarks.whole [--claims 500] [--seed 0] [--true]

Each is searched at quick effort without its example. A crash is a fault. A claim that holds, though its
example refutes it, is a miss. Most are false, and soon refuted. With --true, the sides L and R make the
claim L <= abs(L) + abs(R), which goes through the whole search and the prover.
"""

import argparse
import ast
import resource
import sys
import time
import traceback
from collections import Counter

import boundcheck
from boundcheck.checks.check import evaluate_examples
from boundcheck.language.syntax import ParsedFormula
from tests.meaning.grammar import generate

SLOW_SECONDS, LARGE_MEGABYTES = 15, 600


def made_true(fields):
    tree = ParsedFormula(fields["claim"], "claim").tree
    left, right = (ast.unparse(side) for side in (tree.left, *tree.comparators))
    return {**fields, "claim": f"({left}) <= abs({left}) + abs({right})"}


def outcome(fields, is_true):
    try:
        fields = made_true(fields) if is_true else fields
        claim = boundcheck.Claim(**fields)
        is_false = evaluate_examples(claim).verdict == "refuted"
    except boundcheck.InputError:
        return "refused"
    result = boundcheck.check(claim, effort="quick", examples=False)
    str(result), result._repr_html_()
    if result.counterexample:
        replay = claim.changed(example=[result.counterexample.case])
        assert evaluate_examples(replay).verdict == result.verdict, "the counterexample does not replay"
    assert not (is_false and result.proved), "a false claim is proved"
    assert not (is_true and (is_false or result.verdict == "refuted")), "a true claim is refuted"
    return (
        "proved" if result.proved else "missed" if is_false and result.verdict == "holds" else result.verdict
    )


def megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--claims", type=int, default=500)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--start", type=int, default=0, help="the number of the first claim")
    parser.add_argument("--true", action="store_true")
    options, counts = parser.parse_args(), Counter()
    for index in range(options.start, options.start + options.claims):
        began, peak = time.process_time(), max(megabytes(), LARGE_MEGABYTES)
        try:
            found = outcome(generate(options.seed, index).fields, options.true)
        except Exception:
            found = "crashed"
            traceback.print_exc(limit=-4, file=sys.stdout)
        seconds = time.process_time() - began
        counts.update([found, *["slow"] * (seconds > SLOW_SECONDS)])
        if found in ("crashed", "missed") or seconds > SLOW_SECONDS or megabytes() > peak:
            print(f"claim {index}: {found}, {seconds:.0f} s, {megabytes()} MB", flush=True)
    print(f"{dict(counts)}; peak {megabytes()} MB")
    return 1 if counts["crashed"] else 0


if __name__ == "__main__":
    sys.exit(main())
