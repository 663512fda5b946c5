"""Our worst case and time beside PEPit's: python -m benchmarks.worst_cases [--seeds 1] [--shell]

Each method is written twice, as a claim and as a PEPit model. The claim's bound is 0.999 of PEPit's value,
and our value is that of the largest counterexample that the kernel certified. Times are CPU seconds.
"""

import argparse
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import boundcheck
from benchmarks.worst_cases_models import METHODS, by_pepit

FACTOR = 0.999


def written(name, bound, folder):
    path = Path(folder) / f"{name}.claim.toml"
    path.write_text(METHODS[name].claim.replace("BOUND", f"{bound:.9g}"))
    return path


def timed(work):
    began = time.process_time()
    return work(), time.process_time() - began


def process_time(*arguments):
    def used():
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    before = used()
    subprocess.run([sys.executable, *arguments], capture_output=True, check=False)
    return used() - before


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(METHODS))
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--shell", action="store_true", help="also time a whole process of each")
    options = parser.parse_args()
    by_pepit("gd")  # Its imports are not part of a solve.
    ratios = []
    print(f"{'method':28} {'PEPit':>10} {'s':>5} {'ours':>10} {'s':>5}  refuted")
    with tempfile.TemporaryDirectory() as folder:
        for name in options.names:
            value, seconds = timed(lambda name=name: by_pepit(name))
            path = written(name, FACTOR * value, folder)
            runs = [timed(lambda s=s, p=path: boundcheck.check(p, seed=s)) for s in range(options.seeds)]
            ours = min(result.ratio or 0 for result, _ in runs) * FACTOR * value
            refuted = sum(result.verdict == "refuted" for result, _ in runs)
            line = f"{name:28} {value:10.6f} {seconds:5.2f} {ours:10.6f} "
            line += f"{statistics.median(spent for _, spent in runs):5.2f}  {refuted} of {len(runs)}"
            if options.shell:
                theirs = process_time("-m", "benchmarks.worst_cases_models", name)
                mine = process_time("-m", "boundcheck", "check", "--no-cache", str(path))
                ratios.append(mine / theirs)
                line += f"; process {mine:.2f} s against {theirs:.2f} s"
            print(line, flush=True)
    if ratios:
        print(f"median ratio of the processes' times: {statistics.median(ratios):.2f}")


if __name__ == "__main__":
    main()
