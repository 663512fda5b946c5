"""What is lost without each move, construction and pass: python -m benchmarks.ablation [--every 4]

A move is measured by the false claims that are refuted without their examples, and the work that takes. A
pass is measured by the length of the counterexamples as they are written.
"""

import argparse
import json

import numpy as np

import boundcheck
from benchmarks import hard
from benchmarks.power_claims import claims, planted, sample
from benchmarks.wrong_verdicts import claim_files, right_verdicts
from boundcheck.checks.check import EFFORTS, spaces_of
from boundcheck.search.constructions import CONSTRUCTIONS
from boundcheck.search.engine import Search
from boundcheck.search.ladders import BENDS
from boundcheck.search.moves import MOVES
from boundcheck.search.passes import PASSES, simplest
from boundcheck.search.progress import Effort
from boundcheck.search.tools import tools_for


def false_claims():
    yield from (claim for claim in claims().values() if claim.expect == "refuted")
    yield from (planted(name, 0.99) for name in sample())
    yield from (boundcheck.load(path) for path in claim_files() if right_verdicts(path) == {"refuted"})
    yield from (boundcheck.load(path) for path in claim_files(hard.FOLDER))


def searched(claim, seed, work, without=()):
    """The refutation, if any, and the work spent."""
    tools = tools_for(seed)
    found = Search(spaces_of(claim), tools, Effort(work, without=frozenset(without))).run()
    return found.refutation, tools.meter.spent


def written_length(claim, seed, refutation, without=()):
    trial = simplest(spaces_of(claim), tools_for(seed), refutation, True, frozenset(without))
    return len(json.dumps(claim.write_case(trial.case), default=str))


def measure_moves(runs, work, whole):
    for name in (*(each.name for each in (*MOVES, *CONSTRUCTIONS)), BENDS):
        found = [searched(claim, seed, work, [name]) for claim, seed in runs]
        pairs = list(zip(runs, whole, found, strict=True))
        lost = [claim.id for (claim, _), (before, _), (after, _) in pairs if before and not after]
        gained = sum(bool(after and not before) for _, (before, _), (after, _) in pairs)
        share = sum(spent for _, spent in found) / sum(spent for _, spent in whole)
        print(f"without {name:19} {share:.2f} of the work, {gained} gained, lost: {lost}", flush=True)


def measure_passes(runs, whole):
    refuted = [(*run, refutation) for run, (refutation, _) in zip(runs, whole, strict=True) if refutation]
    lengths = np.array([written_length(*each) for each in refuted])
    for name in (each.name for each in PASSES):
        change = np.array([written_length(*each, [name]) for each in refuted]) - lengths
        longer, shorter = (change > 0).sum(), (change < 0).sum()
        print(f"without {name:15} {longer} longer, {shorter} shorter, {change.sum():+} letters", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--parts", nargs="+", default=["moves", "passes"], choices=["moves", "passes"])
    parser.add_argument("--every", type=int, default=1, help="take only every k-th claim")
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--effort", default="normal", choices=EFFORTS)
    options = parser.parse_args()
    runs = [(claim, seed) for claim in [*false_claims()][:: options.every] for seed in range(options.seeds)]
    work = EFFORTS[options.effort]
    whole = [searched(claim, seed, work) for claim, seed in runs]
    print(f"With every move, {sum(bool(found) for found, _ in whole)} of {len(runs)} runs refute", flush=True)
    if "moves" in options.parts:
        measure_moves(runs, work, whole)
    if "passes" in options.parts:
        measure_passes(runs, whole)


if __name__ == "__main__":
    main()
