"""What is lost without each move, construction and pass: python -m benchmarks.ablation [--every 4]

A move is measured by the false claims that are refuted without their examples, and the work that takes. A
pass is measured by the counterexamples' sizes, and their length as written. Each run is repeated only
without the moves that had a turn in it, or the passes that changed its case.

Three moves are for what this does not count: "known" starts from examples, "down again" corrects the table
of sizes, and "written" finds poles.
"""

import argparse
import json
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np

import boundcheck
from benchmarks.power_claims import EXAMPLES, claims, planted, sample, size
from benchmarks.wrong_verdicts import claim_files, right_verdicts
from boundcheck.checks.check import EFFORTS, spaces_of
from boundcheck.search import bends, engine, ladders, passes
from boundcheck.search.constructions import CONSTRUCTIONS
from boundcheck.search.moves import MOVES
from boundcheck.search.passes import PASSES
from boundcheck.search.progress import Effort
from boundcheck.search.tools import tools_for

DATA = Path(__file__).parents[1] / "tests" / "data"
NAMES = (*(each.name for each in (*MOVES, *CONSTRUCTIONS)), ladders.BENDS, ladders.REPEATS, ladders.SPIKES)


def false_claims():
    yield from (claim for claim in claims().values() if claim.expect == "refuted")
    twins = map(boundcheck.load, sorted(EXAMPLES.glob("*/*.claim.toml")))
    yield from (claim for claim in twins if claim.expect == "refuted")
    yield from (planted(name, 0.99) for name in sample())
    yield from (boundcheck.load(path) for path in claim_files() if right_verdicts(path) == {"refuted"})
    yield from map(boundcheck.load, sorted((DATA / "hard").rglob("*.claim.toml")))
    yield from map(boundcheck.load, claim_files(DATA / "moves"))


def searched(claim, seed, work, without=()):
    """The refutation, if any, the work spent, and the names of all that had a turn."""
    tools, played = tools_for(seed), set()

    def noted(name, act):
        def noting(*arguments):
            played.add(name)
            return act(*arguments)

        return noting

    def noted_move(move):
        def play(progress):
            turns = move.play(progress)
            while True:
                before = tools.meter.spent
                turn = next(turns, StopIteration)
                if isinstance(turn, engine.Climb) or tools.meter.spent > before:
                    played.add(move.name)
                if turn is StopIteration:
                    return
                yield turn

        def prepare(progress, climb):
            before = tools.meter.spent
            move.prepare(progress, climb)
            if tools.meter.spent > before:
                played.add(move.name)

        return replace(move, play=play, prepare=prepare)

    constructions = [replace(each, built=noted(each.name, each.built)) for each in CONSTRUCTIONS]
    with (
        patch.object(engine, "MOVES", [*map(noted_move, MOVES)]),
        patch.object(ladders, "CONSTRUCTIONS", constructions),
        patch.object(bends, "bent", noted(ladders.BENDS, bends.bent)),
        patch.object(ladders, "Repeating", noted(ladders.REPEATS, ladders.Repeating)),
        patch.object(ladders, "Widening", noted(ladders.SPIKES, ladders.Widening)),
    ):
        found = engine.Search(spaces_of(claim), tools, Effort(work, without=frozenset(without))).run()
    return found.refutation, tools.meter.spent, played


def simplified(claim, seed, refutation, without=()):
    """The counterexample's d, T and losses, its length as written, and the passes that changed it."""
    changed = set()

    def noted(each):
        def apply(simplifier):
            before = simplifier.best
            each.apply(simplifier)
            if simplifier.best.case != before.case:
                changed.add(each.name)

        return replace(each, apply=apply)

    with patch.object(passes, "PASSES", [*map(noted, PASSES)]):
        case = passes.simplest(spaces_of(claim), tools_for(seed), refutation, True, frozenset(without)).case
    return sum(size(claim, case)), len(json.dumps(claim.write_case(case), default=str)), changed


def measure_moves(refuted, work, names):
    turns, extra, lost = Counter(), Counter(), defaultdict(list)
    for claim, seed, (_, spent, played) in refuted:
        for name in played & names:
            refutation, spent_without, _ = searched(claim, seed, work, [name])
            turns[name] += 1
            extra[name] += spent_without - spent
            lost[name] += [claim.id] * (refutation is None)
    whole = sum(spent for _, _, (_, spent, _) in refuted)
    for name in filter(names.__contains__, NAMES):
        share = extra[name] / whole
        print(f"without {name:19} ({turns[name]:3} runs) {share:+4.0%} work, lost: {lost[name]}", flush=True)


def measure_passes(refuted, names):
    changes = defaultdict(list)
    for claim, seed, (refutation, _, _) in refuted:
        *whole, changed = simplified(claim, seed, refutation)
        for name in changed & names:
            changes[name].append(np.subtract(simplified(claim, seed, refutation, [name])[:2], whole))
    for name in (each.name for each in PASSES if each.name in names):
        signs = np.sign(changes[name]).reshape(-1, 2)
        (larger, longer), (smaller, shorter) = (signs > 0).sum(axis=0), (signs < 0).sum(axis=0)
        counts = f"{larger} larger, {smaller} smaller; {longer} longer, {shorter} shorter"
        print(f"without {name:15} ({len(signs):3} runs) {counts}", flush=True)


def main():
    every_name = [*NAMES, *(each.name for each in PASSES)]
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--parts", nargs="+", default=["moves", "passes"], choices=["moves", "passes"])
    parser.add_argument("--only", nargs="+", default=every_name, choices=every_name, metavar="NAME")
    parser.add_argument("--every", type=int, default=1, help="take only every k-th claim")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0])
    parser.add_argument("--effort", default="normal", choices=EFFORTS)
    options = parser.parse_args()
    work, names = EFFORTS[options.effort], set(options.only)
    chosen = [*false_claims()][:: options.every]
    runs = [(claim, seed, searched(claim, seed, work)) for claim in chosen for seed in options.seeds]
    refuted = [run for run in runs if run[2][0]]
    missed = [claim.id for claim, _, (refutation, _, _) in runs if not refutation]
    print(f"With every move, {len(refuted)} of {len(runs)} runs refute. Missed: {missed}", flush=True)
    if "moves" in options.parts:
        measure_moves(refuted, work, names)
    if "passes" in options.parts:
        measure_passes(refuted, names)


if __name__ == "__main__":
    main()
