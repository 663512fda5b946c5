"""Speed and memory, and how they grow with the size of the job: python -m benchmarks.speed"""

import itertools
import os
import subprocess
import sys
import tempfile
import time
import timeit
from pathlib import Path

import numpy as np

import boundcheck
from benchmarks.power_claims import planted
from boundcheck.solvers.batch import batch_of
from boundcheck.solvers.floats import FloatEvaluator, FloatOptions

DESCENT = """setting = "function"
losses = ["smooth"]
algorithm = "gd"
step_size = "1 / beta"
claim = "f(w) <= f(zero)"
[vars]
T = {{ min = {size}, max = {size} }}
[[example]]
f = {{ kind = "logistic", a = [1, 2], ridge = 0.01 }}
T = {size}
"""
STABILITY = """setting = "neighbors"
losses = ["convex", "smooth", "lipschitz"]
algorithm = "sgd"
assume = ["max(eta) <= 2 / beta"]
claim = "E(norm(w - w2)) <= 2 * G / n * sum(eta)"
[vars]
n = {{ min = {size}, max = {size} }}
"""


def command(*arguments):
    """Wall seconds, and the megabytes of the largest process."""
    began = time.perf_counter()
    process = subprocess.Popen(
        [Path(sys.executable).with_name("boundcheck"), *arguments], stdout=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"boundcheck {arguments} gave the status {os.waitstatus_to_exitcode(status)}")
    return time.perf_counter() - began, usage.ru_maxrss / 1024


def show(label, seconds, megabytes):
    print(f"{label:<44} {seconds:7.2f} s {megabytes:5.0f} MB")


def plain_loop(centers, chances, steps):
    """E|w - w2| for coupled SGD on Huber losses. The last branch is the position that differs."""
    total = 0.0
    for branches in itertools.product(range(len(chances)), repeat=len(steps)):
        w = w2 = 0.0
        chance = 1.0
        for branch, step in zip(branches, steps, strict=True):
            center, center2 = centers[branch]
            w -= step * max(-1.0, min(1.0, w - center))
            w2 -= step * max(-1.0, min(1.0, w2 - center2))
            chance *= chances[branch]
        total += chance * abs(w - w2)
    return total


def enumeration():
    steps = [0.5] * 8
    losses = [{"kind": "huber", "b": center} for center in (-1, 0.5, 2)]
    example = {"Z": losses, "counts": [4, 3, 3], "counts2": [3, 3, 4], "eta": steps}
    claim = boundcheck.Claim("E(norm(w - w2)) <= 1", setting="neighbors", algorithm="sgd", example=example)
    problem = claim.problems["sgd"]
    batch = batch_of(problem, claim.examples[0])

    def ours():
        return FloatEvaluator(batch, FloatOptions()).array(problem.claim.lhs).item()

    def plain():
        return plain_loop([(-1, -1), (0.5, 0.5), (2, 2), (-1, 2)], [0.3, 0.3, 0.3, 0.1], steps)

    with np.errstate(all="ignore"):
        np.testing.assert_allclose(ours(), plain())
        fast, slow = (
            min(timeit.repeat(way, timer=time.process_time, number=1, repeat=5)) for way in (ours, plain)
        )
    print(
        f"Enumerating 4^8 paths: {fast * 1e3:.1f} ms, {slow / fast:.0f} times as fast as a plain Python loop"
    )


def near_miss():
    results = [boundcheck.check(planted("notes-thm-14.1", 0.999), seed=seed) for seed in range(10)]
    refuted, slowest = (
        sum(each.verdict == "refuted" for each in results),
        max(each.seconds for each in results),
    )
    print(f"Theorem 14.1 scaled by 0.999: refuted on {refuted} of 10 seeds, the slowest in {slowest:.2f} s")


def tenfold(folder):
    for name, template, sizes, verb in (
        ("T", DESCENT, (1000, 10_000), "eval"),
        ("T", DESCENT, (100, 1000), "check"),
        ("n", STABILITY, (10**6, 10**7), "check"),
    ):
        for size in sizes:
            path = folder / "scaled.claim.toml"
            path.write_text(template.format(size=size))
            show(f"{verb}, {name} = {size:,}", *command(verb, path, *["--no-cache"] * (verb == "check")))
    for count in (10, 100):
        many = folder / str(count)
        many.mkdir()
        for index in range(count):
            (many / f"{index}.claim.toml").write_text(STABILITY.format(size=index + 1))
        show(
            f"check --effort quick, {count} claims",
            *command("check", many, "--effort", "quick", "--no-cache"),
        )


def main():
    show("--help", *min(command("--help") for _ in range(5)))
    for name in ("notes-thm-14.1", "lei-thm-4.6"):
        show(f"check {name}", *min(command("check", name, "--no-cache") for _ in range(3)))
    show("check, the whole catalogue", *command("check", "--no-cache"))
    with tempfile.TemporaryDirectory() as folder:
        tenfold(Path(folder))
    # These come last, since a command's peak memory starts from that of this process.
    enumeration()
    near_miss()


if __name__ == "__main__":
    main()
