"""Search power, with no stored examples: python -m benchmarks.power [--only PATTERN] [--parts ...]

Each run gets the same CPU time and stops at its target.
"""

import argparse
import fnmatch
import math
import os
import time
from dataclasses import dataclass
from functools import partial
from operator import attrgetter

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

from benchmarks import baseline
from benchmarks.power_claims import claims, has_plain_numbers, planted, sample, size, witness
from boundcheck.checks.check import run_check
from boundcheck.checks.running import workers
from boundcheck.search.progress import Effort

PARTS = ("false", "true", "planted", "baseline")
SCALES = (0.9, 0.99)


@dataclass(frozen=True)
class Outcome:
    part: str
    claim: str
    seed: int
    scale: float | None
    seconds: float
    verdict: str
    share: float | None = None
    """Of the known witness's ratio."""
    is_small: bool = False


def run(part, claim_id, seed, scale, seconds):
    claim = planted(claim_id, scale) if scale else claims()[claim_id]
    known, began = witness(claim_id), time.process_time()
    if part == "baseline":
        verdict = "refuted" if baseline.refutes(claim, seed, seconds) else "holds"
        return Outcome(part, claim_id, seed, scale, time.process_time() - began, verdict)
    has_target = part == "true" and (known.ratio or 0) > 0
    target = 0.991 * known.ratio if has_target else math.inf
    # With no ratio to reach, a short run still looks for a false alarm.
    allowed = seconds if has_target or part != "true" else seconds / 10
    effort = Effort(seconds=allowed, clock=time.process_time, stop_at_ratio=target)
    result = run_check(claim, seed, effort, examples=False)
    share = (result.ratio or 0) / known.ratio if has_target else None
    is_small = False
    if part == "false" and result.verdict == "refuted":
        case = claim.read_case(result.counterexample.case)
        is_small = all(
            ours <= theirs for ours, theirs in zip(size(claim, case), size(claim, known.case), strict=True)
        )
        is_small &= has_plain_numbers(claim, case) or not has_plain_numbers(claim, known.case)
    return Outcome(part, claim_id, seed, scale, time.process_time() - began, result.verdict, share, is_small)


def jobs(arguments):
    ids = [name for name in claims() if any(fnmatch.fnmatch(name, pattern) for pattern in arguments.only)]
    for part in arguments.parts:
        if part in ("false", "true"):
            expect = "refuted" if part == "false" else "holds"
            chosen = [(name, None) for name in ids if claims()[name].expect == expect]
        else:
            chosen = [(name, scale) for name in sample() if name in ids for scale in SCALES]
        for name, scale in chosen:
            for seed in range(arguments.first_seed, arguments.first_seed + arguments.seeds):
                yield partial(run, part, name, seed, scale, arguments.seconds)


def fraction(outcomes, passes):
    good = sum(map(passes, outcomes))
    return f"{good} of {len(outcomes)} ({good / max(1, len(outcomes)):.1%})"


def by_claim(outcomes):
    grouped = {}
    for outcome in sorted(outcomes, key=lambda outcome: (outcome.claim, outcome.seed)):
        grouped.setdefault(outcome.claim, []).append(outcome)
    return grouped


def is_refuted(outcome):
    return outcome.verdict == "refuted"


def report_false(outcomes):
    refuted = list(filter(is_refuted, outcomes))
    print(f"False claims, runs refuted: {fraction(outcomes, is_refuted)}")
    print(f"  as small and plain as the stored counterexample: {fraction(refuted, attrgetter('is_small'))}")
    for name, runs in by_claim(outcomes).items():
        if not all(each.is_small for each in runs):
            found, small = sum(map(is_refuted, runs)), sum(each.is_small for each in runs)
            print(f"  {name}: refuted on {found} of {len(runs)} seeds, small on {small}")


def report_true(outcomes):
    print(f"True claims, runs that hold: {fraction(outcomes, lambda each: each.verdict == 'holds')}")
    measured = [each for each in outcomes if each.share is not None]
    worst = [min(runs, key=lambda each: each.share) for runs in by_claim(measured).values()]
    for level in (0.99, 0.8):
        reaches = partial(lambda level, each: each.share >= level, level)
        runs, on_every_seed = fraction(measured, reaches), fraction(worst, reaches)
        print(f"  reach {level} of the witness: runs {runs}, claims on every seed {on_every_seed}")
    for name, runs in by_claim(outcomes).items():
        if any(each.verdict != "holds" or (each.share or 1) < 0.99 or each.share == 0 for each in runs):
            print(
                f"  {name}: "
                + ", ".join(
                    f"{each.share or 0:.3f}" if each.verdict == "holds" else each.verdict for each in runs
                )
            )


def report_planted(outcomes):
    for scale in SCALES:
        runs = [each for each in outcomes if each.scale == scale]
        who = "plain Hypothesis" if outcomes[0].part == "baseline" else "boundcheck"
        print(f"Planted at {scale} of the witness, runs refuted by {who}: {fraction(runs, is_refuted)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", default=["*"], metavar="PATTERN")
    parser.add_argument("--parts", nargs="+", default=PARTS, choices=PARTS)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--seconds", type=float, default=10)
    parser.add_argument("--jobs", type=int, default=workers.cores())
    parser.add_argument("--slowest", type=int, default=0, help="also list this many of the slowest claims")
    arguments = parser.parse_args()
    outcomes = [outcome for _, outcome in workers.run_locally(list(jobs(arguments)), arguments.jobs)]
    lost = [outcome.reason for outcome in outcomes if isinstance(outcome, workers.Lost)]
    outcomes = [outcome for outcome in outcomes if isinstance(outcome, Outcome)]
    for part, report in zip(PARTS, (report_false, report_true, report_planted, report_planted), strict=True):
        if own := [outcome for outcome in outcomes if outcome.part == part]:
            report(own)
            print(f"  {sum(each.seconds for each in own):.0f} CPU seconds in all")
    slowest = sorted(by_claim(outcomes).items(), key=lambda entry: -sum(each.seconds for each in entry[1]))
    for name, runs in slowest[: arguments.slowest]:
        print(f"{name}: " + ", ".join(f"{each.seconds:.1f} s" for each in runs))
    if lost:
        raise SystemExit("\n".join(lost))


if __name__ == "__main__":
    main()
