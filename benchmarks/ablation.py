"""What is lost without each move, construction and pass: python -m benchmarks.ablation [--every 4]

A move is measured by the false claims that are refuted without their examples, and the work that takes. A
pass is measured by the length of the counterexamples as they are written. A search is seeded, so it is run
again only without the moves that had a turn in it. Two moves are for what this does not count: "known"
starts from examples, and "down again" corrects the table of sizes. "written" also finds poles.
"""

import argparse
import json
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import boundcheck
from benchmarks.power_claims import EXAMPLES, claims, planted, sample
from benchmarks.wrong_verdicts import claim_files, right_verdicts
from boundcheck.checks.check import EFFORTS, spaces_of
from boundcheck.search import bends, engine, ladders
from boundcheck.search.constructions import CONSTRUCTIONS
from boundcheck.search.moves import MOVES
from boundcheck.search.passes import PASSES, simplest
from boundcheck.search.progress import Effort
from boundcheck.search.tools import tools_for

DATA = Path(__file__).parents[1] / "tests" / "data"
NAMES = (*(each.name for each in (*MOVES, *CONSTRUCTIONS)), ladders.BENDS)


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
    ):
        found = engine.Search(spaces_of(claim), tools, Effort(work, without=frozenset(without))).run()
    return found.refutation, tools.meter.spent, played


def written_length(claim, seed, refutation, without=()):
    trial = simplest(spaces_of(claim), tools_for(seed), refutation, True, frozenset(without))
    return len(json.dumps(claim.write_case(trial.case), default=str))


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
    runs = [(claim, seed, refutation) for claim, seed, (refutation, _, _) in refuted]
    lengths = [written_length(*run) for run in runs]
    for name in (each.name for each in PASSES if each.name in names):
        changes = [written_length(*run, [name]) - length for run, length in zip(runs, lengths, strict=True)]
        longer, shorter = sum(each > 0 for each in changes), sum(each < 0 for each in changes)
        print(f"without {name:15} {longer} longer, {shorter} shorter, {sum(changes):+} letters", flush=True)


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
